//! Finds wrong code.
//!
//! The [generator](generate) writes a program whose behaviour is defined, the
//! [interpreter](interpret) says what it must compute, and [`check`] compares that with what
//! compiled code does compute; a [`batch`] does so for another machine. The [reducer](reduce)
//! shrinks a program for which they differ.

pub mod batch;
pub mod check;
pub mod generate;
pub mod interpret;
pub mod reduce;
pub mod target;
