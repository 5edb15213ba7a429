//! Compiling to an object or to assembly.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use sedge::{Compiler, Input};

use crate::error::{SedgeError, SedgeErrorKind, deliver};
use crate::options::SedgeOptions;
use crate::{bytes, text};

/// The bytes of an object or of assembly.
pub struct SedgeBuffer(Vec<u8>);

/// Compiles LLVM text, LLVM bitcode or tree text, which messages call `name`, to an ELF object.
/// Null options are the default ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sedge_compile_object(
    options: Option<&SedgeOptions>,
    input: *const c_void,
    size: usize,
    name: *const c_char,
    out: &mut MaybeUninit<*mut SedgeBuffer>,
) -> Option<Box<SedgeError>> {
    // SAFETY: the header asks for these.
    let (input, name) = unsafe { (bytes(input, size), text(name)) };
    let compile = || {
        let options = SedgeOptions::or_default(options);
        let object = Compiler::new(&options).object(Input::new(input, &name))?;
        let mut file = Vec::new();
        let written = object.write_elf(&mut file);
        written.map_err(|error| SedgeError::new(SedgeErrorKind::Invalid, error))?;
        Ok(SedgeBuffer(file))
    };
    deliver(compile(), out)
}

/// As `sedge_compile_object`, to text for the GNU assembler. No zero ends it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sedge_compile_assembly(
    options: Option<&SedgeOptions>,
    input: *const c_void,
    size: usize,
    name: *const c_char,
    out: &mut MaybeUninit<*mut SedgeBuffer>,
) -> Option<Box<SedgeError>> {
    // SAFETY: the header asks for these.
    let (input, name) = unsafe { (bytes(input, size), text(name)) };
    let options = SedgeOptions::or_default(options);
    let assembly = Compiler::new(&options).assembly(Input::new(input, &name));
    deliver(assembly.map(SedgeBuffer).map_err(SedgeError::from), out)
}

/// The bytes, which last as long as the buffer.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_buffer_data(buffer: &SedgeBuffer) -> *const u8 {
    buffer.0.as_ptr()
}

/// How many bytes there are.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_buffer_size(buffer: &SedgeBuffer) -> usize {
    buffer.0.len()
}

/// Frees a buffer.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_buffer_free(buffer: Option<Box<SedgeBuffer>>) {
    drop(buffer);
}
