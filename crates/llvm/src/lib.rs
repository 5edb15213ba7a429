//! Sedge's readers for LLVM text and bitcode, and their lowering to the DAG.

mod bitcode;
mod error;
pub mod ir;
pub mod limits;
mod lower;
mod read;
mod text;
mod verify;

pub use error::{Error, ErrorKind};
pub use ir::{Body, Module};
pub use lower::{Lowerer, ModuleMap, Settings, intrinsic_names, lower_module};
