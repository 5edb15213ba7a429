//! Choosing the order of the blocks.
//!
//! A trace follows the likeliest successor. It enters a join only when the join's other ways in are
//! placed or rarely taken, which keeps jumps short; and it leaves a loop only when the loop's warm
//! blocks are placed, after turning the loop so that it closes with the cheapest branch. Cold
//! blocks come last.

use cranelift_entity::EntityRef;
use sedge_dag::flow::{Flow, Loop};

use super::edge_frequency;
use crate::mir::{Block, Function};

/// A block is cold if it runs less often than this for each run of its loop or function.
const COLD: f32 = 1.0 / 400.0;
/// A trace enters a join early if it brings this many times more runs than all that is unplaced.
const DOMINANCE: f32 = 2.5;
/// Longer loops are not turned, which keeps deep nests linear.
const MAX_TURNED_BLOCKS: usize = 256;

#[derive(Clone, Copy, Default)]
struct BlockState {
    /// The position in reverse postorder.
    rank: u32,
    /// How many forward edges from warm blocks have yet to be placed, and how often they are taken.
    awaited: u32,
    awaited_frequency: f32,
    is_cold: bool,
    is_placed: bool,
}

/// A loop that is being laid out, or the function itself.
#[derive(Clone, Copy)]
struct Scope {
    region: Option<Loop>,
    /// Where its blocks start in the layout.
    start: usize,
}

#[derive(Default)]
pub(super) struct Orderer {
    blocks: Vec<BlockState>,
    scopes: Vec<Scope>,
    /// For each of `scopes`, its blocks that wait for nothing; the latest is last.
    ready: Vec<Vec<Block>>,
}

impl Orderer {
    pub fn run(&mut self, function: &mut Function, flow: &Flow) {
        self.survey(function, flow);
        self.scopes.push(Scope { region: None, start: 0 });
        self.ready.resize_with(self.ready.len().max(1), Vec::new);
        // What no trace reaches, being cold or in an irreducible cycle, starts one of its own.
        let blocks = flow.cfg.reverse_postorder();
        for cold in [false, true] {
            for &seed in blocks {
                if function.layout.len() == blocks.len() {
                    break;
                }
                let state = &self.blocks[seed.index()];
                let mut next = (!state.is_placed && state.is_cold == cold).then_some(seed);
                while let Some(block) = next {
                    self.place(block, function, flow);
                    next = self.choose_next(block, function, flow);
                }
            }
        }
        self.scopes.clear();
    }

    fn survey(&mut self, function: &Function, flow: &Flow) {
        self.blocks.clear();
        self.blocks.resize(function.blocks.len(), BlockState::default());
        for (rank, &block) in flow.cfg.reverse_postorder().iter().enumerate() {
            let frequency = |block: Block| function.blocks[block].frequency;
            let header = flow.loop_of(block).map_or(block, |inner| flow.loops[inner].header);
            let dominator = flow.cfg.immediate_dominator(block);
            // Rare only counts as cold where a branch says so, not after many even choices.
            let is_cold = self.blocks[dominator.index()].is_cold
                || frequency(block) < COLD * frequency(dominator)
                    && flow.cfg.successors(dominator).len() <= 2
                    && flow.loop_of(dominator) == flow.loop_of(block)
                || frequency(block) < COLD * COLD * frequency(header);
            let state = &mut self.blocks[block.index()];
            (state.rank, state.is_cold) = (rank as u32, is_cold);
        }
        for &block in flow.cfg.reverse_postorder() {
            self.count_edges(block, function, 1.0);
        }
    }

    /// Adds the forward edges of a warm `block` to what their targets await, or takes them away.
    fn count_edges(&mut self, block: Block, function: &Function, sign: f32) {
        let source = self.blocks[block.index()];
        for edge in function.edges_from(block) {
            let target = &mut self.blocks[edge.target.index()];
            if target.rank > source.rank && (!source.is_cold || target.is_cold) {
                target.awaited = target.awaited.wrapping_add_signed(sign as i32);
                target.awaited_frequency +=
                    sign * function.blocks[block].frequency * edge.probability;
            }
        }
    }

    fn place(&mut self, block: Block, function: &mut Function, flow: &Flow) {
        if let Some(inner) = flow.loop_of(block).filter(|&inner| flow.loops[inner].header == block)
        {
            self.scopes.push(Scope { region: Some(inner), start: function.layout.len() });
            self.ready.resize_with(self.ready.len().max(self.scopes.len()), Vec::new);
        }
        function.layout.push(block);
        self.blocks[block.index()].is_placed = true;
        self.count_edges(block, function, -1.0);
        let is_cold = self.blocks[block.index()].is_cold;
        for edge in function.edges_from(block).iter().rev() {
            let target = &self.blocks[edge.target.index()];
            if !target.is_placed && target.awaited == 0 && target.is_cold == is_cold {
                let holds =
                    |scope: &Scope| scope.region.is_none_or(|l| flow.contains(l, edge.target));
                let depth = match self.scopes.last().is_some_and(holds) {
                    true => self.scopes.len(),
                    false => self.scopes.partition_point(holds),
                };
                self.ready[depth - 1].push(edge.target);
            }
        }
    }

    fn choose_next(
        &mut self,
        mut last: Block,
        function: &mut Function,
        flow: &Flow,
    ) -> Option<Block> {
        loop {
            let depth = self.scopes.len() - 1;
            if let Some(successor) = self.best_successor(last, function, flow) {
                return Some(successor);
            }
            while let Some(block) = self.ready[depth].pop() {
                if !self.blocks[block.index()].is_placed {
                    return Some(block);
                }
            }
            let Scope { region: Some(finished), start } = self.scopes[depth] else { return None };
            self.scopes.pop();
            turn_loop(function, flow, finished, start);
            last = function.layout[function.layout.len() - 1];
        }
    }

    /// The successor in the current scope that `block` should fall into.
    fn best_successor(&self, block: Block, function: &Function, flow: &Flow) -> Option<Block> {
        let region = self.scopes[self.scopes.len() - 1].region;
        let mut best = (-1.0, None);
        for edge in function.edges_from(block) {
            let target = &self.blocks[edge.target.index()];
            let frequency = function.blocks[block].frequency * edge.probability;
            if !target.is_placed
                && edge.probability > best.0
                && target.is_cold == self.blocks[block.index()].is_cold
                && region.is_none_or(|inner| flow.contains(inner, edge.target))
                && (target.awaited == 0 || frequency > DOMINANCE * target.awaited_frequency)
            {
                best = (edge.probability, Some(edge.target));
            }
        }
        best.1
    }
}

/// Rotates the blocks of a loop, from `start` to the end of the layout, so that the ring which they
/// form is cut where that costs least.
fn turn_loop(function: &mut Function, flow: &Flow, turned: Loop, start: usize) {
    let ring = &function.layout[start..];
    if ring.len() > MAX_TURNED_BLOCKS || ring.len() < 2 {
        return;
    }
    let entering = edge_frequency(function, function.layout[start - 1], ring[0]);
    let cost = |top: usize| {
        let bottom = ring[(top + ring.len() - 1) % ring.len()];
        let edges = function.edges_from(bottom);
        let exit =
            edges.iter().find(|edge| edges.len() == 2 && !flow.contains(turned, edge.target));
        let lost = edge_frequency(function, bottom, ring[top]);
        // A branch that can fall out of the loop only changes direction; others need a jump.
        let closing = match exit {
            Some(exit) => lost - edge_frequency(function, bottom, exit.target),
            None => 1.5 * lost,
        };
        closing + if top == 0 { 0.0 } else { 1.5 * entering }
    };
    let mut best = (0.95 * cost(0), 0);
    for top in 1..ring.len() {
        if cost(top) < best.0 {
            best = (cost(top), top);
        }
    }
    function.layout[start..].rotate_left(best.1);
}
