//! Legalizing vectors.

use sedge_dag::{Op, TargetInfo, Type, Value};

use super::{Layout, Operation, Parts, Rebuild, Term};

/// A target's say in how vectors are legalized.
pub trait VectorLowering: TargetInfo {}

/// How the illegal vector `ty` is held where control flow joins.
pub(super) fn layout(rebuild: &Rebuild<'_>, ty: Type) -> Layout {
    let lane = rebuild.layout(ty.element());
    Layout { part: lane.part, count: lane.count * ty.lanes() }
}

/// `vector`, held in the layout of its type.
pub(super) fn canonical(_: &mut Rebuild<'_>, vector: Term) -> Term {
    vector
}

/// Does an `operation` that is not legal and whose result or some operand is a vector.
pub(super) fn legalize(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Term {
    rebuild.unsupported(operation)
}

/// The lanes of `a` and `b` that `mask` chooses.
pub fn shuffle(rebuild: &mut Rebuild<'_>, a: Term, b: Term, mask: &[i32]) -> Term {
    rebuild.unsupported(&Operation::new(Op::Shuffle, a.ty.by(mask.len() as u32), &[a, b]))
}

/// How the illegal vector `ty` is passed to and from functions.
pub fn passed_layout(rebuild: &Rebuild<'_>, ty: Type) -> Layout {
    layout(rebuild, ty)
}

/// The parts in which the illegal `vector` is passed.
pub fn to_passed(rebuild: &mut Rebuild<'_>, vector: Term) -> Parts {
    rebuild.parts(vector)
}

/// The illegal vector of type `ty` that was passed in `parts`.
pub fn from_passed(rebuild: &mut Rebuild<'_>, ty: Type, parts: &[Value]) -> Term {
    rebuild.assemble(ty, parts)
}
