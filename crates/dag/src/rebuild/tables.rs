//! The side tables of a graph, and the details of nodes that point into them.

use super::Copier;
use crate::{Builder, Graph, Location, Node, Op, Slot, Span, Value};

/// Where the old graph's entries start in the tables of the new one.
#[derive(Clone, Copy, Default)]
pub(super) struct Offsets {
    pub slots: u32,
    inline_asms: u32,
    landing_pads: u32,
    source_locations: u32,
    /// If the old graph is another function's: the location of its call.
    pub call_site: Option<Location>,
}

pub(super) fn clone_into(old: &Graph, new: &mut Graph) {
    new.input_size = old.input_size;
    new.signature.clone_from(&old.signature);
    new.aliases.clone_from(&old.aliases);
    append(old, new);
}

pub(super) fn append_to(old: &Graph, builder: &mut Builder<'_>) -> Offsets {
    builder.graph.input_size += old.input_size;
    builder.graph.aliases.sums_stay_in_objects &= old.aliases.sums_stay_in_objects;
    Offsets { call_site: Some(builder.location), ..append(old, builder.graph) }
}

fn append(old: &Graph, new: &mut Graph) -> Offsets {
    let offsets = Offsets {
        slots: new.slots.len() as u32,
        inline_asms: new.inline_asms.len() as u32,
        landing_pads: new.landing_pads.len() as u32,
        source_locations: new.source_locations.len() as u32,
        call_site: None,
    };
    old.slots.values().for_each(|&slot| _ = new.slots.push(slot));
    new.inline_asms.extend_from_slice(&old.inline_asms);
    new.landing_pads.extend_from_slice(&old.landing_pads);
    if new.exception_types.is_empty() {
        new.exception_types.extend_from_slice(&old.exception_types);
    } else {
        for pad in &mut new.landing_pads[offsets.landing_pads as usize..] {
            for number in pad.clauses.iter_mut().flat_map(crate::Clause::types_mut) {
                let (ty, known) =
                    (old.exception_types[*number as usize - 1], &mut new.exception_types);
                if known.get(*number as usize - 1) != Some(&ty) {
                    let position = known.iter().position(|&other| other == ty);
                    *number = 1 + position.unwrap_or(known.len()) as u32;
                    if position.is_none() {
                        known.push(ty);
                    }
                }
            }
        }
    }
    offsets
}

impl Copier<'_, '_> {
    /// The new slot for an old one.
    #[inline]
    pub fn slot(&self, slot: Slot) -> Slot {
        Slot::from_u32(slot.as_u32() + self.offsets.slots)
    }

    /// Gives the nodes to come the source location of the old `value`.
    #[inline(always)]
    pub fn locate(&mut self, value: Value) {
        if value.as_u32() >= self.pending.before {
            self.carry_notes(value);
        }
        self.builder.location = match self.old.location(value) {
            Location(0) => self.offsets.call_site.unwrap_or_default(),
            Location(number) => Location(number + self.offsets.source_locations),
        };
    }

    /// The detail in the new graph for the old one that `node` has.
    #[inline(always)]
    pub(super) fn detail(&mut self, node: &Node) -> u32 {
        match node.op {
            Op::Call | Op::Invoke | Op::TailCall | Op::Shuffle => self.new_entry(node),
            _ if self.offsets.call_site.is_some() => self.moved_detail(node),
            _ => node.detail,
        }
    }

    #[inline(never)]
    fn new_entry(&mut self, node: &Node) -> u32 {
        let new = &mut *self.builder.graph;
        if node.op == Op::Shuffle {
            let mask = self.old.shuffle_mask(node).iter().copied();
            return Span::push(&mut new.shuffle_lanes, mask).start;
        }
        new.calls.push(self.old.calls[node.detail as usize].clone());
        new.calls.len() as u32 - 1
    }

    #[inline(never)]
    fn moved_detail(&mut self, node: &Node) -> u32 {
        match node.op {
            Op::Slot | Op::LifetimeStart | Op::LifetimeEnd => node.detail + self.offsets.slots,
            Op::InlineAsm | Op::AsmGoto => node.detail + self.offsets.inline_asms,
            Op::Landing => node.detail + self.offsets.landing_pads,
            op if op.has_access() => {
                let (access, aliases) = (node.access(), &mut self.builder.graph.aliases);
                let class = aliases.import(&self.old.aliases, access.alias_class());
                access.with_alias_class(class).detail()
            }
            _ => node.detail,
        }
    }
}
