//! Sections, labels, fixups and branch relaxation, for any target.
//!
//! A function, or the assembly that stands outside functions, is written to an [`Output`]. A
//! [`Buffer`] turns that into [`Code`], which waits only for addresses; a [`Listing`] turns it into
//! text for an assembler. What differs between targets is data, in an [`Architecture`].

mod architecture;
mod bits;
mod buffer;
mod code;
mod expression;
mod listing;
mod output;
pub mod parse;
mod relax;
#[cfg(test)]
mod toy;

pub use architecture::{
    Architecture, Attributes, Branch, BranchForm, Demands, Formula, FrameRules, Relocation,
};
pub use bits::Bits;
pub use buffer::Buffer;
pub use code::{
    Binding, Chunk, Code, Fixup, Literals, NameData, NameKind, NameValue, NamedSection, Place,
    Section, StackMapSummary, Visibility,
};
pub use expression::{Expression, Label, Name, Target};
pub use listing::{Listing, Text, personality_pointer, quote_name, write_bytes, write_string};
pub use output::{Line, Output, Unwind};

/// Why some assembly cannot be turned into bytes or text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// The result of a step that can refuse its assembly.
pub type Result<T> = std::result::Result<T, Error>;
