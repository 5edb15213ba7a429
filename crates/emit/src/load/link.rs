//! Giving each symbol of an object an address, and filling in its relocations.
//!
//! Nothing here depends on the machine that it runs on, or on where the bytes are meanwhile.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use object::elf;
use sedge_asm::{Binding, Formula};
use sedge_dag::{Error, Result};

use super::LoadedSymbol;
use super::layout::{Layout, Part, WORD, has_stub, is_unwind_table};
use crate::object::{Field, Home, Object, Section, SectionId, SymbolEntry, SymbolId};
use crate::{Safepoint, show};

/// The function that gives the address of a thread-local variable, for its pair of words.
pub(super) const TLS_GET_ADDR: &[u8] = b"__tls_get_addr";

/// What a linked module holds, and what is left to whoever starts it.
#[derive(Default)]
#[non_exhaustive]
pub struct Linked {
    pub(super) symbols: HashMap<Box<[u8]>, LoadedSymbol>,
    /// In the order of their return addresses.
    pub safepoints: Vec<Safepoint>,
    /// The addresses to give to `__register_frame`.
    pub unwind_tables: Vec<usize>,
    /// For each indirect function, its resolver and the offset of the word that takes its answer.
    pub resolvers: Vec<(usize, usize)>,
    pub constructors: Vec<usize>,
    pub destructors: Vec<usize>,
    /// The offsets of the first values of the module's thread-local block.
    pub thread_locals: Range<usize>,
    pub thread_local_align: usize,
    /// The offset of each pair of words that code gives to `__tls_get_addr`, with the name of the
    /// variable if it is not the module's. The first word is left for the loader to name the
    /// storage; the second is an offset in it.
    pub thread_local_pairs: Vec<(usize, Option<Box<[u8]>>)>,
}

impl Linked {
    /// A function or variable that the module defines, unless it is private or thread-local.
    pub fn symbol(&self, name: impl AsRef<[u8]>) -> Option<LoadedSymbol> {
        self.symbols.get(name.as_ref()).copied()
    }
}

/// Gives the address of an undefined name, and is told whether it is thread-local.
type Find<'a> = &'a mut dyn FnMut(&[u8], bool) -> Option<usize>;

/// What an entry of the table holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Entry {
    Address,
    /// What `__tls_get_addr` takes.
    Pair,
    /// The function at this address, and the address of a pair.
    Descriptor(usize),
}

struct Linker<'a> {
    object: &'a Object,
    layout: &'a Layout,
    bytes: &'a mut [u8],
    /// The address that the bytes are to have.
    start: usize,
    find: Find<'a>,
    linked: Linked,
    /// The address of each symbol; for a thread-local one, its offset in its block.
    addresses: SecondaryMap<SymbolId, usize>,
    /// The offsets of the table's entries.
    entries: HashMap<(Option<SymbolId>, Entry), usize>,
}

/// Fills `bytes`, which are zero, with `object` as it is to lie at the address `start`.
pub(super) fn link<'a>(
    object: &'a Object,
    layout: &'a Layout,
    bytes: &'a mut [u8],
    start: usize,
    find: Find<'a>,
) -> Result<Linked> {
    let (linked, addresses, entries) = Default::default();
    let mut linker = Linker { object, layout, bytes, start, find, linked, addresses, entries };
    linker.write(0, object.architecture.caller);
    if let Some(offset) = layout.descriptor_resolver {
        let address = (linker.find)(TLS_GET_ADDR, false).ok_or_else(|| missing(TLS_GET_ADDR))?;
        linker.write_stub(offset, object.architecture.descriptor_resolver, address);
    }
    object.symbols.entries.iter().try_for_each(|(id, entry)| linker.place_symbol(id, entry))?;
    object.loaded_sections().try_for_each(|(id, section)| linker.fill_section(id, section))?;

    let mut constructors = linker.functions_in(elf::SHT_PREINIT_ARRAY);
    constructors.extend(linker.functions_in(elf::SHT_INIT_ARRAY));
    let tables = object.loaded_sections().filter(|each| is_unwind_table(each.1));
    let mut linked = Linked {
        unwind_tables: tables.map(|(id, _)| start + layout.sections[id]).collect(),
        constructors,
        destructors: linker.functions_in(elf::SHT_FINI_ARRAY),
        thread_locals: layout.thread_locals.clone(),
        thread_local_align: layout.thread_local_align,
        ..linker.linked
    };
    for (section, mut safepoint) in object.placed_safepoints() {
        safepoint.return_address += (start + layout.sections[section]) as u64;
        linked.safepoints.push(safepoint);
    }
    linked.safepoints.sort_unstable_by_key(|safepoint| safepoint.return_address);
    Ok(linked)
}

pub(super) fn missing(name: &[u8]) -> Error {
    Error::Invalid(format!("{} is in neither the module nor the system's libraries", show(name)))
}

fn may_be_first_half(formula: Formula) -> bool {
    matches!(
        formula,
        Formula::FirstHalf | Formula::RelativeToEntry | Formula::RelativeToThreadLocalPair
    )
}

impl Linker<'_> {
    fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Writes `code`, and after it the address that it goes to.
    fn write_stub(&mut self, offset: usize, code: &[u8], address: usize) {
        self.write(offset, code);
        self.write(offset + code.len(), &address.to_le_bytes());
    }

    fn place_symbol(&mut self, id: SymbolId, entry: &SymbolEntry) -> Result<()> {
        let (start, name) = (self.start, self.object.symbols.name(id));
        let extra = self.layout.extras[id];
        let mut address = match entry.home {
            Home::Section(section, offset) => {
                let offset = self.layout.sections[section].wrapping_add(offset as usize);
                if Part::of(&self.object.sections[section]) == Part::ThreadLocals {
                    self.addresses[id] = offset.wrapping_sub(self.layout.thread_locals.start);
                    return Ok(());
                }
                start.wrapping_add(offset)
            }
            Home::Absolute(value) => value as usize,
            Home::Common { .. } => start + extra,
            Home::Undefined if entry.is_referenced => self.find(name, entry)?,
            _ => return Ok(()),
        };
        if has_stub(entry) {
            let stub = self.object.architecture.stub;
            self.write_stub(extra, stub, address);
            if entry.kind == elf::STT_GNU_IFUNC {
                self.linked.resolvers.push((address, extra + stub.len()));
                address = start + extra;
            }
        }
        if entry.home != Home::Undefined && !entry.is_temporary {
            let is_function = [elf::STT_FUNC, elf::STT_GNU_IFUNC].contains(&entry.kind);
            let is_exported = entry.binding() != Binding::Local;
            let symbol = LoadedSymbol { address, size: entry.size, is_function, is_exported };
            self.linked.symbols.insert(name.into(), symbol);
        }
        self.addresses[id] = address;
        Ok(())
    }

    fn find(&mut self, name: &[u8], entry: &SymbolEntry) -> Result<usize> {
        let address = match name {
            b"__dso_handle" => Some(self.start),
            b"_GLOBAL_OFFSET_TABLE_" => Some(self.start + self.layout.table),
            _ => (self.find)(name, entry.kind == elf::STT_TLS),
        };
        address.or((entry.binding() == Binding::Weak).then_some(0)).ok_or_else(|| missing(name))
    }

    fn fill_section(&mut self, id: SectionId, section: &Section) -> Result<()> {
        let start = self.layout.sections[id];
        for (offset, bytes) in section.bytes.runs() {
            self.write(start + offset as usize, bytes);
        }
        // Each first half is kept for the second halves that name its place.
        let mut first_halves = HashMap::new();
        let is_second = |field: &&Field| field.relocation.formula == Formula::SecondHalf;
        // One of no size only marks an instruction that a linker might improve.
        let firsts =
            section.relocations.iter().filter(|it| !is_second(it) && it.relocation.size > 0);
        for field in firsts.chain(section.relocations.iter().filter(is_second)) {
            let offset = start + field.offset as usize;
            let here = self.start + offset;
            let value = match field.value.target.filter(|_| is_second(&field)) {
                Some(first) => first_halves.get(&self.addresses[first]).copied(),
                None => self.value(field, here),
            };
            if let Some(value) = value.filter(|_| may_be_first_half(field.relocation.formula)) {
                first_halves.insert(here, value);
            }
            let bytes = &mut self.bytes[offset..];
            let store = self.object.architecture.store;
            if !value.is_some_and(|value| store(field.relocation, value, bytes)) {
                let name = field.value.target.map_or(&[][..], |id| self.object.symbols.name(id));
                let (kind, name) = (field.relocation.elf_type, show(name));
                let what =
                    format!("loading code that reaches {name} by a relocation of type {kind}");
                return Err(Error::Unsupported(what));
            }
        }
        Ok(())
    }

    /// What `field`, which is at the address `here`, is to hold.
    fn value(&mut self, field: &Field, here: usize) -> Option<i64> {
        const PAGE: usize = !0xfff;
        let addend = field.value.addend as isize;
        let (start, target) = (self.start, field.value.target);
        let (table, address) =
            (start + self.layout.table, target.map_or(0, |id| self.addresses[id]));
        let stubbed = target.filter(|&id| has_stub(&self.object.symbols[id]));
        let stub = stubbed.map_or(address, |id| start + self.layout.extras[id]);
        let (to, from) = match field.relocation.formula {
            Formula::Absolute | Formula::SignedAbsolute | Formula::OffsetInThreadLocalBlock => {
                (address, 0)
            }
            Formula::Relative | Formula::FirstHalf => (address, here),
            Formula::Page => {
                return Some(
                    (address.wrapping_add_signed(addend) & PAGE).wrapping_sub(here & PAGE) as i64,
                );
            }
            Formula::PageOfEntry => (self.entry(target, Entry::Address) & PAGE, here & PAGE),
            Formula::Entry => (self.entry(target, Entry::Address), 0),
            Formula::Added | Formula::Subtracted => {
                let (mut old, size) = ([0; WORD], usize::from(field.relocation.size));
                old[..size].copy_from_slice(&self.bytes[here - start..][..size]);
                let (old, term) =
                    (i64::from_le_bytes(old), address.wrapping_add_signed(addend) as i64);
                let is_added = field.relocation.formula == Formula::Added;
                let sum = if is_added { old.wrapping_add(term) } else { old.wrapping_sub(term) };
                return Some(sum << (64 - 8 * size) >> (64 - 8 * size));
            }
            Formula::RelativeToStub => (stub, here),
            Formula::RelativeToEntry => (self.entry(target, Entry::Address), here),
            Formula::RelativeToTable => (table, here),
            Formula::OffsetFromTable => (address, table),
            Formula::StubFromTable => (stub, table),
            Formula::EntryFromTable => (self.entry(target, Entry::Address), table),
            Formula::RelativeToThreadLocalPair => (self.entry(target, Entry::Pair), here),
            Formula::RelativeToThreadLocalBlock => (self.entry(None, Entry::Pair), here),
            Formula::PageOfDescriptor => (self.descriptor(target)? & PAGE, here & PAGE),
            Formula::Descriptor => (self.descriptor(target)?, 0),
            Formula::SecondHalf | Formula::ThreadLocal | Formula::Opaque => return None,
        };
        Some(to.wrapping_sub(from).wrapping_add_signed(addend) as i64)
    }

    fn descriptor(&mut self, target: Option<SymbolId>) -> Option<usize> {
        Some(self.entry(target, Entry::Descriptor(self.start + self.layout.descriptor_resolver?)))
    }

    /// The address of the table's entry of this kind for `target`.
    fn entry(&mut self, target: Option<SymbolId>, kind: Entry) -> usize {
        let next = self.layout.table + self.entries.len() * 2 * WORD;
        let offset = *self.entries.entry((target, kind)).or_insert(next);
        if offset == next {
            let address = target.map_or(0, |id| self.addresses[id]);
            let words = match kind {
                Entry::Address => [address, 0],
                Entry::Descriptor(resolver) => [resolver, self.entry(target, Entry::Pair)],
                Entry::Pair => {
                    let symbols = &self.object.symbols;
                    let foreign = target.filter(|&id| symbols[id].home == Home::Undefined);
                    let name = foreign.map(|id| symbols.name(id).into());
                    self.linked.thread_local_pairs.push((offset, name));
                    [0, if foreign.is_some() { 0 } else { address }]
                }
            };
            self.write(offset, words.map(usize::to_le_bytes).as_flattened());
        }
        self.start + offset
    }

    /// The functions that the sections of one type list, by the priority in the sections' names.
    fn functions_in(&self, kind: elf::SectionType) -> Vec<usize> {
        let mut sections: Vec<_> =
            self.object.loaded_sections().filter(|each| each.1.key.kind == kind).collect();
        sections.sort_by_key(|(_, section)| {
            let suffix = section.key.name.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
            String::from_utf8_lossy(suffix).parse().unwrap_or(u32::MAX)
        });
        let mut functions = Vec::new();
        for (id, section) in sections {
            let bytes = &self.bytes[self.layout.sections[id]..][..section.size as usize];
            functions.extend(bytes.as_chunks().0.iter().map(|&word| usize::from_le_bytes(word)));
        }
        functions
    }
}
