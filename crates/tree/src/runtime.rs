//! What a module says of its language's runtime. Registers have the names of the target's assembly.

use std::fmt;

use sedge_dag::Exception;

use crate::Symbol;

/// A pinned register, as [`Module::pin_register`](crate::Module::pin_register) gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub(crate) u32);

/// What a calling convention of the client's own means. A value takes the next register of its kind.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ConventionRules {
    /// The registers of arguments; further ones go on the stack.
    pub arguments: Vec<String>,
    /// The registers of results.
    pub results: Vec<String>,
    /// What a callee gives back as it found it.
    pub preserved: Vec<String>,
    /// The alignment of the stack at calls, where it is not the target's own.
    pub stack_align: Option<u32>,
    /// Whether the callee removes its stack arguments, which lets a tail call pass more of them.
    pub callee_pops: bool,
    /// Whether the collector finds and updates the roots that are in preserved registers.
    pub keeps_roots: bool,
}

/// How the stack of exception handlers is laid out: as a chain of records in stack frames.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrapStack {
    /// Where the address of the top record is.
    pub head: TrapHead,
    /// The register in which a handler receives its exception.
    pub exception: String,
    /// The size of a record.
    pub size: u32,
    /// The offset at which a record holds the address of the next.
    pub link: u32,
    /// The offset at which it holds the address of its handler.
    pub code: u32,
}

impl TrapStack {
    /// A stack of records that hold the link, and then the handler's address.
    pub fn new(head: TrapHead, exception: &str) -> Self {
        Self { head, exception: exception.into(), size: 16, link: 0, code: 8 }
    }
}

/// Where the address of the top of the [`TrapStack`] is kept.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum TrapHead {
    /// In this register.
    In(Register),
    /// In the word at this offset from a register.
    At(Register, i32),
    /// In the word at this offset from a symbol.
    Global(Symbol, i32),
}

/// Why a check fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// An address is zero.
    Null,
    /// An index is out of range.
    Bounds,
    /// The result of arithmetic does not fit.
    Overflow,
    /// A converted value does not fit.
    Conversion,
    /// A divisor is zero.
    Division,
    /// One of the client's own, from 0 to 25.
    Client(u8),
}

impl Failure {
    pub(crate) fn lowered(self) -> Exception {
        match self {
            Self::Null => Exception::Null,
            Self::Bounds => Exception::Bounds,
            Self::Overflow => Exception::Overflow,
            Self::Conversion => Exception::Conversion,
            Self::Division => Exception::DivisionByZero,
            Self::Client(number) => Exception::Client(number),
        }
    }

    pub(crate) fn exists(self) -> bool {
        !matches!(self, Self::Client(Exception::CLIENT_COUNT..))
    }

    pub(crate) fn from_word(word: &str) -> Option<Self> {
        let named = [Self::Null, Self::Bounds, Self::Overflow, Self::Conversion, Self::Division];
        let named = named.into_iter().find(|failure| failure.to_string() == word);
        named.or_else(|| word.parse().ok().map(Self::Client)).filter(|failure| failure.exists())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "null",
            Self::Bounds => "bounds",
            Self::Overflow => "overflow",
            Self::Conversion => "conversion",
            Self::Division => "division",
            Self::Client(number) => return number.fmt(f),
        })
    }
}
