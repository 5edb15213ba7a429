//! Reed's syntax. Nothing here knows of Sedge.

use crate::Result;

pub struct Function<'s> {
    pub name: &'s str,
    pub params: Vec<&'s str>,
    pub body: Term<'s>,
}

pub struct Term<'s> {
    pub line: u32,
    pub kind: Kind<'s>,
}

pub enum Kind<'s> {
    Number(i64),
    Variable(&'s str),
    Assign(&'s str, Box<Term<'s>>),
    Binary(&'s str, Box<[Term<'s>; 2]>),
    Call(&'s str, Vec<Term<'s>>),
    If(Box<[Term<'s>; 3]>),
    While(Box<[Term<'s>; 2]>),
    /// The first term, and the rest of its block. With a name, the rest knows its value by that.
    Then(Option<&'s str>, Box<[Term<'s>; 2]>),
}

/// The loosest first.
const OPERATORS: [&[&str]; 3] = [&["<", ">", "=="], &["+", "-"], &["*", "/", "%"]];

pub fn program(source: &str) -> Result<Vec<Function<'_>>> {
    let mut parser = Parser { rest: source.trim_start_matches('\u{feff}'), token: "", line: 1 };
    parser.advance();
    let mut functions = Vec::new();
    while !parser.token.is_empty() {
        parser.expect("fn")?;
        let (name, params) = (parser.name()?, parser.list(Parser::name)?);
        functions.push(Function { name, params, body: parser.block()? });
    }
    Ok(functions)
}

struct Parser<'s> {
    rest: &'s str,
    /// It is empty at the end.
    token: &'s str,
    line: u32,
}

impl<'s> Parser<'s> {
    /// Moves on, and gives the token that is left behind.
    fn advance(&mut self) -> &'s str {
        let text = self.rest.trim_start();
        self.line += self.rest[..self.rest.len() - text.len()].matches('\n').count() as u32;
        let length = match text.find(|c: char| !c.is_alphanumeric() && c != '_') {
            Some(0) if text.starts_with("==") => 2,
            Some(0) => text.ceil_char_boundary(1),
            end => end.unwrap_or(text.len()),
        };
        self.rest = &text[length..];
        std::mem::replace(&mut self.token, &text[..length])
    }

    fn accept(&mut self, token: &str) -> bool {
        self.token == token && self.advance() == token
    }

    fn missing<T>(&self, what: &str) -> Result<T> {
        Err(format!("line {}: expected {what}, found `{}`", self.line, self.token).into())
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { self.missing(&format!("`{token}`")) }
    }

    fn name(&mut self) -> Result<&'s str> {
        let is_name = self.token.starts_with(char::is_alphabetic);
        if is_name { Ok(self.advance()) } else { self.missing("a name") }
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let mut items = Vec::new();
        while !self.accept(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn block(&mut self) -> Result<Term<'s>> {
        self.expect("{")?;
        let body = self.statements()?;
        self.expect("}").map(|()| body)
    }

    fn statements(&mut self) -> Result<Term<'s>> {
        let (line, mut name) = (self.line, None);
        if self.accept("let") {
            name = Some(self.name()?);
            self.expect("=")?;
        }
        let first = self.term()?;
        if !self.accept(";") {
            return Ok(first);
        }
        Ok(Term { line, kind: Kind::Then(name, [first, self.statements()?].into()) })
    }

    fn term(&mut self) -> Result<Term<'s>> {
        self.binary(0)
    }

    fn binary(&mut self, level: usize) -> Result<Term<'s>> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while operators.contains(&self.token) {
            let (line, sign) = (self.line, self.advance());
            left = Term { line, kind: Kind::Binary(sign, [left, self.binary(level + 1)?].into()) };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Term<'s>> {
        let line = self.line;
        let kind = if self.token == "{" {
            self.block()?.kind
        } else if self.accept("(") {
            let inner = self.term()?;
            self.expect(")").map(|()| inner.kind)?
        } else if self.accept("if") {
            let (condition, if_true) = (self.term()?, self.block()?);
            let zero = Term { line, kind: Kind::Number(0) };
            let if_false = if self.accept("else") { self.operand()? } else { zero };
            Kind::If([condition, if_true, if_false].into())
        } else if self.accept("while") {
            Kind::While([self.term()?, self.block()?].into())
        } else if let Ok(number) = self.token.parse() {
            self.advance();
            Kind::Number(number)
        } else {
            let name = self.name()?;
            match self.token {
                "(" => Kind::Call(name, self.list(Self::term)?),
                "=" => Kind::Assign(name, self.expect("=").and_then(|()| self.term())?.into()),
                _ => Kind::Variable(name),
            }
        };
        Ok(Term { line, kind })
    }
}
