//! Intrinsics on integers that are more than one node.

use sedge_dag::{Flags, IntCondition, Op, Result, Type, Value};
use smallvec::smallvec;

use super::Use;
use crate::lower::aggregates::Parts;
use crate::lower::function::Lowering;
use crate::lower::invalid;
use crate::lower::values::with_width;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    fn choose<T>(self, signed: T, unsigned: T) -> T {
        if self == Self::Signed { signed } else { unsigned }
    }
}

/// What becomes of a result that does not fit.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Overflow {
    Wrap,
    Clamp,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum IntegerKind {
    /// An operation on one operand, which has the flag if the second argument is true.
    Flagged(Op, Flags),
    /// An operation, and the test of whether it overflows.
    Overflow(Op, Op),
    /// A funnel shift, and the rotation that it is if both halves are the same.
    Funnel(Op, Op),
    SwapBytes,
    /// Gives -1, 0 or 1.
    Compare(Sign),
    SaturatingShift(Sign),
    FixedMultiply(Sign, Overflow),
    FixedDivide(Sign, Overflow),
    CarrylessMultiply,
    MaskPointer,
}

impl Lowering<'_> {
    pub(super) fn integer_intrinsic(&mut self, kind: IntegerKind, call: &Use<'_>) -> Result<Parts> {
        let &Use { operands, ty, .. } = call;
        let (a, b) = (operands[0], operands[operands.len().min(2) - 1]);
        let builder = &mut self.builder;
        Ok(smallvec![match kind {
            IntegerKind::Overflow(op, test) =>
                return Ok(smallvec![builder.binary(op, a, b), builder.predicate(test, operands)]),
            IntegerKind::Flagged(op, flag) => {
                let flags = if self.immediate(call, 1)? == 0 { Flags::empty() } else { flag };
                self.apply(op, &[a], flags)
            }
            IntegerKind::Funnel(_, rotation) if a == b => builder.binary(rotation, a, operands[2]),
            IntegerKind::Funnel(shift, _) => builder.ternary(shift, a, b, operands[2]),
            IntegerKind::SwapBytes if ty.element_bits().is_multiple_of(16) =>
                builder.unary(Op::Bswap, a),
            IntegerKind::SwapBytes =>
                return Err(invalid("`llvm.bswap` needs an even number of bytes")),
            IntegerKind::Compare(sign) => {
                let above = sign.choose(IntCondition::Sgt, IntCondition::Ugt);
                let [greater, less] = [above, above.swapped()].map(|condition| {
                    let holds = builder.icmp(condition, a, b);
                    builder.resize(Op::ZExt, ty.with_element(Type::I8), holds)
                });
                let difference = builder.binary(Op::Sub, greater, less);
                builder.resize(Op::SExt, ty, difference)
            }
            IntegerKind::SaturatingShift(sign) => self.saturating_shift(sign, a, b),
            IntegerKind::FixedMultiply(sign, overflow) =>
                self.fixed_point(Op::Mul, sign, overflow, call)?,
            IntegerKind::FixedDivide(sign, overflow) =>
                self.fixed_point(sign.choose(Op::SDiv, Op::UDiv), sign, overflow, call)?,
            IntegerKind::CarrylessMultiply => self.carryless_multiply(a, b)?,
            IntegerKind::MaskPointer => {
                // A narrow mask leaves the upper bits as they are.
                let cleared = builder.not(b);
                let cleared = builder.resize(Op::ZExt, ty, cleared);
                let kept = builder.not(cleared);
                builder.binary(Op::And, a, kept)
            }
        }])
    }

    /// The greatest number of `bits` bits, as a `ty`.
    fn greatest(&mut self, ty: Type, bits: u32, sign: Sign) -> Value {
        let ones = self.builder.signed_int(ty, -1);
        match ty.element_bits() - bits + sign.choose(1, 0) {
            unused if unused == ty.element_bits() => self.builder.zero(ty),
            unused => self.builder.binary_const(Op::LShr, ones, unused.into()),
        }
    }

    fn saturating_shift(&mut self, sign: Sign, value: Value, amount: Value) -> Value {
        let ty = self.builder.ty(value);
        let mut limit = self.greatest(ty, ty.element_bits(), sign);
        let builder = &mut self.builder;
        if sign == Sign::Signed {
            let negative = builder.binary_const(Op::AShr, value, i64::from(ty.element_bits()) - 1);
            limit = builder.binary(Op::Xor, limit, negative);
        }
        let shifted = builder.binary(Op::Shl, value, amount);
        let restored = builder.binary(sign.choose(Op::AShr, Op::LShr), shifted, amount);
        let fits = builder.icmp(IntCondition::Eq, restored, value);
        builder.select(fits, shifted, limit)
    }

    /// Multiplies or divides at twice the width, rounding down.
    fn fixed_point(
        &mut self,
        op: Op,
        sign: Sign,
        overflow: Overflow,
        call: &Use<'_>,
    ) -> Result<Value> {
        let (bits, scale) = (call.ty.element_bits(), self.immediate(call, 2)?);
        if scale + sign.choose(1, 0) > bits.into() {
            return Err(invalid(format_args!("the scale of `llvm.{}` is too large", call.name)));
        }
        let wide = with_width(call.ty, 2 * bits)?;
        let greatest = self.greatest(wide, bits, sign);
        let builder = &mut self.builder;
        let [a, b] = [0, 1].map(|index| {
            builder.convert(sign.choose(Op::SExt, Op::ZExt), wide, call.operands[index])
        });
        let mut result;
        if op == Op::Mul {
            result = builder.binary(op, a, b);
            result = builder.binary_const(sign.choose(Op::AShr, Op::LShr), result, scale as i64);
        } else {
            let dividend = builder.binary_const(Op::Shl, a, scale as i64);
            result = builder.binary(op, dividend, b);
            if sign == Sign::Signed {
                let (product, signs) =
                    (builder.binary(Op::Mul, result, b), builder.binary(Op::Xor, a, b));
                let inexact = builder.icmp(IntCondition::Ne, product, dividend);
                let negative = builder.icmp_const(IntCondition::Slt, signs, 0);
                let rounded_up = builder.binary(Op::And, inexact, negative);
                let correction = builder.convert(Op::ZExt, wide, rounded_up);
                result = builder.binary(Op::Sub, result, correction);
            }
        }
        if overflow == Overflow::Clamp {
            result = builder.binary(sign.choose(Op::SMin, Op::UMin), result, greatest);
            if sign == Sign::Signed {
                let least = builder.not(greatest);
                result = builder.binary(Op::SMax, result, least);
            }
        }
        Ok(builder.convert(Op::Trunc, call.ty, result))
    }

    fn carryless_multiply(&mut self, a: Value, b: Value) -> Result<Value> {
        let builder = &mut self.builder;
        let ty = builder.ty(a);
        let (mut product, one) = (builder.zero(ty), builder.int(ty, 1));
        for position in 0..ty.element_bits() {
            let bit = builder.binary_const(Op::Shl, one, position.into());
            let bit = builder.binary(Op::And, b, bit);
            let term = builder.binary(Op::Mul, a, bit);
            product = builder.binary(Op::Xor, product, term);
            builder.graph.check_growth()?;
        }
        Ok(product)
    }
}
