//! Conditions, and branches of any length.

use std::ops::Not;

use sedge_asm::{Bits, Branch, BranchForm, Relocation};
use sedge_codegen::mir::Inst;
use sedge_dag::IntCondition;

use crate::architecture::relocations::{CONDBR19, JUMP26, TSTBR14};
use crate::{layout, op};

/// A test of the flags, by its code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Condition(pub u8);

const NAMES: [&str; 14] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

impl Condition {
    pub const EQUAL: Self = Self(0);
    pub const CARRY: Self = Self(2);
    pub const MINUS: Self = Self(4);
    pub const OVERFLOW: Self = Self(6);
    pub const HIGHER: Self = Self(8);
    pub const AT_LEAST: Self = Self(10);
    pub const GREATER: Self = Self(12);

    /// The test, after `cmp a, b`, of whether `condition` holds of those.
    #[inline]
    pub fn after_compare(condition: IntCondition) -> Self {
        use IntCondition::*;
        match condition {
            Eq => Self::EQUAL,
            Uge => Self::CARRY,
            Ugt => Self::HIGHER,
            Sge => Self::AT_LEAST,
            Sgt => Self::GREATER,
            Ne | Ult | Ule | Slt | Sle => !Self::after_compare(condition.negated()),
        }
    }

    /// Flags, as the bits NZCV, under which the test holds.
    pub fn satisfying_flags(self) -> u16 {
        [4, 0, 2, 0, 8, 0, 1, 0, 2, 0, 0, 8, 0, 4][usize::from(self.0)]
    }

    pub fn name(self) -> &'static str {
        NAMES[usize::from(self.0)]
    }

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "cs" => Some(Self::CARRY),
            "cc" => Some(!Self::CARRY),
            _ => NAMES.iter().position(|known| *known == name).map(|code| Self(code as u8)),
        }
    }
}

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// The branch that is taken if `condition` holds.
#[inline]
pub(crate) fn on(condition: Condition) -> Inst {
    Inst { condition: condition.0, ..Inst::new(op::BRANCH, 0, &[]) }
}

/// The forms of the jump or branch `inst`, which is `word`.
#[inline]
pub(crate) fn forms(inst: &Inst, word: u32) -> Branch {
    static JUMP: [BranchForm; 1] =
        [form(4, 28, JUMP26, |word, distance, bytes| put(word, layout::FAR, distance, bytes))];
    static NEAR: [BranchForm; 2] = [
        form(4, 21, CONDBR19, |word, distance, bytes| put(word, layout::NEAR, distance, bytes)),
        AROUND_JUMP,
    ];
    static CLOSE: [BranchForm; 2] = [
        form(4, 16, TSTBR14, |word, distance, bytes| put(word, layout::CLOSE, distance, bytes)),
        AROUND_JUMP,
    ];
    let forms: &[BranchForm] = match inst.opcode {
        op::GOTO => &JUMP,
        op::BRANCH_BIT => &CLOSE,
        _ => &NEAR,
    };
    Branch { forms, code: word }
}

/// The opposite branch, over a jump.
const AROUND_JUMP: BranchForm = form(8, 28, JUMP26, |word, distance, bytes| {
    let tests_flags = word >> 24 == 0x54;
    put(word ^ if tests_flags { 1 } else { 1 << 24 }, layout::CLOSE, 8, bytes);
    put(0x1400_0000, layout::FAR, distance, &mut bytes[4..]);
});

const fn form(
    size: u8,
    reach: u8,
    relocation: Relocation,
    write: fn(u32, i32, &mut [u8]),
) -> BranchForm {
    BranchForm { size, origin: size - 4, reach, field: size - 4, relocation, write }
}

fn put(word: u32, bits: Bits, distance: i32, bytes: &mut [u8]) {
    bytes[..4].copy_from_slice(&(word | bits.truncate(distance.into())).to_le_bytes());
}
