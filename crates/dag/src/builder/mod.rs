//! The one way to make a graph.
//!
//! Every node passes through [`Builder::add`], which simplifies it and looks for an equal one that
//! dominates it. So the value that comes back may be old, a constant, or of another operation.

mod blocks;
mod lanes;
mod nodes;
mod rules;
mod sharing;
mod simplify;
#[cfg(test)]
mod tests;

use cranelift_entity::EntityRef;

use crate::{Block, Facts, Graph, Location, Module, Node, Op, TargetInfo, Value};
use blocks::Dominance;
use sharing::NodeTable;

/// The memory that builders reuse from one graph to the next.
#[derive(Default)]
pub struct BuilderState {
    table: NodeTable,
    dominance: Dominance,
}

/// Adds blocks and nodes to a graph, in order.
pub struct Builder<'a> {
    /// The graph so far. Side tables such as slots and calls are filled in directly.
    pub graph: &'a mut Graph,
    pub module: &'a Module,
    pub target: &'a dyn TargetInfo,
    /// Whether simplifying may make only what the target can select.
    pub legal_only: bool,
    /// The source location of the nodes to come.
    pub location: Location,
    state: &'a mut BuilderState,
    current: Block,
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
        graph.clear();
        state.table.reset(size_hint);
        state.dominance.clear();
        let mut builder = Self {
            graph,
            module,
            target,
            legal_only: false,
            location: Location::default(),
            state,
            current: Block::ENTRY,
            first_after_call: Value::new(0),
            depth: 0,
        };
        let entry = builder.new_block();
        builder.begin_block(entry);
        builder
    }

    /// The value of `node`: simplified, shared or, failing that, appended to the current block.
    #[inline]
    pub fn add(&mut self, mut node: Node) -> Value {
        if self.module.options.verbatim {
            return self.add_as_is(node);
        }
        if node.is_shareable() && !node.op.is_placeless() {
            return self.simplify(node);
        }
        if matches!(node.op, Op::Load | Op::Store) {
            node.set_operand(0, self.offset_outermost(node.operand(0)));
        }
        self.add_as_is(node)
    }

    /// As [`Builder::add`], without simplifying.
    #[inline]
    pub fn add_as_is(&mut self, node: Node) -> Value {
        if node.is_shareable() {
            self.share(node, |builder| Facts::infer(builder.graph, builder.module, &node))
        } else {
            self.append(node)
        }
    }

    /// Adds a node of an earlier graph whose operands are what they were there, so that it would
    /// simplify no further and its `facts` still hold.
    #[inline]
    pub fn add_again(&mut self, node: Node, facts: Facts) -> Value {
        if node.is_shareable() { self.share(node, |_| facts) } else { self.append_with(node, facts) }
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
            let known = &mut self.graph.facts[value.index()];
            *known = known.both(facts);
        }
    }

    /// Records what follows from the operands of `value` alone, and so holds for all its users,
    /// where the graph cannot work that out: as for a target's own operations.
    #[inline]
    pub fn deduce(&mut self, value: Value, facts: Facts) {
        let known = &mut self.graph.facts[value.index()];
        *known = known.both(facts);
    }

    #[inline]
    fn append(&mut self, node: Node) -> Value {
        self.append_with(node, Facts::infer(self.graph, self.module, &node))
    }

    #[inline]
    fn append_with(&mut self, node: Node, facts: Facts) -> Value {
        let value = Value::new(self.graph.nodes.len());
        let home = (!self.is_placeless(&node)).then_some(self.current);
        self.graph.nodes.push(node);
        self.graph.facts.push(facts);
        self.graph.homes.push(home.into());
        self.graph.locations.push(self.location);
        if matches!(node.op, Op::Call | Op::Invoke) {
            self.first_after_call = value;
        }
        value
    }

    #[inline]
    fn is_placeless(&self, node: &Node) -> bool {
        let is_constant = |&lane: &Value| {
            matches!(self.graph[lane].op, Op::Const | Op::WideConst | Op::FloatConst | Op::Undef)
        };
        node.op.is_placeless()
            || matches!(node.op, Op::Splat | Op::BuildVector)
                && self.graph.operands_of(node).iter().all(is_constant)
    }
}
