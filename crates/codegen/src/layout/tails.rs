//! Merging the equal ends of blocks that go the same way, and copying short blocks into those that
//! would jump to them.

use cranelift_entity::EntityRef;
use sedge_dag::Location;
use sedge_dag::cfg::Cfg;

use super::traits_of;
use crate::mir::{Block, BlockData, Edge, Function, Inst, Machine, Opcode, Span, Traits};

/// The fewest instructions, a jump not counted, that are worth a jump to share.
const MIN_MERGED: usize = 3;
/// The most instructions, the terminator included, that are copied to save a jump.
const MAX_COPIED: usize = 4;
/// The same for a computed jump, each copy of which is predicted on its own.
const MAX_COPIED_DISPATCH: usize = 20;

#[derive(Default)]
pub(super) struct Tails {
    /// The blocks that jump or leave, under a key that is equal where their ends may be.
    candidates: Vec<(u64, Block)>,
    entries: Vec<u32>,
}

impl Tails {
    /// Lets each block whose end is that of another jump into it. Says whether any did.
    pub fn merge(&mut self, function: &mut Function, machine: &dyn Machine) -> bool {
        self.candidates.clear();
        for (block, data) in &function.blocks {
            let insts = function.block_insts(block);
            let way_on = match (function.edges_from(block), insts) {
                ([only], [_, .., last]) if last.opcode == Opcode::JUMP => only.target.as_u32(),
                ([], [_, .., last]) if last.opcode == Opcode::UNREACHABLE => u32::MAX,
                _ => continue,
            };
            if data.has_frame {
                let recent = insts.iter().rev().skip(1).take(MIN_MERGED);
                let hash = recent.fold(0, mix);
                self.candidates.push((u64::from(way_on) << 32 | hash >> 32, block));
            }
        }
        self.candidates.sort_unstable();
        let mut merged = false;
        for group in self.candidates.chunk_by_mut(|a, b| a.0 == b.0).filter(|group| group.len() > 1)
        {
            // The hottest keeps its end, and its way into it.
            group.sort_by(|a, b| {
                function.blocks[b.1].frequency.total_cmp(&function.blocks[a.1].frequency)
            });
            let mut keeper = group[0].1;
            for &(_, block) in &group[1..] {
                let length = common_end(function, keeper, block, machine);
                let is_whole = length == function.blocks[block].insts.len();
                let is_hot = function.blocks[block].frequency > 2.0;
                if is_whole || length > MIN_MERGED && !is_hot {
                    keeper = split_off_end(function, keeper, length);
                    jump_into(function, block, length, keeper);
                    function.tracking.share(&function.insts[function.blocks[keeper].insts.range()]);
                    merged = true;
                }
            }
        }
        merged
    }

    /// Replaces hot jumps to short blocks with copies of those, and drops blocks that nothing
    /// enters any more.
    pub fn duplicate(&mut self, function: &mut Function, cfg: &Cfg, machine: &dyn Machine) {
        self.entries.clear();
        self.entries
            .extend(function.blocks.keys().map(|block| cfg.predecessors(block).len() as u32));
        for position in 0..function.layout.len() {
            let (block, next) = (function.layout[position], function.layout.get(position + 1));
            let data = function.blocks[block];
            if function.insts[data.insts.end as usize - 1].opcode != Opcode::JUMP {
                continue;
            }
            let target = function.edges_from(block)[0].target;
            if Some(&target) == next
                || target == block
                || !is_worth_copying(function, block, target, machine)
            {
                continue;
            }
            let (copied, start) = (function.blocks[target], function.insts.len() as u32);
            function
                .insts
                .extend_from_within(data.insts.start as usize..data.insts.end as usize - 1);
            function.insts.extend_from_within(copied.insts.range());
            let insts = Span { start, end: function.insts.len() as u32 };
            function.blocks[block] = BlockData { insts, edges: copied.edges, ..data };
            self.entries[target.index()] -= 1;
            if copied.edges.len() <= 2 {
                for edge in function.edges_from(block) {
                    self.entries[edge.target.index()] += 1;
                }
            }
        }
        let Function { layout, blocks, .. } = function;
        layout.retain(|&block| {
            let is_named = block == Block::ENTRY || blocks[block].label.is_some();
            is_named || self.entries[block.index()] > 0
        });
    }
}

fn mix(hash: u64, inst: &Inst) -> u64 {
    let regs = inst.registers().0;
    let word = u64::from(inst.opcode.0) << 48 ^ regs << 16 ^ inst.displacement as u64;
    (hash.rotate_left(23) ^ word ^ inst.immediate as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// How many instructions at the ends of two blocks, the terminators included, can be shared.
fn common_end(function: &Function, a: Block, b: Block, machine: &dyn Machine) -> usize {
    let touched =
        |inst: &Inst| function.extra(inst).map(|extra| (extra.uses, extra.defs, extra.safepoint));
    let plain = |inst: &Inst| Inst { location: Location::default(), extra: 0, ..*inst };
    let same = |(a, b): &(&Inst, &Inst)| {
        plain(a) == plain(b)
            && touched(a) == touched(b)
            && a.opcode != Opcode::UNWIND
            && !traits_of(a, machine).contains(Traits::UNIQUE)
    };
    let [a, b] = [a, b].map(|block| function.block_insts(block));
    if a.iter().chain(b).any(|inst| inst.opcode == Opcode::UNWIND) {
        return 0;
    }
    let length = a.iter().rev().zip(b.iter().rev()).take_while(same).count();
    // Flags do not live across blocks, so the shared part must set all those that it reads.
    let mut safe = 0;
    let mut needs_flags = false;
    for (count, inst) in a.iter().rev().take(length).enumerate() {
        let traits = traits_of(inst, machine);
        needs_flags = traits.contains(Traits::READS_FLAGS)
            || needs_flags && !traits.contains(Traits::WRITES_FLAGS);
        if !needs_flags {
            safe = count + 1;
        }
    }
    safe
}

/// A block that holds just the last `length` instructions of `block`, which jumps to it.
fn split_off_end(function: &mut Function, block: Block, length: usize) -> Block {
    let data = function.blocks[block];
    if length == data.insts.len() && !function.is_entered_from_outside(block) {
        return block;
    }
    let start = function.insts.len() as u32;
    function.insts.extend_from_within(data.insts.end as usize - length..data.insts.end as usize);
    let end = function.blocks.push(BlockData {
        insts: Span { start, end: function.insts.len() as u32 },
        edges: data.edges,
        has_frame: data.has_frame,
        ..BlockData::default()
    });
    jump_into(function, block, length, end);
    end
}

/// Replaces the last `length` instructions of `block` with a jump to `target`.
fn jump_into(function: &mut Function, block: Block, length: usize, target: Block) {
    let data = &mut function.blocks[block];
    data.insts.end -= length as u32 - 1;
    data.edges = Span::push(&mut function.edges, [Edge::only(target)]);
    function.insts[data.insts.end as usize - 1] = Inst::new(Opcode::JUMP, 0, &[]);
    function.blocks[target].frequency += function.blocks[block].frequency;
}

fn is_worth_copying(
    function: &Function,
    block: Block,
    target: Block,
    machine: &dyn Machine,
) -> bool {
    let insts = function.block_insts(target);
    let ending = traits_of(&insts[insts.len() - 1], machine);
    let frequency = function.blocks[block].frequency;
    let is_worthwhile = if ending.contains(Traits::INDIRECT_BRANCH) {
        insts.len() <= MAX_COPIED_DISPATCH && frequency > function.blocks[target].frequency / 4096.0
    } else if ending.contains(Traits::EXIT) {
        insts.len() <= 2 || insts.len() <= MAX_COPIED && frequency > 0.1
    } else {
        ending.contains(Traits::CONDITIONAL_BRANCH)
            && insts.len() <= MAX_COPIED
            && frequency > (0.1 * function.blocks[target].frequency).max(2.0)
    };
    is_worthwhile
        && insts
            .iter()
            .all(|inst| !traits_of(inst, machine).intersects(Traits::UNIQUE | Traits::CALL))
}
