//! Runs each `.ll` and `.tree` file under `tests/` and `tools/yardstick/cases/`, as `tests/README.md` describes.

mod case;
mod checks;
mod runner;

use std::env;
use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed};

use crate::case::Case;
use crate::runner::{Machine, Outcome, execute};

static HOST: Machine =
    Machine { name: env::consts::ARCH, cc: "cc", emulator: &[], support: None, jit: run_in_memory };

fn main() -> ExitCode {
    let trials = runner::files().flat_map(|(name, path)| HOST.trials(&name, &path));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn run_in_memory(_: &Machine, case: &Case, scratch: &Path) -> Result<Outcome, Failed> {
    let mut sedge = Command::new(runner::SEDGE);
    execute(sedge.arg("run").args(runner::FLAGS).args(&case.flags).arg(&case.path), scratch)
}
