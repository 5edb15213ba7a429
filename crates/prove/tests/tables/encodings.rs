//! Samples of every form are printed and encoded, and both `llvm-mc-22` and Sedge's own assembler
//! must make the same bytes of the text.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use fastrand::Rng;
use sedge_asm::{Buffer, Output};
use sedge_codegen::encode::Encode;
use sedge_codegen::risc::Isa;

use crate::samples::{SAMPLES_OF_A_FORM, Sample, samples};

/// What an assembler makes of a line, or its complaint.
type Assembled = Result<Vec<u8>, String>;

/// `options` and the one line `preamble` make `llvm-mc` take each instruction just as it is written.
pub fn check<T: Isa>(target: &T, options: &[&str], preamble: &str) {
    let mut random = Rng::with_seed(1);
    let forms = T::TABLE.forms.iter().filter(|form| form.size != 0);
    let samples: Vec<Sample> = forms.flat_map(|form| samples::<T>(form, &mut random)).collect();
    let answers: Vec<_> = samples.iter().zip(llvm_mc(&samples, options, preamble)).collect();
    let (mut faults, mut compared) = (Vec::new(), 0);
    for of_form in answers.chunks(SAMPLES_OF_A_FORM) {
        // The tables let one register play two parts where the architecture does not.
        let is_unpredictable =
            |it: &Assembled| it.as_ref().is_err_and(|it| it.contains("unpredictable"));
        let usable: Vec<_> = of_form.iter().filter(|it| !is_unpredictable(&it.1)).collect();
        assert!(!usable.is_empty(), "all samples like `{}` are unpredictable", of_form[0].0.text);
        compared += usable.len();
        faults.extend(usable.iter().find_map(|(Sample { text, bytes, .. }, theirs)| {
            let ours = assemble(target, text);
            (theirs.as_ref() != Ok(bytes) || ours != *theirs).then(|| {
                format!("`{text}` is {bytes:02x?}; llvm-mc: {theirs:02x?}; read back: {ours:02x?}")
            })
        }));
    }
    assert!(faults.is_empty(), "{} forms are wrong:\n{}", faults.len(), faults.join("\n"));
    println!("{compared} samples of {} forms agree", samples.len() / SAMPLES_OF_A_FORM);
}

fn assemble<T: Isa>(target: &T, text: &str) -> Assembled {
    let mut buffer = Buffer::new(T::ARCHITECTURE);
    buffer.label_here();
    target.assemble(text.as_bytes(), &mut buffer).map_err(|error| error.to_string())?;
    Ok(buffer.finish().map_err(|error| error.0)?.chunks.swap_remove(0).bytes)
}

/// What `llvm-mc` makes of each sample.
fn llvm_mc(samples: &[Sample], options: &[&str], preamble: &str) -> Vec<Assembled> {
    let folder = tempfile::tempdir().unwrap();
    let labelled = |(index, sample): (usize, &Sample)| format!("sample{index}: {}\n", sample.text);
    let lines: String = samples.iter().enumerate().map(labelled).collect();
    fs::write(folder.path().join("samples.s"), format!("{preamble}\n{lines}")).unwrap();
    let output = Command::new("llvm-mc-22")
        .current_dir(folder.path())
        .args(options)
        .args(["--show-encoding", "samples.s"])
        .output()
        .expect("llvm-mc-22 should be installed");

    let mut encodings: Vec<Vec<u8>> = Vec::new();
    for line in String::from_utf8_lossy(&output.stdout).lines() {
        if line.starts_with("sample") {
            encodings.push(Vec::new());
        } else if let Some((_, list)) = line.split_once("encoding: [") {
            let byte =
                |text: &str| u8::from_str_radix(text.trim_start_matches("0x"), 16).expect(line);
            encodings.last_mut().unwrap().extend(list.trim_end_matches(']').split(',').map(byte));
        }
    }
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert_eq!(encodings.len(), samples.len(), "{complaints}");
    let error = |line: &str| {
        let (place, message) = line.strip_prefix("samples.s:")?.split_once(" error: ")?;
        Some((place.split(':').next()?.parse().ok()?, message.to_owned()))
    };
    let mut errors: BTreeMap<usize, String> = complaints.lines().filter_map(error).collect();
    (2..).zip(encodings).map(|(line, bytes)| errors.remove(&line).map_or(Ok(bytes), Err)).collect()
}
