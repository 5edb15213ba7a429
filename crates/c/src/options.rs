//! Options, behind a handle so that releases can add to them.

use std::ffi::{c_char, c_uint};
use std::num::NonZeroUsize;

use sedge::{OptLevel, Options, RelocationModel};

use crate::text;

/// How to compile.
#[derive(Default)]
pub struct SedgeOptions(Options);

impl SedgeOptions {
    pub(crate) fn or_default(options: Option<&Self>) -> Options {
        options.map(|options| options.0.clone()).unwrap_or_default()
    }
}

/// The default options: those of `-O2`, on one thread.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_options_new() -> Box<SedgeOptions> {
    Box::default()
}

/// As `-O`: 0 turns the costly choices off, and all other levels are alike.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_options_set_level(options: &mut SedgeOptions, level: c_uint) {
    options.0.opt_level = if level == 0 { OptLevel::None } else { OptLevel::Full };
}

/// As `--opt`: whether the middle end runs first.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_options_set_middle_end(options: &mut SedgeOptions, on: bool) {
    options.0.middle_end = on;
}

/// As `-relocation-model`: `pic` or `static`.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_options_set_position_independent(options: &mut SedgeOptions, on: bool) {
    let model = if on { RelocationModel::PositionIndependent } else { RelocationModel::Static };
    options.0.relocation_model = Some(model);
}

/// How many threads compile functions. The output is the same for any number.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_options_set_threads(options: &mut SedgeOptions, count: usize) {
    options.0.threads = NonZeroUsize::new(count);
}

/// As `--verify`: whether the result of each pass is checked.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_options_set_verify(options: &mut SedgeOptions, on: bool) {
    options.0.verify = on;
}

/// Whether `.include` and `.incbin` in assembly are errors, as input from strangers needs.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_options_set_forbid_includes(options: &mut SedgeOptions, on: bool) {
    options.0.forbid_includes = on;
}

/// As `-mtriple`: the target, in place of the one that the module names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sedge_options_set_triple(
    options: &mut SedgeOptions,
    triple: *const c_char,
) {
    // SAFETY: the header asks for a string.
    options.0.triple = Some(unsafe { text(triple) }.into());
}

/// As `-mcpu`: the processor of functions that name none; `native` is this machine's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sedge_options_set_cpu(options: &mut SedgeOptions, cpu: *const c_char) {
    // SAFETY: the header asks for a string.
    options.0.cpu = Some(unsafe { text(cpu) }.into());
}

/// As `-mattr`: features to add or take away, as in `+avx2,-fma`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sedge_options_set_features(
    options: &mut SedgeOptions,
    features: *const c_char,
) {
    // SAFETY: the header asks for a string.
    options.0.features = unsafe { text(features) }.into();
}

/// Frees options. What was made with them does not need them.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_options_free(options: Option<Box<SedgeOptions>>) {
    drop(options);
}
