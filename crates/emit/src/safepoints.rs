//! Reading an object's records of safepoints back, for a client that uses the library.

use object::elf;
use sedge_asm::Formula;

use crate::object::{Home, Object, Section, SectionId};
use crate::placement::SAFEPOINTS;

const HEADER_BYTES: usize = 24;
const IN_REGISTER: u16 = 1;

/// A call during which a collector may walk the stack, and move objects.
///
/// The frame is described from the stack pointer that the call returns with.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Safepoint {
    /// Where the call returns to: an address in a loaded program, and in an object the distance
    /// from the start of the function.
    pub return_address: u64,
    /// The number that the client gave the call.
    pub tag: u64,
    /// From the stack pointer up to where it stood before the function was called, unless that
    /// varies. Where calls push their return address, that is just past the function's own.
    pub frame_size: Option<u32>,
    /// How many bytes of arguments the function removes from the stack when it returns. Its
    /// caller's stack pointer lies that much past its frame.
    pub popped_bytes: u32,
    /// Each place that holds a live managed pointer, once.
    pub roots: Vec<Root>,
}

/// A place that holds a managed pointer. Registers go by their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Root {
    Register(u16),
    /// The word at an offset from a register: the stack pointer, unless the function moves that by
    /// varying amounts.
    Memory {
        base: u16,
        offset: i32,
    },
}

impl Object {
    /// Each safepoint, with the name of its function.
    pub fn safepoints(&self) -> Vec<(&[u8], Safepoint)> {
        let functions = self.symbols.entries.iter().filter_map(|(id, entry)| match entry.home {
            Home::Section(section, start) if entry.kind == elf::STT_FUNC => {
                Some((section, start, id))
            }
            _ => None,
        });
        let mut functions: Vec<_> = functions.collect();
        functions.sort_unstable();
        let named = self.placed_safepoints().filter_map(|(section, mut safepoint)| {
            let place = (section, safepoint.return_address);
            let after = functions.partition_point(|it| (it.0, it.1) < place);
            let &(_, start, id) = functions.get(after.checked_sub(1)?)?;
            safepoint.return_address -= start;
            Some((self.symbols.name(id), safepoint))
        });
        named.collect()
    }

    /// Each safepoint, with the section from whose start its return address is counted.
    pub(crate) fn placed_safepoints(&self) -> impl Iterator<Item = (SectionId, Safepoint)> {
        let tables = self.sections.values().filter(|section| *section.key.name == *SAFEPOINTS);
        tables.flat_map(|table| self.read_table(table))
    }

    fn read_table(&self, table: &Section) -> Vec<(SectionId, Safepoint)> {
        let mut bytes = vec![0; table.bytes.end() as usize];
        for (offset, run) in table.bytes.runs() {
            bytes[offset as usize..][..run.len()].copy_from_slice(run);
        }
        // Each record opens with its only relocation, or with a pair that adds and subtracts.
        let openings =
            table.relocations.iter().filter(|it| it.relocation.formula != Formula::Subtracted);
        let records = openings.filter_map(|field| {
            let Home::Section(code, start) = self.symbols[field.value.target?].home else {
                return None;
            };
            let return_address = start.wrapping_add_signed(field.value.addend);
            Some((code, read_record(bytes.get(field.offset as usize..)?, return_address)?))
        });
        records.collect()
    }
}

fn read_record(bytes: &[u8], return_address: u64) -> Option<Safepoint> {
    let word = |offset: usize| Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?));
    let (tag, sizes) = (word(8)?, word(16)?);
    let root = |index: usize| {
        let root = word(HEADER_BYTES + 8 * index)?;
        let (register, offset) = ((root >> 16) as u16, (root >> 32) as i32);
        Some(match root as u16 {
            IN_REGISTER => Root::Register(register),
            _ => Root::Memory { base: register, offset },
        })
    };
    Some(Safepoint {
        return_address,
        tag,
        frame_size: Some(sizes as u32).filter(|&size| size != u32::MAX),
        popped_bytes: ((sizes >> 32) as u16).into(),
        roots: (0..(sizes >> 48) as usize).map(root).collect::<Option<_>>()?,
    })
}
