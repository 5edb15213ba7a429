//! Handing out registers.
//!
//! Short webs go first, in the order of the line, which packs them into the lowest registers. The
//! rest follow by priority. Since all that matters more is placed by then, a web that does not fit
//! is split once, into the room that is left. Only an instruction that is left without any register
//! evicts, and each eviction makes its victim settle for less, so the process ends.

use sedge_dag::{Error, Result};

use super::Options;
use super::occupancy::Occupancy;
use super::program::{Mention, Point, Program, Segment, Usage};
use super::regions::Regions;
use super::tenants::Tenants;
use super::webs::{Web, WebId, Webs};
use crate::mir::{Function, Machine, Reg, RegClass, RegSet, Span};

/// A web of one segment of at most this many points is short.
const SHORT: u32 = 24;
/// After this many evictions a web is split only within blocks; after one more, at each mention.
const MAX_EVICTIONS: u8 = 6;
/// How many blocks splitting may visit for each instruction, beyond what any function may.
const SPLITTING_BUDGET: (usize, usize) = (48, 1 << 14);

/// Where a web lives.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Home {
    /// The register of a web that is not split, or else `Reg::NONE`.
    pub reg: Reg,
    /// In [`Assignment::pieces`], in order.
    pub pieces: Span,
    /// In [`Assignment::crossings`].
    pub crossings: Span,
    /// Whether the slot is written after each definition, and not when leaving a register.
    pub stores_at_definitions: bool,
    /// Whether any of the web's life is spent outside registers.
    pub is_spilled: bool,
    evictions: u8,
}

/// A stretch of one block for which a split web is in a register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub segment: Segment,
    pub reg: Reg,
    /// Whether the piece starts with a reload.
    pub loads: bool,
    /// Whether the value lives on in the slot, in this block, and may not be there yet.
    pub ends_unsaved: bool,
    /// The last instruction that writes the value, if that outlives the piece.
    pub last_write: Option<u32>,
}

/// A split web's change of place on an edge; `Reg::NONE` is its slot.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crossing {
    pub edge: u32,
    pub from: Reg,
    pub to: Reg,
}

#[derive(Default)]
pub(super) struct Assignment {
    pub occupancy: Occupancy,
    pub homes: Vec<Home>,
    pub pieces: Vec<Piece>,
    pub crossings: Vec<Crossing>,
    /// The registers that may be handed out, by class.
    allowed: [RegSet; 3],
    allowed_for_roots: RegSet,
    allowed_for_wide: RegSet,
    /// The callee-saved registers that nothing uses yet, and so cost a save and a restore.
    pub untouched: RegSet,
    /// For each instruction, one more than the web that is its memory operand, or zero.
    pub memory_users: Vec<WebId>,
    pub regions: Regions,
    tenants: Tenants,
    /// The bits of a priority above those of a web, which sorts faster than a pair.
    queue: Vec<u64>,
    evicted: Vec<WebId>,
}

impl Assignment {
    #[inline(never)]
    pub fn run(
        &mut self,
        program: &Program,
        webs: &Webs,
        function: &Function,
        machine: &dyn Machine,
        options: Options,
    ) -> Result<()> {
        self.homes.clear();
        self.homes.resize(webs.webs.len(), Home::default());
        self.pieces.clear();
        self.crossings.clear();
        self.memory_users.clear();
        self.memory_users.resize(program.insts.len(), 0);
        self.tenants.reset(program.point_count());
        self.evicted.clear();
        self.untouched = function.callee_saved;
        for class in [RegClass::Int, RegClass::Vector] {
            let all = machine.allocatable(class) - function.reserved;
            let is_thinned = options.few_registers && function.extra_operands.is_empty();
            self.allowed[class as usize] = if is_thinned { few_of(all, function) } else { all };
            if class == RegClass::Int {
                let all = all - function.runtime.shunned_by_roots;
                self.allowed_for_roots = if is_thinned { few_of(all, function) } else { all };
            } else {
                let all = all - function.partly_preserved;
                self.allowed_for_wide = if is_thinned { few_of(all, function) } else { all };
            }
        }
        let budget = SPLITTING_BUDGET.0 * program.insts.len() + SPLITTING_BUDGET.1;
        let budget = if options.optimize && webs.is_exact { budget } else { 0 };
        Assigner { state: self, program, webs, function, machine, budget }.run()
    }

    #[inline]
    pub fn allowed(&self, class: RegClass) -> RegSet {
        self.allowed[class as usize]
    }

    /// The registers that `web` may have.
    #[inline]
    pub fn allowed_for(&self, web: &Web) -> RegSet {
        match web {
            Web { is_root: true, .. } => self.allowed_for_roots,
            Web { class: RegClass::Vector, size: 9.., .. } => self.allowed_for_wide,
            _ => self.allowed(web.class),
        }
    }

    /// The register that holds `web` at `point`, or `Reg::NONE`.
    #[inline]
    pub fn reg_at(&self, web: WebId, point: Point) -> Reg {
        let home = &self.homes[web as usize];
        if home.pieces.is_empty() {
            return home.reg;
        }
        let pieces = &self.pieces[home.pieces.range()];
        match pieces.get(pieces.partition_point(|piece| piece.segment.to <= point)) {
            Some(piece) if piece.segment.from <= point => piece.reg,
            _ => Reg::NONE,
        }
    }
}

/// A handful of `all`: enough for any one instruction, with some of each kind.
fn few_of(all: RegSet, function: &Function) -> RegSet {
    const FEW: usize = 6;
    // The lowest is the one that instructions most often demand, and the highest least often.
    let (saved, scratch) = (all & function.callee_saved, all - function.callee_saved);
    let highest = scratch.iter().skip(scratch.len().saturating_sub(3));
    let wanted = scratch.iter().take(1).chain(highest).chain(saved.iter()).chain(all.iter());
    wanted.fold(RegSet::EMPTY, |few, reg| if few.len() < FEW { few.with(reg) } else { few })
}

/// One function's assignment in progress.
pub(super) struct Assigner<'a> {
    pub state: &'a mut Assignment,
    pub program: &'a Program,
    pub webs: &'a Webs,
    pub function: &'a Function,
    pub machine: &'a dyn Machine,
    /// How many more blocks splitting across blocks may visit.
    pub budget: usize,
}

impl Assigner<'_> {
    fn run(&mut self) -> Result<()> {
        let mut queue = std::mem::take(&mut self.state.queue);
        queue.clear();
        self.honour_fixed_partners();
        for &web in &self.webs.in_order {
            let home = &self.state.homes[web as usize];
            if home.reg != Reg::NONE || home.is_spilled {
                continue;
            }
            let data = self.webs.get(web);
            let is_short =
                matches!(self.webs.segments(web), [only] if only.to - only.from <= SHORT);
            if !(is_short
                && !data.is_constant
                && self.assign_whole(web, self.function.callee_saved))
            {
                self.state.homes[web as usize].is_spilled = true;
                if data.class != RegClass::Slot {
                    queue.push(u64::from(self.priority(web).to_bits()) << 32 | u64::from(web));
                }
            }
        }
        queue.sort_unstable();
        while let Some(web) = self.state.evicted.pop().or_else(|| Some(queue.pop()? as WebId)) {
            self.place(web)?;
        }
        self.state.queue = queue;
        Ok(())
    }

    /// Leaves arguments and results in the registers in which they come or go, where nothing hotter
    /// could want those.
    fn honour_fixed_partners(&mut self) {
        for mention in self.program.mentions.iter().filter(|m| m.partner.is_physical()) {
            let web = self.webs.of(mention.reg);
            let (data, segments) = (self.webs.get(web), self.webs.segments(web));
            if self.state.homes[web as usize].reg != Reg::NONE
                || data.is_constant
                || segments.len() > 4
            {
                continue;
            }
            let wanted = self.state.allowed_for(data) & RegSet::EMPTY.with(mention.partner);
            let is_calm = |segment: &Segment| {
                let blocks = [segment.from, segment.to - 1]
                    .map(|point| self.program.homes[point as usize / 2].as_u32() as usize);
                let lines = &self.program.blocks[blocks[0]..=blocks[1]];
                lines.len() <= 16 && lines.iter().all(|line| line.frequency <= data.weight)
            };
            if !self.state.occupancy.free_in_all(segments, wanted).is_empty()
                && segments.iter().all(is_calm)
            {
                self.settle(web, mention.partner);
            }
        }
    }

    /// Higher for webs that save more for the room that they take.
    fn priority(&self, web: WebId) -> f32 {
        let data = self.webs.get(web);
        let length: u32 = self.webs.segments(web).iter().map(|s| s.to - s.from).sum();
        let weight = if data.is_constant { data.weight / 16.0 } else { data.weight };
        weight / ((length + 2 * SHORT) as f32).sqrt()
    }

    fn place(&mut self, web: WebId) -> Result<()> {
        let evictions = self.state.homes[web as usize].evictions;
        let is_hopeful = evictions < MAX_EVICTIONS;
        if is_hopeful && !self.webs.get(web).is_constant && self.assign_whole(web, RegSet::EMPTY) {
            return Ok(());
        }
        let first_piece = self.state.pieces.len() as u32;
        let home = &mut self.state.homes[web as usize];
        (home.is_spilled, home.stores_at_definitions) = (true, true);
        if is_hopeful && self.budget > 0 {
            self.split_into_regions(web)?;
        } else {
            self.split_within_blocks(web, evictions <= MAX_EVICTIONS)?;
        }
        let end = self.state.pieces.len() as u32;
        self.state.homes[web as usize].pieces = Span { start: first_piece, end };
        Ok(())
    }

    /// Gives all of `web` one register, not one of `shunned`, if any is free.
    #[inline]
    fn assign_whole(&mut self, web: WebId, shunned: RegSet) -> bool {
        let allowed = self.state.allowed_for(self.webs.get(web)) - shunned;
        let free = self.state.occupancy.free_in_all(self.webs.segments(web), allowed);
        let Some(reg) = self.choose(free, self.webs.mentions(web)) else { return false };
        self.settle(web, reg);
        true
    }

    #[inline]
    fn settle(&mut self, web: WebId, reg: Reg) {
        for &segment in self.webs.segments(web) {
            self.occupy(web, segment, reg);
        }
        let home = &mut self.state.homes[web as usize];
        (home.reg, home.is_spilled, home.stores_at_definitions) = (reg, false, false);
    }

    /// The best of the `free` registers: one that saves a copy, or else the cheapest.
    #[inline]
    pub fn choose(&self, free: RegSet, mentions: &[Mention]) -> Option<Reg> {
        if free.len() <= 1 {
            return free.first();
        }
        let mut best = (0.0, None);
        for mention in mentions {
            let reg = self.partner_reg(mention);
            if free.contains(reg) && self.program.frequency(mention.inst) > best.0 {
                best = (self.program.frequency(mention.inst), Some(reg));
            }
        }
        best.1
            .or((free - self.function.callee_saved).first())
            .or((free - self.state.untouched).first())
            .or(free.first())
    }

    /// The register in which the partner of `mention` is, if that is known yet.
    #[inline]
    pub fn partner_reg(&self, mention: &Mention) -> Reg {
        if !mention.partner.is_virtual() {
            return mention.partner;
        }
        let point = 2 * mention.inst + Point::from(mention.usage.contains(Usage::READ));
        self.state.reg_at(self.webs.of(mention.partner), point)
    }

    #[inline]
    pub fn occupy(&mut self, web: WebId, segment: Segment, reg: Reg) {
        let state = &mut *self.state;
        state.occupancy.take(segment, RegSet::EMPTY.with(reg));
        state.untouched = state.untouched.without(reg);
        // A web that has a mention at each instruction that it covers is never evicted.
        if segment.to - segment.from >= 2 {
            state.tenants.note(web, segment);
        }
    }

    /// Frees one of the `allowed` registers for instruction `inst`, at the expense of the least
    /// deserving web that merely passes it.
    pub fn evict_at(&mut self, inst: u32, allowed: RegSet) -> Result<Reg> {
        let point = 2 * inst;
        let mut best: Option<(f32, WebId, Reg)> = None;
        self.state.tenants.index();
        for web in self.state.tenants.near(point) {
            let (reg, segments) = (self.state.reg_at(web, point), self.webs.segments(web));
            let covering = segments.get(segments.partition_point(|segment| segment.to <= point));
            let mentions = self.webs.mentions(web);
            if allowed.contains(reg)
                && covering.is_some_and(|segment| segment.from <= point)
                && let Err(following) = mentions.binary_search_by_key(&inst, |m| m.inst)
            {
                // The victim will want its value back about as often as its neighbours run.
                let around =
                    &mentions[following.saturating_sub(1)..mentions.len().min(following + 1)];
                let closeness = |m: &Mention| {
                    self.program.frequency(m.inst) / (m.inst.abs_diff(inst) + 8) as f32
                };
                let evictions = f32::from(self.state.homes[web as usize].evictions);
                let cost = around.iter().map(closeness).sum::<f32>()
                    * (1.0 + evictions)
                    * if self.webs.get(web).is_constant { 0.25 } else { 1.0 };
                if best.is_none_or(|(least, ..)| cost < least) {
                    best = Some((cost, web, reg));
                }
            }
        }
        let Some((_, victim, reg)) = best else {
            return Err(Error::Unsupported(
                "an instruction with more operands than registers".into(),
            ));
        };
        self.release(victim);
        Ok(reg)
    }

    fn release(&mut self, web: WebId) {
        let state = &mut *self.state;
        let home = state.homes[web as usize];
        if home.reg != Reg::NONE {
            for &segment in self.webs.segments(web) {
                state.occupancy.release(segment, RegSet::EMPTY.with(home.reg));
            }
        }
        for piece in &state.pieces[home.pieces.range()] {
            state.occupancy.release(piece.segment, RegSet::EMPTY.with(piece.reg));
        }
        for mention in self.webs.mentions(web) {
            let user = &mut state.memory_users[mention.inst as usize];
            if *user == web + 1 {
                *user = 0;
            }
        }
        state.homes[web as usize] =
            Home { evictions: home.evictions + 1, is_spilled: true, ..Home::default() };
        state.evicted.push(web);
    }
}
