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
use sedge_asm::{Architecture, Demands, Relocation};
use sedge_dag::module::Data;
use sedge_dag::{Error, Image, Module, Result, Symbol};

pub(crate) use self::symbols::{Home, SymbolEntry, SymbolId, Symbols};
use crate::dwarf;
use crate::frames::{self, Frames};
use crate::placement::{Placement, SectionKey};
use crate::stack_maps::{self, StackMaps};

/// The most bytes that an object may hold, apart from the zeroed sections that the file leaves out.
const STORED_LIMIT: u64 = 1 << 32;
/// Padding in code is no-ops if it is shorter than this, and otherwise zeros, which take no memory.
const LONGEST_NOPS: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SectionId(u32);
entity_impl!(SectionId, "section");

/// A compiled module, to be written as ELF or loaded into memory.
pub struct Object {
    pub(crate) architecture: &'static Architecture,
    pub(crate) demands: Demands,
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
    pub bytes: Image,
    pub relocations: Vec<Field>,
}

impl Section {
    /// The `len` bytes at `offset`, to be written.
    fn window(&mut self, offset: u64, len: usize) -> Result<&mut [u8]> {
        self.bytes.window(offset, len).map_err(|_| self.key.refuse("does not fit in memory"))
    }

    /// Puts the bytes of `data` at `start`, in room that was just reserved.
    fn store(&mut self, start: u64, data: &Data) -> Result<()> {
        if self.key.kind == elf::SHT_NOBITS {
            return self.expect_zeros(data.bytes.is_zero());
        }
        // A field may be filled in later, so its bytes must be stored even though they are zeros.
        let mut done = 0;
        for field in data.references.iter().map(Some).chain([None]) {
            let end = field.map_or(data.size, |field| field.offset);
            let copied = self.bytes.append(start, &data.bytes, done..end);
            copied.map_err(|_| self.key.refuse("does not fit in memory"))?;
            if let Some(field) = field {
                self.window(start + end, field.size.into())?;
                done = end + u64::from(field.size);
            }
        }
        Ok(())
    }

    fn expect_zeros(&self, is_zero: bool) -> Result<()> {
        if is_zero { Ok(()) } else { Err(self.key.refuse("can hold only zeros")) }
    }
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
    described: Vec<dwarf::Function>,
    stack_maps: StackMaps,
    /// The fields of the stack maps' records, at offsets from the first.
    stack_map_fields: Vec<Field>,
    /// The size so far of the sections that the file holds.
    stored: u64,
    /// What the assembly of all functions has expanded to so far.
    expansion: usize,
}

impl<'a> ObjectBuilder<'a> {
    /// Starts an object, whose code is to have these `demands`.
    pub fn new(module: &'a Module, architecture: &'static Architecture, demands: Demands) -> Self {
        let placement = Placement { module, architecture };
        let (source_name, symbols) = (module.source_name.clone(), Symbols::of_module(placement));
        Self {
            module,
            placement,
            object: Object {
                architecture,
                demands,
                source_name,
                sections: PrimaryMap::new(),
                symbols,
            },
            section_ids: HashMap::new(),
            sections_by_name: HashMap::new(),
            literals: HashMap::new(),
            type_pointers: HashMap::new(),
            personality_pointers: HashMap::new(),
            sizes: Vec::new(),
            frames: Frames::new(&architecture.frames),
            described: Vec::new(),
            stack_maps: StackMaps::default(),
            stack_map_fields: Vec::new(),
            stored: 0,
            expansion: 0,
        }
    }

    /// Adds the module's data and tables, once all of its functions are in.
    pub fn finish(mut self) -> Result<Object> {
        for symbol in self.module.symbols.keys() {
            self.add_definition(symbol)?;
        }
        self.add_structors()?;
        self.add_stack_maps()?;
        self.add_unwind_tables()?;
        self.add_debug_information()?;
        self.add_notes()?;
        let Object { architecture, sections, symbols, .. } = &mut self.object;
        for (id, section) in sections.iter() {
            if let Some(mark) = architecture.code_mark
                && section.key.has(elf::SHF_EXECINSTR)
            {
                symbols.add_local(mark.as_bytes(), id, 0);
            }
        }
        self.object.resolve(&self.sizes)?;
        Ok(self.object)
    }

    fn add_stack_maps(&mut self) -> Result<()> {
        let maps = std::mem::take(&mut self.stack_maps);
        if maps.functions.is_empty() {
            return Ok(());
        }
        let section = self.section(self.placement.stack_map_section());
        let start = self.append(section, 8, &maps.header())?;
        let name = self.object.symbols.named(stack_maps::START);
        self.object.symbols.define(name, Home::Section(section, start))?;
        for &(function, summary) in &maps.functions {
            self.append_pointer(section, function)?;
            self.append(section, 1, &stack_maps::describe(summary))?;
        }
        let start = self.append(section, 1, &maps.records)?;
        let fields =
            self.stack_map_fields.iter().map(|it| Field { offset: start + it.offset, ..*it });
        self.object.sections[section].relocations.extend(fields);
        Ok(())
    }

    fn add_unwind_tables(&mut self) -> Result<()> {
        let Some(table) = self.frames.write()? else { return Ok(()) };
        let kind = elf::SectionType(self.object.architecture.frames.section_type);
        let section = self.section(SectionKey { kind, ..SectionKey::named(b".eh_frame") });
        self.add_table(section, frames::ENTRY_ALIGN.into(), &table, &[])
    }

    fn add_debug_information(&mut self) -> Result<()> {
        let Some(debug) = &self.module.debug else { return Ok(()) };
        let tables = dwarf::write(self.placement, debug, &self.described, dwarf::Lines::Written)?;
        let mut starts = Vec::new();
        for (id, table) in &tables {
            let section = self.section(dwarf::section_key(*id));
            let Section { symbol, size, .. } = self.object.sections[section];
            starts.push((*id, Value::new(symbol, size as i64)));
            self.add_table(section, 1, table, &starts)?;
        }
        Ok(())
    }

    /// Appends a table of DWARF, given where the tables that it refers to start.
    fn add_table(
        &mut self,
        section: SectionId,
        align: u64,
        table: &dwarf::Table,
        starts: &[(gimli::SectionId, Value)],
    ) -> Result<()> {
        use gimli::write::RelocationTarget;
        let start = self.append(section, align, &table.bytes)?;
        let Architecture { absolute, relative, thread_local_offset, .. } = self.object.architecture;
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
            let relocation = match value.target.map(|target| self.object.symbols[target].kind) {
                Some(elf::STT_TLS) if let Some((relocation, _)) = thread_local_offset => {
                    *relocation
                }
                _ => kinds[field.size.ilog2() as usize],
            };
            let offset = start + field.offset as u64;
            self.object.sections[section].relocations.push(Field { offset, relocation, value });
        }
        Ok(())
    }

    fn add_notes(&mut self) -> Result<()> {
        if let Some((key, note)) = self.placement.property_note() {
            let section = self.section(key);
            self.append(section, 8, &note)?;
        }
        if let Some(attributes) = &self.object.architecture.attributes {
            let (name, kind) = (attributes.section, elf::SectionType(attributes.section_type));
            let section = self.section(SectionKey { kind, ..SectionKey::named(name.as_bytes()) });
            self.append(section, 1, &(attributes.contents)(self.object.demands.features))?;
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
            let (bytes, relocations) = (Image::default(), Vec::new());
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
    fn append(&mut self, id: SectionId, align: u64, bytes: &[u8]) -> Result<u64> {
        let start = self.reserve(id, align, bytes.len() as u64)?;
        let section = &mut self.object.sections[id];
        if section.key.kind == elf::SHT_NOBITS {
            section.expect_zeros(bytes.iter().all(|&byte| byte == 0))?;
        } else if !bytes.is_empty() {
            section.window(start, bytes.len())?.copy_from_slice(bytes);
        }
        Ok(start)
    }

    /// Appends `size` zeros at the next multiple of `align`, and gives their offset.
    fn reserve(&mut self, id: SectionId, align: u64, size: u64) -> Result<u64> {
        let section = &mut self.object.sections[id];
        let is_stored = section.key.kind != elf::SHT_NOBITS;
        let limit =
            if is_stored { section.size + (STORED_LIMIT - self.stored) } else { i64::MAX as u64 };
        let start = section.size.next_multiple_of(align);
        let Some(end) = start.checked_add(size).filter(|&end| end <= limit) else {
            let why = "is too large: an object may hold 4 GiB, besides its zeroed sections";
            return Err(section.key.refuse(why));
        };
        if is_stored {
            self.stored += end - section.size;
            let padding = start - section.size;
            if section.key.has(elf::SHF_EXECINSTR) && (1..LONGEST_NOPS).contains(&padding) {
                let padding = section.window(section.size, padding as usize)?;
                (self.object.architecture.fill_with_nops)(padding);
            }
        }
        (section.size, section.align) = (end, section.align.max(align));
        Ok(start)
    }
}
