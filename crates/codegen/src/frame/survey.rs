//! The one scan of a function's instructions, which finds what each block asks of the frame.

use cranelift_entity::EntityRef;

use super::slots::SlotLayout;
use super::wrapping::Need;
use crate::mir::{Anchor, Extra, Function, Inst, InstInfo, Opcode, Reg, RegSet, Slot, Traits};

/// What the instructions of one block, or of several, touch.
#[derive(Clone, Copy, Default)]
pub(super) struct Summary {
    /// The registers in the instructions' own operands, where any other would serve.
    pub chosen: RegSet,
    /// The registers that instructions imply or list as extras.
    pub fixed: RegSet,
    pub traits: Traits,
    pub names_slot: bool,
    pub names_argument: bool,
    /// Whether some address has a register in it.
    has_pointer: bool,
}

impl Summary {
    /// Summarizes `insts`, and counts their mentions of slots.
    pub(super) fn of(
        insts: &[Inst],
        function: &Function,
        infos: &[InstInfo],
        slots: &mut SlotLayout,
    ) -> Self {
        let mut summary = Self::default();
        for inst in insts {
            let info = &infos[inst.opcode.index()];
            summary.traits |= info.traits;
            summary.fixed |= info.uses | info.defs;
            summary.chosen |= inst.registers();
            summary.has_pointer |= inst.regs[Inst::BASE..] != [Reg::NONE; 2];
            if inst.anchor != Anchor::None {
                summary.note_anchor(inst.anchor, slots);
                if inst.opcode == Opcode::COPY_SLOT {
                    slots.mention(Slot::new(inst.immediate as usize));
                }
            }
            if let Some(extra) = function.extra(inst) {
                summary.note_extra(extra, function, slots);
            }
        }
        summary
    }

    #[inline]
    fn note_anchor(&mut self, anchor: Anchor, slots: &mut SlotLayout) {
        match anchor {
            Anchor::Slot(slot) => {
                slots.mention(slot);
                self.names_slot = true;
            }
            Anchor::IncomingArguments => self.names_argument = true,
            _ => {}
        }
    }

    #[inline]
    fn note_extra(&mut self, extra: &Extra, function: &Function, slots: &mut SlotLayout) {
        self.fixed |= extra.uses | extra.defs | extra.early_defs;
        for operand in &function.extra_operands[extra.operands.range()] {
            self.fixed |= RegSet::if_physical(operand.reg);
        }
        for operand in &function.asm_operands[extra.asm_operands.range()] {
            self.note_anchor(operand.place.anchor, slots);
            for reg in operand.place.regs {
                self.fixed |= RegSet::if_physical(reg);
            }
        }
    }

    /// Adds what `other` asks of the frame as a whole.
    pub(super) fn include(&mut self, other: &Self) {
        self.chosen |= other.chosen;
        self.fixed |= other.fixed;
        self.traits |= other.traits;
        self.names_slot |= other.names_slot;
    }

    /// How much the block needs a frame that takes `registers` from the caller, if those among them
    /// that are `renamable` can be done without.
    #[inline]
    pub(super) fn need(&self, registers: RegSet, renamable: RegSet, slots_escape: bool) -> Need {
        let kept = (self.fixed | (self.chosen - renamable)) & registers;
        if self.names_slot || !kept.is_empty() || self.traits.contains(Traits::CALL) {
            Need::Always
        } else if slots_escape && (self.has_pointer || self.traits.contains(Traits::SIDE_EFFECT)) {
            Need::IfSetUp
        } else {
            Need::Never
        }
    }
}
