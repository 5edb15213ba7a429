//! Folding, against the arithmetic of Rust itself.

use proptest::prelude::*;

use super::*;
use crate::testing::{build, expression};
use crate::{Builder, Flags, FloatCondition, IntCondition, Module, Value};

/// The bits that `op` of these constants folds to, unless that is undefined.
fn fold(op: Op, from: Type, to: Type, operands: &[u128]) -> Option<u128> {
    fold_with_detail(op, 0, from, to, operands)
}

fn fold_with_detail(op: Op, detail: u32, from: Type, to: Type, operands: &[u128]) -> Option<u128> {
    let (graph, value) = build(&Module::default(), &[], |b, _| {
        let constant = |&bits: &u128| b.literal(from, &[Some(bits.into())]);
        let operands: Vec<_> = operands.iter().map(constant).collect();
        b.add(Node::new(op, to, &operands).with_detail(detail))
    });
    assert!(graph.is_literal(value), "{op:?} was not folded");
    let lanes = evaluate(&graph, &graph[value], &[]).unwrap();
    (graph[value].op != Op::Undef).then(|| lanes[0].as_ref().unwrap().try_into().unwrap())
}

/// Numbers near zero, near a power of two, or anywhere.
fn number() -> impl Strategy<Value = u128> {
    let near_power = (0..129u32, -2..3i128)
        .prop_map(|(power, offset)| 1u128.unbounded_shl(power).wrapping_add_signed(offset));
    prop_oneof![0..140u128, near_power, any::<u128>()]
}

macro_rules! check_integers {
    ($unsigned:ty, $signed:ty, $a:expr, $b:expr) => {{
        let (a, b) = ($a as $unsigned, $b as $unsigned);
        let (x, y) = (a as $signed, b as $signed);
        let (bits, ty) = (<$unsigned>::BITS, Type::int(<$unsigned>::BITS));
        let amount = u32::try_from(b).ok();
        let turn = (b % bits as $unsigned) as u32;
        let cast = |value: Option<$signed>| value.map(|value| value as $unsigned);
        for (op, expected) in [
            (Op::Add, Some(a.wrapping_add(b))),
            (Op::Sub, Some(a.wrapping_sub(b))),
            (Op::Mul, Some(a.wrapping_mul(b))),
            (Op::UMulHigh, Some(a.carrying_mul(b, 0).1)),
            (Op::UDiv, a.checked_div(b)),
            (Op::URem, a.checked_rem(b)),
            (Op::SDiv, cast(x.checked_div(y))),
            (Op::SRem, cast(x.checked_rem(y))),
            (Op::And, Some(a & b)),
            (Op::Or, Some(a | b)),
            (Op::Xor, Some(a ^ b)),
            (Op::Shl, amount.and_then(|amount| a.checked_shl(amount))),
            (Op::LShr, amount.and_then(|amount| a.checked_shr(amount))),
            (Op::AShr, cast(amount.and_then(|amount| x.checked_shr(amount)))),
            (Op::Rotl, Some(a.rotate_left(turn))),
            (Op::Rotr, Some(a.rotate_right(turn))),
            (Op::UMin, Some(a.min(b))),
            (Op::UMax, Some(a.max(b))),
            (Op::SMin, cast(Some(x.min(y)))),
            (Op::SMax, cast(Some(x.max(y)))),
            (Op::UAddSat, Some(a.saturating_add(b))),
            (Op::USubSat, Some(a.saturating_sub(b))),
            (Op::SAddSat, cast(Some(x.saturating_add(y)))),
            (Op::SSubSat, cast(Some(x.saturating_sub(y)))),
        ] {
            let folded = fold(op, ty, ty, &[a as u128, b as u128]);
            prop_assert_eq!(folded, expected.map(|value| value as u128), "{:?}", op);
        }
        for (op, expected) in [
            (Op::UAddOverflow, a.checked_add(b).is_none()),
            (Op::SAddOverflow, x.checked_add(y).is_none()),
            (Op::USubOverflow, a.checked_sub(b).is_none()),
            (Op::SSubOverflow, x.checked_sub(y).is_none()),
            (Op::UMulOverflow, a.checked_mul(b).is_none()),
            (Op::SMulOverflow, x.checked_mul(y).is_none()),
        ] {
            let folded = fold(op, ty, Type::I1, &[a as u128, b as u128]);
            prop_assert_eq!(folded, Some(expected.into()), "{:?}", op);
        }
        for (condition, expected) in [(IntCondition::Ult, a < b), (IntCondition::Sge, x >= y)] {
            let operands = [a as u128, b as u128];
            let folded = fold_with_detail(Op::Icmp, condition as u32, ty, Type::I1, &operands);
            prop_assert_eq!(folded, Some(expected.into()));
        }
        for (op, expected) in [
            (Op::Abs, x.unsigned_abs() as u128),
            (Op::Ctpop, a.count_ones().into()),
            (Op::Ctlz, a.leading_zeros().into()),
            (Op::Cttz, a.trailing_zeros().into()),
            (Op::Bswap, a.swap_bytes() as u128),
            (Op::BitReverse, a.reverse_bits() as u128),
        ] {
            prop_assert_eq!(fold(op, ty, ty, &[a as u128]), Some(expected), "{:?}", op);
        }
        prop_assert_eq!(fold(Op::Trunc, ty, Type::int(5), &[a as u128]), Some(a as u128 & 31));
        prop_assert_eq!(
            fold(Op::SToF, ty, Type::F32, &[a as u128]),
            Some((x as f32).to_bits().into())
        );
        prop_assert_eq!(
            fold(Op::UToF, ty, Type::F64, &[a as u128]),
            Some((a as f64).to_bits().into())
        );
    }};
}

macro_rules! check_floats {
    ($float:ty, $ty:expr, $a:expr, $b:expr, $c:expr) => {{
        let (a, b, c): ($float, $float, $float) = ($a, $b, $c);
        let bits = [a, b, c].map(|value| u128::from(value.to_bits()));
        for (op, arity, expected) in [
            (Op::FAdd, 2, a + b),
            (Op::FSub, 2, a - b),
            (Op::FMul, 2, a * b),
            (Op::FDiv, 2, a / b),
            (Op::FRem, 2, a % b),
            (Op::CopySign, 2, a.copysign(b)),
            (Op::Fma, 3, a.mul_add(b, c)),
            (Op::Sqrt, 1, a.sqrt()),
            (Op::FNeg, 1, -a),
            (Op::Floor, 1, a.floor()),
            (Op::Ceil, 1, a.ceil()),
            (Op::FTrunc, 1, a.trunc()),
            (Op::Round, 1, a.round()),
            (Op::RoundEven, 1, a.round_ties_even()),
        ] {
            let folded = <$float>::from_bits(fold(op, $ty, $ty, &bits[..arity]).unwrap() as _);
            let agrees =
                folded.to_bits() == expected.to_bits() || folded.is_nan() && expected.is_nan();
            prop_assert!(agrees, "{:?} gives {}, not {}", op, folded, expected);
        }
        prop_assert_eq!(
            fold(Op::FToSSat, $ty, Type::I32, &bits[..1]),
            Some((a as i32 as u32).into())
        );
        prop_assert_eq!(fold(Op::FToUSat, $ty, Type::I128, &bits[..1]), Some(a as u128));
        let fits = a > -129.0 && a < 128.0;
        prop_assert_eq!(
            fold(Op::FToS, $ty, Type::I8, &bits[..1]),
            fits.then_some((a as i8 as u8).into())
        );
        let fits = a > -1.0 && a < 256.0;
        prop_assert_eq!(
            fold(Op::FToU, $ty, Type::I8, &bits[..1]),
            fits.then_some((a as u8).into())
        );
        let less =
            fold_with_detail(Op::Fcmp, FloatCondition::Olt as u32, $ty, Type::I1, &bits[..2]);
        prop_assert_eq!(less, Some((a < b).into()));
    }};
}

fn real() -> impl Strategy<Value = f64> {
    prop_oneof![(-1100..1100).prop_map(|quarters| f64::from(quarters) / 4.0), prop::num::f64::ANY]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn integers_fold_as_in_rust(a in number(), b in number()) {
        check_integers!(u8, i8, a, b);
        check_integers!(u64, i64, a, b);
        check_integers!(u128, i128, a, b);
    }

    #[test]
    fn floats_fold_as_in_rust(a in real(), b in real(), c in real(), tiny in prop::num::f32::ANY) {
        check_floats!(f64, Type::F64, a, b, c);
        check_floats!(f32, Type::F32, a as f32, b as f32, c as f32);
        check_floats!(f32, Type::F32, tiny, b as f32, tiny);
        if !a.is_nan() {
            let narrowed = fold(Op::FNarrow, Type::F64, Type::F32, &[a.to_bits().into()]);
            prop_assert_eq!(narrowed, Some((a as f32).to_bits().into()));
        }
    }
}

#[test]
fn other_float_formats() {
    let root_of_two = fold(Op::Sqrt, Type::F80, Type::F80, &[0x4000_8000_0000_0000_0000]);
    assert_eq!(root_of_two, Some(0x3fff_b504_f333_f9de_6484));
    assert_eq!(fold(Op::Sqrt, Type::F16, Type::F16, &[0x4000]), Some(0x3da8));
    assert_eq!(fold(Op::FExt, Type::BF16, Type::F32, &[0x3fc0]), Some(0x3fc0_0000));
}

#[test]
fn minimum_and_its_kin_differ_on_nans_and_zeros() {
    let (nan, one, minus_zero) = (0x7fc0_0000, 0x3f80_0000, 0x8000_0000);
    let of = |op, a, b| fold(op, Type::F32, Type::F32, &[a, b]).unwrap();
    assert_eq!([of(Op::MinNum, nan, one), of(Op::MaximumNum, one, nan)], [one, one]);
    assert_eq!(of(Op::Minimum, one, nan), nan);
    assert_eq!([of(Op::Minimum, 0, minus_zero), of(Op::Maximum, minus_zero, 0)], [minus_zero, 0]);
}

#[test]
fn a_broken_promise_is_poison() {
    let of = |op, flags, a, b| {
        evaluate_word(&Node::new(op, Type::I8, &[]).with_flags(flags), Type::I8, [a, b, 0])
    };
    assert_eq!(of(Op::Add, Flags::NSW, 127, 1), Err(Failure::Poison));
    assert_eq!(of(Op::Add, Flags::NUW, 127, 1), Ok(128));
    assert_eq!(of(Op::Shl, Flags::NSW, 64, 1), Err(Failure::Poison));
    assert_eq!(of(Op::LShr, Flags::EXACT, 5, 1), Err(Failure::Poison));
    assert_eq!(of(Op::SDiv, Flags::empty(), 128, 255), Err(Failure::Undefined));
}

#[test]
fn vectors_fold_lane_by_lane() {
    fn bytes(b: &mut Builder, lanes: [u64; 4]) -> Value {
        let lanes = lanes.map(|lane| b.int(Type::I8, lane));
        b.build_vector(&lanes)
    }
    let shifted = expression(&[], |b, _| {
        let (ones, amounts) = (bytes(b, [1; 4]), bytes(b, [0, 3, 8, 6]));
        b.binary(Op::Shl, ones, amounts)
    });
    assert_eq!(shifted, "<1, 8, undef, 64>");
    let cast = expression(&[], |b, _| {
        let vector = bytes(b, [1, 2, 3, 4]);
        b.convert(Op::Bitcast, Type::I32, vector)
    });
    assert_eq!(cast, "0x4030201");
    let sum = expression(&[], |b, _| {
        let vector = bytes(b, [1, 2, 3, 4]);
        b.add(Node::new(Op::Reduce, Type::I8, &[vector]).with_detail(Op::Add as u32))
    });
    assert_eq!(sum, "10");
}
