//! Block layout: the order of the blocks, and the small changes to them that save jumps.
//!
//! This runs last, on allocated code with its frame, so blocks may be copied and merged freely.

mod order;
mod tails;

use cranelift_entity::EntityRef;
use sedge_dag::flow::Flow;

use crate::mir::{Block, Function, Inst, Machine, Opcode, Traits};

/// What to lay out for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether to order the blocks by frequency, and to merge and copy them.
    pub optimize: bool,
    /// Neither copy blocks nor pad for alignment.
    pub optimize_size: bool,
}

/// The layout pass, with the memory that it reuses from function to function.
#[derive(Default)]
pub struct Layout {
    flow: Flow,
    /// For each block, where control really goes when sent there.
    destinations: Vec<Block>,
    orderer: order::Orderer,
    tails: tails::Tails,
    positions: Vec<u32>,
}

impl Layout {
    /// Fills `function.layout` with the blocks that can run, and aligns the hot loops.
    pub fn run(&mut self, function: &mut Function, machine: &dyn Machine, options: Options) {
        function.layout.clear();
        if function.blocks.len() == 1 {
            return function.layout.push(Block::ENTRY);
        }
        self.thread_jumps(function, machine);
        if options.optimize && self.tails.merge(function, machine) {
            self.thread_jumps(function, machine);
        }
        let successors = |block| function.edges_from(block).iter().map(|edge| edge.target);
        self.flow.cfg.compute(function.blocks.len(), successors);
        if !options.optimize {
            return function.layout.extend_from_slice(self.flow.cfg.reverse_postorder());
        }
        self.find_loops(function);
        self.orderer.run(function, &self.flow);
        if !options.optimize_size {
            self.tails.duplicate(function, &self.flow.cfg, machine);
            self.align_loops(function, machine.loop_align_log2());
        }
    }

    fn find_loops(&mut self, function: &mut Function) {
        // The layout holds the order for the time being.
        function.layout.extend_from_slice(self.flow.cfg.reverse_postorder());
        self.positions.clear();
        self.positions.resize(function.blocks.len(), u32::MAX);
        (0..).zip(&function.layout).for_each(|(at, block)| self.positions[block.index()] = at);
        let position =
            |block: Block| Some(self.positions[block.index()]).filter(|&at| at != u32::MAX);
        self.flow.find_loops_in_order(function.layout.drain(..), position);
    }

    /// Sends each edge past any blocks that only jump.
    fn thread_jumps(&mut self, function: &mut Function, machine: &dyn Machine) {
        self.destinations.clear();
        self.destinations.extend(function.blocks.keys().map(|block| {
            let only_jumps =
                matches!(function.block_insts(block), [only] if only.opcode == Opcode::JUMP);
            let is_passed = only_jumps && !function.is_entered_from_outside(block);
            if is_passed { function.edges_from(block)[0].target } else { block }
        }));
        // Most jumps go forward, so a few steps from each block, last to first, reach the end.
        for index in (0..self.destinations.len()).rev() {
            for _ in 0..4 {
                let further = self.destinations[self.destinations[index].index()];
                if std::mem::replace(&mut self.destinations[index], further) == further {
                    break;
                }
            }
        }
        for edge in &mut function.edges {
            edge.target = self.destinations[edge.target.index()];
        }
        for data in function.blocks.values_mut() {
            let terminator = &mut function.insts[data.insts.end as usize - 1];
            if let [first, second] = &mut function.edges[data.edges.range()]
                && first.target == second.target
                && traits_of(terminator, machine).contains(Traits::CONDITIONAL_BRANCH)
            {
                *terminator = Inst::new(Opcode::JUMP, 0, &[]);
                first.probability = 1.0;
                data.edges.end -= 1;
            }
        }
    }

    /// Aligns each block that hot jumps come back to, unless the padding would often be run.
    fn align_loops(&mut self, function: &mut Function, log2: u8) {
        self.positions.clear();
        self.positions.resize(function.blocks.len(), u32::MAX);
        for position in 0..function.layout.len() {
            let block = function.layout[position];
            self.positions[block.index()] = position as u32;
            let data = function.blocks[block];
            for index in data.edges.range().take(2) {
                let edge = function.edges[index];
                let top = self.positions[edge.target.index()] as usize;
                if (1..=position).contains(&top) && self.flow.loop_of(edge.target).is_some() {
                    let falling_in =
                        edge_frequency(function, function.layout[top - 1], edge.target);
                    if data.frequency * edge.probability > (4.0 * falling_in).max(2.0) {
                        function.blocks[edge.target].align_log2 = log2;
                    }
                }
            }
        }
    }
}

fn traits_of(inst: &Inst, machine: &dyn Machine) -> Traits {
    machine.inst_infos()[inst.opcode.index()].traits
}

/// How often control would fall from `source` into `target`, if that came next.
fn edge_frequency(function: &Function, source: Block, target: Block) -> f32 {
    let edges = function.edges_from(source);
    let direct = edges.iter().filter(|edge| edge.target == target);
    let share = if edges.len() > 2 { 0.0 } else { direct.map(|edge| edge.probability).sum() };
    function.blocks[source].frequency * share
}
