//! The operations of the graph, each described once.
//!
//! Arithmetic works on scalars and, lane by lane, on vectors. Unless its row says otherwise, an
//! operation's operands have the type of its result. `detail` is [`Node::detail`](crate::Node).

bitflags::bitflags! {
    /// Promises about a node. If one is broken, the result is poison.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// No signed wrap.
        const NSW = 1;
        /// No unsigned wrap.
        const NUW = 1 << 1;
        /// A division or right shift drops only zeros.
        const EXACT = 1 << 2;
        /// The operands of an `or` have no bit in common.
        const DISJOINT = 1 << 3;
        /// The operand of an extension or conversion is not negative.
        const NON_NEGATIVE = 1 << 4;
        /// The operand of a count of leading or trailing zeros is not zero.
        const NON_ZERO = 1 << 5;
        const NO_NANS = 1 << 6;
        const NO_INFINITIES = 1 << 7;
        const NO_SIGNED_ZEROS = 1 << 8;
        const RECIPROCAL = 1 << 9;
        const CONTRACT = 1 << 10;
        const REASSOCIATE = 1 << 11;
        /// A hint that a branch or select is hard to predict.
        const UNPREDICTABLE = 1 << 12;
        /// A hint that a select nearly always goes one way.
        const PREDICTABLE = 1 << 13;
        /// A strict comparison that raises "invalid" on quiet NaNs too.
        const SIGNALING = 1 << 14;
        /// Not a promise but a demand: the node is an effect, to be neither folded, shared, moved
        /// nor dropped. Marks constrained floating point, and intrinsics that are not pure.
        const STRICT = 1 << 15;
    }
}

impl Flags {
    /// Both promises not to wrap.
    pub const NO_WRAP: Self = Self::NSW.union(Self::NUW);
}

const PURE: u8 = 0;
const COMMUTATIVE: u8 = 1;
/// Belongs to no block, and is made wherever it is used.
const PLACELESS: u8 = 1 << 1;
/// Depends on where it stands, so it is never shared; but it is dropped if unused.
const PINNED: u8 = 1 << 2;
/// Is kept even if unused.
const EFFECT: u8 = 1 << 3 | PINNED;
const TERMINATOR: u8 = 1 << 4 | EFFECT;

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal $properties:expr;)*) => {
        /// What a node does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Op { $($(#[$doc])* $op,)* }

        impl Op {
            /// Every operation, in the order of the discriminants.
            pub const ALL: &[Op] = &[$(Op::$op,)*];

            /// The name in dumps and rules.
            pub const fn name(self) -> &'static str {
                match self { $(Op::$op => $name,)* }
            }

            #[inline]
            const fn has(self, property: u8) -> bool {
                const PROPERTIES: &[u8] = &[$($properties,)*];
                PROPERTIES[self as usize] & property == property
            }
        }
    };
}

operations! {
    /// An integer of at most 64 bits, zero-extended in [`Node::bits`](crate::Node::bits).
    Const "const" PLACELESS;
    /// A wider integer; see [`Graph::wide_constant`](crate::Graph::wide_constant).
    WideConst "wide_const" PLACELESS;
    /// A float; see [`Node::float_bits`](crate::Node::float_bits).
    FloatConst "float_const" PLACELESS;
    /// Any value, perhaps another at each use. It does not spread as poison does.
    Undef "undef" PLACELESS;
    /// The address of the [`Symbol`](crate::Symbol) `detail`, plus `bits`.
    Symbol "symbol" PLACELESS;
    /// The address of the runtime routine or variable `Graph::runtime_names[detail]`.
    Runtime "runtime" PLACELESS;
    /// The address of the stack [`Slot`](crate::Slot) `detail`, plus `bits`.
    Slot "slot" PLACELESS;

    /// The function's parameter `detail`. These open the entry block.
    Argument "argument" PINNED;
    /// The block's parameter `detail`. These open their block.
    Param "param" PINNED;
    /// `(node)`: result `detail` of a node that has several. These follow that node at once, or
    /// open a successor if it is a terminator.
    Project "project" PINNED;
    /// What the [`Variable`](crate::Variable) `detail` holds. No finished graph has one.
    ReadVariable "read_variable" PINNED;
    /// `(value)`: likewise.
    WriteVariable "write_variable" EFFECT;

    Add "add" COMMUTATIVE;
    Sub "sub" PURE;
    Mul "mul" COMMUTATIVE;
    /// The upper half of the double-width unsigned product.
    UMulHigh "umul_high" COMMUTATIVE;
    SMulHigh "smul_high" COMMUTATIVE;
    /// Division by zero and signed overflow are undefined, so a division may trap.
    UDiv "udiv" PURE;
    SDiv "sdiv" PURE;
    URem "urem" PURE;
    SRem "srem" PURE;
    And "and" COMMUTATIVE;
    Or "or" COMMUTATIVE;
    Xor "xor" COMMUTATIVE;
    /// A shift by the width or more is poison.
    Shl "shl" PURE;
    LShr "lshr" PURE;
    AShr "ashr" PURE;
    /// The amount of a rotation or funnel shift is taken modulo the width.
    Rotl "rotl" PURE;
    Rotr "rotr" PURE;
    /// `(high, low, amount)`: the upper half of the pair, shifted left.
    FunnelLeft "funnel_left" PURE;
    /// `(high, low, amount)`: the lower half of the pair, shifted right.
    FunnelRight "funnel_right" PURE;
    SMin "smin" COMMUTATIVE;
    SMax "smax" COMMUTATIVE;
    UMin "umin" COMMUTATIVE;
    UMax "umax" COMMUTATIVE;
    /// Half of the unsigned sum, which does not wrap, rounded up.
    UAverage "uaverage" COMMUTATIVE;
    /// The minimum stays itself, unless `NSW`.
    Abs "abs" PURE;
    Ctpop "ctpop" PURE;
    /// The width for zero, unless `NON_ZERO`.
    Ctlz "ctlz" PURE;
    Cttz "cttz" PURE;
    Bswap "bswap" PURE;
    BitReverse "bit_reverse" PURE;
    UAddSat "uadd_sat" COMMUTATIVE;
    SAddSat "sadd_sat" COMMUTATIVE;
    USubSat "usub_sat" PURE;
    SSubSat "ssub_sat" PURE;
    /// `(a, b) -> i1`: whether the operation wraps. The wrapped result is a node of its own.
    UAddOverflow "uadd_overflow" COMMUTATIVE;
    SAddOverflow "sadd_overflow" COMMUTATIVE;
    USubOverflow "usub_overflow" PURE;
    SSubOverflow "ssub_overflow" PURE;
    UMulOverflow "umul_overflow" COMMUTATIVE;
    SMulOverflow "smul_overflow" COMMUTATIVE;
    /// `(a, b, carry: i1)`: `a + b + carry`.
    AddCarry "add_carry" COMMUTATIVE;
    /// `(a, b, carry: i1) -> i1`: the carry out of that sum.
    CarryOut "carry_out" COMMUTATIVE;
    /// `(a, b, borrow: i1)`: `a - b - borrow`.
    SubBorrow "sub_borrow" PURE;
    /// `(a, b, borrow: i1) -> i1`: the borrow out of that difference.
    BorrowOut "borrow_out" PURE;
    /// `(a, b) -> i1`: the [`IntCondition`](crate::IntCondition) `detail`.
    Icmp "icmp" PURE;
    /// `(condition, if_true, if_false)`: the condition is one `i1`, or one for each lane.
    Select "select" PURE;
    /// The operand, or some fixed value if that is poison or undefined.
    Freeze "freeze" PURE;

    ZExt "zext" PURE;
    SExt "sext" PURE;
    /// An extension whose new bits hold anything.
    AnyExt "any_ext" PURE;
    Trunc "trunc" PURE;
    /// The same bits as another type; lane zero is lowest.
    Bitcast "bitcast" PURE;
    FExt "fext" PURE;
    FNarrow "fnarrow" PURE;
    SToF "stof" PURE;
    UToF "utof" PURE;
    /// Rounds toward zero; a result that does not fit is poison.
    FToS "ftos" PURE;
    FToU "ftou" PURE;
    /// Rounds toward zero and clamps; NaN gives zero.
    FToSSat "ftos_sat" PURE;
    FToUSat "ftou_sat" PURE;

    FAdd "fadd" COMMUTATIVE;
    FSub "fsub" PURE;
    FMul "fmul" COMMUTATIVE;
    FDiv "fdiv" PURE;
    FRem "frem" PURE;
    FNeg "fneg" PURE;
    FAbs "fabs" PURE;
    /// `(magnitude, sign)`.
    CopySign "copy_sign" PURE;
    Sqrt "sqrt" PURE;
    /// `a * b + c`, rounded once.
    Fma "fma" COMMUTATIVE;
    /// `a * b + c`, rounded once or twice, whichever is faster.
    MulAdd "mul_add" COMMUTATIVE;
    /// Prefers a number to a NaN; zeros are not ordered.
    MinNum "min_num" COMMUTATIVE;
    MaxNum "max_num" COMMUTATIVE;
    /// Prefers a NaN to a number; -0 is below +0.
    Minimum "minimum" COMMUTATIVE;
    Maximum "maximum" COMMUTATIVE;
    /// Prefers a number to a NaN; -0 is below +0.
    MinimumNum "minimum_num" COMMUTATIVE;
    MaximumNum "maximum_num" COMMUTATIVE;
    Floor "floor" PURE;
    Ceil "ceil" PURE;
    FTrunc "ftrunc" PURE;
    /// To the nearest integer, halves away from zero.
    Round "round" PURE;
    RoundEven "round_even" PURE;
    /// To an integer in the current rounding mode, raising "inexact".
    Rint "rint" PURE;
    NearbyInt "nearby_int" PURE;
    /// `(a, b) -> i1`: the [`FloatCondition`](crate::FloatCondition) `detail`.
    Fcmp "fcmp" PURE;

    /// `(element)`: that in every lane. A splat of a constant is placeless.
    Splat "splat" PURE;
    /// `(elements…)`. A vector of constants is placeless.
    BuildVector "build_vector" PURE;
    /// `(vector, index: i64)`: an index out of range gives poison.
    Extract "extract" PURE;
    /// `(vector, element, index: i64)`.
    Insert "insert" PURE;
    /// `(a, b)`: lanes of both, chosen by [`Graph::shuffle_mask`](crate::Graph::shuffle_mask). The
    /// result may have another length than the operands.
    Shuffle "shuffle" PURE;
    /// `(vector)`: its lanes combined, in any order, by the operation `Op::ALL[detail]`.
    Reduce "reduce" PURE;

    /// `(address)`. Here and down to `Fence`, `detail` is an [`Access`](crate::Access).
    Load "load" PINNED;
    /// `(address, value)`.
    Store "store" EFFECT;
    /// `(to, from, length: i64)`: the ranges are disjoint or equal.
    MemCopy "mem_copy" EFFECT;
    MemMove "mem_move" EFFECT;
    /// `(to, byte: i8, length: i64)`.
    MemSet "mem_set" EFFECT;
    /// `(a, b, length: i64) -> i32`: as C's `memcmp`.
    MemCompare "mem_compare" PINNED;
    /// `(a, b, length: i64) -> i1`: whether the ranges hold the same bytes.
    MemEqual "mem_equal" PINNED;
    /// `(address, operand)`: applies the access's [`RmwOp`](crate::RmwOp); gives the old value.
    AtomicRmw "atomic_rmw" EFFECT;
    /// `(address, expected, new)`: gives the old value, and never fails spuriously. After
    /// legalizing, a double word is given and projected as its low and high halves.
    CompareExchange "compare_exchange" EFFECT;
    Fence "fence" EFFECT;
    /// `(address)`: `detail` is the locality, 0 to 3, plus 4 for a write.
    Prefetch "prefetch" EFFECT;

    /// The address of this thread's copy of the [`Symbol`](crate::Symbol) `detail`.
    ThreadLocal "thread_local" PURE;
    ThreadPointer "thread_pointer" PURE;
    /// `(size: i64)`: fresh stack memory, aligned to `detail` bytes.
    DynamicAlloca "dynamic_alloca" EFFECT;
    StackSave "stack_save" PINNED;
    /// `(saved)`.
    StackRestore "stack_restore" EFFECT;
    /// The slot `detail` comes into use. One that has no such marker is always in use.
    LifetimeStart "lifetime_start" EFFECT;
    LifetimeEnd "lifetime_end" EFFECT;
    /// The frame address, `detail` callers up.
    FrameAddress "frame_address" PINNED;
    /// The return address, `detail` callers up.
    ReturnAddress "return_address" PINNED;
    /// Where the return address is kept.
    ReturnAddressSlot "return_address_slot" PINNED;
    /// `(list)`.
    VaStart "va_start" EFFECT;
    /// `(list)`.
    VaArg "va_arg" EFFECT;
    /// `(to, from)`.
    VaCopy "va_copy" EFFECT;
    /// `(fails: i1)`, or `(fails: i1, routine, arguments…)`: if `fails` is set, traps, or calls the
    /// routine, which does not return. `detail` is an [`Exception`](crate::Exception). Legalizing
    /// removes it.
    Check "check" EFFECT;
    /// Stops the program.
    Trap "trap" EFFECT;
    /// Stops in a debugger, and goes on.
    DebugTrap "debug_trap" EFFECT;

    /// `(managed) -> i64`: the bits that a managed pointer has here; see [`crate::runtime`].
    Reveal "reveal" PINNED;
    /// `(i64) -> managed`: the managed pointer that has these bits here.
    Manage "manage" PINNED;
    /// `(value)`: uses a scalar, and does nothing with it.
    KeepAlive "keep_alive" EFFECT;
    /// What the pinned [`Register`](crate::runtime::Register) `detail` holds here.
    ReadPinned "read_pinned" PINNED;
    /// `(value: i64)`.
    WritePinned "write_pinned" EFFECT;
    /// The address of this function's handler record that lies inside `detail` others.
    HandlerRecord "handler_record" PINNED;

    /// `(callee, arguments…)`, as `Graph::calls[detail]` describes; results by projections.
    Call "call" EFFECT;
    /// `(operands…)`, as `Graph::inline_asms[detail]` describes; results by projections.
    InlineAsm "inline_asm" EFFECT;
    /// Opens a block that unwinding enters, after its parameters, with the clauses
    /// `Graph::landing_pads[detail]`. Projects the exception's address and an `i32` selector;
    /// or, for a [handler](crate::LandingPad::handler), just the exception, which may be managed.
    Landing "landing" EFFECT;
    /// `(operands…)`: the target's own pure operation `detail`, made while legalizing.
    Target "target" PURE;
    /// `(operands…)`: the target's [`Intrinsic`](crate::Intrinsic) `detail`; `STRICT` unless it is
    /// pure. Several results are taken by projections.
    Intrinsic "intrinsic" PURE;

    /// Takes the only edge.
    Jump "jump" TERMINATOR;
    /// `(condition: i1)`: takes edge 0 if it holds, and edge 1 if not.
    Branch "branch" TERMINATOR;
    /// `(value)`, of at most 64 bits: takes the edge of the matching one of
    /// [`Graph::cases`](crate::Graph::cases), or else edge 0. Legalizing removes it.
    Switch "switch" TERMINATOR;
    /// `(index: i64)`: takes the edge of case number `index`, which exists.
    JumpTable "jump_table" TERMINATOR;
    /// `(address)`: takes the edge to the block with that label. Its targets are entered by no
    /// other kind of edge.
    IndirectBranch "indirect_branch" TERMINATOR;
    /// A `Call` that takes edge 0, whose target has no other predecessor and holds the projections,
    /// or unwinds by edge 1 to a block that has a `Landing`.
    Invoke "invoke" TERMINATOR;
    /// An `InlineAsm` that falls through to edge 0 or jumps by another. Each target has no other
    /// predecessor, and holds projections of its own.
    AsmGoto "asm_goto" TERMINATOR;
    /// A `Call` whose results the function returns. The callee does not use the caller's slots.
    TailCall "tail_call" TERMINATOR;
    /// `(values…)`.
    Return "return" TERMINATOR;
    Unreachable "unreachable" TERMINATOR;
}

impl Op {
    /// Whether the first two operands may change places.
    #[inline]
    pub const fn is_commutative(self) -> bool {
        self.has(COMMUTATIVE)
    }

    /// Whether such a node belongs to no block, and is made wherever it is used.
    #[inline]
    pub const fn is_placeless(self) -> bool {
        self.has(PLACELESS)
    }

    /// Whether such a node depends on where it stands, so that equal ones are not the same.
    #[inline]
    pub const fn is_pinned(self) -> bool {
        self.has(PINNED)
    }

    /// Whether such a node is kept even if nothing uses it.
    #[inline]
    pub const fn is_effect(self) -> bool {
        self.has(EFFECT)
    }

    /// Whether such a node divides integers, and so may trap.
    #[inline]
    pub const fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    /// Whether such a node's `detail` is an index of [`Graph::calls`](crate::Graph::calls).
    #[inline]
    pub const fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Invoke | Self::TailCall)
    }

    /// Whether such a node's `detail` is an [`Access`](crate::Access).
    #[inline]
    pub const fn has_access(self) -> bool {
        self as u8 >= Self::Load as u8 && self as u8 <= Self::Fence as u8
    }

    /// Whether such a node may have results that projections take.
    #[inline]
    pub const fn has_projections(self) -> bool {
        use Op::*;
        matches!(
            self,
            Call | Invoke | InlineAsm | AsmGoto | Landing | Intrinsic | Target | CompareExchange
        )
    }

    #[inline]
    pub const fn is_terminator(self) -> bool {
        self.has(TERMINATOR)
    }
}
