//! Bounds what repetitions, macros, padding and included files may make of a little text.

use super::{Parser, fail};
use crate::Result;

/// What the assembly of one function, or that outside functions, may expand to, in bytes of data.
pub const LARGEST_EXPANSION: usize = 1 << 27;
/// A byte of text counts as this many of data, for the time and the tables that it takes.
const TEXT_WEIGHT: usize = 16;

impl Parser<'_> {
    /// Counts `size` bytes of data that the source does not spell out.
    pub(super) fn spend(&mut self, size: usize) -> Result<()> {
        let spent = &mut self.out.parser_state().expansion;
        *spent = spent.saturating_add(size);
        if *spent > LARGEST_EXPANSION {
            let data = LARGEST_EXPANSION >> 20;
            let text = data / TEXT_WEIGHT;
            fail!(
                "the assembly expands to over {text} MiB of text or more than {data} MiB of data"
            );
        }
        Ok(())
    }

    /// Counts `size` bytes of text that are read or made, beyond one pass over the source.
    pub(super) fn spend_on_text(&mut self, size: usize) -> Result<()> {
        self.spend(size.saturating_mul(TEXT_WEIGHT))
    }
}
