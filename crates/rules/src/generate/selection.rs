//! Writing the result of a selection rule: calls that emit rows of the instruction table.

use std::collections::HashMap;

use super::Outcome;
use super::expression::Binding;
use super::matcher::Matcher;
use crate::ast::{Expr, Sort, Term, TypeSource};

/// The statements that emit `result` for the root, which has a register if `has_value`.
pub(super) fn write(matcher: &mut Matcher, result: &Term, has_value: bool) -> Outcome<Vec<String>> {
    let mut writer = Writer { matcher, statements: Vec::new(), temporaries: HashMap::new() };
    let last = match result {
        Term::Instruction { row, ty, operands } => {
            let (width, operands) = (writer.width(ty)?, writer.operands(operands)?);
            let result = writer.define(if has_value { "self.result(v)" } else { "Reg::NONE" });
            format!("self.emit_row({row}, {width}, {result}, &[{operands}]);")
        }
        Term::Extern(call) => format!("{};", writer.matcher.scope.write(call, Sort::Nothing)?),
        _ => {
            let (from, to) = (writer.register(result)?, writer.define("self.result(v)"));
            format!("self.copy(n.ty, {to}, {from});")
        }
    };
    writer.statements.extend([last, "return Some(());".into()]);
    Ok(writer.statements)
}

struct Writer<'a> {
    matcher: &'a mut Matcher,
    statements: Vec<String>,
    /// The variable that holds the register of each named instruction.
    temporaries: HashMap<String, String>,
}

impl Writer<'_> {
    /// Evaluates `code` now, and gives the variable that holds it.
    fn define(&mut self, code: &str) -> String {
        let variable = format!("t{}", self.statements.len());
        self.statements.push(format!("let {variable} = {code};"));
        variable
    }

    fn width(&self, ty: &Option<TypeSource>) -> Outcome<String> {
        Ok(match ty {
            Some(ty) => format!("{}.bytes() as u8", self.matcher.scope.type_from(ty)?),
            None => "natural_width(n.ty)".into(),
        })
    }

    fn number(&mut self, number: &Expr) -> Outcome<String> {
        self.matcher.scope.write(number, Sort::Int)
    }

    fn operands(&mut self, terms: &[Term]) -> Outcome<String> {
        let operands = terms.iter().map(|term| self.operand(term)).collect::<Outcome<Vec<_>>>()?;
        Ok(operands.join(", "))
    }

    fn operand(&mut self, term: &Term) -> Outcome<String> {
        let code = match term {
            Term::Name(name) if !self.temporaries.contains_key(name) => {
                match self.matcher.scope.bindings.get(name) {
                    Some(Binding::Value { path, is_constant: true }) => {
                        format!("Operand::Immediate(n{path}.ty.sign_extend(c{path}))")
                    }
                    _ => format!("Operand::Value({})", self.matcher.scope.value(name)?),
                }
            }
            Term::Number(number, _) => {
                format!("Operand::Immediate({} as i64)", self.number(number)?)
            }
            Term::Memory(name) => {
                let path = self.matcher.scope.path(name)?;
                match self.matcher.accesses.get(&path) {
                    Some(access) => format!("Operand::Memory(self.address_of(&n{access}))"),
                    None => format!("Operand::Memory(self.address(v{path}))"),
                }
            }
            Term::Address { base, index, displacement } => {
                let base =
                    base.as_ref().map_or(Ok("Reg::NONE".into()), |base| self.register(base))?;
                let mut address = format!("Address::at({base})");
                if let Some((index, scale)) = index {
                    let (index, scale) = (self.register(index)?, self.number(scale)?);
                    address += &format!(".indexed({index}, {scale} as u8)");
                }
                if let Some(displacement) = displacement {
                    address += &format!(".offset({} as i32)", self.number(displacement)?);
                }
                format!("Operand::Memory({address})")
            }
            _ => format!("Operand::Reg({})", self.register(term)?),
        };
        Ok(self.define(&code))
    }

    /// Puts `term` in a register, and gives the variable that names it.
    fn register(&mut self, term: &Term) -> Outcome<String> {
        let code = match term {
            Term::Name(name) | Term::Register(name) => match self.temporaries.get(name) {
                Some(variable) => return Ok(variable.clone()),
                None => format!("self.reg({})", self.matcher.scope.value(name)?),
            },
            Term::Named(name, term) => {
                let variable = self.register(term)?;
                self.temporaries.insert(name.clone(), variable.clone());
                return Ok(variable);
            }
            Term::Instruction { row, ty, operands } => {
                let (width, operands) = (self.width(ty)?, self.operands(operands)?);
                format!("self.emit_nested({row}, {width}, &[{operands}])")
            }
            // The method gives a register.
            Term::Extern(call) => self.matcher.scope.write(call, Sort::Value)?,
            _ => return Err("expected a value or an instruction in the result".into()),
        };
        Ok(self.define(&code))
    }
}
