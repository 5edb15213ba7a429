//! Instructions. Each has a fixed size; operands of varying number are lists in the body.

use cranelift_entity::entity_impl;

use super::{Align, AttributeList, BlockId, CallingConvention, IntRange, List, TypeId, Value};

/// One instruction.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    /// The type of the result: void if there is none.
    pub ty: TypeId,
    pub flags: Flags,
    /// One more than the index of the instruction's [`Hints`], or 0.
    pub(crate) hints: u32,
}

bitflags::bitflags! {
    /// The keywords of an instruction, and the metadata that only is there or not.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub struct Flags: u32 {
        /// `nuw`, on arithmetic, `trunc` and `getelementptr`.
        const NO_UNSIGNED_WRAP = 1;
        /// `nsw`; also `nusw` on `getelementptr`, which `inbounds` implies.
        const NO_SIGNED_WRAP = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NON_NEGATIVE = 1 << 4;
        const SAME_SIGN = 1 << 5;
        const IN_BOUNDS = 1 << 6;

        const NO_NANS = 1 << 7;
        const NO_INFINITIES = 1 << 8;
        const NO_SIGNED_ZEROS = 1 << 9;
        const ALLOW_RECIPROCAL = 1 << 10;
        const ALLOW_CONTRACT = 1 << 11;
        const APPROXIMATE_FUNCTIONS = 1 << 12;
        const ALLOW_REASSOCIATION = 1 << 13;
        const FAST = 0x7f << 7;

        const VOLATILE = 1 << 14;
        /// On `cmpxchg`.
        const WEAK = 1 << 15;
        /// `syncscope("singlethread")`. Every other scope counts as the whole system.
        const SINGLE_THREAD = 1 << 16;
        /// On `alloca`.
        const SWIFT_ERROR = 1 << 17;
        const IN_ALLOCA = 1 << 18;
        /// On `landingpad`.
        const CLEANUP = 1 << 19;
        /// On `call`. At most one of the three is set.
        const TAIL = 1 << 20;
        const MUST_TAIL = 1 << 21;
        const NO_TAIL = 1 << 22;

        // From metadata of the same names.
        const UNPREDICTABLE = 1 << 23;
        const INVARIANT_LOAD = 1 << 24;
        const NON_TEMPORAL = 1 << 25;
        const NON_NULL = 1 << 26;
        const NO_UNDEF = 1 << 27;
    }
}

/// What an instruction does, and to which operands.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    Binary {
        op: BinaryOp,
        lhs: Value,
        rhs: Value,
    },
    FNeg(Value),
    Freeze(Value),
    Cast {
        op: CastOp,
        value: Value,
    },
    ICmp {
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    },
    FCmp {
        predicate: FloatPredicate,
        lhs: Value,
        rhs: Value,
    },
    Select {
        condition: Value,
        if_true: Value,
        if_false: Value,
    },
    /// Has one entry for each edge into its block, in no particular order. Entries for the same
    /// predecessor agree.
    Phi(List<Incoming>),

    ExtractElement {
        vector: Value,
        index: Value,
    },
    InsertElement {
        vector: Value,
        element: Value,
        index: Value,
    },
    /// Each index of `mask` is a lane of `first` and `second` joined, or [`POISON_LANE`].
    ShuffleVector {
        first: Value,
        second: Value,
        mask: List<u32>,
    },
    ExtractValue {
        aggregate: Value,
        indices: List<u32>,
    },
    InsertValue {
        aggregate: Value,
        member: Value,
        indices: List<u32>,
    },

    Alloca {
        allocated: TypeId,
        count: Value,
        align: Align,
    },
    /// Indices into structures are constants, or splats of them: see
    /// [`Body::splat_int`](super::Body::splat_int).
    GetElementPtr {
        source: TypeId,
        base: Value,
        indices: List<Value>,
    },
    Load {
        address: Value,
        align: Align,
        ordering: Ordering,
    },
    Store {
        address: Value,
        value: Value,
        align: Align,
        ordering: Ordering,
    },
    AtomicRmw {
        op: RmwOp,
        address: Value,
        value: Value,
        align: Align,
        ordering: Ordering,
    },
    CmpXchg {
        address: Value,
        expected: Value,
        new: Value,
        align: Align,
        success: Ordering,
        failure: Ordering,
    },
    Fence(Ordering),
    /// The operand points to the `va_list`.
    VaArg(Value),

    Call(CallId),
    /// Each clause is a constant: a filter if its type is an array, and otherwise a catch.
    LandingPad {
        clauses: List<Value>,
    },

    Ret(Option<Value>),
    Br(BlockId),
    CondBr {
        condition: Value,
        if_true: BlockId,
        if_false: BlockId,
    },
    Switch {
        value: Value,
        default: BlockId,
        cases: List<Case>,
    },
    IndirectBr {
        address: Value,
        targets: List<BlockId>,
    },
    Invoke {
        call: CallId,
        normal: BlockId,
        unwind: BlockId,
    },
    CallBr {
        call: CallId,
        fallthrough: BlockId,
        targets: List<BlockId>,
    },
    Resume(Value),
    Unreachable,
}

impl Op {
    /// Whether the instruction ends its block.
    #[inline]
    pub fn is_terminator(&self) -> bool {
        matches!(
            self,
            Self::Ret(_)
                | Self::Br(_)
                | Self::CondBr { .. }
                | Self::Switch { .. }
                | Self::IndirectBr { .. }
                | Self::Invoke { .. }
                | Self::CallBr { .. }
                | Self::Resume(_)
                | Self::Unreachable
        )
    }

    /// The call that a `call`, `invoke` or `callbr` makes.
    #[inline]
    pub fn call(&self) -> Option<CallId> {
        match *self {
            Self::Call(call) | Self::Invoke { call, .. } | Self::CallBr { call, .. } => Some(call),
            _ => None,
        }
    }
}

/// In a shuffle mask, a lane whose value does not matter.
pub const POISON_LANE: u32 = u32::MAX;

/// The value of a phi on the edge from `block`.
#[derive(Clone, Copy, Debug)]
pub struct Incoming {
    pub value: Value,
    pub block: BlockId,
}

/// One case of a switch. Its value is an integer constant that no other case has.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub value: Value,
    pub block: BlockId,
}

/// A call of a body.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallId(u32);
entity_impl!(CallId, "call");

/// What `call`, `invoke` and `callbr` have in common.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub callee: Value,
    /// A function type, which the arguments fit. A callee may be declared with another.
    pub signature: TypeId,
    pub arguments: List<Value>,
    pub convention: CallingConvention,
    pub attributes: AttributeList,
    pub bundles: List<Bundle>,
}

/// An operand bundle.
#[derive(Clone, Copy, Debug)]
pub struct Bundle {
    pub tag: List<u8>,
    pub operands: List<Value>,
}

/// The metadata of an instruction that has a value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    /// `!range`, widened to one range.
    pub range: Option<IntRange>,
    /// `!align`: the alignment of a loaded pointer.
    pub align: Option<Align>,
    /// `!prof` branch weights: none, or one for each successor or each arm of a select.
    pub weights: List<u32>,
}

/// The metadata that says which accesses never overlap.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct AliasHints {
    /// `!tbaa`.
    pub tag: super::MetadataRef,
    /// `!alias.scope`.
    pub scopes: super::MetadataRef,
    /// `!noalias`.
    pub apart_from: super::MetadataRef,
}

/// Defines an enum whose variants each have a keyword in text.
macro_rules! keyword_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $keyword:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum $name {
            $(#[doc = concat!("`", $keyword, "`.")] $variant),*
        }

        impl $name {
            /// The keyword in text.
            pub fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => $keyword),*
                }
            }

            #[inline]
            pub(crate) fn from_keyword(keyword: &[u8]) -> Option<Self> {
                $(if keyword == $keyword.as_bytes() {
                    return Some(Self::$variant);
                })*
                None
            }
        }
    };
}

keyword_enum! {
    /// An operation on two operands of the result's type.
    BinaryOp {
        Add "add", Sub "sub", Mul "mul", UDiv "udiv", SDiv "sdiv", URem "urem", SRem "srem",
        Shl "shl", LShr "lshr", AShr "ashr", And "and", Or "or", Xor "xor",
        FAdd "fadd", FSub "fsub", FMul "fmul", FDiv "fdiv", FRem "frem",
    }
}

impl BinaryOp {
    /// Whether the operands are floats.
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FRem)
    }
}

keyword_enum! {
    /// A conversion to the result's type.
    CastOp {
        Trunc "trunc", ZExt "zext", SExt "sext",
        FpToUi "fptoui", FpToSi "fptosi", UiToFp "uitofp", SiToFp "sitofp",
        FpTrunc "fptrunc", FpExt "fpext",
        PtrToInt "ptrtoint", PtrToAddr "ptrtoaddr", IntToPtr "inttoptr",
        Bitcast "bitcast", AddrSpaceCast "addrspacecast",
    }
}

keyword_enum! {
    /// The condition of an `icmp`.
    IntPredicate {
        Eq "eq", Ne "ne", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule",
        Sgt "sgt", Sge "sge", Slt "slt", Sle "sle",
    }
}

keyword_enum! {
    /// The condition of an `fcmp`. As a number, its bits from the lowest say whether it holds for
    /// equal, greater, less and unordered operands.
    FloatPredicate {
        False "false", Oeq "oeq", Ogt "ogt", Oge "oge", Olt "olt", Ole "ole", One "one", Ord "ord",
        Uno "uno", Ueq "ueq", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Une "une", True "true",
    }
}

keyword_enum! {
    /// How an access is ordered with those of other threads.
    Ordering {
        NotAtomic "notatomic", Unordered "unordered", Monotonic "monotonic", Acquire "acquire",
        Release "release", AcquireRelease "acq_rel", SequentiallyConsistent "seq_cst",
    }
}

keyword_enum! {
    /// The operation of an `atomicrmw`.
    RmwOp {
        Xchg "xchg", Add "add", Sub "sub", And "and", Nand "nand", Or "or", Xor "xor",
        Max "max", Min "min", UMax "umax", UMin "umin",
        FAdd "fadd", FSub "fsub", FMax "fmax", FMin "fmin", FMaximum "fmaximum", FMinimum "fminimum",
        UIncWrap "uinc_wrap", UDecWrap "udec_wrap", USubCond "usub_cond", USubSat "usub_sat",
    }
}

impl RmwOp {
    /// Whether the operand is a float or a vector of floats.
    pub fn is_float(self) -> bool {
        matches!(
            self,
            Self::FAdd | Self::FSub | Self::FMax | Self::FMin | Self::FMaximum | Self::FMinimum
        )
    }
}
