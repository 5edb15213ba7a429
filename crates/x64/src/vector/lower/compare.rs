//! Comparisons, which give masks, and the blends that use them.

use sedge_codegen::legalize::Term;
use sedge_codegen::legalize::vector::{constant_lanes, splat_constant};
use sedge_codegen::mir::Opcode;
use sedge_dag::{FloatCondition, IntCondition, Op, Type};

use super::{Lower, by_element};
use crate::{Features, op};

const EQUAL: [Opcode; 4] = [op::PCMPEQB, op::PCMPEQW, op::PCMPEQD, op::PCMPEQQ];
const GREATER: [Opcode; 4] = [op::PCMPGTB, op::PCMPGTW, op::PCMPGTD, op::PCMPGTQ];

/// The predicate of `cmpps` for "less than".
const LESS: u8 = 1;

impl Lower<'_, '_> {
    pub(super) fn compare_ints(&mut self, condition: IntCondition, a: Term, b: Term) -> Term {
        use IntCondition::*;
        let (x, y, ty) = (self.facts(a), self.facts(b), a.ty);
        let are_natural = x.is_non_negative() && y.is_non_negative();
        let is_constant = |term: Term| self.builder.graph.is_literal(term.value());
        match if are_natural { condition.signed() } else { condition } {
            Eq => self.equal(a, b),
            Sgt => self.greater(a, b),
            Slt => self.greater(b, a),
            Sge if splat_constant(self, b) == Some(0) => {
                let ones = self.signed_int(ty, -1);
                self.greater(a, ones)
            }
            Ult | Ugt if self.has(Op::UMin, ty) => {
                // A constant moves by one; else the user is likely to absorb the negation.
                let (weak, step, end) =
                    if condition == Ult { (Ule, -1, 0) } else { (Uge, 1, ty.mask()) };
                if splat_constant(self, b).is_some_and(|bound| bound != end) {
                    let bound = self.binary_const(Op::Add, b, step);
                    return self.compare_ints(weak, a, bound);
                }
                let opposite = self.compare_ints(condition.negated(), a, b);
                self.not(opposite)
            }
            Ult => self.compare_ints(Ugt, b, a),
            Uge => self.compare_ints(Ule, b, a),
            Ule if self.has(Op::UMin, ty) => {
                let (op, kept) = if is_constant(a) { (Op::UMax, b) } else { (Op::UMin, a) };
                let extreme = self.binary(op, a, b);
                self.equal(extreme, kept)
            }
            Ule if self.has(Op::USubSat, ty) => {
                let (excess, zero) = (self.binary(Op::USubSat, a, b), self.zero(ty));
                self.equal(excess, zero)
            }
            Ugt => {
                let sign = self.single_bit(ty, ty.element_bits() - 1);
                let [a, b] = [a, b].map(|term| self.binary(Op::Xor, term, sign));
                self.greater(a, b)
            }
            condition @ (Ne | Sge | Sle | Ule) => {
                let opposite = self.compare_ints(condition.negated(), a, b);
                self.not(opposite)
            }
        }
    }

    fn equal(&mut self, a: Term, b: Term) -> Term {
        if a.ty.element() != Type::I64 || self.can_use(Features::SSE4_1) {
            return self.apply(by_element(a.ty, EQUAL), a, b);
        }
        let dwords = self.apply(op::PCMPEQD, a, b);
        let neighbours = self.pick_dwords(dwords, dwords, |lane, _| lane ^ 1);
        self.binary(Op::And, dwords, neighbours)
    }

    pub(super) fn greater(&mut self, a: Term, b: Term) -> Term {
        if a.ty.element() != Type::I64 || self.can_use(Features::SSE4_2) {
            return self.apply(by_element(a.ty, GREATER), a, b);
        }
        let dwords = self.apply(op::PCMPGTD, a, b);
        if self.facts(a).fits_signed(32) && self.facts(b).fits_signed(32) {
            return self.pick_dwords(dwords, dwords, |lane, _| lane & !1);
        }
        let upper = if splat_constant(self, a) == Some(0)
            || splat_constant(self, b) == Some(u64::MAX)
        {
            dwords
        } else {
            // Where the upper dwords are equal, that of the difference is the borrow from below.
            let (ties, difference) = (self.apply(op::PCMPEQD, a, b), self.binary(Op::Sub, b, a));
            let broken = self.binary(Op::And, ties, difference);
            self.binary(Op::Or, dwords, broken)
        };
        self.pick_dwords(upper, upper, |lane, _| lane | 1)
    }

    pub(super) fn compare_floats(&mut self, condition: FloatCondition, a: Term, b: Term) -> Term {
        use FloatCondition::*;
        let ty = a.ty.as_int();
        let predicate = match condition {
            False => return self.zero(ty),
            True => return self.signed_int(ty, -1),
            Ogt | Oge | Ult | Ule => return self.compare_floats(condition.swapped(), b, a),
            One | Ueq if !self.can_use(Features::AVX) => {
                let (op, parts) =
                    if condition == One { (Op::And, [Ord, Une]) } else { (Op::Or, [Uno, Oeq]) };
                let [first, second] = parts.map(|part| self.compare_floats(part, a, b));
                return self.binary(op, first, second);
            }
            Oeq => 0,
            Olt => LESS,
            Ole => 2,
            Uno => 3,
            Une => 4,
            Uge => 5,
            Ugt => 6,
            Ord => 7,
            Ueq => 8,
            One => 12,
        };
        let opcode = if ty.element() == Type::I32 { op::CMPPS } else { op::CMPPD };
        self.instruction(opcode, ty, &[a, b], predicate)
    }

    /// The operand of `term`, if that is a bitwise not.
    pub(super) fn without_not(&self, term: Term) -> Option<Term> {
        let node = &self.builder.graph[term.value()];
        let is_not = node.op == Op::Xor
            && splat_constant(self, self.term(node.operand(1))) == Some(term.ty.mask());
        is_not.then(|| self.term(node.operand(0)))
    }

    /// The lanes that `mask` says are negative, for users that read only its top bits.
    pub(super) fn tested_for_sign(&mut self, mask: Term) -> Option<Term> {
        let (instruction, [zero, tested]) = self.maker(mask)?;
        let is_test = instruction.opcode == by_element(mask.ty, GREATER)
            && splat_constant(self, self.term(zero)) == Some(0);
        is_test.then(|| self.rebuild.bitcast(mask.ty, self.rebuild.term(tested)))
    }

    pub(super) fn blend(&mut self, mask: Term, if_true: Term, if_false: Term) -> Term {
        let ty = if_true.ty;
        if let Some(plain) = self.without_not(mask) {
            return self.blend(plain, if_false, if_true);
        }
        if let Some(lanes) = constant_lanes(self.builder.graph, mask.value()) {
            let source =
                |lane: i32| if lanes[lane as usize] == Some(0) { lanes.len() as i32 } else { 0 };
            return self.pick(if_true, if_false, ty.lanes(), |lane| lane + source(lane));
        }
        if let Some(extreme) = self.float_extreme(mask, if_true, if_false) {
            return extreme;
        }
        // The lanes that are not chosen may be poison, so no generic node may combine them.
        let [and, and_not, or] = if ty.element().is_float() || !super::has_integers(self.x64, ty) {
            [op::ANDPS, op::ANDNPS, op::ORPS]
        } else {
            [op::PAND, op::PANDN, op::POR]
        };
        let is_all = |term: Term, bits: u64| {
            let lanes = constant_lanes(self.builder.graph, term.value());
            lanes.is_some_and(|lanes| lanes.iter().flatten().all(|&lane| lane == bits))
        };
        if is_all(if_false, 0) {
            self.apply(and, if_true, mask)
        } else if is_all(if_true, 0) {
            self.instruction(and_not, ty, &[mask, if_false], 0)
        } else if is_all(if_true, ty.mask()) {
            self.apply(or, if_false, mask)
        } else if self.can_use(Features::AVX) {
            let opcode =
                by_element(ty, [op::VPBLENDVB, op::VPBLENDVB, op::VBLENDVPS, op::VBLENDVPD]);
            let signs = self.tested_for_sign(mask).filter(|_| ty.element_bits() != 16);
            self.instruction(opcode, ty, &[if_false, if_true, signs.unwrap_or(mask)], 0)
        } else {
            let chosen = self.apply(and, if_true, mask);
            let others = self.instruction(and_not, ty, &[mask, if_false], 0);
            self.apply(or, chosen, others)
        }
    }

    /// `minps` gives its first operand if that is less, and else its second; `maxps` likewise.
    fn float_extreme(&mut self, mask: Term, if_true: Term, if_false: Term) -> Option<Term> {
        let (instruction, [less, more]) =
            self.maker(mask).filter(|(made, _)| made.immediate == LESS)?;
        let (minimum, maximum) = match (instruction.opcode, if_true.ty.element()) {
            (op::CMPPS, Type::F32) => (op::MINPS, op::MAXPS),
            (op::CMPPD, Type::F64) => (op::MINPD, op::MAXPD),
            _ => return None,
        };
        let choices = [if_true, if_false].map(|term| self.bits_of(term));
        let opcode = (choices == [less, more])
            .then_some(minimum)
            .or((choices == [more, less]).then_some(maximum))?;
        Some(self.apply(opcode, if_true, if_false))
    }
}
