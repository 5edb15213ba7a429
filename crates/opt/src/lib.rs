//! The middle end: what makes a front end's plain output as good as optimized IR.
//!
//! A pass looks at a [`Body`] and, if it finds something to do, rebuilds it through a
//! [`Copier`](sedge_dag::rebuild::Copier). The order of the passes is in the `sedge` crate's table.
//! What crosses functions is in the [`Program`], which changes only between waves of functions, so
//! that nothing depends on the number of threads.

mod body;
mod conditions;
mod fold;
mod inline;
mod known;
mod loops;
mod memory;
mod number;
mod program;
mod promote;
mod remarks;
mod selects;
mod simplify;
mod stores;
mod tail_calls;
mod thread;

pub use body::{Body, Context, Rebuilder};
pub use program::{Program, Summary};
pub use remarks::Remarks;

/// The passes, each with the memory that it reuses from one function to the next.
#[derive(Default)]
pub struct Passes {
    pub simplifier: simplify::Simplifier,
    pub promoter: promote::Promoter,
    pub inliner: inline::Inliner,
    pub threader: thread::Threader,
    pub converter: selects::Converter,
    pub tail_calls: tail_calls::TailCalls,
    pub numbering: number::Numbering,
    pub dead_stores: stores::DeadStores,
    pub shaping: loops::Shaping,
    pub widening: loops::Widening,
    pub hoisting: loops::Hoisting,
}
