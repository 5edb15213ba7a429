//! Cells: places that a loop keeps in a variable, loaded before it and stored on each way out.
//!
//! Nothing else in the loop may touch the place or let anyone see it. No store is added that
//! another thread could notice, so the loop must be certain to store.

use cranelift_entity::EntityRef;
use sedge_dag::flow::Loop;
use sedge_dag::rebuild::Survey;
use sedge_dag::{Access, Graph, Op, Type, Value};

use super::MAX_LEVELS;
use super::hoist::{Certainty, Hoisting, Planner};
use crate::memory::{Event, Place};

/// The most cells of one loop, and the most ways out of a loop that has any.
const MAX_CELLS: usize = 8;
const MAX_EXITS: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub of: Loop,
    /// One of its stores.
    pub store: Value,
    pub ty: Type,
    pub access: Access,
}

impl Hoisting {
    pub(super) fn count_exits(&mut self, graph: &Graph, survey: &Survey) {
        let flow = &survey.flow;
        let mut is_too_deep = false;
        for block in graph.blocks.keys() {
            let can_hold_code =
                matches!(graph[graph.terminator(block)].op, Op::Branch | Op::Switch);
            for edge in graph.edges_from(block) {
                let mut left = flow.loops_left(block, edge.target);
                for around in left.by_ref().take(MAX_LEVELS) {
                    self.states[around.index()].exit_count +=
                        if can_hold_code { 1 } else { MAX_EXITS + 1 };
                }
                is_too_deep |= left.next().is_some();
            }
        }
        if is_too_deep {
            self.states.iter_mut().for_each(|state| state.exit_count = 0);
        }
    }
}

impl Planner<'_> {
    /// Makes a cell of the place of the plain `store`, in the outermost loop that allows it.
    pub(super) fn find_cell(&mut self, store: Event) {
        let (graph, state, memory) = (self.graph, &*self.state, &self.state.memory);
        let (address, ty) = (graph[store.node].operand(0), graph.ty(graph[store.node].operand(1)));
        if state.cell_of[store.node.index()].is_some() || ty.bytes() > 64 {
            return;
        }
        let is_member = |event: &Event| {
            let accessed = match graph[event.node].op {
                Op::Load => event.node,
                Op::Store => graph[event.node].operand(1),
                _ => return false,
            };
            event.is_plain
                && !event.is_fixed
                && event.place.is_same(&store.place)
                && graph.ty(accessed) == ty
        };
        // The cell has the class of its accesses, if they agree.
        let place_in = |inner| {
            let is_mixed =
                state.events(inner)?.any(|it| is_member(it) && it.place.class != store.place.class);
            Some(Place { class: if is_mixed { 0 } else { store.place.class }, ..store.place })
        };
        let allows = |inner: Loop| {
            let own = &state.states[inner.index()];
            let has_room = (1..=MAX_EXITS).contains(&own.exit_count) && own.cell_count < MAX_CELLS;
            has_room
                && place_in(inner).zip(state.events(inner)).is_some_and(|(place, mut events)| {
                    events.all(|event| match is_member(event) {
                        true => state.cell_of[event.node.index()].is_none(),
                        false => {
                            !memory.may_write(graph, event, &place)
                                && !memory.may_observe(graph, event, &place)
                        }
                    })
                })
        };
        let Some((outer, _)) = self.climb(&[address], Certainty::Reached, allows) else { return };
        let class = place_in(outer).map_or(0, |place| place.class);
        let members: Vec<Value> = state
            .events(outer)
            .into_iter()
            .flatten()
            .filter(|it| is_member(it))
            .map(|it| it.node)
            .collect();
        let access = graph[store.node].access();
        for member in members {
            self.state.cell_of[member.index()] = Some(self.state.cells.len() as u32);
        }
        self.state.cells.push(Cell {
            of: outer,
            store: store.node,
            ty,
            access: access.with_alias_class(class),
        });
        self.state.states[outer.index()].cell_count += 1;
        self.state.is_wanted[address.index()] = true;
        self.context.remark(graph, store.node, || {
            "moved a store out of a loop, which keeps the value in a register".into()
        });
    }
}
