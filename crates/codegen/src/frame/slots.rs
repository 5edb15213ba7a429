//! Gives each slot that the code mentions its offset in the area of locals.
//!
//! From the top down, the area holds the canary, the guarded buffers, and then the rest, with the
//! slots that are mentioned most for their size nearest to the register that they are reached from.
//! The records of handlers lie lowest of all.

use cranelift_entity::EntityRef;
use sedge_dag::{Graph, Slot};

use super::lifetimes::Lifetimes;
use crate::mir::Function;

#[derive(Clone, Copy, Default)]
struct Entry {
    mentions: u32,
    /// The slot whose memory this one borrows.
    host: Option<Slot>,
    offset: u64,
}

/// The size of an area of the frame, and the alignment that its lowest address needs.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub size: u64,
    pub align: u64,
}

/// The offsets of one function's slots. Its memory is reused.
#[derive(Default)]
pub(super) struct SlotLayout {
    entries: Vec<Entry>,
    /// The slots that have memory of their own, each after the key that orders them.
    order: Vec<(u64, Slot)>,
    guests: Vec<(Slot, Slot)>,
    lifetimes: Lifetimes,
}

impl SlotLayout {
    pub(super) fn reset(&mut self, slot_count: usize) {
        self.entries.clear();
        self.entries.resize(slot_count, Entry::default());
    }

    #[inline]
    pub(super) fn mention(&mut self, slot: Slot) {
        self.entries[slot.index()].mentions += 1;
    }

    /// Lets slots with disjoint lifetimes use the same memory.
    pub(super) fn share(&mut self, graph: &Graph, function: &mut Function) {
        let is_wanted = |slot: Slot| self.entries[slot.index()].mentions > 0;
        let share = |guest, host| self.guests.push((guest, host));
        self.lifetimes.find_sharing(graph, &function.lifetime_markers, is_wanted, share);
        for (guest, host) in self.guests.drain(..) {
            self.entries[guest.index()].host = Some(host);
            self.entries[host.index()].mentions += self.entries[guest.index()].mentions;
            let (guest, host) = (function.slots[guest], &mut function.slots[host]);
            host.align = host.align.max(guest.align);
            host.is_guarded |= guest.is_guarded;
        }
    }

    /// Lays the slots out above `below`, and gives the extent of both. The code reaches them from
    /// the top if `from_top`, and else from the bottom.
    pub(super) fn place(&mut self, function: &Function, below: Extent, from_top: bool) -> Extent {
        self.order.clear();
        for ((slot, data), entry) in function.slots.iter().zip(&self.entries) {
            if function.runtime.handler_records == Some(slot) {
                self.order.push((0, slot));
            } else if entry.mentions > 0 && entry.host.is_none() {
                let tier = match function.frame.canary {
                    Some(canary) if canary == slot => 2,
                    Some(_) => u64::from(data.is_guarded),
                    None => 0,
                };
                // Coarse steps keep slots of one size together, which saves padding.
                let density = (u64::from(entry.mentions) << 24) / data.size.max(8);
                let heat = u64::from((density + 1).ilog2());
                let height = if from_top { heat } else { 64 - heat };
                self.order
                    .push((tier << 16 | height << 8 | u64::from(data.align.leading_zeros()), slot));
            }
        }
        self.order.sort_unstable();

        let mut extent = below;
        for &(_, slot) in &self.order {
            let data = &function.slots[slot];
            let align = data.align.max(1);
            let offset = extent.size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
            self.entries[slot.index()].offset = offset;
            // Even an empty slot has an address of its own.
            extent.size = offset.saturating_add(data.size.max(1));
            extent.align = extent.align.max(align);
        }
        extent
    }

    /// Whether `slot` has any memory.
    pub(super) fn is_placed(&self, slot: Slot) -> bool {
        self.entries[slot.index()].mentions > 0
    }

    /// How far `slot` lies above the bottom of the frame.
    #[inline]
    pub(super) fn offset(&self, slot: Slot) -> u64 {
        self.entries[self.entries[slot.index()].host.unwrap_or(slot).index()].offset
    }
}
