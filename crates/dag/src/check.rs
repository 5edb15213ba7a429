//! Checks: tests that stop the program, or leave it to a client's routine, when they fail.
//!
//! The condition of an [`Op::Check`] is an ordinary value. So a check and a branch teach the same
//! to what they dominate, and either can make the other redundant. Checks keep their order, and so
//! the first that fails is the one that fires.

use smallvec::SmallVec;

use crate::{Builder, Node, Op, Type, Value};

/// What a check, or a helper, reports when it fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    Null,
    Bounds,
    Overflow,
    Conversion,
    DivisionByZero,
    /// One of a client's own, such as a failed cast, below [`Exception::CLIENT_COUNT`].
    Client(u8),
}

impl Exception {
    const BUILT_IN: [Self; 5] =
        [Self::Null, Self::Bounds, Self::Overflow, Self::Conversion, Self::DivisionByZero];
    /// How many exceptions a client may define.
    pub const CLIENT_COUNT: u8 = 26;

    /// The `detail` of a check for this.
    pub fn code(self) -> u32 {
        match self {
            Self::Null => 0,
            Self::Bounds => 1,
            Self::Overflow => 2,
            Self::Conversion => 3,
            Self::DivisionByZero => 4,
            Self::Client(number) => 5 + u32::from(number.min(Self::CLIENT_COUNT - 1)),
        }
    }

    pub fn from_code(code: u32) -> Self {
        Self::BUILT_IN.get(code as usize).copied().unwrap_or_else(|| Self::Client(code as u8 - 5))
    }

    /// The name in dumps and remarks.
    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bounds => "bounds",
            Self::Overflow => "overflow",
            Self::Conversion => "conversion",
            Self::DivisionByZero => "division",
            Self::Client(_) => "client",
        }
    }
}

/// A set of exceptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exceptions(u32);

impl Exceptions {
    pub const NONE: Self = Self(0);
    /// Every exception, those that have no name too.
    pub const ANY: Self = Self(u32::MAX);

    pub fn with(self, exception: Exception) -> Self {
        Self(self.0 | 1 << exception.code())
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// What a check does when it fails.
#[derive(Clone, Copy, Debug)]
pub enum Failure<'a> {
    Trap,
    /// Calls `routine` by the C convention. It does not return. It may unwind out of the function,
    /// but to no handler within it: a failure that is caught there is a branch.
    Call {
        routine: Value,
        arguments: &'a [Value],
    },
}

impl Builder<'_> {
    /// Fails with `exception` if the `i1` value `fails` is set.
    pub fn check(&mut self, exception: Exception, fails: Value, failure: Failure<'_>) {
        if self.graph.constant(fails) == Some(0) {
            return;
        }
        let mut operands = SmallVec::<[Value; 8]>::from_slice(&[fails]);
        if let Failure::Call { routine, arguments } = failure {
            operands.push(routine);
            operands.extend_from_slice(arguments);
        }
        let node = self.node(Op::Check, Type::NONE, &operands);
        self.add(node.with_detail(exception.code()));
    }
}

impl Node {
    /// What a `Check` fails with.
    pub fn exception(&self) -> Exception {
        Exception::from_code(self.detail)
    }
}
