//! Stack slots for spilled webs. Webs of one size whose ranges do not meet share a slot.

use cranelift_entity::packed_option::PackedOption;

use super::assign::Assignment;
use super::occupancy::Occupancy;
use super::program::Program;
use super::webs::{WebId, Webs};
use crate::mir::{Function, RegSet, Slot, SlotData};

/// Slots are shared as registers are, 64 at a time, and this many times at most.
const MAX_ROUNDS: usize = 4;
const MAX_ALIGN: u64 = 16;

#[derive(Default)]
pub(super) struct SpillSlots {
    /// Indexed by web.
    pub slots: Vec<PackedOption<Slot>>,
    occupancy: Occupancy,
    waiting: Vec<WebId>,
}

impl SpillSlots {
    pub fn assign(
        &mut self,
        program: &Program,
        webs: &Webs,
        assignment: &Assignment,
        function: &mut Function,
    ) {
        self.slots.clear();
        self.slots.resize(webs.webs.len(), None.into());
        let needs_slot =
            |&web: &WebId| assignment.homes[web as usize].is_spilled && !webs.get(web).is_constant;
        self.waiting.extend((0..webs.webs.len() as WebId).filter(needs_slot));
        // The frame puts earlier slots nearer, where they take shorter displacements.
        self.waiting.sort_by_key(|&web| std::cmp::Reverse(webs.mentions(web).len()));

        for _ in 0..MAX_ROUNDS {
            if self.waiting.len() > 1 && !function.returns_twice {
                self.share(program, webs, function);
            }
        }
        for web in self.waiting.drain(..) {
            self.slots[web as usize] = new_slot(function, webs.get(web).size).into();
        }
    }

    fn share(&mut self, program: &Program, webs: &Webs, function: &mut Function) {
        self.occupancy.clear();
        self.occupancy.cover(program.point_count());
        self.occupancy.summarize();
        let first = function.slots.len() as u32;
        let mut by_size = [RegSet::EMPTY; 8];
        self.waiting.retain(|&web| {
            let (size, segments) = (webs.get(web).size, webs.segments(web));
            let same_size = &mut by_size[size.ilog2() as usize];
            let made = function.slots.len() as u32 - first;
            let number = match self.occupancy.free_in_all(segments, *same_size).first() {
                Some(free) => u32::from(free.number()),
                None if made == u64::BITS => return true,
                None => new_slot(function, size).as_u32() - first,
            };
            *same_size |= RegSet(1 << number);
            segments.iter().for_each(|&segment| self.occupancy.take(segment, RegSet(1 << number)));
            self.slots[web as usize] = Slot::from_u32(first + number).into();
            false
        });
    }
}

pub(super) fn new_slot(function: &mut Function, size: u8) -> Slot {
    let size = u64::from(size);
    function.slots.push(SlotData { size, align: size.min(MAX_ALIGN), ..SlotData::default() })
}
