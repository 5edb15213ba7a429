//! Loads from variables whose contents are known.

use sedge_dag::module::{Data, Definition, Reference};
use sedge_dag::{Base, Builder, Graph, Module, Op, Type, Value};

/// The most bytes that one folded load reads.
const MAX_BYTES: usize = 64;

/// What a load finds.
pub(super) enum Contents {
    Bytes([u8; MAX_BYTES]),
    Address(Reference),
}

/// What a load of a `ty` at `address` finds, if that is known.
pub(super) fn find(module: &Module, graph: &Graph, address: Value, ty: Type) -> Option<Contents> {
    let (Base::Symbol(symbol), offset) = graph.base_and_offset(address) else { return None };
    let symbol = &module.symbols[symbol];
    let Definition::Variable { contents, is_constant: true } = &symbol.definition else {
        return None;
    };
    let is_whole_bytes = ty.element_bits().is_multiple_of(8) || ty.is_int();
    let is_foldable = is_whole_bytes && ty != Type::MANAGED && ty.bytes() as usize <= MAX_BYTES;
    if !is_foldable || !symbol.is_faithful() || symbol.thread_local.is_some() {
        return None;
    }
    read(module, contents, u64::try_from(offset).ok()?, ty)
}

fn read(module: &Module, data: &Data, start: u64, ty: Type) -> Option<Contents> {
    let end = start.checked_add(ty.bytes().into()).filter(|&end| end <= data.size)?;
    let first = data.references.partition_point(|it| it.offset + u64::from(it.size) <= start);
    if let Some(&reference) = data.references.get(first).filter(|it| it.offset < end) {
        let target = &module.symbols[reference.target];
        let is_address = (reference.offset, reference.size, ty) == (start, 8, Type::ADDRESS)
            && reference.base.is_none()
            && !reference.accepts_stub
            && target.thread_local.is_none()
            && !matches!(target.definition, Definition::Label { .. });
        return is_address.then_some(Contents::Address(reference));
    }
    let mut bytes = [0; MAX_BYTES];
    for (offset, run) in data.bytes.runs_within(start..end) {
        bytes[(offset - start) as usize..][..run.len()].copy_from_slice(run);
    }
    Some(Contents::Bytes(bytes))
}

impl Contents {
    pub fn make(&self, builder: &mut Builder<'_>, ty: Type) -> Value {
        match self {
            Self::Address(reference) => {
                let target = builder.symbol(reference.target, 0);
                builder.binary_const(Op::Add, target, reference.addend)
            }
            Self::Bytes(bytes) if ty.is_vector() => {
                let elements =
                    bytes.chunks(ty.element().bytes() as usize).take(ty.lanes() as usize);
                let lanes: Vec<Value> =
                    elements.map(|it| scalar(builder, ty.element(), it)).collect();
                builder.build_vector(&lanes)
            }
            Self::Bytes(bytes) => scalar(builder, ty, &bytes[..ty.bytes() as usize]),
        }
    }
}

fn scalar(builder: &mut Builder<'_>, ty: Type, bytes: &[u8]) -> Value {
    let mut words = [0; MAX_BYTES / 8];
    for (index, &byte) in bytes.iter().enumerate() {
        words[index / 8] |= u64::from(byte) << (index % 8 * 8);
    }
    match ty.is_float() {
        true => builder.float(ty, u128::from(words[0]) | u128::from(words[1]) << 64),
        false => builder.wide_int(ty, &words, 0),
    }
}
