//! Selects that become branches: neighbours on one condition share a branch, and a slow operand is
//! computed only if it is chosen.

use cranelift_entity::EntityRef;
use sedge_dag::{Flags, Node, Op, Type, Value};
use smallvec::SmallVec;

use super::Walk;
use crate::legalize::{Operation, Term, Terms};

/// How many nodes ahead a select is looked for.
const MAX_LOOKAHEAD: usize = 12;

impl<'a> Walk<'a, '_> {
    /// The live selects on one `i1` that stand shortly after `value`, in its block.
    fn selects_after(&self, value: Value) -> impl Iterator<Item = (Value, &'a Node)> {
        let old = self.old;
        let later = (value.index() + 1..).take(MAX_LOOKAHEAD).map(Value::new);
        later
            .map(move |later| (later, &old[later]))
            .take_while(|(_, node)| !node.op.is_terminator())
            .filter(move |&(later, node)| {
                node.op == Op::Select
                    && old.ty(node.operand(0)) == Type::I1
                    && self.state.uses.is_live(later)
                    && !self.is_deferred(later)
            })
    }

    /// Whether the one use of the slow `value` is as a side of a select that may become a branch.
    pub(super) fn is_only_selected(&self, value: Value) -> bool {
        self.old[value].is_shareable()
            && !self.old.ty(value).is_vector()
            && !self.rebuild.function.optimize_size
            && self.state.uses.count(value) == 1
            && self.selects_after(value).any(|(_, select)| {
                !select.flags.contains(Flags::UNPREDICTABLE)
                    && self.old.operands_of(select).contains(&value)
            })
    }

    /// Does the old `select` with a branch, if that is the better way.
    pub(super) fn select_by_branch(&mut self, value: Value, select: &Node) -> Option<Term> {
        if !self.state.terms[value.index()].is_none() {
            return Some(self.state.terms[value.index()]);
        }
        let condition = self.term(select.operand(0));
        let is_slow = |side: &usize| {
            let side = select.operand(*side);
            matches!(self.old[side].op, Op::FDiv | Op::Sqrt) && self.is_deferred(side)
        };
        if let Some(slow) = [1, 2].into_iter().find(is_slow).filter(|_| condition.ty == Type::I1) {
            let otherwise = self.term(select.operand(3 - slow));
            let operands = self.operand_terms(select.operand(slow));
            let Node { op, ty, flags, .. } = self.old[select.operand(slow)];
            let condition = if slow == 1 { condition } else { self.rebuild.not(condition) };
            let operation = Operation::new(op, ty, &operands).with_flags(flags);
            return Some(
                self.rebuild.when(condition, 0.5, otherwise, |this| this.perform(&operation)),
            );
        }
        let if_true = self.term(select.operand(1));
        if self.is_deferred(value) || !self.rebuild.prefers_branch(select.flags, condition, if_true)
        {
            return None;
        }
        let is_ready = |side: Value| {
            self.old.home(side).is_none() || !self.state.terms[side.index()].is_none()
        };
        let others = self.selects_after(value).filter(|(_, other)| {
            (other.ty, other.operand(0)) == (select.ty, select.operand(0))
                && is_ready(other.operand(1))
                && is_ready(other.operand(2))
        });
        let group: SmallVec<[Value; 4]> =
            std::iter::once(value).chain(others.map(|(other, _)| other)).collect();
        let [if_true, if_false] = [1, 2].map(|side| {
            group.iter().map(|&select| self.term(self.old[select].operand(side))).collect::<Terms>()
        });
        let results = self.rebuild.select_by_branch(condition, &if_true, &if_false);
        for (select, &result) in group.iter().zip(&results) {
            self.state.terms[select.index()] = result;
        }
        Some(results[0])
    }
}
