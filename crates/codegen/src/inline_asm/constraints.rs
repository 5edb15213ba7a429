//! Reads the constraints of inline assembly, in the notation of LLVM's language reference.

use sedge_dag::{Error, Result};

use super::Dialect;
use crate::mir::{Reg, RegSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Output,
    Input,
    Label,
    Clobber,
}

/// One way in which an operand may be given to the assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    AnyInt,
    AnyVector,
    Fixed(Reg),
    /// One of these registers, which are of one class.
    Among(RegSet),
    /// The first, with the second for the upper half of a double word.
    Pair(Reg, Reg),
    /// The register of the floating-point stack this far below the top, or any of them.
    Stacked(Option<u8>),
    Memory,
    Address,
    /// A constant that the letter allows.
    Immediate(u8),
    /// The place of the output with this number.
    Matching(usize),
    /// Whether the condition with this code holds.
    Flags(u8),
    Anything,
    /// Something that Sedge keeps no values in.
    Other,
}

/// What is asked for one operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constraint<'a> {
    pub text: &'a str,
    pub direction: Direction,
    /// Whether the node's operand is the address of the value.
    pub is_indirect: bool,
    /// Whether the output is written before all inputs are read.
    pub is_early: bool,
    /// For each alternative, the codes that it allows.
    pub alternatives: Vec<Vec<Code>>,
}

/// Reads a list of constraints.
pub fn parse<D: Dialect>(text: &[u8]) -> Result<Vec<Constraint<'_>>> {
    let malformed = |text: &str| {
        Error::Invalid(format!("the inline assembly constraint `{text}` is malformed"))
    };
    let text = str::from_utf8(text).map_err(|_| malformed(&String::from_utf8_lossy(text)))?;
    let pieces = text.split(',').filter(|_| !text.is_empty());
    pieces.map(|piece| parse_one::<D>(piece).ok_or_else(|| malformed(piece))).collect()
}

/// The registers that `constraints` may demand by name or by letter.
pub fn named_registers<D: Dialect>(constraints: &[u8]) -> RegSet {
    let constraints = parse::<D>(constraints).unwrap_or_default();
    let codes = constraints.iter().flat_map(|constraint| constraint.alternatives.iter().flatten());
    codes.fold(RegSet::EMPTY, |set, code| match *code {
        Code::Fixed(reg) => set.with(reg),
        Code::Among(choices) => set | choices,
        _ => set,
    })
}

fn parse_one<D: Dialect>(text: &str) -> Option<Constraint<'_>> {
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
        alternatives: codes.split('|').map(parse_codes::<D>).collect::<Option<_>>()?,
    })
}

fn parse_codes<D: Dialect>(mut text: &str) -> Option<Vec<Code>> {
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
            _ => codes.push(code_named::<D>(name)),
        }
        text = rest;
    }
    Some(codes)
}

fn code_named<D: Dialect>(name: &str) -> Code {
    match name {
        "r" => Code::AnyInt,
        "m" | "o" | "V" | "<" | ">" => Code::Memory,
        "p" => Code::Address,
        "X" => Code::Anything,
        "i" | "n" | "s" | "E" | "F" => Code::Immediate(name.as_bytes()[0]),
        _ => match name.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            Some(register) => D::register(&register.to_ascii_lowercase()),
            None => name.parse().map_or_else(|_| D::letters(name), Code::Matching),
        },
    }
}
