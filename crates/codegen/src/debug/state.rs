//! What is known at one point: which tracked values are where, and which notes are in force.

use crate::mir::{Reg, RegSet};

/// The most facts of each kind that are kept, which keeps the work linear.
const CAPACITY: usize = 192;

/// A register, or a spill slot by its displacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cell {
    Slot(i32),
    Register(Reg),
}

#[derive(Clone, Default)]
pub(super) struct State {
    /// Registers and slots, each with a value that it holds.
    registers: Vec<(Reg, u32)>,
    slots: Vec<(i32, u32)>,
    /// At least the registers that hold any.
    occupied: RegSet,
    /// The indices of notes. Of equal ones, it is always the first.
    pub notes: Vec<u32>,
    /// The [`bit`]s of the values that have come or gone since this was last cleared.
    pub changed: u64,
}

/// Stands for `value`, among others, in a quick test.
pub(super) fn bit(value: u32) -> u64 {
    1 << (value % 64)
}

impl State {
    /// The cell that is likeliest to go on holding `value`.
    pub fn cell_of(&self, value: u32) -> Option<Cell> {
        let slot = self.slots.iter().find(|fact| fact.1 == value).map(|fact| Cell::Slot(fact.0));
        slot.or_else(|| {
            self.registers.iter().find(|fact| fact.1 == value).map(|fact| Cell::Register(fact.0))
        })
    }

    pub fn add(&mut self, cell: Cell, value: u32) {
        match cell {
            Cell::Slot(slot) => add_to(&mut self.slots, (slot, value), &mut self.changed),
            Cell::Register(reg) => {
                self.occupied = self.occupied.with(reg);
                add_to(&mut self.registers, (reg, value), &mut self.changed);
            }
        }
    }

    pub fn forget(&mut self, value: u32) {
        self.registers.retain(|fact| fact.1 != value);
        self.slots.retain(|fact| fact.1 != value);
        self.changed |= bit(value);
    }

    #[inline]
    pub fn clobber(&mut self, written: RegSet) {
        if !(written & self.occupied).is_empty() {
            self.occupied = self.occupied - written;
            remove_from(&mut self.registers, |reg| written.contains(reg), &mut self.changed);
        }
    }

    pub fn overwrite(&mut self, cell: Cell) {
        match cell {
            Cell::Slot(slot) => remove_from(&mut self.slots, |it| it == slot, &mut self.changed),
            Cell::Register(reg) => self.clobber(RegSet::EMPTY.with(reg)),
        }
    }

    /// Copies those of the values in `from` that `fit`.
    pub fn copy(&mut self, to: Cell, from: Cell, fit: impl Fn(u32) -> bool) {
        let mut values = smallvec::SmallVec::<[u32; 4]>::new();
        match from {
            _ if to == from => return,
            Cell::Slot(slot) => {
                values.extend(self.slots.iter().filter(|it| it.0 == slot).map(|it| it.1))
            }
            Cell::Register(reg) => {
                values.extend(self.registers.iter().filter(|it| it.0 == reg).map(|it| it.1))
            }
        }
        self.overwrite(to);
        values.into_iter().filter(|&value| fit(value)).for_each(|value| self.add(to, value));
    }

    /// Puts `note` in force, if there is room.
    pub fn add_note(&mut self, note: u32) {
        if self.notes.len() < CAPACITY {
            self.notes.push(note);
        }
    }

    /// Prepares the state for being passed to [`State::meet`].
    pub fn sort(&mut self) {
        self.registers.sort_unstable();
        self.slots.sort_unstable();
        self.notes.sort_unstable();
    }

    /// Keeps only what holds in the sorted `other` too, and says whether that is less than before.
    pub fn meet(&mut self, other: &Self) -> bool {
        let before = self.len();
        self.registers.retain(|fact| other.registers.binary_search(fact).is_ok());
        self.slots.retain(|fact| other.slots.binary_search(fact).is_ok());
        self.notes.retain(|note| other.notes.binary_search(note).is_ok());
        self.len() < before
    }

    /// As `clone_from`, but it keeps the memory.
    pub fn set(&mut self, other: &Self) {
        self.registers.clone_from(&other.registers);
        self.slots.clone_from(&other.slots);
        self.notes.clone_from(&other.notes);
        (self.occupied, self.changed) = (other.occupied, 0);
    }

    fn len(&self) -> usize {
        self.registers.len() + self.slots.len() + self.notes.len()
    }
}

fn add_to<T: PartialEq>(facts: &mut Vec<(T, u32)>, fact: (T, u32), changed: &mut u64) {
    if facts.contains(&fact) {
        return;
    } else if facts.len() == CAPACITY {
        *changed |= bit(facts.remove(0).1);
    }
    *changed |= bit(fact.1);
    facts.push(fact);
}

fn remove_from<T: Copy>(facts: &mut Vec<(T, u32)>, is_lost: impl Fn(T) -> bool, changed: &mut u64) {
    facts.retain(|&(cell, value)| {
        *changed |= if is_lost(cell) { bit(value) } else { 0 };
        !is_lost(cell)
    });
}
