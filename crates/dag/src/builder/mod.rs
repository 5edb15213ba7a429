//! The one way to make a graph.
//!
//! Every node passes through [`Builder::add`], which simplifies it and looks for an equal one that
//! dominates it. So the value that comes back may be old, a constant, or of another operation.

mod blocks;
mod lanes;
mod nodes;
mod rules;
mod runtime;
mod sharing;
mod simplify;
#[cfg(test)]
mod tests;
mod variables;

use cranelift_entity::EntityRef;

use crate::graph::Entry;
use crate::{Block, Facts, Graph, Location, Module, Node, Op, TargetInfo, Value};
use blocks::Dominance;
use sharing::NodeTable;
use variables::Draft;
pub use variables::Variable;

/// The memory that builders reuse from one graph to the next.
#[derive(Default)]
pub struct BuilderState {
    table: NodeTable,
    dominance: Dominance,
    draft: Draft,
}

/// Adds blocks and nodes to a graph, in order.
pub struct Builder<'a> {
    /// The graph so far. Side tables such as slots and calls are filled in directly.
    pub graph: &'a mut Graph,
    pub module: &'a Module,
    pub target: &'a dyn TargetInfo,
    /// Whether simplifying may make only what the target can select.
    pub legal_only: bool,
    /// Whether even cheap nodes are shared across calls, as value numbering wants.
    pub shares_across_calls: bool,
    /// The source location of the nodes to come.
    pub location: Location,
    state: &'a mut BuilderState,
    current: Block,
    /// The number that the current block will have in the finished graph.
    home: Block,
    /// Nodes before this one lie across a call, where keeping them costs more than making them anew.
    first_after_call: Value,
    /// How many rewrites are under way.
    depth: u8,
}

impl<'a> Builder<'a> {
    /// Empties `graph` and opens its entry block. About `size_hint` nodes are expected.
    pub fn new(
        graph: &'a mut Graph,
        state: &'a mut BuilderState,
        module: &'a Module,
        target: &'a dyn TargetInfo,
        size_hint: usize,
    ) -> Self {
        let mut builder = Self {
            graph,
            module,
            target,
            legal_only: false,
            shares_across_calls: false,
            location: Location::default(),
            state,
            current: Block::ENTRY,
            home: Block::ENTRY,
            first_after_call: Value::new(0),
            depth: 0,
        };
        builder.restart(size_hint);
        builder
    }

    fn restart(&mut self, size_hint: usize) {
        self.graph.clear();
        self.graph.input_size = size_hint;
        self.graph.entries.reserve(size_hint + size_hint / 4);
        self.state.table.reset(size_hint);
        self.state.dominance.clear();
        self.state.draft.clear();
        (self.current, self.first_after_call) = (Block::ENTRY, Value::new(0));
        self.location = Location::default();
        let entry = self.new_block();
        self.begin_block(entry);
    }

    /// The value of `node`: simplified, shared or, failing that, appended to the current block.
    #[inline(always)]
    pub fn add(&mut self, node: Node) -> Value {
        if node.is_shareable() && !node.op.is_placeless() && !self.module.options.verbatim {
            self.simplify(node)
        } else {
            self.add_unsimplified(node)
        }
    }

    #[inline(never)]
    fn add_unsimplified(&mut self, node: Node) -> Value {
        match node.op {
            Op::Load | Op::Store => self.add_access(node),
            Op::Reveal | Op::Manage => self.add_conversion(node),
            _ => self.add_as_is(node),
        }
    }

    #[inline(always)]
    fn add_access(&mut self, mut node: Node) -> Value {
        if !self.module.options.verbatim {
            node.set_operand(0, self.offset_outermost(node.operand(0)));
        }
        self.append_pinned(node)
    }

    /// As [`Builder::add`], without simplifying.
    #[inline(never)]
    pub fn add_as_is(&mut self, node: Node) -> Value {
        if node.op.is_pinned() {
            self.append_pinned(node)
        } else if node.is_shareable() {
            self.add_shareable(node)
        } else {
            self.append(node)
        }
    }

    #[inline(always)]
    fn add_shareable(&mut self, node: Node) -> Value {
        match self.find_equal(&node) {
            Ok(earlier) => earlier,
            Err(vacancy) => {
                self.append_at(vacancy, node, Facts::infer(self.graph, self.module, &node))
            }
        }
    }

    /// Adds a node of an earlier graph whose operands are what they were there, so that it would
    /// simplify no further and its `facts` still hold.
    #[inline(always)]
    pub fn add_again(&mut self, node: Node, facts: Facts) -> Value {
        if node.is_shareable() { self.share(node, facts) } else { self.append_with(node, facts) }
    }

    /// What is known of `value`.
    #[inline]
    pub fn facts(&self, value: Value) -> Facts {
        self.graph.facts(value)
    }

    /// Adds to what is known of a load, argument, parameter or result that was just made.
    ///
    /// Does nothing to a value that may be shared, since the promise need not hold for all its users.
    #[inline]
    pub fn assume(&mut self, value: Value, facts: Facts) {
        if !self.graph[value].is_shareable() {
            let known = &mut self.graph.entries[value.index()].facts;
            *known = known.both(facts);
        }
    }

    /// Records what follows from the operands of `value` alone, and so holds for all its users,
    /// where the graph cannot work that out: as for a target's own operations.
    #[inline]
    pub fn deduce(&mut self, value: Value, facts: Facts) {
        let known = &mut self.graph.entries[value.index()].facts;
        *known = known.both(facts);
    }

    #[inline(never)]
    fn append(&mut self, node: Node) -> Value {
        self.append_with(node, Facts::infer(self.graph, self.module, &node))
    }

    #[inline(always)]
    fn append_pinned(&mut self, node: Node) -> Value {
        debug_assert!(node.op.is_pinned());
        self.push(node, Facts::unknown(node.ty), Some(self.home))
    }

    #[inline(always)]
    fn append_with(&mut self, node: Node, facts: Facts) -> Value {
        let is_placeless = node.op.is_placeless()
            || matches!(node.op, Op::Splat | Op::BuildVector) && self.has_constant_lanes(&node);
        self.push(node, facts, (!is_placeless).then_some(self.home))
    }

    #[inline(always)]
    fn push(&mut self, node: Node, facts: Facts, home: Option<Block>) -> Value {
        let value = Value::new(self.graph.entries.len());
        self.graph.entries.push(Entry { node, home: home.into(), location: self.location, facts });
        if matches!(node.op, Op::Call | Op::Invoke) {
            self.first_after_call = value;
        }
        value
    }

    #[inline(never)]
    fn has_constant_lanes(&self, vector: &Node) -> bool {
        self.graph.operands_of(vector).iter().all(|&lane| {
            matches!(self.graph[lane].op, Op::Const | Op::WideConst | Op::FloatConst | Op::Undef)
        })
    }
}
