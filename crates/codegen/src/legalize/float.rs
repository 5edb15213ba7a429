//! Float arithmetic that the target lacks: in a wider format, or by the runtime library.
//!
//! The 16-bit formats are computed in `f32`, whose precision is more than twice theirs, so that
//! rounding a second time changes nothing (Figueroa, "When is Double Rounding Innocuous?").

use sedge_dag::{Flags, FloatCondition, IntCondition, Op, Type};

use super::encoding::power_of_two;
use super::{Operation, Rebuild, Term, Terms};

/// The names of a C library function for `float`, `double`, `long double` and `_Float128`.
macro_rules! library {
    ($name:literal) => {
        [concat!($name, "f"), $name, concat!($name, "l"), concat!($name, "f128")]
    };
}

impl Rebuild<'_> {
    /// Does an illegal `operation` on scalar floats of one type.
    pub(super) fn expand_float(&mut self, operation: &Operation<'_>) -> Option<Term> {
        let (op, ty) = (operation.op, operation.operand_type());
        let condition = operation.float_condition();
        if op == Op::Fcmp && matches!(condition, FloatCondition::False | FloatCondition::True) {
            return Some(self.int(Type::I1, u64::from(condition == FloatCondition::True)));
        }
        if ty.bits() == 16 && !matches!(op, Op::FNeg | Op::FAbs | Op::CopySign | Op::MulAdd) {
            return Some(self.in_wider_format(operation));
        }
        if let (Op::Fcmp, &[a, b], Type::F128) = (op, operation.operands, ty) {
            return Some(self.compare_quads(condition, a, b));
        }
        if let Some(result) = self.expand_lanewise(operation) {
            return Some(result);
        }
        let name = self.routine(op, ty)?;
        Some(self.call_pure(name, ty, operation.operands))
    }

    fn routine(&self, op: Op, ty: Type) -> Option<&'static str> {
        let names = match op {
            Op::FAdd if ty == Type::F128 => return Some("__addtf3"),
            Op::FSub if ty == Type::F128 => return Some("__subtf3"),
            Op::FMul if ty == Type::F128 => return Some("__multf3"),
            Op::FDiv if ty == Type::F128 => return Some("__divtf3"),
            Op::FRem => library!("fmod"),
            Op::Sqrt => library!("sqrt"),
            Op::Fma => library!("fma"),
            Op::Floor => library!("floor"),
            Op::Ceil => library!("ceil"),
            Op::FTrunc => library!("trunc"),
            Op::Round => library!("round"),
            Op::RoundEven => library!("roundeven"),
            Op::Rint => library!("rint"),
            Op::NearbyInt => library!("nearbyint"),
            _ => return None,
        };
        let types = [Type::F32, Type::F64, self.target.long_double(), Type::F128];
        Some(names[types.iter().position(|&known| known == ty)?])
    }

    /// Does `Floor`, `Ceil` or `FTrunc` by way of an `i64`, unless `a` is so large that it has no
    /// fraction, or is no number.
    pub fn round_by_integer(&mut self, op: Op, a: Term) -> Option<Term> {
        let format = a.ty.float_format().filter(|format| format.precision() < 64)?;
        let size = self.unary(Op::FAbs, a);
        let limit = self.float(a.ty, power_of_two(format, format.precision() as i32 - 1));
        let has_fraction = self.fcmp(FloatCondition::Olt, size, limit);
        Some(self.when(has_fraction, 0.9, a, |this| {
            let mut whole = this.convert(Op::FToS, Type::I64, a);
            if op != Op::FTrunc {
                let (condition, step) = match op {
                    Op::Floor => (FloatCondition::Ogt, Op::Sub),
                    _ => (FloatCondition::Olt, Op::Add),
                };
                let truncated = this.convert(Op::SToF, a.ty, whole);
                let is_off = this.fcmp(condition, truncated, a);
                let one = this.convert(Op::ZExt, Type::I64, is_off);
                whole = this.binary(step, whole, one);
            }
            let rounded = this.convert(Op::SToF, a.ty, whole);
            this.binary(Op::CopySign, rounded, a)
        }))
    }

    fn in_wider_format(&mut self, operation: &Operation<'_>) -> Term {
        let strict = operation.flags & Flags::STRICT;
        let wide = if operation.op == Op::Fma { Type::F64 } else { Type::F32 };
        let widen = |&operand: &Term| self.convert_flagged(Op::FExt, strict, wide, operand);
        let operands: Terms = operation.operands.iter().map(widen).collect();
        let result = match operation.op {
            Op::Fcmp => return self.perform(&operation.on(operation.ty, &operands)),
            Op::Fma => {
                let exact_product = self.binary(Op::FMul, operands[0], operands[1]);
                self.add_rounding_to_odd(exact_product, operands[2])
            }
            _ => self.perform(&operation.on(wide, &operands)),
        };
        self.convert_flagged(Op::FNarrow, strict, operation.ty, result)
    }

    /// `a + b`, fit to be rounded again. The error of the sum is found by Knuth's TwoSum.
    fn add_rounding_to_odd(&mut self, a: Term, b: Term) -> Term {
        let sum = self.binary(Op::FAdd, a, b);
        let b_share = self.binary(Op::FSub, sum, a);
        let a_share = self.binary(Op::FSub, sum, b_share);
        let (a_lost, b_lost) =
            (self.binary(Op::FSub, a, a_share), self.binary(Op::FSub, b, b_share));
        let error = self.binary(Op::FAdd, a_lost, b_lost);
        let zero = self.zero(a.ty);
        let is_inexact = self.fcmp(FloatCondition::One, error, zero);
        let outward = self.binary(Op::FMul, error, sum);
        let is_too_large = self.fcmp(FloatCondition::Olt, outward, zero);
        self.round_to_odd(sum, is_inexact, is_too_large)
    }

    /// Turns a number rounded to nearest into whichever neighbour of the exact one is odd. Rounding
    /// that to a format at least two bits shorter gives what rounding the exact number would.
    pub(super) fn round_to_odd(
        &mut self,
        near: Term,
        is_inexact: Term,
        is_too_large: Term,
    ) -> Term {
        let int = near.ty.as_int();
        let bits = self.bitcast(int, near);
        let excess = self.convert(Op::ZExt, int, is_too_large);
        let truncated = self.binary(Op::Sub, bits, excess);
        let sticky = self.convert(Op::ZExt, int, is_inexact);
        let odd = self.binary(Op::Or, truncated, sticky);
        self.bitcast(near.ty, odd)
    }

    fn compare_quads(&mut self, condition: FloatCondition, a: Term, b: Term) -> Term {
        use FloatCondition::*;
        let (name, test) = match condition {
            Oeq => ("__eqtf2", IntCondition::Eq),
            Ogt => ("__gttf2", IntCondition::Sgt),
            Oge => ("__getf2", IntCondition::Sge),
            Olt => ("__lttf2", IntCondition::Slt),
            Ole => ("__letf2", IntCondition::Sle),
            Uno => ("__unordtf2", IntCondition::Ne),
            Ueq => {
                let [unordered, equal] = [Uno, Oeq].map(|part| self.compare_quads(part, a, b));
                return self.binary(Op::Or, unordered, equal);
            }
            _ => {
                let opposite = self.compare_quads(condition.negated(), a, b);
                return self.not(opposite);
            }
        };
        let order = self.call_pure(name, Type::I32, &[a, b]);
        self.icmp_const(test, order, 0)
    }
}
