//! Merging the parameters of a block that are always equal.
//!
//! Two are taken to be equal while their arguments are compared, which is sound by induction on the
//! edges taken. So two counters with the same start and the same step become one.

use sedge_dag::{Block, Graph, Op, Value};

use super::Walk;
use crate::memory::Leaders;

/// How far into the computations of arguments the comparison goes.
const MAX_DEPTH: u32 = 2;

/// Its memory is reused.
#[derive(Default)]
pub(super) struct Parameters {
    /// The edges that pass several values, in order of target.
    edges: Vec<(Block, u32)>,
    /// The parameters of one block, each with a hash of its arguments.
    hashed: Vec<(u64, Value)>,
}

impl Parameters {
    pub fn reset(&mut self, graph: &Graph) {
        let numbered = graph.edges.iter().zip(0..).filter(|(edge, _)| edge.arguments.len() > 1);
        self.edges.clear();
        self.edges.extend(numbered.map(|(edge, index)| (edge.target, index)));
        self.edges.sort_unstable();
    }
}

fn mix(hash: u64, more: u64) -> u64 {
    (hash.rotate_left(23) ^ more).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Whether `value` is the same whenever its operands are.
fn is_function(graph: &Graph, value: Value) -> bool {
    let node = &graph[value];
    node.is_shareable() && node.op != Op::Freeze && matches!(graph.operands(value).len(), 1..=3)
}

/// A hash of how `value` is made from `param`.
fn shape(graph: &Graph, leaders: &Leaders, value: Value, param: Value, depth: u32) -> u64 {
    match leaders.of(value) {
        value if value == param => u64::MAX,
        value if depth > 0 && value > param && is_function(graph, value) => {
            let operands = graph.operands(value).iter();
            operands.fold(graph[value].op as u64, |hash, &it| {
                mix(hash, shape(graph, leaders, it, param, depth - 1))
            })
        }
        value => value.as_u32().into(),
    }
}

/// Whether the two `values` are equal if the two `params` are.
fn are_alike(
    graph: &Graph,
    leaders: &Leaders,
    values: [Value; 2],
    params: [Value; 2],
    depth: u32,
) -> bool {
    let [a, b] = values.map(|value| leaders.of(value));
    let header =
        |value: Value| (graph[value].op, graph[value].ty, graph[value].flags, graph[value].detail);
    a == b
        || [a, b] == params
        || depth > 0
            && is_function(graph, a)
            && header(a) == header(b)
            && graph.operands(a).len() == graph.operands(b).len()
            && graph
                .operands(a)
                .iter()
                .zip(graph.operands(b))
                .all(|(&a, &b)| are_alike(graph, leaders, [a, b], params, depth - 1))
}

impl Walk<'_> {
    #[inline]
    pub(super) fn merge_parameters(&mut self, block: Block) {
        let graph = self.graph;
        if graph.blocks[block].param_count < 2 {
            return;
        }
        let mut own = std::mem::take(&mut self.state.parameters);
        let edges = &own.edges[own.edges.partition_point(|edge| edge.0 < block)..];
        let edges = &edges[..edges.partition_point(|edge| edge.0 == block)];
        let passed = |param: Value| {
            edges.iter().map(move |edge| {
                graph.arguments(&graph.edges[edge.1 as usize])[graph[param].detail as usize]
            })
        };
        own.hashed.clear();
        for param in self.survey.live_params(graph, block) {
            let shapes = passed(param)
                .map(|it| shape(graph, &self.state.memory.leaders, it, param, MAX_DEPTH));
            own.hashed.push((shapes.fold(0, mix), param));
        }
        own.hashed.sort_unstable();
        for run in own.hashed.chunk_by(|a, b| a.0 == b.0) {
            let first = run[0].1;
            for &(_, other) in &run[1..] {
                let leaders = &self.state.memory.leaders;
                let is_alike =
                    |(a, b)| are_alike(graph, leaders, [a, b], [first, other], MAX_DEPTH);
                if graph.ty(first) == graph.ty(other)
                    && passed(first).zip(passed(other)).all(is_alike)
                {
                    self.join(other, first);
                }
            }
        }
        self.state.parameters = own;
    }
}
