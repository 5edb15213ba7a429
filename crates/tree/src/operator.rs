//! The operators whose operands all have one type, and the conversions: a row for each.

use crate::{Type, words};

/// The types that an operator takes, one bit for each kind.
type Domain = u8;
const SCALAR_INTS: Domain = 1;
const INTS: Domain = SCALAR_INTS | 1 << 1;
const FLOATS: Domain = 1 << 2;
const CONDS: Domain = 1 << 3;
const POINTERS: Domain = 1 << 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It gives the type of its operands.
    Plain,
    /// Likewise, but on integers it may trap.
    Traps,
    /// It gives a condition, or a mask.
    Test,
}

macro_rules! operators {
    ($($variant:ident $word:literal $arity:literal $kind:ident $domain:expr;)*) => {
        words! {
            /// An operation on values that all have one type. `docs/trees.md` defines each.
            Operator { $($variant $word,)* }
        }

        impl Operator {
            const fn row(self) -> (usize, Kind, Domain) {
                match self { $(Self::$variant => ($arity, Kind::$kind, $domain),)* }
            }
        }
    };
}

operators! {
    Add "add" 2 Plain INTS | FLOATS;
    Sub "sub" 2 Plain INTS | FLOATS;
    Mul "mul" 2 Plain INTS | FLOATS;
    Neg "neg" 1 Plain INTS | FLOATS;
    Abs "abs" 1 Plain INTS | FLOATS;
    Div "div" 2 Traps SCALAR_INTS | FLOATS;
    Rem "rem" 2 Traps SCALAR_INTS | FLOATS;
    FloorDiv "floor_div" 2 Traps SCALAR_INTS;
    FloorRem "floor_rem" 2 Traps SCALAR_INTS;
    UDiv "udiv" 2 Traps SCALAR_INTS;
    URem "urem" 2 Traps SCALAR_INTS;
    AddTrap "add_trap" 2 Traps SCALAR_INTS;
    SubTrap "sub_trap" 2 Traps SCALAR_INTS;
    MulTrap "mul_trap" 2 Traps SCALAR_INTS;
    DivTrap "div_trap" 2 Traps SCALAR_INTS;
    FloorDivTrap "floor_div_trap" 2 Traps SCALAR_INTS;
    UAddTrap "uadd_trap" 2 Traps SCALAR_INTS;
    USubTrap "usub_trap" 2 Traps SCALAR_INTS;
    UMulTrap "umul_trap" 2 Traps SCALAR_INTS;
    AddOverflows "add_overflows" 2 Test SCALAR_INTS;
    SubOverflows "sub_overflows" 2 Test SCALAR_INTS;
    MulOverflows "mul_overflows" 2 Test SCALAR_INTS;
    UAddOverflows "uadd_overflows" 2 Test SCALAR_INTS;
    USubOverflows "usub_overflows" 2 Test SCALAR_INTS;
    UMulOverflows "umul_overflows" 2 Test SCALAR_INTS;
    MulHigh "mul_high" 2 Plain INTS;
    UMulHigh "umul_high" 2 Plain INTS;
    Min "min" 2 Plain INTS | FLOATS;
    Max "max" 2 Plain INTS | FLOATS;
    UMin "umin" 2 Plain INTS;
    UMax "umax" 2 Plain INTS;
    And "and" 2 Plain INTS | CONDS;
    Or "or" 2 Plain INTS | CONDS;
    Xor "xor" 2 Plain INTS | CONDS;
    Not "not" 1 Plain INTS | CONDS;
    Shl "shl" 2 Plain INTS;
    Shr "shr" 2 Plain INTS;
    UShr "ushr" 2 Plain INTS;
    Rotl "rotl" 2 Plain INTS;
    Rotr "rotr" 2 Plain INTS;
    Popcount "popcount" 1 Plain INTS;
    LeadingZeros "leading_zeros" 1 Plain INTS;
    TrailingZeros "trailing_zeros" 1 Plain INTS;
    ByteSwap "byte_swap" 1 Plain INTS;
    Sqrt "sqrt" 1 Plain FLOATS;
    Floor "floor" 1 Plain FLOATS;
    Ceil "ceil" 1 Plain FLOATS;
    RoundToZero "round_to_zero" 1 Plain FLOATS;
    Round "round" 1 Plain FLOATS;
    RoundEven "round_even" 1 Plain FLOATS;
    CopySign "copy_sign" 2 Plain FLOATS;
    Fma "fma" 3 Plain FLOATS;
    Eq "eq" 2 Test INTS | FLOATS | POINTERS | CONDS;
    Ne "ne" 2 Test INTS | FLOATS | POINTERS | CONDS;
    Lt "lt" 2 Test INTS | FLOATS | POINTERS;
    Le "le" 2 Test INTS | FLOATS | POINTERS;
    Gt "gt" 2 Test INTS | FLOATS | POINTERS;
    Ge "ge" 2 Test INTS | FLOATS | POINTERS;
    ULt "ult" 2 Test INTS | POINTERS;
    ULe "ule" 2 Test INTS | POINTERS;
    UGt "ugt" 2 Test INTS | POINTERS;
    UGe "uge" 2 Test INTS | POINTERS;
    Ordered "ordered" 2 Test FLOATS;
    Unordered "unordered" 2 Test FLOATS;
    LtOrGt "lt_or_gt" 2 Test FLOATS;
    EqOrUnordered "eq_or_unordered" 2 Test FLOATS;
    NotLt "not_lt" 2 Test FLOATS;
    NotLe "not_le" 2 Test FLOATS;
    NotGt "not_gt" 2 Test FLOATS;
    NotGe "not_ge" 2 Test FLOATS;
}

impl Operator {
    /// How many operands it takes.
    pub const fn arity(self) -> usize {
        self.row().0
    }

    pub(crate) const fn kind(self) -> Kind {
        self.row().1
    }

    /// Whether its operands may have this type.
    pub fn takes(self, ty: Type) -> bool {
        let needed = match ty {
            Type::COND => CONDS,
            _ if ty.is_pointer() => POINTERS,
            _ if ty.is_int() => SCALAR_INTS,
            _ if ty.element().is_int() => INTS,
            _ => FLOATS,
        };
        self.row().2 & needed == needed
    }
}

words! {
    /// A way to make a value of a stated type from one of another.
    Conversion {
        /// Widens, copying the sign.
        SignExtend "sext",
        /// Widens with zeros.
        ZeroExtend "zext",
        /// Keeps the low bits.
        Truncate "trunc",
        /// Narrows, and traps if the signed value changes.
        TruncateTrap "trunc_trap",
        /// Narrows, and traps if the unsigned value changes.
        UTruncateTrap "utrunc_trap",
        /// Keeps the bits.
        Bitcast "bitcast",
        /// The float nearest to a signed integer or a float.
        Float "float",
        /// The float nearest to an unsigned integer.
        UFloat "ufloat",
        /// The vector with the value in every lane.
        Splat "splat",
    }
}

words! {
    /// How a float becomes a whole number.
    Rounding {
        /// Toward zero.
        Zero "zero",
        /// Toward minus infinity.
        Down "down",
        /// Toward plus infinity.
        Up "up",
        /// To the nearest, and halves to the even one.
        Nearest "nearest",
        /// To the nearest, and halves away from zero.
        Away "away",
    }
}

words! {
    /// What a float becomes if it does not fit an integer type.
    Overflow {
        /// The nearest value that does, or zero for a NaN.
        Saturate "saturate",
        /// It fails with [`Failure::Conversion`](crate::Failure::Conversion).
        Trap "trap",
        /// Any value.
        Any "any",
    }
}

words! {
    /// A sequentially consistent update of an integer in memory, which gives the old value.
    Atomic {
        /// `(address, new)`.
        Exchange "exchange",
        /// `(address, addend)`.
        FetchAdd "fetch_add",
        /// `(address, expected, new)`.
        CompareExchange "compare_exchange",
    }
}
