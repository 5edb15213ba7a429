//! The rebuild that moves what was found invariant, and the loads of cells, to a new block before
//! each loop, and the stores of cells to new blocks on the edges that leave it.

use cranelift_entity::EntityRef;
use sedge_dag::flow::Loop;
use sedge_dag::rebuild::Copier;
use sedge_dag::{Block, Edge, Op, Value, Variable};
use smallvec::SmallVec;

use super::MAX_LEVELS;
use super::cells::Cell;
use super::hoist::Hoisting;

struct Mover<'a> {
    plan: &'a Hoisting,
    /// For each cell.
    variables: Vec<Variable>,
    /// The indices of the cells, in order of loop.
    by_loop: Vec<(Loop, usize)>,
}

impl Hoisting {
    pub(super) fn carry_out(&self, copier: &mut Copier<'_, '_>) {
        copier.reshape();
        let variables =
            self.cells.iter().map(|cell| copier.builder.new_variable(cell.ty)).collect();
        let mut by_loop: Vec<_> = self.cells.iter().map(|cell| cell.of).zip(0..).collect();
        by_loop.sort_unstable();
        let (mover, flow) = (Mover { plan: self, variables, by_loop }, &copier.survey.flow);
        while let Some(block) = copier.next_block() {
            if let Some(inner) = flow.loop_headed_by(block) {
                mover.fill_preheader(copier, inner, block);
            }
            for value in copier.live_nodes(block) {
                if self.leaves[value.index()].is_none() || !self.is_wanted[value.index()] {
                    mover.copy(copier, value);
                }
            }
            mover.copy_terminator(copier, block);
        }
    }
}

impl Mover<'_> {
    fn cells(&self, inner: Loop) -> impl Iterator<Item = (Cell, Variable)> {
        let later = &self.by_loop[self.by_loop.partition_point(|it| it.0 < inner)..];
        later
            .iter()
            .take_while(move |it| it.0 == inner)
            .map(|it| (self.plan.cells[it.1], self.variables[it.1]))
    }

    /// Makes the block that was begun for `header` its preheader, and begins the header after it.
    fn fill_preheader(&self, copier: &mut Copier<'_, '_>, inner: Loop, header: Block) {
        let (old, moves) = (copier.old, &self.plan.moves);
        let moves = &moves
            [moves.partition_point(|it| it.0 < inner)..moves.partition_point(|it| it.0 <= inner)];
        if moves.is_empty() && self.cells(inner).next().is_none() {
            return;
        }
        for &(_, value) in moves {
            if self.plan.cell_of[value.index()].is_none()
                && self.plan.speculated.binary_search(&value).is_ok()
            {
                // What was promised of the load, its alignment too, held only where it stood.
                let load = copier.node(value);
                let new =
                    copier.builder.load(load.ty, load.operand(0), load.access().with_align(1));
                copier.define(value, new);
            } else {
                self.copy(copier, value);
            }
        }
        for (cell, variable) in self.cells(inner) {
            let address = copier.value(old[cell.store].operand(0));
            let held = copier.builder.load(cell.ty, address, cell.access);
            copier.builder.write(variable, held);
        }
        let live = copier.survey.live_params(old, header);
        let passed: SmallVec<[Value; 8]> = live.map(|param| copier.value(param)).collect();
        let entry = copier.builder.new_block();
        copier.builder.jump(entry, &passed);
        copier.redirect(header, entry);
        copier.begin_copy(header, entry);
    }

    #[inline]
    fn copy(&self, copier: &mut Copier<'_, '_>, value: Value) {
        let node = &copier.old[value];
        match self.plan.cell_of[value.index()].map(|cell| self.variables[cell as usize]) {
            Some(variable) if node.op == Op::Load => {
                let held = copier.builder.read(variable);
                copier.define(value, held);
            }
            Some(variable) => {
                let stored = copier.value(node.operand(1));
                copier.builder.write(variable, stored);
            }
            None => _ = copier.copy(value),
        }
    }

    fn copy_terminator(&self, copier: &mut Copier<'_, '_>, block: Block) {
        let (old, flow) = (copier.old, &copier.survey.flow);
        let stored = |edge: &Edge| {
            flow.loops_left(block, edge.target).take(MAX_LEVELS).flat_map(|it| self.cells(it))
        };
        let old_edges = old.edges_from(block);
        if self.by_loop.is_empty() || old_edges.iter().all(|edge| stored(edge).next().is_none()) {
            return copier.copy_terminator(block);
        }
        let node = copier.node(old.terminator(block));
        let translate = |edge: &Edge| match stored(edge).next() {
            Some(_) => {
                let exit = copier.builder.new_block();
                copier.builder.edge(exit, &[], edge.weight)
            }
            None => copier.edge(edge),
        };
        let edges: SmallVec<[Edge; 2]> = old_edges.iter().map(translate).collect();
        copier.terminate(node, &edges);
        for (old_edge, edge) in
            old_edges.iter().zip(edges).filter(|(it, _)| stored(it).next().is_some())
        {
            copier.builder.begin_any_block(edge.target);
            for (cell, variable) in stored(old_edge) {
                copier.locate(cell.store);
                let (address, held) =
                    (copier.value(old[cell.store].operand(0)), copier.builder.read(variable));
                copier.builder.store(address, held, cell.access);
            }
            copier.jump(old_edge);
        }
    }
}
