//! The rarer nodes, whose selection is an algorithm and not a rule: atomics, thread-local storage,
//! x87 floating point, builtin and system intrinsics, and the constraints of inline assembly.

mod asm;
mod atomics;
mod builtins;
mod system;
mod thread_local;
mod x87;

pub(crate) use asm::Constraints;
use sedge_codegen::abi::Abi;
use sedge_codegen::mir::Reg;
use sedge_codegen::select::Moves;
use sedge_dag::{Op, Result, Value};
pub(crate) use system::assembly_intrinsic;

use crate::select::Selector;
use crate::{Features, op};

impl Selector<'_> {
    /// Selects one of the nodes that no rule describes.
    pub(crate) fn select_special(&mut self, value: Value) -> Result<()> {
        let node = &self.graph[value];
        match node.op {
            Op::Store => self.select_ordered_store(value),
            Op::AtomicRmw => self.select_atomic_rmw(value),
            Op::CompareExchange => self.select_compare_exchange(value),
            Op::Fence => self.select_fence(node.access()),
            Op::ThreadLocal => self.select_thread_local(value),
            Op::ThreadPointer => {
                let result = self.result(value);
                self.load_thread_pointer(result);
            }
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
            _ => return self.select_neutral(value),
        }
        Ok(())
    }
}
