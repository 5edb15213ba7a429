//! Samples of every form of each row that has a meaning are encoded and run under QEMU, and must
//! give what the proofs take them to.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use sedge_codegen::mir::{Inst, Opcode, Reg, Traits};
use sedge_codegen::risc::Isa;
use sedge_prove::formula::sample;
use sedge_prove::risc::{State, Target};
use sedge_prove::term::Term;
use sedge_rules::table::{Role, Row};

use crate::samples::{Sample, samples};

/// The assembly around the samples. Setting something may overwrite only the scratch register.
pub struct Harness {
    /// As both LLVM and QEMU call it.
    pub architecture: &'static str,
    /// The features that QEMU 7.2 lacks, whose rows are not run.
    pub lacks: &'static [&'static str],
    /// The rows for which it reads above their width, against the specification. They get zeros there.
    pub reads_too_much: &'static [&'static str],
    pub set: fn(&str, u64) -> String,
    /// Sets four bits of flags, and says whether the condition with some code then holds.
    pub set_flags: fn(u8, u8) -> (String, bool),
    pub save: fn(&str, &str) -> String,
    /// Writes all between `results` and `end` to the standard output, and exits.
    pub finish: &'static str,
}

/// One run of an instruction.
struct Trial {
    title: String,
    code: String,
    result: Reg,
    expected: u64,
}

pub fn check<T: Isa>(target: &Target, harness: &Harness) {
    let (mut random, mut trials, mut rows) = (Rng::with_seed(1), Vec::new(), 0);
    for row in target.table.rows.iter().filter(|row| !row.meaning.is_empty()) {
        let mut needs = row.forms.iter().flat_map(|form| &form.needs);
        if let Some(feature) = needs.find(|it| harness.lacks.contains(&it.as_str())) {
            println!("`{}` is not run, as it needs {feature}", row.name);
            continue;
        }
        let earlier = trials.len();
        let forms = T::TABLE.forms.iter().filter(|form| form.size != 0);
        for form in forms.filter(|form| T::TABLE.info(Opcode(form.opcode)).name == row.name) {
            for sample in samples::<T>(form, &mut random) {
                trials.extend(trial::<T>(target, harness, row, sample, &mut random));
            }
        }
        assert!(trials.len() > earlier, "`{}` is never run", row.name);
        rows += 1;
    }
    let mut program = String::from(".globl _start\n_start:\n");
    for (index, Trial { code, result, .. }) in trials.iter().enumerate() {
        let save = (harness.save)((T::PLATFORM.name)(*result), &format!("results + {}", 8 * index));
        program += &format!("{code}{save}\n");
    }
    let size = 8 * trials.len();
    program += &format!("{}\n.bss\n.balign 8\nresults: .zero {size}\nend:\n", harness.finish);
    let output = run(harness.architecture, &program);
    assert_eq!(output.len(), size);
    let found = output.as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes));
    let faults: Vec<String> = (trials.iter().zip(found))
        .filter(|(trial, found)| trial.expected != *found)
        .map(|(trial, found)| {
            format!("{} gives {found:#x}, not {:#x}", trial.title, trial.expected)
        })
        .collect();
    assert!(faults.is_empty(), "{} runs are wrong:\n{}", faults.len(), faults.join("\n"));
    println!("{} runs of {rows} rows agree", trials.len());
}

/// A run of the sample on random operands, unless it has no result or divides by zero.
fn trial<T: Isa>(
    target: &Target,
    harness: &Harness,
    row: &Row,
    Sample { inst, text, bytes }: Sample,
    random: &mut Rng,
) -> Option<Trial> {
    let Inst { width, immediate, modifiers, .. } = inst;
    let is_zero = |reg: Reg| reg.is_physical() && (T::PLATFORM.name)(reg) == "zero";
    let mut regs = inst.regs.map(|reg| if is_zero(reg) { Reg::NONE } else { reg });
    let width = if width == 0 { 64 } else { 8 * u32::from(width) };
    let role = |position: usize| row.operands[position].map(|(role, _)| role);
    if role(0) == Some(Role::TiedDef) {
        regs[1] = regs[0];
    }
    let (mut before, mut code) = (State::default(), String::new());
    before.set("i", Term::constant(64, immediate as u128));
    before.set("j", Term::constant(64, modifiers.into()));
    if T::TABLE.info(inst.opcode).traits.contains(Traits::READS_FLAGS) {
        let (setting, holds) = (harness.set_flags)(inst.condition, random.u8(0..16));
        before.set("cond", Term::truth(holds));
        code = setting + "\n";
    }
    let mut values: Vec<(Reg, u64)> = Vec::new();
    let sources = (0..regs.len()).filter(|&at| role(at) == Some(Role::Use)).map(|at| regs[at]);
    for (name, reg) in ["a", "b", "c"].into_iter().zip(sources) {
        let is_clean = harness.reads_too_much.contains(&row.name.as_str());
        let junk = if is_clean { 0 } else { random.u64(..).unbounded_shl(width) };
        let value = match values.iter().find(|(known, _)| *known == reg) {
            _ if reg == Reg::NONE => 0,
            Some(&(_, value)) => value,
            None => sample(random, width) as u64 | junk,
        };
        let divides = row.meaning.contains("div(") || row.meaning.contains("rem(");
        if divides && name == "b" && value << (64 - width) == 0 {
            return None;
        }
        before.set(name, Term::constant(64, value.into()));
        values.extend((reg != Reg::NONE).then_some((reg, value)));
    }
    values.sort_by_key(|&(reg, _)| reg == T::SCRATCH);
    for &(reg, value) in &values {
        code += &((harness.set)((T::PLATFORM.name)(reg), value) + "\n");
    }
    code.extend(bytes.iter().map(|byte| format!(".byte {byte}\n")));
    let expected = target.run(row, width, before).unwrap().value().unwrap() as u64;
    let title = format!("`{text}` on {values:x?}");
    (regs[0] != Reg::NONE).then_some(Trial { title, code, result: regs[0], expected })
}

/// What `program` writes.
fn run(architecture: &str, program: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("program.s"), program).unwrap();
    let output_of = |line: &str| {
        let words: Vec<&str> = line.split(' ').collect();
        let output = Command::new(words[0]).args(&words[1..]).current_dir(folder.path()).output();
        let output = output.unwrap_or_else(|error| panic!("cannot run `{line}`: {error}"));
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "`{line}` ends with {}: {complaint}", output.status);
        output.stdout
    };
    output_of(&format!("llvm-mc-22 -triple={architecture} -filetype=obj program.s -o program.o"));
    output_of("ld.lld-22 program.o -o program");
    output_of(&format!("qemu-{architecture} program"))
}
