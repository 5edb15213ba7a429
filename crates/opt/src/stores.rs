//! Removing dead stores: those whose bytes are overwritten, or cease to exist, before any read.

use cranelift_entity::EntityRef;
use sedge_dag::rebuild::Survey;
use sedge_dag::{Graph, Op, Value};

use crate::Body;
use crate::memory::{self, Event, Kind, Memory, Object, Search, Step};

/// The memory that the pass reuses.
#[derive(Default)]
pub struct DeadStores {
    memory: Memory,
    search: Search,
    /// For each slot, whether anything may read it.
    is_read: Vec<bool>,
    /// In order.
    dead: Vec<Value>,
}

impl DeadStores {
    pub fn run(&mut self, body: &mut Body<'_>) {
        let context = body.context;
        let (graph, survey) = body.survey();
        let writes = |value: Value| {
            matches!(graph[value].op, Op::Store | Op::MemSet | Op::MemCopy | Op::MemMove)
        };
        if !graph.values().any(writes) || memory::returns_twice(graph) {
            return;
        }
        self.memory.compute(graph, survey, context.module);
        self.search.reset(graph);
        self.find_read_slots(graph);
        self.dead.clear();
        for index in 0..self.memory.events.len() {
            let Event { node, kind, place, is_plain, .. } = self.memory.events[index];
            let is_unread =
                matches!(place.object, Object::Slot(slot) if !self.is_read[slot.index()]);
            if kind == Kind::Lifetime && is_unread {
                self.dead.push(node);
            } else if kind == Kind::Write
                && is_plain
                && (is_unread || self.is_dead(graph, survey, index))
            {
                context.remark(graph, node, || "removed a store: nothing reads it".into());
                self.dead.push(node);
            }
        }
        if self.dead.is_empty() {
            return;
        }
        body.rebuild(|copier| {
            while let Some(block) = copier.next_block() {
                let first = copier.old.blocks[block].nodes.start;
                let mut dead = &self.dead[self.dead.partition_point(|it| it.as_u32() < first)..];
                for value in copier.live_nodes(block) {
                    match dead {
                        [next, rest @ ..] if *next == value => dead = rest,
                        _ => _ = copier.copy(value),
                    }
                }
                copier.copy_terminator(block);
            }
        });
    }

    fn find_read_slots(&mut self, graph: &Graph) {
        let objects = &self.memory.objects;
        self.is_read.clear();
        self.is_read
            .extend(graph.slots.keys().map(|slot| objects.escapes_ever(Object::Slot(slot))));
        let mut note = |object| {
            if let Object::Slot(slot) = object {
                self.is_read[slot.index()] = true;
            }
        };
        for event in &self.memory.events {
            match event.kind {
                Kind::Call(_) => {
                    graph.operands(event.node).iter().for_each(|&it| note(objects.of(it)))
                }
                _ if event.kind == Kind::Read || !event.is_plain => note(event.place.object),
                _ => {}
            }
        }
    }

    fn is_dead(&mut self, graph: &Graph, survey: &Survey, index: usize) -> bool {
        let (memory, cfg) = (&self.memory, survey.cfg());
        let place = &memory.events[index].place;
        let is_local = memory.dies_with_frame(place.object);
        // A cycle may never end, and the place is another once its inputs are defined anew.
        let may_enter = |from, to| {
            (is_local || to > from) && place.inputs().all(|it| graph.home(it) != Some(to))
        };
        let may_leave = |block| match cfg.successors(block) {
            [] => is_local || graph[graph.terminator(block)].op == Op::Unreachable,
            // A block with more successors exhausts the search's budget anyway.
            successors => successors.iter().take(256).all(|&to| may_enter(block, to)),
        };
        let visit = |event: &Event| match event.kind {
            Kind::Write if event.is_plain && event.place.holds(place).is_some() => Step::Found,
            Kind::Lifetime if event.place.object == place.object => Step::Found,
            _ if memory.may_observe(graph, event, place) => Step::Blocked,
            _ => Step::Pass,
        };
        self.search.forward(graph, cfg, memory, index, may_leave, visit).is_ok()
    }
}
