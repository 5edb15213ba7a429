//! Telling [debug information](crate::debug) where the values that it tracks are defined.

use super::Writer;
use crate::allocate::program::Point;
use crate::debug::Store;
use crate::mir::{Block, Inst, Opcode, Reg, Role};

impl Writer<'_> {
    /// Notes the parameters of `block`, which are in their places by now.
    #[inline(never)]
    pub(super) fn note_parameters(&mut self, block: Block) {
        let line = self.program.block(block);
        // Those of a sealed block are written by copies.
        for index in self.function.blocks[block].params.range().filter(|_| !line.is_sealed) {
            self.note_definition(self.function.reg_pool[index], line.points().from);
        }
    }

    /// Notes the results of the original `inst`, which has just been written.
    #[inline(never)]
    pub(super) fn note_results(&mut self, inst: &Inst, index: u32) {
        for (&reg, role) in inst.regs.iter().zip(self.program.info(inst).roles) {
            if role != Role::Use && inst.opcode != Opcode::UNDEF {
                self.note_definition(reg, 2 * index + 1);
            }
        }
    }

    fn note_definition(&mut self, reg: Reg, point: Point) {
        let Some(value) = self.function.tracking.value_of(reg) else { return };
        let web = self.webs.of(reg);
        let store = match (
            self.assignment.reg_at(web, point),
            self.state.slots.slots[web as usize].expand(),
        ) {
            (Reg::NONE, None) => return,
            (Reg::NONE, Some(slot)) => Store::Slot(slot),
            (reg, _) => Store::Register(reg),
        };
        self.state.definitions.push((self.function.insts.len(), value, store));
    }

    /// Hands the definitions over, once the instructions that follow them are written.
    pub(super) fn mark_definitions(&mut self) {
        let function = &mut *self.function;
        for group in self.state.definitions.chunk_by(|a, b| a.0 == b.0) {
            let Some(inst) = function.insts.get_mut(group[0].0) else { continue };
            function.tracking.define_before(inst, group.iter().map(|it| (it.1, it.2)));
        }
        self.state.definitions.clear();
    }
}
