//! Sedge's rule language: parsing, checking and generating Rust at build time.
