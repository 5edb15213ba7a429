//! Atomic operations and fences, by the mapping in the psABI's atomics specification.

use sedge_codegen::mir::{Inst, Reg};
use sedge_codegen::risc::{ACQUIRE, Operand, RELEASE, Rows, Values, ordering_bits};
use sedge_codegen::select::{Address, Moves, Selector as _};
use sedge_dag::{Access, Op, Ordering, RmwOp, Value};

use super::Selector;
use crate::op::*;

/// The immediates of `fence rw, rw`, `fence r, rw` and `fence rw, w`.
const FULL: i64 = 0x33;
const AFTER_READS: i64 = 0x23;
const BEFORE_WRITES: i64 = 0x31;

impl Selector<'_> {
    fn fence(&mut self, accesses: i64) {
        self.emit(Inst::new(FENCE, 0, &[]).with_immediate(accesses));
    }

    pub(super) fn select_fence(&mut self, access: Access) {
        match access.ordering() {
            _ if access.is_single_thread() => {}
            Ordering::Acquire => self.fence(AFTER_READS),
            Ordering::Release => self.fence(BEFORE_WRITES),
            Ordering::AcquireRelease => self.emit_plain(FENCE_TSO, &[]),
            _ => self.fence(FULL),
        }
    }

    /// Selects a load that acquires or a store that releases.
    pub(super) fn select_ordered_access(&mut self, value: Value) {
        let node = self.graph[value];
        let full = (node.access().ordering() == Ordering::SequentiallyConsistent).then_some(FULL);
        let (before, after) = if node.op == Op::Load {
            (full, Some(AFTER_READS))
        } else {
            (Some(BEFORE_WRITES), full)
        };
        before.inspect(|&accesses| self.fence(accesses));
        self.select_access(value);
        after.inspect(|&accesses| self.fence(accesses));
    }

    pub(super) fn select_atomic_rmw(&mut self, value: Value) {
        let node = self.graph[value];
        let opcode = match node.access().rmw_op() {
            RmwOp::Exchange => AMO_SWAP,
            RmwOp::Add | RmwOp::Sub => AMO_ADD,
            RmwOp::And => AMO_AND,
            RmwOp::Or => AMO_OR,
            RmwOp::Xor => AMO_XOR,
            RmwOp::SMax => AMO_MAX,
            RmwOp::SMin => AMO_MIN,
            RmwOp::UMax => AMO_MAXU,
            RmwOp::UMin => AMO_MINU,
            RmwOp::Nand => unreachable!("legalizing makes a loop of it"),
        };
        let operand = match node.access().rmw_op() {
            RmwOp::Sub => self.emit_nested(NEG, 8, &[Operand::Value(node.operand(1))]),
            _ => self.reg_or_zero(node.operand(1)),
        };
        let update = Inst::new(
            opcode,
            node.ty.bytes() as u8,
            &[self.assigned(value).unwrap_or(Reg::NONE), operand],
        );
        let address = Address::at(self.reg(node.operand(0)));
        self.emit(
            address.apply(Inst { condition: ordering_bits(node.access().ordering()), ..update }),
        );
    }

    pub(super) fn select_compare_exchange(&mut self, value: Value) {
        let node = self.graph[value];
        let (ordering, bits) = (node.access().ordering(), ordering_bits(node.access().ordering()));
        let regs = [
            self.result(value),
            self.sign_extended(node.operand(1)),
            self.reg_or_zero(node.operand(2)),
        ];
        let condition =
            if ordering == Ordering::SequentiallyConsistent { bits } else { bits & ACQUIRE };
        let exchange = Inst::new(COMPARE_EXCHANGE, node.ty.bytes() as u8, &regs)
            .with_immediate((bits & RELEASE).into());
        let address = Address::at(self.reg(node.operand(0)));
        self.emit(address.apply(Inst { condition, ..exchange }));
    }
}
