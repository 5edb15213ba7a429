//! The instructions that a protected processor wants wherever an indirect branch arrives.

use cranelift_entity::EntityRef;

use super::Subject;
use crate::mir::{Block, Function, Inst, InstInfo, Traits};

/// What marks a function's entry, and the other places that indirect branches go to.
pub struct Marks {
    pub entry: Inst,
    pub jump: Inst,
    /// Whether the cases of jump tables are among those.
    pub in_jump_tables: bool,
}

impl Marks {
    /// Puts the marks into `function`.
    pub fn place(&self, subject: Subject<'_>, infos: &[InstInfo], function: &mut Function) {
        let graph = subject.graph;
        let returns_twice = |function: &Function, inst: &Inst| {
            let is_call = infos[inst.opcode.index()].traits.contains(Traits::CALL);
            let extra = function.extra(inst).filter(|_| is_call);
            extra
                .and_then(|it| graph.calls.get(it.detail as usize))
                .is_some_and(|it| it.returns_twice)
        };
        let mut marks: Vec<Option<Inst>> = function
            .blocks
            .values()
            .map(|data| data.has_fixed_entry.then_some(self.jump))
            .collect();
        function.has_entry_mark = !subject.info.is_untracked;
        marks[Block::ENTRY.index()] = function.has_entry_mark.then_some(self.entry);
        for block in function.blocks.keys() {
            let (Some(last), edges) =
                (function.block_insts(block).last(), function.edges_from(block))
            else {
                continue;
            };
            let is_indirect = infos[last.opcode.index()].traits.contains(Traits::INDIRECT_BRANCH);
            let count = if self.in_jump_tables && is_indirect {
                edges.len()
            } else {
                returns_twice(function, last).into()
            };
            edges.iter().take(count).for_each(|edge| marks[edge.target.index()] = Some(self.jump));
        }
        for block in function.blocks.keys() {
            let mut mark = marks[block.index()];
            if mark.is_some() || function.returns_twice {
                function.rewrite_block(block, |function, inst| {
                    function.insts.extend(mark);
                    function.insts.push(inst);
                    mark = returns_twice(function, &inst).then_some(self.jump);
                });
            }
        }
    }
}
