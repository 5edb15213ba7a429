//! Extensions, truncations, and conversions between integers and floats.

use sedge_codegen::legalize::vector::concatenate;
use sedge_codegen::legalize::{Operation, Term, Terms};
use sedge_codegen::mir::Opcode;
use sedge_dag::{Facts, Op, Type};

use super::{Lower, has_integers, viewed_as};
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
            let (first, second) =
                sources.split_at((small(to).lanes() / sources[0].ty.lanes()) as usize);
            let [low, high] = [first, second].map(|group| self.truncate(group, small(to)));
            return concatenate(self, low, high);
        }
        let (from, bits) = (sources[0].ty, to.element_bits());
        let mut facts =
            sources.iter().fold(self.facts(sources[0]), |all, &term| all.either(self.facts(term)));
        let is_one_shuffle =
            sources.len() == 1 && from.bits() == 128 && self.can_use(Features::SSSE3);
        if is_one_shuffle || from.element() == Type::I64 && bits == 32 {
            return self.low_parts(sources, to);
        }
        let mut registers = Terms::from_slice(sources);
        if from.element() == Type::I64 {
            let dwords = viewed_as(if sources.len() > 1 { from } else { to }, Type::I32);
            registers = sources.chunks(2).map(|pair| self.low_parts(pair, dwords)).collect();
        }
        // Packing saturates, so the lanes must first be made to fit.
        let packs_unsigned = bits == 8 || self.can_use(Features::SSE4_1);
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
        if registers[0].ty.bits() > to.bits() {
            registers = registers.iter().flat_map(|&register| self.halves(register)).collect();
        }
        while registers[0].ty != to {
            let width = registers[0].ty.element_bits() / 2;
            let is_signed = facts.fits_signed(width);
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
