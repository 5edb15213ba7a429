//! Combining the lanes of a vector, by halves.

use sedge_dag::{Flags, IntCondition, Op, Type};

use super::registers::is_packed;
use super::shuffles::{shuffle, slice};
use super::{lanes, lanewise, masks};
use crate::legalize::{Operation, Rebuild, Term, Terms};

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
