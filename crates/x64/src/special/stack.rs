//! The nodes that move the stack pointer, or look at frames.

use sedge_codegen::mir::{Inst, Reg};
use sedge_dag::{Error, Op, Result, Type, Value};

use crate::abi::{RETURN_ADDRESS_BYTES, incoming};
use crate::op;
use crate::reg::{RBP, RSP};
use crate::select::{Address, Selector};

/// The most callers up that a frame or return address may be asked for.
const MAX_FRAME_DEPTH: u32 = 0xffff;

impl Selector<'_> {
    pub(super) fn select_stack(&mut self, value: Value) -> Result<()> {
        let node = &self.graph[value];
        if node.op == Op::StackRestore {
            let saved = self.reg(node.operand(0));
            self.emit_plain(op::MOV, &[RSP, saved]);
            return Ok(());
        }
        let result = self.result(value);
        let own_return_address = incoming((-RETURN_ADDRESS_BYTES).into());
        match node.op {
            Op::DynamicAlloca => {
                let size = self.reg(node.operand(0));
                let allocate = Inst::new(op::STACK_ALLOCATE, 8, &[result, size]);
                self.emit(allocate.with_immediate(node.detail.into()));
            }
            Op::StackSave => {
                self.cx.mir.frame.spans_function = true;
                self.emit_plain(op::MOV, &[result, RSP]);
            }
            Op::ReturnAddressSlot => {
                self.emit_at(op::LEA, 8, &[result, Reg::MEMORY], own_return_address)
            }
            Op::ReturnAddress if node.detail == 0 => {
                self.load_from(Type::ADDRESS, result, own_return_address)
            }
            Op::ReturnAddress => {
                let frame = self.frame_address(node.detail)?;
                self.load_from(Type::ADDRESS, result, Address::at(frame).offset(8));
            }
            _ => {
                let frame = self.frame_address(node.detail)?;
                self.emit_plain(op::MOV, &[result, frame]);
            }
        }
        Ok(())
    }

    /// Follows the chain of frame pointers `depth` callers up.
    fn frame_address(&mut self, depth: u32) -> Result<Reg> {
        if depth > MAX_FRAME_DEPTH {
            return Err(Error::Unsupported(format!("the frame of a caller {depth} levels up")));
        }
        self.cx.mir.frame.spans_function = true;
        Ok((0..depth).fold(RBP, |frame, _| {
            let outer = self.temporary(Type::ADDRESS);
            self.load_from(Type::ADDRESS, outer, Address::at(frame));
            outer
        }))
    }
}
