//! The vector operations that take more than one instruction, or whose instruction depends on
//! their operands. Each becomes legal nodes, among them [`Instruction`]s, while legalizing.

mod arithmetic;
mod compare;
mod convert;
mod shift;

use std::ops::{Deref, DerefMut};

pub(super) use convert::extension_row;
use sedge_codegen::legalize::vector::{self, Summand, VectorLowering};
use sedge_codegen::legalize::{Operation, Rebuild, Term};
use sedge_codegen::mir::Opcode;
use sedge_dag::{Facts, Op, Type, Value};
use smallvec::SmallVec;

use super::legality::{self, has_integers};
use super::node::Instruction;
use crate::{Features, X64, op};

impl VectorLowering for X64 {
    fn vector_widths(&self) -> Option<(u32, u32)> {
        legality::widths(self)
    }

    fn lanewise(&self, rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
        let is_float_work = operation.operand_type().element().is_float()
            || operation.op == Op::Select && operation.ty.element_bits() >= 32;
        if !is_float_work && !has_integers(self, operation.ty) {
            return vector::by_halves(rebuild, operation);
        }
        let mut lower = Lower { rebuild, x64: self };
        match (operation.op, operation.operands) {
            (Op::Icmp, &[a, b]) => Some(lower.compare_ints(operation.int_condition(), a, b)),
            (Op::Fcmp, &[a, b]) => Some(lower.compare_floats(operation.float_condition(), a, b)),
            (Op::Select, &[mask, if_true, if_false]) => Some(lower.blend(mask, if_true, if_false)),
            (op @ (Op::Shl | Op::LShr | Op::AShr), &[a, amounts]) => {
                Some(lower.shift_by(op, a, amounts))
            }
            (Op::UToF | Op::FToU, &[a]) => lower.convert_unsigned(operation.ty, a),
            _ => lower.arithmetic(operation),
        }
    }

    fn widen_lanes(
        &self,
        rebuild: &mut Rebuild<'_>,
        conversion: &Operation<'_>,
        source: Term,
        first: u32,
        to: Type,
    ) -> Option<Term> {
        Lower { rebuild, x64: self }.widen(conversion, source, first, to)
    }

    fn narrow_lanes(
        &self,
        rebuild: &mut Rebuild<'_>,
        conversion: &Operation<'_>,
        sources: &[Term],
        to: Type,
    ) -> Option<Term> {
        Lower { rebuild, x64: self }.narrow(conversion, sources, to)
    }

    fn partial_sums(
        &self,
        rebuild: &mut Rebuild<'_>,
        summand: Summand,
        [a, b]: [Term; 2],
        count: u32,
    ) -> Option<Term> {
        has_integers(self, a.ty)
            .then(|| Lower { rebuild, x64: self }.partial_sums(summand, a, b, count))
    }

    fn top_bits(&self, rebuild: &mut Rebuild<'_>, register: Term) -> Term {
        Lower { rebuild, x64: self }.top_bits(register)
    }
}

/// The graph in the making, with the means to add this target's vector instructions. Every term
/// here is one register.
struct Lower<'r, 'a> {
    rebuild: &'r mut Rebuild<'a>,
    x64: &'r X64,
}

impl<'a> Deref for Lower<'_, 'a> {
    type Target = Rebuild<'a>;

    fn deref(&self) -> &Self::Target {
        self.rebuild
    }
}

impl DerefMut for Lower<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.rebuild
    }
}

/// The vector of `element`s that is as wide as `ty`.
fn viewed_as(ty: Type, element: Type) -> Type {
    element.by(ty.bits() / element.element_bits())
}

/// [`by_size`](super::by_size) for the elements of `ty`.
fn by_element(ty: Type, rows: [Opcode; 4]) -> Opcode {
    super::by_size(ty.element().bytes() as u8, rows)
}

impl Lower<'_, '_> {
    fn can_use(&self, features: Features) -> bool {
        self.x64.has(features)
    }

    fn facts(&self, term: Term) -> Facts {
        self.builder.facts(term.value())
    }

    /// The value whose bits `term` is.
    fn bits_of(&self, term: Term) -> Value {
        let node = &self.builder.graph[term.value()];
        if node.op == Op::Bitcast && self.builder.ty(node.operand(0)).is_vector() {
            node.operand(0)
        } else {
            term.value()
        }
    }

    /// An instruction as wide as the widest of its result and operands.
    fn instruction(&mut self, opcode: Opcode, ty: Type, operands: &[Term], immediate: u8) -> Term {
        let width = operands.iter().fold(ty.bytes(), |width, term| width.max(term.ty.bytes()));
        let values: SmallVec<[Value; 3]> =
            operands.iter().map(|&term| self.bits_of(term)).collect();
        let detail = Instruction { opcode, width: width as u8, immediate }.detail();
        let node = self.builder.node(Op::Target, ty, &values).with_detail(detail);
        Term::legal(ty, self.builder.add(node))
    }

    /// An instruction on two operands, whose result has the type of the first.
    fn apply(&mut self, opcode: Opcode, a: Term, b: Term) -> Term {
        self.instruction(opcode, a.ty, &[a, b], 0)
    }

    /// The instruction that made `term`, and its first two operands.
    fn maker(&self, term: Term) -> Option<(Instruction, [Value; 2])> {
        let value = self.bits_of(term);
        let instruction = Instruction::of(&self.builder.graph[value])?;
        Some((instruction, *self.builder.graph.operands(value).first_chunk()?))
    }

    /// The same bits, as a vector of `element`s.
    fn view(&mut self, term: Term, element: Type) -> Term {
        self.bitcast(viewed_as(term.ty, element), term)
    }

    /// The `count` lanes of `a` and `b` that `pick` names, or -1 for any.
    fn pick(&mut self, a: Term, b: Term, count: u32, pick: impl Fn(i32) -> i32) -> Term {
        let mask: SmallVec<[i32; 32]> = (0..count as i32).map(pick).collect();
        vector::shuffle(self, a, b, &mask)
    }

    /// [`Lower::pick`] among the dwords of `a` and `b`, for a result of their type.
    fn pick_dwords(&mut self, a: Term, b: Term, pick: impl Fn(i32, i32) -> i32) -> Term {
        let (first, second) = (self.view(a, Type::I32), self.view(b, Type::I32));
        let count = first.ty.lanes();
        let picked = self.pick(first, second, count, |lane| pick(lane, count as i32));
        self.bitcast(a.ty, picked)
    }

    /// The constant integers that `lane` gives for each index.
    fn literal(&mut self, ty: Type, lane: impl Fn(usize) -> u64) -> Term {
        let lanes: SmallVec<[Term; 32]> =
            (0..ty.lanes() as usize).map(|at| self.int(ty.element(), lane(at))).collect();
        self.emit(Op::BuildVector, ty, &lanes)
    }

    fn halves(&mut self, register: Term) -> [Term; 2] {
        [0, 1].map(|which| vector::half(self, register, which))
    }

    fn top_bits(&mut self, register: Term) -> Term {
        let (ty, all) = (register.ty, (1i64 << register.ty.lanes()) - 1);
        if let Some(plain) = self.without_not(register) {
            let bits = self.top_bits(plain);
            return self.binary_const(Op::Xor, bits, all);
        }
        let register = self.tested_for_sign(register).unwrap_or(register);
        let bits = match ty.element_bits() {
            16 => {
                let [low, high] = if ty.bits() == 256 {
                    self.halves(register)
                } else {
                    [register, self.zero(ty)]
                };
                let bytes = self.apply(op::PACKSSWB, low, high);
                self.instruction(op::PMOVMSKB, Type::I32, &[bytes], 0)
            }
            8 if !has_integers(self.x64, ty) => {
                let [low, high] = self.halves(register).map(|half| self.top_bits(half));
                let high = self.shift(Op::Shl, high, 16);
                self.binary(Op::Or, low, high)
            }
            8 => self.instruction(op::PMOVMSKB, Type::I32, &[register], 0),
            32 => self.instruction(op::MOVMSKPS, Type::I32, &[register], 0),
            _ => self.instruction(op::MOVMSKPD, Type::I32, &[register], 0),
        };
        self.builder.deduce(bits.value(), Facts::zero_extended(Type::I32, ty.lanes()));
        bits
    }
}
