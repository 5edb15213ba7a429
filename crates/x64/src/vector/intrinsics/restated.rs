//! Intrinsics of AVX-512 and VNNI, restated with the instructions of AVX2.
//!
//! Libraries keep such code beside their plainer versions, and choose when they run. So it has to
//! compile even in a build for older processors.

use sedge_dag::{Builder, IntCondition, Op, Type, Value};
use smallvec::SmallVec;

/// The intrinsic of 256 bits that does the work of this one of 512 on each half.
fn for_halves(name: &str) -> Option<String> {
    Some(match *name.strip_suffix(".512")?.split('.').collect::<Vec<_>>() {
        ["pclmulqdq"] => "pclmulqdq.256".into(),
        ["avx512", dot] if dot.starts_with("vpdp") => format!("avx512.{dot}.256"),
        ["avx512", shift @ ("pslli" | "psrli" | "psrai"), lane] => format!("avx2.{shift}.{lane}"),
        _ => return None,
    })
}

/// The value of the intrinsic `llvm.x86.NAME`, if that is known and has such types.
pub(crate) fn restate(b: &mut Builder<'_>, name: &str, ty: Type, all: &[Value]) -> Option<Value> {
    if !ty.is_vector() || !matches!(ty.element(), Type::I16 | Type::I32 | Type::I64) {
        return None;
    }
    if let Some(narrower) = for_halves(name).filter(|_| ty.bits() == 512) {
        return by_halves(b, &narrower, ty, all);
    }
    let (stem, bits) = name.strip_prefix("avx512.")?.rsplit_once('.')?;
    let (&vectors, rest) = all.split_first_chunk::<3>()?;
    let fits = |&vector: &Value| b.ty(vector).is_vector() && b.ty(vector).bits() == ty.bits();
    if !matches!((bits, ty.bits()), ("128", 128) | ("256", 256) | ("512", 512))
        || !vectors.iter().all(fits)
    {
        return None;
    }
    let [sums, x, y] = vectors.map(|vector| b.convert(Op::Bitcast, ty, vector));
    match (stem, rest, ty.element()) {
        ("pternlog.d" | "pternlog.q", &[table], _) => {
            let table = b.graph.constant(table)? as u8;
            Some(by_truth_table(b, ty, &[sums, x, y], table))
        }
        ("vpdpbusd", [], Type::I32) => dot_of_bytes(b, x, y).map(|it| b.binary(Op::Add, sums, it)),
        ("vpdpbusds", [], Type::I32) => {
            dot_of_bytes(b, x, y).map(|it| b.binary(Op::SAddSat, sums, it))
        }
        ("vpdpwssd", [], Type::I32) => dot_of_words(b, x, y).map(|it| b.binary(Op::Add, sums, it)),
        ("vpdpwssds", [], Type::I32) => {
            // The one product that does not fit is 2^31, which is added in two steps.
            let dot = dot_of_words(b, x, y)?;
            let wraps = b.icmp_const(IntCondition::Eq, dot, i32::MIN.into());
            let excess = b.convert(Op::ZExt, ty, wraps);
            let most = b.binary(Op::Sub, dot, excess);
            Some([most, excess].into_iter().fold(sums, |sum, it| b.binary(Op::SAddSat, sum, it)))
        }
        _ => None,
    }
}

fn apply(b: &mut Builder<'_>, name: &str, ty: Type, operands: &[Value]) -> Option<Value> {
    let Some(intrinsic) = b.target.intrinsic(format!("llvm.x86.{name}").as_bytes()) else {
        return restate(b, name, ty, operands);
    };
    let node = b.node(Op::Intrinsic, ty, operands);
    Some(b.add(node.with_detail(intrinsic.id)))
}

fn by_halves(b: &mut Builder<'_>, name: &str, ty: Type, operands: &[Value]) -> Option<Value> {
    let lanes = |start: u32, count: u32| Vec::from_iter((start..start + count).map(|it| it as i32));
    let [low, high] = [0, 1].map(|half| {
        let mut parts = SmallVec::<[Value; 4]>::from_slice(operands);
        for part in &mut parts {
            let count = b.ty(*part).lanes() / 2;
            if count != 0 && b.ty(*part).bits() == ty.bits() {
                *part = b.shuffle(*part, *part, &lanes(half * count, count));
            }
        }
        apply(b, name, ty.element().by(ty.lanes() / 2), &parts)
    });
    Some(b.shuffle(low?, high?, &lanes(0, ty.lanes())))
}

/// Each bit is the one of `table` whose index the bits of `inputs` spell, the first the highest.
fn by_truth_table(b: &mut Builder<'_>, ty: Type, inputs: &[Value], table: u8) -> Value {
    let Some((&first, rest)) = inputs.split_first() else {
        return b.signed_int(ty, -i64::from(table & 1));
    };
    let if_clear = by_truth_table(b, ty, rest, table);
    let change = by_truth_table(b, ty, rest, table ^ table >> (1 << rest.len()));
    let change = b.binary(Op::And, first, change);
    b.binary(Op::Xor, if_clear, change)
}

/// For each lane of 32 bits, the sum of the products of its signed halves.
fn dot_of_words(b: &mut Builder<'_>, x: Value, y: Value) -> Option<Value> {
    let bits = b.ty(x).bits();
    let words = [x, y].map(|vector| b.convert(Op::Bitcast, Type::I16.by(bits / 16), vector));
    let name = if bits == 128 { "sse2.pmadd.wd" } else { "avx2.pmadd.wd" };
    apply(b, name, Type::I32.by(bits / 32), &words)
}

/// The same for bytes, those of `x` unsigned and those of `y` signed.
fn dot_of_bytes(b: &mut Builder<'_>, x: Value, y: Value) -> Option<Value> {
    let words = Type::I16.by(b.ty(x).bits() / 16);
    let [x, y] = [x, y].map(|vector| b.convert(Op::Bitcast, words, vector));
    let raised = b.binary_const(Op::Shl, y, 8);
    let even = [b.binary_const(Op::And, x, 0xff), b.binary_const(Op::AShr, raised, 8)];
    let odd = [b.binary_const(Op::LShr, x, 8), b.binary_const(Op::AShr, y, 8)];
    let [even, odd] = [even, odd].map(|[x, y]| dot_of_words(b, x, y));
    Some(b.binary(Op::Add, even?, odd?))
}
