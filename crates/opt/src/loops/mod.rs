//! The passes on loops. Each leaves alone a loop that can be entered elsewhere than at its header.

mod cells;
mod hoist;
mod preheaders;
mod rounds;
mod shape;
mod widen;

use cranelift_entity::EntityRef;
pub use hoist::Hoisting;
use sedge_dag::flow::{Flow, Loop};
use sedge_dag::rebuild::Survey;
use sedge_dag::{Block, Edge, Graph, Op};
pub use shape::Shaping;
pub use widen::Widening;

/// The most loops that one node, or one edge, is followed out of.
const MAX_LEVELS: usize = 8;

/// Whether `graph` has a cycle; quicker than a survey.
fn has_cycle(graph: &Graph) -> bool {
    graph.blocks.keys().any(|block| graph.edges_from(block).iter().any(|edge| edge.target <= block))
}

/// The edges to `block`, each with its source; or nothing if there are many, or they are hard to find.
fn edges_to<'a>(
    graph: &'a Graph,
    survey: &'a Survey,
    block: Block,
) -> Option<impl Iterator<Item = (Block, &'a Edge)> + Clone> {
    let sources = survey.cfg().predecessors(block);
    let is_simple =
        sources.len() <= 16 && sources.iter().all(|&it| graph.blocks[it].edges.len() <= 64);
    let distinct = sources.chunk_by(|a, b| a == b).map(|run| run[0]);
    let edges = distinct
        .flat_map(move |source| graph.edges_from(source).iter().map(move |edge| (source, edge)));
    is_simple.then_some(edges.filter(move |(_, edge)| edge.target == block))
}

/// What all the passes need to know of each loop. Its memory is reused.
#[derive(Default)]
struct Nest {
    loops: Vec<Outline>,
}

#[derive(Clone, Copy)]
struct Outline {
    /// Whether it is entered only at its header, and by edges that may be led elsewhere.
    is_natural: bool,
    is_innermost: bool,
    /// How many nodes it has, with those of the loops inside it.
    size: usize,
}

impl std::ops::Index<Loop> for Nest {
    type Output = Outline;

    fn index(&self, index: Loop) -> &Outline {
        &self.loops[index.index()]
    }
}

impl Nest {
    fn compute(&mut self, graph: &Graph, survey: &Survey) {
        let flow = &survey.flow;
        self.loops.clear();
        self.loops.extend(flow.loops.values().map(|data| {
            let first = graph.block_values(data.header).find(|&value| graph[value].op != Op::Param);
            let is_natural = !survey.is_entered_sideways(data.header)
                && graph.blocks[data.header].label.is_none()
                && first.is_some_and(|first| graph[first].op != Op::Landing)
                && graph[graph.terminator(survey.cfg().predecessors(data.header)[0])].op
                    != Op::IndirectBranch;
            Outline { is_natural, is_innermost: true, size: 0 }
        }));
        for block in graph.blocks.keys() {
            if let Some(inner) = flow.loop_of(block) {
                self.loops[inner.index()].size += 1 + survey.live_nodes(graph, block).count();
            }
        }
        for (inner, data) in &flow.loops {
            if let Some(outer) = data.parent.expand() {
                self.loops[outer.index()].size += self[inner].size;
                self.loops[outer.index()].is_innermost = false;
            }
        }
        if !survey.is_reducible() && !self.find_side_entries(graph, flow) {
            self.loops.iter_mut().for_each(|outline| outline.is_natural = false);
        }
    }

    /// Marks the loops that are entered past their headers, and says whether it has seen all: it
    /// gives up if some edge enters too many loops at once.
    fn find_side_entries(&mut self, graph: &Graph, flow: &Flow) -> bool {
        for block in graph.blocks.keys() {
            for &Edge { target, .. } in graph.edges_from(block) {
                let mut entered = flow.loops_left(target, block);
                for inner in entered.by_ref().take(MAX_LEVELS) {
                    self.loops[inner.index()].is_natural &= flow.loops[inner].header == target;
                }
                if entered.next().is_some() {
                    return false;
                }
            }
        }
        true
    }
}
