//! How illegal vectors are passed to and from functions.
//!
//! No ABI document covers these, so the rules are the ones that can be observed of `llc`: short
//! vectors are padded to a register, long ones split, narrow integers extended until they fill a
//! register, and whatever none of that suits is passed lane by lane.

use sedge_dag::{Op, Type, Value};

use super::lanes::{self, Lanes};
use super::registers::packed_layout;
use crate::legalize::{Layout, Parts, Rebuild, Term};

/// The packed vector in which a `ty` is passed, unless it is passed lane by lane.
fn carrier(rebuild: &Rebuild<'_>, ty: Type) -> Option<Type> {
    let (smallest, largest) = rebuild.target.vector_widths().filter(|_| ty.lanes() > 1)?;
    let fills_register = |bits: u32| bits == smallest || bits == largest;
    if ty.element() != Type::I1 && packed_layout(rebuild, ty).is_some() {
        let padded = ty.lanes().next_power_of_two() * ty.element_bits();
        let may_be_short = ty.element().is_float();
        let is_whole = ty.lanes().is_power_of_two()
            || fills_register(padded)
            || may_be_short && padded < smallest;
        return is_whole.then_some(ty);
    }
    let suits = |&width: &u32| {
        ty.element().is_int() && width > ty.element_bits() && fills_register(width * ty.lanes())
    };
    [8, 16, 32, 64].into_iter().find(suits).map(|width| ty.with_element(Type::int(width)))
}

/// The scalar in which each lane of a `ty` is passed.
fn passed_element(ty: Type) -> Type {
    if ty.element() == Type::I1 { Type::I8 } else { ty.element() }
}

/// How the illegal vector `ty` is passed to and from functions.
pub fn passed_layout(rebuild: &Rebuild<'_>, ty: Type) -> Layout {
    if let Some(carrier) = carrier(rebuild, ty) {
        return rebuild.layout(carrier);
    }
    let lane = rebuild.layout(passed_element(ty));
    Layout { part: lane.part, count: lane.count * ty.lanes() }
}

/// The parts in which the illegal `vector` is passed.
pub fn to_passed(rebuild: &mut Rebuild<'_>, vector: Term) -> Parts {
    if let Some(carrier) = carrier(rebuild, vector.ty) {
        let carried = rebuild.convert(Op::AnyExt, carrier, vector);
        return rebuild.parts(carried);
    }
    let mut parts = Parts::new();
    for lane in lanes::all_lanes(rebuild, vector) {
        let lane = rebuild.convert(Op::ZExt, passed_element(vector.ty), lane);
        parts.extend(rebuild.parts(lane));
    }
    parts
}

/// The illegal vector of type `ty` that was passed in `parts`.
pub fn from_passed(rebuild: &mut Rebuild<'_>, ty: Type, parts: &[Value]) -> Term {
    if let Some(carrier) = carrier(rebuild, ty) {
        let carried = rebuild.assemble(carrier, parts);
        return rebuild.convert(Op::Trunc, ty, carried);
    }
    let scalars = parts.chunks(parts.len() / ty.lanes() as usize).map(|parts| {
        let lane = rebuild.assemble(passed_element(ty), parts);
        rebuild.convert(Op::Trunc, ty.element(), lane)
    });
    let scalars: Lanes = scalars.collect();
    lanes::build(rebuild, &scalars)
}
