//! Loading an object into this process's memory, as a linker and a loader would between them.
//!
//! One mapping holds the code with its stubs, offset table and unwind table, then what is only
//! read, then what is written. So a small function needs one page and one change of protection. No
//! page is ever writable and executable at once.

#![expect(unsafe_code, reason = "loaded code and the host's libraries are outside Rust's checks")]

mod debugger;
mod host;
mod image;
mod layout;
mod link;
mod memory;
mod thread_local;

use std::ffi::{CString, c_char, c_int, c_ulong, c_void};
use std::{io, mem, ptr};

use sedge_dag::{Error, Result};

use self::debugger::Registration;
pub use self::image::{Image, Remote};
use self::layout::{Layout, Part, is_unwind_table};
pub use self::link::Linked;
pub use self::memory::PageSupply;
use self::memory::{Memory, page_size};
use self::thread_local::Storage;
use crate::Safepoint;
use crate::object::Object;

unsafe extern "C" {
    static environ: *const *const c_char;
    fn __register_frame(table: usize);
    fn __deregister_frame(table: usize);
    fn __cxa_atexit(function: usize, argument: usize, owner: usize) -> c_int;
    fn __cxa_finalize(owner: usize);
}

/// The type of the target's caller: the arguments of `main`, and then a function to give them to.
type Caller =
    unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char, usize) -> c_int;

/// The type of an indirect function's resolver. On some targets it reads the processor's
/// capabilities, and then pointers to more of them, which may be null.
type Resolver = unsafe extern "C" fn(c_ulong, usize, usize) -> usize;

/// What a module is loaded among.
pub struct Environment<'a> {
    /// Gives the address of a name that the module leaves undefined. It is asked before the
    /// system's libraries are.
    pub find: &'a mut dyn FnMut(&[u8]) -> Option<usize>,
    /// Whether debuggers are told of the module.
    pub tells_debugger: bool,
    /// Where small modules get their memory, if many are to come.
    pub pages: Option<&'a PageSupply>,
}

/// A function or variable that a loaded module defines.
#[derive(Clone, Copy, Debug)]
pub struct LoadedSymbol {
    pub address: usize,
    pub size: u64,
    pub is_function: bool,
    /// Whether other modules may refer to it.
    pub is_exported: bool,
}

/// A module in executable memory. Dropping it runs its destructors and frees the memory.
pub struct Program {
    /// Before the memory, so that a debugger forgets the code while it is still there.
    registration: Option<Registration>,
    memory: Memory,
    linked: Linked,
    /// Code holds the address of each, so none may move.
    _thread_locals: Vec<std::pin::Pin<Box<Storage>>>,
}

impl Object {
    /// Puts the object, which must be position-independent and for this machine, into executable
    /// memory. None of it runs yet.
    pub fn load_among(&self, environment: Environment<'_>) -> Result<Program> {
        let layout = Layout::of(self, page_size())?;
        let refused = |error| Error::Invalid(format!("cannot get memory for the program: {error}"));
        let mut memory =
            Memory::new(layout.size as usize, layout.align as usize, environment.pages)
                .map_err(refused)?;
        let mut find = |name: &[u8], is_thread_local| match name {
            link::TLS_GET_ADDR => Some(thread_local::address_of as *const () as usize),
            // A thread-local variable has no one address, so only the system can provide one.
            _ if is_thread_local => host::find(name),
            _ => (environment.find)(name).or_else(|| host::find(name)),
        };
        let start = memory.start();
        let linked = link::link(self, &layout, memory.bytes_from(0), start, &mut find)?;
        let _thread_locals = thread_local::provide(&linked, &mut memory);
        let code_end = layout.end_of(Part::Code);
        memory.seal(code_end, layout.end_of(Part::ThreadLocals)).map_err(refused)?;
        if let Some(routine) = self.architecture.cache_routine {
            host::synchronize_code(routine, start..start + code_end)?;
        }
        // SAFETY: each table is complete and ends in a zero, and the program deregisters it.
        linked.unwind_tables.iter().for_each(|&table| unsafe { __register_frame(table) });
        let mut program = Program { registration: None, memory, linked, _thread_locals };
        if environment.tells_debugger {
            let sections = self.loaded_sections().map(|(id, section)| {
                let offset = layout.sections[id];
                let bytes = || program.memory.bytes(offset, section.size as usize).to_vec();
                (id, start + offset, is_unwind_table(section).then(bytes))
            });
            let file = self.loaded_elf(sections).map_err(refused)?;
            program.registration = Some(Registration::new(file));
        }
        Ok(program)
    }
}

impl Program {
    /// The address of a function or variable that the module defines, unless it is private or
    /// thread-local. It is good until the program is dropped.
    pub fn address(&self, name: impl AsRef<[u8]>) -> Option<*const c_void> {
        self.linked.symbol(name).map(|symbol| symbol.address as *const c_void)
    }

    /// All that has an [address](Program::address), in no order.
    pub fn symbols(&self) -> impl Iterator<Item = (&[u8], LoadedSymbol)> {
        self.linked.symbols.iter().map(|(name, &symbol)| (&**name, symbol))
    }

    /// The safepoints of the module's functions, in the order of their return addresses.
    pub fn safepoints(&self) -> &[Safepoint] {
        &self.linked.safepoints
    }

    /// Resolves indirect functions and runs constructors. Only the first call does anything.
    ///
    /// # Safety
    ///
    /// The module's code can do anything to the process. Nothing, such as a thread or a handler
    /// given to `atexit`, may use the program once it is dropped.
    pub unsafe fn initialize(&mut self) -> io::Result<()> {
        // SAFETY: as for this function.
        unsafe { self.start(&[ptr::null()]) }
    }

    /// Runs the destructors that the program has registered, as dropping it would.
    pub fn finalize(&mut self) {
        // SAFETY: what was registered under this owner is the program's own, which whoever ran
        // its code vouched for.
        unsafe { __cxa_finalize(self.memory.start()) }
    }

    /// Initializes the program, calls its `main`, and ends the process with what that returns. It
    /// comes back only with the reason why it could not.
    ///
    /// # Safety
    ///
    /// The module's code can do anything to the process.
    pub unsafe fn run_main(&mut self, arguments: &[CString]) -> io::Error {
        let Some(main) = self.address("main") else {
            return io::Error::other("the module defines no function `main`");
        };
        let mut pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        pointers.push(ptr::null());
        // SAFETY: as for this function. `exit` runs the destructors while all is still mapped.
        unsafe {
            // Rust's runtime ignores this signal, but C programs expect to die of it.
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            match self.start(&pointers) {
                Ok(()) => libc::exit(self.call(main as usize, &pointers)),
                Err(error) => error,
            }
        }
    }

    /// `arguments` end in a null pointer.
    unsafe fn start(&mut self, arguments: &[*const c_char]) -> io::Result<()> {
        for (resolver, word) in mem::take(&mut self.linked.resolvers) {
            // SAFETY: the one call only reads a fact about the system, and the other is of the
            // module's function, which has this type or ignores its arguments.
            let chosen = unsafe {
                mem::transmute::<usize, Resolver>(resolver)(libc::getauxval(libc::AT_HWCAP), 0, 0)
            };
            self.memory.patch_code(word, &chosen.to_ne_bytes())?;
        }
        // SAFETY: these are the module's functions, and the caller vouches for them.
        unsafe {
            for destructor in mem::take(&mut self.linked.destructors) {
                __cxa_atexit(destructor, 0, self.memory.start());
            }
            for constructor in mem::take(&mut self.linked.constructors) {
                self.call(constructor, arguments);
            }
        }
        Ok(())
    }

    /// Calls the function at `address` as `main`, with `arguments` that end in a null pointer.
    ///
    /// The call goes through the code at the start of the memory, which has no unwind table. To an
    /// exception the stack thus ends there, as in a linked program, and never shows Rust's frames.
    unsafe fn call(&self, address: usize, arguments: &[*const c_char]) -> c_int {
        // SAFETY: linking put a function of this type there, and our caller vouches for the other.
        unsafe {
            let caller = mem::transmute::<usize, Caller>(self.memory.start());
            caller(arguments.len() as c_int - 1, arguments.as_ptr(), environ, address)
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.finalize();
        // SAFETY: linking registered each table.
        self.linked.unwind_tables.iter().for_each(|&table| unsafe { __deregister_frame(table) });
    }
}
