//! The targets on the shared engine: what the proofs need to know of each, beyond its `Isa`.

use std::path::Path;

use sedge_aarch64::Aarch64;
use sedge_riscv64::Riscv64;
use sedge_rules::Result;

use crate::risc::{Helper, Target};

/// AArch64, with the tables in `folder`.
pub fn aarch64(folder: &Path) -> Result<Target> {
    const HELPERS: &[(&str, Helper)] = &[
        ("flags_for", Helper::SetsFlags),
        ("compute_flags", Helper::SetsFlags),
        ("is_logical", Helper::FitsField("logical")),
    ];
    Target::new(folder, Aarch64::new, |bits| bits.max(32), HELPERS)
}

/// RISC-V, with the tables in `folder`.
pub fn riscv64(folder: &Path) -> Result<Target> {
    const HELPERS: &[(&str, Helper)] = &[("number_in_register", Helper::MakesNumber)];
    Target::new(folder, Riscv64::new, |bits| if bits == 32 { 32 } else { 64 }, HELPERS)
}
