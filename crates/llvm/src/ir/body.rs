//! The body of one function, in flat vectors that are reused for the next.

use std::ops::Index;

use cranelift_entity::{EntityRef, PrimaryMap};
use sedge_dag::cfg::Cfg;

use super::{
    AliasHints, AttributeList, AttributePool, Attributes, BlockId, Bundle, Call, CallId, Case,
    Constant, ConstantPool, DebugKind, DebugNode, DebugRecord, GlobalId, Hints, Incoming, Inst,
    InstId, Key, List, Location, Metadata, MetadataPool, MetadataRef, Module, Op, SourceFile,
    Stored, TypeId, Value, ValueKind,
};
use crate::read::Scratch;

/// The body of a function, as [`Module::read_body`] fills it.
///
/// Index it with an [`InstId`], a [`CallId`] or a [`List`]. A default body is empty, and its
/// accessors then serve for module constants alone.
#[derive(Debug, Default)]
pub struct Body {
    /// The types of the parameters.
    pub params: Vec<TypeId>,
    pub insts: PrimaryMap<InstId, Inst>,
    /// The blocks whose addresses are taken anywhere in the module, in order.
    pub address_taken: Vec<BlockId>,
    /// The function's `!associated` global.
    pub associated: Option<GlobalId>,
    /// Successors, predecessors and dominators, as the verifier computed them.
    pub cfg: Cfg,
    /// For each block, the number of instructions up to its end.
    pub(crate) block_ends: Vec<u32>,
    pub(crate) calls: PrimaryMap<CallId, Call>,
    pub(crate) values: Vec<Value>,
    pub(crate) incoming: Vec<Incoming>,
    pub(crate) cases: Vec<Case>,
    pub(crate) targets: Vec<BlockId>,
    pub(crate) numbers: Vec<u32>,
    pub(crate) bundles: Vec<Bundle>,
    pub(crate) bytes: Vec<u8>,
    pub(crate) hints: Vec<Hints>,
    /// Ends at the last instruction that has a location, so it is empty without debug information.
    pub(crate) locations: Vec<Option<Location>>,
    /// Whether alias metadata is read, which only the middle end has a use for.
    pub reads_alias_hints: bool,
    /// Ends at the last instruction that has any.
    pub(crate) alias_hints: Vec<AliasHints>,
    pub(crate) subprogram: MetadataRef,
    /// In the order of their instructions.
    pub(crate) debug_records: Vec<DebugRecord>,
    pub(crate) constants: ConstantPool,
    pub(crate) attributes: AttributePool,
    pub(crate) metadata: MetadataPool,
    pub(crate) scratch: Option<Box<Scratch>>,
}

impl Body {
    /// The number of instructions, and of the items in their lists.
    pub fn size(&self) -> usize {
        let listed =
            self.values.len() + self.incoming.len() + self.cases.len() + self.targets.len();
        self.insts.len() + self.params.len() + listed
    }

    /// Empties the body for a function of `module`, keeping its memory.
    pub(crate) fn reset(&mut self, module: &Module<'_>) {
        self.params.clear();
        self.insts.clear();
        self.address_taken.clear();
        self.associated = None;
        self.block_ends.clear();
        self.calls.clear();
        self.values.clear();
        self.incoming.clear();
        self.cases.clear();
        self.targets.clear();
        self.numbers.clear();
        self.bundles.clear();
        self.bytes.clear();
        self.hints.clear();
        self.locations.clear();
        self.alias_hints.clear();
        self.subprogram = None;
        self.debug_records.clear();
        self.constants.clear();
        self.attributes.functions.clear();
        self.attributes.slots.clear();
        self.metadata.reset(module.metadata.end());
    }

    /// The number of blocks.
    pub fn block_count(&self) -> usize {
        self.block_ends.len()
    }

    /// The blocks in the order written.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.block_ends.len()).map(BlockId::new)
    }

    /// The instructions of `block`: its phis, perhaps a landing pad, the rest, and a terminator.
    #[inline]
    pub fn block_insts(
        &self,
        block: BlockId,
    ) -> impl DoubleEndedIterator<Item = InstId> + Clone + use<> {
        let start = block.index().checked_sub(1).map_or(0, |previous| self.block_ends[previous]);
        (start..self.block_ends[block.index()]).map(InstId::from_u32)
    }

    /// The last instruction of `block`.
    #[inline]
    pub fn terminator(&self, block: BlockId) -> InstId {
        InstId::from_u32(self.block_ends[block.index()] - 1)
    }

    /// The number of local constants, which bounds [`ValueKind::LocalConstant`].
    pub fn constant_count(&self) -> usize {
        self.constants.entries.len()
    }

    /// The type of any value.
    #[inline(always)]
    pub fn type_of(&self, module: &Module<'_>, value: Value) -> TypeId {
        if let Some(inst) = value.as_inst() {
            return self.insts[inst].ty;
        }
        match value.as_local_constant() {
            Some(index) => self.constants.entries[index as usize].0,
            None => self.type_of_other(module, value),
        }
    }

    fn type_of_other(&self, module: &Module<'_>, value: Value) -> TypeId {
        match value.kind() {
            ValueKind::Argument(position) => self.params[position as usize],
            ValueKind::Metadata(_) => TypeId::METADATA,
            _ => module.type_of(value),
        }
    }

    /// The constant that `value` is, of either pool. The address of a global is not one.
    #[inline]
    pub fn constant<'a>(&'a self, module: &'a Module<'_>, value: Value) -> Option<Constant<'a>> {
        match value.kind() {
            ValueKind::LocalConstant(index) => Some(self.constants.get(index)),
            _ => module.constant(value),
        }
    }

    /// The zero-extended value of an integer constant of up to 64 bits.
    #[inline]
    pub fn int(&self, module: &Module<'_>, value: Value) -> Option<u64> {
        let (_, constant) = match value.kind() {
            ValueKind::LocalConstant(index) => &self.constants.entries[index as usize],
            ValueKind::ModuleConstant(index) => &module.constants.entries[index as usize],
            _ => return None,
        };
        if let Stored::Int(bits) = *constant { Some(bits) } else { None }
    }

    /// As [`Body::int`], but also for a vector with the same integer in every lane.
    #[inline]
    pub fn splat_int(&self, module: &Module<'_>, value: Value) -> Option<u64> {
        self.int(module, value).or_else(|| self.common_lane(module, value))
    }

    fn common_lane(&self, module: &Module<'_>, value: Value) -> Option<u64> {
        let lane_type = || module.types.lanes(self.type_of(module, value)).0;
        let is_int_vector = || matches!(module[lane_type()], super::Type::Int(..=64));
        match self.constant(module, value)? {
            Constant::Splat(lane) => self.int(module, lane),
            Constant::Zero if is_int_vector() => Some(0),
            Constant::Data(bytes) if is_int_vector() => {
                let mut lanes =
                    bytes.chunks(module.types.layout(lane_type()).store_size() as usize);
                let first = lanes.next()?;
                let bits = first.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                lanes.all(|lane| lane == first).then_some(bits)
            }
            Constant::Aggregate(lanes) if is_int_vector() => {
                let first = self.int(module, *lanes.first()?)?;
                lanes.iter().all(|&lane| self.int(module, lane) == Some(first)).then_some(first)
            }
            _ => None,
        }
    }

    /// The attributes of a call.
    #[inline]
    pub fn attributes<'a>(&'a self, module: &'a Module<'_>, list: AttributeList) -> Attributes<'a> {
        list.view(&module.attributes, &self.attributes)
    }

    /// The metadata of `inst` that has a value. What only is there or not is in its flags.
    #[inline]
    pub fn hints(&self, inst: InstId) -> Option<&Hints> {
        self.hints.get((self.insts[inst].hints as usize).wrapping_sub(1))
    }

    /// The alias metadata of `inst`, which may be empty.
    #[inline]
    pub fn alias_hints(&self, inst: InstId) -> Option<&AliasHints> {
        self.alias_hints.get(inst.index())
    }

    /// A metadata node of the body or the module. `null` counts as a node that is not decoded.
    pub fn metadata<'a>(&'a self, module: &'a Module<'_>, node: MetadataRef) -> Metadata<'a> {
        match node {
            Some(id) if id.as_u32() >= module.metadata.end() => self.metadata.get(id),
            _ => module.metadata(node),
        }
    }

    /// The source location of `inst`.
    #[inline]
    pub fn location(&self, inst: InstId) -> Option<Location> {
        *self.locations.get(inst.index())?
    }

    /// The file that the debug node `file` stands for.
    pub fn source_file<'a>(
        &'a self,
        module: &'a Module<'_>,
        file: DebugNode<'_>,
    ) -> Option<SourceFile<'a>> {
        let text = |key| self.metadata(module, file.node(key)).text();
        (file.kind == DebugKind::File)
            .then(|| SourceFile { name: text(Key::Name), directory: text(Key::Directory) })
    }

    /// Visits the successors of a terminator, once for each edge, in the order of its branch
    /// weights: true before false, the default before the cases, normal before unwind.
    #[inline(always)]
    pub fn for_each_successor(&self, op: &Op, mut visit: impl FnMut(BlockId)) {
        match *op {
            Op::Br(target) => visit(target),
            Op::CondBr { if_true: first, if_false: second, .. }
            | Op::Invoke { normal: first, unwind: second, .. } => {
                visit(first);
                visit(second);
            }
            Op::Switch { default, cases, .. } => {
                visit(default);
                self[cases].iter().for_each(|case| visit(case.block));
            }
            Op::IndirectBr { targets, .. } => self[targets].iter().copied().for_each(visit),
            Op::CallBr { fallthrough, targets, .. } => {
                visit(fallthrough);
                self[targets].iter().copied().for_each(visit);
            }
            _ => {}
        }
    }

    /// Visits every operand of `op`, those of phis and bundles included.
    #[inline]
    pub fn for_each_operand(&self, op: &Op, mut visit: impl FnMut(Value)) {
        { *op }.for_each_inline_operand(|value| visit(*value));
        match *op {
            Op::Phi(incoming) => self[incoming].iter().for_each(|entry| visit(entry.value)),
            Op::Switch { cases, .. } => self[cases].iter().for_each(|case| visit(case.value)),
            Op::GetElementPtr { indices: list, .. } | Op::LandingPad { clauses: list } => {
                self[list].iter().copied().for_each(visit);
            }
            Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => {
                let call = &self[call];
                visit(call.callee);
                let bundled = self[call.bundles].iter().flat_map(|bundle| &self[bundle.operands]);
                self[call.arguments].iter().chain(bundled).copied().for_each(visit);
            }
            _ => {}
        }
    }
}

impl Op {
    /// Visits the operands that are stored in the instruction itself, not in a list or a call.
    #[inline]
    pub(crate) fn for_each_inline_operand(&mut self, mut visit: impl FnMut(&mut Value)) {
        match self {
            Self::FNeg(only)
            | Self::Freeze(only)
            | Self::Cast { value: only, .. }
            | Self::ExtractValue { aggregate: only, .. }
            | Self::Alloca { count: only, .. }
            | Self::GetElementPtr { base: only, .. }
            | Self::Load { address: only, .. }
            | Self::VaArg(only)
            | Self::Ret(Some(only))
            | Self::CondBr { condition: only, .. }
            | Self::Switch { value: only, .. }
            | Self::IndirectBr { address: only, .. }
            | Self::Resume(only) => visit(only),
            Self::Binary { lhs: first, rhs: second, .. }
            | Self::ICmp { lhs: first, rhs: second, .. }
            | Self::FCmp { lhs: first, rhs: second, .. }
            | Self::ExtractElement { vector: first, index: second }
            | Self::ShuffleVector { first, second, .. }
            | Self::InsertValue { aggregate: first, member: second, .. }
            | Self::Store { address: first, value: second, .. }
            | Self::AtomicRmw { address: first, value: second, .. } => {
                visit(first);
                visit(second);
            }
            Self::Select { condition: first, if_true: second, if_false: third }
            | Self::InsertElement { vector: first, element: second, index: third }
            | Self::CmpXchg { address: first, expected: second, new: third, .. } => {
                visit(first);
                visit(second);
                visit(third);
            }
            Self::Phi(_)
            | Self::Fence(_)
            | Self::Call(_)
            | Self::LandingPad { .. }
            | Self::Ret(None)
            | Self::Br(_)
            | Self::Invoke { .. }
            | Self::CallBr { .. }
            | Self::Unreachable => {}
        }
    }
}

impl Index<InstId> for Body {
    type Output = Inst;

    #[inline]
    fn index(&self, inst: InstId) -> &Inst {
        &self.insts[inst]
    }
}

impl Index<CallId> for Body {
    type Output = Call;

    #[inline]
    fn index(&self, call: CallId) -> &Call {
        &self.calls[call]
    }
}

macro_rules! index_by_list {
    ($($item:ty => $pool:ident),*) => {$(
        impl Index<List<$item>> for Body {
            type Output = [$item];

            #[inline]
            fn index(&self, list: List<$item>) -> &[$item] {
                &self.$pool[list.range()]
            }
        }
    )*};
}

index_by_list!(
    Value => values, Incoming => incoming, Case => cases, BlockId => targets, u32 => numbers,
    Bundle => bundles, u8 => bytes
);
