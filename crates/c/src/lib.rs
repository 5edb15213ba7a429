//! The C API. `include/sedge.h` is made from these sources, and states the rules for all pointers.

#![expect(unsafe_code, reason = "C's pointers are beyond Rust's checks")]

mod compile;
mod error;
mod jit;
mod options;

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::slice;

/// # Safety
///
/// `string` ends with a zero, and outlives the result.
unsafe fn text<'a>(string: *const c_char) -> Cow<'a, str> {
    // SAFETY: as for this function.
    unsafe { CStr::from_ptr(string) }.to_string_lossy()
}

/// # Safety
///
/// Unless `size` is zero, `start` leads to so many bytes, which outlive the result.
unsafe fn bytes<'a>(start: *const c_void, size: usize) -> &'a [u8] {
    // SAFETY: as for this function.
    if size == 0 { &[] } else { unsafe { slice::from_raw_parts(start.cast(), size) } }
}
