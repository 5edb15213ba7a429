use sedge_dag::module::{Data, Definition, TlsModel};
use sedge_dag::{Graph, Module, Op, Symbol};

use crate::{assert_fails, lower};

fn symbol(module: &Module, name: &str) -> Symbol {
    module.symbols.iter().find(|(_, data)| *data.name == *name.as_bytes()).unwrap().0
}

fn contents<'a>(module: &'a Module, name: &str) -> &'a Data {
    let Definition::Variable { contents, .. } = &module.symbols[symbol(module, name)].definition
    else {
        panic!("{name} is not a variable")
    };
    contents
}

fn count(graph: &Graph, op: Op) -> usize {
    let values = graph.blocks.keys().flat_map(|block| graph.block_values(block));
    values.filter(|&value| graph[value].op == op).count()
}

/// How many nodes of `op` the last function of `text` has.
fn count_in(text: &str, op: Op) -> usize {
    count(lower(text.as_bytes()).unwrap().1.last().unwrap(), op)
}

#[test]
fn initializers_become_bytes_and_references() {
    let (module, _) = lower(include_bytes!("fixtures/globals.ll")).unwrap();
    let bytes = |name| contents(&module, name).bytes.runs().next().unwrap().1;
    assert_eq!(bytes("padded"), [1, 0, 0, 0, 0, 0, 0, 0, 2]);
    assert_eq!(bytes("packed"), [1, 2]);
    assert_eq!(bytes("bits"), [0b101, 0b10]);
    assert_eq!((contents(&module, "wide").bytes.end(), contents(&module, "wide").size), (9, 16));
    let field = contents(&module, "field").references[0];
    assert_eq!((field.target, field.addend, field.size), (symbol(&module, "padded"), 24, 8));
    let relative = contents(&module, "relative").references[0];
    assert_eq!((relative.base, relative.size), (Some(symbol(&module, "relative")), 4));
    assert!(relative.accepts_stub);
}

#[test]
fn properties_reach_the_symbols() {
    let (module, _) = lower(include_bytes!("fixtures/globals.ll")).unwrap();
    let data = |name| &module.symbols[symbol(&module, name)];
    assert!(data("halves").is_retained && data("far").is_far && data("padded").is_local);
    assert_eq!(data("local").thread_local, Some(TlsModel::InitialExec));
    assert!(matches!(data("second").definition, Definition::Alias { offset: 2, .. }));
    assert_eq!(module.constructors[0].priority, 101);
}

#[test]
fn a_call_is_a_tail_call_only_if_nothing_follows_it() {
    let tail_calls = |result: &str, rest: &str| {
        let text = format!(
            "declare i8 @g()\ndefine {result} @f(ptr %p) {{\ne: %r = tail call i8 @g()\n{rest}\n}}"
        );
        count_in(&text, Op::TailCall)
    };
    assert_eq!(tail_calls("i8", "ret i8 %r"), 1);
    assert_eq!(tail_calls("void", "ret void"), 1);
    assert_eq!(tail_calls("i8", "br label %x\nx: %v = phi i8 [%r, %e]\nret i8 %v"), 1);
    assert_eq!(tail_calls("i8", "ret i8 0"), 0);
    assert_eq!(tail_calls("i8", "store i8 0, ptr %p\nret i8 %r"), 0);
    assert_eq!(tail_calls("zeroext i8", "ret i8 %r"), 0);
}

#[test]
fn a_library_call_stays_if_it_may_set_errno() {
    let roots = |attributes: &str| {
        let call = format!("%r = call double @sqrt(double %x) {attributes}");
        count_in(
            &format!(
                "declare double @sqrt(double)\ndefine double @f(double %x) {{\n{call}\nret double %r\n}}"
            ),
            Op::Sqrt,
        )
    };
    assert_eq!([roots("memory(none)"), roots(""), roots("memory(none) nobuiltin")], [1, 0, 0]);
}

#[test]
fn a_chain_of_insertions_fills_one_temporary() {
    let step = |n: usize| format!("%a{} = insertvalue [500 x i32] %a{n}, i32 {n}, {n}\n", n + 1);
    let chain: String = (0..500).map(step).collect();
    let text = format!(
        "define void @f(ptr %p) {{\n%a0 = load [500 x i32], ptr %p\n{chain}store [500 x i32] %a500, ptr %p\nret void\n}}"
    );
    assert_eq!(count_in(&text, Op::MemCopy), 2);
}

#[test]
fn a_constant_branch_into_an_irreducible_loop_keeps_the_whole_loop() {
    for condition in ["true", "false"] {
        let text = format!(
            "define void @f(ptr %p) {{ br i1 {condition}, label %a, label %b
            a: store volatile i8 1, ptr %p  br label %b
            b: store volatile i8 2, ptr %p  br label %a }}"
        );
        assert_eq!(count_in(&text, Op::Store), 2);
    }
}

#[test]
fn a_landing_comes_before_the_work_of_its_phis() {
    let text = "@t = thread_local global i8 0
        define ptr @f(ptr %p) personality ptr @f {
        e: invoke void %p() to label %done unwind label %pad
        pad: %v = phi ptr [@t, %e]  landingpad {ptr, i32} cleanup  ret ptr %v
        done: ret ptr null }";
    let graph = &lower(text.as_bytes()).unwrap().1[0];
    let openers = graph.blocks.keys().filter_map(|block| graph.block_values(block).next());
    assert_eq!(openers.filter(|&value| graph[value].op == Op::Landing).count(), 1);
}

#[test]
fn intrinsics_are_checked() {
    let calling =
        |call: &str| format!("define void @f(i32 %i, i1 %b) {{\n{call}\nret void\n}}").into_bytes();
    assert_fails(&calling("call i64 @llvm.ctpop.i32(i32 %i)"), "cannot have the type");
    assert_fails(&calling("call i32 @llvm.ctlz.i32(i32 %i, i1 %b)"), "must be a constant");
    assert_fails(
        &calling("call void @llvm.made.up()"),
        "unsupported: the intrinsic `llvm.made.up`",
    );
}

#[test]
fn the_manual_lists_exactly_the_intrinsics_of_the_table() {
    let manual = include_str!("../../../../docs/llvm-support.md");
    let list = manual.split("### On every target").nth(1).unwrap().split("\n#").next().unwrap();
    let rows = list.lines().filter(|line| line.starts_with('|'));
    let mut listed: Vec<&str> = rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect();
    listed.sort_unstable();
    assert_eq!(listed, sedge_llvm::intrinsic_names().collect::<Vec<_>>());
}
