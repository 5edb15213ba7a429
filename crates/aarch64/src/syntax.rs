//! The words of AArch64's assembly, and the constraints and operands of inline assembly.

use sedge_asm::parse::Cursor;
use sedge_asm::{Buffer, Target};
use sedge_codegen::inline_asm::{Code, Dialect, Spelling, Template, Text};
use sedge_codegen::mir::{AsmOperand, AsmOperandKind, Inst, Reg, RegSet};
use sedge_codegen::risc::Isa;
use sedge_dag::Type;

use crate::architecture::relocations::TLSDESC_CALL;
use crate::branch::Condition;
use crate::{Aarch64, number, op, reg};

/// Those that have names here. The others go by their numbers, as these do.
#[rustfmt::skip]
const SYSTEM_REGISTERS: &[(&str, &str)] = &[
    ("nzcv", "s3_3_c4_c2_0"), ("daif", "s3_3_c4_c2_1"), ("dit", "s3_3_c4_c2_5"), ("fpcr", "s3_3_c4_c4_0"),
    ("fpsr", "s3_3_c4_c4_1"), ("tpidr_el0", "s3_3_c13_c0_2"), ("tpidrro_el0", "s3_3_c13_c0_3"),
    ("tpidr_el1", "s3_0_c13_c0_4"), ("tpidr_el2", "s3_4_c13_c0_2"), ("sp_el0", "s3_0_c4_c1_0"),
    ("ctr_el0", "s3_3_c0_c0_1"), ("dczid_el0", "s3_3_c0_c0_7"), ("cntfrq_el0", "s3_3_c14_c0_0"),
    ("cntpct_el0", "s3_3_c14_c0_1"), ("cntvct_el0", "s3_3_c14_c0_2"), ("pmccntr_el0", "s3_3_c9_c13_0"),
    ("midr_el1", "s3_0_c0_c0_0"), ("mpidr_el1", "s3_0_c0_c0_5"), ("currentel", "s3_0_c4_c2_2"),
    ("id_aa64pfr0_el1", "s3_0_c0_c4_0"), ("id_aa64pfr1_el1", "s3_0_c0_c4_1"),
    ("id_aa64isar0_el1", "s3_0_c0_c6_0"), ("id_aa64isar1_el1", "s3_0_c0_c6_1"), ("rndr", "s3_3_c2_c4_0"),
];

/// The 15 bits by which instructions know the system register with this name.
pub(crate) fn system_register(name: &str) -> Option<i64> {
    let name = SYSTEM_REGISTERS.iter().find(|known| known.0 == name).map_or(name, |known| known.1);
    let mut parts =
        name.strip_prefix('s')?.split('_').map(|it| it.trim_start_matches('c').parse::<i64>().ok());
    let whole = [2, 3, 4, 4, 3].iter().try_fold(0, |code, bits| {
        Some(code << bits | parts.next()?.filter(|it| it >> bits == 0)?)
    })?;
    (whole >> 15 == 1 && parts.next().is_none()).then_some(whole & 0x7fff)
}

/// The code of a hint such as `pldl1keep`.
pub(crate) fn prefetch_hint(name: &str) -> Option<i64> {
    (0..24)
        .find(|&code: &usize| {
            let (kind, policy) = (["pld", "pli", "pst"][code / 8], ["keep", "strm"][code % 2]);
            name == format!("{kind}l{}{policy}", code / 2 % 4 + 1)
        })
        .map(|code| code as i64)
}

pub(crate) fn directive(
    name: &str,
    cursor: &mut Cursor<'_>,
    out: &mut Buffer,
) -> sedge_asm::Result<bool> {
    match name {
        ".tlsdesccall" => {
            let variable = cursor.expression(out)?.expression;
            out.fixup(0, TLSDESC_CALL, variable);
        }
        // Every instruction of the table is taken, and literals need no pool.
        ".arch_extension" | ".cpu" | ".ltorg" | ".pool" => _ = cursor.take_rest(),
        _ => return Ok(false),
    }
    Ok(true)
}

impl Dialect for Aarch64 {
    const VECTOR_BYTES: u32 = 16;
    const INTEGER_CARRIER: Type = Type::F64;
    const NAMES_SLOTS: bool = false;
    const SYMBOL_LETTERS: &'static [u8] = b"S";

    fn letters(name: &str) -> Code {
        match name {
            "w" => Code::AnyVector,
            "x" => Code::Among(RegSet(0xffff << 32)),
            "y" => Code::Among(RegSet(0xff << 32)),
            "Q" => Code::Memory,
            "I" | "J" | "K" | "L" | "M" | "N" | "S" | "Z" | "z" => {
                Code::Immediate(name.as_bytes()[0])
            }
            _ => Code::Other,
        }
    }

    fn register(name: &str) -> Code {
        match name.strip_prefix("@cc") {
            Some(suffix) => Condition::named(suffix).map_or(Code::Other, |it| Code::Flags(it.0)),
            None => reg::by_name(name).map_or(Code::Other, Code::Fixed),
        }
    }

    fn number(letter: u8, signed: i64, unsigned: u64) -> Option<i64> {
        let fits = |opcode, number| {
            Self::TABLE.fits(&Inst::new(opcode, 8, &[reg::X0; 2]).with_immediate(number))
        };
        let is_allowed = match letter {
            b'I' => signed >= 0 && fits(op::ADD_IMM, signed),
            b'J' => signed <= 0 && fits(op::ADD_IMM, signed),
            b'K' => number::logical_of_width(signed, 32).is_some(),
            b'L' => number::logical_of_width(signed, 64).is_some(),
            b'M' => fits(op::NUMBER, signed & 0xffff_ffff),
            b'N' => fits(op::NUMBER, signed),
            _ => unsigned == 0,
        };
        is_allowed.then_some(signed)
    }
}

impl Spelling for Aarch64 {
    const COMMENT: &'static str = "//";

    fn is_register(name: &[u8]) -> bool {
        str::from_utf8(&name.to_ascii_lowercase()).ok().and_then(reg::part_by_name).is_some()
    }

    fn operand(
        template: &Template<'_>,
        operand: &AsmOperand,
        modifier: &str,
        out: &mut impl Text,
    ) -> Option<()> {
        let (place, anchor) = (&operand.place, template.context.target(operand.place.anchor));
        let (register, is_vector) = (place.regs[0], reg::VECTORS.contains(place.regs[0]));
        match (operand.kind, modifier.as_bytes()) {
            (AsmOperandKind::Register, b"" | b"c") => out.push(reg::name(register).as_bytes()),
            (AsmOperandKind::Register, b"H") if place.regs[1] != Reg::NONE => {
                out.push(reg::name(place.regs[1]).as_bytes())
            }
            (AsmOperandKind::Register, b"a") if !is_vector => {
                write!(out, "[{}]", reg::name(register))
            }
            (AsmOperandKind::Register, &[letter])
                if (if is_vector { &b"bhsdq"[..] } else { b"wx" }).contains(&letter) =>
            {
                out.push(reg::part_name(register, letter).as_bytes());
            }
            (AsmOperandKind::Memory | AsmOperandKind::Address, b"" | b"a") => {
                write!(out, "[{}]", reg::name(place.regs[Inst::BASE]));
            }
            (AsmOperandKind::Immediate, &[letter @ (b'w' | b'x')])
                if (anchor, place.immediate) == (Target::None, 0) =>
            {
                out.push(reg::part_name(Reg::NONE, letter).as_bytes());
            }
            (AsmOperandKind::Immediate, b"" | b"w" | b"x" | b"c" | b"a") => {
                out.push_sum(anchor, place.immediate)
            }
            (AsmOperandKind::Immediate, b"n") if anchor == Target::None => {
                write!(out, "{}", place.immediate.wrapping_neg())
            }
            _ => return None,
        }
        Some(())
    }
}
