//! Which values are needed, and by how many of the nodes and edges that are.
//!
//! A value is live if it is an effect, an operand of a live node, or an argument for a live
//! parameter. So a cycle of parameters that feeds only itself is dead.

use cranelift_entity::EntityRef;

use crate::graph::Entry;
use crate::{Graph, Op, Value};

/// Marks, in a count, a node that is live without being used.
const KEPT: u32 = 1 << 31;
const NO_EDGE: u32 = u32::MAX;

/// The use counts of a finished graph. Its memory is reused.
#[derive(Debug, Default)]
pub struct Uses {
    counts: Vec<u32>,
    /// The edges with arguments into each block, as linked lists.
    first_incoming: Vec<u32>,
    next_incoming: Vec<u32>,
    /// Values found live, through a back edge, after the sweep had passed them.
    late: Vec<Value>,
}

impl Uses {
    /// Analyses `graph`, in one backward sweep.
    pub fn compute(&mut self, graph: &Graph) {
        self.counts.clear();
        self.counts.resize(graph.value_count(), 0);
        self.link_edges(graph);
        for (index, Entry { node, .. }) in graph.entries.iter().enumerate().rev() {
            let count = &mut self.counts[index];
            *count |= if node.is_effect() { KEPT } else { 0 };
            if *count == 0 {
                continue;
            }
            if node.op == Op::Param {
                self.count_arguments(graph, Value::new(index));
            }
            for operand in graph.operands_of(node) {
                self.counts[operand.index()] += 1;
            }
        }
    }

    /// Counts what is passed for the live `param`, and the inputs of what that brings to life.
    #[inline(never)]
    fn count_arguments(&mut self, graph: &Graph, param: Value) {
        self.count_inputs(graph, param, param);
        while let Some(late) = self.late.pop() {
            self.count_inputs(graph, late, param);
        }
    }

    /// How many times `value` is an operand of a live node or an argument for a live parameter.
    #[inline]
    pub fn count(&self, value: Value) -> u32 {
        self.counts[value.index()] & !KEPT
    }

    /// Whether `value` is used, or is an effect.
    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.counts[value.index()] != 0
    }

    fn link_edges(&mut self, graph: &Graph) {
        self.first_incoming.clear();
        self.first_incoming.resize(graph.blocks.len(), NO_EDGE);
        self.next_incoming.resize(graph.edges.len(), NO_EDGE);
        for (index, edge) in graph.edges.iter().enumerate() {
            if !edge.arguments.is_empty() {
                let first = &mut self.first_incoming[edge.target.index()];
                self.next_incoming[index] = std::mem::replace(first, index as u32);
            }
        }
    }

    #[inline(always)]
    fn count_inputs(&mut self, graph: &Graph, value: Value, sweep: Value) {
        for &operand in graph.operands(value) {
            self.count_use(operand, sweep);
        }
        if graph[value].op == Op::Param
            && let Some(block) = graph.home(value)
        {
            let mut index = self.first_incoming[block.index()];
            while index != NO_EDGE {
                let arguments = graph.arguments(&graph.edges[index as usize]);
                self.count_use(arguments[graph[value].detail as usize], sweep);
                index = self.next_incoming[index as usize];
            }
        }
    }

    #[inline]
    fn count_use(&mut self, value: Value, sweep: Value) {
        let count = &mut self.counts[value.index()];
        if value > sweep && *count == 0 {
            self.late.push(value);
        }
        *count += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::build;
    use crate::{Flags, Module, Type};

    #[test]
    fn liveness_follows_cycles_of_parameters() {
        let (graph, [first, second, idle, step]) =
            build(&Module::default(), &[Type::I32, Type::I1], |b, a| {
                let (header, exit) = (b.new_block(), b.new_block());
                b.jump(header, &[a[0]; 3]);
                b.begin_block(header);
                let [first, second, idle] = [(); 3].map(|()| b.param(Type::I32));
                let (step, waste) = (b.binary(Op::Mul, second, second), b.not(idle));
                let (again, out) =
                    (b.edge(header, &[second, step, waste], 0.0), b.edge(exit, &[], 0.0));
                b.branch(a[1], again, out, Flags::empty());
                b.begin_block(exit);
                b.ret(&[first]);
                [first, second, idle, step]
            });
        let mut uses = Uses::default();
        uses.compute(&graph);
        assert_eq!([first, second, idle, step].map(|value| uses.count(value)), [1, 3, 0, 1]);
        assert!(!uses.is_live(idle) && uses.is_live(graph.terminator(crate::Block::ENTRY)));
    }
}
