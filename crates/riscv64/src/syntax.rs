//! The words of RISC-V's assembly, and the constraints and operands of inline assembly.

use sedge_asm::Target;
use sedge_codegen::inline_asm::{Code, Dialect, Spelling, Template, Text};
use sedge_codegen::mir::{AsmOperand, AsmOperandKind, Inst, Reg, RegSet};
use sedge_dag::Type;

use crate::{Riscv64, layout, reg};

/// By their codes.
pub(crate) const ROUNDING_MODES: [&str; 8] = ["rne", "rtz", "rdn", "rup", "rmm", "", "", "dyn"];

/// Those that have names here. The others go by their numbers.
#[rustfmt::skip]
pub(crate) const CONTROL_REGISTERS: &[(&str, u16)] = &[
    ("fflags", 1), ("frm", 2), ("fcsr", 3), ("cycle", 0xc00), ("time", 0xc01), ("instret", 0xc02),
    ("vlenb", 0xc22), ("sstatus", 0x100), ("sie", 0x104), ("stvec", 0x105), ("scounteren", 0x106),
    ("sscratch", 0x140), ("sepc", 0x141), ("scause", 0x142), ("stval", 0x143), ("sip", 0x144),
    ("satp", 0x180), ("mstatus", 0x300), ("misa", 0x301), ("medeleg", 0x302), ("mideleg", 0x303),
    ("mie", 0x304), ("mtvec", 0x305), ("mscratch", 0x340), ("mepc", 0x341), ("mcause", 0x342),
    ("mtval", 0x343), ("mip", 0x344), ("mhartid", 0xf14),
];

impl Dialect for Riscv64 {
    const VECTOR_BYTES: u32 = 8;
    const INTEGER_CARRIER: Type = Type::F64;
    const NAMES_SLOTS: bool = false;
    const SYMBOL_LETTERS: &'static [u8] = b"S";

    fn letters(name: &str) -> Code {
        let popular = |class: RegSet| {
            class.iter().filter(|&it| reg::number(it) / 8 == 1).fold(RegSet::EMPTY, RegSet::with)
        };
        match name {
            "f" => Code::AnyVector,
            "cr" => Code::Among(popular(reg::INTS)),
            "cf" => Code::Among(popular(reg::FLOATS)),
            "A" => Code::Memory,
            "I" | "J" | "K" | "S" => Code::Immediate(name.as_bytes()[0]),
            _ => Code::Other,
        }
    }

    fn register(name: &str) -> Code {
        reg::by_name(name).map_or(Code::Other, Code::Fixed)
    }

    fn number(letter: u8, signed: i64, unsigned: u64) -> Option<i64> {
        match letter {
            b'I' => layout::I_TYPE.fits(signed).then_some(signed),
            b'J' => (unsigned == 0).then_some(0),
            b'K' => (unsigned < 32).then_some(unsigned as i64),
            _ => None,
        }
    }
}

impl Spelling for Riscv64 {
    const COMMENT: &'static str = "#";

    fn is_register(name: &[u8]) -> bool {
        str::from_utf8(name).ok().and_then(reg::by_name).is_some()
    }

    fn operand(
        template: &Template<'_>,
        operand: &AsmOperand,
        modifier: &str,
        out: &mut impl Text,
    ) -> Option<()> {
        let (place, anchor) = (&operand.place, template.context.target(operand.place.anchor));
        match (operand.kind, modifier) {
            (AsmOperandKind::Register, "" | "z") => out.push(reg::name(place.regs[0]).as_bytes()),
            (AsmOperandKind::Register, "N") => write!(out, "{}", reg::number(place.regs[0])),
            (AsmOperandKind::Register, "a") => write!(out, "0({})", reg::name(place.regs[0])),
            (AsmOperandKind::Register, "i") => {}
            (AsmOperandKind::Memory | AsmOperandKind::Address, "" | "a") => {
                write!(out, "{}({})", place.displacement, reg::name(place.regs[Inst::BASE]));
            }
            (AsmOperandKind::Immediate, "i") => out.push(b"i"),
            (AsmOperandKind::Immediate, "z") if (anchor, place.immediate) == (Target::None, 0) => {
                out.push(reg::name(Reg::NONE).as_bytes());
            }
            (AsmOperandKind::Immediate, "" | "z" | "c" | "a") => {
                out.push_sum(anchor, place.immediate)
            }
            (AsmOperandKind::Immediate, "n") if anchor == Target::None => {
                write!(out, "{}", place.immediate.wrapping_neg())
            }
            _ => return None,
        }
        Some(())
    }
}
