//! The instruction table, as `build.rs` generates it from the files in `table/`.

use sedge_codegen::mir::{InstInfo, Opcode, RegSet, Role, Traits};

use crate::{Features, reg};

/// The opcodes, named as in the table.
pub mod op {
    use sedge_codegen::mir::{InstInfo, Opcode};

    /// The opcode of the table's row with this number.
    const fn own(number: u16) -> Opcode {
        Opcode(InstInfo::SHARED.len() as u16 + number)
    }

    include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));
}

include!(concat!(env!("OUT_DIR"), "/rows.rs"));

const SHARED_ROWS: [Row; InstInfo::SHARED.len()] = [Row::SHARED; _];

/// The rows that all targets share, and then this one's.
const fn join<T: Copy, const N: usize>(shared: &[T], own: &[T]) -> [T; N] {
    let mut all = [shared[0]; N];
    let (first, rest) = all.split_at_mut(shared.len());
    first.copy_from_slice(shared);
    rest.copy_from_slice(own);
    all
}

/// In place of a position: no operand has that field.
pub const UNUSED: u8 = u8::MAX;

/// The size of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// The instruction's width, divided by this.
    Fraction(u8),
    Fixed(u8),
}

impl Size {
    /// The size in bytes, in an instruction of this width.
    #[inline]
    pub const fn bytes(self, width: u8) -> u8 {
        match self {
            Self::Fraction(divisor) => width >> divisor.trailing_zeros(),
            Self::Fixed(bytes) => bytes,
        }
    }

    /// The same for an immediate, which follows the width only as far as four bytes.
    #[inline]
    pub fn of_immediate(self, width: u8) -> u8 {
        self.bytes(width.min(4))
    }
}

/// What an operand is, when it is not the memory that it may also be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int(Size),
    Vector(Size),
    Memory,
    /// Memory whose index is a vector of this size.
    Gather(Size),
    Immediate(Size),
    /// An implicit operand that assembly spells out.
    Text(&'static str),
}

/// An operand as assembly shows it, so that a tied pair is one.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub kind: Kind,
    /// The size of the memory that the operand may be.
    pub memory: Option<Size>,
    /// The index in `Inst::regs`, for a register or plain memory.
    pub position: u8,
}

bitflags::bitflags! {
    /// How a row is encoded, beyond its bytes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Form: u32 {
        /// Stands for other instructions.
        const PSEUDO = 1;
        /// The width is an integer's, and picks the operand size.
        const INTEGER = 1 << 1;
        const VEX = 1 << 2;
        /// The next opcode is this one's VEX form.
        const HAS_TWIN = 1 << 3;
        const W = 1 << 4;
        const W_IF_DOUBLE = 1 << 5;
        /// VEX.L is set, whatever the width.
        const LONG = 1 << 6;
        const CONDITION = 1 << 7;
        /// Clearing bit 1 of the opcode exchanges ModRM's fields.
        const DIRECTION = 1 << 8;
        /// Setting bit 1 of the opcode makes the immediate a sign-extended byte.
        const SHORT_IMMEDIATE = 1 << 9;
        const ACCUMULATOR = 1 << 10;
        const BY_ONE = 1 << 11;
        const FIXED_MODRM = 1 << 12;
        const MEMORY_ONLY = 1 << 13;
        const GATHER = 1 << 14;
        /// A legacy instruction that takes 16 bytes at any address.
        const UNALIGNED = 1 << 15;
        /// The processor keeps the rest of the result's register.
        const MERGES = 1 << 16;
        /// A general instruction with no prefix but REX, and one or two bytes of opcode.
        const PLAIN = 1 << 17;
    }
}

/// The columns of the table that are particular to x86.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// With the placeholders of the table's `as=`.
    pub mnemonic: &'static str,
    /// In Intel's order.
    pub operands: &'static [Operand],
    /// The sum of the widths that the row has; zero if the width is ignored.
    pub widths: u8,
    pub needs: Features,
    /// What the 32-byte form needs besides.
    pub wide_needs: Features,
    pub form: Form,
    /// VEX's number for the prefix: for most widths, and for 8 bytes.
    pub prefix: [u8; 2],
    /// VEX's number for the opcode map.
    pub map: u8,
    /// For most widths, and for 8 bytes.
    pub opcode: [u8; 2],
    /// The digit in ModRM.reg, or the whole byte.
    pub extension: u8,
    /// The opcode for the accumulator, or for an immediate of one.
    pub short_opcode: u8,
    /// The position of the operand in each field, or [`UNUSED`].
    pub reg: u8,
    pub rm: u8,
    pub vvvv: u8,
    pub in_opcode: u8,
    pub in_immediate: u8,
    pub immediate: Option<Size>,
    /// The positions of byte registers as a mask: for most widths, and for one byte.
    pub byte_registers: [u8; 2],
}

impl Row {
    /// The row of the opcodes that all targets share.
    const SHARED: Self = Self {
        mnemonic: "",
        operands: &[],
        widths: 0,
        needs: Features::empty(),
        wide_needs: Features::empty(),
        form: Form::PSEUDO,
        prefix: [0; 2],
        map: 0,
        opcode: [0; 2],
        extension: 0,
        short_opcode: 0,
        reg: UNUSED,
        rm: UNUSED,
        vvvv: UNUSED,
        in_opcode: UNUSED,
        in_immediate: UNUSED,
        immediate: None,
        byte_registers: [0; 2],
    };

    #[inline]
    pub fn of(opcode: Opcode) -> &'static Self {
        &ROWS[opcode.index()]
    }

    /// How many bytes the operand at `position` covers as memory, if it may be memory.
    #[inline]
    pub fn memory_size(&self, position: usize, width: u8) -> Option<u8> {
        let mut operands = self.operands.iter().filter(|operand| operand.memory.is_some());
        let operand = operands.find(|operand| usize::from(operand.position) == position)?;
        Some(operand.memory?.bytes(width))
    }

    /// Whether a memory operand of this size must be aligned to it.
    #[inline]
    pub fn needs_alignment(&self, size: u8) -> bool {
        size >= 16 && !self.form.intersects(Form::VEX | Form::UNALIGNED)
    }
}

/// The target-neutral columns of an opcode's row.
#[inline]
pub fn info(opcode: Opcode) -> &'static InstInfo {
    &INFOS[opcode.index()]
}
