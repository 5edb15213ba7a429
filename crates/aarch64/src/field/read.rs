//! Operands from text. What is read need not fit; the field's encoding decides that.

use sedge_asm::Buffer;
use sedge_asm::parse::Cursor;
use sedge_codegen::mir::Reg;
use sedge_codegen::risc::{Parsed, reach};

use super::Field;
use crate::architecture::OPERATORS;
use crate::branch::Condition;
use crate::{reg, syntax};

pub(super) fn operand(
    field: Field,
    position: usize,
    cursor: &mut Cursor<'_>,
    parsed: &mut Parsed,
    out: &mut Buffer,
) -> Option<()> {
    let inst = &mut parsed.inst;
    match field {
        Field::Int(_, size) | Field::IntOrStack(_, size) | Field::Both(size) => {
            inst.regs[position] = register(cursor, if size == 8 { b'x' } else { b'w' })?;
        }
        Field::NonZero(_) => inst.regs[position] = register(cursor, b'x')?,
        Field::Vector(_, letter) => inst.regs[position] = register(cursor, letter)?,
        Field::Twice => inst.regs[position] = register(cursor, b'v')?,
        Field::Even(_) => {
            inst.regs[position] = register(cursor, b'x')?;
            cursor.expect(b',').ok()?;
            (register(cursor, b'x')?.index() == inst.regs[position].index() + 1).then_some(())?;
        }
        Field::Later(count) => {
            let expected = (reg::number(inst.regs[position]) + u32::from(count)) % 32;
            (reg::number(register(cursor, b'v')?) == expected).then_some(())?;
        }
        Field::Zero | Field::EitherIsStack => {}
        Field::When(code) => inst.condition = code,
        Field::Condition(..) => {
            inst.condition = Condition::named(&cursor.word()?.to_ascii_lowercase())?.0
        }
        Field::Memory(addressing) => addressing.read(cursor, parsed, out)?,
        Field::Second(..) | Field::SourceLane(_) => {
            inst.modifiers = number(cursor, out)?.try_into().ok()?
        }
        Field::Piece | Field::Span(..) => {
            inst.immediate = number(cursor, out)?;
            let second = match field {
                Field::Piece => shift(cursor, out)?,
                _ => cursor.eat(b',').then(|| number(cursor, out))??,
            };
            inst.modifiers = second.try_into().ok()?;
        }
        Field::Target(..) | Field::Page | Field::Symbol => {
            cursor.eat(b'#');
            let code = operator(cursor)?.unwrap_or(reach::PLAIN);
            parsed.inst.displacement =
                parsed.number_or_symbol(code, cursor, out)?.try_into().ok()?;
        }
        Field::Addend(is_negated) => {
            let (number, shift) = (number_or_operator(cursor, parsed, out)?, shift(cursor, out)?);
            let addend = (number >= 0 && matches!(shift, 0 | 12))
                .then(|| number.checked_mul(1 << shift))??;
            parsed.inst.immediate = if is_negated { -addend } else { addend };
        }
        _ => inst.immediate = immediate(field, cursor, out)?,
    }
    Some(())
}

fn immediate(field: Field, cursor: &mut Cursor<'_>, out: &mut Buffer) -> Option<i64> {
    match field {
        Field::Wide(32, _) | Field::UnsignedLogical => {
            number(cursor, out).filter(|it| matches!(it >> 31, -1..=1)).map(|it| it & 0xffff_ffff)
        }
        Field::Logical(32, true) => {
            number(cursor, out).filter(|it| matches!(it >> 31, -1..=1)).map(|it| (it as i32).into())
        }
        Field::Scale if cursor.is_at_end() => Some(0),
        Field::Float(_) => {
            let text =
                cursor.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
            Some(str::from_utf8(text).ok()?.parse::<f64>().ok()?.to_bits() as i64)
        }
        Field::Splat(bits, is_complement) => {
            let (byte, shift) = (u8::try_from(number(cursor, out)?).ok()?, shift(cursor, out)?);
            let pattern = (shift % 8 == 0 && shift < bits.into())
                .then(|| crate::number::repeated(u64::from(byte) << shift, bits))?;
            Some(if is_complement { !pattern } else { pattern } as i64)
        }
        Field::System => syntax::system_register(&cursor.word()?.to_ascii_lowercase()),
        Field::Prefetch if let Some(name) = cursor.word() => {
            syntax::prefetch_hint(&name.to_ascii_lowercase())
        }
        _ => number(cursor, out),
    }
}

/// Reads any register, and gives it with the letter of its part.
pub(super) fn any_register(cursor: &mut Cursor<'_>) -> Option<(Reg, u8)> {
    let name =
        cursor.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_').to_ascii_lowercase();
    reg::part_by_name(str::from_utf8(&name).ok()?)
}

pub(super) fn register(cursor: &mut Cursor<'_>, letter: u8) -> Option<Reg> {
    any_register(cursor).filter(|found| found.1 == letter).map(|found| found.0)
}

pub(super) fn number(cursor: &mut Cursor<'_>, out: &mut Buffer) -> Option<i64> {
    cursor.eat(b'#');
    // A register is no name of a constant, and is not to become a symbol.
    any_register(&mut cursor.clone()).is_none().then(|| cursor.constant(out).ok())?
}

/// Reads a number, or a symbol after an operator such as `:lo12:`.
pub(super) fn number_or_operator(
    cursor: &mut Cursor<'_>,
    parsed: &mut Parsed,
    out: &mut Buffer,
) -> Option<i64> {
    cursor.eat(b'#');
    match operator(cursor)? {
        Some(code) => {
            parsed.number_or_symbol(code, cursor, out).filter(|_| parsed.inst.relocation != 0)
        }
        None => number(cursor, out),
    }
}

/// Reads an operator if there is one, and gives its code.
fn operator(cursor: &mut Cursor<'_>) -> Option<Option<u8>> {
    if !cursor.eat(b':') {
        return Some(None);
    }
    let operator = OPERATORS.iter().find(|operator| cursor.eat_word(operator.name))?;
    cursor.eat(b':').then_some(Some(operator.code))
}

/// Reads `, lsl #amount`, and gives zero if that is not there.
fn shift(cursor: &mut Cursor<'_>, out: &mut Buffer) -> Option<i64> {
    if !cursor.eat(b',') {
        return Some(0);
    }
    cursor.eat_word("lsl").then(|| number(cursor, out))?.filter(|amount| (0..64).contains(amount))
}
