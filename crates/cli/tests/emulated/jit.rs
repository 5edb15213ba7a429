//! The JIT on another machine: Sedge links an image here, and `loader.c` maps and runs it there.
//!
//! The steps are those of `Program` in `sedge-emit`, which cannot itself run without a Rust
//! toolchain for that machine.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;
use std::{fs, iter};

use libtest_mimic::Failed;
use sedge::{Compiler, Image, Input, Options, Remote};

use crate::built;
use crate::case::Case;
use crate::runner::{Machine, Outcome, finish, start};

/// Where images go. No branch reaches the system's libraries from here.
const ADDRESS: usize = 0x20_0000_0000;

const READ: usize = 1;
const WRITE: usize = 2;
const EXECUTE: usize = 4;
const MAP_PRIVATE_ANONYMOUS: usize = 0x22;

enum Request {
    Find,
    Write,
    Call,
}

/// The socket to a running loader.
struct Loader(UnixStream);

pub fn run(machine: &Machine, case: &Case, scratch: &Path) -> Result<Outcome, Failed> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_read_timeout(Some(Duration::from_secs(60)))?;
    let program = built(machine.name, "loader");
    let child = start(machine.command(&program).stdin(OwnedFd::from(theirs)), scratch)?;
    let mut loader = Loader(ours);
    let mut options = Options::default();
    (options.triple, options.verify) = (Some(machine.name.into()), true);
    let text = fs::read(&case.path)?;
    let image = Compiler::new(&options).image(Input::new(&text, "program"), &mut loader);
    if let Ok(image) = &image {
        let code = image.address..image.address + image.code_size;
        let mut returns = image.linked.safepoints.iter().map(|it| it.return_address as usize);
        assert!(returns.all(|address| code.contains(&address)), "a safepoint is not in the code");
    }
    let conversation = image.map(|image| loader.run(&image));
    drop(loader);
    let outcome = finish(child, scratch)?;
    match conversation? {
        // However the program ends, it takes the loader with it.
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(outcome),
        other => Err(format!("the loader did not end: {other:?}\n{}", outcome.errors).into()),
    }
}

impl Loader {
    fn ask(&mut self, request: Request, words: &[usize], bytes: &[u8]) -> io::Result<usize> {
        let words =
            [request as usize].into_iter().chain(words.iter().copied()).chain(iter::repeat(0));
        self.0.write_all(&words.take(8).flat_map(usize::to_le_bytes).collect::<Vec<_>>())?;
        self.0.write_all(bytes)?;
        let mut answer = [0; 8];
        self.0.read_exact(&mut answer)?;
        Ok(usize::from_le_bytes(answer))
    }

    fn write(&mut self, address: usize, bytes: &[u8]) -> io::Result<()> {
        self.ask(Request::Write, &[bytes.len(), address], bytes).map(drop)
    }

    fn call_at(&mut self, function: usize, arguments: &[usize]) -> io::Result<usize> {
        self.ask(Request::Call, &[&[function], arguments].concat(), &[])
    }

    fn call(&mut self, name: &str, arguments: &[usize]) -> io::Result<usize> {
        let function = self.find(name.as_bytes());
        self.call_at(function.ok_or_else(|| io::Error::other(format!("no {name}")))?, arguments)
    }

    /// The address there of a copy of `bytes`, with a word of zeros after them.
    fn copy(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let address = self.call("calloc", &[1, bytes.len() + 8])?;
        self.write(address, bytes).map(|()| address)
    }

    fn protect(&mut self, address: usize, size: usize, protection: usize) -> io::Result<()> {
        match self.call("mprotect", &[address, size, protection])? as i32 {
            0 => Ok(()),
            _ => Err(io::Error::other("mprotect fails")),
        }
    }

    fn load(&mut self, image: &Image) -> io::Result<()> {
        let &Image { address, code_size, variables, ref linked, .. } = image;
        self.write(address, &image.bytes)?;
        let block = &linked.thread_locals;
        let description = [address + block.start, block.len(), linked.thread_local_align];
        self.call("describe_thread_locals", &description)?;
        for (pair, name) in &linked.thread_local_pairs {
            let storage = name.as_ref().map_or(Ok(0), |name| self.copy(name))?;
            self.write(address + pair, &storage.to_le_bytes())?;
        }
        self.protect(address, variables, READ)?;
        self.protect(address, code_size, READ | EXECUTE)?;
        let routine = image.cache_routine.expect("both machines have caches to maintain");
        self.call(routine, &[address, address + code_size, 0])?;
        linked
            .unwind_tables
            .iter()
            .try_for_each(|&it| self.call("__register_frame", &[it]).map(drop))
    }

    fn run(&mut self, image: &Image) -> io::Result<usize> {
        self.load(image)?;
        let &Image { address, code_size, ref linked, .. } = image;
        for &(resolver, word) in &linked.resolvers {
            let chosen = self.call_at(resolver, &[])?;
            self.protect(address, code_size, READ | WRITE)?;
            self.write(address + word, &chosen.to_le_bytes())?;
            self.protect(address, code_size, READ | EXECUTE)?;
        }
        for &destructor in &linked.destructors {
            self.call("__cxa_atexit", &[destructor, 0, address])?;
        }
        let name = self.copy(b"program")?;
        let arguments = self.copy(&name.to_le_bytes())?;
        let main = linked.symbol("main").ok_or_else(|| io::Error::other("no main"))?.address;
        let mut status = 0;
        // An image starts with a function that calls its fourth argument.
        for &function in linked.constructors.iter().chain([&main]) {
            status = self.call_at(address, &[1, arguments, arguments + 8, function])?;
        }
        self.call("exit", &[status])
    }
}

impl Remote for Loader {
    fn reserve(&mut self, size: usize, align: usize) -> Option<usize> {
        let arguments = [ADDRESS, size, READ | WRITE, MAP_PRIVATE_ANONYMOUS, usize::MAX, 0];
        let address = self.call("mmap", &arguments).ok()?;
        let is_far = self.find(b"exit")?.abs_diff(address) > 1 << 32;
        (is_far && address.is_multiple_of(align)).then_some(address)
    }

    fn find(&mut self, name: &[u8]) -> Option<usize> {
        self.ask(Request::Find, &[name.len()], name).ok().filter(|&address| address != 0)
    }
}
