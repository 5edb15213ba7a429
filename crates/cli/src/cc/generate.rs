//! Running one job of clang's with Sedge as its code generator.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use sedge::{AssemblySyntax, OptLevel, Options, RelocationModel};

use super::plan::Job;
use crate::arguments::FileType;
use crate::files::Input;
use crate::threads::Threads;
use crate::{Result, compile, programs};

/// How the flags start that ask clang's code generator for what Sedge does not do. The IR shows no
/// trace of them, so only here can they be refused.
const UNSUPPORTED: [&str; 3] = ["-femulated-tls", "-fno-use-init-array", "-fstack-size-section"];

/// How the flags start whose work is done by clang's optimizer.
const INSTRUMENTING: [&str; 6] = [
    "-coverage-notes-file",
    "-finstrument-function",
    "-fmemory-profile",
    "-fprofile-instrument=",
    "-fsanitize=",
    "-fsanitize-coverage",
];

pub fn run(job: &Job, middle_end: bool, threads: &Threads) -> Result<ExitCode> {
    let options = options_of(job, middle_end)?;
    let output = job.value_of("-o").ok_or("clang's driver has named no output")?;
    let mut front_end = Command::new(&job.0[0]);
    front_end.args(job.0[1..].iter().map(|word| match word.to_str() {
        Some("-emit-obj" | "-S") => OsStr::new("-emit-llvm-bc"),
        _ => word,
    }));
    front_end.args(["-o", "-"]).args(options.middle_end.then_some("-disable-llvm-passes"));
    let bitcode = programs::output(front_end.stdin(Stdio::inherit()).stderr(Stdio::inherit()))?;
    if !bitcode.status.success() {
        return Ok(programs::exit_code(bitcode.status));
    }
    let name = job.value_of("-main-file-name").unwrap_or(output).display().to_string();
    let kind = if job.has("-S") { FileType::Asm } else { FileType::Obj };
    compile::to_file(&Input::new(name, bitcode.stdout), options, threads, kind, Path::new(output))?;
    Ok(ExitCode::SUCCESS)
}

/// What the job says of code generation that does not reach the IR.
fn options_of(job: &Job, middle_end: bool) -> Result<Options> {
    let first_of = |flags: &[&str]| {
        flags.iter().find_map(|flag| Some(format!("{flag}{}", job.suffix_of(flag)?)))
    };
    let text_of = |flag| job.value_of(flag).and_then(OsStr::to_str);
    let mut options = Options::default();
    if job.suffix_of("-O").is_none_or(|level| level == "0") {
        options.opt_level = OptLevel::None;
    } else {
        options.middle_end = middle_end;
    }
    if let Some(flag) = first_of(&UNSUPPORTED) {
        return Err(format!("unsupported: {flag}").into());
    }
    if let Some(flag) = first_of(&INSTRUMENTING).filter(|_| options.middle_end) {
        return Err(format!("{flag} needs clang's optimizer; leave out --sedge-opt").into());
    }
    options.cpu = text_of("-target-cpu").map(str::to_owned);
    options.relocation_model = Some(match text_of("-mrelocation-model") {
        Some("pic") | None => RelocationModel::PositionIndependent,
        Some(_) => RelocationModel::Static,
    });
    options.function_sections = job.has("-ffunction-sections");
    options.data_sections = job.has("-fdata-sections");
    options.strict_dwarf = job.has("-gstrict-dwarf");
    if job.suffix_of("-inline-asm=") == Some("intel") {
        options.assembly_syntax = AssemblySyntax::Intel;
    }
    Ok(options)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(line: &str, middle_end: bool) -> Result<Options> {
        options_of(&Job(line.split(' ').map(Into::into).collect()), middle_end)
    }

    #[test]
    fn the_last_level_counts_and_none_means_no_optimization() {
        let level = |line| options(line, true).map(|it| (it.opt_level, it.middle_end)).unwrap();
        assert_eq!(level("clang -cc1"), (OptLevel::None, false));
        assert_eq!(level("clang -cc1 -O2 -O0"), (OptLevel::None, false));
        assert_eq!(level("clang -cc1 -Os"), (OptLevel::Full, true));
    }

    #[test]
    fn what_would_be_lost_is_refused() {
        let sanitized = "clang -cc1 -O1 -fsanitize=address";
        assert!(options(sanitized, false).is_ok());
        assert!(options(sanitized, true).unwrap_err().to_string().contains("-fsanitize=address"));
        assert!(options("clang -cc1 -femulated-tls", false).is_err());
    }
}
