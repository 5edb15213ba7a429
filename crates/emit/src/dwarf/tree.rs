//! A unit's entries, and their encoding in `.debug_info` and `.debug_abbrev`.
//!
//! gimli's own tree allocates for each entry, attribute and expression, which would take as long
//! as all the rest of a compilation.

use std::iter::successors;
use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use gimli::SectionId;
use gimli::constants::*;
use hashbrown::HashMap;

use super::table::{Address, Table};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Node(u32);
entity_impl!(Node);

#[derive(Clone, Copy, PartialEq, Eq)]
struct AttributeId(u32);
entity_impl!(AttributeId);

/// A part of [`Tree::expressions`].
pub(super) type Expression = Range<usize>;

pub(super) enum Value<'a> {
    Flag,
    Unsigned(u64),
    Signed(i64),
    Text(&'a [u8]),
    /// Where in another section something starts.
    Offset(SectionId, usize),
    Address(Address),
    NullAddress,
    Expression(Expression),
    Reference(Node),
}

impl Value<'_> {
    fn form(&self) -> DwForm {
        match self {
            Self::Flag => DW_FORM_flag_present,
            Self::Unsigned(_) => DW_FORM_udata,
            Self::Signed(_) => DW_FORM_sdata,
            Self::Text(_) => DW_FORM_string,
            Self::Offset(SectionId::DebugStr, _) => DW_FORM_strp,
            Self::Offset(..) => DW_FORM_sec_offset,
            Self::Address(_) | Self::NullAddress => DW_FORM_addr,
            Self::Expression(_) => DW_FORM_exprloc,
            Self::Reference(_) => DW_FORM_ref4,
        }
    }
}

struct Attribute<'a> {
    name: DwAt,
    value: Value<'a>,
    next: PackedOption<AttributeId>,
}

struct Entry {
    tag: DwTag,
    first_attribute: PackedOption<AttributeId>,
    first_child: PackedOption<Node>,
    last_child: PackedOption<Node>,
    next: PackedOption<Node>,
}

impl Entry {
    fn new(tag: DwTag) -> Self {
        let [first_child, last_child, next] = [None.into(); 3];
        Self { tag, first_attribute: None.into(), first_child, last_child, next }
    }
}

pub(super) struct Tree<'a> {
    entries: PrimaryMap<Node, Entry>,
    attributes: PrimaryMap<AttributeId, Attribute<'a>>,
    /// All expressions, one after another.
    pub expressions: Table,
}

impl<'a> Tree<'a> {
    pub const ROOT: Node = Node(0);

    pub fn new() -> Self {
        let entries = PrimaryMap::from_iter([Entry::new(DW_TAG_compile_unit)]);
        Self { entries, attributes: PrimaryMap::new(), expressions: Table::default() }
    }

    /// Makes the last child of `parent`.
    pub fn add(&mut self, parent: Node, tag: DwTag) -> Node {
        let node = self.entries.push(Entry::new(tag));
        match std::mem::replace(&mut self.entries[parent].last_child, node.into()).expand() {
            Some(elder) => self.entries[elder].next = node.into(),
            None => self.entries[parent].first_child = node.into(),
        }
        node
    }

    /// Adds an attribute, or replaces the one of that name.
    pub fn set(&mut self, node: Node, name: DwAt, value: Value<'a>) {
        let (mut last, mut next) = (None, self.entries[node].first_attribute);
        while let Some(id) = next.expand() {
            if self.attributes[id].name == name {
                return self.attributes[id].value = value;
            }
            (last, next) = (Some(id), self.attributes[id].next);
        }
        let id = self.attributes.push(Attribute { name, value, next }).into();
        match last {
            Some(last) => self.attributes[last].next = id,
            None => self.entries[node].first_attribute = id,
        }
    }

    /// The expression that `write` appends.
    pub fn expression(&mut self, write: impl FnOnce(&mut Table)) -> Expression {
        let start = self.expressions.end();
        write(&mut self.expressions);
        start..self.expressions.end()
    }

    fn attributes(&self, entry: &Entry) -> impl Iterator<Item = &Attribute<'a>> {
        let get = |id: PackedOption<AttributeId>| id.expand().map(|id| &self.attributes[id]);
        successors(get(entry.first_attribute), move |attribute| get(attribute.next))
    }

    /// Appends the whole unit to `out`.
    pub fn write(&self, version: u16, abbreviations: &mut Abbreviations, out: &mut Table) {
        let start = out.hole();
        write_header(version, out);
        let (mut offsets, mut references) = (vec![0; self.entries.len()], Vec::new());
        let (mut next, mut resumptions) = (Some(Self::ROOT), Vec::new());
        while let Some(node) = next {
            let entry = &self.entries[node];
            offsets[node.0 as usize] = out.end() - start;
            out.unsigned(abbreviations.code(entry, self.attributes(entry)));
            for attribute in self.attributes(entry) {
                self.write_value(&attribute.value, &mut references, out);
            }
            next = entry.next.expand();
            if let Some(child) = entry.first_child.expand() {
                resumptions.push(next.replace(child));
            }
            while next.is_none()
                && let Some(after_parent) = resumptions.pop()
            {
                out.byte(0);
                next = after_parent;
            }
        }
        references.into_iter().for_each(|(hole, Node(to))| out.fill(hole, offsets[to as usize]));
        out.fill_with_length(start);
    }

    fn write_value(&self, value: &Value<'_>, references: &mut Vec<(usize, Node)>, out: &mut Table) {
        match *value {
            Value::Flag => {}
            Value::Unsigned(number) => out.unsigned(number),
            Value::Signed(number) => out.signed(number),
            Value::Text(text) => {
                out.put(text);
                out.byte(0);
            }
            Value::Offset(section, offset) => out.offset_in(section, offset),
            Value::Address(address) => out.address(address),
            Value::NullAddress => out.put(&[0; 8]),
            Value::Expression(ref code) => {
                out.unsigned(code.len() as u64);
                out.copy(&self.expressions, code.clone());
            }
            Value::Reference(node) => references.push((out.hole(), node)),
        }
    }
}

/// What follows a unit's length.
fn write_header(version: u16, out: &mut Table) {
    out.put(&version.to_le_bytes());
    if version >= 5 {
        out.put(&[DW_UT_compile.0, super::ADDRESS_SIZE]);
        out.offset_in(SectionId::DebugAbbrev, 0);
    } else {
        out.offset_in(SectionId::DebugAbbrev, 0);
        out.byte(super::ADDRESS_SIZE);
    }
}

/// The shapes of entries, which all units share.
#[derive(Default)]
pub(super) struct Abbreviations {
    table: Table,
    codes: HashMap<Vec<u8>, u64>,
    shape: Table,
}

impl Abbreviations {
    fn code<'t>(&mut self, entry: &Entry, all: impl Iterator<Item = &'t Attribute<'t>>) -> u64 {
        let Self { table, codes, shape } = self;
        shape.bytes.clear();
        shape.unsigned(entry.tag.0.into());
        shape.byte(entry.first_child.is_some().into());
        for attribute in all {
            shape.unsigned(attribute.name.0.into());
            shape.unsigned(attribute.value.form().0.into());
        }
        let unused = codes.len() as u64 + 1;
        *codes.entry_ref(&shape.bytes[..]).or_insert_with(|| {
            table.unsigned(unused);
            table.put(&shape.bytes);
            table.put(&[0, 0]);
            unused
        })
    }

    pub fn finish(mut self) -> Table {
        if !self.codes.is_empty() {
            self.table.byte(0);
        }
        self.table
    }
}
