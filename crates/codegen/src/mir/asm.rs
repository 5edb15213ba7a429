//! The operands of inline assembly, as its template refers to them.

use super::{Function, Inst, Role};

/// What `$n` stands for in a template. The record is complete once the frame is laid out.
#[derive(Clone, Copy, Debug)]
pub struct AsmOperand {
    pub kind: AsmOperandKind,
    /// The size of the value or of the memory in bytes, or zero if that is unknown.
    pub size: u32,
    /// Holds the register, the number or the address; its opcode means nothing.
    pub place: Inst,
    /// Where the virtual registers of `place` are in [`Function::extra_operands`], in order.
    pub first_virtual: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsmOperandKind {
    /// `place.regs[0]`, and `place.regs[1]` for the upper half of a pair.
    Register,
    /// The floating-point stack register that lies `place.immediate` below the top.
    Stacked,
    /// The memory at the address of `place`.
    Memory,
    /// The address of `place` itself.
    Address,
    /// The constant `place.immediate`, plus the address of `place.anchor` if there is one.
    Immediate,
    /// The target of the block's edge number `place.immediate`.
    Label,
    /// Processor flags, which a template cannot name.
    Flags,
}

impl Function {
    /// Puts the registers that the allocator chose into `asm_operands[index]`.
    pub fn settle_asm_registers(&mut self, index: usize) {
        let operand = &mut self.asm_operands[index];
        let mut next = operand.first_virtual as usize;
        for reg in operand.place.regs.iter_mut().filter(|reg| reg.is_virtual()) {
            let chosen = self.extra_operands[next];
            *reg = chosen.reg;
            next += if chosen.role == Role::TiedDef { 2 } else { 1 };
        }
    }
}
