//! The instructions of a function, on their way to a [`Writer`].

use sedge_asm::{Architecture, Buffer, Demands, Expression, Listing, parse};
use sedge_dag::module::Options;
use sedge_dag::{Error, Result};

use super::assembler::Assembler;
use super::{Isa, Sink, Writer, reach};
use crate::encode::{Context, Encode, TableEntry};
use crate::inline_asm::Template;
use crate::mir::{Anchor, Inst, Opcode, Reg, Traits};

impl<T: Isa> Encode for T {
    fn architecture(&self) -> &'static Architecture {
        T::ARCHITECTURE
    }

    #[inline(always)]
    fn encode(&self, inst: &Inst, context: &Context<'_>, out: &mut Buffer) -> Result<()> {
        if inst.opcode != T::COMMON.inline_asm {
            return write(self, inst, context, out);
        }
        let Some(template) = Template::of(inst, context, out)? else { return Ok(()) };
        template.assemble::<T>(&mut Assembler(self), out)
    }

    fn print(&self, inst: &Inst, context: &Context<'_>, out: &mut Listing<'_>) -> Result<()> {
        if inst.opcode != T::COMMON.inline_asm {
            return write(self, inst, context, out);
        }
        let Some(template) = Template::of(inst, context, out)? else { return Ok(()) };
        write!(out, "{}APP\n\t", T::COMMENT);
        template.expand::<T>(out)?;
        write!(out, "\n{}NO_APP\n", T::COMMENT);
        Ok(())
    }

    fn measures_branches(&self) -> bool {
        true
    }

    fn print_features(&self, out: &mut Listing<'_>) {
        Isa::print_features(self, out);
    }

    fn demands(&self, options: &Options) -> Demands {
        Isa::demands(self, options)
    }

    fn assemble(&self, source: &[u8], out: &mut Buffer) -> Result<()> {
        parse::assemble(source, &mut Assembler(self), out)
            .map_err(|error| Error::Invalid(format!("in module-level assembly, {error}")))
    }

    fn negate(&self, branch: &Inst) -> Inst {
        <T as Isa>::negate(branch)
    }

    fn trap(&self) -> Inst {
        Inst::new(T::COMMON.trap, 0, &[])
    }

    fn jump_table_entry(&self, _: &Options) -> TableEntry {
        TableEntry::Relative(4)
    }

    fn dwarf_register(&self, reg: Reg) -> u16 {
        T::dwarf_number(reg)
    }
}

#[inline(always)]
fn write<T: Isa>(
    target: &T,
    inst: &Inst,
    context: &Context<'_>,
    sink: &mut impl Sink,
) -> Result<()> {
    let mut out = Writer::new(target, sink);
    match inst.opcode {
        Opcode::COPY => out.copy(inst),
        Opcode::JUMP => {
            out.branch(Inst::new(T::COMMON.goto, 0, &[]), context.destination, context.distance())
        }
        opcode if T::TABLE.info(opcode).traits.contains(Traits::CONDITIONAL_BRANCH) => {
            out.branch(*inst, context.destination, context.distance());
        }
        _ if inst.anchor == Anchor::None => out.write(inst, Expression::default()),
        _ => {
            let value = Expression::new(context.target(inst.anchor), inst.displacement.into());
            out.relocated(
                Inst { displacement: 0, ..*inst },
                inst.relocation.max(reach::PLAIN),
                value,
            );
        }
    }
    out.finish()
}
