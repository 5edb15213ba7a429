//! Which registers hold a packed vector, and what can be seen of their contents.

use sedge_dag::{Graph, Op, Type, Value};
use smallvec::SmallVec;

use crate::legalize::{Layout, Rebuild, Term, Terms};

/// The registers for a `ty`, unless it is unrolled. A mask gets lanes that fill a small register.
pub(super) fn packed_layout(rebuild: &Rebuild<'_>, ty: Type) -> Option<Layout> {
    let (smallest, largest) = rebuild.target.vector_widths().filter(|_| ty.lanes() > 1)?;
    let element = match ty.element() {
        Type::I1 => Type::int((smallest / ty.lanes().next_power_of_two()).clamp(8, 64)),
        Type::F16 | Type::BF16 => Type::I16,
        Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64 => ty.element(),
        _ => return None,
    };
    let bits = element.bits() * ty.lanes();
    let width = if bits <= smallest { smallest } else { largest };
    Some(Layout { part: element.by(width / element.bits()), count: bits.div_ceil(width) })
}

pub(super) fn is_packed(rebuild: &Rebuild<'_>, ty: Type) -> bool {
    packed_layout(rebuild, ty).is_some()
}

/// The width in bits of the smallest register, on a target that has some.
pub(super) fn smallest_width(rebuild: &Rebuild<'_>) -> u32 {
    rebuild.target.vector_widths().map_or(0, |(smallest, _)| smallest)
}

/// The vector of `element`s that is `bits` wide.
pub(super) fn filling(element: Type, bits: u32) -> Type {
    element.by(bits / element.element_bits())
}

/// The registers of a packed vector, each as a term of its own.
pub(super) fn registers(rebuild: &Rebuild<'_>, vector: Term) -> Terms {
    rebuild.parts(vector).into_iter().map(|part| rebuild.term(part)).collect()
}

/// The type of the registers of a packed vector.
pub(super) fn register_type(rebuild: &Rebuild<'_>, vector: Term) -> Type {
    rebuild.builder.ty(rebuild.part(vector, 0))
}

/// Whether `term` is a constant.
pub(super) fn is_constant(rebuild: &Rebuild<'_>, term: Term) -> bool {
    rebuild.parts(term).iter().all(|&part| rebuild.builder.graph.home(part).is_none())
}

/// The scalar that is in every lane of `register`, if it was made so.
pub fn splat_source(graph: &Graph, register: Value) -> Option<Value> {
    (graph[register].op == Op::Splat).then(|| graph[register].operand(0))
}

/// The integer that is in every lane of `vector`.
pub fn splat_constant(rebuild: &Rebuild<'_>, vector: Term) -> Option<u64> {
    let (graph, parts) = (&rebuild.builder.graph, rebuild.parts(vector));
    let scalar =
        splat_source(graph, parts[0]).filter(|_| parts.iter().all(|&part| part == parts[0]))?;
    Some(graph.constant(scalar)? & vector.ty.mask())
}

/// The bits of each lane of a constant `register`; those that are undefined are left out.
pub fn constant_lanes(graph: &Graph, register: Value) -> Option<SmallVec<[Option<u64>; 32]>> {
    let bits_of = |&lane: &Value| match graph[lane].op {
        Op::Const | Op::FloatConst => Some(Some(graph[lane].bits())),
        Op::Undef => Some(None),
        _ => None,
    };
    let lanes = graph.ty(register).lanes() as usize;
    match graph[register].op {
        Op::Undef => Some(SmallVec::from_elem(None, lanes)),
        Op::Splat => Some(SmallVec::from_elem(bits_of(&graph[register].operand(0))?, lanes)),
        Op::BuildVector => graph.operands(register).iter().map(bits_of).collect(),
        _ => None,
    }
}
