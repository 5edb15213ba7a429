//! What the fuzz targets share: any input must be compiled or refused, and nothing else.

mod mutate;

use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::time::{Duration, Instant};

use libfuzzer_sys::Corpus;
use sedge::{Compiler, ErrorKind, Input, OptLevel, Options, RelocationModel};

pub use crate::mutate::mutate_text;

/// An input that takes longer is tried, but not kept: its offspring would use up all the time.
const SLOW: Duration = Duration::from_millis(250);

/// Each architecture, with features that lead to other code than its default does.
const TARGETS: [(&str, &str); 3] = [
    ("x86-64", "+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+popcnt"),
    ("aarch64", "+lse,+strict-align"),
    ("riscv64", "+zba,+zbb,+zbs,+zicond"),
];

/// Does `trial`, and says whether its input is worth keeping.
pub fn timed(trial: impl FnOnce()) -> Corpus {
    let start = Instant::now();
    trial();
    if start.elapsed() < SLOW { Corpus::Keep } else { Corpus::Reject }
}

/// Whether `input` starts as bitcode does, bare or in its wrapper.
pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(b"BC\xc0\xde") || input.starts_with(b"\xde\xc0\x17\x0b")
}

/// Compiles `module` with the verifiers on, and panics on an internal error.
///
/// A hash of the module chooses the options, so that a saved input is an ordinary file and always
/// does the same.
pub fn compile(module: &[u8], may_print: bool) {
    let mut hasher = DefaultHasher::new();
    hasher.write(module);
    let is_chosen = |choice: u32| hasher.finish() >> (2 * choice) & 3 == 0;

    let mut options = Options::default();
    options.verify = true;
    options.forbid_includes = true;
    options.opt_level = if is_chosen(0) { OptLevel::None } else { OptLevel::Full };
    options.middle_end = is_chosen(4);
    let (architecture, features) = TARGETS[(hasher.finish() >> 32) as usize % TARGETS.len()];
    options.architecture = Some(architecture.into());
    if is_chosen(1) {
        options.features = features.into();
    }
    options.relocation_model = is_chosen(2).then_some(RelocationModel::PositionIndependent);
    let (compiler, as_text) = (Compiler::new(&options), may_print && is_chosen(3));
    let outcome = if as_text {
        compiler.assembly(Input::new(module, "input")).map(drop)
    } else {
        let object = compiler.object(Input::new(module, "input"));
        object.map(|object| object.write_elf(&mut io::sink()).expect("a sink takes anything"))
    };
    if let Err(error) = outcome {
        assert!(error.kind() != ErrorKind::Internal, "{error}\nas text: {as_text}, {options:?}");
    }
}
