//! Terms over bit vectors of 1 to 128 bits, with the meanings of SMT-LIB. A truth value is one bit.
//!
//! Terms fold as they are made, so that a term of constants is a constant.

use std::cell::OnceCell;
use std::ops;
use std::rc::Rc;

/// A shared node of a formula.
#[derive(Clone)]
pub struct Term(pub(crate) Rc<Node>);

pub(crate) struct Node {
    pub kind: Kind,
    pub width: u32,
    pub operands: Vec<Term>,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Constant(u128),
    /// Any value, unless it is later [defined](Term::define).
    Variable(OnceCell<Term>),
    Binary(Binary),
    /// The second operand if the first holds, or else the third.
    Choice,
    /// The operand's bits from this one up.
    Slice(u32),
    SignExtension,
    /// A function that can be run but not reasoned about.
    Opaque(Function),
}

type Function = Rc<dyn Fn(&[u128]) -> u128>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UMulHigh,
    SMulHigh,
    UDiv,
    URem,
    SDiv,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    Equal,
    Below,
    Less,
    /// The first operand above the second.
    Concat,
}

/// Ones in the lowest `width` bits.
pub(crate) fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

pub(crate) fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

impl Node {
    /// The node's value, given those of its operands. A variable has the value of its definition.
    pub fn apply(&self, values: &[u128]) -> u128 {
        let result = match &self.kind {
            Kind::Constant(bits) => *bits,
            Kind::Variable(_) => values[0],
            Kind::Binary(op) => op.apply(values[0], values[1], self.operands[1].width()),
            Kind::Choice => values[if values[0] != 0 { 1 } else { 2 }],
            Kind::Slice(lowest) => values[0] >> lowest,
            Kind::SignExtension => signed(values[0], self.operands[0].width()) as u128,
            Kind::Opaque(function) => function(values),
        };
        result & mask(self.width)
    }

    /// The terms that the node's value depends on.
    pub fn inputs(&self) -> &[Term] {
        match &self.kind {
            Kind::Variable(definition) => definition.get().map_or(&[], std::slice::from_ref),
            _ => &self.operands,
        }
    }
}

impl Binary {
    fn apply(self, a: u128, b: u128, width: u32) -> u128 {
        let (x, y) = (signed(a, width), signed(b, width));
        let amount = b.min(128) as u32;
        let high_product = || {
            let (low, high) = a.carrying_mul(b, 0);
            high << (128 - width) | low.unbounded_shr(width)
        };
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::UMulHigh => high_product(),
            Self::SMulHigh => high_product()
                .wrapping_sub(if x < 0 { b } else { 0 })
                .wrapping_sub(if y < 0 { a } else { 0 }),
            Self::UDiv => a.checked_div(b).unwrap_or(u128::MAX),
            Self::URem => a.checked_rem(b).unwrap_or(a),
            Self::SDiv if y == 0 => (if x < 0 { 1 } else { -1i128 }) as u128,
            Self::SDiv => x.wrapping_div(y) as u128,
            Self::SRem if y == 0 => a,
            Self::SRem => x.wrapping_rem(y) as u128,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a.unbounded_shl(amount),
            Self::LShr => a.unbounded_shr(amount),
            Self::AShr => x.unbounded_shr(amount) as u128,
            Self::Equal => (a == b).into(),
            Self::Below => (a < b).into(),
            Self::Less => (x < y).into(),
            Self::Concat => a << width | b,
        }
    }
}

impl Term {
    fn new(kind: Kind, width: u32, operands: &[&Self]) -> Self {
        assert!((1..=128).contains(&width));
        let node = Node { kind, width, operands: operands.iter().map(|&t| t.clone()).collect() };
        match operands.iter().map(|operand| operand.value()).collect::<Option<Vec<_>>>() {
            Some(values) if !values.is_empty() => Self::constant(width, node.apply(&values)),
            _ => Self(Rc::new(node)),
        }
    }

    /// The low `width` bits of `bits`.
    pub fn constant(width: u32, bits: u128) -> Self {
        Self::new(Kind::Constant(bits & mask(width)), width, &[])
    }

    pub fn truth(holds: bool) -> Self {
        Self::constant(1, holds.into())
    }

    pub fn variable(width: u32) -> Self {
        Self::new(Kind::Variable(OnceCell::new()), width, &[])
    }

    pub(crate) fn opaque(
        width: u32,
        operands: &[&Self],
        function: impl Fn(&[u128]) -> u128 + 'static,
    ) -> Self {
        Self::new(Kind::Opaque(Rc::new(function)), width, operands)
    }

    /// Gives a variable the value of `term`, which must not depend on it.
    pub(crate) fn define(&self, term: Self) {
        if let Kind::Variable(definition) = &self.0.kind {
            definition.get_or_init(|| term);
        }
    }

    /// The same operation on other inputs.
    pub(crate) fn with_inputs(&self, inputs: &[&Self]) -> Self {
        match (&self.0.kind, inputs) {
            (_, []) => self.clone(),
            (Kind::Variable(_), [definition]) => (*definition).clone(),
            (Kind::Binary(op), [a, b]) => a.binary(*op, b),
            (Kind::Choice, [test, a, b]) => test.choose(a, b),
            (kind, _) => Self::new(kind.clone(), self.width(), inputs),
        }
    }

    pub fn width(&self) -> u32 {
        self.0.width
    }

    pub(crate) fn is_variable(&self) -> bool {
        matches!(self.0.kind, Kind::Variable(_))
    }

    /// The term's operation, if it multiplies or divides.
    pub(crate) fn product(&self) -> Option<Binary> {
        use Binary::*;
        match self.0.kind {
            Kind::Binary(op @ (Mul | UMulHigh | SMulHigh | UDiv | URem | SDiv | SRem)) => Some(op),
            _ => None,
        }
    }

    /// The term's value, if it is a constant.
    pub fn value(&self) -> Option<u128> {
        if let Kind::Constant(bits) = self.0.kind { Some(bits) } else { None }
    }

    /// The constant of this term's width.
    pub fn like(&self, number: i128) -> Self {
        Self::constant(self.width(), number as u128)
    }

    pub fn binary(&self, op: Binary, other: &Self) -> Self {
        assert!(op == Binary::Concat || self.width() == other.width(), "widths differ in {op:?}");
        let ones = Some(mask(self.width()));
        for (a, b) in [(self, other), (other, self)] {
            match op {
                Binary::And if a.value() == Some(0) || b.value() == ones => return a.clone(),
                Binary::Or if a.value() == ones || b.value() == Some(0) => return a.clone(),
                _ => {}
            }
        }
        let width = match op {
            Binary::Equal | Binary::Below | Binary::Less => 1,
            Binary::Concat => self.width() + other.width(),
            _ => self.width(),
        };
        Self::new(Kind::Binary(op), width, &[self, other])
    }

    /// `if_true` if this holds, and otherwise `if_false`.
    pub fn choose(&self, if_true: &Self, if_false: &Self) -> Self {
        assert!(self.width() == 1 && if_true.width() == if_false.width());
        match self.value() {
            Some(0) => if_false.clone(),
            Some(_) => if_true.clone(),
            None => Self::new(Kind::Choice, if_true.width(), &[self, if_true, if_false]),
        }
    }

    /// The `width` bits from `lowest` up.
    pub fn slice(&self, lowest: u32, width: u32) -> Self {
        assert!(lowest + width <= self.width());
        match (&self.0.kind, &self.0.operands[..]) {
            _ if width == self.width() => self.clone(),
            (Kind::Binary(Binary::Concat), [high, low]) if lowest >= low.width() => {
                high.slice(lowest - low.width(), width)
            }
            (Kind::Binary(Binary::Concat), [_, low]) if lowest + width <= low.width() => {
                low.slice(lowest, width)
            }
            _ => Self::new(Kind::Slice(lowest), width, &[self]),
        }
    }

    pub fn bit(&self, index: u32) -> Self {
        self.slice(index, 1)
    }

    pub fn sign(&self) -> Self {
        self.bit(self.width() - 1)
    }

    /// The term truncated or zero-extended to `width`.
    pub fn resize(&self, width: u32) -> Self {
        if width <= self.width() {
            return self.slice(0, width);
        }
        Self::constant(width - self.width(), 0).binary(Binary::Concat, self)
    }

    /// The term truncated or sign-extended to `width`.
    pub fn resize_signed(&self, width: u32) -> Self {
        if width <= self.width() {
            return self.slice(0, width);
        }
        Self::new(Kind::SignExtension, width, &[self])
    }

    /// The term with its lowest bits replaced by `low`.
    pub fn with_low(&self, low: &Self) -> Self {
        match self.width() - low.width() {
            0 => low.clone(),
            rest => self.slice(low.width(), rest).binary(Binary::Concat, low),
        }
    }

    pub fn equals(&self, other: &Self) -> Self {
        self.binary(Binary::Equal, other)
    }

    pub fn is(&self, number: i128) -> Self {
        self.equals(&self.like(number))
    }

    /// Whether the term is less than `other`, as unsigned numbers.
    pub fn below(&self, other: &Self) -> Self {
        self.binary(Binary::Below, other)
    }

    /// Whether the term is less than `other`, as signed numbers.
    pub fn less(&self, other: &Self) -> Self {
        self.binary(Binary::Less, other)
    }

    pub fn ashr(&self, amount: &Self) -> Self {
        self.binary(Binary::AShr, amount)
    }

    pub fn implies(&self, other: &Self) -> Self {
        !self | other
    }

    pub fn count_ones(&self) -> Self {
        // A tally, since solvers follow that far better than a chain of sums.
        let mark = |tally: Self, index| self.bit(index).choose(&(&tally << self.like(1)), &tally);
        (0..self.width()).fold(self.like(-1), mark).trailing_zeros()
    }

    pub fn leading_zeros(&self) -> Self {
        self.reverse(1).trailing_zeros()
    }

    pub fn trailing_zeros(&self) -> Self {
        let step = |count, index: u32| self.bit(index).choose(&self.like(index.into()), &count);
        (0..self.width()).rev().fold(self.like(self.width().into()), step)
    }

    /// The term with its groups of `unit` bits in the opposite order.
    pub fn reverse(&self, unit: u32) -> Self {
        let rest = (1..self.width() / unit).map(|index| self.slice(index * unit, unit));
        rest.fold(self.slice(0, unit), |high, group| high.binary(Binary::Concat, &group))
    }

    /// The upper half of this above `low`, shifted left by `amount` modulo the width.
    pub fn funnel_left(&self, low: &Self, amount: &Self) -> Self {
        let (amount, rest) = amount.modulo_width();
        self << amount | low >> rest
    }

    /// The lower half of this above `low`, shifted right by `amount` modulo the width.
    pub fn funnel_right(&self, low: &Self, amount: &Self) -> Self {
        let (amount, rest) = amount.modulo_width();
        low >> amount | self << rest
    }

    /// The term modulo its width, and what that lacks of the width.
    fn modulo_width(&self) -> (Self, Self) {
        let width = self.like(self.width().into());
        let amount = if self.width().is_power_of_two() {
            self & (&width - self.like(1))
        } else {
            self.below(&width).choose(self, &self.binary(Binary::URem, &width))
        };
        (amount.clone(), width - amount)
    }
}

impl AsRef<Term> for Term {
    fn as_ref(&self) -> &Term {
        self
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident;)*) => {$(
        impl<T: AsRef<Term>> ops::$trait<T> for &Term {
            type Output = Term;

            fn $method(self, other: T) -> Term {
                self.binary(Binary::$op, other.as_ref())
            }
        }

        impl<T: AsRef<Term>> ops::$trait<T> for Term {
            type Output = Term;

            fn $method(self, other: T) -> Term {
                self.binary(Binary::$op, other.as_ref())
            }
        }
    )*};
}

operators! {
    Add add Add;
    Sub sub Sub;
    Mul mul Mul;
    BitAnd bitand And;
    BitOr bitor Or;
    BitXor bitxor Xor;
    Shl shl Shl;
    Shr shr LShr;
}

impl ops::Not for &Term {
    type Output = Term;

    fn not(self) -> Term {
        self ^ self.like(-1)
    }
}

impl ops::Not for Term {
    type Output = Term;

    fn not(self) -> Term {
        !&self
    }
}
