//! Direct jumps and calls, whose targets are labels and whose sizes are chosen later.

use sedge_asm::parse::Value;
use sedge_asm::{Buffer, Expression, Output, Result, Target};

use super::fail;
use super::operands::{Operand, Operands};
use crate::Condition;
use crate::architecture::relocations::{PC8, PC32, PLT32};
use crate::encode::branch_forms;

/// Writes the instruction if it is a direct branch, and says whether it is.
pub(super) fn assemble(mnemonic: &str, operands: &Operands, out: &mut Buffer) -> Result<bool> {
    let destination = match operands.list[..] {
        [Operand::Memory(memory)] if memory.is_bare => memory.displacement,
        [Operand::Immediate(value)] => value,
        _ => return Ok(false),
    };
    let (opcode, relocation): (&[u8], _) = match mnemonic {
        "jmp" | "jmpq" => return jump(None, destination, out).map(|()| true),
        _ if let Some(condition) = mnemonic.strip_prefix('j').and_then(Condition::from_suffix) => {
            return jump(Some(condition), destination, out).map(|()| true);
        }
        "call" | "callq" => (&[0xe8], PLT32),
        "xbegin" => (&[0xc7, 0xf8], PC32),
        "loopne" | "loopnz" => (&[0xe0], PC8),
        "loope" | "loopz" => (&[0xe1], PC8),
        "loop" => (&[0xe2], PC8),
        "jrcxz" => (&[0xe3], PC8),
        "jecxz" => (&[0x67, 0xe3], PC8),
        _ => return Ok(false),
    };
    relative(opcode, relocation, address(destination)?, out);
    Ok(true)
}

fn address(destination: Value) -> Result<Expression> {
    match destination.suffix {
        Some(suffix) if !suffix.eq_ignore_ascii_case("plt") => fail!("a branch has no `@{suffix}`"),
        _ if destination.expression.base != Target::None => fail!("a distance is no destination"),
        _ => Ok(destination.expression),
    }
}

fn jump(condition: Option<Condition>, destination: Value, out: &mut Buffer) -> Result<()> {
    let destination = address(destination)?;
    if destination.addend == 0 && destination.target != Target::None {
        out.branch(branch_forms(condition), destination.target);
        return Ok(());
    }
    // Code such as `jz .+4` counts on the short form.
    let here = Target::Label(out.label_here());
    let distance = out.distance_between(here, destination.target);
    let distance = distance.map(|known| known.wrapping_add(destination.addend).wrapping_sub(2));
    match (distance.map(i8::try_from), condition.map(|condition| condition as u8)) {
        (Some(Ok(near)), code) => out.bytes(&[code.map_or(0xeb, |code| 0x70 + code), near as u8]),
        (_, Some(code)) => relative(&[0x0f, 0x80 + code], PLT32, destination, out),
        (_, None) => relative(&[0xe9], PLT32, destination, out),
    }
    Ok(())
}

/// Writes an opcode, and the distance from the instruction's end to `destination`.
fn relative(
    opcode: &[u8],
    field: sedge_asm::Relocation,
    destination: Expression,
    out: &mut Buffer,
) {
    // An offset from a function is not the same offset from its stub.
    let is_inside = destination.addend != 0 || destination.target == Target::None;
    let field = if field == PLT32 && is_inside { PC32 } else { field };
    let addend = destination.addend.wrapping_sub(field.size.into());
    out.bytes(opcode);
    out.field(field, Expression { addend, ..destination });
}
