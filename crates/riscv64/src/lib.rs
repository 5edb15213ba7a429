//! Sedge's 64-bit RISC-V target.
