//! The walk over the old graph, which gives each live node to the [`Rebuild`] in turn.
//!
//! Constants, and nodes marked as deferred, are made only when something first asks for them.

mod assembly;
mod conditions;
mod loads;
mod sinking;
mod stores;
mod terminators;

use cranelift_entity::EntityRef;
use sedge_dag::flow::Flow;
use sedge_dag::module::OptLevel;
use sedge_dag::prediction::Predictor;
use sedge_dag::{Access, Block, Edge, Graph, Node, Op, Type, Uses, Value};
use sinking::Sinking;
use stores::HeldStore;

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
    is_deferred: Vec<bool>,
    sinking: Sinking,
    held: Vec<HeldStore>,
    blocks: Vec<BlockState>,
    arguments: Vec<Term>,
    /// The old values that wait for their operands to be made.
    waiting: Vec<Value>,
    passed: Vec<Value>,
    edges: Vec<Edge>,
    switch: SwitchState,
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
    pub(super) fn run(&mut self, old: &mut Graph, rebuild: &mut Rebuild<'_>) {
        self.predictor.run(old, &mut self.flow);
        self.uses.compute(old);
        self.terms.clear();
        self.terms.resize(old.value_count(), Term::NONE);
        self.is_deferred.clear();
        self.is_deferred.resize(old.value_count(), false);
        self.find_sole_arguments(old);
        rebuild.is_reducible = self.is_reducible(old);
        let optimizes = rebuild.builder.module.options.opt_level != OptLevel::None;
        self.sinking.reset(old.blocks.len());
        if optimizes && old.blocks.len() > 2 {
            self.flow.weigh(old);
            self.sinking.plan(old, &self.flow, &self.uses, &mut self.is_deferred);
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
        new.slots.clone_from(&old.slots);
        self.arguments.clear();
        rebuild.receive_arguments(&old.signature, &mut self.arguments);

        let projected = (Value::NONE, Terms::new());
        let mut walk =
            Walk { old, state: self, rebuild, optimizes, last_barrier: Value::NONE, projected };
        let mut is_open = true;
        for block in old.blocks.keys() {
            if is_open || walk.begin_block(block) {
                is_open = walk.fill_block(block);
            }
        }
    }

    fn find_sole_arguments(&mut self, old: &Graph) {
        self.sole_arguments.clear();
        self.sole_arguments.resize(old.value_count(), Value::NONE);
        for edge in &old.edges {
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
    fn begin_block(&mut self, block: Block) -> bool {
        let (entry, builder) = (self.state.blocks[block.index()].entry, &mut self.rebuild.builder);
        if !builder.has_predecessor(entry) {
            return false;
        }
        let dominator = self.state.flow.cfg.immediate_dominator(block);
        builder.set_dominator(entry, self.state.blocks[dominator.index()].exit);
        builder.begin_block(entry);
        builder.graph.blocks[entry].label = self.old.blocks[block].label;
        for param in self.old.params(block) {
            if self.state.is_kept(param) {
                let term = self.rebuild.param(self.old.ty(param));
                self.define_assumed(param, term);
            }
        }
        true
    }

    /// Rebuilds the nodes of `block`, and says whether the next block simply goes on from them.
    fn fill_block(&mut self, block: Block) -> bool {
        let (old, terminator) = (self.old, self.old.terminator(block));
        self.projected.0 = Value::NONE;
        if self.optimizes && old[terminator].op == Op::Branch {
            self.defer_conditions(block);
        }
        let first = old.blocks[block].nodes.start + old.blocks[block].param_count;
        let mut values = (first..terminator.as_u32()).map(Value::from_u32).peekable();
        let opens_block = |&value: &Value| {
            matches!(old[value].op, Op::Project | Op::Landing) || old.home(value).is_none()
        };
        while let Some(value) = values.next_if(opens_block) {
            self.visit(value);
        }
        while let Some(value) = self.state.sinking.take_next(block) {
            self.rebuild_node(value);
        }
        self.last_barrier = Value::from_u32(first.saturating_sub(1));
        values.for_each(|value| self.visit(value));
        self.release_stores();
        self.terminate(block, terminator)
    }

    /// Rebuilds `value` where it stands, if it is needed there.
    #[inline]
    fn visit(&mut self, value: Value) {
        let node = &self.old[value];
        if !self.state.uses.is_live(value)
            || self.old.home(value).is_none()
            || self.state.is_deferred[value.index()]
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
            if matches!(node.op, Op::Trunc | Op::And | Op::Or | Op::LShr | Op::AShr) {
                self.rebuild.builder.location = self.old.location(value);
                if let Some(term) = self.reload(node) {
                    self.state.terms[value.index()] = term;
                    return;
                }
            }
        }
        self.rebuild_node(value);
    }

    /// What the old `value` has become.
    #[inline]
    fn term(&mut self, value: Value) -> Term {
        let term = self.state.terms[value.index()];
        if term.is_none() { self.make_late(value) } else { term }
    }

    fn operand_terms(&mut self, value: Value) -> smallvec::SmallVec<[Term; 8]> {
        self.old.operands(value).iter().map(|&operand| self.term(operand)).collect()
    }

    /// Makes a constant, a deferred node, or what a redundant parameter stands for.
    fn make_late(&mut self, value: Value) -> Term {
        let node = &self.old[value];
        if node.op.is_placeless() {
            let term = self.constant(node);
            self.state.terms[value.index()] = term;
            return term;
        }
        if self.old.home(value).is_none() {
            return self.vector_constant(value);
        }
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
    fn constant(&mut self, node: &Node) -> Term {
        let rebuild = &mut *self.rebuild;
        match node.op {
            Op::Const if !rebuild.is_legal_type(node.ty) => rebuild.int(node.ty, node.bits()),
            Op::WideConst => rebuild.wide_int(node.ty, self.old.wide_constant(node), 0),
            Op::Undef => rebuild.undef(node.ty),
            Op::Runtime => {
                let name = self.old.runtime_names[node.detail as usize];
                Term::legal(node.ty, rebuild.builder.runtime(name))
            }
            _ => Term::legal(node.ty, rebuild.builder.add_as_is(*node)),
        }
    }

    /// If legalizing it takes code, a vector of constants is made anew for each use.
    fn vector_constant(&mut self, value: Value) -> Term {
        let (node, lanes) = (&self.old[value], self.operand_terms(value));
        let term = self.rebuild.emit(node.op, node.ty, &lanes);
        let graph = &*self.rebuild.builder.graph;
        if self.rebuild.parts(term).iter().all(|&part| graph.home(part).is_none()) {
            self.state.terms[value.index()] = term;
        }
        term
    }

    /// Records `term` for a value that was assumed, not inferred, to have its facts.
    #[inline]
    fn define_assumed(&mut self, value: Value, term: Term) {
        if term.is_legal() {
            self.rebuild.builder.inherit(term.value(), self.old, value);
        }
        self.state.terms[value.index()] = term;
    }

    #[inline]
    fn rebuild_node(&mut self, value: Value) {
        let node = &self.old[value];
        self.rebuild.builder.location = self.old.location(value);
        match self.copy_if_legal(node).unwrap_or_else(|| self.legalize_node(value, node)) {
            term if node.op.is_pinned() && node.ty != Type::NONE => {
                self.define_assumed(value, term)
            }
            term => self.state.terms[value.index()] = term,
        }
    }

    /// The common case: a node that needs only its operands replaced.
    #[inline]
    fn copy_if_legal(&mut self, node: &Node) -> Option<Term> {
        let operands = self.old.operands_of(node);
        if operands.len() > 3
            || needs_more_than_copying(node)
            || !self.rebuild.is_legal_type(node.ty)
        {
            return None;
        }
        let (mut copy, mut first_type) = (*node, Type::NONE);
        for (index, &operand) in operands.iter().enumerate().rev() {
            let term = self.term(operand);
            if !term.is_legal() || term.ty == Type::I1 && node.op == Op::Store {
                return None;
            }
            copy.set_operand(index, term.value());
            first_type = term.ty;
        }
        let is_legal = self.rebuild.target.is_legal(node.op, node.ty, first_type);
        is_legal.then(|| Term::legal(node.ty, self.rebuild.builder.add(copy)))
    }

    #[inline(never)]
    fn legalize_node(&mut self, value: Value, node: &Node) -> Term {
        match node.op {
            Op::Argument => return self.state.arguments[node.detail as usize],
            Op::Project => return self.project(node),
            _ => {}
        }
        let operands = self.operand_terms(value);
        let legal = match (node.op, &operands[..]) {
            (Op::Call, _) => {
                self.rebuild.call_node(node.op, &self.old.calls[node.detail as usize], &operands)
            }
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
        Term::legal(Type::NONE, self.rebuild.builder.add(legal))
    }

    /// All projections of a call are made at the first, since nothing may come between them.
    fn project(&mut self, projection: &Node) -> Term {
        let (owner, index) = (projection.operand(0), projection.detail);
        let (node, legal) = (&self.old[owner], self.state.terms[owner.index()]);
        if self.projected.0 != owner {
            let results = match node.op {
                Op::Call | Op::Invoke => {
                    let results = &self.old.calls[node.detail as usize].signature.results;
                    self.rebuild.receive_results(legal.value(), results)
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
        _ => false,
    }
}

/// The access that takes the place of several, of which `first` has the lowest address.
fn merged(first: Access) -> Access {
    Access::aligned(first.align()).with_space(first.space())
}
