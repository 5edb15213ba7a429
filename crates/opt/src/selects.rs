//! If-conversion: a branch whose two sides do a little arithmetic and meet again becomes selects.
//!
//! Inner branches are judged first, so that a side may hold one that is itself converted.

use cranelift_entity::EntityRef;
use sedge_dag::rebuild::{Copier, Survey};
use sedge_dag::{Block, Edge, Flags, Graph, Op, Type, Value};
use smallvec::SmallVec;

use crate::{Body, fold};

/// The most operations and selects that take the place of one branch, and of each inner one besides.
const MAX_COST: u32 = 5;
const INNER_ALLOWANCE: u32 = 2;
/// The most blocks on both sides of one branch.
const MAX_BLOCKS: u32 = 8;
/// A branch that takes one way less often than this is foreseen well, and stays.
const RARE: f32 = 0.01;

/// Converts branches. Its memory is reused.
#[derive(Default)]
pub struct Converter {
    /// For each block whose branch is converted, what its two sides come to.
    regions: Vec<Option<Region>>,
    settled_generation: u64,
}

/// Some code that can run whether it is wanted or not, and ends by passing arguments to `join`.
#[derive(Clone, Copy)]
struct Region {
    join: Block,
    /// One of its edges to `join`, and how many there are.
    edge: Edge,
    edge_count: u32,
    /// The parameters of `join`, one bit each, for which those edges differ.
    selected: u64,
    cost: u32,
    allowance: u32,
    block_count: u32,
}

type Arguments = SmallVec<[Value; 8]>;

impl Converter {
    pub fn run(&mut self, body: &mut Body<'_>) {
        if body.graph().blocks.len() < 2 || self.settled_generation == body.generation() {
            return;
        }
        let (context, (graph, survey)) = (body.context, body.survey());
        self.regions.clear();
        self.regions.resize(graph.blocks.len(), None);
        for &block in survey.order().iter().rev() {
            self.regions[block.index()] = self.judge(graph, survey, block);
        }
        if self.regions.iter().all(Option::is_none) {
            self.settled_generation = body.generation();
            return;
        }
        body.rebuild(|copier| {
            while let Some(block) = copier.next_block() {
                copier.live_nodes(block).for_each(|value| fold::node(copier, context, value));
                let Some(region) = self.regions[block.index()] else {
                    fold::terminator(copier, context, block);
                    continue;
                };
                let arguments = self.convert(copier, block, region.join);
                copier.mark_exit(block);
                copier.builder.jump(copier.entry(region.join), &arguments);
            }
        });
    }

    fn judge(&self, graph: &Graph, survey: &Survey, block: Block) -> Option<Region> {
        let (branch, &[yes, no]) = (&graph[graph.terminator(block)], graph.edges_from(block))
        else {
            return None;
        };
        let is_biased = yes.weight.min(no.weight) < RARE * (yes.weight + no.weight);
        if branch.op != Op::Branch || is_biased && !branch.flags.contains(Flags::UNPREDICTABLE) {
            return None;
        }
        let (a, b) = (self.side(graph, survey, yes)?, self.side(graph, survey, no)?);
        if a.join != b.join || graph.params(a.join).len() > 64 {
            return None;
        }
        let (mut selected, mut cost) = (a.selected | b.selected, a.cost + b.cost);
        for (position, param) in
            graph.params(a.join).enumerate().filter(|it| survey.uses.is_live(it.1))
        {
            let [x, y] = [a, b].map(|side| graph.arguments(&side.edge)[position]);
            if x != y || selected >> position & 1 != 0 {
                selected |= 1 << position;
                cost += select_cost(graph.ty(param))?;
            }
        }
        let (allowance, block_count) = (a.allowance + b.allowance, a.block_count + b.block_count);
        (cost <= MAX_COST + allowance && block_count <= MAX_BLOCKS).then_some(Region {
            edge_count: a.edge_count + b.edge_count,
            selected,
            cost,
            allowance: allowance + INNER_ALLOWANCE,
            block_count,
            ..a
        })
    }

    /// The region that starts with `edge`, and goes on while it has the only edges to a block.
    fn side(&self, graph: &Graph, survey: &Survey, edge: Edge) -> Option<Region> {
        let plain = |edge: Edge| Region {
            join: edge.target,
            edge,
            edge_count: 1,
            selected: 0,
            cost: 0,
            allowance: 0,
            block_count: 0,
        };
        let mut side = plain(edge);
        while survey.cfg().predecessors(side.join).len() == side.edge_count as usize {
            let block = side.join;
            let next = match graph[graph.terminator(block)].op {
                Op::Jump => plain(graph.edges_from(block)[0]),
                _ => self.regions[block.index()]?,
            };
            if side.block_count > MAX_BLOCKS || graph.blocks[block].label.is_some() {
                return None;
            }
            let costs = survey.live_nodes(graph, block).map(|value| speculation_cost(graph, value));
            side = Region {
                cost: side.cost + next.cost + costs.sum::<Option<u32>>()?,
                allowance: side.allowance + next.allowance,
                block_count: side.block_count + next.block_count + 1,
                ..next
            };
        }
        Some(side)
    }

    /// Does both sides of the branch of `block`, and gives the arguments for `join`.
    fn convert(&self, copier: &mut Copier<'_, '_>, block: Block, join: Block) -> Arguments {
        let old = copier.old;
        let [yes, no] = [0, 1].map(|way| self.speculate(copier, &old.edges_from(block)[way], join));
        let branch = copier.node(old.terminator(block));
        let select = |(a, b): (Value, Value)| {
            let node =
                copier.builder.node(Op::Select, copier.builder.ty(a), &[branch.operand(0), a, b]);
            if a == b {
                a
            } else {
                copier.builder.add(node.with_flags(branch.flags & Flags::UNPREDICTABLE))
            }
        };
        yes.into_iter().zip(no).map(select).collect()
    }

    /// Does the side that starts with `edge`, and gives its arguments for `join`.
    fn speculate(&self, copier: &mut Copier<'_, '_>, edge: &Edge, join: Block) -> Arguments {
        let (old, survey) = (copier.old, copier.survey);
        let passed = |copier: &mut Copier<'_, '_>, edge: &Edge| {
            let new = copier.edge(edge);
            Arguments::from_slice(copier.builder.graph.arguments(&new))
        };
        let (mut block, mut arguments) = (edge.target, passed(copier, edge));
        while block != join {
            for (param, argument) in survey.live_params(old, block).zip(arguments) {
                copier.define(param, argument);
            }
            copier.live_nodes(block).for_each(|value| _ = copier.copy(value));
            (block, arguments) = match (self.regions[block.index()], &old.edges_from(block)[0]) {
                (Some(inner), _) => (inner.join, self.convert(copier, block, inner.join)),
                (None, edge) => (edge.target, passed(copier, edge)),
            };
        }
        arguments
    }
}

fn select_cost(ty: Type) -> Option<u32> {
    match ty {
        Type::F32 | Type::F64 | Type::I128 => Some(2),
        _ => ty.is_word().then_some(1),
    }
}

/// What it costs to compute `value` where it is not wanted, if that is safe and cheap.
fn speculation_cost(graph: &Graph, value: Value) -> Option<u32> {
    use Op::*;
    let node = &graph[value];
    if !node.is_shareable()
        || !graph.operands(value).iter().all(|&it| select_cost(graph.ty(it)).is_some())
    {
        return None;
    }
    let steps = match node.op {
        Trunc | ZExt | Freeze => 0,
        Add | Sub | And | Or | Xor | Shl | LShr | AShr | Rotl | Rotr | SExt | Icmp | Select
        | Bswap => 1,
        FNeg | FAbs | Fcmp => 1,
        Mul | SMin | SMax | UMin | UMax | Abs => 2,
        _ => return None,
    };
    Some(steps * select_cost(node.ty)?.min(if node.ty.is_int() { 2 } else { 1 }))
}
