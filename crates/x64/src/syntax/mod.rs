//! Assembly as text: the printer, the templates of inline assembly, and the assembler.

mod assembler;
pub(crate) mod gnu;
pub(crate) mod intel;
mod print;
mod template;

use sedge_asm::{Buffer, parse};
use sedge_codegen::encode::Context;
use sedge_codegen::inline_asm::Template;
use sedge_codegen::mir::Inst;
use sedge_dag::{AsmDialect, Error, Result};

use self::assembler::Assembler;

/// The name of the global offset table.
pub(crate) const OFFSET_TABLE: &[u8] = b"_GLOBAL_OFFSET_TABLE_";

/// Assembles what stands outside any function.
pub(crate) fn assemble_module(source: &[u8], out: &mut Buffer) -> Result<()> {
    parse::assemble(source, &mut Assembler { is_intel: false }, out)
        .map_err(|error| Error::Invalid(format!("in module-level assembly, {error}")))
}

/// Assembles an `inline_asm` instruction.
pub(crate) fn assemble_inline(inst: &Inst, context: &Context<'_>, out: &mut Buffer) -> Result<()> {
    let Some(template) = Template::of(inst, context, out)? else { return Ok(()) };
    let mut assembler = Assembler { is_intel: template.dialect == AsmDialect::Alternate };
    template.assemble::<crate::X64>(&mut assembler, out)
}
