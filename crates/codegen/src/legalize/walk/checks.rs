//! Checks become branches to cold blocks.
//!
//! Checks that fail alike share one block, which is filled when all others are. One that passes
//! values of its own to its routine has a block of its own.

use sedge_dag::{AbiValue, Block, Call, Node, Op, Signature, Type, Value};

use super::Walk;

/// The weight of a failure, where going on has a weight of one.
const FAILURE_WEIGHT: f32 = 1e-6;
/// How many of the latest shared blocks are searched for one that suits a check.
const MAX_SEARCHED: usize = 16;

impl Walk<'_, '_> {
    #[inline(never)]
    pub(super) fn check(&mut self, check: Value) {
        let old = self.old;
        let (fails, action) = (old.operands(check)[0], &old.operands(check)[1..]);
        let fails = self.term(fails);
        if self.rebuild.constant(fails) == Some(0) {
            return;
        }
        let is_shared = action.iter().all(|&operand| old.home(operand).is_none());
        let recent = self.state.failures.iter().rev().take(MAX_SEARCHED);
        let known = recent.copied().find(|&(first, _)| old.operands(first)[1..] == *action);
        let failure = known.map_or_else(|| self.rebuild.builder.new_block(), |(_, block)| block);
        // What is made late must be made here, where it dominates its other users.
        for &operand in action.iter().filter(|_| !is_shared) {
            self.term(operand);
        }
        let next = self.rebuild.builder.new_block();
        let edges = [(failure, FAILURE_WEIGHT), (next, 1.0)];
        let [fail, go_on] = edges.map(|(block, weight)| self.rebuild.edge(block, &[], weight));
        self.rebuild.fork(fails, fail, go_on);
        if !is_shared {
            self.fail(check, failure);
        } else if known.is_none() {
            self.state.failures.push((check, failure));
        }
        self.rebuild.builder.begin_block(next);
    }

    /// Fills the blocks that checks share.
    #[inline]
    pub(super) fn finish_checks(&mut self) {
        while let Some((check, block)) = self.state.failures.pop() {
            self.rebuild.builder.set_dominator(block, Block::ENTRY);
            self.rebuild.builder.location = self.old.location(check);
            self.fail(check, block);
        }
    }

    /// Fills `block` with what `check` does when it fails.
    #[inline(never)]
    fn fail(&mut self, check: Value, block: Block) {
        self.rebuild.builder.begin_block(block);
        let action = &self.old.operands(check)[1..];
        let action: Vec<_> = action.iter().map(|&operand| self.term(operand)).collect();
        let node = match &action[..] {
            [] => Node::new(Op::Trap, Type::NONE, &[]),
            [_, arguments @ ..] => {
                let params = arguments.iter().map(|argument| AbiValue::new(argument.ty)).collect();
                let signature = Signature { params, ..Signature::default() };
                let call = Call { signature, no_return: true, cold: true, ..Call::default() };
                self.rebuild.call_node(Op::Call, &call, &action)
            }
        };
        self.rebuild.builder.add(node);
        self.rebuild.builder.unreachable();
    }
}
