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
use crate::mir::{Block, Edge, Reg, RegSet, Span};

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

/// What a block is to the web being split, if `serial` is that web's.
#[derive(Clone, Copy, Default)]
struct Visit {
    serial: u32,
    is_live_in: bool,
    /// An index of the parts. A block that the web only passes, with no useful register free, has
    /// none.
    part: u32,
}

#[derive(Default)]
pub(super) struct Regions {
    parts: Vec<Part>,
    visits: Vec<Visit>,
    serial: u32,
    /// The parts that could be entered in the register being tried.
    open: Vec<u32>,
}

impl Regions {
    #[inline]
    fn part(&self, block: Block) -> Option<&Part> {
        let visit = self.visits[block.index()];
        if visit.serial == self.serial { self.parts.get(visit.part as usize) } else { None }
    }

    #[inline]
    fn is_live_in(&self, block: Block) -> bool {
        let visit = self.visits[block.index()];
        visit.serial == self.serial && visit.is_live_in
    }
}

impl Assigner<'_> {
    pub fn split_into_regions(&mut self, web: WebId) -> Result<()> {
        let useful = self.useful_registers(web);
        if useful.is_empty() {
            return self.split_within_blocks(web, true);
        }
        let mut regions = std::mem::take(&mut self.state.regions);
        self.find_parts(web, useful, &mut regions);
        let (mut tried, definition_cost) = (RegSet::EMPTY, self.definition_cost(web));
        for _ in 0..MAX_ROUNDS {
            let Some(reg) = self.most_promising(web, &regions, tried) else { break };
            tried = tried.with(reg);
            self.find_odds(web, &mut regions, reg);
            // If definitions run more often than the register is lost, it is better to store late,
            // and so to hold on to a value even where it is not wanted.
            let holds_on = definition_cost > 1.2 * self.losses(&regions, reg);
            if !self.claim_region(web, &mut regions, reg, holds_on) {
                break;
            }
        }
        let first_piece = self.state.pieces.len();
        self.make_pieces(web, &mut regions)?;
        let late_cost = self.connect_parts(web, &regions, first_piece);
        self.state.homes[web as usize].stores_at_definitions = definition_cost <= late_cost;
        self.state.regions = regions;
        Ok(())
    }

    /// The registers that could bring `web` into some block, as far as its first use there.
    fn useful_registers(&self, web: WebId) -> RegSet {
        let allowed = self.state.allowed_for(self.webs.get(web));
        let (mut useful, mut block_end) = (RegSet::EMPTY, 0);
        for mention in self.webs.mentions(web) {
            if mention.inst >= block_end && !mention.usage.contains(Usage::ON_EDGE) {
                let line = self.program.block(self.program.homes[mention.inst as usize]);
                block_end = line.insts.end;
                if mention.usage.contains(Usage::READ) {
                    let head = Segment { from: line.points().from, to: mention.extent().to };
                    useful |= self.state.occupancy.free(head, allowed);
                }
            }
        }
        useful
    }

    fn find_parts(&mut self, web: WebId, useful: RegSet, regions: &mut Regions) {
        let program = self.program;
        regions.parts.clear();
        regions.visits.resize(regions.visits.len().max(program.blocks.len()), Visit::default());
        regions.serial += 1;
        let (mentions, mut next) = (self.webs.mentions(web), 0);
        let free = |from, to| self.state.occupancy.free(Segment { from, to }, useful);
        // A block that several segments touch is handled with the first of them.
        let (segments, mut unvisited) = (self.webs.segments(web), 0);
        for (index, segment) in segments.iter().enumerate() {
            let [first, last] =
                [segment.from, segment.to - 1].map(|at| program.homes[at as usize / 2].index());
            for block in (first.max(unvisited)..=last).map(Block::new) {
                let (line, Segment { from, to }) =
                    (program.block(block), program.block(block).points());
                let mut part = Part { block, frequency: line.frequency, ..Part::default() };
                if let Some(param) = mentions.get(next).filter(|m| m.inst == line.insts.start) {
                    (part.param, next) = (param.reg, next + 1);
                }
                let count = mentions[next..].iter().take_while(|m| m.inst < line.insts.end).count();
                let inside = &mentions[next..next + count];
                part.mentions = Span { start: next as u32, end: (next + count) as u32 };
                next += count;
                part.is_live_out = segment.to >= to
                    || segments[index..].iter().take_while(|it| it.from < to).any(|it| it.to >= to);
                // A parameter may be dead, and its web live again further down.
                let is_live_in = segment.from <= from
                    && inside.first().map_or(part.is_live_out, |m| m.usage.contains(Usage::READ));
                if is_live_in && !line.is_sealed {
                    part.head = free(from, inside.first().map_or(to, |first| first.extent().to));
                }
                if part.is_live_out {
                    part.tail =
                        inside.last().map_or(part.head, |last| free(last.extent().from, to));
                }
                let matters = count > 0 || part.param != Reg::NONE || !part.head.is_empty();
                let number = if matters { regions.parts.len() as u32 } else { u32::MAX };
                regions.visits[block.index()] =
                    Visit { serial: regions.serial, is_live_in, part: number };
                regions.parts.extend(matters.then_some(part));
            }
            self.budget = self.budget.saturating_sub(last - first + 1);
            unvisited = last + 1;
        }
    }

    /// The register, not yet tried, that is free along most of the ways to mentions that still
    /// need a reload; or none if those are not worth another round.
    fn most_promising(&self, web: WebId, regions: &Regions, tried: RegSet) -> Option<Reg> {
        let mentioned = || regions.parts.iter().filter(|part| !part.mentions.is_empty());
        let (mut useful, mut at_stake, mut hottest) = (RegSet::EMPTY, 0.0, 0.0f32);
        for part in mentioned().filter(|it| it.entry == Reg::NONE && !(it.head - tried).is_empty())
        {
            (useful, at_stake) = (useful | (part.head - tried), at_stake + part.frequency);
            hottest = hottest.max(part.frequency);
        }
        if at_stake < 0.04 * self.webs.get(web).weight && !tried.is_empty() {
            return None;
        }
        let mut scores = [0.0f32; Reg::PHYSICAL_COUNT];
        let mut reward = |regs: RegSet, gain: f32| {
            (regs & useful).iter().for_each(|reg| scores[reg.number() as usize] += gain);
        };
        for part in mentioned() {
            reward(
                if part.entry == Reg::NONE { part.head } else { RegSet::EMPTY },
                2.0 * part.frequency,
            );
            reward(if part.exit == Reg::NONE { part.tail } else { RegSet::EMPTY }, part.frequency);
        }
        if useful.len() > 1 {
            // Neighbouring blocks tend to have the same registers free, and are counted together.
            let (mut free, mut gain) = (useful, 0.0);
            for part in
                regions.parts.iter().filter(|it| it.mentions.is_empty() && it.entry == Reg::NONE)
            {
                if part.head & useful != free {
                    reward(if free == useful { RegSet::EMPTY } else { free }, gain);
                    (free, gain) = (part.head & useful, 0.0);
                }
                gain += 0.5 * part.frequency.min(hottest);
            }
            reward(if free == useful { RegSet::EMPTY } else { free }, gain);
            for mention in self.webs.mentions(web) {
                let reg = self.partner_reg(mention);
                if reg.is_physical() {
                    reward(RegSet::EMPTY.with(reg), 0.1 * self.program.frequency(mention.inst));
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

    /// Finds the odds for `reg` at each part. Only those of blocks that the web could pass in that
    /// register depend on others.
    fn find_odds(&self, web: WebId, regions: &mut Regions, reg: Reg) {
        regions.open.clear();
        for (index, part) in (0..).zip(&mut regions.parts) {
            let known = |has_reg: bool, free: RegSet| match free.contains(reg) {
                _ if has_reg => Odds::YES,
                true if part.mentions.is_empty() => Odds::default(),
                true => Odds::YES,
                false => Odds::NO,
            };
            part.there_at_exit = known(part.exit != Reg::NONE, part.tail);
            part.wanted_at_entry = known(part.entry != Reg::NONE, part.head);
            if part.entry == Reg::NONE && part.head.contains(reg) {
                regions.open.push(index);
            }
        }
        if self.sweep_forward(web, regions) {
            self.sweep_forward(web, regions);
        }
        if self.sweep_backward(regions) {
            self.sweep_backward(regions);
        }
    }

    /// Finds the odds that the value is still there. Says whether another sweep would know more.
    fn sweep_forward(&self, web: WebId, regions: &mut Regions) -> bool {
        let mut is_premature = false;
        for position in 0..regions.open.len() {
            let index = regions.open[position] as usize;
            let Part { block, frequency, param, .. } = regions.parts[index];
            let mut there = Odds::default();
            for arrival in self.program.arrivals(block) {
                let odds = match regions.part(arrival.source) {
                    // Where it arrives from another web, a move is needed either way.
                    _ if self.defines_on_edge(web, param, arrival.edge) => Odds::YES,
                    Some(from) if from.block >= block => {
                        is_premature |= from.there_at_exit.decided == 0.0;
                        from.there_at_exit.eventually()
                    }
                    Some(from) => from.there_at_exit,
                    None => Odds::NO,
                };
                there.add(odds, arrival.frequency / frequency);
            }
            let part = &mut regions.parts[index];
            part.there_at_entry = there.chance();
            if part.mentions.is_empty() {
                part.there_at_exit = there;
            }
        }
        is_premature
    }

    /// Finds the odds that the value is wanted. Says whether another sweep would know more.
    fn sweep_backward(&self, regions: &mut Regions) -> bool {
        let mut is_premature = false;
        for position in (0..regions.open.len()).rev() {
            let index = regions.open[position] as usize;
            let Part { block, mentions, .. } = regions.parts[index];
            if !mentions.is_empty() {
                continue;
            }
            let mut wanted = Odds::default();
            for edge in self.function.edges_from(block) {
                let odds = match regions.part(edge.target) {
                    Some(to) if to.block <= block => {
                        is_premature |= to.wanted_at_entry.decided == 0.0;
                        to.wanted_at_entry.eventually()
                    }
                    Some(to) => to.wanted_at_entry,
                    None => Odds::NO,
                };
                wanted.add(odds, edge.probability);
            }
            regions.parts[index].wanted_at_entry = wanted;
        }
        is_premature
    }

    /// How often the value, if kept in `reg` for as long as possible, would have to leave it alive.
    fn losses(&self, regions: &Regions, reg: Reg) -> f32 {
        let is_short = |block| {
            regions.is_live_in(block) && regions.part(block).is_none_or(|it| !it.head.contains(reg))
        };
        let holding = regions.parts.iter().filter(|part| part.there_at_exit.holds > 0.0);
        let lost = |part: &Part| {
            let edges = self.function.edges_from(part.block).iter();
            let share: f32 = edges.filter(|it| is_short(it.target)).map(|it| it.probability).sum();
            share * part.frequency * part.there_at_exit.chance()
        };
        holding.map(lost).sum()
    }

    /// Puts `web` in `reg` at each border that has no register yet, where that pays. Says whether
    /// there was any.
    fn claim_region(&self, web: WebId, regions: &mut Regions, reg: Reg, holds_on: bool) -> bool {
        let mut claimed = false;
        for &index in &regions.open {
            let part = &mut regions.parts[index as usize];
            let odds = part.there_at_entry + part.wanted_at_entry.chance();
            if odds > 1.0 + MARGIN || holds_on && part.there_at_entry > 1.0 - MARGIN {
                (part.entry, claimed) = (reg, true);
                if part.mentions.is_empty() {
                    part.exit = reg;
                }
            }
        }
        for index in 0..regions.parts.len() {
            let part = &regions.parts[index];
            if part.mentions.is_empty() || part.exit != Reg::NONE || !part.tail.contains(reg) {
                continue;
            }
            // An argument for another web's parameter is best handed over in a register too.
            let goes_on = |edge: &Edge| match regions.is_live_in(edge.target) {
                true => regions.part(edge.target).is_some_and(|next| next.entry != Reg::NONE),
                false => {
                    let arguments = &self.function.reg_pool[edge.arguments.range()];
                    arguments.iter().take(64).any(|&argument| self.webs.holds(web, argument))
                }
            };
            if holds_on || self.function.edges_from(part.block).iter().any(goes_on) {
                regions.parts[index].exit = reg;
            }
        }
        claimed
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

    /// Notes each edge on which the web changes place. Gives the cost of storing it wherever it
    /// leaves a register.
    fn connect_parts(&mut self, web: WebId, regions: &Regions, first_piece: usize) -> f32 {
        let start = self.state.crossings.len() as u32;
        let mut late_cost = 0.0;
        for part in regions.parts.iter().filter(|part| part.entry != Reg::NONE) {
            for arrival in self.program.arrivals(part.block) {
                let from = regions.part(arrival.source).map_or(Reg::NONE, |source| source.exit);
                if from != part.entry && !self.defines_on_edge(web, part.param, arrival.edge) {
                    self.state.crossings.push(Crossing {
                        edge: arrival.edge,
                        from,
                        to: part.entry,
                    });
                }
            }
        }
        for part in regions.parts.iter().filter(|part| part.exit != Reg::NONE) {
            let edges = self.function.blocks[part.block].edges;
            for (edge, data) in (edges.start..).zip(&self.function.edges[edges.range()]) {
                let (entry, param) = regions
                    .part(data.target)
                    .map_or((Reg::NONE, Reg::NONE), |to| (to.entry, to.param));
                if entry == Reg::NONE
                    && regions.is_live_in(data.target)
                    && !self.defines_on_edge(web, param, edge)
                {
                    let is_sealed = self.program.block(data.target).is_sealed;
                    late_cost += if is_sealed { f32::INFINITY } else { STORE_SIZE_COST };
                    late_cost += part.frequency * data.probability;
                    self.state.crossings.push(Crossing { edge, from: part.exit, to: Reg::NONE });
                }
            }
        }
        for piece in self.state.pieces[first_piece..].iter().filter(|piece| piece.ends_unsaved) {
            late_cost += self.program.frequency(piece.segment.from / 2) + STORE_SIZE_COST;
        }
        let end = self.state.crossings.len() as u32;
        self.state.homes[web as usize].crossings = Span { start, end };
        late_cost
    }
}
