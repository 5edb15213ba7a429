//! Overflow tests and carries. A test and the sum that it is about share one instruction.

use sedge_codegen::mir::{Inst, Opcode, Reg};
use sedge_codegen::risc::{Operand, Rows};
use sedge_codegen::select::{Moves, Selector as _};
use sedge_dag::{IntCondition, Op, Value};

use super::Selector;
use crate::branch::Condition;
use crate::op::*;
use crate::reg::X0;
use crate::table::TABLE;

impl Selector<'_> {
    /// Sets the flags for the overflow test `test`.
    pub(super) fn overflow_flags(&mut self, test: Value) -> Condition {
        let (graph, op) = (self.graph, self.graph[test].op);
        // The carry flag is the opposite of a borrow.
        let (twin, opcodes, holds) = match op {
            Op::UAddOverflow => (Op::Add, [ADDS, ADDS_IMM], Condition::CARRY),
            Op::SAddOverflow => (Op::Add, [ADDS, ADDS_IMM], Condition::OVERFLOW),
            Op::USubOverflow => (Op::Sub, [SUBS, SUBS_IMM], !Condition::CARRY),
            Op::SSubOverflow => (Op::Sub, [SUBS, SUBS_IMM], Condition::OVERFLOW),
            Op::CarryOut => (Op::AddCarry, [ADCS; 2], Condition::CARRY),
            _ => (Op::SubBorrow, [SBCS; 2], !Condition::CARRY),
        };
        let (operands, ty) = (graph.operands(test), graph.ty(graph[test].operand(0)));
        let twin = self.find_twin(twin, operands).filter(|&twin| self.can_take_over(twin));
        let result = twin.map_or(Reg::NONE, |twin| self.take_result(twin));
        let fits =
            |&number: &i64| TABLE.fits(&Inst::new(opcodes[1], 8, &[X0; 2]).with_immediate(number));
        match (operands, graph.constant(operands[1]).map(|bits| ty.sign_extend(bits)).filter(fits))
        {
            (&[a, b, carry], _) => self.emit_with_carry(opcodes[0], result, [a, b], carry),
            (_, Some(number)) => {
                self.emit_row(
                    opcodes[1],
                    ty.bytes() as u8,
                    result,
                    &[Operand::Value(operands[0]), Operand::Immediate(number)],
                );
            }
            _ => self.emit_row(
                opcodes[0],
                ty.bytes() as u8,
                result,
                &[0, 1].map(|at| Operand::Value(operands[at])),
            ),
        }
        holds
    }

    /// Selects an `AddCarry` or a `SubBorrow`.
    pub(super) fn select_with_carry(&mut self, value: Value) {
        let (node, result) = (self.graph[value], self.result(value));
        let opcode = if node.op == Op::AddCarry { ADC } else { SBC };
        self.emit_with_carry(opcode, result, [node.operand(0), node.operand(1)], node.operand(2));
    }

    fn emit_with_carry(&mut self, opcode: Opcode, result: Reg, operands: [Value; 2], carry: Value) {
        let adds = matches!(opcode, ADC | ADCS);
        let is_direct = self.is_in_flags(carry)
            && match self.graph[carry].op {
                Op::UAddOverflow | Op::CarryOut => adds,
                Op::USubOverflow | Op::BorrowOut => !adds,
                Op::Icmp => !adds && self.graph[carry].int_condition() == IntCondition::Ult,
                _ => false,
            };
        let wanted = if adds { Condition::CARRY } else { !Condition::CARRY };
        let bit = match is_direct.then(|| self.set_flags(carry, 0)) {
            Some(holds) if holds == wanted => None,
            Some(holds) => Some(self.emit_nested(CSET, 4, &[Operand::Immediate(holds.0.into())])),
            None => Some(self.reg(carry)),
        };
        match bit {
            Some(bit) if adds => {
                self.emit(Inst::new(SUBS_IMM, 4, &[Reg::NONE, bit]).with_immediate(1))
            }
            Some(bit) => self.emit(Inst::new(SUBS, 4, &[Reg::NONE, Reg::NONE, bit])),
            None => {}
        }
        self.emit_row(opcode, 8, result, &operands.map(Operand::Value));
    }
}
