//! The jobs that clang's driver would run, as `clang -###` prints them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;

/// A program and its arguments.
#[derive(Debug, PartialEq, Eq)]
pub struct Job(pub Vec<OsString>);

/// All that the driver printed.
#[derive(Default)]
pub struct Plan {
    pub jobs: Vec<Job>,
    /// The other lines: its version, and its complaints.
    pub remarks: Vec<String>,
}

impl Plan {
    /// A job is a line of words that are each a space and a quoted string, which may hold line breaks.
    pub fn parse(mut text: &[u8]) -> Self {
        let mut plan = Self::default();
        while !text.is_empty() {
            let mut words = Vec::new();
            while let Some(rest) = text.strip_prefix(b" \"") {
                let mut bytes = rest.iter();
                let word = std::iter::from_fn(|| match *bytes.next()? {
                    b'"' => None,
                    b'\\' => bytes.next().copied(),
                    byte => Some(byte),
                });
                words.push(OsString::from_vec(word.collect()));
                text = bytes.as_slice();
            }
            let end = text.iter().position(|&byte| byte == b'\n').map_or(text.len(), |at| at + 1);
            let (line, rest) = text.split_at(end);
            match words.is_empty() {
                true => plan.remarks.push(String::from_utf8_lossy(line).into_owned()),
                false => plan.jobs.push(Job(words)),
            }
            text = rest;
        }
        plan
    }
}

impl Job {
    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    /// What follows `prefix` in the last word that starts with it.
    pub fn suffix_of(&self, prefix: &str) -> Option<&str> {
        self.0.iter().rev().find_map(|word| word.to_str()?.strip_prefix(prefix))
    }

    /// The word after `flag`.
    pub fn value_of(&self, flag: &str) -> Option<&OsStr> {
        self.0.windows(2).find(|pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    /// Whether this leaves bitcode for the linker, or is a linker that is ready to compile some.
    pub fn optimizes_at_link_time(&self) -> bool {
        self.suffix_of("-flto").or(self.suffix_of("-plugin-opt=mcpu")).is_some()
    }

    /// Whether this is clang itself, asked for an object or for assembly.
    pub fn generates_code(&self) -> bool {
        self.0.get(1).is_some_and(|mode| mode == "-cc1")
            && (self.has("-emit-obj") || self.has("-S"))
    }
}

/// As `clang -v` shows it, which build systems read to learn of the libraries that it links.
impl std::fmt::Display for Job {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().enumerate().try_for_each(|(index, word)| match word.to_string_lossy() {
            word if index == 0 || word.contains([' ', '"', '\\']) => write!(out, " {word:?}"),
            word => write!(out, " {word}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_may_hold_quotes_and_line_breaks() {
        let plan = Plan::parse(
            b"clang version 22\n (in-process)\n \"cc\" \"-DA=\\\"\\$ \n\\\\\" \"\"\n \"ld\"",
        );
        let job = |words: &[&str]| Job(words.iter().map(OsString::from).collect());
        assert_eq!(plan.jobs, [job(&["cc", "-DA=\"$ \n\\", ""]), job(&["ld"])]);
        assert_eq!(plan.remarks, ["clang version 22\n", " (in-process)\n"]);
    }
}
