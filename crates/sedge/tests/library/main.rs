//! The public API, used as a client would use it.

#![expect(unsafe_code, reason = "calling loaded code is beyond Rust's checks")]

mod builders;
mod jit;
mod load;
mod operators;
mod safepoints;
mod text;

use sedge::{Input, Jit, JitModule, OptLevel, Options};

/// `-O0`, `-O2` and `--opt`, each with `--verify`.
fn levels() -> [Options; 3] {
    [(OptLevel::None, false), (OptLevel::Full, false), (OptLevel::Full, true)].map(|level| {
        let mut options = Options::default();
        ((options.opt_level, options.middle_end), options.verify) = (level, true);
        options
    })
}

#[track_caller]
fn add<'i>(jit: &Jit, input: impl Into<Input<'i>>) -> JitModule {
    // SAFETY: the tests' modules have no constructors.
    unsafe { jit.add(input) }.unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn add_trees(jit: &Jit, items: &str) -> JitModule {
    add(jit, Input::new(&format!("sedge tree 1\n{items}"), "test.tree"))
}

/// Calls a function that takes at most three words, and gives one.
#[track_caller]
fn call<const N: usize>(module: &JitModule, name: &str, arguments: [i64; N]) -> i64 {
    let word = |index| arguments.get(index).copied().unwrap_or(0);
    // SAFETY: C's convention lets a function ignore its last arguments.
    let function: extern "C-unwind" fn(i64, i64, i64) -> i64 =
        unsafe { std::mem::transmute(module.address(name).unwrap()) };
    function(word(0), word(1), word(2))
}
