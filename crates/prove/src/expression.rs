//! The expressions of guards and results, as terms: numbers have 128 bits, and truth values one.
//!
//! What the compiler finds out as it runs, such as known bits or the processor's features, may be
//! any answer that is true.

use sedge_dag::Type;
use sedge_rules::ast::{Binary, Builtin, Expr, Sort, Unary};

use crate::instance::{Instance, Outcome, Stop, exact_type, is_in};
use crate::operations::Value;
use crate::term::{self, Term, mask};

const NUMBER_BITS: u32 = 128;

fn number(value: u128) -> Term {
    Term::constant(NUMBER_BITS, value)
}

/// A type is the number that is its code.
fn type_number(ty: Type) -> Term {
    number(ty.code().into())
}

impl Instance<'_> {
    pub(crate) fn term(&mut self, expr: &Expr) -> Outcome<Term> {
        Ok(match expr {
            Expr::Number(value) => number(*value as u128),
            Expr::Type(ty) => type_number(exact_type(*ty)),
            Expr::Name(name) => match self.conditions.get(name) {
                Some(condition) => condition.resize(NUMBER_BITS),
                None if self.named(name)?.is_constant => {
                    self.named(name)?.value.bits.resize(NUMBER_BITS)
                }
                None => return Err(Stop::Beyond("a comparison of values")),
            },
            Expr::Symbol(name) => self.answer(name.clone(), NUMBER_BITS),
            Expr::Unary(Unary::Negate, a) => number(0) - self.term(a)?,
            Expr::Unary(_, a) => !self.term(a)?,
            Expr::Binary(operator, a, b) => binary(*operator, &self.term(a)?, &self.term(b)?),
            Expr::If(test, a, b) => self.term(test)?.choose(&self.term(a)?, &self.term(b)?),
            Expr::In(ty, set) => {
                let code = self.term(ty)?.value();
                let mut types = self.values.values().map(|named| named.value.ty);
                let fits =
                    Term::truth(types.any(|ty| type_number(ty).value() == code && is_in(ty, set)));
                // The value may be a vector of such lanes, and not in the set after all.
                fits & self.answer(format!("{expr:?}"), 1)
            }
            Expr::Builtin(builtin, arguments) => self.builtin(*builtin, &arguments[0])?,
            Expr::Extern(method, arguments) => {
                let width = if method.result == Sort::Bool { 1 } else { NUMBER_BITS };
                let spell = |argument: &Expr| match argument {
                    Expr::Name(name) => name.clone(),
                    _ => format!("{argument:?}"),
                };
                let spelled: Vec<String> = arguments.iter().map(spell).collect();
                let answer = self.answer(format!("{}({})", method.name, spelled.join(", ")), width);
                self.calls.push((method.name.clone(), arguments.clone(), answer.clone()));
                answer
            }
        })
    }

    /// Any value, but the same whenever `question` is asked.
    pub(crate) fn answer(&mut self, question: String, width: u32) -> Term {
        self.answers.entry(question).or_insert_with(|| Term::variable(width)).clone()
    }

    fn builtin(&mut self, builtin: Builtin, argument: &Expr) -> Outcome<Term> {
        Ok(match (builtin, argument) {
            (Builtin::Log2, _) => number(127) - self.term(argument)?.leading_zeros(),
            (Builtin::TrailingZeros, _) => self.term(argument)?.trailing_zeros(),
            (Builtin::CountOnes, _) => {
                let ones = self.term(argument)?;
                let count = self.answers.entry(format!("count_ones({argument:?})"));
                let count = count.or_insert_with(|| ones.count_ones()).clone();
                self.hints.counted = Some((ones, count.clone()));
                count
            }
            (_, Expr::Name(name)) => self.property(builtin, name)?,
            _ => self.answer(format!("{argument:?}"), 1),
        })
    }

    fn property(&mut self, builtin: Builtin, name: &str) -> Outcome<Term> {
        let named = self.named(name)?.clone();
        let Value { ty, bits, is_poison } = &named.value;
        if builtin.needs_word() && ty.bits() > 64 {
            return Err(Stop::Inapplicable);
        }
        let question = format!("{}({name})", builtin.name());
        // A fact holds unless the value is poison.
        let mut fact = |truth: Term| {
            self.answer(question.clone(), truth.width()) & is_poison.choose(&truth.like(-1), &truth)
        };
        Ok(match builtin {
            Builtin::Type | Builtin::Element => type_number(*ty),
            Builtin::Width => number(ty.bits().into()),
            Builtin::Mask => number(mask(ty.bits())),
            Builtin::Flags => named.flags.resize(NUMBER_BITS),
            Builtin::IsConstant if named.is_constant => Term::truth(true),
            Builtin::KnownZeros => fact(!bits).resize(NUMBER_BITS),
            Builtin::KnownOnes => fact(bits.clone()).resize(NUMBER_BITS),
            Builtin::NeverZero => fact(!bits.is(0)),
            Builtin::NeverNan => fact(!is_nan(&named.value)),
            Builtin::NeverPoison => self.answer(question, 1) & !is_poison,
            Builtin::SignBits => {
                let copies = self.answer(question, ty.bits());
                let keeps_sign = (bits << &copies).ashr(&copies).equals(bits);
                let is_true =
                    copies.below(&copies.like(ty.bits().into())) & (is_poison | keeps_sign);
                is_true.choose(&copies, &copies.like(0)).resize(NUMBER_BITS) + number(1)
            }
            _ => self.answer(
                question,
                if builtin.signature().1 == Sort::Bool { 1 } else { NUMBER_BITS },
            ),
        })
    }
}

fn binary(operator: Binary, a: &Term, b: &Term) -> Term {
    let divided = |op| b.is(0).choose(&number(0), &a.binary(op, b));
    match operator {
        Binary::Mul => a * b,
        Binary::Div => divided(term::Binary::SDiv),
        Binary::Rem => divided(term::Binary::SRem),
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Shl => a << b,
        Binary::Shr => a.ashr(b),
        Binary::BitAnd | Binary::And => a & b,
        Binary::BitOr | Binary::Or => a | b,
        Binary::BitXor => a ^ b,
        Binary::Eq => a.equals(b),
        Binary::Ne => !a.equals(b),
        Binary::Lt => a.less(b),
        Binary::Le => !b.less(a),
        Binary::Gt => b.less(a),
        Binary::Ge => !a.less(b),
    }
}

/// Whether `value` is a float of an IEEE format and a NaN.
pub(crate) fn is_nan(value: &Value) -> Term {
    let Some(format) = value.ty.float_format() else { return Term::truth(false) };
    let magnitude = value.bits.resize(format.bits() - 1);
    Term::constant(magnitude.width(), format.encode(f64::INFINITY)).below(&magnitude)
}
