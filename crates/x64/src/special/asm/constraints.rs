//! Reads the constraints of inline assembly, in the notation of LLVM's language reference.

use sedge_codegen::mir::{Reg, RegSet};
use sedge_dag::{Error, Result};

use crate::Condition;
use crate::reg::{self, RAX, RBX, RCX, RDI, RDX, RSI, XMM0};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Output,
    Input,
    Label,
    Clobber,
}

/// One way in which an operand may be given to the assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Code {
    AnyInt,
    AnyVector,
    Fixed(Reg),
    /// One of these integer registers.
    Among(RegSet),
    /// `rax`, with `rdx` for the upper half of a double word.
    Accumulator,
    /// The x87 register this far below the top, or any of them.
    Stacked(Option<u8>),
    Memory,
    Address,
    /// A constant that the letter allows.
    Immediate(u8),
    /// The place of the output with this number.
    Matching(usize),
    Flags(Condition),
    Anything,
    /// Something that Sedge keeps no values in.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Constraint<'a> {
    pub text: &'a str,
    pub direction: Direction,
    /// Whether the node's operand is the address of the value.
    pub is_indirect: bool,
    /// Whether the output is written before all inputs are read.
    pub is_early: bool,
    /// For each alternative, the codes that it allows.
    pub alternatives: Vec<Vec<Code>>,
}

pub(super) fn parse(text: &[u8]) -> Result<Vec<Constraint<'_>>> {
    let malformed = |text: &str| {
        Error::Invalid(format!("the inline assembly constraint `{text}` is malformed"))
    };
    let text = str::from_utf8(text).map_err(|_| malformed(&String::from_utf8_lossy(text)))?;
    let pieces = text.split(',').filter(|_| !text.is_empty());
    pieces.map(|piece| parse_one(piece).ok_or_else(|| malformed(piece))).collect()
}

/// The registers that `constraints` may demand by name or by letter.
pub(crate) fn named_registers(constraints: &[u8]) -> RegSet {
    let constraints = parse(constraints).unwrap_or_default();
    let codes = constraints.iter().flat_map(|constraint| constraint.alternatives.iter().flatten());
    codes.fold(RegSet::EMPTY, |set, code| match *code {
        Code::Fixed(reg) => set.with(reg),
        Code::Among(choices) => set | choices,
        _ => set,
    })
}

fn parse_one(text: &str) -> Option<Constraint<'_>> {
    let (direction, rest) = match text.as_bytes().first()? {
        b'=' => (Direction::Output, &text[1..]),
        b'~' => (Direction::Clobber, &text[1..]),
        b'!' => (Direction::Label, &text[1..]),
        _ => (Direction::Input, text),
    };
    let codes = rest.trim_start_matches(['*', '&', '%']);
    let marks = &rest[..rest.len() - codes.len()];
    Some(Constraint {
        text,
        direction,
        is_indirect: marks.contains('*'),
        is_early: marks.contains('&'),
        alternatives: codes.split('|').map(parse_codes).collect::<Option<_>>()?,
    })
}

fn parse_codes(mut text: &str) -> Option<Vec<Code>> {
    let mut codes = Vec::new();
    while let Some(&first) = text.as_bytes().first() {
        let (name, rest) = match first {
            b'{' => text.split_at(text.find('}')? + 1),
            b'^' => text[1..].split_at_checked(2)?,
            b'@' => text.get(2..)?.split_at_checked(text.get(1..2)?.parse().ok()?)?,
            b'0'..=b'9' => text.split_at(text.bytes().take_while(u8::is_ascii_digit).count()),
            _ => text.split_at_checked(1)?,
        };
        match name {
            "g" => codes.extend([Code::Immediate(b'i'), Code::AnyInt, Code::Memory]),
            _ => codes.push(code_named(name)),
        }
        text = rest;
    }
    Some(codes)
}

fn code_named(name: &str) -> Code {
    const LETTERED: RegSet = RegSet::of(&[RAX, RCX, RDX, RBX]);
    match name {
        "r" | "q" | "l" | "jr" | "jR" => Code::AnyInt,
        "x" | "v" | "Y" | "Yi" | "Yt" | "Y2" => Code::AnyVector,
        "Yz" => Code::Fixed(XMM0),
        "a" => Code::Fixed(RAX),
        "b" => Code::Fixed(RBX),
        "c" => Code::Fixed(RCX),
        "d" => Code::Fixed(RDX),
        "S" => Code::Fixed(RSI),
        "D" => Code::Fixed(RDI),
        "A" => Code::Accumulator,
        "Q" => Code::Among(LETTERED),
        "R" => Code::Among(LETTERED.with(RSI).with(RDI)),
        "f" => Code::Stacked(None),
        "t" => Code::Stacked(Some(0)),
        "u" => Code::Stacked(Some(1)),
        "m" | "o" | "V" | "<" | ">" => Code::Memory,
        "p" => Code::Address,
        "X" => Code::Anything,
        "Ws" => Code::Immediate(b'W'),
        "i" | "n" | "s" | "e" | "Z" | "E" | "F" | "I" | "J" | "K" | "L" | "M" | "N" | "O" => {
            Code::Immediate(name.as_bytes()[0])
        }
        _ => match name.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            Some(register) => register_named(&register.to_ascii_lowercase()),
            None => name.parse().map_or(Code::Other, Code::Matching),
        },
    }
}

fn register_named(name: &str) -> Code {
    if let Some(suffix) = name.strip_prefix("@cc") {
        return Condition::from_suffix(suffix).map_or(Code::Other, Code::Flags);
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

/// A high byte stands for its whole register, as it does in GCC.
fn high_byte(name: &str) -> Code {
    let position = ["ah", "ch", "dh", "bh"].iter().position(|known| *known == name);
    position.map_or(Code::Other, |number| Code::Fixed(Reg::physical(number as u8)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_alternatives_and_names_are_read() {
        let constraints = parse(b"=&{ax},=*m|r,={@ccnz},^Yz0,!i,~{st(1)},~{memory}").unwrap();
        assert!(constraints[0].is_early && constraints[1].is_indirect);
        assert_eq!(constraints[0].alternatives, [[Code::Fixed(RAX)]]);
        assert_eq!(constraints[1].alternatives, [[Code::Memory], [Code::AnyInt]]);
        assert_eq!(constraints[2].alternatives, [[Code::Flags(Condition::NotEqual)]]);
        assert_eq!(constraints[3].alternatives, [[Code::Fixed(XMM0), Code::Matching(0)]]);
        assert_eq!(constraints[4].direction, Direction::Label);
        assert_eq!(constraints[5].alternatives, [[Code::Stacked(Some(1))]]);
        assert_eq!(constraints[6].alternatives, [[Code::Other]]);
    }

    #[test]
    fn broken_text_is_an_error() {
        for text in ["r,,r", "{ax", "^Y", "@9a", "é"] {
            assert!(parse(text.as_bytes()).is_err(), "{text}");
        }
        assert_eq!(parse(b""), Ok(Vec::new()));
    }
}
