//! The `sedge` command.

mod arguments;
mod cargo;
mod cc;
mod compile;
mod files;
mod manual;
mod programs;
mod threads;

use std::error::Error;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use crate::arguments::parse;
use crate::cc::Language;
use crate::threads::Threads;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let threads = Threads::from_environment();
    let mut words = std::env::args_os();
    let own = words.next().unwrap_or_default();
    let name = Path::new(&own).file_name().and_then(OsStr::to_str).unwrap_or_default();
    start(name, words.collect(), &threads).unwrap_or_else(|error| {
        // There is nowhere left to report a failure to report.
        let _ = writeln!(io::stderr(), "sedge: error: {error}");
        ExitCode::FAILURE
    })
}

/// The task goes by the `name` that the program was started by, or else by the first word.
fn start(name: &str, words: Vec<OsString>, threads: &Threads) -> Result<ExitCode> {
    let (first, rest) = (words.first().and_then(|it| it.to_str()), || words[1..].to_vec());
    match (name, first.unwrap_or_default()) {
        ("sedge-cc", _) => return cc::main(Language::C, words, threads),
        ("sedge-c++", _) => return cc::main(Language::CPlusPlus, words, threads),
        (cargo::AS_RUSTC, _) => return cargo::rustc::compile(&words, threads),
        (cargo::AS_RUSTDOC, _) => return cargo::rustc::document(&words),
        (cargo::AS_LINKER, _) => return cargo::linker::link(words, threads),
        (_, "cc") => return cc::main(Language::C, rest(), threads),
        (_, "c++") => return cc::main(Language::CPlusPlus, rest(), threads),
        (_, "cargo") => return cargo::main(rest()),
        (_, "run") => return compile::run(parse(rest()), threads),
        (_, "explain") => compile::explain(&parse(rest()))?,
        (_, "manual") => manual::print(parse(rest()))?,
        _ => compile::as_llc(&parse(words), threads)?,
    }
    Ok(ExitCode::SUCCESS)
}
