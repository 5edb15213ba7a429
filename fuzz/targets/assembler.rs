//! Assembly, through to an object: at the top of a module, and as a template with operands.

#![no_main]

use std::fmt::Write;

use libfuzzer_sys::Corpus;

libfuzzer_sys::fuzz_target!(|input: &[u8]| -> Corpus { sedge_fuzz::timed(|| assemble(input)) });

fn assemble(input: &[u8]) {
    let mut quoted = String::new();
    for &byte in input {
        match byte {
            b'"' | b'\\' | ..b' ' | 0x7f.. => write!(quoted, "\\{byte:02X}").expect("text fits"),
            _ => quoted.push(byte.into()),
        }
    }
    sedge_fuzz::compile(format!("module asm \"{quoted}\"").as_bytes(), false);
    // Each target knows one of the letters for a register of floats.
    let function = format!(
        r#"define i64 @f(i32 %a, ptr %p, double %v) {{
            %r = call i64 asm "{quoted}", "=r,r,*m,i,xwf,i"
                (i32 %a, ptr elementtype(i64) %p, i32 7, double %v, ptr @f)
            ret i64 %r
        }}"#
    );
    sedge_fuzz::compile(function.as_bytes(), false);
}

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    sedge_fuzz::mutate_text(data, size, max_size, seed)
});
