//! Operands, and the ids of the things that they name.

use std::fmt;

use cranelift_entity::entity_impl;

use super::MetadataId;
use crate::limits;

/// A variable, function, alias or ifunc of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "@");

/// An instruction of a body. Instructions are numbered in the order in which they are written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstId(u32);
entity_impl!(InstId, "%");

/// A basic block of a body. Blocks are numbered in the order in which they are written, from the
/// entry. The type is the DAG's so that [`Cfg`](sedge_dag::cfg::Cfg) serves both.
pub type BlockId = sedge_dag::Block;

/// An operand: a [`ValueKind`] packed into 32 bits.
///
/// Equal values are the same thing, but equal constants need not be equal values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(u32);

/// What a [`Value`] names. Each index is dense, so it can key a side table.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ValueKind {
    /// The result of an instruction.
    Inst(InstId),
    /// A parameter of the function, by position.
    Argument(u32),
    /// The address of a global.
    Global(GlobalId),
    /// A constant in the module's pool.
    ModuleConstant(u32),
    /// A constant in the body's pool.
    LocalConstant(u32),
    /// A `metadata` argument of an intrinsic.
    Metadata(MetadataId),
}

const TAG_SHIFT: u32 = limits::VALUES.count_ones();
const INST: u32 = 0;
const ARGUMENT: u32 = 1;
const GLOBAL: u32 = 2;
const MODULE_CONSTANT: u32 = 3;
const LOCAL_CONSTANT: u32 = 4;
const METADATA: u32 = 5;
const FORWARD: u32 = 6;

impl Value {
    const fn pack(tag: u32, index: u32) -> Self {
        Self(tag << TAG_SHIFT | index & limits::VALUES)
    }

    /// Packs `kind`.
    #[inline]
    pub fn new(kind: ValueKind) -> Self {
        match kind {
            ValueKind::Inst(inst) => Self::pack(INST, inst.0),
            ValueKind::Argument(position) => Self::pack(ARGUMENT, position),
            ValueKind::Global(global) => Self::pack(GLOBAL, global.0),
            ValueKind::ModuleConstant(index) => Self::pack(MODULE_CONSTANT, index),
            ValueKind::LocalConstant(index) => Self::pack(LOCAL_CONSTANT, index),
            ValueKind::Metadata(node) => Self::pack(METADATA, node.as_u32()),
        }
    }

    /// What the value names.
    #[inline]
    pub fn kind(self) -> ValueKind {
        let index = self.0 & limits::VALUES;
        match self.0 >> TAG_SHIFT {
            INST => ValueKind::Inst(InstId(index)),
            ARGUMENT => ValueKind::Argument(index),
            GLOBAL => ValueKind::Global(GlobalId(index)),
            MODULE_CONSTANT => ValueKind::ModuleConstant(index),
            LOCAL_CONSTANT => ValueKind::LocalConstant(index),
            _ => ValueKind::Metadata(MetadataId::from_u32(index)),
        }
    }

    /// The instruction that defines the value, if one does.
    #[inline]
    pub fn as_inst(self) -> Option<InstId> {
        (self.0 >> TAG_SHIFT == INST).then_some(InstId(self.0))
    }

    /// The global whose address the value is, if it is one.
    #[inline]
    pub fn as_global(self) -> Option<GlobalId> {
        (self.0 >> TAG_SHIFT == GLOBAL).then_some(GlobalId(self.0 & limits::VALUES))
    }

    /// The index of the value in the body's pool of constants, if it is there.
    #[inline]
    pub fn as_local_constant(self) -> Option<u32> {
        (self.0 >> TAG_SHIFT == LOCAL_CONSTANT).then_some(self.0 & limits::VALUES)
    }

    /// Whether the value is a constant or the address of a global.
    #[inline]
    pub fn is_constant(self) -> bool {
        matches!(self.0 >> TAG_SHIFT, GLOBAL | MODULE_CONSTANT | LOCAL_CONSTANT)
    }

    /// Stands for a value that is defined further on, under a number of the reader's choosing.
    /// The reader replaces it before anyone else sees the body.
    pub(crate) const fn forward(number: u32) -> Self {
        Self::pack(FORWARD, number)
    }

    /// The number given to [`Value::forward`].
    #[inline]
    pub(crate) fn as_forward(self) -> Option<u32> {
        (self.0 >> TAG_SHIFT == FORWARD).then_some(self.0 & limits::VALUES)
    }
}

impl From<InstId> for Value {
    fn from(inst: InstId) -> Self {
        Self::new(ValueKind::Inst(inst))
    }
}

impl From<GlobalId> for Value {
    fn from(global: GlobalId) -> Self {
        Self::new(ValueKind::Global(global))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(formatter)
    }
}
