//! The reducer, with a user's command as its test.

use std::process::Command;

#[test]
fn a_command_may_print_more_than_a_pipe_holds() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let module = "define void @kept() {\n  ret void\n}\n";
    std::fs::write(&file, format!("{module}define void @dropped() {{\n  ret void\n}}\n")).unwrap();
    let mut reduce = Command::new(env!("CARGO_BIN_EXE_stress"));
    reduce.arg("reduce").arg(file.path());
    reduce.args(["--", "sh", "-c", "head -c 200000 /dev/zero; grep -q kept \"$0\""]);
    let output = reduce.output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert_eq!(String::from_utf8_lossy(&output.stdout), module, "{complaint}");
}
