//! Gathering the cases of a switch into clusters, each of which one method tells apart.

use sedge_dag::{Case, Span};
use smallvec::SmallVec;

/// The fewest runs that are worth a jump table.
const MIN_TABLE_RUNS: usize = 4;
/// The most entries that a table may have for each case; and the same if size matters.
const MAX_ENTRIES_PER_CASE: u64 = 10;
const MAX_ENTRIES_PER_CASE_FOR_SIZE: u64 = 3;
/// The fewest compares that bit tests must replace, for one, two and three destinations.
const MIN_COMPARES_REPLACED: [usize; 3] = [3, 5, 6];

/// Consecutive keys that take the same edge.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub(super) low: u64,
    pub(super) high: u64,
    pub(super) edge: u32,
    pub(super) weight: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    /// The cluster is one run.
    Compare,
    /// A mask for each destination has a bit for each key.
    BitTests,
    Table,
}

/// Consecutive runs, and the holes between them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cluster {
    pub(super) method: Method,
    pub(super) runs: Span,
    pub(super) low: u64,
    pub(super) high: u64,
    pub(super) weight: f32,
}

/// The runs and clusters of one switch, in the order of their keys. Its memory is reused.
#[derive(Default)]
pub(super) struct Clustering {
    pub(super) runs: Vec<Run>,
    pub(super) clusters: Vec<Cluster>,
    /// Spans of runs that are dense enough for a table, with their numbers of cases.
    dense: Vec<(Span, u64)>,
}

impl Clustering {
    /// Finds the runs among the keys within `bounds`, which are the values with `bias` flipped.
    /// Cases that take the default's edge need no run.
    pub(super) fn find_runs(
        &mut self,
        cases: &[Case],
        bias: u64,
        bounds: (u64, u64),
        has_default: bool,
    ) {
        self.runs.clear();
        for &Case { value, edge, weight } in cases {
            let key = value ^ bias;
            if (bounds.0..=bounds.1).contains(&key) && (edge != 0 || !has_default) {
                self.runs.push(Run { low: key, high: key, edge, weight });
            }
        }
        self.runs.sort_unstable_by_key(|run| run.low);
        self.runs.dedup_by(|next, run| {
            let continues = next.edge == run.edge && next.low - 1 == run.high;
            if continues {
                (run.high, run.weight) = (next.high, run.weight + next.weight);
            }
            continues
        });
    }

    pub(super) fn find_clusters(&mut self, allows_tables: bool, favours_size: bool) {
        self.find_dense_spans(if favours_size {
            MAX_ENTRIES_PER_CASE_FOR_SIZE
        } else {
            MAX_ENTRIES_PER_CASE
        });
        self.clusters.clear();
        let mut done = 0;
        for index in 0..self.dense.len() {
            let span = self.dense[index].0;
            if allows_tables
                && span.len() >= MIN_TABLE_RUNS
                && self.bit_test_length(span) < span.len()
            {
                self.add_without_tables(Span { start: done, end: span.start });
                self.add(Method::Table, span);
                done = span.end;
            }
        }
        self.add_without_tables(Span { start: done, end: self.runs.len() as u32 });
    }

    /// Joins each run to the spans before it for as long as the result is dense.
    fn find_dense_spans(&mut self, entries_per_case: u64) {
        self.dense.clear();
        for (run, index) in self.runs.iter().zip(0..) {
            let (mut span, mut count) =
                (Span { start: index, end: index + 1 }, run.high - run.low + 1);
            while let Some(&(earlier, earlier_count)) = self.dense.last()
                && run.high - self.runs[earlier.start as usize].low
                    < entries_per_case * (count + earlier_count)
            {
                (span.start, count) = (earlier.start, count + earlier_count);
                self.dense.pop();
            }
            self.dense.push((span, count));
        }
    }

    fn add_without_tables(&mut self, mut span: Span) {
        while !span.is_empty() {
            let (method, length) = match self.bit_test_length(span) {
                0 => (Method::Compare, 1),
                length => (Method::BitTests, length as u32),
            };
            self.add(method, Span { start: span.start, end: span.start + length });
            span.start += length;
        }
    }

    /// The most runs at the start of `span` that are worth telling apart by bit tests.
    fn bit_test_length(&self, span: Span) -> usize {
        let runs = &self.runs[span.range()];
        let (mut edges, mut compares, mut best) = (SmallVec::<[u32; 4]>::new(), 0, 0);
        for (index, run) in runs.iter().take_while(|run| run.high - runs[0].low < 64).enumerate() {
            if !edges.contains(&run.edge) {
                edges.push(run.edge);
            }
            compares += if run.low == run.high { 1 } else { 2 };
            match MIN_COMPARES_REPLACED.get(edges.len() - 1) {
                Some(&needed) if compares >= needed => best = index + 1,
                Some(_) => {}
                None => break,
            }
        }
        best
    }

    fn add(&mut self, method: Method, span: Span) {
        let runs = &self.runs[span.range()];
        let (low, high) = (runs[0].low, runs[runs.len() - 1].high);
        let weight = runs.iter().map(|run| run.weight).sum();
        self.clusters.push(Cluster { method, runs: span, low, high, weight });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clusters(cases: &[(u64, u32)]) -> Vec<(Method, u64, u64)> {
        let cases: Vec<_> =
            cases.iter().map(|&(value, edge)| Case { value, edge, weight: 1.0 }).collect();
        let mut clustering = Clustering::default();
        clustering.find_runs(&cases, 0, (0, u64::MAX), true);
        clustering.find_clusters(true, false);
        clustering
            .clusters
            .iter()
            .map(|cluster| (cluster.method, cluster.low, cluster.high))
            .collect()
    }

    #[test]
    fn an_outlier_stays_out_of_the_table() {
        let found = clusters(&[(u64::MAX, 5), (1, 1), (2, 2), (4, 3), (5, 4)]);
        assert_eq!(found, [(Method::Table, 1, 5), (Method::Compare, u64::MAX, u64::MAX)]);
    }

    #[test]
    fn few_destinations_take_bit_tests() {
        assert_eq!(clusters(&[(9, 1), (10, 1), (13, 1), (32, 1)]), [(Method::BitTests, 9, 32)]);
    }

    #[test]
    fn neighbours_with_one_destination_are_one_compare() {
        assert_eq!(clusters(&[(7, 1), (5, 1), (6, 1), (8, 0)]), [(Method::Compare, 5, 7)]);
    }
}
