//! Address modes: folding sums and shifts, from any dominating block, into an access.

use sedge_codegen::mir::{Anchor, Reg};
use sedge_codegen::select::{anchor_of, is_sum};
use sedge_dag::{Access, Node, Op, Value};

use super::{Address, Operand, Selector};
use crate::{modifier, op};

/// How many levels of nodes an address may absorb.
const MAX_DEPTH: u32 = 4;
/// The largest displacement, which leaves room to add the offset of a slot or of a part.
const MAX_DISPLACEMENT: i64 = 1 << 30;

/// An address in terms of values, none of which has been asked for its register yet.
#[derive(Clone, Copy)]
struct Sum {
    base: Value,
    index: Value,
    factor: u8,
    displacement: i64,
}

impl Sum {
    const ZERO: Self = Self { base: Value::NONE, index: Value::NONE, factor: 1, displacement: 0 };

    #[inline]
    fn plus_number(self, number: i64) -> Option<Self> {
        let displacement = self.displacement.checked_add(number)?;
        (-MAX_DISPLACEMENT..MAX_DISPLACEMENT)
            .contains(&displacement)
            .then_some(Self { displacement, ..self })
    }

    #[inline]
    fn plus_register(self, value: Value) -> Option<Self> {
        if self.base.is_none() {
            Some(Self { base: value, ..self })
        } else {
            self.index.is_none().then_some(Self { index: value, ..self })
        }
    }
}

/// The bits of `Inst::modifiers` for the address space of `access`.
#[inline]
pub(crate) fn segment(access: Access) -> u16 {
    [0, modifier::GS, modifier::FS, 0][usize::from(access.space())]
}

impl Selector<'_> {
    /// The address that `value` holds.
    #[inline]
    pub fn address(&mut self, value: Value) -> Address {
        let sum = self.plus(Sum::ZERO, value, MAX_DEPTH);
        self.resolve(sum.unwrap_or(Sum { base: value, ..Sum::ZERO }))
    }

    /// The address that a load, a store or an atomic operation touches, in its segment.
    #[inline]
    pub fn address_of(&mut self, access: &Node) -> Address {
        if let Some(address) = self.thread_local_address(access) {
            return address;
        }
        Address { modifiers: segment(access.access()), ..self.address(access.operand(0)) }
    }

    /// Selects the 64-bit sum `value` as the address that it is.
    pub(super) fn select_address(&mut self, value: Value) {
        let node = &self.graph[value];
        let (a, b) = (node.operand(0), node.operand(1));
        let sum = self.plus_both(Sum::ZERO, a, b, MAX_DEPTH);
        let address = self.resolve(sum.unwrap_or(Sum { base: a, index: b, ..Sum::ZERO }));
        let result = self.result(value);
        self.emit_row(op::LEA, 8, result, &[Operand::Memory(address)]);
    }

    /// `sum + value`, if an address can hold that.
    fn plus(&self, sum: Sum, value: Value, depth: u32) -> Option<Sum> {
        let node = &self.graph[value];
        let folded = match node.op {
            Op::Const => sum.plus_number(node.bits() as i64),
            _ if depth == 0 => None,
            Op::Add | Op::Or if is_sum(node) && self.is_worth_folding(value, node) => {
                self.plus_both(sum, node.operand(0), node.operand(1), depth - 1)
            }
            Op::Shl if sum.index.is_none() => match self.graph.constant(node.operand(1)) {
                Some(shift @ 1..=3) if self.is_worth_folding(value, node) => {
                    Some(self.plus_scaled(sum, node.operand(0), 1 << shift))
                }
                _ => None,
            },
            _ => None,
        };
        folded.or_else(|| sum.plus_register(value))
    }

    fn plus_both(&self, sum: Sum, a: Value, b: Value, depth: u32) -> Option<Sum> {
        // Failing all else, a part that would take both registers stays whole.
        let in_turn = |first, first_depth, second| {
            self.plus(self.plus(sum, first, first_depth)?, second, depth)
        };
        in_turn(b, depth, a).or_else(|| in_turn(b, 0, a)).or_else(|| in_turn(a, 0, b))
    }

    fn plus_scaled(&self, sum: Sum, index: Value, factor: u8) -> Sum {
        let node = &self.graph[index];
        if is_sum(node)
            && let Some(offset) = self.immediate(node.operand(1))
            && let Some(sum) = sum.plus_number(offset * i64::from(factor))
            && self.is_worth_folding(index, node)
        {
            return Sum { index: node.operand(0), factor, ..sum };
        }
        Sum { index, factor, ..sum }
    }

    fn resolve(&mut self, mut sum: Sum) -> Address {
        let is_anchor = |value: Value| !value.is_none() && anchor_of(&self.graph[value]).is_some();
        if sum.factor == 1 && is_anchor(sum.index) && !is_anchor(sum.base) {
            (sum.base, sum.index) = (sum.index, sum.base);
        }
        let address = self.resolve_base(&sum);
        if sum.index.is_none() { address } else { address.indexed(self.reg(sum.index), sum.factor) }
    }

    /// The address `sum` without its index, in a form that can take one if it has one.
    #[inline]
    fn resolve_base(&mut self, sum: &Sum) -> Address {
        if sum.base.is_none() {
            return Address::default().offset(sum.displacement as i32);
        }
        let node = &self.graph[sum.base];
        if let Some(anchor) = anchor_of(node)
            && let Some(Sum { displacement, .. }) = sum.plus_number(node.bits() as i64)
        {
            let takes_index = node.op == Op::Slot || self.has_absolute_addresses();
            return match self.near_address(anchor, displacement) {
                Some(address) if sum.index.is_none() || takes_index => address,
                _ => Address::at(self.anchor_reg(anchor)).offset(displacement as i32),
            };
        }
        let base = self.reg(sum.base);
        let in_frame = if node.op == Op::Argument { self.in_arguments(base) } else { None };
        in_frame.unwrap_or(Address::at(base)).offset(sum.displacement as i32)
    }

    /// The address that `reg` holds, if it is a constant that points among the stack arguments.
    fn in_arguments(&self, reg: Reg) -> Option<Address> {
        let index = self.cx.mir.virtual_regs[reg.virtual_index()].constant?;
        let maker = &self.cx.mir.constants[index as usize];
        (maker.opcode == op::LEA && maker.anchor == Anchor::IncomingArguments)
            .then(|| Address::anchored(maker.anchor).offset(maker.displacement))
    }
}
