//! LLVM text or tree text, through to an object or assembly.

#![no_main]

use libfuzzer_sys::Corpus;

libfuzzer_sys::fuzz_target!(|input: &[u8]| -> Corpus {
    if sedge_fuzz::is_bitcode(input) {
        return Corpus::Reject;
    }
    sedge_fuzz::timed(|| sedge_fuzz::compile(input, true))
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    sedge_fuzz::mutate_text(data, size, max_size, seed)
});
