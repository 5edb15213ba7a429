//! Sedge's AArch64 target.
