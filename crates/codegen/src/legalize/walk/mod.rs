//! The walk over the old graph, which gives each live node to the [`Rebuild`] in turn.
//!
//! Constants, and nodes marked as deferred, are made only when something first asks for them.

mod assembly;
mod checks;
mod conditions;
mod loads;
mod notes;
mod selects;
mod sinking;
mod stores;
mod terminators;
mod totals;

use cranelift_entity::EntityRef;
use sedge_dag::flow::Flow;
use sedge_dag::prediction::Predictor;
use sedge_dag::{Access, Block, Call, Edge, Graph, Node, Op, Result, Type, Uses, Value};
use sinking::Sinking;
use smallvec::SmallVec;
use stores::HeldStore;
use totals::Totals;

use super::operation::is_atomic;
use super::switch::SwitchState;
use super::{Operation, Rebuild, Term, Terms, vector};

/// What is known of the old graph, and what its parts have become. Its memory is reused.
#[derive(Default)]
pub(super) struct WalkState {
    predictor: Predictor,
    flow: Flow,
    uses: Uses,
    /// What each old value has become, or [`Term::NONE`] so far.
    terms: Vec<Term>,
    /// For each parameter, the only other value that is passed for it, or else itself.
    sole_arguments: Vec<Value>,
    statuses: Vec<Status>,
    /// The calls of the old graph. Those that need no change are taken from here.
    calls: Vec<Call>,
    sinking: Sinking,
    totals: Totals,
    held: Vec<HeldStore>,
    blocks: Vec<BlockState>,
    arguments: Vec<Term>,
    /// The old values that wait for their operands to be made.
    waiting: Vec<Value>,
    passed: Vec<Value>,
    edges: Vec<Edge>,
    switch: SwitchState,
    /// The blocks that failing checks share, each with the first of its checks.
    failures: Vec<(Value, Block)>,
    notes: notes::Notes,
}

/// What has been settled about an old value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    /// It is to be made later than where it stands.
    Deferred,
    /// It has become one value in which its users will find nothing new to simplify.
    Unchanged,
    Other,
}

#[derive(Clone, Copy)]
struct BlockState {
    /// The new block that edges to the old one lead to.
    entry: Block,
    /// The last new block that dominates all that the old one did.
    exit: Block,
}

struct Walk<'a, 'b> {
    old: &'a Graph,
    state: &'a mut WalkState,
    rebuild: &'a mut Rebuild<'b>,
    optimizes: bool,
    /// The latest effect, or else the start of the block.
    last_barrier: Value,
    /// The old node whose projections were last made in this block, and its results.
    projected: (Value, Terms),
}

impl WalkState {
    /// Gives the legal form of `old` to `rebuild`. Edges of `old` that have no weights get some.
    #[inline(never)]
    pub(super) fn run(&mut self, old: &mut Graph, rebuild: &mut Rebuild<'_>) -> Result<()> {
        self.predictor.run(old, &mut self.flow);
        self.uses.compute(old);
        self.terms.clear();
        self.terms.resize(old.value_count(), Term::NONE);
        self.statuses.clear();
        self.statuses.resize(old.value_count(), Status::Other);
        self.find_sole_arguments(old);
        rebuild.is_reducible = self.is_reducible(old);
        let optimizes = rebuild.builder.module.optimizes("combining");
        self.totals.reset();
        self.sinking.reset(old.blocks.len());
        if optimizes && old.blocks.len() > 2 {
            self.flow.weigh(old);
            self.sinking.plan(old, &self.flow, &self.uses, &mut self.statuses);
        }

        self.blocks.clear();
        self.blocks.extend(old.blocks.keys().map(|block| {
            let entry = if block == Block::ENTRY { block } else { rebuild.builder.new_block() };
            BlockState { entry, exit: entry }
        }));
        let new = &mut *rebuild.builder.graph;
        std::mem::swap(&mut new.landing_pads, &mut old.landing_pads);
        std::mem::swap(&mut new.exception_types, &mut old.exception_types);
        std::mem::swap(&mut new.source_locations, &mut old.source_locations);
        std::mem::swap(&mut new.slots, &mut old.slots);
        std::mem::swap(&mut self.calls, &mut old.calls);
        self.arguments.clear();
        self.failures.clear();
        self.notes.reset(old);
        rebuild.receive_arguments(&old.signature, &mut self.arguments);

        let projected = (Value::NONE, Terms::new());
        let mut walk =
            Walk { old, state: self, rebuild, optimizes, last_barrier: Value::NONE, projected };
        let mut is_open = true;
        for block in old.blocks.keys() {
            if is_open || walk.begin_block(block)? {
                is_open = walk.fill_block(block)?;
            }
        }
        walk.finish_checks();
        if !old.source.scopes.is_empty() {
            self.move_notes(old, rebuild.builder.graph);
        }
        Ok(())
    }

    /// What the old `value`, of a legal type, has become, if it was needed.
    pub(super) fn new_value(&self, value: Value) -> Option<Value> {
        Some(self.terms[value.index()]).filter(|term| !term.is_none()).map(Term::value)
    }

    fn find_sole_arguments(&mut self, old: &Graph) {
        self.sole_arguments.clear();
        self.sole_arguments.resize(old.value_count(), Value::NONE);
        for edge in &old.edges {
            if edge.arguments.is_empty() {
                continue;
            }
            for (&argument, param) in old.arguments(edge).iter().zip(old.params(edge.target)) {
                let sole = &mut self.sole_arguments[param.index()];
                if argument != param && argument != *sole {
                    *sole = if sole.is_none() { argument } else { param };
                }
            }
        }
    }

    /// Whether every cycle is entered only through its first block.
    fn is_reducible(&self, old: &Graph) -> bool {
        let cfg = &self.flow.cfg;
        old.blocks.keys().all(|block| {
            cfg.successors(block).iter().all(|&to| to > block || cfg.dominates(to, block))
        })
    }

    /// Whether the old parameter `param` is one of the new block too.
    #[inline]
    fn is_kept(&self, param: Value) -> bool {
        self.uses.is_live(param) && self.sole_arguments[param.index()] == param
    }
}

impl Walk<'_, '_> {
    /// Begins the new block for `block`, if anything leads there.
    fn begin_block(&mut self, block: Block) -> Result<bool> {
        let (entry, builder) = (self.state.blocks[block.index()].entry, &mut self.rebuild.builder);
        if !builder.has_predecessor(entry) {
            return Ok(false);
        }
        let dominator = self.state.flow.cfg.immediate_dominator(block);
        builder.set_dominator(entry, self.state.blocks[dominator.index()].exit);
        builder.begin_block(entry);
        builder.graph.blocks[entry].label = self.old.blocks[block].label;
        for param in self.old.params(block) {
            if self.state.is_kept(param) {
                let term = self.rebuild.param(self.old.ty(param));
                self.define_assumed(param, term);
                if !term.is_legal() {
                    self.check_growth()?;
                }
            }
        }
        Ok(true)
    }

    /// Rebuilds the nodes of `block`, and says whether the next block simply goes on from them.
    #[inline(never)]
    fn fill_block(&mut self, block: Block) -> Result<bool> {
        let (old, terminator) = (self.old, self.old.terminator(block));
        self.projected.0 = Value::NONE;
        if self.optimizes && old[terminator].op == Op::Branch {
            self.defer_conditions(block);
        }
        let (span, end) = (old.blocks[block].nodes, terminator.as_u32());
        let mut next = span.start + old.blocks[block].param_count;
        self.last_barrier = Value::from_u32(next.saturating_sub(1));
        if self.state.sinking.has_next(block) {
            next = self.rebuild_opening(next);
            while let Some(value) = self.state.sinking.take_next(block) {
                self.rebuild_node(value);
                self.check_growth()?;
            }
        }
        let next_check = self.rebuild.builder.graph.value_count() + span.len();
        for value in next..end {
            if value >= self.state.notes.before {
                self.place_notes(block, value);
            }
            self.visit(Value::from_u32(value));
            // Most nodes become one node, and then the check is not worth its time.
            if self.rebuild.builder.graph.value_count() > next_check {
                self.check_growth()?;
            }
        }
        self.release_stores();
        if end >= self.state.notes.before {
            self.place_notes(block, end);
        }
        self.check_growth()?;
        Ok(self.terminate(block, terminator))
    }

    #[inline]
    fn check_growth(&self) -> Result<()> {
        self.rebuild.builder.graph.check_growth()
    }

    /// Rebuilds the nodes from `first` on that must open their block, and says where they end.
    fn rebuild_opening(&mut self, first: u32) -> u32 {
        let mut value = Value::from_u32(first);
        while let (Op::Project | Op::Landing, _) | (_, None) =
            (self.old[value].op, self.old.home(value))
        {
            if self.old.home(value).is_some() && self.state.uses.is_live(value) {
                self.rebuild_node(value);
            }
            value = Value::from_u32(value.as_u32() + 1);
        }
        value.as_u32()
    }

    /// Rebuilds `value` where it stands, if it is needed there.
    #[inline(always)]
    fn visit(&mut self, value: Value) {
        let node = &self.old[value];
        if self.old.home(value).is_none()
            || !self.state.uses.is_live(value)
            || self.is_deferred(value)
        {
            return;
        }
        if self.optimizes {
            if node.is_effect() {
                self.last_barrier = value;
            }
            if !node.is_shareable() && self.hold_or_release(value, node) {
                return;
            }
            if matches!(node.op, Op::FDiv | Op::Sqrt) && self.is_only_selected(value) {
                self.state.statuses[value.index()] = Status::Deferred;
                return;
            }
            if matches!(node.op, Op::Trunc | Op::And | Op::Or | Op::LShr | Op::AShr) {
                self.rebuild.builder.location = self.old.location(value);
                if let Some(term) = self.reload(node) {
                    self.state.terms[value.index()] = term;
                    return;
                }
            }
        }
        self.rebuild_in_line(value);
    }

    #[inline]
    fn is_deferred(&self, value: Value) -> bool {
        self.state.statuses[value.index()] == Status::Deferred
    }

    /// What the old `value` has become.
    #[inline(always)]
    fn term(&mut self, value: Value) -> Term {
        let term = self.state.terms[value.index()];
        if term.is_none() { self.make_late(value) } else { term }
    }

    #[inline]
    fn operand_terms(&mut self, value: Value) -> SmallVec<[Term; 8]> {
        let mut terms = SmallVec::new();
        for &operand in self.old.operands(value) {
            terms.push(self.term(operand));
        }
        terms
    }

    /// Makes a constant, a deferred node, or what a redundant parameter stands for.
    #[inline(never)]
    fn make_late(&mut self, value: Value) -> Term {
        let node = &self.old[value];
        if node.op.is_placeless() {
            let term = self.constant(value, node);
            self.define(value, term, term.is_legal());
            return term;
        }
        if self.old.home(value).is_none() {
            return self.vector_constant(value);
        }
        self.make_waiting(value)
    }

    /// Makes the deferred `value`, after those of its inputs that are yet to be made.
    #[inline(never)]
    fn make_waiting(&mut self, value: Value) -> Term {
        let location = self.rebuild.builder.location;
        let floor = self.state.waiting.len();
        self.state.waiting.push(value);
        while let Some(&next) = self.state.waiting[floor..].last() {
            let sole = [self.state.sole_arguments[next.index()]];
            let is_param = self.old[next].op == Op::Param;
            let inputs = if is_param { &sole } else { self.old.operands(next) };
            let is_unmade = |&&input: &&Value| {
                self.state.terms[input.index()].is_none() && self.old.home(input).is_some()
            };
            if let Some(&input) = inputs.iter().find(is_unmade) {
                self.state.waiting.push(input);
                continue;
            }
            self.state.waiting.pop();
            if is_param {
                self.state.terms[next.index()] = self.term(sole[0]);
            } else {
                self.rebuild_node(next);
            }
        }
        self.rebuild.builder.location = location;
        self.state.terms[value.index()]
    }

    #[inline]
    fn constant(&mut self, value: Value, node: &Node) -> Term {
        let rebuild = &mut *self.rebuild;
        match node.op {
            Op::Const if !rebuild.is_legal_type(node.ty) => rebuild.int(node.ty, node.bits()),
            Op::FloatConst if !rebuild.is_legal_type(node.ty) => {
                rebuild.float(node.ty, node.float_bits())
            }
            Op::WideConst => rebuild.wide_int(node.ty, self.old.wide_constant(node), 0),
            Op::Undef => rebuild.undef(node.ty),
            Op::Runtime => {
                let name = self.old.runtime_names[node.detail as usize];
                Term::legal(node.ty, rebuild.builder.runtime(name))
            }
            _ => Term::legal(node.ty, rebuild.builder.add_again(*node, self.old.facts(value))),
        }
    }

    /// If legalizing it takes code, a vector of constants is made anew for each use.
    #[inline(never)]
    fn vector_constant(&mut self, value: Value) -> Term {
        let (node, lanes) = (&self.old[value], self.operand_terms(value));
        let term = self.rebuild.emit(node.op, node.ty, &lanes);
        let graph = &*self.rebuild.builder.graph;
        if self.rebuild.parts(term).iter().all(|&part| graph.home(part).is_none()) {
            self.define(value, term, term.is_legal());
        }
        term
    }

    #[inline(always)]
    fn define(&mut self, value: Value, term: Term, is_unchanged: bool) {
        self.state.terms[value.index()] = term;
        self.state.statuses[value.index()] =
            if is_unchanged { Status::Unchanged } else { Status::Other };
    }

    /// Records `term` for a value that was assumed, not inferred, to have its facts.
    #[inline]
    fn define_assumed(&mut self, value: Value, term: Term) {
        let builder = &mut self.rebuild.builder;
        let is_unchanged = term.is_legal() && builder.graph[term.value()].op == self.old[value].op;
        if is_unchanged {
            builder.assume(term.value(), self.old.facts(value));
        }
        self.define(value, term, is_unchanged);
    }

    #[inline(never)]
    fn rebuild_node(&mut self, value: Value) {
        self.rebuild_in_line(value);
    }

    /// [`Walk::rebuild_node`], for the loop that visits nearly all nodes.
    #[inline(always)]
    fn rebuild_in_line(&mut self, value: Value) {
        let node = &self.old[value];
        self.rebuild.builder.location = self.old.location(value);
        match self.legal_copy(node) {
            Some((copy, Status::Unchanged)) => {
                let new = self.rebuild.builder.add_again(copy, self.old.facts(value));
                self.define(value, Term::legal(node.ty, new), true);
            }
            copy => self.rebuild_changed(value, copy.map(|(copy, _)| copy)),
        }
    }

    /// The common case: `node` with its operands replaced, if that is all it needs; and whether
    /// they are all unchanged.
    #[inline(always)]
    fn legal_copy(&mut self, node: &Node) -> Option<(Node, Status)> {
        let operands = self.old.operands_of(node);
        if operands.len() > 3
            || needs_more_than_copying(node)
            || !self.rebuild.is_legal_type(node.ty)
        {
            return None;
        }
        let (mut copy, mut status, mut first_type) = (*node, Status::Unchanged, Type::NONE);
        for index in (0..operands.len()).rev() {
            let term = self.term(operands[index]);
            if self.state.statuses[operands[index].index()] != Status::Unchanged {
                status = term.is_legal().then_some(Status::Other)?;
            }
            copy.set_operand(index, term.value());
            first_type = term.ty;
        }
        if node.op == Op::Store || self.rebuild.needs_alignment && node.op == Op::Load {
            let ty = operands.get(1).map_or(node.ty, |&stored| self.old.ty(stored));
            if ty == Type::I1 || self.rebuild.is_misaligned(ty, node.access()) {
                return None;
            }
        }
        (self.rebuild.target.is_legal(node.op, node.ty, first_type)).then_some((copy, status))
    }

    /// Rebuilds a node that has no legal `copy`, or one that may simplify.
    #[inline(never)]
    fn rebuild_changed(&mut self, value: Value, copy: Option<Node>) {
        let node = &self.old[value];
        let term = match copy {
            Some(copy) => Term::legal(node.ty, self.rebuild.builder.add(copy)),
            None => self.legalize_node(value, node),
        };
        if node.op.is_pinned() && node.ty != Type::NONE {
            return self.define_assumed(value, term);
        }
        // A change spreads no further than to a node of the same kind, of which no more is known.
        let graph = &*self.rebuild.builder.graph;
        let is_alike =
            |new: Value| graph[new].op == node.op && graph.facts(new) == self.old.facts(value);
        self.define(value, term, term.is_legal() && is_alike(term.value()));
    }

    fn legalize_node(&mut self, value: Value, node: &Node) -> Term {
        match node.op {
            Op::Argument => return self.state.arguments[node.detail as usize],
            Op::Project => return self.project(node),
            Op::Check => {
                self.check(value);
                return Term::NONE;
            }
            Op::Mul | Op::Abs if self.optimizes && node.ty.is_vector() => {
                if let Some(term) = self.with_same_total(value, node) {
                    return term;
                }
            }
            _ => {}
        }
        if node.op == Op::Select
            && let Some(term) = self.select_by_branch(value, node)
        {
            return term;
        }
        if node.op == Op::Call && self.has_legal_signature(node) {
            let call = self.copy_call(node);
            return Term::legal(Type::NONE, self.rebuild.builder.add_as_is(call));
        }
        let operands = self.operand_terms(value);
        let legal = match (node.op, &operands[..]) {
            (Op::Call, _) => self.call_node(node, &operands),
            (Op::InlineAsm, _) => self.assembly_node(node, &operands),
            (Op::Shuffle, &[a, b]) => {
                return vector::shuffle(self.rebuild, a, b, self.old.shuffle_mask(node));
            }
            _ => {
                let Node { op, ty, flags, detail, .. } = *node;
                return self.rebuild.perform(&Operation {
                    op,
                    ty,
                    flags,
                    detail,
                    operands: &operands,
                });
            }
        };
        Term::legal(Type::NONE, self.rebuild.builder.add_as_is(legal))
    }

    /// The legal form of a `Call`, `Invoke` or `TailCall`.
    fn call_node(&mut self, node: &Node, operands: &[Term]) -> Node {
        let call = &mut self.state.calls[node.detail as usize];
        if !self.rebuild.is_legal_signature(&call.signature) {
            return self.rebuild.call_node(node.op, call, operands);
        }
        self.state.passed.clear();
        self.state.passed.extend(operands.iter().map(|operand| operand.value()));
        self.rebuild.builder.call_node(node.op, std::mem::take(call), &self.state.passed)
    }

    #[inline]
    fn has_legal_signature(&self, call: &Node) -> bool {
        self.rebuild.is_legal_signature(&self.state.calls[call.detail as usize].signature)
    }

    /// The call `node`, whose signature is legal, with its operands replaced.
    fn copy_call(&mut self, node: &Node) -> Node {
        let mut operands = SmallVec::<[Value; 8]>::from_slice(self.old.operands_of(node));
        for operand in &mut operands {
            *operand = self.term(*operand).value();
        }
        let call = std::mem::take(&mut self.state.calls[node.detail as usize]);
        self.rebuild.builder.call_node(node.op, call, &operands)
    }

    /// All projections of a call are made at the first, since nothing may come between them.
    fn project(&mut self, projection: &Node) -> Term {
        let (owner, index) = (projection.operand(0), projection.detail);
        let (node, legal) = (&self.old[owner], self.state.terms[owner.index()]);
        if self.projected.0 != owner {
            let split_results = match node.op {
                Op::Call | Op::Invoke => {
                    &self.state.calls[node.detail as usize].signature.results[..]
                }
                _ => &[],
            };
            let results = match node.op {
                _ if !split_results.is_empty() => {
                    self.rebuild.receive_results(legal.value(), split_results)
                }
                Op::InlineAsm | Op::AsmGoto => self.assembly_results(node, legal.value()),
                _ if legal.is_legal() && self.rebuild.is_legal_type(projection.ty) => {
                    let result = self.rebuild.builder.project(legal.value(), index, projection.ty);
                    return Term::legal(projection.ty, result);
                }
                _ => return self.rebuild.unsupported(&Operation::new(node.op, projection.ty, &[])),
            };
            self.projected = (owner, results);
        }
        self.projected.1[index as usize]
    }
}

/// Whether `node` has side tables, or may have a better form, even if it is legal.
#[inline]
fn needs_more_than_copying(node: &Node) -> bool {
    match node.op {
        Op::Load | Op::Store => is_atomic(node.detail),
        Op::Argument | Op::Project | Op::Call | Op::InlineAsm | Op::Shuffle | Op::Select => true,
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::AtomicRmw | Op::CompareExchange => true,
        Op::Extract | Op::Insert => true,
        Op::Freeze | Op::Check => true,
        Op::Abs => node.ty.is_vector(),
        _ => false,
    }
}

/// The access that takes the place of several, of which `first` has the lowest address.
fn merged(first: Access) -> Access {
    Access::aligned(first.align()).with_space(first.space())
}
