//! Turning a `Switch` into compares, bit tests and jump tables.
//!
//! The cases are gathered into [clusters](super::clusters), which are searched by a tree that is
//! balanced by weight. A case that outweighs all the others is tried first.

use sedge_dag::{Block, Case, Edge, Flags, IntCondition, Op, Type};

use super::clusters::{Cluster, Clustering, Method, Run};
use super::{Rebuild, Term};

/// The most clusters that are tried one after another.
const MAX_IN_SEQUENCE: usize = 3;
/// The share of the weight above which a run is tried before all else.
const DOMINANT_SHARE: f32 = 0.66;
/// The most entries that are added to a lone table to save a subtraction, or the range check.
const MAX_LEADING_PADDING: u64 = 8;
const MAX_PADDING: u64 = 128;
const NO_EDGE: u32 = u32::MAX;

/// The memory that lowering a switch reuses.
#[derive(Default)]
pub(super) struct SwitchState {
    clustering: Clustering,
    /// The total weight of the clusters before each.
    weight_before: Vec<f64>,
    pending: Vec<Subtree>,
    table_cases: Vec<Case>,
    table_edges: Vec<Edge>,
    /// For each of the switch's edges, its number among `table_edges`.
    table_edge_numbers: Vec<u32>,
}

/// Consecutive clusters that are still to be searched, starting in `block`.
#[derive(Clone, Copy)]
struct Subtree {
    block: Option<Block>,
    start: usize,
    end: usize,
    /// The least and the greatest key that can get here.
    bounds: (u64, u64),
    default_weight: f32,
}

/// A switch on `value`. Its *keys* are values with `bias` flipped, ordered as unsigned numbers.
struct Switch<'a> {
    value: Term,
    bias: u64,
    edges: &'a [Edge],
    has_default: bool,
}

fn weighted(edge: Edge, weight: f32) -> Edge {
    Edge { weight: weight.max(f32::MIN_POSITIVE), ..edge }
}

/// Zero if the cases lie closest together as unsigned numbers, or the sign bit if as signed ones.
fn closest_order(ty: Type, cases: &[Case]) -> u64 {
    let spread = |bias: u64| {
        let keys = || cases.iter().map(|case| case.value ^ bias);
        keys().max().unwrap_or(0) - keys().min().unwrap_or(0)
    };
    let sign = 1 << (ty.bits() - 1);
    if spread(sign) < spread(0) { sign } else { 0 }
}

impl Rebuild<'_> {
    /// Ends the current block with a switch. Without a default, `value` must match some case.
    pub(super) fn switch(
        &mut self,
        state: &mut SwitchState,
        value: Term,
        cases: &[Case],
        edges: &[Edge],
        has_default: bool,
    ) {
        let value =
            self.convert(Op::ZExt, self.layout(Type::int(value.ty.bits().max(8))).part, value);
        let switch = Switch { value, bias: closest_order(value.ty, cases), edges, has_default };
        let facts = self.builder.facts(value.value());
        let bounds = match (switch.bias, facts.signed_bounds()) {
            _ if !self.is_reducible => (0, value.ty.mask()),
            (0, _) => facts.unsigned_bounds(),
            (bias, (low, high)) => {
                [low, high].map(|end| end as u64 & value.ty.mask() ^ bias).into()
            }
        };
        let clustering = &mut state.clustering;
        clustering.find_runs(cases, switch.bias, bounds, has_default);
        let case_weight: f32 = clustering.runs.iter().map(|run| run.weight).sum();
        let total: f32 = edges.iter().map(|edge| edge.weight).sum();
        let default_weight =
            if has_default { (total - case_weight).max(total * 1e-6) } else { 0.0 };
        if clustering.runs.len() > MAX_IN_SEQUENCE
            && !self.function.optimize_size
            && let Some(run) =
                clustering.runs.iter_mut().find(|run| run.weight > DOMINANT_SHARE * total)
        {
            let rest = self.new_edge(total - run.weight);
            self.test_run(&switch, run, bounds, Some(rest));
            run.weight = 0.0;
            if !self.begin_if_reached(rest.target) {
                return;
            }
        }
        clustering.find_clusters(!self.function.no_jump_tables, self.function.optimize_size);
        state.weight_before.clear();
        state.weight_before.push(0.0);
        for (index, cluster) in clustering.clusters.iter().enumerate() {
            state.weight_before.push(state.weight_before[index] + f64::from(cluster.weight));
        }
        state.table_edge_numbers.clear();
        state.table_edge_numbers.resize(edges.len(), NO_EDGE);
        let end = clustering.clusters.len();
        state.pending.push(Subtree { block: None, start: 0, end, bounds, default_weight });
        while let Some(subtree) = state.pending.pop() {
            if !subtree.block.is_none_or(|block| self.begin_if_reached(block)) {
                continue;
            }
            if subtree.end - subtree.start > MAX_IN_SEQUENCE {
                self.split_subtree(state, &switch, subtree);
            } else {
                self.test_in_sequence(state, &switch, subtree);
            }
        }
    }

    /// An edge to a new block.
    pub(super) fn new_edge(&mut self, weight: f32) -> Edge {
        let block = self.builder.new_block();
        weighted(self.builder.edge(block, &[], 0.0), weight)
    }

    pub(super) fn begin_if_reached(&mut self, block: Block) -> bool {
        let is_reached = self.builder.has_predecessor(block);
        if is_reached {
            self.builder.begin_block(block);
        }
        is_reached
    }

    fn compare_key(&mut self, switch: &Switch<'_>, condition: IntCondition, key: u64) -> Term {
        let condition = if switch.bias == 0 { condition } else { condition.signed() };
        self.icmp_const(condition, switch.value, (key ^ switch.bias) as i64)
    }

    /// How far the value's key lies above `low`.
    fn distance_from(&mut self, switch: &Switch<'_>, low: u64) -> Term {
        match low ^ switch.bias {
            0 => switch.value,
            low => self.binary_const(Op::Add, switch.value, low.wrapping_neg() as i64),
        }
    }

    fn split_subtree(&mut self, state: &mut SwitchState, switch: &Switch<'_>, subtree: Subtree) {
        let Subtree { start, end, bounds, .. } = subtree;
        let before = &state.weight_before;
        let half = f64::midpoint(before[start], before[end]);
        let pivot = if before[start] < before[end] {
            let candidates = &before[start + 1..=end];
            let above = start + 1 + candidates.partition_point(|&weight| weight < half);
            let below_is_nearer = half - before[above - 1] < before[above] - half;
            (above - usize::from(below_is_nearer)).clamp(start + 1, end - 1)
        } else {
            start.midpoint(end)
        };
        let key = state.clustering.clusters[pivot].low;
        let default_weight = subtree.default_weight / 2.0;
        let sides = [(pivot, end, (key, bounds.1)), (start, pivot, (bounds.0, key - 1))];
        let [upper, lower] = sides.map(|(start, end, bounds)| {
            let edge = self.new_edge((before[end] - before[start]) as f32 + default_weight);
            state.pending.push(Subtree {
                block: Some(edge.target),
                start,
                end,
                bounds,
                default_weight,
            });
            edge
        });
        let is_lower = self.compare_key(switch, IntCondition::Ult, key);
        self.branch(is_lower, lower, upper, Flags::empty());
    }

    fn test_in_sequence(&mut self, state: &mut SwitchState, switch: &Switch<'_>, subtree: Subtree) {
        let Subtree { start, end, bounds, default_weight, .. } = subtree;
        if start == end {
            return self.builder.jump_by(switch.edges[0]);
        }
        let clusters = &mut state.clustering.clusters[start..end];
        let covered: u128 = clusters.iter().map(|c| u128::from(c.high - c.low) + 1).sum();
        let has_gaps = covered <= u128::from(bounds.1 - bounds.0);
        let may_miss = switch.has_default && (has_gaps || !self.is_reducible);
        clusters.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        for index in start..end {
            let mut cluster = state.clustering.clusters[index];
            let later = &state.clustering.clusters[index + 1..end];
            let mut miss = if later.is_empty() {
                may_miss.then(|| weighted(switch.edges[0], default_weight))
            } else {
                Some(self.new_edge(later.iter().map(|c| c.weight).sum::<f32>() + default_weight))
            };
            if end - start == 1 && may_miss && cluster.method != Method::Compare {
                widen(&mut cluster, switch.bias, bounds);
                miss = miss.filter(|_| (cluster.low, cluster.high) != bounds);
            }
            let runs = &state.clustering.runs[cluster.runs.range()];
            if cluster.method == Method::Compare {
                self.test_run(switch, &runs[0], bounds, miss);
            } else if let Some(index) = self.check_range(switch, &cluster, miss, default_weight) {
                if cluster.method == Method::BitTests {
                    self.test_bits(switch, &cluster, runs, index, default_weight / 2.0);
                } else {
                    self.jump_through_table(state, switch, &cluster, index, default_weight / 2.0);
                }
            }
            if index + 1 < end && !miss.is_some_and(|next| self.begin_if_reached(next.target)) {
                return;
            }
        }
    }

    /// Takes the run's edge if the key lies in it, as it must if there is no `miss`.
    fn test_run(&mut self, switch: &Switch<'_>, run: &Run, bounds: (u64, u64), miss: Option<Edge>) {
        let hit = weighted(switch.edges[run.edge as usize], run.weight);
        let Some(miss) = miss else { return self.builder.jump_by(hit) };
        let matches = if run.low == run.high {
            self.compare_key(switch, IntCondition::Eq, run.low)
        } else if run.low == bounds.0 {
            self.compare_key(switch, IntCondition::Ule, run.high)
        } else if run.high == bounds.1 {
            self.compare_key(switch, IntCondition::Uge, run.low)
        } else {
            let distance = self.distance_from(switch, run.low);
            self.icmp_const(IntCondition::Ule, distance, (run.high - run.low) as i64)
        };
        self.branch(matches, hit, miss, Flags::empty());
    }

    /// Leaves by `miss` unless the key lies in the cluster. If it can, gives its index there.
    fn check_range(
        &mut self,
        switch: &Switch<'_>,
        cluster: &Cluster,
        miss: Option<Edge>,
        default_weight: f32,
    ) -> Option<Term> {
        let index = self.distance_from(switch, cluster.low);
        let Some(miss) = miss else { return Some(index) };
        let is_inside =
            self.icmp_const(IntCondition::Ule, index, (cluster.high - cluster.low) as i64);
        let inside = self.new_edge(cluster.weight + default_weight / 2.0);
        let miss = weighted(miss, miss.weight - default_weight / 2.0);
        self.branch(is_inside, inside, miss, Flags::empty());
        self.begin_if_reached(inside.target).then_some(index)
    }

    fn test_bits(
        &mut self,
        switch: &Switch<'_>,
        cluster: &Cluster,
        runs: &[Run],
        index: Term,
        default_weight: f32,
    ) {
        let mut targets = smallvec::SmallVec::<[(u32, u64, f32); 4]>::new();
        for run in runs {
            let position =
                targets.iter().position(|target| target.0 == run.edge).unwrap_or_else(|| {
                    targets.push((run.edge, 0, 0.0));
                    targets.len() - 1
                });
            targets[position].1 |=
                u64::MAX >> (63 - (run.high - run.low)) << (run.low - cluster.low);
            targets[position].2 += run.weight;
        }
        targets.sort_by(|a, b| b.2.total_cmp(&a.2));
        let width = cluster.high - cluster.low + 1;
        let covered: u32 = targets.iter().map(|target| target.1.count_ones()).sum();
        let may_miss = switch.has_default && u64::from(covered) < width;
        let index = self.resize(Op::ZExt, if width <= 32 { Type::I32 } else { Type::I64 }, index);
        for (position, &(edge, mask, weight)) in targets.iter().enumerate() {
            let (hit, later) =
                (weighted(switch.edges[edge as usize], weight), &targets[position + 1..]);
            let miss = match later {
                [] if !may_miss => return self.builder.jump_by(hit),
                [] => weighted(switch.edges[0], default_weight),
                _ => {
                    self.new_edge(later.iter().map(|target| target.2).sum::<f32>() + default_weight)
                }
            };
            let matches = if mask.is_power_of_two() {
                self.icmp_const(IntCondition::Eq, index, mask.ilog2().into())
            } else {
                let mask = self.int(index.ty, mask);
                let shifted = self.binary(Op::LShr, mask, index);
                self.convert(Op::Trunc, Type::I1, shifted)
            };
            self.branch(matches, hit, miss, Flags::empty());
            if later.is_empty() || !self.begin_if_reached(miss.target) {
                return;
            }
        }
    }

    fn jump_through_table(
        &mut self,
        state: &mut SwitchState,
        switch: &Switch<'_>,
        cluster: &Cluster,
        index: Term,
        default_weight: f32,
    ) {
        let SwitchState {
            table_cases: cases, table_edges: edges, table_edge_numbers: numbers, ..
        } = state;
        let runs = &state.clustering.runs[cluster.runs.range()];
        cases.clear();
        edges.clear();
        let mut add = |edge: u32, count: u64, weight: f32| {
            let number = &mut numbers[edge as usize];
            if *number == NO_EDGE {
                *number = edges.len() as u32;
                edges.push(weighted(switch.edges[edge as usize], 0.0));
            }
            edges[*number as usize].weight += weight;
            let (start, weight) = (cases.len() as u64, weight / count as f32);
            cases.extend((start..start + count).map(|value| Case { value, edge: *number, weight }));
        };
        let size = cluster.high - cluster.low + 1;
        let holes = size - runs.iter().map(|run| run.high - run.low + 1).sum::<u64>();
        let hole_edge = if switch.has_default { 0 } else { runs[0].edge };
        let mut filled = 0;
        let spans = runs.iter().map(|run| (run.low - cluster.low, Some(run)));
        for (start, run) in spans.chain([(size, None)]) {
            if start > filled {
                add(
                    hole_edge,
                    start - filled,
                    default_weight * (start - filled) as f32 / holes as f32,
                );
            }
            if let Some(run) = run {
                add(run.edge, run.high - run.low + 1, run.weight);
                filled = run.high - cluster.low + 1;
            }
        }
        numbers[0] = NO_EDGE;
        runs.iter().for_each(|run| numbers[run.edge as usize] = NO_EDGE);
        let index = self.convert(Op::ZExt, Type::I64, index);
        self.builder.dispatch(Op::JumpTable, index.value(), cases, edges);
    }
}

/// Stretches a cluster that has the keys within `bounds` to itself: over all of them, which saves
/// the range check, or else down to the value zero, which saves the subtraction.
fn widen(cluster: &mut Cluster, zero: u64, bounds: (u64, u64)) {
    let size = cluster.high - cluster.low;
    let fits = |low: u64, high: u64, padding: u64| match cluster.method {
        Method::BitTests => high - low < 64,
        _ => high - low - size <= padding,
    };
    if fits(bounds.0, bounds.1, MAX_PADDING.min(size)) {
        (cluster.low, cluster.high) = bounds;
    } else if cluster.low > zero && fits(zero, cluster.high, MAX_LEADING_PADDING) {
        cluster.low = zero;
    }
}
