//! Where the scopes and variables of a function are in its finished code.

use std::ops::Range;

use super::{Fragment, Scope, Step, Variable};
use crate::Symbol;

/// Twice an index of [`Outline::labels`], plus one for the byte after that label. What a call
/// destroys is gone from that byte on, as a debugger must know while it is in the callee.
pub type Position = u32;

/// How a debugger gets at a value.
pub type Locator = Box<[Step<Storage>]>;

/// What a locator starts from. Registers go by their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Register(u16),
    /// What the register held when the function was entered.
    EntryValue(u16),
    /// The address this far from the canonical frame address.
    Frame(i64),
}

/// All that is to be said of one function besides its lines.
#[derive(Debug, Default)]
pub struct Outline {
    /// The numbers of labels in the code, in order. The last is at its end.
    pub labels: Vec<u32>,
    pub scopes: Vec<Scope>,
    /// For each scope, where its code and that of those within it is.
    pub extents: Vec<Vec<Range<Position>>>,
    pub variables: Vec<Variable>,
    /// Sorted by variable and then by position.
    pub stays: Vec<Stay>,
    pub locators: Vec<Locator>,
    pub calls: Vec<CallSite>,
}

/// A stretch of code in which a part of a variable stays where it is, or that starts at a label.
#[derive(Clone, Copy, Debug)]
pub struct Stay {
    pub variable: u32,
    pub fragment: Fragment,
    pub from: Position,
    pub to: Position,
    /// An index of [`Outline::locators`].
    pub locator: u32,
}

/// A call from which a debugger may learn what the callee's parameters were on entry.
#[derive(Clone, Debug)]
pub struct CallSite {
    /// The number of the label that follows the call.
    pub label: u32,
    pub callee: Option<Symbol>,
    pub is_tail: bool,
    /// Registers, each with the locator of what was passed in it.
    pub arguments: Vec<(u16, u32)>,
}
