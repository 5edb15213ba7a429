//! What each integer operation does to known bits, sign bits and "never zero".
//!
//! Every function takes and gives tracked facts, and may assume that its result is not poison.

use super::{Facts, NEVER_ZERO, low_bits};
use crate::{Flags, Op, Type};

impl Facts {
    /// The facts of the result of `op` on one operand of the same type.
    pub(super) fn unary(self, op: Op, flags: Flags) -> Self {
        let blank = self.blank();
        let width = u64::from(self.width);
        let longest_run =
            width - u64::from(flags.contains(Flags::NON_ZERO) || self.is_never_zero());
        let permuted = |permute: fn(u64) -> u64| {
            let apply = |bits| permute(bits) >> self.unused_bits();
            blank.with_bits(apply(self.zeros), apply(self.ones))
        };
        match op {
            Op::Abs => blank
                .with_bits(low_bits(self.trailing_zeros()), 0)
                .with_sign(flags.contains(Flags::NSW) || self.sign_bits > 1, false)
                .with_sign_bits(self.sign_bits() - 1)
                .with(NEVER_ZERO, self.is_never_zero()),
            Op::Ctpop => blank.at_most(self.maybe_ones().count_ones().into()),
            Op::Ctlz | Op::Cttz => blank.at_most(longest_run),
            Op::Bswap if width % 8 == 0 => permuted(u64::swap_bytes),
            Op::BitReverse => permuted(u64::reverse_bits),
            _ => blank,
        }
    }

    /// The facts of the result of `op` on two operands of the same type.
    #[inline]
    pub(super) fn binary(self, op: Op, flags: Flags, other: Self) -> Self {
        let (a, b, blank) = (self, other, self.blank());
        let common_sign_bits = a.sign_bits().min(b.sign_bits());
        match op {
            Op::Add => a.sum(b, flags),
            Op::Sub => a.difference(b, flags),
            Op::And => {
                blank.with_bits(a.zeros | b.zeros, a.ones & b.ones).with_sign_bits(common_sign_bits)
            }
            Op::Or => blank
                .with_bits(a.zeros & b.zeros, a.ones | b.ones)
                .with_sign_bits(common_sign_bits)
                .with(NEVER_ZERO, a.is_never_zero() || b.is_never_zero()),
            Op::Xor => blank
                .with_bits(a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros)
                .with_sign_bits(common_sign_bits),
            Op::Shl => a.shifted_left(b, flags),
            Op::LShr | Op::AShr => a.shifted_right(op, b, flags),
            Op::Mul => a.product(b, flags),
            _ => a.rare_binary(op, b),
        }
    }

    fn rare_binary(self, op: Op, other: Self) -> Self {
        let (a, b, blank) = (self, other, self.blank());
        let ((_, a_max), (b_min, b_max)) = (a.unsigned_bounds(), b.unsigned_bounds());
        let naturals = a.is_non_negative() && b.is_non_negative();
        let one_natural = a.is_non_negative() || b.is_non_negative();
        let one_negative = a.is_negative() || b.is_negative();
        match op {
            Op::UMulHigh => {
                blank.at_most(((u128::from(a_max) * u128::from(b_max)) >> a.width) as u64)
            }
            Op::UDiv => blank.at_most(a_max >> b_min.max(1).ilog2()),
            Op::URem => blank.at_most(a_max.min(b_max.saturating_sub(1))),
            Op::SDiv if naturals => a.rare_binary(Op::UDiv, b),
            Op::SRem if naturals => a.rare_binary(Op::URem, b),
            Op::SDiv => blank.with_sign_bits(a.sign_bits() - 1),
            Op::SRem => blank
                .with_sign(a.is_non_negative(), false)
                .with_sign_bits(a.sign_bits().max(b.sign_bits())),
            Op::UMin => a.either(b).at_most(a_max.min(b_max)),
            Op::UMax => a.either(b).with(NEVER_ZERO, a.is_never_zero() || b.is_never_zero()),
            Op::SMin => a.either(b).with_sign(false, one_negative),
            Op::SMax => a.either(b).with_sign(one_natural, false),
            Op::USubSat => blank.at_most(a_max),
            Op::Rotl | Op::Rotr => {
                let Some(amount) = b.constant() else { return blank };
                let amount = (amount % u64::from(a.width)) as u32;
                let left = if op == Op::Rotl { amount } else { a.width() - amount };
                let rotate =
                    |bits: u64| bits.unbounded_shl(left) | bits.unbounded_shr(a.width() - left);
                blank.with_bits(rotate(a.zeros), rotate(a.ones))
            }
            _ => blank,
        }
    }

    /// The facts of the result of `ZExt`, `SExt`, `AnyExt` or `Trunc` to `ty`.
    #[inline]
    pub fn resized(self, op: Op, ty: Type) -> Self {
        let result = Self::unknown(ty);
        if !self.is_tracked() || !result.is_tracked() {
            return result;
        }
        let high = !self.mask();
        let result = result
            .with_bits(self.zeros, self.ones)
            .with(NEVER_ZERO, op != Op::Trunc && self.is_never_zero());
        let sign_bits = (self.sign_bits() + result.width()).saturating_sub(self.width());
        match op {
            Op::ZExt => result.with_bits(high, 0),
            Op::SExt if self.is_non_negative() => {
                result.with_bits(high, 0).with_sign_bits(sign_bits)
            }
            Op::SExt if self.is_negative() => result.with_bits(0, high).with_sign_bits(sign_bits),
            Op::SExt | Op::Trunc => result.with_sign_bits(sign_bits),
            _ => result,
        }
        .completed()
    }

    /// Adds that the value is not negative, or that it is.
    #[inline]
    pub(super) fn with_sign(self, non_negative: bool, negative: bool) -> Self {
        let run = !(self.mask().unbounded_shr(self.sign_bits()));
        self.with_bits(if non_negative { run } else { 0 }, if negative { run } else { 0 })
    }

    #[inline]
    fn at_most(self, bound: u64) -> Self {
        self.with_bits(!u64::MAX.unbounded_shr(bound.leading_zeros()), 0)
    }

    /// The bits of `self + other + carry`. A carry into a bit is known if it is the same in the
    /// least and in the greatest sum.
    #[inline(always)]
    fn added(self, other: Self, carry: u64) -> Self {
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let greatest = (!self.zeros).wrapping_add(!other.zeros).wrapping_add(carry);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !(least ^ greatest);
        self.blank()
            .with_bits(!least & known, least & known)
            .with_sign_bits(self.sign_bits().min(other.sign_bits()) - 1)
    }

    #[inline(always)]
    pub(super) fn sum(self, other: Self, flags: Flags) -> Self {
        if self.zeros | self.ones == 0 && self.sign_bits == 1 {
            // As with most addresses, there is nothing to carry over.
            let is_never_zero = self.is_never_zero() || other.is_never_zero();
            return self.blank().with(NEVER_ZERO, flags.contains(Flags::NUW) && is_never_zero);
        }
        let mut sum = self.added(other, 0);
        let naturals = self.is_non_negative() && other.is_non_negative();
        if flags.contains(Flags::NSW) {
            sum = sum.with_sign(naturals, self.is_negative() && other.is_negative());
        }
        let grows = naturals || flags.contains(Flags::NUW);
        sum.with(NEVER_ZERO, grows && (self.is_never_zero() || other.is_never_zero()))
    }

    #[inline]
    fn difference(self, other: Self, flags: Flags) -> Self {
        let inverse = Self { zeros: other.ones, ones: other.zeros, ..other };
        let mut difference = self.added(inverse, 1);
        if flags.contains(Flags::NSW) {
            difference = difference.with_sign(
                self.is_non_negative() && other.is_negative(),
                self.is_negative() && other.is_non_negative(),
            );
        }
        if flags.contains(Flags::NUW) || self.ones >= other.maybe_ones() {
            difference = difference.at_most(self.maybe_ones());
        }
        difference
    }

    fn product(self, other: Self, flags: Flags) -> Self {
        let significant = |facts: Self| facts.width() + 1 - facts.sign_bits();
        let sign_bits = (self.width() + 1).saturating_sub(significant(self) + significant(other));
        let naturals = self.is_non_negative() && other.is_non_negative();
        let factors_never_zero = self.is_never_zero() && other.is_never_zero();
        self.blank()
            .with_bits(low_bits(self.trailing_zeros() + other.trailing_zeros()), 0)
            .at_most(self.maybe_ones().saturating_mul(other.maybe_ones()))
            .with_sign_bits(sign_bits)
            .with_sign(naturals && flags.contains(Flags::NSW), false)
            .with(NEVER_ZERO, factors_never_zero && flags.intersects(Flags::NO_WRAP))
    }

    /// The least and the greatest amount of a shift that is not poison.
    #[inline]
    fn shift_bounds(self) -> (u32, u32) {
        let limit = u64::from(self.width - 1);
        (self.ones.min(limit) as u32, self.maybe_ones().min(limit) as u32)
    }

    #[inline]
    fn shifted_left(self, amount: Self, flags: Flags) -> Self {
        let (least, most) = amount.shift_bounds();
        let blank = self.blank().with_sign_bits(self.sign_bits().saturating_sub(most));
        let shifted = if least == most {
            blank.with_bits(self.zeros << least | low_bits(least), self.ones << least)
        } else {
            let significant = self.width() - self.leading_zeros() + most;
            blank.with_bits(low_bits(self.trailing_zeros() + least) | !low_bits(significant), 0)
        };
        let keeps_a_one =
            self.ones & 1 != 0 || self.is_never_zero() && flags.intersects(Flags::NO_WRAP);
        shifted
            .with_sign(flags.contains(Flags::NSW) && self.is_non_negative(), false)
            .with(NEVER_ZERO, keeps_a_one)
    }

    #[inline]
    fn shifted_right(self, op: Op, amount: Self, flags: Flags) -> Self {
        let (least, most) = amount.shift_bounds();
        let mut shifted = self.blank();
        if least == most {
            shifted = shifted.with_bits(self.zeros >> least, self.ones >> least);
        }
        shifted = if op == Op::LShr {
            shifted.at_most(self.maybe_ones() >> least)
        } else {
            shifted
                .with_sign_bits(self.sign_bits() + least)
                .with_sign(self.is_non_negative(), self.is_negative())
        };
        shifted.with(NEVER_ZERO, self.is_never_zero() && flags.contains(Flags::EXACT))
    }
}
