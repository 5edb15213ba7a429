//! Reed, a small language with a JIT. `docs/tutorial.md` walks through it.
//!
//! ```sh
//! cargo run --release --example tutorial examples/tutorial/primes.reed
//! ```

#![expect(unsafe_code, reason = "calling generated code is beyond Rust's checks")]

mod parse;
mod translate;

use std::error::Error;
use std::process::{self, ExitCode};
use std::{env, fs, mem};

use sedge::{Jit, Options};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

extern "C" fn print(value: i64) -> i64 {
    println!("{value}");
    value
}

extern "C" fn arithmetic_failed() -> ! {
    eprintln!("error: overflow, or division by zero");
    process::exit(1)
}

/// Compiles a program, and gives what its `main` does.
fn run(source: &str, file: &str) -> Result<i64> {
    let functions = parse::program(source)?;
    if !functions.iter().any(|function| function.name == "main" && function.params.is_empty()) {
        return Err("there is no `fn main()`".into());
    }
    let trees = translate::module(&functions, file)?;

    let mut options = Options::default();
    options.middle_end = true;
    let jit = Jit::new(options);
    jit.define("print", print as *const _);
    jit.define(translate::ARITHMETIC_FAILED, arithmetic_failed as *const _);
    // SAFETY: Reed cannot touch memory, `main` has this type, and the module outlives the call.
    unsafe {
        let module = jit.add(&trees)?;
        let address = module.address("main").expect("`main` is exported");
        let main: extern "C" fn() -> i64 = mem::transmute(address);
        Ok(main())
    }
}

fn main() -> ExitCode {
    let run_file = || {
        let file = env::args().nth(1).ok_or("name a Reed program to run")?;
        run(&fs::read_to_string(&file)?, &file)
    };
    run_file().inspect_err(|error| eprintln!("error: {error}")).map_or(1, |_| 0).into()
}

#[test]
fn the_sample_counts_primes() {
    assert_eq!(run(include_str!("primes.reed"), "primes.reed").unwrap(), 9592);
}

#[test]
fn operators_bind_and_round_as_stated() {
    let value = |text| run(&format!("fn main() {{ {text} }}"), "test").unwrap();
    assert_eq!(value("1 + 2 * 3 - 4 - 1"), 2);
    assert_eq!(value("(0 - 7) / 2 * 10 + (0 - 7) % 2"), -39);
    assert_eq!(value("let x = 1; { let x = 5; x = x + 1 }; x + (x < 2)"), 2);
}

#[test]
fn mistakes_name_their_line() {
    let error = |text| run(text, "test").unwrap_err().to_string();
    assert_eq!(error("fn main() {\n  (1\n}"), "line 3: expected `)`, found `}`");
    assert_eq!(error("fn main() {\n  x\n}"), "line 2: no variable `x`");
    assert!(error("fn f(a) { a }\nfn main() {\n  f(1, 2)\n}").contains("test:3"));
}
