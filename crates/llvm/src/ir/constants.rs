//! Constants, stored flat and viewed through [`Constant`].

use std::ops::Range;
use std::sync::Arc;

use super::{
    BinaryOp, BlockId, CastOp, Flags, FloatPredicate, GlobalId, IntPredicate, List, TypeId, Value,
    ValueKind,
};

/// A constant, without its type.
///
/// Constants form no cycles and nest [`CONSTANT_DEPTH`](crate::limits::CONSTANT_DEPTH) deep at
/// most. The operands of a module constant are globals and module constants.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Constant<'a> {
    /// A null pointer, the token `none`, or an aggregate or vector of zeros. Scalar numbers are
    /// never `Zero`.
    Zero,
    Undef,
    Poison,
    /// An integer of up to 64 bits, zero-extended.
    Int(u64),
    /// A wider integer, least significant word first. Missing words are zero, as are the bits
    /// past the type's width.
    WideInt(&'a [u64]),
    /// The bits of a float as they lie in little-endian memory.
    Float(u128),
    /// An array or vector of 8-, 16-, 32- or 64-bit integers or floats, as little-endian bytes.
    Data(&'a [u8]),
    /// A structure, array or vector, with a value for each member.
    Aggregate(&'a [Value]),
    /// A vector with this value in every lane.
    Splat(Value),
    Cast {
        op: CastOp,
        value: Value,
    },
    Binary {
        op: BinaryOp,
        lhs: Value,
        rhs: Value,
    },
    /// An expression that only older versions of LLVM have.
    Retired(Retired),
    /// As [`Op::GetElementPtr`](super::Op::GetElementPtr).
    GetElementPtr {
        source: TypeId,
        base: Value,
        indices: &'a [Value],
        flags: Flags,
    },
    ExtractElement {
        vector: Value,
        index: Value,
    },
    InsertElement {
        vector: Value,
        element: Value,
        index: Value,
    },
    /// `mask` is a constant vector of `i32`.
    ShuffleVector {
        first: Value,
        second: Value,
        mask: Value,
    },
    /// The address of a block, which is in that body's [`address_taken`](super::Body::address_taken).
    BlockAddress {
        function: GlobalId,
        block: BlockId,
    },
    /// A function that does what this one does and is defined in the same linkage unit.
    DsoLocalEquivalent(GlobalId),
    /// The address of a function itself, not of its entry in a control-flow-integrity table.
    NoCfi(GlobalId),
    /// Inline assembly, which only ever is the callee of a call.
    InlineAsm(InlineAsm<'a>),
}

/// The constant expressions that LLVM has since dropped. Each is as its instruction.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Retired {
    ICmp { predicate: IntPredicate, lhs: Value, rhs: Value },
    FCmp { predicate: FloatPredicate, lhs: Value, rhs: Value },
    Select { condition: Value, if_true: Value, if_false: Value },
    FNeg(Value),
}

/// The text and properties of inline assembly. Its signature is that of the call.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct InlineAsm<'a> {
    pub template: &'a [u8],
    pub constraints: &'a [u8],
    pub flags: AsmFlags,
}

bitflags::bitflags! {
    /// The keywords of inline assembly, with the bits that they have in bitcode.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct AsmFlags: u8 {
        const SIDE_EFFECT = 1;
        const ALIGN_STACK = 1 << 1;
        const INTEL_DIALECT = 1 << 2;
        const UNWIND = 1 << 3;
    }
}

/// A [`Constant`] as it is stored: with lists in place of slices.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stored {
    Zero,
    Undef,
    Poison,
    Int(u64),
    WideInt(List<u64>),
    Float { low: u64, high: u64 },
    Data(List<u8>),
    Aggregate(List<Value>),
    Splat(Value),
    Cast { op: CastOp, value: Value },
    Binary { op: BinaryOp, lhs: Value, rhs: Value },
    Retired(Retired),
    GetElementPtr { source: TypeId, base: Value, indices: List<Value>, flags: Flags },
    ExtractElement { vector: Value, index: Value },
    InsertElement { vector: Value, element: Value, index: Value },
    ShuffleVector { first: Value, second: Value, mask: Value },
    BlockAddress { function: GlobalId, block: BlockId },
    DsoLocalEquivalent(GlobalId),
    NoCfi(GlobalId),
    InlineAsm { template: List<u8>, constraints: List<u8>, flags: AsmFlags },
}

impl Stored {
    pub(crate) fn float(bits: u128) -> Self {
        Self::Float { low: bits as u64, high: (bits >> 64) as u64 }
    }
}

/// The constants of a module or of a body.
#[derive(Debug, Default)]
pub(crate) struct ConstantPool {
    /// Whether this is a module's pool.
    pub shared: bool,
    pub entries: Vec<(TypeId, Stored)>,
    pub operands: Vec<Value>,
    pub words: Vec<u64>,
    pub bytes: Vec<u8>,
    /// Where `bytes` go once a module's pool is complete, so that variables can share them.
    pub frozen: Option<Arc<Vec<u8>>>,
    /// How deeply each entry nests, as the verifier found.
    pub depths: Vec<u16>,
}

impl ConstantPool {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.operands.clear();
        self.words.clear();
        self.bytes.clear();
        self.depths.clear();
    }

    /// Ends the reading of a module's pool.
    pub fn freeze(&mut self) {
        self.bytes.shrink_to_fit();
        self.frozen = Some(Arc::new(std::mem::take(&mut self.bytes)));
    }

    /// Where the bytes of `value` are, if it is a [`Constant::Data`] of this frozen pool.
    pub fn shared_bytes(&self, value: Value) -> Option<(&Arc<Vec<u8>>, Range<usize>)> {
        let ValueKind::ModuleConstant(index) = value.kind() else { return None };
        let Stored::Data(bytes) = self.entries[index as usize].1 else { return None };
        Some((self.frozen.as_ref()?, bytes.range()))
    }

    fn bytes(&self, list: List<u8>) -> &[u8] {
        &self.frozen.as_deref().unwrap_or(&self.bytes)[list.range()]
    }

    /// The value that names the entry at `index`.
    #[inline]
    pub fn value(&self, index: usize) -> Value {
        let kind = if self.shared { ValueKind::ModuleConstant } else { ValueKind::LocalConstant };
        Value::new(kind(index as u32))
    }

    #[inline]
    pub fn push(&mut self, ty: TypeId, constant: Stored) -> Value {
        self.entries.push((ty, constant));
        self.value(self.entries.len() - 1)
    }

    #[inline]
    pub fn get(&self, index: u32) -> Constant<'_> {
        match self.entries[index as usize].1 {
            Stored::Zero => Constant::Zero,
            Stored::Undef => Constant::Undef,
            Stored::Poison => Constant::Poison,
            Stored::Int(bits) => Constant::Int(bits),
            Stored::WideInt(words) => Constant::WideInt(&self.words[words.range()]),
            Stored::Float { low, high } => {
                Constant::Float(u128::from(high) << 64 | u128::from(low))
            }
            Stored::Data(bytes) => Constant::Data(self.bytes(bytes)),
            Stored::Aggregate(members) => Constant::Aggregate(&self.operands[members.range()]),
            Stored::Splat(lane) => Constant::Splat(lane),
            Stored::Cast { op, value } => Constant::Cast { op, value },
            Stored::Binary { op, lhs, rhs } => Constant::Binary { op, lhs, rhs },
            Stored::Retired(expression) => Constant::Retired(expression),
            Stored::GetElementPtr { source, base, indices, flags } => Constant::GetElementPtr {
                source,
                base,
                indices: &self.operands[indices.range()],
                flags,
            },
            Stored::ExtractElement { vector, index } => Constant::ExtractElement { vector, index },
            Stored::InsertElement { vector, element, index } => {
                Constant::InsertElement { vector, element, index }
            }
            Stored::ShuffleVector { first, second, mask } => {
                Constant::ShuffleVector { first, second, mask }
            }
            Stored::BlockAddress { function, block } => Constant::BlockAddress { function, block },
            Stored::DsoLocalEquivalent(function) => Constant::DsoLocalEquivalent(function),
            Stored::NoCfi(function) => Constant::NoCfi(function),
            Stored::InlineAsm { template, constraints, flags } => Constant::InlineAsm(InlineAsm {
                template: self.bytes(template),
                constraints: self.bytes(constraints),
                flags,
            }),
        }
    }
}
