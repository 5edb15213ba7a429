//! The directives that choose, repeat and name statements: `.if`, `.rept`, `.irp` and `.macro`.

use std::sync::Arc;

use super::cursor::is_name_byte;
use super::source::{self, Statement, token_length};
use super::{Cursor, Flow, Parser, fail, show};
use crate::Result;

#[derive(Debug)]
pub(super) struct Macro {
    parameters: Vec<Parameter>,
    body: Vec<Statement>,
}

#[derive(Debug)]
struct Parameter {
    name: Vec<u8>,
    default: Vec<u8>,
    is_required: bool,
    /// Whether it takes all the remaining arguments.
    is_variadic: bool,
}

/// A kind of block, by the directives that open and close it.
#[derive(Clone, Copy)]
enum Block {
    Condition,
    Repetition,
    Macro,
}

impl Block {
    fn is_opened_by(self, directive: &str) -> bool {
        match self {
            Self::Condition => directive.starts_with(".if"),
            Self::Repetition => matches!(directive, ".rept" | ".rep" | ".irp" | ".irpc"),
            Self::Macro => directive == ".macro",
        }
    }

    /// The directive that closes the block, and any others that end a part of it.
    fn ends(self) -> &'static [&'static str] {
        match self {
            Self::Condition => &[".endif", ".else", ".elseif"],
            Self::Repetition => &[".endr"],
            Self::Macro => &[".endm"],
        }
    }

    /// Takes from `rest` the statements up to the end of the block or of its part, and that end.
    /// Labels before the end are given as a statement of their own.
    fn take<'a>(self, rest: &mut &'a [Statement]) -> Result<(Vec<Statement>, Cursor<'a>)> {
        let mut depth = 0;
        for (index, statement) in rest.iter().enumerate() {
            let mut end = Cursor::new(&statement.text);
            while end.label().is_some() {}
            let directive = end.clone().word().unwrap_or_default().to_ascii_lowercase();
            let directive = if directive == ".endmacro" { ".endm" } else { &directive };
            if depth == 0 && self.ends().contains(&directive) {
                let labels = &statement.text[..statement.text.len() - end.rest().len()];
                let mut body = rest[..index].to_vec();
                body.push(Statement { line: statement.line, text: labels.into() });
                *rest = &rest[index + 1..];
                return Ok((body, end));
            }
            depth += i32::from(self.is_opened_by(directive));
            depth -= i32::from(directive == self.ends()[0]);
        }
        fail!("no `{}` follows", self.ends()[0])
    }
}

impl Parser<'_> {
    /// Obeys a directive that controls other statements, if `name` is one.
    pub(super) fn control_directive(
        &mut self,
        name: &str,
        cursor: &mut Cursor,
        rest: &mut &[Statement],
    ) -> Result<Option<Flow>> {
        match name {
            ".macro" => self.define_macro(cursor, rest)?,
            ".purgem" => self.purge_macro(cursor)?,
            ".exitm" | ".end" => return Ok(Some(Flow::ExitMacro)),
            ".include" => {
                let source = self.read_file(cursor)?;
                self.spend_on_text(source.len())?;
                self.run(&source::split(&source, self.syntax.comment())?)?;
            }
            ".endif" | ".else" | ".elseif" | ".endr" | ".endm" => fail!("no block is open"),
            _ if Block::Condition.is_opened_by(name) => {
                return self.choose(name, cursor, rest).map(Some);
            }
            _ if Block::Repetition.is_opened_by(name) => {
                return self.repeat(name, cursor, rest).map(Some);
            }
            _ => return Ok(None),
        }
        Ok(Some(Flow::Onward))
    }

    /// As [`Block::take`]. Within another block that takes time again, even if nothing is run.
    fn take<'a>(
        &mut self,
        block: Block,
        rest: &mut &'a [Statement],
    ) -> Result<(Vec<Statement>, Cursor<'a>)> {
        let (body, end) = block.take(rest)?;
        if self.depth > 1 {
            let size: usize = body.iter().map(|statement| statement.text.len() + 1).sum();
            self.spend_on_text(size + end.rest().len())?;
        }
        Ok((body, end))
    }

    fn choose(&mut self, name: &str, cursor: &mut Cursor, rest: &mut &[Statement]) -> Result<Flow> {
        let mut holds = self.condition(name, cursor)?;
        let mut chosen = None;
        loop {
            let (body, mut end) = self.take(Block::Condition, rest)?;
            chosen = chosen.or(holds.then_some(body));
            if end.eat_word(".endif") {
                return self.run(&chosen.unwrap_or_default());
            }
            let is_conditional = end.eat_word(".elseif");
            holds = chosen.is_none() && (!is_conditional || self.condition(".if", &mut end)?);
        }
    }

    fn condition(&mut self, name: &str, cursor: &mut Cursor) -> Result<bool> {
        Ok(match name {
            ".if" | ".ifne" => cursor.constant(self.out)? != 0,
            ".ifeq" => cursor.constant(self.out)? == 0,
            ".ifge" => cursor.constant(self.out)? >= 0,
            ".ifgt" => cursor.constant(self.out)? > 0,
            ".ifle" => cursor.constant(self.out)? <= 0,
            ".iflt" => cursor.constant(self.out)? < 0,
            ".ifb" | ".ifnb" => cursor.take_rest().is_empty() == (name == ".ifb"),
            ".ifdef" | ".ifndef" | ".ifnotdef" => {
                let symbol = self.name(cursor)?;
                self.out.name_data(symbol).value.is_some() == (name == ".ifdef")
            }
            ".ifc" | ".ifnc" => {
                let first = cursor.take_while(|byte| byte != b',').trim_ascii();
                cursor.expect(b',')?;
                (first == cursor.take_rest()) == (name == ".ifc")
            }
            ".ifeqs" | ".ifnes" => {
                let first = cursor.string()?;
                cursor.expect(b',')?;
                (first == cursor.string()?) == (name == ".ifeqs")
            }
            _ => fail!("unknown condition `{name}`"),
        })
    }

    fn repeat(&mut self, name: &str, cursor: &mut Cursor, rest: &mut &[Statement]) -> Result<Flow> {
        let (body, _) = self.take(Block::Repetition, rest)?;
        if name.starts_with(".rep") {
            for _ in 0..self.count(cursor)? {
                if self.run(&body)? == Flow::ExitMacro {
                    return Ok(Flow::ExitMacro);
                }
            }
            return Ok(Flow::Onward);
        }
        let parameter = cursor.expect_name()?;
        cursor.eat(b',');
        let mut values = vec![argument(cursor)];
        while cursor.eat(b',') || !cursor.is_at_end() {
            values.push(argument(cursor));
        }
        if name == ".irpc" {
            values = values.iter().flat_map(|value| value.chunks(1)).collect();
        }
        for value in values {
            if self.run_with(&body, &[(&parameter, value)])? == Flow::ExitMacro {
                return Ok(Flow::ExitMacro);
            }
        }
        Ok(Flow::Onward)
    }

    pub(super) fn define_macro(
        &mut self,
        cursor: &mut Cursor,
        rest: &mut &[Statement],
    ) -> Result<()> {
        let name = cursor.expect_name()?.to_ascii_lowercase();
        let mut parameters = Vec::new();
        while cursor.eat(b',') || !cursor.is_at_end() {
            let name = cursor.expect_name()?.into_owned();
            let is_qualified = cursor.eat(b':');
            let is_required = is_qualified && cursor.eat_word("req");
            let is_variadic = is_qualified && cursor.eat_word("vararg");
            let default = if cursor.eat(b'=') { argument(cursor).into() } else { Vec::new() };
            parameters.push(Parameter { name, default, is_required, is_variadic });
        }
        let (body, _) = self.take(Block::Macro, rest)?;
        self.out.parser_state().macros.insert(name.into(), Arc::new(Macro { parameters, body }));
        Ok(())
    }

    pub(super) fn purge_macro(&mut self, cursor: &mut Cursor) -> Result<()> {
        self.out.parser_state().macros.remove(&cursor.expect_name()?.to_ascii_lowercase()[..]);
        Ok(())
    }

    pub(super) fn find_macro(&mut self, name: &[u8]) -> Option<Arc<Macro>> {
        let macros = &self.out.parser_state().macros;
        if macros.is_empty() { None } else { macros.get(&name.to_ascii_lowercase()[..]).cloned() }
    }

    pub(super) fn expand_macro(&mut self, definition: &Macro, cursor: &mut Cursor) -> Result<()> {
        let parameters = &definition.parameters;
        let mut bindings: Vec<(&[u8], &[u8])> =
            parameters.iter().map(|parameter| (&*parameter.name, &*parameter.default)).collect();
        let mut next = 0;
        self.spend_on_text(parameters.len())?;
        while !cursor.is_at_end() {
            self.spend(parameters.len())?;
            let named = cursor.attempt(|ahead| {
                let name = ahead.name().filter(|_| ahead.eat(b'=') && !ahead.eat(b'='))?;
                parameters.iter().position(|parameter| parameter.name == *name)
            });
            let index = named.unwrap_or(next);
            let Some(parameter) = parameters.get(index) else { fail!("too many arguments") };
            let value = if parameter.is_variadic { cursor.take_rest() } else { argument(cursor) };
            if !value.is_empty() {
                bindings[index].1 = value;
            }
            next = index + 1;
            cursor.eat(b',');
        }
        for (parameter, (name, value)) in parameters.iter().zip(&bindings) {
            if parameter.is_required && value.is_empty() {
                fail!("the argument `{}` is missing", show(name));
            }
        }
        self.run_with(&definition.body, &bindings).map(drop)
    }

    /// Runs `body` with each `\name` replaced by its value.
    fn run_with(&mut self, body: &[Statement], bindings: &[(&[u8], &[u8])]) -> Result<Flow> {
        let state = self.out.parser_state();
        let serial = state.next_serial.to_string();
        state.next_serial += 1;
        let mut text = Vec::new();
        for statement in body {
            let mut rest = &statement.text[..];
            while let Some(start) = rest.iter().position(|&byte| byte == b'\\') {
                let after = &rest[start + 1..];
                let name = &after[..after.iter().take_while(|&&byte| is_name_byte(byte)).count()];
                let (value, length) = match bindings.iter().find(|(known, _)| *known == name) {
                    Some(&(_, value)) => (value, name.len()),
                    None if after.starts_with(b"()") => (&[][..], 2),
                    None if after.starts_with(b"@") => (serial.as_bytes(), 1),
                    None => (&b"\\"[..], 0),
                };
                self.spend_on_text(value.len())?;
                self.spend(bindings.len())?;
                text.extend(rest[..start].iter().chain(value));
                rest = &after[length..];
            }
            text.extend(rest.iter().chain(b"\n"));
        }
        self.spend_on_text(body.iter().map(|statement| statement.text.len() + 1).sum())?;
        self.run(&source::split(&text, self.syntax.comment())?)
    }
}

/// Reads a macro's argument, and drops any quotes around it. Outside brackets it ends at a comma,
/// or at a space that is not beside an operator.
fn argument<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    let is_operator = |byte: &u8| b"+-*/&|^<>=".contains(byte);
    let text = cursor.rest();
    let (mut length, mut depth) = (0, 0);
    while let Some(byte) = text.get(length) {
        let (before, after) = text.split_at(length);
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth -= 1,
            b',' if depth <= 0 => break,
            b' ' | b'\t' if depth <= 0 => {
                let after = after.trim_ascii_start();
                if !before.last().is_some_and(is_operator)
                    && !after.first().is_some_and(is_operator)
                {
                    break;
                }
                length = text.len() - after.len();
                continue;
            }
            _ => {}
        }
        length += token_length(after).unwrap_or(1);
    }
    match cursor.take(length) {
        [b'"', inside @ .., b'"'] => inside,
        text => text,
    }
}
