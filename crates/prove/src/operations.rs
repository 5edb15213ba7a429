//! What the graph's operations mean, as terms. Tests compare this with the graph's own evaluator.

use sedge_dag::eval::{self, Failure, Lane};
use sedge_dag::{Flags, Node, Op, Type};

use crate::term::{Binary, Term};

/// The width of a node's flags and of its condition.
pub(crate) const FLAG_BITS: u32 = 16;
pub(crate) const CONDITION_BITS: u32 = 4;

/// One lane of a value.
#[derive(Clone)]
pub(crate) struct Value {
    pub ty: Type,
    pub bits: Term,
    pub is_poison: Term,
}

impl Value {
    pub fn defined(ty: Type, bits: Term) -> Self {
        Self { ty, bits, is_poison: Term::truth(false) }
    }
}

/// A node without its operands.
pub(crate) struct Operation {
    pub op: Op,
    pub ty: Type,
    pub flags: Term,
    pub condition: Term,
    /// The bits that the operation is free to choose, for `AnyExt` and `Freeze`.
    pub choice: Term,
}

impl Operation {
    /// The result, and whether computing it is undefined behaviour.
    pub fn apply(&self, operands: &[Value]) -> (Value, Term) {
        let (a, never) = (&operands[0], Term::truth(false));
        let (bits, is_poison) = match (self.op, operands) {
            (Op::Select, [_, yes, no]) => (
                a.bits.choose(&yes.bits, &no.bits),
                &a.is_poison | a.bits.choose(&yes.is_poison, &no.is_poison),
            ),
            (Op::Freeze, _) => (a.is_poison.choose(&self.choice, &a.bits), never.clone()),
            (Op::Bitcast, _) => (a.bits.clone(), a.is_poison.clone()),
            _ => {
                let (bits, is_broken) = if a.ty.is_float() || self.ty.is_float() {
                    self.on_floats(operands)
                } else {
                    self.on_integers(operands)
                };
                (bits, operands.iter().fold(is_broken, |any, operand| any | &operand.is_poison))
            }
        };
        let is_undefined = match (self.op, operands) {
            (Op::UDiv | Op::URem, [_, b]) => &b.is_poison | b.bits.is(0),
            (Op::SDiv | Op::SRem, [_, b]) => {
                let may_be_least = &a.is_poison | a.bits.is(1 << (a.ty.bits() - 1));
                &b.is_poison | b.bits.is(0) | b.bits.is(-1) & may_be_least
            }
            _ => never,
        };
        (Value { ty: self.ty, bits, is_poison }, is_undefined)
    }

    /// Whether the node has `flag` although what it promises is broken.
    fn breaks(&self, flag: Flags, is_broken: Term) -> Term {
        self.flags.bit(flag.bits().trailing_zeros()) & is_broken
    }

    /// The result, and whether it is poison for a reason of its own.
    fn on_integers(&self, operands: &[Value]) -> (Term, Term) {
        let operand = |index: usize| &operands[index.min(operands.len() - 1)].bits;
        let (a, b, c) = (operand(0), operand(1), operand(2));
        let width = self.ty.bits();
        let wraps = |unsigned: Term, signed: Term| {
            self.breaks(Flags::NUW, unsigned) | self.breaks(Flags::NSW, signed)
        };
        let overflows = |unsigned, signed| wraps(test(unsigned, a, b, c), test(signed, a, b, c));
        let is_too_far = || !b.below(&b.like(width.into()));
        match self.op {
            Op::Add => (a + b, overflows(Op::UAddOverflow, Op::SAddOverflow)),
            Op::Sub => (a - b, overflows(Op::USubOverflow, Op::SSubOverflow)),
            Op::Mul => (a * b, overflows(Op::UMulOverflow, Op::SMulOverflow)),
            Op::UDiv | Op::SDiv => {
                let remainder =
                    total(if self.op == Op::UDiv { Op::URem } else { Op::SRem }, a, b, c);
                (total(self.op, a, b, c), self.breaks(Flags::EXACT, !remainder.is(0)))
            }
            Op::Or => (a | b, self.breaks(Flags::DISJOINT, !(a & b).is(0))),
            Op::Shl => {
                let result = a << b;
                let loses_bits = wraps(!(&result >> b).equals(a), !result.ashr(b).equals(a));
                (result, is_too_far() | loses_bits)
            }
            Op::LShr | Op::AShr => {
                let result = if self.op == Op::LShr { a >> b } else { a.ashr(b) };
                let dropped = a & !(a.like(-1) << b);
                (result, is_too_far() | self.breaks(Flags::EXACT, !dropped.is(0)))
            }
            Op::Abs => {
                let result = a.sign().choose(&(a.like(0) - a), a);
                (result.clone(), self.breaks(Flags::NSW, result.sign()))
            }
            Op::Ctlz | Op::Cttz => (total(self.op, a, b, c), self.breaks(Flags::NON_ZERO, a.is(0))),
            Op::ZExt => (a.resize(width), self.breaks(Flags::NON_NEGATIVE, a.sign())),
            Op::SExt => (a.resize_signed(width), Term::truth(false)),
            Op::AnyExt => (self.choice.with_low(a), Term::truth(false)),
            Op::Trunc => {
                let (result, whole) = (a.resize(width), a.width());
                let (unsigned, signed) = (result.resize(whole), result.resize_signed(whole));
                (result, wraps(!unsigned.equals(a), !signed.equals(a)))
            }
            Op::Icmp => (compare(&self.condition, a, b), Term::truth(false)),
            op => (total(op, a, b, c), Term::truth(false)),
        }
    }

    /// Floats go through the evaluator, so that rules about them can be tested but not proved.
    fn on_floats(&self, operands: &[Value]) -> (Term, Term) {
        let (shape, from) = (Node::new(self.op, self.ty, &[]), operands[0].ty);
        let evaluate = move |values: &[u128]| -> Result<Lane, Failure> {
            let flags = Flags::from_bits_retain(values[0] as u16);
            let lanes: Vec<Lane> = values[2..].iter().map(|&bits| Some(bits.into())).collect();
            let node = shape.with_flags(flags).with_detail(values[1] as u32);
            eval::evaluate_lane(&node, from, &lanes.iter().collect::<Vec<_>>())
        };
        let mut inputs = vec![&self.flags, &self.condition];
        inputs.extend(operands.iter().map(|operand| &operand.bits));
        let bits = move |values: &[u128]| match evaluate(values) {
            Ok(lane) => lane.and_then(|bits| bits.try_into().ok()).unwrap_or(0),
            Err(failure) => unreachable!("{:?} gives {failure:?}", shape.op),
        };
        let is_poison = move |values: &[u128]| (evaluate(values) == Ok(None)).into();
        (Term::opaque(self.ty.bits(), &inputs, bits), Term::opaque(1, &inputs, is_poison))
    }
}

/// The operations whose result does not depend on flags.
fn total(op: Op, a: &Term, b: &Term, c: &Term) -> Term {
    let limit_towards_a = || a.sign().resize(a.width()) + (a.like(-1) >> a.like(1));
    match op {
        Op::UMulHigh => a.binary(Binary::UMulHigh, b),
        Op::SMulHigh => a.binary(Binary::SMulHigh, b),
        Op::UDiv => a.binary(Binary::UDiv, b),
        Op::SDiv => a.binary(Binary::SDiv, b),
        Op::URem => a.binary(Binary::URem, b),
        Op::SRem => a.binary(Binary::SRem, b),
        Op::And => a & b,
        Op::Xor => a ^ b,
        Op::Rotl => a.funnel_left(a, b),
        Op::Rotr => a.funnel_right(a, b),
        Op::FunnelLeft => a.funnel_left(b, c),
        Op::FunnelRight => a.funnel_right(b, c),
        Op::SMin => a.less(b).choose(a, b),
        Op::SMax => a.less(b).choose(b, a),
        Op::UMin => a.below(b).choose(a, b),
        Op::UMax => a.below(b).choose(b, a),
        Op::UAverage => (a | b) - ((a ^ b) >> a.like(1)),
        Op::Ctpop => a.count_ones(),
        Op::Ctlz => a.leading_zeros(),
        Op::Cttz => a.trailing_zeros(),
        Op::Bswap => a.reverse(8),
        Op::BitReverse => a.reverse(1),
        Op::UAddSat => test(Op::UAddOverflow, a, b, c).choose(&a.like(-1), &(a + b)),
        Op::USubSat => a.below(b).choose(&a.like(0), &(a - b)),
        Op::SAddSat => test(Op::SAddOverflow, a, b, c).choose(&limit_towards_a(), &(a + b)),
        Op::SSubSat => test(Op::SSubOverflow, a, b, c).choose(&limit_towards_a(), &(a - b)),
        Op::AddCarry => a + b + c.resize(a.width()),
        Op::SubBorrow => a - b - c.resize(a.width()),
        _ => test(op, a, b, c),
    }
}

/// The overflow tests.
fn test(op: Op, a: &Term, b: &Term, carry: &Term) -> Term {
    match op {
        Op::UAddOverflow => (!a).below(b),
        Op::USubOverflow => a.below(b),
        Op::SAddOverflow => (((a + b) ^ a) & ((a + b) ^ b)).sign(),
        Op::SSubOverflow => (((a - b) ^ a) & (a ^ b)).sign(),
        Op::UMulOverflow => !a.binary(Binary::UMulHigh, b).is(0),
        Op::SMulOverflow => {
            !a.binary(Binary::SMulHigh, b).equals(&(a * b).sign().resize_signed(a.width()))
        }
        Op::CarryOut => (!a).below(b) | carry & (!a).equals(b),
        Op::BorrowOut => a.below(b) | carry & a.equals(b),
        _ => unreachable!("{op:?} is no operation on integer lanes"),
    }
}

/// A condition's bits say whether it holds for equal, greater and less, and whether it is signed.
fn compare(condition: &Term, a: &Term, b: &Term) -> Term {
    let is_less = condition.bit(3).choose(&a.less(b), &a.below(b));
    a.equals(b).choose(&condition.bit(0), &is_less.choose(&condition.bit(2), &condition.bit(1)))
}

/// Whether `code` is that of an integer condition.
pub(crate) fn is_int_condition(code: &Term) -> Term {
    [1, 2, 3, 4, 5, 6, 10, 11, 12, 13].iter().fold(Term::truth(false), |any, &n| any | code.is(n))
}

#[cfg(test)]
mod tests {
    use sedge_dag::{Graph, has_valid_types};

    use super::*;
    use crate::formula::sample;

    fn check(node: &Node, types: &[Type], random: &mut fastrand::Rng) {
        let values: Vec<u128> = types.iter().map(|ty| sample(random, ty.bits())).collect();
        let lanes: Vec<Lane> = values.iter().map(|&bits| Some(bits.into())).collect();
        let expected = eval::evaluate_lane(node, types[0], &lanes.iter().collect::<Vec<_>>());
        let operation = Operation {
            op: node.op,
            ty: node.ty,
            flags: Term::constant(FLAG_BITS, node.flags.bits().into()),
            condition: Term::constant(CONDITION_BITS, node.detail.into()),
            choice: Term::constant(node.ty.bits(), 0),
        };
        let constant =
            |(&ty, &bits): (&Type, _)| Value::defined(ty, Term::constant(ty.bits(), bits));
        let operands: Vec<_> = types.iter().zip(&values).map(constant).collect();
        let (result, is_undefined) = operation.apply(&operands);
        let found = match (is_undefined.value(), result.is_poison.value()) {
            (Some(1), _) => Err(Failure::Undefined),
            (_, Some(1)) => Ok(None),
            _ => Ok(result.bits.value().map(Into::into)),
        };
        assert_eq!(found, expected, "{node:?} of {values:?}");
    }

    #[test]
    fn terms_agree_with_the_evaluator() {
        let mut random = fastrand::Rng::with_seed(1);
        let first = Op::ALL.iter().position(|&op| op == Op::Add).unwrap();
        let ops = Op::ALL[first..].iter().take_while(|&&op| op != Op::Bitcast);
        for &op in ops.filter(|op| !matches!(op, Op::Select | Op::Freeze)) {
            let mut checked = 0;
            for ty in [1, 2, 5, 8, 24, 64, 128].map(Type::int) {
                let lists = [&[ty][..], &[ty; 2], &[ty; 3], &[ty, ty, Type::I1]];
                let results = [ty, Type::I1, Type::I16];
                for (types, result) in lists.into_iter().flat_map(|l| results.map(|r| (l, r))) {
                    let node = Node::new(op, result, &[]);
                    if !has_valid_types(&Graph::default(), &node, types) {
                        continue;
                    }
                    for _ in 0..100 {
                        let flags = Flags::from_bits_retain(random.u16(..) & random.u16(..));
                        let code = sedge_dag::IntCondition::from_code(random.u32(1..14)) as u32;
                        check(&node.with_flags(flags).with_detail(code), types, &mut random);
                        checked += 1;
                    }
                }
            }
            assert!(checked > 0, "{op:?} was never tried");
        }
    }
}
