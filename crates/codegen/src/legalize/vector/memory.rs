//! Loading and storing vectors, touching no byte past their last.

use sedge_dag::{Access, Op, Ordering, Type};

use super::bitcast::integer_for;
use super::lanes::{self, Lanes};
use super::registers::{filling, packed_layout, registers, smallest_width};
use super::shuffles::{concatenate, half};
use crate::legalize::{Parts, Rebuild, Term};

/// Some bytes that lie `offset` past an address.
#[derive(Clone, Copy)]
struct Place {
    address: Term,
    access: Access,
    offset: u32,
    bytes: u32,
}

impl Place {
    /// At most `limit` of the bytes, from `start` on.
    fn part(self, start: u32, limit: u32) -> Self {
        Self { offset: self.offset + start, bytes: limit.min(self.bytes - start), ..self }
    }

    fn load(self, rebuild: &mut Rebuild<'_>, ty: Type) -> Term {
        rebuild.load(ty, self.address, self.offset.into(), self.access)
    }

    fn store(self, rebuild: &mut Rebuild<'_>, value: Term) {
        rebuild.store(self.address, self.offset.into(), value, self.access);
    }

    /// The scalars that cover the bytes, largest first, each with its offset. They are floats
    /// where possible, as those share the vectors' registers.
    fn pieces(self) -> impl Iterator<Item = (Type, u32)> {
        let types = [Type::F64, Type::F32, Type::I16, Type::I8].into_iter();
        let present = types.filter(move |ty| self.bytes & ty.bytes() != 0);
        present.map(move |ty| (ty, self.bytes & !(2 * ty.bytes() - 1)))
    }
}

/// Whether the access must be made as one integer, as it is atomic or its lanes share bytes.
fn is_indivisible(ty: Type, access: Access) -> bool {
    !ty.element_bits().is_multiple_of(8) || access.ordering() != Ordering::NotAtomic
}

pub(super) fn load(rebuild: &mut Rebuild<'_>, ty: Type, address: Term, access: Access) -> Term {
    let place = Place { address, access, offset: 0, bytes: ty.bytes() };
    if is_indivisible(ty, access) {
        let Some(whole) = integer_for(rebuild, ty) else { return rebuild.undef(ty) };
        let bits = place.load(rebuild, whole);
        return rebuild.bitcast(ty, bits);
    }
    let Some(layout) = packed_layout(rebuild, ty) else {
        let size = ty.element().bytes();
        let load_lane = |index| place.part(index * size, size).load(rebuild, ty.element());
        let scalars: Lanes = (0..ty.lanes()).map(load_lane).collect();
        return lanes::build(rebuild, &scalars);
    };
    let size = layout.part.bytes();
    let load_part =
        |index| load_register(rebuild, layout.part, place.part(index * size, size)).value();
    let parts: Parts = (0..layout.count).map(load_part).collect();
    rebuild.assemble(ty, &parts)
}

/// A register that starts with the bytes of `place`.
fn load_register(rebuild: &mut Rebuild<'_>, ty: Type, place: Place) -> Term {
    if place.bytes == ty.bytes() {
        return place.load(rebuild, ty);
    }
    if ty.bits() > smallest_width(rebuild) {
        let (half, size) = (ty.by(ty.lanes() / 2), ty.bytes() / 2);
        let low = load_register(rebuild, half, place.part(0, size));
        let high = load_register(rebuild, half, place.part(size.min(place.bytes), size));
        return concatenate(rebuild, low, high);
    }
    let mut register = rebuild.undef(ty);
    for (piece, offset) in place.pieces() {
        let scalar = place.part(offset, piece.bytes()).load(rebuild, piece);
        let so_far = rebuild.bitcast(filling(piece, ty.bits()), register).value();
        let filled =
            lanes::with_register_lane(rebuild, so_far, scalar.value(), offset / piece.bytes());
        register = rebuild.term(filled);
    }
    rebuild.bitcast(ty, register)
}

pub(super) fn store(
    rebuild: &mut Rebuild<'_>,
    address: Term,
    vector: Term,
    access: Access,
) -> Term {
    let ty = vector.ty;
    let place = Place { address, access, offset: 0, bytes: ty.bytes() };
    if is_indivisible(ty, access) {
        if let Some(whole) = integer_for(rebuild, ty) {
            let bits = rebuild.bitcast(whole, vector);
            let bits = rebuild.convert(Op::ZExt, Type::int(8 * ty.bytes()), bits);
            place.store(rebuild, bits);
        }
    } else if let Some(layout) = packed_layout(rebuild, ty) {
        let size = layout.part.bytes();
        for (register, index) in registers(rebuild, vector).into_iter().zip(0..) {
            store_register(rebuild, register, place.part(index * size, size));
        }
    } else {
        let size = ty.element().bytes();
        for index in 0..ty.lanes() {
            let scalar = lanes::lane(rebuild, vector, index);
            place.part(index * size, size).store(rebuild, scalar);
        }
    }
    Term::NONE
}

/// Fills `place` from the start of `register`.
fn store_register(rebuild: &mut Rebuild<'_>, register: Term, place: Place) {
    let ty = register.ty;
    if place.bytes == ty.bytes() {
        place.store(rebuild, register);
    } else if ty.bits() > smallest_width(rebuild) {
        let size = ty.bytes() / 2;
        for which in 0..place.bytes.div_ceil(size) {
            let half = half(rebuild, register, which);
            store_register(rebuild, half, place.part(which * size, size));
        }
    } else {
        let is_constant = super::registers::is_constant(rebuild, register);
        for (piece, offset) in place.pieces() {
            let piece = if is_constant { piece.as_int() } else { piece };
            let pieces = rebuild.bitcast(filling(piece, ty.bits()), register);
            let scalar = lanes::lane(rebuild, pieces, offset / piece.bytes());
            place.part(offset, piece.bytes()).store(rebuild, scalar);
        }
    }
}
