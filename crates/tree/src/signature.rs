//! How functions are called, and what is promised of them.

use crate::{Effects, Failure, List, Type, words};

/// A calling convention: one of the constants, or one that
/// [`Module::convention`](crate::Module::convention) gave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Convention(pub(crate) u16);

impl Convention {
    /// The platform's own.
    pub const C: Self = Self(0);
    /// As C's, but a tail call may have any arguments.
    pub const TAIL: Self = Self(1);
    /// For rare calls: the callee preserves nearly everything.
    pub const COLD: Self = Self(2);
    /// The callee preserves nearly all integer registers.
    pub const PRESERVE_MOST: Self = Self(3);
    /// The callee preserves nearly all registers.
    pub const PRESERVE_ALL: Self = Self(4);
    /// The callee preserves nearly nothing.
    pub const PRESERVE_NONE: Self = Self(5);

    /// The names and meanings of those above. A module's own are numbered after them.
    pub(crate) const BUILT_IN: [(&str, sedge_dag::Convention); 6] = {
        use sedge_dag::Convention::*;
        [
            ("c", C),
            ("tail", Tail),
            ("cold", Cold),
            ("preserve_most", PreserveMost),
            ("preserve_all", PreserveAll),
            ("preserve_none", PreserveNone),
        ]
    };
}

words! {
    /// Something that holds of every call of a function. If it does not, anything may happen.
    Promise {
        /// It never returns, though it may raise.
        NeverReturns "never_returns",
        /// It never goes to an exception handler.
        NeverRaises "never_raises",
        /// The collector does not run meanwhile.
        NeverCollects "never_collects",
        /// It is rarely called.
        Cold "cold",
        /// It ends, never collects, and neither reads nor writes mutable memory.
        Pure "pure",
        /// It ends, never collects, and writes no memory.
        ReadsOnly "reads_only",
        /// Its first two arguments may change places.
        Commutative "commutative",
        /// Its result is not zero.
        NeverNull "never_null",
        /// It ends, touches no memory that the program sees, and gives a fresh object or null.
        Allocates "allocates",
        /// The object that it allocates is all zeros.
        Zeroed "zeroed",
        /// After one call has returned, another with the same arguments does nothing.
        InitializesOnce "initializes_once",
    }
}

/// How a function is called.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Signature {
    /// The types of its parameters.
    pub params: List<Type>,
    /// The types of its results.
    pub results: List<Type>,
    /// Where those are passed.
    pub convention: Convention,
    /// If there are any, the only failures that it raises.
    pub raises: List<Failure>,
    promises: u16,
}

impl Signature {
    /// That of a C function of which nothing is known.
    pub fn new(params: &[Type], results: &[Type]) -> Self {
        Self { params: params.into(), results: results.into(), ..Self::default() }
    }

    /// The same, in another convention.
    pub fn in_convention(self, convention: Convention) -> Self {
        Self { convention, ..self }
    }

    /// The same, with one more promise.
    pub fn promising(self, promise: Promise) -> Self {
        Self { promises: self.promises | 1 << promise as u16, ..self }
    }

    /// Whether it makes this promise.
    pub fn promises(&self, promise: Promise) -> bool {
        self.promises >> promise as u16 & 1 != 0
    }

    pub(crate) fn types(&self) -> impl Iterator<Item = Type> {
        self.params.iter().chain(&*self.results).copied()
    }

    pub(crate) fn may_collect(&self) -> bool {
        let denials = [Promise::NeverCollects, Promise::Pure, Promise::ReadsOnly];
        !denials.into_iter().any(|promise| self.promises(promise))
    }

    /// The effects of a call.
    pub(crate) fn effects(&self) -> Effects {
        let own = match () {
            _ if self.promises(Promise::Pure) => Effects::NONE,
            _ if self.promises(Promise::ReadsOnly) => Effects::READS,
            _ => Effects::ARBITRARY,
        };
        let returns = self.promises(Promise::NeverRaises) && !self.promises(Promise::NeverReturns);
        if returns { own } else { own.join(Effects::RAISES) }
    }
}
