//! Linking an object for the memory of another process, which may be on another machine.

use sedge_dag::{Error, Result};

use super::layout::{Layout, Part};
use super::link::{Linked, link};
use crate::object::Object;

/// A multiple of every target's pages.
const PAGE_SIZE: u64 = 64 << 10;

/// The process that an [`Image`] is for.
pub trait Remote {
    /// The address of `size` bytes that it has set aside, at a multiple of `align`.
    fn reserve(&mut self, size: usize, align: usize) -> Option<usize>;

    /// The address there of a name that the module leaves undefined.
    fn find(&mut self, name: &[u8]) -> Option<usize>;
}

/// A module as it is to lie in memory, with all its relocations applied.
#[non_exhaustive]
pub struct Image {
    pub address: usize,
    pub bytes: Vec<u8>,
    /// How many of the bytes are to be executable.
    pub code_size: usize,
    /// The offset of the first that is to be writable.
    pub variables: usize,
    /// The system's routine that is to be given the code's start, its end and a zero before the
    /// code runs, if the target's instruction cache needs that.
    pub cache_routine: Option<&'static str>,
    pub linked: Linked,
}

impl Object {
    /// Links the object, which must be position-independent, for the memory of `remote`.
    pub fn image(&self, remote: &mut dyn Remote) -> Result<Image> {
        let layout = Layout::of(self, PAGE_SIZE)?;
        let (size, mut bytes) = (layout.size as usize, Vec::new());
        let reserved = bytes.try_reserve_exact(size).ok();
        let address = reserved.and_then(|()| remote.reserve(size, layout.align as usize));
        let address =
            address.ok_or_else(|| Error::Invalid("cannot get memory for the program".into()))?;
        bytes.resize(size, 0);
        let linked = link(self, &layout, &mut bytes, address, &mut |name, _| remote.find(name))?;
        Ok(Image {
            address,
            bytes,
            code_size: layout.end_of(Part::Code),
            variables: layout.end_of(Part::ThreadLocals),
            cache_routine: self.architecture.cache_routine,
            linked,
        })
    }
}
