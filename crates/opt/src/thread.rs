//! Jump threading: an edge whose arguments, or the branches before it, settle the branches after it
//! gets a copy of the little that lies between, and goes straight to where those lead.
//!
//! No path passes the header of a loop, so no loop gains a second entrance.

use cranelift_entity::EntityRef;
use sedge_dag::rebuild::{Copier, Survey};
use sedge_dag::{Block, Edge, Graph, IntCondition, Op, Span, Type, Value};
use smallvec::SmallVec;

use crate::Body;
use crate::known::{Known, Suppositions};

/// The most that the copies for one edge may cost, and what a call counts for.
const MAX_COST: u32 = 7;
const CALL_COST: u32 = 4;
/// The most blocks of one path, and the most nodes and parameters that are looked at for it.
const MAX_BLOCKS: usize = 6;
const MAX_STEPS: usize = 96;
/// How many branches before an edge are learnt from.
const MAX_LOOKBACK: usize = 3;
/// A switch with more cases than this is threaded through only so many times.
const FEW_CASES: usize = 64;

/// Threads jumps. Its memory is reused.
#[derive(Default)]
pub struct Threader {
    values: Suppositions,
    /// The comparisons that are known to hold on the path at hand.
    relations: Vec<Relation>,
    /// For each edge, in `ways`, the edges that follow it. The target of the last is not copied.
    paths: Vec<Span>,
    ways: Vec<Edge>,
    is_copied: Vec<bool>,
    /// How many more cases may be searched.
    budget: usize,
    settled_generation: u64,
}

/// That a condition holds of two operands, in this order.
#[derive(Clone, Copy)]
struct Relation(IntCondition, Known, Known);

impl Relation {
    /// Whether `other` holds where this does, if that is known.
    fn settles(self, other: Self, graph: &Graph) -> Option<bool> {
        let Self(known, left, right) = self;
        let asked = match other {
            Self(asked, a, b) if (a, b) == (left, right) => asked,
            Self(asked, a, b) if (b, a) == (left, right) => asked.swapped(),
            Self(asked, a @ Known::Same(value), Known::Constant(bound)) if a == left => {
                return self.settles_by_range(asked, bound, graph.ty(value));
            }
            _ => return None,
        };
        if !known.is_equality() && !asked.is_equality() && known.is_signed() != asked.is_signed() {
            return None;
        }
        // Without its sign, a condition is the set of outcomes for which it holds.
        let [known, asked] = [known, asked].map(|condition| condition.unsigned() as u8);
        (known & asked == known || known & asked == 0).then_some(known & asked != 0)
    }

    /// The same for a test of this relation's left operand against the constant `bound`.
    fn settles_by_range(self, asked: IntCondition, bound: u64, ty: Type) -> Option<bool> {
        use std::cmp::Ordering::{Equal, Greater, Less};
        let (known, limit) = (self.0, self.2.constant()?);
        if known.is_equality() || !asked.is_equality() && known.is_signed() != asked.is_signed() {
            return None;
        }
        // With their sign bits flipped, signed numbers are in the order of unsigned ones.
        let bias = if known.is_signed() { 1 << (ty.bits() - 1) } else { 0 };
        let (limit, bound, gap) = (limit ^ bias, bound ^ bias, u64::from(!known.holds_for(Equal)));
        let least = if known.holds_for(Less) { 0 } else { limit.checked_add(gap)? };
        let greatest = if known.holds_for(Greater) { ty.mask() } else { limit.checked_sub(gap)? };
        let holds = asked.holds_for(least.cmp(&bound));
        let is_between = asked.is_equality() && (least..=greatest).contains(&bound);
        (holds == asked.holds_for(greatest.cmp(&bound)) && !is_between).then_some(holds)
    }
}

impl Threader {
    pub fn run(&mut self, body: &mut Body<'_>) {
        if body.graph().blocks.len() < 4 || self.settled_generation == body.generation() {
            return;
        }
        let max_cost = if body.context.info.optimize_size { 1 } else { MAX_COST };
        let (graph, survey) = body.survey();
        self.plan(graph, survey, max_cost);
        if self.ways.is_empty() {
            self.settled_generation = body.generation();
            return;
        }
        body.rebuild(|copier| {
            copier.reshape();
            copier.vary_across_blocks(|block| self.is_copied[block.index()]);
            while let Some(block) = copier.next_block() {
                copier.live_nodes(block).for_each(|value| _ = copier.copy(value));
                self.terminator(copier, block);
            }
        });
    }

    fn plan(&mut self, graph: &Graph, survey: &Survey, max_cost: u32) {
        self.ways.clear();
        self.paths.clear();
        self.paths.resize(graph.edges.len(), Span::default());
        self.is_copied.clear();
        self.is_copied.resize(graph.blocks.len(), false);
        self.budget = 64 * graph.value_count();
        for &block in survey.order() {
            if !matches!(graph[graph.terminator(block)].op, Op::Jump | Op::Branch | Op::Switch) {
                continue;
            }
            for (way, index) in graph.blocks[block].edges.range().enumerate() {
                let edge = &graph.edges[index];
                if survey.cfg().predecessors(edge.target).len() > 1
                    && may_copy(graph, survey, edge.target)
                {
                    self.look_back(graph, survey, block, way);
                    self.paths[index] = self.follow(graph, survey, edge, max_cost);
                }
            }
        }
    }

    /// Learns what holds where `block` is left by `way`.
    fn look_back(&mut self, graph: &Graph, survey: &Survey, mut block: Block, mut way: usize) {
        self.values.reset(graph);
        self.relations.clear();
        for _ in 0..MAX_LOOKBACK {
            self.learn(graph, block, way);
            let &[before] = survey.cfg().predecessors(block) else { return };
            let edges = graph.edges_from(before);
            let Some(found) = edges.iter().take(FEW_CASES).position(|edge| edge.target == block)
            else {
                return;
            };
            (block, way) = (before, found);
        }
    }

    fn learn(&mut self, graph: &Graph, block: Block, way: usize) {
        let node = &graph[graph.terminator(block)];
        match node.op {
            Op::Branch => {
                self.values.set(node.operand(0), Known::Constant((way == 0).into()));
                let test = &graph[node.operand(0)];
                if test.op != Op::Icmp {
                    return;
                }
                let condition =
                    if way == 0 { test.int_condition() } else { test.int_condition().negated() };
                let [left, right] = [0, 1].map(|index| self.values.get(graph, test.operand(index)));
                match (condition, right) {
                    (IntCondition::Eq, Known::Constant(_)) => {
                        self.values.set(test.operand(0), right)
                    }
                    _ => self.relations.push(Relation(condition, left, right)),
                }
            }
            Op::Switch if way > 0 && graph.cases(node).len() <= FEW_CASES => {
                let mut cases = graph.cases(node).iter().filter(|case| case.edge as usize == way);
                if let (Some(case), None) = (cases.next(), cases.next()) {
                    self.values.set(node.operand(0), Known::Constant(case.value));
                }
            }
            _ => {}
        }
    }

    fn evaluate(&self, graph: &Graph, value: Value) -> Known {
        let (known, node) = (self.values.evaluate(graph, value), &graph[value]);
        if node.op != Op::Icmp || known.constant().is_some() || node.ty.is_vector() {
            return known;
        }
        let [left, right] = [0, 1].map(|index| self.values.get(graph, node.operand(index)));
        let asked = Relation(node.int_condition(), left, right);
        let holds = self.relations.iter().find_map(|relation| relation.settles(asked, graph));
        holds.map_or(known, |holds| Known::Constant(holds.into()))
    }

    /// The longest cheap path on from `edge` that ends with a settled branch.
    fn follow<'a>(
        &mut self,
        graph: &'a Graph,
        survey: &Survey,
        mut edge: &'a Edge,
        max_cost: u32,
    ) -> Span {
        let (start, first) = (self.ways.len(), edge.target);
        let (mut end, mut cost, mut steps) = (start, 0, 0);
        'path: while self.ways.len() - start < MAX_BLOCKS && may_copy(graph, survey, edge.target) {
            let block = edge.target;
            steps += graph.blocks[block].nodes.len();
            if steps > MAX_STEPS {
                break;
            }
            for (&argument, param) in graph.arguments(edge).iter().zip(graph.params(block)) {
                self.values.set(param, self.values.get(graph, argument));
            }
            for value in survey.live_nodes(graph, block) {
                let known = self.evaluate(graph, value);
                self.values.set(value, known);
                cost += if known == Known::Same(value) { cost_of(graph, value) } else { 0 };
                if cost > max_cost {
                    break 'path;
                }
            }
            let terminator = &graph[graph.terminator(block)];
            let way = match terminator.op {
                Op::Jump => Some(0),
                _ => self.way_taken(graph, graph.terminator(block)),
            };
            let Some(way) = way else { break };
            edge = &graph.edges_from(block)[way];
            self.ways.push(*edge);
            end = if terminator.op == Op::Jump { end } else { self.ways.len() };
        }
        self.ways.truncate(end);
        let targets = self.ways[start..].iter().map(|way| way.target);
        for block in std::iter::once(first).chain(targets).take(end - start) {
            self.is_copied[block.index()] = true;
        }
        Span { start: start as u32, end: end as u32 }
    }

    fn way_taken(&mut self, graph: &Graph, terminator: Value) -> Option<usize> {
        let (node, tested) = (&graph[terminator], graph[terminator].operand(0));
        if self.values.get(graph, tested) == Known::Same(tested) {
            self.values.set(tested, self.evaluate(graph, tested));
        }
        self.values.get(graph, tested).constant()?;
        if node.op == Op::Switch && graph.cases(node).len() > FEW_CASES {
            self.budget = self.budget.checked_sub(graph.cases(node).len())?;
        }
        self.values.way_taken(graph, terminator)
    }

    fn terminator(&self, copier: &mut Copier<'_, '_>, block: Block) {
        let (old, edges) = (copier.old, copier.old.edges_from(block));
        let paths = &self.paths[old.blocks[block].edges.range()];
        if paths.iter().all(|path| path.is_empty()) {
            return copier.copy_terminator(block);
        }
        if let ([edge], [path]) = (edges, paths) {
            return self.copy_path(copier, edge, *path);
        }
        let new_edge = |(edge, path): (&Edge, &Span)| match path.is_empty() {
            true => copier.edge(edge),
            false => {
                Edge { target: copier.builder.new_block(), arguments: Span::default(), ..*edge }
            }
        };
        let new_edges: SmallVec<[Edge; 4]> = edges.iter().zip(paths).map(new_edge).collect();
        let node = copier.node(old.terminator(block));
        copier.terminate(node, &new_edges);
        for ((edge, new_edge), &path) in edges.iter().zip(new_edges).zip(paths) {
            if !path.is_empty() {
                copier.builder.begin_block(new_edge.target);
                self.copy_path(copier, edge, path);
            }
        }
    }

    fn copy_path<'a>(&'a self, copier: &mut Copier<'_, '_>, mut edge: &'a Edge, path: Span) {
        for way in &self.ways[path.range()] {
            copier.follow(edge);
            copier.live_nodes(edge.target).for_each(|value| _ = copier.copy(value));
            edge = way;
        }
        copier.jump(edge);
    }
}

fn may_copy(graph: &Graph, survey: &Survey, block: Block) -> bool {
    matches!(graph[graph.terminator(block)].op, Op::Jump | Op::Branch | Op::Switch)
        && !survey.is_header(block)
        && graph.blocks[block].label.is_none()
}

/// What a copy of `value` costs; more than is ever allowed, if it must not be copied.
fn cost_of(graph: &Graph, value: Value) -> u32 {
    let node = &graph[value];
    match node.op {
        Op::LifetimeStart | Op::LifetimeEnd | Op::Project | Op::Freeze | Op::Trunc | Op::ZExt => 0,
        Op::Call => match &graph.calls[node.detail as usize] {
            call if call.no_duplicate || call.returns_twice || call.safepoint.is_some() => {
                MAX_COST + 1
            }
            _ => CALL_COST,
        },
        Op::MemCopy | Op::MemMove | Op::MemSet | Op::MemCompare | Op::MemEqual => CALL_COST,
        Op::InlineAsm | Op::Intrinsic => MAX_COST + 1,
        _ => 1,
    }
}
