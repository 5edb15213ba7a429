//! Calls of the C library whose results can be worked out, or that the graph has operations for.
//!
//! Mathematics is folded only where the result is exact, or is a square root, so that it is what
//! any correct library gives, and `errno` stays as it is.

use sedge_dag::module::{Definition, Linkage};
use sedge_dag::rebuild::Copier;
use sedge_dag::{Access, Behavior, Graph, Module, Node, Op, Promises, Type, Value, library};
use smallvec::SmallVec;

use crate::fold;

/// The most bytes of a constant that are looked at.
const MAX_BYTES: u64 = 256;

type Bytes = SmallVec<[u8; MAX_BYTES as usize]>;

/// What stands for a call.
#[derive(Clone, Copy)]
pub(super) enum Folded {
    Int(i64),
    Float(f64),
    /// The first argument, and this much more.
    Offset(i64),
    /// This operation on the arguments.
    Operation(Op),
    Square,
    /// A copy of this many bytes from the second argument to the first.
    Copy(u64),
}

/// The first bytes at `address`, if it points into a constant.
fn constant_bytes(graph: &Graph, module: &Module, address: Value) -> Option<Bytes> {
    let (sedge_dag::Base::Symbol(symbol), offset) = graph.base_and_offset(address) else {
        return None;
    };
    let (symbol, start) = (&module.symbols[symbol], u64::try_from(offset).ok()?);
    let Definition::Variable { contents, is_constant: true } = &symbol.definition else {
        return None;
    };
    if symbol.linkage == Linkage::Weak || !symbol.is_faithful() || !contents.references.is_empty() {
        return None;
    }
    let length = contents.size.checked_sub(start)?.min(MAX_BYTES);
    let mut bytes = Bytes::from_elem(0, length as usize);
    for (position, run) in contents.bytes.runs_within(start..start + length) {
        bytes[(position - start) as usize..][..run.len()].copy_from_slice(run);
    }
    Some(bytes)
}

/// What can stand for the `call` of a library routine, given the leaders of its `operands`.
pub(super) fn fold(
    graph: &Graph,
    module: &Module,
    call: Value,
    operands: &[Value],
    behavior: Behavior,
) -> Option<Folded> {
    let (callee, arguments) = (&graph[operands[0]], &operands[1..]);
    let name = match callee.op {
        Op::Symbol => &module.symbols[callee.symbol()].name,
        Op::Runtime => graph.runtime_names[callee.detail as usize].as_bytes(),
        _ => return None,
    };
    let signature = &graph.calls[graph[call].detail as usize].signature;
    library::describe(name, signature)?;
    match signature.results.first()?.ty {
        ty if ty.is_float() => {
            fold_math(graph, library::math_stem(name, ty)?, ty, arguments, behavior)
        }
        _ => fold_on_bytes(graph, module, name, arguments),
    }
}

fn fold_on_bytes(
    graph: &Graph,
    module: &Module,
    name: &[u8],
    arguments: &[Value],
) -> Option<Folded> {
    let number = |position: usize| graph.constant(arguments[position]);
    let bytes = |position: usize| constant_bytes(graph, module, arguments[position]);
    let prefix =
        |position, length: u64| Some(Bytes::from_slice(bytes(position)?.get(..length as usize)?));
    // With its final zero, unless that lies beyond `limit`.
    let string = |position, limit: u64| {
        let bytes = bytes(position)?;
        let end = bytes.iter().position(|&byte| byte == 0).map_or(u64::MAX, |zero| zero as u64 + 1);
        Some(Bytes::from_slice(bytes.get(..end.min(limit) as usize)?))
    };
    let found =
        |position: Option<usize>| position.map_or(Folded::Int(0), |it| Folded::Offset(it as i64));
    let order = |a: Bytes, b: Bytes| Folded::Int(a.cmp(&b) as i64);
    Some(match name {
        b"abs" | b"labs" | b"llabs" => Folded::Operation(Op::Abs),
        b"memcpy" => Folded::Operation(Op::MemCopy),
        b"memmove" => Folded::Operation(Op::MemMove),
        b"memset" => Folded::Operation(Op::MemSet),
        b"memcmp" | b"bcmp" => match (prefix(0, number(2)?), prefix(1, number(2)?)) {
            (Some(a), Some(b)) => order(a, b),
            _ => Folded::Operation(Op::MemCompare),
        },
        b"memchr" => {
            let wanted = number(1)? as u8;
            found(prefix(0, number(2)?)?.iter().position(|&byte| byte == wanted))
        }
        b"strchr" | b"strrchr" => {
            let (wanted, string) = (number(1)? as u8, string(0, u64::MAX)?);
            let (mut bytes, is_wanted) = (string.iter(), |&byte: &u8| byte == wanted);
            found(if name == b"strchr" {
                bytes.position(is_wanted)
            } else {
                bytes.rposition(is_wanted)
            })
        }
        b"strcmp" => order(string(0, u64::MAX)?, string(1, u64::MAX)?),
        b"strncmp" => order(string(0, number(2)?)?, string(1, number(2)?)?),
        b"strcpy" => Folded::Copy(string(1, u64::MAX)?.len() as u64),
        b"strlen" => Folded::Int(string(0, u64::MAX)?.len() as i64 - 1),
        b"strnlen" => {
            Folded::Int(string(0, number(1)?)?.iter().filter(|&&byte| byte != 0).count() as i64)
        }
        _ => return None,
    })
}

fn fold_math(
    graph: &Graph,
    name: &[u8],
    ty: Type,
    arguments: &[Value],
    behavior: Behavior,
) -> Option<Folded> {
    let number = |position: usize| {
        let node = &graph[*arguments.get(position)?];
        match (node.op, node.ty) {
            (Op::FloatConst, Type::F64) => Some(f64::from_bits(node.bits())),
            (Op::FloatConst, Type::F32) => Some(f32::from_bits(node.bits() as u32).into()),
            (Op::Const, _) => Some(node.ty.sign_extend(node.bits()) as f64),
            _ => None,
        }
    };
    let leaves_errno = behavior.has(Promises::NO_WRITE_ERRNO);
    let op = match name {
        b"ceil" => Op::Ceil,
        b"copysign" => Op::CopySign,
        b"fabs" => Op::FAbs,
        b"floor" => Op::Floor,
        b"fmax" => Op::MaxNum,
        b"fmin" => Op::MinNum,
        b"round" => Op::Round,
        b"trunc" => Op::FTrunc,
        b"sqrt" if leaves_errno || number(0)? >= 0.0 => Op::Sqrt,
        b"pow" if leaves_errno && number(1) == Some(2.0) => return Some(Folded::Square),
        _ => {
            let second = if arguments.len() > 1 { number(1)? } else { 0.0 };
            let result = exact_result(name, number(0)?, second)?;
            let narrow = result as f32;
            let fits = if ty == Type::F32 {
                narrow.is_normal() && f64::from(narrow) == result
            } else {
                result.is_normal()
            };
            return (fits || result == 0.0).then_some(Folded::Float(result));
        }
    };
    Some(Folded::Operation(op))
}

/// The result of the routine `name`, if no rounding is needed to give it.
fn exact_result(name: &[u8], x: f64, y: f64) -> Option<f64> {
    let whole = |number: f64, limit: f64| {
        (number.fract() == 0.0 && number.abs() <= limit).then_some(number as i32)
    };
    let power_of_two = |exponent: i32| f64::from_bits(((1023 + exponent) as u64) << 52);
    if !x.is_finite() || !y.is_finite() {
        return None;
    }
    match name {
        b"asin" | b"asinh" | b"atan" | b"atanh" | b"cbrt" | b"erf" | b"expm1" | b"log1p"
        | b"sin" | b"sinh" | b"tan" | b"tanh" => (x == 0.0).then_some(x),
        b"cos" | b"cosh" | b"exp" => (x == 0.0).then_some(1.0),
        b"acos" | b"acosh" | b"log" | b"log10" => (x == 1.0).then_some(0.0),
        b"exp2" => whole(x, 1022.0).map(power_of_two),
        b"log2" => {
            let exponent = (x.to_bits() >> 52) as i32 - 1023;
            (x > 0.0 && x.is_normal() && x == power_of_two(exponent)).then_some(exponent.into())
        }
        b"ldexp" => Some(x * power_of_two(whole(y, 1022.0)?))
            .filter(|it| x == 0.0 || it.abs() > f64::MIN_POSITIVE),
        b"fmod" => (y != 0.0).then(|| x % y),
        b"pow" if y == 0.0 => Some(1.0),
        b"pow" if x == 2.0 => whole(y, 1022.0).map(power_of_two),
        b"pow" if x != 0.0 => {
            let power = i64::from(whole(x, 1e9)?).checked_pow(whole(y, 64.0)?.try_into().ok()?)?;
            (power.unsigned_abs() < 1 << 53).then_some(power as f64)
        }
        _ => None,
    }
}

impl Folded {
    /// Adds what stands for the old `call`, and defines its result.
    pub fn make(self, copier: &mut Copier<'_, '_>, call: Value) {
        let old = copier.old;
        let ty = old.calls[old[call].detail as usize].signature.results[0].ty;
        let mut arguments: SmallVec<[Value; 3]> =
            old.operands(call)[1..].iter().map(|&it| copier.value(it)).collect();
        let (builder, first) = (&mut *copier.builder, arguments[0]);
        let on_memory = |op, ty, operands: &[Value]| {
            Node::new(op, ty, operands).with_detail(Access::aligned(1).detail())
        };
        let result = match self {
            Self::Int(number) => builder.signed_int(ty, number),
            Self::Float(number) => {
                builder.float(ty, ty.float_format().map_or(0, |it| it.encode(number)))
            }
            Self::Offset(offset) => builder.binary_const(Op::Add, first, offset),
            Self::Square => builder.binary(Op::FMul, first, first),
            Self::Operation(Op::MemCompare) => {
                builder.add(on_memory(Op::MemCompare, ty, &arguments))
            }
            Self::Operation(op) if !op.has_access() => builder.add(Node::new(op, ty, &arguments)),
            Self::Operation(op) => {
                if op == Op::MemSet {
                    arguments[1] = builder.convert(Op::Trunc, Type::I8, arguments[1]);
                }
                builder.add(on_memory(op, Type::NONE, &arguments));
                first
            }
            Self::Copy(length) => {
                arguments.push(builder.int(Type::I64, length));
                builder.add(on_memory(Op::MemCopy, Type::NONE, &arguments));
                first
            }
        };
        fold::results_of(old, call).for_each(|projection| copier.define(projection, result));
    }
}
