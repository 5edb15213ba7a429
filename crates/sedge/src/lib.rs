//! Sedge, an optimizing compiler back end: LLVM IR in, machine code out.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let input = std::fs::read("program.bc")?;
//! let mut options = sedge::Options::default();
//! options.relocation_model = Some(sedge::RelocationModel::PositionIndependent);
//! let object = sedge::Compiler::new(&options).object(&input, "program.bc")?;
//! object.write_elf(&mut std::fs::File::create("program.o")?)?;
//! # Ok(())
//! # }
//! ```
//!
//! To follow a function through the compiler, start at the table in `passes.rs`.

mod compiler;
mod error;
mod front_end;
mod options;
mod passes;
mod schedule;
mod stages;
mod targets;
mod timing;

pub use compiler::{Compiler, Object};
pub use error::{Error, ErrorKind};
pub use options::{CodeModel, FramePointer, OptLevel, Options, RelocationModel};
pub use passes::{Pass, passes};
pub use sedge_emit::Program;

/// The version of LLVM whose text and bitcode Sedge reads.
pub const LLVM_VERSION: &str = "22.1";
