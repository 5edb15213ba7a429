//! The addresses of loads and stores.

use sedge_asm::parse::Cursor;
use sedge_asm::{Buffer, Expression, Listing};
use sedge_codegen::mir::{Inst, Reg};
use sedge_codegen::risc::{Parsed, VOLATILE};

use super::{print, read};
use crate::{layout, reg};

/// What `Inst::modifiers` says of an address. With none of these, any index is a whole register.
pub(crate) mod mode {
    /// The displacement is added to the base register itself, before or after the access.
    pub const BEFORE: u16 = 1;
    pub const AFTER: u16 = 2;
    /// The index is a `w` register.
    pub const UNSIGNED_INDEX: u16 = 3;
    pub const SIGNED_INDEX: u16 = 4;
}

/// The addresses that one encoding holds. A number is the logarithm of the size of the access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addressing {
    Bare,
    Scaled(u8),
    Unscaled,
    /// Unscaled, and not to be had scaled.
    Awkward(u8),
    Stepping,
    Indexed(u8),
    Pair(u8),
}

impl Addressing {
    #[inline]
    pub(super) fn encode(self, inst: &Inst) -> Option<u32> {
        let ([.., base, index], offset) = (inst.regs, i64::from(inst.displacement));
        let bits = match (self, inst.modifiers & !VOLATILE) {
            (Self::Indexed(log2), modifiers) => {
                let option = match modifiers {
                    0 => 3,
                    mode::UNSIGNED_INDEX => 2,
                    mode::SIGNED_INDEX => 6,
                    _ => return None,
                };
                let fits =
                    offset == 0 && index < reg::SP && (inst.scale == 0 || inst.scale == log2);
                fits.then_some(
                    reg::number(index) << 16 | option << 13 | u32::from(inst.scale != 0) << 12,
                )?
            }
            _ if index != Reg::NONE => return None,
            (Self::Scaled(log2), 0) => layout::SCALED[usize::from(log2)].pack(offset)?,
            (Self::Bare, 0) if offset == 0 => 0,
            (Self::Awkward(log2), 0) if layout::SCALED[usize::from(log2)].fits(offset) => {
                return None;
            }
            (Self::Unscaled | Self::Awkward(_), 0) | (Self::Stepping, mode::AFTER) => {
                layout::UNSCALED.pack(offset)?
            }
            (Self::Stepping, mode::BEFORE) => layout::UNSCALED.pack(offset)? | 1 << 11,
            (Self::Pair(log2), modifiers @ 0..=mode::AFTER) => {
                layout::PAIRED[usize::from(log2)].pack(offset)?
                    | [2, 3, 1][usize::from(modifiers)] << 23
            }
            _ => return None,
        };
        (base <= reg::SP).then_some(bits | reg::number(base) << 5)
    }

    pub(super) fn print(inst: &Inst, value: Expression, out: &mut Listing<'_>) {
        let ([.., base, index], offset, scale) = (inst.regs, inst.displacement, inst.scale);
        write!(out, "[{}", reg::name(base));
        match inst.modifiers & !VOLATILE {
            mode::BEFORE => return write!(out, ", #{offset}]!"),
            mode::AFTER => return write!(out, "], #{offset}"),
            mode::UNSIGNED_INDEX => write!(out, ", w{}, uxtw", reg::number(index)),
            mode::SIGNED_INDEX => write!(out, ", w{}, sxtw", reg::number(index)),
            _ if index != Reg::NONE => {
                write!(out, ", {}{}", reg::name(index), if scale == 0 { "" } else { ", lsl" })
            }
            _ if inst.relocation != 0 => {
                out.text(", ");
                print::symbol(inst, value, out);
            }
            _ if offset != 0 => write!(out, ", #{offset}"),
            _ => {}
        }
        if scale != 0 && index != Reg::NONE {
            write!(out, " #{scale}");
        }
        out.text("]");
    }

    pub(super) fn read(
        self,
        cursor: &mut Cursor<'_>,
        parsed: &mut Parsed,
        out: &mut Buffer,
    ) -> Option<()> {
        cursor.eat(b'[').then_some(())?;
        parsed.inst.regs[Inst::BASE] = read::register(cursor, b'x')?;
        let mut offset = 0;
        if cursor.eat(b',') {
            match cursor.attempt(read::any_register) {
                Some((index, letter)) => read_index(index, letter, cursor, &mut parsed.inst, out)?,
                None => offset = read::number_or_operator(cursor, parsed, out)?,
            }
        }
        cursor.eat(b']').then_some(())?;
        if cursor.eat(b'!') {
            parsed.inst.modifiers = mode::BEFORE;
        } else if self != Self::Bare && offset == 0 && cursor.eat(b',') {
            (parsed.inst.modifiers, offset) = (mode::AFTER, read::number(cursor, out)?);
        }
        parsed.inst.displacement = offset.try_into().ok()?;
        Some(())
    }
}

/// Reads what follows the register `index`, which was written with `letter`.
fn read_index(
    index: Reg,
    letter: u8,
    cursor: &mut Cursor<'_>,
    inst: &mut Inst,
    out: &mut Buffer,
) -> Option<()> {
    inst.regs[Inst::INDEX] = Some(index).filter(|&index| index < reg::SP)?;
    let extension =
        if cursor.eat(b',') { cursor.word()?.to_ascii_lowercase() } else { "lsl".into() };
    inst.modifiers = match (letter, extension.as_str()) {
        (b'x', "lsl") => 0,
        (b'w', "uxtw") => mode::UNSIGNED_INDEX,
        (b'w', "sxtw") => mode::SIGNED_INDEX,
        _ => return None,
    };
    if cursor.peek() != Some(b']') {
        inst.scale = read::number(cursor, out)?.try_into().ok()?;
    }
    Some(())
}
