//! Checks the instruction tables of the targets on the shared engine: their encodings against
//! another assembler, and their meanings against an emulator.

mod encodings;
mod meanings;
mod samples;

use std::path::{Path, PathBuf};

use meanings::Harness;
use sedge_aarch64::Aarch64;
use sedge_prove::targets;
use sedge_riscv64::Riscv64;

fn tables_of(target: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(target).join("table")
}

#[test]
fn aarch64_encodings() {
    let options = ["-triple=aarch64", "-mattr=+v8.5a,+fullfp16,+crypto,+dotprod,+sha3"];
    encodings::check(&Aarch64::new("", ""), &options, ".text");
}

#[test]
fn riscv64_encodings() {
    let options = ["-triple=riscv64", "-mattr=+m,+a,+f,+d,+c,+zba,+zbb,+zbs,+zicond,+zihintpause"];
    encodings::check(&Riscv64::new("", ""), &options, ".option exact");
}

#[test]
fn aarch64_meanings() {
    let harness = Harness {
        architecture: "aarch64",
        lacks: &[],
        reads_too_much: &[],
        set: |reg, value| format!("ldr x16, ={value:#x}; mov {reg}, x16; b 1f; .ltorg; 1:"),
        set_flags: |code, flags| {
            let [n, z, c, v] = [8, 4, 2, 1].map(|bit| flags & bit != 0);
            let holds = [z, c, n, v, c && !z, n == v, n == v && !z][usize::from(code / 2)];
            (format!("mov x16, #{flags} << 28; msr nzcv, x16"), holds == (code % 2 == 0))
        },
        save: |reg, place| format!("mov x16, {reg}; adr x0, {place}; str x16, [x0]"),
        finish: "mov x0, #1; adr x1, results; adr x2, end; sub x2, x2, x1; mov x8, #64; svc #0
            mov x0, #0; mov x8, #93; svc #0",
    };
    meanings::check::<Aarch64>(&targets::aarch64(&tables_of("aarch64")).unwrap(), &harness);
}

#[test]
fn riscv64_meanings() {
    let harness = Harness {
        architecture: "riscv64",
        lacks: &["ZICOND"],
        reads_too_much: &["ctz"],
        set: |reg, value| format!("li {reg}, {value:#x}"),
        set_flags: |_, _| unreachable!("there are no flags"),
        save: |reg, place| format!("mv t1, {reg}; sd t1, {place}, a0"),
        finish: "li a0, 1; lla a1, results; lla a2, end; sub a2, a2, a1; li a7, 64; ecall
            li a0, 0; li a7, 93; ecall",
    };
    meanings::check::<Riscv64>(&targets::riscv64(&tables_of("riscv64")).unwrap(), &harness);
}
