//! Reads operands in Intel syntax.

use iced_x86::Register;
use sedge_asm::parse::{Cursor, Value};
use sedge_asm::{Buffer, Result, Target};

use super::fail;
use super::operands::{self, Memory, Operand, Operands};

/// The words that come before `ptr`.
#[rustfmt::skip]
const SIZES: &[(&str, usize)] = &[
    ("byte", 1), ("word", 2), ("dword", 4), ("fword", 6), ("qword", 8), ("mmword", 8), ("tbyte", 10),
    ("xword", 10), ("oword", 16), ("xmmword", 16), ("ymmword", 32), ("zmmword", 64),
];

/// Reads all the operands.
pub(super) fn read<'a>(
    cursor: &mut Cursor<'a>,
    operands: &mut Operands<'a>,
    out: &mut Buffer,
) -> Result<()> {
    operands.read(cursor, |cursor| operand(cursor, out))
}

fn operand<'a>(cursor: &mut Cursor<'a>, out: &mut Buffer) -> Result<Operand<'a>> {
    if cursor.eat_word("offset") {
        cursor.attempt(|ahead| (ahead.eat_word("flat") && ahead.eat(b':')).then_some(()));
        return Ok(Operand::Immediate(cursor.expression(out)?));
    }
    // The size of a branch is the assembler's to choose.
    cursor.attempt(|ahead| (ahead.eat_word("short") && !ahead.is_at_end()).then_some(()));
    let size = cursor.attempt(|ahead| {
        let &(_, size) = SIZES.iter().find(|(word, _)| ahead.eat_word(word))?;
        ahead.eat_word("ptr").then_some(size)
    });
    let segment = segment(cursor).unwrap_or_default();
    let mut memory = Memory { size, segment, ..Memory::default() };
    if segment == Register::None
        && let Some(register) = register(cursor)
    {
        return Ok(Operand::Register(register));
    }
    if cursor.rest().iter().take_while(|&&byte| byte != b',').any(|&byte| byte == b'[') {
        address(cursor, &mut memory, out)?;
        return Ok(Operand::Memory(memory));
    }
    memory.displacement = cursor.expression(out)?;
    memory.is_bare = size.is_none() && memory.segment == Register::None;
    let expression = memory.displacement.expression;
    let is_number = expression.target == Target::None || expression.base != Target::None;
    Ok(match memory.is_bare && is_number {
        true => Operand::Immediate(memory.displacement),
        false => Operand::Memory(memory),
    })
}

fn register(cursor: &mut Cursor) -> Option<Register> {
    cursor.attempt(|ahead| {
        ahead.eat(b'%');
        operands::register(ahead)
    })
}

/// Reads a segment register and the colon after it.
fn segment(cursor: &mut Cursor) -> Option<Register> {
    cursor.attempt(|ahead| register(ahead).filter(|it| it.is_segment_register() && ahead.eat(b':')))
}

/// Reads a sum of registers and expressions, in which brackets also add.
fn address<'a>(cursor: &mut Cursor<'a>, memory: &mut Memory<'a>, out: &mut Buffer) -> Result<()> {
    let mut is_open = false;
    while !matches!(cursor.peek(), None | Some(b',' | b'{')) {
        if cursor.eat(if is_open { b']' } else { b'[' }) {
            is_open = !is_open;
            continue;
        }
        memory.segment = segment(cursor).unwrap_or(memory.segment);
        let is_negative = !cursor.eat(b'+') && cursor.eat(b'-');
        if !is_negative && cursor.peek() == Some(b'[') && !is_open {
            continue;
        }
        add_term(cursor.take(term_length(cursor.rest())), is_negative, memory, out)?;
    }
    if is_open {
        return Err(cursor.expected("`]`"));
    }
    // `rsp` can only be a base, and a vector only an index.
    if memory.scale == 0 && (memory.index == Register::RSP || memory.base.is_vector_register()) {
        (memory.base, memory.index) = (memory.index, memory.base);
    }
    Ok(())
}

/// The length of the term that `text` starts with: up to a bracket, or a sign between operands.
fn term_length(text: &[u8]) -> usize {
    let (mut depth, mut follows_operand) = (0, false);
    let ends = |&byte: &u8| {
        let is_end =
            b"[],{".contains(&byte) || depth == 0 && follows_operand && b"+-".contains(&byte);
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        if !byte.is_ascii_whitespace() {
            follows_operand = !b"+-*/%&|^~<>(".contains(&byte);
        }
        is_end
    };
    text.iter().position(ends).unwrap_or(text.len())
}

/// Adds a register, a register times a number in either order, or an expression.
fn add_term<'a>(
    term: &'a [u8],
    is_negative: bool,
    memory: &mut Memory<'a>,
    out: &mut Buffer,
) -> Result<()> {
    let mut cursor = Cursor::new(term);
    let mut found = register(&mut cursor);
    let mut is_scaled = found.is_some() && cursor.eat(b'*');
    if found.is_none()
        && let Some(star) = term.iter().rposition(|&byte| byte == b'*')
    {
        let mut last = Cursor::new(&term[star + 1..]);
        found = register(&mut last).filter(|_| last.is_at_end());
        if found.is_some() {
            (cursor, is_scaled) = (Cursor::new(&term[..star]), true);
        }
    }
    match found {
        None => {
            let value: Value = cursor.expression(out)?;
            let value = if is_negative { value.negated() } else { value };
            memory.displacement = memory.displacement.plus(value, out)?;
        }
        Some(_) if is_negative => fail!("a register cannot be subtracted"),
        Some(base) if !is_scaled && memory.base == Register::None => memory.base = base,
        Some(_) if memory.index != Register::None => fail!("an address has too many registers"),
        Some(index) => {
            memory.index = index;
            memory.scale = if is_scaled { operands::scale(cursor.constant(out)?)? } else { 0 };
        }
    }
    cursor.expect_end()
}
