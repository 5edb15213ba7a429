//! The `Target` nodes of vector code, each of which is one row of the instruction table.

use sedge_codegen::mir::Opcode;
use sedge_dag::{Node, Op};

/// An instruction, less its operands. Those may be vectors of any type, and of either size: a
/// narrow instruction reads the lower half of a wide one, and the reverse finds junk above.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// The legacy form, if there is one.
    pub opcode: Opcode,
    pub width: u8,
    pub immediate: u8,
}

impl Instruction {
    pub fn detail(self) -> u32 {
        u32::from(self.width) << 24 | u32::from(self.immediate) << 16 | u32::from(self.opcode.0)
    }

    /// The instruction that `node` is, if it is one.
    pub fn of(node: &Node) -> Option<Self> {
        let detail = node.detail;
        (node.op == Op::Target).then_some(Self {
            opcode: Opcode(detail as u16),
            width: (detail >> 24) as u8,
            immediate: (detail >> 16) as u8,
        })
    }
}
