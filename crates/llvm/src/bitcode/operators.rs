//! The codes of operators and flags, which instructions and constant expressions share.

use super::stream::{choose, malformed};
use crate::error::Fallible;
use crate::ir::{BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Ordering, RmwOp};

pub(super) const CASTS: [CastOp; 14] = {
    use CastOp::*;
    [
        Trunc,
        ZExt,
        SExt,
        FpToUi,
        FpToSi,
        UiToFp,
        SiToFp,
        FpTrunc,
        FpExt,
        PtrToInt,
        IntToPtr,
        Bitcast,
        AddrSpaceCast,
        PtrToAddr,
    ]
};

pub(super) const FLOAT_PREDICATES: [FloatPredicate; 16] = {
    use FloatPredicate::*;
    [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True]
};

pub(super) const FIRST_INT_PREDICATE: u64 = 32;
pub(super) const INT_PREDICATES: [IntPredicate; 10] = {
    use IntPredicate::*;
    [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
};

pub(super) const ORDERINGS: [Ordering; 7] = {
    use Ordering::*;
    [NotAtomic, Unordered, Monotonic, Acquire, Release, AcquireRelease, SequentiallyConsistent]
};

pub(super) const RMW_OPS: [RmwOp; 21] = {
    use RmwOp::*;
    [
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin, UIncWrap,
        UDecWrap, USubCond, USubSat, FMaximum, FMinimum,
    ]
};

/// The operator with this code. Floats share the codes of the signed integer operators.
#[inline]
pub(super) fn binary(code: u64, is_float: bool) -> Fallible<BinaryOp> {
    use BinaryOp::*;
    let op = choose(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], code)?;
    Ok(match op {
        _ if !is_float => op,
        Add => FAdd,
        Sub => FSub,
        Mul => FMul,
        SDiv => FDiv,
        SRem => FRem,
        _ => return Err(malformed("an integer operator on floats")),
    })
}

/// `flag` if `field` is not zero.
#[inline(always)]
pub(super) fn flag_if(field: u64, flag: Flags) -> Flags {
    if field == 0 { Flags::empty() } else { flag }
}

#[inline]
pub(super) fn binary_flags(op: BinaryOp, field: u64) -> Flags {
    use BinaryOp::*;
    match op {
        Add | Sub | Mul | Shl => wrap_flags(field),
        UDiv | SDiv | LShr | AShr => flag_if(field & 1, Flags::EXACT),
        Or => flag_if(field & 1, Flags::DISJOINT),
        FAdd | FSub | FMul | FDiv | FRem => fast_math_flags(field),
        URem | SRem | And | Xor => Flags::empty(),
    }
}

#[inline]
pub(super) fn cast_flags(op: CastOp, field: u64) -> Flags {
    match op {
        CastOp::Trunc => wrap_flags(field),
        CastOp::ZExt | CastOp::UiToFp => flag_if(field & 1, Flags::NON_NEGATIVE),
        CastOp::FpTrunc | CastOp::FpExt => fast_math_flags(field),
        _ => Flags::empty(),
    }
}

#[inline]
fn wrap_flags(field: u64) -> Flags {
    flag_if(field & 1, Flags::NO_UNSIGNED_WRAP) | flag_if(field & 2, Flags::NO_SIGNED_WRAP)
}

/// The flags of a `getelementptr`.
#[inline]
pub(super) fn address_flags(field: u64) -> Flags {
    flag_if(field & 1, Flags::IN_BOUNDS)
        | flag_if(field & 3, Flags::NO_SIGNED_WRAP)
        | flag_if(field & 4, Flags::NO_UNSIGNED_WRAP)
}

/// The lowest bit once stood for all the flags, and the others are in the order of [`Flags`].
#[inline]
pub(super) fn fast_math_flags(field: u64) -> Flags {
    let each = Flags::from_bits_retain((field as u32 >> 1 & 0x7f) * Flags::NO_NANS.bits());
    each | flag_if(field & 1, Flags::FAST)
}
