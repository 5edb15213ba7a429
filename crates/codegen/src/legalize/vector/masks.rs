//! Packed vectors of `i1`.
//!
//! A mask is the sign extension of itself to integers of some width, and so can be handed to any
//! operation on those. It changes width only when a user needs another.

use sedge_dag::{Facts, IntCondition, Op, Type, Value};

use super::lanes::{self, Lanes};
use super::registers::{is_constant, is_packed, register_type, registers};
use super::shuffles::{self, Picks};
use crate::legalize::{Parts, Rebuild, Term, Terms};

pub(super) fn is_mask(rebuild: &Rebuild<'_>, ty: Type) -> bool {
    ty.element() == Type::I1 && is_packed(rebuild, ty)
}

/// The mask that `lanes`, each all ones or all zeros, stand for.
pub(super) fn from_lanes(rebuild: &mut Rebuild<'_>, lanes: Term) -> Term {
    rebuild.retyped(lanes.ty.with_element(Type::I1), lanes)
}

/// The integers that hold `mask`.
pub(super) fn to_lanes(rebuild: &mut Rebuild<'_>, mask: Term) -> Term {
    let register = register_type(rebuild, mask);
    let mut parts = rebuild.parts(mask);
    for part in &mut parts {
        if rebuild.builder.graph[*part].op == Op::Undef {
            *part = rebuild.zero(register).value();
        } else {
            rebuild.builder.deduce(*part, Facts::sign_extended(register, 1));
        }
    }
    rebuild.assemble(mask.ty.with_element(register), &parts)
}

/// The sign extension of `mask` to integers of `width` bits.
pub(super) fn to_lanes_of(rebuild: &mut Rebuild<'_>, mask: Term, width: u32) -> Term {
    let lanes = to_lanes(rebuild, mask);
    rebuild.resize(Op::SExt, lanes.ty.with_element(Type::int(width)), lanes)
}

/// The sign extensions of `masks` to one width: the narrowest of those that are not constant.
pub(super) fn to_common_lanes(rebuild: &mut Rebuild<'_>, masks: &[Term]) -> Terms {
    let rank =
        |&mask: &Term| (is_constant(rebuild, mask), register_type(rebuild, mask).element_bits());
    let width = masks.iter().map(rank).min().map_or(8, |(_, width)| width);
    masks.iter().map(|&mask| to_lanes_of(rebuild, mask, width)).collect()
}

/// Lane `index` of one of a mask's registers.
pub(super) fn lane(rebuild: &mut Rebuild<'_>, register: Value, index: u32) -> Term {
    let bits = if matches!(rebuild.builder.graph[register].op, Op::Splat | Op::BuildVector) {
        lanes::register_lane(rebuild, register, index)
    } else {
        let all = rebuild.target.top_bits(rebuild, rebuild.term(register));
        rebuild.binary_const(Op::And, all, 1 << index)
    };
    rebuild.icmp_const(IntCondition::Ne, bits, 0)
}

/// The integer with a bit for each lane of `mask`.
pub(super) fn to_bits(rebuild: &mut Rebuild<'_>, mask: Term) -> Term {
    let (count, mut lanes) = (mask.ty.lanes(), to_lanes(rebuild, mask));
    while rebuild.parts(lanes).len() > 1 && lanes.ty.element_bits() > 8 {
        lanes = to_lanes_of(rebuild, mask, lanes.ty.element_bits() / 2);
    }
    let lanes_each = register_type(rebuild, lanes).lanes();
    let word_type = if count <= 32 { Type::I32 } else { Type::I64 };
    let mut words = Parts::new();
    for group in registers(rebuild, lanes).chunks((64 / lanes_each) as usize) {
        let mut word = None;
        for (&register, index) in group.iter().zip(0..) {
            let bits = rebuild.target.top_bits(rebuild, register);
            let bits = rebuild.convert(Op::ZExt, word_type, bits);
            let bits = rebuild.shift(Op::Shl, bits, index * lanes_each);
            word = Some(word.map_or(bits, |word| rebuild.binary(Op::Or, word, bits)));
        }
        words.extend(word.map(Term::value));
    }
    super::bitcast::from_words(rebuild, Type::int(count), &words)
}

/// The mask with a lane for each bit of the integer `bits`.
pub(super) fn from_bits(rebuild: &mut Rebuild<'_>, bits: Term) -> Term {
    let count = bits.ty.bits();
    let ty = Type::I1.by(count);
    let lane_type = ty.with_element(rebuild.layout(ty).part);
    let width = lane_type.element_bits();
    // Each lane gets the piece of the integer that holds its bit, and tests that.
    let pieces = count.div_ceil(width);
    let whole = rebuild.resize(Op::AnyExt, Type::int(pieces * width), bits);
    let whole = rebuild.bitcast(lane_type.by(pieces), whole);
    let picks: Picks = (0..count).map(|lane| (lane / width) as i32).collect();
    let spread = shuffles::shuffle(rebuild, whole, whole, &picks);
    let tests: Lanes =
        (0..count).map(|lane| rebuild.int(lane_type.element(), 1 << (lane % width))).collect();
    let tests = lanes::build(rebuild, &tests);
    let tested = rebuild.binary(Op::And, spread, tests);
    rebuild.icmp(IntCondition::Eq, tested, tests)
}
