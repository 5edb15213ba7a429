//! Setting the flags from an `i1`, and branches, some of which need none.

use sedge_codegen::mir::{Inst, Opcode, Reg};
use sedge_codegen::risc::{Isa, Operand, Rows, Values};
use sedge_codegen::select::{Moves, Selector as _};
use sedge_dag::{Flags, FloatCondition, IntCondition, Op, Result, Type, Value};

use super::{Selector, natural_width};
use crate::branch::{self, Condition};
use crate::op::*;
use crate::table::TABLE;
use crate::{Aarch64, number, reg};

/// The most comparisons that are chained after a first.
const MAX_CHAINED: u32 = 4;

impl Selector<'_> {
    pub(super) fn select_branch(&mut self, condition: Value) -> Result<()> {
        let (test, is_negated) = self.plain_test(condition);
        let is_last_use = self.graph[test].op == Op::Icmp && self.use_count(test) == 1;
        self.delay_steps(if is_last_use { test } else { Value::NONE })?;
        let branch =
            self.branch_on_register(test).unwrap_or_else(|| branch::on(self.set_flags(test, 0)));
        self.emit(if is_negated { Aarch64::negate(&branch) } else { branch });
        Ok(())
    }

    /// The branch on `test`, if that asks only about one bit of a register, or whether it is zero.
    fn branch_on_register(&mut self, test: Value) -> Option<Inst> {
        use IntCondition::*;
        let (graph, node) = (self.graph, &self.graph[test]);
        let (opcode, tested, bit, if_set) = if !self.is_in_flags(test)
            && self.chain(test, 0).is_none()
        {
            (BRANCH_ZERO, test, 0, true)
        } else if node.op == Op::Icmp && graph.constant(node.operand(1)) == Some(0) {
            let (a, condition) = (node.operand(0), node.int_condition());
            let source = self.unextended(a).unwrap_or(a);
            match (condition, &graph[source]) {
                (Eq | Ne, and)
                    if and.op == Op::And && self.can_fold(source) && self.use_count(a) == 1 =>
                {
                    let bit =
                        graph.constant(and.operand(1)).filter(|it| it.is_power_of_two())?.ilog2();
                    (BRANCH_BIT, and.operand(0), bit, condition == Ne)
                }
                (Eq | Ne, _) if source == a || self.is_free_conversion(a) => {
                    (BRANCH_ZERO, a, 0, condition == Ne)
                }
                (Slt | Sge, _) => {
                    let signed = if graph[a].op == Op::SExt { source } else { a };
                    (BRANCH_BIT, signed, graph.ty(signed).bits() - 1, condition == Slt)
                }
                _ => return None,
            }
        } else {
            return None;
        };
        let width =
            if opcode == BRANCH_BIT && bit < 32 { 4 } else { natural_width(graph.ty(tested)) };
        let branch = Inst::new(opcode, width, &[self.reg(tested)]).with_immediate(bit.into());
        Some(Inst { condition: if_set.into(), ..branch })
    }

    /// The integer of 8 bits or more that `value` extends, if that can be done here.
    fn unextended(&self, value: Value) -> Option<Value> {
        let node = &self.graph[value];
        let source = matches!(node.op, Op::ZExt | Op::SExt).then(|| node.operand(0))?;
        (self.graph.ty(source) != Type::I1 && self.can_repeat(value)).then_some(source)
    }

    /// Whether the `i1` `test` is to be had from the flags, and not from a register.
    pub(super) fn is_in_flags(&self, test: Value) -> bool {
        let is_here = self.graph.home(test) == Some(self.block());
        match self.graph[test].op {
            Op::Icmp => self.is_worth_repeating(test),
            Op::Fcmp => self.can_repeat(test),
            Op::UAddOverflow | Op::SAddOverflow | Op::USubOverflow | Op::SSubOverflow => is_here,
            Op::CarryOut | Op::BorrowOut => is_here && self.use_count(test) == 1,
            _ => false,
        }
    }

    pub(super) fn flags_for(&mut self, condition: Value) -> u8 {
        self.set_flags(condition, 0).0
    }

    /// Sets the flags, and gives the test of them that holds exactly if `condition` does. `depth`
    /// comparisons are going to be chained after it.
    pub(super) fn set_flags(&mut self, condition: Value, depth: u32) -> Condition {
        let (test, is_negated) = self.plain_test(condition);
        let holds = if self.is_in_flags(test) {
            Condition(self.compute_flags(test))
        } else if let Some([first, second]) = self.chain(test, depth) {
            let before = self.set_flags(first, depth + 1);
            self.compare_if(before, self.graph[test].op == Op::And, second)
        } else {
            self.emit_row(ANDS_IMM, 4, Reg::NONE, &[Operand::Value(test), Operand::Immediate(1)]);
            !Condition::EQUAL
        };
        if is_negated { !holds } else { holds }
    }

    /// The operands of `test`, if it is an `and` or an `or` whose second is a comparison that can be
    /// made on condition of the first.
    fn chain(&self, test: Value, depth: u32) -> Option<[Value; 2]> {
        let node = &self.graph[test];
        if !matches!(node.op, Op::And | Op::Or) || depth == MAX_CHAINED || !self.can_fold(test) {
            return None;
        }
        let is_comparison = |&[_, second]: &[Value; 2]| {
            let compare = &self.graph[second];
            let is_single =
                compare.op == Op::Fcmp && float_test(compare.float_condition()).is_some();
            (compare.op == Op::Icmp || is_single) && self.is_in_flags(second)
        };
        [[0, 1], [1, 0]]
            .map(|order| order.map(|at| node.operand(at)))
            .into_iter()
            .find(is_comparison)
    }

    /// Makes the comparison `test`, unless the outcome of `before`, joined to it by `and` or else
    /// by `or`, settles the matter.
    fn compare_if(&mut self, before: Condition, is_and: bool, test: Value) -> Condition {
        let node = self.graph[test];
        let (a, b) = (node.operand(0), node.operand(1));
        let (ty, constant) = (self.graph.ty(a), self.graph.constant(b));
        let (opcode, second) = match constant.map(|bits| ty.sign_extend(bits)) {
            _ if node.op == Op::Fcmp => (FCCMP, Operand::Value(b)),
            Some(small @ 0..32) => (CCMP_IMM, Operand::Immediate(small)),
            Some(small @ -31..0) => (CCMN_IMM, Operand::Immediate(-small)),
            _ => (CCMP, Operand::Value(b)),
        };
        let after = match float_test(node.float_condition()) {
            Some(after) if node.op == Op::Fcmp => after,
            _ => Condition::after_compare(node.int_condition()),
        };
        let (condition, otherwise) = if is_and { (before, !after) } else { (!before, after) };
        let operands = [Operand::Value(a), second, Operand::Immediate(condition.0.into())];
        let compare = self.fill_row(opcode, ty.bytes() as u8, Reg::NONE, &operands);
        self.emit(Inst { modifiers: otherwise.satisfying_flags(), ..compare });
        after
    }

    /// Does the comparison or overflow test `test`, for its flags.
    pub(super) fn compute_flags(&mut self, test: Value) -> u8 {
        let node = self.graph[test];
        match node.op {
            Op::Icmp => self.compare_ints(node.int_condition(), node.operand(0), node.operand(1)),
            Op::Fcmp => self.compare_floats(test),
            _ => self.overflow_flags(test),
        }
        .0
    }

    fn compare_ints(&mut self, condition: IntCondition, a: Value, b: Value) -> Condition {
        let (graph, ty) = (self.graph, self.graph.ty(a));
        let width = ty.bytes() as u8;
        if let Some(bits) = graph.constant(b) {
            if bits == 0
                && let Some(holds) = self.test_bits(condition, a)
            {
                return holds;
            }
            if let Some((condition, number)) = with_immediate(condition, ty.sign_extend(bits)) {
                self.emit_row(
                    SUBS_IMM,
                    width,
                    Reg::NONE,
                    &[Operand::Value(a), Operand::Immediate(number)],
                );
                return Condition::after_compare(condition);
            }
        }
        // A subtraction nearby, either way round, can do the comparison too.
        let orders = [(condition, a, b), (condition.swapped(), b, a)];
        for (condition, a, b) in orders {
            if let Some(difference) =
                self.find_twin(Op::Sub, &[a, b]).filter(|&it| self.can_take_over(it))
            {
                let result = self.take_result(difference);
                self.emit_row(SUBS, width, result, &[a, b].map(Operand::Value));
                return Condition::after_compare(condition);
            }
        }
        let folded = orders
            .into_iter()
            .find_map(|(condition, a, b)| Some((condition, a, self.compared_operand(b)?)));
        let (condition, a, (opcode, b, amount)) = folded.unwrap_or((condition, a, (SUBS, b, 0)));
        self.emit_row(
            opcode,
            width,
            Reg::NONE,
            &[Operand::Value(a), Operand::Value(b), Operand::Immediate(amount)],
        );
        Condition::after_compare(condition)
    }

    /// The comparison that shifts or extends its second operand to `value`, that operand, and the amount.
    fn compared_operand(&self, value: Value) -> Option<(Opcode, Value, i64)> {
        let (graph, node) = (self.graph, &self.graph[value]);
        let shift = match node.op {
            Op::Shl => SUBS_LSL,
            Op::LShr => SUBS_LSR,
            Op::AShr => SUBS_ASR,
            _ => {
                let source = self.unextended(value).filter(|_| !self.is_free_conversion(value))?;
                let opcodes = if node.op == Op::ZExt {
                    [SUBS_UXTB, SUBS_UXTH, SUBS_UXTW]
                } else {
                    [SUBS_SXTB, SUBS_SXTH, SUBS_SXTW]
                };
                return Some((opcodes[graph.ty(source).bytes().ilog2() as usize], source, 0));
            }
        };
        let amount = graph
            .constant(node.operand(1))
            .filter(|&it| it < node.ty.bits().into() && self.can_fold(value))?;
        Some((shift, node.operand(0), amount as i64))
    }

    /// Compares `value` with zero by a `tst`, if it is a mask or an extension that need not be made.
    fn test_bits(&mut self, condition: IntCondition, value: Value) -> Option<Condition> {
        let graph = self.graph;
        let source = self
            .unextended(value)
            .filter(|_| condition.is_equality() && self.use_count(value) == 1)
            .unwrap_or(value);
        let (node, width) = (&graph[source], natural_width(graph.ty(source)));
        let is_masked = node.op == Op::And
            && self.can_fold(source)
            && (condition.is_equality() || condition.is_signed());
        let (opcode, operands) = match is_masked.then(|| graph.constant(node.operand(1))) {
            Some(Some(mask))
                if number::logical_of_width(mask as i64, 8 * u32::from(width)).is_some() =>
            {
                (ANDS_IMM, [Operand::Value(node.operand(0)), Operand::Immediate(mask as i64)])
            }
            Some(mask) if mask.is_some() || node.ty.bits() >= 32 => {
                (ANDS, [0, 1].map(|at| Operand::Value(node.operand(at))))
            }
            _ if node.ty.bits() < 32 && !self.is_free_conversion(value) => {
                (ANDS_IMM, [Operand::Value(source), Operand::Immediate(node.ty.mask() as i64)])
            }
            _ => return None,
        };
        self.emit_row(opcode, width, Reg::NONE, &operands);
        Some(Condition::after_compare(condition))
    }

    fn compare_floats(&mut self, test: Value) -> Condition {
        let (graph, node) = (self.graph, self.graph[test]);
        let (operands, condition) =
            ([0, 1].map(|at| Operand::Value(node.operand(at))), node.float_condition());
        let (second, width) = (&graph[node.operand(1)], graph.ty(node.operand(0)).bytes() as u8);
        let [with_zero, plain] = if node.flags.contains(Flags::SIGNALING) {
            [FCMPE_ZERO, FCMPE]
        } else {
            [FCMP_ZERO, FCMP]
        };
        match second.op == Op::FloatConst && second.float_bits() == 0 {
            true => self.emit_row(with_zero, width, Reg::NONE, &operands[..1]),
            false => self.emit_row(plain, width, Reg::NONE, &operands),
        }
        float_test(condition).unwrap_or_else(|| {
            // The rest take a second step, after which "unordered" looks like "equal".
            let is_constant = matches!(condition, FloatCondition::False | FloatCondition::True);
            let compare = if is_constant {
                Inst::new(SUBS, 4, &[])
            } else {
                let ordered = Operand::Immediate((!Condition::OVERFLOW).0.into());
                let compare =
                    self.fill_row(FCCMP, width, Reg::NONE, &[operands[0], operands[1], ordered]);
                Inst { modifiers: Condition::EQUAL.satisfying_flags(), ..compare }
            };
            self.emit(compare);
            if condition.holds_for(None) { Condition::EQUAL } else { !Condition::EQUAL }
        })
    }

    /// The register of `value`, whose node is to be left without code; see [`Context::take_over`].
    ///
    /// [`Context::take_over`]: sedge_codegen::select::Context::take_over
    pub(super) fn take_result(&mut self, value: Value) -> Reg {
        let result = self.result(value);
        self.take_over(value);
        result
    }
}

/// The same comparison as `condition` with `number`, with a number that `cmp` or `cmn` can hold.
fn with_immediate(condition: IntCondition, number: i64) -> Option<(IntCondition, i64)> {
    use IntCondition::*;
    let neighbour = match condition {
        Slt => (Sle, -1),
        Sge => (Sgt, -1),
        Ult => (Ule, -1),
        Uge => (Ugt, -1),
        Sle => (Slt, 1),
        Sgt => (Sge, 1),
        Ule => (Ult, 1),
        Ugt => (Uge, 1),
        Eq | Ne => (condition, 0),
    };
    let fits = |&(_, number): &(_, i64)| {
        TABLE.fits(&Inst::new(SUBS_IMM, 8, &[Reg::NONE, reg::X0]).with_immediate(number))
    };
    // The numbers at which the neighbour would wrap either fit themselves or are far too large.
    [(condition, number), (neighbour.0, number.saturating_add(neighbour.1))].into_iter().find(fits)
}

/// The one test of the flags, after `fcmp`, for `condition`. An unordered result sets C and V.
fn float_test(condition: FloatCondition) -> Option<Condition> {
    use FloatCondition::*;
    Some(match condition {
        Oeq => Condition::EQUAL,
        Ogt => Condition::GREATER,
        Oge => Condition::AT_LEAST,
        Olt => Condition::MINUS,
        Ole => !Condition::HIGHER,
        Ord => !Condition::OVERFLOW,
        One | Ueq | False | True => return None,
        _ => !float_test(condition.negated())?,
    })
}
