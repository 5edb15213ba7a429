//! The meaning of each pure operation, written once, for folding and for interpreters.
//!
//! Floats follow the default environment: results round to nearest, and raise nothing.

mod float;
mod int;
#[cfg(test)]
mod tests;

use num_bigint::BigInt;
pub use num_bigint::BigUint;

use crate::{Graph, Node, Op, Type};

/// The encoding of one lane of a value, or of a scalar; nothing if it is poison.
pub type Lane = Option<BigUint>;

/// Why an operation gives no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The result is poison.
    Poison,
    /// The program's behaviour is undefined, as after a division by zero.
    Undefined,
    /// The operands do not determine the result, or it is not computed here.
    Unknown,
}

/// The result of an integer `node` whose operands and result have at most 64 bits. This is the
/// quick way, for one lane and no poison; `operand_type` is that of the first operand.
pub fn evaluate_word(node: &Node, operand_type: Type, operands: [u64; 3]) -> Result<u64, Failure> {
    int::evaluate(node, operand_type, operands.map(i128::from)).map(|result| result as u64)
}

/// The lanes of the result of `node`, a pure node of `graph`, given the lanes of its operands.
///
/// Where any value will do, the result is zero; for an `Undef`, too. Never fails with
/// [`Failure::Poison`], since each lane says that for itself.
pub fn evaluate(graph: &Graph, node: &Node, operands: &[&[Lane]]) -> Result<Vec<Lane>, Failure> {
    let lanes = node.ty.lanes() as usize;
    let operand_type = graph.operands_of(node).first().map_or(Type::NONE, |&first| graph.ty(first));
    let index = |operand: usize| -> Option<usize> {
        let index = usize::try_from(operands[operand][0].as_ref()?).ok()?;
        (index < operands[0].len()).then_some(index)
    };
    Ok(match node.op {
        Op::Const => vec![Some(node.bits().into())],
        Op::FloatConst => vec![Some(node.float_bits().into())],
        Op::WideConst => {
            let words = graph.wide_constant(node).iter().rev();
            vec![Some(words.fold(BigUint::ZERO, |high, &word| high << 64 | BigUint::from(word)))]
        }
        Op::Undef => vec![Some(BigUint::ZERO); lanes],
        Op::Freeze => {
            operands[0].iter().map(|lane| Some(lane.clone().unwrap_or_default())).collect()
        }
        Op::Splat => vec![operands[0][0].clone(); lanes],
        Op::BuildVector => operands.concat(),
        Op::Extract => vec![index(1).and_then(|lane| operands[0][lane].clone())],
        Op::Insert => index(2).map_or(vec![None; lanes], |lane| {
            [&operands[0][..lane], operands[1], &operands[0][lane + 1..]].concat()
        }),
        Op::Shuffle => {
            let both = operands.concat();
            let pick =
                |&lane: &i32| both.get(lane as usize).cloned().unwrap_or(Some(BigUint::ZERO));
            graph.shuffle_mask(node).iter().map(pick).collect()
        }
        Op::Select => (0..lanes)
            .map(|lane| {
                let condition = operands[0][lane % operands[0].len()].as_ref()?;
                operands[if condition.bit(0) { 1 } else { 2 }][lane].clone()
            })
            .collect(),
        Op::Bitcast => bitcast(operands[0], operand_type, node.ty),
        Op::Reduce => {
            let step =
                Node::new(Op::ALL[node.detail as usize], node.ty, &[]).with_flags(node.flags);
            let mut rest = operands[0][1..].iter();
            let combine = |sum, lane| evaluate_lane(&step, node.ty, &[&sum, lane]);
            vec![rest.try_fold(operands[0][0].clone(), |sum: Lane, lane| combine(sum, lane))?]
        }
        _ if operands.is_empty() || operands.len() > 3 => return Err(Failure::Unknown),
        _ => (0..lanes)
            .map(|lane| {
                let operands: Vec<&Lane> = operands.iter().map(|lanes| &lanes[lane]).collect();
                evaluate_lane(node, operand_type, &operands)
            })
            .collect::<Result<_, _>>()?,
    })
}

/// One lane of arithmetic, a comparison or a conversion, which any poison operand makes poison.
pub fn evaluate_lane(node: &Node, operand_type: Type, operands: &[&Lane]) -> Result<Lane, Failure> {
    let divides = node.op.is_division();
    if divides && operands[1].as_ref().is_none_or(|divisor| *divisor == BigUint::ZERO) {
        return Err(Failure::Undefined);
    }
    let mut values = [BigUint::ZERO; 3];
    for (value, operand) in values.iter_mut().zip(operands) {
        let Some(operand) = operand else { return Ok(None) };
        value.clone_from(operand);
    }
    let result = if operand_type.element().is_float() || node.ty.element().is_float() {
        float::evaluate(node, operand_type, &values).map(BigUint::from)
    } else {
        int::evaluate(node, operand_type, values.map(BigInt::from)).map(|sum| sum.into_parts().1)
    };
    match result {
        Err(Failure::Poison) => Ok(None),
        result => result.map(Some),
    }
}

/// A lane of the result is poison if any bit of it comes from one that is.
fn bitcast(source: &[Lane], from: Type, to: Type) -> Vec<Lane> {
    let (from_bits, to_bits) = (u64::from(from.element_bits()), u64::from(to.element_bits()));
    let lane = |lane: u64| {
        let mut value = BigUint::ZERO;
        for bit in (0..to_bits).rev() {
            let position = lane * to_bits + bit;
            let origin = source[(position / from_bits) as usize].as_ref()?;
            value.set_bit(bit, origin.bit(position % from_bits));
        }
        Some(value)
    };
    (0..to.lanes().into()).map(lane).collect()
}
