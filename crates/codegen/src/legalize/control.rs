//! Control flow inside one operation's expansion.
//!
//! Each helper leaves the builder in a new block that all of its paths reach, so that whatever
//! comes next need not know that blocks were made.

use sedge_dag::{Block, Edge, Flags, Node, Op, Type};
use smallvec::SmallVec;

use super::{Parts, Rebuild, Term};

/// The terms that a loop carries from one round to the next.
pub type Terms = SmallVec<[Term; 4]>;

impl Rebuild<'_> {
    /// An edge that passes `arguments` to a block opened by [`Rebuild::begin_with_params`].
    pub fn edge(&mut self, target: Block, arguments: &[Term], weight: f32) -> Edge {
        let mut values = SmallVec::<[_; 16]>::new();
        for &argument in arguments {
            values.extend(self.canonical_parts(argument));
        }
        self.builder.edge(target, &values, weight)
    }

    pub fn jump(&mut self, target: Block, arguments: &[Term]) {
        let edge = self.edge(target, arguments, 1.0);
        self.builder.jump_by(edge);
    }

    /// Branches by both edges, even if `condition` is constant.
    pub fn fork(&mut self, condition: Term, if_true: Edge, if_false: Edge) {
        let node = Node::new(Op::Branch, Type::NONE, &[condition.value()]);
        self.builder.terminate(node, &[if_true, if_false]);
    }

    /// Branches, or perhaps jumps if `condition` is constant, so that a target may stay unreached.
    pub(super) fn branch(&mut self, condition: Term, if_true: Edge, if_false: Edge, flags: Flags) {
        if self.is_reducible {
            self.builder.branch(condition.value(), if_true, if_false, flags);
        } else {
            self.fork(condition, if_true, if_false);
        }
    }

    /// Gives the block just begun a parameter of any type.
    #[inline]
    pub fn param(&mut self, ty: Type) -> Term {
        if self.is_legal_type(ty) {
            return Term::legal(ty, self.builder.param(ty));
        }
        let layout = self.layout(ty);
        let parts: Parts = (0..layout.count).map(|_| self.builder.param(layout.part)).collect();
        self.assemble(ty, &parts)
    }

    /// Begins `block`, with a parameter of the type of each of `models`.
    pub fn begin_with_params(&mut self, block: Block, models: &[Term]) -> Terms {
        self.builder.begin_block(block);
        models.iter().map(|model| self.param(model.ty)).collect()
    }

    /// Runs `body` only if `condition` holds, as it does with the given `probability`. Gives the
    /// result of `body` in that case, and `otherwise` in the other; both may be [`Term::NONE`].
    pub fn when(
        &mut self,
        condition: Term,
        probability: f32,
        otherwise: Term,
        body: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        match self.constant(condition) {
            Some(0) => return otherwise,
            Some(_) => return body(self),
            None => {}
        }
        let count = usize::from(otherwise.ty != Type::NONE);
        let (inside, join) = (self.builder.new_block(), self.builder.new_block());
        let enter = self.edge(inside, &[], probability);
        let skip = self.edge(join, &[otherwise][..count], 1.0 - probability);
        self.fork(condition, enter, skip);
        self.builder.begin_block(inside);
        let result = body(self);
        self.jump(join, &[result][..count]);
        self.begin_with_params(join, &[otherwise][..count]).pop().unwrap_or(Term::NONE)
    }

    /// A loop that runs about `rounds` times, and at least once. Given the terms carried so far,
    /// `body` replaces them and says whether to go round again. Gives their last values.
    pub fn repeat(
        &mut self,
        initial: &[Term],
        rounds: f32,
        body: impl FnOnce(&mut Self, &mut [Term]) -> Term,
    ) -> Terms {
        let header = self.builder.new_block();
        self.jump(header, initial);
        let mut carried = self.begin_with_params(header, initial);
        let again = body(self, &mut carried);
        let back = self.edge(header, &carried, (rounds - 1.0).max(0.1));
        let exit = self.builder.new_block();
        let leave = self.edge(exit, &[], 1.0);
        self.fork(again, back, leave);
        self.builder.begin_block(exit);
        carried
    }
}
