//! Going between vectors and their lanes.

use sedge_dag::{Access, IntCondition, Op, Type, Value};
use smallvec::SmallVec;

use super::registers::{is_constant, is_packed, packed_layout, register_type, smallest_width};
use super::{add, masks, shuffles};
use crate::legalize::{Operation, Parts, Rebuild, Term, Terms};

/// A scalar for each lane.
pub(super) type Lanes = SmallVec<[Term; 16]>;

pub(super) fn splat(rebuild: &mut Rebuild<'_>, ty: Type, scalar: Term) -> Term {
    let Some(layout) = packed_layout(rebuild, ty) else {
        return build(rebuild, &Lanes::from_elem(scalar, ty.lanes() as usize));
    };
    let lane = as_lane(rebuild, layout.part, scalar);
    let register = add(rebuild, Op::Splat, layout.part, &[lane]);
    rebuild.assemble(ty, &Parts::from_elem(register, layout.count as usize))
}

/// The vector of these scalars.
pub(super) fn build(rebuild: &mut Rebuild<'_>, scalars: &[Term]) -> Term {
    let ty = scalars[0].ty.by(scalars.len() as u32);
    let Some(layout) = packed_layout(rebuild, ty) else {
        let parts: Parts = scalars.iter().flat_map(|&scalar| rebuild.parts(scalar)).collect();
        return rebuild.assemble(ty, &parts);
    };
    let count = layout.part.lanes() as usize;
    let registers = scalars.chunks(count).map(|chunk| {
        let mut lanes: SmallVec<[Value; 32]> =
            chunk.iter().map(|&scalar| as_lane(rebuild, layout.part, scalar)).collect();
        // What is known of every lane of a constant stays known if the padding repeats one.
        let repeats = lanes.iter().all(|&lane| lane == lanes[0])
            || chunk.iter().all(|&scalar| is_constant(rebuild, scalar));
        let padding = if repeats { lanes[0] } else { rebuild.builder.undef(layout.part.element()) };
        lanes.resize(count, padding);
        build_register(rebuild, layout.part, &lanes)
    });
    let registers: Parts = registers.collect();
    rebuild.assemble(ty, &registers)
}

pub(super) fn build_register(rebuild: &mut Rebuild<'_>, ty: Type, lanes: &[Value]) -> Value {
    if lanes.iter().all(|&lane| lane == lanes[0]) {
        add(rebuild, Op::Splat, ty, &lanes[..1])
    } else {
        add(rebuild, Op::BuildVector, ty, lanes)
    }
}

/// `scalar` as a lane of a register of type `register`.
fn as_lane(rebuild: &mut Rebuild<'_>, register: Type, scalar: Term) -> Value {
    let op = if scalar.ty == Type::I1 { Op::SExt } else { Op::Bitcast };
    rebuild.convert(op, register.element(), scalar).value()
}

/// The scalar in lane `index` of `vector`.
pub(super) fn lane(rebuild: &mut Rebuild<'_>, vector: Term, index: u32) -> Term {
    let element = vector.ty.element();
    if !is_packed(rebuild, vector.ty) {
        let count = rebuild.layout(element).count as usize;
        let first = index as usize * count;
        let parts: Parts = (first..first + count).map(|part| rebuild.part(vector, part)).collect();
        return rebuild.assemble(element, &parts);
    }
    let count = register_type(rebuild, vector).lanes();
    let (register, index) = (rebuild.part(vector, (index / count) as usize), index % count);
    if element == Type::I1 {
        return masks::lane(rebuild, register, index);
    }
    let bits = register_lane(rebuild, register, index);
    rebuild.bitcast(element, bits)
}

/// The scalar in lane `index` of one register.
pub(super) fn register_lane(rebuild: &mut Rebuild<'_>, register: Value, index: u32) -> Term {
    let (graph, ty) = (&rebuild.builder.graph, rebuild.builder.ty(register));
    let scalar = match graph[register].op {
        Op::Undef => return rebuild.undef(ty.element()),
        Op::Splat => graph[register].operand(0),
        Op::BuildVector => graph.operands(register)[index as usize],
        _ if ty.bits() > smallest_width(rebuild) => {
            let count = ty.lanes() / 2;
            let half = shuffles::half(rebuild, rebuild.term(register), index / count);
            return register_lane(rebuild, half.value(), index % count);
        }
        _ => rebuild.builder.extract(register, index),
    };
    rebuild.assemble(ty.element(), &[scalar])
}

/// One register with `scalar` in lane `index`.
pub(super) fn with_register_lane(
    rebuild: &mut Rebuild<'_>,
    register: Value,
    scalar: Value,
    index: u32,
) -> Value {
    let (graph, ty) = (&rebuild.builder.graph, rebuild.builder.ty(register));
    // A chain of insertions becomes one node, unless that would repeat the work of another block.
    let is_near = graph.home(register).is_none_or(|home| home == rebuild.builder.current_block());
    let is_open = |lane: &Value| graph.home(*lane).is_none();
    let is_unfinished = match graph[register].op {
        Op::Undef => true,
        Op::Splat => is_open(&graph[register].operand(0)),
        Op::BuildVector => is_near && is_open(&graph.operands(register)[index as usize]),
        _ => false,
    };
    if is_unfinished {
        let mut lanes: SmallVec<[Value; 32]> =
            (0..ty.lanes()).map(|lane| register_lane(rebuild, register, lane).value()).collect();
        lanes[index as usize] = scalar;
        return build_register(rebuild, ty, &lanes);
    }
    if ty.bits() == smallest_width(rebuild) {
        return rebuild.builder.insert(register, scalar, index);
    }
    let count = ty.lanes() / 2;
    let mut halves = [0, 1].map(|which| shuffles::half(rebuild, rebuild.term(register), which));
    let changed = &mut halves[(index / count) as usize];
    let value = with_register_lane(rebuild, changed.value(), scalar, index % count);
    *changed = rebuild.term(value);
    shuffles::concatenate(rebuild, halves[0], halves[1]).value()
}

pub(super) fn all_lanes(rebuild: &mut Rebuild<'_>, vector: Term) -> Lanes {
    (0..vector.ty.lanes()).map(|index| lane(rebuild, vector, index)).collect()
}

pub(super) fn extract(rebuild: &mut Rebuild<'_>, vector: Term, index: Term) -> Term {
    let (element, count) = (vector.ty.element(), vector.ty.lanes());
    match rebuild.constant(index) {
        Some(index) if index < count.into() => lane(rebuild, vector, index as u32),
        Some(_) => rebuild.undef(element),
        None if masks::is_mask(rebuild, vector.ty) => {
            let lanes = masks::to_lanes(rebuild, vector);
            let bits = extract(rebuild, lanes, index);
            rebuild.icmp_const(IntCondition::Ne, bits, 0)
        }
        None if is_packed(rebuild, vector.ty) => {
            let (_, address) = on_stack(rebuild, vector, index);
            rebuild.load(element, address, 0, Access::aligned(element.bytes().into()))
        }
        None => {
            let first = lane(rebuild, vector, 0);
            (1..count).fold(first, |chosen, at| {
                let is_here = rebuild.icmp_const(IntCondition::Eq, index, at.into());
                let here = lane(rebuild, vector, at);
                rebuild.select(is_here, here, chosen)
            })
        }
    }
}

pub(super) fn insert(rebuild: &mut Rebuild<'_>, vector: Term, scalar: Term, index: Term) -> Term {
    if masks::is_mask(rebuild, vector.ty) {
        let lanes = masks::to_lanes(rebuild, vector);
        let bits = rebuild.convert(Op::SExt, lanes.ty.element(), scalar);
        let lanes = insert(rebuild, lanes, bits, index);
        return masks::from_lanes(rebuild, lanes);
    }
    match (rebuild.constant(index), packed_layout(rebuild, vector.ty)) {
        (Some(index), _) if index >= vector.ty.lanes().into() => vector,
        (Some(index), Some(layout)) => {
            let (count, mut parts) = (layout.part.lanes(), rebuild.parts(vector));
            let register = &mut parts[index as usize / count as usize];
            let scalar = as_lane(rebuild, layout.part, scalar);
            *register = with_register_lane(rebuild, *register, scalar, index as u32 % count);
            rebuild.assemble(vector.ty, &parts)
        }
        (Some(index), None) => {
            let mut lanes = all_lanes(rebuild, vector);
            lanes[index as usize] = scalar;
            build(rebuild, &lanes)
        }
        (None, Some(_)) => {
            let (start, address) = on_stack(rebuild, vector, index);
            rebuild.store(address, 0, scalar, Access::aligned(scalar.ty.bytes().into()));
            let whole = rebuild.load(padded(rebuild, vector), start, 0, STACK);
            rebuild.retyped(vector.ty, whole)
        }
        (None, None) => {
            let mut lanes = all_lanes(rebuild, vector);
            for (lane, at) in lanes.iter_mut().zip(0..) {
                let is_here = rebuild.icmp_const(IntCondition::Eq, index, at);
                *lane = rebuild.select(is_here, scalar, *lane);
            }
            build(rebuild, &lanes)
        }
    }
}

const STACK: Access = Access::aligned(16);

/// The type of a packed vector with its padding, if there can be such a type.
fn padded(rebuild: &Rebuild<'_>, vector: Term) -> Type {
    let lanes = vector.ty.lanes().next_multiple_of(register_type(rebuild, vector).lanes());
    vector.ty.by(lanes.min(Type::MAX_LANES))
}

/// Stores a packed vector. Gives its address and that of lane `index`, or of some lane if there is
/// no such.
fn on_stack(rebuild: &mut Rebuild<'_>, vector: Term, index: Term) -> (Term, Term) {
    let ty = padded(rebuild, vector);
    let start = rebuild.temporary(ty.bytes().into(), STACK.align());
    let whole = rebuild.retyped(ty, vector);
    rebuild.store(start, 0, whole, STACK);
    let limit = if ty.lanes().is_power_of_two() { Op::And } else { Op::UMin };
    let index = rebuild.binary_const(limit, index, (ty.lanes() - 1).into());
    let offset = rebuild.shift(Op::Shl, index, ty.element().bytes().ilog2());
    (start, rebuild.binary(Op::Add, start, offset))
}

/// Does a lane-wise `operation` on scalars. An operand that is a scalar serves every lane.
pub(super) fn unroll(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Term {
    let results = (0..operation.ty.lanes()).map(|index| {
        let pick =
            |&term: &Term| if term.ty.is_vector() { lane(rebuild, term, index) } else { term };
        let operands: Terms = operation.operands.iter().map(pick).collect();
        rebuild.perform(&operation.on(operation.ty.element(), &operands))
    });
    let results: Lanes = results.collect();
    build(rebuild, &results)
}
