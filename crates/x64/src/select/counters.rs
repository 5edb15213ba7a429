//! Counting in memory and branching on the outcome, as reference counts do, in one instruction.
//!
//! Subtracting `n` sets the flags as comparing the old value with `n` would, and its zero and sign
//! flags tell of the new value. The update is moved down to the branch, past pure nodes only.

use sedge_codegen::mir::Reg;
use sedge_dag::{IntCondition, Node, Op, RmwOp, Type, Value};

use super::{Operand, Selector};
use crate::{Condition, modifier, op};

/// A node that adds a constant to memory.
struct Update {
    ty: Type,
    step: i64,
    old: Value,
    /// None for an atomic update.
    new: Option<Value>,
}

impl Selector<'_> {
    /// Does the block's last effect and the comparison `test` together, if it can.
    pub(super) fn test_by_update(&mut self, test: Value) -> Option<Condition> {
        let (test, effect) = (&self.graph[test], self.cx.last_access()?);
        let (tested, bound) = (test.operand(0), self.immediate(test.operand(1))?);
        let update = self.as_update(effect, tested)?;
        let amount = i32::try_from(-update.step).ok().map(i64::from)?;
        let condition = if tested == update.old {
            compare_with(amount, test.int_condition(), bound, update.ty)?
        } else {
            match (test.int_condition(), bound) {
                (IntCondition::Eq, 0) => Condition::Equal,
                (IntCondition::Ne, 0) => Condition::NotEqual,
                (IntCondition::Slt, 0) => Condition::Sign,
                (IntCondition::Sgt, -1) => Condition::NoSign,
                _ => return None,
            }
        };
        self.cx.take_over(effect);
        let counter = Operand::Memory(self.address_of(&self.graph[effect]));
        let operands = [counter, Operand::Immediate(amount)];
        let mut inst = self.fill_row(op::SUB_IMM, update.ty.bytes() as u8, Reg::NONE, &operands);
        if update.new.is_none() {
            inst.modifiers |= modifier::LOCK;
        }
        self.emit(inst);
        Some(condition)
    }

    /// What `effect` does, if it is an update whose values have no other use than `tested` has.
    fn as_update(&self, effect: Value, tested: Value) -> Option<Update> {
        let node = &self.graph[effect];
        let has_uses =
            |value, count| self.cx.use_count(value) == count + u32::from(value == tested);
        if node.op == Op::AtomicRmw {
            let step = match node.access().rmw_op() {
                RmwOp::Add => self.immediate(node.operand(1))?,
                RmwOp::Sub => -self.immediate(node.operand(1))?,
                _ => return None,
            };
            let update = Update { ty: node.ty, step, old: effect, new: None };
            return (tested == effect && has_uses(effect, 0)).then_some(update);
        }
        let new = (node.op == Op::Store).then(|| node.operand(1))?;
        let sum = Some(&self.graph[new]).filter(|sum| sum.op == Op::Add)?;
        let (old, step) = (sum.operand(0), self.immediate(sum.operand(1))?);
        let is_in_place = [old, new].contains(&tested)
            && has_uses(old, 1)
            && has_uses(new, 1)
            && is_same_place(&self.graph[old], node)
            && self.cx.has_no_effect_between(old, effect);
        is_in_place.then_some(Update { ty: sum.ty, step, old, new: Some(new) })
    }
}

fn is_same_place(load: &Node, store: &Node) -> bool {
    load.op == Op::Load
        && load.operand(0) == store.operand(0)
        && load.access().is_plain()
        && store.access().is_plain()
        && load.access().space() == store.access().space()
}

/// What holds after comparing a value with `amount`, exactly if it meets `condition` with `bound`.
fn compare_with(amount: i64, condition: IntCondition, bound: i64, ty: Type) -> Option<Condition> {
    use IntCondition::*;
    // Both are small and positive, or the same, so that no order wraps between them.
    let is_small =
        (0..ty.mask() / 2).contains(&(amount.max(bound) as u64)) && amount.min(bound) >= 0;
    let condition = match (condition, bound - amount) {
        (_, 0) => condition,
        _ if !is_small => return None,
        (Slt, 1) => Sle,
        (Ult, 1) => Ule,
        (Sgt, -1) => Sge,
        (Ugt, -1) => Uge,
        (Eq, -1) if bound == 0 => Ult,
        (Ne, -1) if bound == 0 => Uge,
        _ => return None,
    };
    Some(Condition::after_compare(condition))
}
