//! Checks, branches and arithmetic that the conditions which hold decide.

use sedge_dag::{Behavior, Block, Exceptions, Op, Promises, Type, Value};

use super::Walk;
use super::plan::Fate;
use crate::conditions::Prover;
use crate::memory::Kind;

const IMPLIED: &str = "earlier tests, or the ranges of its operands, imply it";

impl Walk<'_> {
    fn prover(&self) -> Prover<'_> {
        Prover::new(self.graph, &self.state.memory.leaders, &self.state.conditions)
    }

    /// Leaves the event of a node that is dropped with no effect.
    pub(super) fn cancel(&mut self, event: usize) {
        let event = &mut self.state.memory.events[event];
        event.kind = Kind::Call(Behavior::new(Promises::PURE, Exceptions::NONE));
        self.state.plan.set(event.node, Fate::Dropped);
    }

    pub(super) fn visit_check(&mut self, event: usize) {
        let check = self.state.memory.events[event].node;
        let (fails, name) = (self.graph.operands(check)[0], self.graph[check].exception().name());
        if self.prover().decide(fails) == Some(false) {
            self.context.remark(self.graph, check, || format!("removed a {name} check: {IMPLIED}"));
            return self.cancel(event);
        }
        self.excuse(check, || format!("kept a {name} check: nothing before it implies it"));
        self.state.conditions.assume(self.graph, &self.state.memory.leaders, fails, false);
    }

    #[inline]
    pub(super) fn visit_arithmetic(&mut self, value: Value) {
        let (graph, node) = (self.graph, &self.graph[value]);
        match node.op {
            Op::Select if graph.ty(node.operand(0)) == Type::I1 => {
                if let Some(truth) = self.prover().decide(node.operand(0)) {
                    self.join(value, node.operand(if truth { 1 } else { 2 }));
                }
            }
            Op::SDiv | Op::SRem
                if node.ty.is_word()
                    && graph
                        .operands(value)
                        .iter()
                        .all(|&it| self.prover().is_non_negative(it)) =>
            {
                self.state.plan.set(value, Fate::Unsigned);
            }
            // A test that only the branch after it uses is decided there.
            _ if node.ty == Type::I1 && node.is_shareable() && !self.is_only_branched_on(value) => {
                if let Some(truth) = self.prover().decide(value) {
                    self.state.plan.set(value, Fate::Number(truth.into()));
                    self.state.conditions.assume_number(value, truth.into());
                }
            }
            _ => {}
        }
    }

    fn is_only_branched_on(&self, value: Value) -> bool {
        let Some(block) = self.graph.home(value) else { return false };
        self.survey.uses.count(value) == 1
            && self.graph.operands(self.graph.terminator(block)) == [value]
    }

    pub(super) fn visit_terminator(&mut self, block: Block) {
        let (graph, terminator) = (self.graph, self.graph.terminator(block));
        let node = &graph[terminator];
        let tested = match node.op {
            Op::Branch => self.prover().decide(node.operand(0)).map(u64::from),
            Op::Switch => self.prover().number(node.operand(0)),
            _ => return,
        };
        // A branch is a check if one of its ways is a failure.
        let is_check = || {
            let ends = |edge: &sedge_dag::Edge| graph[graph.terminator(edge.target)].op;
            node.op == Op::Branch
                && graph.edges_from(block).iter().any(|edge| ends(edge) == Op::Unreachable)
        };
        if let Some(tested) = tested {
            let what = || if is_check() { "check" } else { "branch" };
            self.context.remark(graph, terminator, || format!("removed a {}: {IMPLIED}", what()));
            self.state.plan.set(terminator, Fate::Way(graph.way_taken(node, tested)));
        } else if self.context.remarks.is_some() && is_check() {
            self.excuse(terminator, || "kept a check: nothing before it implies it".into());
        }
    }
}
