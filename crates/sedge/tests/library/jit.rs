//! Modules that come and go, and what the rest of the process sees of them.

use std::{fs, panic, process, thread};

use sedge::{ErrorKind, Input, Jit, Options};

use crate::{add_trees, call};

fn constant(name: &str, value: i64) -> String {
    format!("(function @{name} [export] () (i64) {value})")
}

const USER: &str = "(function @user [export] () (i64) (add (apply (i64) @used) 1))";

#[test]
fn a_name_is_the_latest_of_the_living() {
    let jit = Jit::new(Options::default());
    let [old, new] = [10, 20].map(|value| add_trees(&jit, &constant("used", value)));
    let user = add_trees(&jit, USER);
    drop(new);
    assert_eq!(call(&user, "user", []), 21, "a module lives while another needs it");
    drop(user);
    assert_eq!(call(&add_trees(&jit, USER), "user", []), 11);
    drop(old);
    // SAFETY: trees have no constructors.
    let missing = unsafe { jit.add(Input::new(&format!("sedge tree 1 {USER}"), "user.tree")) };
    let error = missing.err().unwrap();
    assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains("used"), "{error}");
}

#[test]
fn threads_share_one_jit() {
    let jit = &Jit::new(Options::default());
    let _used = add_trees(jit, &constant("used", 1000));
    thread::scope(|scope| {
        for first in [0, 100, 200, 300] {
            scope.spawn(move || {
                for value in first..first + 50 {
                    let text = format!(
                        "(function @f [export] () (i64) (add (apply (i64) @used) {value}))"
                    );
                    assert_eq!(call(&add_trees(jit, &text), "f", []), 1000 + value);
                }
            });
        }
    });
}

#[test]
fn a_panic_unwinds_through_compiled_frames() {
    extern "C-unwind" fn give_up(value: i64) -> i64 {
        panic::resume_unwind(Box::new(value))
    }
    let jit = Jit::new(Options::default());
    jit.define("give_up", give_up as *const _);
    let module = add_trees(
        &jit,
        "(function @down [export] (%n:i64 %sum:i64) (i64)
           (xor %n (if (eq %n 0) (apply (i64) @give_up %sum) (call @down (sub %n 1) (add %sum %n)))))",
    );
    let payload = panic::catch_unwind(panic::AssertUnwindSafe(|| call(&module, "down", [10, 0])));
    assert_eq!(payload.unwrap_err().downcast_ref(), Some(&55i64));
}

#[test]
fn the_perf_map_lists_each_function() {
    let jit = Jit::new(Options::default()).with_perf_map().unwrap();
    let module = add_trees(&jit, &constant("listed", 1));
    let path = format!("/tmp/perf-{}.map", process::id());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    let start = format!("{:x} ", module.address("listed").unwrap() as usize);
    assert!(map.lines().any(|line| line.starts_with(&start) && line.ends_with(" listed")), "{map}");
}
