//! Making tests of a file for one machine, and running them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use libtest_mimic::{Failed, Trial};
use wait_timeout::ChildExt;

use crate::case::Case;
use crate::checks;

pub const SEDGE: &str = env!("CARGO_BIN_EXE_sedge");
/// What every file is compiled with.
pub const FLAGS: [&str; 2] = ["--verify", "-relocation-model=pic"];
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Where programs run.
pub struct Machine {
    /// The first part of its triple.
    pub name: &'static str,
    pub cc: &'static str,
    /// The command that runs its programs, unless it is this machine.
    pub emulator: &'static [&'static str],
    /// What each of its programs is linked with.
    pub support: Option<PathBuf>,
    /// Runs a program without a linker, given a folder for scratch.
    pub jit: fn(&Machine, &Case, &Path) -> Result<Outcome, Failed>,
}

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

/// The name and the path of each test file.
pub fn files() -> impl Iterator<Item = (String, PathBuf)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let paths = ["tests", "tools/yardstick/cases"].iter().flat_map(|top| files_in(&root.join(top)));
    paths.map(move |path| (path.strip_prefix(root).unwrap().display().to_string(), path))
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

impl Machine {
    /// A test for each mode that suits the file at `path`.
    pub fn trials(&'static self, name: &str, path: &Path) -> Vec<Trial> {
        let case = match Case::read(path) {
            Ok(case) => Arc::new(case),
            Err(problem) => return vec![Trial::test(name, || Err(problem.into()))],
        };
        let modes = MODES.into_iter().filter(|each| each.1.suits(&case, self));
        let trial = |(mode_name, mode): (&str, Mode)| {
            let reason = case.reason_to_ignore(mode_name, self).filter(|_| mode != Mode::Check);
            let case = Arc::clone(&case);
            let trial = Trial::test(format!("{name}::{mode_name}"), move || mode.test(&case, self));
            trial.with_ignored_flag(reason.is_some()).with_kind(reason.unwrap_or_default())
        };
        modes.map(trial).collect()
    }

    pub fn is_host(&self) -> bool {
        self.emulator.is_empty()
    }

    /// The command that runs one of its programs.
    pub fn command(&self, program: &Path) -> Command {
        let mut words = self.emulator.iter().map(Path::new).chain([program]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command
    }
}

/// The command that compiles a file, for the target that it names itself unless one is given.
fn sedge(case: &Case, target: Option<&str>) -> Command {
    let mut sedge = Command::new(SEDGE);
    sedge.args(FLAGS).args(target.map(|name| format!("-mtriple={name}-linux-gnu")));
    sedge.args(&case.flags).arg(&case.path);
    sedge
}

impl Mode {
    fn suits(self, case: &Case, machine: &Machine) -> bool {
        let is_for_it = case.targets.is_empty() || case.targets.iter().any(|it| it == machine.name);
        let runs = case.is_program && is_for_it;
        match self {
            Self::Object(_) | Self::Assembly => runs,
            Self::Run => {
                let needs_linker = case.link.iter().any(|flag| !flag.contains("stdc++"));
                // Only `sedge run` reads flags.
                let loses_flags = !machine.is_host() && !case.flags.is_empty();
                runs && case.companion.is_none() && !needs_linker && !loses_flags
            }
            Self::Check => machine.is_host() && !case.checks.is_empty(),
            Self::Error => machine.is_host() && !case.errors.is_empty(),
        }
    }

    fn test(self, case: &Case, machine: &Machine) -> Result<(), Failed> {
        let folder = tempfile::tempdir()?;
        let scratch = folder.path();
        let first_target = case.targets.first().map(String::as_str);
        let (flags, compiled) = match self {
            Self::Object(flags) => ([flags, &["-filetype=obj"]].concat(), "module.o"),
            Self::Assembly => (Vec::new(), "module.s"),
            Self::Run => return expect_behaviour(case, &(machine.jit)(machine, case, scratch)?),
            Self::Check => {
                let outcome = succeed(sedge(case, first_target).args(["-o", "-"]), scratch)?;
                return checks::verify(&case.checks, &(outcome.errors + &outcome.output));
            }
            Self::Error => {
                let others = case.targets.iter().skip(1).map(|it| Some(it.as_str()));
                let mut targets = [first_target].into_iter().chain(others);
                return targets
                    .try_for_each(|it| expect_error(case, &mut sedge(case, it), scratch));
            }
        };
        succeed(sedge(case, Some(machine.name)).args(flags).args(["-o", compiled]), scratch)?;
        let (program, mut cc) = (scratch.join("program"), Command::new(machine.cc));
        cc.args(["-Wa,--fatal-warnings", "-O1", "-funwind-tables", "-o"])
            .arg(&program)
            .arg(compiled);
        cc.args(&case.companion).args(&machine.support);
        succeed(cc.args(&case.link).args(["-lm", "-pthread"]), scratch)?;
        expect_behaviour(case, &execute(&mut machine.command(&program), scratch)?)
    }
}

pub struct Outcome {
    pub status: ExitStatus,
    pub output: String,
    pub errors: String,
}

pub fn execute(command: &mut Command, scratch: &Path) -> Result<Outcome, Failed> {
    finish(start(command.stdin(Stdio::null()), scratch)?, scratch)
}

/// Starts `command` in the folder `scratch`, where what it prints is kept.
pub fn start(command: &mut Command, scratch: &Path) -> Result<Child, Failed> {
    let [output, errors] = ["output", "errors"].map(|name| File::create(scratch.join(name)));
    let child = command.current_dir(scratch).stdout(output?).stderr(errors?).spawn();
    child.map_err(|error| format!("{command:?}: {error}").into())
}

pub fn finish(mut child: Child, scratch: &Path) -> Result<Outcome, Failed> {
    let Some(status) = child.wait_timeout(TIME_LIMIT)? else {
        child.kill()?;
        child.wait()?;
        return Err("a command did not end".into());
    };
    let text =
        |name| fs::read(scratch.join(name)).map(|it| String::from_utf8_lossy(&it).into_owned());
    Ok(Outcome { status, output: text("output")?, errors: text("errors")? })
}

pub fn succeed(command: &mut Command, scratch: &Path) -> Result<Outcome, Failed> {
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
        execute(sedge.args(["-filetype=obj", "-o"]).arg(&object), scratch)?;
    let is_refused =
        status.code() == Some(1) && !object.exists() && !errors.contains("internal error");
    if is_refused && case.errors.iter().all(|expected| errors.contains(expected)) {
        return Ok(());
    }
    Err(format!("{sedge:?}: expected an error with {:?}, got {status}\n{errors}", case.errors)
        .into())
}
