//! From points to labels, as the instructions are written in their final order.

use std::ops::Range;

use cranelift_entity::EntityRef;
use sedge_asm::Output;
use sedge_dag::debug::{CallSite, Outline, Position, SourceMap, Stay};
use sedge_dag::{Location, SourceLocation};

use super::Tracking;

/// A label before an instruction at which the scope or some variable may change.
#[derive(Clone, Copy)]
struct Stop {
    point: u32,
    scope: u32,
    /// Whether the instruction does not go on from the one before, as they were numbered.
    starts_run: bool,
}

/// Gathers the outline of one function.
#[derive(Default)]
pub(crate) struct Outliner {
    stops: Vec<Stop>,
    labels: Vec<u32>,
    calls: Vec<CallSite>,
    last_point: Option<u32>,
}

impl Outliner {
    /// Comes before an instruction at `location`, and says where in the source that is.
    pub fn visit(
        &mut self,
        tracking: &Tracking,
        location: Location,
        out: &mut impl Output,
    ) -> SourceLocation {
        let (number, points) = (location.0 - 1, &tracking.points);
        let (point, last_scope) =
            (points[number as usize], self.stops.last().map(|stop| stop.scope));
        let scope = if point.place.line == 0 { last_scope.unwrap_or(0) } else { point.place.scope };
        let goes_on = |&last: &u32| {
            let before = points[last as usize];
            last < number && (before.block, before.is_shared) == (point.block, point.is_shared)
        };
        let passed = self.last_point.replace(number).filter(goes_on);
        let passed = passed.map(|last| &points[last as usize + 1..=number as usize]);
        if passed.is_none_or(|points| points.iter().any(|it| it.is_border))
            || last_scope != Some(scope)
        {
            self.stops.push(Stop { point: number, scope, starts_run: passed.is_none() });
            self.labels.push(out.label_here().as_u32());
        }
        point.place
    }

    /// Comes after an instruction at `location`.
    pub fn leave(&mut self, tracking: &Tracking, location: Location, out: &mut impl Output) {
        let Some(point) = tracking.point(location).filter(|point| point.call != 0) else { return };
        let site = &tracking.calls[point.call as usize - 1];
        let arguments = if point.is_shared { Vec::new() } else { site.arguments.clone() };
        self.calls.push(CallSite { label: out.label_here().as_u32(), arguments, ..*site });
    }

    /// Comes at the end of the function's code.
    pub fn finish(
        mut self,
        tracking: &Tracking,
        map: &SourceMap,
        out: &mut impl Output,
    ) -> Outline {
        self.labels.push(out.label_here().as_u32());
        Outline {
            extents: self.extents(map),
            stays: self.stays(tracking, map),
            labels: self.labels,
            scopes: map.scopes.clone(),
            variables: map.variables.clone(),
            locators: tracking.locators.clone(),
            calls: self.calls,
        }
    }

    fn extents(&self, map: &SourceMap) -> Vec<Vec<Range<Position>>> {
        let (mut extents, mut from) = (vec![Vec::<Range<Position>>::new(); map.scopes.len()], 0);
        for stops in self.stops.chunk_by(|a, b| a.scope == b.scope) {
            let (mut scope, to) = (stops[0].scope as usize, from + 2 * stops.len() as Position);
            while scope != 0 {
                match extents[scope].last_mut() {
                    Some(last) if last.end == from => last.end = to,
                    _ => extents[scope].push(from..to),
                }
                scope = map.scopes[scope].parent as usize;
            }
            from = to;
        }
        extents[0].push(0..from);
        extents
    }

    fn stays(&self, tracking: &Tracking, map: &SourceMap) -> Vec<Stay> {
        let end = 2 * self.stops.len() as Position;
        let mut stays: Vec<Stay> =
            tracking.homes.iter().map(|&home| Stay { to: end, ..home }).collect();
        let (mut latest, mut first) = (vec![usize::MAX; map.variables.len()], 0);
        for run in self.stops.chunk_by(|_, next| !next.starts_run) {
            let position = |before_layout: Position| {
                let index = run.partition_point(|stop| stop.point < before_layout / 2);
                let is_within =
                    run.get(index).is_some_and(|stop| 2 * stop.point + 1 == before_layout);
                first + 2 * index as Position + Position::from(is_within)
            };
            let point = tracking.points[run[0].point as usize];
            let own = &tracking.stays[tracking.block_stays[point.block.index()].range()];
            for stay in own.iter().filter(|_| !point.is_shared) {
                let stay = Stay { from: position(stay.from), to: position(stay.to), ..*stay };
                let latest = &mut latest[stay.variable as usize];
                if stay.from < stay.to
                    && !stays.get_mut(*latest).is_some_and(|it| extend(it, &stay))
                {
                    *latest = stays.len();
                    stays.push(stay);
                }
            }
            first += 2 * run.len() as Position;
        }
        stays.sort_unstable_by_key(|stay| (stay.variable, stay.fragment, stay.from));
        stays.dedup_by(|later, earlier| {
            later.variable == earlier.variable && extend(earlier, later)
        });
        stays.sort_by_key(|stay| (stay.variable, stay.from));
        stays
    }
}

/// Adds `later` to `earlier`, of the same variable, if it only goes on from that.
fn extend(earlier: &mut Stay, later: &Stay) -> bool {
    let goes_on = (earlier.to, earlier.fragment, earlier.locator)
        == (later.from, later.fragment, later.locator);
    if goes_on {
        earlier.to = later.to;
    }
    goes_on
}
