//! Opening a module and reading its bodies, whichever format it has.

use crate::error::{Error, bail};
use crate::ir::{Body, GlobalId, Module};

/// The input of a module, with what its reader needs to find and decode the bodies.
#[derive(Debug)]
pub(crate) struct Source<'a>(&'a [u8]);

/// The readers' working memory, which a [`Body`] keeps from one function to the next.
#[derive(Debug, Default)]
pub(crate) struct Scratch;

impl<'a> Module<'a> {
    /// Reads all of `bytes`, which are text or bitcode, but the bodies of the functions.
    pub fn open(bytes: &'a [u8], name: &str) -> Result<Self, Error> {
        bail!("{name}: {} bytes cannot be read yet", bytes.len())
    }

    /// Reads and verifies the body of `function` into `body`, in place of what that held.
    pub fn read_body(&self, function: GlobalId, body: &mut Body) -> Result<(), Error> {
        body.reset(self);
        bail!("{function} cannot be read yet")
    }
}
