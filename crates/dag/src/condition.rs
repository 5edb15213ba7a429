//! The conditions that comparisons test.
//!
//! A condition is the set of outcomes for which it holds, one bit each, so that negating, swapping
//! and combining conditions are operations on bits.

const EQUAL: u8 = 1;
const GREATER: u8 = 2;
const LESS: u8 = 4;
/// In a float condition, it holds for a NaN; in an integer one, the order is signed.
const SPECIAL: u8 = 8;

const fn swap_order(bits: u8) -> u8 {
    bits & !(GREATER | LESS) | (bits & GREATER) << 1 | (bits & LESS) >> 1
}

/// What [`Op::Icmp`](crate::Op::Icmp) tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum IntCondition {
    Eq = EQUAL,
    Ugt = GREATER,
    Uge = GREATER | EQUAL,
    Ult = LESS,
    Ule = LESS | EQUAL,
    Ne = LESS | GREATER,
    Sgt = SPECIAL | GREATER,
    Sge = SPECIAL | GREATER | EQUAL,
    Slt = SPECIAL | LESS,
    Sle = SPECIAL | LESS | EQUAL,
}

impl IntCondition {
    /// The condition whose discriminant is `code`.
    #[inline]
    pub const fn from_code(code: u32) -> Self {
        match code {
            2 => Self::Ugt,
            3 => Self::Uge,
            4 => Self::Ult,
            5 => Self::Ule,
            6 | 14 => Self::Ne,
            10 => Self::Sgt,
            11 => Self::Sge,
            12 => Self::Slt,
            13 => Self::Sle,
            _ => Self::Eq,
        }
    }

    /// The condition that holds exactly when this one does not.
    #[inline]
    pub const fn negated(self) -> Self {
        Self::from_code((self as u8 ^ (LESS | GREATER | EQUAL)) as u32)
    }

    /// The same test with its operands exchanged.
    #[inline]
    pub const fn swapped(self) -> Self {
        Self::from_code(swap_order(self as u8) as u32)
    }

    /// The same order on unsigned numbers.
    #[inline]
    pub const fn unsigned(self) -> Self {
        Self::from_code((self as u8 & !SPECIAL) as u32)
    }

    /// The same order on signed numbers.
    #[inline]
    pub const fn signed(self) -> Self {
        Self::from_code((self as u8 | SPECIAL) as u32)
    }

    #[inline]
    pub const fn is_signed(self) -> bool {
        self as u8 & SPECIAL != 0
    }

    #[inline]
    pub const fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }

    /// Whether the condition holds for operands that compare as `order`.
    #[inline]
    pub const fn holds_for(self, order: std::cmp::Ordering) -> bool {
        self as u8 & outcome(order) != 0
    }
}

const fn outcome(order: std::cmp::Ordering) -> u8 {
    match order {
        std::cmp::Ordering::Less => LESS,
        std::cmp::Ordering::Equal => EQUAL,
        std::cmp::Ordering::Greater => GREATER,
    }
}

/// What [`Op::Fcmp`](crate::Op::Fcmp) tests. Those in `U` also hold when either operand is a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum FloatCondition {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Uno,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    True,
}

impl FloatCondition {
    /// The condition whose discriminant is `code`.
    #[inline]
    pub const fn from_code(code: u32) -> Self {
        use FloatCondition::*;
        [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True]
            [code as usize & 15]
    }

    /// The condition that holds exactly when this one does not.
    #[inline]
    pub const fn negated(self) -> Self {
        Self::from_code(self as u32 ^ 15)
    }

    /// The same test with its operands exchanged.
    #[inline]
    pub const fn swapped(self) -> Self {
        Self::from_code(swap_order(self as u8) as u32)
    }

    /// Whether the condition holds for operands that compare as `order`, or are unordered.
    #[inline]
    pub const fn holds_for(self, order: Option<std::cmp::Ordering>) -> bool {
        let outcome = match order {
            Some(order) => outcome(order),
            None => SPECIAL,
        };
        self as u8 & outcome != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn negating_and_swapping() {
        assert_eq!(IntCondition::Slt.negated(), IntCondition::Sge);
        assert_eq!(IntCondition::Eq.negated(), IntCondition::Ne);
        assert_eq!(IntCondition::Ule.swapped(), IntCondition::Uge);
        assert_eq!(IntCondition::Ne.signed(), IntCondition::Ne);
        assert_eq!(FloatCondition::Olt.negated(), FloatCondition::Uge);
        assert_eq!(FloatCondition::Ult.swapped(), FloatCondition::Ugt);
    }
}
