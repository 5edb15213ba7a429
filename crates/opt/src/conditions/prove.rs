//! Deciding a test from the relations that hold, the ranges of its operands, and how they are made.
//!
//! Like a value's facts, an answer holds unless an operand is poison.

use std::cell::Cell;
use std::cmp::Ordering::{Equal, Greater, Less};

use sedge_dag::{Base, Flags, Graph, IntCondition, Node, Op, Type, Value};

use super::range::{Bounds, Range};
use super::{Conditions, MAX_NESTING, Term};
use crate::memory::Leaders;

/// How many nodes and relations one question may look at, and through how many in a row.
const FUEL: u32 = 64;
const MAX_DEPTH: u32 = 3;

/// Answers one question.
pub struct Prover<'a> {
    graph: &'a Graph,
    leaders: &'a Leaders,
    known: &'a Conditions,
    fuel: Cell<u32>,
}

/// An order on the numbers of a type.
#[derive(Clone, Copy)]
struct Order {
    ty: Type,
    is_signed: bool,
}

impl<'a> Prover<'a> {
    pub fn new(graph: &'a Graph, leaders: &'a Leaders, known: &'a Conditions) -> Self {
        Self { graph, leaders, known, fuel: Cell::new(FUEL) }
    }

    /// The value of the `i1` `condition`, if it is always the same here.
    pub fn decide(&self, condition: Value) -> Option<bool> {
        self.decide_within(condition, MAX_NESTING)
    }

    /// The integer `value`, if it is always the same here.
    pub fn number(&self, value: Value) -> Option<u64> {
        self.range(self.term(value), self.graph.ty(value), MAX_DEPTH).constant()
    }

    pub fn is_non_negative(&self, value: Value) -> bool {
        self.range(self.term(value), self.graph.ty(value), MAX_DEPTH).is_non_negative()
    }

    fn term(&self, value: Value) -> Term {
        Term::of(self.graph, self.leaders, value)
    }

    fn spend(&self) -> bool {
        self.fuel.replace(self.fuel.get().saturating_sub(1)) > 0
    }

    fn decide_within(&self, condition: Value, nesting: u32) -> Option<bool> {
        let value = match self.term(condition) {
            Term::Number(number) => return Some(number != 0),
            Term::Value(value) => value,
        };
        for relation in self.known.of(value) {
            if let (IntCondition::Eq, Term::Number(number)) = (relation.condition, relation.other) {
                return Some(number != 0);
            }
        }
        let node = &self.graph[value];
        let part = |index| self.decide_within(node.operand(index), nesting.checked_sub(1)?);
        let compare = |condition| {
            let [a, b] = [0, 1].map(|index| node.operand(index));
            let ty = Some(self.graph.ty(a)).filter(|ty| ty.is_word())?;
            self.compare(condition, ty, self.term(a), self.term(b))
        };
        match node.op {
            Op::Icmp => compare(node.int_condition()),
            Op::USubOverflow => compare(IntCondition::Ult),
            Op::UAddOverflow | Op::UMulOverflow => self.never_wraps(node, false).then_some(false),
            Op::SAddOverflow | Op::SSubOverflow | Op::SMulOverflow => {
                self.never_wraps(node, true).then_some(false)
            }
            Op::Xor => Some(part(1)? != part(0)?),
            Op::And | Op::Or => match [part(0), part(1)] {
                parts if parts.contains(&Some(node.op == Op::Or)) => Some(node.op == Op::Or),
                [first, second] => first.and(second),
            },
            Op::Select => match part(0) {
                Some(truth) => part(if truth { 1 } else { 2 }),
                None => part(2).filter(|&truth| part(1) == Some(truth)),
            },
            _ => None,
        }
    }

    /// Whether `condition` holds of `a` and `b`, if that is always the same.
    pub(super) fn compare(
        &self,
        condition: IntCondition,
        ty: Type,
        a: Term,
        b: Term,
    ) -> Option<bool> {
        if a == b {
            return Some(condition.holds_for(Equal));
        }
        let ranges = [a, b].map(|term| self.range(term, ty, MAX_DEPTH));
        let terms = [a, b];
        let is_below = |[low, high]: [usize; 2], is_signed, is_strict: bool| {
            let (greatest, least) =
                (ranges[low].bounds(is_signed).1, ranges[high].bounds(is_signed).0);
            let order = Order { ty, is_signed };
            greatest + i128::from(is_strict) <= least
                || self.is_below(order, terms[low], terms[high], is_strict, MAX_DEPTH)
        };
        if condition.is_equality() {
            let is_equal = self.are_equal(a, b).or_else(|| {
                let numbers = ranges[0].constant().zip(ranges[1].constant());
                let is_apart =
                    |is_signed| [[0, 1], [1, 0]].iter().any(|&it| is_below(it, is_signed, true));
                numbers
                    .map(|(a, b)| a == b)
                    .or_else(|| (is_apart(false) || is_apart(true)).then_some(false))
            });
            return Some(is_equal? == (condition == IntCondition::Eq));
        }
        let (is_signed, is_strict) = (condition.is_signed(), !condition.holds_for(Equal));
        let [low, high] = if condition.holds_for(Less) { [0, 1] } else { [1, 0] };
        if is_below([low, high], is_signed, is_strict) {
            return Some(true);
        }
        is_below([high, low], is_signed, !is_strict).then_some(false)
    }

    /// Whether a relation, or a common base, says if `a` and `b` are equal.
    fn are_equal(&self, a: Term, b: Term) -> Option<bool> {
        let Term::Value(value) = a else { return None };
        for known in self.known.of(value).filter(|known| known.other == b) {
            if known.condition == IntCondition::Eq || !known.condition.holds_for(Equal) {
                return Some(known.condition == IntCondition::Eq);
            }
        }
        let Term::Value(other) = b else { return None };
        let [a, b] = [value, other].map(|value| match self.graph.base_and_offset(value) {
            (Base::Value(base), offset) => (Base::Value(self.leaders.of(base)), offset),
            split => split,
        });
        (a.0 == b.0).then_some(a.1 == b.1)
    }

    /// Whether `a` is less than `b`, or else equal to it unless `is_strict`.
    fn is_below(&self, order: Order, a: Term, b: Term, is_strict: bool, depth: u32) -> bool {
        if a == b || depth == 0 {
            return a == b && !is_strict;
        }
        // Against a number, ranges have said all.
        let (Term::Value(low), Term::Value(high)) = (a, b) else { return false };
        let is_natural = |term| self.range(term, order.ty, 1).is_non_negative();
        let by_relation = self.known.of(low).any(|known| {
            !known.condition.holds_for(Greater)
                && matches!(known.other, Term::Value(_))
                && self.spend()
                && self.is_below(
                    order,
                    known.other,
                    b,
                    is_strict && known.condition.holds_for(Equal),
                    depth - 1,
                )
                && (known.condition == IntCondition::Eq
                    || known.condition.is_signed() == order.is_signed
                    || is_natural(if order.is_signed { known.other } else { a }))
        });
        by_relation
            || self.spend() && self.is_made_below(order, low, b, is_strict, depth - 1)
            || self.is_made_above(order, a, high, is_strict, depth - 1)
    }

    /// [`Prover::is_below`], by the operation that makes `a`.
    fn is_made_below(&self, order: Order, a: Value, b: Term, is_strict: bool, depth: u32) -> bool {
        let node = &self.graph[a];
        let operand = |index| self.term(node.operand(index));
        let through = |index, is_strict| self.is_below(order, operand(index), b, is_strict, depth);
        match (node.op, order.is_signed) {
            (Op::Add, _) => match self.step(node) {
                Some(1) => !is_strict && through(0, true),
                Some(step) if step < 0 => through(0, false) && self.steps_safely(order, node, step),
                _ => false,
            },
            (Op::Sub, false) => {
                through(0, is_strict)
                    && (node.flags.contains(Flags::NUW)
                        || self.is_below(order, operand(1), operand(0), false, depth))
            }
            (Op::URem, false) => through(1, false),
            (Op::LShr | Op::UDiv, false) => through(0, is_strict),
            (Op::And | Op::UMin, false) | (Op::SMin, true) => {
                through(0, is_strict) || through(1, is_strict)
            }
            (Op::ZExt | Op::SExt, _) => {
                let (Term::Value(b), ty) = (b, self.graph.ty(node.operand(0))) else {
                    return false;
                };
                let other = &self.graph[b];
                matches!(other.op, Op::ZExt | Op::SExt)
                    && self.graph.ty(other.operand(0)) == ty
                    && self.range(operand(0), ty, 1).is_non_negative()
                    && {
                        let narrow =
                            Order { ty, is_signed: other.op == Op::SExt && order.is_signed };
                        self.is_below(
                            narrow,
                            operand(0),
                            self.term(other.operand(0)),
                            is_strict,
                            depth,
                        )
                    }
            }
            _ => false,
        }
    }

    /// [`Prover::is_below`], by the operation that makes `b`.
    fn is_made_above(&self, order: Order, a: Term, b: Value, is_strict: bool, depth: u32) -> bool {
        let node = &self.graph[b];
        let through = |index, is_strict| {
            self.is_below(order, a, self.term(node.operand(index)), is_strict, depth)
        };
        match (node.op, order.is_signed) {
            (Op::Add, _) => match self.step(node) {
                Some(-1) => !is_strict && through(0, true),
                Some(step @ 1..) => through(0, false) && self.steps_safely(order, node, step),
                _ => false,
            },
            (Op::UMax, false) | (Op::SMax, true) => through(0, is_strict) || through(1, is_strict),
            _ => false,
        }
    }

    /// The constant that `sum` adds.
    pub(super) fn step(&self, sum: &Node) -> Option<i128> {
        Some(sum.ty.sign_extend(self.graph.constant(self.leaders.of(sum.operand(1)))?).into())
    }

    /// Whether `sum`, which adds `step`, does not wrap around.
    fn steps_safely(&self, order: Order, sum: &Node, step: i128) -> bool {
        let range = self.range(self.term(sum.operand(0)), order.ty, 2);
        steps_within(range, order.is_signed, sum.flags, step)
    }

    fn never_wraps(&self, test: &Node, is_signed: bool) -> bool {
        let ty = self.graph.ty(test.operand(0));
        ty.is_word() && {
            let [a, b] =
                [0, 1].map(|index| self.range(self.term(test.operand(index)), ty, MAX_DEPTH));
            a.fits(is_signed, exact_bounds(test.op, a.bounds(is_signed), b.bounds(is_signed)))
        }
    }

    pub(super) fn range(&self, term: Term, ty: Type, depth: u32) -> Range {
        let value = match term {
            Term::Number(number) => return Range::exactly(ty, number),
            Term::Value(value) => value,
        };
        let mut range = Range::of_facts(ty, self.graph.facts(value));
        if depth == 0 {
            return range;
        }
        range = self.narrow_by_operation(range, &self.graph[value], depth - 1);
        for known in self.known.of(value) {
            let depth =
                if matches!(known.other, Term::Value(_)) && self.spend() { depth - 1 } else { 0 };
            range = range.such_that(known.condition, self.range(known.other, ty, depth.min(1)));
        }
        range
    }

    fn narrow_by_operation(&self, range: Range, node: &Node, depth: u32) -> Range {
        let operand = |index: usize| {
            let (operand, depth) = (node.operand(index), if self.spend() { depth } else { 0 });
            self.range(self.term(operand), self.graph.ty(operand), depth)
        };
        match node.op {
            Op::Add | Op::Sub | Op::Mul => {
                let (a, b) = (operand(0), operand(1));
                [(false, Flags::NUW), (true, Flags::NSW)].into_iter().fold(
                    range,
                    |range, (is_signed, flag)| {
                        let exact = exact_bounds(node.op, a.bounds(is_signed), b.bounds(is_signed));
                        if range.fits(is_signed, exact) || node.flags.contains(flag) {
                            return range.within(is_signed, exact);
                        }
                        // To add a negative number is to subtract.
                        let lower = exact_bounds(node.op, a.bounds(is_signed), b.bounds(true));
                        if range.fits(is_signed, lower) {
                            range.within(is_signed, lower)
                        } else {
                            range
                        }
                    },
                )
            }
            Op::ZExt | Op::SExt => {
                range.within(node.op == Op::SExt, operand(0).bounds(node.op == Op::SExt))
            }
            Op::Trunc if self.graph.ty(node.operand(0)).is_word() => {
                let bounds = operand(0).bounds(false);
                if range.fits(false, bounds) { range.within(false, bounds) } else { range }
            }
            Op::URem => range.within(false, (0, operand(1).bounds(false).1 - 1)),
            Op::UDiv => range
                .within(false, (0, operand(0).bounds(false).1 / operand(1).bounds(false).0.max(1))),
            Op::LShr => range.within(
                false,
                (0, operand(0).bounds(false).1 >> operand(1).bounds(false).0.clamp(0, 64)),
            ),
            Op::And | Op::UMin => {
                range.within(false, (0, operand(0).bounds(false).1.min(operand(1).bounds(false).1)))
            }
            Op::SMin => range
                .such_that(IntCondition::Sle, operand(0))
                .such_that(IntCondition::Sle, operand(1)),
            Op::SMax => range
                .such_that(IntCondition::Sge, operand(0))
                .such_that(IntCondition::Sge, operand(1)),
            Op::Select => range.such_that(IntCondition::Eq, operand(1).either(operand(2))),
            Op::Slot if node.bits() <= self.graph.slots[node.slot()].size => {
                range.within(false, (1, i128::MAX))
            }
            _ => range,
        }
    }
}

/// Whether a sum with these `flags` moves each number of `range` by `step`, without wrapping.
pub(super) fn steps_within(range: Range, is_signed: bool, flags: Flags, step: i128) -> bool {
    let (low, high) = range.bounds(is_signed);
    let is_promised =
        if is_signed { flags.contains(Flags::NSW) } else { flags.contains(Flags::NUW) && step > 0 };
    is_promised || range.fits(is_signed, (low + step, high + step))
}

/// The bounds of a sum, difference or product that does not wrap. `op` may be its overflow test.
fn exact_bounds(op: Op, a: Bounds, b: Bounds) -> Bounds {
    match op {
        Op::Add | Op::UAddOverflow | Op::SAddOverflow => (a.0 + b.0, a.1 + b.1),
        Op::Sub | Op::SSubOverflow => (a.0 - b.1, a.1 - b.0),
        _ => {
            const FAR: i128 = 1 << 80;
            let corners = [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)];
            let products = corners.map(|(a, b)| a.saturating_mul(b).clamp(-FAR, FAR));
            products.into_iter().fold((FAR, -FAR), |(low, high), it| (low.min(it), high.max(it)))
        }
    }
}
