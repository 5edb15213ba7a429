//! `sedge cc --target`, and the debug information of what it builds.

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::{Failed, Trial};

use crate::runner::{Machine, SEDGE, succeed};

const C: &str = r#"#include <stdarg.h>
#include <stdio.h>
struct point { float x, y; };
static _Thread_local int calls;
__attribute__((noinline)) double total(struct point p, int count, ...) {
    va_list list;
    va_start(list, count);
    double sum = p.x * p.y + ++calls;
    for (int index = 0; index < count; index++) sum += va_arg(list, double);
    va_end(list);
    return sum;
}
int main(int argc, char **argv) {
    printf("%.1f %.2Lf\n", total((struct point){2, 3 * argc}, 2, 0.5, 34.5), argc / 4.0L);
}
"#;

const CXX: &str = r#"#include <cstdio>
struct Noisy { ~Noisy() { std::printf("unwound "); } };
[[gnu::noinline]] void fail(int code) { Noisy noisy; if (code) throw code * 7; }
int main(int argc, char **) {
    try { fail(argc); } catch (int code) { std::printf("%d\n", code); }
}
"#;

const FLAGS: [(&str, &[&str]); 6] = [
    ("O0", &["-O0"]),
    ("default", &["-O2"]),
    ("opt", &["-O2", "--sedge-opt"]),
    ("assembly", &["-O2", "-fno-integrated-as"]),
    ("static", &["-O2", "-fno-pic", "-static"]),
    ("dwarf-4", &["-O2", "-fPIC", "-gdwarf-4"]),
];

pub fn trials(machine: &'static Machine) -> impl Iterator<Item = Trial> {
    FLAGS.into_iter().flat_map(move |(mode, flags)| {
        let name = |file| format!("{}/cc/{file}::{mode}", machine.name);
        [
            Trial::test(name("c"), move || test_c(machine, flags)),
            Trial::test(name("c++"), move || {
                let scratch = tempfile::tempdir()?;
                fs::write(scratch.path().join("main.cpp"), CXX)?;
                build(machine, &["c++", "main.cpp"], flags, scratch.path())?;
                expect(&mut machine.command("./a.out".as_ref()), "unwound 7\n", scratch.path())
            }),
        ]
    })
}

fn test_c(machine: &Machine, flags: &[&str]) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let scratch = folder.path();
    fs::write(scratch.join("main.c"), C)?;
    build(machine, &["cc", "main.c"], flags, scratch)?;
    expect(&mut machine.command("./a.out".as_ref()), "42.0 0.25\n", scratch)?;
    let tool = |name: &str, arguments: &[&str]| {
        let mut tool = Command::new(name);
        tool.args(arguments);
        tool
    };
    expect(&mut tool("llvm-symbolizer-22", &["--obj=a.out", "total"]), "main.c:5", scratch)?;
    let variable = ["--name=count", "a.out"];
    expect(&mut tool("llvm-dwarfdump-22", &variable), "DW_AT_location", scratch)
}

/// Builds `a.out` with debug information, which must be sound.
fn build(machine: &Machine, words: &[&str], flags: &[&str], scratch: &Path) -> Result<(), Failed> {
    let triple = format!("--target={}-linux-gnu", machine.name);
    succeed(Command::new(SEDGE).args(words).args([&triple, "-g"]).args(flags), scratch)?;
    expect(Command::new("llvm-dwarfdump-22").args(["--verify", "a.out"]), "No errors.", scratch)
}

fn expect(command: &mut Command, wanted: &str, scratch: &Path) -> Result<(), Failed> {
    match succeed(command, scratch)?.output {
        output if output.contains(wanted) => Ok(()),
        output => Err(format!("{command:?}: expected {wanted:?} in\n{output}").into()),
    }
}
