//! The transfer functions against the evaluator, for all facts and all values of narrow integers.

use super::*;
use crate::eval::evaluate_word;
use crate::testing::build;
use crate::{Flags, Module, Node};

fn admits(facts: Facts, ty: Type, value: u64) -> bool {
    let signed = ty.sign_extend(value);
    let sign_bits = (signed ^ signed >> 63).leading_zeros() - (64 - ty.bits());
    value & facts.zeros == 0
        && !value & facts.ones == 0
        && sign_bits >= facts.sign_bits()
        && (value != 0 || !facts.is_never_zero())
}

/// All facts about an integer of type `ty` that some value has, each with those values.
fn all_facts(ty: Type) -> Vec<(Facts, Vec<u64>)> {
    let mut all: Vec<(Facts, Vec<u64>)> = Vec::new();
    for (zeros, ones) in (0..=ty.mask()).flat_map(|a| (0..=ty.mask()).map(move |b| (a, b))) {
        for (sign_bits, never_zero) in (1..=ty.bits()).flat_map(|n| [(n, false), (n, true)]) {
            let facts = Facts::from_bits(ty, zeros, ones).with_sign_bits(sign_bits);
            let facts = facts.with(NEVER_ZERO, never_zero);
            let values: Vec<_> = (0..=ty.mask()).filter(|&v| admits(facts, ty, v)).collect();
            if !values.is_empty() && all.iter().all(|(known, _)| *known != facts) {
                all.push((facts, values));
            }
        }
    }
    all
}

/// Checks `shape` on operands of type `from`, with every choice of facts for them.
fn check(shape: Node, from: Type, arity: usize, choices: &[(Facts, Vec<u64>)]) {
    let module = Module::default();
    let (mut graph, operands) = build(&module, &[from; 2], |_, values| values[..arity].to_vec());
    let node = Node::new(shape.op, shape.ty, &operands);
    let node = node.with_flags(shape.flags).with_detail(shape.detail);
    let results: Vec<Vec<_>> = (0..=from.mask())
        .map(|a| (0..=from.mask()).map(|b| evaluate_word(&node, from, [a, b, 0])).collect())
        .collect();
    for (left, lefts) in choices {
        for (right, rights) in if arity == 2 { choices } else { &choices[..1] } {
            for (entry, facts) in graph.entries[..arity].iter_mut().zip([left, right]) {
                entry.facts = facts.well_defined();
            }
            let facts = Facts::infer(&graph, &module, &node);
            for (&a, &b) in lefts.iter().flat_map(|a| rights.iter().map(move |b| (a, b))) {
                let holds = match results[a as usize][b as usize] {
                    Ok(result) => admits(facts, node.ty, result),
                    Err(failure) => {
                        failure == crate::eval::Failure::Undefined || !facts.is_never_poison()
                    }
                };
                assert!(holds, "{node:?} of {a} in {left:?} and {b} in {right:?} is not {facts:?}");
            }
        }
    }
}

/// Each operation, with no flag and with each that it can have.
fn shapes(ty: Type, rows: &[(&[Op], Flags)]) -> Vec<Node> {
    let mut shapes = Vec::new();
    for &(ops, flags) in rows {
        for flag in flags.iter().chain([Flags::empty()]) {
            shapes.extend(ops.iter().map(|&op| Node::new(op, ty, &[]).with_flags(flag)));
        }
    }
    shapes
}

#[test]
fn operations_on_two_integers() {
    use Op::*;
    for ty in (1..=4).map(Type::int) {
        let mut all = shapes(
            ty,
            &[
                (&[Add, Sub, Mul, Shl], Flags::NSW | Flags::NUW),
                (&[UDiv, SDiv, LShr, AShr], Flags::EXACT),
                (&[Or], Flags::DISJOINT),
                (&[And, Xor, URem, SRem, UMulHigh, Rotl, Rotr, USubSat], Flags::empty()),
                (&[UMin, UMax, SMin, SMax], Flags::empty()),
            ],
        );
        let unsigned = [UAddOverflow, USubOverflow, UMulOverflow];
        let signed = [SAddOverflow, SSubOverflow, SMulOverflow];
        all.extend(shapes(Type::I1, &[(&unsigned, Flags::empty()), (&signed, Flags::empty())]));
        let conditions = [1, 2, 3, 4, 5, 6, 10, 11, 12, 13];
        all.extend(conditions.map(|code| Node::new(Icmp, Type::I1, &[]).with_detail(code)));
        let choices = all_facts(ty);
        for shape in all {
            check(shape, ty, 2, &choices);
        }
    }
}

#[test]
fn operations_on_one_integer() {
    use Op::*;
    for ty in (1..=5).map(Type::int) {
        let rows: [(&[Op], _); 3] = [
            (&[Abs], Flags::NSW),
            (&[Ctlz, Cttz], Flags::NON_ZERO),
            (&[Ctpop, BitReverse], Flags::empty()),
        ];
        let mut all = shapes(ty, &rows);
        for to in (1..ty.bits()).map(Type::int) {
            all.extend(shapes(to, &[(&[Trunc], Flags::NSW | Flags::NUW)]));
        }
        for to in [6, 9, 64].map(Type::int) {
            let rows: [(&[Op], _); 2] =
                [(&[ZExt], Flags::NON_NEGATIVE), (&[SExt, AnyExt], Flags::empty())];
            all.extend(shapes(to, &rows));
        }
        let choices = all_facts(ty);
        for shape in all {
            check(shape, ty, 1, &choices);
        }
    }
}

#[test]
fn a_range_admits_its_members() {
    let ty = Type::int(5);
    for (start, length) in (0..32).flat_map(|start| (1..=32).map(move |length| (start, length))) {
        let facts = Facts::from_range(ty, start, (start + length) % 32);
        assert!((start..start + length).all(|value| admits(facts, ty, value % 32)));
    }
    assert!(Facts::from_range(Type::I8, 0, 2).fits_unsigned(1));
    assert!(Facts::from_range(Type::I32, u64::MAX, 2).fits_signed(2));
    assert!(Facts::from_range(Type::I64, 1, 0).is_never_zero());
}

#[test]
fn facts_pass_a_freeze_only_from_what_cannot_be_poison() {
    build(&Module::default(), &[Type::I32; 2], |b, arguments| {
        b.assume(arguments[1], Facts::unknown(Type::I32).well_defined());
        let [doubtful, sound] = [0, 1].map(|index| {
            let low = b.binary_const(Op::And, arguments[index], 0xff);
            let frozen = b.unary(Op::Freeze, low);
            b.facts(frozen)
        });
        assert!(!doubtful.fits_unsigned(8) && doubtful.is_well_defined());
        assert!(sound.fits_unsigned(8));
    });
}

#[test]
fn slots_are_aligned_and_wide_integers_have_no_bounds() {
    build(&Module::default(), &[Type::I64], |b, arguments| {
        let slot = b.temporary(64, 16);
        let field = b.binary_const(Op::Add, slot, 24);
        assert_eq!([b.facts(slot).alignment(), b.facts(field).alignment()], [16, 8]);
        let wide = b.convert(Op::SExt, Type::I128, arguments[0]);
        assert!(!b.facts(wide).fits_unsigned(64) && !b.facts(wide).is_non_negative());
    });
}
