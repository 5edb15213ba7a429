//! Input at and past the limits of `docs/limits.md`, with 1 GiB of address space.

use std::fs;
use std::process::{Command, Output};

/// Compiles `module` to an object that is thrown away, with more `flags`.
fn compile(module: &str, flags: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.ll"), module).unwrap();
    let script =
        format!("ulimit -v 1048576 && exec \"$0\" in.ll -filetype=obj -o /dev/null {flags}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_sedge")]).current_dir(&folder).output().unwrap()
}

#[track_caller]
fn assert_compiles(module: &str) {
    let Output { status, stderr, .. } = compile(module, "--threads 4");
    assert!(status.success(), "{status}: {}", String::from_utf8_lossy(&stderr));
}

#[track_caller]
fn assert_refused(module: &str, message: &str) {
    let Output { status, stderr, .. } = compile(module, "");
    let stderr = String::from_utf8_lossy(&stderr);
    assert!(status.code() == Some(1) && stderr.contains(message), "{status}: {stderr}");
}

fn function(body: &str) -> String {
    format!("define void @f(ptr %p) sspstrong {{\n{body}\nret void\n}}\n")
}

fn nest(open: &str, inside: &str, close: &str, depth: usize) -> String {
    format!("{}{inside}{}", open.repeat(depth), close.repeat(depth))
}

/// A function that stores a constant whose type, and the expression in it, nest this deep.
fn nesting(types: usize, expressions: usize) -> String {
    let mut constant = nest("ptr getelementptr (i8, ", "ptr @f", ", i64 1)", expressions);
    for depth in 1..=types {
        constant = format!("{} {{ {constant} }}", nest("{", "ptr", "}", depth));
    }
    function(&format!("store {constant}, ptr %p"))
}

#[test]
fn the_deepest_nesting_fits_the_stack_of_any_thread() {
    let macros = nest(".if 1;", &format!(".byte {}", nest("(", "1", ")", 99)), ";.endif", 99);
    let macros = function(&format!("call void asm \"{macros}\", \"\"()"));
    for module in [nesting(255, 0), nesting(0, 255), nesting(127, 128), macros] {
        // Rust's own threads have a quarter of the usual stack.
        let options = sedge::Options::default();
        let compile =
            || sedge::Compiler::new(&options).object(sedge::Input::new(&module, "in.ll")).map(drop);
        std::thread::scope(|scope| scope.spawn(compile).join()).unwrap().unwrap();
        let copies = (0..8).map(|index| module.replace("@f", &format!("@f{index}")));
        assert_compiles(&copies.collect::<String>());
    }
}

#[test]
fn deeper_nesting_is_refused() {
    assert_refused(&nesting(257, 0), "nested 256 deep at most");
    assert_refused(&nesting(0, 100_000), "nested 256 deep at most");
    assert_refused(&format!("%t = type {}", nest("{", "", "}", 100_000)), "nested");
    assert_refused(&format!("!0 = {}", nest("!{", "", "}", 100_000)), "nested 64 deep at most");
    assert_refused("%t = type { %t }", "contains itself");
}

#[test]
fn shared_types_are_not_walked_again_and_again() {
    let types =
        (0..100).map(|level| format!("%t{} = type {{ %t{level}, %t{level} }}\n", level + 1));
    let body = function("%a = alloca %t100\nstore %t100 zeroinitializer, ptr %a");
    assert_compiles(&format!("%t0 = type {{}}\n{}{body}", types.collect::<String>()));
}

#[test]
fn values_have_a_largest_size() {
    let double = |ty: &str| {
        function(&format!("%a = load {ty}, ptr %p\n%b = add {ty} %a, %a\nstore {ty} %b, ptr %p"))
    };
    assert_compiles(&double("i65504"));
    assert_compiles(&double("<8192 x i64>"));
    assert_refused(&double("i65505"), "an integer of more than 65504 bits");
    assert_refused(&double("<32768 x i1>"), "more than 32767 lanes");
    assert_refused(&double("<8193 x i64>"), "524288 bits");
    assert_refused(&double("[2305843009213693952 x i8]"), "a type may take");
    assert_refused("define void @f([257 x i65504] %a) { ret void }", "more than 262144 values");
    assert_refused("define void @f([262145 x i8] %a) { ret void }", "more than 262144 values");
    assert_refused(&function("%a = alloca [2147483648 x i8]\nstore ptr %a, ptr %p"), "2 GiB");
    assert_refused("@a = global i8 0, align 8589934592", "2^32");
}

#[test]
fn a_function_may_not_grow_out_of_all_proportion() {
    let product = "%a = load i65504, ptr %p\n%b = call i65504 @llvm.clmul(i65504 %a, i65504 %a)";
    assert_refused(&function(product), "too many operations");
    let copies = "store volatile <8192 x i64> %a, ptr %p\n".repeat(1000);
    assert_refused(
        &function(&format!("%a = load <8192 x i64>, ptr %p\n{copies}")),
        "too many operations",
    );
}

#[test]
fn zeros_and_padding_take_no_memory() {
    assert_compiles("@a = constant [3000000000 x i8] zeroinitializer");
    assert_compiles("@a = global { [3000000000 x i8], ptr } { [3000000000 x i8] undef, ptr @a }");
    assert_compiles("@a = global i8 1\n@b = global i8 1, align 2147483648");
    assert_compiles(
        "define void @a() { ret void }\ndefine void @b() align 2147483648 { ret void }",
    );
    assert_compiles("@a = global [1000000000000 x i8] zeroinitializer");
    assert_refused("@a = constant [5000000000 x i8] zeroinitializer", "may hold 4 GiB");
}

#[test]
fn a_little_text_may_not_stand_for_endless_data() {
    assert_refused("@a = global <65536 x i65536> splat (i65536 -1)", "initializers are too large");
    assert_refused("@a = global i8388608 -1", "a value of type `i8388608`");
    for assembly in [
        ".rept 1 << 40; .rept 1 << 40; .endr; .endr",
        ".rept 1 << 40; .quad a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a; .endr",
        ".rept 1 << 40; .p2align 24; .endr",
        ".fill 1 << 62, 8",
        ".macro m a; m \\5Ca\\5Ca; .endm; m x",
    ] {
        assert_refused(&format!("module asm \"{assembly}\""), "the assembly expands to");
    }
    let padding = "call void asm \".skip 100000000\", \"\"()\n";
    assert_refused(&function(&padding.repeat(30)), "the assembly expands to");
    let functions = (0..30).map(|index| function(padding).replace("@f", &format!("@f{index}")));
    assert_refused(&functions.collect::<String>(), "the module's assembly expands to");
}

#[test]
fn assembly_reads_only_plain_files_and_only_if_it_may() {
    assert_compiles(r#"module asm ".incbin \22in.ll\22""#);
    assert_refused(r#"module asm ".incbin \22.\22""#, "not a plain file");
    let mut options = sedge::Options::default();
    options.forbid_includes = true;
    let included = r#"".include \22Cargo.toml\22""#;
    for module in
        [format!("module asm {included}"), function(&format!("call void asm {included}, \"\"()"))]
    {
        let error = sedge::Compiler::new(&options)
            .object(sedge::Input::new(&module, "in.ll"))
            .err()
            .unwrap();
        assert!(error.to_string().contains("reading files is forbidden"), "{error}");
    }
}
