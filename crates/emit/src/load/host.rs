//! Finding what a program leaves undefined, in this process and in the system's libraries.

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::sync::OnceLock;

use sedge_dag::runtime::DEFAULT_TRAP_STACK;

thread_local! {
    /// Shared by all loaded modules, so that one may raise to another's handler.
    static TRAP_STACK: Cell<usize> = const { Cell::new(0) };
}

/// What compilers link without being asked. Each is opened when a name is not found before it.
const LIBRARIES: [&CStr; 4] =
    [c"libm.so.6", c"libgcc_s.so.1", c"libstdc++.so.6", c"libatomic.so.1"];

/// The address of `name`; for a thread-local variable, that of this thread's.
pub(super) fn find(name: &[u8]) -> Option<usize> {
    static HANDLES: [OnceLock<usize>; LIBRARIES.len()] = [const { OnceLock::new() }; _];
    // The C library keeps these in an archive, so only a program that uses them has them.
    match name {
        b"atexit" => return Some(libc::atexit as *const () as usize),
        b"pthread_atfork" => return Some(libc::pthread_atfork as *const () as usize),
        _ if name == DEFAULT_TRAP_STACK.as_bytes() => {
            return Some(TRAP_STACK.with(Cell::as_ptr) as usize);
        }
        _ => {}
    }
    let name = CString::new(name).ok()?;
    // SAFETY: both functions are given proper strings and handles, and the libraries are the
    // system's own, which are never closed.
    let open = |library: &CStr| unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY) as usize };
    let look_in = |handle: usize| unsafe { libc::dlsym(handle as *mut _, name.as_ptr()) as usize };
    let opened =
        HANDLES.iter().zip(LIBRARIES).map(|(handle, each)| *handle.get_or_init(|| open(each)));
    let handles =
        [libc::RTLD_DEFAULT as usize].into_iter().chain(opened.filter(|&handle| handle != 0));
    handles.map(look_in).find(|&address| address != 0)
}
