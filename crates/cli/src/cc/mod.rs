//! `sedge cc` and `sedge c++`: clang, with Sedge in place of its code generator.
//!
//! Only clang understands its command line, so its driver is asked which jobs it would run. Those
//! that would generate code are stopped at bitcode, which Sedge compiles; the others run as they are.

mod generate;
mod plan;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use self::plan::{Job, Plan};
use crate::threads::Threads;
use crate::{Result, programs};

#[derive(Clone, Copy)]
pub enum Language {
    C,
    CPlusPlus,
}

pub fn main(language: Language, mut words: Vec<OsString>, threads: &Threads) -> Result<ExitCode> {
    let middle_end = programs::take_switch(&mut words, "--sedge-opt");
    if let Language::CPlusPlus = language {
        words.insert(0, "--driver-mode=g++".into());
    }
    let clang = find_clang()?;
    let scratch = tempfile::tempdir()?;
    let (mut plan, mut is_valid) = ask(&clang, &words, scratch.path())?;
    let has = |words: &[OsString], flag: &str| words.iter().any(|word| word == flag);
    let stops_early = has(&words, "-emit-llvm") || has(&words, "-E");
    // The linker's plug-in would generate the code.
    if plan.jobs.iter().any(Job::optimizes_at_link_time) && !stops_early {
        eprintln!("sedge: warning: there is no link-time optimization, so -flto is ignored");
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words.insert(end, "-fno-lto".into());
        (plan, is_valid) = ask(&clang, &words, scratch.path())?;
    }
    if has(&words, "-###") || is_valid && !plan.jobs.iter().any(Job::generates_code) {
        return programs::run(Command::new(clang).args(words));
    }

    let is_verbose = has(&words, "-v");
    let is_complaint =
        |line: &str| ["error: ", "warning: ", "note: "].iter().any(|it| line.contains(it));
    for line in plan.remarks.iter().filter(|line| is_verbose || is_complaint(line)) {
        eprint!("{line}");
    }
    if !is_valid {
        return Ok(ExitCode::FAILURE);
    }
    for job in &plan.jobs {
        if is_verbose {
            eprintln!("{job}");
        }
        let status = match job.generates_code() {
            true => generate::run(job, middle_end, threads)?,
            false => programs::run(Command::new(&job.0[0]).args(&job.0[1..]))?,
        };
        if status != ExitCode::SUCCESS {
            return Ok(status);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The jobs for this command line, with their temporary files in `scratch`, and whether it is valid.
fn ask(clang: &Path, words: &[OsString], scratch: &Path) -> Result<(Plan, bool)> {
    let mut driver = Command::new(clang);
    driver.arg("-###").args(words).env("TMPDIR", scratch).stdin(Stdio::null());
    let output = programs::output(&mut driver)?;
    let plan = Plan::parse(&output.stderr);
    // Older drivers print their jobs, and succeed, whatever they have complained of.
    let is_valid = output.status.success() && !plan.remarks.iter().any(|it| it.contains("error: "));
    Ok((plan, is_valid))
}

/// The clang that the user names, or else the installed one whose IR is nearest to Sedge's own.
fn find_clang() -> Result<PathBuf> {
    if let Some(named) = env::var_os("SEDGE_CLANG") {
        return Ok(named.into());
    }
    let older = (14..22).rev().map(|version| format!("clang-{version}"));
    let mut names = ["clang-22".into(), "clang".into()].into_iter().chain(older);
    names.find_map(|name: String| which::which(name).ok()).ok_or_else(|| {
        "clang is not on the PATH; install a version from 14 to 22, or name one in SEDGE_CLANG"
            .into()
    })
}
