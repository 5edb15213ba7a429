//! Splitting a goal into cases, since solvers follow shifts and products by known numbers far more
//! easily, or hiding its products. Neither lets a wrong claim pass.

use std::collections::BTreeSet;
use std::rc::Rc;

use sedge_dag::Op;

use crate::formula::Formula;
use crate::operations::Value;
use crate::term::{Binary, Term, mask};

/// More amounts than this would make too many cases.
const MAX_AMOUNTS: usize = 2;

/// The variables that are worth splitting on.
#[derive(Default)]
pub(crate) struct Hints {
    amounts: Vec<Term>,
    pub factor: Option<Term>,
    /// A number whose ones the rule counts, and that count.
    pub counted: Option<(Term, Term)>,
    /// Whether the result is likely to shift, multiply and divide just what the source does, so
    /// that the claim is best tried whole at first.
    pub is_alike: bool,
}

impl Hints {
    /// Takes note of a node of the pattern.
    pub fn note(&mut self, op: Op, operands: &[Value]) {
        let [_, Value { bits, is_poison, .. }] = operands else { return };
        let is_new = bits.is_variable() && !self.amounts.iter().any(|t| Rc::ptr_eq(&t.0, &bits.0));
        match op {
            Op::Shl | Op::LShr | Op::AShr if is_new && self.amounts.len() < MAX_AMOUNTS => {
                self.amounts.push(bits.clone());
            }
            Op::Mul | Op::UMulHigh | Op::UDiv | Op::URem | Op::SDiv | Op::SRem
                if is_new && is_poison.value() == Some(0) =>
            {
                self.factor = Some(bits.clone());
            }
            _ => {}
        }
    }

    /// `goal`, with a case for each choice of shift amounts that are below the width.
    pub fn split_amounts(&self, goal: &Term) -> Term {
        split_near(goal, &self.amounts)
    }

    /// The cases of the first shift amount, if there is one: that it is too large, and that it is
    /// each multiple of `stride` that is not. Gives when each applies, and what `goal` then is.
    pub fn each_amount(
        &self,
        goal: &Term,
        stride: usize,
    ) -> Option<impl Iterator<Item = (Term, Term)>> {
        let (amount, rest) = self.amounts.split_first()?;
        let (formula, width) = (Formula::new([goal]), amount.width());
        let is_far = !amount.below(&amount.like(width.into()));
        let case = move |number: u32| {
            (amount.is(number.into()), split_near(&formula.substitute(amount, number.into()), rest))
        };
        Some(
            [(is_far.clone(), is_far & goal)]
                .into_iter()
                .chain((0..width).step_by(stride).map(case)),
        )
    }
}

fn split_near(goal: &Term, amounts: &[Term]) -> Term {
    let is_near = |amount: &Term| amount.below(&amount.like(amount.width().into()));
    let all_near = amounts.iter().fold(Term::truth(true), |all, next| all & is_near(next));
    all_near.choose(&amount_cases(goal, amounts), goal)
}

fn amount_cases(goal: &Term, amounts: &[Term]) -> Term {
    let [amount, rest @ ..] = amounts else { return goal.clone() };
    let formula = Formula::new([goal]);
    let case = |number: u32| {
        amount.is(number.into()) & amount_cases(&formula.substitute(amount, number.into()), rest)
    };
    (0..amount.width()).map(case).fold(Term::truth(false), |any, case| any | case)
}

/// Splits `goal` on the numbers that guards tend to single out: small ones, and those close to
/// powers of two. Gives whether it holds for one of them that `guard` does not plainly rule out, and
/// whether `factor` is any other.
pub(crate) fn split_factor(goal: &Term, guard: &Term, factor: &Term) -> (Term, Term) {
    let near = |power: u128| [1, 3, 5, 9, u128::MAX].map(|odd| odd.wrapping_mul(power));
    let beside = |power: u128| [power + 1, power - 1, 1u128.wrapping_sub(power)];
    let powers = (0..factor.width()).map(|log2| 1 << log2);
    let numbers =
        powers.flat_map(|power| near(power).into_iter().chain(beside(power))).chain(0..128);
    let numbers: BTreeSet<u128> = numbers.map(|number| number & mask(factor.width())).collect();
    let (formula, mut cases, mut is_other) =
        (Formula::new([goal]), Term::truth(false), Term::truth(true));
    let guard = Formula::new([guard]);
    for number in numbers.into_iter().filter(|&it| guard.substitute(factor, it).value() != Some(0))
    {
        let is_case = factor.is(number as i128);
        cases = cases | &is_case & formula.substitute(factor, number);
        is_other = is_other & !is_case;
    }
    (cases, is_other)
}

/// Splits `goal` on the `count` of `ones` that lie at the low end of a word. Gives whether it holds
/// for some count, and whether `ones` is any other number.
pub(crate) fn split_count(goal: &Term, ones: &Term, count: &Term) -> (Term, Term) {
    let formula = Formula::new([goal]);
    let case = |number: u128| ones.is((1i128 << number) - 1) & formula.substitute(count, number);
    let is_low_mask = (ones & (ones + ones.like(1))).is(0) & ones.below(&ones.like(1 << 64));
    ((0..=64).map(case).fold(Term::truth(false), |any, case| any | case), !is_low_mask)
}

/// `goal` with a sum or a difference for each product by a number that is one from a power of two.
pub(crate) fn with_sums(goal: &Term) -> Term {
    let mut terms = Vec::<Term>::new();
    for (term, inputs) in &Formula::new([goal]).steps {
        let inputs: Vec<&Term> = inputs.iter().map(|&input| &terms[input]).collect();
        let sum = (term.product() == Some(Binary::Mul)).then(|| as_sum(inputs[0], inputs[1]));
        terms.push(sum.flatten().unwrap_or_else(|| term.with_inputs(&inputs)));
    }
    terms.swap_remove(terms.len() - 1)
}

fn as_sum(x: &Term, factor: &Term) -> Option<Term> {
    let one = x.like(1);
    let times = |power: Term| {
        let power = power.value().filter(|power| power.is_power_of_two())?;
        Some(x << x.like(power.ilog2().into()))
    };
    (times(factor - &one).map(|shifted| shifted + x))
        .or_else(|| Some(times(factor + &one)? - x))
        .or_else(|| Some(x - times(&one - factor)?))
}

/// `goal` with any value for each product and quotient, as long as equal operands give equal
/// results; or `None` if it has neither. If that cannot hold, `goal` cannot.
pub(crate) fn without_products(goal: &Term) -> Option<Term> {
    let formula = Formula::new([goal]);
    let (mut terms, mut is_consistent) = (Vec::<Term>::new(), Term::truth(true));
    let mut products: Vec<(Binary, Term, Term, Term)> = Vec::new();
    for (term, inputs) in &formula.steps {
        let inputs: Vec<&Term> = inputs.iter().map(|&input| &terms[input]).collect();
        let (Some(op), &[a, b]) = (term.product(), &inputs[..]) else {
            terms.push(term.with_inputs(&inputs));
            continue;
        };
        let (result, is_commutative) = (
            Term::variable(term.width()),
            matches!(op, Binary::Mul | Binary::UMulHigh | Binary::SMulHigh),
        );
        for (_, x, y, earlier) in products.iter().filter(|p| p.0 == op && p.1.width() == a.width())
        {
            let is_swapped = Term::truth(is_commutative) & a.equals(y) & b.equals(x);
            let is_same = a.equals(x) & b.equals(y) | is_swapped;
            is_consistent = is_consistent & is_same.implies(&result.equals(earlier));
        }
        products.push((op, a.clone(), b.clone(), result.clone()));
        terms.push(result);
    }
    terms.pop().filter(|_| !products.is_empty()).map(|goal| goal & is_consistent)
}
