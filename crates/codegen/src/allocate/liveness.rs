//! Live ranges: for each virtual register, the segments of the line in which it holds a value.
//!
//! Registers that cross blocks get a bit in each block's sets. Where that table would be too large
//! or too slow to settle, each gets one conservative segment instead.

use cranelift_entity::EntityRef;

use super::program::{Point, Program, Segment, Usage};
use crate::mir::{Block, Function, Reg};

/// The most words of table for each instruction, beyond those that any function may have.
const WORDS_PER_INST: usize = 16;
const FREE_WORDS: usize = 1 << 16;
const MAX_SWEEPS: usize = 24;
/// The same limits for a function with roots, whose ranges must be exact.
const FREE_WORDS_WITH_ROOTS: usize = 1 << 23;
const MAX_SWEEPS_WITH_ROOTS: usize = 1024;
const LOCAL: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Liveness {
    /// Each register's segments but its last, in order but mixed with those of others.
    pub earlier: Vec<(Reg, Segment)>,
    /// Each register's last segment so far, or an empty one.
    pub last: Vec<Segment>,
    /// Whether segments hold only points at which the register is live.
    pub is_exact: bool,
    /// For each register, its bit, or `LOCAL`.
    bits: Vec<u32>,
    /// The register of each bit.
    crossing: Vec<Reg>,
    words: usize,
    live_in: Vec<u64>,
    live_out: Vec<u64>,
    written: Vec<u64>,
    is_stale: Vec<bool>,
}

impl Liveness {
    #[inline(never)]
    pub fn compute(&mut self, program: &Program, function: &Function) {
        self.earlier.clear();
        self.last.clear();
        self.last.resize(function.virtual_regs.len(), Segment::default());
        self.number_crossing(program, function);
        let size = self.words * program.blocks.len();
        let (free_words, sweeps) = match super::roots::has_roots(function) {
            true => (FREE_WORDS_WITH_ROOTS, MAX_SWEEPS_WITH_ROOTS),
            false => (FREE_WORDS, MAX_SWEEPS),
        };
        self.is_exact = size <= free_words + WORDS_PER_INST * program.insts.len()
            && (size == 0 || self.solve(program, function, size, sweeps));
        if self.is_exact {
            self.trace_exactly(program);
        } else {
            self.trace_conservatively(program);
        }
    }

    fn number_crossing(&mut self, program: &Program, function: &Function) {
        self.bits.clear();
        self.bits.resize(function.virtual_regs.len(), LOCAL);
        self.crossing.clear();
        for &(_, reg) in &program.exposed {
            if self.bits[reg.virtual_index()] == LOCAL {
                self.bits[reg.virtual_index()] = self.crossing.len() as u32;
                self.crossing.push(reg);
            }
        }
        self.words = self.crossing.len().div_ceil(64);
    }

    /// Fills the tables, and says whether they settled.
    fn solve(
        &mut self,
        program: &Program,
        function: &Function,
        size: usize,
        sweeps: usize,
    ) -> bool {
        let words = self.words;
        for table in [&mut self.live_in, &mut self.live_out, &mut self.written] {
            table.clear();
            // One more row stands for what follows the last block.
            table.resize(size + words, 0);
        }
        let set = |table: &mut [u64], block: Block, bit: u32| {
            table[block.index() * words + bit as usize / 64] |= 1 << (bit % 64);
        };
        for &(block, reg) in &program.exposed {
            set(&mut self.live_in, block, self.bits[reg.virtual_index()]);
        }
        for (bit, &reg) in (0..).zip(&self.crossing) {
            if let Some(block) = program.last_writer(reg) {
                set(&mut self.written, block, bit);
            }
        }
        for &(block, reg) in &program.earlier_writes {
            let bit = self.bits[reg.virtual_index()];
            if bit != LOCAL {
                set(&mut self.written, block, bit);
            }
        }
        self.is_stale.clear();
        self.is_stale.resize(program.blocks.len(), true);
        // Most functions need one word, and get a copy of the sweep that has no inner loops.
        (0..sweeps).any(|_| match words {
            1 => self.sweep(program, function, 1),
            _ => self.sweep(program, function, words),
        })
    }

    /// Pushes each stale block's entering set to its predecessors; says whether none is stale now.
    #[inline(always)]
    fn sweep(&mut self, program: &Program, function: &Function, words: usize) -> bool {
        let mut settled = true;
        for block in function.blocks.keys().rev() {
            if !std::mem::take(&mut self.is_stale[block.index()]) {
                continue;
            }
            let row = block.index() * words;
            let live_in = &mut self.live_in[row..][..words];
            let passing = self.live_out[row..][..words].iter().zip(&self.written[row..][..words]);
            for (live, (out, written)) in live_in.iter_mut().zip(passing) {
                *live |= out & !written;
            }
            for arrival in program.arrivals(block) {
                let mut added = 0;
                let live_out = &mut self.live_out[arrival.source.index() * words..][..words];
                for (out, live) in live_out.iter_mut().zip(&*live_in) {
                    added |= live & !*out;
                    *out |= live;
                }
                if added != 0 {
                    self.is_stale[arrival.source.index()] = true;
                    settled &= arrival.source < block;
                }
            }
        }
        settled
    }

    /// Makes `segment` part of the range of `reg`; with `continues`, also all since its last part.
    #[inline]
    fn extend(&mut self, reg: Reg, segment: Segment, continues: bool) {
        let open = &mut self.last[reg.virtual_index()];
        if open.to == 0 {
            *open = segment;
        } else if continues || open.to >= segment.from {
            open.to = open.to.max(segment.to);
        } else {
            self.earlier.push((reg, std::mem::replace(open, segment)));
        }
    }

    fn trace_exactly(&mut self, program: &Program) {
        for (index, line) in program.blocks.iter().enumerate() {
            for mention in &program.mentions[line.mentions.range()] {
                self.extend(mention.reg, mention.extent(), mention.usage.contains(Usage::READ));
            }
            let boundary = line.points().to;
            for word in 0..self.words {
                let leaving = self.live_out[index * self.words + word];
                let entering = self.live_in[(index + 1) * self.words + word];
                // What both leaves this block and enters the next simply goes on.
                let mut changes = leaving ^ entering;
                while changes != 0 {
                    let bit = changes.trailing_zeros();
                    changes &= changes - 1;
                    let ends = leaving >> bit & 1 != 0;
                    let segment = Segment { from: boundary, to: boundary + Point::from(!ends) };
                    self.extend(self.crossing[64 * word + bit as usize], segment, ends);
                }
            }
        }
    }

    /// One segment from the first mention to the last, stretched over any cycle that it enters.
    fn trace_conservatively(&mut self, program: &Program) {
        for mention in &program.mentions {
            self.extend(mention.reg, mention.extent(), true);
        }
        let (headers_so_far, cycle_ends) = cycles(program);
        for &(block, reg) in &program.exposed {
            let open = &mut self.last[reg.virtual_index()];
            // Only the carrier of a parameter is read before it is written.
            let is_read_first = open.from >= program.block(block).points().from;
            open.from = open.from.min(program.block(block).points().from);
            let [first, last] =
                [open.from, open.to - 1].map(|point| program.homes[point as usize / 2].index());
            if is_read_first || headers_so_far[last] > headers_so_far[first] {
                open.to = open.to.max(cycle_ends[last]);
            }
        }
    }
}

/// For each block, how many blocks up to it are entered from behind; and the point at which the
/// overlapping cycles around it end, or zero if it lies in none.
fn cycles(program: &Program) -> (Vec<u32>, Vec<Point>) {
    let (mut headers, mut reach) = (0, 0);
    let (headers_so_far, mut ends): (Vec<u32>, Vec<Point>) = (0..program.blocks.len())
        .map(Block::new)
        .map(|block| {
            if let Some(latch) = program.arrivals(block).last().filter(|a| a.source >= block) {
                headers += 1;
                reach = reach.max(program.block(latch.source).points().to);
            }
            (headers, if reach > program.block(block).points().from { reach } else { 0 })
        })
        .unzip();
    for index in (1..ends.len()).rev() {
        if ends[index - 1] > program.blocks[index].points().from {
            ends[index - 1] = ends[index];
        }
    }
    (headers_so_far, ends)
}
