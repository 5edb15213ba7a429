//! Which registers are taken at each point, so that "which are free over this range" is one query.
//!
//! Points are first [marked](Occupancy::mark) one by one, and then [summarized](Occupancy::summarize).
//! Only after that may ranges be asked for, taken and released.

use std::ops::Range;

use super::program::{Point, Segment};
use crate::mir::RegSet;

/// Long ranges are answered a chunk of points at a time.
pub(super) const CHUNK: usize = 32;
/// Very long ones are answered this many chunks at a time.
const SECTION: usize = 64;

/// A set of registers for each point of a function.
#[derive(Default)]
pub(super) struct Occupancy {
    points: Vec<u64>,
    /// The union of each chunk of `points`.
    chunks: Vec<u64>,
    /// The union of each whole section of `chunks`.
    sections: Vec<u64>,
}

// Most ranges are very short. These two functions take whole groups of four, and then the first,
// middle and last of the rest, which costs far less than entering the loop that a compiler makes.

#[inline(always)]
fn union(sets: &[u64]) -> u64 {
    let (groups, rest) = sets.as_chunks::<4>();
    let few = rest.last().map_or(0, |last| rest[0] | rest[rest.len() / 2] | last);
    groups.iter().fold(few, |all, [a, b, c, d]| all | a | b | c | d)
}

#[inline(always)]
fn add_to_each(sets: &mut [u64], regs: RegSet) {
    let (groups, rest) = sets.as_chunks_mut::<4>();
    if let Some(last) = rest.len().checked_sub(1) {
        for index in [0, last / 2, last] {
            rest[index] |= regs.0;
        }
    }
    for group in groups {
        *group = group.map(|set| set | regs.0);
    }
}

/// The numbers of the groups of `size` that lie wholly in `range`, and what is left at each end.
#[inline]
fn whole_groups(range: Range<usize>, size: usize) -> (Range<usize>, [Range<usize>; 2]) {
    match range.start.div_ceil(size)..range.end / size {
        groups if groups.is_empty() => (0..0, [range, 0..0]),
        Range { start, end } => (start..end, [range.start..start * size, end * size..range.end]),
    }
}

impl Occupancy {
    pub fn clear(&mut self) {
        self.points.clear();
    }

    /// Makes sure that the points below `end` exist.
    #[inline]
    pub fn cover(&mut self, end: Point) {
        if end as usize > self.points.len() {
            self.grow(end);
        }
    }

    #[cold]
    fn grow(&mut self, end: Point) {
        self.points.resize((end as usize).next_multiple_of(CHUNK), 0);
    }

    #[inline]
    pub fn mark(&mut self, point: Point, regs: RegSet) {
        self.points[point as usize] |= regs.0;
    }

    /// Marks `regs` from the end of `segment` back to the last point that has them already.
    #[inline]
    pub fn mark_backwards(&mut self, segment: Segment, regs: RegSet) {
        let points = self.points[segment.range()].iter_mut().rev();
        points.take_while(|set| **set & regs.0 == 0).for_each(|set| *set |= regs.0);
    }

    pub fn summarize(&mut self) {
        self.chunks.clear();
        self.chunks.extend(self.points.as_chunks::<CHUNK>().0.iter().map(|chunk| union(chunk)));
        self.sections.clear();
        self.sections.extend(self.chunks.as_chunks::<SECTION>().0.iter().map(|all| union(all)));
    }

    #[inline]
    pub fn at(&self, point: Point) -> RegSet {
        RegSet(self.points[point as usize])
    }

    /// Those of `candidates` that are free throughout `segment`.
    #[inline]
    pub fn free(&self, segment: Segment, candidates: RegSet) -> RegSet {
        match &self.points[segment.range()] {
            short if short.len() < 2 * CHUNK => candidates - RegSet(union(short)),
            _ => self.free_in_long(segment, candidates),
        }
    }

    #[inline(never)]
    fn free_in_long(&self, segment: Segment, candidates: RegSet) -> RegSet {
        let (chunks, ends) = whole_groups(segment.range(), CHUNK);
        let (sections, loose_chunks) = whole_groups(chunks, SECTION);
        let mut free = candidates - RegSet(union(&self.sections[sections]));
        for (sets, ranges) in [(&self.chunks, loose_chunks), (&self.points, ends)] {
            if !free.is_empty() {
                free = ranges.into_iter().fold(free, |free, at| free - RegSet(union(&sets[at])));
            }
        }
        free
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
    pub fn take(&mut self, segment: Segment, regs: RegSet) {
        add_to_each(&mut self.points[segment.range()], regs);
        match &mut self.chunks[segment.chunks()] {
            [only] => *only |= regs.0,
            chunks => add_to_each(chunks, regs),
        }
        if !self.sections.is_empty() {
            let sections = self.sections_of(segment);
            add_to_each(&mut self.sections[sections], regs);
        }
    }

    /// The whole sections that `segment` touches.
    #[inline]
    fn sections_of(&self, segment: Segment) -> Range<usize> {
        let chunks = segment.chunks();
        chunks.start / SECTION..chunks.end.div_ceil(SECTION).min(self.sections.len())
    }

    pub fn release(&mut self, segment: Segment, regs: RegSet) {
        self.points[segment.range()].iter_mut().for_each(|taken| *taken &= !regs.0);
        for chunk in segment.chunks() {
            self.chunks[chunk] = union(&self.points[chunk * CHUNK..][..CHUNK]);
        }
        for section in self.sections_of(segment) {
            self.sections[section] = union(&self.chunks[section * SECTION..][..SECTION]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_range_sees_one_taken_point_anywhere_in_it() {
        for (range, end) in
            [(Segment { from: 5, to: 300 }, 320), (Segment { from: 70, to: 6500 }, 6600)]
        {
            let mut occupancy = Occupancy::default();
            occupancy.cover(end);
            occupancy.mark(range.to - 1, RegSet(4));
            occupancy.summarize();
            for point in 0..end {
                let one = Segment { from: point, to: point + 1 };
                occupancy.take(one, RegSet(1));
                let is_inside = (range.from..range.to).contains(&point);
                assert_eq!(occupancy.free(range, RegSet(7)), RegSet(if is_inside { 2 } else { 3 }));
                occupancy.release(one, RegSet(1));
                assert_eq!(occupancy.free(range, RegSet(7)), RegSet(3));
            }
        }
    }
}
