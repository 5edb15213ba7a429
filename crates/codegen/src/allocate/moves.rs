//! Moves between registers, slots and constants, one at a time or all at once.

use super::slots::new_slot;
use crate::mir::{Anchor, Function, Inst, Opcode, Reg, RegClass, RegSet, Slot};

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Place {
    Reg(Reg),
    Slot(Slot),
    /// Nowhere: the function's constant with this index makes it.
    Constant(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub to: Place,
    pub from: Place,
    pub class: RegClass,
    pub size: u8,
}

impl Move {
    /// The one instruction that does this, unless it takes a register in between.
    #[inline]
    pub fn as_inst(self, function: &Function) -> Option<Inst> {
        let with_slot =
            |to, from, slot| Inst::copy(self.size, to, from).with_anchor(Anchor::Slot(slot));
        Some(match (self.to, self.from) {
            (Place::Reg(to), Place::Reg(from)) => Inst::copy(self.size, to, from),
            (Place::Reg(to), Place::Slot(slot)) => with_slot(to, Reg::MEMORY, slot),
            (Place::Slot(slot), Place::Reg(from)) => with_slot(Reg::MEMORY, from, slot),
            (Place::Reg(to), Place::Constant(index)) => {
                let mut maker = function.constants[index as usize];
                maker.regs[0] = to;
                maker
            }
            (Place::Slot(to), Place::Slot(from)) if self.class == RegClass::Slot => {
                let copy = Inst::new(Opcode::COPY_SLOT, self.size, &[]);
                copy.with_anchor(Anchor::Slot(to)).with_immediate(from.as_u32().into())
            }
            _ => return None,
        })
    }
}

/// The registers that a group of moves may use on the way, by class.
#[derive(Clone, Copy)]
pub(super) struct Scratch {
    /// Those that hold nothing, before or after.
    pub free: [RegSet; 3],
    /// Those that may be borrowed and put back.
    pub allowed: [RegSet; 3],
}

/// Orders moves that are meant to happen at once.
#[derive(Default)]
pub(super) struct Sequencer {
    /// The moves that are left, by destination.
    pending: Vec<Pending>,
    ready: Vec<usize>,
    /// The steps so far.
    pub steps: Vec<Move>,
    /// Slots for breaking a cycle and for borrowing a register.
    spare_slots: [Option<Slot>; 2],
}

#[derive(Clone, Copy)]
struct Pending {
    step: Move,
    /// The move whose destination is this one's source.
    overwriter: Option<usize>,
    /// How many moves have yet to read this one's destination.
    readers: u32,
    is_done: bool,
}

/// No register is wider.
const SPARE_SLOT_SIZE: u8 = 64;

impl Sequencer {
    /// Forgets the slots of the previous function.
    pub fn reset(&mut self) {
        self.spare_slots = [None; 2];
    }

    /// Fills `self.steps` with single instructions' worth of moves that have the effect of all
    /// `moves` at once. No two may have the same destination.
    pub fn order(
        &mut self,
        moves: impl Iterator<Item = Move>,
        mut scratch: Scratch,
        function: &mut Function,
    ) {
        self.steps.clear();
        self.pending.clear();
        self.pending.extend(moves.map(|step| Pending {
            step,
            overwriter: None,
            readers: 0,
            is_done: false,
        }));
        self.pending.sort_unstable_by_key(|pending| pending.step.to);
        for index in 0..self.pending.len() {
            let source = self.pending[index].step.from;
            if let Ok(overwriter) = self.pending.binary_search_by_key(&source, |p| p.step.to) {
                self.pending[index].overwriter = Some(overwriter);
                self.pending[overwriter].readers += 1;
            }
        }
        self.ready.extend((0..self.pending.len()).rev().filter(|&i| self.pending[i].readers == 0));
        self.drain(&scratch, function);

        // Only cycles are left. Saving one move's source frees the move that overwrites it.
        for index in 0..self.pending.len() {
            let Pending { step, overwriter: Some(overwriter), is_done: false, .. } =
                self.pending[index]
            else {
                continue;
            };
            let free = scratch.free[step.class as usize];
            let saved = match free.first() {
                Some(reg) => Place::Reg(reg),
                None => Place::Slot(self.spare_slot(0, function)),
            };
            self.emit(Move { to: saved, ..step }, &scratch, function);
            self.pending[index].step.from = saved;
            self.pending[index].overwriter = None;
            self.ready.push(overwriter);
            scratch.free[step.class as usize] = RegSet(free.0 & free.0.wrapping_sub(1));
            self.drain(&scratch, function);
            scratch.free[step.class as usize] = free;
        }
    }

    fn drain(&mut self, scratch: &Scratch, function: &mut Function) {
        while let Some(index) = self.ready.pop() {
            self.pending[index].is_done = true;
            self.emit(self.pending[index].step, scratch, function);
            if let Some(overwriter) = self.pending[index].overwriter {
                self.pending[overwriter].readers -= 1;
                if self.pending[overwriter].readers == 0 {
                    self.ready.push(overwriter);
                }
            }
        }
    }

    fn spare_slot(&mut self, which: usize, function: &mut Function) -> Slot {
        *self.spare_slots[which].get_or_insert_with(|| new_slot(function, SPARE_SLOT_SIZE))
    }

    fn emit(&mut self, step: Move, scratch: &Scratch, function: &mut Function) {
        if step.as_inst(function).is_some() {
            return self.steps.push(step);
        }
        let through = |reg| [Move { to: reg, ..step }, Move { from: reg, ..step }];
        if let Some(reg) = scratch.free[step.class as usize].first() {
            return self.steps.extend(through(Place::Reg(reg)));
        }
        let reg = scratch.allowed[step.class as usize].first().expect("each class has registers");
        let (reg, slot) = (Place::Reg(reg), Place::Slot(self.spare_slot(1, function)));
        let of_class = function.virtual_regs.iter().filter(|other| other.class == step.class);
        let size = match step.class {
            RegClass::Int => 8,
            _ => of_class.map(|other| other.size).max().unwrap_or(step.size),
        };
        self.steps.push(Move { to: slot, from: reg, size, ..step });
        self.steps.extend(through(reg));
        self.steps.push(Move { to: reg, from: slot, size, ..step });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    /// Every way to fill three registers and two slots from one another, with and without scratch.
    #[test]
    fn steps_have_the_effect_of_all_moves_at_once() {
        let mut function = Function::default();
        let regs = (0..3).map(|number| Place::Reg(Reg::physical(number)));
        let slots = [(); 2].map(|()| Place::Slot(new_slot(&mut function, 8)));
        let places: Vec<Place> = regs.chain(slots).collect();
        for (code, free) in (0..5usize.pow(5)).flat_map(|code| [(code, 0), (code, 8)]) {
            let source = |index: usize| places[code / 5usize.pow(index as u32) % 5];
            let moves = (0..5).filter(|&index| places[index] != source(index)).map(|index| Move {
                to: places[index],
                from: source(index),
                class: RegClass::Int,
                size: 8,
            });
            let scratch = Scratch { free: [RegSet(free); 3], allowed: [RegSet(15); 3] };
            let mut sequencer = Sequencer::default();
            sequencer.order(moves, scratch, &mut function);

            let mut contents: HashMap<Place, Place> = places.iter().map(|&p| (p, p)).collect();
            for step in &sequencer.steps {
                assert!(step.as_inst(&function).is_some());
                contents.insert(step.to, contents[&step.from]);
            }
            (0..5).for_each(|index| assert_eq!(contents[&places[index]], source(index)));
        }
    }
}
