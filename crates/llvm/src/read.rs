//! Opening a module and reading its bodies, whichever format it has.

use crate::bitcode::{self, Bitcode};
use crate::error::{Error, Fallible, bail};
use crate::ir::{Body, GlobalId, MetadataPool, Module, SourceFile};
use crate::text::{self, Text};
use crate::verify::{self, Fault};

/// The input of a module, with what its reader needs to find and decode the bodies.
#[derive(Debug)]
pub(crate) enum Source<'a> {
    /// The module is still being opened.
    Empty,
    Bitcode(Box<Bitcode<'a>>),
    Text(Box<Text<'a>>),
}

/// The readers' working memory, which a [`Body`] keeps from one function to the next.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    bitcode: bitcode::Scratch,
    text: text::Scratch,
    verify: verify::Scratch,
}

impl<'a> Module<'a> {
    /// Reads all of `bytes`, which are text or bitcode, but the bodies of the functions.
    ///
    /// `name` is what messages call the input.
    pub fn open(bytes: &'a [u8], name: &str) -> Result<Self, Error> {
        let verified = |mut module: Self| {
            verify::module(&mut module)?;
            module.constants.freeze();
            module.input_size = bytes.len();
            Ok(module)
        };
        Self::open_either(bytes, name)
            .and_then(verified)
            .map_err(|error| error.in_file(name, bytes))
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

    /// Visits each file that the debug information names, perhaps more than once.
    pub(crate) fn for_each_source_file(&self, mut visit: impl FnMut(SourceFile<'_>)) {
        let mut visit_pool = |pool: &MetadataPool, body: &Body| {
            pool.debug_nodes().filter_map(|node| body.source_file(self, node)).for_each(&mut visit);
        };
        let mut body = Body::default();
        visit_pool(&self.metadata, &body);
        // Bitcode keeps what only one function refers to inside that function.
        let Source::Bitcode(bitcode) = &self.source else { return };
        for (function, _) in self.definitions() {
            body.reset(self);
            // A body that cannot be read is reported when its turn comes to be compiled.
            if bitcode.read_local_files(function, &mut body.metadata).is_ok() {
                visit_pool(&body.metadata, &body);
            }
        }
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
        verify::body(self, function, body, &mut scratch.verify).map_err(|Fault { error, inst }| {
            let start = self[function]
                .as_function()
                .and_then(|function| function.body)
                .map(|extent| extent.start);
            match (&self.source, inst.and_then(|inst| scratch.text.offset_of(inst)).or(start)) {
                (Source::Text(_), Some(offset)) => error.at(offset),
                _ => error,
            }
        })
    }
}
