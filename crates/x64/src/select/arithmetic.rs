//! Arithmetic that gives two things at once: quotient and remainder, both halves of a product, or
//! a result and its overflow. The graph has a node for each, and such twins share one instruction.

use sedge_codegen::mir::{Inst, Opcode, Reg};
use sedge_codegen::select::Moves;
use sedge_dag::{Node, Op, Type, Value};

use super::{Operand, Selector, natural_width};
use crate::reg::{RAX, RDX};
use crate::{Condition, Features, op};

/// How many links of a chain of carries stay in the flags before one goes through a register.
const MAX_CHAIN: u32 = 16;

impl Selector<'_> {
    /// The register of the node that applies `op` to the operands of `value`, if there is one that
    /// is best computed here. The caller must then write it.
    fn take_twin(&mut self, value: Value, op: Op) -> Option<Reg> {
        let twin = self.twin(value, op).filter(|&twin| self.cx.can_take_over(twin))?;
        Some(self.take_over(twin))
    }

    /// The register of the earlier node `value`, which the caller is to write in its place.
    pub(super) fn take_over(&mut self, value: Value) -> Reg {
        let result = self.result(value);
        self.cx.take_over(value);
        result
    }

    #[inline]
    fn twin(&self, value: Value, op: Op) -> Option<Value> {
        self.cx.find_twin(op, self.graph.operands(value))
    }

    /// Leaves the node being selected to an earlier twin whose operation is `op`, if there is one.
    fn leave_to_twin(&mut self, value: Value, op: Op) -> bool {
        self.cx.later_twin().is_none()
            && self.twin(value, op).is_some_and(|twin| self.cx.leave_to(twin))
    }

    /// The registers of `value` and of the twin left to it, the one that `is_first` first.
    fn twin_results(&self, value: Value, is_first: bool) -> [Option<Reg>; 2] {
        let (own, other) =
            (self.cx.assigned(value), self.cx.later_twin().and_then(|twin| self.cx.assigned(twin)));
        if is_first { [own, other] } else { [other, own] }
    }

    /// Copies `rax` and `rdx` whole, so that 32-bit results stay zero-extended.
    fn copy_results(&mut self, results: [Option<Reg>; 2]) {
        for (to, from) in results.into_iter().zip([RAX, RDX]) {
            if let Some(to) = to {
                self.cx.widen(to, 8);
                self.emit(Inst::copy(8, to, from));
            }
        }
    }

    pub(super) fn select_division(&mut self, value: Value) {
        let node = &self.graph[value];
        let (other, is_signed) = match node.op {
            Op::UDiv => (Op::URem, false),
            Op::URem => (Op::UDiv, false),
            Op::SDiv => (Op::SRem, true),
            _ => (Op::SDiv, true),
        };
        if self.leave_to_twin(value, other) {
            return;
        }
        let width = natural_width(node.ty);
        let operands = [node.operand(1), node.operand(0)].map(Operand::Value);
        let opcode = if is_signed { op::IDIV } else { op::DIV };
        let division = self.fill_row(opcode, width, Reg::NONE, &operands);
        self.emit(match (is_signed, width) {
            (false, _) => Inst::new(op::ZERO, 4, &[RDX]),
            (true, 4) => Inst::new(op::CDQ, width, &[]),
            (true, _) => Inst::new(op::CQO, width, &[]),
        });
        self.emit(division);
        self.copy_results(self.twin_results(value, matches!(node.op, Op::UDiv | Op::SDiv)));
    }

    /// Whether the `Mul` being selected is the low half of a product whose high half is needed.
    pub(super) fn has_high_half(&self, value: Value) -> bool {
        self.cx.later_twin().is_some()
            || [Op::UMulHigh, Op::SMulHigh].into_iter().any(|op| self.twin(value, op).is_some())
    }

    /// Selects either half of a double-width product.
    pub(super) fn select_wide_product(&mut self, value: Value) {
        let node = &self.graph[value];
        let is_low = node.op == Op::Mul;
        let others: &[Op] = if is_low { &[Op::UMulHigh, Op::SMulHigh] } else { &[Op::Mul] };
        if others.iter().any(|&other| self.leave_to_twin(value, other)) {
            return;
        }
        let high = self.cx.later_twin().filter(|_| is_low).unwrap_or(value);
        let is_signed = self.graph[high].op == Op::SMulHigh;
        let (width, results) = (natural_width(node.ty), self.twin_results(value, is_low));
        if self.has(Features::BMI2) && !is_signed {
            let [low, high] = results.map(|reg| reg.unwrap_or_else(|| self.temporary(node.ty)));
            let [free, fixed] = self.factors(node);
            self.emit_row(op::MULX, width, high, &[Operand::Reg(low), free, fixed]);
        } else {
            let opcode = if is_signed { op::IMUL_WIDE } else { op::MUL_WIDE };
            self.emit_row(opcode, width, Reg::NONE, &self.factors(node));
            self.copy_results(results);
        }
    }

    /// The operands of a product: first the one that may be memory, and then the one to be moved.
    fn factors(&self, node: &Node) -> [Operand; 2] {
        let (a, b) = (node.operand(0), node.operand(1));
        let moves_second = self.is_in_memory(a) || !self.is_in_memory(b) && !self.dies_here(a);
        (if moves_second { [a, b] } else { [b, a] }).map(Operand::Value)
    }

    /// Does the arithmetic that the overflow test `value` is about, and says how the flags answer.
    pub(super) fn overflow_flags(&mut self, value: Value) -> Condition {
        let op = self.graph[value].op;
        self.arithmetic_for_flags(value, MAX_CHAIN);
        match op {
            Op::SAddOverflow | Op::SSubOverflow | Op::SMulOverflow | Op::UMulOverflow => {
                Condition::Overflow
            }
            _ => Condition::Below,
        }
    }

    fn arithmetic_for_flags(&mut self, value: Value, links: u32) {
        let node = &self.graph[value];
        let ty = self.graph.ty(node.operand(0));
        let twin = self.take_twin(value, wrapping_twin(node.op));
        let opcodes = match node.op {
            Op::UMulOverflow => {
                self.emit_row(op::MUL_WIDE, ty.bytes() as u8, Reg::NONE, &self.factors(node));
                return self.copy_results([twin, None]);
            }
            Op::USubOverflow | Op::SSubOverflow if twin.is_none() => {
                return self.emit_arithmetic([op::CMP, op::CMP_IMM], Reg::NONE, node);
            }
            Op::USubOverflow | Op::SSubOverflow => [op::SUB, op::SUB_IMM],
            Op::SMulOverflow => [op::IMUL, op::IMUL_IMM],
            Op::CarryOut | Op::BorrowOut => self.carry_in(node, links),
            _ => [op::ADD, op::ADD_IMM],
        };
        let result = twin.unwrap_or_else(|| self.temporary(ty));
        self.emit_arithmetic(opcodes, result, node);
    }

    /// Emits the row for two registers, or the one for an immediate, on the operands of `node`.
    fn emit_arithmetic(&mut self, [plain, with_immediate]: [Opcode; 2], result: Reg, node: &Node) {
        let (a, b) = (node.operand(0), node.operand(1));
        let (opcode, b) = match self.immediate(b) {
            Some(number) => (with_immediate, Operand::Immediate(number)),
            None => (plain, Operand::Value(b)),
        };
        self.emit_row(opcode, self.graph.ty(a).bytes() as u8, result, &[Operand::Value(a), b]);
    }

    /// Selects an `AddCarry` or a `SubBorrow`.
    pub(super) fn select_with_carry(&mut self, value: Value) {
        let node = &self.graph[value];
        let (opcodes, result) = (self.carry_in(node, MAX_CHAIN), self.result(value));
        self.emit_arithmetic(opcodes, result, node);
    }

    /// Puts the third operand of `node` in the carry flag, and gives the rows that consume it.
    fn carry_in(&mut self, node: &Node, links: u32) -> [Opcode; 2] {
        let carry = node.operand(2);
        let source = &self.graph[carry];
        let stays_in_flags = match source.op {
            Op::UAddOverflow | Op::USubOverflow => self.is_in_flags(carry),
            // Redoing a link whose sum is computed elsewhere would redo all before it.
            Op::CarryOut | Op::BorrowOut => {
                links > 0
                    && self.graph.home(carry) == Some(self.cx.block())
                    && (self.twin(carry, wrapping_twin(source.op)))
                        .is_none_or(|twin| self.cx.can_take_over(twin))
            }
            _ => false,
        };
        if stays_in_flags {
            self.arithmetic_for_flags(carry, links.saturating_sub(1));
        } else {
            self.set_carry(carry);
        }
        match node.op {
            Op::AddCarry | Op::CarryOut => [op::ADC, op::ADC_IMM],
            _ => [op::SBB, op::SBB_IMM],
        }
    }

    fn set_carry(&mut self, carry: Value) {
        let byte = if self.graph[carry].op == Op::Icmp && self.is_in_flags(carry) {
            let condition = self.flags_for(carry);
            if condition == Condition::Below {
                return;
            }
            let byte = self.temporary(Type::I1);
            self.set(byte, condition);
            byte
        } else {
            self.reg(carry)
        };
        self.emit(Inst::new(op::BT_IMM, 4, &[byte]));
    }

    /// Selects `value`, the count of leading or trailing zeros, without `lzcnt` or `tzcnt`.
    pub(super) fn select_bit_scan(&mut self, value: Value) {
        let node = &self.graph[value];
        let (width, bits) = (natural_width(node.ty), i64::from(node.ty.bits()));
        let is_leading = node.op == Op::Ctlz;
        let (scan, if_zero) = if is_leading { (op::BSR, 2 * bits - 1) } else { (op::BSF, bits) };
        let found = self.emit_nested(scan, width, &[Operand::Value(node.operand(0))]);
        let result = self.result(value);
        let position = if is_leading { self.temporary(node.ty) } else { result };
        let choice = Inst::new(op::CMOV, width, &[position, found, self.number(width, if_zero)]);
        self.emit(Inst { condition: Condition::Equal as u8, ..choice });
        if is_leading {
            self.emit(Inst::new(op::XOR_IMM, 4, &[result, position]).with_immediate(bits - 1));
        }
    }

    pub(super) fn select_abs(&mut self, value: Value) {
        let node = &self.graph[value];
        let (width, source) = (natural_width(node.ty), self.reg(node.operand(0)));
        let negated = self.emit_nested(op::NEG, width, &[Operand::Reg(source)]);
        let choice = Inst::new(op::CMOV, width, &[self.result(value), negated, source]);
        self.emit(Inst { condition: Condition::Sign as u8, ..choice });
    }
}

/// The operation that gives the wrapped result of what an overflow test is about.
fn wrapping_twin(test: Op) -> Op {
    match test {
        Op::UAddOverflow | Op::SAddOverflow => Op::Add,
        Op::USubOverflow | Op::SSubOverflow => Op::Sub,
        Op::CarryOut => Op::AddCarry,
        Op::BorrowOut => Op::SubBorrow,
        _ => Op::Mul,
    }
}
