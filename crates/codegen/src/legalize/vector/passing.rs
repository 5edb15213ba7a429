//! How illegal vectors are passed to and from functions.
//!
//! No ABI document covers these, so the rules are the ones that can be observed of `llc`: short
//! vectors are padded to a register, long ones split, narrow integers extended until they fill a
//! register, and whatever none of that suits is passed lane by lane.

use sedge_dag::{Op, Type, Value};

use super::lanes::{self, Lanes};
use super::registers::packed_layout;
use super::shuffles::{Picks, shuffle};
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

/// The vector of 64 bits in which a `ty` is passed, if that goes as a double.
fn double_carrier(rebuild: &Rebuild<'_>, ty: Type) -> Option<Type> {
    let (lanes, bits) = (ty.lanes().next_power_of_two(), ty.element_bits());
    let fits = lanes * bits.max(8).next_power_of_two() <= 64;
    let is_widened = ty.element().is_int() && (lanes > 1 || !bits.is_power_of_two() || bits < 8);
    let element = if is_widened { Type::int((64 / lanes).max(1)) } else { ty.element() };
    (fits && rebuild.target.passes_short_vectors_as_doubles())
        .then(|| element.by(64 / element.bits()))
}

/// The first `count` lanes of `vector`, with any that it lacks undefined.
fn resized(rebuild: &mut Rebuild<'_>, vector: Term, count: u32) -> Term {
    let lanes = vector.ty.lanes();
    let picks: Picks = (0..count).map(|lane| if lane < lanes { lane as i32 } else { -1 }).collect();
    if count == lanes { vector } else { shuffle(rebuild, vector, vector, &picks) }
}

/// The scalar in which each lane of a `ty` is passed.
fn passed_element(ty: Type) -> Type {
    if ty.element() == Type::I1 { Type::I8 } else { ty.element() }
}

/// How the illegal vector `ty` is passed to and from functions.
pub fn passed_layout(rebuild: &Rebuild<'_>, ty: Type) -> Layout {
    if double_carrier(rebuild, ty).is_some() {
        return rebuild.layout(Type::F64);
    }
    if let Some(carrier) = carrier(rebuild, ty) {
        return rebuild.layout(carrier);
    }
    let lane = rebuild.layout(passed_element(ty));
    Layout { part: lane.part, count: lane.count * ty.lanes() }
}

/// The parts in which the illegal `vector` is passed.
pub fn to_passed(rebuild: &mut Rebuild<'_>, vector: Term) -> Parts {
    if let Some(carrier) = double_carrier(rebuild, vector.ty) {
        let widened = rebuild.convert(Op::AnyExt, vector.ty.with_element(carrier), vector);
        let padded = resized(rebuild, widened, carrier.lanes());
        return Parts::from_slice(&[rebuild.bitcast(Type::F64, padded).value()]);
    }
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
    if let Some(carrier) = double_carrier(rebuild, ty) {
        let padded = rebuild.bitcast(carrier, rebuild.term(parts[0]));
        let widened = resized(rebuild, padded, ty.lanes());
        return rebuild.convert(Op::Trunc, ty, widened);
    }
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
