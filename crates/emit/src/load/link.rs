//! Giving each section and symbol of an object an address, and filling in its relocations.

use std::pin::Pin;
use std::ptr;

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use object::elf;
use sedge_asm::{Binding, Formula};
use sedge_dag::{Error, Result};

use super::debugger::Registration;
use super::memory::{Memory, page_size};
use super::thread_local::{self, Storage};
use super::{__register_frame, Environment, LoadedSymbol, Program, host};
use crate::object::{Field, Home, Object, Section, SectionId, SymbolEntry, SymbolId};
use crate::show;

const WORD: usize = size_of::<usize>();
/// The most bytes that a program may take up: far more than any machine maps.
const SIZE_LIMIT: u64 = 1 << 56;

/// The parts of the mapping, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Code,
    Constants,
    /// The first values of the thread-local variables.
    ThreadLocals,
    Variables,
}

/// Where all things are, as offsets in the mapping.
#[derive(Default)]
struct Layout {
    size: u64,
    align: u64,
    sections: SecondaryMap<SectionId, usize>,
    /// The storage of each common symbol, and the stub of each that may need one.
    extras: SecondaryMap<SymbolId, usize>,
    /// Where each part ends; the next starts there.
    ends: [usize; 4],
    thread_locals: std::ops::Range<usize>,
    table: usize,
}

struct Linker<'a, 'find> {
    object: &'a Object,
    environment: Environment<'find>,
    layout: Layout,
    program: Program,
    /// The address of each symbol; for a thread-local one, its offset in its block.
    addresses: SecondaryMap<SymbolId, usize>,
    /// The addresses of the table's entries: a word for a symbol, or a pair for a thread-local one.
    entries: HashMap<(Option<SymbolId>, bool), usize>,
    /// The pairs that are to name the program's own thread-local block, by offset.
    own_pairs: Vec<usize>,
}

impl Object {
    /// Puts the object, which must be position-independent and for this machine, into executable
    /// memory. None of it runs yet.
    pub fn load_among(&self, environment: Environment<'_>) -> Result<Program> {
        let tells_debugger = environment.tells_debugger;
        let layout = Layout::of(self)?;
        let refused = |error| Error::Invalid(format!("cannot get memory for the program: {error}"));
        let program = Program {
            memory: Memory::new(layout.size as usize, layout.align as usize, environment.pages)
                .map_err(refused)?,
            registration: None,
            symbols: HashMap::new(),
            safepoints: Vec::new(),
            unwind_tables: Vec::new(),
            resolvers: Vec::new(),
            constructors: Vec::new(),
            destructors: Vec::new(),
            thread_locals: Vec::new(),
        };
        let (addresses, entries) = (SecondaryMap::new(), HashMap::new());
        let mut linker = Linker {
            object: self,
            environment,
            layout,
            program,
            addresses,
            entries,
            own_pairs: Vec::new(),
        };
        linker.program.memory.write(0, self.architecture.caller);
        self.symbols.entries.iter().try_for_each(|(id, entry)| linker.place_symbol(id, entry))?;
        self.loaded_sections().try_for_each(|(id, section)| linker.fill_section(id, section))?;
        linker.make_thread_local_block();
        linker.program.constructors = linker.functions_in(elf::SHT_PREINIT_ARRAY);
        let constructors = linker.functions_in(elf::SHT_INIT_ARRAY);
        linker.program.constructors.extend(constructors);
        linker.program.destructors = linker.functions_in(elf::SHT_FINI_ARRAY);
        let Linker { mut program, layout, .. } = linker;
        program.memory.seal(layout.ends[0], layout.ends[2]).map_err(refused)?;
        for (id, _) in self.loaded_sections().filter(|each| is_unwind_table(each.1)) {
            let table = program.memory.start() + layout.sections[id];
            // SAFETY: the table is complete and ends in a zero, and the program deregisters it.
            unsafe { __register_frame(table) };
            program.unwind_tables.push(table);
        }
        for (section, mut safepoint) in self.placed_safepoints() {
            safepoint.return_address += (program.memory.start() + layout.sections[section]) as u64;
            program.safepoints.push(safepoint);
        }
        program.safepoints.sort_unstable_by_key(|safepoint| safepoint.return_address);
        if tells_debugger {
            let sections = self.loaded_sections().map(|(id, section)| {
                let (memory, offset) = (&program.memory, layout.sections[id]);
                let bytes = || memory.bytes(offset, section.size as usize).to_vec();
                (id, memory.start() + offset, is_unwind_table(section).then(bytes))
            });
            let file = self.loaded_elf(sections).map_err(refused)?;
            program.registration = Some(Registration::new(file));
        }
        Ok(program)
    }

    fn loaded_sections(&self) -> impl Iterator<Item = (SectionId, &Section)> {
        self.sections.iter().filter(|each| each.1.key.has(elf::SHF_ALLOC))
    }
}

impl Part {
    fn of(section: &Section) -> Self {
        match () {
            _ if section.key.has(elf::SHF_EXECINSTR) || is_unwind_table(section) => Self::Code,
            _ if section.key.has(elf::SHF_TLS) => Self::ThreadLocals,
            _ if section.key.has(elf::SHF_WRITE) => Self::Variables,
            _ => Self::Constants,
        }
    }
}

impl Layout {
    fn of(object: &Object) -> Result<Self> {
        let mut layout = Self { align: page_size(), ..Self::default() };
        layout.reserve(object.architecture.caller.len() as u64, 1)?;
        let stub_size = (object.architecture.stub.len() + WORD) as u64;
        for part in [Part::Code, Part::Constants, Part::ThreadLocals, Part::Variables] {
            let sections = || object.loaded_sections().filter(|each| Part::of(each.1) == part);
            let start =
                layout.reserve(0, sections().map(|each| each.1.align).max().unwrap_or(1))?;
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
            }
            if part == Part::Code {
                let relocations = object.loaded_sections().map(|each| each.1.relocations.len());
                let entries = relocations.sum::<usize>().min(object.symbols.entries.len() * 2 + 1);
                layout.table = layout.reserve((entries * 2 * WORD) as u64, 8)?;
            }
            layout.ends[part as usize] = layout.reserve(0, page_size())?;
        }
        Ok(layout)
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

fn is_unwind_table(section: &Section) -> bool {
    *section.key.name == *b".eh_frame"
}

fn may_be_first_half(formula: Formula) -> bool {
    matches!(
        formula,
        Formula::FirstHalf | Formula::RelativeToEntry | Formula::RelativeToThreadLocalPair
    )
}

fn has_stub(entry: &SymbolEntry) -> bool {
    entry.kind == elf::STT_GNU_IFUNC || entry.home == Home::Undefined && entry.is_referenced
}

impl Linker<'_, '_> {
    fn place_symbol(&mut self, id: SymbolId, entry: &SymbolEntry) -> Result<()> {
        let (start, name) = (self.program.memory.start(), self.object.symbols.name(id));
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
            self.program.memory.write(extra, &[stub, &address.to_ne_bytes()].concat());
            if entry.kind == elf::STT_GNU_IFUNC {
                self.program.resolvers.push((address, extra + stub.len()));
                address = start + extra;
            }
        }
        if entry.home != Home::Undefined && !entry.is_temporary {
            let is_function = [elf::STT_FUNC, elf::STT_GNU_IFUNC].contains(&entry.kind);
            let is_exported = entry.binding() != Binding::Local;
            let symbol = LoadedSymbol { address, size: entry.size, is_function, is_exported };
            self.program.symbols.insert(name.into(), symbol);
        }
        self.addresses[id] = address;
        Ok(())
    }

    fn find(&mut self, name: &[u8], entry: &SymbolEntry) -> Result<usize> {
        let start = self.program.memory.start();
        let address = match name {
            b"__dso_handle" => Some(start),
            b"_GLOBAL_OFFSET_TABLE_" => Some(start + self.layout.table),
            b"__tls_get_addr" => Some(thread_local::address_of as *const () as usize),
            // A thread-local variable has no one address, so only the system can provide one.
            _ if entry.kind != elf::STT_TLS
                && let Some(found) = (self.environment.find)(name) =>
            {
                Some(found)
            }
            _ => host::find(name).or((entry.binding() == Binding::Weak).then_some(0)),
        };
        let missing =
            || format!("{} is in neither the module nor the system's libraries", show(name));
        address.ok_or_else(|| Error::Invalid(missing()))
    }

    fn fill_section(&mut self, id: SectionId, section: &Section) -> Result<()> {
        let start = self.layout.sections[id];
        for (offset, bytes) in section.bytes.runs() {
            self.program.memory.write(start + offset as usize, bytes);
        }
        // Each first half is kept for the second halves that name its place.
        let mut first_halves = HashMap::new();
        let is_second = |field: &&Field| field.relocation.formula == Formula::SecondHalf;
        let firsts = section.relocations.iter().filter(|field| !is_second(field));
        for field in firsts.chain(section.relocations.iter().filter(is_second)) {
            let offset = start + field.offset as usize;
            let here = self.program.memory.start() + offset;
            let value = match field.value.target.filter(|_| is_second(&field)) {
                Some(first) => first_halves.get(&self.addresses[first]).copied(),
                None => self.value(field, here),
            };
            if let Some(value) = value.filter(|_| may_be_first_half(field.relocation.formula)) {
                first_halves.insert(here, value);
            }
            let bytes = self.program.memory.bytes_from(offset);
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
        let (start, target) = (self.program.memory.start(), field.value.target);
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
            Formula::PageOfEntry => (self.entry(target, false) & PAGE, here & PAGE),
            Formula::Entry => (self.entry(target, false), 0),
            Formula::Added | Formula::Subtracted => {
                let (mut old, size) = ([0; WORD], usize::from(field.relocation.size));
                old[..size].copy_from_slice(self.program.memory.bytes(here - start, size));
                let (old, term) =
                    (i64::from_le_bytes(old), address.wrapping_add_signed(addend) as i64);
                let is_added = field.relocation.formula == Formula::Added;
                let sum = if is_added { old.wrapping_add(term) } else { old.wrapping_sub(term) };
                return Some(sum << (64 - 8 * size) >> (64 - 8 * size));
            }
            Formula::RelativeToStub => (stub, here),
            Formula::RelativeToEntry => (self.entry(target, false), here),
            Formula::RelativeToTable => (table, here),
            Formula::OffsetFromTable => (address, table),
            Formula::StubFromTable => (stub, table),
            Formula::EntryFromTable => (self.entry(target, false), table),
            Formula::RelativeToThreadLocalPair => (self.entry(target, true), here),
            Formula::RelativeToThreadLocalBlock => (self.entry(None, true), here),
            Formula::SecondHalf | Formula::ThreadLocal | Formula::Opaque => return None,
        };
        Some(to.wrapping_sub(from).wrapping_add_signed(addend) as i64)
    }

    /// The address of the table's word or pair for `target`.
    fn entry(&mut self, target: Option<SymbolId>, is_pair: bool) -> usize {
        let next = self.layout.table + self.entries.len() * 2 * WORD;
        let offset = *self.entries.entry((target, is_pair)).or_insert(next);
        if offset == next {
            let address = target.map_or(0, |id| self.addresses[id]);
            let words = match target {
                _ if !is_pair => [address, 0],
                Some(id) if self.object.symbols[id].home == Home::Undefined => {
                    [self.keep(Storage::host(self.object.symbols.name(id))), 0]
                }
                _ => {
                    self.own_pairs.push(offset);
                    [0, address]
                }
            };
            self.program.memory.write(offset, words.map(usize::to_ne_bytes).as_flattened());
        }
        self.program.memory.start() + offset
    }

    /// Makes the block, now that its first values are relocated, and has the pairs name it.
    fn make_thread_local_block(&mut self) {
        let range = self.layout.thread_locals.clone();
        let initial = self.program.memory.bytes_from(range.start)[..range.len()].to_vec();
        let sections =
            self.object.loaded_sections().filter(|each| Part::of(each.1) == Part::ThreadLocals);
        let align = sections.map(|each| each.1.align).max().unwrap_or(1);
        let block = self.keep(Storage::block(initial, align as usize));
        for &pair in &self.own_pairs {
            self.program.memory.write(pair, &block.to_ne_bytes());
        }
    }

    fn keep(&mut self, storage: Storage) -> usize {
        let storage: Pin<Box<Storage>> = Box::pin(storage);
        let address = ptr::from_ref(&*storage) as usize;
        self.program.thread_locals.push(storage);
        address
    }

    /// The functions that the sections of one type list, by the priority in the sections' names.
    fn functions_in(&mut self, kind: elf::SectionType) -> Vec<usize> {
        let mut sections: Vec<_> =
            self.object.loaded_sections().filter(|each| each.1.key.kind == kind).collect();
        sections.sort_by_key(|(_, section)| {
            let suffix = section.key.name.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
            String::from_utf8_lossy(suffix).parse().unwrap_or(u32::MAX)
        });
        let mut functions = Vec::new();
        for (id, section) in sections {
            let bytes =
                &self.program.memory.bytes_from(self.layout.sections[id])[..section.size as usize];
            functions.extend(bytes.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word)));
        }
        functions
    }
}
