//! What a rewrite must do: its result refines its source.
//!
//! Wherever the source's behaviour is defined, so is the result's; and unless the source is poison,
//! the result is not, and has the same bits.

use sedge_dag::{Flags, Op, Type};
use sedge_rules::Typing;
use sedge_rules::ast::{self, Expr, Rule, TypeSource};

use crate::claim::{Claim, Duty, Exhibit};
use crate::expression::is_nan;
use crate::formula::Formula;
use crate::instance::{
    Chooser, HANDED_TO_RUST, Instance, Outcome, Stop, exact_type, float, is_well_typed,
    lanewise_op, operand_type,
};
use crate::operations::{CONDITION_BITS, FLAG_BITS, Operation, Value, is_int_condition};
use crate::term::Term;

pub(crate) fn claim(rule: &Rule, choose: Chooser) -> Outcome<Claim> {
    let (instance, source) = Instance::new(rule, choose, true)?;
    let mut maker = Maker { instance, duties: Vec::new() };
    let result = match maker.make(&rule.result, Some(source.ty)) {
        Ok(result) => result,
        Err(stop) => return Claim::after(maker.instance, stop),
    };
    let Maker { instance, mut duties } = maker;
    if result.ty != source.ty {
        let problem = format!("the source is an {}, but the result an {}", source.ty, result.ty);
        return Claim::after(instance, Stop::Wrong(problem));
    }
    // It is enough that the source may choose what the result gives.
    let made = Formula::new([&result.bits, &instance.assumption]);
    for choice in instance.choices.iter().filter(|choice| !made.contains(choice)) {
        choice.define(result.bits.resize(choice.width()));
    }
    let mut is_same = source.bits.equals(&result.bits);
    if source.ty.is_float() {
        let flags = &instance.named("root")?.flags;
        let is_zero = |value: &Value| (&value.bits << value.bits.like(1)).is(0);
        let ignores_sign = flags.bit(Flags::NO_SIGNED_ZEROS.bits().trailing_zeros());
        is_same = is_same
            | is_nan(&source) & is_nan(&result)
            | ignores_sign & is_zero(&source) & is_zero(&result);
    }
    let mut made: Vec<Term> = duties.iter().map(|(duty, _)| duty.clone()).collect();
    made.extend([result.bits.clone(), result.is_poison.clone()]);
    duties.push((result.is_poison.implies(&source.is_poison), "the result is poison".into()));
    duties.push((&source.is_poison | is_same, "the result has another value".into()));
    let claim = Claim::new(instance, &made, duties);
    Ok(claim.showing("source", Exhibit::Value(source)).showing("result", Exhibit::Value(result)))
}

struct Maker<'a> {
    instance: Instance<'a>,
    duties: Vec<Duty>,
}

impl Maker<'_> {
    /// The type that `term` has whatever its context, found as the rule compiler finds it.
    fn own_type(&self, term: &ast::Term) -> Option<Type> {
        use ast::Term::*;
        let of = |name: &str| self.instance.values.get(name).map(|named| named.value.ty);
        match term {
            Name(name) => of(name),
            Number(_, Some(source)) | Float(_, Some(source)) | Node { ty: Some(source), .. } => {
                match source {
                    TypeSource::Exact(ty) => Some(exact_type(*ty)),
                    TypeSource::Of(name) => of(name),
                }
            }
            Node { operation, .. }
                if matches!(operation.typing, Typing::Predicate | Typing::CarryOut) =>
            {
                Some(Type::I1)
            }
            Node { operation, operands, .. } => (operands.iter().enumerate())
                .filter(|&(position, _)| operation.is_like_result(position))
                .find_map(|(_, operand)| self.own_type(operand)),
            _ => None,
        }
    }

    fn number(&mut self, number: &Option<Expr>, width: u32) -> Outcome<Term> {
        Ok(self.instance.term(number.as_ref().unwrap_or(&Expr::Number(0)))?.resize(width))
    }

    fn make(&mut self, term: &ast::Term, expected: Option<Type>) -> Outcome<Value> {
        let untyped = || Stop::Wrong("a part of the result has no proper type".into());
        let ty = self.own_type(term).or(expected).ok_or_else(untyped)?;
        let (operation, detail, flags, terms) = match term {
            ast::Term::Name(name) => return Ok(self.instance.named(name)?.value.clone()),
            ast::Term::Number(_, _) if !ty.is_int() => return Err(untyped()),
            ast::Term::Number(number, _) => {
                return Ok(Value::defined(ty, self.instance.term(number)?.resize(ty.bits())));
            }
            ast::Term::Float(number, _) => return float(ty, *number).ok_or_else(untyped),
            ast::Term::Node { operation, detail, flags, operands, .. } => {
                (*operation, detail, flags, operands)
            }
            _ => return Err(HANDED_TO_RUST),
        };
        let op = lanewise_op(operation)?;
        let compared = terms.iter().take(2).find_map(|term| self.own_type(term));
        let mut operands = Vec::new();
        for (position, term) in terms.iter().enumerate() {
            let expected =
                operand_type(operation, position, ty, compared).map_err(|_| untyped())?;
            operands.push(self.make(term, expected)?);
        }
        if operands.is_empty() || !is_well_typed(op, ty, &operands) {
            return Err(Stop::Wrong(format!("the result's `{}` is ill-typed at {ty}", op.name())));
        }
        let (flags, condition) =
            (self.number(flags, FLAG_BITS)?, self.number(detail, CONDITION_BITS)?);
        if op == Op::Icmp {
            self.duties
                .push((is_int_condition(&condition), "the result has no proper condition".into()));
        }
        let operation = Operation { op, ty, flags, condition, choice: Term::variable(ty.bits()) };
        let (value, is_undefined) = operation.apply(&operands);
        self.duties.push((!is_undefined, "the result's behaviour is undefined".into()));
        Ok(value)
    }
}
