//! Reads operands in AT&T syntax.

use iced_x86::Register;
use sedge_asm::parse::Cursor;
use sedge_asm::{Buffer, Result};

use super::operands::{self, Memory, Operand, Operands};

/// Reads all the operands, and puts them in Intel's order.
pub(super) fn read<'a>(
    cursor: &mut Cursor<'a>,
    operands: &mut Operands<'a>,
    out: &mut Buffer,
) -> Result<()> {
    operands.read(cursor, |cursor| operand(cursor, out))?;
    // `enter` has its two immediates in the same order in both syntaxes.
    if !matches!(operands.list[..], [Operand::Immediate(_), Operand::Immediate(_)]) {
        operands.list.reverse();
    }
    Ok(())
}

fn operand<'a>(cursor: &mut Cursor<'a>, out: &mut Buffer) -> Result<Operand<'a>> {
    if cursor.eat(b'$') {
        return Ok(Operand::Immediate(cursor.expression(out)?));
    }
    let mut memory = Memory { is_bare: !cursor.eat(b'*'), ..Memory::default() };
    if let Some(register) = register(cursor)? {
        if !(register.is_segment_register() && cursor.eat(b':')) {
            return Ok(Operand::Register(register));
        }
        (memory.segment, memory.is_bare) = (register, false);
    }
    let mut ahead = cursor.clone();
    if !(ahead.eat(b'(') && matches!(ahead.peek(), Some(b'%' | b','))) {
        memory.displacement = cursor.expression(out)?;
    }
    if cursor.eat(b'(') {
        memory.is_bare = false;
        memory.base = register(cursor)?.unwrap_or_default();
        if cursor.eat(b',') {
            memory.index = register(cursor)?.unwrap_or_default();
            let has_scale = cursor.eat(b',') || memory.index == Register::None;
            if has_scale && cursor.peek() != Some(b')') {
                memory.scale = operands::scale(cursor.constant(out)?)?;
            }
        }
        cursor.expect(b')')?;
    }
    Ok(Operand::Memory(memory))
}

/// Reads a register if a `%` is next.
fn register(cursor: &mut Cursor) -> Result<Option<Register>> {
    let is_next = cursor.eat(b'%');
    is_next
        .then(|| operands::register(cursor).ok_or_else(|| cursor.expected("a register")))
        .transpose()
}
