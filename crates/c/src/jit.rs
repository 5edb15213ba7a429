//! Compiling into this process's memory.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use sedge::{Input, Jit, JitModule};

use crate::error::{SedgeError, deliver};
use crate::options::SedgeOptions;
use crate::{bytes, text};

/// A set of modules in executable memory, to which any thread may add.
pub struct SedgeJit(Jit);

/// One module in executable memory.
pub struct SedgeModule(JitModule);

/// A JIT with no modules. Null options are the default ones.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_jit_new(options: Option<&SedgeOptions>) -> Box<SedgeJit> {
    Box::new(SedgeJit(Jit::new(SedgeOptions::or_default(options))))
}

/// Gives a name to a function or a variable of the host, for the modules to come.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sedge_jit_define(
    jit: &SedgeJit,
    name: *const c_char,
    address: *const c_void,
) {
    // SAFETY: the header asks for a string.
    jit.0.define(unsafe { CStr::from_ptr(name) }.to_bytes(), address);
}

/// Compiles LLVM text, LLVM bitcode or tree text, which messages call `name`, links it and runs its
/// constructors. What it leaves undefined is the latest that was defined or that a living module
/// exports, or else is looked for in the process.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sedge_jit_add(
    jit: &SedgeJit,
    input: *const c_void,
    size: usize,
    name: *const c_char,
    out: &mut MaybeUninit<*mut SedgeModule>,
) -> Option<Box<SedgeError>> {
    // SAFETY: the header asks for these, and the caller answers for what the module does.
    let module = unsafe { jit.0.add(Input::new(bytes(input, size), &text(name))) };
    deliver(module.map(SedgeModule).map_err(SedgeError::from), out)
}

/// Frees a JIT. Its modules live on until they are freed.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_jit_free(jit: Option<Box<SedgeJit>>) {
    drop(jit);
}

/// The address of a function or a variable that the module exports, or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sedge_module_address(
    module: &SedgeModule,
    name: *const c_char,
) -> *const c_void {
    // SAFETY: the header asks for a string.
    module.0.address(unsafe { CStr::from_ptr(name) }.to_bytes()).unwrap_or(ptr::null())
}

/// Gives up a module. Its destructors run, and its memory goes, once no other module refers to it.
#[unsafe(no_mangle)]
pub extern "C" fn sedge_module_free(module: Option<Box<SedgeModule>>) {
    drop(module);
}
