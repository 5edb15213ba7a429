//! How to find the caller's frame and registers, at every instruction.
//!
//! Each rule is absolute, so that blocks may be laid out in any order: a block starts under
//! [`Function::entry_rule`], and an [`Opcode::UNWIND`] changes the rule from there on.

use super::{Block, Function, Inst, Opcode, Reg, RegSet};

/// Where the caller's state is. The frame address is the stack pointer as it was before the call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UnwindRule {
    /// The frame address is this register plus `offset`.
    pub base: Reg,
    pub offset: i32,
    /// The registers whose caller's values are at their [`Unwind::homes`], and not in themselves.
    pub saved: RegSet,
    pub return_address: ReturnAddress,
}

/// Where the address is at which the caller goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReturnAddress {
    /// Where the call left it.
    #[default]
    Unmoved,
    /// At [`Unwind::moved_return_address`], out of the way of a tail call's arguments.
    Moved,
    In(Reg),
    /// Signed, be it in the link register or at that register's home.
    Signed,
}

/// What the frame pass tells the writer of unwind tables.
#[derive(Debug, Default)]
pub struct Unwind {
    /// The rule at the function's entry, and in each block that has no frame.
    pub bare: UnwindRule,
    /// The rule at the start of each block that has the frame.
    pub framed: UnwindRule,
    /// Where each saved register is kept, counted from the frame address.
    pub homes: Vec<(Reg, i32)>,
    /// The home of a [`ReturnAddress::Moved`].
    pub moved_return_address: i32,
}

impl UnwindRule {
    /// The instruction that puts this rule in force.
    pub fn to_inst(self) -> Inst {
        let holder = match self.return_address {
            ReturnAddress::Unmoved | ReturnAddress::Signed => Reg::NONE,
            ReturnAddress::Moved => Reg::MEMORY,
            ReturnAddress::In(reg) => reg,
        };
        let is_signed = self.return_address == ReturnAddress::Signed;
        let inst = Inst::new(Opcode::UNWIND, is_signed.into(), &[self.base, holder]);
        Inst { displacement: self.offset, ..inst.with_immediate(self.saved.0 as i64) }
    }

    /// The rule that an [`Opcode::UNWIND`] puts in force.
    pub fn from_inst(inst: &Inst) -> Self {
        let return_address = match inst.regs[1] {
            Reg::NONE if inst.width != 0 => ReturnAddress::Signed,
            Reg::NONE => ReturnAddress::Unmoved,
            Reg::MEMORY => ReturnAddress::Moved,
            reg => ReturnAddress::In(reg),
        };
        let saved = RegSet(inst.immediate as u64);
        Self { base: inst.regs[0], offset: inst.displacement, saved, return_address }
    }
}

impl Function {
    /// The rule in force where `block` starts.
    #[inline]
    pub fn entry_rule(&self, block: Block) -> UnwindRule {
        if self.blocks[block].has_frame { self.unwind.framed } else { self.unwind.bare }
    }
}
