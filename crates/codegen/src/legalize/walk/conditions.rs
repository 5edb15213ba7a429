//! Splitting a branch on `and` and `or` into one branch for each side.
//!
//! What only a later side needs is deferred, so that it is computed only if that side is reached.

use cranelift_entity::EntityRef;
use sedge_dag::{Block, Edge, Flags, Op, Value};

use super::{Status, Walk};

/// How deeply conditions are taken apart, and how far back the operands of a side are deferred.
const MAX_NESTING: u32 = 12;
const MAX_DEFERRED_DEPTH: u32 = 3;
/// How far back from its branch a load may be deferred.
const MAX_LOAD_DISTANCE: u32 = 16;

/// How a condition is made of others.
enum Logic {
    Same(Value),
    Not(Value),
    And(Value, Value),
    Or(Value, Value),
}

impl Walk<'_, '_> {
    /// Whether `value` stands in `block` and has one use.
    fn is_private(&self, block: Block, value: Value) -> bool {
        self.state.uses.count(value) == 1 && self.old.home(value) == Some(block)
    }

    fn logic(&self, condition: Value) -> Option<Logic> {
        let node = &self.old[condition];
        let constant = |index| self.old.constant(node.operand(index));
        Some(match node.op {
            Op::Freeze => Logic::Same(node.operand(0)),
            Op::Xor if constant(1) == Some(1) => Logic::Not(node.operand(0)),
            Op::And => Logic::And(node.operand(0), node.operand(1)),
            Op::Or => Logic::Or(node.operand(0), node.operand(1)),
            Op::Select if constant(2) == Some(0) => Logic::And(node.operand(0), node.operand(1)),
            Op::Select if constant(1) == Some(1) => Logic::Or(node.operand(0), node.operand(2)),
            _ => return None,
        })
    }

    /// Marks the logic under the branch of `block` as deferred, which is what gets it split.
    pub(super) fn defer_conditions(&mut self, block: Block) {
        let branch = &self.old[self.old.terminator(block)];
        if !branch.flags.contains(Flags::UNPREDICTABLE) {
            self.defer_logic(block, branch.operand(0), true, MAX_NESTING);
        }
    }

    fn defer_logic(&mut self, block: Block, condition: Value, is_first: bool, nesting: u32) {
        let Some(logic) = self.logic(condition) else {
            if !is_first {
                self.defer_operands(block, condition, MAX_DEFERRED_DEPTH);
            }
            return;
        };
        if nesting == 0 || !self.is_private(block, condition) {
            return;
        }
        self.state.statuses[condition.index()] = Status::Deferred;
        match logic {
            Logic::Same(inner) | Logic::Not(inner) => {
                self.defer_logic(block, inner, is_first, nesting - 1)
            }
            Logic::And(first, second) | Logic::Or(first, second) => {
                self.defer_logic(block, first, is_first, nesting - 1);
                self.defer_logic(block, second, false, nesting - 1);
            }
        }
    }

    fn defer_operands(&mut self, block: Block, value: Value, depth: u32) {
        let (old, end) = (self.old, self.old.terminator(block).as_u32());
        let node = &old[value];
        let may_move = node.is_shareable()
            || node.op == Op::Load
                && end - value.as_u32() <= MAX_LOAD_DISTANCE
                && (value.as_u32()..end).all(|later| !old[Value::from_u32(later)].is_effect());
        if may_move && self.is_private(block, value) {
            self.state.statuses[value.index()] = Status::Deferred;
            for &operand in old.operands(value).iter().filter(|_| depth > 0) {
                self.defer_operands(block, operand, depth - 1);
            }
        }
    }

    /// Branches on the old `condition`. Each side is taken to decide half of the cases that either
    /// could.
    pub(super) fn branch_on(
        &mut self,
        block: Block,
        condition: Value,
        yes: Edge,
        no: Edge,
        flags: Flags,
    ) {
        let is_split = self.is_deferred(condition) && self.is_private(block, condition);
        let logic = if is_split { self.logic(condition) } else { None };
        let halved = |edge: Edge| Edge { weight: edge.weight / 2.0, ..edge };
        match logic {
            Some(Logic::Same(inner)) => self.branch_on(block, inner, yes, no, flags),
            Some(Logic::Not(inner)) => self.branch_on(block, inner, no, yes, flags),
            Some(Logic::And(first, second)) => {
                let undecided = self.rebuild.new_edge(yes.weight + no.weight / 2.0);
                self.branch_on(block, first, undecided, halved(no), flags);
                if self.rebuild.begin_if_reached(undecided.target) {
                    self.branch_on(block, second, yes, halved(no), flags);
                }
            }
            Some(Logic::Or(first, second)) => {
                let undecided = self.rebuild.new_edge(no.weight + yes.weight / 2.0);
                self.branch_on(block, first, halved(yes), undecided, flags);
                if self.rebuild.begin_if_reached(undecided.target) {
                    self.branch_on(block, second, halved(yes), no, flags);
                }
            }
            None => {
                let condition = self.term(condition);
                self.rebuild.branch(condition, yes, no, flags);
            }
        }
    }
}
