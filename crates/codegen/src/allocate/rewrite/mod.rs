//! Writing the allocated function: registers for operands, and the moves that the pieces of split
//! webs, ties and edges call for.

mod definitions;
mod safepoints;

use cranelift_entity::EntityRef;
use sedge_dag::{Error, Result};

use super::assign::Assignment;
use super::checker::{self, Step, Trace};
use super::moves::{Move, Place, Scratch, Sequencer};
use super::program::{Point, Program, Segment};
use super::roots::Roots;
use super::slots::SpillSlots;
use super::webs::{WebId, Webs};
use crate::mir::{
    Block, Edge, Function, Inst, Machine, Opcode, Reg, RegClass, RegSet, Role, Span, Traits,
};

#[derive(Default)]
pub(super) struct Rewriter {
    slots: SpillSlots,
    sequencer: Sequencer,
    /// What each operand becomes, by [`Reg::index`]. One whose web is split stays virtual.
    replacements: Vec<Reg>,
    /// Stores and reloads, under twice the instruction that they precede, plus one for a reload.
    transfers: Vec<(u32, Move)>,
    /// Moves, with the index of their edge.
    edge_moves: Vec<(u32, Move)>,
    /// For each edge, its part of `edge_moves`.
    moves_of: Vec<Span>,
    /// The edges that need a block of their own, with their sources.
    split_edges: Vec<(Block, usize)>,
    /// Tracked values, each with the index of the first instruction that finds it in its store.
    definitions: Vec<(usize, u32, crate::debug::Store)>,
}

impl Rewriter {
    #[inline(never)]
    pub fn run(
        &mut self,
        program: &Program,
        (webs, roots): (&Webs, &Roots),
        assignment: &Assignment,
        function: &mut Function,
        machine: &dyn Machine,
        verify: bool,
    ) -> Result<()> {
        self.slots.assign(program, webs, assignment, function);
        self.list_replacements(webs, assignment);
        self.sequencer.reset();
        self.transfers.clear();
        self.edge_moves.clear();
        self.split_edges.clear();
        function.insts.clear();
        let trace = verify.then(|| Trace::new(function));
        let mut writer =
            Writer { state: self, program, webs, roots, assignment, function, machine, trace };
        writer.gather_split_webs();
        writer.gather_arguments();
        writer.write_blocks()?;
        writer.mark_definitions();
        if let Some(trace) = writer.trace {
            checker::check(&trace, program, function)?;
        }
        function.blocks.values_mut().for_each(|block| block.params = Span::default());
        function.edges.iter_mut().for_each(|edge| edge.arguments = Span::default());
        Ok(())
    }

    fn list_replacements(&mut self, webs: &Webs, assignment: &Assignment) {
        self.replacements.clear();
        self.replacements.extend(Reg::all_but_virtual());
        self.replacements.extend((0..webs.webs.len()).map(Reg::new_virtual).map(|reg| {
            match assignment.homes[webs.of(reg) as usize].reg {
                Reg::NONE => reg,
                physical => physical,
            }
        }));
    }
}

struct Writer<'a> {
    state: &'a mut Rewriter,
    program: &'a Program,
    webs: &'a Webs,
    roots: &'a Roots,
    assignment: &'a Assignment,
    function: &'a mut Function,
    machine: &'a dyn Machine,
    trace: Option<Trace>,
}

impl Writer<'_> {
    /// The register `reg` or, for `Reg::NONE`, the place of `web` outside registers.
    #[inline]
    fn place(&self, web: WebId, reg: Reg) -> Place {
        if reg != Reg::NONE {
            return Place::Reg(reg);
        }
        match self.function.virtual_regs[web as usize].constant {
            Some(index) => Place::Constant(index),
            None => Place::Slot(self.state.slots.slots[web as usize].expect("the web is spilled")),
        }
    }

    /// The place of any register at `point`.
    #[inline]
    fn place_at(&self, reg: Reg, point: Point) -> Place {
        if !reg.is_virtual() {
            return Place::Reg(reg);
        }
        let web = self.webs.of(reg);
        self.place(web, self.assignment.reg_at(web, point))
    }

    fn web_move(&self, web: WebId, to: Reg, from: Reg) -> Move {
        let data = self.webs.get(web);
        let (to, from) = (self.place(web, to), self.place(web, from));
        Move { to, from, class: data.class, size: data.size }
    }

    /// A move between two registers' places. It fills a slot whole, and reads nothing past one.
    fn transfer(&self, to: (Reg, Place), from: (Reg, Place), width: u8) -> Move {
        let web = |reg: Reg| reg.is_virtual().then(|| self.webs.get(self.webs.of(reg)));
        let size = match (to.1, from.1, web(to.0), web(from.0)) {
            (Place::Slot(_), Place::Slot(_), Some(to), Some(from)) => to.size.min(from.size),
            (Place::Slot(_), _, Some(to), _) => to.size,
            (_, Place::Slot(_), _, Some(from)) => from.size.min(width.max(4)),
            _ => width,
        };
        let class = web(to.0).or(web(from.0)).map_or(RegClass::Int, |web| web.class);
        Move { to: to.1, from: from.1, class, size }
    }

    fn gather_split_webs(&mut self) {
        for (web, home) in (0..).zip(&self.assignment.homes).filter(|(_, home)| home.is_spilled) {
            let stores = !self.webs.get(web).is_constant;
            for piece in &self.assignment.pieces[home.pieces.range()] {
                if piece.loads {
                    let reload = self.web_move(web, piece.reg, Reg::NONE);
                    self.state.transfers.push((piece.segment.from + 1, reload));
                }
                let before = match home.stores_at_definitions {
                    true => piece.last_write.map(|inst| inst + 1),
                    false => piece.ends_unsaved.then_some(piece.segment.to / 2),
                };
                if let Some(inst) = before.filter(|_| stores) {
                    let store = self.web_move(web, Reg::NONE, piece.reg);
                    self.state.transfers.push((2 * inst, store));
                }
            }
            for crossing in &self.assignment.crossings[home.crossings.range()] {
                if crossing.to != Reg::NONE || stores && !home.stores_at_definitions {
                    let step = self.web_move(web, crossing.to, crossing.from);
                    self.state.edge_moves.push((crossing.edge, step));
                }
            }
        }
        self.state.transfers.sort_by_key(|&(key, _)| key);
    }

    /// Adds a move for each argument that is not in its parameter's web, and sorts all by edge.
    fn gather_arguments(&mut self) {
        for arrival in &self.program.arrivals {
            let edge = self.function.edges[arrival.edge as usize];
            let params = self.function.blocks[edge.target].params;
            for (param, argument) in params.range().zip(edge.arguments.range()) {
                let [param, argument] = [param, argument].map(|at| self.function.reg_pool[at]);
                let web = self.webs.of(param);
                if argument == Reg::NONE || self.webs.holds(web, argument) {
                    continue;
                }
                let from =
                    self.place_at(argument, self.program.block(arrival.source).points().to - 1);
                let to = self.place_at(param, self.program.block(edge.target).points().from);
                let also_stores = self.assignment.homes[web as usize].stores_at_definitions
                    && matches!(to, Place::Reg(_));
                let slot = also_stores.then(|| self.place(web, Reg::NONE));
                let width = self.function.virtual_regs[param.virtual_index()].size;
                for to in std::iter::once(to).chain(slot).filter(|&to| to != from) {
                    let step = self.transfer((param, to), (argument, from), width);
                    self.state.edge_moves.push((arrival.edge, step));
                }
            }
        }
        let Rewriter { edge_moves, moves_of, .. } = &mut *self.state;
        edge_moves.sort_by_key(|&(edge, _)| edge);
        moves_of.clear();
        moves_of.resize(self.function.edges.len(), Span::default());
        let mut start = 0;
        for moves in edge_moves.chunk_by(|a, b| a.0 == b.0) {
            let end = start + moves.len() as u32;
            moves_of[moves[0].0 as usize] = Span { start, end };
            start = end;
        }
    }

    /// Whether `edge` has moves that cannot go at the start of its target.
    #[inline]
    fn needs_block(&self, edge: usize) -> bool {
        !self.state.moves_of[edge].is_empty()
            && self.program.arrivals(self.function.edges[edge].target).len() > 1
    }

    /// An edge from `block` whose moves can be made in it, and the instruction that they precede.
    #[inline]
    fn edge_moves_inside(&self, block: Block) -> Option<(u32, usize)> {
        let (line, edges) = (self.program.block(block), self.function.blocks[block].edges);
        let [previous, last] = [2, 1].map(|back| line.insts.end - back);
        let info = |index: u32| self.program.info(&self.program.insts[index as usize]);
        if self.program.insts[last as usize].opcode == Opcode::JUMP {
            return Some((last, edges.start as usize));
        }
        // A move or two that the other edge does not notice cost less than a block and a jump.
        // They go before the comparison, which the processor may join to its branch.
        let is_harmless = |step: &Move| match (step.to, step.from) {
            (Place::Reg(to), from) if step.class == RegClass::Int => {
                let rest = Segment { from: 2 * previous, to: line.points().to };
                let only_compares =
                    info(previous).roles[0] == Role::Use && info(previous).defs.is_empty();
                (matches!(from, Place::Constant(_))
                    || matches!(from, Place::Reg(_)) && only_compares)
                    && !self.assignment.occupancy.free(rest, RegSet::EMPTY.with(to)).is_empty()
            }
            _ => false,
        };
        let is_worthwhile = |&edge: &usize| {
            let moves = &self.state.edge_moves[self.state.moves_of[edge].range()];
            self.needs_block(edge)
                && info(last).traits.contains(Traits::CONDITIONAL_BRANCH)
                && info(previous).traits.contains(Traits::WRITES_FLAGS)
                && (moves.len() as f32) < 6.0 * self.function.edges[edge].probability
                && moves.iter().all(|(_, step)| is_harmless(step))
        };
        edges.range().take(2).find(is_worthwhile).map(|edge| (previous, edge))
    }

    fn write_blocks(&mut self) -> Result<()> {
        let (mut next_transfer, tracks) = (0, self.function.tracking.has_values());
        for (block, line) in (0..).map(Block::new).zip(&self.program.blocks) {
            let start = self.begin_block();
            if let [only] = self.program.arrivals(block) {
                self.write_edge(only.source, only.edge as usize);
            }
            if tracks {
                self.note_parameters(block);
            }
            let edges = self.function.blocks[block].edges;
            let has_moves = self.state.moves_of[edges.range()].iter().any(|m| !m.is_empty());
            let moves_inside = if has_moves { self.edge_moves_inside(block) } else { None };
            let insts = line.insts.range();
            for (index, inst) in (line.insts.start + 1..).zip(&self.program.insts[insts][1..]) {
                while let Some(&(key, step)) = self.state.transfers.get(next_transfer)
                    && key / 2 <= index
                {
                    self.write_move(step);
                    next_transfer += 1;
                }
                if let Some((_, edge)) = moves_inside.filter(|&(before, _)| before == index) {
                    self.write_edge(block, edge);
                    self.state.moves_of[edge] = Span::default();
                }
                if !self.write_simply(inst, index) {
                    self.write_inst(index)?;
                }
                if tracks {
                    self.note_results(inst, index);
                }
            }
            self.function.blocks[block].insts =
                Span { start, end: self.function.insts.len() as u32 };
            for edge in edges.range().filter(|_| has_moves) {
                if self.needs_block(edge) {
                    self.state.split_edges.push((block, edge));
                }
            }
        }
        for index in 0..self.state.split_edges.len() {
            let (source, edge) = self.state.split_edges[index];
            self.split_edge(source, edge);
        }
        Ok(())
    }

    fn begin_block(&mut self) -> u32 {
        if let Some(trace) = &mut self.trace {
            trace.blocks.push(Vec::new());
        }
        self.function.insts.len() as u32
    }

    fn split_edge(&mut self, source: Block, edge: usize) {
        let start = self.begin_block();
        self.write_edge(source, edge);
        let function = &mut *self.function;
        let Edge { target, probability, .. } = function.edges[edge];
        let frequency = function.blocks[source].frequency * probability;
        function.edges[edge].target = function.new_edge_block(start, target, frequency);
    }

    #[inline]
    fn write_edge(&mut self, source: Block, edge: usize) {
        if !self.state.moves_of[edge].is_empty() {
            self.write_edge_moves(source, edge);
        }
    }

    #[inline(never)]
    fn write_edge_moves(&mut self, source: Block, edge: usize) {
        let moves = &self.state.edge_moves[self.state.moves_of[edge].range()];
        let occupancy = &self.assignment.occupancy;
        let taken = occupancy.at(self.program.block(source).points().to - 1)
            | occupancy.at(self.program.block(self.function.edges[edge].target).points().from)
            | self.assignment.untouched;
        let allowed =
            [RegClass::Int, RegClass::Vector, RegClass::Slot].map(|c| self.assignment.allowed(c));
        let scratch = Scratch { free: allowed.map(|regs| regs - taken), allowed };
        self.state.sequencer.order(moves.iter().map(|&(_, step)| step), scratch, self.function);
        for index in 0..self.state.sequencer.steps.len() {
            self.write_move(self.state.sequencer.steps[index]);
        }
    }

    #[inline]
    fn note(&mut self, step: impl FnOnce() -> Step) {
        if let Some(steps) = self.trace.as_mut().and_then(|trace| trace.blocks.last_mut()) {
            steps.push(step());
        }
    }

    #[inline]
    fn write_move(&mut self, step: Move) {
        if step.to != step.from {
            self.note(|| Step::Move(step));
            let inst = step.as_inst(self.function).expect("one end of the move is a register");
            self.function.insts.push(inst);
        }
    }

    /// Writes the instruction if all it takes is to replace its operands, and says whether it did.
    #[inline]
    fn write_simply(&mut self, original: &Inst, index: u32) -> bool {
        let replacements = &self.state.replacements[..];
        if original.opcode == Opcode::COPY {
            let [to, from] = [0, 1].map(|position| replacements[original.regs[position].index()]);
            if !to.is_physical() || !from.is_physical() {
                return false;
            }
            if to != from {
                let (size, location) = (original.width, original.location);
                self.function.insts.push(Inst { location, ..Inst::copy(size, to, from) });
                let (to, from) = (Place::Reg(to), Place::Reg(from));
                self.note(|| Step::Move(Move { to, from, class: RegClass::Int, size }));
            }
            self.note(|| Step::Copy { inst: index, to: Place::Reg(to) });
            return true;
        }
        let mut regs = original.regs;
        for reg in &mut regs {
            *reg = replacements[reg.index()];
            if reg.is_virtual() {
                return false;
            }
        }
        let is_tie_broken = match self.program.info(original).tie {
            None => false,
            Some(0) => regs[0] != regs[1],
            Some(_) => true,
        };
        let has_more = self
            .function
            .extra(original)
            .is_some_and(|more| !more.operands.is_empty() || more.safepoint != 0);
        if is_tie_broken || has_more || matches!(original.opcode, Opcode::UNDEF | Opcode::KEEP) {
            return false;
        }
        self.function.insts.push_mut(*original).regs = regs;
        self.note(|| Step::Inst { inst: index, written: Box::new(Inst { regs, ..*original }) });
        true
    }

    #[inline(never)]
    fn write_inst(&mut self, index: u32) -> Result<()> {
        let original = &self.program.insts[index as usize];
        let info = self.program.info(original);
        if original.opcode == Opcode::COPY {
            let [to, from] = [(0, 1), (1, 0)].map(|(position, phase)| {
                let reg = original.regs[position];
                (reg, self.place_at(reg, 2 * index + phase))
            });
            let count = self.function.insts.len();
            self.write_move(self.transfer(to, from, original.width));
            if let Some(written) = self.function.insts.get_mut(count) {
                written.location = original.location;
            }
            self.note(|| Step::Copy { inst: index, to: to.1 });
            return Ok(());
        } else if original.opcode == Opcode::KEEP {
            let (reg, place) = (original.regs[0], self.place_at(original.regs[0], 2 * index));
            self.note(|| Step::Holds { reg, place });
            return Ok(());
        }

        let mut inst = *original;
        let mut in_slot = 0u8;
        for (position, reg) in inst.regs.iter_mut().enumerate().filter(|(_, reg)| reg.is_virtual())
        {
            let point = 2 * index + Point::from(info.roles[position] != Role::Use);
            match self.assignment.reg_at(self.webs.of(*reg), point) {
                Reg::NONE => in_slot |= 1 << position,
                physical => *reg = physical,
            }
        }
        if in_slot != 0 && original.opcode != Opcode::UNDEF {
            inst = self.use_slots(inst, in_slot, index)?;
        }
        let info = self.program.info(&inst);
        if let Some(result) = info.tie.map(usize::from)
            && inst.regs[result] != inst.regs[result + 1]
        {
            if result == 0
                && info.traits.contains(Traits::COMMUTATIVE)
                && inst.regs[0] == inst.regs[2]
            {
                inst.regs.swap(1, 2);
            } else {
                let [to, from] = [result, result + 1].map(|at| Place::Reg(inst.regs[at]));
                self.write_tie(original.regs[result], to, from, inst.width);
                inst.regs[result + 1] = inst.regs[result];
            }
        }
        if let Some(extra) = self.function.extra(&inst) {
            self.write_extra_operands(extra.operands, index);
        }
        let safepoint = self.function.safepoint_index(&inst);
        safepoint.map_or(Ok(()), |safepoint| self.report_roots(index, safepoint))?;
        self.note(|| Step::Inst { inst: index, written: Box::new(inst) });
        if inst.opcode != Opcode::UNDEF {
            self.function.insts.push(inst);
        }
        safepoint.map_or(Ok(()), |safepoint| self.report_recorded(index, safepoint))
    }

    /// Copies an operand to the register of the `result` that it is tied to.
    fn write_tie(&mut self, result: Reg, to: Place, from: Place, width: u8) {
        let own = result.is_virtual().then(|| self.function.virtual_regs[result.virtual_index()]);
        let size = own.map_or(width, |own| own.size);
        self.write_move(Move { to, from, class: own.map_or(RegClass::Int, |own| own.class), size });
    }

    /// `inst`, whose operands in the mask `in_slot` are still virtual, taking them from their slots.
    #[cold]
    fn use_slots(&mut self, mut inst: Inst, mut in_slot: u8, index: u32) -> Result<Inst> {
        let info = self.program.info(&inst);
        if info.roles[0] == Role::TiedDef
            && !info.traits.contains(Traits::COMMUTATIVE)
            && in_slot & 0b11 == 0b10
        {
            let result = self.program.insts[index as usize].regs[0];
            let to = (result, Place::Reg(inst.regs[0]));
            let from = (inst.regs[1], self.place_at(inst.regs[1], 2 * index));
            self.write_move(self.transfer(to, from, u8::MAX));
            inst.regs[1] = inst.regs[0];
            in_slot &= !0b10;
        }
        if in_slot == 0 {
            return Ok(inst);
        }
        let web = self.webs.of(inst.regs[in_slot.trailing_zeros() as usize]);
        let folded = match self.place(web, Reg::NONE) {
            Place::Slot(slot) => {
                self.machine.fold_slot(&inst, in_slot, slot, self.webs.get(web).size)
            }
            _ => None,
        };
        folded.ok_or_else(|| Error::Internal(format!("{} cannot use a slot in place", info.name)))
    }

    fn write_extra_operands(&mut self, operands: Span, index: u32) {
        let mut tied = None;
        for position in operands.range() {
            let operand = self.function.extra_operands[position];
            let place =
                self.place_at(operand.reg, 2 * index + Point::from(operand.role != Role::Use));
            let Place::Reg(mut reg) = place else { continue };
            if let Some((result, to)) = tied.take() {
                self.write_tie(result, Place::Reg(to), place, 8);
                reg = to;
            }
            if operand.role == Role::TiedDef {
                tied = Some((operand.reg, reg));
            }
            self.function.extra_operands[position].reg = reg;
        }
    }
}
