//! Selects that the target cannot do, or that cost less as branches.

use sedge_dag::{Flags, Op, Type};

use super::{Operation, Parts, Rebuild, Term, Terms};

impl Rebuild<'_> {
    /// Whether a branch is the better way to choose between `a` and another of its type.
    pub(super) fn prefers_branch(&self, flags: Flags, condition: Term, a: Term) -> bool {
        if condition.ty != Type::I1 || !a.is_legal() || a.ty == Type::I1 {
            return false;
        }
        if flags.contains(Flags::PREDICTABLE) && !self.function.optimize_size {
            return true;
        }
        !self.target.is_cheap_select(self.builder.graph, condition.value(), a.ty)
    }

    /// Chooses all of `if_true` or all of `if_false`, with one branch.
    pub fn select_by_branch(
        &mut self,
        condition: Term,
        if_true: &[Term],
        if_false: &[Term],
    ) -> Terms {
        if let Some(holds) = self.constant(condition) {
            return Terms::from_slice(if holds != 0 { if_true } else { if_false });
        }
        let join = self.builder.new_block();
        let [yes, no] = [if_true, if_false].map(|terms| self.edge(join, terms, 1.0));
        self.builder.branch(condition.value(), yes, no, Flags::empty());
        self.begin_with_params(join, if_true)
    }

    pub(super) fn expand_select(
        &mut self,
        select: &Operation<'_>,
        condition: Term,
        a: Term,
        b: Term,
    ) -> Term {
        if a.ty == Type::I1 {
            return self.select_condition(condition, a, b);
        }
        if a.is_legal() {
            return self.select_by_branch(condition, &[a], &[b])[0];
        }
        let pairs = self.parts(a).into_iter().zip(self.parts(b));
        let parts: Parts = pairs
            .map(|(a, b)| {
                let operands = [condition, self.term(a), self.term(b)];
                let flags = select.flags - Flags::PREDICTABLE;
                self.perform(&select.on(operands[1].ty, &operands).with_flags(flags)).value()
            })
            .collect();
        self.assemble(a.ty, &parts)
    }

    /// Logic spreads poison from both sides, where a select does so only from the one it chooses.
    fn select_condition(&mut self, condition: Term, a: Term, b: Term) -> Term {
        let (a, b) = (self.unary(Op::Freeze, a), self.unary(Op::Freeze, b));
        match (self.constant(a), self.constant(b)) {
            (Some(1), _) => self.binary(Op::Or, condition, b),
            (_, Some(0)) => self.binary(Op::And, condition, a),
            _ => {
                let otherwise = self.not(condition);
                let (a, b) =
                    (self.binary(Op::And, condition, a), self.binary(Op::And, otherwise, b));
                self.binary(Op::Or, a, b)
            }
        }
    }
}
