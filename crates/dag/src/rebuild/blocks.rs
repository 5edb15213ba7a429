//! The copier's blocks, parameters, edges and terminators.
//!
//! An edge is made with an argument for each live parameter and each variable of its target. When
//! the target's turn comes, the arguments on which all edges agree are taken out again.

use cranelift_entity::EntityRef;

use super::{Copier, CopierState, Status};
use crate::{Block, Builder, Edge, Facts, Flags, Graph, Node, Op, Type, Value};

const NO_EDGE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct BlockState {
    /// The new block that edges to the old one lead to.
    entry: Block,
    /// Once the old block is begun, a new one that dominates all that it did.
    exit: Option<Block>,
}

/// The new edges to the entry of each old block, as linked lists.
#[derive(Default)]
pub(super) struct Incoming {
    /// The entry of old block 1, and the first edge that was made after it.
    first_block: usize,
    first_edge: usize,
    last: Vec<u32>,
    earlier: Vec<u32>,
}

impl Incoming {
    fn catch_up(&mut self, new: &Graph) {
        for edge in &new.edges[self.first_edge + self.earlier.len()..] {
            let index = self.earlier.len() as u32;
            let last = self.last.get_mut(edge.target.index().wrapping_sub(self.first_block));
            self.earlier.push(last.map_or(NO_EDGE, |last| std::mem::replace(last, index)));
        }
    }

    /// The indices of the new edges to `block`, latest first.
    fn edges(&self, block: Block) -> impl Iterator<Item = usize> + Clone {
        let link = |index: u32| (index != NO_EDGE).then_some(index as usize);
        std::iter::successors(link(self.last[block.index() - 1]), move |&at| link(self.earlier[at]))
            .map(|index| self.first_edge + index)
    }
}

impl CopierState {
    pub(super) fn reset_blocks(&mut self, old: &Graph, builder: &mut Builder<'_>) {
        let incoming = &mut self.incoming;
        incoming.first_block = builder.graph.blocks.len();
        incoming.first_edge = builder.graph.edges.len();
        incoming.earlier.clear();
        incoming.last.clear();
        incoming.last.resize(old.blocks.len() - 1, NO_EDGE);
        self.blocks.clear();
        self.blocks.push(BlockState { entry: builder.current_block(), exit: None });
        let later =
            (1..old.blocks.len()).map(|_| BlockState { entry: builder.new_block(), exit: None });
        self.blocks.extend(later);
    }
}

impl Copier<'_, '_> {
    /// Begins the next old block that anything leads to, and defines its parameters. It comes after
    /// its dominators, and no block that they do not dominate comes between.
    pub fn next_block(&mut self) -> Option<Block> {
        loop {
            let &block = self.survey.order().get(self.next_turn)?;
            self.next_turn += 1;
            if block == Block::ENTRY {
                self.enter_scope(block);
            } else if self.is_reshaping {
                let entry = self.entry(block);
                self.begin_copy(block, entry);
                self.builder.graph.blocks[entry].label = self.old.blocks[block].label;
            } else if !self.enter(block) {
                continue;
            }
            self.mark_exit(block);
            self.begin_notes(block);
            return Some(block);
        }
    }

    /// The new block that edges to the old `block` lead to.
    #[inline]
    pub fn entry(&self, block: Block) -> Block {
        self.state.blocks[block.index()].entry
    }

    /// While reshaping: makes edges to the old `block` lead to `entry` from now on.
    pub fn redirect(&mut self, block: Block, entry: Block) {
        debug_assert!(self.is_reshaping);
        self.state.blocks[block.index()].entry = entry;
    }

    /// While reshaping: begins the new block `copy` with the live parameters of the old `block`.
    pub fn begin_copy(&mut self, block: Block, copy: Block) {
        let (old, survey) = (self.old, self.survey);
        self.builder.begin_any_block(copy);
        let live = || survey.live_params(old, block);
        let first = self.builder.graph.value_count();
        for param in live() {
            let new = self.builder.param(old.ty(param));
            self.builder.assume(new, old.facts(param));
        }
        for (position, param) in live().enumerate() {
            self.record(param, Value::new(first + position), Status::Unchanged);
        }
        self.begin_notes(block);
    }

    /// While reshaping: defines the parameters of the target of the old `edge` as its arguments, so
    /// that a copy of the target can go on from here.
    pub fn follow(&mut self, edge: &Edge) {
        self.gather_arguments(edge);
        for (position, param) in self.survey.live_params(self.old, edge.target).enumerate() {
            self.define(param, self.state.arguments[position]);
        }
        self.begin_notes(edge.target);
    }

    /// Says that the current block dominates all that the old `block` did. That is otherwise taken
    /// of the one in which [`Copier::copy_terminator`] is called, or else of its first.
    #[inline]
    pub fn mark_exit(&mut self, block: Block) {
        self.state.blocks[block.index()].exit = Some(self.builder.current_block());
    }

    /// Begins `block`, unless nothing leads to it.
    fn enter(&mut self, block: Block) -> bool {
        let dominator = self.survey.cfg().immediate_dominator(block);
        let Some(dominator) = self.state.blocks[dominator.index()].exit else { return false };
        self.state.incoming.catch_up(self.builder.graph);
        let mut edges = self.state.incoming.edges(block);
        let (latest, is_only) = (edges.next(), edges.next().is_none());
        drop(edges);
        // Once an edge of a cycle with several entrances is cut, the old order may not do.
        if self.survey.is_entered_sideways(block) && (self.folds_branches || latest.is_none()) {
            self.builder.make_draft();
        } else if latest.is_none() {
            return false;
        }
        self.enter_scope(block);
        let (entry, label) = (self.entry(block), self.old.blocks[block].label);
        self.find_agreement(block);
        let may_merge = is_only && !self.survey.is_header(block) && label.is_none();
        if may_merge && self.builder.take_back_jump(entry) {
            self.state.incoming.earlier.pop();
        } else {
            self.builder.set_dominator(entry, dominator);
            self.builder.begin_block(entry);
            self.builder.graph.blocks[entry].label = label;
        }
        if !self.state.agreed.is_empty() {
            self.receive(block);
        }
        true
    }

    /// Gives variables back the values that they had at the end of the dominator of `block`.
    fn enter_scope(&mut self, block: Block) {
        if self.placement.is_none() {
            return;
        }
        let CopierState { scopes, replaced, current, .. } = self.state;
        let dominator = self.survey.cfg().immediate_dominator(block);
        while let Some((_, start)) = scopes.pop_if(|scope| scope.0 != dominator) {
            for (variable, before) in replaced.drain(start..).rev() {
                current[variable.index()] = before;
            }
        }
        scopes.push((block, replaced.len()));
    }

    /// Finds the parameters of `block` that can have only one value, and takes their arguments out.
    fn find_agreement(&mut self, block: Block) {
        let CopierState { agreed, incoming, .. } = self.state;
        let (new, survey) = (&mut *self.builder.graph, self.survey);
        let live = survey.live_params(self.old, block);
        let variable_count = self.placement.map_or(0, |placement| placement.params(block).len());
        let may_change = live
            .map(|param| survey.is_renewed(param))
            .chain(std::iter::repeat_n(survey.is_header(block), variable_count));
        agreed.clear();
        for (position, may_change) in may_change.enumerate() {
            let passed =
                incoming.edges(block).map(|edge| new.arguments(&new.edges[edge])[position]);
            agreed.push(if may_change { Value::NONE } else { common_value(new, passed) });
        }
        if agreed.iter().all(|value| value.is_none()) {
            return;
        }
        for edge in incoming.edges(block) {
            let span = &mut new.edges[edge].arguments;
            span.end = span.start;
            for position in (0..agreed.len()).filter(|&position| agreed[position].is_none()) {
                new.value_pool[span.end as usize] = new.value_pool[span.start as usize + position];
                span.end += 1;
            }
        }
    }

    /// Defines the parameters of `block`, and the variables whose values meet there.
    fn receive(&mut self, block: Block) {
        let (old, survey) = (self.old, self.survey);
        let mut position = 0;
        for param in survey.live_params(old, block) {
            let (mut value, mut status) = (self.state.agreed[position], Status::Dropped);
            if value.is_none() {
                value = self.new_param(block, old.ty(param));
                self.builder.assume(value, old.facts(param));
                let is_alike = self.builder.facts(value) == old.facts(param);
                status = if is_alike { Status::Unchanged } else { Status::Changed };
            }
            self.record(param, value, status);
            position += 1;
        }
        let Some(placement) = self.placement else { return };
        for (variable, position) in placement.params(block).zip(position..) {
            let value = match self.state.agreed[position] {
                Value::NONE => self.new_param(block, placement.ty(variable)),
                value => value,
            };
            self.write(variable, value);
        }
    }

    /// The next parameter of the entry of `block`, with what holds of all that is passed for it.
    fn new_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.builder.param(ty);
        let new = &*self.builder.graph;
        if !self.survey.is_header(block) {
            let passed = |edge: usize| new.arguments(&new.edges[edge])[new[param].detail as usize];
            let facts = self.state.incoming.edges(block).map(|edge| new.facts(passed(edge)));
            self.builder.assume(param, facts.reduce(Facts::either).unwrap_or(Facts::unknown(ty)));
        }
        param
    }

    fn gather_arguments(&mut self, edge: &Edge) {
        self.end_notes();
        self.state.arguments.clear();
        for (&argument, param) in self.old.arguments(edge).iter().zip(self.old.params(edge.target))
        {
            if self.survey.uses.is_live(param)
                && self.state.statuses[param.index()] != Status::Dropped
            {
                let argument = self.value(argument);
                self.state.arguments.push(argument);
            }
        }
        let Some(placement) = self.placement else { return };
        for variable in placement.params(edge.target) {
            let argument = self.read(variable);
            self.state.arguments.push(argument);
        }
    }

    /// A new edge that does what the old `edge` did.
    #[inline]
    pub fn edge(&mut self, edge: &Edge) -> Edge {
        self.gather_arguments(edge);
        self.builder.edge(self.entry(edge.target), &self.state.arguments, edge.weight)
    }

    /// Ends the current block with a jump that does what the old `edge` did.
    pub fn jump(&mut self, edge: &Edge) {
        let edge = self.edge(edge);
        self.builder.jump_by(Edge { weight: 1.0, ..edge });
    }

    /// Ends the current block as the old `block` ends, or with a jump if the way is known.
    pub fn copy_terminator(&mut self, block: Block) {
        self.mark_exit(block);
        let (old, terminator) = (self.old, self.old.terminator(block));
        let (node, old_edges) = (self.node(terminator), old.edges_from(block));
        if let Some(taken) = self.known_way(&node).filter(|_| self.folds_branches) {
            return self.jump(&old_edges[taken]);
        }
        let mut edges = std::mem::take(&mut self.state.edges);
        edges.clear();
        edges.extend(old_edges.iter().map(|edge| self.edge(edge)));
        match node.op {
            Op::Branch if self.folds_branches => {
                self.branch(node.operand(0), edges[0], edges[1], node.flags)
            }
            Op::Switch | Op::JumpTable => {
                self.builder.dispatch(node.op, node.operand(0), old.cases(&node), &edges);
            }
            _ => self.state.values[terminator.index()] = self.builder.terminate(node, &edges),
        }
        self.state.edges = edges;
    }

    /// Ends the current block with a `Jump`, `Branch` or `Switch` that [`Copier::node`] gave, and
    /// with edges of the pass's own making.
    #[inline]
    pub fn terminate(&mut self, terminator: Node, edges: &[Edge]) {
        if terminator.op == Op::Switch {
            let cases = self.old.cases(&terminator);
            self.builder.dispatch(Op::Switch, terminator.operand(0), cases, edges);
        } else {
            self.builder.terminate(terminator, edges);
        }
    }

    /// As [`Builder::branch`], but it also jumps if both edges do the same.
    fn branch(&mut self, condition: Value, if_true: Edge, if_false: Edge, flags: Flags) {
        let new = &*self.builder.graph;
        if if_true.target == if_false.target && new.arguments(&if_true) == new.arguments(&if_false)
        {
            self.builder.jump_by(Edge { weight: 1.0, ..if_true });
        } else {
            self.builder.branch(condition, if_true, if_false, flags);
        }
    }

    /// Which edge is taken by `terminator`, whose operands are new, if that is known.
    fn known_way(&self, terminator: &Node) -> Option<usize> {
        if !matches!(terminator.op, Op::Branch | Op::Switch) {
            return None;
        }
        let operand = &self.builder.graph[terminator.operand(0)];
        let tested = matches!(operand.op, Op::Const | Op::Undef).then(|| operand.bits())?;
        Some(self.old.way_taken(terminator, tested))
    }
}

/// The one value that all of `passed` are, or else [`Value::NONE`]. What is undefined may be taken
/// for a constant, which is at hand everywhere and never poison.
fn common_value(graph: &Graph, passed: impl Iterator<Item = Value>) -> Value {
    let mut common = Value::NONE;
    for value in passed {
        let gives_way = |a: Value, b: Value| graph[a].op == Op::Undef && graph.home(b).is_none();
        if common.is_none() || gives_way(common, value) {
            common = value;
        } else if value != common && !gives_way(value, common) {
            return Value::NONE;
        }
    }
    common
}
