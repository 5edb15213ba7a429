//! Finding what a program leaves undefined, in this process and in the system's libraries.

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::mem;
use std::ops::Range;
use std::sync::OnceLock;

use sedge_dag::Result;
use sedge_dag::runtime::DEFAULT_TRAP_STACK;

use super::link::missing;

thread_local! {
    /// Shared by all loaded modules, so that one may raise to another's handler.
    static TRAP_STACK: Cell<usize> = const { Cell::new(0) };
}

/// What compilers link without being asked. Each is opened when a name is not found before it.
const LIBRARIES: [&CStr; 4] =
    [c"libm.so.6", c"libgcc_s.so.1", c"libstdc++.so.6", c"libatomic.so.1"];

/// Makes every thread fetch `code` as it is now, with the system's `routine` for that.
pub(super) fn synchronize_code(routine: &str, code: Range<usize>) -> Result<()> {
    type Routine = unsafe extern "C" fn(usize, usize, usize);
    static ADDRESS: OnceLock<Option<usize>> = OnceLock::new();
    // SAFETY: the system call changes no memory.
    let barrier =
        |command: libc::c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) };
    let address = ADDRESS.get_or_init(|| {
        barrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
        find(routine.as_bytes())
    });
    let address = address.ok_or_else(|| missing(routine.as_bytes()))?;
    // SAFETY: the target's description gives the routine this type, and the code is mapped.
    unsafe { mem::transmute::<usize, Routine>(address)(code.start, code.end, 0) };
    // Other processors drop what they have already fetched. Not every kernel has this command.
    barrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    Ok(())
}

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
