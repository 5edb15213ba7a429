//! What a runtime needs of a finished frame: the addresses that safepoints report, and handlers
//! that find the frame again.

use sedge_dag::{Error, Result};

use super::{Frame, Framer, Frames};
use crate::mir::{Function, Slot, Whereabouts};

impl Framer {
    /// Turns the slots that safepoints report into addresses. Where it can, it counts them from the
    /// stack pointer that the call returns with, which is all that a walk of the stack knows.
    pub(super) fn resolve_reported(
        &self,
        target: &dyn Frames,
        frame: &Frame,
        function: &mut Function,
    ) -> Result<()> {
        let runtime = &mut function.runtime;
        let is_fixed = !frame.needs.grows && frame.realign.is_none();
        runtime.frame_size = is_fixed.then_some(frame.size);
        for safepoint in &runtime.safepoints {
            let (base, bottom) = match frame.needs.grows {
                true => (frame.slot_base, frame.bottom),
                false => (target.stack_rules().stack_pointer, -i64::from(safepoint.popped_bytes)),
            };
            let offset = |slot: Slot, within: i32| {
                i32::try_from(bottom + self.slots.offset(slot) as i64 + i64::from(within))
                    .map_err(|_| Error::Unsupported("an offset of 2 GiB in the stack".into()))
            };
            for index in safepoint.recorded.range().chain(safepoint.roots.range()) {
                let at = &mut runtime.reported[index].at;
                *at = match *at {
                    Whereabouts::Slot(slot) => Whereabouts::Memory(base, offset(slot, 0)?),
                    Whereabouts::SlotAddress(slot, within) => {
                        Whereabouts::Address(base, offset(slot, within)?)
                    }
                    other => other,
                };
            }
        }
        Ok(())
    }

    /// Opens each handler with the code that takes the frame back.
    pub(super) fn open_handlers(
        &self,
        target: &dyn Frames,
        frame: &Frame,
        function: &mut Function,
    ) {
        let Some(records) = function.runtime.handler_records else { return };
        let start = self.slots.offset(records) as u32;
        let frame_pointer = start + function.runtime.frame_pointer_offset;
        for index in 0..function.runtime.handlers.len() {
            let (block, end) = function.runtime.handlers[index];
            let mut is_first = true;
            function.rewrite_block(block, |function, inst| {
                if std::mem::take(&mut is_first) {
                    target.enter_handler(frame, start + end, frame_pointer, function);
                }
                function.insts.push(inst);
            });
        }
    }
}
