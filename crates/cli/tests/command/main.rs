//! The command as people and build tools use it: files, streams, failures, and what it writes.

mod cargo;
mod explain;
mod folder;

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::path::Path;

use addr2line::gimli;
use object::{Object, ObjectSection, ObjectSymbol};

use crate::folder::Folder;

const ANSWER: &str = "define i32 @main() {\n  ret i32 42\n}\n";
const LINES: &str = include_str!("../../../../tests/debug/source-lines.ll");

#[test]
fn files_and_streams_get_the_same_bytes() {
    let folder = Folder::with(&format!("source_filename = \"answer.c\"\n{ANSWER}"));
    for (flag, file) in [("-filetype=obj", "in.o"), ("-O2", "in.s")] {
        folder.succeed(&format!("sedge {flag} in.ll"));
        let input = File::open(folder.0.path().join("in.ll")).unwrap();
        let piped = folder.command(&format!("sedge {flag}")).stdin(input).output().unwrap();
        assert_eq!(piped.stdout, folder.read(file));
    }
    folder.succeed("sedge in.ll -o /dev/null");
    assert!(!Path::new("/dev/null").is_file());
}

#[test]
fn each_failure_has_its_message_and_spares_the_old_output() {
    let folder = Folder::with(ANSWER);
    folder.write("in.s", "old");
    folder.write("in.c", "int main(void) { return 0; }\n");
    folder.fail("sedge in.c -o in.s", "in.c:1:1");
    folder.succeed("sedge in.ll -filetype=obj");
    folder.fail("sedge in.o -o in.s", "in.o: this is an object file");
    let bitcode = include_bytes!("../../../llvm/tests/llvm/fixtures/globals.bc");
    fs::write(folder.0.path().join("in.bc"), &bitcode[..bitcode.len() / 2]).unwrap();
    folder.fail("sedge in.bc -o in.s", "in.bc: the bitcode is truncated");
    folder.fail("sedge in.ll -filetype=obj -o /dev/full", "No space left");
    folder.fail("sedge absent.ll -o in.s", "cannot read absent.ll");
    folder.fail("sedge . -o in.s", "cannot read .");
    folder.fail("sedge in.ll -mtriple=pdp11-unix", "the target `pdp11-unix`");
    folder.fail("sedge in.ll -print-after=nothing", "legalize");
    folder.fail("sedge in.ll -o absent/in.s", "cannot write absent/in.s");
    folder.fail("sedge in.ll -o /dev/full", "No space left");
    assert_eq!(folder.read("in.s"), b"old");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 5);
}

#[test]
fn a_name_that_assembly_cannot_express_still_reaches_an_object() {
    let folder = Folder::with("@\"two\\0Alines\" = weak global i32 1\n");
    folder.fail("sedge in.ll", "cannot express the name \"two\\nlines\"");
    let bytes = folder.succeed("sedge in.ll -filetype=obj -o -");
    assert!(object::File::parse(&*bytes).unwrap().symbol_by_name("two\nlines").is_some());
}

#[test]
fn names_with_line_breaks_come_through_objects_and_assembly_alike() {
    let folder = Folder::with(
        r#"@"a\0Avariable" = global i32 1
        @"a\0Acommon" = common global i64 0
        @"an\0Aalias" = alias i32, ptr @"a\0Avariable"
        @"a\0Alocal" = internal global ptr @"an\0Aalias"
        declare void @"an\0Aimport"(ptr, ptr, ptr)
        declare extern_weak void @"a\0Aweak"()
        define dso_local void @"a\0Afunction"() {
          call void @"an\0Aimport"(ptr @"a\0Aweak", ptr @"a\0Acommon", ptr @"a\0Alocal")
          call void @"a\0Afunction"()
          unreachable
        }"#,
    );
    folder.succeed("sedge in.ll -relocation-model=pic -filetype=obj");
    folder.succeed("sedge in.ll -relocation-model=pic");
    folder.succeed("cc -c -Wa,--fatal-warnings in.s -o assembled.o");
    let [direct, assembled] = ["in.o", "assembled.o"].map(|name| {
        let bytes = folder.read(name);
        let file = object::File::parse(&*bytes).unwrap();
        let symbols = file.symbols().filter(|it| it.name().unwrap().contains('\n'));
        let facts = |it: object::Symbol| {
            let binding = (it.is_global(), it.is_weak(), it.is_undefined());
            format!("{:?} {binding:?} {:?} {}", it.name(), it.kind(), it.size())
        };
        symbols.map(facts).collect::<BTreeSet<_>>()
    });
    assert_eq!(direct.len(), 7);
    assert_eq!(direct, assembled);
}

/// A module in which each of `count` functions adds one to the result of the one before.
fn chain(count: usize) -> String {
    let mut module = "define i32 @f0() {\n ret i32 0\n}\n".to_owned();
    for index in 1..=count {
        let body = format!("%a = call i32 @f{}()\n %b = add i32 %a, 1\n ret i32 %b", index - 1);
        writeln!(module, "define i32 @f{index}() {{\n {body}\n}}").unwrap();
    }
    module
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let folder = Folder::with(&chain(300));
    for kind in ["obj", "asm"] {
        let compile = |threads| {
            folder.succeed(&format!("sedge in.ll -filetype={kind} -o - --threads {threads}"))
        };
        assert!(compile(1) == compile(2) && compile(1) == compile(7));
    }
}

#[test]
fn an_object_may_have_more_sections_than_its_header_can_count() {
    let mut module: String =
        (0..70_000).map(|index| format!("@v{index} = global i32 {index}\n")).collect();
    module += "define i32 @main() {\n %a = load i32, ptr @v69999\n %b = sub i32 %a, 69957\n ret i32 %b\n}";
    let folder = Folder::with(&module);
    folder.succeed("sedge in.ll -filetype=obj -data-sections -relocation-model=pic");
    folder.succeed("cc in.o");
    assert_eq!(folder.run("./a.out").status.code(), Some(42));
}

#[test]
fn only_what_code_refers_to_is_left_undefined() {
    let module = "declare void @used()\ndeclare void @unused()\n\
        define internal void @near() {\n call void @used()\n ret void\n}\n\
        define void @far() {\n call void @near()\n ret void\n}\n";
    let bytes = Folder::with(module).succeed("sedge in.ll -filetype=obj -o -");
    let file = object::File::parse(&*bytes).unwrap();
    let undefined = file.symbols().filter(ObjectSymbol::is_undefined);
    assert_eq!(undefined.map(|symbol| symbol.name().unwrap()).collect::<Vec<_>>(), ["used"]);
    assert_eq!(file.section_by_name(".text").unwrap().relocations().count(), 1);
}

#[test]
fn an_object_claims_compressed_instructions_only_if_a_function_may_have_them() {
    const FLAGS_OFFSET: usize = 48;
    let is_compressed = |features: &str| {
        let module = format!("define void @f() \"target-features\"=\"{features}\" {{ ret void }}");
        let bytes = Folder::with(&module).succeed("sedge in.ll -march=riscv64 -filetype=obj -o -");
        bytes[FLAGS_OFFSET] & 1 != 0
    };
    assert!(is_compressed("+c") && !is_compressed("-c"));
}

#[test]
fn an_object_names_the_extensions_of_all_its_functions() {
    let module = "define void @f() \"target-features\"=\"-c,-a,+zbs\" { ret void }\n\
        define void @g() \"target-features\"=\"-c,-a,+zba\" { ret void }";
    let bytes = Folder::with(module).succeed("sedge in.ll -march=riscv64 -filetype=obj -o -");
    let section = b"A\x41\0\0\0riscv\0\x01\x37\0\0\0\x04\x10\
        \x05rv64i2p1_m2p0_f2p2_d2p2_zicsr2p0_zba1p0_zbs1p0\0";
    assert!(bytes.windows(section.len()).any(|it| it == section));
}

#[test]
fn a_shared_library_reaches_its_own_exported_symbols_directly() {
    let module = "@number = dso_local global i32 42\n\
        define dso_local i32 @get() {\n %a = load i32, ptr @number\n ret i32 %a\n}\n";
    let folder = Folder::with(module);
    folder.write("main.c", "int get(void);\nint main(void) { return get(); }\n");
    for (kind, file) in [("obj", "in.o"), ("asm", "in.s")] {
        folder.succeed(&format!("sedge in.ll -relocation-model=pic -filetype={kind}"));
        folder.succeed(&format!("cc -shared {file} -o library.so"));
        folder.succeed("cc main.c ./library.so");
        assert_eq!(folder.run("./a.out").status.code(), Some(42));
    }
}

#[test]
fn addresses_lead_back_to_functions_and_lines() {
    let folder = Folder::with(LINES);
    // The linker merges the strings of this unit with ours.
    folder.write("other.c", "int twice, hand;\n");
    for (kind, file) in [("obj", "in.o"), ("asm", "in.s")] {
        folder.succeed(&format!("sedge in.ll -relocation-model=pic -filetype={kind}"));
        folder.succeed(&format!("cc -g other.c {file}"));
        let program = folder.read("a.out");
        let program = object::File::parse(&*program).unwrap();
        let section = |id: gimli::SectionId| {
            let bytes = program.section_by_name(id.name()).map_or(Ok(&[][..]), |it| it.data());
            bytes.map(|bytes| gimli::EndianSlice::new(bytes, gimli::LittleEndian))
        };
        let tables = addr2line::Context::from_dwarf(gimli::Dwarf::load(section).unwrap()).unwrap();
        for (name, line) in [("twice", "/source/include/twice.h:4"), ("main", "/source/answer.c:9")]
        {
            let symbol = program.symbol_by_name(name).unwrap();
            let last = symbol.address() + symbol.size() - 1;
            let frame = tables.find_frames(last).skip_all_loads().unwrap().next().unwrap().unwrap();
            let place = frame.location.unwrap();
            assert_eq!(frame.function.unwrap().raw_name().unwrap(), name);
            assert_eq!(format!("{}:{}", place.file.unwrap(), place.line.unwrap()), line);
        }
    }
}

#[test]
fn debug_information_does_not_change_the_code() {
    let code = |module: &str| {
        let bytes = Folder::with(module).succeed("sedge in.ll -filetype=obj -o -");
        let file = object::File::parse(&*bytes).unwrap();
        (file.section_by_name(".text").unwrap().data().unwrap().to_vec(), file.has_debug_symbols())
    };
    let lines = LINES.lines().filter(|line| !line.starts_with('!')).map(|line| {
        let bare = line.split("!dbg").next().unwrap().trim_end_matches([',', ' ']);
        if line.ends_with('{') { format!("{bare} {{\n") } else { format!("{bare}\n") }
    });
    let ((with, has_lines), (without, has_none)) = (code(LINES), code(&lines.collect::<String>()));
    assert!(has_lines && !has_none);
    assert_eq!(with, without);
}

#[test]
fn run_hands_main_its_arguments_untouched() {
    let folder = Folder::with(include_str!("../../../../examples/hello.ll"));
    let output = folder.succeed("sedge run -O0 -mcpu native in.ll -verify");
    assert_eq!(output, b"Hello, -verify! There are 78498 primes below a million.\n");
    folder.write(
        "in.ll",
        "declare i32 @absent()\ndefine i32 @main() {\n %a = call i32 @absent()\n ret i32 %a\n}",
    );
    folder.fail("sedge run in.ll", "`absent` is in neither the module nor the system's libraries");
}

#[test]
fn times_and_dumps_go_to_the_error_stream() {
    let output =
        Folder::with(ANSWER).run("sedge in.ll --opt -filetype=null -time-passes -print-after-all");
    let log = String::from_utf8(output.stderr).unwrap();
    for pass in sedge::passes() {
        assert!(log.lines().any(|line| line.starts_with(pass.name())), "{log}");
        assert_eq!(log.contains(&format!("; main after {}\n", pass.name())), pass.can_print());
    }
    assert!(output.stdout.is_empty());
}

#[test]
fn the_bisect_limit_stops_rewrites_and_names_the_last() {
    let folder = Folder::with("define i32 @f(i32 %x) {\n  %y = udiv i32 %x, 8\n  ret i32 %y\n}\n");
    let lowered = |limit: u32| {
        let run =
            folder.run(&format!("sedge --bisect-limit {limit} -print-after=lower in.ll -o -"));
        String::from_utf8(run.stderr).unwrap()
    };
    assert!(lowered(0).contains("udiv") && !lowered(0).contains("the last step"));
    assert!(lowered(1).contains("the last step was in `f`, lower: a rewrite of `udiv` on i32"));
}

#[test]
fn an_unknown_feature_is_a_warning_and_an_unknown_flag_an_error() {
    let folder = Folder::with(ANSWER);
    let output = folder.run("sedge -mattr=+avx3,-xsave,+avx2 in.ll");
    assert!(output.status.success());
    assert_eq!(output.stderr, b"warning: the feature `avx3` is unknown, and ignored\n");
    folder.fail("sedge -tailcalopt in.ll", "--tailcallopt");
}

#[test]
fn the_man_page_and_the_completions_know_the_flags_and_the_tasks() {
    let folder = Folder::with(ANSWER);
    for line in
        ["sedge manual", "sedge manual --completions bash", "sedge manual --completions zsh"]
    {
        let text = String::from_utf8(folder.succeed(line)).unwrap();
        assert!(text.contains("filetype") && text.contains("explain"), "{line}: {text}");
    }
}

#[test]
fn a_missing_clang_is_named() {
    let folder = Folder::with(ANSWER);
    let output =
        folder.command("sedge cc -c in.c").env("SEDGE_CLANG", "./nowhere").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot run ./nowhere"));
    assert_eq!(output.status.code(), Some(1));
}
