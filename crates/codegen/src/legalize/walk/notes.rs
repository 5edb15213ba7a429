//! Moving the notes of variables to the legal graph.
//!
//! A note gets its new position as the walk passes it. Its values are looked up only at the end,
//! since some are made later than where they stood.

use cranelift_entity::EntityRef;
use sedge_dag::debug::{Note, Operand, Step};
use sedge_dag::{Block, Graph, Op, Value};

use super::{Walk, WalkState};

#[derive(Default)]
pub(super) struct Notes {
    /// Those that the walk has passed, with their new positions and their old steps.
    placed: Vec<Note>,
    next: usize,
    /// The old position of that one, or the greatest number.
    pub before: u32,
}

impl Notes {
    pub fn reset(&mut self, old: &Graph) {
        self.placed.clear();
        self.move_to(0, old);
    }

    fn move_to(&mut self, next: usize, old: &Graph) {
        self.next = next;
        self.before = old.source.notes.get(next).map_or(u32::MAX, |note| note.before.as_u32());
    }
}

impl Walk<'_, '_> {
    /// Places the notes of `block` up to the node `value`, and drops those of skipped blocks.
    #[inline(never)]
    pub(super) fn place_notes(&mut self, block: Block, value: u32) {
        let (old, notes) = (self.old, &mut self.state.notes);
        let before = Value::new(self.rebuild.builder.graph.value_count());
        while notes.before <= value {
            if notes.before >= old.blocks[block].nodes.start {
                notes.placed.push(Note { before, ..old.source.notes[notes.next] });
            }
            notes.move_to(notes.next + 1, old);
        }
    }
}

impl WalkState {
    /// Gives `new` the source map of `old`, once the walk is over.
    pub(super) fn move_notes(&mut self, old: &mut Graph, new: &mut Graph) {
        let mut steps = std::mem::take(&mut new.source.steps);
        let mut notes = std::mem::take(&mut self.notes.placed);
        for note in &mut notes {
            let find = &mut |operand, out: &mut Vec<_>| {
                self.new_step(operand, old, new).map(|step| out.push(step)).is_some()
            };
            note.steps = old.restate(&old.source.steps[note.steps.range()], find, &mut steps);
        }
        std::mem::swap(&mut old.source, &mut new.source);
        self.notes.placed = std::mem::replace(&mut new.source.notes, notes);
        old.source.steps = std::mem::replace(&mut new.source.steps, steps);
    }

    fn new_step(&self, operand: Operand, old: &Graph, new: &Graph) -> Option<Step<Operand>> {
        let Operand::Value(mut value) = operand else { return Some(Step::Input(operand)) };
        let sole = self.sole_arguments[value.index()];
        if self.terms[value.index()].is_none() && !sole.is_none() {
            value = sole;
        }
        let term = match old[value].op {
            _ if old.home(value).is_none() => return old.step_for(value),
            Op::Argument => *self.arguments.get(old[value].detail as usize)?,
            _ => self.terms[value.index()],
        };
        (term.is_legal() || term.ty.is_word()).then(|| new.step_for(term.value()))?
    }
}
