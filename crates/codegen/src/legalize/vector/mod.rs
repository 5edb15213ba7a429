//! Legalizing vectors of any shape.
//!
//! A vector is held in one of two ways, which its type alone decides:
//! - *Packed*, if the target has registers for its elements: its lanes fill registers of one legal
//!   type in order. Lanes past the last hold anything, so they never reach memory or an operation
//!   that can trap.
//! - *Unrolled* otherwise, and if it has one lane: each lane is held as a scalar is.
//!
//! A packed vector of `i1` is a *mask*: each lane is all ones or all zeros, and as wide as was
//! convenient for the operation that made it.
//!
//! An operation is offered to the target register by register, then expanded into other vector
//! operations, and at last done lane by lane.

mod bitcast;
mod convert;
mod lanes;
mod lanewise;
mod masks;
mod memory;
mod passing;
mod reduce;
mod registers;
mod shuffles;

pub use lanewise::by_halves;
pub use passing::{from_passed, passed_layout, to_passed};
pub use reduce::Summand;
pub(super) use reduce::partial_sums;
pub use registers::{constant_lanes, splat_constant, splat_source};
use sedge_dag::{Op, TargetInfo, Type, Value};
pub use shuffles::{concatenate, half, shuffle};

use super::{Layout, Operation, Rebuild, Term};

/// A target's say in how vectors are legalized.
///
/// For each size of register, a target has vectors of `i8` to `i64`, `f32` and `f64`. On all of
/// them it selects `Load`, `Store`, `Bitcast`, `Freeze`, `Splat`, `BuildVector` and any `Shuffle`,
/// and on the smallest, `Extract` and `Insert` at constant indices.
pub trait VectorLowering: TargetInfo {
    /// The widths in bits of the smallest and the largest vector register, which is at most twice
    /// as wide; nothing if there are none.
    fn vector_widths(&self) -> Option<(u32, u32)> {
        None
    }

    /// Whether a vector of at most 64 bits is passed as a double is, its integers widened to fill it.
    fn passes_short_vectors_as_doubles(&self) -> bool {
        false
    }

    /// Does an `operation` that is not legal, on registers whose lanes are all of one width. Its
    /// truth values, in and out, are integers of all ones or all zeros.
    fn lanewise(&self, _rebuild: &mut Rebuild<'_>, _operation: &Operation<'_>) -> Option<Term> {
        None
    }

    /// Fills a register of type `to` with lanes of `source`, from lane `first` on, converted to
    /// wider elements. Floats of 16 bits are held as integers; `conversion` has the true types.
    fn widen_lanes(
        &self,
        _rebuild: &mut Rebuild<'_>,
        _conversion: &Operation<'_>,
        _source: Term,
        _first: u32,
        _to: Type,
    ) -> Option<Term> {
        None
    }

    /// Converts all lanes of `sources` to narrower elements, which start a register of type `to`.
    fn narrow_lanes(
        &self,
        _rebuild: &mut Rebuild<'_>,
        _conversion: &Operation<'_>,
        _sources: &[Term],
        _to: Type,
    ) -> Option<Term> {
        None
    }

    /// A register of `i32`s whose total is that of `summand` over the first `count` lanes of the
    /// two `sources`, which are registers of the same size.
    fn partial_sums(
        &self,
        _rebuild: &mut Rebuild<'_>,
        _summand: Summand,
        _sources: [Term; 2],
        _count: u32,
    ) -> Option<Term> {
        None
    }

    /// Combines the first `count` lanes of `register` by `op`, if one instruction does that.
    fn reduce(
        &self,
        _rebuild: &mut Rebuild<'_>,
        _op: Op,
        _register: Term,
        _count: u32,
    ) -> Option<Term> {
        None
    }

    /// The `i32` whose low bits are the top bits of the lanes of `register`, the rest being zero.
    fn top_bits(&self, _rebuild: &mut Rebuild<'_>, _register: Term) -> Term {
        unreachable!("there are no masks without vector registers")
    }
}

/// How the illegal vector `ty` is held where control flow joins.
pub(super) fn layout(rebuild: &Rebuild<'_>, ty: Type) -> Layout {
    registers::packed_layout(rebuild, ty).unwrap_or_else(|| {
        let lane = rebuild.layout(ty.element());
        Layout { part: lane.part, count: lane.count * ty.lanes() }
    })
}

/// `vector`, held in the layout of its type.
pub(super) fn canonical(rebuild: &mut Rebuild<'_>, vector: Term) -> Term {
    if !masks::is_mask(rebuild, vector.ty) {
        return vector;
    }
    let width = layout(rebuild, vector.ty).part.element_bits();
    let lanes = masks::to_lanes_of(rebuild, vector, width);
    masks::from_lanes(rebuild, lanes)
}

/// Does an `operation` that is not legal and whose result or some operand is a vector.
pub(super) fn legalize(rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Term {
    let (ty, operands) = (operation.ty, operation.operands);
    match operation.op {
        Op::Splat => lanes::splat(rebuild, ty, operands[0]),
        Op::BuildVector => lanes::build(rebuild, operands),
        Op::Extract => lanes::extract(rebuild, operands[0], operands[1]),
        Op::Insert => lanes::insert(rebuild, operands[0], operands[1], operands[2]),
        Op::Load => memory::load(rebuild, ty, operands[0], operation.access()),
        Op::Store => memory::store(rebuild, operands[0], operands[1], operation.access()),
        Op::Bitcast => bitcast::bitcast(rebuild, ty, operands[0]),
        Op::Reduce => reduce::reduce(rebuild, operation),
        _ if !ty.is_vector() || operation.op.is_pinned() => rebuild.unsupported(operation),
        Op::Target | Op::Intrinsic => rebuild.unsupported(operation),
        _ => lanewise::legalize(rebuild, operation),
    }
}

/// Adds a node that every target with vectors selects, on values of legal types.
fn add(rebuild: &mut Rebuild<'_>, op: Op, ty: Type, operands: &[Value]) -> Value {
    let node = rebuild.builder.node(op, ty, operands);
    rebuild.builder.add(node)
}
