//! Assembly as text: the printer, the templates of inline assembly, and the assembler.

mod assembler;
pub(crate) mod gnu;
pub(crate) mod intel;
mod print;
mod template;

use std::fmt;
use std::io::Write;

use cranelift_entity::EntityRef;
use sedge_asm::{Buffer, Expression, NameValue, Target, parse, quote_name};
use sedge_codegen::encode::Context;
use sedge_codegen::mir::Inst;
use sedge_dag::{AsmDialect, Error, Result, Symbol};

use self::assembler::Assembler;
use self::print::Text;
use self::template::Template;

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
    let mut source = Source { text: Vec::new(), context, out };
    template.expand(&mut source)?;
    let (text, shared) = (source.text, &context.module.assembly);
    let mut assembler = Assembler { is_intel: template.dialect == AsmDialect::Alternate };
    parse::import_macros(shared, &mut assembler, out)
        .and_then(|()| parse::assemble(&text, &mut assembler, out))
        .map_err(|error| Error::Invalid(format!("in inline assembly, {error}")))
}

/// An expanded template, on its way to the assembler.
struct Source<'a> {
    text: Vec<u8>,
    context: &'a Context<'a>,
    out: &'a mut Buffer,
}

impl Text for Source<'_> {
    fn push(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
    }

    fn push_name(&mut self, target: Target) {
        if let Target::Symbol(symbol) = target {
            let name = self.context.symbol_name(Symbol::new(symbol as usize));
            // In Intel syntax, a plain name could be taken for a register's.
            if assembler::is_register(&name) {
                return self.push(&[b"\"", &*name, b"\""].concat());
            }
            if let Ok(quoted) = quote_name(&name) {
                return self.push(&quoted);
            }
        }
        // Anything else gets a name that no other function uses.
        let number = sedge_asm::Output::new_label(self.out).index();
        let text = format!(".Loperand{}_{number}", self.context.function.index());
        let name = self.out.name(text.as_bytes());
        self.out.name_data(name).value = Some(NameValue::Equal(Expression::new(target, 0)));
        self.push(text.as_bytes());
    }

    fn write_fmt(&mut self, text: fmt::Arguments) {
        self.text.write_fmt(text).expect("a vector takes any text");
    }
}
