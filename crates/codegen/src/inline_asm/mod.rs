//! Inline assembly, in LLVM's notation: its constraints, the places of its operands, and its template.
//!
//! A target says what its own letters and register names mean in a [`Dialect`], and how operands are
//! written in a [`Spelling`].

mod constraints;
mod operands;
mod plan;
mod template;

pub use constraints::{Code, Constraint, Direction, named_registers, parse};
pub(crate) use operands::Operands;
use sedge_dag::Type;
pub use template::{Spelling, Template, Text};

/// A target's own constraints.
pub trait Dialect {
    /// The size of the widest value that an operand in a vector register may have.
    const VECTOR_BYTES: u32;
    /// The type that an integer takes on in such a register.
    const INTEGER_CARRIER: Type;
    /// Whether an operand in memory may be a slot, however far from its base register that lies.
    const NAMES_SLOTS: bool;
    /// The letters of [`Code::Immediate`], besides `i` and `s`, that allow a symbol's address.
    const SYMBOL_LETTERS: &'static [u8];

    /// What a constraint means that is not the same on all targets.
    fn letters(name: &str) -> Code;

    /// What a constraint in braces means, given in lower case.
    fn register(name: &str) -> Code;

    /// The immediate for a constant, given both ways, if the target's own `letter` allows it.
    fn number(letter: u8, signed: i64, unsigned: u64) -> Option<i64>;

    /// The bits of `Inst::modifiers` for an address in this space.
    fn space_modifiers(_space: u8) -> u16 {
        0
    }
}
