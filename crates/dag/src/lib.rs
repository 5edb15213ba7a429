//! The heart of Sedge: modules, the node graph of a function, and the one builder that makes it.
//!
//! A [`Module`] holds what functions share: symbols, data and options. A function's body is a
//! [`Graph`], whose nodes are never moved or removed. Passes read one graph and make the next
//! through a [`Builder`], which folds, simplifies and shares nodes as they arrive.

mod alias;
mod behavior;
mod bisection;
mod builder;
mod call;
pub mod cfg;
mod check;
mod condition;
pub mod debug;
mod display;
mod effects;
mod error;
pub mod eval;
mod facts;
pub mod flow;
mod graph;
mod image;
pub mod library;
mod memory;
pub mod module;
mod op;
pub mod prediction;
pub mod rebuild;
pub mod runtime;
mod target;
#[cfg(test)]
mod testing;
pub mod trace;
mod types;
mod uses;
mod verify;

pub use alias::{AliasClass, AliasStep, Aliases, Pointee};
pub use behavior::{ArgumentSet, Behavior, Promises};
pub use bisection::Bisection;
pub use builder::{Builder, BuilderState, Variable};
pub use call::{
    AbiValue, AsmDialect, Call, Clause, Convention, ExceptionType, Extension, InlineAsm,
    LandingPad, Role, Signature,
};
pub use check::{Exception, Exceptions, Failure};
pub use condition::{FloatCondition, IntCondition};
pub use effects::{Base, Effects, Region};
pub use error::{Error, Result};
pub use facts::Facts;
pub use graph::{
    Block, BlockData, Case, Edge, Graph, Location, Node, Slot, SlotData, SourceLocation, Span,
    Value,
};
pub use image::Image;
pub use memory::{Access, Ordering, RmwOp};
pub use module::{Module, Symbol};
pub use op::{Flags, Op};
pub use target::{AssemblyIntrinsic, Intrinsic, NamedRegister, TargetInfo};
pub use types::{FloatFormat, Type};
pub use uses::Uses;
pub use verify::{has_valid_types, verify};
