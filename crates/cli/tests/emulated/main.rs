//! Runs the file tests, and some more, on the targets that QEMU emulates. `tests/README.md` has the details.

#[path = "../files/case.rs"]
mod case;
mod cc;
#[path = "../files/checks.rs"]
mod checks;
mod jit;
mod large;
#[path = "../files/runner.rs"]
mod runner;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::Arguments;

use crate::runner::Machine;

/// Each machine's name, compiler and emulator.
const MACHINES: [(&str, &str, &[&str]); 2] = [
    ("aarch64", "aarch64-linux-gnu-gcc", &["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]),
    ("riscv64", "riscv64-linux-gnu-gcc", &["qemu-riscv64", "-L", "/usr/riscv64-linux-gnu"]),
];

/// The yardstick's cases have no directives. This one reads x86-64's `va_list`.
const TIED_CASE: &str = "tools/yardstick/cases/i128-argument-abi.ll";

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for (name, cc, emulator) in MACHINES {
        let support = build_support(name, cc);
        let machine = Machine { name, cc, emulator, support: Some(support), jit: jit::run };
        let machine = &*Box::leak(Box::new(machine));
        let mut files: Vec<_> = runner::files().filter(|file| file.0 != TIED_CASE).collect();
        for (name, text) in large::programs(machine) {
            let path = built(machine.name, name);
            fs::write(&path, text).unwrap();
            files.push((format!("large/{name}"), path));
        }
        for (name, path) in files {
            trials.extend(machine.trials(&format!("{}/{name}", machine.name), &path));
        }
        trials.extend(cc::trials(machine));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Where a file that is made for one machine is kept.
fn built(machine: &str, name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{machine}-{name}"))
}

/// Builds the JIT's loader, and gives the object with what the machine's libgcc lacks.
fn build_support(machine: &str, cc: &str) -> PathBuf {
    let run = |command: &mut Command| {
        let status = command.current_dir(env!("CARGO_MANIFEST_DIR")).status();
        assert!(status.as_ref().is_ok_and(|it| it.success()), "{command:?}: {status:?}");
    };
    let (object, loader) = (built(machine, "half.o"), built(machine, "loader"));
    run(Command::new(cc).args(["../../tests/support/half.c", "-O1", "-c", "-o"]).arg(&object));
    run(Command::new(cc)
        .args(["tests/emulated/loader.c", "-rdynamic", "-o"])
        .args([&loader, &object]));
    object
}
