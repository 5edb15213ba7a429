//! Multiplication, and the other arithmetic that has a shorter way than the shared expansion.

use sedge_codegen::legalize::vector::{Summand, splat_constant};
use sedge_codegen::legalize::{Operation, Term};
use sedge_codegen::mir::Opcode;
use sedge_dag::{Op, Type};

use super::{Lower, viewed_as};
use crate::{Features, op};

impl Lower<'_, '_> {
    pub(super) fn arithmetic(&mut self, operation: &Operation<'_>) -> Option<Term> {
        let (op, ty) = (operation.op, operation.ty);
        Some(match (op, operation.operands) {
            (Op::Mul, &[a, b]) => self.multiply(a, b),
            (Op::UMulHigh | Op::SMulHigh, &[a, b]) if ty.element() == Type::I32 => {
                self.high_dwords(op, a, b)
            }
            (Op::SMin | Op::SMax | Op::UMin | Op::UMax, &[a, b]) => self.extreme(op, a, b)?,
            (Op::USubSat, &[a, b]) if self.has(Op::UMax, ty) => {
                let larger = self.binary(Op::UMax, a, b);
                self.binary(Op::Sub, larger, b)
            }
            (Op::UAddSat, &[a, b]) if self.has(Op::UMin, ty) => {
                let room = self.not(b);
                let fitting = self.binary(Op::UMin, a, room);
                self.binary(Op::Add, fitting, b)
            }
            (Op::Abs, &[a]) if ty.element_bits() <= 16 => {
                let negated = self.negate(a);
                self.apply(
                    if ty.element() == Type::I8 { op::PMINUB } else { op::PMAXSW },
                    negated,
                    a,
                )
            }
            (Op::Ctpop, &[a]) if ty.element() != Type::I8 || self.can_use(Features::SSSE3) => {
                self.count_ones(a)
            }
            _ => return None,
        })
    }

    pub(super) fn partial_sums(&mut self, summand: Summand, a: Term, b: Term, count: u32) -> Term {
        let ty = viewed_as(a.ty, Type::I32);
        let a = self.first_lanes(a, count);
        match summand {
            Summand::Product => self.instruction(op::PMADDWD, ty, &[a, b], 0),
            Summand::Distance => {
                let b = self.first_lanes(b, count);
                self.instruction(op::PSADBW, ty, &[a, b], 0)
            }
        }
    }

    /// `register` with zeros after its first `count` lanes.
    fn first_lanes(&mut self, register: Term, count: u32) -> Term {
        if count == register.ty.lanes() {
            return register;
        }
        if let Some(cleared) = self.load_over_zeros(register, count * register.ty.element_bits()) {
            return cleared;
        }
        let ones = register.ty.mask();
        let kept = self.literal(register.ty, |lane| if lane < count as usize { ones } else { 0 });
        self.apply(op::PAND, register, kept)
    }

    /// If the first `bits` of `register` are one load, that load, which clears the rest for free.
    fn load_over_zeros(&mut self, register: Term, bits: u32) -> Option<Term> {
        let element = [Type::F32, Type::F64].into_iter().find(|ty| ty.bits() == bits)?;
        let viewed = self.view(register, element);
        let first = self.extract(viewed, 0);
        if self.builder.graph[first.value()].op != Op::Load {
            return None;
        }
        let mut lanes = [self.zero(element); 8];
        lanes[0] = first;
        let built = self.emit(Op::BuildVector, viewed.ty, &lanes[..viewed.ty.lanes() as usize]);
        Some(self.bitcast(register.ty, built))
    }

    pub(super) fn multiply(&mut self, a: Term, b: Term) -> Term {
        if let Some(product) = self.multiply_by_shifts(a, b) {
            return product;
        }
        match a.ty.element() {
            Type::I8 => self.multiply_bytes(a, b),
            Type::I16 => self.apply(op::PMULLW, a, b),
            Type::I32 => self.multiply_dwords(a, b),
            _ => self.multiply_qwords(a, b),
        }
    }

    /// A product with a constant that is next to a power of two.
    fn multiply_by_shifts(&mut self, a: Term, b: Term) -> Option<Term> {
        let factor = splat_constant(self, b).filter(|&factor| factor != a.ty.mask())?;
        if factor.is_power_of_two() {
            return Some(self.shift(Op::Shl, a, factor.ilog2()));
        }
        let ways =
            [(factor.wrapping_sub(1), op::PADDD, op::PADDQ), (factor + 1, op::PSUBD, op::PSUBQ)];
        let (power, of_dwords, of_qwords) = ways.into_iter().find(|way| way.0.is_power_of_two())?;
        let row = match a.ty.element() {
            Type::I32 if !self.facts(a).fits_signed(16) => of_dwords,
            Type::I64 if !self.facts(a).fits_unsigned(32) => of_qwords,
            _ => return None,
        };
        let shifted = self.shift(Op::Shl, a, power.ilog2());
        Some(self.apply(row, shifted, a))
    }

    fn multiply_bytes(&mut self, a: Term, b: Term) -> Term {
        let (x, y) = (self.view(a, Type::I16), self.view(b, Type::I16));
        let even = self.apply(op::PMULLW, x, y);
        let even = self.binary_const(Op::And, even, 0xff);
        let (x, y) = (self.binary_const(Op::And, x, 0xff00), self.shift(Op::LShr, y, 8));
        let odd = self.apply(op::PMULLW, x, y);
        self.instruction(op::POR, a.ty, &[even, odd], 0)
    }

    fn multiply_dwords(&mut self, a: Term, b: Term) -> Term {
        let (x, y) = (self.facts(a), self.facts(b));
        if x.fits_signed(16) && y.fits_signed(16) {
            // `pmaddwd` adds the product of the upper words, so one of those must be zero.
            let b = if x.is_non_negative() || y.is_non_negative() {
                b
            } else {
                self.binary_const(Op::And, b, 0xffff)
            };
            return self.apply(op::PMADDWD, a, b);
        }
        if x.leading_zeros() + y.leading_zeros() >= 48 && x.fits_unsigned(16) && y.fits_unsigned(16)
        {
            return self.apply(op::PMULLW, a, b);
        }
        if self.can_use(Features::SSE4_1) {
            return self.apply(op::PMULLD, a, b);
        }
        if x.fits_unsigned(16) && y.fits_unsigned(16) {
            let [low, high] = [op::PMULLW, op::PMULHUW].map(|row| self.apply(row, a, b));
            let high = self.shift(Op::Shl, high, 16);
            return self.binary(Op::Or, low, high);
        }
        self.dwords_of_products(op::PMULUDQ, a, b, 0)
    }

    /// Dword `which` of the double-width product of each pair of lanes.
    fn dwords_of_products(&mut self, row: Opcode, a: Term, b: Term, which: i32) -> Term {
        let [x, y] = [a, b].map(|term| self.pick_dwords(term, term, |lane, _| lane | 1));
        let (even, odd) = (self.apply(row, a, b), self.apply(row, x, y));
        self.pick_dwords(even, odd, |lane, count| (lane & !1) + which + lane % 2 * count)
    }

    fn high_dwords(&mut self, op: Op, a: Term, b: Term) -> Term {
        if op == Op::SMulHigh && self.can_use(Features::SSE4_1) {
            return self.dwords_of_products(op::PMULDQ, a, b, 1);
        }
        let unsigned = self.dwords_of_products(op::PMULUDQ, a, b, 1);
        if op == Op::UMulHigh {
            return unsigned;
        }
        // Read as unsigned, a negative factor has added the other to the upper half.
        [(a, b), (b, a)].into_iter().fold(unsigned, |product, (factor, other)| {
            let is_negative = self.sign_mask(factor);
            let excess = self.binary(Op::And, other, is_negative);
            self.binary(Op::Sub, product, excess)
        })
    }

    fn multiply_qwords(&mut self, a: Term, b: Term) -> Term {
        let (x, y) = (self.facts(a), self.facts(b));
        let is_unsigned = x.fits_unsigned(32) && y.fits_unsigned(32);
        if !is_unsigned && x.fits_signed(32) && y.fits_signed(32) && self.can_use(Features::SSE4_1)
        {
            return self.apply(op::PMULDQ, a, b);
        }
        let [low_a, low_b] = [a, b].map(|term| self.lower_dwords(term));
        let mut cross = None;
        for (factor, facts, other) in [(a, x, low_b), (b, y, low_a)] {
            if !facts.fits_unsigned(32) {
                let upper = self.shift(Op::LShr, factor, 32);
                let product = self.apply(op::PMULUDQ, upper, other);
                cross = Some(cross.map_or(product, |sum| self.binary(Op::Add, sum, product)));
            }
        }
        let low = self.apply(op::PMULUDQ, low_a, low_b);
        let Some(cross) = cross else { return low };
        let high = self.shift(Op::Shl, cross, 32);
        self.binary(Op::Add, low, high)
    }

    /// `term`, without a mask that only clears its upper dwords.
    fn lower_dwords(&self, term: Term) -> Term {
        let node = &self.builder.graph[term.value()];
        let is_mask = node.op == Op::And
            && splat_constant(self, self.term(node.operand(1))) == Some(0xffff_ffff);
        if is_mask { self.term(node.operand(0)) } else { term }
    }

    /// A minimum or maximum from SSE2's: of unsigned bytes and of signed words.
    fn extreme(&mut self, op: Op, a: Term, b: Term) -> Option<Term> {
        let (facts, is_minimum) =
            (self.facts(a).either(self.facts(b)), matches!(op, Op::SMin | Op::UMin));
        let (of_bytes, of_words) =
            if is_minimum { (op::PMINUB, op::PMINSW) } else { (op::PMAXUB, op::PMAXSW) };
        let is_signed = matches!(op, Op::SMin | Op::SMax);
        match a.ty.element() {
            Type::I8 => facts.is_non_negative().then(|| self.apply(of_bytes, a, b)),
            _ if facts.fits_signed(16) && (is_signed || facts.is_non_negative()) => {
                Some(self.apply(of_words, a, b))
            }
            Type::I16 => {
                let excess = self.binary(Op::USubSat, a, b);
                Some(if is_minimum {
                    self.binary(Op::Sub, a, excess)
                } else {
                    self.binary(Op::Add, excess, b)
                })
            }
            // Selection expands these, so that a truncation can still see a clamp.
            Type::I32 if is_signed || facts.is_non_negative() => {
                Some(self.apply(if is_minimum { op::PMINSD } else { op::PMAXSD }, a, b))
            }
            _ => None,
        }
    }

    fn count_ones(&mut self, a: Term) -> Term {
        let ty = a.ty;
        if ty.element() == Type::I8 {
            let table = self.literal(ty, |nibble| (nibble % 16).count_ones().into());
            let nibbles = [self.binary_const(Op::And, a, 15), self.shift(Op::LShr, a, 4)];
            let [low, high] = nibbles.map(|nibble| self.apply(op::PSHUFB, table, nibble));
            return self.binary(Op::Add, low, high);
        }
        let bytes = self.view(a, Type::I8);
        let counts = self.unary(Op::Ctpop, bytes);
        if ty.element() == Type::I64 {
            let zero = self.zero(ty);
            return self.instruction(op::PSADBW, ty, &[counts, zero], 0);
        }
        let counts = self.view(counts, Type::I16);
        let sums = self.binary_const(Op::Mul, counts, 0x0101);
        let words = self.shift(Op::LShr, sums, 8);
        if ty.element() == Type::I16 {
            return words;
        }
        let ones = self.int(viewed_as(ty, Type::I16), 1);
        self.instruction(op::PMADDWD, ty, &[words, ones], 0)
    }
}
