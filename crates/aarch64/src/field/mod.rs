//! The operands of instructions, and their encodings. Their text is beside.

mod address;
mod print;
mod read;

pub use address::Addressing;
pub(crate) use address::mode;
use sedge_asm::parse::Cursor;
use sedge_asm::{Bits, Buffer, Expression, Listing, Relocation};
use sedge_codegen::mir::{Inst, Reg};
use sedge_codegen::risc::{self, Parsed, reach};

use crate::architecture::{Operator, TPREL_HI};
use crate::reg::{SP, VECTORS};
use crate::{layout, number, reg};

/// A kind of operand. The first number of one for a register says at which bit it lies.
#[derive(Clone, Copy)]
pub enum Field {
    /// An integer register of this size, whose number 31 is the zero register or the stack pointer.
    Int(u8, u8),
    IntOrStack(u8, u8),
    /// An `x` register that is neither.
    NonZero(u8),
    /// An even `x` register, which is written with the next.
    Even(u8),
    /// A register of this size that is both sources.
    Both(u8),
    /// A vector register, written with this letter; one that is both sources; and the one so many
    /// after another, in a list.
    Vector(u8, u8),
    Twice,
    Later(u8),
    /// Unwritten demands: for the zero register, for `sp` as operand 0 or 1, and for this condition.
    Zero,
    EitherIsStack,
    When(u8),
    /// The condition, and whether its opposite is encoded.
    Condition(u8, bool),
    Memory(Addressing),

    Immediate(&'static Bits),
    /// So many bits of the modifiers, at this place.
    Second(u8, u8),
    /// Twelve bits that may be shifted by twelve; of the negated immediate, if set.
    Addend(bool),
    /// A pattern of this many bits; its complement, if set.
    Logical(u32, bool),
    /// One of 32 bits that is to be the whole register.
    UnsignedLogical,
    /// A number of this many bits that `movz` makes, or `movn` if set.
    Wide(u32, bool),
    /// The 16 bits of those and of `movk`, and their shift in the modifiers.
    Piece,
    /// The shift after an extension.
    Scale,
    LeftShift(u32),
    /// The start and the length of a field that is taken out, or put in if set.
    Span(u32, bool),
    Float(&'static Bits),
    /// A half of a vector: of bytes that are all ones or all zeros; or of lanes of so many bits,
    /// each a shifted byte or, if set, the complement of one.
    ByteMask,
    Splat(u32, bool),
    /// The amount by which lanes of this many bits are shifted left, or right if set.
    LaneShift(u32, bool),
    /// Lanes whose size has this logarithm.
    Lane(u8),
    SourceLane(u8),
    MemoryLane(u8),
    System,
    Prefetch,

    /// The distance to a label, which is the displacement if it is a number.
    Target(&'static Bits, Relocation),
    Page,
    /// Any immediate, and any symbol, of a pseudo-instruction.
    Number,
    Symbol,
}

impl risc::Field for Field {
    #[inline]
    fn encode(self, reg: Reg, inst: &Inst) -> Option<u32> {
        let (number, is_vector) = (reg::number(reg), VECTORS.contains(reg));
        let is_int = !is_vector && reg != SP;
        match self {
            Self::Int(at, _) => is_int.then_some(number << at),
            Self::IntOrStack(at, _) => (!is_vector && reg != Reg::NONE).then_some(number << at),
            Self::Vector(at, _) => is_vector.then_some(number << at),
            Self::Zero => (reg == Reg::NONE).then_some(0),
            Self::EitherIsStack => inst.regs[..2].contains(&SP).then_some(0),
            Self::When(code) => (inst.condition == code).then_some(0),
            Self::Memory(addressing) => addressing.encode(inst),
            Self::Immediate(bits) => bits.pack(inst.immediate),
            Self::Target(bits, _) => bits.pack(inst.displacement.into()),
            Self::NonZero(at) => (is_int && number != 31).then_some(number << at),
            Self::Even(at) => (is_int && number % 2 == 0 && number < 30).then_some(number << at),
            Self::Both(_) => (is_int && number != 31).then_some(number << 5 | number << 16),
            Self::Twice => is_vector.then_some(number << 5 | number << 16),
            Self::Condition(at, is_opposite) => (inst.condition < 14)
                .then_some(u32::from(inst.condition ^ u8::from(is_opposite)) << at),
            _ => self.encode_number(inst),
        }
    }

    fn relocation(self, inst: &Inst) -> Option<Relocation> {
        let operator = Operator::of(inst.relocation);
        match self {
            Self::Target(_, relocation) => (inst.relocation == reach::PLAIN).then_some(relocation),
            Self::Page => operator?.page,
            Self::Addend(false) => operator?.sum,
            Self::Memory(Addressing::Scaled(log2)) => operator?.access[usize::from(log2)],
            _ => None,
        }
    }

    fn print(self, reg: Reg, inst: &Inst, value: Expression, out: &mut Listing<'_>) {
        print::operand(self, reg, inst, value, out);
    }

    fn read(
        self,
        position: usize,
        cursor: &mut Cursor<'_>,
        parsed: &mut Parsed,
        out: &mut Buffer,
    ) -> Option<()> {
        read::operand(self, position, cursor, parsed, out)
    }
}

impl Field {
    fn encode_number(self, inst: &Inst) -> Option<u32> {
        let (immediate, second) = (inst.immediate, u32::from(inst.modifiers));
        let below = |limit: u32| u32::try_from(immediate).ok().filter(|&it| it < limit);
        let flipped = |is_flipped: bool| if is_flipped { !immediate } else { immediate };
        match self {
            Self::Addend(false) if inst.relocation == TPREL_HI.code => Some(1 << 22),
            Self::Addend(is_negated) => {
                match if is_negated { immediate.checked_neg()? } else { immediate } {
                    0 if is_negated => None,
                    small @ 0..0x1000 => Some((small as u32) << 10),
                    large => (large & !0xff_f000 == 0).then_some((large >> 2) as u32 | 1 << 22),
                }
            }
            Self::Logical(bits, is_complement) => {
                number::logical_of_width(flipped(is_complement), bits)
            }
            Self::UnsignedLogical => {
                number::logical_of_width(u32::try_from(immediate).ok()?.into(), 32)
            }
            Self::Wide(bits, is_complement) => {
                let mask = u64::MAX >> (64 - bits);
                let is_apt = immediate as u64 <= mask
                    && !(is_complement && number::piece(immediate as u64).is_some());
                let (piece, shift) =
                    number::piece(flipped(is_complement) as u64 & mask).filter(|_| is_apt)?;
                Some(piece << 5 | shift << 17)
            }
            Self::Piece => (second % 16 == 0 && second < 8 * u32::from(inst.width))
                .then_some(below(1 << 16)? << 5 | second << 17),
            Self::Second(at, bits) => (second >> bits == 0).then_some(second << at),
            Self::Scale => Some(below(5)? << 10),
            Self::LeftShift(bits) => {
                below(bits).map(|shift| ((bits - shift) % bits) << 16 | (bits - 1 - shift) << 10)
            }
            Self::Span(bits, is_put) => {
                let start = below(bits).filter(|start| second != 0 && start + second <= bits)?;
                Some(if is_put {
                    ((bits - start) % bits) << 16 | (second - 1) << 10
                } else {
                    start << 16 | (start + second - 1) << 10
                })
            }
            Self::Float(bits) => bits.pack(number::float_byte(immediate as u64)?),
            Self::ByteMask => layout::VECTOR_BYTE.pack(number::byte_mask(immediate as u64)?),
            Self::Splat(bits, is_complement) => {
                let (byte, shift) = number::lane_byte(flipped(is_complement) as u64, bits)?;
                Some(layout::VECTOR_BYTE.pack(byte)? | shift << 10)
            }
            Self::LaneShift(bits, false) => Some((bits + below(bits)?) << 16),
            Self::LaneShift(bits, true) => {
                Some((2 * bits - below(bits + 1).filter(|&it| it != 0)?) << 16)
            }
            Self::Lane(log2) => Some((2 * below(16 >> log2)? + 1) << (16 + log2)),
            Self::SourceLane(log2) => (second < 16 >> log2).then_some(second << (11 + log2)),
            Self::MemoryLane(log2) => layout::LANE_OFFSET.pack((below(16 >> log2)? << log2).into()),
            Self::System => layout::SYSTEM.pack(immediate),
            Self::Prefetch => below(24),
            Self::Page => layout::PAGES.pack(inst.displacement.into()),
            _ => Some(0),
        }
    }
}
