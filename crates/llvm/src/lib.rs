//! Sedge's readers for LLVM text and bitcode, and their lowering to the DAG.
