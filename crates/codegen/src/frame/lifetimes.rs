//! Finds the slots that are never in use together, from the graph's lifetime markers.
//!
//! Two slots conflict exactly when one may be in use where the other comes into use. That is solved
//! for a batch of slots at a time, one bit each, and only for a few batches of the largest, so the
//! work is linear in the size of the function.

use cranelift_entity::EntityRef;
use sedge_dag::{Block, Graph, Op, Slot};

/// One bit for each slot of a batch.
type Members = u128;
const BATCH: usize = Members::BITS as usize;
const MAX_BATCHES: usize = 8;
/// Each sweep settles one more level of loops. A batch that has not settled by then shares nothing.
const MAX_SWEEPS: usize = 24;
const UNRANKED: u32 = u32::MAX;

struct Marker {
    slot: Slot,
    is_start: bool,
}

/// The memory that the search reuses from function to function.
#[derive(Default)]
pub(super) struct Lifetimes {
    markers: Vec<Marker>,
    /// For each block, where its markers end.
    marker_ends: Vec<u32>,
    /// The slots that may share, largest first, and each slot's position among them.
    candidates: Vec<Slot>,
    ranks: Vec<u32>,
    in_use_on_entry: Vec<Members>,
}

impl Lifetimes {
    /// Calls `share(guest, host)` for each wanted slot that can live in a host at least as large.
    /// No host is itself a guest, and the guests of one host do not conflict.
    pub(super) fn find_sharing(
        &mut self,
        graph: &Graph,
        is_wanted: impl Fn(Slot) -> bool,
        mut share: impl FnMut(Slot, Slot),
    ) {
        self.collect_markers(graph, is_wanted);
        if self.candidates.len() < 2 {
            return;
        }
        for first in (0..self.candidates.len()).step_by(BATCH).take(MAX_BATCHES) {
            let Some(conflicts) = self.conflicts(graph, first as u32) else { continue };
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

    fn collect_markers(&mut self, graph: &Graph, is_wanted: impl Fn(Slot) -> bool) {
        self.markers.clear();
        self.marker_ends.clear();
        self.candidates.clear();
        self.ranks.clear();
        self.ranks.resize(graph.slots.len(), UNRANKED);
        for block in graph.blocks.keys() {
            for value in graph.block_values(block) {
                let node = &graph[value];
                if matches!(node.op, Op::LifetimeStart | Op::LifetimeEnd) && is_wanted(node.slot())
                {
                    let (slot, is_start) = (node.slot(), node.op == Op::LifetimeStart);
                    self.markers.push(Marker { slot, is_start });
                    if is_start && std::mem::replace(&mut self.ranks[slot.index()], 0) == UNRANKED {
                        self.candidates.push(slot);
                    }
                }
            }
            self.marker_ends.push(self.markers.len() as u32);
        }
        self.candidates.sort_unstable_by_key(|&slot| (!graph.slots[slot].size, slot));
        for (rank, slot) in self.candidates.iter().enumerate() {
            self.ranks[slot.index()] = rank as u32;
        }
    }

    /// For each slot of the batch that starts at rank `first`, those in use where it starts.
    fn conflicts(&mut self, graph: &Graph, first: u32) -> Option<[Members; BATCH]> {
        let mut conflicts = [0; BATCH];
        self.in_use_on_entry.clear();
        self.in_use_on_entry.resize(graph.blocks.len(), 0);
        for _ in 0..MAX_SWEEPS {
            let (mut is_settled, mut start) = (true, 0);
            for (index, &end) in self.marker_ends.iter().enumerate() {
                let mut in_use = self.in_use_on_entry[index];
                for marker in &self.markers[start..end as usize] {
                    let member = self.ranks[marker.slot.index()].wrapping_sub(first) as usize;
                    if member < BATCH && marker.is_start {
                        conflicts[member] |= in_use;
                        in_use |= 1 << member;
                    } else if member < BATCH {
                        in_use &= !(1 << member);
                    }
                }
                start = end as usize;
                for edge in graph.edges_from(Block::new(index)) {
                    let known = &mut self.in_use_on_entry[edge.target.index()];
                    is_settled &= edge.target.index() > index || in_use & !*known == 0;
                    *known |= in_use;
                }
            }
            if is_settled {
                return Some(conflicts);
            }
        }
        None
    }
}
