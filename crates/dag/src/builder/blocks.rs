//! Blocks and terminators, and the dominance that sharing nodes relies on.
//!
//! Blocks may be created in any order, but are filled one at a time, each after its dominators and
//! after all predecessors that do not close a cycle. [`Builder::finish`] numbers them in that order;
//! the home of a node is such a number from the start. Only a [draft](super::variables) is freer.

use cranelift_entity::{EntityRef, PrimaryMap};

use super::Builder;
use crate::{Block, BlockData, Case, Edge, Flags, Node, Op, Span, Type, Value};

#[derive(Clone, Copy)]
struct Place {
    /// Some block that dominates this one; the nearer, the more nodes are shared.
    dominator: Block,
    depth: u32,
    has_predecessor: bool,
    /// The block's final number, once it is begun.
    number: Block,
}

#[derive(Default)]
pub(super) struct Dominance {
    places: PrimaryMap<Block, Place>,
    /// The dominators of the current block, by depth.
    path: Vec<Block>,
    begun: Vec<Block>,
    renumbered: PrimaryMap<Block, BlockData>,
}

impl Dominance {
    pub(super) fn clear(&mut self) {
        self.places.clear();
        self.path.clear();
        self.begun.clear();
    }

    /// Whether the block whose final number is `home` dominates the one being filled.
    #[inline]
    pub(super) fn dominates_current(&self, home: Block) -> bool {
        let block = self.begun[home.index()];
        self.path.get(self.places[block].depth as usize) == Some(&block)
    }

    fn enter(&mut self, block: Block) {
        let mut dominator = self.places[block].dominator;
        let depth = if block == Block::ENTRY { 0 } else { self.places[dominator].depth + 1 };
        self.places[block].depth = depth;
        self.places[block].number = Block::new(self.begun.len());
        self.begun.push(block);
        self.path.resize(depth as usize + 1, block);
        self.path[depth as usize] = block;
        for entry in self.path[..depth as usize].iter_mut().rev() {
            if *entry == dominator {
                break;
            }
            *entry = dominator;
            dominator = self.places[dominator].dominator;
        }
    }
}

impl Builder<'_> {
    /// The block being filled.
    #[inline]
    pub fn current_block(&self) -> Block {
        self.current
    }

    /// A new block, which the current one is taken to dominate unless
    /// [`Builder::set_dominator`] says otherwise.
    pub fn new_block(&mut self) -> Block {
        self.state.dominance.places.push(Place {
            dominator: self.current,
            depth: 0,
            has_predecessor: false,
            number: Block::ENTRY,
        });
        self.graph.blocks.push(BlockData::default())
    }

    /// Says that every path to `block`, not yet begun, passes through `dominator`, which is.
    pub fn set_dominator(&mut self, block: Block, dominator: Block) {
        self.state.dominance.places[block].dominator = dominator;
    }

    /// Whether any edge so far leads to `block`. A block that none leads to need not be begun.
    pub fn has_predecessor(&self, block: Block) -> bool {
        self.state.dominance.places[block].has_predecessor
    }

    /// Starts to fill `block`; the one before must have its terminator.
    pub fn begin_block(&mut self, block: Block) {
        self.state.dominance.enter(block);
        self.graph.blocks[block].nodes.start = self.graph.entries.len() as u32;
        (self.current, self.home) = (block, self.state.dominance.places[block].number);
    }

    /// Gives the current block a parameter. No other node may be made before the last of these.
    pub fn param(&mut self, ty: Type) -> Value {
        let block = &mut self.graph.blocks[self.current];
        let index = block.param_count;
        debug_assert_eq!(block.nodes.start + index, self.graph.entries.len() as u32);
        block.param_count += 1;
        self.append_pinned(Node::new(Op::Param, ty, &[]).with_detail(index))
    }

    /// An edge for a terminator to come. See [`Edge::weight`].
    #[inline]
    pub fn edge(&mut self, target: Block, arguments: &[Value], weight: f32) -> Edge {
        let arguments = Span::push(&mut self.graph.value_pool, arguments.iter().copied());
        Edge { target, arguments, weight }
    }

    /// Ends the current block with `node`, exactly as given.
    #[inline(always)]
    pub fn terminate(&mut self, node: Node, edges: &[Edge]) -> Value {
        if !self.state.draft.written.is_empty() {
            self.publish_writes();
        }
        let value = self.append_pinned(node);
        for edge in edges {
            self.state.dominance.places[edge.target].has_predecessor = true;
        }
        let block = &mut self.graph.blocks[self.current];
        block.nodes.end = value.as_u32() + 1;
        block.edges = Span::push(&mut self.graph.edges, edges.iter().copied());
        value
    }

    pub fn jump(&mut self, target: Block, arguments: &[Value]) {
        let edge = self.edge(target, arguments, 1.0);
        self.jump_by(edge);
    }

    pub fn jump_by(&mut self, edge: Edge) {
        self.terminate(Node::new(Op::Jump, Type::NONE, &[]), &[edge]);
    }

    /// Branches on `condition`; or jumps if it is constant, so that a target may stay unreached.
    /// A negated condition exchanges the edges instead.
    pub fn branch(&mut self, condition: Value, if_true: Edge, if_false: Edge, flags: Flags) {
        let node = &self.graph[condition];
        let (condition, if_true, if_false) =
            if node.op == Op::Xor && self.graph.constant(node.operand(1)) == Some(1) {
                (node.operand(0), if_false, if_true)
            } else {
                (condition, if_true, if_false)
            };
        match self.graph.constant(condition) {
            Some(0) => self.jump_by(if_false),
            Some(_) => self.jump_by(if_true),
            None => {
                let node = Node::new(Op::Branch, Type::NONE, &[condition]).with_flags(flags);
                self.terminate(node, &[if_true, if_false]);
            }
        }
    }

    /// Ends the current block with a `Switch` or a `JumpTable`.
    pub fn dispatch(&mut self, op: Op, value: Value, cases: &[Case], edges: &[Edge]) {
        let list = self.graph.case_lists.len() as u32;
        let span = Span::push(&mut self.graph.case_pool, cases.iter().copied());
        self.graph.case_lists.push(span);
        self.terminate(Node::new(op, Type::NONE, &[value]).with_detail(list), edges);
    }

    pub fn ret(&mut self, values: &[Value]) {
        let node = self.node(Op::Return, Type::NONE, values);
        self.terminate(node, &[]);
    }

    pub fn unreachable(&mut self) {
        self.terminate(Node::new(Op::Unreachable, Type::NONE, &[]), &[]);
    }

    /// Numbers the blocks in the order in which they were filled, and drops those that never were.
    pub fn finish(mut self) {
        self.number_blocks();
        if self.state.draft.is_draft {
            self.settle();
        }
    }

    /// If a jump to `target` was the last thing made, takes it away, so that its block goes on.
    pub fn take_back_jump(&mut self, target: Block) -> bool {
        let graph = &mut *self.graph;
        let is_jump = graph.edges.last().is_some_and(|edge| edge.target == target)
            && graph.entries.pop_if(|last| last.node.op == Op::Jump).is_some();
        graph.edges.truncate(graph.edges.len() - usize::from(is_jump));
        is_jump
    }

    pub(super) fn number_blocks(&mut self) {
        let Dominance { places, begun, renumbered, .. } = &mut self.state.dominance;
        renumbered.clear();
        for &block in begun.iter() {
            renumbered.push(self.graph.blocks[block]);
        }
        std::mem::swap(renumbered, &mut self.graph.blocks);
        for edge in &mut self.graph.edges {
            edge.target = places[edge.target].number;
        }
    }
}
