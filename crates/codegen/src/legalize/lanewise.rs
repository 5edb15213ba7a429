//! Operations written as plainer ones, without branches, calls or memory.
//!
//! Each expansion holds for every width, and lane by lane for vectors.

use sedge_dag::{Flags, FloatCondition, IntCondition, Op, Type};

use super::encoding::power_of_two;
use super::{Operation, Rebuild, Term};

impl Rebuild<'_> {
    /// Does `operation` by plainer ones of the same shape, if there is a way.
    pub fn expand_lanewise(&mut self, operation: &Operation<'_>) -> Option<Term> {
        let (op, flags) = (operation.op, operation.flags);
        Some(match (op, operation.operands) {
            (Op::SMin, &[a, b]) => self.pick(IntCondition::Slt, a, b),
            (Op::SMax, &[a, b]) => self.pick(IntCondition::Sgt, a, b),
            (Op::UMin, &[a, b]) => self.pick(IntCondition::Ult, a, b),
            (Op::UMax, &[a, b]) => self.pick(IntCondition::Ugt, a, b),
            (Op::Abs, &[a]) => {
                let sign = self.sign_mask(a);
                self.negate_if(sign, a)
            }
            (Op::UAverage, &[a, b]) => {
                let (either, one) = (self.binary(Op::Or, a, b), self.binary(Op::Xor, a, b));
                let half = self.shift(Op::LShr, one, 1);
                self.binary(Op::Sub, either, half)
            }
            (Op::UMulHigh, &[a, b]) => self.high_product(Op::ZExt, a, b)?,
            (Op::SMulHigh, &[a, b]) => self.high_product(Op::SExt, a, b)?,
            (Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat, &[a, b]) => {
                self.saturate(op, a, b)
            }
            (Op::UAddOverflow, &[a, b]) => {
                let sum = self.binary(Op::Add, a, b);
                self.icmp(IntCondition::Ult, sum, a)
            }
            (Op::USubOverflow, &[a, b]) => self.icmp(IntCondition::Ult, a, b),
            (Op::SAddOverflow | Op::SSubOverflow, &[a, b]) => self.signed_overflow(op, a, b),
            (Op::UMulOverflow, &[a, b]) => {
                let high = self.binary(Op::UMulHigh, a, b);
                self.icmp_const(IntCondition::Ne, high, 0)
            }
            (Op::SMulOverflow, &[a, b]) => {
                let (low, high) = (self.binary(Op::Mul, a, b), self.binary(Op::SMulHigh, a, b));
                let sign = self.sign_mask(low);
                self.icmp(IntCondition::Ne, high, sign)
            }
            (Op::AddCarry | Op::CarryOut | Op::SubBorrow | Op::BorrowOut, &[a, b, carry]) => {
                self.with_carry(op, a, b, carry)
            }
            (Op::Rotl, &[a, amount]) => self.funnel(true, a, a, amount),
            (Op::Rotr, &[a, amount]) => self.funnel(false, a, a, amount),
            (Op::FunnelLeft, &[high, low, amount]) => self.funnel(true, high, low, amount),
            (Op::FunnelRight, &[high, low, amount]) => self.funnel(false, high, low, amount),
            (Op::Ctpop | Op::Ctlz | Op::Cttz | Op::Bswap | Op::BitReverse, &[a]) => {
                let bits = a.ty.element_bits();
                if !matches!(bits, 8 | 16 | 32 | 64) {
                    return None;
                }
                self.count_or_reverse(op, a)
            }
            (Op::FNeg | Op::FAbs | Op::CopySign, operands) => self.change_sign(op, operands),
            (Op::MulAdd, &[a, b, c]) if self.has_in_parts(Op::Fma, a.ty) => {
                self.perform(&Operation::new(Op::Fma, a.ty, &[a, b, c]).with_flags(flags))
            }
            (Op::MulAdd, &[a, b, c]) => {
                let product = self.flagged(Op::FMul, flags, a, b);
                self.flagged(Op::FAdd, flags, product, c)
            }
            (Op::MinNum, &[a, b]) => self.prefer_number(FloatCondition::Olt, flags, a, b),
            (Op::MaxNum, &[a, b]) => self.prefer_number(FloatCondition::Ogt, flags, a, b),
            (Op::Minimum | Op::Maximum | Op::MinimumNum | Op::MaximumNum, &[a, b]) => {
                self.extremum(op, flags, a, b)
            }
            (Op::Round, &[a])
                if self.has_in_parts(Op::FTrunc, a.ty) && !flags.contains(Flags::STRICT) =>
            {
                // The number just below a half, so that its own predecessor does not round up.
                let nudge = self.float(a.ty, power_of_two(a.ty.float_format()?, -1) - 1);
                let nudge = self.binary(Op::CopySign, nudge, a);
                let nudged = self.binary(Op::FAdd, a, nudge);
                self.unary(Op::FTrunc, nudged)
            }
            (Op::FToSSat | Op::FToUSat, &[a]) => self.convert_saturating(op, operation.ty, a)?,
            _ => return None,
        })
    }

    /// `a`, negated in the lanes where `mask` is all ones.
    pub(super) fn negate_if(&mut self, mask: Term, a: Term) -> Term {
        let flipped = self.binary(Op::Xor, a, mask);
        self.binary(Op::Sub, flipped, mask)
    }

    fn pick(&mut self, condition: IntCondition, a: Term, b: Term) -> Term {
        let holds = self.icmp(condition, a, b);
        self.select(holds, a, b)
    }

    fn high_product(&mut self, extension: Op, a: Term, b: Term) -> Option<Term> {
        let bits = a.ty.element_bits();
        // The product of two words is what wider products are made of.
        if bits == 64 || 2 * bits > Type::MAX_INT_BITS {
            return None;
        }
        let double =
            a.ty.with_element(Type::int((2 * bits).max(if a.ty.is_int() { 32 } else { 0 })));
        let (x, y) = (self.convert(extension, double, a), self.convert(extension, double, b));
        let product = self.binary(Op::Mul, x, y);
        let high = self.shift(Op::LShr, product, bits);
        Some(self.convert(Op::Trunc, a.ty, high))
    }

    fn saturate(&mut self, op: Op, a: Term, b: Term) -> Term {
        let (plain, test) = match op {
            Op::UAddSat => (Op::Add, Op::UAddOverflow),
            Op::USubSat => (Op::Sub, Op::USubOverflow),
            Op::SAddSat => (Op::Add, Op::SAddOverflow),
            _ => (Op::Sub, Op::SSubOverflow),
        };
        let limit = match op {
            Op::UAddSat => self.signed_int(a.ty, -1),
            Op::USubSat => self.zero(a.ty),
            _ => {
                // A result that overflows has the sign of the first operand.
                let sign = self.sign_mask(a);
                let maximum = self.low_bits(a.ty, a.ty.element_bits() - 1);
                self.binary(Op::Xor, sign, maximum)
            }
        };
        let wrapped = self.binary(plain, a, b);
        let overflows = self.predicate(test, &[a, b]);
        self.select(overflows, limit, wrapped)
    }

    fn signed_overflow(&mut self, op: Op, a: Term, b: Term) -> Term {
        let adds = op == Op::SAddOverflow;
        let result = self.binary(if adds { Op::Add } else { Op::Sub }, a, b);
        let changed = self.binary(Op::Xor, result, a);
        let unexpected = self.binary(Op::Xor, if adds { result } else { a }, b);
        let both = self.binary(Op::And, changed, unexpected);
        self.icmp_const(IntCondition::Slt, both, 0)
    }

    fn with_carry(&mut self, op: Op, a: Term, b: Term, carry: Term) -> Term {
        let adds = matches!(op, Op::AddCarry | Op::CarryOut);
        let (plain, test) =
            if adds { (Op::Add, Op::UAddOverflow) } else { (Op::Sub, Op::USubOverflow) };
        let carry = self.convert(Op::ZExt, a.ty, carry);
        let partial = self.binary(plain, a, b);
        if matches!(op, Op::AddCarry | Op::SubBorrow) {
            return self.binary(plain, partial, carry);
        }
        let first = self.predicate(test, &[a, b]);
        let second = self.predicate(test, &[partial, carry]);
        self.binary(Op::Or, first, second)
    }

    fn funnel(&mut self, is_left: bool, high: Term, low: Term, amount: Term) -> Term {
        let bits = high.ty.element_bits();
        let (near, toward, far, away) =
            if is_left { (high, Op::Shl, low, Op::LShr) } else { (low, Op::LShr, high, Op::Shl) };
        if bits == 1 {
            return near;
        }
        let (kept, entering) = if let Some(amount) =
            self.constant(amount).or_else(|| super::vector::splat_constant(self, amount))
        {
            let amount = (amount % u64::from(bits)) as u32;
            if amount == 0 {
                return near;
            }
            (self.shift(toward, near, amount), self.shift(away, far, bits - amount))
        } else {
            let last = self.int(amount.ty, u64::from(bits) - 1);
            let (amount, rest) = if bits.is_power_of_two() {
                let amount = self.binary(Op::And, amount, last);
                (amount, self.binary(Op::Xor, amount, last))
            } else {
                let amount = self.binary_const(Op::URem, amount, bits.into());
                (amount, self.binary(Op::Sub, last, amount))
            };
            // Two steps, since the whole distance may be the width.
            let far = self.shift(away, far, 1);
            (self.binary(toward, near, amount), self.binary(away, far, rest))
        };
        self.binary(Op::Or, kept, entering)
    }

    fn count_or_reverse(&mut self, op: Op, a: Term) -> Term {
        let steps = a.ty.element_bits().ilog2();
        match op {
            Op::Ctlz => {
                let smeared = (0..steps).fold(a, |a, step| {
                    let lower = self.shift(Op::LShr, a, 1 << step);
                    self.binary(Op::Or, a, lower)
                });
                let leading = self.not(smeared);
                self.unary(Op::Ctpop, leading)
            }
            Op::Cttz => {
                let (below, clear) = (self.binary_const(Op::Add, a, -1), self.not(a));
                let trailing = self.binary(Op::And, below, clear);
                self.unary(Op::Ctpop, trailing)
            }
            Op::Bswap => (3..steps).fold(a, |a, step| self.swap_fields(a, 1 << step)),
            Op::BitReverse => {
                let bytes = if steps > 3 { self.unary(Op::Bswap, a) } else { a };
                (0..3).fold(bytes, |a, step| self.swap_fields(a, 1 << step))
            }
            _ => self.count_ones(a),
        }
    }

    /// The even-numbered fields of `width` bits in `a`.
    fn even_fields(&mut self, a: Term, width: u32) -> Term {
        self.binary_const(Op::And, a, (u64::MAX / ((1 << width) + 1)) as i64)
    }

    /// The odd-numbered fields of `width` bits in `a`, each moved down by one field.
    fn odd_fields(&mut self, a: Term, width: u32) -> Term {
        let shifted = self.shift(Op::LShr, a, width);
        self.even_fields(shifted, width)
    }

    fn swap_fields(&mut self, a: Term, width: u32) -> Term {
        let (even, odd) = (self.even_fields(a, width), self.odd_fields(a, width));
        let raised = self.shift(Op::Shl, even, width);
        self.binary(Op::Or, raised, odd)
    }

    /// Sums bits in pairs, then nibbles, then bytes (Warren, "Hacker's Delight", 5-1).
    fn count_ones(&mut self, a: Term) -> Term {
        let bits = a.ty.element_bits();
        let odd = self.odd_fields(a, 1);
        let pairs = self.binary(Op::Sub, a, odd);
        let (even, odd) = (self.even_fields(pairs, 2), self.odd_fields(pairs, 2));
        let nibbles = self.binary(Op::Add, even, odd);
        let upper = self.shift(Op::LShr, nibbles, 4);
        let sums = self.binary(Op::Add, nibbles, upper);
        let bytes = self.even_fields(sums, 4);
        let total = if self.has(Op::Mul, a.ty) {
            self.binary_const(Op::Mul, bytes, 0x0101_0101_0101_0101)
        } else {
            (3..bits.ilog2()).fold(bytes, |sum, step| {
                let raised = self.shift(Op::Shl, sum, 1 << step);
                self.binary(Op::Add, sum, raised)
            })
        };
        self.shift(Op::LShr, total, bits - 8)
    }

    fn change_sign(&mut self, op: Op, operands: &[Term]) -> Term {
        let (ty, int) = (operands[0].ty, operands[0].ty.as_int());
        let position = ty.element_bits() - 1;
        let bits = self.bitcast(int, operands[0]);
        let (sign, rest) = (self.single_bit(int, position), self.low_bits(int, position));
        let mut result = if op == Op::FNeg {
            self.binary(Op::Xor, bits, sign)
        } else {
            self.binary(Op::And, bits, rest)
        };
        if op == Op::CopySign {
            let source = self.bitcast(int, operands[1]);
            let sign = self.binary(Op::And, source, sign);
            result = self.binary(Op::Or, result, sign);
        }
        self.bitcast(ty, result)
    }

    /// `a`, or `other` where `a` is a NaN.
    fn replace_nan(&mut self, a: Term, other: Term) -> Term {
        let is_nan = self.fcmp(FloatCondition::Uno, a, a);
        self.select(is_nan, other, a)
    }

    fn prefer_number(&mut self, beats: FloatCondition, flags: Flags, a: Term, b: Term) -> Term {
        // A comparison with a NaN keeps `a`, so a constant there needs no second test.
        let is_constant = b.is_legal() && self.builder.graph.home(b.value()).is_none();
        let (a, b) = if is_constant { (b, a) } else { (a, b) };
        let wins = self.fcmp(beats, b, a);
        let best = self.select(wins, b, a);
        if flags.contains(Flags::NO_NANS) || self.is_vector_of_numbers(a) {
            return best;
        }
        let is_nan = self.fcmp(FloatCondition::Uno, a, a);
        self.select(is_nan, b, best)
    }

    /// Whether `term` is a constant register of floats, none of them a NaN.
    fn is_vector_of_numbers(&self, term: Term) -> bool {
        let is_number = |bits: u64| match term.ty.element() {
            Type::F32 => !f32::from_bits(bits as u32).is_nan(),
            Type::F64 => !f64::from_bits(bits).is_nan(),
            _ => false,
        };
        term.is_legal()
            && term.ty.is_vector()
            && super::vector::constant_lanes(self.builder.graph, term.value())
                .is_some_and(|lanes| lanes.iter().all(|lane| lane.is_some_and(is_number)))
    }

    fn extremum(&mut self, op: Op, flags: Flags, mut a: Term, mut b: Term) -> Term {
        let is_minimum = matches!(op, Op::Minimum | Op::MinimumNum);
        let has_nans = !flags.contains(Flags::NO_NANS);
        if has_nans && matches!(op, Op::MinimumNum | Op::MaximumNum) {
            a = self.replace_nan(a, b);
            b = self.replace_nan(b, a);
        }
        let beats = if is_minimum { FloatCondition::Olt } else { FloatCondition::Ogt };
        let wins = self.fcmp(beats, a, b);
        let mut best = self.select(wins, a, b);
        if !flags.contains(Flags::NO_SIGNED_ZEROS) {
            // Equal numbers differ at most in the sign of a zero.
            let (x, y) = (self.bitcast(a.ty.as_int(), a), self.bitcast(a.ty.as_int(), b));
            let merged = self.binary(if is_minimum { Op::Or } else { Op::And }, x, y);
            let merged = self.bitcast(a.ty, merged);
            let are_equal = self.fcmp(FloatCondition::Oeq, a, b);
            best = self.select(are_equal, merged, best);
        }
        if has_nans {
            let nan = self.binary(Op::FAdd, a, b);
            let is_nan = self.fcmp(FloatCondition::Uno, a, b);
            best = self.select(is_nan, nan, best);
        }
        best
    }

    fn convert_saturating(&mut self, op: Op, ty: Type, a: Term) -> Option<Term> {
        let is_signed = op == Op::FToSSat;
        let magnitude_bits = ty.element_bits() - u32::from(is_signed);
        let limit = self.float(a.ty, power_of_two(a.ty.float_format()?, magnitude_bits as i32));
        let (maximum, zero) = (self.low_bits(ty, magnitude_bits), self.zero(ty));
        let result = self.convert(if is_signed { Op::FToS } else { Op::FToU }, ty, a);
        let result = self.unary(Op::Freeze, result);
        let is_above = self.fcmp(FloatCondition::Oge, a, limit);
        let result = self.select(is_above, maximum, result);
        if !is_signed {
            let nothing = self.zero(a.ty);
            let is_positive = self.fcmp(FloatCondition::Ogt, a, nothing);
            return Some(self.select(is_positive, result, zero));
        }
        let (lower_limit, minimum) = (self.unary(Op::FNeg, limit), self.not(maximum));
        let is_below = self.fcmp(FloatCondition::Ole, a, lower_limit);
        let result = self.select(is_below, minimum, result);
        let is_nan = self.fcmp(FloatCondition::Uno, a, a);
        Some(self.select(is_nan, zero, result))
    }
}
