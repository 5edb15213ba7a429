//! Which registers are taken at each point, so that "which are free over this range" is one query.

use super::program::{Point, Segment};
use crate::mir::RegSet;

/// Long ranges are answered a chunk of points at a time.
pub(super) const CHUNK: usize = 32;

/// A set of registers for each point of a function.
#[derive(Default)]
pub(super) struct Occupancy {
    points: Vec<u64>,
    /// The union of each chunk of `points`.
    chunks: Vec<u64>,
}

fn union(sets: &[u64]) -> u64 {
    sets.iter().fold(0, |all, set| all | set)
}

impl Occupancy {
    pub fn clear(&mut self) {
        self.points.clear();
        self.chunks.clear();
    }

    /// Makes sure that the points below `end` exist.
    #[inline]
    pub fn cover(&mut self, end: Point) {
        if end as usize > self.points.len() {
            let chunks = (end as usize).div_ceil(CHUNK);
            self.points.resize(chunks * CHUNK, 0);
            self.chunks.resize(chunks, 0);
        }
    }

    #[inline]
    pub fn at(&self, point: Point) -> RegSet {
        RegSet(self.points[point as usize])
    }

    /// Those of `candidates` that are free throughout `segment`.
    #[inline]
    pub fn free(&self, segment: Segment, candidates: RegSet) -> RegSet {
        let (from, to) = (segment.from as usize, segment.to as usize);
        if to - from < 2 * CHUNK {
            return candidates - RegSet(union(&self.points[from..to]));
        }
        let (first, last) = (from.div_ceil(CHUNK), to / CHUNK);
        let mut free = candidates;
        for chunks in self.chunks[first..last].chunks(CHUNK) {
            free = free - RegSet(union(chunks));
            if free.is_empty() {
                return free;
            }
        }
        free - RegSet(
            union(&self.points[from..first * CHUNK]) | union(&self.points[last * CHUNK..to]),
        )
    }

    /// Those of `candidates` that are free throughout all `segments`.
    #[inline]
    pub fn free_in_all(&self, segments: &[Segment], mut candidates: RegSet) -> RegSet {
        for &segment in segments {
            candidates = self.free(segment, candidates);
            if candidates.is_empty() {
                break;
            }
        }
        candidates
    }

    #[inline]
    pub fn take_at(&mut self, point: Point, regs: RegSet) {
        self.points[point as usize] |= regs.0;
        self.chunks[point as usize / CHUNK] |= regs.0;
    }

    #[inline]
    pub fn take(&mut self, segment: Segment, regs: RegSet) {
        self.points[segment.range()].iter_mut().for_each(|taken| *taken |= regs.0);
        self.chunks[segment.chunks()].iter_mut().for_each(|taken| *taken |= regs.0);
    }

    pub fn release(&mut self, segment: Segment, regs: RegSet) {
        self.points[segment.range()].iter_mut().for_each(|taken| *taken &= !regs.0);
        for chunk in segment.chunks() {
            self.chunks[chunk] = union(&self.points[chunk * CHUNK..][..CHUNK]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_range_sees_one_taken_point_anywhere_in_it() {
        let range = Segment { from: 5, to: 300 };
        for point in 0..320 {
            let mut occupancy = Occupancy::default();
            occupancy.cover(320);
            occupancy.take_at(point, RegSet(1));
            let expected = if (5..300).contains(&point) { RegSet(2) } else { RegSet(3) };
            assert_eq!(occupancy.free(range, RegSet(3)), expected);
            occupancy.release(Segment { from: point, to: point + 1 }, RegSet(1));
            assert_eq!(occupancy.free(range, RegSet(3)), RegSet(3));
        }
    }
}
