//! LLVM bitcode, through to an object or assembly.

#![no_main]

use libfuzzer_sys::Corpus;

libfuzzer_sys::fuzz_target!(|input: &[u8]| -> Corpus {
    if !sedge_fuzz::is_bitcode(input) {
        return Corpus::Reject;
    }
    sedge_fuzz::timed(|| sedge_fuzz::compile(input, true))
});
