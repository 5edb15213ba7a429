//! Proves the rules that Sedge is built from, with z3. `docs/proofs.md` says what that shows.
//!
//! A rule is matched against symbolic values at each choice of types (`instance`, `expression`),
//! which gives a claim (`rewrite`, `x64`, `risc`) for the solver, or for a test where that cannot cope.

mod cases;
mod claim;
mod expression;
pub mod formula;
mod instance;
mod meaning;
mod operations;
mod prover;
mod rewrite;
pub mod risc;
mod selection;
mod solver;
pub mod targets;
pub mod term;
pub mod x64;

pub use prover::{Effort, Purpose, Verdict, check};
