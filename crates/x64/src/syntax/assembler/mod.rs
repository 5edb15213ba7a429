//! The x86 half of the assembler, for AT&T and Intel syntax.
//!
//! Inline assembly may use any instruction at all, so this does not go through Sedge's own table,
//! but through that of `iced-x86`. Operands are read into one form, in Intel's order; the mnemonic
//! is given its possible readings; and the shortest encoding that fits one of them is written.

mod att;
mod branches;
mod catalogue;
mod intel;
mod matching;
mod mnemonics;
mod operands;
mod strings;
#[cfg(test)]
mod tests;

use iced_x86::{EncodingKind, Register};
use sedge_asm::parse::{Cursor, Syntax};
use sedge_asm::{Buffer, Relocation, Result};

use self::operands::Operands;
use crate::architecture::relocations;
use crate::reg;

/// Returns an assembler's error with a formatted message.
macro_rules! fail {
    ($($message:tt)*) => { return Err(sedge_asm::Error(format!($($message)*))) };
}
use fail;

/// The words that stand for one byte before an instruction.
#[rustfmt::skip]
const PREFIXES: &[(&str, u8)] = &[
    ("lock", 0xf0), ("rep", 0xf3), ("repe", 0xf3), ("repz", 0xf3), ("repne", 0xf2), ("repnz", 0xf2),
    ("xacquire", 0xf2), ("xrelease", 0xf3), ("bnd", 0xf2), ("notrack", 0x3e),
    ("data16", 0x66), ("addr32", 0x67), ("rex", 0x40), ("rex64", 0x48), ("rex.w", 0x48),
    ("cs", 0x2e), ("ds", 0x3e), ("es", 0x26), ("ss", 0x36), ("fs", 0x64), ("gs", 0x65),
];

/// Reads instructions, in the syntax that was last asked for.
pub(super) struct Assembler {
    pub is_intel: bool,
}

impl Syntax for Assembler {
    fn comment(&self) -> Option<u8> {
        Some(b'#')
    }

    fn instruction(&mut self, cursor: &mut Cursor<'_>, out: &mut Buffer) -> Result<()> {
        let mut prefixes = Vec::new();
        let mut encoding = None;
        let mnemonic = loop {
            if cursor.eat(b'{') {
                encoding = encoding_request(cursor)?.or(encoding);
                continue;
            }
            let word = cursor.word().ok_or_else(|| cursor.expected("an instruction"))?;
            let word = word.to_ascii_lowercase();
            let Some(&(_, byte)) = PREFIXES.iter().find(|(name, _)| *name == word) else {
                break word;
            };
            prefixes.push(byte);
            cursor.eat(b'/');
            if cursor.is_at_end() {
                prefixes.into_iter().for_each(|byte| out.byte(byte));
                return Ok(());
            }
        };
        let has_short_address = prefixes.contains(&0x67);
        let mut operands = Operands { encoding, has_short_address, ..Operands::default() };
        if self.is_intel {
            intel::read(cursor, &mut operands, out)?;
        } else {
            att::read(cursor, &mut operands, out)?;
        }
        cursor.expect_end()?;
        prefixes.into_iter().for_each(|byte| out.byte(byte));
        if branches::assemble(&mnemonic, &operands, out)?
            || strings::assemble(&mnemonic, &operands, out)?
        {
            return Ok(());
        }
        let readings = mnemonics::readings(&mnemonic, operands, self.is_intel);
        matching::assemble(&mnemonic, &readings, out)
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>, _: &mut Buffer) -> Result<bool> {
        match name {
            ".intel_syntax" => {
                cursor.eat_word("noprefix");
                self.is_intel = true;
            }
            ".att_syntax" => {
                cursor.eat_word("prefix");
                self.is_intel = false;
            }
            ".code64" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn relocation(&self, suffix: &str, size: u8) -> Option<Relocation> {
        relocations::by_suffix(suffix, size)
    }

    fn dwarf_register(&self, cursor: &mut Cursor<'_>) -> Option<u16> {
        cursor.attempt(|ahead| {
            ahead.eat(b'%');
            let name = ahead.word()?;
            if catalogue::register(name) == Some(Register::RIP) {
                return Some(crate::architecture::ARCHITECTURE.frames.return_address);
            }
            reg::by_name(name).map(|(register, _)| reg::dwarf_number(register))
        })
    }
}

/// Reads the rest of a request such as `{vex}`. Those that only choose among equals give nothing.
fn encoding_request(cursor: &mut Cursor) -> Result<Option<EncodingKind>> {
    let encoding = match cursor.word().unwrap_or_default() {
        "vex" | "vex2" | "vex3" => Some(EncodingKind::VEX),
        "evex" => Some(EncodingKind::EVEX),
        "load" | "store" | "nooptimize" => None,
        other => fail!("unknown or unsupported request `{{{other}}}`"),
    };
    cursor.expect(b'}')?;
    Ok(encoding)
}

/// Whether Intel syntax would read `name` as a register.
pub(super) fn is_register(name: &[u8]) -> bool {
    let mut cursor = Cursor::new(name);
    operands::register(&mut cursor).is_some() && cursor.is_at_end()
}
