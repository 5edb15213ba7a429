//! The rule language of `docs/rules.md`: parsing, checking, and generating Rust at build time.
//!
//! [`parse()`] gives the rules as a [syntax tree](ast) with every definition expanded, which is all
//! that [`generate()`], or a prover, needs to know of them. Instruction [tables](table) are read here too.

pub mod ast;
mod generate;
mod operations;
mod parse;
pub mod table;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::{env, fs, process};

pub use generate::generate;
pub use operations::{Operation, Typing};
pub use parse::{Source, parse};

/// What the rules of a folder are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// They turn nodes into other nodes, and become `Builder::rewrite`.
    Rewrite,
    /// They turn nodes into instructions, and become `Selector::select_by_rules`.
    Selection,
}

/// Why rules or a table could not be compiled.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}: {1}")]
    Rule(ast::Place, String),
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, std::io::Error),
}

/// The result of a step of the rule compiler.
pub type Result<T> = std::result::Result<T, Error>;

/// A result, or what is wrong with the rule or the line at hand.
type Outcome<T> = std::result::Result<T, String>;

/// The `.rules` files of `folder`, in the order of their names.
pub fn read_folder(folder: &Path) -> Result<Vec<Source>> {
    read_files(folder, "rules")
}

/// The files of `folder` whose extension is `wanted`, in the order of their names.
pub fn read_files(folder: &Path, wanted: &str) -> Result<Vec<Source>> {
    let failed = |error| Error::File(folder.into(), error);
    let mut sources = Vec::new();
    for entry in fs::read_dir(folder).map_err(failed)? {
        let path = entry.map_err(failed)?.path();
        if path.extension().is_some_and(|extension| extension == wanted) {
            let text =
                fs::read_to_string(&path).map_err(|error| Error::File(path.clone(), error))?;
            sources.push(Source { name: path.display().to_string(), text });
        }
    }
    sources.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(sources)
}

/// The whole job of a build script: compiles the rules of `folder` to `rules.rs` in Cargo's output
/// folder, or ends the build with a message.
pub fn build(kind: Kind, folder: &str) {
    write_output(folder, "rules.rs", || generate(kind, &parse(&read_folder(folder.as_ref())?)?));
}

/// Writes what `make` makes of `folder` to the file `name` in Cargo's output folder.
fn write_output(folder: &str, name: &str, make: impl Fn() -> Result<String>) {
    println!("cargo::rerun-if-changed={folder}");
    let compile = || {
        let code = make()?;
        let path = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join(name);
        fs::write(&path, code).map_err(|error| Error::File(path, error))
    };
    if let Err(error) = compile() {
        eprintln!("error: {error}");
        process::exit(1);
    }
}
