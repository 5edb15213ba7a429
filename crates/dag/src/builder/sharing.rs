//! Hash-consing: finding an earlier node that can stand in for a new one.

use super::Builder;
use crate::{Facts, Graph, Node, Op, Value};

/// An open-addressed set that holds the latest node of each shape.
#[derive(Default)]
pub(super) struct NodeTable {
    entries: Vec<Value>,
    occupied: usize,
}

/// The entry of the table for a node that is yet to be appended.
pub(super) struct Vacancy(usize);

impl NodeTable {
    pub(super) fn reset(&mut self, size_hint: usize) {
        self.entries.clear();
        self.entries.resize((2 * size_hint).next_power_of_two().max(32), Value::NONE);
        self.occupied = 0;
    }

    /// The index of the entry that holds a node like `node`, or else of the free one for it.
    #[inline(always)]
    fn probe(&self, graph: &Graph, node: &Node) -> usize {
        let mask = self.entries.len() - 1;
        let mut index = (node.hash() >> 32) as usize & mask;
        loop {
            let entry = self.entries[index];
            if entry.is_none() || graph[entry].with_flags(node.flags) == *node {
                return index;
            }
            index = (index + 1) & mask;
        }
    }

    #[cold]
    fn grow(&mut self, graph: &Graph) {
        let larger = vec![Value::NONE; 4 * self.entries.len()];
        for entry in std::mem::replace(&mut self.entries, larger) {
            if !entry.is_none() {
                let index = self.probe(graph, &graph[entry]);
                self.entries[index] = entry;
            }
        }
    }
}

impl Builder<'_> {
    /// An earlier node equal to `node` that may be used here, or else a new one with `facts`.
    #[inline(always)]
    pub(super) fn share(&mut self, node: Node, facts: Facts) -> Value {
        match self.find_equal(&node) {
            Ok(earlier) => earlier,
            Err(vacancy) => self.append_at(vacancy, node, facts),
        }
    }

    /// The latest node equal to the pinned `node` if that `serves`, or else a new one.
    pub(super) fn share_if(&mut self, node: Node, serves: fn(&Self, Value) -> bool) -> Value {
        let index = self.state.table.probe(self.graph, &node);
        match self.state.table.entries[index] {
            earlier if !earlier.is_none() && serves(self, earlier) => earlier,
            _ => self.append_at(Vacancy(index), node, Facts::unknown(node.ty)),
        }
    }

    /// An earlier node equal to `node` that may be used here, or else where `node` belongs.
    #[inline(always)]
    pub(super) fn find_equal(&self, node: &Node) -> Result<Value, Vacancy> {
        let index = self.state.table.probe(self.graph, node);
        let earlier = self.state.table.entries[index];
        if !earlier.is_none() && self.can_reuse(earlier, node) {
            Ok(earlier)
        } else {
            Err(Vacancy(index))
        }
    }

    /// Appends `node` as the latest of its shape.
    #[inline(always)]
    pub(super) fn append_at(&mut self, Vacancy(index): Vacancy, node: Node, facts: Facts) -> Value {
        let value = self.append_with(node, facts);
        let table = &mut self.state.table;
        table.occupied +=
            usize::from(std::mem::replace(&mut table.entries[index], value).is_none());
        if 2 * table.occupied > table.entries.len() {
            table.grow(self.graph);
        }
        value
    }

    #[inline]
    fn can_reuse(&self, earlier: Value, node: &Node) -> bool {
        let Some(home) = self.graph.home(earlier) else { return true };
        let is_costly =
            node.op.is_division() || matches!(node.op, Op::FDiv | Op::Sqrt | Op::ThreadLocal);
        // What is known of the earlier node may rest on its flags.
        node.flags.contains(self.graph[earlier].flags)
            && (is_costly || earlier >= self.first_after_call || self.shares_across_calls)
            && self.state.dominance.dominates_current(home)
    }
}
