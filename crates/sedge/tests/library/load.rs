//! Loading modules into this process, and calling them.

use std::{fs, mem, thread};

use sedge::{Compiler, Input, Options, Program};

fn load(module: &str) -> Program {
    let mut program = Compiler::new(&Options::default()).load(Input::new(module, "test")).unwrap();
    // SAFETY: the tests' modules touch only their own data.
    unsafe { program.initialize() }.unwrap();
    program
}

fn function(program: &Program, name: &str) -> extern "C" fn(f64) -> f64 {
    // SAFETY: each function in the tests has this type.
    unsafe { mem::transmute(program.address(name).unwrap()) }
}

#[test]
fn a_program_calls_the_system_libraries_from_memory_that_is_not_writable() {
    let program = load(
        "declare dso_local double @cbrt(double)
         define double @root(double %x) {
           %root = call double @cbrt(double %x)
           %sum = fadd double %root, 0.5
           ret double %sum
         }",
    );
    assert_eq!(function(&program, "root")(8.0), 2.5);
    assert_eq!(program.address("cbrt"), None);
    let address = program.address("root").unwrap() as usize;
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let holds_code = |line: &&str| {
        let mut bounds =
            line.split(['-', ' ']).map(|word| usize::from_str_radix(word, 16).unwrap());
        (bounds.next().unwrap()..bounds.next().unwrap()).contains(&address)
    };
    assert!(maps.lines().find(holds_code).unwrap().contains(" r-x"));
}

#[test]
fn each_thread_and_each_program_has_its_own_thread_local_variables() {
    let module = "@total = internal thread_local(localexec) global double 100.0, align 64
         define double @add(double %x) {
           %total = call ptr @llvm.threadlocal.address.p0(ptr @total)
           %old = load double, ptr %total
           %new = fadd double %old, %x
           store double %new, ptr %total
           ret double %new
         }";
    let (first, second) = (load(module), load(module));
    let (add, add_to_second) = (function(&first, "add"), function(&second, "add"));
    assert_eq!((add(1.0), add_to_second(5.0), add(1.0)), (101.0, 105.0, 102.0));
    assert_eq!(thread::spawn(move || add(7.0)).join().unwrap(), 107.0);
}

#[test]
fn a_resolver_is_given_the_capabilities_of_the_processor_and_no_stray_pointer() {
    let program = load(
        "@chosen = ifunc double (double), ptr @resolve
         declare i64 @getauxval(i64)
         declare double @cbrt(double)
         declare double @sqrt(double)
         define internal ptr @resolve(i64 %capabilities, ptr %more) {
           %expected = call i64 @getauxval(i64 16)
           %same = icmp eq i64 %capabilities, %expected
           %null = icmp eq ptr %more, null
           %right = and i1 %same, %null
           %choice = select i1 %right, ptr @cbrt, ptr @sqrt
           ret ptr %choice
         }",
    );
    assert_eq!(function(&program, "chosen")(8.0), 2.0);
}
