//! What the engine believes to lie above each value of a pattern, as `sedge_codegen::risc::upper`
//! works it out, and registers that hold the values accordingly.

use std::collections::BTreeMap;

use sedge_codegen::risc::Upper;
use sedge_dag::{Op, Type};
use sedge_rules::ast::{Pattern, Shape};

use super::Target;
use crate::instance::{Instance, Outcome, lanewise_op};
use crate::operations::Value;
use crate::selection::held_bits;
use crate::term::Term;

/// An [`Upper`] that depends on variables.
#[derive(Clone)]
pub(super) struct Belief {
    zeros: Term,
    signs: Term,
}

/// The beliefs about the values of a pattern, by their names.
pub(super) type Beliefs = BTreeMap<String, Belief>;

impl Belief {
    fn of(upper: Upper) -> Self {
        let [zeros, signs] = [Upper::ZEROS, Upper::SIGNS].map(|it| Term::truth(upper.contains(it)));
        Self { zeros, signs }
    }

    /// Any belief that may be true of `value`.
    fn any(value: &Value) -> Self {
        let zeros = Term::variable(1);
        let signs = Term::variable(1) & (!&zeros | may_be_non_negative(value));
        Self { zeros, signs }
    }

    fn is(&self, upper: Upper) -> Term {
        let wanted = Self::of(upper);
        self.zeros.equals(&wanted.zeros) & self.signs.equals(&wanted.signs)
    }

    /// Whether this is true of `register`, which holds a value of type `ty`.
    pub fn holds(&self, register: &Term, ty: Type) -> Term {
        let low = register.resize(ty.bits());
        self.zeros.implies(&low.resize(64).equals(register))
            & self.signs.implies(&low.resize_signed(64).equals(register))
    }

    /// A register that holds `value`, with anything wherever this belief allows it.
    pub fn holder(&self, value: &Value) -> Term {
        let bits = held_bits(value);
        if matches!(value.ty, Type::I1 | Type::I64) {
            return bits.resize(64);
        }
        let junk = Term::variable(64);
        let signed = self.signs.choose(&bits.resize_signed(64), &junk);
        value.is_poison.choose(&junk, &self.zeros.choose(&bits.resize(64), &signed)).with_low(&bits)
    }
}

/// Whether facts, which need not hold of poison, may say that `value` is not negative.
fn may_be_non_negative(value: &Value) -> Term {
    &value.is_poison | !value.bits.sign()
}

impl Target {
    /// Adds the beliefs about `pattern` and all within it, each of which has a name.
    pub(super) fn believe(
        &self,
        pattern: &Pattern,
        instance: &Instance,
        beliefs: &mut Beliefs,
    ) -> Outcome<Belief> {
        let mut operands = Vec::new();
        let mut op = None;
        if let Shape::Node(node) = &pattern.shape {
            op = Some(lanewise_op(node.operation)?);
            for operand in &node.operands {
                operands.push(self.believe(operand, instance, beliefs)?);
            }
        }
        let named = instance.named(&pattern.names[0])?;
        let value = &named.value;
        let belief = match op {
            _ if let Some(known) = pattern.names.iter().find_map(|name| beliefs.get(name)) => {
                known.clone()
            }
            _ if value.ty == Type::I1 => Belief::of(Upper::ZEROS),
            _ if value.ty == Type::I64 => Belief::of(Upper::all()),
            None if named.is_constant => {
                let is_extended = Term::truth(self.sign_extends_words && value.ty == Type::I32);
                let sign = value.bits.sign();
                Belief { zeros: !(&is_extended & &sign), signs: is_extended | !sign }
            }
            None | Some(Op::Const | Op::Load | Op::Trunc | Op::Freeze) => Belief::any(value),
            Some(op) => {
                let Belief { zeros, signs } = self.promise(op, value.ty, &operands);
                let is_both = (&zeros | &signs) & Term::variable(1) & may_be_non_negative(value);
                Belief { zeros: zeros | &is_both, signs: signs | is_both }
            }
        };
        beliefs.extend(pattern.names.iter().map(|name| (name.clone(), belief.clone())));
        Ok(belief)
    }

    /// What is promised of an `op` of the narrow `ty`, given the beliefs about its operands.
    pub(super) fn promise(&self, op: Op, ty: Type, operands: &[Belief]) -> Belief {
        match op {
            Op::ZExt => return Belief::of(Upper::ZEROS),
            Op::SExt => return Belief::of(Upper::SIGNS),
            _ => {}
        }
        let none = Belief::of(Upper::empty());
        let [a, b] =
            [0, 1].map(|at| operands.get(at + usize::from(op == Op::Select)).unwrap_or(&none));
        // A pattern matches the operands of a commutative node either way round.
        let upper = |x, y| {
            let swapped = if op.is_commutative() { [y, x] } else { [x, y] };
            (self.upper)(op, ty, [x, y]) | (self.upper)(op, ty, swapped)
        };
        let all = || (0..=Upper::all().bits()).map(Upper::from_bits_retain);
        let pairs = || all().flat_map(|x| all().map(move |y| (x, y)));
        let [zeros, signs] = [Upper::ZEROS, Upper::SIGNS].map(|part| {
            let is_promised = |&(x, y): &(Upper, Upper)| upper(x, y).contains(part);
            let cases = pairs().filter(is_promised).map(|(x, y)| a.is(x) & b.is(y));
            cases.fold(Term::truth(pairs().all(|pair| is_promised(&pair))), |any, case| any | case)
        });
        Belief { zeros, signs }
    }
}
