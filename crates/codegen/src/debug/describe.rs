//! Finding where each variable is at each instruction of allocated code that has its frame.
//!
//! The blocks are run on symbols until what is known at their entries is settled; where paths meet,
//! only what all agree on is kept. One more run records the stays. A value lasts until its last copy
//! is overwritten, and an argument after that still as its *entry value*.

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use sedge_dag::cfg::Cfg;
use sedge_dag::debug::{CallSite, Fragment, Locator, Stay, Step, Storage};
use sedge_dag::{Graph, Location, Op, Slot, Span, Value};

use super::state::{Cell, State, bit};
use super::{Input, Point, Store, Tracking};
use crate::encode::Encode;
use crate::mir::{Block, Function, Inst, Opcode, Reg, Traits};

/// After this many sweeps, nothing is known at the entry of a block that is still changing.
const MAX_SWEEPS: usize = 8;

/// The pass, with the memory that it reuses from function to function.
#[derive(Default)]
pub struct Describer {
    cfg: Cfg,
    entries: Vec<Option<State>>,
    is_stale: Vec<bool>,
    state: State,
    /// For each note, the first that is equal to it, and the [`bit`]s of its values.
    notes: Vec<(u32, u64)>,
    /// For each scope, one more than its last node that has code; zero if none has.
    scope_ends: Vec<u32>,
    /// For each instruction of a block, the node up to which notes come before it.
    limits: Vec<u32>,
    record: Record,
}

/// What the last run finds.
#[derive(Default)]
struct Record {
    points: Vec<Point>,
    stays: Vec<Stay>,
    calls: Vec<CallSite>,
    /// The notes in force, each with its locator and the position since which it has had that.
    open: Vec<(u32, Option<u32>, u32)>,
    locators: Vec<Locator>,
    locator_numbers: HashMap<Locator, u32>,
    steps: Vec<Step<Storage>>,
}

/// All that a run only reads.
#[derive(Clone, Copy)]
struct Subject<'a> {
    graph: &'a Graph,
    function: &'a Function,
    tracking: &'a Tracking,
    target: &'a dyn Encode,
}

impl Describer {
    /// Numbers the points of `function`, the code of `graph`, and finds its variables' stays.
    pub fn run(&mut self, graph: &Graph, target: &dyn Encode, function: &mut Function) {
        if !function.tracking.is_on {
            return;
        }
        let subject = Subject { graph, function, tracking: &function.tracking, target };
        self.entries.clear();
        self.entries.resize(function.blocks.len(), None);
        self.find_scope_ends(subject);
        self.find_equal_notes(subject);
        if !subject.tracking.notes.is_empty() {
            self.settle(subject);
        }
        self.record.locator_numbers.clear();
        let block_stays: Vec<Span> = (function.blocks.keys())
            .map(|block| {
                let start = self.record.stays.len() as u32;
                self.run_block(subject, block, true);
                Span { start, end: self.record.stays.len() as u32 }
            })
            .collect();
        let homes = graph.source.homes.iter().filter_map(|home| {
            let steps = [Step::Input(Input::Slot(home.slot, home.offset)), Step::LOAD];
            let locator = self.record.locate(subject, &self.state, &steps)?;
            Some(Stay { variable: home.variable, fragment: home.fragment, from: 0, to: 0, locator })
        });
        let homes = homes.collect();

        let (tracking, record) = (&mut function.tracking, &mut self.record);
        (tracking.block_stays, tracking.homes) = (block_stays, homes);
        std::mem::swap(&mut tracking.points, &mut record.points);
        std::mem::swap(&mut tracking.stays, &mut record.stays);
        std::mem::swap(&mut tracking.calls, &mut record.calls);
        std::mem::swap(&mut tracking.locators, &mut record.locators);
        for position in tracking.stays.iter().flat_map(|stay| [stay.from, stay.to]) {
            if let Some(point) = tracking.points.get_mut(position as usize / 2) {
                point.is_border = true;
            }
        }
        let indices = function.blocks.values().flat_map(|block| block.insts.range());
        for (number, index) in (1..).zip(indices) {
            function.insts[index].location = Location(number);
        }
    }

    fn find_scope_ends(&mut self, Subject { graph, function, tracking, .. }: Subject<'_>) {
        let (scopes, ends) = (&graph.source.scopes, &mut self.scope_ends);
        ends.clear();
        ends.resize(scopes.len().max(1), 0);
        let insts = function.blocks.keys().flat_map(|block| function.block_insts(block));
        for node in insts.filter_map(|inst| tracking.node_of(inst)) {
            let end = &mut ends[graph.place(graph.location(node)).scope as usize];
            *end = (*end).max(node.as_u32() + 1);
        }
        for (index, scope) in scopes.iter().enumerate().rev() {
            ends[scope.parent as usize] = ends[scope.parent as usize].max(ends[index]);
        }
        ends[0] = u32::MAX;
    }

    fn find_equal_notes(&mut self, Subject { tracking, .. }: Subject<'_>) {
        let mut firsts = HashMap::with_capacity(tracking.notes.len());
        self.notes.clear();
        self.notes.extend((0..).zip(&tracking.notes).map(|(index, note)| {
            let steps = &tracking.steps[note.steps.range()];
            let bit_of = |step: &Step<Input>| match *step {
                Step::Input(Input::Value(value)) => bit(value),
                _ => 0,
            };
            let first = *firsts.entry((note.variable, note.fragment, steps)).or_insert(index);
            (first, steps.iter().map(bit_of).fold(0, |all, one| all | one))
        }));
    }

    /// Finds what is known at the entry of each block.
    fn settle(&mut self, subject: Subject<'_>) {
        let (function, mut cfg) = (subject.function, std::mem::take(&mut self.cfg));
        cfg.compute(function.blocks.len(), |block| {
            function.edges_from(block).iter().map(|edge| edge.target)
        });
        let first = self.entries[0].insert(State::default());
        for (value, tracked) in (0..).zip(&subject.tracking.values) {
            if tracked.arrival != Reg::NONE {
                first.add(Cell::Register(tracked.arrival), value);
            }
        }
        self.is_stale.clear();
        self.is_stale.resize(function.blocks.len(), false);
        self.is_stale[0] = true;
        for sweep in 0.. {
            if !self.is_stale.contains(&true) {
                break;
            }
            for &block in cfg.reverse_postorder() {
                if !std::mem::take(&mut self.is_stale[block.index()]) {
                    continue;
                }
                self.run_block(subject, block, false);
                self.state.sort();
                for &next in cfg.successors(block) {
                    let entry = &mut self.entries[next.index()];
                    if entry.as_mut().is_none_or(|known| known.meet(&self.state)) {
                        self.is_stale[next.index()] = true;
                        entry.get_or_insert_with(|| self.state.clone());
                        if sweep >= MAX_SWEEPS {
                            *entry = Some(State::default());
                        }
                    }
                }
            }
        }
        self.cfg = cfg;
    }

    /// The notes of `block`. An instruction with no node of its own, or one that only opens the
    /// block, counts as a part of the next.
    fn notes_of(&mut self, subject: Subject<'_>, block: Block) -> std::ops::Range<usize> {
        let (graph, notes) = (subject.graph, &subject.tracking.notes);
        let nodes = graph.blocks.get(block).map_or(Span::default(), |data| data.nodes);
        let mut limit = nodes.end;
        self.limits.clear();
        for inst in subject.function.block_insts(block).iter().rev() {
            let opens =
                |node: &Value| matches!(graph[*node].op, Op::Param | Op::Argument | Op::Project);
            let node = subject.tracking.node_of(inst).filter(|node| !opens(node));
            limit = node.filter(|_| !self.limits.is_empty()).map_or(limit, Value::as_u32);
            self.limits.push(limit);
        }
        let find = |node| notes.partition_point(|note| note.before.as_u32() < node);
        find(nodes.start)..find(nodes.end)
    }

    fn run_block(&mut self, subject: Subject<'_>, block: Block, records: bool) {
        let Subject { graph, function, tracking, .. } = subject;
        let mut notes = self.notes_of(subject, block);
        self.state.set(self.entries[block.index()].as_ref().unwrap_or(&State::default()));
        let (mut last_location, mut latest_node, mut has_new_notes) =
            (Location::default(), 0, true);
        for inst in function.block_insts(block) {
            let (limit, position) =
                (self.limits.pop().unwrap_or(0), 2 * self.record.points.len() as u32);
            let node = tracking.node_of(inst);
            let place = node.map(|node| graph.place(graph.location(node))).unwrap_or_default();
            if place.line != 0 {
                latest_node = node.map_or(0, Value::as_u32);
            }
            // An epilogue has the mark of the exit that it comes before.
            if std::mem::replace(&mut last_location, inst.location) != inst.location {
                self.define_values(subject, inst);
            }
            while !notes.is_empty() && tracking.notes[notes.start].before.as_u32() <= limit {
                let index = notes.next().unwrap_or_default();
                let variable = tracking.notes[index].variable;
                if !graph.source.variables[variable as usize].is_label {
                    self.put_in_force(subject, index, latest_node);
                    has_new_notes = true;
                } else if records {
                    let (fragment, to) =
                        (Fragment::WHOLE, position + 2 + 2 * self.limits.len() as u32);
                    self.record.stays.push(Stay {
                        variable,
                        fragment,
                        from: position,
                        to,
                        locator: 0,
                    });
                }
            }
            if !records {
                self.execute(subject, inst);
                continue;
            }
            self.update(subject, position, std::mem::take(&mut has_new_notes));
            self.execute(subject, inst);
            let traits = subject.target.inst_infos()[inst.opcode.index()].traits;
            if traits.contains(Traits::CALL) {
                self.update(subject, position + 1, false);
            }
            let call = node.filter(|_| traits.intersects(Traits::CALL | Traits::EXIT));
            let call = call.map_or(0, |call| self.describe_call(subject, inst, call));
            self.record.points.push(Point {
                node,
                place,
                block,
                is_border: false,
                is_shared: false,
                call,
            });
        }
        if records {
            self.state.notes.clear();
            self.update(subject, 2 * self.record.points.len() as u32, true);
        } else {
            self.state
                .notes
                .retain(|&note| subject.scope_end(note, &self.scope_ends) > latest_node);
        }
    }

    fn put_in_force(&mut self, subject: Subject<'_>, index: usize, latest_node: u32) {
        let (notes, new) = (&subject.tracking.notes, subject.tracking.notes[index]);
        let is_in_scope = |note: u32| subject.scope_end(note, &self.scope_ends) > latest_node;
        self.state.notes.retain(|&note| {
            let old = &notes[note as usize];
            !(old.variable == new.variable && old.fragment.overlaps(new.fragment))
                && is_in_scope(note)
        });
        if !new.steps.is_empty() && is_in_scope(index as u32) {
            self.state.add_note(self.notes[index].0);
        }
    }

    fn define_values(&mut self, Subject { tracking, .. }: Subject<'_>, inst: &Inst) {
        let Some((_, definitions)) = tracking.mark(inst.location) else { return };
        for &(value, store) in &tracking.definitions[definitions.range()] {
            if tracking.values[value as usize].arrival == Reg::NONE {
                self.state.forget(value);
            }
            match store {
                Store::Register(reg) => self.state.add(Cell::Register(reg), value),
                Store::Slot(slot) => {
                    let cell = tracking.slot_offsets[slot.index()].map(Cell::Slot);
                    cell.into_iter().for_each(|cell| self.state.add(cell, value));
                }
            }
        }
    }

    /// Does to the state what `inst` does to the machine.
    fn execute(&mut self, Subject { function, tracking, target, .. }: Subject<'_>, inst: &Inst) {
        if !tracking.has_values() || inst.opcode == Opcode::UNDEF {
            return;
        }
        let is_in_frame = inst.regs[Inst::BASE..] == [tracking.slot_base, Reg::NONE];
        let cell = |reg: Reg| match reg {
            Reg::MEMORY => is_in_frame.then_some(Cell::Slot(inst.displacement)),
            reg => Some(Cell::Register(reg)),
        };
        if inst.opcode == Opcode::COPY
            && let [Some(to), Some(from)] = [inst.regs[0], inst.regs[1]].map(cell)
        {
            let fits = |value: u32| tracking.values[value as usize].size <= inst.width;
            return self.state.copy(to, from, fits);
        }
        let info = &target.inst_infos()[inst.opcode.index()];
        self.state.clobber(function.written_by(inst, info));
        let is_written = |at: usize| inst.regs[at] == Reg::MEMORY && info.results >> at & 1 != 0;
        if is_in_frame && (info.traits.contains(Traits::SIDE_EFFECT) || (0..2).any(is_written)) {
            self.state.overwrite(Cell::Slot(inst.displacement));
        }
    }

    /// Ends the stays that do not hold at `position`, and begins those that do.
    fn update(&mut self, subject: Subject<'_>, position: u32, has_new_notes: bool) {
        let (state, record) = (&mut self.state, &mut self.record);
        let changed = std::mem::take(&mut state.changed);
        if changed == 0 && !has_new_notes {
            return;
        }
        let notes = &subject.tracking.notes;
        let steps = |note: u32| &subject.tracking.steps[notes[note as usize].steps.range()];
        // Notes keep their order, and new ones come last.
        let (mut kept, mut open) = (0, std::mem::take(&mut record.open));
        open.retain_mut(|(note, locator, from)| {
            let stays = state.notes.get(kept) == Some(note);
            kept += usize::from(stays);
            let new = match stays {
                true if self.notes[*note as usize].1 & changed == 0 => return true,
                true => record.locate(subject, state, steps(*note)),
                false => None,
            };
            if new != *locator {
                let (old, to) = (&notes[*note as usize], position);
                let stay = |locator| Stay {
                    variable: old.variable,
                    fragment: old.fragment,
                    from: *from,
                    to,
                    locator,
                };
                record.stays.extend(locator.filter(|_| *from < to).map(stay));
                (*locator, *from) = (new, position);
            }
            stays
        });
        for &note in &state.notes[kept..] {
            open.push((note, record.locate(subject, state, steps(note)), position));
        }
        record.open = open;
    }

    /// Records what can be said of `inst`, once it has run, if it is the call `node`. Gives
    /// [`Point::call`].
    fn describe_call(&mut self, subject: Subject<'_>, inst: &Inst, node: Value) -> u32 {
        let Subject { graph, function, tracking, target } = subject;
        let is_call = matches!(graph[node].op, Op::Call | Op::Invoke | Op::TailCall)
            && function.extra(inst).is_some_and(|extra| extra.detail == graph[node].detail);
        if !is_call || tracking.notes.is_empty() {
            return 0;
        }
        let is_tail = target.inst_infos()[inst.opcode.index()].traits.contains(Traits::EXIT);
        let nothing = State::default();
        let state = if is_tail { &nothing } else { &self.state };
        let first = tracking.arguments.partition_point(|argument| argument.0 < node);
        let own = tracking.arguments[first..].iter().take_while(|argument| argument.0 == node);
        let arguments = own.filter_map(|&(_, reg, steps)| {
            let locator = self.record.locate(subject, state, &tracking.steps[steps.range()])?;
            Some((target.dwarf_register(reg), locator))
        });
        let arguments: Vec<_> = arguments.collect();
        let callee = &graph[graph.operands(node)[0]];
        let callee = (callee.op == Op::Symbol && callee.bits() == 0).then(|| callee.symbol());
        if !is_tail && (arguments.is_empty() || callee.is_none()) {
            return 0;
        }
        self.record.calls.push(CallSite { label: 0, callee, is_tail, arguments });
        self.record.calls.len() as u32
    }
}

impl Subject<'_> {
    fn scope_end(&self, note: u32, ends: &[u32]) -> u32 {
        let variable = self.tracking.notes[note as usize].variable;
        ends[self.graph.source.variables[variable as usize].scope as usize]
    }

    /// Appends the address that is `offset` from the register that reaches the slots.
    fn push_address(&self, offset: i64, out: &mut Vec<Step<Storage>>) {
        let (base, rule) = (self.tracking.slot_base, self.function.unwind.framed);
        if base == rule.base {
            return out.push(Step::Input(Storage::Frame(offset - i64::from(rule.offset))));
        }
        let base = Storage::Register(self.target.dwarf_register(base));
        out.extend([Step::Input(base), Step::Constant(offset), Step::ADD]);
    }

    fn slot_offset(&self, slot: Slot) -> Option<i64> {
        self.tracking.slot_offsets[slot.index()].map(i64::from)
    }
}

impl Record {
    /// The locator for `steps` in `state`, if all that they need is at hand.
    fn locate(
        &mut self,
        subject: Subject<'_>,
        state: &State,
        steps: &[Step<Input>],
    ) -> Option<u32> {
        let (out, number) = (&mut self.steps, |reg| subject.target.dwarf_register(reg));
        out.clear();
        for step in steps {
            match step.input() {
                Err(same) => out.push(same),
                Ok(Input::Argument(offset)) => out.push(Step::Input(Storage::Frame(offset))),
                Ok(Input::Slot(slot, offset)) => {
                    subject.push_address(subject.slot_offset(slot)?.wrapping_add(offset), out)
                }
                Ok(Input::Value(value)) => {
                    let tracked = subject.tracking.values[value as usize];
                    match state.cell_of(value) {
                        _ if !tracked.is_int && steps.len() > 1 => return None,
                        Some(Cell::Register(reg)) => {
                            out.push(Step::Input(Storage::Register(number(reg))))
                        }
                        Some(Cell::Slot(offset)) => {
                            subject.push_address(offset.into(), out);
                            out.push(Step::LOAD);
                        }
                        None if tracked.is_int && tracked.arrival != Reg::NONE => {
                            out.push(Step::Input(Storage::EntryValue(number(tracked.arrival))))
                        }
                        None => return None,
                    }
                }
            }
        }
        if out.is_empty() {
            return None;
        } else if let Some(&known) = self.locator_numbers.get(&out[..]) {
            return Some(known);
        }
        self.locators.push(out[..].into());
        self.locator_numbers.insert(out[..].into(), self.locators.len() as u32 - 1);
        Some(self.locators.len() as u32 - 1)
    }
}
