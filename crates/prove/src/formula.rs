//! Terms laid out in order, each once, so that they can be run or sent to a solver.

use std::collections::HashMap;
use std::rc::Rc;

use crate::term::{Kind, Node, Term, mask};

/// Some terms and all that they depend on, inputs first.
pub struct Formula {
    /// Each term, with the positions of its inputs.
    pub(crate) steps: Vec<(Term, Vec<usize>)>,
    positions: HashMap<*const Node, usize>,
}

/// A value for each term of a formula.
pub struct Valuation<'a> {
    formula: &'a Formula,
    values: Vec<u128>,
}

impl Formula {
    pub fn new<'a>(roots: impl IntoIterator<Item = &'a Term>) -> Self {
        let mut formula = Self { steps: Vec::new(), positions: HashMap::new() };
        for root in roots {
            formula.add(root);
        }
        formula
    }

    fn add(&mut self, term: &Term) -> usize {
        self.position(term).unwrap_or_else(|| {
            let inputs = term.0.inputs().iter().map(|input| self.add(input)).collect();
            self.positions.insert(Rc::as_ptr(&term.0), self.steps.len());
            self.steps.push((term.clone(), inputs));
            self.steps.len() - 1
        })
    }

    pub(crate) fn position(&self, term: &Term) -> Option<usize> {
        self.positions.get(&Rc::as_ptr(&term.0)).copied()
    }

    pub(crate) fn contains(&self, term: &Term) -> bool {
        self.position(term).is_some()
    }

    /// Whether a solver can read the formula.
    pub(crate) fn is_transparent(&self) -> bool {
        !self.steps.iter().any(|(term, _)| matches!(term.0.kind, Kind::Opaque(_)))
    }

    /// The terms that multiply or divide, which a solver can follow only at narrow widths.
    pub(crate) fn products(&self) -> impl Iterator<Item = &Term> {
        self.steps.iter().map(|(term, _)| term).filter(|term| term.product().is_some())
    }

    /// The formula's last term, with `number` in place of `variable`.
    pub(crate) fn substitute(&self, variable: &Term, number: u128) -> Term {
        self.replace(variable, &Term::constant(variable.width(), number))
    }

    /// The formula's last term, with `new` in place of `old`.
    pub(crate) fn replace(&self, old: &Term, new: &Term) -> Term {
        let mut terms: Vec<Term> = Vec::with_capacity(self.steps.len());
        for (term, inputs) in &self.steps {
            terms.push(if Rc::ptr_eq(&term.0, &old.0) {
                new.clone()
            } else if !term.is_variable()
                && inputs.iter().all(|&at| Rc::ptr_eq(&terms[at].0, &self.steps[at].0.0))
            {
                term.clone()
            } else {
                term.with_inputs(&inputs.iter().map(|&input| &terms[input]).collect::<Vec<_>>())
            });
        }
        terms.swap_remove(terms.len() - 1)
    }

    /// Runs the formula, with the values that `choose` gives its variables.
    pub fn run(&self, mut choose: impl FnMut(&Term) -> u128) -> Valuation<'_> {
        let (mut values, mut inputs) = (Vec::with_capacity(self.steps.len()), Vec::new());
        for (term, positions) in &self.steps {
            inputs.clear();
            inputs.extend(positions.iter().map(|&position| values[position]));
            let is_free = inputs.is_empty() && matches!(term.0.kind, Kind::Variable(_));
            values.push(if is_free {
                choose(term) & mask(term.width())
            } else {
                term.0.apply(&inputs)
            });
        }
        Valuation { formula: self, values }
    }
}

impl Valuation<'_> {
    /// The value of `term`, which must be part of the formula.
    pub fn of(&self, term: &Term) -> u128 {
        self.values[self.formula.positions[&Rc::as_ptr(&term.0)]]
    }

    pub fn holds(&self, term: &Term) -> bool {
        self.of(term) != 0
    }
}

/// Draws numbers that are likely to meet a guard or to find a fault.
pub fn sample(random: &mut fastrand::Rng, width: u32) -> u128 {
    let power = 1 << random.u32(0..width);
    let number = match random.u32(0..16) {
        // Poison is one bit, and hides faults.
        _ if width == 1 => (random.u32(0..4) == 0).into(),
        0..2 => 0,
        2..5 => u128::MAX,
        5 => (1 << (width - 1)) - random.u128(0..2),
        6..8 => random.u128(0..8),
        8 => random.u128(0..=2 * u128::from(width)),
        9..11 => power,
        11 => power.wrapping_neg(),
        12 => power - 1 + random.u128(0..3),
        13 => random.u128(0..=power),
        _ => random.u128(..),
    };
    number & mask(width)
}
