//! Runs each `.ll` and `.tree` file under `tests/` and `tools/yardstick/cases/`, as `tests/README.md` describes.

mod case;
mod checks;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use libtest_mimic::{Arguments, Failed, Trial};
use wait_timeout::ChildExt;

use crate::case::Case;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// A way to test a file.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Compile an object with these flags, link it and run it.
    Object(&'static [&'static str]),
    Assembly,
    Run,
    Check,
    Error,
}

const MODES: [(&str, Mode); 8] = [
    ("default", Mode::Object(&[])),
    ("O0", Mode::Object(&["-O0"])),
    ("few-registers", Mode::Object(&["--few-registers"])),
    ("opt", Mode::Object(&["--opt"])),
    ("assembly", Mode::Assembly),
    ("run", Mode::Run),
    ("check", Mode::Check),
    ("error", Mode::Error),
];

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let mut trials = Vec::new();
    for path in ["tests", "tools/yardstick/cases"].iter().flat_map(|top| files_in(&root.join(top)))
    {
        let name = path.strip_prefix(root).unwrap().display().to_string();
        let case = match Case::read(&path) {
            Ok(case) => Arc::new(case),
            Err(problem) => {
                trials.push(Trial::test(name, || Err(problem.into())));
                continue;
            }
        };
        for (mode_name, mode) in MODES.into_iter().filter(|each| each.1.suits(&case)) {
            let reason = case.reason_to_ignore(mode_name).filter(|_| mode != Mode::Check);
            let case = Arc::clone(&case);
            let trial = Trial::test(format!("{name}::{mode_name}"), move || mode.test(&case));
            trials.push(
                trial.with_ignored_flag(reason.is_some()).with_kind(reason.unwrap_or_default()),
            );
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn files_in(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return Vec::from_iter(
            path.extension().filter(|&end| end == "ll" || end == "tree").map(|_| path.to_owned()),
        );
    }
    let mut entries: Vec<_> =
        fs::read_dir(path).unwrap().map(|each| each.unwrap().path()).collect();
    entries.sort();
    entries.iter().flat_map(|entry| files_in(entry)).collect()
}

impl Mode {
    fn suits(self, case: &Case) -> bool {
        match self {
            Self::Object(_) | Self::Assembly => case.is_program,
            Self::Run => {
                let needs_linker = case.link.iter().any(|flag| !flag.contains("stdc++"));
                case.is_program && case.companion.is_none() && !needs_linker
            }
            Self::Check => !case.checks.is_empty(),
            Self::Error => !case.errors.is_empty(),
        }
    }

    fn test(self, case: &Case) -> Result<(), Failed> {
        let folder = tempfile::tempdir()?;
        let scratch = folder.path();
        let mut sedge = Command::new(env!("CARGO_BIN_EXE_sedge"));
        sedge.args((self == Self::Run).then_some("run"));
        sedge.args(["--verify", "-relocation-model=pic"]).args(&case.flags);
        let compiled = match self {
            Self::Object(flags) => {
                sedge.args(flags).arg("-filetype=obj");
                scratch.join("module.o")
            }
            Self::Assembly => scratch.join("module.s"),
            Self::Run => return expect_behaviour(case, &execute(sedge.arg(&case.path), scratch)?),
            Self::Check => {
                let outcome = succeed(sedge.arg(&case.path).args(["-o", "-"]), scratch)?;
                return checks::verify(&case.checks, &(outcome.errors + &outcome.output));
            }
            Self::Error => return expect_error(case, sedge.arg("-filetype=obj"), scratch),
        };
        succeed(sedge.arg(&case.path).arg("-o").arg(&compiled), scratch)?;
        let (program, mut cc) = (scratch.join("program"), Command::new("cc"));
        cc.args(["-Wa,--fatal-warnings", "-O1", "-o"]).arg(&program).arg(compiled);
        succeed(cc.args(&case.companion).args(&case.link).args(["-lm", "-pthread"]), scratch)?;
        expect_behaviour(case, &execute(&mut Command::new(program), scratch)?)
    }
}

struct Outcome {
    status: ExitStatus,
    output: String,
    errors: String,
}

fn execute(command: &mut Command, scratch: &Path) -> Result<Outcome, Failed> {
    let (output, errors) = (scratch.join("output"), scratch.join("errors"));
    command.current_dir(scratch).stdin(Stdio::null());
    let mut child =
        command.stdout(File::create(&output)?).stderr(File::create(&errors)?).spawn()?;
    let Some(status) = child.wait_timeout(TIME_LIMIT)? else {
        child.kill()?;
        child.wait()?;
        return Err(format!("{command:?} did not end").into());
    };
    let text = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Outcome { status, output: text(output)?, errors: text(errors)? })
}

fn succeed(command: &mut Command, scratch: &Path) -> Result<Outcome, Failed> {
    match execute(command, scratch)? {
        outcome if outcome.status.success() => Ok(outcome),
        Outcome { status, errors, .. } => Err(format!("{command:?}: {status}\n{errors}").into()),
    }
}

fn expect_behaviour(
    case: &Case,
    Outcome { status, output, errors }: &Outcome,
) -> Result<(), Failed> {
    if status.code() != Some(case.status) {
        return Err(
            format!("expected status {}, got {status}\n{output}{errors}", case.status).into()
        );
    }
    if !case.output.is_empty() && !output.lines().eq(&case.output) {
        return Err(format!("expected:\n{}\ngot:\n{output}", case.output.join("\n")).into());
    }
    Ok(())
}

fn expect_error(case: &Case, sedge: &mut Command, scratch: &Path) -> Result<(), Failed> {
    let object = scratch.join("module.o");
    let Outcome { status, errors, .. } =
        execute(sedge.arg(&case.path).arg("-o").arg(&object), scratch)?;
    let is_refused =
        status.code() == Some(1) && !object.exists() && !errors.contains("internal error");
    if is_refused && case.errors.iter().all(|expected| errors.contains(expected)) {
        return Ok(());
    }
    Err(format!("expected an error with {:?}, got {status}\n{errors}", case.errors).into())
}
