//! A test file, and what its comments ask for.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::checks::Check;
use crate::runner::Machine;

const TARGETS: [&str; 3] = ["x86_64", "aarch64", "riscv64"];

#[derive(Default)]
pub struct Case {
    pub path: PathBuf,
    pub companion: Option<PathBuf>,
    /// Whether there is a `main` to run.
    pub is_program: bool,
    /// The only targets that the file is for, if it names any.
    pub targets: Vec<String>,
    pub flags: Vec<String>,
    pub link: Vec<String>,
    pub output: Vec<String>,
    pub status: i32,
    pub errors: Vec<String>,
    pub checks: Vec<Check>,
    needs: Vec<String>,
    skipped: Vec<String>,
}

impl Case {
    pub fn read(path: &Path) -> Result<Self, String> {
        let bytes = fs::read(path).map_err(|error| error.to_string())?;
        let text = String::from_utf8_lossy(&bytes);
        let companion = Some(path.with_extension("c")).filter(|companion| companion.exists());
        let mut case = Self { path: path.to_owned(), companion, ..Self::default() };
        for line in text.lines() {
            let directive =
                line.trim_start().strip_prefix("; ").and_then(|rest| rest.split_once(':'));
            if let Some((name, value)) = directive {
                case.obey(name, value.strip_prefix(' ').unwrap_or(value))?;
            }
        }
        let has_main = text.lines().any(|line| {
            line.starts_with("define") && line.contains("@main(")
                || line.starts_with("(function @main ")
        });
        case.is_program = (has_main || case.companion.is_some()) && case.errors.is_empty();
        if !case.is_program && case.errors.is_empty() && case.checks.is_empty() {
            return Err("the file has no main, CHECK or ERROR, so it tests nothing".into());
        }
        Ok(case)
    }

    fn obey(&mut self, name: &str, value: &str) -> Result<(), String> {
        let mut words = value.split_whitespace().map(str::to_owned);
        match name {
            "TARGETS" if words.clone().all(|it| TARGETS.contains(&&*it)) => {
                self.targets.extend(words)
            }
            "TARGETS" => return Err(format!("TARGETS takes some of {TARGETS:?}")),
            "FLAGS" => self.flags.extend(words),
            "LINK" => self.link.extend(words),
            "NEEDS" => self.needs.extend(words),
            "SKIP" => self.skipped.extend(words.next()),
            "OUTPUT" => self.output.push(value.to_owned()),
            "STATUS" => self.status = value.parse().map_err(|_| "STATUS takes a number")?,
            "ERROR" => self.errors.push(value.to_owned()),
            _ if name.starts_with("CHECK") => self.checks.push(Check::new(name, value)?),
            _ if name.len() > 1 && name.bytes().all(|letter| letter.is_ascii_uppercase()) => {
                return Err(format!("there is no directive {name}"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Why a mode cannot run: the file opts out of it, or this machine lacks something.
    pub fn reason_to_ignore(&self, mode: &str, machine: &Machine) -> Option<String> {
        let lacks = |feature: &&String| {
            let processor = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
            !processor.split_whitespace().any(|word| word == *feature)
        };
        if self.skipped.iter().any(|it| *it == mode || *it == format!("{}::{mode}", machine.name)) {
            return Some("the file skips this mode".into());
        }
        let mut libraries = self.link.iter().filter_map(|flag| flag.strip_prefix("-l:"));
        let absent = libraries.find(|library| !linker_has(machine.cc, library));
        Some(format!("needs {}", absent.or(self.needs.iter().find(lacks).map(String::as_str))?))
    }
}

/// Whether `cc` finds the library with this file name.
fn linker_has(cc: &str, library: &str) -> bool {
    let answer = Command::new(cc).arg(format!("-print-file-name={library}")).output();
    // If there is no `cc` at all, the test is to run, and fail.
    answer.map_or(true, |answer| answer.stdout.starts_with(b"/"))
}
