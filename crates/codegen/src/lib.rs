//! The parts of code generation that all targets share.
//!
//! A graph is legalized, selected into machine instructions on virtual registers, allocated, given
//! a frame, laid out and encoded. Each step asks the target only through the traits here, which
//! [`target::Target`] gathers. Targets with instructions of fixed fields get most of those from
//! [`risc`].

pub mod abi;
pub mod allocate;
pub mod copies;
pub mod debug;
pub mod encode;
pub mod frame;
pub mod inline_asm;
pub mod layout;
pub mod legalize;
pub mod mir;
pub mod risc;
pub mod select;
pub mod target;
