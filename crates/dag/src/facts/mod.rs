//! What is known of each value, found once from its operands when its node is added.
//!
//! Facts about a vector hold for each of its lanes. All but [`Facts::is_never_poison`] and
//! [`Facts::is_well_defined`] hold only *unless the value is poison*, which lets them rest on flags
//! such as `NSW`. Bits are tracked for integers of at most 64 bits.

mod infer;
#[cfg(test)]
mod tests;
mod transfer;

use cranelift_entity::EntityRef;

use crate::{Graph, IntCondition, Op, Type, Value};

const NEVER_ZERO: u8 = 1;
const NEVER_NAN: u8 = 1 << 1;
const NEVER_POISON: u8 = 1 << 2;
const NEVER_UNDEF: u8 = 1 << 3;
const WELL_DEFINED: u8 = NEVER_POISON | NEVER_UNDEF;

/// What is known of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    zeros: u64,
    ones: u64,
    /// The number of tracked bits: an integer's width if that is at most 64, or else zero.
    width: u8,
    sign_bits: u8,
    properties: u8,
}

/// Ones in the lowest `count` bits.
#[inline]
const fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

impl Facts {
    /// Nothing but the type.
    #[inline]
    pub fn unknown(ty: Type) -> Self {
        let element = ty.element();
        let width = if element.is_word() { element.code() as u8 } else { 0 };
        Self { zeros: 0, ones: 0, width, sign_bits: 1, properties: 0 }
    }

    /// The bits in `zeros` are clear and those in `ones` are set.
    #[inline]
    pub fn from_bits(ty: Type, zeros: u64, ones: u64) -> Self {
        Self::unknown(ty).with_bits(zeros, ones).completed()
    }

    /// The value lies in `start..end`, which may wrap around; if they are equal, anywhere.
    pub fn from_range(ty: Type, start: u64, end: u64) -> Self {
        let unknown = Self::unknown(ty);
        let (first, last) = (start & ty.mask(), end.wrapping_sub(1) & ty.mask());
        if !unknown.is_tracked() || first == end & ty.mask() {
            return unknown;
        }
        let mut facts = unknown;
        if first <= last {
            let shared = !low_bits(64 - (first ^ last).leading_zeros());
            facts = facts.with_bits(!first & shared, first & shared).with(NEVER_ZERO, first != 0);
        }
        if ty.sign_extend(first) <= ty.sign_extend(last) {
            let sign_bits = |end: u64| Self::from_bits(ty, !end, end).sign_bits;
            facts.sign_bits = sign_bits(first).min(sign_bits(last));
        }
        facts.completed()
    }

    /// The address is a multiple of `align`, a power of two.
    pub fn aligned(ty: Type, align: u64) -> Self {
        Self::from_bits(ty, align.saturating_sub(1), 0)
    }

    /// The value is the zero extension of its lowest `bits` bits.
    pub fn zero_extended(ty: Type, bits: u32) -> Self {
        Self::from_bits(ty, !low_bits(bits), 0)
    }

    /// The value is the sign extension of its lowest `bits` bits.
    pub fn sign_extended(ty: Type, bits: u32) -> Self {
        let unknown = Self::unknown(ty);
        unknown.with_sign_bits((unknown.width() + 1).saturating_sub(bits.max(1)))
    }

    /// These facts, and the integer is not zero.
    #[inline]
    pub fn never_zero(self) -> Self {
        self.with(NEVER_ZERO, true)
    }

    /// These facts, and the float is not a NaN.
    #[inline]
    pub fn never_nan(self) -> Self {
        self.with(NEVER_NAN, true)
    }

    /// These facts, and the value is neither poison nor undefined in any bit.
    #[inline]
    pub fn well_defined(self) -> Self {
        self.with(WELL_DEFINED, true)
    }

    /// What is known of a value of which both hold.
    #[inline]
    pub fn both(self, other: Self) -> Self {
        Self {
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
            sign_bits: self.sign_bits.max(other.sign_bits),
            properties: self.properties | other.properties,
            ..self
        }
        .completed()
    }

    /// What is known of a value of which at least one holds.
    #[inline]
    pub fn either(self, other: Self) -> Self {
        Self {
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            sign_bits: self.sign_bits.min(other.sign_bits),
            properties: self.properties & other.properties,
            ..self
        }
    }

    /// Whether bits are tracked. If not, none is known, and the value has no bounds to ask for.
    #[inline]
    pub fn is_tracked(self) -> bool {
        self.width != 0
    }

    /// The bits that are clear, within the width.
    #[inline]
    pub fn zeros(self) -> u64 {
        self.zeros
    }

    /// The bits that are set.
    #[inline]
    pub fn ones(self) -> u64 {
        self.ones
    }

    /// How many of the highest bits are equal; at least one.
    #[inline]
    pub fn sign_bits(self) -> u32 {
        self.sign_bits.into()
    }

    /// How many of the highest bits are clear.
    #[inline]
    pub fn leading_zeros(self) -> u32 {
        (self.zeros << self.unused_bits()).leading_ones()
    }

    /// How many of the lowest bits are clear.
    #[inline]
    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// A power of two that divides the value.
    #[inline]
    pub fn alignment(self) -> u64 {
        1 << self.trailing_zeros().min(32)
    }

    /// The value, if every bit is known.
    #[inline]
    pub fn constant(self) -> Option<u64> {
        (self.zeros | self.ones == self.mask()).then_some(self.ones)
    }

    /// Whether the value is the zero extension of its lowest `bits` bits.
    #[inline]
    pub fn fits_unsigned(self, bits: u32) -> bool {
        self.is_tracked() && self.leading_zeros() + bits >= self.width()
    }

    /// Whether the value is the sign extension of its lowest `bits` bits.
    #[inline]
    pub fn fits_signed(self, bits: u32) -> bool {
        self.is_tracked() && self.sign_bits() + bits > self.width()
    }

    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.zeros & self.sign() != 0
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        self.ones & self.sign() != 0
    }

    #[inline]
    pub fn is_never_zero(self) -> bool {
        self.has(NEVER_ZERO)
    }

    #[inline]
    pub fn is_never_nan(self) -> bool {
        self.has(NEVER_NAN)
    }

    /// Whether the value is not poison. It may still be undefined.
    #[inline]
    pub fn is_never_poison(self) -> bool {
        self.has(NEVER_POISON)
    }

    /// Whether the value is neither poison nor undefined in any bit, so that it needs no `Freeze`.
    #[inline]
    pub fn is_well_defined(self) -> bool {
        self.has(WELL_DEFINED)
    }

    /// The least and the greatest that a tracked value may be, as unsigned numbers.
    #[inline]
    pub fn unsigned_bounds(self) -> (u64, u64) {
        debug_assert!(self.is_tracked());
        (self.ones.max(self.is_never_zero().into()), self.maybe_ones())
    }

    /// The least and the greatest that a tracked value may be, as signed numbers.
    #[inline]
    pub fn signed_bounds(self) -> (i64, i64) {
        debug_assert!(self.is_tracked());
        let extend = |bits: u64| (bits << self.unused_bits()) as i64 >> self.unused_bits();
        let least = extend(self.ones | self.sign() & !self.zeros);
        let greatest = extend(self.maybe_ones() & (!self.sign() | self.ones));
        let limit = low_bits(self.width().saturating_sub(self.sign_bits())) as i64;
        (least.max(!limit), greatest.min(limit))
    }

    /// The outcome of comparing the two values, if it is always the same.
    pub fn compare(self, condition: IntCondition, other: Self) -> Option<bool> {
        use std::cmp::Ordering::{Equal, Greater, Less};
        if !self.is_tracked() {
            return None;
        }
        let (lowest, highest) = if condition.is_signed() {
            let (a, b) = (self.signed_bounds(), other.signed_bounds());
            (a.0.cmp(&b.1), a.1.cmp(&b.0))
        } else {
            let (a, b) = (self.unsigned_bounds(), other.unsigned_bounds());
            (a.0.cmp(&b.1), a.1.cmp(&b.0))
        };
        if condition.is_equality() {
            let clash = self.zeros & other.ones | self.ones & other.zeros != 0;
            if clash || lowest == Greater || highest == Less {
                return Some(condition == IntCondition::Ne);
            }
            return (lowest == Equal && highest == Equal).then_some(condition == IntCondition::Eq);
        }
        let holds = condition.holds_for(lowest);
        (holds == condition.holds_for(highest)).then_some(holds)
    }

    /// The outcome of an overflow test such as [`Op::SAddOverflow`], if it is always the same.
    pub fn overflows(self, test: Op, other: Self) -> Option<bool> {
        if !self.is_tracked() {
            return None;
        }
        let is_signed = matches!(test, Op::SAddOverflow | Op::SSubOverflow | Op::SMulOverflow);
        let bounds = |facts: Self| -> (i128, i128) {
            if is_signed {
                (facts.signed_bounds().0.into(), facts.signed_bounds().1.into())
            } else {
                (facts.unsigned_bounds().0.into(), facts.unsigned_bounds().1.into())
            }
        };
        let (a, b) = (bounds(self), bounds(other));
        let (least, greatest) = match test {
            Op::UAddOverflow | Op::SAddOverflow => (a.0 + b.0, a.1 + b.1),
            Op::USubOverflow | Op::SSubOverflow => (a.0 - b.1, a.1 - b.0),
            Op::UMulOverflow | Op::SMulOverflow => {
                let corners = [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)];
                let products = corners.map(|(a, b)| a.saturating_mul(b));
                (products.into_iter().min()?, products.into_iter().max()?)
            }
            _ => return None,
        };
        let (min, max) = bounds(self.blank());
        let always = greatest < min || least > max;
        (always || min <= least && greatest <= max).then_some(always)
    }

    #[inline]
    fn width(self) -> u32 {
        self.width.into()
    }

    #[inline]
    fn unused_bits(self) -> u32 {
        self.width().wrapping_neg() % 64
    }

    #[inline]
    fn mask(self) -> u64 {
        u64::MAX >> self.unused_bits()
    }

    #[inline]
    fn sign(self) -> u64 {
        1 << 63 >> self.unused_bits()
    }

    #[inline]
    fn maybe_ones(self) -> u64 {
        !self.zeros & self.mask()
    }

    #[inline]
    fn has(self, properties: u8) -> bool {
        self.properties & properties == properties
    }

    /// Nothing but the width.
    #[inline]
    fn blank(self) -> Self {
        Self { zeros: 0, ones: 0, sign_bits: 1, properties: 0, ..self }
    }

    #[inline]
    fn with(self, properties: u8, hold: bool) -> Self {
        Self { properties: self.properties | if hold { properties } else { 0 }, ..self }
    }

    #[inline]
    fn with_bits(self, zeros: u64, ones: u64) -> Self {
        let mask = if self.is_tracked() { self.mask() } else { 0 };
        Self { zeros: self.zeros | zeros & mask, ones: self.ones | ones & mask, ..self }
    }

    #[inline]
    fn with_sign_bits(self, count: u32) -> Self {
        Self { sign_bits: self.sign_bits.max(count.min(self.width()) as u8), ..self }
    }

    /// Adds what follows from the known bits.
    #[inline]
    fn completed(self) -> Self {
        let facts = self.with(NEVER_ZERO, self.ones != 0);
        let like_sign = if self.is_negative() { self.ones } else { self.zeros };
        match like_sign << self.unused_bits() {
            // The sign is usually unknown, and counting bits is slow on some processors.
            0..0x8000_0000_0000_0000 => facts,
            known => facts.with_sign_bits(known.leading_ones()),
        }
    }
}

impl Graph {
    /// What is known of `value`.
    #[inline]
    pub fn facts(&self, value: Value) -> Facts {
        self.entries[value.index()].facts
    }
}
