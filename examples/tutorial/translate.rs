//! From Reed's terms to Sedge's trees. This is the whole back end.

use sedge::tree::{
    Builder, Conversion, Expr, Failure, Module, Operator, Position, Signature, Type,
};

use crate::Result;
use crate::parse::{Function, Kind, Term};

/// The host's function for a failed check. No function of Reed's can have this name.
pub const ARITHMETIC_FAILED: &str = "reed.arithmetic_failed";

pub fn module(functions: &[Function<'_>], file: &str) -> Result<Module> {
    let mut module = Module::new(file);
    module.import("print", Signature::new(&[Type::I64], &[Type::I64]));
    let failed = module.symbol(ARITHMETIC_FAILED);
    module.on_failure(Failure::Overflow, failed);
    module.on_failure(Failure::Division, failed);

    for function in functions {
        let b = &Builder::new();
        let scope = function.params.iter().map(|&name| (name, b.param(name, Type::I64))).collect();
        let body = Translator { b, module: &mut module, scope, file }.term(&function.body)?;
        let placement = module.define_function(function.name, b.finish(&[Type::I64], body)?);
        if function.name == "main" {
            placement.export();
        }
    }
    Ok(module)
}

struct Translator<'b, 's> {
    b: &'b Builder,
    module: &'s mut Module,
    /// The innermost last.
    scope: Vec<(&'s str, Expr<'b>)>,
    file: &'s str,
}

impl<'b, 's> Translator<'b, 's> {
    /// The tree of a term, which gives an `i64`.
    fn term(&mut self, term: &Term<'s>) -> Result<Expr<'b>> {
        let b = self.b;
        let tree = match &term.kind {
            Kind::Number(number) => b.int(Type::I64, *number),
            Kind::Variable(name) => self.variable(name, term.line)?,
            Kind::Assign(name, value) => {
                let variable = self.variable(name, term.line)?;
                b.seq((variable.set(self.term(value)?), variable))
            }
            Kind::Binary(sign, operands) => {
                binary(b, sign, self.term(&operands[0])?, self.term(&operands[1])?)
            }
            Kind::Call(name, arguments) => {
                let arguments: Result<Vec<_>> = arguments.iter().map(|it| self.term(it)).collect();
                b.call(self.module.symbol(name), arguments?)
            }
            Kind::If(parts) => {
                b.if_else(self.term(&parts[0])?.ne(0), self.term(&parts[1])?, self.term(&parts[2])?)
            }
            Kind::While(parts) => {
                b.seq((b.while_loop(self.term(&parts[0])?.ne(0), self.term(&parts[1])?), 0))
            }
            Kind::Then(None, parts) => b.seq((self.term(&parts[0])?, self.term(&parts[1])?)),
            Kind::Then(Some(name), parts) => {
                let (value, variable) = (self.term(&parts[0])?, b.variable(name));
                self.scope.push((name, variable));
                let rest = self.term(&parts[1])?;
                self.scope.pop();
                b.var_in(&[variable], value, rest)
            }
        };
        Ok(tree.at(Position::new(self.file, term.line, 0)))
    }

    fn variable(&self, name: &str, line: u32) -> Result<Expr<'b>> {
        let found = self.scope.iter().rev().find(|known| known.0 == name);
        Ok(found.ok_or_else(|| format!("line {line}: no variable `{name}`"))?.1)
    }
}

/// Arithmetic is checked, and division rounds down. A comparison gives 0 or 1.
fn binary<'b>(b: &'b Builder, sign: &str, left: Expr<'b>, right: Expr<'b>) -> Expr<'b> {
    let compute = |operator| b.compute(operator, (left, right));
    let compare = |operator| compute(operator).convert(Conversion::ZeroExtend, Type::I64);
    match sign {
        "+" => compute(Operator::AddTrap),
        "-" => compute(Operator::SubTrap),
        "*" => compute(Operator::MulTrap),
        "/" => compute(Operator::FloorDivTrap),
        "%" => compute(Operator::FloorRem),
        "<" => compare(Operator::Lt),
        ">" => compare(Operator::Gt),
        _ => compare(Operator::Eq),
    }
}
