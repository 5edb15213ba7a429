//! What evaluating a tree may do and depend on, and so what it may be delayed past.

use crate::words;

words! {
    /// What evaluating a tree may do, least first.
    Effect {
        /// It only computes.
        None "none",
        /// It may trap, raise, or leave by an exit or a return.
        Raises "raises",
        /// It may also assign, store, call or loop.
        Arbitrary "arbitrary",
    }
}

words! {
    /// What the value of a tree may depend on, least first.
    Coeffect {
        /// Only what never changes.
        None "none",
        /// Mutable variables and memory.
        Reads "reads",
        /// Anything.
        Arbitrary "arbitrary",
    }
}

/// What a tree may do, and what it may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effects {
    /// What it may do.
    pub effect: Effect,
    /// What it may depend on.
    pub coeffect: Coeffect,
}

impl Effects {
    /// Those of pure arithmetic.
    pub const NONE: Self = Self::new(Effect::None, Coeffect::None);
    /// Those of an unknown call.
    pub const ARBITRARY: Self = Self::new(Effect::Arbitrary, Coeffect::Arbitrary);
    pub(crate) const RAISES: Self = Self::new(Effect::Raises, Coeffect::None);
    pub(crate) const READS: Self = Self::new(Effect::None, Coeffect::Reads);

    /// The pair of the two.
    pub const fn new(effect: Effect, coeffect: Coeffect) -> Self {
        Self { effect, coeffect }
    }

    /// Those of a tree that has both parts.
    pub fn join(self, other: Self) -> Self {
        Self::new(self.effect.max(other.effect), self.coeffect.max(other.coeffect))
    }

    /// Whether no program can tell if such a tree is evaluated before or after one with `later`.
    pub fn can_be_delayed_past(self, later: Effect) -> bool {
        self.effect == Effect::None
            && match self.coeffect {
                Coeffect::None => true,
                Coeffect::Reads => later <= Effect::Raises,
                Coeffect::Arbitrary => false,
            }
    }
}
