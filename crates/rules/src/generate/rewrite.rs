//! Writing the result of a rewrite: the types of its nodes, their legality, and their making.

use super::Outcome;
use super::matcher::Matcher;
use crate::Typing;
use crate::ast::{Expr, Sort, Term};

/// The statements that make `result` and return it. Adds the tests that they need to `matcher`.
pub(super) fn write(matcher: &mut Matcher, result: &Term) -> Outcome<Vec<String>> {
    let mut writer = Writer { matcher, statements: Vec::new() };
    let value = writer.term(result, Some("n.ty".into()))?;
    writer.statements.push(format!("return Some({value});"));
    Ok(writer.statements)
}

struct Writer<'a> {
    matcher: &'a mut Matcher,
    statements: Vec<String>,
}

impl Writer<'_> {
    /// The type that `term` has whatever its context, as Rust.
    fn own_type(&self, term: &Term) -> Outcome<Option<String>> {
        let scope = &self.matcher.scope;
        Ok(match term {
            Term::Name(name) => Some(format!("n{}.ty", scope.path(name)?)),
            Term::Number(_, Some(ty))
            | Term::Float(_, Some(ty))
            | Term::Node { ty: Some(ty), .. } => Some(scope.type_from(ty)?),
            Term::Node { operation, operands, .. } => match operation.typing {
                Typing::Same => self.common_type(operands)?,
                Typing::Carry => self.common_type(&operands[..2])?,
                Typing::Select => self.common_type(&operands[1..])?,
                Typing::Insert => self.own_type(&operands[0])?,
                Typing::Lane => self.own_type(&operands[0])?.map(|ty| format!("{ty}.element()")),
                Typing::Predicate | Typing::CarryOut => {
                    self.common_type(&operands[..2])?.map(|ty| conditions(&ty))
                }
                Typing::Splat | Typing::Free => None,
            },
            _ => None,
        })
    }

    fn common_type(&self, terms: &[Term]) -> Outcome<Option<String>> {
        terms.iter().find_map(|term| self.own_type(term).transpose()).transpose()
    }

    fn type_of(&self, term: &Term, expected: Option<String>) -> Outcome<String> {
        self.own_type(term)?.or(expected).ok_or_else(|| {
            "a part of the result has no known type; write `(zext:i64 x)` or `1:x`".into()
        })
    }

    fn number(&mut self, number: &Option<Expr>) -> Outcome<String> {
        self.matcher.scope.write(number.as_ref().unwrap_or(&Expr::Number(0)), Sort::Int)
    }

    /// Makes `term`, and gives the variable that holds it.
    fn term(&mut self, term: &Term, expected: Option<String>) -> Outcome<String> {
        let ty = self.type_of(term, expected)?;
        let call = match term {
            Term::Name(name) => return self.matcher.scope.value(name),
            Term::Number(number, _) => {
                let number = self.matcher.scope.write(number, Sort::Int)?;
                self.statements.push(format!("let number = {number};"));
                format!("self.rule_int({ty}, number)")
            }
            Term::Float(float, _) => format!("self.rule_float({ty}, {float:?})"),
            Term::Extern(call) => self.matcher.scope.write(call, Sort::Value)?,
            Term::Node { operation, detail, flags, operands, .. } => {
                let mut types = Vec::new();
                for (position, operand) in operands.iter().enumerate() {
                    let expected = match (operation.typing, position) {
                        _ if operation.is_like_result(position) => Some(ty.clone()),
                        (Typing::Predicate | Typing::CarryOut, 0 | 1) => {
                            self.common_type(&operands[..2])?
                        }
                        (Typing::Select | Typing::Carry | Typing::CarryOut, _) => {
                            Some(conditions(&ty))
                        }
                        (Typing::Splat, _) | (Typing::Insert, 1) => Some(format!("{ty}.element()")),
                        (Typing::Lane, 1) | (Typing::Insert, 2) => Some("Type::I64".into()),
                        _ => None,
                    };
                    types.push(self.type_of(operand, expected)?);
                }
                let op = format!("Op::{}", operation.variant);
                let first = types.first().map_or("Type::NONE", String::as_str);
                self.matcher.require(format!("self.may_make({op}, {ty}, {first})"));
                let values = (operands.iter().zip(types))
                    .map(|(operand, ty)| self.term(operand, Some(ty)))
                    .collect::<Outcome<Vec<_>>>()?;
                let (detail, flags) = (self.number(detail)?, self.number(flags)?);
                self.statements.push(format!(
                    "let node = Node::new({op}, {ty}, &[{}]).with_detail({detail} as u32)\
                     .with_flags(Flags::from_bits_retain({flags} as u16));",
                    values.join(", ")
                ));
                "self.rule_node(node)".into()
            }
            _ => return Err("a rewrite makes nodes, not instructions".into()),
        };
        let variable = format!("t{}", self.statements.len());
        self.statements.push(format!("let {variable} = {call};"));
        Ok(variable)
    }
}

/// An `i1` for each lane of `ty`.
fn conditions(ty: &str) -> String {
    format!("{ty}.with_element(Type::I1)")
}
