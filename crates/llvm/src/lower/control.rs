//! Blocks, edges and terminators.
//!
//! A block of the input becomes a run of blocks in the graph, from its head to its tail. Its phis
//! become the head's parameters, unless only one edge enters it. A block that no edge has led to
//! by its turn is skipped: every branch to it was folded away.

use cranelift_entity::EntityRef;
use sedge_dag::{Access, Block, Case, Edge, Flags, IntCondition, Node, Op, Result, Type, Value};
use smallvec::SmallVec;

use super::aggregates::Parts;
use super::arithmetic::node_flags;
use super::function::Lowering;
use super::{invalid, unsupported};
use crate::ir::{self, BlockId, Body, InstId};

/// Phis with more entries than this are indexed by predecessor, and the others are searched.
const SEARCHED_ENTRIES: usize = 8;

/// What is known of one block of the input.
#[derive(Clone, Copy, Default)]
struct BlockState {
    head: Option<Block>,
    /// The block in which the terminator was begun.
    tail: Option<Block>,
    /// The block with the label, if both indirect branches and others lead here.
    trampoline: Option<Block>,
    has_begun_trampoline: bool,
    was_skipped: bool,
    is_ordered: bool,
    /// Where the inputs of the phis are in `phi_inputs`, a row for each predecessor.
    inputs: Option<u32>,
    /// The last terminator that listed this block, and the edge that it gave it.
    listed: Option<(InstId, u32)>,
}

/// The state of the control flow of a function.
#[derive(Default)]
pub(super) struct ControlFlow {
    blocks: Vec<BlockState>,
    phi_inputs: Vec<ir::Value>,
    /// Whether the block being built goes on with the next block of the input.
    falls_through: bool,
    /// With a loop that has several entries, a block that is skipped might be entered later from
    /// within the loop, so no edge may be folded away.
    is_irreducible: bool,
    has_trampolines: bool,
    edges: Vec<Edge>,
    cases: Vec<Case>,
}

impl ControlFlow {
    pub fn reset(&mut self, body: &Body) {
        self.blocks.clear();
        self.blocks.resize(body.block_count(), BlockState::default());
        self.phi_inputs.clear();
        self.falls_through = true;
        self.is_irreducible = false;
        self.has_trampolines = false;
        for &block in body.cfg.reverse_postorder() {
            self.blocks[block.index()].is_ordered = true;
            let enters_sideways = |&to: &BlockId| {
                self.blocks[to.index()].is_ordered && !body.cfg.dominates(to, block)
            };
            self.is_irreducible |= body.cfg.successors(block).iter().any(enters_sideways);
        }
    }
}

/// The phis of `block` with their entries.
fn phis(body: &Body, block: BlockId) -> impl Iterator<Item = (InstId, &[ir::Incoming])> + Clone {
    body.block_insts(block).map_while(|inst| match body[inst].op {
        ir::Op::Phi(incoming) => Some((inst, &body[incoming])),
        _ => None,
    })
}

impl<'a> Lowering<'a> {
    fn block_state(&mut self, block: BlockId) -> &mut BlockState {
        &mut self.state.control.blocks[block.index()]
    }

    fn has_parameters(&self, block: BlockId) -> bool {
        self.body.cfg.predecessors(block).len() > 1
    }

    /// Begins the current block of the input, or says that nothing leads to it.
    pub fn enter_block(&mut self) -> Result<bool> {
        let block = self.block;
        if !std::mem::take(&mut self.state.control.falls_through) {
            self.fill_trampoline(block)?;
            let Some(head) =
                self.block_state(block).head.filter(|&head| self.builder.has_predecessor(head))
            else {
                self.block_state(block).was_skipped = true;
                return Ok(false);
            };
            self.begin(head, block);
            if !self.body.address_taken.is_empty() && !self.needs_trampoline(block) {
                self.label(head, block);
            }
        }
        if self.has_parameters(block) {
            self.receive_phis()?;
        } else {
            self.open_landing_pad()?;
            for (phi, incoming) in phis(self.body, block) {
                let parts = self.parts(incoming[0].value)?;
                self.define(phi.into(), &parts);
            }
        }
        Ok(true)
    }

    /// Begins the head or the trampoline of `block`. If only one edge leads there, it is dominated
    /// by the block that was being built when it was made, as the builder assumes.
    fn begin(&mut self, begun: Block, block: BlockId) {
        let dominator = self.body.cfg.immediate_dominator(block);
        if self.has_parameters(block)
            && let Some(tail) = self.block_state(dominator).tail
        {
            self.builder.set_dominator(begun, tail);
        }
        self.builder.begin_block(begun);
    }

    fn label(&mut self, labelled: Block, block: BlockId) {
        self.builder.graph.blocks[labelled].label =
            self.map.labels.get(&(self.id, block)).copied().into();
    }

    fn receive_phis(&mut self) -> Result<()> {
        let mut large = SmallVec::<[_; 2]>::new();
        for (phi, _) in phis(self.body, self.block) {
            let ty = self.body[phi].ty;
            if !self.source.types.is_aggregate(ty) {
                let param = self.builder.param(self.ty(ty)?);
                self.set(phi, param);
                continue;
            }
            let parts: Parts =
                self.part_types(ty)?.into_iter().map(|ty| self.builder.param(ty)).collect();
            match self.leaves(ty)? {
                Some(_) => self.define(phi.into(), &parts),
                None => large.push((phi, parts)),
            }
        }
        self.open_landing_pad()?;
        // One phi's input may be another's temporary, so all are read before any is written.
        for _ in 0..2 {
            for (phi, parts) in &mut large {
                *parts = self.load_parts(self.body[*phi].ty, parts[0], Access::aligned(1))?;
            }
        }
        large.iter().for_each(|(phi, parts)| self.define((*phi).into(), parts));
        Ok(())
    }

    /// What the phis of `target` take from the current block.
    pub fn phi_inputs(&mut self, target: BlockId) -> SmallVec<[ir::Value; 8]> {
        let (from, predecessors) = (self.block, self.body.cfg.predecessors(target));
        let phis = phis(self.body, target);
        if predecessors.len() <= SEARCHED_ENTRIES {
            let entries =
                phis.filter_map(|(_, incoming)| incoming.iter().find(|entry| entry.block == from));
            return entries.map(|entry| entry.value).collect();
        }
        let (control, count) = (&mut self.state.control, phis.clone().count());
        let row = |block: BlockId| predecessors.partition_point(|&other| other < block) * count;
        let start = *control.blocks[target.index()].inputs.get_or_insert_with(|| {
            let start = control.phi_inputs.len();
            control.phi_inputs.resize(start + predecessors.len() * count, self.id.into());
            for (column, (_, incoming)) in phis.enumerate() {
                for entry in incoming {
                    control.phi_inputs[start + row(entry.block) + column] = entry.value;
                }
            }
            start as u32
        });
        control.phi_inputs[start as usize + row(from)..][..count].into()
    }

    #[inline(always)]
    fn head(&mut self, block: BlockId) -> Result<Block> {
        let state = &mut self.state.control.blocks[block.index()];
        if state.was_skipped {
            return Err(unsupported(
                "a loop that is entered both by unwinding from an intrinsic and otherwise",
            ));
        }
        Ok(*state.head.get_or_insert_with(|| self.builder.new_block()))
    }

    /// An edge from the block being built to `target`.
    #[inline(always)]
    pub fn edge_to(&mut self, target: BlockId, weight: f32) -> Result<Edge> {
        let head = self.head(target)?;
        self.edge_with_phis(head, target, weight)
    }

    #[inline(always)]
    fn edge_with_phis(&mut self, to: Block, target: BlockId, weight: f32) -> Result<Edge> {
        if phis(self.body, target).next().is_some() && self.has_parameters(target) {
            return self.edge_with_arguments(to, target, weight);
        }
        Ok(self.builder.edge(to, &[], weight))
    }

    #[inline(never)]
    fn edge_with_arguments(&mut self, to: Block, target: BlockId, weight: f32) -> Result<Edge> {
        let mut arguments = SmallVec::<[Value; 8]>::new();
        let (body, from) = (self.body, self.block);
        if body.cfg.predecessors(target).len() > SEARCHED_ENTRIES {
            for &input in &self.phi_inputs(target) {
                self.push_parts(input, &mut arguments)?;
            }
        } else {
            for (_, incoming) in phis(body, target) {
                if let Some(entry) = incoming.iter().find(|entry| entry.block == from) {
                    self.push_parts(entry.value, &mut arguments)?;
                }
            }
        }
        Ok(self.builder.edge(to, &arguments, weight))
    }

    #[inline(always)]
    fn push_parts(&mut self, value: ir::Value, parts: &mut SmallVec<[Value; 8]>) -> Result<()> {
        if self.source.types.is_aggregate(self.type_of(value)) {
            parts.extend_from_slice(&self.parts(value)?);
        } else {
            parts.push(self.value(value)?);
        }
        Ok(())
    }

    pub fn jump_to(&mut self, target: BlockId) -> Result<()> {
        let edge = self.edge_to(target, 1.0)?;
        self.builder.jump_by(edge);
        Ok(())
    }

    /// As the last act of a terminator: jumps to `target`, or just goes on with it.
    pub fn continue_at(&mut self, target: BlockId) -> Result<()> {
        let is_labelled = self.body.address_taken.binary_search(&target).is_ok();
        if self.next_block == Some(target) && !self.has_parameters(target) && !is_labelled {
            self.state.control.falls_through = true;
            return Ok(());
        }
        self.jump_to(target)
    }

    /// The branch weights of `inst`; none if it has none.
    pub fn weights(&self, inst: InstId) -> &'a [u32] {
        let body = self.body;
        body.hints(inst).map_or(&[], |hints| &body[hints.weights])
    }

    /// The weight of the successor at `position`, which is zero only if none is known.
    pub fn weight(&self, inst: InstId, position: usize) -> f32 {
        self.weights(inst).get(position).map_or(0.0, |&weight| (weight as f32).max(0.001))
    }

    pub fn terminator(&mut self, inst: InstId) -> Result<()> {
        self.block_state(self.block).tail = Some(self.builder.current_block());
        match self.body[inst].op {
            ir::Op::Br(target) => self.continue_at(target),
            ir::Op::CondBr { condition, if_true, if_false } => {
                self.branch(inst, condition, [if_true, if_false])
            }
            ir::Op::Switch { value, default, cases } => {
                self.switch(inst, value, default, &self.body[cases])
            }
            ir::Op::IndirectBr { address, targets } => {
                self.indirect_branch(inst, address, &self.body[targets])
            }
            ir::Op::Ret(value) => self.return_from_function(value),
            ir::Op::Invoke { call, normal, unwind } => self.invoke(inst, call, normal, unwind),
            ir::Op::CallBr { call, fallthrough, targets } => {
                self.asm_goto(inst, call, fallthrough, &self.body[targets])
            }
            ir::Op::Resume(exception) => self.resume(exception),
            _ => {
                self.builder.unreachable();
                Ok(())
            }
        }
    }

    fn branch(
        &mut self,
        inst: InstId,
        condition: ir::Value,
        [if_true, if_false]: [BlockId; 2],
    ) -> Result<()> {
        if if_true == if_false {
            return self.jump_to(if_true);
        }
        let condition = self.value(condition)?;
        let edges = [
            self.edge_to(if_true, self.weight(inst, 0))?,
            self.edge_to(if_false, self.weight(inst, 1))?,
        ];
        self.branch_by(condition, edges, node_flags(self.body[inst].flags));
        Ok(())
    }

    fn branch_by(&mut self, condition: Value, edges: [Edge; 2], flags: Flags) {
        if self.state.control.is_irreducible {
            self.builder.terminate(
                Node::new(Op::Branch, Type::NONE, &[condition]).with_flags(flags),
                &edges,
            );
        } else {
            self.builder.branch(condition, edges[0], edges[1], flags);
        }
    }

    /// Adds `weight` to the one edge that `inst` has to `target`, and gives that edge's position.
    fn list_edge(
        &mut self,
        inst: InstId,
        target: BlockId,
        weight: f32,
        make: impl FnOnce(&mut Self) -> Result<Edge>,
    ) -> Result<u32> {
        let position = match self.block_state(target).listed {
            Some((lister, position)) if lister == inst => position,
            _ => {
                let (edge, position) = (make(self)?, self.state.control.edges.len() as u32);
                self.state.control.edges.push(edge);
                self.block_state(target).listed = Some((inst, position));
                position
            }
        };
        self.state.control.edges[position as usize].weight += weight;
        Ok(position)
    }

    fn switch(
        &mut self,
        inst: InstId,
        operand: ir::Value,
        default: BlockId,
        cases: &[ir::Case],
    ) -> Result<()> {
        let value = self.value(operand)?;
        if cases.is_empty() || !self.builder.ty(value).is_word() {
            return self.switch_by_comparing(value, default, cases);
        }
        self.state.control.edges.clear();
        self.state.control.cases.clear();
        self.list_edge(inst, default, self.weight(inst, 0), |this| this.edge_to(default, 0.0))?;
        for (position, case) in cases.iter().enumerate() {
            let weight = self.weight(inst, position + 1);
            let edge =
                self.list_edge(inst, case.block, weight, |this| this.edge_to(case.block, 0.0))?;
            let value = self
                .body
                .int(self.source, case.value)
                .ok_or_else(|| invalid("a case is not an integer"))?;
            self.state.control.cases.push(Case { value, edge, weight });
        }
        self.builder.dispatch(
            Op::Switch,
            value,
            &self.state.control.cases,
            &self.state.control.edges,
        );
        Ok(())
    }

    fn switch_by_comparing(
        &mut self,
        value: Value,
        default: BlockId,
        cases: &[ir::Case],
    ) -> Result<()> {
        for case in cases {
            let wanted = self.value(case.value)?;
            let (matches, next) =
                (self.builder.icmp(IntCondition::Eq, value, wanted), self.builder.new_block());
            let edges = [self.edge_to(case.block, 0.0)?, self.builder.edge(next, &[], 0.0)];
            self.branch_by(matches, edges, Flags::empty());
            if !self.builder.has_predecessor(next) {
                return Ok(());
            }
            self.builder.begin_block(next);
        }
        self.jump_to(default)
    }

    /// Whether both indirect branches and other edges lead to `block`.
    fn needs_trampoline(&self, block: BlockId) -> bool {
        let is_indirect = |&from: &BlockId| {
            matches!(self.body[self.body.terminator(from)].op, ir::Op::IndirectBr { .. })
        };
        let predecessors = self.body.cfg.predecessors(block);
        predecessors.iter().any(is_indirect) && !predecessors.iter().all(is_indirect)
    }

    fn indirect_branch(
        &mut self,
        inst: InstId,
        address: ir::Value,
        targets: &[BlockId],
    ) -> Result<()> {
        let address = self.address(address, 1)?.0;
        self.state.control.edges.clear();
        for (position, &target) in targets.iter().enumerate() {
            self.list_edge(inst, target, self.weight(inst, position), |this| {
                let to = this.indirect_entry(target)?;
                this.edge_with_phis(to, target, 0.0)
            })?;
        }
        if targets.is_empty() {
            self.builder.unreachable();
        } else {
            self.builder.terminate(
                Node::new(Op::IndirectBranch, Type::NONE, &[address]),
                &self.state.control.edges,
            );
        }
        Ok(())
    }

    /// The block at which indirect branches enter `target`: its trampoline or its head.
    fn indirect_entry(&mut self, target: BlockId) -> Result<Block> {
        if self.block_state(target).trampoline.is_none() {
            let is_shared = self.needs_trampoline(target);
            self.state.control.has_trampolines |= is_shared;
            let entry = if is_shared { self.builder.new_block() } else { self.head(target)? };
            let state = self.block_state(target);
            (state.trampoline, state.has_begun_trampoline) = (Some(entry), !is_shared);
        }
        Ok(self.block_state(target).trampoline.unwrap_or_default())
    }

    /// Builds the trampoline of `block` if there is one to build.
    #[inline(always)]
    fn fill_trampoline(&mut self, block: BlockId) -> Result<()> {
        let state = self.block_state(block);
        let Some(trampoline) = state.trampoline else { return Ok(()) };
        if std::mem::replace(&mut state.has_begun_trampoline, true) {
            return Ok(());
        }
        self.build_trampoline(trampoline, block)
    }

    #[inline(never)]
    fn build_trampoline(&mut self, trampoline: Block, block: BlockId) -> Result<()> {
        self.begin(trampoline, block);
        self.label(trampoline, block);
        let mut params = Parts::new();
        for (phi, _) in phis(self.body, block) {
            params.extend(
                self.part_types(self.body[phi].ty)?.into_iter().map(|ty| self.builder.param(ty)),
            );
        }
        let head = self.head(block)?;
        self.builder.jump(head, &params);
        Ok(())
    }

    /// Builds the trampolines that only branches after their blocks lead to.
    pub fn finish_trampolines(&mut self) -> Result<()> {
        if self.state.control.has_trampolines {
            self.body.blocks().try_for_each(|block| self.fill_trampoline(block))?;
        }
        Ok(())
    }

    /// Runs `then` only if `condition` holds. Gives what it gives, or else `otherwise`.
    pub fn when(
        &mut self,
        condition: Value,
        otherwise: &[Value],
        then: impl FnOnce(&mut Self) -> Parts,
    ) -> Parts {
        match self.builder.graph.constant(condition) {
            Some(0) => return otherwise.into(),
            Some(_) => return then(self),
            None => {}
        }
        let (taken, join) = (self.builder.new_block(), self.builder.new_block());
        let edges = [self.builder.edge(taken, &[], 1.0), self.builder.edge(join, otherwise, 1.0)];
        self.builder.terminate(Node::new(Op::Branch, Type::NONE, &[condition]), &edges);
        self.builder.begin_block(taken);
        let results = then(self);
        self.builder.jump(join, &results);
        self.builder.begin_block(join);
        results.iter().map(|&result| self.builder.param(self.builder.ty(result))).collect()
    }
}
