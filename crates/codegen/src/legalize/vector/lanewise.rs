//! Operations that treat each lane by itself.

use sedge_dag::{Facts, Flags, Node, Op, Type};

use super::registers::{is_packed, packed_layout, splat_constant};
use super::shuffles::{Picks, concatenate, half, shuffle};
use super::{convert, lanes, masks};
use crate::legalize::{Operation, Parts, Rebuild, Term, Terms};

pub(super) fn legalize(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Term {
    let is_unrolled = |ty: Type| ty.is_vector() && !is_packed(rebuild, ty);
    let must_unroll = is_unrolled(operation.ty)
        || operation.operands.iter().any(|operand| is_unrolled(operand.ty))
        // Padding, and the steps of an expansion, would raise exceptions of their own.
        || operation.flags.contains(Flags::STRICT);
    let result = if must_unroll { None } else { packed(rebuild, operation) };
    result.unwrap_or_else(|| lanes::unroll(rebuild, operation))
}

fn packed(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
    let operand_type = operation.operand_type();
    match operation.op {
        op if convert::is_conversion(op) => convert::convert(rebuild, operation),
        Op::Select => select(rebuild, operation),
        _ if operand_type.element() == Type::I1 => of_masks(rebuild, operation),
        Op::Freeze => by_registers(rebuild, operation),
        _ if operand_type.element().is_float() && operand_type.element_bits() == 16 => {
            of_short_floats(rebuild, operation)
        }
        Op::Icmp | Op::Fcmp => {
            let lanes =
                by_registers(rebuild, &operation.on(operand_type.as_int(), operation.operands))?;
            Some(masks::from_lanes(rebuild, lanes))
        }
        Op::Bswap if operand_type.lanes() * operand_type.element().bytes() <= Type::MAX_LANES => {
            Some(swap_bytes(rebuild, operation.operands[0]))
        }
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => {
            // Padding may hold zeros, so only a constant divisor serves whole registers.
            let divisor = splat_constant(rebuild, operation.operands[1])?;
            let pays = operand_type.element_bits() < 64 || divisor.is_power_of_two();
            if pays { rebuild.divide_by(operation, divisor) } else { None }
        }
        _ if operation.ty.element() == Type::I1 => rebuild.expand_lanewise(operation),
        _ => by_registers(rebuild, operation).or_else(|| rebuild.expand_lanewise(operation)),
    }
}

/// Does `operation`, whose types all have elements of one width, a register at a time.
pub(super) fn by_registers(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
    let layout = packed_layout(rebuild, operation.ty)?;
    let mut parts = Parts::new();
    for index in 0..layout.count as usize {
        let register = |&operand: &Term| rebuild.term(rebuild.part(operand, index));
        let operands: Terms = operation.operands.iter().map(register).collect();
        parts.push(on_register(rebuild, &operation.on(layout.part, &operands))?.value());
    }
    Some(rebuild.assemble(operation.ty, &parts))
}

fn on_register(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
    if rebuild.is_legal(operation) {
        return Some(rebuild.add_legal(operation));
    }
    let result = rebuild.target.lanewise(rebuild, operation)?;
    // The target's own nodes say nothing of their values, so they are told what the operation gives.
    let (graph, values) =
        (&rebuild.builder.graph, operation.operands.iter().map(|term| term.value()));
    let node = Node::new(operation.op, operation.ty, &values.collect::<Parts>());
    let facts = match operation.op {
        Op::Icmp | Op::Fcmp => Facts::sign_extended(operation.ty, 1),
        _ => Facts::infer(graph, rebuild.builder.module, &node),
    };
    rebuild.builder.deduce(result.value(), facts);
    Some(result)
}

/// Does an `operation` that [`VectorLowering::lanewise`](super::VectorLowering::lanewise) was asked
/// for on the halves of its registers.
pub fn by_halves(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
    let [low, high] = [0, 1].map(|which| {
        let operands: Terms =
            operation.operands.iter().map(|&term| half(rebuild, term, which)).collect();
        on_register(rebuild, &operation.on(operation.ty.by(operation.ty.lanes() / 2), &operands))
    });
    Some(concatenate(rebuild, low?, high?))
}

fn select(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
    let &[condition, if_true, if_false] = operation.operands else { return None };
    if operation.ty.element() == Type::I1 {
        let choices = masks::to_common_lanes(rebuild, &[if_true, if_false]);
        let lanes = rebuild.select(condition, choices[0], choices[1]);
        return Some(masks::from_lanes(rebuild, lanes));
    }
    let lane_type = operation.ty.as_int();
    let lanes = if condition.ty.is_vector() {
        masks::to_lanes_of(rebuild, condition, lane_type.element_bits())
    } else {
        let lane = rebuild.convert(Op::SExt, lane_type.element(), condition);
        rebuild.splat(lane_type, lane)
    };
    by_registers(rebuild, &operation.on(operation.ty, &[lanes, if_true, if_false]))
}

/// The bitwise operation that `op` amounts to on single bits.
pub(super) fn as_logic(op: Op) -> Option<Op> {
    match op {
        Op::And | Op::Mul | Op::UMin | Op::SMax => Some(Op::And),
        Op::Or | Op::UMax | Op::SMin => Some(Op::Or),
        Op::Xor | Op::Add | Op::Sub => Some(Op::Xor),
        _ => None,
    }
}

fn of_masks(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
    let op = match operation.op {
        Op::Freeze | Op::Icmp => operation.op,
        op => as_logic(op)?,
    };
    let lanes = masks::to_common_lanes(rebuild, operation.operands);
    if op == Op::Icmp {
        return Some(rebuild.icmp(operation.int_condition(), lanes[0], lanes[1]));
    }
    let result = rebuild.emit(op, lanes[0].ty, &lanes);
    Some(masks::from_lanes(rebuild, result))
}

/// Floats of 16 bits are worked on as singles, where rounding twice gives the same.
fn of_short_floats(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
    match operation.op {
        Op::FNeg | Op::FAbs | Op::CopySign => rebuild.expand_lanewise(operation),
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Sqrt | Op::Fcmp => {
            let single = operation.ty.with_element(Type::F32);
            let widen = |&operand: &Term| rebuild.convert(Op::FExt, single, operand);
            let operands: Terms = operation.operands.iter().map(widen).collect();
            if operation.op == Op::Fcmp {
                return Some(rebuild.perform(&operation.on(operation.ty, &operands)));
            }
            let result = rebuild.perform(&operation.on(single, &operands));
            Some(rebuild.convert(Op::FNarrow, operation.ty, result))
        }
        _ => None,
    }
}

fn swap_bytes(rebuild: &mut Rebuild<'_>, vector: Term) -> Term {
    let bytes = rebuild.bitcast(Type::I8.by(vector.ty.bytes()), vector);
    let last = vector.ty.element().bytes() as i32 - 1;
    let picks: Picks = (0..vector.ty.bytes() as i32).map(|byte| byte ^ last).collect();
    let swapped = shuffle(rebuild, bytes, bytes, &picks);
    rebuild.bitcast(vector.ty, swapped)
}
