//! The operands of inline assembly, as its templates and their modifiers ask for them.

use sedge_asm::Target;
use sedge_codegen::encode::Context;
use sedge_codegen::inline_asm::{Spelling, Template, Text};
use sedge_codegen::mir::{AsmOperand, AsmOperandKind, Inst};
use sedge_dag::AsmDialect;

use super::intel;
use super::print::Addresses;
use crate::encode::is_rip_relative;
use crate::{Relocation, X64, reg};

impl Spelling for X64 {
    const COMMENT: &'static str = "#";

    fn is_register(name: &[u8]) -> bool {
        super::assembler::is_register(name)
    }

    fn operand(
        template: &Template<'_>,
        operand: &AsmOperand,
        modifier: &str,
        out: &mut impl Text,
    ) -> Option<()> {
        let is_intel = template.dialect == AsmDialect::Alternate;
        Speller { context: template.context, is_intel }.operand(operand, modifier, out)
    }
}

struct Speller<'a> {
    context: &'a Context<'a>,
    is_intel: bool,
}

impl Speller<'_> {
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
            (AsmOperandKind::Label | AsmOperandKind::Flags, _) => return None,
        }
        Some(())
    }

    /// What comes before a register's name.
    fn sigil(&self) -> &'static str {
        if self.is_intel { "" } else { "%" }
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
            ("a", true) if self.is_intel => write!(out, "[{}]", name(own_size)),
            ("a", true) => write!(out, "(%{})", name(own_size)),
            ("A", true) if self.is_intel => out.push(name(own_size).as_bytes()),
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
        if self.is_intel {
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
            "" | "b" | "h" | "w" | "k" | "q" | "V" | "x" | "t" | "g" => match self.is_intel {
                true => (if is_number { "" } else { "offset " }, value, ""),
                false => ("$", value, ""),
            },
            "a" if !is_number && self.is_intel => ("[rip + ", value, "]"),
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
}
