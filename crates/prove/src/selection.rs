//! What selection rules must do on any target: their instructions leave the root's value in a register.

use std::collections::BTreeMap;

use sedge_rules::ast::{self, NodePattern, Rule, Shape, TypeSource};

use crate::claim::{Claim, Duty, Exhibit};
use crate::instance::{Chooser, FLOATS, Instance, Outcome, VECTORS, exact_type};
use crate::operations::Value;
use crate::term::Term;

/// Matches `rule` at a choice of integer types, and gives its root and the value of that.
pub(crate) fn integer_root<'a, 'r>(
    rule: &'r Rule,
    choose: Chooser<'a>,
) -> Outcome<(Instance<'a>, &'r NodePattern, Value)> {
    let (instance, source) = Instance::new(rule, choose, false)?;
    let Shape::Node(root) = &rule.pattern.shape else { return Err(VECTORS) };
    if !source.ty.is_int() || instance.values.values().any(|named| named.value.ty.is_float()) {
        return Err(FLOATS);
    }
    Ok((instance, root, source))
}

/// The claim that the low bits of `result` are `source`, and that the target's own `duties` hold.
/// `registers` are those that a counter-example shows.
pub(crate) fn leaves_value(
    instance: Instance,
    source: Value,
    result: Term,
    registers: BTreeMap<String, Term>,
    mut duties: Vec<Duty>,
) -> Claim {
    for choice in &instance.choices {
        choice.define(result.resize(choice.width()));
    }
    let is_right = &source.is_poison | result.resize(source.ty.bits()).equals(&source.bits);
    duties.push((is_right, "the result has another value".into()));
    let mut claim = Claim::new(instance, std::slice::from_ref(&result), duties);
    for (name, register) in registers {
        claim = claim.showing(&format!("the register of {name}"), Exhibit::Bits(register));
    }
    claim.showing("source", Exhibit::Value(source)).showing("result", Exhibit::Bits(result))
}

/// What a register holds of `value`, which is anything if that is poison.
pub(crate) fn held_bits(value: &Value) -> Term {
    match value.bits.is_variable() {
        true => value.bits.clone(),
        false => value.is_poison.choose(&Term::variable(value.ty.bits()), &value.bits),
    }
}

impl Instance<'_> {
    /// The 64 bits of `term`, if it stands for an immediate.
    pub(crate) fn immediate(&mut self, term: &ast::Term) -> Option<Outcome<Term>> {
        match term {
            ast::Term::Number(number, _) => Some(self.term(number).map(|n| n.resize(64))),
            ast::Term::Name(name) => {
                let constant = self.values.get(name).filter(|named| named.is_constant)?;
                Some(Ok(constant.value.bits.resize_signed(64)))
            }
            _ => None,
        }
    }

    /// The width of an instruction, if the rule states one.
    pub(crate) fn stated_bits(&self, ty: &Option<TypeSource>) -> Outcome<Option<u32>> {
        Ok(match ty {
            Some(TypeSource::Exact(ty)) => Some(8 * exact_type(*ty).bytes()),
            Some(TypeSource::Of(name)) => Some(8 * self.named(name)?.value.ty.bytes()),
            None => None,
        })
    }
}
