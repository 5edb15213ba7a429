//! Compiling modules into this process's memory, where they find each other and the host by name.

use std::collections::HashMap;
use std::ffi::c_void;
use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use sedge_emit::{Environment, PageSupply};

use crate::passes::Workspace;
use crate::schedule::Pool;
use crate::{Compiler, Error, ErrorKind, Input, Options, Program, Safepoint};

/// A set of modules in executable memory, to which any thread may add.
///
/// A name that a module leaves undefined is the latest that was [defined](Jit::define) or that a
/// living module exports; failing that, it is looked for in the process and in the system's C and
/// C++ libraries. No page is ever writable and executable at once, and unwinders find every frame.
///
/// ```
/// extern "C" fn twice(x: i64) -> i64 {
///     2 * x
/// }
///
/// let jit = sedge::Jit::new(sedge::Options::default());
/// jit.define("twice", twice as *const _);
/// let text = "sedge tree 1
///     (function @f [export] (%x:i64) (i64) (add (apply (i64) @twice %x) 1))";
/// // SAFETY: the module has no constructors, `f` has this type, and the module outlives the call.
/// unsafe {
///     let module = jit.add(sedge::Input::new(text, "f.tree"))?;
///     let f: extern "C" fn(i64) -> i64 = std::mem::transmute(module.address("f").unwrap());
///     assert_eq!(f(20), 41);
/// }
/// # Ok::<(), sedge::Error>(())
/// ```
pub struct Jit {
    options: Options,
    workspaces: Arc<Pool<Workspace>>,
    names: Arc<Names>,
    pages: PageSupply,
    tells_debugger: bool,
    perf_map: Option<File>,
}

/// A module of a [`Jit`]. Its destructors run, and its memory is freed, once this, its clones and
/// all modules that refer to it are dropped.
#[derive(Clone)]
pub struct JitModule(Arc<Loaded>);

struct Loaded {
    program: Program,
    names: Arc<Names>,
    needs: Vec<Arc<Loaded>>,
}

/// The definitions of each name, the latest last.
#[derive(Default)]
struct Names(Mutex<HashMap<Box<[u8]>, Vec<Definition>>>);

struct Definition {
    address: usize,
    /// Nothing, for the host's.
    owner: Option<Weak<Loaded>>,
}

impl Jit {
    /// A JIT with no modules, which compiles with these options.
    pub fn new(options: Options) -> Self {
        let (workspaces, names, pages) = Default::default();
        Self { options, workspaces, names, pages, tells_debugger: false, perf_map: None }
    }

    /// Has debuggers told of each module, through gdb's JIT interface.
    pub fn with_debugger(self) -> Self {
        Self { tells_debugger: true, ..self }
    }

    /// Has each function listed in `/tmp/perf-PID.map`, where `perf` looks for it.
    pub fn with_perf_map(self) -> io::Result<Self> {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        Ok(Self { perf_map: Some(File::options().create(true).append(true).open(path)?), ..self })
    }

    /// Gives a name to a function or a variable of the host, for the modules to come.
    pub fn define(&self, name: impl AsRef<[u8]>, address: *const c_void) {
        let mut names = self.names.lock();
        let definitions = names.entry(name.as_ref().into()).or_default();
        definitions.retain(|earlier| earlier.owner.is_some());
        definitions.push(Definition { address: address as usize, owner: None });
    }

    /// Compiles and links a module, and runs its constructors.
    ///
    /// # Safety
    ///
    /// Its constructors, destructors and resolvers can do anything to the process; trees have none.
    /// Nothing may use the module's code or data once it is freed.
    #[expect(unsafe_code, reason = "a module's constructors are beyond Rust's checks")]
    pub unsafe fn add<'i>(&self, input: impl Into<Input<'i>>) -> Result<JitModule, Error> {
        let mut needs = Vec::new();
        let find = &mut |name: &[u8]| self.names.find(name, &mut needs);
        let compiler = Compiler::with_workspaces(&self.options, Arc::clone(&self.workspaces));
        let environment =
            Environment { find, tells_debugger: self.tells_debugger, pages: Some(&self.pages) };
        let mut program = compiler.load_among(input.into(), environment)?;
        let failed =
            |what, error| Error::new(ErrorKind::Invalid, format!("cannot {what}: {error}"));
        self.list_for_perf(&program).map_err(|error| failed("write the perf map", error))?;
        // SAFETY: as for this function.
        unsafe { program.initialize() }.map_err(|error| failed("start the module", error))?;
        needs.sort_unstable_by_key(Arc::as_ptr);
        needs.dedup_by_key(|it| Arc::as_ptr(it));
        let loaded = Arc::new(Loaded { program, names: Arc::clone(&self.names), needs });
        let mut names = self.names.lock();
        for (name, address) in loaded.exports() {
            let owner = Some(Arc::downgrade(&loaded));
            names.entry(name.into()).or_default().push(Definition { address, owner });
        }
        drop(names);
        Ok(JitModule(loaded))
    }

    fn list_for_perf(&self, program: &Program) -> io::Result<()> {
        let Some(mut file) = self.perf_map.as_ref() else { return Ok(()) };
        let lines = program.symbols().filter(|each| each.1.is_function).map(|(name, symbol)| {
            let name = String::from_utf8_lossy(name).replace(char::is_control, "?");
            format!("{:x} {:x} {name}\n", symbol.address, symbol.size)
        });
        file.write_all(lines.collect::<String>().as_bytes())
    }
}

impl JitModule {
    /// The address of a function or a variable that the module defines. It is good until the module
    /// is freed. With the middle end, only what is exported is sure to be left.
    pub fn address(&self, name: impl AsRef<[u8]>) -> Option<*const c_void> {
        self.0.program.address(name)
    }

    /// The module's safepoints, in the order of their return addresses.
    pub fn safepoints(&self) -> &[Safepoint] {
        self.0.program.safepoints()
    }
}

impl Names {
    fn lock(&self) -> MutexGuard<'_, HashMap<Box<[u8]>, Vec<Definition>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The address that `name` has now. Adds the module that it lies in, if any, to `needs`.
    fn find(&self, name: &[u8], needs: &mut Vec<Arc<Loaded>>) -> Option<usize> {
        self.lock().get(name)?.iter().rev().find_map(|Definition { address, owner }| {
            if let Some(owner) = owner {
                needs.push(owner.upgrade()?);
            }
            Some(*address)
        })
    }
}

impl Loaded {
    fn exports(&self) -> impl Iterator<Item = (&[u8], usize)> {
        let exported = self.program.symbols().filter(|each| each.1.is_exported);
        exported.map(|(name, symbol)| (name, symbol.address))
    }

    fn withdraw_names(&self) {
        let mut names = self.names.lock();
        for (name, address) in self.exports() {
            let Some(definitions) = names.get_mut(name) else { continue };
            let is_own = |it: &Definition| it.owner.is_some() && it.address == address;
            definitions.iter().rposition(is_own).map(|index| definitions.remove(index));
            if definitions.is_empty() {
                names.remove(name);
            }
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.withdraw_names();
        self.program.finalize();
        // A long chain of modules, each of which needs the one before, is freed without recursion.
        while let Some(needed) = self.needs.pop() {
            if let Some(mut last) = Arc::into_inner(needed) {
                last.program.finalize();
                self.needs.append(&mut last.needs);
            }
        }
    }
}
