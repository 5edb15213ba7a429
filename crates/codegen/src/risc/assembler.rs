//! The target's half of the assembler, which tries each form of a mnemonic on the text.
//!
//! It takes every instruction of the table, whatever the features, and shortens none.

use sedge_asm::parse::{Cursor, Syntax};
use sedge_asm::{Buffer, Error, Expression, Relocation, Result, Target};

use super::table::FIELD_MARK;
use super::{Field, Form, Isa, Sink, Writer};
use crate::mir::{Inst, Opcode};

/// An instruction as far as it has been read.
#[derive(Default)]
pub struct Parsed {
    pub inst: Inst,
    /// Its symbol, if it has a relocation.
    pub value: Expression,
}

impl Parsed {
    /// Reads an expression. A number is given; anything else becomes the instruction's symbol,
    /// reached in the way that has this `code`, and gives zero.
    pub fn number_or_symbol(
        &mut self,
        code: u8,
        cursor: &mut Cursor<'_>,
        out: &mut Buffer,
    ) -> Option<i64> {
        let value = cursor.expression(out).ok()?;
        if value.suffix.is_some_and(|suffix| !suffix.eq_ignore_ascii_case("plt")) {
            return None;
        }
        value.as_constant().or_else(|| {
            (self.inst.relocation, self.value) = (code, value.expression);
            Some(0)
        })
    }
}

pub(super) struct Assembler<'a, T>(pub &'a T);

impl<T: Isa> Assembler<'_, T> {
    /// Reads the operands of `form`, if they are all that is left.
    fn operands(form: &Form, cursor: &mut Cursor<'_>, out: &mut Buffer) -> Option<Parsed> {
        let inst = Inst::new(Opcode(form.opcode), form.width, &[]);
        let (mut parsed, mut fields) =
            (Parsed { inst, ..Parsed::default() }, T::TABLE.fields_of(form));
        for piece in T::TABLE.text_of(form).1.split(FIELD_MARK) {
            for word in piece.split_whitespace() {
                // The mark of an immediate may be left out.
                let word = word.strip_prefix('#').inspect(|_| _ = cursor.eat(b'#')).unwrap_or(word);
                for byte in word.bytes() {
                    let is_there = cursor.eat(byte) || cursor.eat(byte.to_ascii_uppercase());
                    (is_there || byte == b'#').then_some(())?;
                }
            }
            if let Some((field, position)) = fields.next() {
                field.read(position, cursor, &mut parsed, out)?;
            }
        }
        cursor.is_at_end().then_some(parsed)
    }

    /// Writes what was read for `form`, if it fits.
    fn write(&self, form: &Form, Parsed { inst, value }: Parsed, out: &mut Buffer) -> Option<()> {
        if form.size == 0 {
            let mut writer = Writer::new(self.0, out);
            writer.smallest = 4;
            writer.write(&inst, value);
            return writer.finish().ok();
        }
        let word = T::TABLE.encode(form, &inst)?;
        let is_plain = value == Expression::new(value.target, 0) && value.target != Target::None;
        match T::written_branch(&inst, word).filter(|_| is_plain && form.size == 4) {
            Some(branch) => out.branch(branch, value.target),
            None => out.form::<T>(form, word, &inst, value),
        }
        Some(())
    }
}

impl<T: Isa> Syntax for Assembler<'_, T> {
    fn comment(&self) -> Option<u8> {
        <[u8; 1]>::try_from(T::COMMENT.as_bytes()).ok().map(|[mark]| mark)
    }

    fn instruction(&mut self, cursor: &mut Cursor<'_>, out: &mut Buffer) -> Result<()> {
        let mnemonic =
            cursor.word().ok_or_else(|| cursor.expected("an instruction"))?.to_ascii_lowercase();
        let mut forms = T::TABLE.named(&mnemonic).peekable();
        if forms.peek().is_none() {
            return Err(Error(format!("unknown or unsupported instruction `{mnemonic}`")));
        }
        let written = forms.find_map(|form| {
            cursor.attempt(|ahead| self.write(form, Self::operands(form, ahead, out)?, out))
        });
        written.ok_or_else(|| Error(format!("`{mnemonic}` does not take these operands")))
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>, out: &mut Buffer) -> Result<bool> {
        T::directive(name, cursor, out)
    }

    fn synonym<'a>(&self, name: &'a str) -> &'a str {
        match name {
            ".half" | ".hword" => ".short",
            ".word" | ".inst" => ".long",
            ".dword" | ".xword" => ".quad",
            ".align" => ".p2align",
            _ => name,
        }
    }

    fn relocation(&self, suffix: &str, size: u8) -> Option<Relocation> {
        (suffix.eq_ignore_ascii_case("plt") && size == 4)
            .then_some(T::ARCHITECTURE.relative_to_stub)
    }

    fn dwarf_register(&self, cursor: &mut Cursor<'_>) -> Option<u16> {
        cursor
            .attempt(|ahead| T::register_named(&ahead.word()?.to_ascii_lowercase()))
            .map(T::dwarf_number)
    }
}
