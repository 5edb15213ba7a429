//! A quick slice of the generator's programs.

use std::process::Command;

#[test]
fn the_first_programs_compute_what_the_interpreter_says() {
    let run = Command::new(env!("CARGO_BIN_EXE_stress")).args(["run", "0", "60"]).output().unwrap();
    let report = String::from_utf8_lossy(&run.stdout);
    assert!(run.status.success() && report.ends_with("60 passed, 0 failed\n"), "{report}");
}
