//! Atomic operations and fences, by the mapping in Arm's "C/C++ Atomics Application Binary Interface".

use sedge_codegen::mir::{Extra, Inst, Reg, RegSet};
use sedge_codegen::risc::{ACQUIRE, Operand, RELEASE, Rows, Values, ordering_bits};
use sedge_codegen::select::{Address, Moves, Selector as _};
use sedge_dag::{Access, Op, Ordering, RmwOp, Type, Value};

use super::Selector;
use crate::Features;
use crate::op::*;
use crate::reg::{X0, X1, X2, X3, X4};

impl Selector<'_> {
    pub(super) fn select_fence(&mut self, access: Access) {
        if !access.is_single_thread() {
            self.emit_plain(
                if access.ordering() == Ordering::Acquire { FENCE_LOADS } else { FENCE_ALL },
                &[],
            );
        }
    }

    /// Emits `inst` at the address of the node `access`, with its ordering.
    fn emit_atomic(&mut self, access: Value, inst: Inst) {
        let node = self.graph[access];
        let address = Address::at(self.reg(node.operand(0)));
        self.emit(
            address.apply(Inst { condition: ordering_bits(node.access().ordering()), ..inst }),
        );
    }

    /// Selects a load that acquires or a store that releases. Only integer registers have those.
    pub(super) fn select_ordered_access(&mut self, value: Value) {
        let node = self.graph[value];
        let data = if node.op == Op::Load { value } else { node.operand(1) };
        let (ty, width) = (self.graph.ty(data), self.graph.ty(data).bytes() as u8);
        let own = if node.op == Op::Load { self.result(value) } else { self.reg_or_zero(data) };
        let bits = if ty.is_int() { own } else { self.temporary(Type::I64) };
        if node.op == Op::Store && bits != own {
            self.move_bits(width.max(4), bits, own);
        }
        self.emit_atomic(
            value,
            Inst::new(
                if node.op == Op::Load { LOAD_ACQUIRE } else { STORE_RELEASE },
                width,
                &[bits],
            ),
        );
        if node.op == Op::Load && bits != own {
            self.emit(Inst::new(TO_FLOAT, width.max(4), &[own, bits]));
        }
    }

    pub(super) fn select_atomic_rmw(&mut self, value: Value) {
        let (node, old) = (self.graph[value], self.result(value));
        let (operand, width) = (node.operand(1), node.ty.bytes() as u8);
        // For each, the single instruction, what its operand needs, and the step of a loop.
        let (single, preparation, step) = match node.access().rmw_op() {
            RmwOp::Exchange => (SWP, None, MOV),
            RmwOp::Add => (LDADD, None, ADD),
            RmwOp::Sub => (LDADD, Some(NEG), SUB),
            RmwOp::And => (LDCLR, Some(MVN), AND),
            RmwOp::Or => (LDSET, None, ORR),
            RmwOp::Xor => (LDEOR, None, EOR),
            RmwOp::SMax => (LDSMAX, None, MOV),
            RmwOp::SMin => (LDSMIN, None, MOV),
            RmwOp::UMax => (LDUMAX, None, MOV),
            RmwOp::UMin => (LDUMIN, None, MOV),
            RmwOp::Nand => {
                unreachable!("legalizing makes a loop of it, and of extremes without LSE")
            }
        };
        let update = match preparation {
            _ if !self.target.has(Features::LSE) => {
                let regs = [old, self.temporary(node.ty), self.reg_or_zero(operand)];
                Inst::new(UPDATE_IN_LOOP, width, &regs).with_immediate(step.0.into())
            }
            Some(opcode) => Inst::new(
                single,
                width,
                &[old, self.emit_nested(opcode, 8, &[Operand::Value(operand)])],
            ),
            None => Inst::new(single, width, &[old, self.reg_or_zero(operand)]),
        };
        self.emit_atomic(value, update);
    }

    pub(super) fn select_compare_exchange(&mut self, value: Value) {
        let (ty, operands) = (self.graph.ty(value), self.graph.operands(value));
        let has_lse = self.target.has(Features::LSE);
        if ty != Type::NONE {
            let regs = [self.result(value), self.reg(operands[1]), self.reg_or_zero(operands[2])];
            return self.emit_atomic(
                value,
                Inst::new(if has_lse { CAS } else { EXCHANGE_IN_LOOP }, ty.bytes() as u8, &regs),
            );
        }
        // Sixteen bytes, as pairs of halves, which must lie in registers next to each other.
        let registers = [X4, X0, X1, X2, X3];
        registers.into_iter().zip(operands).for_each(|(reg, &operand)| self.move_to(reg, operand));
        if has_lse {
            let extra = Extra {
                uses: RegSet::of(&registers),
                defs: RegSet::of(&[X0, X1]),
                ..Extra::default()
            };
            let exchange = Inst {
                extra: self.mir.new_extra(extra),
                condition: ACQUIRE | RELEASE,
                ..Inst::new(CASP, 8, &[X0, Reg::NONE, X2])
            };
            self.emit(Address::at(X4).apply(exchange));
        } else {
            self.emit_plain(EXCHANGE_PAIR, &[]);
        }
        for projection in self.projections(value) {
            if let Some(old) = self.assigned(projection) {
                self.copy(Type::I64, old, [X0, X1][self.graph[projection].detail as usize]);
            }
        }
    }
}
