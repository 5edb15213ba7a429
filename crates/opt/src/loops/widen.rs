//! Widening a narrow counter that a loop extends to index with, so that it need not be extended.
//!
//! Extension commutes with arithmetic that promises not to wrap. So the counter gets a wide twin,
//! extensions and tests are done on that, and what else uses the counter gets the twin's low half.

use cranelift_entity::EntityRef;
use sedge_dag::flow::Loop;
use sedge_dag::rebuild::{Copier, Placement, Survey};
use sedge_dag::{Block, Flags, Graph, Node, Op, Type, Value, Variable};

use super::{Nest, edges_to, has_cycle};
use crate::Body;

/// How much arithmetic may lie between a counter and its extension.
const MAX_DEPTH: u32 = 4;
const WIDE: Type = Type::ADDRESS;

/// A counter that is widened. `kind` is `NSW` for extending its sign, and `NUW` for zeros.
#[derive(Clone, Copy)]
struct Counter {
    param: Value,
    kind: Flags,
    variable: Variable,
}

/// The memory that the pass reuses.
#[derive(Default)]
pub struct Widening {
    nest: Nest,
    /// For each counter, and each value made from one, the ways in which it never wraps.
    kinds: Vec<Flags>,
    counters: Vec<Counter>,
    /// For each value, its index in `counters`.
    indices: Vec<Option<u32>>,
    /// For each counter, its twin in the new graph.
    twins: Vec<Value>,
    placement: Placement,
    /// What blocks pass for the counters, in order of block.
    passed: Vec<(Block, u32, Value)>,
}

/// The kinds of extension that give the same as `node`.
fn kinds_of_extension(graph: &Graph, node: &Node) -> Flags {
    match node.op {
        _ if node.ty != WIDE => Flags::empty(),
        Op::SExt => Flags::NSW,
        Op::ZExt
            if node.flags.contains(Flags::NON_NEGATIVE)
                || graph.facts(node.operand(0)).is_non_negative() =>
        {
            Flags::NO_WRAP
        }
        Op::ZExt => Flags::NUW,
        _ => Flags::empty(),
    }
}

impl Widening {
    pub fn run(&mut self, body: &mut Body<'_>) {
        if !has_cycle(body.graph()) {
            return;
        }
        let (graph, survey) = body.survey_with_loops();
        self.kinds.clear();
        self.kinds.resize(graph.value_count(), Flags::empty());
        if !self.find_candidates(graph, survey) {
            return;
        }
        self.indices.clear();
        self.indices.resize(graph.value_count(), None);
        self.counters.clear();
        self.placement.clear();
        self.passed.clear();
        for value in survey.live_values(graph) {
            let node = &graph[value];
            let derived = |index: usize| self.kinds[node.operand(index).index()];
            match node.op {
                Op::Add | Op::Sub | Op::Mul => {
                    self.kinds[value.index()] = node.flags & (derived(0) | derived(1))
                }
                Op::Shl if graph.constant(node.operand(1)).is_some() => {
                    self.kinds[value.index()] = node.flags & derived(0)
                }
                Op::SExt | Op::ZExt if let Some(kind) = self.kind_for(graph, node) => {
                    self.choose(graph, survey, node.operand(0), value, kind, MAX_DEPTH);
                }
                _ => {}
            }
        }
        if self.counters.is_empty() {
            return;
        }
        self.passed.sort_unstable();
        self.placement.place(survey);
        let mut twins = std::mem::take(&mut self.twins);
        twins.resize(self.counters.len(), Value::NONE);
        body.rebuild_with(Some(&self.placement), |copier| self.carry_out(copier, &mut twins));
        self.twins = twins;
    }

    /// Finds the parameters that only ever step, and says whether there are any.
    fn find_candidates(&mut self, graph: &Graph, survey: &Survey) -> bool {
        let mut has_any = false;
        for (inner, data) in &survey.flow.loops {
            let Some(edges) = edges_to(graph, survey, data.header) else { continue };
            for param in graph
                .params(data.header)
                .filter(|&it| graph.ty(it) == Type::I32 && survey.is_renewed(it))
            {
                let back = edges.clone().filter(|&(from, _)| survey.flow.contains(inner, from));
                let kinds = back.map(|(_, edge)| {
                    match graph.arguments(edge)[graph[param].detail as usize] {
                        next if next == param => Flags::NO_WRAP,
                        next if matches!(graph[next].op, Op::Add | Op::Sub)
                            && graph[next].operand(0) == param =>
                        {
                            graph[next].flags
                        }
                        _ => Flags::empty(),
                    }
                });
                self.kinds[param.index()] = kinds.fold(Flags::NO_WRAP, Flags::intersection);
                has_any |= !self.kinds[param.index()].is_empty();
            }
        }
        if has_any {
            self.nest.compute(graph, survey);
        }
        has_any
    }

    /// The kind in which the `extension` can be done on its operand's operands.
    fn kind_for(&self, graph: &Graph, extension: &Node) -> Option<Flags> {
        (kinds_of_extension(graph, extension) & self.kinds[extension.operand(0).index()])
            .iter()
            .next()
    }

    /// Widens the counters that `value` is made from, if their loops hold `user`.
    fn choose(
        &mut self,
        graph: &Graph,
        survey: &Survey,
        value: Value,
        user: Value,
        kind: Flags,
        depth: u32,
    ) {
        if !self.kinds[value.index()].contains(kind) || self.indices[value.index()].is_some() {
            return;
        }
        for &operand in graph.operands(value).iter().filter(|_| depth > 0) {
            self.choose(graph, survey, operand, user, kind, depth - 1);
        }
        let (Op::Param, Some(header), Some(used_in)) =
            (graph[value].op, graph.home(value), graph.home(user))
        else {
            return;
        };
        let (cfg, inner) = (survey.cfg(), survey.flow.loop_of(header));
        let is_fit = inner
            .is_some_and(|it| self.nest[it].is_natural && survey.flow.contains(it, used_in))
            && cfg.predecessors(header).is_sorted_by(|a, b| a < b);
        let Some(edges) = edges_to(graph, survey, header).filter(|_| is_fit) else { return };
        let (index, variable) = (self.counters.len() as u32, self.placement.declare(WIDE));
        self.indices[value.index()] = Some(index);
        self.counters.push(Counter { param: value, kind, variable });
        self.placement.note_write(survey, variable, cfg.immediate_dominator(header));
        self.placement.note_read(survey, variable, header);
        for (source, edge) in edges {
            self.placement.note_write(survey, variable, source);
            self.passed.push((source, index, graph.arguments(edge)[graph[value].detail as usize]));
        }
    }

    fn carry_out(&self, copier: &mut Copier<'_, '_>, twins: &mut [Value]) {
        let old = copier.old;
        while let Some(block) = copier.next_block() {
            for index in old.params(block).filter_map(|param| self.indices[param.index()]) {
                let Counter { param, kind, variable } = self.counters[index as usize];
                twins[index as usize] = copier.read(variable);
                let low = Node::new(Op::Trunc, old.ty(param), &[twins[index as usize]]);
                let low = copier.builder.add(low.with_flags(kind));
                copier.define(param, low);
            }
            for value in copier.live_nodes(block) {
                match self.widened(copier, twins, value) {
                    Some(new) => copier.define(value, new),
                    None => _ = copier.copy(value),
                }
            }
            let passed = &self.passed[self.passed.partition_point(|it| it.0 < block)..];
            for &(_, index, argument) in passed.iter().take_while(|it| it.0 == block) {
                let Counter { kind, variable, .. } = self.counters[index as usize];
                let wide = self.wide(copier, twins, argument, kind, MAX_DEPTH);
                copier.write(variable, wide);
            }
            copier.copy_terminator(block);
        }
    }

    /// The old `value` in terms of twins, if it extends or tests a counter.
    #[inline]
    fn widened(&self, copier: &mut Copier<'_, '_>, twins: &[Value], value: Value) -> Option<Value> {
        let (old, flow, node) = (copier.old, &copier.survey.flow, &copier.old[value]);
        match node.op {
            Op::SExt | Op::ZExt => {
                let kind = self
                    .kind_for(old, node)
                    .filter(|&it| self.counter_in(old, node.operand(0), it, MAX_DEPTH).is_some())?;
                copier.locate(value);
                Some(self.wide(copier, twins, node.operand(0), kind, MAX_DEPTH))
            }
            // The narrow step is the low half of the wide one.
            Op::Add if old.constant(node.operand(1)).is_some() => {
                let kind = self.counters[self.indices[node.operand(0).index()]? as usize].kind;
                if !node.flags.contains(kind) {
                    return None;
                }
                copier.locate(value);
                let wide = self.wide(copier, twins, value, kind, 1);
                Some(copier.builder.add(Node::new(Op::Trunc, node.ty, &[wide]).with_flags(kind)))
            }
            Op::Icmp => {
                let kinds =
                    if node.int_condition().is_signed() { Flags::NSW } else { Flags::NO_WRAP };
                let sides = [0, 1].map(|side| [node.operand(side), node.operand(1 - side)]);
                let is_outside = |inner: Loop, value| {
                    old.home(value).is_none_or(|home| !flow.contains(inner, home))
                };
                let kind = kinds.iter().find(|&kind| {
                    sides.iter().any(|&[own, other]| {
                        let inner = self
                            .counter_in(old, own, kind, 1)
                            .and_then(|it| flow.loop_of(old.home(it)?));
                        inner.is_some_and(|inner| {
                            is_outside(inner, other) && !is_outside(inner, value)
                        })
                    })
                })?;
                copier.locate(value);
                let [a, b] = sides[0].map(|side| self.wide(copier, twins, side, kind, MAX_DEPTH));
                Some(copier.builder.icmp(node.int_condition(), a, b))
            }
            _ => None,
        }
    }

    /// A counter of this `kind` that `value` is made from.
    fn counter_in(&self, graph: &Graph, value: Value, kind: Flags, depth: u32) -> Option<Value> {
        match self.indices[value.index()] {
            Some(index) => (self.counters[index as usize].kind == kind).then_some(value),
            None if depth == 0 || !self.kinds[value.index()].contains(kind) => None,
            None => graph
                .operands(value)
                .iter()
                .find_map(|&it| self.counter_in(graph, it, kind, depth - 1)),
        }
    }

    /// The extension of the old `value`.
    fn wide(
        &self,
        copier: &mut Copier<'_, '_>,
        twins: &[Value],
        value: Value,
        kind: Flags,
        depth: u32,
    ) -> Value {
        let node = &copier.old[value];
        match (self.counter_in(copier.old, value, kind, depth), self.indices[value.index()]) {
            (Some(_), Some(index)) => twins[index as usize],
            (Some(_), None) => {
                let operands = [0, 1]
                    .map(|index| self.wide(copier, twins, node.operand(index), kind, depth - 1));
                copier.builder.add(Node::new(node.op, WIDE, &operands).with_flags(kind))
            }
            (None, _) => {
                let narrow = copier.value(value);
                copier.builder.convert(
                    if kind == Flags::NSW { Op::SExt } else { Op::ZExt },
                    WIDE,
                    narrow,
                )
            }
        }
    }
}
