//! The rebuild that turns a draft into a graph, with which [`Builder::finish`] ends.

use super::{Copier, CopierState, Placement, Survey};
use crate::debug::Fragment;
use crate::{Builder, Graph, Op, Value, Variable};

/// What turning a draft into a graph needs. Its memory is reused.
#[derive(Default)]
pub(crate) struct Settling {
    pub draft: Graph,
    pub placement: Placement,
    /// The draft's variables that are the source's.
    pub names: Vec<(Variable, u32)>,
    survey: Survey,
    copier: CopierState,
}

impl Settling {
    /// Copies the reachable blocks of the draft in order, with values in place of its variables,
    /// which are declared in the placement.
    pub fn run(&mut self, builder: &mut Builder<'_>) {
        let Self { draft, placement, names, survey, copier } = self;
        let variable = |value: Value| Variable::from_u32(draft[value].detail);
        survey.compute(draft);
        for &block in survey.order() {
            for value in survey.live_nodes(draft, block) {
                match draft[value].op {
                    Op::ReadVariable => placement.note_read(survey, variable(value), block),
                    Op::WriteVariable => placement.note_write(survey, variable(value), block),
                    _ => {}
                }
            }
        }
        placement.place(survey);
        let mut copier = Copier::new(draft, survey, builder, copier);
        copier.use_variables(placement);
        for (variable, named) in names.drain(..) {
            copier.name_variable(variable, named, Fragment::WHOLE);
        }
        // Cutting one way into a cycle that has several would make another draft.
        copier.folds_branches = survey.is_reducible();
        while let Some(block) = copier.next_block() {
            for value in copier.live_nodes(block) {
                match draft[value].op {
                    Op::ReadVariable => {
                        let held = copier.read(variable(value));
                        copier.define(value, held);
                    }
                    Op::WriteVariable => {
                        copier.locate(value);
                        let written = copier.value(draft[value].operand(0));
                        copier.write(variable(value), written);
                    }
                    _ => _ = copier.copy(value),
                }
            }
            copier.copy_terminator(block);
        }
    }
}
