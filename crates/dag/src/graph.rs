//! The body of a function: one flat graph of nodes, in blocks that take parameters.
//!
//! Order carries meaning. A node's operands come before it; the nodes of a block are consecutive
//! and end in its terminator; and blocks are numbered so that each follows its dominators and all
//! predecessors but those that close a cycle. Placeless nodes lie among the others, in no block.

use std::ops::{Index, Range};

use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use crate::call::ExceptionType;
use crate::debug::SourceMap;
use crate::{
    Access, Call, Facts, Flags, FloatCondition, InlineAsm, IntCondition, LandingPad, Op, Signature,
    Symbol, Type,
};

/// A node, and the value that it computes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// A basic block. The first is the entry, which has no predecessor.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "b");

impl Block {
    pub const ENTRY: Self = Self(0);
}

/// A piece of the stack frame.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

/// A place in the source: one more than an index of [`Graph::source_locations`], or zero for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourceLocation {
    /// An index of [`DebugInfo::files`](crate::debug::DebugInfo::files).
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// An index of [`SourceMap::scopes`].
    pub scope: u32,
}

/// A run of consecutive entries in some vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Appends `items` to `pool`, and says where they are.
    #[inline]
    pub fn push<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len() as u32;
        pool.extend(items);
        Self { start, end: pool.len() as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// One operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    pub op: Op,
    /// How many of `words` are operands, or [`Node::POOLED`].
    arity: u8,
    pub flags: Flags,
    pub ty: Type,
    /// The operands; or the span of more than three; or the bits of a constant.
    words: [Value; 3],
    /// A number whose meaning each [`Op`] gives.
    pub detail: u32,
}

impl Node {
    const POOLED: u8 = u8::MAX;

    /// A node with at most three operands.
    #[inline(always)]
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Self {
        assert!(operands.len() <= 3);
        let words = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Value(0)));
        Self { op, arity: operands.len() as u8, flags: Flags::empty(), ty, words, detail: 0 }
    }

    /// A node without operands that holds 64 bits: an integer, or an offset from an address.
    #[inline]
    pub fn with_bits(op: Op, ty: Type, bits: u64) -> Self {
        let words = [Value(bits as u32), Value((bits >> 32) as u32), Value(0)];
        Self { words, ..Self::new(op, ty, &[]) }
    }

    /// The float constant with this encoding.
    #[inline]
    pub fn float(ty: Type, bits: u128) -> Self {
        let mut node = Self::with_bits(Op::FloatConst, ty, bits as u64);
        node.words[2] = Value((bits >> 64) as u32);
        node.with_detail((bits >> 96) as u32)
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    #[inline]
    pub fn with_detail(self, detail: u32) -> Self {
        Self { detail, ..self }
    }

    /// Operand `index` of a node that has at most three; [`Graph::operands`] serves any node.
    #[inline]
    pub fn operand(&self, index: usize) -> Value {
        debug_assert!(index < self.arity as usize && self.arity != Self::POOLED);
        self.words[index]
    }

    /// Exchanges the first two operands of a node that has at most three.
    #[inline]
    pub fn swap_operands(&mut self) {
        self.words.swap(0, 1);
    }

    /// Replaces operand `index` of a node that has at most three.
    #[inline]
    pub fn set_operand(&mut self, index: usize, value: Value) {
        debug_assert!(index < self.arity as usize && self.arity != Self::POOLED);
        self.words[index] = value;
    }

    /// The value of a `Const`, or the offset of a `Symbol` or `Slot`.
    #[inline]
    pub fn bits(&self) -> u64 {
        u64::from(self.words[0].0) | u64::from(self.words[1].0) << 32
    }

    /// The encoding of a `FloatConst`.
    #[inline]
    pub fn float_bits(&self) -> u128 {
        u128::from(self.bits()) | u128::from(self.words[2].0) << 64 | u128::from(self.detail) << 96
    }

    #[inline]
    pub fn access(&self) -> Access {
        Access::from_detail(self.detail)
    }

    #[inline]
    pub fn int_condition(&self) -> IntCondition {
        IntCondition::from_code(self.detail)
    }

    #[inline]
    pub fn float_condition(&self) -> FloatCondition {
        FloatCondition::from_code(self.detail)
    }

    #[inline]
    pub fn symbol(&self) -> Symbol {
        Symbol::from_u32(self.detail)
    }

    #[inline]
    pub fn slot(&self) -> Slot {
        Slot(self.detail)
    }

    /// Whether the node is kept even if nothing uses it.
    #[inline]
    pub fn is_effect(&self) -> bool {
        self.op.is_effect()
            || self.flags.contains(Flags::STRICT)
            || self.op == Op::Load && !self.access().is_plain()
    }

    /// Whether an equal node that dominates this one can stand in for it.
    #[inline]
    pub fn is_shareable(&self) -> bool {
        !self.op.is_pinned() && !self.flags.contains(Flags::STRICT)
    }

    /// A hash of everything but the flags.
    #[inline]
    pub(crate) fn hash(&self) -> u64 {
        const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
        let kind = u64::from(self.op as u8) << 56 ^ u64::from(self.ty.code()) << 24;
        let rest = u64::from(self.words[2].0) << 32 | u64::from(self.detail);
        (self.bits().wrapping_mul(MIX).rotate_left(29) ^ kind ^ rest).wrapping_mul(MIX)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    /// The block's nodes, and any placeless ones that were made meanwhile.
    pub nodes: Span,
    /// How many of the first nodes are parameters.
    pub param_count: u32,
    /// The outgoing edges, in [`Graph::edges`].
    pub edges: Span,
    /// The symbol that names the block's address.
    pub label: PackedOption<Symbol>,
}

/// A way from a terminator to a block.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: Block,
    /// A value for each of the target's parameters; see [`Graph::arguments`].
    pub arguments: Span,
    /// How likely this edge is beside its siblings, on any scale. Zero on all of them means that
    /// nothing is known.
    pub weight: f32,
}

/// One case of a `Switch` or `JumpTable`.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// The value, zero-extended.
    pub value: u64,
    /// Which of the terminator's edges it takes.
    pub edge: u32,
    /// The case's share of that edge's weight, on the same scale.
    pub weight: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SlotData {
    pub size: u64,
    pub align: u64,
    /// Whether the slot is a buffer that a stack protector should watch.
    pub is_guarded: bool,
}

/// A node, with all that the graph records of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub node: Node,
    pub home: PackedOption<Block>,
    pub location: Location,
    pub facts: Facts,
}

/// The body of a function. Only a [`Builder`](crate::Builder) adds nodes, blocks and edges.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub(crate) entries: Vec<Entry>,
    pub(crate) value_pool: Vec<Value>,
    pub(crate) wide_words: Vec<u64>,
    pub(crate) shuffle_lanes: Vec<i32>,
    pub(crate) case_pool: Vec<Case>,
    pub(crate) case_lists: Vec<Span>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub edges: Vec<Edge>,
    pub signature: Signature,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub calls: Vec<Call>,
    pub aliases: crate::Aliases,
    pub inline_asms: Vec<InlineAsm>,
    pub landing_pads: Vec<LandingPad>,
    pub exception_types: Vec<ExceptionType>,
    pub runtime_names: Vec<&'static str>,
    pub source_locations: Vec<SourceLocation>,
    pub source: SourceMap,
    /// After legalizing, which leaves only integers, the values that are managed pointers.
    pub managed: Vec<Value>,
    /// How many instructions, and items in their lists, the function had when it was read.
    pub input_size: usize,
}

impl Index<Value> for Graph {
    type Output = Node;

    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.entries[value.index()].node
    }
}

impl Graph {
    /// Fails if the graph has grown out of all proportion to the function's input.
    /// Only huge integers, vectors and aggregates can do that.
    #[inline]
    pub fn check_growth(&self) -> crate::Result<()> {
        const ALWAYS_ALLOWED: usize = 1 << 19;
        const FOR_EACH_INPUT: usize = 32;
        let words = self.value_pool.len() + self.shuffle_lanes.len() + self.wide_words.len();
        let size = self.value_count() + 4 * self.blocks.len() + words / 16;
        if size <= ALWAYS_ALLOWED + FOR_EACH_INPUT * self.input_size {
            return Ok(());
        }
        Err(crate::Error::Invalid(format!(
            "its wide integers, vectors or aggregates expand to too many operations: the limit is \
             {ALWAYS_ALLOWED}, and {FOR_EACH_INPUT} more for each in the input"
        )))
    }

    /// Empties the graph, and keeps its memory.
    pub fn clear(&mut self) {
        self.entries.clear();
        self.value_pool.clear();
        self.wide_words.clear();
        self.shuffle_lanes.clear();
        self.case_pool.clear();
        self.case_lists.clear();
        self.blocks.clear();
        self.edges.clear();
        self.signature = Signature::default();
        self.slots.clear();
        self.calls.clear();
        self.aliases.clear();
        self.inline_asms.clear();
        self.landing_pads.clear();
        self.exception_types.clear();
        self.runtime_names.clear();
        self.source_locations.clear();
        self.source.clear();
        self.managed.clear();
    }

    /// The number of nodes.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.entries.len()
    }

    /// All nodes, in order, the placeless and the dead among them.
    #[inline]
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (0..self.entries.len() as u32).map(Value)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// The block that `value` stands in, unless it is placeless.
    #[inline]
    pub fn home(&self, value: Value) -> Option<Block> {
        self.entries[value.index()].home.expand()
    }

    #[inline]
    pub fn location(&self, value: Value) -> Location {
        self.entries[value.index()].location
    }

    /// The place that `location` stands for. Its line is zero if it has none.
    #[inline]
    pub fn place(&self, location: Location) -> SourceLocation {
        let index = (location.0 as usize).wrapping_sub(1);
        self.source_locations.get(index).copied().unwrap_or_default()
    }

    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        self.operands_of(&self[value])
    }

    /// The operands of a node of this graph, or of one about to be added.
    #[inline]
    pub fn operands_of<'a>(&'a self, node: &'a Node) -> &'a [Value] {
        match node.words.get(..node.arity as usize) {
            Some(operands) => operands,
            None => &self.value_pool[node.words[0].index()..node.words[1].index()],
        }
    }

    /// Takes its last argument from `call`, which has at most two.
    pub fn drop_last_argument(&mut self, call: Value) {
        let node = &mut self.entries[call.index()].node;
        assert!(matches!(node.arity, 2 | 3));
        node.arity -= 1;
        self.calls[node.detail as usize].signature.params.pop();
    }

    /// A node with any number of operands, for the builder to add.
    #[inline]
    pub(crate) fn node_with_operands(&mut self, op: Op, ty: Type, operands: &[Value]) -> Node {
        if operands.len() <= 3 {
            return Node::new(op, ty, operands);
        }
        let span = Span::push(&mut self.value_pool, operands.iter().copied());
        Node { arity: Node::POOLED, ..Node::new(op, ty, &[Value(span.start), Value(span.end)]) }
    }

    /// The value of a `Const`.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        let node = &self[value];
        (node.op == Op::Const).then(|| node.bits())
    }

    /// The value of a `Const`, or of each lane of a `Splat` of one.
    #[inline]
    pub fn splat_constant(&self, value: Value) -> Option<u64> {
        self.constant(self.unsplat(value))
    }

    /// The operand of a `Splat`, or else `value` itself.
    #[inline]
    pub fn unsplat(&self, value: Value) -> Value {
        if self[value].op == Op::Splat { self[value].operand(0) } else { value }
    }

    /// Whether `value` is a constant number, is undefined, or is a vector of such.
    #[inline]
    pub fn is_literal(&self, value: Value) -> bool {
        self.home(value).is_none() && !matches!(self[value].op, Op::Symbol | Op::Runtime | Op::Slot)
    }

    /// The words of a `WideConst`, lowest first and zero-extended.
    pub fn wide_constant(&self, node: &Node) -> &[u64] {
        &self.wide_words[node.detail as usize..][..node.ty.bits().div_ceil(64) as usize]
    }

    /// For each lane of a `Shuffle`, its source among the lanes of both operands, or -1 for any.
    pub fn shuffle_mask(&self, node: &Node) -> &[i32] {
        &self.shuffle_lanes[node.detail as usize..][..node.ty.lanes() as usize]
    }

    /// The cases of a `Switch` or `JumpTable`.
    pub fn cases(&self, node: &Node) -> &[Case] {
        &self.case_pool[self.case_lists[node.detail as usize].range()]
    }

    /// Which edge a `Branch` or `Switch` takes if its operand is `tested`.
    pub fn way_taken(&self, terminator: &Node, tested: u64) -> usize {
        match terminator.op {
            Op::Branch => usize::from(tested == 0),
            _ => {
                let case = self.cases(terminator).iter().find(|case| case.value == tested);
                case.map_or(0, |case| case.edge as usize)
            }
        }
    }

    /// The nodes that stand in `block`, in order.
    #[inline]
    pub fn block_values(&self, block: Block) -> impl DoubleEndedIterator<Item = Value> {
        let span = self.blocks[block].nodes;
        (span.start..span.end).map(Value).filter(|&value| self.home(value).is_some())
    }

    #[inline]
    pub fn params(
        &self,
        block: Block,
    ) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        let data = &self.blocks[block];
        (data.nodes.start..data.nodes.start + data.param_count).map(Value)
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        Value(self.blocks[block].nodes.end - 1)
    }

    /// The edges that leave `block`.
    #[inline]
    pub fn edges_from(&self, block: Block) -> &[Edge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    #[inline]
    pub fn arguments(&self, edge: &Edge) -> &[Value] {
        &self.value_pool[edge.arguments.range()]
    }
}

impl Value {
    /// A value that no node has, for the empty entries of tables.
    pub const NONE: Self = Self(u32::MAX);

    #[inline]
    pub fn is_none(self) -> bool {
        self.is_reserved_value()
    }
}

const _: () = assert!(size_of::<Node>() == 24);
