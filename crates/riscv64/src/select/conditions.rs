//! What acts on a condition. There are no flags: a branch compares two registers itself.

use sedge_codegen::mir::{Inst, Reg};
use sedge_codegen::risc::{Isa, Operand, Rows, Upper, Values, held_number};
use sedge_codegen::select::{Moves, Selector as _};
use sedge_dag::{Flags, FloatCondition, IntCondition, Op, Result, Type, Value};

use super::Selector;
use crate::op::*;
use crate::{Riscv64, branch, layout};

impl Selector<'_> {
    pub(super) fn select_branch(&mut self, condition: Value) -> Result<()> {
        let is_last_use = self.graph[condition].op == Op::Icmp && self.use_count(condition) == 1;
        self.delay_steps(if is_last_use { condition } else { Value::NONE })?;
        let branch = self.branch_on(condition);
        self.emit(branch);
        Ok(())
    }

    /// The branch that is taken if the `i1` `condition` holds.
    fn branch_on(&mut self, condition: Value) -> Inst {
        let (test, is_negated) = self.plain_test(condition);
        let node = &self.graph[test];
        let branch = match node.op {
            Op::Icmp if self.is_worth_repeating(test) => {
                self.compare(node.int_condition(), node.operand(0), node.operand(1))
            }
            Op::Fcmp if self.can_fold(test) => {
                let truth = self.temporary(Type::I1);
                let is_inverted = self.compare_floats(test, truth);
                branch::on(
                    if is_inverted { IntCondition::Eq } else { IntCondition::Ne },
                    truth,
                    Reg::NONE,
                )
            }
            _ => branch::on(IntCondition::Ne, self.reg(test), Reg::NONE),
        };
        if is_negated { Riscv64::negate(&branch) } else { branch }
    }

    fn compare(&mut self, condition: IntCondition, a: Value, b: Value) -> Inst {
        if condition.is_equality()
            && self.graph.constant(b) == Some(0)
            && let Some(if_any) = self.test_bits(a)
        {
            return if condition == IntCondition::Ne { if_any } else { Riscv64::negate(&if_any) };
        }
        branch::on(condition, self.reg_or_zero(a), self.reg_or_zero(b))
    }

    /// The branch on whether `value` has any bit set, if a shift does better than its mask or its
    /// extension.
    fn test_bits(&mut self, mut value: Value) -> Option<Inst> {
        let graph = self.graph;
        let mut mask = u64::MAX;
        if matches!(graph[value].op, Op::ZExt | Op::SExt) && self.can_fold(value) {
            value = graph[value].operand(0);
            mask = graph.ty(value).mask();
        }
        if graph[value].op == Op::And
            && self.can_fold(value)
            && let Some(bits) = graph.constant(graph[value].operand(1))
        {
            (value, mask) = (graph[value].operand(0), bits);
        } else if mask != 0xffff || !self.upper(value).is_empty() {
            return None;
        }
        let (condition, shift) = match mask {
            _ if layout::I_TYPE.fits(mask as i64) => return None,
            _ if mask.is_power_of_two() => (IntCondition::Slt, SLL_IMM),
            _ if mask.wrapping_add(1).is_power_of_two() => (IntCondition::Ne, SLL_IMM),
            _ if mask.wrapping_neg().is_power_of_two() => (IntCondition::Ne, SRL_IMM),
            _ => return None,
        };
        let amount = if shift == SLL_IMM { mask.leading_zeros() } else { mask.trailing_zeros() };
        let shifted =
            self.emit_nested(shift, 8, &[Operand::Value(value), Operand::Immediate(amount.into())]);
        Some(branch::on(condition, shifted, Reg::NONE))
    }

    /// Selects a choice as a move that a branch may skip.
    pub(super) fn select_choice(&mut self, value: Value) {
        let (graph, result) = (self.graph, self.result(value));
        let node = &graph[value];
        let (mut taken, mut kept, mut branch) =
            (node.operand(1), node.operand(2), self.branch_on(node.operand(0)));
        // The operand that is kept is overwritten, and only the other can be an immediate.
        let merit_if_kept = |value| match graph.home(value) {
            None => 1,
            Some(home) => {
                2 * u8::from(
                    self.assigned(value).is_none()
                        && (home == self.block() || graph[value].op == Op::Param),
                )
            }
        };
        if merit_if_kept(taken) > merit_if_kept(kept) {
            (taken, kept, branch) = (kept, taken, Riscv64::negate(&branch));
        }
        let (opcode, new, number) = match graph.constant(taken) {
            Some(bits) => (NUMBER_IF, Reg::NONE, held_number::<Riscv64>(node.ty, bits)),
            None => (if node.ty.is_int() { MOVE_IF } else { MOVE_FLOAT_IF }, self.reg(taken), 0),
        };
        let regs = [result, self.reg(kept), new, branch.regs[0], branch.regs[1]];
        self.emit(Inst {
            condition: branch.condition,
            ..Inst::new(opcode, 8, &regs).with_immediate(number)
        });
    }

    pub(super) fn select_float_test(&mut self, test: Value) {
        let (truth, result) = (self.temporary(Type::I1), self.result(test));
        match self.compare_floats(test, truth) {
            true => {
                self.emit_row(XOR_IMM, 8, result, &[Operand::Reg(truth), Operand::Immediate(1)])
            }
            false => self.copy(Type::I1, result, truth),
        }
    }

    /// Puts in `truth` whether `test` holds, or else the opposite, and says whether it is that.
    fn compare_floats(&mut self, test: Value, truth: Reg) -> bool {
        use FloatCondition::*;
        let node = self.graph[test];
        let (a, b, width) =
            (node.operand(0), node.operand(1), self.graph.ty(node.operand(0)).bytes() as u8);
        let is_inverted = node.float_condition().holds_for(None);
        let condition =
            if is_inverted { node.float_condition().negated() } else { node.float_condition() };
        let is_signaling = node.flags.contains(Flags::SIGNALING);
        // `flt` and `fle` raise an exception for any NaN, and `feq` only for a signaling one.
        let is_quiet = node.flags.contains(Flags::STRICT) && !is_signaling;
        let flags = is_quiet.then(|| self.emit_nested(READ_FLAGS, 8, &[]));
        let equal = if is_signaling { FLE } else { FEQ };
        let mut part = |opcode, x, y| {
            Operand::Reg(self.emit_nested(opcode, width, &[x, y].map(Operand::Value)))
        };
        let (opcode, operands) = match condition {
            Oeq if is_signaling => (AND, [part(FLE, a, b), part(FLE, b, a)]),
            Oeq => (FEQ, [a, b].map(Operand::Value)),
            Olt | Ole => (if condition == Olt { FLT } else { FLE }, [a, b].map(Operand::Value)),
            Ogt | Oge => (if condition == Ogt { FLT } else { FLE }, [b, a].map(Operand::Value)),
            One => (OR, [part(FLT, a, b), part(FLT, b, a)]),
            Ord if a == b => (equal, [a, a].map(Operand::Value)),
            Ord => (AND, [part(equal, a, a), part(equal, b, b)]),
            _ => (AND, [part(equal, a, b), Operand::Reg(Reg::NONE)]),
        };
        self.emit_row(opcode, width, truth, &operands);
        if let Some(flags) = flags {
            self.emit_plain(WRITE_FLAGS, &[flags]);
            self.emit_row(FEQ, width, Reg::NONE, &[a, b].map(Operand::Value));
        }
        is_inverted
    }

    /// The register that holds the integer `value` with its sign above it.
    pub(super) fn sign_extended(&mut self, value: Value) -> Reg {
        match self.upper(value).contains(Upper::SIGNS) {
            true => self.reg_or_zero(value),
            false => self.emit_nested(ADD_IMM, 4, &[Operand::Value(value)]),
        }
    }
}
