//! Writes instructions, as bytes or as text.
//!
//! `expand` turns shared and pseudo opcodes into real rows, and hands them to a [`Sink`], so that
//! objects and assembly always hold the same instructions.

mod bytes;
mod expand;
#[cfg(test)]
mod tests;

use sedge_asm::{
    Architecture, Branch, BranchForm, Buffer, Expression, Label, Listing, Output, Target,
};
use sedge_codegen::encode::{Context, Encode, TableEntry};
use sedge_codegen::mir::{Inst, Reg};
use sedge_dag::Result;
use sedge_dag::module::{CodeModel, Options};

use crate::architecture::{ARCHITECTURE, relocations};
use crate::{Condition, Relocation, X64, op, reg, syntax};

/// Where real instructions go.
pub(crate) trait Sink: Output {
    /// An instruction that has an encoding in the table, and whose anchor is `anchor`.
    fn row(&mut self, inst: &Inst, anchor: Target);

    /// A jump, which is conditional if there is a `condition`.
    fn jump(&mut self, condition: Option<Condition>, label: Label);

    /// A direct call, or a jump if it `is_tail`.
    fn call(&mut self, is_tail: bool, callee: Expression, relocation: Relocation);

    /// A `mov_address`, whose anchor is `anchor`.
    fn move_address(&mut self, inst: &Inst, anchor: Target);

    /// Puts in `result` the distance to the offset table from `from`, where the last instruction,
    /// a `lea`, starts.
    fn move_table_distance(&mut self, result: Reg, from: Label);

    fn inline_assembly(&mut self, inst: &Inst, context: &Context<'_>) -> Result<()>;
}

impl Encode for X64 {
    fn architecture(&self) -> &'static Architecture {
        &ARCHITECTURE
    }

    #[inline(always)]
    fn encode(&self, inst: &Inst, context: &Context<'_>, out: &mut Buffer) -> Result<()> {
        self.write(inst, context, out)
    }

    fn print(&self, inst: &Inst, context: &Context<'_>, out: &mut Listing<'_>) -> Result<()> {
        self.write(inst, context, out)
    }

    fn assemble(&self, source: &[u8], out: &mut Buffer) -> Result<()> {
        syntax::assemble_module(source, out)
    }

    fn negate(&self, branch: &Inst) -> Inst {
        Inst { condition: Condition::from_code(branch.condition).negated() as u8, ..*branch }
    }

    fn trap(&self) -> Inst {
        Inst::new(op::UD2, 0, &[])
    }

    fn jump_table_entry(&self, options: &Options) -> TableEntry {
        match options.code_model {
            _ if !options.position_independent => TableEntry::Absolute(8),
            CodeModel::Large => TableEntry::Relative(8),
            _ => TableEntry::Relative(4),
        }
    }

    fn dwarf_register(&self, reg: Reg) -> u16 {
        reg::dwarf_number(reg)
    }
}

impl Sink for Buffer {
    #[inline]
    fn row(&mut self, inst: &Inst, anchor: Target) {
        bytes::encode(inst, anchor, self);
    }

    #[inline]
    fn jump(&mut self, condition: Option<Condition>, label: Label) {
        self.branch(branch_forms(condition), Target::Label(label));
    }

    fn call(&mut self, is_tail: bool, callee: Expression, _: Relocation) {
        // Linkers go straight to a callee that needs no stub.
        self.byte(if is_tail { 0xe9 } else { 0xe8 });
        self.field(relocations::PLT32, Expression { addend: callee.addend - 4, ..callee });
    }

    fn move_address(&mut self, inst: &Inst, anchor: Target) {
        let opcode_size = if inst.width == 8 || inst.regs[0] >= reg::R8 { 2 } else { 1 };
        let relocation = elf_relocation(Relocation::from_code(inst.relocation), inst.width);
        self.fixup(opcode_size, relocation, Expression::new(anchor, inst.displacement.into()));
        let opcode = if inst.width == 8 { op::MOVABS } else { op::MOV_IMM32 };
        self.row(&Inst::new(opcode, inst.width, &inst.regs[..1]), Target::None);
    }

    fn move_table_distance(&mut self, result: Reg, _: Label) {
        const LEA_SIZE: i64 = 7;
        let table = self.named(syntax::OFFSET_TABLE);
        self.fixup(2, relocations::GOTPC64, Expression::new(table, LEA_SIZE + 2));
        self.row(&Inst::new(op::MOVABS, 8, &[result]), Target::None);
    }

    fn inline_assembly(&mut self, inst: &Inst, context: &Context<'_>) -> Result<()> {
        syntax::assemble_inline(inst, context, self)
    }
}

/// Both forms of a jump, which is conditional if there is a `condition`.
#[inline]
pub(crate) fn branch_forms(condition: Option<Condition>) -> Branch {
    static JUMP: [BranchForm; 2] = [
        branch_form(1, relocations::PC8, |_, distance, bytes| {
            bytes.copy_from_slice(&[0xeb, distance as u8])
        }),
        branch_form(1, relocations::PLT32, |_, distance, bytes| {
            let [a, b, c, d] = distance.to_le_bytes();
            bytes.copy_from_slice(&[0xe9, a, b, c, d]);
        }),
    ];
    static CONDITIONAL: [BranchForm; 2] = [
        branch_form(1, relocations::PC8, |code, distance, bytes| {
            bytes.copy_from_slice(&[0x70 + code as u8, distance as u8])
        }),
        branch_form(2, relocations::PLT32, |code, distance, bytes| {
            let [a, b, c, d] = distance.to_le_bytes();
            bytes.copy_from_slice(&[0x0f, 0x80 + code as u8, a, b, c, d]);
        }),
    ];
    match condition {
        None => Branch { forms: &JUMP, code: 0 },
        Some(condition) => Branch { forms: &CONDITIONAL, code: condition as u32 },
    }
}

/// An opcode of `field` bytes, followed by the distance from the instruction's end.
const fn branch_form(
    field: u8,
    relocation: sedge_asm::Relocation,
    write: fn(u32, i32, &mut [u8]),
) -> BranchForm {
    let size = field + relocation.size;
    BranchForm { size, origin: size, reach: 8 * relocation.size, field, relocation, write }
}

/// What fills a field of `size` bytes, for an anchor that is reached in this way.
fn elf_relocation(relocation: Relocation, size: u8) -> sedge_asm::Relocation {
    let Some(suffix) = relocation.suffix() else {
        return ARCHITECTURE.absolute[size.ilog2() as usize];
    };
    relocations::by_suffix(suffix, size).expect("selection makes only relocations that exist")
}

/// Whether an address with an anchor is counted from `rip`.
#[inline]
pub(crate) fn is_rip_relative(inst: &Inst) -> bool {
    let relocation = Relocation::from_code(inst.relocation);
    inst.regs[Inst::BASE..] == [Reg::NONE; 2]
        && !matches!(relocation, Relocation::TpOff | Relocation::DtpOff)
}

/// The low `size` bytes of `value`, as a signed number.
#[inline]
pub(crate) fn sign_extend(value: i64, size: u8) -> i64 {
    let unused = 64 - 8 * u32::from(size);
    value << unused >> unused
}
