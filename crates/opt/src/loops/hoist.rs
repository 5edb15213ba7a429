//! Finding what a loop computes, loads, checks or calls to the same effect in every round.
//!
//! That a node's operands are invariant is not enough. A load leaves a loop only if no event of that
//! very loop, or of any inside it, may write its place, and this is asked anew at each level. What
//! may fault must be certain to run, and what may fail must also be the first thing to happen.

use cranelift_entity::EntityRef;
use sedge_dag::flow::Loop;
use sedge_dag::rebuild::Survey;
use sedge_dag::{Block, Graph, Op, Promises, Type, Value};

use super::cells::Cell;
use super::{MAX_LEVELS, Nest, has_cycle};
use crate::memory::{self, Event, Kind, Memory};
use crate::{Body, Context};

/// In a loop with more events, all are taken to write everything.
const MAX_EVENTS: usize = 192;
/// From a larger loop, only what every round does is hoisted.
const MAX_SPECULATIVE_SIZE: usize = 160;

/// How sure it is that the first round of a loop comes to some point.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    #[default]
    None,
    Reached,
    /// It is reached with no effect before it.
    First,
}

#[derive(Clone, Default)]
pub(super) struct LoopState {
    /// The indices of its events, and of those of the loops inside it.
    events: Vec<u32>,
    has_safepoint: bool,
    /// How many edges leave it; or very many, if one of them can hold no code.
    pub exit_count: usize,
    pub cell_count: usize,
    /// What holds of the walk's point if all paths so far meet there.
    certainty: Certainty,
    /// How many edges lead from its blocks so far to later ones.
    open_edges: usize,
    /// What holds of its entry, in the loop around it.
    entry_certainty: Certainty,
}

/// The memory that the pass reuses.
#[derive(Default)]
pub struct Hoisting {
    pub(super) nest: Nest,
    pub(super) memory: Memory,
    pub(super) states: Vec<LoopState>,
    /// For each value, the outermost loop that it may leave.
    pub(super) leaves: Vec<Option<Loop>>,
    /// For each such value, whether it pays, or is needed by something that does.
    pub(super) is_wanted: Vec<bool>,
    /// The loads that move to where they may run although they would not have.
    pub(super) speculated: Vec<Value>,
    pub(super) cells: Vec<Cell>,
    /// For each value, the index of the cell that it loads or stores.
    pub(super) cell_of: Vec<Option<u32>>,
    /// What moves, loop by loop and in order.
    pub(super) moves: Vec<(Loop, Value)>,
}

/// The walk that decides what moves.
pub(super) struct Planner<'a> {
    pub context: Context<'a>,
    pub graph: &'a Graph,
    pub survey: &'a Survey,
    pub state: &'a mut Hoisting,
    pub block: Block,
    /// Of the point that the walk has reached, in the innermost loop.
    pub certainty: Certainty,
}

impl Hoisting {
    pub fn run(&mut self, body: &mut Body<'_>) {
        let context = body.context;
        if !has_cycle(body.graph()) || memory::returns_twice(body.graph()) {
            return;
        }
        let (graph, survey) = body.survey_with_loops();
        self.reset(context, graph, survey);
        let mut planner = Planner {
            context,
            graph,
            survey,
            state: self,
            block: Block::ENTRY,
            certainty: Certainty::None,
        };
        for block in graph.blocks.keys() {
            if let Some(inner) = survey.flow.loop_of(block) {
                planner.visit(inner, block);
            }
        }
        self.gather_moves(graph);
        if !self.moves.is_empty() || !self.cells.is_empty() {
            body.rebuild(|copier| self.carry_out(copier));
        }
    }

    fn reset(&mut self, context: Context<'_>, graph: &Graph, survey: &Survey) {
        let flow = &survey.flow;
        self.nest.compute(graph, survey);
        self.memory.compute(graph, survey, context.module);
        self.states.resize_with(flow.loops.len().max(self.states.len()), LoopState::default);
        for state in &mut self.states[..flow.loops.len()] {
            state.events.clear();
            *state =
                LoopState { events: std::mem::take(&mut state.events), ..LoopState::default() };
        }
        self.leaves.clear();
        self.leaves.resize(graph.value_count(), None);
        self.is_wanted.clear();
        self.is_wanted.resize(graph.value_count(), false);
        self.cell_of.clear();
        self.cell_of.resize(graph.value_count(), None);
        self.speculated.clear();
        self.cells.clear();
        for block in graph.blocks.keys().filter(|&block| flow.loop_of(block).is_some()) {
            for index in self.memory.span(block) {
                let Event { node, kind, .. } = self.memory.events[index];
                let is_safepoint =
                    matches!(kind, Kind::Call(_)) && memory::is_safepoint(graph, node);
                // The loops around a full one are full too.
                for around in flow.loops_around(block) {
                    let state = &mut self.states[around.index()];
                    if state.events.len() > MAX_EVENTS {
                        break;
                    }
                    state.events.push(index as u32);
                    state.has_safepoint |= is_safepoint;
                }
            }
        }
        self.count_exits(graph, survey);
    }

    /// The events of `inner`, unless they are too many.
    pub(super) fn events(&self, inner: Loop) -> Option<impl Iterator<Item = &Event> + Clone> {
        let events = &self.states[inner.index()].events;
        (events.len() <= MAX_EVENTS)
            .then(|| events.iter().map(|&index| &self.memory.events[index as usize]))
    }

    fn gather_moves(&mut self, graph: &Graph) {
        self.moves.clear();
        for value in graph.values().rev() {
            if let Some(outer) =
                self.leaves[value.index()].filter(|_| self.is_wanted[value.index()])
            {
                self.moves.push((outer, value));
                for operand in graph.operands(value) {
                    self.is_wanted[operand.index()] = true;
                }
            }
        }
        self.moves.sort_unstable();
    }
}

impl Planner<'_> {
    fn visit(&mut self, inner: Loop, block: Block) {
        let (graph, flow) = (self.graph, &self.survey.flow);
        self.enter(inner, block);
        let mut events = self.state.memory.span(block);
        for value in self.survey.live_nodes(graph, block) {
            let first = events.start;
            while !events.is_empty() && self.state.memory.events[events.start].node == value {
                events.start += 1;
            }
            if first == events.start {
                self.visit_value(value);
            }
            for index in first..events.start {
                self.visit_event(self.state.memory.events[index]);
            }
            let node = &graph[value];
            if node.is_effect() && self.state.leaves[value.index()].is_none() {
                let may_leave =
                    self.state.memory.events[first..events.start].iter().any(Event::may_leave);
                let is_marker = matches!(node.op, Op::LifetimeStart | Op::LifetimeEnd);
                let left = if may_leave {
                    Certainty::None
                } else if is_marker {
                    Certainty::First
                } else {
                    Certainty::Reached
                };
                self.lower_certainty(inner, left);
            }
        }
        if !events.is_empty() {
            self.lower_certainty(inner, Certainty::None);
        }
        for edge in graph.edges_from(block) {
            let is_never_taken = || {
                graph[graph.terminator(edge.target)].op == Op::Unreachable
                    && self.survey.live_nodes(graph, edge.target).next().is_none()
            };
            if edge.target > block && flow.contains(inner, edge.target) {
                self.state.states[inner.index()].open_edges += 1;
            } else if !is_never_taken() {
                self.lower_certainty(inner, Certainty::None);
            }
        }
    }

    fn lower_certainty(&mut self, inner: Loop, limit: Certainty) {
        let state = &mut self.state.states[inner.index()];
        (state.certainty, self.certainty) = (state.certainty.min(limit), self.certainty.min(limit));
    }

    fn enter(&mut self, inner: Loop, block: Block) {
        let data = &self.survey.flow.loops[inner];
        let ways_in =
            self.survey.cfg().predecessors(block).iter().filter(|&&from| from < block).count();
        let mut arrive = |at: Loop| {
            let state = &mut self.state.states[at.index()];
            // The exits of a nested loop were never counted, but nothing after one is certain.
            state.open_edges = state.open_edges.saturating_sub(ways_in);
            if state.open_edges == 0 { state.certainty } else { Certainty::None }
        };
        self.block = block;
        if data.header != block {
            self.certainty = arrive(inner);
            return;
        }
        let entry_certainty = data.parent.expand().map_or(Certainty::None, arrive);
        // A loop may never end, so nothing after it is certain.
        if let Some(outer) = data.parent.expand() {
            self.lower_certainty(outer, Certainty::None);
        }
        let state = &mut self.state.states[inner.index()];
        (state.entry_certainty, state.certainty, self.certainty) =
            (entry_certainty, Certainty::First, Certainty::First);
    }

    /// Whether `value` stays within `inner`.
    fn is_within(&self, value: Value, inner: Loop) -> bool {
        let flow = &self.survey.flow;
        self.graph.home(value).is_some_and(|home| flow.contains(inner, home))
            && self.state.leaves[value.index()]
                .is_none_or(|left| !flow.contains(left, flow.loops[inner].header))
    }

    /// The outermost loop around the point that something with these `operands` may leave, given
    /// the certainty that it needs and a test of each loop; and the certainty that it has there.
    pub(super) fn climb(
        &self,
        operands: &[Value],
        needed: Certainty,
        allows: impl Fn(Loop) -> bool,
    ) -> Option<(Loop, Certainty)> {
        let (flow, cfg) = (&self.survey.flow, self.survey.cfg());
        let (mut block, mut certainty, mut left) = (self.block, self.certainty, None);
        for around in flow.loops_around(self.block).take(MAX_LEVELS) {
            let (outline, header) = (&self.state.nest[around], flow.loops[around].header);
            let is_usual = || {
                cfg.predecessors(header).last().is_some_and(|&latch| cfg.dominates(block, latch))
            };
            let may_leave = outline.is_natural
                && certainty >= needed
                && !operands.iter().any(|&operand| self.is_within(operand, around))
                && (certainty > Certainty::None
                    || outline.size <= MAX_SPECULATIVE_SIZE
                    || is_usual())
                && allows(around);
            if !may_leave {
                break;
            }
            left = Some((around, certainty));
            (block, certainty) =
                (header, certainty.min(self.state.states[around.index()].entry_certainty));
        }
        left
    }

    /// Whether no event that stays within `inner` passes `test`.
    fn has_none(&self, inner: Loop, test: impl Fn(&Event) -> bool) -> bool {
        let events = self.state.events(inner);
        events.is_some_and(|mut events| {
            !events.any(|event| test(event) && self.is_within(event.node, inner))
        })
    }

    /// Visits a node that has no event.
    fn visit_value(&mut self, value: Value) {
        let (graph, node) = (self.graph, &self.graph[value]);
        let operands = graph.operands(value);
        let left = match node.op {
            Op::Project => {
                self.state.leaves[operands[0].index()].map(|outer| (outer, Certainty::None))
            }
            Op::Reveal => self.climb(operands, Certainty::None, |it| {
                self.state.events(it).is_some() && !self.state.states[it.index()].has_safepoint
            }),
            _ if !node.is_shareable() || node.ty == Type::NONE => None,
            op if op.is_division() => {
                let is_safe = graph
                    .splat_constant(operands[1])
                    .is_some_and(|it| it != 0 && it != node.ty.mask());
                self.climb(
                    operands,
                    if is_safe { Certainty::None } else { Certainty::Reached },
                    |_| true,
                )
            }
            _ => self.climb(operands, Certainty::None, |_| true),
        };
        if let Some((outer, _)) = left {
            self.state.leaves[value.index()] = Some(outer);
            self.state.is_wanted[value.index()] = !is_free(graph, value);
        }
    }

    fn visit_event(&mut self, event: Event) {
        let (graph, memory, value) = (self.graph, &self.state.memory, event.node);
        let (operands, place) = (graph.operands(value), &event.place);
        let (left, what) = match (graph[value].op, event.kind) {
            (Op::Store, _) if event.is_plain => return self.find_cell(event),
            (Op::Load, _) if event.is_plain => {
                let is_safe = place.is_always_readable(graph, self.context.module);
                let needed = if is_safe { Certainty::None } else { Certainty::Reached };
                // What never changes may yet be written once, by a call that comes before it.
                let is_fixed = |it| {
                    event.is_fixed
                        && (!graph[value].access().is_invariant() || self.has_none(it, initializes))
                };
                let is_kept = |it| {
                    is_fixed(it) || self.has_none(it, |other| memory.may_write(graph, other, place))
                };
                (self.climb(operands, needed, is_kept), "a load")
            }
            (Op::Check, _) => (self.climb(operands, Certainty::First, |_| true), "a check"),
            (Op::Call, _) if initializes(&event) => {
                (self.climb(operands, Certainty::First, |_| true), "a call")
            }
            (Op::Call, Kind::Call(it))
                if it.has(Promises::NO_WRITE | Promises::ENDS) && !it.has(Promises::ALLOCATES) =>
            {
                let needed =
                    if it.always_returns() { Certainty::Reached } else { Certainty::First };
                let is_kept = |inner| {
                    it.has(Promises::NO_READ)
                        || self.has_none(inner, |other| memory.may_disturb(graph, other, &event))
                };
                (self.climb(operands, needed, is_kept), "a call")
            }
            _ => return,
        };
        let Some((outer, certainty)) = left else { return };
        self.context.remark(graph, value, || {
            format!("moved {what} out of a loop: it is the same in every round")
        });
        (self.state.leaves[value.index()], self.state.is_wanted[value.index()]) =
            (Some(outer), true);
        if certainty == Certainty::None {
            self.state.speculated.push(value);
        }
        if event.may_leave() || event.may_write_anything() {
            // It now stands between the outer loop's header and all that follows.
            self.state.states[outer.index()].entry_certainty = Certainty::None;
        }
    }
}

fn initializes(event: &Event) -> bool {
    matches!(event.kind, Kind::Call(behavior) if behavior.has(Promises::INITIALIZES_ONCE))
}

/// Whether `value` usually becomes part of its user's instruction, so that hoisting it by itself
/// would only take a register.
fn is_free(graph: &Graph, value: Value) -> bool {
    let node = &graph[value];
    let constant = || graph.constant(node.operand(1));
    match node.op {
        Op::Trunc | Op::AnyExt | Op::Freeze | Op::Reveal => node.ty.is_word(),
        Op::Add => node.ty == Type::ADDRESS && constant().is_some(),
        Op::Shl => node.ty == Type::ADDRESS && constant().is_some_and(|amount| amount <= 3),
        Op::Project => false,
        _ => node.ty == Type::I1,
    }
}
