//! The function as the allocator sees it: instructions in one line, and every mention of a register.
//!
//! Instruction `i` reads at point `2i` and writes at `2i + 1`. Each block opens with a marker that
//! defines its parameters, so that a value may enter a block in one place and be used in another.
//! Constants get their instructions here, except those that a loop might keep in a register.

use std::ops::Range;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use sedge_dag::flow::{Flow, Loop};

use super::Options;
use super::occupancy::{CHUNK, Occupancy};
use crate::mir::{
    Block, Extra, Function, Inst, InstInfo, Machine, Opcode, Reg, RegSet, Role, Span, Traits,
};

/// A constant that was made at most this many instructions ago is used again.
const CONSTANT_REUSE_DISTANCE: u32 = 12;
/// No constant is kept throughout a loop that spans more blocks than this.
const MAX_HOISTING_SPAN: usize = 200;

pub(super) type Point = u32;

/// The points from `from` up to, but not including, `to`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Segment {
    pub from: Point,
    pub to: Point,
}

impl Segment {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.from as usize..self.to as usize
    }

    /// The chunks of [`Occupancy`] that the segment touches.
    #[inline]
    pub fn chunks(self) -> Range<usize> {
        self.from as usize / CHUNK..(self.to as usize).div_ceil(CHUNK)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Usage: u8 {
        const READ = 1;
        const WRITE = 1 << 1;
        /// Holds its register while operands are read.
        const EARLY = 1 << 2;
        /// Holds its register while results are written.
        const LATE = 1 << 3;
        /// A block's parameter or an edge's argument, which may be anywhere.
        const ON_EDGE = 1 << 4;

        const USE = Self::READ.bits() | Self::EARLY.bits();
        const DEF = Self::WRITE.bits() | Self::LATE.bits();
    }
}

/// A virtual register's part in one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mention {
    pub reg: Reg,
    pub inst: u32,
    pub usage: Usage,
    /// A register that it would be good to share.
    pub partner: Reg,
}

impl Mention {
    /// The points at which the instruction needs the register.
    #[inline]
    pub fn extent(&self) -> Segment {
        Segment {
            from: 2 * self.inst + u32::from(!self.usage.contains(Usage::EARLY)),
            to: 2 * self.inst + 1 + u32::from(self.usage.contains(Usage::LATE)),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BlockLine {
    /// In [`Program::insts`], the opening marker included.
    pub insts: Span,
    /// In [`Program::mentions`].
    pub mentions: Span,
    /// In [`Program::arrivals`].
    pub arrivals: Span,
    pub frequency: f32,
    /// Whether code for an incoming edge fits neither on the edge nor at the start of the block.
    pub is_sealed: bool,
}

impl BlockLine {
    #[inline]
    pub fn points(&self) -> Segment {
        Segment { from: 2 * self.insts.start, to: 2 * self.insts.end }
    }
}

/// An edge, as seen from its target.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Arrival {
    pub source: Block,
    /// An index of the function's edges.
    pub edge: u32,
    pub frequency: f32,
}

/// What has been seen of a virtual register so far.
#[derive(Clone, Copy, Default)]
struct Seen {
    /// The instruction that last wrote it; for a constant, that which last used `stand_in`.
    inst: u32,
    /// For a constant, the register that last held it. For a parameter of a sealed block, the
    /// register that carries it there.
    stand_in: Reg,
    /// The loop throughout which `stand_in` may hold the constant.
    kept_in: PackedOption<Loop>,
    mention_count: u32,
}

#[derive(Default)]
pub(super) struct Program {
    pub infos: &'static [InstInfo],
    pub insts: Vec<Inst>,
    /// The block of each instruction.
    pub homes: Vec<Block>,
    pub blocks: Vec<BlockLine>,
    pub arrivals: Vec<Arrival>,
    /// In order; an instruction's reads come before its writes.
    pub mentions: Vec<Mention>,
    /// Each read of a register that its block has not written before.
    pub exposed: Vec<(Block, Reg)>,
    /// The writes of each register in blocks other than the last that writes it.
    pub earlier_writes: Vec<(Block, Reg)>,
    /// The constants that may be kept in a register throughout a loop.
    pub loop_constants: Vec<(Reg, Loop)>,
    /// The copies between virtual registers and the tied instructions, in order.
    pub joins: Vec<u32>,
    /// For each loop, the number of its last block.
    pub loop_ends: Vec<Block>,
    has_sealed_block: bool,
    seen: Vec<Seen>,
}

impl Program {
    #[inline]
    pub fn info(&self, inst: &Inst) -> &'static InstInfo {
        &self.infos[inst.opcode.index()]
    }

    #[inline]
    pub fn block(&self, block: Block) -> &BlockLine {
        &self.blocks[block.index()]
    }

    #[inline]
    pub fn frequency(&self, inst: u32) -> f32 {
        self.block(self.homes[inst as usize]).frequency
    }

    #[inline]
    pub fn arrivals(&self, block: Block) -> &[Arrival] {
        &self.arrivals[self.block(block).arrivals.range()]
    }

    /// The last block that writes the virtual register `reg`, which is no constant.
    #[inline]
    pub fn last_writer(&self, reg: Reg) -> Option<Block> {
        let inst = self.seen[reg.virtual_index()].inst.checked_sub(1)?;
        Some(self.homes[inst as usize])
    }

    /// How many mentions each virtual register has.
    pub fn mention_counts(&self) -> impl Iterator<Item = u32> {
        self.seen.iter().map(|seen| seen.mention_count)
    }

    pub fn point_count(&self) -> Point {
        2 * self.insts.len() as Point
    }

    /// Lines up the instructions of `function`, and marks where physical registers are `taken`.
    #[inline(never)]
    pub fn read(
        &mut self,
        function: &mut Function,
        flow: &Flow,
        machine: &dyn Machine,
        options: Options,
        taken: &mut Occupancy,
    ) {
        self.infos = machine.inst_infos();
        self.insts.clear();
        self.homes.clear();
        self.mentions.clear();
        self.exposed.clear();
        self.earlier_writes.clear();
        self.loop_constants.clear();
        self.joins.clear();
        self.seen.clear();
        self.seen.resize(function.virtual_regs.len(), Seen::default());
        taken.clear();
        taken.cover(2 * (function.insts.len() + function.blocks.len()) as Point);
        self.list_arrivals(function);
        self.find_loop_ends(function, flow);

        let selected = std::mem::take(&mut function.insts);
        let mut reader = Reader {
            program: self,
            function,
            taken,
            block: Block::ENTRY,
            hoist_into: None,
            block_start: 0,
            last_call: 0,
        };
        for block in reader.function.blocks.keys() {
            let worth_keeping = |&inner: &Loop| {
                let header = flow.loops[inner].header;
                options.optimize
                    && reader.program.loop_ends[inner.index()].index() - header.index()
                        < MAX_HOISTING_SPAN
                    && flow.frequency(block) * flow.loops[inner].iterations
                        > 1.5 * flow.frequency(header)
            };
            reader.hoist_into = flow.loop_of(block).filter(worth_keeping);
            reader.read_block(block, &selected);
        }
        function.insts = selected;
        taken.summarize();
    }

    fn list_arrivals(&mut self, function: &Function) {
        self.blocks.clear();
        self.blocks.resize(function.blocks.len(), BlockLine::default());
        for edge in function.blocks.keys().flat_map(|block| function.edges_from(block)) {
            self.blocks[edge.target.index()].arrivals.end += 1;
        }
        let mut start = 0;
        self.has_sealed_block = false;
        for (line, data) in self.blocks.iter_mut().zip(function.blocks.values()) {
            let count = line.arrivals.end;
            line.arrivals = Span { start, end: start };
            line.frequency = data.frequency;
            line.is_sealed = data.has_fixed_entry && count > 1;
            self.has_sealed_block |= line.is_sealed;
            start += count;
        }
        self.arrivals.resize(start as usize, Arrival::default());
        for (source, data) in &function.blocks {
            for index in data.edges.range() {
                let edge = &function.edges[index];
                let filled = &mut self.blocks[edge.target.index()].arrivals.end;
                let frequency = data.frequency * edge.probability;
                self.arrivals[*filled as usize] = Arrival { source, edge: index as u32, frequency };
                *filled += 1;
            }
        }
    }

    fn find_loop_ends(&mut self, function: &Function, flow: &Flow) {
        self.loop_ends.clear();
        self.loop_ends.resize(flow.loops.len(), Block::ENTRY);
        for block in function.blocks.keys() {
            if let Some(inner) = flow.loop_of(block) {
                self.loop_ends[inner.index()] = block;
            }
        }
        for (inner, data) in &flow.loops {
            if let Some(outer) = data.parent.expand() {
                self.loop_ends[outer.index()] =
                    self.loop_ends[outer.index()].max(self.loop_ends[inner.index()]);
            }
        }
    }
}

/// The walk over the function that fills a [`Program`].
struct Reader<'a> {
    program: &'a mut Program,
    function: &'a mut Function,
    taken: &'a mut Occupancy,
    block: Block,
    /// The loop before which this block's constants might be made.
    hoist_into: Option<Loop>,
    block_start: u32,
    last_call: u32,
}

impl Reader<'_> {
    fn read_block(&mut self, block: Block, selected: &[Inst]) {
        let data = self.function.blocks[block];
        let first_mention = self.program.mentions.len() as u32;
        (self.block, self.block_start) = (block, self.next_inst());
        self.append(&Inst::new(Opcode::UNDEF, 0, &[]));
        for index in data.params.range() {
            let param = self.function.reg_pool[index];
            if self.program.block(block).is_sealed {
                let carrier = self.carrier(param);
                self.copy(param, carrier);
            } else {
                let usage = Usage::DEF | Usage::EARLY | Usage::ON_EDGE;
                self.write(param, self.block_start, usage, Reg::NONE);
            }
        }
        let insts = &selected[data.insts.range()];
        let carriers_before = self.program.has_sealed_block.then(|| self.place_for_carriers(insts));
        for (index, inst) in insts.iter().enumerate() {
            if Some(index) == carriers_before {
                self.fill_carriers(data.edges);
            }
            if inst.extra != 0 || inst.regs.iter().any(|&reg| self.is_constant(reg)) {
                self.read_inst(*inst);
            } else {
                self.record(inst);
            }
        }
        self.read_arguments(data.edges);

        let (end, mentions_end) = (self.next_inst(), self.program.mentions.len() as u32);
        let line = &mut self.program.blocks[block.index()];
        line.insts = Span { start: self.block_start, end };
        line.mentions = Span { start: first_mention, end: mentions_end };
    }

    #[inline]
    fn next_inst(&self) -> u32 {
        self.program.insts.len() as u32
    }

    #[inline(always)]
    fn append(&mut self, inst: &Inst) {
        self.program.insts.push(*inst);
        self.program.homes.push(self.block);
        self.taken.cover(2 * self.next_inst());
    }

    /// A fresh register of the class and size of `model`.
    fn new_reg_like(&mut self, model: Reg) -> Reg {
        let model = self.function.virtual_regs[model.virtual_index()];
        self.program.seen.push(Seen::default());
        let reg = self.function.new_reg(model.class, model.size);
        self.function.virtual_regs[reg.virtual_index()].is_root = model.is_root;
        reg
    }

    fn copy(&mut self, to: Reg, from: Reg) {
        let size = self.function.virtual_regs[to.virtual_index()].size;
        self.read_inst(Inst::copy(size, to, from));
    }

    /// The register that every predecessor of a sealed block fills for its parameter `param`.
    fn carrier(&mut self, param: Reg) -> Reg {
        if self.program.seen[param.virtual_index()].stand_in == Reg::NONE {
            self.program.seen[param.virtual_index()].stand_in = self.new_reg_like(param);
        }
        self.program.seen[param.virtual_index()].stand_in
    }

    /// Carriers are filled before the terminator, and before a final call's arguments take their
    /// registers.
    fn place_for_carriers(&self, insts: &[Inst]) -> usize {
        let (_, body) = insts.split_last().expect("a block has a terminator");
        let passes_argument = |inst: &&Inst| {
            inst.regs[0].is_physical() && self.program.info(inst).roles[0] == Role::Def
        };
        body.len() - body.iter().rev().take_while(passes_argument).count()
    }

    fn fill_carriers(&mut self, edges: Span) {
        for index in edges.range() {
            let edge = self.function.edges[index];
            if !self.program.block(edge.target).is_sealed {
                continue;
            }
            let params = self.function.blocks[edge.target].params;
            for (param, argument) in params.range().zip(edge.arguments.range()) {
                let carrier = self.carrier(self.function.reg_pool[param]);
                match self.function.reg_pool[argument] {
                    Reg::NONE => self.read_inst(Inst::new(Opcode::UNDEF, 0, &[carrier])),
                    argument => self.copy(carrier, argument),
                }
            }
            self.function.edges[index].arguments = Span::default();
        }
    }

    fn read_arguments(&mut self, edges: Span) {
        for index in edges.range() {
            for index in self.function.edges[index].arguments.range() {
                let argument = self.function.reg_pool[index];
                if argument.is_virtual() && !self.is_constant(argument) {
                    let usage = Usage::USE | Usage::LATE | Usage::ON_EDGE;
                    self.read(argument, self.next_inst() - 1, usage, Reg::NONE);
                }
            }
        }
    }

    /// The index of the instruction that makes `reg`, if it is a constant.
    #[inline]
    fn maker(&self, reg: Reg) -> Option<u32> {
        self.function.virtual_regs[reg.virtual_index()].constant
    }

    #[inline]
    fn is_constant(&self, reg: Reg) -> bool {
        reg.is_virtual() && self.maker(reg).is_some()
    }

    /// Gives each constant that `inst` reads a register of its own, and then records `inst`.
    #[inline(never)]
    fn read_inst(&mut self, mut inst: Inst) {
        for position in 0..inst.regs.len() {
            let reg = inst.regs[position];
            if !reg.is_virtual() {
                continue;
            }
            let Some(maker) = self.maker(reg) else { continue };
            if inst.opcode == Opcode::COPY {
                return self.make(maker, inst.regs[0], &inst);
            }
            let is_consumed =
                position > 0 && self.program.info(&inst).roles[position - 1] == Role::TiedDef;
            inst.regs[position] = self.hold_constant(reg, maker, is_consumed, &inst);
        }
        for index in self.function.extra(&inst).map_or(0..0, |extra| extra.operands.range()) {
            let reg = self.function.extra_operands[index].reg;
            if reg.is_virtual()
                && let Some(maker) = self.maker(reg)
            {
                self.function.extra_operands[index].reg =
                    self.hold_constant(reg, maker, true, &inst);
            }
        }
        self.record(&inst);
    }

    #[inline(never)]
    fn make(&mut self, maker: u32, to: Reg, user: &Inst) {
        let mut inst = self.function.constants[maker as usize];
        (inst.regs[0], inst.location) = (to, user.location);
        self.record(&inst);
    }

    /// A register that holds `constant` for `user`. If that overwrites it, it serves no other.
    fn hold_constant(&mut self, constant: Reg, maker: u32, is_consumed: bool, user: &Inst) -> Reg {
        let seen = self.program.seen[constant.virtual_index()];
        let kept_in = PackedOption::from(self.hoist_into.filter(|_| !is_consumed));
        let is_near = seen.inst > self.block_start.max(self.last_call)
            && self.next_inst() - seen.inst <= CONSTANT_REUSE_DISTANCE;
        let mut stand_in = seen.stand_in;
        if is_consumed || seen.kept_in != kept_in || kept_in.is_none() && !is_near {
            stand_in = self.new_reg_like(constant);
            match kept_in.expand() {
                Some(inner) => {
                    self.function.virtual_regs[stand_in.virtual_index()].constant = Some(maker);
                    self.program.loop_constants.push((stand_in, inner));
                }
                None => self.make(maker, stand_in, user),
            }
        }
        if !is_consumed {
            let inst = self.next_inst();
            self.program.seen[constant.virtual_index()] = Seen { inst, stand_in, kept_in, ..seen };
        }
        stand_in
    }

    #[inline(always)]
    fn record(&mut self, inst: &Inst) {
        let (index, info) = (self.next_inst(), self.program.info(inst));
        self.append(inst);
        if inst.opcode == Opcode::COPY {
            let [to, from, ..] = inst.regs;
            self.read(from, index, Usage::USE, to);
            self.write(to, index, Usage::DEF, from);
            if to.is_virtual() && from.is_virtual() {
                self.program.joins.push(index);
            }
        } else if info.is_unconstrained && inst.extra == 0 {
            let [first, second, third, fourth, base, scaled] = inst.regs;
            if info.results == 0 {
                self.read(first, index, Usage::USE, Reg::NONE);
            }
            self.read(second, index, Usage::USE, Reg::NONE);
            if [third, fourth] != [Reg::NONE; 2] {
                self.read(third, index, Usage::USE, Reg::NONE);
                self.read(fourth, index, Usage::USE, Reg::NONE);
            }
            self.read(base, index, Usage::USE, Reg::NONE);
            self.read(scaled, index, Usage::USE, Reg::NONE);
            if info.results != 0 {
                self.write(first, index, Usage::DEF, Reg::NONE);
            }
        } else {
            self.record_constrained(inst, info, index);
        }
    }

    #[inline(never)]
    fn record_constrained(&mut self, inst: &Inst, info: &InstInfo, index: u32) {
        // If a tied result does not get its operand's register, a copy writes it just before the
        // instruction. So it must not share with any operand that cannot take that one's place.
        let tie = info.tie.map(usize::from);
        let shares = tie.is_some() || info.traits.contains(Traits::PREFERS_TIED);
        let result = tie.unwrap_or(0);
        let first = if shares { inst.regs[result + 1] } else { Reg::NONE };
        let commutes = shares && result == 0 && info.traits.contains(Traits::COMMUTATIVE);
        let second = if commutes { inst.regs[2] } else { Reg::NONE };
        let others = if tie.is_some() { Usage::USE | Usage::LATE } else { Usage::USE };
        let extra = self.function.extra(inst).copied();
        let count = inst.regs.iter().rposition(|&reg| reg != Reg::NONE).map_or(0, |last| last + 1);
        let operands = || inst.regs[..count].iter().zip(&info.roles).enumerate();
        for (position, (&reg, _)) in operands().filter(|(_, (_, role))| **role == Role::Use) {
            if reg == first || position == 2 && reg == second {
                self.read(reg, index, Usage::USE, inst.regs[result]);
            } else {
                self.read(reg, index, others, Reg::NONE);
            }
        }
        for reg in info.uses.iter() {
            self.read_physical(reg, index, others);
        }
        if let Some(extra) = extra {
            self.record_extra(&extra, index);
        }
        for (position, (&reg, &role)) in operands() {
            if role != Role::Use {
                let partner = if position == result { first } else { Reg::NONE };
                self.write(reg, index, def_usage(role), partner);
            }
        }
        self.taken.mark(2 * index + 1, info.defs);
        if tie.is_some() {
            self.program.joins.push(index);
        }
        if info.traits.contains(Traits::CALL) {
            self.last_call = index;
        }
    }

    fn record_extra(&mut self, extra: &Extra, index: u32) {
        for reg in extra.uses.iter() {
            self.read_physical(reg, index, Usage::USE);
        }
        // Here a tied result is early: a copy always fills it from its operand.
        for reads in [true, false] {
            for position in extra.operands.range() {
                let operand = self.function.extra_operands[position];
                match operand.role {
                    Role::Use if reads => self.read(operand.reg, index, Usage::USE, Reg::NONE),
                    Role::Use => {}
                    _ if reads => {}
                    Role::Def => self.write(operand.reg, index, Usage::DEF, Reg::NONE),
                    _ => self.write(operand.reg, index, Usage::DEF | Usage::EARLY, Reg::NONE),
                }
            }
        }
        self.taken.mark(2 * index, extra.early_defs);
        self.taken.mark(2 * index + 1, extra.defs | extra.early_defs);
    }

    #[inline(always)]
    fn read(&mut self, reg: Reg, inst: u32, usage: Usage, partner: Reg) {
        let mention = Mention { reg, inst, usage, partner };
        if reg == Reg::NONE {
            return;
        }
        if reg.is_virtual() {
            self.program.mentions.push(mention);
            let seen = &mut self.program.seen[reg.virtual_index()];
            seen.mention_count += 1;
            if seen.inst <= self.block_start && self.maker(reg).is_none() {
                self.program.exposed.push((self.block, reg));
            }
        } else if reg.is_physical() {
            self.read_physical(reg, inst, usage);
        }
    }

    #[inline]
    fn read_physical(&mut self, reg: Reg, inst: u32, usage: Usage) {
        if !self.function.reserved.contains(reg) {
            let to = Mention { reg, inst, usage, partner: Reg::NONE }.extent().to;
            let so_far = Segment { from: 2 * self.block_start, to };
            self.taken.mark_backwards(so_far, RegSet::EMPTY.with(reg));
        }
    }

    #[inline(always)]
    fn write(&mut self, reg: Reg, inst: u32, usage: Usage, partner: Reg) {
        let mention = Mention { reg, inst, usage, partner };
        if reg.is_virtual() {
            self.program.mentions.push(mention);
            let seen = &mut self.program.seen[reg.virtual_index()];
            seen.mention_count += 1;
            let previous = std::mem::replace(&mut seen.inst, inst + 1);
            if (1..=self.block_start).contains(&previous) {
                self.program.earlier_writes.push((self.program.homes[previous as usize - 1], reg));
            }
        } else if reg.is_physical() {
            self.taken.mark(2 * inst + 1, RegSet::EMPTY.with(reg));
            if usage.contains(Usage::EARLY) {
                self.taken.mark(2 * inst, RegSet::EMPTY.with(reg));
            }
        }
    }
}

fn def_usage(role: Role) -> Usage {
    if role == Role::EarlyDef { Usage::DEF | Usage::EARLY } else { Usage::DEF }
}
