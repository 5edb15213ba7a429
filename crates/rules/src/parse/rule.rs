//! Reading one rule: its pattern, its guard and its result.

use super::{Lexeme, Parser};
use crate::ast::{
    Binary, Builtin, DetailPattern, Expr, NodePattern, Pattern, Rule, Shape, Term, Type, TypeSource,
};
use crate::{Operation, Result, operations};

/// A constant as patterns and results write it.
enum Literal {
    Number(Expr),
    Float(f64),
}

impl Parser {
    pub(super) fn rule(&mut self) -> Result<Rule> {
        let place = self.place();
        let mut pattern = self.pattern()?;
        if !matches!(pattern.shape, Shape::Node(_)) {
            return self.fail("a rule must start with a node");
        }
        pattern.names.push("root".into());
        let guard = if self.eat("if") { Some(self.expression()?) } else { None };
        self.expect("=>")?;
        let text = self.lines[place.line as usize - 1].trim().to_owned();
        Ok(Rule { place, text, pattern, guard, result: self.term()? })
    }

    fn literal(&mut self) -> Result<Option<Literal>> {
        if self.eat("{") {
            return Ok(Some(Literal::Number(self.braced()?)));
        }
        let sign = if self.eat("-") { -1 } else { 1 };
        let literal = match *self.peek() {
            Lexeme::Number(number) => Literal::Number(Expr::Number(number * i128::from(sign))),
            Lexeme::Float(float) => Literal::Float(float * f64::from(sign)),
            _ if sign < 0 => return self.fail("expected a number"),
            _ => return Ok(None),
        };
        self.next();
        Ok(Some(literal))
    }

    fn pattern(&mut self) -> Result<Pattern> {
        if self.eat("(") {
            return self.node_pattern();
        }
        let (name, shape) = match self.literal()? {
            Some(Literal::Number(number)) => (None, Shape::Equal(number)),
            Some(Literal::Float(float)) => (None, Shape::Float(float)),
            None => {
                let shape = if self.eat("#") { Shape::Constant } else { Shape::Any };
                (Some(self.word()?).filter(|name| name != "_"), shape)
            }
        };
        self.locals.extend(name.clone());
        let mut pattern = if matches!(shape, Shape::Any) && self.eat_attached("@") {
            self.pattern()?
        } else {
            let types = if self.eat(":") { Some(self.type_set()?) } else { None };
            Pattern { names: Vec::new(), types, shape }
        };
        pattern.names.extend(name);
        Ok(pattern)
    }

    fn operation(&self, name: &str) -> Result<&'static Operation> {
        Operation::named(name)
            .map_or_else(|| self.fail(format!("no operation is named `{name}`")), Ok)
    }

    /// Operands, up to the closing parenthesis.
    fn operands<T>(
        &mut self,
        arity: Option<usize>,
        operand: fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut operands = Vec::new();
        while !self.sees(")") {
            operands.push(operand(self)?);
        }
        if let Some(arity) = arity.filter(|&arity| arity != operands.len()) {
            return self.fail(format!("this operation takes {arity} operands"));
        }
        self.next();
        Ok(operands)
    }

    /// The modifier that gives the detail of a node of `operation`.
    fn detail(&mut self, operation: &Operation) -> Result<Option<Expr>> {
        if !operation.takes_detail() {
            return Ok(None);
        }
        self.expect(".")?;
        if self.eat("{") {
            return self.braced().map(Some);
        }
        let name = self.word()?;
        Ok(Some(match (operation.condition(&name), Operation::named(&name)) {
            (Some(code), _) => Expr::Number(code),
            (_, Some(combiner)) => Expr::Symbol(format!("Op::{}", combiner.variant)),
            _ if operations::number(&name).is_some() && !self.locals.contains(&name) => {
                return self.fail(format!("`{name}` is not a condition of `{}`", operation.name));
            }
            _ => self.name(name)?,
        }))
    }

    fn flag(&self, name: &str) -> Result<u16> {
        operations::flag(name).map_or_else(|| self.fail(format!("no flag is named `{name}`")), Ok)
    }

    fn node_pattern(&mut self) -> Result<Pattern> {
        let name = self.word()?;
        let operation = self.operation(&name)?;
        let detail = self.detail(operation)?.map(|detail| match detail {
            Expr::Name(name) if !self.locals.contains(&name) => {
                self.locals.extend((name != "_").then(|| name.clone()));
                DetailPattern::Named(name)
            }
            detail => DetailPattern::Equal(detail),
        });
        let (mut flags, mut is_shared) = (0, false);
        while self.eat(".") {
            match self.word()?.as_str() {
                "shared" => is_shared = true,
                name => flags |= self.flag(name)?,
            }
        }
        let types = if self.eat(":") { Some(self.type_set()?) } else { None };
        let operands = self.operands(operation.arity, Self::pattern)?;
        if operands.len() > 3 {
            return self.fail("a pattern has at most three operands");
        }
        let shape = Shape::Node(NodePattern { operation, detail, flags, is_shared, operands });
        Ok(Pattern { names: Vec::new(), types, shape })
    }

    fn type_source(&mut self) -> Result<Option<TypeSource>> {
        if !self.eat(":") {
            return Ok(None);
        }
        let name = self.word()?;
        Ok(Some(Type::named(&name).map_or(TypeSource::Of(name), TypeSource::Exact)))
    }

    fn term(&mut self) -> Result<Term> {
        if self.eat("(") {
            return self.application();
        }
        if self.eat("[") {
            return self.address();
        }
        match self.literal()? {
            Some(Literal::Number(number)) => return Ok(Term::Number(number, self.type_source()?)),
            Some(Literal::Float(float)) => return Ok(Term::Float(float, self.type_source()?)),
            None => {}
        }
        let name = self.word()?;
        Ok(if self.eat_attached("@") {
            Term::Named(name, self.term()?.into())
        } else if !self.eat_attached("(") {
            Term::Name(name)
        } else if name == "reg" {
            let constant = self.word()?;
            self.expect(")")?;
            Term::Register(constant)
        } else {
            Term::Extern(self.call(&name)?)
        })
    }

    /// The rest of a node or an instruction.
    fn application(&mut self) -> Result<Term> {
        let name = self.word()?;
        if name.starts_with(char::is_uppercase) {
            let ty = self.type_source()?;
            return Ok(Term::Instruction {
                row: name,
                ty,
                operands: self.operands(None, Self::term)?,
            });
        }
        let operation = self.operation(&name)?;
        let detail = self.detail(operation)?;
        let mut flags = None;
        while self.eat(".") {
            let more = if self.eat("{") {
                self.braced()?
            } else if self.eat("keep") {
                Expr::Builtin(Builtin::Flags, vec![Expr::Name("root".into())])
            } else {
                let name = self.word()?;
                Expr::Number(self.flag(&name)?.into())
            };
            flags = Some(match flags {
                Some(flags) => Expr::Binary(Binary::BitOr, Box::new(flags), more.into()),
                None => more,
            });
        }
        let ty = self.type_source()?;
        let operands = self.operands(operation.arity, Self::term)?;
        Ok(Term::Node { operation, detail, flags, ty, operands })
    }

    /// The rest of `[base + index * scale + displacement]`.
    fn address(&mut self) -> Result<Term> {
        let (mut base, mut index, mut displacement) = (None, None, None);
        loop {
            let part = self.term()?;
            let scale = if self.eat("*") { Some(self.term()?) } else { None };
            match (part, scale) {
                (Term::Number(number, _), None) if displacement.is_none() => {
                    displacement = Some(number);
                }
                (part, None) if base.is_none() => base = Some(Box::new(part)),
                (part, None) if index.is_none() => index = Some((Box::new(part), Expr::Number(1))),
                (part, Some(Term::Number(scale, _))) if index.is_none() => {
                    index = Some((Box::new(part), scale));
                }
                _ => return self.fail("expected `[base + index * scale + displacement]`"),
            }
            if !self.eat("+") {
                break;
            }
        }
        self.expect("]")?;
        Ok(match (base.as_deref(), &index, &displacement) {
            (Some(Term::Name(name)), None, None) => Term::Memory(name.clone()),
            _ => Term::Address { base, index, displacement },
        })
    }
}
