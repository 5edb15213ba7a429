//! Division by constants, through multiplication.
//!
//! Follows Granlund and Montgomery, "Division by Invariant Integers using Multiplication".

use sedge_dag::{Flags, IntCondition, Op, Type};

use super::{Operation, Rebuild, Term};

/// A multiplier, which has one bit more than the dividend if `is_wide`, and the shift after it.
#[derive(Clone, Copy, Debug)]
struct Reciprocal {
    multiplier: u64,
    is_wide: bool,
    shift: u32,
}

impl Reciprocal {
    /// The smallest `m` and `shift` for which `x / divisor` is `x * m >> (bits + shift)` whenever
    /// `x` has at most `significant` bits. The divisor is at most half of two to the `bits`.
    fn new(divisor: u64, bits: u32, significant: u32) -> Self {
        let divisor = u128::from(divisor);
        let mut shift = 0;
        loop {
            let power = 1u128 << (bits + shift);
            let multiplier = power.div_ceil(divisor);
            if multiplier * divisor - power <= 1 << (bits + shift - significant) {
                let is_wide = multiplier >> bits != 0;
                return Self { multiplier: multiplier as u64, is_wide, shift };
            }
            shift += 1;
        }
    }
}

/// The number whose product with `odd` is one, modulo two to the 64.
fn inverse(odd: u64) -> u64 {
    // Each of Newton's steps doubles the number of right bits, from three.
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}

impl Rebuild<'_> {
    /// Does a scalar division or remainder without dividing, if its divisor allows.
    pub(super) fn divide_cheaply(&mut self, operation: &Operation<'_>) -> Option<Term> {
        let &[a, b] = operation.operands else { return None };
        if a.ty.is_word() {
            let divisor = self.constant(b)?;
            let is_shorter = self.function.minimize_size && !divisor.is_power_of_two();
            return if is_shorter { None } else { self.divide_by(operation, divisor) };
        }
        let words = self.constant_words(b)?;
        let index = words.iter().position(|&word| word != 0)?;
        let log = 64 * index as u32 + words[index].trailing_zeros();
        let is_power = words.iter().map(|word| word.count_ones()).sum::<u32>() == 1;
        (is_power && log + 1 < a.ty.bits()).then(|| self.divide_by_power(operation, log))
    }

    /// Does a division or remainder on elements of at most 64 bits, by `divisor` in every lane.
    pub fn divide_by(&mut self, operation: &Operation<'_>, divisor: u64) -> Option<Term> {
        let (op, a) = (operation.op, operation.operands[0]);
        if divisor == 0 || (a.ty.is_int() && !matches!(a.ty.bits(), 32 | 64)) {
            return None;
        }
        let is_signed = matches!(op, Op::SDiv | Op::SRem);
        let is_negative = is_signed && a.ty.sign_extend(divisor) < 0;
        let magnitude = if is_signed { a.ty.sign_extend(divisor).unsigned_abs() } else { divisor };
        let wants_quotient = matches!(op, Op::UDiv | Op::SDiv);
        let result = if magnitude.is_power_of_two() {
            self.divide_by_power(operation, magnitude.ilog2())
        } else if wants_quotient && operation.flags.contains(Flags::EXACT) {
            let zeros = magnitude.trailing_zeros();
            let odd = self.shift(if is_signed { Op::AShr } else { Op::LShr }, a, zeros);
            self.binary_const(Op::Mul, odd, inverse(magnitude >> zeros) as i64)
        } else {
            let quotient = if is_signed && self.leading_zeros(a) == 0 {
                self.signed_quotient(a, magnitude)
            } else {
                self.unsigned_quotient(a, magnitude)
            };
            if wants_quotient {
                quotient
            } else {
                let product = self.binary_const(Op::Mul, quotient, magnitude as i64);
                self.binary(Op::Sub, a, product)
            }
        };
        Some(if is_negative && wants_quotient { self.negate(result) } else { result })
    }

    fn divide_by_power(&mut self, operation: &Operation<'_>, log: u32) -> Term {
        let (op, a) = (operation.op, operation.operands[0]);
        let is_signed = matches!(op, Op::SDiv | Op::SRem) && self.leading_zeros(a) == 0;
        // Rounding toward zero takes a bias of one less than the divisor on negative numbers.
        let biased = if is_signed && log > 0 && !operation.flags.contains(Flags::EXACT) {
            let sign = if log == 1 { a } else { self.sign_mask(a) };
            let bias = self.shift(Op::LShr, sign, a.ty.element_bits() - log);
            self.binary(Op::Add, a, bias)
        } else {
            a
        };
        if matches!(op, Op::UDiv | Op::SDiv) {
            return self.shift(if is_signed { Op::AShr } else { Op::LShr }, biased, log);
        }
        let low = self.low_bits(a.ty, log);
        if !is_signed {
            return self.binary(Op::And, a, low);
        }
        let high = self.not(low);
        let multiple = self.binary(Op::And, biased, high);
        self.binary(Op::Sub, a, multiple)
    }

    fn unsigned_quotient(&mut self, a: Term, divisor: u64) -> Term {
        let bits = a.ty.element_bits();
        if divisor >> (bits - 1) != 0 {
            let fits = self.icmp_const(IntCondition::Uge, a, divisor as i64);
            return self.convert(Op::ZExt, a.ty, fits);
        }
        let significant = bits - self.leading_zeros(a);
        let Reciprocal { multiplier, is_wide, shift } = Reciprocal::new(divisor, bits, significant);
        if !is_wide {
            return self.scale(Op::ZExt, a, multiplier, shift);
        }
        if let zeros @ 1.. = divisor.trailing_zeros() {
            let narrow = Reciprocal::new(divisor >> zeros, bits, bits - zeros);
            let a = self.shift(Op::LShr, a, zeros);
            return self.scale(Op::ZExt, a, narrow.multiplier, narrow.shift);
        }
        // The missing bit of the multiplier adds `a`; halving first keeps the sum in range.
        let high = self.scale(Op::ZExt, a, multiplier & a.ty.mask(), 0);
        let gap = self.binary(Op::Sub, a, high);
        let half_gap = self.shift(Op::LShr, gap, 1);
        let mean = self.binary(Op::Add, half_gap, high);
        self.shift(Op::LShr, mean, shift - 1)
    }

    fn signed_quotient(&mut self, a: Term, divisor: u64) -> Term {
        let bits = a.ty.element_bits();
        let Reciprocal { multiplier, shift, .. } = Reciprocal::new(divisor, bits, bits - 1);
        let floor = if multiplier >> (bits - 1) == 0 || a.ty == Type::I32 {
            self.scale(Op::SExt, a, multiplier, shift)
        } else {
            // The multiplier reads as negative, which takes `a` from the product.
            let high = self.scale(Op::SExt, a, multiplier, 0);
            let high = self.binary(Op::Add, high, a);
            self.shift(Op::AShr, high, shift)
        };
        let is_negative = self.shift(Op::LShr, a, bits - 1);
        self.binary(Op::Add, floor, is_negative)
    }

    /// The upper half of `a * multiplier`, shifted right by `shift`.
    fn scale(&mut self, extension: Op, a: Term, multiplier: u64, shift: u32) -> Term {
        let (multiply, right) =
            if extension == Op::SExt { (Op::SMulHigh, Op::AShr) } else { (Op::UMulHigh, Op::LShr) };
        if a.ty == Type::I32 {
            let wide = self.convert(extension, Type::I64, a);
            let product = self.binary_const(Op::Mul, wide, multiplier as i64);
            let quotient = self.shift(right, product, 32 + shift);
            return self.convert(Op::Trunc, a.ty, quotient);
        }
        let high = self.binary_const(multiply, a, multiplier as i64);
        self.shift(right, high, shift)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reciprocals_divide_every_dividend() {
        const BITS: u32 = 9;
        for divisor in (3..1u64 << (BITS - 1)).filter(|divisor| !divisor.is_power_of_two()) {
            for significant in 0..=BITS {
                let Reciprocal { multiplier, shift, .. } =
                    Reciprocal::new(divisor, BITS, significant);
                for x in 0..1 << significant {
                    assert_eq!((x * multiplier) >> (BITS + shift), x / divisor);
                }
            }
            let signed = Reciprocal::new(divisor, BITS, BITS - 1);
            assert!(!signed.is_wide);
            for x in -(1i64 << (BITS - 1))..0 {
                let floor = (x * signed.multiplier as i64) >> (BITS + signed.shift);
                assert_eq!(floor + 1, x / divisor as i64);
            }
        }
    }

    #[test]
    fn inverses() {
        for odd in [1, 3, 7, 1_000_000_007, u64::MAX] {
            assert_eq!(inverse(odd).wrapping_mul(odd), 1);
        }
    }
}
