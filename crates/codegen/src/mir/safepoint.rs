//! What safepoints report: first as virtual registers, then as homes, and last as addresses.

use sedge_dag::runtime::{self, SafepointKind};

use super::{Function, Inst, Reg, RegSet, Slot, Span};

/// One place at which the runtime may look at the frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Safepoint {
    pub site: runtime::Safepoint,
    /// Whether roots may stay in registers.
    pub keeps_roots: bool,
    /// How many bytes of arguments the callee removes from the stack.
    pub popped_bytes: u32,
    /// The call's recorded operands, in [`RuntimeData::reported`].
    pub recorded: Span,
    /// Every place that holds a live root, in [`RuntimeData::reported`]; set by the allocator.
    pub roots: Span,
    /// The registers that hold values after it; set by the allocator.
    pub live_registers: RegSet,
}

impl Safepoint {
    /// Whether objects may move here.
    pub fn collects(&self) -> bool {
        matches!(self.site.kind, SafepointKind::Roots | SafepointKind::Statepoint)
    }
}

/// A value that a safepoint reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reported {
    pub at: Whereabouts,
    pub size: u8,
    /// Whether it is one of a pair of a managed pointer and one derived from that.
    pub is_paired: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Whereabouts {
    /// In a register. A virtual one must be kept alive past the safepoint.
    Register(Reg),
    /// Until allocation, in the register of this one of [`Function::extra_operands`].
    Operand(u32),
    /// Until the frame is laid out, in a slot; or the value is an address within one.
    Slot(Slot),
    SlotAddress(Slot, i32),
    /// In memory, at an offset from a register; or the value is that address.
    Memory(Reg, i32),
    Address(Reg, i32),
    Constant(i32),
}

/// What a function shares with its runtime. Most share nothing.
#[derive(Debug, Default)]
pub struct RuntimeData {
    /// See [`Extra::safepoint`](super::Extra::safepoint).
    pub safepoints: Vec<Safepoint>,
    pub reported: Vec<Reported>,
    /// The registers that some call preserves where no collector would find them.
    pub shunned_by_roots: RegSet,
    /// The slot of all handler records, innermost lowest. It lies below all other slots, so that a
    /// stack pointer just past a record leaves nothing live exposed to a signal.
    pub handler_records: Option<Slot>,
    /// Where that slot keeps the frame pointer, if there is one, for handlers to take back.
    pub frame_pointer_offset: u32,
    /// The blocks that raising enters, each with the offset in that slot at which its record ends.
    pub handlers: Vec<(super::Block, u32)>,
    /// From the stack pointer at calls up to the frame address, unless that varies; set by the
    /// frame pass.
    pub frame_size: Option<u32>,
    /// How many bytes of its own arguments the function removes from the stack.
    pub popped_bytes: u32,
}

impl RuntimeData {
    pub(super) fn clear(&mut self) {
        self.safepoints.clear();
        self.reported.clear();
        self.handlers.clear();
        (self.shunned_by_roots, self.handler_records) = (RegSet::EMPTY, None);
    }
}

impl Function {
    /// Records a safepoint, and gives the number for [`Extra::safepoint`](super::Extra::safepoint).
    pub fn new_safepoint(&mut self, safepoint: Safepoint) -> u32 {
        self.runtime.safepoints.push(safepoint);
        self.runtime.safepoints.len() as u32
    }

    /// The index of the safepoint that `inst` is.
    #[inline]
    pub fn safepoint_index(&self, inst: &Inst) -> Option<usize> {
        (self.extra(inst)?.safepoint as usize).checked_sub(1)
    }

    /// Whether objects may move during `inst`.
    pub fn collects_at(&self, inst: &Inst) -> bool {
        self.safepoint_index(inst).is_some_and(|index| self.runtime.safepoints[index].collects())
    }
}
