//! Combining the lanes of a vector, by halves.

use sedge_dag::{Flags, IntCondition, Op, Type};

use super::registers::{is_packed, registers};
use super::shuffles::{Picks, shuffle, slice};
use super::{lanes, lanewise, masks};
use crate::legalize::{Operation, Rebuild, Term, Terms};

/// What is computed from each pair of narrow lanes, to be added up.
#[derive(Clone, Copy)]
pub enum Summand {
    /// The absolute difference of unsigned bytes.
    Distance,
    /// The full product of signed 16-bit numbers.
    Product,
}

impl Summand {
    /// The type of the narrow lanes.
    pub fn element(self) -> Type {
        match self {
            Self::Distance => Type::I8,
            Self::Product => Type::I16,
        }
    }
}

/// A `ty`, of four or more `i32`s, whose total is that of `summand` over the lanes of `a` and `b`.
pub(in crate::legalize) fn partial_sums(
    rebuild: &mut Rebuild<'_>,
    summand: Summand,
    ty: Type,
    a: Term,
    b: Term,
) -> Option<Term> {
    if !is_packed(rebuild, a.ty) {
        return None;
    }
    let (target, mut left, mut total) = (rebuild.target, ty.lanes(), None);
    for (a, b) in registers(rebuild, a).into_iter().zip(registers(rebuild, b)) {
        let count = left.min(a.ty.lanes());
        left -= count;
        let sums = target.partial_sums(rebuild, summand, [a, b], count)?;
        total = Some(total.map_or(sums, |total| rebuild.binary(Op::Add, total, sums)));
    }
    let total = total.filter(|total| total.ty.lanes() <= ty.lanes())?;
    let (zero, filled) = (rebuild.zero(total.ty), total.ty.lanes());
    let picks: Picks = (0..ty.lanes())
        .map(|lane| if lane < filled { lane } else { filled + lane % filled } as i32)
        .collect();
    Some(shuffle(rebuild, total, zero, &picks))
}

pub(super) fn reduce(rebuild: &mut Rebuild<'_>, reduction: &Operation<'_>) -> Term {
    let (op, mut vector) = (Op::ALL[reduction.detail as usize], reduction.operands[0]);
    if masks::is_mask(rebuild, vector.ty) {
        return reduce_mask(rebuild, op, vector);
    }
    // A sum that does not wrap in one order may wrap in another.
    let flags = reduction.flags - Flags::NSW - Flags::NUW;
    let combine = |rebuild: &mut Rebuild<'_>, a: Term, b: Term| {
        rebuild.perform(&Operation::new(op, a.ty, &[a, b]).with_flags(flags))
    };
    let mut odd_lanes = Terms::new();
    while vector.ty.lanes() > 1 {
        let (count, half) = (vector.ty.lanes(), vector.ty.lanes() / 2);
        if let Some(total) = at_once(rebuild, op, vector) {
            return odd_lanes.into_iter().fold(total, |total, lane| combine(rebuild, total, lane));
        }
        if count % 2 == 1 {
            odd_lanes.push(lanes::lane(rebuild, vector, count - 1));
        }
        if half == 1
            && is_packed(rebuild, vector.ty)
            && rebuild.has(op, rebuild.layout(vector.ty).part)
        {
            let [low, high] = [0, 1].map(|lane| shuffle(rebuild, vector, vector, &[lane, -1]));
            vector = combine(rebuild, low, high);
            break;
        }
        let [low, high] = [0, half].map(|start| slice(rebuild, vector, start, half));
        vector = combine(rebuild, low, high);
    }
    let first = lanes::lane(rebuild, vector, 0);
    odd_lanes.into_iter().fold(first, |total, lane| combine(rebuild, total, lane))
}

/// What one instruction makes of the lanes of `vector`, if they lie in one register.
fn at_once(rebuild: &mut Rebuild<'_>, op: Op, vector: Term) -> Option<Term> {
    if !is_packed(rebuild, vector.ty) || rebuild.layout(vector.ty).count != 1 {
        return None;
    }
    let (target, register) = (rebuild.target, registers(rebuild, vector)[0]);
    target.reduce(rebuild, op, register, vector.ty.lanes())
}

fn reduce_mask(rebuild: &mut Rebuild<'_>, op: Op, mask: Term) -> Term {
    let bits = masks::to_bits(rebuild, mask);
    match lanewise::as_logic(op) {
        Some(Op::And) => rebuild.icmp_const(IntCondition::Eq, bits, -1),
        Some(Op::Or) => rebuild.icmp_const(IntCondition::Ne, bits, 0),
        _ => {
            let count = rebuild.unary(Op::Ctpop, bits);
            rebuild.convert(Op::Trunc, Type::I1, count)
        }
    }
}
