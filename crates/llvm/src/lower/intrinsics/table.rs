//! Every target-independent intrinsic that Sedge compiles: its name, its [`pattern`](super::pattern)
//! and what it does.

use sedge_dag::{Flags, Op};

use super::float::FloatKind as F;
use super::integer::{IntegerKind as I, Overflow::*, Sign::*};
use super::masked::{Lanes::*, MaskedKind as M};
use super::matrix::MatrixKind as X;
use super::system::SystemKind as S;
use super::vector::VectorKind as V;

#[derive(Debug)]
pub(super) struct Row {
    pub name: &'static str,
    pub pattern: &'static str,
    pub kind: Kind,
}

/// What an intrinsic does.
#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    /// It is only a hint.
    Nothing,
    /// It gives its first argument.
    Identity,
    Constant(u8),
    /// It is this operation on its arguments.
    Node(Op),
    /// It is this conversion of its first argument to a wider or narrower type.
    Convert(Op),
    /// It truncates or zero-extends its argument.
    Resize,
    /// It compares by the predicate that its metadata names.
    IntCompare,
    FloatCompare(Flags),
    Lifetime(Op),
    /// It is whatever the target puts in its place, or else this.
    TargetOr(&'static Kind),
    Integer(I),
    Float(F),
    Vector(V),
    Masked(M),
    Matrix(X),
    System(S),
}

impl Kind {
    /// Whether each lane of the result comes from that lane of the operands alone.
    pub fn is_lanewise(self) -> bool {
        matches!(self, Self::Node(_) | Self::Integer(_) | Self::Float(_))
    }

    /// Whether its expansion starts from the nodes of all arguments.
    pub fn needs_operands(self) -> bool {
        !matches!(
            self,
            Self::Nothing | Self::Identity | Self::Lifetime(_) | Self::System(S::IsConstant)
        )
    }
}

/// The names of a routine of the C library for `float`, `double`, `long double` and `_Float128`.
macro_rules! c {
    ($name:literal) => {
        &[concat!($name, "f"), $name, concat!($name, "l"), concat!($name, "f128")]
    };
}

macro_rules! rows {
    ($($name:literal $pattern:literal $kind:expr;)*) => {{
        use Kind::*;
        &[$(Row { name: $name, pattern: $pattern, kind: $kind },)*]
    }};
}

/// The forms that had an argument for the alignment, before LLVM 22. Sorted by name.
pub(super) static OLDER_FORMS: &[Row] = rows! {
    "masked.gather" "V:qwmV" Masked(M::Load(Scattered));
    "masked.load" "V:pwmV" Masked(M::Load(Consecutive));
    "masked.scatter" ":Vqwm" Masked(M::Store(Scattered));
    "masked.store" ":Vpwm" Masked(M::Store(Consecutive));
};

/// Sorted by name.
pub(super) static INTRINSICS: &[Row] = rows! {
    "abs" "I:Ib" Integer(I::Flagged(Op::Abs, Flags::NSW));
    "acos" "F:F" Float(F::Call(c!("acos")));
    "addressofreturnaddress" "p:" System(S::Addresses(Op::ReturnAddressSlot));
    "allow.runtime.check" "b:d" Constant(1);
    "allow.ubsan.check" "b:c" Constant(1);
    "annotation" "I:I*" Identity;
    "arithmetic.fence" "F:F" Float(F::Fence);
    "asin" "F:F" Float(F::Call(c!("asin")));
    "assume" ":*" Nothing;
    "atan" "F:F" Float(F::Call(c!("atan")));
    "atan2" "F:FF" Float(F::Call(c!("atan2")));
    "bitreverse" "I:I" Node(Op::BitReverse);
    "bswap" "I:I" Integer(I::SwapBytes);
    "canonicalize" "F:F" Float(F::Canonicalize);
    "ceil" "F:F" Node(Op::Ceil);
    "clear_cache" ":pp" TargetOr(&System(S::Runtime("__clear_cache")));
    "clmul" "I:II" Integer(I::CarrylessMultiply);
    "codeview.annotation" ":*" Nothing;
    "convert.from.fp16" "F:i" Float(F::FromHalfBits);
    "convert.to.fp16" "i:F" Float(F::ToHalfBits);
    "copysign" "F:FF" Node(Op::CopySign);
    "cos" "F:F" Float(F::Call(c!("cos")));
    "cosh" "F:F" Float(F::Call(c!("cosh")));
    "ctlz" "I:Ib" Integer(I::Flagged(Op::Ctlz, Flags::NON_ZERO));
    "ctpop" "I:I" Node(Op::Ctpop);
    "cttz" "I:Ib" Integer(I::Flagged(Op::Cttz, Flags::NON_ZERO));
    "dbg.addr" ":*" Nothing;
    "dbg.assign" ":*" Nothing;
    "dbg.declare" ":*" Nothing;
    "dbg.label" ":*" Nothing;
    "dbg.value" ":*" Nothing;
    "debugtrap" ":" System(S::Addresses(Op::DebugTrap));
    "donothing" ":*" Nothing;
    "eh.typeid.for" "w:p" System(S::TypeId);
    "exp" "F:F" Float(F::Call(c!("exp")));
    "exp10" "F:F" Float(F::Call(c!("exp10")));
    "exp2" "F:F" Float(F::Call(c!("exp2")));
    "expect" "I:II" Identity;
    "expect.with.probability" "I:II?" Identity;
    "experimental.cttz.elts" "i:Wb" Vector(V::FirstSet);
    "experimental.get.vector.length" "w:iwb" Vector(V::Length);
    "experimental.memset.pattern" ":pTib" System(S::Fill);
    "experimental.noalias.scope.decl" ":*" Nothing;
    "experimental.vector.compress" "V:VmV" Masked(M::Compress);
    "experimental.vector.extract.last.active" "e:Vme" Vector(V::LastActive);
    "experimental.vector.histogram.add" ":Pim" Masked(M::Histogram(Op::Add));
    "experimental.vector.histogram.uadd.sat" ":Pim" Masked(M::Histogram(Op::UAddSat));
    "experimental.vector.histogram.umax" ":Pim" Masked(M::Histogram(Op::UMax));
    "experimental.vector.histogram.umin" ":Pim" Masked(M::Histogram(Op::UMin));
    "experimental.vector.match" "m:Wvm" Vector(V::Match);
    "experimental.vp.reverse" "V:Vmw" Masked(M::Reverse);
    "experimental.vp.splice" "V:VVwmww" Masked(M::Splice);
    "experimental.vp.strided.load" "V:pimw" Masked(M::Load(Strided));
    "experimental.vp.strided.store" ":Vpimw" Masked(M::Store(Strided));
    "experimental.widenable.condition" "b:" Constant(1);
    "fabs" "F:F" Node(Op::FAbs);
    "fake.use" ":*" Nothing;
    "floor" "F:F" Node(Op::Floor);
    "fma" "F:FFF" Node(Op::Fma);
    "fmuladd" "F:FFF" Node(Op::MulAdd);
    "fptosi.sat" "j:F" Node(Op::FToSSat);
    "fptoui.sat" "j:F" Node(Op::FToUSat);
    "frameaddress" "p:w" System(S::Frame(Op::FrameAddress));
    "frexp" "Fj:F" Float(F::Split(c!("frexp")));
    "fshl" "I:III" Integer(I::Funnel(Op::FunnelLeft, Op::Rotl));
    "fshr" "I:III" Integer(I::Funnel(Op::FunnelRight, Op::Rotr));
    "get.active.lane.mask" "u:II" Vector(V::ActiveLanes);
    "get.dynamic.area.offset" "i:" Constant(0);
    "get.fpenv" "i:" System(S::GetState("fegetenv"));
    "get.fpmode" "i:" System(S::GetState("fegetmode"));
    "invariant.end" ":*" Nothing;
    "invariant.start" "p:*" Nothing;
    "is.constant" "b:?" System(S::IsConstant);
    "is.fpclass" "m:Fw" Float(F::Classify);
    "launder.invariant.group" "P:P" Identity;
    "ldexp" "F:Fj" Float(F::Scale(c!("ldexp")));
    "lifetime.end" ":?*" Lifetime(Op::LifetimeEnd);
    "lifetime.start" ":?*" Lifetime(Op::LifetimeStart);
    "llrint" "j:F" Float(F::ToNearestInteger(c!("llrint")));
    "llround" "j:F" Float(F::ToInteger(c!("llround")));
    "load.relative" "p:pi" System(S::LoadRelative);
    "log" "F:F" Float(F::Call(c!("log")));
    "log10" "F:F" Float(F::Call(c!("log10")));
    "log2" "F:F" Float(F::Call(c!("log2")));
    "loop.dependence.raw.mask" "W:ppi" Vector(V::ReadAfterWrite);
    "loop.dependence.war.mask" "W:ppi" Vector(V::WriteAfterRead);
    "lrint" "j:F" Float(F::ToNearestInteger(c!("lrint")));
    "lround" "j:F" Float(F::ToInteger(c!("lround")));
    "masked.compressstore" ":Vpm" Masked(M::Store(Packed));
    "masked.expandload" "V:pmV" Masked(M::Load(Packed));
    "masked.gather" "V:qmV" Masked(M::Load(Scattered));
    "masked.load" "V:pmV" Masked(M::Load(Consecutive));
    "masked.scatter" ":Vqm" Masked(M::Store(Scattered));
    "masked.store" ":Vpm" Masked(M::Store(Consecutive));
    "matrix.column.major.load" "V:pibww" Matrix(X::Load);
    "matrix.column.major.store" ":Vpibww" Matrix(X::Store);
    "matrix.multiply" "V:vvwww" Matrix(X::Multiply);
    "matrix.transpose" "V:Vww" Matrix(X::Transpose);
    "maximum" "F:FF" Node(Op::Maximum);
    "maximumnum" "F:FF" Node(Op::MaximumNum);
    "maxnum" "F:FF" Node(Op::MaxNum);
    "memcpy" ":ppib" System(S::Bulk(Op::MemCopy));
    "memcpy.element.unordered.atomic" ":ppiw" System(S::AtomicCopy);
    "memcpy.inline" ":ppib" System(S::InlineBulk(Op::MemCopy));
    "memmove" ":ppib" System(S::Bulk(Op::MemMove));
    "memmove.element.unordered.atomic" ":ppiw" System(S::AtomicCopy);
    "memset" ":pcib" System(S::Bulk(Op::MemSet));
    "memset.element.unordered.atomic" ":pciw" System(S::AtomicFill);
    "memset.inline" ":pcib" System(S::InlineBulk(Op::MemSet));
    "minimum" "F:FF" Node(Op::Minimum);
    "minimumnum" "F:FF" Node(Op::MinimumNum);
    "minnum" "F:FF" Node(Op::MinNum);
    "modf" "FF:F" Float(F::Split(c!("modf")));
    "nearbyint" "F:F" Node(Op::NearbyInt);
    "objectsize" "i:pbbb" System(S::ObjectSize);
    "pcmarker" ":*" Nothing;
    "pow" "F:FF" Float(F::Call(c!("pow")));
    "powi" "F:Fi" Float(F::IntegerPower);
    "prefetch" ":pwww" System(S::Prefetch);
    "pseudoprobe" ":*" Nothing;
    "ptr.annotation" "P:P*" Identity;
    "ptrmask" "P:Pj" Integer(I::MaskPointer);
    "read_register" "i:d" System(S::ReadRegister);
    "read_volatile_register" "i:d" System(S::ReadRegister);
    "readsteadycounter" "i:" TargetOr(&Constant(0));
    "reset.fpenv" ":" System(S::SetState("fesetenv"));
    "reset.fpmode" ":" System(S::SetState("fesetmode"));
    "returnaddress" "p:w" System(S::Frame(Op::ReturnAddress));
    "rint" "F:F" Node(Op::Rint);
    "round" "F:F" Node(Op::Round);
    "roundeven" "F:F" Node(Op::RoundEven);
    "sadd.sat" "I:II" Node(Op::SAddSat);
    "sadd.with.overflow" "Im:II" Integer(I::Overflow(Op::Add, Op::SAddOverflow));
    "scmp" "j:II" Integer(I::Compare(Signed));
    "sdiv.fix" "I:IIw" Integer(I::FixedDivide(Signed, Wrap));
    "sdiv.fix.sat" "I:IIw" Integer(I::FixedDivide(Signed, Clamp));
    "set.fpenv" ":i" System(S::SetState("fesetenv"));
    "set.fpmode" ":i" System(S::SetState("fesetmode"));
    "sideeffect" ":*" Nothing;
    "sin" "F:F" Float(F::Call(c!("sin")));
    "sincos" "FF:F" Float(F::SineAndCosine(c!("sincos")));
    "sincospi" "FF:F" Float(F::Both(c!("sinpi"), c!("cospi")));
    "sinh" "F:F" Float(F::Call(c!("sinh")));
    "smax" "I:II" Node(Op::SMax);
    "smin" "I:II" Node(Op::SMin);
    "smul.fix" "I:IIw" Integer(I::FixedMultiply(Signed, Wrap));
    "smul.fix.sat" "I:IIw" Integer(I::FixedMultiply(Signed, Clamp));
    "smul.with.overflow" "Im:II" Integer(I::Overflow(Op::Mul, Op::SMulOverflow));
    "sqrt" "F:F" Node(Op::Sqrt);
    "ssa.copy" "T:T" Identity;
    "sshl.sat" "I:II" Integer(I::SaturatingShift(Signed));
    "ssub.sat" "I:II" Node(Op::SSubSat);
    "ssub.with.overflow" "Im:II" Integer(I::Overflow(Op::Sub, Op::SSubOverflow));
    "stackaddress" "p:" System(S::Addresses(Op::StackSave));
    "stackprotector" ":pp" System(S::StoreGuard);
    "stackrestore" ":p" System(S::Addresses(Op::StackRestore));
    "stacksave" "p:" System(S::Addresses(Op::StackSave));
    "stepvector" "W:" Vector(V::Steps);
    "strip.invariant.group" "P:P" Identity;
    "tan" "F:F" Float(F::Call(c!("tan")));
    "tanh" "F:F" Float(F::Call(c!("tanh")));
    "thread.pointer" "p:" System(S::Addresses(Op::ThreadPointer));
    "threadlocal.address" "P:P" Identity;
    "trap" ":" System(S::Trap);
    "trunc" "F:F" Node(Op::FTrunc);
    "uadd.sat" "I:II" Node(Op::UAddSat);
    "uadd.with.overflow" "Im:II" Integer(I::Overflow(Op::Add, Op::UAddOverflow));
    "ubsantrap" ":c" System(S::Trap);
    "ucmp" "j:II" Integer(I::Compare(Unsigned));
    "udiv.fix" "I:IIw" Integer(I::FixedDivide(Unsigned, Wrap));
    "udiv.fix.sat" "I:IIw" Integer(I::FixedDivide(Unsigned, Clamp));
    "umax" "I:II" Node(Op::UMax);
    "umin" "I:II" Node(Op::UMin);
    "umul.fix" "I:IIw" Integer(I::FixedMultiply(Unsigned, Wrap));
    "umul.fix.sat" "I:IIw" Integer(I::FixedMultiply(Unsigned, Clamp));
    "umul.with.overflow" "Im:II" Integer(I::Overflow(Op::Mul, Op::UMulOverflow));
    "ushl.sat" "I:II" Integer(I::SaturatingShift(Unsigned));
    "usub.sat" "I:II" Node(Op::USubSat);
    "usub.with.overflow" "Im:II" Integer(I::Overflow(Op::Sub, Op::USubOverflow));
    "va_copy" ":pp" System(S::Addresses(Op::VaCopy));
    "va_end" ":*" Nothing;
    "va_start" ":p" System(S::Addresses(Op::VaStart));
    "var.annotation" ":*" Nothing;
    "vector.deinterleave2" "VV:v" Vector(V::Deinterleave);
    "vector.deinterleave3" "VVV:v" Vector(V::Deinterleave);
    "vector.deinterleave4" "VVVV:v" Vector(V::Deinterleave);
    "vector.deinterleave5" "VVVVV:v" Vector(V::Deinterleave);
    "vector.deinterleave6" "VVVVVV:v" Vector(V::Deinterleave);
    "vector.deinterleave7" "VVVVVVV:v" Vector(V::Deinterleave);
    "vector.deinterleave8" "VVVVVVVV:v" Vector(V::Deinterleave);
    "vector.extract" "v:Vi" Vector(V::Extract);
    "vector.insert" "V:Vvi" Vector(V::Insert);
    "vector.interleave2" "v:VV" Vector(V::Interleave);
    "vector.interleave3" "v:VVV" Vector(V::Interleave);
    "vector.interleave4" "v:VVVV" Vector(V::Interleave);
    "vector.interleave5" "v:VVVVV" Vector(V::Interleave);
    "vector.interleave6" "v:VVVVVV" Vector(V::Interleave);
    "vector.interleave7" "v:VVVVVVV" Vector(V::Interleave);
    "vector.interleave8" "v:VVVVVVVV" Vector(V::Interleave);
    "vector.partial.reduce.add" "W:Wv" Vector(V::ReducePartly(Op::Add));
    "vector.partial.reduce.fadd" "X:Xv" Vector(V::ReducePartly(Op::FAdd));
    "vector.reduce.add" "e:W" Vector(V::Reduce(Op::Add));
    "vector.reduce.and" "e:W" Vector(V::Reduce(Op::And));
    "vector.reduce.fadd" "e:eX" Vector(V::ReduceFrom(Op::FAdd));
    "vector.reduce.fmax" "e:X" Vector(V::Reduce(Op::MaxNum));
    "vector.reduce.fmaximum" "e:X" Vector(V::Reduce(Op::Maximum));
    "vector.reduce.fmin" "e:X" Vector(V::Reduce(Op::MinNum));
    "vector.reduce.fminimum" "e:X" Vector(V::Reduce(Op::Minimum));
    "vector.reduce.fmul" "e:eX" Vector(V::ReduceFrom(Op::FMul));
    "vector.reduce.mul" "e:W" Vector(V::Reduce(Op::Mul));
    "vector.reduce.or" "e:W" Vector(V::Reduce(Op::Or));
    "vector.reduce.smax" "e:W" Vector(V::Reduce(Op::SMax));
    "vector.reduce.smin" "e:W" Vector(V::Reduce(Op::SMin));
    "vector.reduce.umax" "e:W" Vector(V::Reduce(Op::UMax));
    "vector.reduce.umin" "e:W" Vector(V::Reduce(Op::UMin));
    "vector.reduce.xor" "e:W" Vector(V::Reduce(Op::Xor));
    "vector.reverse" "V:V" Vector(V::Reverse);
    "vector.splice" "V:VVw" Vector(V::Splice);
    "vector.splice.left" "V:VVw" Vector(V::Splice);
    "vector.splice.right" "V:VVw" Vector(V::SpliceRight);
    "vp.cttz.elts" "i:Wbmw" Vector(V::FirstSet);
    "vp.gather" "V:qmw" Masked(M::Load(Scattered));
    "vp.load" "V:pmw" Masked(M::Load(Consecutive));
    "vp.load.ff" "Vw:pmw" Masked(M::LoadFirst);
    "vp.merge" "V:mVVw" Vector(V::Merge);
    "vp.reduce.add" "e:eWmw" Vector(V::ReduceActive(Op::Add));
    "vp.reduce.and" "e:eWmw" Vector(V::ReduceActive(Op::And));
    "vp.reduce.fadd" "e:eXmw" Vector(V::ReduceActive(Op::FAdd));
    "vp.reduce.fmax" "e:eXmw" Vector(V::ReduceActive(Op::MaxNum));
    "vp.reduce.fmaximum" "e:eXmw" Vector(V::ReduceActive(Op::Maximum));
    "vp.reduce.fmin" "e:eXmw" Vector(V::ReduceActive(Op::MinNum));
    "vp.reduce.fminimum" "e:eXmw" Vector(V::ReduceActive(Op::Minimum));
    "vp.reduce.fmul" "e:eXmw" Vector(V::ReduceActive(Op::FMul));
    "vp.reduce.mul" "e:eWmw" Vector(V::ReduceActive(Op::Mul));
    "vp.reduce.or" "e:eWmw" Vector(V::ReduceActive(Op::Or));
    "vp.reduce.smax" "e:eWmw" Vector(V::ReduceActive(Op::SMax));
    "vp.reduce.smin" "e:eWmw" Vector(V::ReduceActive(Op::SMin));
    "vp.reduce.umax" "e:eWmw" Vector(V::ReduceActive(Op::UMax));
    "vp.reduce.umin" "e:eWmw" Vector(V::ReduceActive(Op::UMin));
    "vp.reduce.xor" "e:eWmw" Vector(V::ReduceActive(Op::Xor));
    "vp.scatter" ":Vqmw" Masked(M::Store(Scattered));
    "vp.select" "V:mVVw" Vector(V::Select);
    "vp.store" ":Vpmw" Masked(M::Store(Consecutive));
    "vp.trunc" "j:Wmw" Convert(Op::Trunc);
    "vscale" "i:" Constant(1);
    "write_register" ":di" System(S::WriteRegister);
};

/// The instructions that have predicated or constrained forms, sorted by name.
pub(super) static OPERATORS: &[Row] = rows! {
    "add" "I:II" Node(Op::Add);
    "and" "I:II" Node(Op::And);
    "ashr" "I:II" Node(Op::AShr);
    "fadd" "F:FF" Node(Op::FAdd);
    "fcmp" "m:FFd" FloatCompare(Flags::empty());
    "fcmps" "m:FFd" FloatCompare(Flags::SIGNALING);
    "fdiv" "F:FF" Node(Op::FDiv);
    "fmul" "F:FF" Node(Op::FMul);
    "fneg" "F:F" Node(Op::FNeg);
    "fpext" "g:F" Convert(Op::FExt);
    "fptosi" "j:F" Node(Op::FToS);
    "fptoui" "j:F" Node(Op::FToU);
    "fptrunc" "g:F" Convert(Op::FNarrow);
    "frem" "F:FF" Node(Op::FRem);
    "fsub" "F:FF" Node(Op::FSub);
    "icmp" "m:TTd" IntCompare;
    "inttoptr" "q:I" Resize;
    "lshr" "I:II" Node(Op::LShr);
    "mul" "I:II" Node(Op::Mul);
    "or" "I:II" Node(Op::Or);
    "ptrtoint" "j:P" Resize;
    "roundtozero" "F:F" Node(Op::FTrunc);
    "sdiv" "I:II" Node(Op::SDiv);
    "sext" "j:I" Convert(Op::SExt);
    "shl" "I:II" Node(Op::Shl);
    "sitofp" "F:j" Node(Op::SToF);
    "srem" "I:II" Node(Op::SRem);
    "sub" "I:II" Node(Op::Sub);
    "udiv" "I:II" Node(Op::UDiv);
    "uitofp" "F:j" Node(Op::UToF);
    "urem" "I:II" Node(Op::URem);
    "xor" "I:II" Node(Op::Xor);
    "zext" "j:I" Convert(Op::ZExt);
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_sorted_and_distinct() {
        for rows in [OLDER_FORMS, INTRINSICS, OPERATORS] {
            assert!(rows.is_sorted_by(|a, b| a.name < b.name));
        }
    }
}
