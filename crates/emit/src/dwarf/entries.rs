//! Copying the front end's entries into a unit, each when something first needs it.

use gimli::constants::*;
use sedge_dag::debug::{Datum, Entry, EntryId};
use smallvec::SmallVec;

use super::UnitWriter;
use super::tree::{Node, Tree, Value};

/// How many of its parents an entry is followed through. Only a cycle has more.
const MAX_DEPTH: usize = 1024;
const LAST_ATTRIBUTE_OF_VERSION_4: DwAt = DW_AT_linkage_name;

/// Whether `entry` is only a part of whatever lists it.
#[allow(non_upper_case_globals, reason = "these are DWARF's names")]
fn is_part(entry: &Entry) -> bool {
    match entry.tag {
        DW_TAG_formal_parameter => entry.parent.is_none(),
        DW_TAG_member | DW_TAG_inheritance | DW_TAG_friend | DW_TAG_variant_part
        | DW_TAG_variant => true,
        DW_TAG_enumerator | DW_TAG_subrange_type | DW_TAG_unspecified_parameters => true,
        DW_TAG_template_type_parameter | DW_TAG_template_value_parameter => true,
        DW_TAG_GNU_template_parameter_pack | DW_TAG_GNU_template_template_param => true,
        _ => false,
    }
}

impl<'a> UnitWriter<'a, '_> {
    pub(super) fn source_entry(&self, id: EntryId) -> &'a Entry {
        self.debug.table(id).get(id)
    }

    pub(super) fn children(&self, id: EntryId) -> &'a [EntryId] {
        self.debug.table(id).children(self.source_entry(id))
    }

    /// The unit's entry for `id`, unless that is null. It may be yet to be filled.
    pub(super) fn entry(&mut self, id: EntryId) -> Option<Node> {
        let (mut missing, mut next) = (SmallVec::<[EntryId; 8]>::new(), Some(id));
        let is_real = |this: &Self, id| this.source_entry(id).tag != DW_TAG_null;
        if !is_real(self, id) {
            return None;
        }
        let mut parent = loop {
            match next.filter(|&id| is_real(self, id) && missing.len() < MAX_DEPTH) {
                Some(id) if let Some(&known) = self.made.get(&id) => break known,
                Some(id) => missing.push(id),
                None => break Tree::ROOT,
            }
            next = next.and_then(|id| self.source_entry(id).parent);
        };
        for id in missing.into_iter().rev() {
            parent = self.made.get(&id).copied().unwrap_or_else(|| self.make(id, parent));
        }
        Some(parent)
    }

    fn make(&mut self, id: EntryId, parent: Node) -> Node {
        let made = self.tree.add(parent, self.source_entry(id).tag);
        self.made.entry(id).or_insert(made);
        self.unfilled.push((id, made));
        made
    }

    /// Fills all entries, and those that they lead to.
    pub(super) fn fill_all(&mut self) {
        while let Some((id, made)) = self.unfilled.pop() {
            self.add_children(id, made);
            self.add_attributes(id, made);
        }
    }

    fn add_children(&mut self, id: EntryId, made: Node) {
        // The blocks of a function that has code are wanted only if they have some of it.
        let is_concrete =
            self.source_entry(id).tag == DW_TAG_subprogram && !self.inlined.contains(&id);
        for &child in self.children(id) {
            let entry = self.source_entry(child);
            if is_part(entry) {
                // Equal parts, such as the bounds of two arrays, may be one entry.
                let is_shared = entry.parent.is_none() && self.children(child).is_empty();
                if is_shared || !self.made.contains_key(&child) {
                    self.make(child, made);
                }
            } else if !is_concrete || entry.parent == Some(id) {
                self.entry(child);
            }
        }
    }

    fn add_attributes(&mut self, id: EntryId, made: Node) {
        let table = self.debug.table(id);
        for &(name, datum) in table.attributes(table.get(id)) {
            let value = match datum {
                _ if self.keeps_to_version_4 && name > LAST_ATTRIBUTE_OF_VERSION_4 => continue,
                Datum::Flag => Value::Flag,
                Datum::Number(number) => Value::Unsigned(number),
                Datum::Signed(number) => Value::Signed(number),
                Datum::Text(text) => self.string(table.bytes(text), ""),
                Datum::Expression(code) => {
                    Value::Expression(self.tree.expression(|out| out.put(table.bytes(code))))
                }
                Datum::File(file) => self.file(file),
                Datum::Entry(other) => match self.entry(other) {
                    Some(other) => Value::Reference(other),
                    None => continue,
                },
            };
            self.tree.set(made, name, value);
        }
        if table.get(id).tag == DW_TAG_subprogram && self.inlined.contains(&id) {
            self.tree.set(made, DW_AT_inline, Value::Unsigned(DW_INL_inlined.0.into()));
        }
    }
}
