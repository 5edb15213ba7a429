//! Telling a debugger of loaded code, by the protocol of "JIT Interface" in gdb's manual.
//!
//! A debugger reads a list of object files from one variable, and stops in one function to learn of
//! changes. It finds both by name, so they are the process's and not any one compiler's.

use std::ptr;
use std::sync::{Mutex, PoisonError};

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

#[unsafe(export_name = "__jit_debug_descriptor")]
static mut DESCRIPTOR: Descriptor =
    Descriptor { version: 1, action: 0, relevant: ptr::null_mut(), first: ptr::null_mut() };

/// Guards the descriptor and all entries.
static LIST: Mutex<()> = Mutex::new(());

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn notify_debugger() {
    // Without an effect, the function and the stores before it would be optimized away.
    std::hint::black_box(&raw const DESCRIPTOR);
}

/// An object file that debuggers see for as long as this exists.
pub(super) struct Registration {
    entry: *mut Entry,
    _file: Vec<u8>,
}

// SAFETY: the entry is only touched under the lock.
unsafe impl Send for Registration {}
// SAFETY: nothing can be done through a shared reference.
unsafe impl Sync for Registration {}

impl Registration {
    pub fn new(file: Vec<u8>) -> Self {
        let _guard = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and each entry on the list belongs to a live registration.
        unsafe {
            let (next, previous) = (DESCRIPTOR.first, ptr::null_mut());
            let entry = Entry { next, previous, file: file.as_ptr(), size: file.len() as u64 };
            let entry = Box::into_raw(Box::new(entry));
            if !next.is_null() {
                (*next).previous = entry;
            }
            DESCRIPTOR = Descriptor { version: 1, action: REGISTER, relevant: entry, first: entry };
            notify_debugger();
            Self { entry, _file: file }
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _guard = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: as above; and the entry came from a box, which nothing leads to once it is unlinked.
        unsafe {
            let Entry { next, previous, .. } = *self.entry;
            if !next.is_null() {
                (*next).previous = previous;
            }
            match previous.is_null() {
                true => DESCRIPTOR.first = next,
                false => (*previous).next = next,
            }
            (DESCRIPTOR.action, DESCRIPTOR.relevant) = (UNREGISTER, self.entry);
            notify_debugger();
            (DESCRIPTOR.action, DESCRIPTOR.relevant) = (0, ptr::null_mut());
            drop(Box::from_raw(self.entry));
        }
    }
}
