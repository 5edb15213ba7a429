//! What holds of a loop's parameters in every round: that a counter never passes its start, and
//! that a test which each round ends with, and the first begins with, holds at the header.

use sedge_dag::rebuild::Survey;
use sedge_dag::{Block, Edge, Graph, IntCondition, Op, Value};
use smallvec::SmallVec;

use super::prove::steps_within;
use super::range::Range;
use super::{Conditions, Prover, Relation, Relations, Term, only_way_in, teach_by_edge};
use crate::memory::Leaders;

const MAX_LATCHES: usize = 4;
const MAX_PARAMS: usize = 32;
/// The most edges of a predecessor that are searched for those to the header.
const MAX_EDGES: usize = 64;
/// How many dominators of a latch are searched for tests.
const MAX_CLIMB: usize = 24;

/// An edge back to the header, and what holds when it is taken.
struct Latch<'a> {
    edge: &'a Edge,
    guards: Relations,
}

/// The order that holds of a counter that is yet to reach a bound, given the sign of its `step`.
fn before(step: i128, is_signed: bool) -> IntCondition {
    let order = if step > 0 { IntCondition::Ult } else { IntCondition::Ugt };
    if is_signed { order.signed() } else { order }
}

fn or_equal(strict: IntCondition) -> IntCondition {
    strict.negated().swapped()
}

impl Conditions {
    /// Adds relations for the parameters of `header`, which is entered from `source`. They are
    /// listed under the parameters alone, since they need not hold of one that is poison.
    pub(super) fn learn_of_induction(
        &mut self,
        graph: &Graph,
        survey: &Survey,
        leaders: &Leaders,
        source: Block,
        header: Block,
    ) {
        let sources = survey.cfg().predecessors(header);
        let edges_from =
            |block| graph.edges_from(block).iter().filter(|edge| edge.target == header);
        if sources.len() > MAX_LATCHES + 1
            || sources.iter().any(|&it| graph.blocks[it].edges.len() > MAX_EDGES)
        {
            return;
        }
        let Some(entry) = edges_from(source).next() else { return };
        let mut latches = SmallVec::<[Latch<'_>; MAX_LATCHES]>::new();
        for &latch in sources.iter().filter(|&&it| it != source) {
            latches.extend(
                edges_from(latch).map(|edge| Latch {
                    edge,
                    guards: guards(graph, survey, leaders, latch, header),
                }),
            );
        }
        for (position, param) in graph.params(header).enumerate().take(MAX_PARAMS) {
            if !graph.ty(param).is_word() || !survey.uses.is_live(param) {
                continue;
            }
            let start = Term::of(graph, leaders, graph.arguments(entry)[position]);
            if let [latch] = &mut latches[..] {
                self.learn_bounds(graph, leaders, param, start, latch);
            }
            for is_signed in [false, true] {
                let prover = Prover::new(graph, leaders, self);
                let mut ways =
                    latches.iter().filter(|it| graph.arguments(it.edge)[position] != param);
                let direction =
                    |latch: &Latch<'_>| direction(&prover, graph, param, latch, is_signed);
                if let Some(step) = ways.next().and_then(direction)
                    && ways.all(|latch| direction(latch) == Some(step))
                {
                    let condition = or_equal(before(-step, is_signed));
                    self.add(Relation { value: param, condition, other: start });
                }
            }
        }
    }

    /// Adds the relations that hold of `param` at the `start`, and again after the one `latch`.
    fn learn_bounds(
        &mut self,
        graph: &Graph,
        leaders: &Leaders,
        param: Value,
        start: Term,
        latch: &mut Latch<'_>,
    ) {
        let next = graph.arguments(latch.edge)[graph[param].detail as usize];
        let step = step_of(&Prover::new(graph, leaders, self), graph, param, next)
            .filter(|it| it.abs() == 1);
        for index in 0..latch.guards.len() {
            let Relation { value, condition, other } = latch.guards[index];
            // What a block of the loop defines comes after the header's parameters.
            let is_invariant = match other {
                Term::Value(other) => graph.home(other).is_none_or(|home| home < latch.edge.target),
                Term::Number(_) => true,
            };
            if !is_invariant || value != next && value != param {
                continue;
            }
            let mut candidates = SmallVec::<[IntCondition; 2]>::new();
            match (condition, step) {
                (IntCondition::Ne, Some(step)) => {
                    candidates.extend([false, true].map(|it| before(step, it)))
                }
                _ if value == next => candidates.push(condition),
                (_, Some(step)) if condition == before(step, condition.is_signed()) => {
                    candidates.push(condition)
                }
                _ => {}
            }
            for strict in candidates {
                let condition = if value == next { strict } else { or_equal(strict) };
                let prover = Prover::new(graph, leaders, self);
                if prover.compare(condition, graph.ty(param), start, other) == Some(true) {
                    self.add(Relation { value: param, condition, other });
                    latch.guards.push(Relation { value: param, condition: strict, other });
                }
            }
        }
    }
}

/// What `next` adds to `param`, if that is a constant.
fn step_of(prover: &Prover<'_>, graph: &Graph, param: Value, next: Value) -> Option<i128> {
    let node = &graph[next];
    if node.op == Op::Add && node.operand(0) == param { prover.step(node) } else { None }
}

/// Whether `latch` makes `param` greater (1) or less (-1), without wrapping around.
fn direction(
    prover: &Prover<'_>,
    graph: &Graph,
    param: Value,
    latch: &Latch<'_>,
    is_signed: bool,
) -> Option<i128> {
    let (ty, next) = (graph.ty(param), graph.arguments(latch.edge)[graph[param].detail as usize]);
    let step = step_of(prover, graph, param, next)?;
    let own = latch.guards.iter().filter(|guard| guard.value == param);
    let range = own.fold(Range::any(ty), |range, it| {
        range.such_that(it.condition, prover.range(it.other, ty, 0))
    });
    steps_within(range, is_signed, graph[next].flags, step)
        .then_some(step.signum())
        .filter(|&it| it != 0)
}

/// What the tests between `header` and the end of `latch` teach, as far as they dominate that.
fn guards(
    graph: &Graph,
    survey: &Survey,
    leaders: &Leaders,
    latch: Block,
    header: Block,
) -> Relations {
    let mut guards = Relations::new();
    teach_by_edge(graph, leaders, latch, header, &mut guards);
    let dominators =
        std::iter::successors(Some(latch), |&it| Some(survey.cfg().immediate_dominator(it)));
    for block in dominators.take(MAX_CLIMB).take_while(|&block| block != header) {
        if let Some(source) = only_way_in(survey, block) {
            teach_by_edge(graph, leaders, source, block, &mut guards);
        }
    }
    guards
}
