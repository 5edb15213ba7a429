//! `cargo sedge`: cargo, with Sedge in place of rustc's code generator.
//!
//! With `-Clinker-plugin-lto`, stable rustc leaves bitcode where it would put objects. This program
//! stands between cargo and [rustc](rustc), to ask for that and to compile the libraries that come
//! out, and between rustc and the [linker](linker), to compile the rest. It knows its part by the
//! name of the link that it is started through.

pub mod linker;
mod native;
pub mod rustc;

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs, io};

use crate::{Result, programs};

pub const AS_RUSTC: &str = "sedge-for-rustc";
pub const AS_RUSTDOC: &str = "sedge-for-rustdoc";
pub const AS_LINKER: &str = "sedge-for-linker";

/// The variable that tells the other parts where the links and the cache are.
const HOME: &str = "SEDGE_CARGO_HOME";
/// The variable that is set if Sedge's middle end stands in for LLVM's.
const MIDDLE_END: &str = "SEDGE_CARGO_OPT";

const HELP: &str = "\
Runs cargo with Sedge as the code generator, in a target folder of its own.

Usage: cargo sedge [--sedge-opt] <build|run|test|bench|clean|...> [CARGO'S OPTIONS]

Options:
      --sedge-opt  Optimize with Sedge's middle end, in place of LLVM's";

pub fn main(mut words: Vec<OsString>) -> Result<ExitCode> {
    let middle_end = programs::take_switch(&mut words, "--sedge-opt");
    if words.first().is_none_or(|first| first == "-h" || first == "--help") {
        println!("{HELP}");
        return Ok(ExitCode::SUCCESS);
    }
    let cargo = env::var_os("CARGO").unwrap_or("cargo".into());
    let folder = match take_value(&mut words, "--target-dir") {
        Some(named) => std::path::absolute(named)?,
        None => target_folder(&cargo, take_value(&mut words.clone(), "--manifest-path"))?,
    };
    let folder = folder.join(if middle_end { "sedge-opt" } else { "sedge" });
    let home = folder.join(format!("tools-{:016x}", native::identity()? as u64));
    make_links(&home).map_err(|error| format!("cannot write {}: {error}", home.display()))?;

    let mut cargo = Command::new(cargo);
    cargo.args(words).env("CARGO_TARGET_DIR", &folder).env(HOME, &home);
    cargo.env("CARGO_BUILD_BUILD_DIR", &folder).env_remove(MIDDLE_END);
    cargo.env("RUSTC_WRAPPER", home.join(AS_RUSTC)).env("RUSTDOC", home.join(AS_RUSTDOC));
    programs::run(cargo.envs(middle_end.then_some((MIDDLE_END, "1"))))
}

/// Where cargo itself would build.
fn target_folder(cargo: &OsString, manifest: Option<OsString>) -> Result<PathBuf> {
    let mut query = Command::new(cargo);
    query.args(["metadata", "--no-deps", "--format-version=1"]).stderr(Stdio::inherit());
    if let Some(manifest) = manifest {
        query.arg("--manifest-path").arg(manifest);
    }
    let answer = serde_json::from_slice(&programs::output(&mut query)?.stdout);
    let answer: serde_json::Value = answer.map_err(|_| "cargo cannot describe the workspace")?;
    Ok(answer["target_directory"].as_str().ok_or("cargo names no target folder")?.into())
}

fn make_links(home: &Path) -> io::Result<()> {
    fs::create_dir_all(home)?;
    let own = env::current_exe()?;
    [AS_RUSTC, AS_RUSTDOC, AS_LINKER].into_iter().try_for_each(|name| {
        match symlink(&own, home.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            made => made,
        }
    })
}

/// Removes `option` from cargo's arguments, and returns its value.
fn take_value(words: &mut Vec<OsString>, option: &str) -> Option<OsString> {
    let mut own = words.iter().take_while(|word| *word != "--").enumerate();
    let (at, rest) = own.find_map(|(at, word)| Some((at, word.to_str()?.strip_prefix(option)?)))?;
    match rest.strip_prefix('=').map(OsString::from) {
        Some(value) => {
            words.remove(at);
            Some(value)
        }
        None if rest.is_empty() && at + 1 < words.len() => words.drain(at..at + 2).nth(1),
        None => None,
    }
}

fn home() -> Result<PathBuf> {
    Ok(env::var_os(HOME).ok_or("only `cargo sedge` starts Sedge by this name")?.into())
}

fn uses_middle_end() -> bool {
    env::var_os(MIDDLE_END).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_taken_only_from_cargos_own_arguments() {
        let taken = |line: &str| {
            let mut words: Vec<OsString> = line.split(' ').map(Into::into).collect();
            let value = take_value(&mut words, "--target-dir").unwrap_or_default();
            format!("{}|{}", value.display(), words.join(" ".as_ref()).display())
        };
        assert_eq!(taken("run --target-dir=a -q"), "a|run -q");
        assert_eq!(taken("run --target-dir a -q"), "a|run -q");
        assert_eq!(taken("run -- --target-dir a"), "|run -- --target-dir a");
    }
}
