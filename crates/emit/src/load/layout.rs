//! Where each section of an object, each stub and the offset table lie in the one mapping.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use object::elf;
use sedge_asm::Formula;
use sedge_dag::{Error, Result};

use crate::object::{Home, Object, Section, SectionId, SymbolEntry, SymbolId};

pub(super) const WORD: usize = size_of::<usize>();
/// The most bytes that a program may take up: far more than any machine maps.
const SIZE_LIMIT: u64 = 1 << 56;

/// The parts of the mapping, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Code,
    Constants,
    /// The first values of the thread-local variables.
    ThreadLocals,
    Variables,
}

/// Where all things are, as offsets in the mapping.
#[derive(Default)]
pub(super) struct Layout {
    pub size: u64,
    pub align: u64,
    pub sections: SecondaryMap<SectionId, usize>,
    /// The storage of each common symbol, and the stub of each that may need one.
    pub extras: SecondaryMap<SymbolId, usize>,
    /// Where each part ends; the next starts there.
    ends: [usize; 4],
    pub thread_locals: Range<usize>,
    pub thread_local_align: usize,
    pub table: usize,
    /// The function of the descriptors of thread-local variables, if there are any.
    pub descriptor_resolver: Option<usize>,
}

impl Object {
    pub(super) fn loaded_sections(&self) -> impl Iterator<Item = (SectionId, &Section)> {
        self.sections.iter().filter(|each| each.1.key.has(elf::SHF_ALLOC))
    }
}

impl Part {
    pub fn of(section: &Section) -> Self {
        match () {
            _ if section.key.has(elf::SHF_EXECINSTR) || is_unwind_table(section) => Self::Code,
            _ if section.key.has(elf::SHF_TLS) => Self::ThreadLocals,
            _ if section.key.has(elf::SHF_WRITE) => Self::Variables,
            _ => Self::Constants,
        }
    }
}

impl Layout {
    pub fn of(object: &Object, page_size: u64) -> Result<Self> {
        let mut layout = Self { align: page_size, ..Self::default() };
        layout.reserve(object.architecture.caller.len() as u64, 1)?;
        let stub_size = (object.architecture.stub.len() + WORD) as u64;
        for part in [Part::Code, Part::Constants, Part::ThreadLocals, Part::Variables] {
            let sections = || object.loaded_sections().filter(|each| Part::of(each.1) == part);
            let align = sections().map(|each| each.1.align).max().unwrap_or(1);
            let start = layout.reserve(0, align)?;
            for (id, section) in sections() {
                // An unwind table ends in a zero that the linker adds.
                let ending = if is_unwind_table(section) { 4 } else { 0 };
                layout.sections[id] = layout.reserve(section.size + ending, section.align)?;
            }
            for (id, entry) in object.symbols.entries.iter() {
                layout.extras[id] = match entry.home {
                    Home::Common { align } if part == Part::Variables => {
                        layout.reserve(entry.size, align)?
                    }
                    _ if part == Part::Code && has_stub(entry) => layout.reserve(stub_size, 8)?,
                    _ => continue,
                };
            }
            if part == Part::ThreadLocals {
                layout.thread_locals = start..layout.size as usize;
                layout.thread_local_align = align as usize;
            }
            if part == Part::Code {
                layout.reserve_table(object)?;
            }
            layout.ends[part as usize] = layout.reserve(0, page_size)?;
        }
        Ok(layout)
    }

    pub fn end_of(&self, part: Part) -> usize {
        self.ends[part as usize]
    }

    /// Each entry has two words. A descriptor takes two entries, as it leads to a pair.
    fn reserve_table(&mut self, object: &Object) -> Result<()> {
        let relocations = object.loaded_sections().map(|each| each.1.relocations.len());
        let mut entries = relocations.sum::<usize>().min(object.symbols.entries.len() * 2 + 1);
        let resolver = object.architecture.descriptor_resolver;
        let fields = object.loaded_sections().flat_map(|each| &each.1.relocations);
        let mut formulas = fields.map(|field| field.relocation.formula);
        if !resolver.is_empty()
            && formulas.any(|it| matches!(it, Formula::PageOfDescriptor | Formula::Descriptor))
        {
            self.descriptor_resolver = Some(self.reserve((resolver.len() + WORD) as u64, 8)?);
            entries *= 2;
        }
        self.table = self.reserve((entries * 2 * WORD) as u64, 8)?;
        Ok(())
    }

    fn reserve(&mut self, size: u64, align: u64) -> Result<usize> {
        let start = self.size.next_multiple_of(align);
        (self.size, self.align) = (start.saturating_add(size), self.align.max(align));
        match self.size <= SIZE_LIMIT {
            true => Ok(start as usize),
            false => Err(Error::Invalid("the program is too large to load".into())),
        }
    }
}

pub(super) fn is_unwind_table(section: &Section) -> bool {
    *section.key.name == *b".eh_frame"
}

pub(super) fn has_stub(entry: &SymbolEntry) -> bool {
    entry.kind == elf::STT_GNU_IFUNC || entry.home == Home::Undefined && entry.is_referenced
}
