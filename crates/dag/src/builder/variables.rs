//! Drafts: graphs with variables, or whose blocks were filled in any order.
//!
//! A draft needs only that each value is made before its uses, in a block that dominates them.
//! [`Builder::finish`] rebuilds it once, which drops unreachable blocks, puts the others in order,
//! and turns variables into values and block parameters. Other graphs pay nothing for this.

use cranelift_entity::{PrimaryMap, entity_impl};

use super::Builder;
use crate::rebuild::Settling;
use crate::{Block, Node, Op, Type, Value};

/// Something that holds a value, and may be written any number of times.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(u32);
entity_impl!(Variable, "variable");

#[derive(Clone, Copy)]
struct VariableData {
    ty: Type,
    /// The last block that read or wrote it, and its value there.
    latest: Option<(Block, Value)>,
    /// Whether it is among [`Draft::written`].
    is_written: bool,
}

#[derive(Default)]
pub(super) struct Draft {
    pub is_draft: bool,
    variables: PrimaryMap<Variable, VariableData>,
    /// The variables that the open block has written. Only their last values get nodes.
    pub written: Vec<Variable>,
    names: Vec<(Variable, u32)>,
    settling: Option<Box<Settling>>,
}

impl Draft {
    pub(super) fn clear(&mut self) {
        self.is_draft = false;
        self.variables.clear();
        self.written.clear();
        self.names.clear();
    }
}

impl Builder<'_> {
    /// A variable, which is undefined until it is written.
    pub fn new_variable(&mut self, ty: Type) -> Variable {
        self.make_draft();
        self.state.draft.variables.push(VariableData { ty, latest: None, is_written: false })
    }

    /// Says that `variable` is the source's variable `named`, so that joins leave notes of it.
    pub fn name_variable(&mut self, variable: Variable, named: u32) {
        self.state.draft.names.push((variable, named));
    }

    /// The value that `variable` has at this point.
    pub fn read(&mut self, variable: Variable) -> Value {
        let VariableData { ty, latest, .. } = self.state.draft.variables[variable];
        if let Some((_, value)) = latest.filter(|latest| latest.0 == self.current) {
            return value;
        }
        let value =
            self.append_pinned(Node::new(Op::ReadVariable, ty, &[]).with_detail(variable.0));
        self.state.draft.variables[variable].latest = Some((self.current, value));
        value
    }

    pub fn write(&mut self, variable: Variable, value: Value) {
        debug_assert_eq!(self.state.draft.variables[variable].ty, self.ty(value));
        let Draft { variables, written, .. } = &mut self.state.draft;
        variables[variable].latest = Some((self.current, value));
        if !std::mem::replace(&mut variables[variable].is_written, true) {
            written.push(variable);
        }
    }

    /// Gives the blocks to come what the open one has written.
    #[inline(never)]
    pub(super) fn publish_writes(&mut self) {
        while let Some(variable) = self.state.draft.written.pop() {
            let data = &mut self.state.draft.variables[variable];
            data.is_written = false;
            let (_, value) = data.latest.expect("it was written");
            let node = Node::new(Op::WriteVariable, Type::NONE, &[value]);
            self.append_pinned(node.with_detail(variable.0));
        }
    }

    /// As [`Builder::begin_block`], for a block whose dominators are not known, whose predecessors
    /// may all come later, or that nothing leads to.
    pub fn begin_any_block(&mut self, block: Block) {
        self.make_draft();
        self.set_dominator(block, Block::ENTRY);
        self.begin_block(block);
    }

    pub(crate) fn make_draft(&mut self) {
        self.state.draft.is_draft = true;
    }

    /// Rebuilds the finished draft.
    #[inline(never)]
    pub(super) fn settle(mut self) {
        let mut settling = self.state.draft.settling.take().unwrap_or_default();
        settling.placement.clear();
        settling.names.append(&mut self.state.draft.names);
        for variable in self.state.draft.variables.values() {
            settling.placement.declare(variable.ty);
        }
        std::mem::swap(self.graph, &mut settling.draft);
        self.restart(settling.draft.value_count());
        settling.run(&mut self);
        debug_assert!(!self.state.draft.is_draft);
        self.number_blocks();
        self.state.draft.settling = Some(settling);
    }
}
