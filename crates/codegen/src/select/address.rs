//! Addresses, as instructions hold them.

use sedge_dag::{Flags, Node, Op, Value};

use super::Context;
use crate::mir::{Anchor, Inst, Reg};

/// `anchor + base + (index << scale) + displacement`, as in an [`Inst`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Address {
    pub base: Reg,
    pub index: Reg,
    pub scale: u8,
    pub relocation: u8,
    /// The bits of [`Inst::modifiers`] that belong to the address, such as its segment.
    pub modifiers: u16,
    pub displacement: i32,
    pub anchor: Anchor,
}

impl Address {
    #[inline]
    pub fn at(base: Reg) -> Self {
        Self { base, ..Self::default() }
    }

    #[inline]
    pub fn anchored(anchor: Anchor) -> Self {
        Self { anchor, ..Self::default() }
    }

    /// This address, which has no index, plus `index` times a power of two.
    #[inline]
    pub fn indexed(self, index: Reg, factor: u8) -> Self {
        Self { index, scale: factor.trailing_zeros() as u8, ..self }
    }

    #[inline]
    pub fn offset(self, bytes: i32) -> Self {
        Self { displacement: self.displacement.wrapping_add(bytes), ..self }
    }

    /// `inst` with this address.
    #[inline]
    pub fn apply(self, mut inst: Inst) -> Inst {
        (inst.regs[Inst::BASE], inst.regs[Inst::INDEX]) = (self.base, self.index);
        Inst {
            scale: self.scale,
            relocation: self.relocation,
            modifiers: inst.modifiers | self.modifiers,
            displacement: self.displacement,
            anchor: self.anchor,
            ..inst
        }
    }
}

/// The place `offset` bytes into the arguments that the function received.
#[inline]
pub fn incoming(offset: i64) -> Address {
    Address::anchored(Anchor::IncomingArguments).offset(offset as i32)
}

/// The anchor of a `Slot`, `Symbol` or `Runtime` node.
#[inline]
pub fn anchor_of(node: &Node) -> Option<Anchor> {
    match node.op {
        Op::Slot => Some(Anchor::Slot(node.slot())),
        Op::Symbol => Some(Anchor::Symbol(node.symbol())),
        Op::Runtime => Some(Anchor::Runtime(node.detail)),
        _ => None,
    }
}

/// Whether `node` adds its two operands.
#[inline]
pub fn is_sum(node: &Node) -> bool {
    node.op == Op::Add || node.op == Op::Or && node.flags.contains(Flags::DISJOINT)
}

impl Context<'_> {
    /// Whether to redo the sum or shift `value` in an address. That pays if nothing else needs it,
    /// or if its operands are live anyway; but two registers are not brought into a loop for one.
    #[inline]
    pub fn is_worth_folding(&self, value: Value, node: &Node) -> bool {
        let is_free = |position| {
            let operand = node.operand(position);
            self.graph.home(operand).is_none() || self.assigned(operand).is_some()
        };
        let has_one_register = self.graph.home(node.operand(1)).is_none();
        if self.is_only_address(value) {
            has_one_register || !self.is_outside_loop(value)
        } else if !has_one_register && self.assigned(value).is_some() {
            false
        } else {
            (node.op == Op::Shl || is_free(0) && is_free(1)) && !self.is_outside_loop(value)
        }
    }
}
