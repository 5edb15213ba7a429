//! Operands as text.

use sedge_asm::{Expression, Listing};
use sedge_codegen::mir::{Inst, Reg};

use super::{Addressing, Field};
use crate::architecture::{Operator, TPREL_HI};
use crate::branch::Condition;
use crate::{number, reg};

pub(super) fn operand(
    field: Field,
    reg: Reg,
    inst: &Inst,
    value: Expression,
    out: &mut Listing<'_>,
) {
    let (immediate, second, number) = (inst.immediate, inst.modifiers, reg::number(reg));
    match field {
        Field::Int(_, size) | Field::IntOrStack(_, size) | Field::Both(size) => {
            out.text(reg::part_name(reg, if size == 8 { b'x' } else { b'w' }));
        }
        Field::NonZero(_) | Field::Twice => out.text(reg::name(reg)),
        Field::Even(_) => write!(out, "x{number}, x{}", number + 1),
        Field::Vector(_, letter) => out.text(reg::part_name(reg, letter)),
        Field::Later(count) => write!(out, "v{}", (number + u32::from(count)) % 32),
        Field::Zero | Field::EitherIsStack | Field::When(_) => {}
        Field::Condition(..) => out.text(Condition(inst.condition).name()),
        Field::Memory(_) => Addressing::print(inst, value, out),

        Field::Addend(_) | Field::Target(..) | Field::Page | Field::Symbol
            if inst.relocation != 0 =>
        {
            symbol(inst, value, out);
            if inst.relocation == TPREL_HI.code {
                out.text(", lsl #12");
            }
        }
        Field::Addend(_) if immediate.abs() >> 12 != 0 => {
            write!(out, "{}, lsl #12", immediate.abs() >> 12)
        }
        Field::Addend(_) => write!(out, "{}", immediate.abs()),
        Field::Target(..) | Field::Page | Field::Symbol => write!(out, "#{}", inst.displacement),
        Field::Logical(32, _) | Field::UnsignedLogical => write!(out, "{:#x}", immediate as u32),
        Field::Logical(..) => write!(out, "{immediate:#x}"),
        Field::ByteMask => write!(out, "{immediate:#018x}"),
        Field::Wide(32, true) => write!(out, "{}", immediate as i32),
        Field::Piece if second != 0 => write!(out, "{immediate}, lsl #{second}"),
        Field::Second(..) | Field::SourceLane(_) => write!(out, "{second}"),
        Field::Scale if immediate == 0 => {}
        Field::Scale => write!(out, " #{immediate}"),
        Field::Span(..) => write!(out, "{immediate}, #{second}"),
        Field::Float(_) => write!(out, "{:?}", f64::from_bits(immediate as u64)),
        Field::Splat(bits, is_complement) => {
            let pattern = if is_complement { !immediate } else { immediate };
            match number::lane_byte(pattern as u64, bits).unwrap_or_default() {
                (byte, 0) => write!(out, "{byte}"),
                (byte, shift) => write!(out, "{byte}, lsl #{shift}"),
            }
        }
        Field::System => {
            let [op0, op1, n, m, op2] = [(14, 1), (11, 7), (7, 15), (3, 15), (0, 7)]
                .map(|(at, mask)| immediate >> at & mask);
            write!(out, "s{}_{op1}_c{n}_c{m}_{op2}", 2 + op0);
        }
        Field::Prefetch => write!(out, "#{immediate}"),
        _ => write!(out, "{immediate}"),
    }
}

/// Appends the symbol of `inst`, after any operator such as `:lo12:`.
pub(super) fn symbol(inst: &Inst, value: Expression, out: &mut Listing<'_>) {
    if let Some(operator) =
        Operator::of(inst.relocation).filter(|operator| !operator.name.is_empty())
    {
        write!(out, ":{}:", operator.name);
    }
    out.expression(value);
}
