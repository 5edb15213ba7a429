//! Prints instructions: in AT&T syntax from their rows, or else through [`intel`].

use sedge_asm::{Expression, Label, Listing, Target};
use sedge_codegen::encode::Context;
use sedge_codegen::inline_asm::{Template, Text};
use sedge_codegen::mir::{Inst, Reg, Traits};
use sedge_dag::{AsmDialect, Result};

use super::intel;
use crate::encode::{Sink, is_rip_relative, sign_extend};
use crate::table::{self, Form, Kind, Operand, Row};
use crate::{Condition, Relocation, modifier, op, reg};

impl<T: Text> Addresses for T {}

/// Writing addresses.
pub(super) trait Addresses: Text {
    /// Appends an anchor, the way to reach it and an offset.
    fn push_symbolic(&mut self, anchor: Target, relocation: Relocation, offset: i64) {
        if anchor == Target::None {
            return write!(self, "{offset}");
        }
        self.push_name(anchor);
        if let Some(suffix) = relocation.suffix() {
            write!(self, "@{suffix}");
        }
        if offset != 0 {
            write!(self, "{offset:+}");
        }
    }

    /// Appends the address of `inst`, whose anchor is `anchor`, in AT&T syntax.
    fn push_address(&mut self, inst: &Inst, anchor: Target) {
        if let Some(segment) = segment(inst) {
            write!(self, "%{segment}:");
        }
        let (mut base, mut index) = (inst.regs[Inst::BASE], inst.regs[Inst::INDEX]);
        if inst.scale == 0 && (index == reg::RSP || base == Reg::NONE && reg::INTS.contains(index))
        {
            (base, index) = (index, base);
        }
        let has_registers = base != Reg::NONE || index != Reg::NONE;
        if anchor != Target::None || inst.displacement != 0 || !has_registers {
            let relocation = Relocation::from_code(inst.relocation);
            self.push_symbolic(anchor, relocation, inst.displacement.into());
        }
        if has_registers {
            self.push(b"(");
            if base != Reg::NONE {
                write!(self, "%{}", reg::name(base, 8));
            }
            if index != Reg::NONE {
                write!(self, ",%{},{}", reg::name(index, index_size(inst)), 1 << inst.scale);
            }
            self.push(b")");
        } else if anchor != Target::None && is_rip_relative(inst) {
            self.push(b"(%rip)");
        }
    }
}

/// The segment register that an address names.
pub(super) fn segment(inst: &Inst) -> Option<&'static str> {
    let mut segments = [(modifier::FS, "fs"), (modifier::GS, "gs")].into_iter();
    segments.find(|(bit, _)| inst.modifiers & bit != 0).map(|(_, name)| name)
}

pub(super) fn index_size(inst: &Inst) -> u8 {
    let gather_size = |operand: &Operand| match operand.kind {
        Kind::Gather(size) => Some(size.bytes(inst.width)),
        _ => None,
    };
    Row::of(inst.opcode).operands.iter().find_map(gather_size).unwrap_or(8)
}

impl Sink for Listing<'_> {
    fn row(&mut self, inst: &Inst, anchor: Target) {
        if self.is_alternate {
            return intel::row(inst, anchor, self);
        }
        let row = Row::of(inst.opcode);
        prefixes(inst, self);
        mnemonic(inst, row, self);
        for (index, spec) in row.operands.iter().rev().enumerate() {
            self.text(if index == 0 { "\t" } else { ", " });
            operand(inst, spec, anchor, self);
        }
        self.text("\n");
    }

    fn jump(&mut self, condition: Option<Condition>, label: Label) {
        write!(self, "\tj{}\t", condition.map_or("mp", Condition::suffix));
        self.target(Target::Label(label));
        self.text("\n");
    }

    fn call(&mut self, is_tail: bool, callee: Expression, relocation: Relocation) {
        let call = if self.is_alternate { "\tcall\t" } else { "\tcallq\t" };
        self.text(if is_tail { "\tjmp\t" } else { call });
        self.push_symbolic(callee.target, relocation, callee.addend);
        self.text("\n");
    }

    fn move_address(&mut self, inst: &Inst, anchor: Target) {
        move_immediate(inst.regs[0], inst.width, self, |out| {
            out.push_symbolic(
                anchor,
                Relocation::from_code(inst.relocation),
                inst.displacement.into(),
            );
        });
    }

    fn move_table_distance(&mut self, result: Reg, from: Label) {
        move_immediate(result, 8, self, |out| {
            out.text(super::OFFSET_TABLE);
            out.text("-");
            out.target(Target::Label(from));
        });
    }

    fn inline_assembly(&mut self, inst: &Inst, context: &Context<'_>) -> Result<()> {
        let Some(template) = Template::of(inst, context, self)? else { return Ok(()) };
        let is_intel = template.dialect == AsmDialect::Alternate;
        let switches = is_intel || self.is_alternate;
        let enter = |intel, out: &mut Self| {
            if switches {
                writeln!(out, "{}", if intel { intel::DIRECTIVE } else { "\t.att_syntax" });
            }
        };
        self.text("#APP\n");
        enter(is_intel, self);
        self.text("\t");
        let expanded = self.capture(|listing| template.expand::<crate::X64>(listing))?;
        self.text(super::gnu::adapt(&expanded));
        self.text("\n");
        enter(self.is_alternate, self);
        self.text("#NO_APP\n");
        Ok(())
    }
}

/// Starts the line of `inst`.
pub(super) fn prefixes(inst: &Inst, out: &mut Listing) {
    out.text("\t");
    for (bit, prefix) in [(modifier::LOCK, "lock "), (modifier::NO_TRACK, "notrack ")] {
        if inst.modifiers & bit != 0 {
            out.text(prefix);
        }
    }
}

/// A move of the expression that `value` appends, which only the linker can compute.
fn move_immediate(result: Reg, width: u8, out: &mut Listing, value: impl FnOnce(&mut Listing)) {
    let (name, (stem, suffix)) =
        (reg::name(result, width), if width == 8 { ("movabs", 'q') } else { ("mov", 'l') });
    if out.is_alternate {
        write!(out, "\t{stem}\t{name}, offset ");
        value(out);
        out.text("\n");
    } else {
        write!(out, "\t{stem}{suffix}\t$");
        value(out);
        writeln!(out, ", %{name}");
    }
}

fn mnemonic(inst: &Inst, row: &Row, out: &mut Listing) {
    let is_eight = inst.width == 8;
    for letter in row.mnemonic.bytes() {
        match letter {
            b'*' if row.form.contains(Form::INTEGER) => {
                out.text([b"bwlq"[inst.width.ilog2() as usize]]);
            }
            b'*' => out.text(if is_eight { "d" } else { "s" }),
            b'^' => out.text(if is_eight { "q" } else { "d" }),
            b'~' => out.text(if inst.width == 32 { "y" } else { "x" }),
            b'?' => out.text(Condition::from_code(inst.condition).suffix()),
            b';' => out.text(" "),
            _ => out.text([letter]),
        }
    }
}

fn operand(inst: &Inst, spec: &Operand, anchor: Target, out: &mut Listing) {
    let is_branch =
        table::info(inst.opcode).traits.intersects(Traits::CALL | Traits::INDIRECT_BRANCH);
    if is_branch || inst.opcode == op::TAIL_INDIRECT {
        out.text("*");
    }
    let register = inst.regs[usize::from(spec.position)];
    match spec.kind {
        Kind::Int(size) | Kind::Vector(size) if register != Reg::MEMORY => {
            write!(out, "%{}", reg::name(register, size.bytes(inst.width)));
        }
        Kind::Int(_) | Kind::Vector(_) | Kind::Memory | Kind::Gather(_) => {
            out.push_address(inst, anchor);
        }
        // Counts, selectors and the like are unsigned.
        Kind::Immediate(table::Size::Fixed(size @ 1..=2)) => {
            write!(out, "${}", inst.immediate & ((1 << (8 * size)) - 1));
        }
        Kind::Immediate(size) => {
            write!(out, "${}", sign_extend(inst.immediate, size.of_immediate(inst.width)));
        }
        Kind::Text(text) => out.text(text),
    }
}
