//! Sedge's readers for LLVM text and bitcode, and their lowering to the DAG.

mod bitcode;
mod error;
pub mod ir;
pub mod limits;
mod read;

pub use error::{Error, ErrorKind};
pub use ir::{Body, Module};
