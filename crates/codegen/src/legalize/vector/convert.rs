//! Conversions between packed vectors of the same length.

use sedge_dag::{Facts, Flags, IntCondition, Node, Op, Type};

use super::lanewise::by_registers;
use super::masks;
use super::registers::{is_constant, register_type, registers};
use crate::legalize::{Operation, Parts, Rebuild, Term};

pub(super) fn is_conversion(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        ZExt | SExt
            | AnyExt
            | Trunc
            | FExt
            | FNarrow
            | SToF
            | UToF
            | FToS
            | FToU
            | FToSSat
            | FToUSat
    )
}

pub(super) fn convert(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
    let (ty, source) = (operation.ty, operation.operands[0]);
    // Lane by lane, constants fold.
    if is_constant(rebuild, source) {
        return None;
    }
    let (from, to) = (source.ty.element_bits(), ty.element_bits());
    let of_ints = |bits| ty.with_element(Type::int(bits));
    let is_natural = operation.flags.contains(Flags::NON_NEGATIVE)
        || registers(rebuild, source)
            .iter()
            .all(|part| rebuild.builder.facts(part.value()).is_non_negative());
    let (first, between, second) = match operation.op {
        Op::SExt | Op::AnyExt if from == 1 => return Some(masks::to_lanes_of(rebuild, source, to)),
        Op::ZExt if from == 1 => return Some(zero_extend_mask(rebuild, source, to)),
        Op::Trunc if to == 1 => {
            let raised = rebuild.shift(Op::Shl, source, from - 1);
            return Some(rebuild.icmp_const(IntCondition::Slt, raised, 0));
        }
        Op::FToSSat | Op::FToUSat => return None,
        Op::SToF if from < 32 => (Op::SExt, of_ints(32), Op::SToF),
        Op::UToF if from < 32 => (Op::ZExt, of_ints(32), Op::SToF),
        Op::UToF if is_natural => return Some(rebuild.convert(Op::SToF, ty, source)),
        Op::FToS | Op::FToU if to < 32 => (Op::FToS, of_ints(32), Op::Trunc),
        op @ (Op::FToS | Op::FToU | Op::FExt) if from == 16 && ty.element() != Type::F32 => {
            (Op::FExt, ty.with_element(Type::F32), op)
        }
        _ if from < to => return widen(rebuild, operation),
        _ if from > to => return narrow(rebuild, operation),
        _ => return by_registers(rebuild, operation),
    };
    let halfway = rebuild.convert(first, between, source);
    Some(rebuild.convert(second, ty, halfway))
}

/// Ones are made as negations, so that adding them comes down to subtracting the mask.
fn zero_extend_mask(rebuild: &mut Rebuild<'_>, mask: Term, width: u32) -> Term {
    let lanes = masks::to_lanes_of(rebuild, mask, width);
    let ones = rebuild.negate(lanes);
    for part in registers(rebuild, ones) {
        rebuild.builder.deduce(part.value(), Facts::zero_extended(part.ty, 1));
    }
    ones
}

/// What the conversion gives, in a register of type `to`, from any lane of `source`.
fn facts_after(rebuild: &Rebuild<'_>, operation: &Operation<'_>, source: Term, to: Type) -> Facts {
    match operation.op {
        Op::ZExt | Op::SExt | Op::Trunc => {
            let node = Node::new(operation.op, to, &[source.value()]);
            Facts::infer(rebuild.builder.graph, rebuild.builder.module, &node)
        }
        _ => Facts::unknown(to),
    }
}

fn widen(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
    let (layout, vector) = (rebuild.layout(operation.ty), operation.operands[0]);
    let lanes_each = register_type(rebuild, vector).lanes();
    let mut parts = Parts::new();
    for first in (0..layout.count).map(|index| index * layout.part.lanes()) {
        let source = rebuild.term(rebuild.part(vector, (first / lanes_each) as usize));
        let part = rebuild.target.widen_lanes(
            rebuild,
            operation,
            source,
            first % lanes_each,
            layout.part,
        )?;
        let facts = facts_after(rebuild, operation, source, layout.part);
        rebuild.builder.deduce(part.value(), facts);
        parts.push(part.value());
    }
    Some(rebuild.assemble(operation.ty, &parts))
}

fn narrow(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
    let (layout, sources) =
        (rebuild.layout(operation.ty), registers(rebuild, operation.operands[0]));
    let mut parts = Parts::new();
    for group in sources.chunks((layout.part.lanes() / sources[0].ty.lanes()) as usize) {
        let part = rebuild.target.narrow_lanes(rebuild, operation, group, layout.part)?;
        if group.len() as u32 * group[0].ty.lanes() == layout.part.lanes() {
            let facts =
                group.iter().map(|&source| facts_after(rebuild, operation, source, layout.part));
            let facts = facts.reduce(Facts::either)?;
            rebuild.builder.deduce(part.value(), facts);
        }
        parts.push(part.value());
    }
    Some(rebuild.assemble(operation.ty, &parts))
}
