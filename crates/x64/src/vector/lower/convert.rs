//! Extensions, truncations, and conversions between integers and floats.

use sedge_codegen::legalize::vector::{concatenate, splat_constant};
use sedge_codegen::legalize::{Operation, Term, Terms};
use sedge_codegen::mir::Opcode;
use sedge_dag::{Facts, Op, Type};

use super::{Lower, has_integers, viewed_as};
use crate::vector::node::Instruction;
use crate::{Features, op};

/// The immediate of `vcvtps2ph` that rounds in the current mode.
const CURRENT_ROUNDING: u8 = 4;

/// The row that extends lanes of `from` bytes to `to`.
pub(in crate::vector) fn extension_row(is_signed: bool, from: u32, to: u32) -> Opcode {
    let (zero, sign) = match (from, to) {
        (1, 2) => (op::PMOVZXBW, op::PMOVSXBW),
        (1, 4) => (op::PMOVZXBD, op::PMOVSXBD),
        (1, _) => (op::PMOVZXBQ, op::PMOVSXBQ),
        (2, 4) => (op::PMOVZXWD, op::PMOVSXWD),
        (2, _) => (op::PMOVZXWQ, op::PMOVSXWQ),
        _ => (op::PMOVZXDQ, op::PMOVSXDQ),
    };
    if is_signed { sign } else { zero }
}

/// The small register with the elements of `ty`.
fn small(ty: Type) -> Type {
    ty.by(128 / ty.element_bits())
}

impl Lower<'_, '_> {
    pub(super) fn widen(
        &mut self,
        conversion: &Operation<'_>,
        source: Term,
        first: u32,
        to: Type,
    ) -> Option<Term> {
        let row = match (conversion.op, conversion.operand_type().element(), to.element()) {
            (op @ (Op::ZExt | Op::SExt | Op::AnyExt), ..) => {
                return Some(self.extend(op, source, first, to));
            }
            (Op::FExt, Type::BF16, Type::F32) => {
                let bits = self.extend(Op::AnyExt, source, first, to.as_int());
                let bits = self.shift(Op::Shl, bits, 16);
                return Some(self.bitcast(to, bits));
            }
            (Op::UToF, Type::I32, Type::F64) => {
                // The integer becomes the low bits of two to the 52, which is then taken away.
                let (bits, power) = (
                    self.extend(Op::ZExt, source, first, to.as_int()),
                    self.float(to, (1023 + 52) << 52),
                );
                let biased = self.instruction(op::ORPS, to, &[bits, power], 0);
                return Some(self.binary(Op::FSub, biased, power));
            }
            (Op::FExt, Type::F16, Type::F32) if self.can_use(Features::F16C) => op::VCVTPH2PS,
            (Op::FExt, Type::F32, Type::F64) => op::CVTPS2PD,
            (Op::SToF, Type::I32, Type::F64) => op::CVTDQ2PD,
            _ => return None,
        };
        let front = self.front(source, first, to.lanes());
        Some(self.instruction(row, to, &[front], 0))
    }

    /// The small register that starts with `count` lanes of `source`, from `first` on.
    fn front(&mut self, mut source: Term, first: u32, count: u32) -> Term {
        let lanes = small(source.ty).lanes();
        if source.ty.lanes() > lanes {
            source = self.halves(source)[(first / lanes) as usize];
        }
        self.pick(source, source, lanes, |lane| {
            if lane < count as i32 { lane + (first % lanes) as i32 } else { -1 }
        })
    }

    fn extend(&mut self, op: Op, source: Term, first: u32, to: Type) -> Term {
        if !has_integers(self.x64, to) {
            let half = small(to);
            let [low, high] =
                [first, first + half.lanes()].map(|first| self.extend(op, source, first, half));
            return concatenate(self, low, high);
        }
        let (from, facts) = (source.ty.element(), self.facts(source));
        let op = if facts.is_non_negative() { Op::ZExt } else { op };
        let is_one_unpack = first > 0
            && source.ty.bits() == 128
            && to == viewed_as(source.ty, Type::int(2 * from.bits()));
        if self.can_use(Features::SSE4_1) && !(is_one_unpack && op != Op::SExt) {
            let front = self.front(source, first, to.lanes());
            let row = extension_row(op == Op::SExt, from.bytes(), to.element().bytes());
            return self.instruction(row, to, &[front], 0);
        }
        let needs_signs = op == Op::SExt && !facts.fits_signed(1);
        if needs_signs && to.element() == Type::I64 {
            let dwords = if from == Type::I32 {
                source
            } else {
                self.extend(op, source, first & !3, Type::I32.by(4))
            };
            let zero = self.zero(dwords.ty);
            let signs = self.greater(zero, dwords);
            return self.interleave(dwords, signs, first & 2 != 0);
        }
        let mut lanes = source;
        while lanes.ty != to {
            let filler = if op == Op::ZExt { self.zero(lanes.ty) } else { lanes };
            lanes = self.interleave(lanes, filler, first & (lanes.ty.lanes() / 2) != 0);
        }
        self.shift(Op::AShr, lanes, if needs_signs { to.element_bits() - from.bits() } else { 0 })
    }

    /// Lanes of twice the width, from one half of `low` and of `high`, which are small.
    fn interleave(&mut self, low: Term, high: Term, is_upper: bool) -> Term {
        let rows = if is_upper {
            [op::PUNPCKHBW, op::PUNPCKHWD, op::PUNPCKHDQ, op::PUNPCKHQDQ]
        } else {
            [op::PUNPCKLBW, op::PUNPCKLWD, op::PUNPCKLDQ, op::PUNPCKLQDQ]
        };
        let ty = viewed_as(low.ty, Type::int(2 * low.ty.element_bits()));
        self.instruction(super::by_element(low.ty, rows), ty, &[low, high], 0)
    }

    pub(super) fn narrow(
        &mut self,
        conversion: &Operation<'_>,
        sources: &[Term],
        to: Type,
    ) -> Option<Term> {
        let (row, immediate) =
            match (conversion.op, sources[0].ty.element(), conversion.ty.element()) {
                (Op::Trunc, ..) => return Some(self.truncate(sources, to)),
                (Op::FNarrow, Type::F64, Type::F32) => (op::CVTPD2PS, 0),
                (Op::FNarrow, Type::F32, Type::F16) if self.can_use(Features::F16C) => {
                    (op::VCVTPS2PH, CURRENT_ROUNDING)
                }
                (Op::FToS, Type::F64, Type::I32) => (op::CVTTPD2DQ, 0),
                _ => return None,
            };
        let [low, high] = [0, sources.len() - 1]
            .map(|index| self.instruction(row, small(to), &[sources[index]], immediate));
        let (count, stride) = (sources[0].ty.lanes() as i32, low.ty.lanes() as i32);
        let filled = count * sources.len() as i32;
        Some(self.pick(low, high, to.lanes(), |lane| {
            if lane < filled { lane / count * stride + lane % count } else { -1 }
        }))
    }

    fn truncate(&mut self, sources: &[Term], to: Type) -> Term {
        if !has_integers(self.x64, to) {
            let groups = sources.chunks((small(to).lanes() / sources[0].ty.lanes()) as usize);
            let halves: Terms = groups.map(|group| self.truncate(group, small(to))).collect();
            let (low, high) = (halves[0], halves[halves.len() - 1]);
            return concatenate(self, low, high);
        }
        let (from, bits) = (sources[0].ty, to.element_bits());
        let is_one_shuffle =
            sources.len() == 1 && from.bits() == 128 && self.can_use(Features::SSSE3);
        let is_plain = is_one_shuffle && self.as_limit(sources[0]).is_none();
        if is_plain || from.element() == Type::I64 && (is_one_shuffle || bits == 32) {
            return self.low_parts(sources, to);
        }
        let packs_unsigned = bits == 8 || self.can_use(Features::SSE4_1);
        for (least, greatest) in
            [(0, to.mask() as i64), (!(to.mask() as i64 >> 1), to.mask() as i64 >> 1)]
        {
            let unclamped =
                sources.iter().map(|&source| self.before_clamping(source, least, greatest));
            let unclamped: Option<Terms> = unclamped.collect();
            let can_pack = from.element() != Type::I64 && (least < 0 || packs_unsigned);
            if let Some(registers) = unclamped.filter(|_| can_pack) {
                return self.pack_all(registers, to, least < 0);
            }
        }
        let mut facts =
            sources.iter().fold(self.facts(sources[0]), |all, &term| all.either(self.facts(term)));
        let mut registers = Terms::from_slice(sources);
        if from.element() == Type::I64 {
            let dwords = viewed_as(if sources.len() > 1 { from } else { to }, Type::I32);
            registers = sources.chunks(2).map(|pair| self.low_parts(pair, dwords)).collect();
        }
        // Packing saturates, so the lanes must first be made to fit.
        if !(facts.fits_signed(bits) || packs_unsigned && facts.fits_unsigned(bits)) {
            for register in &mut registers {
                *register = if packs_unsigned {
                    self.binary_const(Op::And, *register, to.mask() as i64)
                } else {
                    let raised = self.shift(Op::Shl, *register, 16);
                    self.shift(Op::AShr, raised, 16)
                };
            }
            facts = if packs_unsigned {
                Facts::zero_extended(from, bits)
            } else {
                Facts::sign_extended(from, bits)
            };
        }
        self.pack_all(registers, to, facts.fits_signed(bits))
    }

    /// Lanes that give `term` when they are clamped to these signed bounds.
    fn before_clamping(&mut self, mut term: Term, least: i64, greatest: i64) -> Option<Term> {
        let (lowest, highest) = self.facts(term).signed_bounds();
        let mut is_within = [lowest >= least, highest <= greatest];
        for _ in 0..2 {
            let Some((is_minimum, inner, bound)) = self.as_limit(term) else { break };
            if bound != if is_minimum { greatest } else { least } {
                break;
            }
            (term, is_within[usize::from(is_minimum)]) = (inner, true);
            let (lowest, highest) = self.facts(term).signed_bounds();
            is_within = [is_within[0] || lowest >= least, is_within[1] || highest <= greatest];
        }
        (is_within == [true; 2]).then_some(term)
    }

    /// If `term` is the signed minimum or maximum of some lanes and a constant: which, and those.
    fn as_limit(&mut self, term: Term) -> Option<(bool, Term, i64)> {
        let node = self.builder.graph[term.value()];
        let is_minimum = match (node.op, Instruction::of(&node).map(|made| made.opcode)) {
            (Op::SMin, _) | (_, Some(op::PMINSW | op::PMINSD)) => true,
            (Op::SMax, _) | (_, Some(op::PMAXSW | op::PMAXSD)) => false,
            (Op::UMin, _) if self.builder.facts(node.operand(0)).is_non_negative() => true,
            _ => return None,
        };
        let [inner, bound] = [0, 1].map(|index| self.term(node.operand(index)));
        let bound = term.ty.sign_extend(splat_constant(self, bound)?);
        Some((is_minimum, self.bitcast(term.ty, inner), bound))
    }

    /// The signed lanes of `registers`, saturated to the signed or unsigned elements of `to`.
    fn pack_all(&mut self, mut registers: Terms, to: Type, is_signed: bool) -> Term {
        if registers[0].ty.bits() > to.bits() {
            registers = registers.iter().flat_map(|&register| self.halves(register)).collect();
        }
        while registers[0].ty != to {
            let is_signed = is_signed || registers[0].ty.element_bits() > 2 * to.element_bits();
            registers = registers
                .chunks(2)
                .map(|pair| self.pack(is_signed, pair[0], pair[pair.len() - 1]))
                .collect();
        }
        registers[0]
    }

    /// The lowest part of each lane of one or two `sources`.
    fn low_parts(&mut self, sources: &[Term], to: Type) -> Term {
        let [low, high] =
            [0, sources.len() - 1].map(|index| self.view(sources[index], to.element()));
        let stride = (sources[0].ty.element_bits() / to.element_bits()) as i32;
        let filled = sources.len() as i32 * sources[0].ty.lanes() as i32;
        self.pick(low, high, to.lanes(), |lane| if lane < filled { lane * stride } else { -1 })
    }

    /// The lanes of `low` and then of `high`, saturated to half their width.
    fn pack(&mut self, is_signed: bool, low: Term, high: Term) -> Term {
        let ty = viewed_as(low.ty, Type::int(low.ty.element_bits() / 2));
        let row = match (ty.element(), is_signed) {
            (Type::I8, true) => op::PACKSSWB,
            (Type::I8, false) => op::PACKUSWB,
            (_, true) => op::PACKSSDW,
            (_, false) => op::PACKUSDW,
        };
        let packed = self.instruction(row, ty, &[low, high], 0);
        if ty.bits() == 128 {
            packed
        } else {
            self.instruction(op::VPERMQ, ty, &[packed], 0b11_01_10_00)
        }
    }

    /// Between singles and unsigned dwords, through the signed conversions.
    pub(super) fn convert_unsigned(&mut self, ty: Type, a: Term) -> Option<Term> {
        let power_of_two = |exponent: u128| (127 + exponent) << 23;
        match ty.element() {
            Type::F32 => {
                let words = [self.binary_const(Op::And, a, 0xffff), self.shift(Op::LShr, a, 16)];
                let [low, high] = words.map(|word| self.convert(Op::SToF, ty, word));
                let scale = self.float(ty, power_of_two(16));
                let high = self.binary(Op::FMul, high, scale);
                Some(self.binary(Op::FAdd, high, low))
            }
            Type::I32 => {
                // A number too large for `cvttps2dq` gives just the top bit.
                let limit = self.float(a.ty, power_of_two(31));
                let reduced = self.binary(Op::FSub, a, limit);
                let [small, large] =
                    [a, reduced].map(|term| self.instruction(op::CVTTPS2DQ, ty, &[term], 0));
                let is_large = self.sign_mask(small);
                let rest = self.binary(Op::And, large, is_large);
                Some(self.binary(Op::Or, small, rest))
            }
            _ => None,
        }
    }
}
