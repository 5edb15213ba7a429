//! What the small commands share: each only starts the `sedge` that lies beside it.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Becomes `sedge TASK WORDS…`.
pub fn start(task: &str, words: impl Iterator<Item = OsString>) -> ExitCode {
    let sedge = env::current_exe().map(|own| own.with_file_name("sedge"));
    let error =
        sedge.map_or_else(|error| error, |sedge| Command::new(sedge).arg(task).args(words).exec());
    eprintln!(
        "sedge: error: cannot start the `sedge` that should lie beside this command: {error}"
    );
    ExitCode::FAILURE
}
