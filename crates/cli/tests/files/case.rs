//! A test file, and what its comments ask for.

use std::fs;
use std::path::{Path, PathBuf};

use crate::checks::Check;

#[derive(Default)]
pub struct Case {
    pub path: PathBuf,
    pub companion: Option<PathBuf>,
    /// Whether there is a `main` to run.
    pub is_program: bool,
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
        let has_main =
            text.lines().any(|line| line.starts_with("define") && line.contains("@main("));
        case.is_program = (has_main || case.companion.is_some()) && case.errors.is_empty();
        if !case.is_program && case.errors.is_empty() && case.checks.is_empty() {
            return Err("the file has no main, CHECK or ERROR, so it tests nothing".into());
        }
        Ok(case)
    }

    fn obey(&mut self, name: &str, value: &str) -> Result<(), String> {
        let mut words = value.split_whitespace().map(str::to_owned);
        match name {
            "FLAGS" => self.flags.extend(words),
            "LINK" => self.link.extend(words),
            "NEEDS" => self.needs.extend(words),
            "SKIP" => self.skipped.extend(words.next()),
            "OUTPUT" => self.output.push(value.to_owned()),
            "STATUS" => self.status = value.parse().map_err(|_| "STATUS takes a number")?,
            "ERROR" => self.errors.push(value.to_owned()),
            _ if name.starts_with("CHECK") => self.checks.push(Check::new(name, value)?),
            _ => {}
        }
        Ok(())
    }

    /// Whether the file opts out of a mode, or this processor lacks what it needs.
    pub fn is_ignored_in(&self, mode: &str) -> bool {
        let lacks = |feature: &String| {
            let processor = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
            !processor.split_whitespace().any(|word| word == feature)
        };
        self.skipped.iter().any(|skipped| skipped == mode) || self.needs.iter().any(lacks)
    }
}
