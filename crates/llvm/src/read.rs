//! Opening a module and reading its bodies, whichever format it has.

use crate::bitcode::{self, Bitcode};
use crate::error::{Error, Fallible, bail};
use crate::ir::{Body, GlobalId, Module};
use crate::text::{self, Text};

/// The input of a module, with what its reader needs to find and decode the bodies.
#[derive(Debug)]
pub(crate) enum Source<'a> {
    /// The module is still being opened.
    Empty,
    Bitcode(Bitcode<'a>),
    Text(Box<Text<'a>>),
}

/// The readers' working memory, which a [`Body`] keeps from one function to the next.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    bitcode: bitcode::Scratch,
    text: text::Scratch,
}

impl<'a> Module<'a> {
    /// Reads all of `bytes`, which are text or bitcode, but the bodies of the functions.
    ///
    /// `name` is what messages call the input.
    pub fn open(bytes: &'a [u8], name: &str) -> Result<Self, Error> {
        Self::open_either(bytes, name).map_err(|error| error.in_file(name, bytes))
    }

    fn open_either(bytes: &'a [u8], name: &str) -> Fallible<Self> {
        if bitcode::is_bitcode(bytes) {
            return bitcode::open(bytes, name);
        }
        if bytes.starts_with(b"\x7fELF") {
            bail!("this is an object file or a program, not LLVM text or bitcode");
        }
        text::open(bytes, name)
    }

    /// Reads and verifies the body of `function` into `body`, in place of what that held.
    pub fn read_body(&self, function: GlobalId, body: &mut Body) -> Result<(), Error> {
        body.reset(self);
        let mut scratch = body.scratch.take().unwrap_or_default();
        let result = self.fill_body(function, body, &mut scratch);
        body.scratch = Some(scratch);
        let input = if let Source::Text(text) = &self.source { text.input } else { &[] };
        result.map_err(|error| {
            error.in_function(self[function].display_name()).in_file(&self.name, input)
        })
    }

    fn fill_body(
        &self,
        function: GlobalId,
        body: &mut Body,
        scratch: &mut Scratch,
    ) -> Fallible<()> {
        let is_defined = self[function].as_function().is_some_and(|function| function.has_body());
        match &self.source {
            Source::Bitcode(bitcode) if is_defined => {
                bitcode.read_body(self, function, body, &mut scratch.bitcode)?
            }
            Source::Text(text) if is_defined => {
                text.read_body(self, function, body, &mut scratch.text)?
            }
            _ => bail!("it has no body"),
        }
        let (mut cfg, mut successors) =
            (std::mem::take(&mut body.cfg), smallvec::SmallVec::<[_; 4]>::new());
        cfg.compute(body.block_count(), |block| {
            body.for_each_successor(&body[body.terminator(block)].op, |to| successors.push(to));
            std::mem::take(&mut successors)
        });
        body.cfg = cfg;
        Ok(())
    }
}
