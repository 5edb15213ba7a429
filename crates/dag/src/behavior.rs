//! What is known of a routine that is called: a runtime's helper, a library's, or any function.
//!
//! A [`Behavior`] is a set of promises, so the default says nothing, and two that both hold add up.
//! Attributes, a client's description, the table of the C library and inference all end here.

use crate::{Exceptions, Graph, Module, Node, Op};

bitflags::bitflags! {
    /// Promises about a routine. Memory is reached through its *arguments*; or is *hidden* from the
    /// program, as an allocator's lists are; or is `errno`; or is any *other*.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Promises: u16 {
        const NO_READ_ARGUMENTS = 1;
        const NO_WRITE_ARGUMENTS = 1 << 1;
        const NO_READ_HIDDEN = 1 << 2;
        const NO_WRITE_HIDDEN = 1 << 3;
        /// Nor does it read `errno`.
        const NO_READ_OTHER = 1 << 4;
        const NO_WRITE_OTHER = 1 << 5;
        const NO_WRITE_ERRNO = 1 << 6;
        /// It returns, or raises one of its exceptions: it neither exits nor runs for ever.
        const ENDS = 1 << 7;
        /// Its first two arguments may change places.
        const COMMUTATIVE = 1 << 8;
        /// Its result is not zero.
        const NEVER_NULL = 1 << 9;
        /// Its result is null, or the address of an object to which nothing else leads.
        const ALLOCATES = 1 << 10;
        /// That object is all zeros.
        const ZEROED = 1 << 11;
        /// Once a call has returned, another with the same arguments does nothing and gives the same.
        /// The first may be made earlier than it is written, as long as it is certain to be made.
        const INITIALIZES_ONCE = 1 << 12;
        /// It is the C library's routine of that name, whose results may be worked out.
        const LIBRARY = 1 << 13;

        const NO_READ = Self::NO_READ_ARGUMENTS.bits() | Self::NO_READ_HIDDEN.bits()
            | Self::NO_READ_OTHER.bits();
        const NO_WRITE = Self::NO_WRITE_ARGUMENTS.bits() | Self::NO_WRITE_HIDDEN.bits()
            | Self::NO_WRITE_OTHER.bits() | Self::NO_WRITE_ERRNO.bits();
        /// Its outcome depends on its arguments alone.
        const PURE = Self::NO_READ.bits() | Self::NO_WRITE.bits() | Self::ENDS.bits();
    }
}

/// A set of a call's arguments, by their positions in its signature. Only the first 16 can be in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ArgumentSet(pub u16);

impl ArgumentSet {
    pub const ALL: Self = Self(u16::MAX);

    #[inline]
    pub fn contains(self, position: usize) -> bool {
        position < 16 && self.0 >> position & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, position: usize) {
        self.0 |= if position < 16 { 1 << position } else { 0 };
    }
}

/// What is known of a routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Behavior {
    pub promises: Promises,
    /// The arguments of which no copy outlives the call, not even as its result.
    pub uncaptured: ArgumentSet,
    /// The arguments through which it reads nothing.
    pub unread: ArgumentSet,
    /// The arguments through which it writes nothing.
    pub unwritten: ArgumentSet,
    /// The ways in which it may fail to return, given that it [`Promises::ENDS`].
    pub raises: Exceptions,
}

impl Default for Behavior {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

impl Behavior {
    pub const UNKNOWN: Self = Self::new(Promises::empty(), Exceptions::ANY);

    pub const fn new(promises: Promises, raises: Exceptions) -> Self {
        let none = ArgumentSet(0);
        Self { promises, uncaptured: none, unread: none, unwritten: none, raises }
    }

    /// Whether it makes all of these promises.
    #[inline]
    pub fn has(self, promises: Promises) -> bool {
        self.promises.contains(promises)
    }

    /// What is known of a routine of which both hold.
    pub fn both(self, other: Self) -> Self {
        Self {
            promises: self.promises | other.promises,
            uncaptured: ArgumentSet(self.uncaptured.0 | other.uncaptured.0),
            unread: ArgumentSet(self.unread.0 | other.unread.0),
            unwritten: ArgumentSet(self.unwritten.0 | other.unwritten.0),
            raises: self.raises.intersection(other.raises),
        }
    }

    /// Whether what follows a call is certain to run.
    #[inline]
    pub fn always_returns(self) -> bool {
        self.has(Promises::ENDS) && self.raises == Exceptions::NONE
    }

    /// Whether a call whose results are not used may be dropped.
    #[inline]
    pub fn is_removable(self) -> bool {
        self.always_returns() && self.has(Promises::NO_WRITE)
    }
}

impl Graph {
    /// What is known of the `Call`, `Invoke` or `TailCall` `node`, from its site and its callee.
    pub fn behavior(&self, module: &Module, node: &Node) -> Behavior {
        let (call, callee) = (&self.calls[node.detail as usize], &self[self.operands_of(node)[0]]);
        let mut behavior = call.behavior;
        if callee.op == Op::Symbol && callee.bits() == 0 {
            behavior = behavior.both(module.symbols[callee.symbol()].behavior);
        }
        if call.no_write {
            behavior.promises |= Promises::NO_WRITE;
        }
        behavior
    }
}
