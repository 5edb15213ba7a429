use crate::{Body, Error, ErrorKind, Module};

fn read(text: &str) -> Result<(), Error> {
    let module = Module::open(text.as_bytes(), "test.ll")?;
    module.definitions().try_for_each(|(id, _)| module.read_body(id, &mut Body::default()))
}

/// A function with these lines, which start on line 2.
fn function(lines: &[&str]) -> String {
    let head = "define void @f(i1 %c, i32 %i, float %x, ptr %p, <2 x i32> %v) personality ptr @g {";
    format!("{head}\n{}\n}}\ndeclare i32 @g()", lines.join("\n"))
}

#[track_caller]
fn assert_fault(lines: &[&str], index: usize, message: &str) {
    let error = read(&function(lines)).expect_err(message);
    assert!(error.message().contains(message), "{error}");
    assert_eq!(error.position().map(|(line, _)| line), Some(index + 2), "{error}");
}

#[test]
fn operands_must_have_the_right_types() {
    for (line, message) in [
        ("add float %x, %x", "expected integers"),
        ("fneg i32 %i", "expected floats"),
        ("trunc i32 %i to i64", "cannot convert"),
        ("bitcast ptr %p to i64", "cannot convert"),
        ("zext <2 x i32> %v to i128", "cannot convert"),
        ("icmp eq float %x, %x", "integers or pointers"),
        ("select i32 %i, i32 %i, i32 %i", "an `i1`"),
        ("load i32, i32 %i", "a pointer"),
        ("load atomic i32, ptr %p release, align 4", "cannot be `release`"),
        ("store atomic i24 0, ptr %p seq_cst, align 4", "power of two"),
        ("atomicrmw fadd ptr %p, i32 1 seq_cst", "expected floats"),
        ("getelementptr {i32}, ptr %p, i32 0, i32 1", "names no member"),
        ("getelementptr {i32}, ptr %p, i32 0, i32 %i", "names no member"),
        ("extractelement i32 %i, i32 0", "a vector"),
        ("insertelement <2 x i32> %v, float %x, i32 0", "expected a `float`"),
        ("shufflevector <2 x i32> %v, <2 x i32> %v, <1 x i32> <i32 4>", "does not exist"),
        ("insertvalue {i32} undef, float %x, 0", "expected a `i32`"),
        ("call void (i32) %p(float %x)", "expected a `i32`"),
    ] {
        assert_fault(&[line, "ret void"], 0, message);
    }
    assert_fault(&["ret i32 0"], 0, "expected a `void`");
}

#[test]
fn cases_must_differ() {
    assert_fault(
        &["switch i32 %i, label %a [i32 1, label %a i32 1, label %a]", "a: ret void"],
        0,
        "same value",
    );
}

#[test]
fn a_definition_must_dominate_its_uses() {
    assert_fault(&["%a = add i32 %a, 1", "ret void"], 0, "every path");
    let diamond = [
        "br i1 %c, label %a, label %b",
        "a: %n = add i32 %i, 1",
        "br label %b",
        "b: add i32 %n, 1",
        "ret void",
    ];
    assert_fault(&diamond, 3, "every path");
}

#[test]
fn unreachable_code_may_use_anything() {
    read(&function(&["ret void", "a: %n = add i32 %n, 1", "br label %a"])).unwrap();
}

#[test]
fn a_phi_must_list_exactly_its_edges() {
    let with_phi = |phi| ["e: br i1 %c, label %a, label %a", phi, "ret void"];
    read(&function(&with_phi("a: phi i32 [1, %e], [1, %e]"))).unwrap();
    assert_fault(&with_phi("a: phi i32 [1, %e]"), 1, "2 edges");
    assert_fault(&with_phi("a: phi i32 [1, %e], [1, %a]"), 1, "does not exist");
    assert_fault(&with_phi("a: phi i32 [1, %e], [2, %e]"), 1, "different values");
}

#[test]
fn the_result_of_an_invoke_exists_only_past_its_normal_edge() {
    let invoke = "e: %r = invoke i32 @g() to label %a unwind label %b";
    let pad = "b: landingpad {ptr, i32} cleanup";
    read(&function(&[invoke, "a: phi i32 [%r, %e], [0, %b]", "ret void", pad, "br label %a"]))
        .unwrap();
    assert_fault(&[invoke, "a: add i32 %r, 1", "ret void", pad, "br label %a"], 1, "every path");
    assert_fault(&[invoke, "a: ret void", pad, "add i32 %r, 1", "ret void"], 3, "every path");
}

#[test]
fn only_unwinding_enters_a_landing_pad() {
    assert_fault(
        &["br label %b", "b: landingpad {ptr, i32} cleanup", "ret void"],
        0,
        "only unwinding",
    );
    assert_fault(
        &["invoke i32 @g() to label %a unwind label %a", "a: ret void"],
        0,
        "must unwind to",
    );
    assert_fault(&["e: br label %e"], 0, "entry block");
}

#[test]
fn a_scalable_vector_is_unsupported_rather_than_invalid() {
    let error = read(&function(&["load <vscale x 2 x i32>, ptr %p", "ret void"])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[test]
fn an_alias_needs_a_definition() {
    let error = read("@a = alias i8, ptr @b\n@b = external global i8").unwrap_err();
    assert!(error.message().contains("this module defines"), "{error}");
}
