//! Splitting across blocks: choosing the block borders at which a web is in a register.
//!
//! For one register at a time, two sweeps find at each border the odds that the value is *still
//! there* (no block since its last mention was short of that register) and the odds that it is
//! *wanted* there (a mention comes before any such block). Keeping it costs a reload on the paths
//! where it is not still there; dropping it costs one on the paths where it is wanted. So it stays
//! when the two odds add up to more than one. This alone saves around cold calls, clears out of
//! loops that do not use the value, and hoists reloads and constants out of those that do.

use cranelift_entity::EntityRef;
use sedge_dag::Result;

use super::assign::{Assigner, Crossing, Piece};
use super::clusters::Borders;
use super::program::{Segment, Usage};
use super::webs::WebId;
use crate::mir::{Block, Reg, RegSet, Span};

/// How many registers one web may take across blocks.
const MAX_ROUNDS: usize = 3;
/// The margin by which odds must differ to count.
const MARGIN: f32 = 0.02;
/// What a store costs in size, on the scale of frequencies.
const STORE_SIZE_COST: f32 = 0.01;

/// The weights of the paths on which something holds, and of those on which it is decided at all.
#[derive(Clone, Copy, Default)]
struct Odds {
    holds: f32,
    decided: f32,
}

impl Odds {
    const YES: Self = Self { holds: 1.0, decided: 1.0 };
    const NO: Self = Self { holds: 0.0, decided: 1.0 };

    #[inline]
    fn add(&mut self, other: Self, weight: f32) {
        self.holds += other.holds * weight;
        self.decided += other.decided * weight;
    }

    #[inline]
    fn chance(self) -> f32 {
        if self.decided > 0.0 { self.holds / self.decided } else { 0.0 }
    }

    /// The odds for an edge that closes a cycle: going round again changes nothing in the end.
    #[inline]
    fn eventually(self) -> Self {
        if self.decided > 0.0 { Self { holds: self.chance(), decided: 1.0 } } else { self }
    }
}

/// A web's stay in one block.
#[derive(Clone, Copy, Default)]
struct Part {
    block: Block,
    frequency: f32,
    /// Among the web's mentions, without that of a parameter.
    mentions: Span,
    /// The parameter of this block that belongs to the web.
    param: Reg,
    is_live_in: bool,
    is_live_out: bool,
    /// The registers that are free from the start to the first mention, and from the last mention
    /// to the end; or else throughout. Empty where the web is not live.
    head: RegSet,
    tail: RegSet,
    entry: Reg,
    exit: Reg,
    /// For the register being tried: the odds that the value is there at each end, and is wanted.
    there_at_entry: f32,
    there_at_exit: Odds,
    wanted_at_entry: Odds,
}

#[derive(Default)]
pub(super) struct Regions {
    parts: Vec<Part>,
    /// For each block the index of its part, if that part's block agrees.
    part_of: Vec<u32>,
}

impl Regions {
    #[inline]
    fn part(&self, block: Block) -> Option<&Part> {
        self.parts.get(self.part_of[block.index()] as usize).filter(|part| part.block == block)
    }
}

impl Assigner<'_> {
    pub fn split_into_regions(&mut self, web: WebId) -> Result<()> {
        let mut regions = std::mem::take(&mut self.state.regions);
        self.find_parts(web, &mut regions);
        self.budget = self.budget.saturating_sub(regions.parts.len());
        let mut tried = RegSet::EMPTY;
        for _ in 0..MAX_ROUNDS {
            let Some(reg) = self.most_promising(web, &regions, tried) else { break };
            tried = tried.with(reg);
            if !self.claim_region(web, &mut regions, reg) {
                break;
            }
        }
        let first_piece = self.state.pieces.len();
        self.make_pieces(web, &mut regions)?;
        self.connect_parts(web, &regions, first_piece);
        self.state.regions = regions;
        Ok(())
    }

    fn find_parts(&self, web: WebId, regions: &mut Regions) {
        let (program, parts) = (self.program, &mut regions.parts);
        parts.clear();
        regions.part_of.resize(regions.part_of.len().max(program.blocks.len()), 0);
        for segment in self.webs.segments(web) {
            let [first, last] =
                [segment.from, segment.to - 1].map(|at| program.homes[at as usize / 2].index());
            for (block, line) in (first..).map(Block::new).zip(&program.blocks[first..=last]) {
                if parts.last().is_none_or(|part| part.block != block) {
                    regions.part_of[block.index()] = parts.len() as u32;
                    parts.push(Part { block, frequency: line.frequency, ..Part::default() });
                }
                let part = parts.last_mut().expect("one was just pushed");
                part.is_live_in |= segment.from <= line.points().from;
                part.is_live_out |= segment.to >= line.points().to;
            }
        }

        let (mentions, mut next) = (self.webs.mentions(web), 0);
        let allowed = self.state.allowed(self.webs.get(web).class);
        let free = |from, to| self.state.occupancy.free(Segment { from, to }, allowed);
        for part in parts {
            let line = program.block(part.block);
            if let Some(param) = mentions.get(next).filter(|m| m.inst == line.insts.start) {
                part.param = param.reg;
                next += 1;
            }
            let count = mentions[next..].iter().take_while(|m| m.inst < line.insts.end).count();
            part.mentions = Span { start: next as u32, end: (next + count) as u32 };
            let (inside, Segment { from, to }) = (&mentions[next..next + count], line.points());
            next += count;
            // A parameter may be dead, and its web live again further down.
            part.is_live_in &=
                inside.first().map_or(part.is_live_out, |m| m.usage.contains(Usage::READ));
            if part.is_live_in && !line.is_sealed {
                part.head = free(from, inside.first().map_or(to, |first| first.extent().to));
            }
            if part.is_live_out {
                part.tail = inside.last().map_or(part.head, |last| free(last.extent().from, to));
            }
        }
    }

    /// The register, not yet tried, that is free along most of the ways to mentions that still
    /// need a reload; or none if those are not worth another round.
    fn most_promising(&self, web: WebId, regions: &Regions, tried: RegSet) -> Option<Reg> {
        let mut scores = [0.0f32; Reg::PHYSICAL_COUNT];
        let (mut useful, mut at_stake, mut hottest) = (RegSet::EMPTY, 0.0, 0.0f32);
        for part in regions.parts.iter().filter(|part| !part.mentions.is_empty()) {
            let head = if part.entry == Reg::NONE { part.head - tried } else { RegSet::EMPTY };
            let tail = if part.exit == Reg::NONE { part.tail - tried } else { RegSet::EMPTY };
            head.iter().for_each(|reg| scores[reg.number() as usize] += 2.0 * part.frequency);
            tail.iter().for_each(|reg| scores[reg.number() as usize] += part.frequency);
            if !head.is_empty() {
                (useful, at_stake) = (useful | head, at_stake + part.frequency);
                hottest = hottest.max(part.frequency);
            }
        }
        if at_stake < 0.04 * self.webs.get(web).weight && !tried.is_empty() {
            return None;
        }
        if useful.len() > 1 {
            for part in
                regions.parts.iter().filter(|p| p.mentions.is_empty() && p.entry == Reg::NONE)
            {
                let free = part.head & useful;
                if free != useful {
                    let gain = 0.5 * part.frequency.min(hottest);
                    free.iter().for_each(|reg| scores[reg.number() as usize] += gain);
                }
            }
            for mention in self.webs.mentions(web) {
                let reg = self.partner_reg(mention);
                if reg.is_physical() {
                    scores[reg.number() as usize] += 0.1 * self.program.frequency(mention.inst);
                }
            }
        }
        let mut best = (0.0, None);
        for reg in useful.iter() {
            let cost = if self.state.untouched.contains(reg) { 1.0 } else { 0.0 };
            if scores[reg.number() as usize] - cost > best.0 {
                best = (scores[reg.number() as usize] - cost, Some(reg));
            }
        }
        best.1
    }

    /// Puts `web` in `reg` at each border that has no register yet, where that pays. Says whether
    /// there was any.
    fn claim_region(&self, web: WebId, regions: &mut Regions, reg: Reg) -> bool {
        for part in &mut regions.parts {
            (part.there_at_exit, part.wanted_at_entry) = (Odds::default(), Odds::default());
        }
        if self.sweep_forward(web, regions, reg) {
            self.sweep_forward(web, regions, reg);
            self.sweep_backward(regions, reg);
        }
        self.sweep_backward(regions, reg);

        // If definitions run more often than the register is lost, it is better to store late,
        // and so to hold on to a value even where it is not wanted.
        let is_lost = |part: &&Part| part.is_live_in && !part.head.contains(reg);
        let losses: f32 =
            regions.parts.iter().filter(is_lost).map(|p| p.frequency * p.there_at_entry).sum();
        let holds_on = self.definition_cost(web) > 1.2 * losses;

        let mut claimed = false;
        for part in &mut regions.parts {
            let odds = part.there_at_entry + part.wanted_at_entry.chance();
            let stays = odds > 1.0 + MARGIN || holds_on && part.there_at_entry > 1.0 - MARGIN;
            if stays && part.entry == Reg::NONE && part.head.contains(reg) {
                part.entry = reg;
                claimed = true;
            }
        }
        for index in 0..regions.parts.len() {
            let part = &regions.parts[index];
            if part.mentions.is_empty() {
                regions.parts[index].exit = part.entry;
            } else if part.exit == Reg::NONE && part.tail.contains(reg) {
                // An argument for another web's parameter is best handed over in a register too.
                let goes_on = self.function.edges_from(part.block).iter().any(|edge| {
                    let arguments = &self.function.reg_pool[edge.arguments.range()];
                    match regions.part(edge.target).filter(|next| next.is_live_in) {
                        Some(next) => next.entry != Reg::NONE,
                        None => arguments.iter().take(64).any(|&arg| self.webs.holds(web, arg)),
                    }
                });
                if goes_on || holds_on {
                    regions.parts[index].exit = reg;
                }
            }
        }
        claimed
    }

    /// Finds the odds that the value is still in `reg`. Says whether the web lives round a cycle.
    fn sweep_forward(&self, web: WebId, regions: &mut Regions, reg: Reg) -> bool {
        // Where it arrives from another web, a move is needed either way.
        let from_outside = if self.webs.get(web).is_constant { Odds::NO } else { Odds::YES };
        let mut has_cycle = false;
        for index in 0..regions.parts.len() {
            let part = &regions.parts[index];
            let mut there = Odds::default();
            if part.is_live_in {
                let share = 1.0 / part.frequency;
                for arrival in self.program.arrivals(part.block) {
                    let odds = match regions.part(arrival.source).filter(|from| from.is_live_out) {
                        Some(from) if from.block >= part.block => {
                            has_cycle = true;
                            from.there_at_exit.eventually()
                        }
                        Some(from) => from.there_at_exit,
                        None => from_outside,
                    };
                    there.add(odds, arrival.frequency * share);
                }
            }
            let part = &mut regions.parts[index];
            part.there_at_entry = there.chance();
            part.there_at_exit = match part.tail.contains(reg) {
                _ if part.exit != Reg::NONE => Odds::YES,
                true if part.mentions.is_empty() => there,
                true => Odds::YES,
                false => Odds::NO,
            };
        }
        has_cycle
    }

    /// Finds the odds that the value is wanted in `reg`.
    fn sweep_backward(&self, regions: &mut Regions, reg: Reg) {
        for index in (0..regions.parts.len()).rev() {
            let part = &regions.parts[index];
            let mut wanted = Odds::default();
            match part.head.contains(reg) {
                _ if part.entry != Reg::NONE => wanted = Odds::YES,
                true if part.mentions.is_empty() => {
                    for edge in self.function.edges_from(part.block) {
                        let odds = match regions.part(edge.target).filter(|to| to.is_live_in) {
                            Some(to) if to.block <= part.block => to.wanted_at_entry.eventually(),
                            Some(to) => to.wanted_at_entry,
                            None => Odds::NO,
                        };
                        wanted.add(odds, edge.probability);
                    }
                }
                true => wanted = Odds::YES,
                false => wanted = Odds::NO,
            }
            regions.parts[index].wanted_at_entry = wanted;
        }
    }

    /// How many stores it takes to save the value after each block's last definition.
    fn definition_cost(&self, web: WebId) -> f32 {
        let (mut cost, mut counted) = (0.0, None);
        for mention in self.webs.mentions(web) {
            let block = self.program.homes[mention.inst as usize];
            if mention.usage.contains(Usage::ON_EDGE) {
                let arrivals = self.program.arrivals(block).iter();
                let defining = arrivals.filter(|a| self.defines_on_edge(web, mention.reg, a.edge));
                cost += defining.map(|arrival| arrival.frequency + STORE_SIZE_COST).sum::<f32>();
            } else if mention.usage.contains(Usage::WRITE) && counted.replace(block) != Some(block)
            {
                cost += self.program.block(block).frequency + STORE_SIZE_COST;
            }
        }
        cost
    }

    /// Whether `edge` gives `param`, if there is one, a value from outside its `web`.
    #[inline]
    fn defines_on_edge(&self, web: WebId, param: Reg, edge: u32) -> bool {
        param != Reg::NONE && {
            let position = self.webs.param_positions[param.virtual_index()];
            let arguments = self.function.edges[edge as usize].arguments;
            !self.webs.holds(web, self.function.reg_pool[(arguments.start + position) as usize])
        }
    }

    fn make_pieces(&mut self, web: WebId, regions: &mut Regions) -> Result<()> {
        for part in &mut regions.parts {
            if !part.mentions.is_empty() {
                let mentions = &self.webs.mentions(web)[part.mentions.range()];
                let borders =
                    Borders { entry: part.entry, exit: part.exit, is_live_out: part.is_live_out };
                part.exit = self.split_block(web, part.block, mentions, borders)?;
            } else if part.entry != Reg::NONE {
                let segment = self.program.block(part.block).points();
                let reg = part.entry;
                let piece =
                    Piece { segment, reg, loads: false, ends_unsaved: false, last_write: None };
                self.add_piece(web, piece);
            }
        }
        Ok(())
    }

    /// Notes each edge on which the web changes place, and chooses where it is stored.
    fn connect_parts(&mut self, web: WebId, regions: &Regions, first_piece: usize) {
        let start = self.state.crossings.len() as u32;
        let mut late_cost = 0.0;
        for part in regions.parts.iter().filter(|part| part.is_live_in) {
            let is_sealed = self.program.block(part.block).is_sealed;
            for arrival in self.program.arrivals(part.block) {
                let from = regions.part(arrival.source).map_or(Reg::NONE, |source| source.exit);
                if from == part.entry || self.defines_on_edge(web, part.param, arrival.edge) {
                    continue;
                }
                if part.entry == Reg::NONE {
                    late_cost += if is_sealed { f32::INFINITY } else { arrival.frequency };
                    late_cost += STORE_SIZE_COST;
                }
                self.state.crossings.push(Crossing { edge: arrival.edge, from, to: part.entry });
            }
        }
        for piece in self.state.pieces[first_piece..].iter().filter(|piece| piece.ends_unsaved) {
            late_cost += self.program.frequency(piece.segment.from / 2) + STORE_SIZE_COST;
        }
        let stores_at_definitions = self.definition_cost(web) <= late_cost;
        let end = self.state.crossings.len() as u32;
        let home = &mut self.state.homes[web as usize];
        home.crossings = Span { start, end };
        home.stores_at_definitions = stores_at_definitions;
    }
}
