//! Which webs have held a register near a point, so that an eviction can choose among them.
//!
//! Most functions evict nothing, so stays are only noted, and indexed when someone asks.

use super::occupancy::CHUNK;
use super::program::{Point, Segment};
use super::webs::WebId;

const END: u32 = u32::MAX;

/// An entry in the list of the webs that have held a register somewhere in a chunk of points.
#[derive(Clone, Copy)]
struct Tenant {
    web: WebId,
    next: u32,
}

#[derive(Default)]
pub(super) struct Tenants {
    unindexed: Vec<(WebId, Segment)>,
    /// For each chunk, the head of its list in `entries`.
    latest: Vec<u32>,
    entries: Vec<Tenant>,
}

impl Tenants {
    /// Forgets all stays, and prepares for a function with this many points.
    pub fn reset(&mut self, point_count: Point) {
        self.unindexed.clear();
        self.latest.clear();
        self.latest.resize((point_count as usize).div_ceil(CHUNK), END);
        self.entries.clear();
    }

    #[inline]
    pub fn note(&mut self, web: WebId, segment: Segment) {
        self.unindexed.push((web, segment));
    }

    /// Brings [`Self::near`] up to date.
    pub fn index(&mut self) {
        for (web, segment) in self.unindexed.drain(..) {
            for latest in &mut self.latest[segment.chunks()] {
                if self.entries.get(*latest as usize).is_none_or(|entry| entry.web != web) {
                    self.entries.push(Tenant { web, next: *latest });
                    *latest = self.entries.len() as u32 - 1;
                }
            }
        }
    }

    /// The webs that have stayed in the chunk of `point`, latest first.
    pub fn near(&self, point: Point) -> impl Iterator<Item = WebId> {
        let entry = |index: u32| self.entries.get(index as usize);
        let latest = entry(self.latest[point as usize / CHUNK]);
        std::iter::successors(latest, move |tenant| entry(tenant.next)).map(|tenant| tenant.web)
    }
}
