//! The contents of a variable or a section, in which long runs of zeros take no memory and large
//! arrays are shared, not copied.

use std::collections::TryReserveError;
use std::ops::Range;
use std::sync::Arc;

type Buffer = Arc<Vec<u8>>;

/// Bytes at offsets, with zeros between and after them. It is written from front to back.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// The bytes of all runs that are not shared, one after another.
    own: Vec<u8>,
    /// In order of offset, none empty, and without overlaps.
    runs: Vec<Run>,
}

/// Bytes that start at `offset`, and are the `range` of a `shared` buffer or else of the image's.
#[derive(Clone, Debug)]
struct Run {
    offset: u64,
    shared: Option<Buffer>,
    range: Range<usize>,
}

impl Run {
    fn end(&self) -> u64 {
        self.offset + self.range.len() as u64
    }
}

impl Image {
    /// Fewer zeros than this are stored, as that is cheaper than starting a run.
    pub const SHORTEST_GAP: u64 = 128;

    /// The offset after the last byte that is stored.
    pub fn end(&self) -> u64 {
        self.runs.last().map_or(0, Run::end)
    }

    /// Whether every byte is zero.
    pub fn is_zero(&self) -> bool {
        self.runs().all(|(_, bytes)| bytes.iter().all(|&byte| byte == 0))
    }

    /// The stored bytes, in order, each run with its offset.
    pub fn runs(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.runs_within(0..u64::MAX)
    }

    /// The parts of the runs that lie within `span`.
    pub fn runs_within(&self, span: Range<u64>) -> impl Iterator<Item = (u64, &[u8])> {
        self.clipped(span)
            .map(|(offset, shared, range)| (offset, &shared.map_or(&self.own, Arc::as_ref)[range]))
    }

    /// The `len` bytes at `offset`, to be changed. They lie past the end, or start within a run
    /// that is not shared, and only the last run can grow.
    pub fn window(&mut self, offset: u64, len: usize) -> Result<&mut [u8], TryReserveError> {
        let is_near = |run: &Run| run.shared.is_none() && offset < run.end() + Self::SHORTEST_GAP;
        if offset >= self.end() && !self.runs.last().is_some_and(is_near) {
            self.runs.push(Run { offset, shared: None, range: self.own.len()..self.own.len() });
        }
        let index = self.runs.partition_point(|run| run.offset <= offset) - 1;
        let is_last = index + 1 == self.runs.len();
        let run = &mut self.runs[index];
        let start = run.range.start + (offset - run.offset) as usize;
        assert!(run.shared.is_none() && (is_last || start + len <= run.range.end));
        if start + len > run.range.end {
            self.own.try_reserve(start + len - run.range.end)?;
            run.range.end = start + len;
            self.own.resize(run.range.end, 0);
        }
        Ok(&mut self.own[start..start + len])
    }

    /// Puts the `range` of `buffer` at `offset`, which is past the end, without copying it.
    pub fn share(&mut self, offset: u64, buffer: &Buffer, range: Range<usize>) {
        debug_assert!(offset >= self.end());
        self.runs.push(Run { offset, shared: Some(Arc::clone(buffer)), range });
    }

    /// Takes over the `span` of `other`, moved by `shift` to somewhere past the end.
    pub fn append(
        &mut self,
        shift: u64,
        other: &Self,
        span: Range<u64>,
    ) -> Result<(), TryReserveError> {
        for (offset, shared, range) in other.clipped(span) {
            match shared {
                Some(buffer) => self.share(shift + offset, buffer, range),
                None => {
                    self.window(shift + offset, range.len())?.copy_from_slice(&other.own[range])
                }
            }
        }
        Ok(())
    }

    /// The fields of each run, as far as it lies within `span`.
    fn clipped(
        &self,
        span: Range<u64>,
    ) -> impl Iterator<Item = (u64, Option<&Buffer>, Range<usize>)> {
        let first = self.runs.partition_point(|run| run.end() <= span.start);
        self.runs[first..].iter().map_while(move |run| {
            let (start, end) = (run.offset.max(span.start), run.end().min(span.end));
            let index = |offset| run.range.start + (offset - run.offset) as usize;
            (start < end).then(|| (start, run.shared.as_ref(), index(start)..index(end)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_gaps_are_stored_and_long_ones_are_not() {
        let mut image = Image::default();
        for offset in [1, 3, 1 << 40] {
            image.window(offset, 1).unwrap()[0] = 7;
        }
        image.window(2, 1).unwrap()[0] = 8;
        assert_eq!(Vec::from_iter(image.runs()), [(1, &[7, 8, 7][..]), (1 << 40, &[7])]);
        assert_eq!(Vec::from_iter(image.runs_within(2..3)), [(2, &[8][..])]);
    }

    #[test]
    fn appending_keeps_shared_bytes_shared() {
        let (buffer, mut part, mut whole) =
            (Arc::new(vec![1, 2, 3]), Image::default(), Image::default());
        part.share(0, &buffer, 1..3);
        part.window(2, 1).unwrap()[0] = 4;
        whole.append(10, &part, 0..3).unwrap();
        assert_eq!(Vec::from_iter(whole.runs()), [(10, &[2, 3][..]), (12, &[4])]);
        assert_eq!(Arc::strong_count(&buffer), 3);
    }
}
