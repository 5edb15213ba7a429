//! Running other programs, and passing command lines on to them.

use std::error::Error;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus, Output};

use crate::Result;

/// Runs `command` to its end, on our own streams.
pub fn run(command: &mut Command) -> Result<ExitCode> {
    command.status().map(exit_code).map_err(|error| cannot_run(command, &error))
}

/// Runs `command` to its end, and keeps what it prints.
pub fn output(command: &mut Command) -> Result<Output> {
    command.output().map_err(|error| cannot_run(command, &error))
}

/// The status as a shell would give it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
}

/// Removes a switch of ours from another program's arguments, and says whether it was there.
pub fn take_switch(words: &mut Vec<OsString>, switch: &str) -> bool {
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.extract_if(..end, |word| word == switch).count() > 0
}

fn cannot_run(command: &Command, error: &io::Error) -> Box<dyn Error> {
    format!("cannot run {}: {error}", command.get_program().display()).into()
}
