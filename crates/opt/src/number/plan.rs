//! What is to become of each node, and the rebuild that sees to it.

use cranelift_entity::EntityRef;
use sedge_dag::rebuild::{Copier, Placement, Survey};
use sedge_dag::{Facts, Graph, Op, Value, Variable};

use super::library::Folded;
use super::loads::Source;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) enum Fate {
    Dropped,
    Same(Value),
    Number(u64),
    /// A load whose value comes from one source, which dominates it.
    Forwarded(Source),
    /// A load whose sources each write this variable.
    Merged(Variable),
    /// A copy that reads from the source of another, this far in. The two may overlap.
    Recopied {
        earlier: Value,
        offset: u64,
        may_overlap: bool,
    },
    /// A signed division or remainder of operands that are not negative.
    Unsigned,
    NeverZero,
    Folded(Folded),
    /// A terminator that takes this edge.
    Way(usize),
}

/// Its memory is reused.
#[derive(Default)]
pub(super) struct Plan {
    /// For each value, an index of `fates`.
    indices: Vec<u32>,
    fates: Vec<Fate>,
    pub placement: Placement,
    /// The sources that write variables; in order of node, once the plan is finished.
    pub writes: Vec<(Source, Variable)>,
}

impl Plan {
    pub fn reset(&mut self, graph: &Graph) {
        self.indices.clear();
        self.indices.resize(graph.value_count(), NONE);
        self.fates.clear();
        self.placement.clear();
        self.writes.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.fates.is_empty()
    }

    pub fn set(&mut self, value: Value, fate: Fate) {
        self.indices[value.index()] = self.fates.len() as u32;
        self.fates.push(fate);
    }

    #[inline]
    pub fn fate(&self, value: Value) -> Option<Fate> {
        self.fates.get(self.indices[value.index()] as usize).copied()
    }

    pub fn finish(&mut self, survey: &Survey) {
        self.writes.sort_unstable_by_key(|&(source, variable)| (source.node, variable));
        self.placement.place(survey);
    }

    pub fn carry_out(&self, copier: &mut Copier<'_, '_>) {
        let old = copier.old;
        while let Some(block) = copier.next_block() {
            for param in old.params(block) {
                if let Some(fate) = self.fate(param) {
                    self.apply(copier, param, fate);
                }
            }
            let start = old.blocks[block].nodes.start;
            let mut writes =
                &self.writes[self.writes.partition_point(|it| it.0.node.as_u32() < start)..];
            for value in copier.live_nodes(block) {
                match self.fate(value) {
                    Some(fate) => self.apply(copier, value, fate),
                    None => _ = copier.copy(value),
                }
                while let [(source, variable), rest @ ..] = writes
                    && source.node == value
                {
                    let held = source.read(copier, self.placement.ty(*variable));
                    copier.write(*variable, held);
                    writes = rest;
                }
            }
            if let Some(Fate::Way(way)) = self.fate(old.terminator(block)) {
                copier.mark_exit(block);
                copier.jump(&old.edges_from(block)[way]);
            } else {
                copier.copy_terminator(block);
            }
        }
    }

    #[inline(never)]
    fn apply(&self, copier: &mut Copier<'_, '_>, value: Value, fate: Fate) {
        let (old, ty) = (copier.old, copier.old.ty(value));
        copier.locate(value);
        let new = match fate {
            Fate::Dropped | Fate::Way(_) => return,
            Fate::Same(equal) => copier.value(equal),
            Fate::Number(number) => copier.builder.int(ty, number),
            Fate::Forwarded(source) => source.read(copier, ty),
            Fate::Merged(variable) => copier.read(variable),
            Fate::Recopied { earlier, offset, may_overlap } => {
                let (mut copy, from) = (copier.node(value), copier.value(old[earlier].operand(1)));
                copy.set_operand(1, copier.builder.binary_const(Op::Add, from, offset as i64));
                copy.op = if may_overlap { Op::MemMove } else { Op::MemCopy };
                let access = copy.access().at_offset(old[earlier].access().align() | offset);
                copier.builder.add(copy.with_detail(access.with_alias_class(0).detail()))
            }
            Fate::Unsigned => {
                let mut node = copier.node(value);
                node.op = if node.op == Op::SDiv { Op::UDiv } else { Op::URem };
                copier.builder.add(node)
            }
            Fate::NeverZero => {
                let result = copier.copy(value);
                copier.builder.assume(result, Facts::unknown(ty).never_zero());
                result
            }
            Fate::Folded(folded) => return folded.make(copier, value),
        };
        copier.define(value, new);
    }
}
