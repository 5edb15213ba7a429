//! What rules may name of the graph: operations, flags and conditions.
//!
//! The graph's crate is built with this one, so its facts are repeated here; generated code asserts
//! at compile time that the two agree.

/// An operation of the graph.
#[derive(Debug, PartialEq, Eq)]
pub struct Operation {
    /// The name in rules and dumps.
    pub name: &'static str,
    /// The variant of `Op`.
    pub variant: &'static str,
    /// The number of operands, unless the node's detail decides it.
    pub arity: Option<usize>,
    pub typing: Typing,
    pub is_commutative: bool,
}

/// How the types of a node's operands and result are related.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// All are the same.
    Same,
    /// The operands are alike, and the result has an `i1` for each lane.
    Predicate,
    /// As `Same`, but the third operand is an `i1`.
    Carry,
    /// As `Predicate`, but the third operand is an `i1`.
    CarryOut,
    /// A condition, and two operands like the result.
    Select,
    /// The operand is one lane of the result.
    Splat,
    /// The result is one lane of the first operand; any second is an index.
    Lane,
    /// A vector like the result, one lane of it, and an index.
    Insert,
    /// They are not related.
    Free,
}

macro_rules! operations {
    ($($typing:ident $arity:expr, $commutative:literal: $($variant:ident $name:literal)*;)*) => {
        pub(crate) const OPERATIONS: &[Operation] = &[$($(Operation {
            name: $name,
            variant: stringify!($variant),
            arity: $arity,
            typing: Typing::$typing,
            is_commutative: $commutative,
        },)*)*];
    };
}

operations! {
    Free Some(0), false: Undef "undef" Symbol "symbol" Slot "slot" Const "const"
        FloatConst "float_const";
    Same Some(1), false: Abs "abs" Ctpop "ctpop" Ctlz "ctlz" Cttz "cttz" Bswap "bswap"
        BitReverse "bit_reverse" Freeze "freeze" FNeg "fneg" FAbs "fabs" Sqrt "sqrt" Floor "floor"
        Ceil "ceil" FTrunc "ftrunc" Round "round" RoundEven "round_even" Rint "rint"
        NearbyInt "nearby_int";
    Same Some(2), true: Add "add" Mul "mul" UMulHigh "umul_high" SMulHigh "smul_high"
        UAverage "uaverage" And "and"
        Or "or" Xor "xor" SMin "smin" SMax "smax" UMin "umin" UMax "umax" UAddSat "uadd_sat"
        SAddSat "sadd_sat" FAdd "fadd" FMul "fmul" MinNum "min_num" MaxNum "max_num"
        Minimum "minimum" Maximum "maximum" MinimumNum "minimum_num" MaximumNum "maximum_num";
    Same Some(2), false: Sub "sub" UDiv "udiv" SDiv "sdiv" URem "urem" SRem "srem" Shl "shl"
        LShr "lshr" AShr "ashr" Rotl "rotl" Rotr "rotr" USubSat "usub_sat" SSubSat "ssub_sat"
        FSub "fsub" FDiv "fdiv" FRem "frem" CopySign "copy_sign";
    Same Some(3), true: Fma "fma" MulAdd "mul_add";
    Same Some(3), false: FunnelLeft "funnel_left" FunnelRight "funnel_right";
    Predicate Some(2), true: UAddOverflow "uadd_overflow" SAddOverflow "sadd_overflow"
        UMulOverflow "umul_overflow" SMulOverflow "smul_overflow";
    Predicate Some(2), false: USubOverflow "usub_overflow" SSubOverflow "ssub_overflow"
        Icmp "icmp" Fcmp "fcmp";
    Carry Some(3), true: AddCarry "add_carry";
    Carry Some(3), false: SubBorrow "sub_borrow";
    CarryOut Some(3), true: CarryOut "carry_out";
    CarryOut Some(3), false: BorrowOut "borrow_out";
    Select Some(3), false: Select "select";
    Free Some(1), false: ZExt "zext" SExt "sext" AnyExt "any_ext" Trunc "trunc" Bitcast "bitcast"
        FExt "fext" FNarrow "fnarrow" SToF "stof" UToF "utof" FToS "ftos" FToU "ftou"
        FToSSat "ftos_sat" FToUSat "ftou_sat" Load "load";
    Splat Some(1), false: Splat "splat";
    Lane Some(1), false: Reduce "reduce";
    Lane Some(2), false: Extract "extract";
    Insert Some(3), false: Insert "insert";
    Free Some(2), false: Store "store" Shuffle "shuffle";
    Free None, false: Target "target" Intrinsic "intrinsic";
}

/// The flags, lowest bit first: the name in rules, and the name in Rust.
pub(crate) const FLAGS: &[(&str, &str)] = &[
    ("nsw", "NSW"),
    ("nuw", "NUW"),
    ("exact", "EXACT"),
    ("disjoint", "DISJOINT"),
    ("non_negative", "NON_NEGATIVE"),
    ("non_zero", "NON_ZERO"),
    ("no_nans", "NO_NANS"),
    ("no_infinities", "NO_INFINITIES"),
    ("no_signed_zeros", "NO_SIGNED_ZEROS"),
    ("reciprocal", "RECIPROCAL"),
    ("contract", "CONTRACT"),
    ("reassociate", "REASSOCIATE"),
    ("unpredictable", "UNPREDICTABLE"),
    ("predictable", "PREDICTABLE"),
    ("signaling", "SIGNALING"),
    ("strict", "STRICT"),
];

/// The names of the conditions, by their codes.
pub(crate) const INT_CONDITIONS: &[&str] =
    &["", "eq", "ugt", "uge", "ult", "ule", "ne", "", "", "", "sgt", "sge", "slt", "sle"];
pub(crate) const FLOAT_CONDITIONS: &[&str] = &[
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult",
    "ule", "une", "true",
];

impl Operation {
    pub fn named(name: &str) -> Option<&'static Self> {
        OPERATIONS.iter().find(|operation| operation.name == name)
    }

    /// Whether the detail is a condition, so that the operands may change places if it is swapped.
    pub fn is_comparison(&self) -> bool {
        matches!(self.name, "icmp" | "fcmp")
    }

    /// Whether the first modifier gives the node's detail.
    pub(crate) fn takes_detail(&self) -> bool {
        self.is_comparison() || self.arity.is_none() || self.name == "reduce"
    }

    /// The code of the condition that `name` stands for after this operation.
    pub(crate) fn condition(&self, name: &str) -> Option<i128> {
        let names = match self.name {
            "icmp" => INT_CONDITIONS,
            "fcmp" => FLOAT_CONDITIONS,
            _ => &[],
        };
        names.iter().position(|known| *known == name).map(|code| code as i128)
    }

    /// Whether operand `position` has the type of the result.
    pub fn is_like_result(&self, position: usize) -> bool {
        match self.typing {
            Typing::Same => true,
            Typing::Carry => position < 2,
            Typing::Select => position > 0,
            Typing::Insert => position == 0,
            _ => false,
        }
    }
}

/// The bit of the flag with this name.
pub(crate) fn flag(name: &str) -> Option<u16> {
    FLAGS.iter().position(|(known, _)| *known == name).map(|position| 1 << position)
}

/// The number that the name of a flag or a condition stands for in an expression. A float
/// condition that is spelled like an integer one takes an `f` before it.
pub(crate) fn number(name: &str) -> Option<i128> {
    let code = |names: &[&str], name: &str| names.iter().position(|known| *known == name);
    let condition = code(INT_CONDITIONS, name)
        .or_else(|| code(FLOAT_CONDITIONS, name))
        .or_else(|| code(FLOAT_CONDITIONS, name.strip_prefix('f')?));
    condition.map(|code| code as i128).or(flag(name).map(i128::from))
}
