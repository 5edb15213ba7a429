//! Standing between rustc and the linker, so that no bitcode gets there.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

use super::native::{Translator, is_bitcode};
use crate::files::Input;
use crate::threads::Threads;
use crate::{Result, programs};

/// The variable that names the linker that rustc would have run.
pub const REAL_LINKER: &str = "SEDGE_CARGO_LINKER";

/// lld would silently compile any bitcode that it found by itself, as in a C library built with
/// `-flto`. Asked for a pass that it does not have, it fails instead, and only then.
const NO_BITCODE: &str = "-Wl,--lto-newpm-passes=a-library-holds-bitcode-that-sedge-was-not-given";

pub fn link(words: Vec<OsString>, threads: &Threads) -> Result<ExitCode> {
    let mut words = match words.as_slice() {
        [only] if only.as_bytes().starts_with(b"@") => {
            split_lines(&fs::read(OsStr::from_bytes(&only.as_bytes()[1..]))?)
        }
        _ => words,
    };
    // These are meant for a plug-in that compiles bitcode. Functions name their own processors.
    let is_for_plugin = |word: &mut OsString| word.as_bytes().starts_with(b"-Wl,-plugin-opt=");
    let for_plugin: Vec<OsString> = words.extract_if(.., is_for_plugin).collect();
    let optimizes = !for_plugin.iter().any(|word| word.to_string_lossy().contains("-opt=O0"));
    let translator = Translator::new(optimizes, threads)?;

    let scratch = tempfile::tempdir()?;
    for at in 0..words.len() {
        let path = Path::new(&words[at]);
        if !path.is_file() || at > 0 && words[at - 1] == "-o" {
            continue;
        }
        let input = Input::read(path)?;
        if is_bitcode(input.bytes()) {
            words[at] = translator.object(&input.name, input.bytes())?.into();
        } else if let Some(archive) = translator.archive(&input)? {
            let copy = scratch.path().join(format!("{at}.a"));
            fs::write(&copy, archive)?;
            words[at] = copy.into();
        }
    }
    if words.iter().any(|word| word == "-fuse-ld=lld") {
        words.push(NO_BITCODE.into());
    }
    // The paths have grown, perhaps past what a command line holds.
    let list = scratch.path().join("arguments");
    fs::write(&list, join_lines(&words))?;
    let linker = env::var_os(REAL_LINKER).unwrap_or("cc".into());
    programs::run(Command::new(linker).arg(OsString::from_iter(["@".as_ref(), list.as_os_str()])))
}

/// The words of a file of arguments: one on each line, in which `\` quotes what follows.
fn split_lines(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut bytes) = (Vec::new(), Vec::new(), text.iter().copied());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\n' => words.push(OsString::from_vec(std::mem::take(&mut word))),
            b'\\' => word.extend(bytes.next()),
            _ => word.push(byte),
        }
    }
    words
}

fn join_lines(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        for &byte in word.as_bytes() {
            text.extend((byte.is_ascii_whitespace() || b"\\'\"".contains(&byte)).then_some(b'\\'));
            text.push(byte);
        }
        text.push(b'\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_words_pass_through_a_file_of_arguments() {
        let words = ["-o", "a b\\c", "it's \"ü\"\n"].map(OsString::from);
        assert_eq!(join_lines(&words[..2]), b"-o\na\\ b\\\\c\n");
        assert_eq!(split_lines(&join_lines(&words)), words);
    }
}
