//! Typed trees, for people who write compilers. `docs/trees.md` defines the language.
//!
//! A function's nodes lie in one vector, each after its children, and every walk keeps its own
//! stack, so no depth of nesting can overflow the thread's.

#![warn(missing_docs)]

mod builder;
mod check;
mod effects;
mod error;
mod function;
pub mod lower;
mod module;
mod op;
mod operator;
mod runtime;
mod signature;
mod text;
mod types;
mod walk;

pub use api::*;

/// All that is stable, as `sedge::tree`.
pub mod api {
    pub use crate::builder::{Block, Builder, Expr, IntoExpr, IntoExprs, SsaBuilder};
    pub use crate::check::Analysis;
    pub use crate::effects::{Coeffect, Effect, Effects};
    pub use crate::error::Error;
    pub use crate::function::{Function, Label, Node, Variable};
    pub use crate::module::{Data, Datum, Module, Placement, Symbol};
    pub use crate::op::{
        Access, BitField, Call, Extension, Handler, List, Op, Position, TrapAction,
    };
    pub use crate::operator::{Atomic, Conversion, Operator, Overflow, Rounding};
    pub use crate::runtime::{ConventionRules, Failure, Register, TrapHead, TrapStack};
    pub use crate::signature::{Convention, Promise, Signature};
    pub use crate::text::is_text;
    pub use crate::types::Type;
}

/// Defines an enumeration, and the word that stands for each of its values in text.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$each:meta])* $variant:ident $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name { $(#[doc = concat!("`", $word, "`.")] $(#[$each])* $variant,)* }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            /// What stands for it in text.
            pub const fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            #[allow(dead_code, reason = "the text spells some words as attributes")]
            pub(crate) fn from_word(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|each| each.word() == word)
            }
        }
    };
}
pub(crate) use words;
