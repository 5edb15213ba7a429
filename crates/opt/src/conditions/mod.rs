//! What is known at a point of the program from the branches and checks that dominate it.
//!
//! Each test that has been passed is a *relation* between two terms, listed under both. A check
//! that has been passed can no longer fail, so these lists are also the set of exceptions that have
//! been ruled out. They grow and shrink with a walk of the dominator tree.

mod induction;
mod prove;
mod range;

use std::cmp::Ordering::Equal;

use cranelift_entity::EntityRef;
pub use prove::Prover;
use sedge_dag::rebuild::Survey;
use sedge_dag::{Block, Graph, IntCondition, Op, Value};
use smallvec::SmallVec;

use crate::memory::Leaders;

/// How many of the latest relations of a value are looked at.
const MAX_RELATIONS: usize = 12;
/// How deeply `and`, `or` and `not` are taken apart.
const MAX_NESTING: u32 = 4;
/// A switch with more cases teaches nothing.
const MAX_CASES: usize = 64;
const NONE: u32 = u32::MAX;

/// One side of a relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    Value(Value),
    Number(u64),
}

impl Term {
    #[inline]
    fn of(graph: &Graph, leaders: &Leaders, value: Value) -> Self {
        let leader = leaders.of(value);
        graph.constant(leader).map_or(Self::Value(leader), Self::Number)
    }
}

/// That `condition` holds of `value` and `other`, in this order.
#[derive(Clone, Copy, Debug)]
struct Relation {
    value: Value,
    condition: IntCondition,
    other: Term,
}

type Relations = SmallVec<[Relation; 8]>;

/// The relations that hold at the point which a walk has reached. Its memory is reused.
#[derive(Default)]
pub struct Conditions {
    /// For each value, its latest relation.
    latest: Vec<u32>,
    /// Each with the one before it of the same value.
    relations: Vec<(Relation, u32)>,
    /// The dominators of the point, each with where its relations start.
    scopes: Vec<(Block, usize)>,
}

impl Conditions {
    pub fn reset(&mut self, graph: &Graph) {
        self.latest.clear();
        self.latest.resize(graph.value_count(), NONE);
        self.relations.clear();
        self.scopes.clear();
    }

    /// Moves to the start of `block`, the next in [`Survey::order`].
    pub fn enter(&mut self, graph: &Graph, survey: &Survey, leaders: &Leaders, block: Block) {
        let dominator = survey.cfg().immediate_dominator(block);
        while let Some((_, start)) = self.scopes.pop_if(|scope| scope.0 != dominator) {
            for (relation, earlier) in self.relations.drain(start..).rev() {
                self.latest[relation.value.index()] = earlier;
            }
        }
        self.scopes.push((block, self.relations.len()));
        let Some(source) = only_way_in(survey, block) else { return };
        let mut taught = Relations::new();
        teach_by_edge(graph, leaders, source, block, &mut taught);
        taught.into_iter().for_each(|relation| self.add(relation));
        if survey.is_header(block) {
            self.learn_of_induction(graph, survey, leaders, source, block);
        }
    }

    /// Records that the `i1` value `condition` is `truth` from here on.
    pub fn assume(&mut self, graph: &Graph, leaders: &Leaders, condition: Value, truth: bool) {
        let mut taught = Relations::new();
        teach(graph, leaders, condition, truth, MAX_NESTING, &mut taught);
        taught.into_iter().for_each(|relation| self.add(relation));
    }

    /// Records that the integer `value` is `number`.
    pub fn assume_number(&mut self, value: Value, number: u64) {
        self.add(Relation { value, condition: IntCondition::Eq, other: Term::Number(number) });
    }

    /// Records that the integer `value` is not zero.
    pub fn assume_never_zero(&mut self, value: Value) {
        self.add(Relation { value, condition: IntCondition::Ne, other: Term::Number(0) });
    }

    fn add(&mut self, mut relation: Relation) {
        // An order that allows equality, and an inequality, are a strict order.
        for known in self.of(relation.value).filter(|known| known.other == relation.other) {
            let pair = [known.condition, relation.condition];
            if let [IntCondition::Ne, order] | [order, IntCondition::Ne] = pair
                && !order.is_equality()
                && order.holds_for(Equal)
            {
                relation.condition = order.negated().swapped();
            }
        }
        let latest = &mut self.latest[relation.value.index()];
        let earlier = std::mem::replace(latest, self.relations.len() as u32);
        self.relations.push((relation, earlier));
    }

    #[inline]
    fn of(&self, value: Value) -> impl Iterator<Item = Relation> {
        let at = |index: u32| self.relations.get(index as usize);
        let entries =
            std::iter::successors(at(self.latest[value.index()]), move |entry| at(entry.1));
        entries.take(MAX_RELATIONS).map(|entry| entry.0)
    }
}

/// The source of the one edge to `block` that closes no cycle through it, if there is just one.
fn only_way_in(survey: &Survey, block: Block) -> Option<Block> {
    let cfg = survey.cfg();
    let mut ways = cfg.predecessors(block).iter().filter(|&&from| !cfg.dominates(block, from));
    ways.next().copied().filter(|_| ways.next().is_none())
}

/// Adds what holds when `source` has gone on to `target`, by its only edge there.
fn teach_by_edge(
    graph: &Graph,
    leaders: &Leaders,
    source: Block,
    target: Block,
    taught: &mut Relations,
) {
    let (node, edges) = (&graph[graph.terminator(source)], graph.edges_from(source));
    match node.op {
        Op::Branch if edges[0].target != edges[1].target => {
            teach(graph, leaders, node.operand(0), edges[0].target == target, MAX_NESTING, taught);
        }
        Op::Switch if graph.cases(node).len() <= MAX_CASES => {
            let (value, cases) = (leaders.of(node.operand(0)), graph.cases(node));
            let mut relate = |condition, number| {
                taught.push(Relation { value, condition, other: Term::Number(number) });
            };
            let leads_here = |edge: u32| edges[edge as usize].target == target;
            if leads_here(0) {
                let others = cases.iter().filter(|case| !leads_here(case.edge));
                return others
                    .take(MAX_RELATIONS / 2)
                    .for_each(|it| relate(IntCondition::Ne, it.value));
            }
            let numbers = cases.iter().filter(|case| leads_here(case.edge)).map(|case| case.value);
            match numbers.clone().min().zip(numbers.max()) {
                Some((low, high)) if low == high => relate(IntCondition::Eq, low),
                Some((low, high)) => {
                    relate(IntCondition::Uge, low);
                    relate(IntCondition::Ule, high);
                }
                None => {}
            }
        }
        _ => {}
    }
}

/// Adds what holds if the `i1` value `condition` is `truth`.
fn teach(
    graph: &Graph,
    leaders: &Leaders,
    condition: Value,
    truth: bool,
    nesting: u32,
    taught: &mut Relations,
) {
    let value = leaders.of(condition);
    if graph.home(value).is_none() {
        return;
    }
    taught.push(Relation { value, condition: IntCondition::Eq, other: Term::Number(truth.into()) });
    let node = &graph[value];
    let constant = |index| graph.constant(node.operand(index));
    let (parts, truth): (&[usize], bool) = match node.op {
        Op::Icmp | Op::USubOverflow if graph.ty(node.operand(0)).is_word() => {
            let condition =
                if node.op == Op::Icmp { node.int_condition() } else { IntCondition::Ult };
            let condition = if truth { condition } else { condition.negated() };
            let [a, b] = [0, 1].map(|index| Term::of(graph, leaders, node.operand(index)));
            for (term, condition, other) in [(a, condition, b), (b, condition.swapped(), a)] {
                if let Term::Value(value) = term
                    && graph[value].op != Op::Undef
                {
                    taught.push(Relation { value, condition, other });
                }
            }
            return;
        }
        Op::Xor if constant(1) == Some(1) => (&[0], !truth),
        Op::And if truth => (&[0, 1], truth),
        Op::Or if !truth => (&[0, 1], truth),
        Op::Select if truth && constant(2) == Some(0) => (&[0, 1], truth),
        Op::Select if !truth && constant(1) == Some(1) => (&[0, 2], truth),
        _ => return,
    };
    for &part in parts.iter().filter(|_| nesting > 0) {
        teach(graph, leaders, node.operand(part), truth, nesting - 1, taught);
    }
}
