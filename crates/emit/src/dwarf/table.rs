//! The bytes and relocations of a section of DWARF.

use std::ops::Range;

use gimli::leb128::write::Leb128;
use gimli::write::{self, EndianVec, RelocateWriter, Relocation, RelocationTarget};
use gimli::{LittleEndian, SectionId};

/// An offset from something that the caller has numbered. The module's symbols keep their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub symbol: usize,
    pub offset: u64,
}

impl From<Address> for write::Address {
    fn from(Address { symbol, offset }: Address) -> Self {
        Self::Symbol { symbol, addend: offset as i64 }
    }
}

#[derive(Default)]
pub(crate) struct Table {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

impl Table {
    pub(super) fn end(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub(super) fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    pub(super) fn unsigned(&mut self, number: u64) {
        match number {
            0..0x80 => self.byte(number as u8),
            _ => self.put(Leb128::unsigned(number).bytes()),
        }
    }

    pub(super) fn signed(&mut self, number: i64) {
        self.put(Leb128::signed(number).bytes());
    }

    pub(super) fn address(&mut self, Address { symbol, offset }: Address) {
        self.relocated::<8>(RelocationTarget::Symbol(symbol), offset as i64);
    }

    pub(super) fn offset_in(&mut self, section: SectionId, offset: usize) {
        self.relocated::<4>(RelocationTarget::Section(section), offset as i64);
    }

    fn relocated<const SIZE: usize>(&mut self, target: RelocationTarget, addend: i64) {
        let (offset, size) = (self.end(), SIZE as u8);
        self.relocations.push(Relocation { offset, size, target, addend, eh_pe: None });
        self.put(&[0; SIZE]);
    }

    /// Appends a part of `other`, whose relocations must be in order.
    pub(super) fn copy(&mut self, other: &Self, part: Range<usize>) {
        let first = other.relocations.partition_point(|field| field.offset < part.start);
        let inside = other.relocations[first..].iter().take_while(|field| field.offset < part.end);
        for &field in inside {
            let offset = field.offset - part.start + self.end();
            self.relocations.push(Relocation { offset, ..field });
        }
        self.put(&other.bytes[part]);
    }

    /// Leaves room for a word that [`fill`](Self::fill) will give, and says where.
    pub(super) fn hole(&mut self) -> usize {
        self.put(&[0; 4]);
        self.end() - 4
    }

    pub(super) fn fill(&mut self, hole: usize, word: usize) {
        self.bytes[hole..hole + 4].copy_from_slice(&(word as u32).to_le_bytes());
    }

    /// Fills `hole` with the length of what follows it.
    pub(super) fn fill_with_length(&mut self, hole: usize) {
        self.fill(hole, self.end() - hole - 4);
    }
}

/// A table while gimli writes it.
pub(crate) struct Recorder {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl Default for Recorder {
    fn default() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Recorder {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

impl From<Recorder> for Table {
    fn from(Recorder { bytes, relocations }: Recorder) -> Self {
        Self { bytes: bytes.into_vec(), relocations }
    }
}
