//! The one mapping that a program lives in, and the protection of its pages.

use std::io;
use std::ops::Range;

use memmap2::MmapMut;

/// Zeroed memory that is writable until it is sealed.
pub(super) struct Memory {
    mapping: MmapMut,
    /// How far into the mapping the aligned start is.
    skipped: usize,
    code_end: usize,
}

pub(super) fn page_size() -> u64 {
    // SAFETY: this only reads a fact about the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

impl Memory {
    /// `size` bytes at a multiple of `align`, which is at least a page.
    pub fn new(size: usize, align: usize) -> io::Result<Self> {
        let mapping = MmapMut::map_anon(size + align - page_size() as usize)?;
        Ok(Self { skipped: mapping.as_ptr().align_offset(align), mapping, code_end: 0 })
    }

    pub fn start(&self) -> usize {
        self.mapping.as_ptr() as usize + self.skipped
    }

    /// The bytes from `offset` on, while they are writable.
    pub fn bytes_from(&mut self, offset: usize) -> &mut [u8] {
        &mut self.mapping[self.skipped + offset..]
    }

    pub fn bytes(&self, offset: usize, len: usize) -> &[u8] {
        &self.mapping[self.skipped + offset..][..len]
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
