//! Selection that is an algorithm and not a rule: atomics, thread-local storage, the stack, x87
//! floating point and the operands of inline assembly.

mod asm;
mod atomics;
mod builtins;
mod stack;
mod system;
mod thread_local;
mod x87;

pub(crate) use asm::named_registers;
pub(crate) use builtins::Builtin;
use sedge_codegen::frame::LifetimeMarker;
use sedge_codegen::mir::Reg;
use sedge_dag::{Error, Op, Result, Value};
pub(crate) use system::assembly_intrinsic;

use crate::select::Selector;
use crate::{Features, op};

impl Selector<'_> {
    /// Selects one of the nodes that no rule describes.
    pub(crate) fn select_special(&mut self, value: Value) -> Result<()> {
        let node = &self.graph[value];
        match node.op {
            Op::LifetimeStart | Op::LifetimeEnd => {
                let (block, is_start) = (self.cx.block(), node.op == Op::LifetimeStart);
                self.cx.mir.lifetime_markers.push(LifetimeMarker {
                    block,
                    slot: node.slot(),
                    is_start,
                });
            }
            Op::Landing => self.select_landing(value)?,
            Op::HandlerRecord => self.select_handler_record(value)?,
            Op::KeepAlive => self.select_keep_alive(node.operand(0)),
            Op::Reveal | Op::Manage => {
                let result = self.result(value);
                self.move_to(result, node.operand(0));
            }
            Op::ReadPinned => {
                let result = self.result(value);
                self.copy(node.ty, result, Reg::physical(node.detail as u8));
            }
            Op::WritePinned => self.move_to(Reg::physical(node.detail as u8), node.operand(0)),
            Op::InlineAsm | Op::AsmGoto => self.select_asm(value)?,
            Op::Store => self.select_ordered_store(value),
            Op::AtomicRmw => self.select_atomic_rmw(value),
            Op::CompareExchange => self.select_compare_exchange(value),
            Op::Fence => self.select_fence(node.access()),
            Op::ThreadLocal => self.select_thread_local(value),
            Op::ThreadPointer => {
                let result = self.result(value);
                self.load_thread_pointer(result);
            }
            Op::DynamicAlloca
            | Op::StackSave
            | Op::StackRestore
            | Op::FrameAddress
            | Op::ReturnAddress
            | Op::ReturnAddressSlot => self.select_stack(value)?,
            Op::VaStart => self.select_va_start(node.operand(0)),
            Op::Trap => self.emit_plain(op::UD2, &[]),
            Op::DebugTrap => self.emit_plain(op::INT3, &[]),
            Op::Prefetch => {
                let opcode = match node.detail {
                    4.. if self.target.has(Features::PRFCHW) => op::PREFETCHW,
                    hint => [op::PREFETCHNTA, op::PREFETCHT2, op::PREFETCHT1, op::PREFETCHT0]
                        [hint as usize % 4],
                };
                let address = self.address(node.operand(0));
                self.emit_at(opcode, 0, &[Reg::MEMORY], address);
            }
            op => return Err(Error::Internal(format!("no selection for `{}`", op.name()))),
        }
        Ok(())
    }
}
