//! The `target datalayout` string: how large and how aligned the primitive types are.

use crate::error::{Fallible, bail};
use crate::limits;

/// An alignment: a power of two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct Align(u8);

impl Align {
    /// No alignment beyond that of a byte.
    pub const ONE: Self = Self(0);

    pub(crate) fn from_log2(log2: u64) -> Fallible<Self> {
        if log2 > u64::from(limits::ALIGN_LOG2) {
            bail!("an alignment may be 2^{} bytes at most", limits::ALIGN_LOG2);
        }
        Ok(Self(log2 as u8))
    }

    pub(crate) fn from_bytes(bytes: u64) -> Fallible<Self> {
        if !bytes.is_power_of_two() {
            bail!("the alignment {bytes} is not a power of two");
        }
        Self::from_log2(bytes.ilog2().into())
    }

    /// The smallest alignment that is at least `bits` wide.
    fn natural(bits: u64) -> Self {
        Self((bits.div_ceil(8).next_power_of_two().ilog2() as u8).min(limits::ALIGN_LOG2))
    }

    /// The alignment in bytes.
    pub fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The base-2 logarithm of the alignment in bytes.
    pub fn log2(self) -> u8 {
        self.0
    }
}

/// The alignment that the ABI demands of a type, and the one that it is best given.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) struct Alignments {
    pub abi: Align,
    pub preferred: Align,
}

impl Alignments {
    fn natural(bits: u64) -> Self {
        Self { abi: Align::natural(bits), preferred: Align::natural(bits) }
    }
}

#[derive(Clone, Copy, Debug)]
struct PointerLayout {
    address_space: u32,
    bits: u32,
    alignments: Alignments,
}

/// The sizes and alignments of primitive types.
///
/// What the string leaves out is as on the 64-bit Linux targets, since `llc` too takes the layout
/// of a module that states none from its target.
#[derive(Clone, Debug)]
pub struct DataLayout {
    /// Whether the most significant byte comes first in memory.
    pub big_endian: bool,
    /// Sorted by width.
    integers: Vec<(u32, Alignments)>,
    floats: Vec<(u32, Alignments)>,
    vectors: Vec<(u32, Alignments)>,
    /// The first is that of address space 0.
    pointers: Vec<PointerLayout>,
    pub(crate) aggregates: Alignments,
}

impl Default for DataLayout {
    fn default() -> Self {
        Self {
            big_endian: false,
            integers: [8, 16, 32, 64, 128]
                .map(|bits| (bits, Alignments::natural(bits.into())))
                .into(),
            floats: Vec::new(),
            vectors: Vec::new(),
            pointers: vec![PointerLayout {
                address_space: 0,
                bits: 64,
                alignments: Alignments::natural(64),
            }],
            aggregates: Alignments { abi: Align::ONE, preferred: Align::natural(64) },
        }
    }
}

impl DataLayout {
    pub(crate) fn parse(text: &[u8]) -> Fallible<Self> {
        let mut layout = Self::default();
        for item in String::from_utf8_lossy(text).split('-').filter(|item| !item.is_empty()) {
            if layout.apply(item).is_none() {
                bail!("`{item}` is not a valid part of a data layout");
            }
        }
        Ok(layout)
    }

    fn apply(&mut self, item: &str) -> Option<()> {
        let (letter, rest) = item.split_at_checked(1)?;
        let numbers = || -> Option<Vec<u32>> {
            let parse = |field: &str| if field.is_empty() { Some(0) } else { field.parse().ok() };
            rest.split(':').map(parse).collect()
        };
        match letter {
            "e" | "E" if rest.is_empty() => self.big_endian = letter == "E",
            "i" => set_width(&mut self.integers, &numbers()?)?,
            "f" => set_width(&mut self.floats, &numbers()?)?,
            "v" => set_width(&mut self.vectors, &numbers()?)?,
            "a" => self.aggregates = alignments(numbers()?.get(1..)?)?,
            "p" => self.set_pointer(&numbers()?)?,
            // Mangling, native widths, the stack and default address spaces follow from the target.
            "m" | "n" | "S" | "F" | "A" | "P" | "G" => {}
            _ => return None,
        }
        Some(())
    }

    fn set_pointer(&mut self, numbers: &[u32]) -> Option<()> {
        let &[address_space, bits, ref rest @ ..] = numbers else { return None };
        let index_bits = rest.get(2).copied().unwrap_or(bits);
        if !(1..=bits).contains(&index_bits) || bits > limits::INTEGER_BITS {
            return None;
        }
        let layout = PointerLayout { address_space, bits, alignments: alignments(rest)? };
        match self.pointers.iter_mut().find(|known| known.address_space == address_space) {
            Some(known) => *known = layout,
            None => self.pointers.push(layout),
        }
        Some(())
    }

    fn pointer(&self, address_space: u32) -> &PointerLayout {
        let stated = self.pointers.iter().find(|known| known.address_space == address_space);
        stated.unwrap_or(&self.pointers[0])
    }

    /// The width of a pointer.
    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).bits
    }

    pub(crate) fn pointer_alignments(&self, address_space: u32) -> Alignments {
        self.pointer(address_space).alignments
    }

    /// An integer is aligned as the next wider one in the layout, or else as the widest.
    pub(crate) fn integer_alignments(&self, bits: u32) -> Alignments {
        let wider = self.integers.partition_point(|&(width, _)| width < bits);
        self.integers[wider.min(self.integers.len() - 1)].1
    }

    pub(crate) fn float_alignments(&self, bits: u32) -> Alignments {
        stated_or_natural(&self.floats, bits.into())
    }

    pub(crate) fn vector_alignments(&self, bits: u64) -> Alignments {
        stated_or_natural(&self.vectors, bits)
    }
}

fn stated_or_natural(table: &[(u32, Alignments)], bits: u64) -> Alignments {
    let stated = table.iter().find(|&&(width, _)| u64::from(width) == bits);
    stated.map_or(Alignments::natural(bits), |&(_, alignments)| alignments)
}

/// Reads `abi[:preferred]`, given in bits.
fn alignments(numbers: &[u32]) -> Option<Alignments> {
    let align = |bits: u32| Align::from_bytes(u64::from(bits / 8).max(1)).ok();
    let abi = align(*numbers.first()?)?;
    let preferred = numbers.get(1).map_or(Some(abi), |&bits| align(bits))?;
    Some(Alignments { abi, preferred: preferred.max(abi) })
}

fn set_width(table: &mut Vec<(u32, Alignments)>, numbers: &[u32]) -> Option<()> {
    let (&bits, rest) = numbers.split_first()?;
    let entry = (bits, alignments(rest)?);
    match table.binary_search_by_key(&bits, |&(width, _)| width) {
        Ok(position) => table[position] = entry,
        Err(position) => table.insert(position, entry),
    }
    Some(())
}
