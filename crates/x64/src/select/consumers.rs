//! What acts on a condition or an index: branches, jump tables, `set` and selects.

use sedge_codegen::mir::{Anchor, Inst, Opcode, Reg};
use sedge_codegen::select::Moves;
use sedge_dag::module::CodeModel;
use sedge_dag::{Flags, FloatCondition, Op, Type, Value};

use super::compare::is_pair;
use super::{Address, Operand, Selector, natural_width};
use crate::{Condition, modifier, op};

impl Selector<'_> {
    fn emit_if(&mut self, condition: Condition, inst: Inst) {
        self.emit(Inst { condition: condition as u8, ..inst });
    }

    pub(super) fn select_jump(&mut self) {
        self.delay_steps(Value::NONE);
        self.emit(Inst::new(Opcode::JUMP, 0, &[]));
    }

    /// Emits here each step from a parameter that the terminator passes on. After the last use of
    /// the old value, the new one can take its register. A step whose old or new value `test`
    /// reads comes last, so that its flags may serve, and is returned.
    fn delay_steps(&mut self, test: Value) -> Option<Value> {
        let (graph, mut tested) = (self.graph, None);
        for edge in graph.edges_from(self.cx.block()) {
            for &step in graph.arguments(edge) {
                let node = &graph[step];
                if node.op == Op::Add
                    && node.ty.is_int()
                    && graph[node.operand(0)].op == Op::Param
                    && graph.constant(node.operand(1)).is_some()
                    && self.cx.can_delay(step, test)
                {
                    self.cx.take_over(step);
                    let is_tested = !test.is_none()
                        && [step, node.operand(0)].contains(&graph[test].operand(0));
                    if is_tested && tested.is_none() {
                        tested = Some(step);
                    } else {
                        self.select_by_rules(step, node);
                    }
                }
            }
        }
        self.select_by_rules(tested?, &graph[tested?]);
        tested
    }

    /// Does `test` on the result of `step`, if it asks whether the old value equals a constant.
    /// The old value then dies at the step.
    fn test_after_step(&mut self, test: Value, step: Value) -> Option<Condition> {
        let (test, sum) = (&self.graph[test], &self.graph[step]);
        if test.operand(0) != sum.operand(0) || !test.int_condition().is_equality() {
            return None;
        }
        let bits = self.graph.constant(test.operand(1))?;
        let bound = sum.ty.sign_extend(bits.wrapping_add(self.graph.constant(sum.operand(1))?));
        self.compare_with_number(test.int_condition(), step, i32::try_from(bound).ok()?.into());
        Some(Condition::after_compare(test.int_condition()))
    }

    pub(super) fn select_branch(&mut self, value: Value) {
        let fused = match self.graph[value].op {
            Op::Icmp if self.cx.use_count(value) == 1 => match self.delay_steps(value) {
                Some(step) => self.test_after_step(value, step),
                None => self.test_by_update(value),
            },
            Op::Icmp | Op::Fcmp => {
                self.delay_steps(Value::NONE);
                None
            }
            _ => None,
        };
        let condition = fused.unwrap_or_else(|| self.flags_or_pair_for(value));
        self.emit_if(condition, Inst::new(op::JCC, 0, &[]));
    }

    /// Position-independent code finds distances from the table in it, and other code addresses.
    pub(super) fn select_jump_table(&mut self, index: Value) {
        let options = &self.cx.module.options;
        let (table, index) = (Anchor::JumpTable(self.cx.block()), self.reg(index));
        let destination = if self.has_absolute_addresses() {
            Operand::Memory(Address::anchored(table).indexed(index, 8))
        } else {
            let start = self.anchor_reg(table);
            let entry = |size| Operand::Memory(Address::at(start).indexed(index, size));
            if options.position_independent {
                let distance = match options.code_model {
                    CodeModel::Large => self.emit_nested(op::LOAD, 8, &[entry(8)]),
                    _ => self.emit_nested(op::MOVSX32, 8, &[entry(4)]),
                };
                Operand::Reg(self.emit_nested(
                    op::ADD_OR_LEA,
                    8,
                    &[distance, start].map(Operand::Reg),
                ))
            } else {
                entry(8)
            }
        };
        let mut jump = self.fill_row(op::JMP_INDIRECT, 8, Reg::NONE, &[destination]);
        if options.protect_branches {
            jump.modifiers |= modifier::NO_TRACK;
        }
        self.emit(jump);
    }

    /// Makes the low byte of `result` say whether `condition` holds.
    pub fn set(&mut self, result: Reg, condition: Condition) {
        let (parts, combine) = match condition {
            Condition::EqualAndOrdered => ([Condition::Equal, Condition::NoParity], op::AND),
            Condition::UnequalOrUnordered => ([Condition::NotEqual, Condition::Parity], op::OR),
            _ => return self.emit_if(condition, Inst::new(op::SET, 1, &[result])),
        };
        let [a, b] = parts.map(|part| {
            let byte = self.temporary(Type::I1);
            self.set(byte, part);
            byte
        });
        self.emit(Inst::new(combine, 1, &[result, a, b]));
    }

    /// Selects a comparison or an overflow test whose result is needed in a register.
    pub(super) fn select_test(&mut self, value: Value) {
        let (result, condition) = (self.result(value), self.compute_flags(value));
        self.set(result, condition);
    }

    /// Whether the `i1` `value` is to be had from the flags, and not from a register.
    pub(super) fn is_in_flags(&self, value: Value) -> bool {
        self.is_worth_recomputing(value, &self.graph[value]) && !self.cx.is_outside_loop(value)
    }

    /// Selects `value`, the zero extension of `test`. The register is cleared beforehand, which
    /// keeps the extension off the critical path.
    pub(super) fn select_zero_or_one(&mut self, value: Value, test: Value) {
        let (result, zero) = (self.result(value), self.emit_nested(op::ZERO, 4, &[]));
        self.cx.widen(zero, 8);
        self.cx.widen(result, 8);
        let condition = self.flags_for(test);
        self.emit_if(condition, Inst::new(op::SET_LOW, 1, &[result, zero]));
    }

    /// Selects `value`, the sign extension of `test`.
    pub(super) fn select_zero_or_ones(&mut self, value: Value, test: Value) {
        let result = self.result(value);
        self.spread(result, natural_width(self.graph.ty(value)), test);
    }

    /// Selects `value`, which is `base` plus or minus the bit `test`, which is a borrow.
    pub(super) fn select_with_bit(&mut self, value: Value, base: Value, test: Value) {
        let Some(borrow) = self.as_borrow(test) else { return };
        let (node, result) = (&self.graph[value], self.result(value));
        self.compare_for(borrow);
        let opcode =
            if (node.op == Op::Add) != borrow.is_inverted { op::ADC_IMM } else { op::SBB_IMM };
        let operands = [Operand::Value(base), Operand::Immediate(-i64::from(borrow.is_inverted))];
        self.emit_row(opcode, natural_width(node.ty), result, &operands);
    }

    /// Fills `result` with copies of the `i1` `test`.
    fn spread(&mut self, result: Reg, width: u8, test: Value) {
        if let Some(borrow) = self.as_borrow(test).filter(|borrow| !borrow.is_inverted) {
            self.compare_for(borrow);
            return self.emit_row(op::CARRY_MASK, width, result, &[]);
        }
        let byte = if self.is_in_flags(test) {
            let condition = self.flags_or_pair_for(test);
            if condition == Condition::Below {
                return self.emit_row(op::CARRY_MASK, width, result, &[]);
            }
            let byte = self.temporary(Type::I1);
            self.set(byte, condition);
            byte
        } else {
            self.reg(test)
        };
        let bit = self.emit_nested(op::MOVZX8, 4, &[Operand::Reg(byte)]);
        self.cx.widen(bit, width);
        self.emit_row(op::NEG, width, result, &[Operand::Reg(bit)]);
    }

    pub(super) fn select_int_choice(&mut self, value: Value) {
        let node = &self.graph[value];
        let (width, result) = (natural_width(node.ty), self.result(value));
        let (mut taken, mut kept) = (node.operand(1), node.operand(2));
        // The operand that is kept is overwritten, and only the other can be memory.
        let merit_if_kept = |value| match self.graph.home(value) {
            _ if self.is_in_memory(value) => 0,
            None => 2,
            Some(_) => 1 + 2 * u8::from(self.dies_here(value)),
        };
        let prefers_swap = merit_if_kept(taken) > merit_if_kept(kept);
        let mut condition = self.flags_or_pair_for(node.operand(0));
        if condition == Condition::EqualAndOrdered || prefers_swap && !is_pair(condition) {
            (condition, taken, kept) = (condition.negated(), kept, taken);
        }
        let mut operands = [kept, taken].map(Operand::Value);
        if is_pair(condition) {
            let (partial, taken) = (self.temporary(node.ty), self.reg(taken));
            let first = Inst::new(op::CMOV, width, &[partial, self.reg(kept), taken]);
            self.emit_if(Condition::NotEqual, first);
            (condition, operands) = (Condition::Parity, [partial, taken].map(Operand::Reg));
        }
        let inst = self.fill_row(op::CMOV, width, result, &operands);
        self.emit_if(condition, inst);
    }

    /// Selects a choice between floats by masking both, without a branch.
    pub(super) fn select_float_choice(&mut self, value: Value) {
        let node = &self.graph[value];
        let (mask, result) = (self.float_mask(node.operand(0), node.ty), self.result(value));
        let is_zero = |position| {
            let arm = &self.graph[node.operand(position)];
            arm.op == Op::FloatConst && arm.float_bits() == 0
        };
        let masked = |position| [Operand::Reg(mask), Operand::Value(node.operand(position))];
        if is_zero(2) {
            self.emit_row(op::ANDPS, 16, result, &masked(1));
        } else if is_zero(1) {
            self.emit_row(op::ANDNPS, 16, result, &masked(2));
        } else {
            let if_true = self.emit_nested(op::ANDPS, 16, &masked(1));
            let if_false = self.emit_nested(op::ANDNPS, 16, &masked(2));
            self.emit_row(op::ORPS, 16, result, &[if_false, if_true].map(Operand::Reg));
        }
    }

    /// A vector register whose low lane, of type `ty`, is filled with copies of `test`.
    fn float_mask(&mut self, test: Value, ty: Type) -> Reg {
        use FloatCondition::*;
        /// The conditions of `cmpss`, in the order of its immediates.
        const PREDICATES: [FloatCondition; 8] = [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord];
        let (node, width) = (&self.graph[test], ty.bytes() as u8);
        if node.op == Op::Fcmp
            && !node.flags.contains(Flags::STRICT)
            && self.graph.ty(node.operand(0)) == ty
        {
            let condition = node.float_condition();
            for (condition, order) in [(condition, [0, 1]), (condition.swapped(), [1, 0])] {
                if let Some(code) = PREDICATES.iter().position(|&known| known == condition) {
                    let [a, b] = order.map(|position| Operand::Value(node.operand(position)));
                    return self.emit_nested(
                        op::CMPS,
                        width,
                        &[a, b, Operand::Immediate(code as i64)],
                    );
                }
            }
        }
        let bits = self.temporary(ty.as_int());
        self.spread(bits, width, test);
        self.emit_nested(op::MOVD_FROM_INT, width, &[Operand::Reg(bits)])
    }
}
