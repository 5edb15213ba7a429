//! Failures as handles.

use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::mem::MaybeUninit;

use sedge::ErrorKind;

/// Why a module could not be compiled or loaded.
pub struct SedgeError {
    kind: SedgeErrorKind,
    message: CString,
}

/// What is at fault. Later releases may add kinds.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum SedgeErrorKind {
    /// The input or an option is not valid, or is past a stated limit.
    Invalid = 1,
    /// The input is valid, but uses something that Sedge cannot compile.
    Unsupported = 2,
    /// Sedge has a bug.
    Internal = 3,
}

impl SedgeError {
    pub(crate) fn new(kind: SedgeErrorKind, message: impl Display) -> Self {
        let message = message.to_string().replace('\0', "\\00");
        Self { kind, message: CString::new(message).expect("no zero is left") }
    }
}

impl From<sedge::Error> for SedgeError {
    fn from(error: sedge::Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Invalid => SedgeErrorKind::Invalid,
            ErrorKind::Unsupported => SedgeErrorKind::Unsupported,
            _ => SedgeErrorKind::Internal,
        };
        Self::new(kind, error)
    }
}

/// Leaves a handle or null in `out`, and gives null or the error.
pub(crate) fn deliver<T>(
    result: Result<T, SedgeError>,
    out: &mut MaybeUninit<*mut T>,
) -> Option<Box<SedgeError>> {
    let (handle, error) = match result {
        Ok(value) => (Box::into_raw(Box::new(value)), None),
        Err(error) => (std::ptr::null_mut(), Some(Box::new(error))),
    };
    out.write(handle);
    error
}

/// What is at fault.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_error_kind(error: &SedgeError) -> SedgeErrorKind {
    error.kind
}

/// What went wrong and where, in UTF-8. It lasts as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_error_message(error: &SedgeError) -> *const c_char {
    error.message.as_ptr()
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_error_free(error: Option<Box<SedgeError>>) {
    drop(error);
}
