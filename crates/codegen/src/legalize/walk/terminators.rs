//! The ends of blocks, and the edges that leave them.

use cranelift_entity::EntityRef;
use sedge_dag::{Block, Edge, Node, Op, Span, Type, Value};

use super::Walk;
use crate::legalize::Term;

impl Walk<'_, '_> {
    /// Ends `block`; or says that the next block, which only it leads to, simply goes on from it.
    pub(super) fn terminate(&mut self, block: Block, terminator: Value) -> bool {
        let (node, old_edges) = (&self.old[terminator], self.old.edges_from(block));
        let goes_on = node.op == Op::Jump
            && old_edges[0].target.index() == block.index() + 1
            && self.state.flow.cfg.predecessors(old_edges[0].target).len() == 1
            && self.old.blocks[old_edges[0].target].label.is_none();
        if goes_on {
            self.mark_exit(block);
            return true;
        }
        self.rebuild.builder.location = self.old.location(terminator);
        match node.op {
            Op::Jump => {
                let edge = self.edge(&old_edges[0]);
                self.mark_exit(block);
                self.rebuild.builder.jump_by(edge);
            }
            Op::Branch => {
                let (yes, no) = (self.edge(&old_edges[0]), self.edge(&old_edges[1]));
                self.mark_exit(block);
                self.branch_on(block, node.operand(0), yes, no, node.flags);
            }
            _ => {
                let mut edges = std::mem::take(&mut self.state.edges);
                edges.clear();
                edges.extend(old_edges.iter().map(|edge| self.edge(edge)));
                self.end_otherwise(block, terminator, &edges);
                self.state.edges = edges;
            }
        }
        false
    }

    fn mark_exit(&mut self, block: Block) {
        self.state.blocks[block.index()].exit = self.rebuild.builder.current_block();
    }

    #[inline(always)]
    fn edge(&mut self, edge: &Edge) -> Edge {
        let target = self.state.blocks[edge.target.index()].entry;
        if edge.arguments.is_empty() {
            return Edge { target, arguments: Span::default(), ..*edge };
        }
        self.edge_with_arguments(edge, target)
    }

    #[inline(never)]
    fn edge_with_arguments(&mut self, edge: &Edge, target: Block) -> Edge {
        self.state.passed.clear();
        for (&argument, param) in self.old.arguments(edge).iter().zip(self.old.params(edge.target))
        {
            if self.state.is_kept(param) {
                match self.term(argument) {
                    term if term.is_legal() => self.state.passed.push(term.value()),
                    term => self.state.passed.extend(self.rebuild.canonical_parts(term)),
                }
            }
        }
        self.rebuild.builder.edge(target, &self.state.passed, edge.weight)
    }

    /// Ends `block` with something other than a jump or a branch.
    #[inline(never)]
    fn end_otherwise(&mut self, block: Block, terminator: Value, edges: &[Edge]) {
        let (old, node) = (self.old, &self.old[terminator]);
        let operands = self.operand_terms(terminator);
        self.mark_exit(block);
        let legal = match node.op {
            Op::Return => return self.rebuild.return_results(&old.signature, &operands),
            Op::Switch => {
                let has_default = !self.is_unreachable(old.edges_from(block)[0].target);
                let state = &mut self.state.switch;
                return self.rebuild.switch(
                    state,
                    operands[0],
                    old.cases(node),
                    edges,
                    has_default,
                );
            }
            Op::JumpTable => {
                return self.rebuild.builder.dispatch(
                    node.op,
                    operands[0].value(),
                    old.cases(node),
                    edges,
                );
            }
            Op::Invoke | Op::TailCall => self.call_node(node, &operands),
            Op::AsmGoto => self.assembly_node(node, &operands),
            Op::IndirectBranch => Node::new(node.op, Type::NONE, &[operands[0].value()]),
            _ => *node,
        };
        self.mark_exit(block);
        if legal.op == Op::Call {
            let call = self.rebuild.builder.add(legal);
            let results = &self.state.calls[node.detail as usize].signature.results;
            let results = self.rebuild.receive_results(call, results);
            return self.rebuild.return_results(&old.signature, &results);
        }
        let value = self.rebuild.builder.terminate(legal, edges);
        self.state.terms[terminator.index()] = Term::legal(Type::NONE, value);
    }

    /// Whether entering `block` is undefined.
    fn is_unreachable(&self, block: Block) -> bool {
        let mut effects = self.old.block_values(block).filter(|&value| self.old[value].is_effect());
        effects.next().is_some_and(|first| self.old[first].op == Op::Unreachable)
    }
}
