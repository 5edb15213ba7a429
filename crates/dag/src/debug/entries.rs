//! Types, functions, variables and their scopes, as DWARF's tags and attributes.

use gimli::{DwAt, DwTag};

use crate::{Span, Symbol};

/// Names an entry of the module's table, or of that of the function `owner`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryId {
    pub owner: Option<Symbol>,
    pub index: u32,
}

/// Something in the source. One whose tag is null is nothing that a debugger knows.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub tag: DwTag,
    /// What it is declared in, if not the unit.
    pub parent: Option<EntryId>,
    /// For a parameter, its position from one; otherwise zero.
    pub position: u16,
    attributes: Span,
    children: Span,
}

/// The value of an attribute.
#[derive(Clone, Copy, Debug)]
pub enum Datum {
    Flag,
    Number(u64),
    Signed(i64),
    /// As [`Entries::keep`] gave it.
    Text(Span),
    /// The bytes of a DWARF expression, likewise.
    Expression(Span),
    /// An index of [`DebugInfo::files`](super::DebugInfo::files).
    File(u32),
    Entry(EntryId),
}

/// A table of entries, which may refer to each other in cycles.
#[derive(Debug, Default)]
pub struct Entries {
    entries: Vec<Entry>,
    attributes: Vec<(DwAt, Datum)>,
    children: Vec<EntryId>,
    bytes: Vec<u8>,
}

impl Entry {
    pub fn new(tag: DwTag, parent: Option<EntryId>) -> Self {
        Self { tag, parent, position: 0, attributes: Span::default(), children: Span::default() }
    }
}

impl Entries {
    /// Adds `count` null entries, and gives the index of the first.
    pub fn reserve(&mut self, count: usize) -> u32 {
        Span::push(&mut self.entries, (0..count).map(|_| Entry::new(gimli::DW_TAG_null, None)))
            .start
    }

    /// Fills a reserved entry. Its `children` are those that must be listed, and in that order.
    pub fn set(
        &mut self,
        index: u32,
        entry: Entry,
        attributes: &[(DwAt, Datum)],
        children: &[EntryId],
    ) {
        self.entries[index as usize] = Entry {
            attributes: Span::push(&mut self.attributes, attributes.iter().copied()),
            children: Span::push(&mut self.children, children.iter().copied()),
            ..entry
        };
    }

    /// Reserves an entry and fills it.
    pub fn add(&mut self, entry: Entry, attributes: &[(DwAt, Datum)], children: &[EntryId]) -> u32 {
        let index = self.reserve(1);
        self.set(index, entry, attributes, children);
        index
    }

    pub fn keep(&mut self, bytes: &[u8]) -> Span {
        Span::push(&mut self.bytes, bytes.iter().copied())
    }

    /// A measure of the table's memory, in items and bytes.
    pub fn size(&self) -> usize {
        self.entries.len() + self.attributes.len() + self.children.len() + self.bytes.len()
    }

    pub fn get(&self, entry: EntryId) -> &Entry {
        &self.entries[entry.index as usize]
    }

    pub fn attributes(&self, entry: &Entry) -> &[(DwAt, Datum)] {
        &self.attributes[entry.attributes.range()]
    }

    pub fn children(&self, entry: &Entry) -> &[EntryId] {
        &self.children[entry.children.range()]
    }

    pub fn bytes(&self, kept: Span) -> &[u8] {
        &self.bytes[kept.range()]
    }
}
