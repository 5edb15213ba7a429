//! Assembly as text: the printer, the templates of inline assembly, and the assembler.

mod print;
mod template;

use sedge_asm::Buffer;
use sedge_codegen::encode::Context;
use sedge_codegen::mir::Inst;
use sedge_dag::{Error, Result};

use self::template::Template;

/// The name of the global offset table.
pub(crate) const OFFSET_TABLE: &[u8] = b"_GLOBAL_OFFSET_TABLE_";

/// Assembles what stands outside any function.
pub(crate) fn assemble_module(source: &[u8], _: &mut Buffer) -> Result<()> {
    match source.trim_ascii() {
        [] => Ok(()),
        _ => Err(Error::Unsupported("module-level assembly".into())),
    }
}

/// Assembles an `inline_asm` instruction.
pub(crate) fn assemble_inline(inst: &Inst, context: &Context<'_>, out: &mut Buffer) -> Result<()> {
    match Template::of(inst, context, out)? {
        None => Ok(()),
        Some(_) => Err(Error::Unsupported("inline assembly".into())),
    }
}
