//! What the builder makes of small expressions. That each rule is right is the prover's business.

use crate::testing::{build, expression};
use crate::{Access, Builder, Facts, Flags, IntCondition, Module, Node, Op, Type, Value};

const I32: Type = Type::I32;
const I64: Type = Type::I64;

/// Applies operations with constants to an argument of type `ty`, in turn.
fn chain(ty: Type, steps: &[(Op, i64)]) -> String {
    expression(&[ty], |b, a| steps.iter().fold(a[0], |x, &(op, c)| b.binary_const(op, x, c)))
}

#[test]
fn constants_go_right_and_combine() {
    let sum = expression(&[I32], |b, a| {
        let seven = b.int(I32, 7);
        let sum = b.binary(Op::Add, seven, a[0]);
        b.binary_const(Op::Sub, sum, 9)
    });
    assert_eq!(sum, "(add a -2)");
    let test = expression(&[I32], |b, a| {
        let seven = b.int(I32, 7);
        b.icmp(IntCondition::Slt, seven, a[0])
    });
    assert_eq!(test, "(icmp.sgt a 7)");
}

#[test]
fn powers_of_two_become_shifts_and_masks() {
    assert_eq!(chain(I32, &[(Op::Mul, 8), (Op::Shl, 1)]), "(shl a 4)");
    assert_eq!(chain(I32.by(4), &[(Op::URem, 16)]), "(and a <15, …>)");
    assert_eq!(chain(I32, &[(Op::LShr, 1), (Op::SDiv, 4)]), "(lshr a 3)");
    assert_eq!(chain(I64, &[(Op::Shl, 32), (Op::AShr, 30)]), "(shl (sext (trunc a)) 2)");
}

#[test]
fn known_bits_remove_masks_and_settle_tests() {
    assert_eq!(chain(I32, &[(Op::LShr, 24), (Op::And, 255)]), "(lshr a 24)");
    assert_eq!(chain(I32, &[(Op::Shl, 4), (Op::And, 15)]), "0");
    let overflows = expression(&[I32], |b, a| {
        b.assume(a[0], Facts::sign_extended(I32, 16));
        b.predicate(Op::SMulOverflow, &[a[0], a[0]])
    });
    assert_eq!(overflows, "false");
}

#[test]
fn a_condition_survives_the_trip_through_a_number() {
    let test = expression(&[I32; 2], |b, a| {
        let less = b.icmp(IntCondition::Slt, a[0], a[1]);
        let number = b.convert(Op::ZExt, I32, less);
        b.icmp_const(IntCondition::Eq, number, 0)
    });
    assert_eq!(test, "(icmp.sge a b)");
}

#[test]
fn rules_make_only_legal_nodes_when_asked() {
    let rotation = |legal_only| {
        expression(&[I32], |b, a| {
            b.legal_only = legal_only;
            let (high, low) =
                (b.binary_const(Op::Shl, a[0], 5), b.binary_const(Op::LShr, a[0], 27));
            b.binary(Op::Or, low, high)
        })
    };
    assert_eq!(rotation(false), "(rotl a 5)");
    assert_eq!(rotation(true), "(or (lshr a 27) (shl a 5))");
}

#[test]
fn an_address_has_its_offset_outermost() {
    let load = expression(&[I64; 2], |b, a| {
        let field = b.binary_const(Op::Add, a[0], 16);
        let element = b.binary(Op::Add, field, a[1]);
        let address = b.binary_const(Op::Add, element, 4);
        b.load(I32, address, Access::aligned(4))
    });
    assert_eq!(load, "(load (add (add a b) 20))");
    let field = expression(&[], |b, _| {
        let slot = b.temporary(16, 8);
        b.binary_const(Op::Or, slot, 4)
    });
    assert_eq!(field, "slot0+4");
}

#[test]
fn undefined_is_not_poison() {
    let with_undefined = |make: fn(&mut Builder, Value, Value) -> Value| {
        expression(&[Type::I1], |b, a| {
            let undefined = b.undef(Type::I1);
            make(b, a[0], undefined)
        })
    };
    assert_eq!(with_undefined(|b, a, u| b.binary(Op::And, a, u)), "false");
    assert_eq!(with_undefined(|b, _, u| b.convert(Op::ZExt, I32, u)), "0");
    assert_eq!(with_undefined(|b, a, u| b.select(a, a, u)), "(select a a undef)");
}

#[test]
fn strict_nodes_are_left_alone() {
    let product = |flags| {
        expression(&[Type::F80], |b, a| {
            let one = b.float(Type::F80, 0x3fff_8000_0000_0000_0000);
            b.add(Node::new(Op::FMul, Type::F80, &[a[0], one]).with_flags(flags))
        })
    };
    assert_eq!(product(Flags::empty()), "a");
    assert!(product(Flags::STRICT).starts_with("(fmul.strict a "));
}

#[test]
fn lanes_are_followed_through_insertions_and_shuffles() {
    let broadcast = expression(&[I32], |b, a| {
        let undefined = b.undef(I32.by(4));
        let first = b.insert(undefined, a[0], 0);
        b.shuffle(first, undefined, &[0; 8])
    });
    assert_eq!(broadcast, "(splat a)");
    let lane = expression(&[I32.by(4), I32], |b, a| {
        let changed = b.insert(a[0], a[1], 1);
        let reversed = b.shuffle(a[0], changed, &[7, 6, 5, 4]);
        let (inserted, kept) = (b.extract(reversed, 2), b.extract(reversed, 0));
        b.binary(Op::Sub, inserted, kept)
    });
    assert_eq!(lane, "(sub b (extract a 3))");
    let twice_reversed = expression(&[I32.by(2)], |b, a| {
        let reversed = b.shuffle(a[0], a[0], &[3, 0]);
        b.shuffle(reversed, reversed, &[1, 2])
    });
    assert_eq!(twice_reversed, "a");
}

#[test]
fn a_branch_on_a_negation_exchanges_its_edges() {
    let module = Module::default();
    let (graph, ()) = build(&module, &[Type::I1], |b, a| {
        let (yes, no, negation) = (b.new_block(), b.new_block(), b.not(a[0]));
        let (to_yes, to_no) = (b.edge(yes, &[a[0]], 3.0), b.edge(no, &[], 1.0));
        b.branch(negation, to_yes, to_no, Flags::empty());
        b.begin_block(yes);
        b.param(Type::I1);
        b.ret(&[]);
        b.begin_block(no);
        b.unreachable();
    });
    let expected = "\
b0:
    v0: i1 = argument #0
    v2: i1 = xor v0, true
    branch v0 -> b2 25%, b1(v0) 75%
b1(v4: i1):
    return
b2:
    unreachable
";
    assert_eq!(graph.display(&module).to_string(), expected);
}
