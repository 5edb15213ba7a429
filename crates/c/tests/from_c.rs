//! The header, and the C example linked with each library.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// Cargo leaves the libraries beside this test.
fn library(name: &str) -> PathBuf {
    env::current_exe().unwrap().with_file_name(name)
}

fn check_example(library: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let run = |program: &str, arguments: &[&str]| {
        succeed(Command::new(program).args(arguments).current_dir(&folder))
    };
    let (include, source) =
        (format!("-I{CRATE}/include"), format!("{CRATE}/../../examples/c/embed.c"));
    let library = library.to_str().unwrap();
    run("cc", &["-Wall", "-Werror", &include, &source, library, "-lm", "-o", "embed"]);
    let printed = succeed(Command::new(folder.path().join("embed")).current_dir(&folder));
    let lines: Vec<_> = printed.lines().collect();
    assert_eq!(lines[..2], ["report: 385", "assembly multiplies: yes"]);
    assert!(
        lines[2].starts_with("refused as invalid: ") && printed.contains("broken.ll:1:"),
        "{printed}"
    );

    let user = "long square(long); int main(void) { return square(12) != 144; }";
    fs::write(folder.path().join("user.c"), user).unwrap();
    run("cc", &["user.c", "square.o", "-o", "user"]);
    succeed(&mut Command::new(folder.path().join("user")));
}

#[test]
fn the_example_runs_with_the_shared_library() {
    check_example(&library("libsedge_c.so"));
}

#[test]
fn the_example_runs_with_the_static_library() {
    check_example(&library("libsedge_c.a"));
}

#[test]
fn the_header_is_what_the_sources_give() {
    let config = cbindgen::Config::from_root_or_default(CRATE);
    let builder = cbindgen::Builder::new().with_config(config);
    let mut made = Vec::new();
    builder.with_src(format!("{CRATE}/src/lib.rs")).generate().unwrap().write(&mut made);
    let path = format!("{CRATE}/include/sedge.h");
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, &made).unwrap();
    }
    assert!(fs::read(path).unwrap() == made, "run `UPDATE_HEADER=1 cargo test -p sedge-c`");
}
