//! Values as the bytes that memory would hold: taking them apart, and putting them together.

use sedge_dag::{Builder, Op, Type, Value};

/// The integer of `size` bytes.
pub(super) fn integer(size: u32) -> Type {
    Type::int(8 * size)
}

/// What loading a `ty` would give after storing `value`, which has the same size in bytes.
pub(super) fn reinterpret(builder: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    let from = builder.ty(value);
    if from.bits() == ty.bits() {
        return builder.convert(Op::Bitcast, ty, value);
    }
    let bits = builder.convert(Op::Bitcast, Type::int(from.bits()), value);
    let bits = builder.resize(Op::ZExt, Type::int(ty.bits()), bits);
    builder.convert(Op::Bitcast, ty, bits)
}

/// The vector `whole` as lanes like `part`, if a part at `offset` is one of them.
fn as_lanes(builder: &mut Builder<'_>, whole: Value, offset: u32, part: Type) -> Option<Value> {
    let (ty, size) = (builder.ty(whole), part.bytes());
    let fits = matches!(part.bits(), 8 | 16 | 32 | 64)
        && offset.is_multiple_of(size)
        && ty.bits().is_multiple_of(part.bits());
    let element = if part.is_vector() { integer(size) } else { part };
    (ty.is_vector() && fits)
        .then(|| builder.convert(Op::Bitcast, element.by(ty.bytes() / size), whole))
}

/// The `ty` that lies `offset` bytes into `whole`.
pub(super) fn extract(builder: &mut Builder<'_>, whole: Value, offset: u32, ty: Type) -> Value {
    let size = builder.ty(whole).bytes();
    let part = if builder.graph[whole].op == Op::Undef {
        builder.undef(ty)
    } else if ty.bytes() == size {
        whole
    } else if let Some(lanes) = as_lanes(builder, whole, offset, ty) {
        builder.extract(lanes, offset / ty.bytes())
    } else {
        let bits = reinterpret(builder, whole, integer(size));
        let shifted = builder.binary_const(Op::LShr, bits, (8 * offset).into());
        builder.convert(Op::Trunc, integer(ty.bytes()), shifted)
    };
    reinterpret(builder, part, ty)
}

/// `whole`, with `part` put `offset` bytes into it.
pub(super) fn insert(builder: &mut Builder<'_>, whole: Value, offset: u32, part: Value) -> Value {
    let (ty, part_type) = (builder.ty(whole), builder.ty(part));
    if part_type.bytes() == ty.bytes() {
        return reinterpret(builder, part, ty);
    }
    if builder.graph[part].op == Op::Undef {
        return whole;
    }
    let result = if let Some(lanes) = as_lanes(builder, whole, offset, part_type) {
        let element = reinterpret(builder, part, builder.ty(lanes).element());
        builder.insert(lanes, element, offset / part_type.bytes())
    } else {
        let ones = builder.signed_int(integer(part_type.bytes()), -1);
        let [mask, moved] = [ones, part].map(|value| place(builder, value, offset, ty.bytes()));
        let (bits, mask) = (reinterpret(builder, whole, integer(ty.bytes())), builder.not(mask));
        // Writing some bytes of a poison value must make those bytes good.
        let bits = builder.unary(Op::Freeze, bits);
        let rest = builder.binary(Op::And, bits, mask);
        builder.binary(Op::Or, rest, moved)
    };
    reinterpret(builder, result, ty)
}

/// The integer of `size` bytes that holds `part` at `offset`, and zeros elsewhere.
pub(super) fn place(builder: &mut Builder<'_>, part: Value, offset: u32, size: u32) -> Value {
    let bits = reinterpret(builder, part, integer(builder.ty(part).bytes()));
    let wide = builder.convert(Op::ZExt, integer(size), bits);
    builder.binary_const(Op::Shl, wide, (8 * offset).into())
}
