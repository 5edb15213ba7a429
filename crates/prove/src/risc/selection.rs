//! What a selection rule must do: its instructions can be encoded and are there on the processor,
//! and they leave the root's value in their result, and above it what `Isa::upper` promises.
//!
//! An `i1` is zero or one in its whole register, even if it is poison, since a freeze is only a copy.

use std::collections::BTreeMap;

use sedge_dag::{Op, Type};
use sedge_rules::ast::{self, Builtin, Expr, Pattern, Rule, Shape, TypeSource};
use sedge_rules::table::{FieldKind, Form, Role, Row};

use super::upper::Beliefs;
use super::{Helper, State, Target, general_form};
use crate::claim::{Claim, Duty};
use crate::instance::{Chooser, FLOATS, HANDED_TO_RUST, Instance, Outcome, Stop, lanewise_op};
use crate::selection::{integer_root, leaves_value};
use crate::term::Term;

pub(crate) fn claim(target: &Target, rule: &Rule, choose: Chooser) -> Outcome<Claim> {
    let mut rule = rule.clone();
    name_operands(&mut rule.pattern);
    let (mut instance, root, source) = integer_root(&rule, choose)?;
    instance.hints.is_alike = true;
    let (op, mut beliefs) = (lanewise_op(root.operation)?, Beliefs::new());
    let believe = |operand| target.believe(operand, &instance, &mut beliefs);
    let operands = root.operands.iter().map(believe).collect::<Outcome<Vec<_>>>()?;
    let first = root.operands.first().map(|operand| instance.named(&operand.names[0]));
    let operand_type = first.transpose()?.map_or(Type::NONE, |named| named.value.ty);
    target.believe(&rule.pattern, &instance, &mut beliefs)?;

    let mut machine = Machine {
        target,
        instance,
        root: (op, source.ty, operand_type),
        beliefs,
        registers: BTreeMap::new(),
        flags: None,
        trusts_flags: false,
        duties: Vec::new(),
    };
    let result = match machine.register(&rule.result) {
        Ok(result) => result,
        Err(stop) => return Claim::after(machine.instance, stop),
    };
    let Machine { mut instance, registers, trusts_flags, mut duties, .. } = machine;
    if source.ty == Type::I1 {
        duties.push((result.slice(1, 63).is(0), "the register is not zero or one".into()));
    } else if source.ty != Type::I64 {
        let is_kept = target.promise(op, source.ty, &operands).holds(&result, source.ty);
        duties.push((&source.is_poison | is_kept, "the result is not extended as promised".into()));
    }
    // An arm that is not chosen may be poison, and what is believed of it still counts.
    if op == Op::Select {
        instance.flags.clear();
    }
    Ok(Claim { trusts_flags, ..leaves_value(instance, source, result, registers, duties) })
}

/// Names each operand within `pattern` that has no name, after its place.
fn name_operands(pattern: &mut Pattern) {
    let Shape::Node(node) = &mut pattern.shape else { return };
    for (position, operand) in node.operands.iter_mut().enumerate() {
        if operand.names.is_empty() {
            operand.names.push(format!("{}.{position}", pattern.names[0]));
        }
        name_operands(operand);
    }
}

struct Machine<'a> {
    target: &'a Target,
    instance: Instance<'a>,
    /// The root's operation, its type and that of its first operand.
    root: (Op, Type, Type),
    beliefs: Beliefs,
    registers: BTreeMap<String, Term>,
    /// The code of a condition, and whether it holds for the flags as they are now.
    flags: Option<(Term, Term)>,
    trusts_flags: bool,
    duties: Vec<Duty>,
}

impl Machine<'_> {
    /// The 64 bits of the register that holds `term`.
    fn register(&mut self, term: &ast::Term) -> Outcome<Term> {
        match term {
            ast::Term::Name(name) | ast::Term::Register(name) => self.holder(name),
            ast::Term::Named(name, term) => {
                let register = self.register(term)?;
                self.registers.insert(name.clone(), register.clone());
                Ok(register)
            }
            ast::Term::Instruction { row, ty, operands } => self.instruction(row, ty, operands),
            ast::Term::Extern(Expr::Extern(method, arguments))
                if self.target.helper(&method.name) == Some(Helper::MakesNumber) =>
            {
                Ok(self.instance.term(&arguments[0])?.resize(64))
            }
            _ => Err(HANDED_TO_RUST),
        }
    }

    fn holder(&mut self, name: &str) -> Outcome<Term> {
        if !self.registers.contains_key(name) {
            let value = &self.instance.named(name)?.value;
            self.registers.insert(name.into(), self.beliefs[name].holder(value));
        }
        Ok(self.registers[name].clone())
    }

    fn instruction(
        &mut self,
        name: &str,
        ty: &Option<TypeSource>,
        mut terms: &[ast::Term],
    ) -> Outcome<Term> {
        let target = self.target;
        let row = target.table.rows.iter().find(|row| row.name == name.to_lowercase());
        let row = row.ok_or_else(|| Stop::Wrong(format!("there is no `{name}`")))?;
        if row.operands.iter().flatten().any(|&(_, kind)| kind == FieldKind::Vector) {
            return Err(FLOATS);
        }
        let natural = (target.natural_bits)(self.root.1.bits());
        let width = self.instance.stated_bits(ty)?.unwrap_or(natural);
        let has_trait = |name: &str| row.traits.iter().any(|known| known == name);
        let condition = if has_trait("READS_FLAGS") { terms.split_off_last() } else { None };

        let (mut registers, mut immediates) = (Vec::new(), Vec::new());
        for term in terms {
            match self.immediate(term) {
                Some(immediate) => immediates.push(immediate?),
                None => registers.push(self.register(term)?),
            }
        }
        let sources = row.operands.iter().flatten().filter(|&&(role, _)| role == Role::Use);
        if registers.len() != sources.count() || immediates.len() > 2 {
            return Err(Stop::Wrong(format!("`{}` takes other operands", row.name)));
        }
        let mut before = State::default();
        let inputs = ["a", "b", "c"].into_iter().zip(&registers);
        for (name, value) in inputs.chain(["i", "j"].into_iter().zip(&immediates)) {
            before.set(name, value.clone());
        }
        if let Some(condition) = condition {
            before.set("cond", self.test(condition)?);
        }
        if has_trait("WRITES_FLAGS") {
            self.flags = None;
        }
        if let Some(form) = general_form(row, width) {
            self.demand_features(row, form)?;
            if form.size != 0 && !immediates.is_empty() {
                self.demand_fit(row, form, width, &immediates)?;
            }
        }
        target.run(row, width, before).map_err(Stop::Wrong)
    }

    /// The 64 bits of `term`, if it stands for an immediate. Working it out may set the flags.
    fn immediate(&mut self, term: &ast::Term) -> Option<Outcome<Term>> {
        let earlier = self.instance.calls.len();
        let immediate = self.instance.immediate(term)?;
        for (name, arguments, code) in self.instance.calls.clone().split_off(earlier) {
            if let (Some(Helper::SetsFlags), [Expr::Name(test)]) =
                (self.target.helper(&name), &arguments[..])
            {
                self.flags = self.holder(test).ok().map(|truth| (code.resize(64), truth.bit(0)));
                self.trusts_flags = true;
            }
        }
        Some(immediate)
    }

    /// Whether the `condition` of an instruction holds.
    fn test(&mut self, condition: &ast::Term) -> Outcome<Term> {
        let tested =
            self.immediate(condition).ok_or(Stop::Wrong("a condition is missing".into()))??;
        let unknown = Term::variable(1);
        let Some((code, truth)) = &self.flags else { return Ok(unknown) };
        let difference = tested ^ code;
        Ok(difference.is(0).choose(truth, &difference.is(1).choose(&!truth, &unknown)))
    }

    /// The guard must ask for each feature that `form` needs, unless the root is illegal without it.
    fn demand_features(&mut self, row: &Row, form: &Form) -> Outcome<()> {
        let (op, result, operand) = self.root;
        for feature in &form.needs {
            if self.target.is_legal_without(feature, op, result, operand) {
                let question = Expr::Builtin(Builtin::Has, vec![Expr::Symbol(feature.clone())]);
                let complaint = format!("`{}` needs {feature}", row.name);
                self.duties.push((self.instance.term(&question)?, complaint));
            }
        }
        Ok(())
    }

    /// The `immediates` must be some that the encoder takes, or that a helper says fit `form`.
    fn demand_fit(
        &mut self,
        row: &Row,
        form: &Form,
        width: u32,
        immediates: &[Term],
    ) -> Outcome<()> {
        let mut fits = self.target.encoder.fits(row, width, immediates);
        for (name, arguments, answer) in self.instance.calls.clone() {
            if let (Some(Helper::FitsField(field)), [number, bits]) =
                (self.target.helper(&name), &arguments[..])
                && let Some(bits) = self.instance.term(bits)?.value()
            {
                let mut names =
                    form.fields.iter().map(|&(at, _)| &self.target.table.fields[at].name);
                let has_field = Term::truth(names.any(|name| *name == format!("{field}{bits}")));
                let is_same = self.instance.term(number)?.resize(64).equals(&immediates[0]);
                fits = fits | answer & has_field & is_same;
            }
        }
        self.duties.push((fits, format!("`{}` cannot hold its immediate", row.name)));
        Ok(())
    }
}
