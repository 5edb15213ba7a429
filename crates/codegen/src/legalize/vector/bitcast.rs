//! Reading the bits of a vector as another type, and the reverse.

use sedge_dag::{Error, Op, Type, Value};

use super::lanes::{self, Lanes};
use super::registers::{filling, is_packed, register_type, registers, smallest_width};
use super::{add, masks};
use crate::legalize::{Parts, Rebuild, Term, Terms};

pub(super) fn bitcast(rebuild: &mut Rebuild<'_>, ty: Type, source: Term) -> Term {
    let is_plain = |ty: Type| is_packed(rebuild, ty) && ty.element() != Type::I1;
    if is_plain(ty) && is_plain(source.ty) {
        return reinterpreted(rebuild, ty, source);
    }
    if source.ty.is_vector() && source.ty.lanes() == 1 {
        let scalar = lanes::lane(rebuild, source, 0);
        return rebuild.bitcast(ty, scalar);
    }
    if ty.is_vector() && ty.lanes() == 1 {
        let scalar = rebuild.bitcast(ty.element(), source);
        return lanes::build(rebuild, &[scalar]);
    }
    match (source.ty, ty) {
        (_, Type::F32 | Type::F64) if is_plain(source.ty) => lowest_lane(rebuild, ty, source),
        (Type::F32 | Type::F64, _) if is_plain(ty) => from_lowest_lane(rebuild, ty, source),
        _ => {
            let Some(whole) = integer_for(rebuild, ty) else { return rebuild.undef(ty) };
            let bits = if source.ty.is_vector() {
                to_integer(rebuild, source)
            } else {
                rebuild.bitcast(whole, source)
            };
            if ty.is_vector() { from_integer(rebuild, ty, bits) } else { rebuild.bitcast(ty, bits) }
        }
    }
}

/// The integer as wide as the vector `ty`. If there is none, the function fails.
pub(super) fn integer_for(rebuild: &mut Rebuild<'_>, ty: Type) -> Option<Type> {
    // Rounding up to whole words must stay within the limit too.
    if ty.bits().next_multiple_of(64) > Type::MAX_INT_BITS {
        rebuild.fail(Error::Unsupported(format!("taking the bits of a {ty} as one integer")));
        return None;
    }
    Some(Type::int(ty.bits()))
}

/// The registers of `source` as those of a packed `ty` that has registers of the same size.
fn reinterpreted(rebuild: &mut Rebuild<'_>, ty: Type, source: Term) -> Term {
    let (register, mut parts) = (rebuild.layout(ty).part, rebuild.parts(source));
    if register == register_type(rebuild, source) {
        return rebuild.retyped(ty, source);
    }
    for part in &mut parts {
        *part = add(rebuild, Op::Bitcast, register, &[*part]);
    }
    rebuild.assemble(ty, &parts)
}

/// The lowest bits of a packed vector as the scalar `ty`, which has registers of its own.
fn lowest_lane(rebuild: &mut Rebuild<'_>, ty: Type, source: Term) -> Term {
    let register = reinterpreted(rebuild, filling(ty, smallest_width(rebuild)), source);
    lanes::lane(rebuild, register, 0)
}

/// The packed vector whose bits are the lowest of `scalar`.
fn from_lowest_lane(rebuild: &mut Rebuild<'_>, ty: Type, scalar: Term) -> Term {
    let register_type = filling(scalar.ty, smallest_width(rebuild));
    let empty = rebuild.builder.undef(register_type);
    let register = lanes::with_register_lane(rebuild, empty, scalar.value(), 0);
    reinterpreted(rebuild, ty, rebuild.term(register))
}

/// The integer `ty` that is the lowest bits of one word of any size, or of several of 64 bits.
pub(super) fn from_words(rebuild: &mut Rebuild<'_>, ty: Type, words: &[Value]) -> Term {
    match *words {
        [word] => rebuild.convert(Op::Trunc, ty, rebuild.term(word)),
        _ => rebuild.assemble(ty, words),
    }
}

fn word_for(ty: Type) -> Type {
    if ty.bits() <= 32 { Type::I32 } else { Type::I64 }
}

fn to_integer(rebuild: &mut Rebuild<'_>, vector: Term) -> Term {
    let (ty, element) = (Type::int(vector.ty.bits()), vector.ty.element());
    if masks::is_mask(rebuild, vector.ty) {
        return masks::to_bits(rebuild, vector);
    }
    if is_packed(rebuild, vector.ty) {
        let count = ty.bits().div_ceil(64);
        let wide = reinterpreted(rebuild, word_for(ty).by(count.max(2)), vector);
        let words: Parts =
            (0..count).map(|index| lanes::lane(rebuild, wide, index).value()).collect();
        return from_words(rebuild, ty, &words);
    }
    let mut words = Terms::from_elem(rebuild.zero(Type::I64), ty.bits().div_ceil(64) as usize);
    for index in 0..vector.ty.lanes() {
        let lane = lanes::lane(rebuild, vector, index);
        let bits = rebuild.bitcast(element.as_int(), lane);
        let bits = rebuild.convert(Op::ZExt, whole_words(element), bits);
        for (piece, offset) in
            registers(rebuild, bits).into_iter().zip((index * element.bits()..).step_by(64))
        {
            let (at, shift) = (offset as usize / 64, offset % 64);
            let low = rebuild.shift(Op::Shl, piece, shift);
            words[at] = rebuild.binary(Op::Or, words[at], low);
            if shift > 0 && at + 1 < words.len() {
                let high = rebuild.shift(Op::LShr, piece, 64 - shift);
                words[at + 1] = rebuild.binary(Op::Or, words[at + 1], high);
            }
        }
    }
    from_words(rebuild, ty, &words.iter().map(|word| word.value()).collect::<Parts>())
}

/// The integer of as many 64-bit words as a `ty` needs.
fn whole_words(ty: Type) -> Type {
    Type::int(ty.bits().next_multiple_of(64))
}

fn from_integer(rebuild: &mut Rebuild<'_>, ty: Type, whole: Term) -> Term {
    let element = ty.element();
    if masks::is_mask(rebuild, ty) {
        return masks::from_bits(rebuild, whole);
    }
    if is_packed(rebuild, ty) && ty.bits() <= 64 {
        let word = rebuild.convert(Op::AnyExt, word_for(ty), whole);
        return from_lowest_lane(rebuild, ty, word);
    }
    if is_packed(rebuild, ty) {
        let words = registers(rebuild, whole);
        let wide = lanes::build(rebuild, &words);
        return reinterpreted(rebuild, ty, wide);
    }
    let whole = rebuild.convert(Op::AnyExt, whole_words(ty), whole);
    let words = registers(rebuild, whole);
    let scalars = (0..ty.lanes()).map(|index| {
        let (start, end) = (index * element.bits(), (index + 1) * element.bits());
        let pieces = (start..end).step_by(64).map(|offset| {
            let (at, shift) = (offset as usize / 64, offset % 64);
            let low = rebuild.shift(Op::LShr, words[at], shift);
            if shift == 0 || end <= 64 * (at as u32 + 1) {
                return low.value();
            }
            let high = rebuild.shift(Op::Shl, words[at + 1], 64 - shift);
            rebuild.binary(Op::Or, low, high).value()
        });
        let pieces: Parts = pieces.collect();
        let bits = from_words(rebuild, element.as_int(), &pieces);
        rebuild.bitcast(element, bits)
    });
    let scalars: Lanes = scalars.collect();
    lanes::build(rebuild, &scalars)
}
