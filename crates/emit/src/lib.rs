//! Gathers a module's compiled functions and its data into an object or into assembly.
//!
//! An [`ObjectBuilder`] makes an [`Object`], which can be written as ELF or loaded into memory. An
//! [`AssemblyWriter`] makes text. Both put each symbol where `placement` says, and both take the
//! functions in the module's order, so the same module always gives the same bytes.

mod assembly;
mod dwarf;
mod elf;
mod frames;
mod load;
mod object;
mod placement;
mod safepoints;
mod stack_maps;

pub use assembly::{AssemblyWriter, reference_names};
pub use load::{Environment, Image, Linked, LoadedSymbol, PageSupply, Program, Remote};
pub use object::{Object, ObjectBuilder};
pub use safepoints::{Root, Safepoint};

/// A name, for a message.
fn show(name: &[u8]) -> String {
    format!("`{}`", String::from_utf8_lossy(name).escape_debug())
}
