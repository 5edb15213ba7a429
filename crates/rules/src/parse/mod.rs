//! Reading rule files: definitions and repetitions here, and the parts of a rule beside.

mod expression;
mod rule;
mod tokens;

use std::collections::HashMap;

use crate::ast::{Builtin, Expr, Extern, Place, Rule, Sort, Type, TypeClass, TypeSet};
use crate::{Error, Result};
use tokens::{Lexeme, Token};

/// A rule file.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// What a name has been defined as.
#[derive(Clone)]
enum Definition {
    Types(TypeSet),
    Expression { params: Vec<String>, body: Expr },
    Extern(Extern),
}

#[derive(Default)]
struct Parser {
    file: String,
    lines: Vec<String>,
    /// What is left of the file, last first.
    tokens: Vec<Token>,
    definitions: HashMap<String, Definition>,
    /// The names that the current pattern or definition binds, which hide all others.
    locals: Vec<String>,
    rules: Vec<Rule>,
}

/// The rules of `sources`, in order.
pub fn parse(sources: &[Source]) -> Result<Vec<Rule>> {
    let prelude =
        Source { name: "prelude.rules".into(), text: include_str!("../prelude.rules").into() };
    let mut parser = Parser::default();
    for source in std::iter::once(&prelude).chain(sources) {
        parser.lines = source.text.lines().map(str::to_owned).collect();
        (parser.file, parser.tokens) = (source.name.clone(), tokens::split(source)?);
        while *parser.peek() != Lexeme::End {
            parser.item()?;
        }
    }
    Ok(parser.rules)
}

impl Parser {
    fn token(&self) -> &Token {
        &self.tokens[self.tokens.len() - 1]
    }

    fn peek(&self) -> &Lexeme {
        &self.token().lexeme
    }

    /// Takes the next token; the end stays.
    fn next(&mut self) -> Token {
        let token = self.token().clone();
        self.tokens.truncate((self.tokens.len() - 1).max(1));
        token
    }

    fn place(&self) -> Place {
        Place { file: self.file.clone(), line: self.token().line }
    }

    fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error::Rule(self.place(), message.into()))
    }

    /// Whether the mark or keyword `text` comes next.
    fn sees(&self, text: &str) -> bool {
        match self.peek() {
            Lexeme::Mark(mark) => *mark == text,
            Lexeme::Word(word) => word == text,
            _ => false,
        }
    }

    fn eat(&mut self, text: &str) -> bool {
        self.sees(text) && self.tokens.pop().is_some()
    }

    fn eat_attached(&mut self, text: &str) -> bool {
        self.token().is_attached && self.eat(text)
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.fail(format!("expected `{text}`")) }
    }

    fn word(&mut self) -> Result<String> {
        let Lexeme::Word(word) = self.peek().clone() else { return self.fail("expected a name") };
        self.next();
        Ok(word)
    }

    /// Items with commas between, up to a closing parenthesis.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn item(&mut self) -> Result<()> {
        self.locals.clear();
        if self.eat("for") {
            self.repetition()
        } else if ["types", "let", "extern"].iter().any(|keyword| self.sees(keyword)) {
            self.definition()
        } else {
            let rule = self.rule()?;
            self.rules.push(rule);
            Ok(())
        }
    }

    fn definition(&mut self) -> Result<()> {
        let (keyword, name) = (self.word()?, self.word()?);
        if self.definitions.contains_key(&name) || Builtin::named(&name).is_some() {
            return self.fail(format!("`{name}` is defined already"));
        }
        let definition = match keyword.as_str() {
            "types" => {
                self.expect("=")?;
                Definition::Types(self.type_set()?)
            }
            "let" => {
                let params = if self.eat("(") { self.list(Self::word)? } else { Vec::new() };
                self.expect("=")?;
                self.locals.clone_from(&params);
                Definition::Expression { params, body: self.expression()? }
            }
            _ => {
                self.expect("(")?;
                let params = self.list(Self::sort)?;
                let result = if self.eat("->") { self.sort()? } else { Sort::Nothing };
                Definition::Extern(Extern { name: name.clone(), params, result })
            }
        };
        self.definitions.insert(name, definition);
        Ok(())
    }

    fn sort(&mut self) -> Result<Sort> {
        match self.word()?.as_str() {
            "int" => Ok(Sort::Int),
            "bool" => Ok(Sort::Bool),
            "value" => Ok(Sort::Value),
            "type" => Ok(Sort::Type),
            "symbol" => Ok(Sort::Symbol),
            _ => self.fail("expected `int`, `bool`, `value`, `type` or `symbol`"),
        }
    }

    fn type_set(&mut self) -> Result<TypeSet> {
        let mut classes = Vec::new();
        loop {
            let name = self.word()?;
            match (name.as_str(), Type::named(&name), self.definitions.get(&name)) {
                ("int", ..) => classes.push(TypeClass::Int),
                ("float", ..) => classes.push(TypeClass::Float),
                ("scalar", ..) => classes.push(TypeClass::Scalar),
                ("vector", ..) => classes.push(TypeClass::Vector),
                (_, Some(ty), _) => classes.push(TypeClass::Exact(ty)),
                (_, _, Some(Definition::Types(set))) => classes.extend(&set.0),
                _ => return self.fail(format!("`{name}` is not a type")),
            }
            if !self.eat("|") {
                return Ok(TypeSet(classes));
            }
        }
    }

    /// `for names in rows { body }`: puts one copy of the body back among the tokens for each row.
    fn repetition(&mut self) -> Result<()> {
        let mut names = Vec::new();
        while !self.eat("in") {
            names.push(Lexeme::Word(self.word()?));
        }
        let mut rows = Vec::new();
        while !self.eat("{") {
            rows.push(names.iter().map(|_| self.attached_tokens()).collect::<Result<Vec<_>>>()?);
            if !self.sees("{") {
                self.expect(",")?;
            }
        }
        let body = self.tokens_to_closing_brace()?;
        let mut copies = Vec::new();
        for (row, token) in rows.iter().flat_map(|row| body.iter().map(move |token| (row, token))) {
            let start = copies.len();
            match names.iter().position(|name| *name == token.lexeme) {
                Some(column) => copies.extend(
                    row[column].iter().map(|new| Token { line: token.line, ..new.clone() }),
                ),
                None => copies.push(token.clone()),
            }
            copies[start].is_attached = token.is_attached;
        }
        self.tokens.extend(copies.into_iter().rev());
        Ok(())
    }

    /// One entry of a repetition's row: tokens with no space or comma between.
    fn attached_tokens(&mut self) -> Result<Vec<Token>> {
        if self.sees(",") || self.sees("{") || *self.peek() == Lexeme::End {
            return self.fail("this row of the `for` is too short");
        }
        let mut tokens = vec![self.next()];
        while self.token().is_attached && !self.sees(",") {
            tokens.push(self.next());
        }
        Ok(tokens)
    }

    fn tokens_to_closing_brace(&mut self) -> Result<Vec<Token>> {
        let (mut tokens, mut depth) = (Vec::new(), 0);
        while depth > 0 || !self.eat("}") {
            match self.peek() {
                Lexeme::Mark("{") => depth += 1,
                Lexeme::Mark("}") => depth -= 1,
                Lexeme::End => return self.fail("a `for` is not closed"),
                _ => {}
            }
            tokens.push(self.next());
        }
        Ok(tokens)
    }
}
