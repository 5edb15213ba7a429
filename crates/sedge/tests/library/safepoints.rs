//! The safepoints that an object lists, on each target.

use sedge::{Compiler, Error, Input, Object, Options, Root};

/// Each target, with DWARF's number for its stack pointer.
const TARGETS: [(&str, u16); 3] = [("x86_64", 7), ("aarch64", 31), ("riscv64", 2)];

/// The body of a function that keeps one object across its second call.
const BODY: &str = "(let %object (apply [tag=7] (managed) @allocate)
                      (seq (apply [tag=8] () @collect) (load i64 %object)))";

fn compile(target: &str, items: &str) -> Result<Object, Error> {
    let mut options = Options::default();
    options.triple = Some(target.into());
    Compiler::new(&options).object(Input::new(&format!("sedge tree 1\n{items}"), "test.tree"))
}

/// On RISC-V a record has two relocations, of which only one leads to the code.
#[test]
fn each_safepoint_is_listed_once_and_counted_from_its_function() {
    let twins = ["one", "two"].map(|name| format!("(function @{name} [export] () (i64) {BODY})"));
    for (target, stack_pointer) in TARGETS {
        let object = compile(target, &twins.concat()).unwrap();
        let all = object.safepoints();
        let found: Vec<_> = all.iter().map(|(name, it)| (*name, it.tag, it.roots.len())).collect();
        let (one, two) = (&b"one"[..], &b"two"[..]);
        assert_eq!(found, [(one, 7, 0), (one, 8, 1), (two, 7, 0), (two, 8, 1)], "{target}");

        let (allocate, collect) = (&all[0].1, &all[1].1);
        assert_eq!((allocate, collect), (&all[2].1, &all[3].1), "{target}");
        assert!((1..collect.return_address).contains(&allocate.return_address), "{target}");
        let Root::Memory { base, offset } = collect.roots[0] else { panic!("{target}: no slot") };
        assert_eq!(base, stack_pointer, "{target}");
        assert!((0..collect.frame_size.unwrap() as i32).contains(&offset), "{target}");
    }
}

#[test]
fn a_function_that_pops_more_than_a_record_can_say_is_refused() {
    let params: Vec<_> = (0..8300).map(|index| format!("%p{index}:i64")).collect();
    let function =
        format!("(function @f [export convention=tail] ({}) (i64) {BODY})", params.join(" "));
    for (target, _) in TARGETS {
        let error = compile(target, &function).err().expect(target).to_string();
        assert!(error.contains("64 KiB or more of arguments"), "{target}: {error}");
    }
}
