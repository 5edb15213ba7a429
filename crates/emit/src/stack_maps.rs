//! The one `.llvm_stackmaps` section of a module, whose header counts the records of all functions.

use sedge_asm::StackMapSummary;
use sedge_dag::Symbol;

/// The local name of the section's start.
pub(crate) const START: &[u8] = b"__LLVM_StackMaps";
const VERSION: u32 = 3;

/// The functions that have records so far, and those records, as bytes or as text.
#[derive(Default)]
pub(crate) struct StackMaps {
    pub functions: Vec<(Symbol, StackMapSummary)>,
    pub records: Vec<u8>,
}

impl StackMaps {
    /// What comes before the functions. No constant is so large that it needs the pool.
    pub fn header(&self) -> Vec<u8> {
        let records: u64 = self.functions.iter().map(|(_, summary)| summary.records).sum();
        let words = [VERSION, self.functions.len() as u32, 0, records as u32];
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }
}

/// What follows the address of a function.
pub(crate) fn describe(summary: StackMapSummary) -> Vec<u8> {
    [summary.frame_size, summary.records].iter().flat_map(|word| word.to_le_bytes()).collect()
}
