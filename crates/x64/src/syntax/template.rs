//! Expands the templates of LLVM's inline assembly, now that the operands have their places.

use std::fmt;

use cranelift_entity::EntityRef;
use sedge_asm::{Output, Target};
use sedge_codegen::encode::Context;
use sedge_codegen::mir::{AsmOperand, AsmOperandKind, Inst};
use sedge_dag::{AsmDialect, Error, Result};

use super::intel;
use super::print::Text;
use crate::encode::is_rip_relative;
use crate::{Relocation, reg};

/// One use of a template.
pub(super) struct Template<'a> {
    pub dialect: AsmDialect,
    text: &'a [u8],
    operands: &'a [AsmOperand],
    context: &'a Context<'a>,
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

    fn is_intel(&self) -> bool {
        self.dialect == AsmDialect::Alternate
    }

    /// Appends the text, with each `$` escape replaced.
    pub fn expand(&self, out: &mut impl Text) -> Result<()> {
        // Within `$(a$|b$)`, the number of the alternative that is being read.
        let mut alternative: Option<usize> = None;
        let mut rest = self.text;
        loop {
            let is_shown = alternative.is_none_or(|number| number == usize::from(self.is_intel()));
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
                    self.reference(&String::from_utf8_lossy(reference), out)?;
                }
            }
            rest = &escape[length..];
        }
    }

    /// Appends what `number`, `number:modifier` or `:special` stands for.
    fn reference(&self, reference: &str, out: &mut impl Text) -> Result<()> {
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        match (number, modifier) {
            ("", "uid") => write!(out, "{}{:07}", self.context.function.as_u32() + 1, self.number),
            ("", "comment") => out.push(b"#"),
            ("", "private") => out.push(b".L"),
            _ => {
                let operand = number.parse().ok().and_then(|index: usize| self.operands.get(index));
                let operand =
                    operand.ok_or_else(|| self.error(format_args!("no operand `${number}`")))?;
                self.operand(operand, modifier, out).ok_or_else(|| {
                    self.error(format_args!("`${{{reference}}}`, which does not suit its operand"))
                })?;
            }
        }
        Ok(())
    }

    fn operand(&self, operand: &AsmOperand, modifier: &str, out: &mut impl Text) -> Option<()> {
        let place = &operand.place;
        match (operand.kind, modifier) {
            (AsmOperandKind::Register, _) => self.register(operand, modifier, out)?,
            (AsmOperandKind::Stacked, _) => match place.immediate {
                0 => write!(out, "{}st", self.sigil()),
                depth => write!(out, "{}st({depth})", self.sigil()),
            },
            (AsmOperandKind::Memory | AsmOperandKind::Address, _) => {
                self.memory(place, modifier, out)?;
            }
            (AsmOperandKind::Immediate, _) => {
                self.constant(self.context.target(place.anchor), place.immediate, modifier, out)?;
            }
            (AsmOperandKind::Label, _) => {
                out.push_name(Target::Label(self.context.successor(place.immediate as usize)));
            }
            (AsmOperandKind::Flags, _) => return None,
        }
        Some(())
    }

    /// What comes before a register's name.
    fn sigil(&self) -> &'static str {
        if self.is_intel() { "" } else { "%" }
    }

    fn register(&self, operand: &AsmOperand, modifier: &str, out: &mut impl Text) -> Option<()> {
        let (register, sigil) = (operand.place.regs[0], self.sigil());
        let own_size = if operand.size == 0 { 8 } else { operand.size.min(32) as u8 };
        let name = |size| reg::name(register, size);
        match (modifier, reg::INTS.contains(register)) {
            ("" | "c" | "P", _) => write!(out, "{sigil}{}", name(own_size)),
            ("b", true) => write!(out, "{sigil}{}", name(1)),
            ("w", true) => write!(out, "{sigil}{}", name(2)),
            ("k", true) => write!(out, "{sigil}{}", name(4)),
            ("q", true) | ("x", false) => write!(out, "{sigil}{}", name(8)),
            ("t", false) => write!(out, "{sigil}{}", name(32)),
            ("g", false) => write!(out, "{sigil}z{}", &name(16)[1..]),
            ("h", true) if register <= reg::RBX => write!(out, "{sigil}{}h", &name(1)[..1]),
            ("V", true) => out.push(name(8).as_bytes()),
            ("a", true) if self.is_intel() => write!(out, "[{}]", name(own_size)),
            ("a", true) => write!(out, "(%{})", name(own_size)),
            ("A", true) if self.is_intel() => out.push(name(own_size).as_bytes()),
            ("A", true) => write!(out, "*%{}", name(own_size)),
            ("n", _) => write!(out, "-{sigil}{}", name(own_size)),
            _ => return None,
        }
        Some(())
    }

    fn memory(&self, place: &Inst, modifier: &str, out: &mut impl Text) -> Option<()> {
        let (mut place, anchor) = (*place, self.context.target(place.anchor));
        match modifier {
            "" | "a" | "b" | "h" | "w" | "k" | "q" => {}
            "H" => place.displacement = place.displacement.checked_add(8)?,
            "P" | "p" | "c" if anchor != Target::None && is_rip_relative(&place) => {
                let relocation = Relocation::from_code(place.relocation);
                out.push_symbolic(anchor, relocation, place.displacement.into());
                return Some(());
            }
            "P" | "p" | "c" => {}
            _ => return None,
        }
        if self.is_intel() {
            intel::address(&place, anchor, out);
        } else {
            out.push_address(&place, anchor);
        }
        Some(())
    }

    fn constant(
        &self,
        anchor: Target,
        value: i64,
        modifier: &str,
        out: &mut impl Text,
    ) -> Option<()> {
        let is_number = anchor == Target::None;
        let (before, value, after) = match modifier {
            "" | "b" | "h" | "w" | "k" | "q" | "V" | "x" | "t" | "g" => match self.is_intel() {
                true => (if is_number { "" } else { "offset " }, value, ""),
                false => ("$", value, ""),
            },
            "a" if !is_number && self.is_intel() => ("[rip + ", value, "]"),
            "a" if !is_number => ("", value, "(%rip)"),
            "a" | "c" | "l" | "p" | "P" => ("", value, ""),
            "n" if is_number => ("", value.wrapping_neg(), ""),
            "s" if is_number => ("", value.wrapping_neg() & 31, ""),
            _ => return None,
        };
        out.push(before.as_bytes());
        out.push_symbolic(anchor, Relocation::Direct, value);
        out.push(after.as_bytes());
        Some(())
    }

    fn error(&self, problem: fmt::Arguments) -> Error {
        let text = String::from_utf8_lossy(self.text);
        Error::Invalid(format!("the inline assembly {text:?} has {problem}"))
    }
}
