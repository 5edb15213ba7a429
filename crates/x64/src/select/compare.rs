//! Setting the flags from an `i1`: comparisons, bit tests, and values already in registers.

use sedge_codegen::mir::{Inst, Opcode, Reg};
use sedge_codegen::select::Moves;
use sedge_dag::{Flags, FloatCondition, IntCondition, Node, Op, Type, Value};

use super::{Operand, Selector, natural_width};
use crate::{Condition, op};

/// A test that the carry flag answers, once `right` is subtracted from `left`.
#[derive(Clone, Copy)]
pub(super) struct Borrow {
    left: Value,
    right: Operand,
    /// Whether the test holds if there is no borrow.
    pub is_inverted: bool,
}

impl Selector<'_> {
    /// Sets the flags, and gives the one test of them that holds exactly if `value` does.
    pub fn flags_for(&mut self, value: Value) -> Condition {
        let condition = self.flags_or_pair_for(value);
        if !is_pair(condition) {
            return condition;
        }
        let byte = self.temporary(Type::I1);
        self.set(byte, condition);
        self.test_byte(byte)
    }

    /// As [`Selector::flags_for`], but the test may be a [pair](is_pair).
    pub(super) fn flags_or_pair_for(&mut self, value: Value) -> Condition {
        let (test, is_negated) = self.cx.plain_test(value);
        let condition = self.plain_flags_for(test);
        if is_negated { condition.negated() } else { condition }
    }

    fn plain_flags_for(&mut self, value: Value) -> Condition {
        let node = &self.graph[value];
        if self.is_worth_recomputing(value, node) {
            return self.compute_flags(value);
        }
        let opcode = match node.op {
            Op::And if self.cx.can_fold(value) => op::TEST,
            Op::Or if self.cx.can_fold(value) => op::OR,
            _ => {
                let byte = self.reg(value);
                return self.test_byte(byte);
            }
        };
        let result = if opcode == op::OR { self.temporary(Type::I1) } else { Reg::NONE };
        self.emit_row(opcode, 1, result, &[0, 1].map(|at| Operand::Value(node.operand(at))));
        Condition::NotEqual
    }

    /// Whether `value` is a test that is better repeated here than kept in a register.
    pub(super) fn is_worth_recomputing(&self, value: Value, node: &Node) -> bool {
        let is_here = self.graph.home(value) == Some(self.cx.block());
        match node.op {
            Op::Icmp => is_here || self.cx.assigned(value).is_none(),
            Op::Fcmp => !node.flags.contains(Flags::STRICT) && self.cx.can_repeat(value),
            Op::UAddOverflow | Op::SAddOverflow | Op::USubOverflow | Op::SSubOverflow => is_here,
            Op::UMulOverflow | Op::SMulOverflow | Op::CarryOut | Op::BorrowOut => {
                is_here && self.cx.use_count(value) == 1
            }
            _ => false,
        }
    }

    /// Does the comparison or overflow test `value`, for its flags.
    pub(super) fn compute_flags(&mut self, value: Value) -> Condition {
        let node = &self.graph[value];
        match node.op {
            Op::Icmp => self.compare_ints(node),
            Op::Fcmp => self.compare_floats(node),
            _ => self.overflow_flags(value),
        }
    }

    /// `test` as a borrow, if it is an unsigned order or a test for zero that is to be made here.
    pub(super) fn as_borrow(&self, test: Value) -> Option<Borrow> {
        use IntCondition::*;
        let node = Some(&self.graph[test]).filter(|node| node.op == Op::Icmp)?;
        let (a, b, condition) = (node.operand(0), node.operand(1), node.int_condition());
        let (left, right, is_inverted) = match (condition, self.immediate(b)) {
            _ if !self.is_in_flags(test) => return None,
            (Ult | Uge, Some(number)) => (a, Operand::Immediate(number), condition == Uge),
            (Eq | Ne, Some(0)) => (a, Operand::Immediate(1), condition == Ne),
            (Ugt, Some(number @ 0..0x7f)) => (a, Operand::Immediate(number + 1), true),
            (Ult | Uge, None) => (a, Operand::Value(b), condition == Uge),
            (Ugt | Ule, None) => (b, Operand::Value(a), condition == Ule),
            _ => return None,
        };
        Some(Borrow { left, right, is_inverted })
    }

    pub(super) fn is_borrow(&self, test: Value) -> bool {
        self.as_borrow(test).is_some()
    }

    pub(super) fn compare_for(&mut self, Borrow { left, right, .. }: Borrow) {
        let opcode = if matches!(right, Operand::Immediate(_)) { op::CMP_IMM } else { op::CMP };
        let width = self.graph.ty(left).bytes() as u8;
        self.emit_row(opcode, width, Reg::NONE, &[Operand::Value(left), right]);
    }

    fn test_byte(&mut self, byte: Reg) -> Condition {
        self.emit(Inst::new(op::TEST, 1, &[byte, byte]));
        Condition::NotEqual
    }

    fn compare_ints(&mut self, node: &Node) -> Condition {
        use IntCondition::*;
        let (mut condition, mut a, mut b) =
            (node.int_condition(), node.operand(0), node.operand(1));
        if self.graph.constant(a).is_some() {
            (condition, a, b) = (condition.swapped(), b, a);
        }
        if let Some(bits) = self.graph.constant(b)
            && let Some(found) = self.compare_specially(condition, a, bits)
        {
            return found;
        }
        match (condition, self.immediate(b)) {
            (Eq | Ne | Slt | Sge | Sgt | Sle, Some(0)) => {
                return self.compare_with_zero(condition, a);
            }
            (Ugt, Some(0)) | (Uge, Some(1)) => return self.compare_with_zero(Ne, a),
            (Ule, Some(0)) | (Ult, Some(1)) => return self.compare_with_zero(Eq, a),
            (Sgt, Some(-1)) => return self.compare_with_zero(Sge, a),
            (Slt, Some(1)) => return self.compare_with_zero(Sle, a),
            (_, Some(number)) => self.compare_with_number(condition, a, number),
            (_, None) => return self.compare_values(condition, a, b),
        }
        Condition::after_compare(condition)
    }

    /// Compares `a` with the constant `bits`, if that can be done without a mask or a wide constant.
    fn compare_specially(
        &mut self,
        condition: IntCondition,
        a: Value,
        bits: u64,
    ) -> Option<Condition> {
        let node = &self.graph[a];
        if bits == 1 << 63 && condition.is_equality() {
            // Only the least number overflows when it is decremented.
            self.emit_with_immediate(op::CMP_IMM, 8, Operand::Value(a), 1);
            let is_equal = condition == IntCondition::Eq;
            return Some(if is_equal { Condition::Overflow } else { Condition::NoOverflow });
        }
        if node.op != Op::And || condition.is_signed() || !self.cx.can_fold(a) {
            return None;
        }
        let mask = self.graph.constant(node.operand(1))?;
        let low = [Type::I8, Type::I32].into_iter().find(|ty| ty.mask() == mask && bits <= mask)?;
        let source = Operand::Value(node.operand(0));
        self.emit_with_immediate(op::CMP_IMM, low.bytes() as u8, source, low.sign_extend(bits));
        Some(Condition::after_compare(condition))
    }

    /// A subtraction nearby, either way round, can do the comparison too.
    fn compare_values(&mut self, condition: IntCondition, a: Value, b: Value) -> Condition {
        let width = self.graph.ty(a).bytes() as u8;
        for (condition, operands) in [(condition, [a, b]), (condition.swapped(), [b, a])] {
            let Some(difference) = self.cx.find_twin(Op::Sub, &operands) else { continue };
            if self.cx.can_take_over(difference) {
                let result = self.take_over(difference);
                self.emit_row(op::SUB, width, result, &operands.map(Operand::Value));
                return Condition::after_compare(condition);
            }
            if condition.is_equality() && self.cx.is_pending(difference) {
                return self.compare_with_zero(condition, difference);
            }
        }
        self.emit_row(op::CMP, width, Reg::NONE, &[a, b].map(Operand::Value));
        Condition::after_compare(condition)
    }

    pub(super) fn compare_with_number(&mut self, condition: IntCondition, a: Value, number: i64) {
        let width = self.graph.ty(a).bytes() as u8;
        // A 16-bit immediate stalls some decoders.
        let avoids_short = width == 2
            && i8::try_from(number).is_err()
            && !condition.is_signed()
            && self.is_zero_extended(a);
        if avoids_short {
            let operands = [Operand::Reg(self.reg(a)), Operand::Immediate(number & 0xffff)];
            self.emit_row(op::CMP_IMM, 4, Reg::NONE, &operands);
        } else {
            self.emit_with_immediate(op::CMP_IMM, width, Operand::Value(a), number);
        }
    }

    fn emit_with_immediate(&mut self, opcode: Opcode, width: u8, operand: Operand, number: i64) {
        self.emit_row(opcode, width, Reg::NONE, &[operand, Operand::Immediate(number)]);
    }

    fn compare_with_zero(&mut self, condition: IntCondition, a: Value) -> Condition {
        let node = &self.graph[a];
        let width = node.ty.bytes() as u8;
        let tested = match condition {
            IntCondition::Slt => Condition::Sign,
            IntCondition::Sge => Condition::NoSign,
            _ => Condition::after_compare(condition),
        };
        if node.op == Op::And && self.cx.can_fold(a) {
            let (x, y) = (node.operand(0), node.operand(1));
            if condition.is_equality()
                && let Some(if_any) = self.test_bits(x, y)
            {
                return if condition == IntCondition::Ne { if_any } else { if_any.negated() };
            }
            let operands = if self.is_in_memory(y) { [y, x] } else { [x, y] };
            self.emit_row(op::TEST, width, Reg::NONE, &operands.map(Operand::Value));
        } else if self.is_in_memory(a) {
            self.emit_with_immediate(op::CMP_IMM, width, Operand::Value(a), 0);
        } else {
            let reg = self.reg(a);
            self.emit(Inst::new(op::TEST, width, &[reg, reg]));
        }
        tested
    }

    /// Tests whether `x` and `y` have a bit in common, if there is a better way than a plain `test`.
    fn test_bits(&mut self, x: Value, y: Value) -> Option<Condition> {
        for (bits, single) in [(x, y), (y, x)] {
            let shift = &self.graph[single];
            if shift.op == Op::Shl
                && self.graph.constant(shift.operand(0)) == Some(1)
                && self.cx.can_fold(single)
            {
                return Some(self.test_bit(bits, shift.operand(1)));
            }
        }
        let mask = self.graph.constant(y)?;
        let shifted = if self.graph[x].op == Op::Trunc { self.graph[x].operand(0) } else { x };
        let shift = &self.graph[shifted];
        if mask == 1
            && shift.op == Op::LShr
            && self.graph.constant(shift.operand(1)).is_none()
            && self.cx.can_fold(shifted)
        {
            return Some(self.test_bit(shift.operand(0), shift.operand(1)));
        }
        let lowest_byte = mask.trailing_zeros() / 8 % 8;
        if self.is_in_memory(x) && mask >> (8 * lowest_byte) <= 0xff {
            let byte = self.address_of(&self.graph[x]).offset(lowest_byte as i32);
            let mask = (mask >> (8 * lowest_byte)) as i8;
            self.emit_with_immediate(op::TEST_IMM, 1, Operand::Memory(byte), mask.into());
        } else if mask <= 0xff {
            self.emit_with_immediate(op::TEST_IMM, 1, Operand::Value(x), (mask as i8).into());
        } else if mask <= 0xffff_ffff {
            self.emit_with_immediate(op::TEST_IMM, 4, Operand::Value(x), (mask as i32).into());
        } else if let Some(mask) = self.immediate(y) {
            self.emit_with_immediate(op::TEST_IMM, 8, Operand::Value(x), mask);
        } else if mask.is_power_of_two() {
            let bits = Operand::Reg(self.reg(x));
            self.emit_with_immediate(op::BT_IMM, 8, bits, mask.ilog2().into());
            return Some(Condition::Below);
        } else {
            return None;
        }
        Some(Condition::NotEqual)
    }

    fn test_bit(&mut self, bits: Value, position: Value) -> Condition {
        let width = natural_width(self.graph.ty(bits));
        let position = self.unmasked(position, 8 * u64::from(width) - 1);
        self.emit_row(op::BT, width, Reg::NONE, &[bits, position].map(Operand::Value));
        Condition::Below
    }

    /// A value that agrees with `value` in the bits of `mask`, and may take less work.
    fn unmasked(&self, value: Value, mask: u64) -> Value {
        let node = &self.graph[value];
        let is_masking = node.op == Op::And
            && self.graph.constant(node.operand(1)).is_some_and(|kept| kept & mask == mask);
        if is_masking && self.cx.can_fold(value) { node.operand(0) } else { value }
    }

    /// An unordered result sets the zero, parity and carry flags, as if less and equal at once.
    fn compare_floats(&mut self, node: &Node) -> Condition {
        use FloatCondition::*;
        let (mut condition, mut a, mut b) =
            (node.float_condition(), node.operand(0), node.operand(1));
        let is_ordered = node.flags.contains(Flags::NO_NANS);
        if matches!(condition, Olt | Ole | Ugt | Uge) && !is_ordered {
            (condition, a, b) = (condition.swapped(), b, a);
        }
        let (ty, is_signaling) = (self.graph.ty(a), node.flags.contains(Flags::SIGNALING));
        if ty == Type::F80 {
            self.x87_compare(a, b, is_signaling);
        } else {
            let opcode = if is_signaling { op::COMIS } else { op::UCOMIS };
            self.emit_row(opcode, ty.bytes() as u8, Reg::NONE, &[a, b].map(Operand::Value));
        }
        match condition {
            Oeq if !is_ordered => Condition::EqualAndOrdered,
            Une if !is_ordered => Condition::UnequalOrUnordered,
            Oeq | Ueq => Condition::Equal,
            One | Une => Condition::NotEqual,
            Ogt | Ugt => Condition::Above,
            Oge | Uge => Condition::AboveOrEqual,
            Olt | Ult => Condition::Below,
            Ole | Ule => Condition::BelowOrEqual,
            Ord => Condition::NoParity,
            Uno => Condition::Parity,
            // The comparison clears the overflow flag.
            False => Condition::Overflow,
            True => Condition::NoOverflow,
        }
    }
}

/// Whether the condition takes two tests of the flags.
pub(super) fn is_pair(condition: Condition) -> bool {
    matches!(condition, Condition::EqualAndOrdered | Condition::UnequalOrUnordered)
}
