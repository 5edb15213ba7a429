//! The operands of instructions: encoding, printing and reading each kind.

use sedge_asm::parse::Cursor;
use sedge_asm::{Bits, Buffer, Expression, Listing, Relocation};
use sedge_codegen::mir::{Inst, Reg};
use sedge_codegen::risc::{self, Parsed, reach};

use crate::architecture::{OPERATORS, relocations};
use crate::syntax::{CONTROL_REGISTERS, ROUNDING_MODES};
use crate::{layout, reg};

/// The letters of a fence's accesses, highest bit first.
const ACCESSES: &str = "iorw";

/// A kind of operand. The number in one for a register says at which bit it lies.
#[derive(Clone, Copy)]
pub enum Field {
    Int(u8),
    NonZero(u8),
    Float(u8),
    /// One of the registers numbered 8 to 15, and whether it is for floats.
    Popular(u8, bool),
    /// A float register that is both sources.
    Twice,
    Stack,
    /// Unwritten demands: for the register of operand 0, for `zero`, for this immediate, and for
    /// this condition.
    Same,
    Zero,
    Exactly(i64),
    When(u8),
    Immediate(&'static Bits),
    /// An immediate that may not be zero.
    Step(&'static Bits),
    /// The immediate of `c.lui`.
    ShortUpper,
    /// The displacement.
    Offset(&'static Bits),
    /// The distance to a label, which is the displacement if it is a number.
    Target(&'static Bits),
    /// Any immediate, and any symbol, of a pseudo-instruction.
    Number,
    Symbol,
    /// The rounding mode that is one less than the immediate, or else this one, which is not written.
    Rounding(u8),
    /// Four bits of the immediate of a fence, from this one up.
    Accesses(u8),
    /// A control register, whose number is the displacement.
    Control,
    /// `%tprel_add(symbol)`, which only allows a linker to relax.
    ThreadMark,
}

impl risc::Field for Field {
    #[inline]
    fn encode(self, reg: Reg, inst: &Inst) -> Option<u32> {
        let (number, is_float) = (u32::from(reg::number(reg)), reg::FLOATS.contains(reg));
        let immediate = inst.immediate;
        match self {
            Self::Int(at) => (!is_float).then_some(number << at),
            Self::NonZero(at) => (!is_float && number != 0).then_some(number << at),
            Self::Float(at) => is_float.then_some(number << at),
            Self::Popular(at, floats) => {
                (is_float == floats && number / 8 == 1).then_some((number % 8) << at)
            }
            Self::Twice => is_float.then_some(number << 15 | number << 20),
            Self::Stack => (reg == reg::SP).then_some(0),
            Self::Same => (reg == inst.regs[0]).then_some(0),
            Self::Zero => (reg == Reg::NONE).then_some(0),
            Self::Exactly(wanted) => (immediate == wanted).then_some(0),
            Self::When(code) => (inst.condition == code).then_some(0),
            Self::Immediate(bits) => bits.pack(immediate),
            Self::Step(bits) => bits.pack(immediate).filter(|_| immediate != 0),
            Self::ShortUpper => {
                let fits =
                    layout::U_TYPE.fits(immediate) && immediate != 0 && inst.regs[0] != reg::SP;
                layout::C_IMMEDIATE.pack(immediate << 44 >> 44).filter(|_| fits)
            }
            Self::Offset(bits) | Self::Target(bits) => bits.pack(inst.displacement.into()),
            Self::Number | Self::Symbol | Self::ThreadMark => Some(0),
            Self::Rounding(usual) if immediate == 0 => Some(u32::from(usual) << 12),
            Self::Rounding(_) => {
                matches!(immediate, 1..=5 | 8).then(|| (immediate as u32 - 1) << 12)
            }
            Self::Accesses(at) => {
                let accesses = immediate as u32 >> at & 15;
                (accesses != 0 && immediate >> 8 == 0).then_some(accesses << (20 + at))
            }
            Self::Control => {
                (inst.displacement >> 12 == 0).then_some((inst.displacement as u32) << 20)
            }
        }
    }

    fn relocation(self, inst: &Inst) -> Option<Relocation> {
        let operator = OPERATORS.iter().find(|operator| operator.code == inst.relocation);
        match self {
            Self::Target(&layout::B_TYPE) if inst.relocation == reach::PLAIN => {
                Some(relocations::BRANCH)
            }
            Self::Target(_) if inst.relocation == reach::PLAIN => Some(relocations::JAL),
            Self::Immediate(&layout::U_TYPE) => operator?.upper,
            Self::Immediate(&layout::I_TYPE) | Self::Offset(&layout::I_TYPE) => {
                Some(operator?.lower?[0])
            }
            Self::Offset(&layout::S_TYPE) => Some(operator?.lower?[1]),
            _ => None,
        }
    }

    fn print(self, reg: Reg, inst: &Inst, value: Expression, out: &mut Listing<'_>) {
        match self {
            Self::Int(_)
            | Self::NonZero(_)
            | Self::Float(_)
            | Self::Popular(..)
            | Self::Twice
            | Self::Stack => {
                out.text(reg::name(reg));
            }
            Self::Same | Self::Zero | Self::Exactly(_) | Self::When(_) => {}
            _ if self.relocation(inst).is_some() => {
                let operator = OPERATORS.iter().find(|operator| operator.code == inst.relocation);
                operator.inspect(|operator| write!(out, "%{}(", operator.name));
                out.expression(value);
                operator.inspect(|_| out.text(")"));
            }
            Self::Immediate(_) | Self::Step(_) | Self::ShortUpper | Self::Number => {
                write!(out, "{}", inst.immediate)
            }
            Self::Offset(&layout::NO_OFFSET) => {}
            Self::Offset(_) | Self::Target(_) | Self::Control => {
                write!(out, "{}", inst.displacement)
            }
            Self::Symbol => out.expression(value),
            Self::Rounding(_) if inst.immediate == 0 => {}
            Self::Rounding(_) => write!(out, ", {}", ROUNDING_MODES[inst.immediate as usize - 1]),
            Self::Accesses(at) => {
                let letters = ACCESSES.chars().zip((at..at + 4).rev());
                letters
                    .filter(|(_, bit)| inst.immediate >> bit & 1 != 0)
                    .for_each(|it| write!(out, "{}", it.0));
            }
            Self::ThreadMark => out.text("%tprel_add(x)"),
        }
    }

    fn read(
        self,
        position: usize,
        cursor: &mut Cursor<'_>,
        parsed: &mut Parsed,
        out: &mut Buffer,
    ) -> Option<()> {
        let inst = &mut parsed.inst;
        match self {
            Self::Int(_)
            | Self::NonZero(_)
            | Self::Float(_)
            | Self::Popular(..)
            | Self::Twice
            | Self::Stack => {
                let reg = reg::by_name(cursor.word()?)?;
                inst.regs[position] = if reg == reg::ZERO { Reg::NONE } else { reg };
            }
            Self::Same => inst.regs[position] = inst.regs[0],
            Self::Zero => {}
            Self::Exactly(immediate) => inst.immediate = immediate,
            Self::When(code) => inst.condition = code,
            Self::Immediate(_) | Self::Step(_) | Self::ShortUpper => {
                parsed.inst.immediate = read_number(cursor, parsed, out)?;
            }
            Self::Offset(_) => {
                let is_missing = cursor
                    .clone()
                    .attempt(|it| it.eat(b'(').then(|| reg::by_name(it.word()?))?)
                    .is_some();
                let offset = if is_missing { 0 } else { read_number(cursor, parsed, out)? };
                parsed.inst.displacement = offset.try_into().ok()?;
            }
            Self::Target(_) => {
                let distance = parsed.number_or_symbol(reach::PLAIN, cursor, out)?;
                parsed.inst.displacement = distance.try_into().ok()?;
            }
            Self::Number => inst.immediate = cursor.constant(out).ok()?,
            Self::Symbol => {
                parsed.number_or_symbol(reach::PLAIN, cursor, out)?;
                (parsed.inst.relocation != 0).then_some(())?;
            }
            Self::Rounding(_) if !cursor.eat(b',') => {}
            Self::Rounding(_) => {
                let name = cursor.word()?;
                inst.immediate = ROUNDING_MODES.iter().position(|known| *known == name)? as i64 + 1;
            }
            Self::Accesses(at) => {
                for letter in cursor.word()?.chars() {
                    inst.immediate |= 8 >> ACCESSES.find(letter)? << at;
                }
            }
            Self::Control => {
                let named = |it: &mut Cursor<'_>| {
                    CONTROL_REGISTERS.iter().find(|known| it.eat_word(known.0))
                };
                let number =
                    named(cursor).map_or_else(|| cursor.constant(out).ok(), |it| Some(it.1.into()));
                inst.displacement = number?.try_into().ok()?;
            }
            Self::ThreadMark => {
                (cursor.eat(b'%') && cursor.eat_word("tprel_add")).then(|| cursor.take_rest())?;
            }
        }
        Some(())
    }
}

/// Reads a number, or a symbol within an operator such as `%lo(…)`.
fn read_number(cursor: &mut Cursor<'_>, parsed: &mut Parsed, out: &mut Buffer) -> Option<i64> {
    if !cursor.eat(b'%') {
        return cursor.constant(out).ok();
    }
    let operator = OPERATORS.iter().find(|operator| cursor.eat_word(operator.name))?;
    cursor.expect(b'(').ok()?;
    let number = parsed.number_or_symbol(operator.code, cursor, out)?;
    cursor.expect(b')').ok()?;
    Some(if operator.upper.is_some() {
        crate::number::high_part(number)
    } else {
        crate::number::low_part(number)
    })
}
