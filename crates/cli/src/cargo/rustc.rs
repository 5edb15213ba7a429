//! Standing between cargo and rustc or rustdoc.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use super::linker::REAL_LINKER;
use super::native::{self, Translator};
use super::{AS_LINKER, home, uses_middle_end};
use crate::files::{self, Input};
use crate::threads::Threads;
use crate::{Result, programs};

/// `words` are the real rustc and its arguments.
pub fn compile(words: &[OsString], threads: &Threads) -> Result<ExitCode> {
    let (rustc, words) = words.split_first().ok_or("cargo has named no rustc")?;
    let flags = Flags::read(words)?;
    let mut rustc = Command::new(rustc);
    rustc.args(words);
    if words.last().is_some_and(|word| word == "-vV") {
        // Cargo builds anew when this answer changes, as it must for another Sedge.
        let answer = programs::output(rustc.stderr(Stdio::inherit()))?;
        io::stdout().write_all(&answer.stdout)?;
        println!("sedge: {:032x}", native::identity()?);
        return Ok(programs::exit_code(answer.status));
    }
    if !flags.values("--emit").flat_map(|kinds| kinds.split(',')).any(|kind| kind == "link") {
        return programs::run(&mut rustc);
    }
    flags.ask_for_bitcode(&mut rustc)?;
    let status = programs::run(&mut rustc)?;
    if status == ExitCode::SUCCESS {
        let translator = Translator::new(flags.level() != "0", threads)?;
        for library in flags.finished_libraries() {
            if let Some(archive) = translator.archive(&Input::read(&library)?)? {
                files::write(&library, |out| out.write_all(&archive))?;
            }
        }
    }
    Ok(status)
}

/// `words` are rustdoc's arguments. It hands its `-C` options on to the rustc that builds its tests.
pub fn document(words: &[OsString]) -> Result<ExitCode> {
    let mut rustdoc = Command::new("rustdoc");
    rustdoc.args(words);
    if words.iter().any(|word| word == "--test") {
        Flags::read(words)?.ask_for_bitcode(&mut rustdoc)?;
    }
    programs::run(&mut rustdoc)
}

/// The arguments of rustc, with the files of arguments read.
struct Flags(Vec<String>);

impl Flags {
    fn read(words: &[OsString]) -> Result<Self> {
        let mut all = Vec::new();
        for word in words.iter().map(|word| word.to_string_lossy()) {
            match word.strip_prefix('@') {
                Some(file) => all.extend(fs::read_to_string(file)?.lines().map(str::to_owned)),
                None => all.push(word.into_owned()),
            }
        }
        Ok(Self(all))
    }

    /// The values of `option`, whether joined to it or not.
    fn values(&self, option: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().enumerate().filter_map(move |(at, word)| match word.strip_prefix(option)? {
            "" => self.0.get(at + 1).map(String::as_str),
            joined if option.starts_with("--") => joined.strip_prefix('='),
            joined => Some(joined),
        })
    }

    fn codegen(&self, name: &str) -> Option<&str> {
        self.values("-C").filter_map(|option| option.strip_prefix(name)?.strip_prefix('=')).last()
    }

    fn level(&self) -> &str {
        let short = self.0.iter().any(|word| word == "-O");
        self.codegen("opt-level").unwrap_or(if short { "3" } else { "0" })
    }

    fn ask_for_bitcode(&self, command: &mut Command) -> Result<()> {
        let mut linker = OsString::from("-Clinker=");
        linker.push(home()?.join(AS_LINKER));
        command.arg("-Clinker-plugin-lto").arg(linker);
        command.env(REAL_LINKER, self.codegen("linker").unwrap_or("cc"));
        if self.level() == "0" {
            return Ok(());
        }
        // Otherwise rustc would run only the passes that come before linking, which do not vectorize.
        command.arg("-Cno-prepopulate-passes");
        if !uses_middle_end() {
            command.arg(format!("-Cpasses=default<O{}>", self.level()));
        }
        // When it writes bitcode, rustc does not inline from one of a crate's units into another.
        if self.codegen("codegen-units").or(self.codegen("incremental")).is_none() {
            command.arg("-Ccodegen-units=1");
        }
        Ok(())
    }

    /// The archives that rustc has written, but for those whose bitcode `-Clto` may still want.
    fn finished_libraries(&self) -> impl Iterator<Item = PathBuf> {
        let folder = Path::new(self.values("--out-dir").last().unwrap_or_default());
        let name = self.values("--crate-name").last().unwrap_or_default();
        let extra = self.codegen("extra-filename").unwrap_or_default();
        let kinds = self.values("--crate-type").flat_map(|kinds| kinds.split(','));
        let extensions = kinds.filter_map(|kind| match kind {
            "lib" | "rlib" if self.codegen("embed-bitcode") == Some("no") => Some("rlib"),
            "staticlib" => Some("a"),
            _ => None,
        });
        extensions.map(move |extension| folder.join(format!("lib{name}{extra}.{extension}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn libraries(line: &str) -> Vec<PathBuf> {
        let line = format!("--crate-name a --out-dir=out -C extra-filename=-1 {line}");
        Flags(line.split(' ').map(Into::into).collect()).finished_libraries().collect()
    }

    #[test]
    fn bitcode_stays_in_a_library_only_for_link_time_optimization() {
        let both = "--crate-type lib --crate-type=staticlib,cdylib";
        let (rlib, archive) = (Path::new("out/liba-1.rlib"), Path::new("out/liba-1.a"));
        assert_eq!(libraries(&format!("{both} -Cembed-bitcode=no")), [rlib, archive]);
        assert_eq!(libraries(both), [archive]);
    }
}
