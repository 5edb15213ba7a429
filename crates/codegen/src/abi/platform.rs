//! What shared code knows of a target's registers and calling instructions, as plain data.

use crate::mir::{Opcode, Reg, RegSet};

/// The parts that registers play on a target, whatever the convention.
#[derive(Clone, Copy, Debug)]
pub struct Platform {
    /// The integer registers that values can live in, and those for floats and vectors.
    pub ints: RegSet,
    pub vectors: RegSet,
    /// The name of a whole register in assembly.
    pub name: fn(Reg) -> &'static str,
    pub stack_pointer: Reg,
    pub frame_pointer: Reg,
    /// Where a call leaves its return address, or [`Reg::NONE`] if it pushes that.
    pub link: Reg,
    /// Where the caller's frame pointer and the return address lie, from the frame pointer.
    pub frame_record: [i32; 2],
    /// What C functions preserve, and so what an unwinder brings back.
    pub callee_saved: RegSet,
    /// What the linker's code between a call and its callee may overwrite.
    pub lost_to_stubs: RegSet,
    /// The choices for a base pointer, and the best for a prologue's scratch register, in order.
    pub base_pointers: &'static [Reg],
    pub prologue_scratch: &'static [Reg],
    /// The registers through which a tail call may jump.
    pub tail_targets: RegSet,
    /// A register beyond the arguments that a variadic function may receive, or [`Reg::NONE`].
    pub variadic_extra: Reg,
    /// Where an unwinder leaves the exception's address and the selector.
    pub exception: [Reg; 2],
    /// The register that a patch point may overwrite.
    pub patch_scratch: Reg,
    /// The sizes of a patch point's call by name, and of one to a constant address.
    pub patch_call_bytes: [u32; 2],
    /// What the size of every instruction is a multiple of.
    pub instruction_align: u32,
    /// The bits of `Inst::modifiers` that exempt an indirect branch from protection.
    pub untracked: u16,
    pub opcodes: Opcodes,
}

/// The instructions that shared code selects.
#[derive(Clone, Copy, Debug)]
pub struct Opcodes {
    /// A copy that the allocator leaves alone, of which either end may be the stack pointer.
    pub copy: Opcode,
    /// Those that go to the anchor, and those that go to operand 0. The immediate of a tail call
    /// says how far up it moves the stack pointer, beyond where the function found it.
    pub call: Opcode,
    pub call_indirect: Opcode,
    pub tail: Opcode,
    pub tail_indirect: Opcode,
    /// Code that a runtime may overwrite: a call of the anchor or of the address that is the
    /// immediate, if there is one, and then as many bytes of no-ops as the displacement says.
    pub patch: Opcode,
    /// Puts the stack pointer the immediate past operand 0, and jumps to operand 1.
    pub raise: Opcode,
    /// Makes room on the stack for as many bytes as operand 1 says, aligned to the immediate.
    pub stack_allocate: Opcode,
    pub inline_asm: Opcode,
}

impl Platform {
    /// How many bytes a call pushes.
    pub const fn pushed_bytes(&self) -> i32 {
        if self.link.is_physical() { 0 } else { 8 }
    }
}
