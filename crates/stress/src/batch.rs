//! Checking programs for another machine: many are linked into one executable, which QEMU runs.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::process::{Command, Output};

use sedge::{Compiler, Input};
use tempfile::TempDir;

use crate::check::{Mode, PATIENCE, Verdict, compare};
use crate::generate::ENTRY;
use crate::target::Target;

const DRIVER: &str =
    concat!(include_str!("driver.c"), include_str!("../../../tests/support/half.c"));

/// Compiled programs that wait to be run.
pub struct Batch {
    target: &'static Target,
    folder: TempDir,
    /// For each program, what it must return, or why it did not compile.
    programs: Vec<Result<u64, String>>,
}

impl Batch {
    pub fn new(target: &'static Target) -> io::Result<Self> {
        Ok(Self { target, folder: tempfile::tempdir()?, programs: Vec::new() })
    }

    /// Compiles a program, as text, whose behaviour is defined.
    pub fn add(&mut self, program: &str, expected: u64, mode: Mode) -> io::Result<()> {
        let index = self.programs.len();
        let program = with_suffix(program, &format!("_{index}"));
        match Compiler::new(&mode.options()).object(Input::new(&program, "program")) {
            Ok(object) => {
                let file = File::create(self.folder.path().join(format!("{index}.o")))?;
                let mut file = BufWriter::new(file);
                object.write_elf(&mut file)?;
                file.flush()?;
                self.programs.push(Ok(expected));
            }
            Err(error) => self.programs.push(Err(format!("refused: {error}"))),
        }
        Ok(())
    }

    /// Runs the programs, and gives their verdicts in the order in which they were added.
    pub fn run(self) -> io::Result<Vec<Verdict>> {
        let compiled = (0..self.programs.len()).filter(|&index| self.programs[index].is_ok());
        let compiled: Vec<_> = compiled.collect();
        self.link(&compiled)?;
        let mut results = Vec::new();
        while results.len() < compiled.len() {
            let name = self.target.name;
            let mut qemu = Command::new(format!("qemu-{name}"));
            qemu.args(["-L", &format!("/usr/{name}-linux-gnu"), "./programs"]);
            let Output { status, stdout, .. } = self.output(qemu.arg(results.len().to_string()))?;
            let printed = String::from_utf8_lossy(&stdout);
            let number = |line: &str| line.parse().map_err(|_| format!("printed {line:?}"));
            results.extend(printed.lines().map(number));
            // The program after the last that printed has ended the process.
            if results.len() < compiled.len() {
                results.push(Err(format!("crashed: {status}")));
            }
        }
        let mut verdicts: Vec<_> = self.programs.iter().map(|it| it.clone().map(drop)).collect();
        for (index, result) in compiled.into_iter().zip(results) {
            verdicts[index] = result.and_then(|it| compare(it, self.programs[index].clone()?));
        }
        Ok(verdicts)
    }

    fn link(&self, indices: &[usize]) -> io::Result<()> {
        let list = indices.iter().map(|index| format!("PROGRAM({ENTRY}_{index})\n"));
        fs::write(self.folder.path().join("programs.h"), list.collect::<String>())?;
        fs::write(self.folder.path().join("driver.c"), DRIVER)?;
        let mut cc = Command::new(format!("{}-linux-gnu-gcc", self.target.name));
        cc.args(["-no-pie", "-o", "programs", "driver.c"]);
        cc.arg(format!("-DPATIENCE={}", PATIENCE.as_secs()));
        cc.args(indices.iter().map(|index| format!("{index}.o")));
        match self.output(cc.args(["-lstdc++", "-lm"]))? {
            output if output.status.success() => Ok(()),
            output => Err(io::Error::other(String::from_utf8_lossy(&output.stderr))),
        }
    }

    fn output(&self, command: &mut Command) -> io::Result<Output> {
        command.current_dir(&self.folder).output().map_err(|error| {
            io::Error::other(format!("cannot run {}: {error}", command.get_program().display()))
        })
    }
}

/// `program`, with `suffix` after the name of each function and variable that it defines.
fn with_suffix(program: &str, suffix: &str) -> String {
    fn name_in(text: &str) -> &str {
        text.split(|it: char| !it.is_alphanumeric() && !"_.".contains(it)).next().unwrap_or(text)
    }
    let defines = |line: &&str| {
        line.starts_with("define") || line.starts_with('@') && !line.contains("= external")
    };
    let definitions = program.lines().filter(defines).filter_map(|line| line.split_once('@'));
    let defined: HashSet<_> = definitions.map(|(_, rest)| name_in(rest)).collect();
    let mut pieces = program.split('@');
    let mut renamed = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_at(name_in(piece).len());
        renamed.extend(["@", name, if defined.contains(name) { suffix } else { "" }, rest]);
    }
    renamed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_program_defines_is_renamed() {
        let program = "@a = global ptr @ab\n@ab = external global i8\ndefine void @f() {\n\
            call void @g(ptr @a, ptr @f)";
        let renamed = "@a_7 = global ptr @ab\n@ab = external global i8\ndefine void @f_7() {\n\
            call void @g(ptr @a_7, ptr @f_7)";
        assert_eq!(with_suffix(program, "_7"), renamed);
    }
}
