//! Which vector types and operations selection takes as they are.

use sedge_dag::{Op, Type};

use crate::{Features, X64};

/// The widths in bits of the smallest and the largest vector register.
pub fn widths(target: &X64) -> Option<(u32, u32)> {
    let largest = if target.has(Features::AVX) { 256 } else { 128 };
    target.has(Features::SSE2).then_some((128, largest))
}

/// Whether the vector `ty` fills one register.
pub fn is_legal_type(target: &X64, ty: Type) -> bool {
    matches!(ty.element(), Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64)
        && widths(target)
            .is_some_and(|(smallest, largest)| [smallest, largest].contains(&ty.bits()))
}

/// Whether selection takes `op`, whose result or first operand is a legal vector.
pub fn is_legal(target: &X64, op: Op, result: Type, operand: Type) -> bool {
    use Op::*;
    let (bits, has_sse41) = (result.element_bits(), target.has(Features::SSE4_1));
    match op {
        Load | Store | Freeze | Splat | BuildVector | Shuffle | And | Or | Xor => true,
        Target | Intrinsic => true,
        Bitcast => result.is_vector() && operand.is_vector(),
        Extract | Insert => operand.bits() == 128,
        FAdd | FSub | FMul | FDiv | Sqrt | FNeg | FAbs => true,
        Fma => target.has(Features::FMA),
        Floor | Ceil | FTrunc | RoundEven | Rint | NearbyInt => has_sse41,
        SToF | FToS => bits == 32 && operand.element_bits() == 32,
        _ if !has_integers(target, result) => false,
        Add | Sub => true,
        Mul | UMulHigh | SMulHigh => bits == 16,
        UAddSat | SAddSat | USubSat | SSubSat | UAverage => bits <= 16,
        UMin | UMax => bits == 8 || bits < 64 && has_sse41,
        SMin | SMax => bits == 16 || bits < 64 && has_sse41,
        Abs => bits < 64 && target.has(Features::SSSE3),
        _ => false,
    }
}

/// Whether there is integer arithmetic on registers as wide as `ty`.
pub(super) fn has_integers(target: &X64, ty: Type) -> bool {
    ty.bits() == 128 || target.has(Features::AVX2)
}
