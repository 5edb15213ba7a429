//! Carrying the scopes, variables and notes of an old graph over to the new one.
//!
//! A block's notes are made anew as the copier passes their places, so a block that is copied
//! twice has them twice. Those of a block whose nodes are moved elsewhere are lost.

use cranelift_entity::EntityRef;

use super::{Copier, Status};
use crate::debug::{Fragment, Home, Operand, Scope, Step};
use crate::{Block, Graph, Location, Slot, SourceLocation, Value, Variable};

/// The notes that are yet to be carried over, of the old block that is being copied.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    block: Block,
    next: usize,
    /// The position of that note, or the greatest number.
    pub before: u32,
    /// Where the old graph's variables start among the new one's, if they are there.
    first_variable: Option<u32>,
}

impl Pending {
    /// Adds all that has no position from `old` to `new`, whose slots from `first_slot` on are its
    /// slots. For the body of another function, `call` is where that is called.
    pub fn start(old: &Graph, new: &mut Graph, first_slot: u32, call: Option<Location>) -> Self {
        let none = Self { block: Block::ENTRY, next: 0, before: u32::MAX, first_variable: None };
        let call = call.map(|call| new.place(call));
        let (old_map, map) = (&old.source, &mut new.source);
        let (first_scope, first_variable) = (map.scopes.len() as u32, map.variables.len() as u32);
        let is_kept = !old_map.scopes.is_empty() && (call.is_none() || first_scope != 0);
        let moved = |place: SourceLocation| match is_kept {
            true => SourceLocation { scope: place.scope + first_scope, ..place },
            false => SourceLocation { scope: call.map_or(0, |call| call.scope), ..place },
        };
        new.source_locations.extend(old.source_locations.iter().copied().map(moved));
        if !is_kept {
            return none;
        }
        map.scopes.extend(old_map.scopes.iter().map(|scope| Scope {
            parent: scope.parent + first_scope,
            call: scope.call.map(moved),
            ..*scope
        }));
        if let Some(place) = call {
            let root = &mut map.scopes[first_scope as usize];
            (root.parent, root.call) = (place.scope, call);
        }
        map.variables.extend(old_map.variables.iter().map(|variable| crate::debug::Variable {
            scope: variable.scope + first_scope,
            ..*variable
        }));
        map.homes.extend(old_map.homes.iter().map(|home| Home {
            variable: home.variable + first_variable,
            slot: Slot::from_u32(home.slot.as_u32() + first_slot),
            ..*home
        }));
        Self { first_variable: Some(first_variable), ..none }
    }
}

impl Copier<'_, '_> {
    /// Says that a variable of the placement is a part of one of the source.
    pub fn name_variable(&mut self, variable: Variable, named: u32, fragment: Fragment) {
        let names = &mut self.state.names;
        names.resize(names.len().max(variable.index() + 1), None);
        names[variable.index()] = Some((named, fragment));
    }

    /// Says what each old slot has become, if the pass does not keep their numbers.
    pub fn renumber_slots(&mut self, slots: &[Option<Slot>]) {
        if self.old.source.variables.is_empty() {
            return;
        }
        self.state.slots.extend_from_slice(slots);
        let homes = &mut self.builder.graph.source.homes;
        homes.retain_mut(|home| slots[home.slot.index()].map(|slot| home.slot = slot).is_some());
    }

    #[inline]
    pub(super) fn begin_notes(&mut self, block: Block) {
        if !self.old.source.notes.is_empty() && self.pending.first_variable.is_some() {
            let start = self.old.blocks[block].nodes.start;
            let next = self.old.source.notes.partition_point(|note| note.before.as_u32() < start);
            self.pending = Pending { block, next, ..self.pending };
            self.find_next_note();
        }
    }

    fn find_next_note(&mut self) {
        let (pending, old) = (&mut self.pending, self.old);
        let before = old.source.notes.get(pending.next).map(|note| note.before.as_u32());
        pending.before =
            before.filter(|&it| it < old.blocks[pending.block].nodes.end).unwrap_or(u32::MAX);
    }

    /// Carries over the rest of the block's notes.
    #[inline]
    pub(super) fn end_notes(&mut self) {
        if self.pending.before != u32::MAX {
            self.carry_notes(self.old.terminator(self.pending.block));
        }
    }

    /// Carries over the notes that come before the old `value`, if it is of the current block.
    #[inline(never)]
    pub(super) fn carry_notes(&mut self, value: Value) {
        let old = self.old;
        while self.pending.before <= value.as_u32() && old.home(value) == Some(self.pending.block) {
            let note = old.source.notes[self.pending.next];
            let mut steps = std::mem::take(&mut self.builder.graph.source.steps);
            let find = &mut |operand, out: &mut Vec<_>| {
                self.new_step(operand).map(|step| out.push(step)).is_some()
            };
            let span = old.restate(&old.source.steps[note.steps.range()], find, &mut steps);
            self.builder.graph.source.steps = steps;
            let variable = note.variable + self.pending.first_variable.unwrap_or(0);
            self.builder.note(variable, note.fragment, span);
            self.pending.next += 1;
            self.find_next_note();
        }
    }

    fn new_step(&self, operand: Operand) -> Option<Step<Operand>> {
        match operand {
            Operand::Value(value) if self.state.statuses[value.index()] == Status::Varies => None,
            Operand::Value(value) => self.builder.graph.step_for(self.state.values[value.index()]),
            Operand::Slot(slot, offset) => {
                let slot =
                    self.state.slots.get(slot.index()).map_or(Some(self.slot(slot)), |it| *it);
                Some(Step::Input(Operand::Slot(slot?, offset)))
            }
        }
    }
}
