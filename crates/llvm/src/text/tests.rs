use cranelift_entity::EntityRef;

use crate::ir::{Constant, GlobalId, GlobalKind};
use crate::{Body, Error, Module};

fn read(text: &str) -> Result<usize, Error> {
    let (module, mut body) = (Module::open(text.as_bytes(), "test.ll")?, Body::default());
    module.definitions().try_fold(0, |count, (function, _)| {
        module.read_body(function, &mut body).map(|()| count + body.insts.len())
    })
}

#[track_caller]
fn assert_fails(text: &str, position: (usize, usize), message: &str) {
    let error = read(text).unwrap_err();
    assert!(error.message().contains(message), "{error}");
    assert_eq!(error.position(), Some(position), "{error}");
}

#[track_caller]
fn assert_constant(typed: &str, expected: Constant<'_>) {
    let text = format!("@g = global {typed}");
    let module = Module::open(text.as_bytes(), "test.ll").unwrap();
    let GlobalKind::Variable(variable) = &module[GlobalId::new(0)].kind else { panic!() };
    assert_eq!(module.constant(variable.initializer.unwrap()), Some(expected));
}

#[test]
fn numbers_in_every_spelling() {
    assert_constant("i8 -1", Constant::Int(255));
    assert_constant("i16 u0x8000", Constant::Int(0x8000));
    assert_constant("i16 s0x0001", Constant::Int(0xffff));
    assert_constant("i72 -2", Constant::WideInt(&[u64::MAX - 1, 0xff]));
    assert_constant("float 1.5e+00", Constant::Float(0x3fc0_0000));
    assert_constant("float 0x7FF4000000000000", Constant::Float(0x7fa0_0000));
    assert_constant("half 0xH3C00", Constant::Float(0x3c00));
    assert_constant("x86_fp80 0xK3FFF8000000000000000", Constant::Float(0x3fff_8000 << 48));
    assert_constant(
        "fp128 0xL00000000000000013FFF000000000000",
        Constant::Float(0x3fff << 112 | 1),
    );
    assert_constant("[2 x i16] [i16 1, i16 -2]", Constant::Data(&[1, 0, 0xfe, 0xff]));
    assert_constant(r#"[3 x i8] c"\\\0Aa""#, Constant::Data(b"\\\na"));
}

#[test]
fn files_as_people_save_them() {
    let clean = "define i32 @größe(i32 %x) {\n  %y = add i32 %x, 1 ; one\n  ret i32 %y\n}\n";
    let crlf = clean.replace('\n', "\r\n");
    for text in [clean, &crlf, &format!("\u{feff}{crlf}"), &clean.replace(' ', "\t"), clean.trim()]
    {
        assert_eq!(read(text).unwrap(), 2);
    }
}

#[test]
fn unnamed_values_and_blocks_are_numbered_in_order() {
    let text = "define i32 @f(i32) { add i32 %0, 1 br label %3 %4 = call i32 @llvm.abs.i32(i32 %2, i1 0) ret i32 %4 }";
    assert_eq!(read(text).unwrap(), 4);
}

#[test]
fn a_block_address_may_come_before_its_function() {
    let text = "@g = global ptr blockaddress(@f, %b)\ndefine void @f() { br label %a\na: br label %b\nb: ret void }";
    let module = Module::open(text.as_bytes(), "test.ll").unwrap();
    let GlobalKind::Variable(variable) = &module[GlobalId::new(0)].kind else { panic!() };
    let constant = module.constant(variable.initializer.unwrap());
    assert!(matches!(constant, Some(Constant::BlockAddress { block, .. }) if block.index() == 2));
}

#[test]
fn errors_point_at_their_cause() {
    let body = |line: &str| format!("define i32 @f(i32 %x) {{\n{line}\n}}");
    assert_fails(&body("  ret i32 %y"), (2, 11), "`%y` is not defined");
    assert_fails(&body("  ret i64 %x"), (2, 11), "has the type `i32`, not `i64`");
    assert_fails(&body("  %y = ad i32 %x, 1"), (2, 8), "`ad` is not an instruction");
    assert_fails(&body("  %y = add i32 %x, 1"), (3, 1), "terminator");
    assert_fails(&body("  %x = add i32 %x, 1"), (2, 3), "defined twice");
    assert_fails("@g = global float 0.1", (1, 19), "of type `float`");
    assert_fails("@g = global [2 x i8] [i8 1]", (1, 22), "too few members");
    assert_fails("define void @f() {\n  ret void\n", (1, 18), "never closed");
    assert_fails("#include <stdio.h>\n", (1, 1), "expected LLVM IR");
    assert_fails("%t = type { %t }", (1, 13), "contains itself");
}

#[test]
fn deep_nesting_is_refused() {
    let text = format!("@g = external global {}i8{}", "[1 x ".repeat(9999), "]".repeat(9999));
    assert!(read(&text).unwrap_err().message().contains("deep at most"));
}
