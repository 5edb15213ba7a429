//! What a selection rule must do: its instructions leave the root's value in their result.
//!
//! Above a narrow integer a register holds anything, except that an `i1` is zero or one in its low
//! byte, even if it is poison, since a freeze is only a copy. Some results must be extended.

use std::collections::BTreeMap;

use sedge_dag::{Op, Type};
use sedge_rules::ast::{self, Rule, Shape, TypeSource};

use super::table::{Kind, Role, Row};
use super::{FLAGS, State, Table, bits, lanes, widths};
use crate::claim::{Claim, Duty};
use crate::instance::{Chooser, FLOATS, HANDED_TO_RUST, Instance, Outcome, Stop, lanewise_op};
use crate::operations::Value;
use crate::selection::{held_bits, integer_root, leaves_value};
use crate::term::Term;

pub(crate) fn claim(table: &Table, rule: &Rule, choose: Chooser) -> Outcome<Claim> {
    if lanes::is_for_vectors(rule) {
        return lanes::claim(table, rule, choose);
    }
    let (instance, root, source) = integer_root(rule, choose)?;
    let op = lanewise_op(root.operation)?;
    if source.ty == Type::I1 && matches!(op, Op::Load | Op::Store) {
        return Err(Stop::Inapplicable);
    }
    let (width, registers) = (source.ty.bits(), BTreeMap::new());
    let mut machine =
        Machine { table, instance, root_width: width, registers, stored: None, duties: Vec::new() };
    let register = match machine.register(&rule.result) {
        Ok(register) => register,
        Err(stop) => return Claim::after(machine.instance, stop),
    };
    let Machine { instance, registers, stored, mut duties, .. } = machine;
    let address = root.operands.first().and_then(|address| address.names.first());
    let expected = address.filter(|_| op == Op::Store).map(|name| (name.clone(), width));
    if stored != expected {
        return Err(Stop::Wrong(format!("it writes {stored:?} in memory, and not {expected:?}")));
    }
    let has_constant = root
        .operands
        .get(1)
        .is_some_and(|operand| matches!(operand.shape, Shape::Constant | Shape::Equal(_)));
    if leaves_zeros_above(op, source.ty, has_constant) {
        // A load extends the sign instead, to the width that its users ask for.
        let asked = instance.answers.get("signed_width(root)").cloned();
        let asked = asked.unwrap_or(Term::constant(8, 0));
        let low = register.resize(width);
        let extends_sign = |to: u32| low.resize_signed(to).equals(&register.resize(to));
        let is_signed = asked.is(64).choose(&extends_sign(64), &extends_sign(32));
        let is_extended = asked.is(0).choose(&low.resize(64).equals(&register), &is_signed);
        let complaint = "the result is not extended as its users count on";
        duties.push((&source.is_poison | is_extended, complaint.into()));
    }
    if source.ty == Type::I1 {
        duties.push((register.slice(1, 7).is(0), "the low byte is not zero or one".into()));
    }
    Ok(leaves_value(instance, source, register, registers, duties))
}

/// The promise of `rules/common.rules`, on which free zero extensions rest.
fn leaves_zeros_above(op: Op, ty: Type, has_constant: bool) -> bool {
    match op {
        Op::Load | Op::ZExt => true,
        Op::And if has_constant => true,
        Op::Store | Op::Freeze | Op::Trunc | Op::AnyExt => false,
        _ => ty == Type::I32,
    }
}

struct Machine<'a> {
    table: &'a Table,
    instance: Instance<'a>,
    root_width: u32,
    registers: BTreeMap<String, Term>,
    /// The name of the address that was written, and how many bits.
    stored: Option<(String, u32)>,
    duties: Vec<Duty>,
}

impl Machine<'_> {
    /// The 64 bits of the register that holds `term`.
    fn register(&mut self, term: &ast::Term) -> Outcome<Term> {
        match term {
            ast::Term::Name(name) | ast::Term::Register(name) => {
                if !self.registers.contains_key(name) {
                    let register = holder(&self.instance.named(name)?.value);
                    self.registers.insert(name.clone(), register);
                }
                Ok(self.registers[name].clone())
            }
            ast::Term::Named(name, term) => {
                let register = self.register(term)?;
                self.registers.insert(name.clone(), register.clone());
                Ok(register)
            }
            ast::Term::Instruction { row, ty, operands } => self.instruction(row, ty, operands),
            _ => Err(HANDED_TO_RUST),
        }
    }

    fn instruction(
        &mut self,
        name: &str,
        ty: &Option<TypeSource>,
        terms: &[ast::Term],
    ) -> Outcome<Term> {
        let row = self.table.0.get(&name.to_lowercase()).ok_or(FLOATS)?;
        let width = self.instance.stated_bits(ty)?.unwrap_or(self.root_width.max(32));
        if !widths(row).any(|known| known == width) {
            return Err(Stop::Wrong(format!("`{name}` has no form of {width} bits")));
        }
        let after = self.inputs(row, width, terms)?.run(row, width).map_err(Stop::Wrong)?;
        after.0.get("r").cloned().ok_or(Stop::Wrong(format!("`{name}` has no result")))
    }

    /// Hands `terms` to the operands of `row`, and the last to any fixed register that it reads.
    fn inputs(&mut self, row: &Row, width: u32, terms: &[ast::Term]) -> Outcome<State> {
        let mut state = State::default();
        for name in FLAGS.iter().map(|&(flag, _)| flag).chain(["cond"]) {
            state.set(name, Term::variable(1));
        }
        let miscount = || Stop::Wrong(format!("`{}` takes other operands", row.name));
        let (mut terms, mut sources) = (terms.iter(), ["a", "b", "c"].into_iter());
        for operand in &row.operands {
            let is_read = matches!(operand.role, Role::Use | Role::Tied);
            if matches!(operand.kind, Kind::Text(_)) || !is_read && operand.kind != Kind::Memory {
                continue;
            }
            let size = operand.memory.map(|size| bits(size, width));
            let value = match (terms.next().ok_or_else(miscount)?, &operand.kind) {
                (term, Kind::Immediate(_)) => {
                    state.set("i", self.instance.immediate(term).ok_or_else(miscount)??);
                    continue;
                }
                (ast::Term::Address { base, index, displacement }, Kind::Memory) => {
                    state.set("address", self.address(base, index, displacement)?);
                    continue;
                }
                (ast::Term::Memory(address), _) => {
                    let size = size.ok_or_else(miscount)?;
                    if operand.role != Role::Use {
                        self.stored = Some((address.clone(), size));
                    }
                    if !is_read {
                        continue;
                    }
                    self.load(address, size)?
                }
                (term, Kind::Int(_)) if self.instance.immediate(term).is_none() => {
                    self.register(term)?
                }
                _ => return Err(miscount()),
            };
            state.set(sources.next().ok_or_else(miscount)?, value);
        }
        if let Some(fixed) = row.uses.first() {
            state.set(fixed, self.register(terms.next().ok_or_else(miscount)?)?);
        }
        if terms.next().is_none() { Ok(state) } else { Err(miscount()) }
    }

    fn load(&self, address: &str, size: u32) -> Outcome<Term> {
        match self.instance.loads.get(address) {
            Some(loaded) if size <= loaded.ty.bits() => Ok(loaded.bits.resize(64)),
            _ => Err(Stop::Wrong(format!(
                "it reads {size} bits at `{address}`, which the source does not"
            ))),
        }
    }

    fn address(
        &mut self,
        base: &Option<Box<ast::Term>>,
        index: &Option<(Box<ast::Term>, ast::Expr)>,
        displacement: &Option<ast::Expr>,
    ) -> Outcome<Term> {
        let mut sum = Term::constant(64, 0);
        if let Some(base) = base {
            sum = self.register(base)?;
        }
        if let Some((index, scale)) = index {
            let (index, scale) = (self.register(index)?, self.instance.term(scale)?);
            let (mut scaled, mut is_valid) = (index.clone(), scale.is(1));
            for log2 in 1..=3 {
                scaled = scale.is(1 << log2).choose(&(&index * index.like(1 << log2)), &scaled);
                is_valid = is_valid | scale.is(1 << log2);
            }
            self.duties.push((is_valid, "the scale is not 1, 2, 4 or 8".into()));
            sum = sum + scaled;
        }
        if let Some(displacement) = displacement {
            sum = sum + self.instance.term(displacement)?.resize(32).resize_signed(64);
        }
        Ok(sum)
    }
}

/// A register that holds `value`, with anything wherever anything may be.
fn holder(value: &Value) -> Term {
    Term::variable(64).with_low(&held_bits(value).resize(value.ty.bits().max(8)))
}
