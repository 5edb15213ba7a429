//! Rebuilding: the copier that passes drive to turn an old graph into a new one.
//!
//! ```text
//! while let Some(block) = copier.next_block() {
//!     for value in copier.live_nodes(block) {
//!         copier.copy(value);              // or `define` it as something else, or leave it out
//!     }
//!     copier.copy_terminator(block);
//! }
//! ```
//!
//! By itself that drops dead nodes and parameters, simplifies what has changed operands, folds
//! branches on constants, drops the blocks that this cuts off, replaces a parameter that gets only
//! one value, and merges a block into its only predecessor.
//!
//! A pass that changes which blocks dominate which, or copies a block twice, first calls
//! [`Copier::reshape`]. The copier then does none of that to blocks, and makes a draft, which
//! [`Builder::finish`] puts in order.

mod blocks;
mod notes;
mod placement;
mod settling;
mod survey;
mod tables;
#[cfg(test)]
mod tests;

use cranelift_entity::EntityRef;
pub use placement::Placement;
pub(crate) use settling::Settling;
use smallvec::SmallVec;
pub use survey::Survey;

use crate::debug::Fragment;
use crate::{Block, Builder, Edge, Graph, Node, Op, Slot, Value, Variable};
use blocks::{BlockState, Incoming};
use notes::Pending;
use tables::Offsets;

/// The memory that copiers reuse.
#[derive(Default)]
pub struct CopierState {
    /// What each old value has become, if anything yet.
    values: Vec<Value>,
    statuses: Vec<Status>,
    blocks: Vec<BlockState>,
    incoming: Incoming,
    /// The value of each of the placement's variables, if it has one here.
    current: Vec<Value>,
    /// The values that writes have replaced, and for each dominator where its own start among them.
    replaced: Vec<(Variable, Value)>,
    scopes: Vec<(Block, usize)>,
    /// For each parameter of the block being entered, the only value that is passed for it.
    agreed: Vec<Value>,
    arguments: Vec<Value>,
    edges: Vec<Edge>,
    /// For each of the placement's first variables, what it is of the source's.
    names: Vec<Option<(u32, Fragment)>>,
    /// What each slot has become, if the pass has said.
    slots: Vec<Option<Slot>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    /// Its users will find nothing new to simplify in it.
    Unchanged,
    Changed,
    /// A parameter that the new block does without.
    Dropped,
    /// It is held by the builder's variable whose number stands in place of its value.
    Varies,
}

/// Copies one graph into a builder, a piece at a time.
pub struct Copier<'a, 'b> {
    pub old: &'a Graph,
    pub survey: &'a Survey,
    pub builder: &'a mut Builder<'b>,
    state: &'a mut CopierState,
    placement: Option<&'a Placement>,
    offsets: Offsets,
    pending: Pending,
    next_turn: usize,
    is_reshaping: bool,
    folds_branches: bool,
}

impl<'a, 'b> Copier<'a, 'b> {
    /// Starts to make `old` anew in the empty `builder`. Slots and the entries of other side tables
    /// keep their numbers, except for calls.
    pub fn new(
        old: &'a Graph,
        survey: &'a Survey,
        builder: &'a mut Builder<'b>,
        state: &'a mut CopierState,
    ) -> Self {
        tables::clone_into(old, builder.graph);
        Self::with_offsets(old, survey, builder, state, Offsets::default())
    }

    /// Starts to copy the body of another function into the current block of `builder`. The caller
    /// defines its arguments, and ends the blocks that leave it. Its exception types keep their
    /// numbers as far as the two tables agree.
    pub fn nested(
        old: &'a Graph,
        survey: &'a Survey,
        builder: &'a mut Builder<'b>,
        state: &'a mut CopierState,
    ) -> Self {
        let offsets = tables::append_to(old, builder);
        Self::with_offsets(old, survey, builder, state, offsets)
    }

    fn with_offsets(
        old: &'a Graph,
        survey: &'a Survey,
        builder: &'a mut Builder<'b>,
        state: &'a mut CopierState,
        offsets: Offsets,
    ) -> Self {
        state.values.clear();
        state.values.resize(old.value_count(), Value::NONE);
        state.statuses.clear();
        state.statuses.resize(old.value_count(), Status::Changed);
        state.names.clear();
        state.slots.clear();
        state.reset_blocks(old, builder);
        let pending = Pending::start(old, builder.graph, offsets.slots, offsets.call_site);
        Self {
            old,
            survey,
            builder,
            state,
            placement: None,
            offsets,
            pending,
            next_turn: 0,
            is_reshaping: false,
            folds_branches: true,
        }
    }

    /// The nodes of `block` that are needed, but for its parameters and its terminator.
    #[inline]
    pub fn live_nodes(&self, block: Block) -> impl Iterator<Item = Value> + use<'a> {
        self.survey.live_nodes(self.old, block)
    }

    /// What the old `value` has become.
    #[inline(always)]
    pub fn value(&mut self, value: Value) -> Value {
        let new = self.state.values[value.index()];
        if new.is_none() || self.state.statuses[value.index()] == Status::Varies {
            return self.make_late(value);
        }
        new
    }

    #[inline(never)]
    fn make_late(&mut self, value: Value) -> Value {
        if self.state.statuses[value.index()] == Status::Varies {
            return self
                .builder
                .read(Variable::from_u32(self.state.values[value.index()].as_u32()));
        }
        assert!(self.old.home(value).is_none(), "{value} is used before it is copied");
        let node = &self.old[value];
        let new = match node.op {
            Op::WideConst => self.builder.wide_int(node.ty, self.old.wide_constant(node), 0),
            Op::Runtime => self.builder.runtime(self.old.runtime_names[node.detail as usize]),
            _ => {
                let node = self.node(value);
                self.builder.add_again(node, self.old.facts(value))
            }
        };
        self.record(value, new, Status::Unchanged);
        new
    }

    /// Whether the old `value`, whose block is copied only once, has become anything yet.
    #[inline]
    pub fn is_defined(&self, value: Value) -> bool {
        !self.state.values[value.index()].is_none()
    }

    /// Makes `new` stand for the old `value` from here on.
    #[inline]
    pub fn define(&mut self, value: Value, new: Value) {
        self.record(value, new, Status::Changed);
    }

    #[inline(always)]
    fn record(&mut self, value: Value, new: Value, status: Status) {
        let (known, held) =
            (&mut self.state.statuses[value.index()], &mut self.state.values[value.index()]);
        match *known {
            Status::Varies => self.builder.write(Variable::from_u32(held.as_u32()), new),
            Status::Dropped => *held = new,
            _ => (*known, *held) = (status, new),
        }
    }

    /// The node of the old `value` with new operands and entries in side tables, ready to be
    /// added. Also moves the builder to its source location.
    #[inline(always)]
    pub fn node(&mut self, value: Value) -> Node {
        self.translate(value).0
    }

    /// The same, and whether all its operands are unchanged.
    #[inline(always)]
    fn translate(&mut self, value: Value) -> (Node, bool) {
        let (mut node, operands) = (self.old[value], self.old.operands(value));
        let mut is_unchanged = operands.len() <= 3;
        if is_unchanged {
            for (index, &operand) in operands.iter().enumerate() {
                node.set_operand(index, self.value(operand));
                is_unchanged &= self.state.statuses[operand.index()] == Status::Unchanged;
            }
        } else {
            node = self.with_many_operands(node, operands);
        }
        if self.old.home(value).is_some() {
            self.locate(value);
        }
        node.detail = self.detail(&node);
        (node, is_unchanged)
    }

    #[inline(never)]
    fn with_many_operands(&mut self, node: Node, operands: &[Value]) -> Node {
        let operands: SmallVec<[Value; 8]> = operands.iter().map(|&old| self.value(old)).collect();
        self.builder
            .node(node.op, node.ty, &operands)
            .with_flags(node.flags)
            .with_detail(node.detail)
    }

    /// Adds the old `value`, which is neither a parameter nor a terminator, to the current block.
    #[inline]
    pub fn copy(&mut self, value: Value) -> Value {
        let (node, is_unchanged) = self.translate(value);
        if !is_unchanged {
            return self.add_for(value, node);
        }
        let new = self.builder.add_again(node, self.old.facts(value));
        self.record(value, new, Status::Unchanged);
        new
    }

    /// Adds `node`, which has the same value as the old `value` and is to stand for it.
    #[inline(never)]
    pub fn add_for(&mut self, value: Value, node: Node) -> Value {
        let (new, facts) = (self.builder.add(node), self.old.facts(value));
        if node.op.is_pinned() {
            self.builder.assume(new, facts);
        }
        // A rule looks through its operands, so only a pinned node stops a change from spreading.
        let is_alike = node.op.is_pinned() && node.op == self.old[value].op;
        self.record(value, new, if is_alike { Status::Unchanged } else { Status::Changed });
        new
    }

    /// Copies the live nodes and the terminator of `block`.
    pub fn copy_block(&mut self, block: Block) {
        for value in self.live_nodes(block) {
            self.copy(value);
        }
        self.copy_terminator(block);
    }

    /// Lets the pass [`read`](Copier::read) and [`write`](Copier::write) the variables of
    /// `placement`, just where it said that it would. That takes no draft.
    pub fn use_variables(&mut self, placement: &'a Placement) {
        self.placement = Some(placement);
        self.state.current.clear();
        self.state.current.resize(placement.variable_count(), Value::NONE);
        self.state.replaced.clear();
        self.state.scopes.clear();
    }

    /// The value that `variable` has here; undefined if it was never written.
    #[inline]
    pub fn read(&mut self, variable: Variable) -> Value {
        match (self.state.current[variable.index()], self.placement) {
            (Value::NONE, Some(placement)) => self.builder.undef(placement.ty(variable)),
            (value, _) => value,
        }
    }

    #[inline]
    pub fn write(&mut self, variable: Variable, value: Value) {
        let before = std::mem::replace(&mut self.state.current[variable.index()], value);
        self.state.replaced.push((variable, before));
        if let Some(&Some((named, fragment))) = self.state.names.get(variable.index()) {
            self.builder.note_value(named, fragment, value);
        }
    }

    /// Before the first block: lets the pass lead edges anywhere, and copy blocks any number of
    /// times. [`Copier::next_block`] then gives every block, reached or not.
    pub fn reshape(&mut self) {
        self.is_reshaping = true;
    }

    /// Makes each use of the old `value`, which is yet to be copied, see the copy that ran last.
    fn vary(&mut self, value: Value) {
        if self.state.statuses[value.index()] != Status::Varies {
            let variable = self.builder.new_variable(self.old.ty(value));
            self.state.statuses[value.index()] = Status::Varies;
            self.state.values[value.index()] = Value::from_u32(variable.as_u32());
        }
    }

    /// While reshaping, and before the first block: makes each use, in another block, of a value of
    /// the `copied` blocks see the copy that ran last. That is needed if a use may be reached from
    /// several copies, or from any but the one that was made last.
    pub fn vary_across_blocks(&mut self, copied: impl Fn(Block) -> bool) {
        let old = self.old;
        for &block in self.survey.order() {
            let nodes = self.live_nodes(block).chain([old.terminator(block)]);
            let operands = nodes.flat_map(|value| old.operands(value));
            let arguments = old.edges_from(block).iter().flat_map(|edge| old.arguments(edge));
            for &used in operands.chain(arguments) {
                let is_abroad = old.home(used).is_some_and(|home| home != block && copied(home));
                if is_abroad && self.survey.uses.is_live(used) && !old[used].op.is_terminator() {
                    self.vary(used);
                }
            }
        }
    }
}
