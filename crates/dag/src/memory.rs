//! How a node touches memory, packed into its `detail`.

/// The ordering of an atomic access, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ordering {
    NotAtomic,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    SequentiallyConsistent,
}

/// What [`Op::AtomicRmw`](crate::Op::AtomicRmw) stores, given the old value and its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RmwOp {
    Exchange,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    SMax,
    SMin,
    UMax,
    UMin,
}

/// The properties of a memory access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access(u32);

/// The position and width of each field.
type Field = (u32, u32);
const ALIGN: Field = (0, 4);
const ORDERING: Field = (4, 3);
const RMW_OP: Field = (7, 4);
const SPACE: Field = (11, 2);
const VOLATILE: Field = (13, 1);
const INVARIANT: Field = (14, 1);
const NON_TEMPORAL: Field = (15, 1);
const SINGLE_THREAD: Field = (16, 1);
const NO_CALL: Field = (17, 1);
const ALIAS_CLASS: Field = (18, 14);

impl Access {
    pub const MAX_ALIAS_CLASS: u32 = (1 << ALIAS_CLASS.1) - 1;

    /// A plain access at a multiple of `align` bytes.
    #[inline]
    pub const fn aligned(align: u64) -> Self {
        Self(0).with_align(align)
    }

    #[inline]
    pub const fn from_detail(detail: u32) -> Self {
        Self(detail)
    }

    #[inline]
    pub const fn detail(self) -> u32 {
        self.0
    }

    #[inline]
    const fn get(self, (shift, width): Field) -> u32 {
        self.0 >> shift & ((1 << width) - 1)
    }

    #[inline]
    const fn set(self, (shift, width): Field, value: u32) -> Self {
        Self(self.0 & !(((1 << width) - 1) << shift) | value << shift)
    }

    /// A power of two that divides the address, or both addresses.
    #[inline]
    pub const fn align(self) -> u64 {
        1 << self.get(ALIGN)
    }

    #[inline]
    pub const fn with_align(self, align: u64) -> Self {
        self.set(ALIGN, (align | 1 << 15).trailing_zeros())
    }

    /// The access to the part that lies `offset` bytes further on.
    #[inline]
    pub const fn at_offset(self, offset: u64) -> Self {
        self.with_align(self.align() | offset)
    }

    #[inline]
    pub const fn ordering(self) -> Ordering {
        use Ordering::*;
        [NotAtomic, Relaxed, Acquire, Release, AcquireRelease, SequentiallyConsistent]
            [self.get(ORDERING) as usize]
    }

    #[inline]
    pub const fn with_ordering(self, ordering: Ordering) -> Self {
        self.set(ORDERING, ordering as u32)
    }

    #[inline]
    pub const fn rmw_op(self) -> RmwOp {
        use RmwOp::*;
        [Exchange, Add, Sub, And, Nand, Or, Xor, SMax, SMin, UMax, UMin][self.get(RMW_OP) as usize]
    }

    #[inline]
    pub const fn with_rmw_op(self, op: RmwOp) -> Self {
        self.set(RMW_OP, op as u32)
    }

    /// The address space, as [`TargetInfo::address_space`](crate::TargetInfo::address_space)
    /// numbers them; zero is ordinary memory.
    #[inline]
    pub const fn space(self) -> u8 {
        self.get(SPACE) as u8
    }

    #[inline]
    pub const fn with_space(self, space: u8) -> Self {
        self.set(SPACE, space as u32)
    }

    #[inline]
    pub const fn is_volatile(self) -> bool {
        self.get(VOLATILE) != 0
    }

    #[inline]
    pub const fn with_volatile(self, volatile: bool) -> Self {
        self.set(VOLATILE, volatile as u32)
    }

    /// Whether nothing writes the memory while it can be read.
    #[inline]
    pub const fn is_invariant(self) -> bool {
        self.get(INVARIANT) != 0
    }

    #[inline]
    pub const fn with_invariant(self, invariant: bool) -> Self {
        self.set(INVARIANT, invariant as u32)
    }

    #[inline]
    pub const fn is_non_temporal(self) -> bool {
        self.get(NON_TEMPORAL) != 0
    }

    #[inline]
    pub const fn with_non_temporal(self, non_temporal: bool) -> Self {
        self.set(NON_TEMPORAL, non_temporal as u32)
    }

    /// Whether the ordering matters only to signal handlers on the same thread.
    #[inline]
    pub const fn is_single_thread(self) -> bool {
        self.get(SINGLE_THREAD) != 0
    }

    #[inline]
    pub const fn with_single_thread(self, single_thread: bool) -> Self {
        self.set(SINGLE_THREAD, single_thread as u32)
    }

    /// Whether a copy or fill must not become a call.
    #[inline]
    pub const fn forbids_call(self) -> bool {
        self.get(NO_CALL) != 0
    }

    #[inline]
    pub const fn with_call_forbidden(self, forbidden: bool) -> Self {
        self.set(NO_CALL, forbidden as u32)
    }

    /// The number of a class of the function's [`Aliases`](crate::Aliases), or zero for none.
    #[inline]
    pub const fn alias_class(self) -> u32 {
        self.get(ALIAS_CLASS)
    }

    #[inline]
    pub const fn with_alias_class(self, class: u32) -> Self {
        self.set(ALIAS_CLASS, class)
    }

    /// Whether the access is neither volatile nor atomic, and so may be split, merged or dropped.
    #[inline]
    pub const fn is_plain(self) -> bool {
        !self.is_volatile() && self.get(ORDERING) == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alignment_follows_the_offset() {
        let access = Access::aligned(16).with_volatile(true);
        assert_eq!(access.at_offset(0).align(), 16);
        assert_eq!(access.at_offset(12).align(), 4);
        assert!(access.at_offset(12).is_volatile());
        assert_eq!(Access::aligned(1 << 32).align(), 1 << 15);
    }
}
