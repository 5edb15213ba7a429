//! Conversions between float formats, and between floats and integers, each rounded only once.
//!
//! The runtime library is relied on up to 128 bits, and not for the brain format.

use sedge_dag::{Flags, FloatCondition, FloatFormat, IntCondition, Op, Type};

use super::encoding::{bias, exponent_position, power_of_two, stored_leading_bit};
use super::{Operation, Rebuild, Term};

/// The runtime's routines, by the operation and the types that it goes from and to.
const ROUTINES: &[(Op, Type, Type, &str)] = &[
    (Op::FExt, Type::F16, Type::F32, "__extendhfsf2"),
    (Op::FExt, Type::F32, Type::F128, "__extendsftf2"),
    (Op::FExt, Type::F64, Type::F128, "__extenddftf2"),
    (Op::FExt, Type::F80, Type::F128, "__extendxftf2"),
    (Op::FNarrow, Type::F32, Type::F16, "__truncsfhf2"),
    (Op::FNarrow, Type::F64, Type::F16, "__truncdfhf2"),
    (Op::FNarrow, Type::F80, Type::F16, "__truncxfhf2"),
    (Op::FNarrow, Type::F128, Type::F16, "__trunctfhf2"),
    (Op::FNarrow, Type::F128, Type::F32, "__trunctfsf2"),
    (Op::FNarrow, Type::F128, Type::F64, "__trunctfdf2"),
    (Op::FNarrow, Type::F128, Type::F80, "__trunctfxf2"),
    (Op::SToF, Type::I32, Type::F128, "__floatsitf"),
    (Op::SToF, Type::I64, Type::F128, "__floatditf"),
    (Op::UToF, Type::I64, Type::F128, "__floatunditf"),
    (Op::SToF, Type::I128, Type::F32, "__floattisf"),
    (Op::SToF, Type::I128, Type::F64, "__floattidf"),
    (Op::SToF, Type::I128, Type::F80, "__floattixf"),
    (Op::SToF, Type::I128, Type::F128, "__floattitf"),
    (Op::UToF, Type::I128, Type::F32, "__floatuntisf"),
    (Op::UToF, Type::I128, Type::F64, "__floatuntidf"),
    (Op::UToF, Type::I128, Type::F80, "__floatuntixf"),
    (Op::UToF, Type::I128, Type::F128, "__floatuntitf"),
    (Op::FToS, Type::F128, Type::I32, "__fixtfsi"),
    (Op::FToS, Type::F128, Type::I64, "__fixtfdi"),
    (Op::FToU, Type::F128, Type::I64, "__fixunstfdi"),
    (Op::FToS, Type::F32, Type::I128, "__fixsfti"),
    (Op::FToS, Type::F64, Type::I128, "__fixdfti"),
    (Op::FToS, Type::F80, Type::I128, "__fixxfti"),
    (Op::FToS, Type::F128, Type::I128, "__fixtfti"),
    (Op::FToU, Type::F32, Type::I128, "__fixunssfti"),
    (Op::FToU, Type::F64, Type::I128, "__fixunsdfti"),
    (Op::FToU, Type::F80, Type::I128, "__fixunsxfti"),
    (Op::FToU, Type::F128, Type::I128, "__fixunstfti"),
];

/// The next of 32, 64 and 128 bits in which to convert an integer of `bits` bits, and whether as a
/// signed number, as an unsigned one with a bit to spare can be.
fn standard_integer(bits: u32, is_signed: bool) -> (Type, bool) {
    let width = (bits + u32::from(!is_signed && bits == 32)).next_power_of_two().max(32);
    (Type::int(width), is_signed || width > bits)
}

impl Rebuild<'_> {
    /// Does an illegal scalar conversion to or from a float.
    pub(super) fn expand_conversion(&mut self, operation: &Operation<'_>) -> Option<Term> {
        let (op, to, a) = (operation.op, operation.ty, operation.operands[0]);
        let strict = operation.flags & Flags::STRICT;
        if let Some(row) = ROUTINES.iter().find(|row| (row.0, row.1, row.2) == (op, a.ty, to)) {
            return Some(self.call_pure(row.3, to, &[a]));
        }
        match op {
            Op::SToF | Op::UToF => self.int_to_float(op, operation.flags, to, a),
            Op::FExt if (a.ty, to) == (Type::BF16, Type::F32) => Some(self.widen_brain(a)),
            Op::FNarrow if to == Type::BF16 => Some(self.narrow_to_brain(a)),
            _ if a.ty.bits() == 16 && to != Type::F32 => {
                let single = self.convert_flagged(Op::FExt, strict, Type::F32, a);
                Some(self.perform(&operation.on(to, &[single])))
            }
            Op::FToS | Op::FToU => self.float_to_int(op, strict, to, a),
            _ => self.expand_lanewise(operation),
        }
    }

    fn widen_brain(&mut self, a: Term) -> Term {
        let bits = self.bitcast(Type::I16, a);
        let bits = self.convert(Op::AnyExt, Type::I32, bits);
        let bits = self.shift(Op::Shl, bits, 16);
        self.bitcast(Type::F32, bits)
    }

    fn narrow_to_brain(&mut self, a: Term) -> Term {
        let mut single = self.convert(Op::FNarrow, Type::F32, a);
        if a.ty != Type::F32 {
            let back = self.convert(Op::FExt, a.ty, single);
            let (rounded, exact) = (self.unary(Op::FAbs, back), self.unary(Op::FAbs, a));
            let is_inexact = self.fcmp(FloatCondition::One, rounded, exact);
            let is_too_large = self.fcmp(FloatCondition::Ogt, rounded, exact);
            single = self.round_to_odd(single, is_inexact, is_too_large);
        }
        // Adding just under a half, and the lowest bit that is kept, rounds ties to even.
        let bits = self.bitcast(Type::I32, single);
        let upper = self.shift(Op::LShr, bits, 16);
        let parity = self.binary_const(Op::And, upper, 1);
        let nudge = self.binary_const(Op::Add, parity, 0x7fff);
        let nudged = self.binary(Op::Add, bits, nudge);
        let rounded = self.shift(Op::LShr, nudged, 16);
        let quiet_nan = self.binary_const(Op::Or, upper, 0x40);
        let is_nan = self.fcmp(FloatCondition::Uno, single, single);
        let result = self.select(is_nan, quiet_nan, rounded);
        let result = self.convert(Op::Trunc, Type::I16, result);
        self.bitcast(Type::BF16, result)
    }

    fn int_to_float(&mut self, op: Op, flags: Flags, to: Type, a: Term) -> Option<Term> {
        let (bits, strict) = (a.ty.bits(), flags & Flags::STRICT);
        let is_signed = op == Op::SToF || flags.contains(Flags::NON_NEGATIVE);
        if to.bits() == 16 {
            // An integer that `f32` must round overflows a half anyway.
            let wider = if to == Type::F16 || bits <= 24 {
                self.convert_flagged(op, strict, Type::F32, a)
            } else if bits <= 53 {
                self.convert(op, Type::F64, a)
            } else {
                self.leading_bits_to_float(is_signed, Type::F64, a, 53)?
            };
            return Some(self.convert_flagged(Op::FNarrow, strict, to, wider));
        }
        if bits > 128 {
            return self.leading_bits_to_float(is_signed, to, a, 127);
        }
        let (standard, as_signed) = standard_integer(bits, is_signed || self.leading_zeros(a) > 0);
        let standard_op = if as_signed { Op::SToF } else { Op::UToF };
        if (standard_op, standard) != (op, a.ty) {
            let a = self.convert(if op == Op::SToF { Op::SExt } else { Op::ZExt }, standard, a);
            return Some(self.convert_flagged(standard_op, strict, to, a));
        }
        (!as_signed && bits == 64 && to.bits() <= 64).then(|| self.word_to_float(strict, to, a))
    }

    /// Converts an unsigned word by way of signed conversion.
    fn word_to_float(&mut self, strict: Flags, to: Type, a: Term) -> Term {
        if to == Type::F64 && strict.is_empty() {
            // Each half becomes the significand of a power of two, and the powers are taken away.
            let [high_power, low_power] = [84, 52].map(|e| power_of_two(FloatFormat::Double, e));
            let (high, low) =
                (self.shift(Op::LShr, a, 32), self.binary_const(Op::And, a, 0xffff_ffff));
            let [high, low] = [(high, high_power), (low, low_power)].map(|(half, power)| {
                let bits = self.binary_const(Op::Or, half, power as i64);
                self.bitcast(to, bits)
            });
            let both_powers = self.float(to, high_power | 1 << 20);
            let high = self.binary(Op::FSub, high, both_powers);
            return self.binary(Op::FAdd, high, low);
        }
        let (half, sticky) = (self.shift(Op::LShr, a, 1), self.binary_const(Op::And, a, 1));
        let half = self.binary(Op::Or, half, sticky);
        let is_large = self.icmp_const(IntCondition::Slt, a, 0);
        let small = self.select(is_large, half, a);
        let result = self.convert_flagged(Op::SToF, strict, to, small);
        self.when(is_large, 0.1, result, |this| this.binary(Op::FAdd, result, result))
    }

    /// Converts the `kept` leading bits of `a`, the last of them set if any later one is, and
    /// scales the result back up.
    fn leading_bits_to_float(
        &mut self,
        is_signed: bool,
        to: Type,
        a: Term,
        kept: u32,
    ) -> Option<Term> {
        let format = to.float_format()?;
        let magnitude = if is_signed { self.unary(Op::Abs, a) } else { a };
        let zeros = self.unary(Op::Ctlz, magnitude);
        let zeros = self.resize(Op::ZExt, Type::I64, zeros);
        let excess = self.int(Type::I64, u64::from(a.ty.bits() - kept));
        let dropped = self.binary(Op::USubSat, excess, zeros);
        let amount = self.resize(Op::ZExt, a.ty, dropped);
        let leading = self.binary(Op::LShr, magnitude, amount);
        let trailing_zeros = self.unary(Op::Cttz, magnitude);
        let is_inexact = self.icmp(IntCondition::Ult, trailing_zeros, amount);
        let short = Type::int(kept.next_power_of_two());
        let (leading, sticky) =
            (self.resize(Op::ZExt, short, leading), self.convert(Op::ZExt, short, is_inexact));
        let leading = self.binary(Op::Or, leading, sticky);
        let significand = self.convert(Op::SToF, to, leading);

        let exponent = self.binary_const(Op::UMin, dropped, bias(format).into());
        let exponent = self.binary_const(Op::Add, exponent, bias(format).into());
        let exponent = self.resize(Op::ZExt, to.as_int(), exponent);
        let exponent = self.shift(Op::Shl, exponent, exponent_position(format));
        let leading_bit = self.int(to.as_int(), stored_leading_bit(format));
        let mut scale = self.binary(Op::Or, exponent, leading_bit);
        if is_signed {
            let is_negative = self.icmp_const(IntCondition::Slt, a, 0);
            let sign = self.convert(Op::ZExt, to.as_int(), is_negative);
            let sign = self.shift(Op::Shl, sign, to.bits() - 1);
            scale = self.binary(Op::Or, scale, sign);
        }
        let scale = self.bitcast(to, scale);
        Some(self.binary(Op::FMul, significand, scale))
    }

    fn float_to_int(&mut self, op: Op, strict: Flags, to: Type, a: Term) -> Option<Term> {
        let format = a.ty.float_format()?;
        if to.bits() > 128 {
            return Some(self.shift_significand(format, to, a));
        }
        let (standard, as_signed) = standard_integer(to.bits(), op == Op::FToS);
        if standard != to {
            let standard_op = if as_signed { Op::FToS } else { Op::FToU };
            let result = self.convert_flagged(standard_op, strict, standard, a);
            return Some(self.convert(Op::Trunc, to, result));
        }
        if as_signed {
            return None;
        }
        // The top bit is taken off the float, and put back on the integer.
        let (top, zero) = (self.float(a.ty, power_of_two(format, 63)), self.zero(a.ty));
        let is_large = self.fcmp(FloatCondition::Oge, a, top);
        let taken = self.select(is_large, top, zero);
        let rest = self.flagged(Op::FSub, strict, a, taken);
        let low = self.convert_flagged(Op::FToS, strict, to, rest);
        let high = self.convert(Op::ZExt, to, is_large);
        let high = self.shift(Op::Shl, high, 63);
        Some(self.binary(Op::Xor, low, high))
    }

    /// Converts to an integer wider than any significand, by taking the float apart.
    fn shift_significand(&mut self, format: FloatFormat, to: Type, a: Term) -> Term {
        let bits = self.bitcast(a.ty.as_int(), a);
        let point = format.precision() - 1;
        let exponent = self.shift(Op::LShr, bits, exponent_position(format));
        let exponent = self.resize(Op::ZExt, Type::I64, exponent);
        let exponent = self.binary_const(Op::And, exponent, (2 * bias(format) + 1).into());
        let whole = self.int(Type::I64, bias(format) as u64 + u64::from(point));
        let [right, left] = [(whole, exponent, point + 1), (exponent, whole, to.bits() - 1)].map(
            |(from, taken, most)| {
                let amount = self.binary(Op::USubSat, from, taken);
                self.binary_const(Op::UMin, amount, most.into())
            },
        );
        let wide = self.convert(Op::AnyExt, Type::I128, bits);
        let (mask, one) = (self.low_bits(Type::I128, point), self.single_bit(Type::I128, point));
        let fraction = self.binary(Op::And, wide, mask);
        let significand = self.binary(Op::Or, fraction, one);
        let right = self.convert(Op::ZExt, Type::I128, right);
        let integer = self.binary(Op::LShr, significand, right);
        let (integer, left) =
            (self.convert(Op::ZExt, to, integer), self.convert(Op::ZExt, to, left));
        let magnitude = self.binary(Op::Shl, integer, left);
        let sign = self.sign_mask(bits);
        let sign = self.convert(Op::SExt, to, sign);
        self.negate_if(sign, magnitude)
    }
}
