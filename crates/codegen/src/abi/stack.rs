//! The nodes that move the stack pointer, or look at frames.

use sedge_dag::{Error, Op, Result, Type, Value};

use super::{Abi, Platform};
use crate::mir::{Inst, Reg};
use crate::select::{Address, incoming};

/// The most callers up that a frame or return address may be asked for.
const MAX_FRAME_DEPTH: u32 = 0xffff;

impl<'a, S: Abi<'a>> Stack<'a> for S {}

/// Selecting those nodes.
pub(super) trait Stack<'a>: Abi<'a> {
    fn select_stack(&mut self, value: Value) -> Result<()> {
        let Platform { stack_pointer, ref opcodes, frame_record: [_, link_offset], .. } =
            *Self::PLATFORM;
        let node = self.graph[value];
        if node.op == Op::StackRestore {
            let saved = self.reg(node.operand(0));
            self.emit_plain(opcodes.copy, &[stack_pointer, saved]);
            return Ok(());
        }
        let (result, pushed) = (self.result(value), Self::PLATFORM.pushed_bytes());
        match node.op {
            Op::DynamicAlloca => {
                let size = self.reg(node.operand(0));
                let allocate = Inst::new(opcodes.stack_allocate, 8, &[result, size]);
                self.emit(allocate.with_immediate(node.detail.into()));
            }
            Op::StackSave => {
                self.mir.frame.spans_function = true;
                self.emit_plain(opcodes.copy, &[result, stack_pointer]);
            }
            Op::FrameAddress => {
                let frame = self.frame_address(node.detail)?;
                self.emit_plain(opcodes.copy, &[result, frame]);
            }
            _ => {
                let place = match self.abi.return_address {
                    Some(keeper) if node.op == Op::ReturnAddress && node.detail == 0 => {
                        self.reveal_return_address(result, keeper);
                        return Ok(());
                    }
                    _ if pushed != 0 && node.detail == 0 => incoming((-pushed).into()),
                    _ => Address::at(self.frame_address(node.detail)?).offset(link_offset),
                };
                if node.op == Op::ReturnAddressSlot {
                    self.emit(self.address_taker(result, place));
                } else {
                    let kept = self.temporary(Type::ADDRESS);
                    self.load_from(Type::ADDRESS, kept, place);
                    self.reveal_return_address(result, kept);
                }
            }
        }
        Ok(())
    }

    /// Follows the chain of frame pointers `depth` callers up.
    fn frame_address(&mut self, depth: u32) -> Result<Reg> {
        if depth > MAX_FRAME_DEPTH {
            return Err(Error::Unsupported(format!("the frame of a caller {depth} levels up")));
        }
        self.mir.frame.spans_function = true;
        let Platform { frame_pointer, frame_record: [outer_offset, _], .. } = *Self::PLATFORM;
        Ok((0..depth).fold(frame_pointer, |frame, _| {
            let outer = self.temporary(Type::ADDRESS);
            self.load_from(Type::ADDRESS, outer, Address::at(frame).offset(outer_offset));
            outer
        }))
    }
}
