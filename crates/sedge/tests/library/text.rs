//! The text of trees: printing, parsing back, and files as people save them.

use std::fs;

use sedge::tree::Module;
use sedge::{Compiler, Input, Options};

/// The valid trees among the file tests.
fn samples() -> Vec<String> {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/trees")).unwrap();
    let files = folder.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap());
    let valid: Vec<_> = files.filter(|text| !text.contains("; ERROR:")).collect();
    assert!(valid.len() >= 10);
    valid
}

/// The assembly of each symbol, less their order and the labels that follow from their numbers.
fn assembly(text: &str) -> Vec<String> {
    let assembly = Compiler::new(&Options::default()).assembly(Input::new(text, "sample.tree"));
    let assembly = String::from_utf8(assembly.unwrap()).unwrap();
    let is_own = |line: &&str| !["\t.text", "\t.section"].iter().any(|it| line.starts_with(it));
    let unlabelled = |symbol: &str| {
        let lines = symbol.lines().filter(is_own).filter_map(|line| line.split(".L").next());
        lines.collect::<Vec<_>>().join("\n")
    };
    let mut symbols: Vec<_> = assembly.split("\n\n").map(unlabelled).collect();
    symbols.sort();
    symbols
}

fn printed(text: &str) -> String {
    Module::parse(text, "sample.tree").unwrap().to_string()
}

#[test]
fn what_is_printed_parses_back_to_the_same_program() {
    for sample in samples() {
        let once = printed(&sample);
        assert_eq!(printed(&once), once);
        assert_eq!(assembly(&once), assembly(&sample));
    }
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    for sample in samples() {
        let saved = sample.trim_end().replace("\n  ", "\n\t").replace('\n', "\r\n");
        assert_eq!(assembly(&format!("\u{feff}{saved}")), assembly(&sample));
    }
}

#[test]
fn any_name_survives_printing() {
    let text = r#"sedge tree 1
        (function @"a \"b\"\n;(" [export] (%число:i64 %"x y":i64) (i64)
          (let %число (add %число %"x y") (apply (i64) @函数 %число)))"#;
    let once = printed(text);
    assert!(once.contains("@函数") && once.contains("%число"), "{once}");
    assert_eq!(assembly(&once), assembly(text));
}

#[test]
fn a_truncated_file_is_an_error_or_a_shorter_module() {
    let sample = include_str!("../../../../tests/trees/factorial.tree");
    let refused = (0..sample.len()).filter(|&end| {
        let module = Module::parse(&sample.as_bytes()[..end], "cut.tree");
        module.and_then(|module| module.check()).is_err()
    });
    assert!(refused.count() > sample.len() / 2);
}
