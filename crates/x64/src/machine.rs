//! What shared passes ask about instructions and registers, answered from the table.

use sedge_codegen::mir::{
    Anchor, Inst, InstInfo, Machine, Reg, RegClass, RegSet, Role, Slot, Traits,
};

use crate::abi::PLATFORM;
use crate::table::{self, Form, Row};
use crate::{Features, X64, op};

/// The size of an x87 value, which is all that matters of its slot.
const X87_SIZE: u8 = 10;

impl Machine for X64 {
    fn inst_infos(&self) -> &'static [InstInfo] {
        &table::INFOS
    }

    fn allocatable(&self, class: RegClass) -> RegSet {
        match class {
            RegClass::Int => PLATFORM.ints,
            RegClass::Vector if self.has(Features::SSE) => PLATFORM.vectors,
            RegClass::Vector | RegClass::Slot => RegSet::EMPTY,
        }
    }

    fn register_name(&self, reg: Reg) -> &'static str {
        (PLATFORM.name)(reg)
    }

    fn loop_align_log2(&self) -> u8 {
        4
    }

    fn fold_slot(&self, inst: &Inst, operands: u8, slot: Slot, size: u8) -> Option<Inst> {
        if has_address(inst, operands) {
            return None;
        }
        let inst = inst.with_anchor(Anchor::Slot(slot));
        if let Some(folded) = fold(inst, operands, size) {
            return Some(folded);
        }
        let is_commutative = table::info(inst.opcode).traits.contains(Traits::COMMUTATIVE);
        if !is_commutative || (operands >> 1 ^ operands >> 2) & 1 == 0 {
            return None;
        }
        let mut swapped = inst;
        swapped.regs.swap(1, 2);
        fold(swapped, operands ^ 0b110, size)
    }
}

/// Whether the instruction's one address is taken by something other than `operands`.
fn has_address(inst: &Inst, operands: u8) -> bool {
    operands >> Inst::BASE != 0
        || inst.anchor != Anchor::None
        || inst.regs.contains(&Reg::MEMORY)
        || inst.regs[Inst::BASE..] != [Reg::NONE; 2]
}

/// `inst` with memory of `size` bytes for `operands`, which stay where they are.
fn fold(mut inst: Inst, mut operands: u8, size: u8) -> Option<Inst> {
    match inst.opcode {
        // With memory for an operand, only the two-address form will do.
        op::ADD_OR_LEA => inst.opcode = op::ADD,
        op::ADD_OR_LEA_IMM => inst.opcode = op::ADD_IMM,
        op::TEST if operands == 0b11 => {
            (inst.opcode, inst.regs[1], inst.immediate, operands) = (op::CMP_IMM, Reg::NONE, 0, 1);
        }
        op::TEST if operands == 0b10 => {
            inst.regs.swap(0, 1);
            operands = 1;
        }
        op::MOV_IMM if inst.width == 8 && i32::try_from(inst.immediate).is_err() => return None,
        // The epilogue frees the slot before the jump reads it.
        op::TAIL_INDIRECT => return None,
        _ => {}
    }
    let (row, position) = (Row::of(inst.opcode), operands.trailing_zeros() as usize);
    let role = *table::info(inst.opcode).roles.get(position)?;
    let whole_operand = if role == Role::TiedDef { 0b11 } else { 0b1 };
    let touched = row.memory_size(position, inst.width)?;
    let fits = match role {
        _ if row.form.contains(Form::MEMORY_ONLY) && touched == X87_SIZE => true,
        Role::Use => touched <= size,
        _ => touched == size,
    };
    // Only slots of 16 bytes are aligned to their size.
    let is_aligned = size == 16
        || !(row.needs_alignment(touched)
            || matches!(inst.opcode, op::VMOVAPS | op::VMOVAPS_STORE));
    if operands != whole_operand << position || !fits || !is_aligned {
        return None;
    }
    inst.regs[position] = Reg::MEMORY;
    if role == Role::TiedDef {
        inst.regs[position + 1] = Reg::MEMORY;
    }
    Some(inst)
}
