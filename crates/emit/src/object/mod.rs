//! A relocatable object in memory: sections, symbols and the relocations that are left.
//!
//! While it is built, a field that depends on an address is only noted. Once every symbol is
//! defined, each such field is either filled in or becomes a relocation.

mod code;
mod data;
mod resolve;
mod symbols;

use std::borrow::Cow;

use cranelift_entity::{PrimaryMap, entity_impl};
use hashbrown::HashMap;
use object::elf;
use sedge_asm::{Architecture, Relocation};
use sedge_dag::{Error, Module, Result, Symbol};

pub(crate) use self::symbols::{Home, SymbolEntry, SymbolId, Symbols};
use crate::dwarf::{self, FunctionLines};
use crate::frames::{self, Frames};
use crate::placement::{Placement, SectionKey};

/// The most bytes that one section may hold, unless it is all zeros that the file leaves out.
const SECTION_LIMIT: u64 = 1 << 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SectionId(u32);
entity_impl!(SectionId, "section");

/// A compiled module, to be written as ELF or loaded into memory.
pub struct Object {
    pub(crate) architecture: &'static Architecture,
    pub(crate) source_name: Box<[u8]>,
    pub(crate) sections: PrimaryMap<SectionId, Section>,
    pub(crate) symbols: Symbols,
}

pub(crate) struct Section {
    pub key: SectionKey,
    /// The symbol that stands for the section's start.
    pub symbol: SymbolId,
    pub align: u64,
    pub size: u64,
    /// Empty if the file leaves the section out.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Field>,
}

/// A field that is to hold `value`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub offset: u64,
    pub relocation: Relocation,
    pub value: Value,
}

/// `target - base + addend`. A finished object has no `base`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Value {
    pub target: Option<SymbolId>,
    pub base: Option<SymbolId>,
    pub addend: i64,
}

impl Value {
    pub fn new(target: SymbolId, addend: i64) -> Self {
        Self { target: Some(target), base: None, addend }
    }
}

/// Makes the [`Object`] of a module from the code of its functions.
pub struct ObjectBuilder<'a> {
    module: &'a Module,
    placement: Placement<'a>,
    object: Object,
    section_ids: HashMap<SectionKey, SectionId>,
    /// The first section of each name that is in no group.
    sections_by_name: HashMap<Cow<'static, [u8]>, SectionId>,
    literals: HashMap<Box<[u8]>, SymbolId>,
    /// The words that hold the addresses of exception types and of personalities.
    type_pointers: HashMap<Symbol, SymbolId>,
    personality_pointers: HashMap<Symbol, SymbolId>,
    /// What `.size` directives said.
    sizes: Vec<(SymbolId, Value)>,
    frames: Frames,
    lines: Vec<FunctionLines>,
}

impl<'a> ObjectBuilder<'a> {
    pub fn new(module: &'a Module, architecture: &'static Architecture) -> Self {
        let placement = Placement { module, architecture };
        let (source_name, symbols) = (module.source_name.clone(), Symbols::of_module(placement));
        Self {
            module,
            placement,
            object: Object { architecture, source_name, sections: PrimaryMap::new(), symbols },
            section_ids: HashMap::new(),
            sections_by_name: HashMap::new(),
            literals: HashMap::new(),
            type_pointers: HashMap::new(),
            personality_pointers: HashMap::new(),
            sizes: Vec::new(),
            frames: Frames::new(&architecture.frames),
            lines: Vec::new(),
        }
    }

    /// Adds the module's data and tables, once all of its functions are in.
    pub fn finish(mut self) -> Result<Object> {
        for symbol in self.module.symbols.keys() {
            self.add_definition(symbol)?;
        }
        self.add_structors()?;
        self.add_unwind_tables()?;
        self.add_debug_information()?;
        self.add_notes()?;
        self.object.resolve(&self.sizes)?;
        Ok(self.object)
    }

    fn add_unwind_tables(&mut self) -> Result<()> {
        let Some(table) = self.frames.write()? else { return Ok(()) };
        let kind = elf::SectionType(self.object.architecture.frames.section_type);
        let section = self.section(SectionKey { kind, ..SectionKey::named(b".eh_frame") });
        self.add_table(section, frames::ENTRY_ALIGN.into(), &table, &[])
    }

    fn add_debug_information(&mut self) -> Result<()> {
        let Some(debug) = &self.module.debug else { return Ok(()) };
        let tables = dwarf::write(self.module, debug, &self.lines, dwarf::Lines::Written)?;
        let mut starts = Vec::new();
        for (id, table) in &tables {
            let section = self.section(dwarf::section_key(*id));
            let Section { symbol, size, .. } = self.object.sections[section];
            starts.push((*id, Value::new(symbol, size as i64)));
            self.add_table(section, 1, table, &starts)?;
        }
        Ok(())
    }

    /// Appends what gimli wrote, given where the tables that it refers to start.
    fn add_table(
        &mut self,
        section: SectionId,
        align: u64,
        table: &dwarf::Table,
        starts: &[(gimli::SectionId, Value)],
    ) -> Result<()> {
        use gimli::write::RelocationTarget;
        let start = self.append(section, align, table.bytes.slice())?;
        let Architecture { absolute, relative, .. } = self.object.architecture;
        for field in &table.relocations {
            let mut value = match field.target {
                RelocationTarget::Symbol(symbol) => {
                    Value::new(SymbolId::from_u32(symbol as u32), 0)
                }
                RelocationTarget::Section(id) => match starts.iter().find(|start| start.0 == id) {
                    Some(start) => start.1,
                    None => return Err(Error::Internal(format!("there is no {}", id.name()))),
                },
            };
            value.addend += field.addend;
            let kinds = if field.eh_pe.is_some() { relative } else { absolute };
            let (offset, relocation) =
                (start + field.offset as u64, kinds[field.size.ilog2() as usize]);
            self.object.sections[section].relocations.push(Field { offset, relocation, value });
        }
        Ok(())
    }

    fn add_notes(&mut self) -> Result<()> {
        if let Some((key, note)) = self.placement.property_note() {
            let section = self.section(key);
            self.append(section, 8, &note)?;
        }
        for producer in &self.module.producers {
            let section = self.section(SectionKey::named(b".comment").of_strings());
            self.append(section, 1, &[producer, &[0][..]].concat())?;
        }
        // Without this section, linkers make the stack executable.
        let stack = SectionKey::named(b".note.GNU-stack");
        if !self.sections_by_name.contains_key(&stack.name) {
            self.section(stack);
        }
        Ok(())
    }

    fn section(&mut self, key: SectionKey) -> SectionId {
        *self.section_ids.entry(key).or_insert_with_key(|key| {
            let Object { sections, symbols, .. } = &mut self.object;
            let symbol = symbols.add_section(sections.next_key());
            if key.group.is_none() {
                self.sections_by_name.entry(key.name.clone()).or_insert(sections.next_key());
            }
            let (bytes, relocations) = (Vec::new(), Vec::new());
            sections.push(Section {
                key: key.clone(),
                symbol,
                align: 1,
                size: 0,
                bytes,
                relocations,
            })
        })
    }

    /// Appends `bytes` at the next multiple of `align`, and gives their offset.
    fn append(&mut self, section: SectionId, align: u64, bytes: &[u8]) -> Result<u64> {
        self.append_padded(section, align, bytes, bytes.len() as u64)
    }

    /// As [`Self::append`], with zeros after the bytes to make `size`.
    fn append_padded(&mut self, id: SectionId, align: u64, bytes: &[u8], size: u64) -> Result<u64> {
        let section = &mut self.object.sections[id];
        let refuse = |why| section.key.refuse(why);
        let start = section.size.next_multiple_of(align);
        let is_stored = section.key.kind != elf::SHT_NOBITS;
        let limit = if is_stored { SECTION_LIMIT } else { i64::MAX as u64 };
        let end = start.checked_add(size).filter(|&end| end <= limit);
        let end =
            end.ok_or_else(|| refuse("is too large: the limit is 4 GiB, unless it is zeroed"))?;
        if is_stored {
            let padding = section.bytes.len()..start as usize;
            let growth = end as usize - section.bytes.len();
            section.bytes.try_reserve(growth).map_err(|_| refuse("does not fit in memory"))?;
            section.bytes.resize(start as usize, 0);
            if section.key.has(elf::SHF_EXECINSTR) {
                (self.object.architecture.fill_with_nops)(&mut section.bytes[padding]);
            }
            section.bytes.extend_from_slice(bytes);
            section.bytes.resize(end as usize, 0);
        } else if bytes.iter().any(|&byte| byte != 0) {
            return Err(refuse("can hold only zeros"));
        }
        (section.size, section.align) = (end, section.align.max(align));
        Ok(start)
    }
}
