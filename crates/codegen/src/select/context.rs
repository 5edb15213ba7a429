//! What a target's selector works with: registers of values, emission, and questions of folding.

use cranelift_entity::EntityRef;
use sedge_dag::flow::Flow;
use sedge_dag::module::FunctionInfo;
use sedge_dag::{Block, Effects, Flags, Graph, Location, Module, Op, Symbol, Value};

use super::Address;
use super::uses::ValueState;
use crate::mir::{self, Anchor, Inst, Reg, Slot, SlotData};

/// The bound on searches among neighbouring nodes.
const NEAR: usize = 24;

/// The selection of one function, as far as it is the same on every target.
pub struct Context<'a> {
    pub module: &'a Module,
    pub function: Symbol,
    pub graph: &'a Graph,
    pub flow: &'a Flow,
    /// The function so far. Its instructions are added only by [`Context::emit`].
    pub mir: &'a mut mir::Function,
    pub abi: crate::abi::State,
    /// See [`Context::transit`].
    transit: Option<Slot>,
    /// The latest constants that hold addresses, by the low bits of their symbols' numbers.
    recent_anchors: [(Anchor, Reg); 16],
    /// For each value, on the targets that [`risc`](crate::risc) serves.
    pub(crate) uppers: &'a mut Vec<crate::risc::Upper>,
    /// On the same targets, the registers that are to hold a pointer plus a round number.
    pub(crate) far_bases: Vec<(Value, i32, Reg)>,
    pub(super) values: &'a mut [ValueState],
    /// Whether [`ValueState::is_extended`] has been worked out.
    pub(super) knows_extended_params: bool,
    block: Block,
    root: Value,
    location: Location,
    /// All ones if instructions are to know their nodes, and otherwise zero.
    location_mask: u32,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        module: &'a Module,
        function: Symbol,
        graph: &'a Graph,
        flow: &'a Flow,
        mir: &'a mut mir::Function,
        (values, uppers): (&'a mut [ValueState], &'a mut Vec<crate::risc::Upper>),
    ) -> Self {
        Self {
            location_mask: if mir.tracking.is_on || module.trace.is_some() { u32::MAX } else { 0 },
            module,
            function,
            graph,
            flow,
            mir,
            abi: Default::default(),
            transit: None,
            recent_anchors: Default::default(),
            uppers,
            far_bases: Vec::new(),
            values,
            knows_extended_params: false,
            block: Block::ENTRY,
            root: Value::NONE,
            location: Location::default(),
        }
    }

    /// What shapes the code of the function being selected.
    pub fn info(&self) -> &'a FunctionInfo {
        self.module.function(self.function).expect("only functions are selected")
    }

    /// A new piece of the frame.
    pub fn new_slot(&mut self, size: u64, align: u64) -> Slot {
        self.mir.slots.push(SlotData { size, align, is_guarded: false })
    }

    /// Sixteen bytes of the frame that hold nothing from one node to the next.
    pub fn transit(&mut self) -> Address {
        let slot = self.transit.unwrap_or_else(|| self.new_slot(16, 8));
        self.transit = Some(slot);
        Address::anchored(Anchor::Slot(slot))
    }

    /// A constant that holds the address of `anchor`: a recent one, or one that `maker` makes.
    pub fn anchor_constant(&mut self, anchor: Anchor, maker: Inst) -> Reg {
        let number = if let Anchor::Symbol(symbol) = anchor { symbol.index() } else { 0 };
        let entry = &mut self.recent_anchors[number % 16];
        if entry.0 != anchor {
            *entry = (anchor, self.mir.new_constant(mir::RegClass::Int, 8, maker));
        }
        entry.1
    }

    /// Whether the function has any such value.
    pub fn has_floats_or_vectors(&self) -> bool {
        let mut types = (0..self.graph.value_count()).map(|index| self.graph.ty(Value::new(index)));
        types.any(|ty| ty.is_float() || ty.is_vector())
    }

    /// Whether `value` is a managed pointer that never moves.
    pub fn is_managed_constant(&self, value: Value) -> bool {
        let node = &self.graph[value];
        node.op == Op::Manage && self.graph.home(node.operand(0)).is_none()
    }

    /// Tells whoever follows the function that `rule` has matched `value`.
    #[inline(always)]
    pub fn note_rule(&self, value: Value, rule: &'static str) {
        if let Some(trace) = &self.module.trace {
            trace.note_rule(self.graph, self.graph.location(value), rule);
        }
    }

    /// Moves to the node `root`, and says where its instructions will start.
    #[inline]
    pub(super) fn begin(&mut self, block: Block, root: Value) -> usize {
        let location = Location((root.as_u32() + 1) & self.location_mask);
        (self.block, self.root, self.location) = (block, root, location);
        self.mir.insts.len()
    }

    #[inline]
    pub(super) fn needs_code(&self, value: Value) -> bool {
        self.values[value.index()].needs_code
    }

    /// The block being selected.
    #[inline]
    pub fn block(&self) -> Block {
        self.block
    }

    /// The node being selected.
    #[inline]
    pub fn root(&self) -> Value {
        self.root
    }

    /// Adds the next instruction of the node being selected.
    #[inline]
    pub fn emit(&mut self, inst: Inst) {
        self.mir.insts.push(Inst { location: self.location, ..inst });
    }

    /// The register of `value`, if some use has asked for it.
    #[inline]
    pub fn assigned(&self, value: Value) -> Option<Reg> {
        Some(self.values[value.index()].reg).filter(|&reg| reg != Reg::NONE)
    }

    /// Gives `value` the register `reg`, for its node to write.
    #[inline]
    pub fn assign(&mut self, value: Value, reg: Reg) {
        let state = &mut self.values[value.index()];
        state.reg = reg;
        state.needs_code = !matches!(self.graph[value].op, Op::Param | Op::Argument | Op::Project);
    }

    /// Says that `reg`, a constant or another value's register, holds `value` too, so that its
    /// node needs no code.
    #[inline]
    pub fn alias(&mut self, value: Value, reg: Reg) {
        self.values[value.index()].reg = reg;
    }

    /// How many operands of live nodes, and arguments of edges, name `value`.
    #[inline]
    pub fn use_count(&self, value: Value) -> u32 {
        self.values[value.index()].uses
    }

    /// The test that `condition` comes down to, and whether it is the opposite.
    #[inline]
    pub fn plain_test(&self, mut condition: Value) -> (Value, bool) {
        let (graph, node) = (self.graph, &self.graph[condition]);
        let is_negated = node.op == Op::Xor && graph.constant(node.operand(1)) == Some(1);
        if is_negated {
            condition = node.operand(0);
        }
        // Each of the processor's comparisons gives one answer for the same registers.
        if graph[condition].op == Op::Freeze && self.use_count(condition) == 1 {
            condition = graph[condition].operand(0);
        }
        (condition, is_negated)
    }

    /// Whether every use of `value` is the address of an access, or a part of such an address.
    #[inline]
    pub fn is_only_address(&self, value: Value) -> bool {
        !self.values[value.index()].escapes_addresses
    }

    /// Whether computing `value` here would move it into a loop.
    #[inline]
    pub fn is_outside_loop(&self, value: Value) -> bool {
        match (self.graph.home(value), self.flow.loop_of(self.block)) {
            (Some(home), Some(inner)) => home != self.block && !self.flow.contains(inner, home),
            _ => false,
        }
    }

    /// Whether to compute the node `value` as a part of its only user.
    #[inline]
    pub fn can_fold(&self, value: Value) -> bool {
        match self.graph[value].op {
            Op::Load => self.can_fold_load(value),
            _ => self.use_count(value) == 1 && self.can_repeat(value),
        }
    }

    /// Whether to compute the node `value` here, although it may have other users.
    #[inline]
    pub fn can_repeat(&self, value: Value) -> bool {
        !self.graph[value].flags.contains(Flags::STRICT) && !self.is_outside_loop(value)
    }

    /// Whether `value` is a plain load with one use, that can be done here in place of there.
    #[inline]
    pub fn can_fold_load(&self, value: Value) -> bool {
        self.graph[value].op == Op::Load && self.use_count(value) == 1 && self.can_load_here(value)
    }

    /// Whether `load` is plain, and would read the same here as where it stands.
    #[inline]
    pub fn can_load_here(&self, load: Value) -> bool {
        self.graph[load].access().is_plain()
            && (self.has_no_effect_since(load) || self.passes_effects(load))
    }

    /// Whether `load` is near, and conflicts with nothing before the node being selected.
    fn passes_effects(&self, load: Value) -> bool {
        if self.graph.home(load) != Some(self.block) || self.root.index() - load.index() > NEAR {
            return false;
        }
        let effects = |value| Effects::of(self.graph, self.module, value);
        let own = effects(load);
        (load.index() + 1..self.root.index()).map(Value::new).all(|between| {
            let node = &self.graph[between];
            // Past a call, the address would take the register that the value is spared.
            !node.is_effect() || node.op == Op::Store && !own.conflicts_with(&effects(between))
        })
    }

    /// Whether `value` stands in this block, with no effect between it and the node being selected.
    #[inline]
    pub fn has_no_effect_since(&self, value: Value) -> bool {
        self.has_no_effect_between(value, self.root)
    }

    /// Whether the nodes stand in one block, with no effect from `first` up to `second`.
    #[inline]
    pub fn has_no_effect_between(&self, first: Value, second: Value) -> bool {
        self.values[first.index()].later_effects == self.values[second.index()].later_effects
    }

    /// The last live node before the one being selected that depends on its place, such as a load
    /// or a store, if it is near and in this block.
    #[inline]
    pub fn last_access(&self) -> Option<Value> {
        let first = self.graph.blocks[self.block].nodes.start as usize;
        (first..self.root.index())
            .rev()
            .take(NEAR)
            .map(Value::new)
            .find(|&value| !self.graph[value].is_shareable() && self.is_live(value))
    }

    /// The nodes that open `block`, or follow a node, and take results of the node `of`.
    fn projections_from(&self, first: u32, of: Value) -> impl Iterator<Item = Value> + use<'a> {
        let graph = self.graph;
        (first..graph.value_count() as u32)
            .map(Value::from_u32)
            .filter(move |&value| graph.home(value).is_some() && graph[value].op != Op::Param)
            .take_while(move |&value| graph[value].op == Op::Project)
            .filter(move |&value| graph[value].operand(0) == of)
    }

    /// The projections of `node`, which is no terminator. Those that are
    /// [assigned](Context::assigned) a register must be written.
    pub fn projections(&self, node: Value) -> impl Iterator<Item = Value> + use<'a> {
        self.projections_from(node.as_u32() + 1, node)
    }

    /// The projections of `terminator` that open `block`.
    pub fn projections_in(
        &self,
        block: Block,
        terminator: Value,
    ) -> impl Iterator<Item = Value> + use<'a> {
        self.projections_from(self.graph.blocks[block].nodes.start, terminator)
    }

    /// A live node of this block, shortly before the one being selected, that applies `op` to
    /// `operands`, which some other node uses too.
    #[inline]
    pub fn find_twin(&self, op: Op, operands: &[Value]) -> Option<Value> {
        if operands.iter().any(|&operand| self.use_count(operand) < 2) {
            return None;
        }
        let after_operands = operands.iter().max()?.index() + 1;
        let first = self.graph.blocks[self.block].nodes.start as usize;
        let start = self.root.index().saturating_sub(4 * NEAR).max(first).max(after_operands);
        (start..self.root.index()).rev().map(Value::new).find(|&other| {
            self.graph[other].op == op
                && self.graph.operands(other) == operands
                && self.use_count(other) > 0
        })
    }

    /// Leaves the node being selected to the instruction of the earlier node `twin`, unless that
    /// has a twin already or was taken over.
    pub fn leave_to(&mut self, twin: Value) -> bool {
        let state = &mut self.values[twin.index()];
        let is_free = state.twin.is_none() && (state.needs_code || state.reg == Reg::NONE);
        if is_free {
            (state.twin, state.needs_code) = (self.root, true);
        }
        is_free
    }

    /// The later node that was [left to](Context::leave_to) the one being selected.
    pub fn later_twin(&self) -> Option<Value> {
        Some(self.values[self.root.index()].twin).filter(|twin| !twin.is_none())
    }

    /// Whether the earlier node `value` can be computed here in place of where it stands: it is
    /// yet to be selected, and nothing before the node being selected uses it.
    pub fn can_take_over(&self, value: Value) -> bool {
        let is_about_to_be_used =
            self.assigned(value).is_none() && self.graph.operands(self.root).contains(&value);
        (self.is_pending(value) || is_about_to_be_used && self.values[value.index()].twin.is_none())
            && self.has_no_use_between(value, Value::NONE)
    }

    /// Whether `value`, which the terminator being selected passes on, can be computed just before
    /// it. The terminator makes `test` after that, so `test` may use it.
    pub fn can_delay(&self, value: Value, test: Value) -> bool {
        let is_tested = !test.is_none() && self.graph.operands(test).contains(&value);
        let has_no_other_use = self.use_count(value) == 1 + u32::from(is_tested);
        self.is_pending(value)
            && (has_no_other_use && !self.is_outside_loop(value)
                || self.has_no_use_between(value, test))
    }

    /// Whether the earlier node `value` is going to be selected, where it stands and by itself.
    pub fn is_pending(&self, value: Value) -> bool {
        let state = &self.values[value.index()];
        state.needs_code && state.twin.is_none()
    }

    fn is_live(&self, value: Value) -> bool {
        self.use_count(value) > 0 || self.graph[value].is_effect()
    }

    /// Whether `value` is near, and no node but `except` uses it before the one being selected.
    fn has_no_use_between(&self, value: Value, except: Value) -> bool {
        self.graph.home(value) == Some(self.block)
            && self.root.index() - value.index() <= 4 * NEAR
            && (value.index() + 1..self.root.index())
                .map(Value::new)
                .filter(|&between| between != except && self.is_live(between))
                .all(|between| !self.graph.operands(between).contains(&value))
    }

    /// Takes on the duty of writing the register of `value`; see [`Context::can_take_over`].
    pub fn take_over(&mut self, value: Value) {
        self.values[value.index()].needs_code = false;
    }
}
