//! The one mapping that a program lives in, and the protection of its pages.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::{io, mem, ptr, slice};

/// How much a [`PageSupply`] maps at once. It serves the programs that need a quarter or less.
const BATCH_BYTES: usize = 128 << 10;

/// Zeroed memory that is writable until it is sealed.
pub(super) struct Memory {
    pages: Pages,
    /// How far into the pages the aligned start is.
    skipped: usize,
    code_end: usize,
}

/// Pages that are mapped and faulted in ahead of need, which costs far less in batches than for
/// each small program by itself.
#[derive(Default)]
pub struct PageSupply(Mutex<Pages>);

/// Whole pages that nothing else owns.
#[derive(Default)]
struct Pages(Range<usize>);

pub(super) fn page_size() -> u64 {
    // SAFETY: this only reads a fact about the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

impl Pages {
    fn map(size: usize, more_flags: libc::c_int) -> io::Result<Self> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | more_flags;
        // SAFETY: the system chooses where, so no memory that is in use changes.
        match unsafe { libc::mmap(ptr::null_mut(), size, protection, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self(start as usize..start as usize + size)),
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            // SAFETY: these pages are ours, and nothing borrows them.
            unsafe { libc::munmap(self.0.start as *mut _, self.0.len()) };
        }
    }
}

impl PageSupply {
    fn take(&self, size: usize) -> io::Result<Pages> {
        let spare = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if spare.0.len() < size {
            *spare = Pages::map(BATCH_BYTES, libc::MAP_POPULATE)?;
        }
        let end = spare.0.start + size;
        Ok(Pages(mem::replace(&mut spare.0.start, end)..end))
    }
}

impl Memory {
    /// `size` bytes at a multiple of `align`. Both are multiples of a page.
    pub fn new(size: usize, align: usize, supply: Option<&PageSupply>) -> io::Result<Self> {
        let size = size + align - page_size() as usize;
        let pages = match supply {
            Some(supply) if size <= BATCH_BYTES / 4 => supply.take(size)?,
            _ => Pages::map(size, 0)?,
        };
        let skipped = pages.0.start.next_multiple_of(align) - pages.0.start;
        Ok(Self { pages, skipped, code_end: 0 })
    }

    pub fn start(&self) -> usize {
        self.pages.0.start + self.skipped
    }

    /// The bytes from `offset` on, while they are writable.
    pub fn bytes_from(&mut self, offset: usize) -> &mut [u8] {
        // SAFETY: the pages are mapped for as long as this exists, and it is borrowed.
        let all =
            unsafe { slice::from_raw_parts_mut(self.pages.0.start as *mut u8, self.pages.0.len()) };
        &mut all[self.skipped + offset..]
    }

    pub fn bytes(&self, offset: usize, len: usize) -> &[u8] {
        // SAFETY: as above.
        let all =
            unsafe { slice::from_raw_parts(self.pages.0.start as *const u8, self.pages.0.len()) };
        &all[self.skipped + offset..][..len]
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes_from(offset)[..bytes.len()].copy_from_slice(bytes);
    }

    /// Makes the pages up to `code_end` executable, and those up to `constants_end` read-only.
    pub fn seal(&mut self, code_end: usize, constants_end: usize) -> io::Result<()> {
        self.code_end = code_end;
        self.protect(0..code_end, libc::PROT_READ | libc::PROT_EXEC)?;
        self.protect(code_end..constants_end, libc::PROT_READ)
    }

    /// Writes to sealed code, which cannot run meanwhile.
    pub fn patch_code(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        self.protect(0..self.code_end, libc::PROT_READ | libc::PROT_WRITE)?;
        self.write(offset, bytes);
        self.protect(0..self.code_end, libc::PROT_READ | libc::PROT_EXEC)
    }

    fn protect(&mut self, pages: Range<usize>, protection: libc::c_int) -> io::Result<()> {
        if pages.is_empty() {
            return Ok(());
        }
        // SAFETY: the pages lie in the mapping, nothing borrows them, and they stay readable.
        match unsafe {
            libc::mprotect((self.start() + pages.start) as *mut _, pages.len(), protection)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
