//! Checks: tests that stop the program, or leave it to a client's routine, when they fail.
//!
//! The condition of an [`Op::Check`] is an ordinary value. So a check and a branch teach the same
//! to what they dominate, and either can make the other redundant. Checks keep their order, and so
//! the first that fails is the one that fires.

use smallvec::SmallVec;

use crate::{Builder, FloatCondition, IntCondition, Node, Op, Type, Value};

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

    pub fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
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

    pub fn check_null(&mut self, address: Value, failure: Failure<'_>) {
        let fails = self.icmp_const(IntCondition::Eq, address, 0);
        self.check(Exception::Null, fails, failure);
    }

    /// Fails unless `index` is below `length`, as unsigned numbers.
    pub fn check_bounds(&mut self, index: Value, length: Value, failure: Failure<'_>) {
        let fails = self.icmp(IntCondition::Uge, index, length);
        self.check(Exception::Bounds, fails, failure);
    }

    pub fn check_divisor(&mut self, divisor: Value, failure: Failure<'_>) {
        let fails = self.icmp_const(IntCondition::Eq, divisor, 0);
        self.check(Exception::DivisionByZero, fails, failure);
    }

    /// The scalar `Add`, `Sub` or `Mul` of `a` and `b`, which fails if it would wrap.
    pub fn checked_arithmetic(
        &mut self,
        op: Op,
        is_signed: bool,
        [a, b]: [Value; 2],
        failure: Failure<'_>,
    ) -> Value {
        let tests = match op {
            Op::Add => [Op::UAddOverflow, Op::SAddOverflow],
            Op::Sub => [Op::USubOverflow, Op::SSubOverflow],
            _ => [Op::UMulOverflow, Op::SMulOverflow],
        };
        // The result comes first, so that selection can give both one instruction.
        let result = self.binary(op, a, b);
        let fails = self.predicate(tests[usize::from(is_signed)], &[a, b]);
        self.check(Exception::Overflow, fails, failure);
        result
    }

    /// The integer `value` as a `ty`, which fails if that is another number.
    pub fn checked_resize(
        &mut self,
        value: Value,
        from_signed: bool,
        ty: Type,
        to_signed: bool,
        failure: Failure<'_>,
    ) -> Value {
        let extension = |is_signed| if is_signed { Op::SExt } else { Op::ZExt };
        let (from, result) = (self.ty(value), self.resize(extension(from_signed), ty, value));
        if ty.bits() < from.bits() {
            let back = self.convert(extension(to_signed), from, result);
            let fails = self.icmp(IntCondition::Ne, back, value);
            self.check(Exception::Conversion, fails, failure);
        }
        if from_signed != to_signed {
            let signed = if from_signed { value } else { result };
            let fails = self.icmp_const(IntCondition::Slt, signed, 0);
            self.check(Exception::Conversion, fails, failure);
        }
        result
    }

    /// The scalar float `value`, rounded toward zero, as a `ty`; which fails if it does not fit.
    pub fn checked_to_integer(
        &mut self,
        value: Value,
        ty: Type,
        is_signed: bool,
        failure: Failure<'_>,
    ) -> Value {
        // Powers of two are exact in each format, or else become infinite, which is right too.
        let (float, top) = (self.ty(value), ty.bits() - u32::from(is_signed));
        let encode = |number| float.float_format().map_or(0, |format| format.encode(number));
        let limit = self.float(float, encode(2f64.powi(top as i32)));
        let whole = self.unary(Op::FTrunc, value);
        let magnitude = self.unary(Op::FAbs, whole);
        let infinity = self.float(float, encode(f64::INFINITY));
        let least = if is_signed { self.unary(Op::FNeg, limit) } else { self.zero(float) };
        let too_low = self.fcmp(FloatCondition::Ult, whole, least);
        let too_high = self.fcmp(FloatCondition::Oge, whole, limit);
        let mut fails = self.binary(Op::Or, too_low, too_high);
        if self.graph[limit].float_bits() == self.graph[infinity].float_bits() {
            let is_infinite = self.fcmp(FloatCondition::Oeq, magnitude, infinity);
            fails = self.binary(Op::Or, fails, is_infinite);
        }
        self.check(Exception::Conversion, fails, failure);
        self.convert(if is_signed { Op::FToS } else { Op::FToU }, ty, value)
    }
}

impl Node {
    /// What a `Check` fails with.
    pub fn exception(&self) -> Exception {
        Exception::from_code(self.detail)
    }
}
