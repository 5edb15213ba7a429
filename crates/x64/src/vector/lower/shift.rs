//! Shifts: by a constant, by one amount for all lanes, and lane by lane.

use sedge_codegen::legalize::Term;
use sedge_codegen::legalize::vector::{constant_lanes, splat_constant, splat_source};
use sedge_codegen::mir::Opcode;
use sedge_dag::{IntCondition, Op, Type};

use super::Lower;
use crate::{Features, op};

/// The rows that shift lanes of `element`: by an immediate, and by a register's low qword.
fn rows(op: Op, element: Type) -> Option<(Opcode, Opcode)> {
    Some(match (op, element) {
        (Op::Shl, Type::I16) => (op::PSLLW_IMM, op::PSLLW),
        (Op::Shl, Type::I32) => (op::PSLLD_IMM, op::PSLLD),
        (Op::Shl, Type::I64) => (op::PSLLQ_IMM, op::PSLLQ),
        (Op::LShr, Type::I16) => (op::PSRLW_IMM, op::PSRLW),
        (Op::LShr, Type::I32) => (op::PSRLD_IMM, op::PSRLD),
        (Op::LShr, Type::I64) => (op::PSRLQ_IMM, op::PSRLQ),
        (Op::AShr, Type::I16) => (op::PSRAW_IMM, op::PSRAW),
        (Op::AShr, Type::I32) => (op::PSRAD_IMM, op::PSRAD),
        _ => return None,
    })
}

impl Lower<'_, '_> {
    pub(super) fn shift_by(&mut self, op: Op, a: Term, amounts: Term) -> Term {
        let op = if op == Op::AShr && self.facts(a).is_non_negative() { Op::LShr } else { op };
        if let Some(amount) = splat_constant(self, amounts) {
            return self.shift_by_constant(op, a, amount);
        }
        if op == Op::AShr && rows(op, a.ty.element()).is_none() {
            return self.shift_signed(a, amounts);
        }
        match self.uniform_amount(amounts) {
            Some(count) => self.shift_uniformly(op, a, amounts, count),
            None => self.shift_each(op, a, amounts),
        }
    }

    fn shift_by_constant(&mut self, op: Op, a: Term, amount: u64) -> Term {
        let (ty, bits) = (a.ty, u64::from(a.ty.element_bits()));
        let amount = amount.min(bits - 1);
        if amount == 0 || op == Op::AShr && self.facts(a).fits_signed(1) {
            return a;
        }
        if op == Op::Shl && amount == 1 {
            return self.apply(
                super::by_element(ty, [op::PADDB, op::PADDW, op::PADDD, op::PADDQ]),
                a,
                a,
            );
        }
        if let Some((by_immediate, _)) = rows(op, ty.element()) {
            return self.instruction(by_immediate, ty, &[a], amount as u8);
        }
        match (op, bits) {
            (Op::AShr, _) if amount == bits - 1 => {
                let zero = self.zero(ty);
                self.greater(zero, a)
            }
            (Op::AShr, 64) => {
                // The upper dword is a shift of itself; the lower, of the qword or the upper dword.
                let upper = self.instruction(op::PSRAD_IMM, ty, &[a], amount.min(31) as u8);
                let (row, by, from) = if amount < 32 {
                    (op::PSRLQ_IMM, amount, 0)
                } else {
                    (op::PSRAD_IMM, amount - 32, 1)
                };
                let lower = if by == 0 { a } else { self.instruction(row, ty, &[a], by as u8) };
                self.pick_dwords(lower, upper, |lane, count| {
                    lane + if lane % 2 == 0 { from } else { count }
                })
            }
            (Op::AShr, _) => {
                let amounts = self.int(ty, amount);
                self.shift_signed(a, amounts)
            }
            _ => {
                let (row, kept) = if op == Op::Shl {
                    (op::PSLLW_IMM, 0xff << amount)
                } else {
                    (op::PSRLW_IMM, 0xff >> amount)
                };
                let words = self.instruction(row, ty, &[a], amount as u8);
                self.binary_const(Op::And, words, kept)
            }
        }
    }

    /// An arithmetic shift, as a logical one whose result is then sign-extended.
    fn shift_signed(&mut self, a: Term, amounts: Term) -> Term {
        let sign = self.single_bit(a.ty, a.ty.element_bits() - 1);
        let [shifted, sign] = [a, sign].map(|term| self.binary(Op::LShr, term, amounts));
        let flipped = self.binary(Op::Xor, shifted, sign);
        self.binary(Op::Sub, flipped, sign)
    }

    /// The register whose low qword is the amount, if that is the same in every lane.
    fn uniform_amount(&mut self, amounts: Term) -> Option<Term> {
        let graph = &self.builder.graph;
        if let Some(scalar) = splat_source(graph, amounts.value()) {
            let scalar = self.term(scalar);
            let (count, zero) = (self.resize(Op::ZExt, Type::I32, scalar), self.zero(Type::I32));
            return Some(self.emit(Op::BuildVector, Type::I32.by(4), &[count, zero, zero, zero]));
        }
        let node = Some(&graph[amounts.value()]).filter(|node| node.op == Op::Shuffle)?;
        let mut defined = graph.shuffle_mask(node).iter().zip(0..).filter(|(pick, _)| **pick >= 0);
        let (first, lane) = defined.next()?;
        defined.all(|(pick, _)| pick == first).then(|| self.amount_in_lane(amounts, lane))
    }

    fn amount_in_lane(&mut self, amounts: Term, lane: i32) -> Term {
        let (zero, per_qword) = (self.zero(amounts.ty), 64 / amounts.ty.element_bits());
        self.pick(amounts, zero, 2 * per_qword, |at| match at {
            0 => lane,
            _ if at < per_qword as i32 => amounts.ty.lanes() as i32,
            _ => -1,
        })
    }

    fn shift_uniformly(&mut self, op: Op, a: Term, amounts: Term, count: Term) -> Term {
        if let Some((_, by_register)) = rows(op, a.ty.element()) {
            return self.apply(by_register, a, count);
        }
        // Bytes are shifted as words. The same shift of ones shows which bits stay in their byte.
        let (row, ones) = if op == Op::Shl { (op::PSLLW, 0xffff) } else { (op::PSRLW, 0x00ff) };
        let ones = self.int(super::viewed_as(amounts.ty, Type::I16), ones);
        let kept = self.instruction(row, a.ty, &[ones, count], 0);
        let kept = self.pick(kept, kept, a.ty.lanes(), |_| 0);
        let words = self.apply(row, a, count);
        self.binary(Op::And, words, kept)
    }

    fn shift_each(&mut self, op: Op, a: Term, amounts: Term) -> Term {
        let (ty, bits) = (a.ty, a.ty.element_bits());
        if self.can_use(Features::AVX2) && bits >= 32 {
            let row = match (op, bits) {
                (Op::Shl, 32) => op::VPSLLVD,
                (Op::Shl, _) => op::VPSLLVQ,
                (Op::LShr, 32) => op::VPSRLVD,
                (Op::LShr, _) => op::VPSRLVQ,
                _ => op::VPSRAVD,
            };
            return self.apply(row, a, amounts);
        }
        let constants = constant_lanes(self.builder.graph, amounts.value());
        let amount =
            |lane: usize| constants.as_ref().map(|all| all[lane].unwrap_or(0) % u64::from(bits));
        match (op, bits) {
            (Op::Shl, ..=32) if constants.is_some() => {
                let factors = self.literal(ty, |lane| 1 << amount(lane).unwrap_or(0));
                self.multiply(a, factors)
            }
            (Op::LShr, 16) if constants.is_some() => {
                let factors = self.literal(ty, |lane| 0x1_0000 >> amount(lane).unwrap_or(0));
                let shifted = self.binary(Op::UMulHigh, a, factors);
                let stays = |lane: i32| i32::from(amount(lane as usize) == Some(0));
                self.pick(shifted, a, ty.lanes(), |lane| lane + stays(lane) * ty.lanes() as i32)
            }
            (_, 32 | 64) => {
                let copies = (0..ty.lanes() as usize).map(|lane| match amount(lane) {
                    Some(amount) => self.shift_by_constant(op, a, amount),
                    None => {
                        let count = self.amount_in_lane(amounts, lane as i32);
                        self.shift_uniformly(op, a, amounts, count)
                    }
                });
                let copies: smallvec::SmallVec<[Term; 4]> = copies.collect();
                self.diagonal(&copies)
            }
            (_, 16) if self.can_use(Features::AVX2) => {
                let dwords = ty.with_element(Type::I32);
                let a = self.convert(if op == Op::AShr { Op::SExt } else { Op::ZExt }, dwords, a);
                let amounts = self.convert(Op::ZExt, dwords, amounts);
                let shifted = self.binary(op, a, amounts);
                self.convert(Op::Trunc, ty, shifted)
            }
            _ => (0..bits.ilog2()).fold(a, |a, bit| {
                let raised = self.shift(Op::Shl, amounts, bits - 1 - bit);
                let is_set = self.icmp_const(IntCondition::Slt, raised, 0);
                let shifted = self.shift(op, a, 1 << bit);
                self.select(is_set, shifted, a)
            }),
        }
    }

    /// The register that has each lane from the one of `copies` with its number.
    fn diagonal(&mut self, copies: &[Term]) -> Term {
        match *copies {
            [a, b] => self.pick(a, b, 2, |lane| 3 * lane),
            _ => {
                let low = self.pick(copies[0], copies[1], 4, |lane| [0, -1, 5, -1][lane as usize]);
                let high = self.pick(copies[2], copies[3], 4, |lane| [2, -1, 7, -1][lane as usize]);
                self.pick(low, high, 4, |lane| 2 * lane)
            }
        }
    }
}
