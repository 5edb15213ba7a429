//! Sedge, an optimizing compiler back end: LLVM IR or [typed trees](tree) in, machine code out.
//!
//! A [`Compiler`] makes an object or assembly of one module, and a [`Jit`] puts modules into this
//! process's memory. Neither has global state, and every failure is an [`Error`].
//!
//! ```
//! let ir = "define i32 @answer() { ret i32 42 }";
//! let mut options = sedge::Options::default();
//! options.relocation_model = Some(sedge::RelocationModel::PositionIndependent);
//! let object = sedge::Compiler::new(&options).object(sedge::Input::new(ir, "answer.ll"))?;
//! let mut bytes = Vec::new();
//! object.write_elf(&mut bytes)?;
//! assert!(bytes.starts_with(b"\x7fELF"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To follow a function through the compiler, start at the table in `passes.rs`.

mod compiler;
mod error;
mod explain;
mod front_end;
mod input;
mod jit;
mod options;
mod passes;
mod schedule;
mod stages;
mod targets;
mod timing;

pub use compiler::{Compiler, Object};
pub use error::{Error, ErrorKind};
pub use input::Input;
pub use jit::{Jit, JitModule};
pub use options::{AssemblySyntax, CodeModel, FramePointer, OptLevel, Options, RelocationModel};
pub use passes::{Pass, passes};
pub use sedge_emit::{Image, Linked, LoadedSymbol, Program, Remote, Root, Safepoint};

/// Typed trees, with mutable variables and structured control. `docs/trees.md` defines them.
///
/// ```
/// use sedge::tree::{Builder, Module, Type};
///
/// let b = Builder::new();
/// let n = b.param("n", Type::I64);
/// let body = b.bind_mut("product", 1, |product| {
///     b.seq((b.while_loop(n.gt(1), b.set_all(&[product, n], (product * n, n - 1))), product))
/// });
/// let mut module = Module::new("factorial");
/// module.define_function("factorial", b.finish(&[Type::I64], body)?).export();
///
/// let assembly = sedge::Compiler::new(&sedge::Options::default()).assembly(&module)?;
/// assert!(String::from_utf8_lossy(&assembly).contains("imul"));
/// # Ok::<(), sedge::Error>(())
/// ```
pub mod tree {
    pub use sedge_tree::api::*;
}

/// The newest version of LLVM whose text and bitcode Sedge reads.
pub const LLVM_VERSION: &str = "22.1";
