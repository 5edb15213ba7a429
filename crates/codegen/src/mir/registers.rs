//! Registers, physical and virtual, and sets of the former.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// Defines a constant for each of some physical registers, which are numbered from `first` on.
#[macro_export]
macro_rules! registers {
    ($first:literal: $($name:ident)*) => { registers!(@next $first, $($name)*); };
    (@next $number:expr, $name:ident $($rest:ident)*) => {
        pub const $name: Reg = Reg::physical($number);
        registers!(@next $number + 1, $($rest)*);
    };
    (@next $number:expr,) => {};
}

/// What kind of home a value needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegClass {
    Int,
    /// Floats and vectors.
    Vector,
    /// Values that live only in stack slots, which instructions read and write in place.
    Slot,
}

/// A register operand: one of 64 physical registers, a virtual register, or a marker.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(u32);

impl Reg {
    pub const PHYSICAL_COUNT: usize = 64;
    /// No operand.
    pub const NONE: Self = Self(64);
    /// The operand is the memory at the instruction's address.
    pub const MEMORY: Self = Self(65);
    const FIRST_VIRTUAL: u32 = 66;

    #[inline]
    pub const fn physical(number: u8) -> Self {
        Self(number as u32)
    }

    #[inline]
    pub const fn new_virtual(index: usize) -> Self {
        Self(Self::FIRST_VIRTUAL + index as u32)
    }

    #[inline]
    pub const fn is_physical(self) -> bool {
        self.0 < Self::PHYSICAL_COUNT as u32
    }

    #[inline]
    pub const fn is_virtual(self) -> bool {
        self.0 >= Self::FIRST_VIRTUAL
    }

    /// The number of a physical register.
    #[inline]
    pub const fn number(self) -> u8 {
        debug_assert!(self.is_physical());
        self.0 as u8
    }

    #[inline]
    pub const fn virtual_index(self) -> usize {
        (self.0 - Self::FIRST_VIRTUAL) as usize
    }

    /// The position in a table of all operands: those that are not virtual, and then the others.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// Each operand that is not virtual, in the order of [`Reg::index`].
    pub fn all_but_virtual() -> impl Iterator<Item = Self> {
        (0..Self::FIRST_VIRTUAL).map(Self)
    }
}

impl Default for Reg {
    fn default() -> Self {
        Self::NONE
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NONE => f.write_str("none"),
            Self::MEMORY => f.write_str("memory"),
            _ if self.is_physical() => write!(f, "${}", self.0),
            _ => write!(f, "%{}", self.virtual_index()),
        }
    }
}

/// A set of physical registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(pub u64);

impl RegSet {
    pub const EMPTY: Self = Self(0);

    pub const fn of(mut regs: &[Reg]) -> Self {
        let mut set = Self::EMPTY;
        while let [first, rest @ ..] = regs {
            (set, regs) = (set.with(*first), rest);
        }
        set
    }

    /// The set of `reg` alone if it is physical, and otherwise the empty set.
    #[inline]
    pub const fn if_physical(reg: Reg) -> Self {
        Self((reg.is_physical() as u64) << (reg.0 % u64::BITS))
    }

    /// The same for an operand that is known not to be virtual, which takes only one load.
    #[inline]
    pub fn if_present(reg: Reg) -> Self {
        static SETS: [RegSet; 256] = {
            let (mut sets, mut number) = ([RegSet::EMPTY; 256], 0);
            while number < Reg::PHYSICAL_COUNT {
                sets[number] = RegSet(1 << number);
                number += 1;
            }
            sets
        };
        debug_assert!(!reg.is_virtual());
        SETS[usize::from(reg.0 as u8)]
    }

    #[inline]
    pub const fn with(self, reg: Reg) -> Self {
        Self(self.0 | 1 << reg.number())
    }

    #[inline]
    pub const fn without(self, reg: Reg) -> Self {
        Self(self.0 & !(1 << reg.number()))
    }

    #[inline]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether `reg`, of any kind, is a member.
    #[inline]
    pub const fn contains(self, reg: Reg) -> bool {
        reg.is_physical() && self.0 >> reg.0 & 1 != 0
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The member with the lowest number.
    #[inline]
    pub const fn first(self) -> Option<Reg> {
        if self.is_empty() { None } else { Some(Reg(self.0.trailing_zeros())) }
    }

    /// The members, highest number first.
    pub fn iter_down(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || {
            self.0.checked_ilog2().map(Reg).inspect(|&reg| self = self.without(reg))
        })
    }

    /// The members, lowest number first.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }
}

impl BitOr for RegSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for RegSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
