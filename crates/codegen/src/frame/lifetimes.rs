//! Finds the slots that are never in use together, from the graph's lifetime markers.
//!
//! Two slots conflict exactly when one may be in use where the other comes into use. That is solved
//! for a batch of slots at a time, one bit each, and only for a few batches of the largest, so the
//! work is linear in the size of the function.

use cranelift_entity::EntityRef;
use sedge_dag::{Block, Graph, Slot};

/// One bit for each slot of a batch.
type Members = u128;
const BATCH: usize = Members::BITS as usize;
const MAX_BATCHES: usize = 8;
/// Each sweep settles one more level of loops. A batch that has not settled by then shares nothing.
const MAX_SWEEPS: usize = 24;
const UNRANKED: u32 = u32::MAX;

/// A place where a slot comes into use, or goes out of it.
#[derive(Clone, Copy, Debug)]
pub struct LifetimeMarker {
    pub block: Block,
    pub slot: Slot,
    pub is_start: bool,
}

/// The memory that the search reuses from function to function.
#[derive(Default)]
pub(super) struct Lifetimes {
    /// The slots that may share, largest first, and each slot's position among them.
    candidates: Vec<Slot>,
    ranks: Vec<u32>,
    in_use_on_entry: Vec<Members>,
    /// For each slot of the batch, those that may be in use where it starts.
    conflicts: Vec<Members>,
}

impl Lifetimes {
    /// Calls `share(guest, host)` for each wanted slot that can live in a host at least as large.
    /// No host is itself a guest, and the guests of one host do not conflict.
    pub(super) fn find_sharing(
        &mut self,
        graph: &Graph,
        markers: &[LifetimeMarker],
        is_wanted: impl Fn(Slot) -> bool,
        mut share: impl FnMut(Slot, Slot),
    ) {
        self.rank(graph, markers, is_wanted);
        if self.candidates.len() < 2 {
            return;
        }
        for first in (0..self.candidates.len()).step_by(BATCH).take(MAX_BATCHES) {
            if !self.find_conflicts(graph, markers, first) {
                continue;
            }
            let conflicts = &self.conflicts;
            let batch = &self.candidates[first..self.candidates.len().min(first + BATCH)];
            let mut homeless = Members::MAX >> (BATCH - batch.len());
            while homeless != 0 {
                let host = homeless.trailing_zeros() as usize;
                homeless &= homeless - 1;
                let (mut occupants, mut hopefuls): (Members, _) = (1 << host, homeless);
                hopefuls &= !conflicts[host];
                while hopefuls != 0 {
                    let guest = hopefuls.trailing_zeros() as usize;
                    hopefuls &= hopefuls - 1;
                    if conflicts[guest] & occupants == 0 {
                        share(batch[guest], batch[host]);
                        occupants |= 1 << guest;
                        hopefuls &= !conflicts[guest];
                    }
                }
                homeless &= !occupants;
            }
        }
    }

    fn rank(
        &mut self,
        graph: &Graph,
        markers: &[LifetimeMarker],
        is_wanted: impl Fn(Slot) -> bool,
    ) {
        self.candidates.clear();
        self.ranks.clear();
        self.ranks.resize(graph.slots.len(), UNRANKED);
        for marker in markers.iter().filter(|marker| marker.is_start && is_wanted(marker.slot)) {
            if std::mem::replace(&mut self.ranks[marker.slot.index()], 0) == UNRANKED {
                self.candidates.push(marker.slot);
            }
        }
        self.candidates.sort_unstable_by_key(|&slot| (!graph.slots[slot].size, slot));
        for (rank, slot) in self.candidates.iter().enumerate() {
            self.ranks[slot.index()] = rank as u32;
        }
    }

    /// Finds the conflicts of the batch that starts at rank `first`, and says whether they settled.
    fn find_conflicts(&mut self, graph: &Graph, markers: &[LifetimeMarker], first: usize) -> bool {
        self.conflicts.clear();
        self.conflicts.resize((self.candidates.len() - first).min(BATCH), 0);
        self.in_use_on_entry.clear();
        self.in_use_on_entry.resize(graph.blocks.len(), 0);
        (0..MAX_SWEEPS).any(|_| {
            let (mut is_settled, mut markers) = (true, markers.iter().rev().peekable());
            for block in graph.blocks.keys() {
                let mut in_use = self.in_use_on_entry[block.index()];
                while let Some(marker) = markers.next_if(|marker| marker.block == block) {
                    let member = (self.ranks[marker.slot.index()] as usize).wrapping_sub(first);
                    match self.conflicts.get_mut(member) {
                        Some(conflicts) if marker.is_start => {
                            *conflicts |= in_use;
                            in_use |= 1 << member;
                        }
                        Some(_) => in_use &= !(1 << member),
                        None => {}
                    }
                }
                for edge in graph.edges_from(block) {
                    let known = &mut self.in_use_on_entry[edge.target.index()];
                    is_settled &= edge.target > block || in_use & !*known == 0;
                    *known |= in_use;
                }
            }
            is_settled
        })
    }
}
