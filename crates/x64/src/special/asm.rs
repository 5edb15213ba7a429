//! The constraints of inline assembly on x86-64.

use sedge_codegen::inline_asm::{Code, Dialect};
use sedge_codegen::mir::{Reg, RegSet};
use sedge_dag::{Access, Type};

use crate::Condition;
use crate::reg::{self, RAX, RBX, RCX, RDI, RDX, RSI, XMM0};
use crate::select::segment;

pub(crate) struct Constraints;

impl Dialect for Constraints {
    const VECTOR_BYTES: u32 = 32;
    const INTEGER_CARRIER: Type = Type::I32.by(4);
    const NAMES_SLOTS: bool = true;
    const SYMBOL_LETTERS: &'static [u8] = b"eZW";

    fn letters(name: &str) -> Code {
        const LETTERED: RegSet = RegSet::of(&[RAX, RCX, RDX, RBX]);
        match name {
            "q" | "l" | "jr" | "jR" => Code::AnyInt,
            "x" | "v" | "Y" | "Yi" | "Yt" | "Y2" => Code::AnyVector,
            "Yz" => Code::Fixed(XMM0),
            "a" => Code::Fixed(RAX),
            "b" => Code::Fixed(RBX),
            "c" => Code::Fixed(RCX),
            "d" => Code::Fixed(RDX),
            "S" => Code::Fixed(RSI),
            "D" => Code::Fixed(RDI),
            "A" => Code::Pair(RAX, RDX),
            "Q" => Code::Among(LETTERED),
            "R" => Code::Among(LETTERED.with(RSI).with(RDI)),
            "f" => Code::Stacked(None),
            "t" => Code::Stacked(Some(0)),
            "u" => Code::Stacked(Some(1)),
            "Ws" => Code::Immediate(b'W'),
            "e" | "Z" | "I" | "J" | "K" | "L" | "M" | "N" | "O" => {
                Code::Immediate(name.as_bytes()[0])
            }
            _ => Code::Other,
        }
    }

    fn register(name: &str) -> Code {
        if let Some(suffix) = name.strip_prefix("@cc") {
            return Condition::from_suffix(suffix).map_or(Code::Other, |it| Code::Flags(it as u8));
        }
        if let Some(depth) = name.strip_prefix("st(").and_then(|rest| rest.strip_suffix(')')) {
            return depth
                .parse()
                .ok()
                .filter(|&depth| depth < 8)
                .map_or(Code::Other, |depth| Code::Stacked(Some(depth)));
        }
        match name {
            "st" => Code::Stacked(Some(0)),
            _ => reg::by_name(&name.replace("zmm", "xmm"))
                .map_or(high_byte(name), |(reg, _)| Code::Fixed(reg)),
        }
    }

    fn number(letter: u8, signed: i64, unsigned: u64) -> Option<i64> {
        let (fits, number) = match letter {
            b'e' => (i32::try_from(signed).is_ok(), signed),
            b'K' => (i8::try_from(signed).is_ok(), signed),
            b'L' => (matches!(unsigned, 0xff | 0xffff | 0xffff_ffff), unsigned as i64),
            _ => {
                let widths = [(b'Z', 32), (b'I', 5), (b'J', 6), (b'M', 2), (b'N', 8), (b'O', 7)];
                let (_, bits) = widths.into_iter().find(|&(known, _)| known == letter)?;
                (unsigned >> bits == 0, unsigned as i64)
            }
        };
        fits.then_some(number)
    }

    fn space_modifiers(space: u8) -> u16 {
        segment(Access::default().with_space(space))
    }
}

/// A high byte stands for its whole register, as it does in GCC.
fn high_byte(name: &str) -> Code {
    let position = ["ah", "ch", "dh", "bh"].iter().position(|known| *known == name);
    position.map_or(Code::Other, |number| Code::Fixed(Reg::physical(number as u8)))
}

#[cfg(test)]
mod tests {
    use sedge_codegen::inline_asm::{Direction, parse};

    use super::*;

    #[test]
    fn marks_alternatives_and_names_are_read() {
        let constraints =
            parse::<Constraints>(b"=&{ax},=*m|r,={@ccnz},^Yz0,!i,~{st(1)},~{memory}").unwrap();
        assert!(constraints[0].is_early && constraints[1].is_indirect);
        assert_eq!(constraints[0].alternatives, [[Code::Fixed(RAX)]]);
        assert_eq!(constraints[1].alternatives, [[Code::Memory], [Code::AnyInt]]);
        assert_eq!(constraints[2].alternatives, [[Code::Flags(Condition::NotEqual as u8)]]);
        assert_eq!(constraints[3].alternatives, [[Code::Fixed(XMM0), Code::Matching(0)]]);
        assert_eq!(constraints[4].direction, Direction::Label);
        assert_eq!(constraints[5].alternatives, [[Code::Stacked(Some(1))]]);
        assert_eq!(constraints[6].alternatives, [[Code::Other]]);
    }

    #[test]
    fn broken_text_is_an_error() {
        for text in ["r,,r", "{ax", "^Y", "@9a", "é"] {
            assert!(parse::<Constraints>(text.as_bytes()).is_err(), "{text}");
        }
        assert_eq!(parse::<Constraints>(b""), Ok(Vec::new()));
    }
}
