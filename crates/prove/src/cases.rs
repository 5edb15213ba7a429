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
        let is_near = |amount: &Term| amount.below(&amount.like(amount.width().into()));
        let all_near = self.amounts.iter().fold(Term::truth(true), |all, next| all & is_near(next));
        all_near.choose(&amount_cases(goal, &self.amounts), goal)
    }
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
/// powers of two. Gives whether it holds for one of them, and whether `factor` is any other.
pub(crate) fn split_factor(goal: &Term, factor: &Term) -> (Term, Term) {
    let near = |power: u128| [1, 3, 5, 9, u128::MAX].map(|odd| odd.wrapping_mul(power));
    let powers = (0..factor.width()).map(|log2| 1 << log2);
    let numbers = powers.flat_map(|power| near(power).into_iter().chain([power + 1])).chain(0..128);
    let numbers: BTreeSet<u128> = numbers.map(|number| number & mask(factor.width())).collect();
    let (formula, mut cases, mut is_other) =
        (Formula::new([goal]), Term::truth(false), Term::truth(true));
    for number in numbers {
        let is_case = factor.is(number as i128);
        cases = cases | &is_case & formula.substitute(factor, number);
        is_other = is_other & !is_case;
    }
    (cases, is_other)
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
