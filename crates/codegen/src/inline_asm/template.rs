//! Expands the templates of LLVM's inline assembly, once the operands have their places.

use std::fmt;
use std::io::Write;

use cranelift_entity::EntityRef;
use sedge_asm::parse::{self, Syntax};
use sedge_asm::{Buffer, Expression, Listing, NameValue, Output, Target, quote_name};
use sedge_dag::{AsmDialect, Error, Result, Symbol};

use crate::encode::Context;
use crate::mir::{AsmOperand, AsmOperandKind, Inst};

/// Assembly being written, with a way to name addresses.
pub trait Text {
    fn push(&mut self, text: &[u8]);

    fn push_name(&mut self, target: Target);

    /// What `write!` calls.
    fn write_fmt(&mut self, text: fmt::Arguments);

    /// Appends `number`, as an offset from `target` if there is one.
    fn push_sum(&mut self, target: Target, number: i64) {
        if target == Target::None {
            return write!(self, "{number}");
        }
        self.push_name(target);
        if number != 0 {
            write!(self, "{number:+}");
        }
    }
}

/// How a target writes the operands of inline assembly.
pub trait Spelling {
    /// What starts a comment.
    const COMMENT: &'static str;

    /// Whether a symbol with this name needs quotes, lest it be taken for a register.
    fn is_register(name: &[u8]) -> bool;

    /// Appends `operand`, which is no label, unless the `modifier` does not suit it.
    fn operand(
        template: &Template<'_>,
        operand: &AsmOperand,
        modifier: &str,
        out: &mut impl Text,
    ) -> Option<()>;
}

/// One use of a template.
pub struct Template<'a> {
    pub dialect: AsmDialect,
    text: &'a [u8],
    operands: &'a [AsmOperand],
    pub context: &'a Context<'a>,
    /// With the function's number, this tells the use from all others.
    number: usize,
}

impl<'a> Template<'a> {
    /// The template of an `inline_asm` instruction, unless it is blank.
    pub fn of(
        inst: &Inst,
        context: &'a Context<'a>,
        out: &mut impl Output,
    ) -> Result<Option<Self>> {
        let extra = context.mir.extra(inst);
        let extra =
            extra.ok_or_else(|| Error::Internal("inline assembly has no template".into()))?;
        let asm = &context.graph.inline_asms[extra.detail as usize];
        if asm.template.trim_ascii().is_empty() {
            return Ok(None);
        }
        let operands = &context.mir.asm_operands[extra.asm_operands.range()];
        let number = out.new_label().index();
        Ok(Some(Self { dialect: asm.dialect, text: &asm.template, operands, context, number }))
    }

    /// Appends the template's machine code.
    pub fn assemble<S: Spelling>(&self, syntax: &mut dyn Syntax, out: &mut Buffer) -> Result<()> {
        let context = self.context;
        let mut source = Source { text: Vec::new(), context, out, is_register: S::is_register };
        self.expand::<S>(&mut source)?;
        let text = source.text;
        parse::import_macros(&context.module.assembly, syntax, out)
            .and_then(|()| parse::assemble(&text, syntax, out))
            .map_err(|error| Error::Invalid(format!("in inline assembly, {error}")))
    }

    /// Appends the text, with each `$` escape replaced.
    pub fn expand<S: Spelling>(&self, out: &mut impl Text) -> Result<()> {
        // Within `$(a$|b$)`, the number of the alternative that is being read.
        let mut alternative: Option<usize> = None;
        let mut rest = self.text;
        loop {
            let is_shown = alternative
                .is_none_or(|number| number == usize::from(self.dialect == AsmDialect::Alternate));
            let plain = rest.iter().position(|&byte| byte == b'$').unwrap_or(rest.len());
            if is_shown {
                out.push(&rest[..plain]);
            }
            let Some(escape) = rest.get(plain + 1..) else { return Ok(()) };
            let length = match escape {
                [b'{', ..] => escape.iter().position(|&byte| byte == b'}').map(|end| end + 1),
                [b'0'..=b'9', ..] => Some(escape.iter().take_while(|b| b.is_ascii_digit()).count()),
                [b'$' | b'(' | b'|' | b')', ..] => Some(1),
                _ => None,
            };
            let length = length.ok_or_else(|| self.error(format_args!("a stray `$`")))?;
            match (&escape[..length], alternative) {
                (b"(", None) => alternative = Some(0),
                (b"(", Some(_)) => return Err(self.error(format_args!("nested alternatives"))),
                (b"|", Some(number)) => alternative = Some(number + 1),
                (b")", Some(_)) => alternative = None,
                (b")", None) => out.push(b"}"),
                _ if !is_shown => {}
                (text @ (b"$" | b"|"), _) => out.push(text),
                ([b'{', reference @ .., b'}'] | reference, _) => {
                    self.reference::<S>(&String::from_utf8_lossy(reference), out)?;
                }
            }
            rest = &escape[length..];
        }
    }

    /// Appends what `number`, `number:modifier` or `:special` stands for.
    fn reference<S: Spelling>(&self, reference: &str, out: &mut impl Text) -> Result<()> {
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        match (number, modifier) {
            ("", "uid") => write!(out, "{}{:07}", self.context.function.as_u32() + 1, self.number),
            ("", "comment") => out.push(S::COMMENT.as_bytes()),
            ("", "private") => out.push(b".L"),
            _ => {
                let operand = number.parse().ok().and_then(|index: usize| self.operands.get(index));
                let operand =
                    operand.ok_or_else(|| self.error(format_args!("no operand `${number}`")))?;
                if operand.kind == AsmOperandKind::Label {
                    let edge = operand.place.immediate as usize;
                    out.push_name(Target::Label(self.context.successor(edge)));
                    return Ok(());
                }
                S::operand(self, operand, modifier, out).ok_or_else(|| {
                    self.error(format_args!("`${{{reference}}}`, which does not suit its operand"))
                })?;
            }
        }
        Ok(())
    }

    fn error(&self, problem: fmt::Arguments) -> Error {
        let text = String::from_utf8_lossy(self.text);
        Error::Invalid(format!("the inline assembly {text:?} has {problem}"))
    }
}

impl Text for Listing<'_> {
    fn push(&mut self, text: &[u8]) {
        self.text(text);
    }

    fn push_name(&mut self, target: Target) {
        self.target(target);
    }

    fn write_fmt(&mut self, text: fmt::Arguments) {
        Listing::write_fmt(self, text);
    }
}

/// An expanded template, on its way to the assembler.
struct Source<'a> {
    text: Vec<u8>,
    context: &'a Context<'a>,
    out: &'a mut Buffer,
    is_register: fn(&[u8]) -> bool,
}

impl Text for Source<'_> {
    fn push(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
    }

    fn push_name(&mut self, target: Target) {
        if let Target::Symbol(symbol) = target {
            let name = self.context.symbol_name(Symbol::new(symbol as usize));
            // A plain name could be taken for a register's.
            if (self.is_register)(&name) {
                return self.push(&[b"\"", &*name, b"\""].concat());
            }
            if let Ok(quoted) = quote_name(&name) {
                return self.push(&quoted);
            }
        }
        // Anything else gets a name that no other function uses.
        let number = self.out.new_label().index();
        let text = format!(".Loperand{}_{number}", self.context.function.index());
        let name = self.out.name(text.as_bytes());
        self.out.name_data(name).value = Some(NameValue::Equal(Expression::new(target, 0)));
        self.push(text.as_bytes());
    }

    fn write_fmt(&mut self, text: fmt::Arguments) {
        self.text.write_fmt(text).expect("a vector takes any text");
    }
}
