//! The blocks that control goes to, and the trap stack with which it gets there.
//!
//! A block is filled only once an edge leads to it, so its trap stack is known by then, and what
//! nothing leads to is dropped. No branch is folded here: whether a function is refused does not
//! depend on what the builder can work out.

use sedge_dag::runtime::HandlerChain;
use sedge_dag::{self as dag, Edge, LandingPad, Node, Span, Value};

use super::Lowering;
use super::control::{Destination, Task};
use super::values::Values;
use crate::error::Result;
use crate::function::NodeId;
use crate::{Label, Op, TrapAction};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct TargetId(u32);

pub(super) struct Target {
    block: dag::Block,
    /// The places that receive the arguments of its edges.
    pub places: Span,
    /// The top of its trap stack, once that is known.
    stack: Option<Option<Label>>,
    is_reached: bool,
    /// The label whose target or whose side door it is.
    label: Option<Label>,
    /// The next of its group that waits to be filled.
    next: Option<TargetId>,
}

/// The handlers of one catch, or the labels of one sequence.
pub(super) struct Group {
    node: NodeId,
    destination: Destination,
    waiting: Option<TargetId>,
    /// Whether its members may lead to each other, and so be filled in any order.
    is_tangled: bool,
    is_over: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct LabelState {
    pub target: TargetId,
    /// Where raises or computed jumps enter, which need a block of their own.
    side_door: Option<TargetId>,
    is_side_door_filled: bool,
    group: u32,
    /// Which child of its group's node it is.
    position: u32,
    /// How many `try`s are around it.
    tries: u32,
    /// How many traps are under its own.
    depth: u32,
}

impl Lowering<'_> {
    pub(super) fn new_target(&mut self, places: Span) -> TargetId {
        let block = self.builder.new_block();
        self.state.targets.push(Target {
            block,
            places,
            stack: None,
            is_reached: false,
            label: None,
            next: None,
        });
        TargetId(self.state.targets.len() as u32 - 1)
    }

    pub(super) fn target(&mut self, id: TargetId) -> &mut Target {
        &mut self.state.targets[id.0 as usize]
    }

    /// An edge that `node` takes with the present trap stack.
    pub(super) fn edge(
        &mut self,
        node: NodeId,
        to: TargetId,
        arguments: &[Value],
        weight: f32,
    ) -> Result<Edge> {
        self.agree_on_stack(node, to)?;
        self.reach(node, to)?;
        let block = self.target(to).block;
        Ok(self.builder.edge(block, arguments, weight))
    }

    pub(super) fn jump(&mut self, node: NodeId, to: TargetId, arguments: &[Value]) -> Result<()> {
        let edge = self.edge(node, to, arguments, 1.0)?;
        self.builder.jump_by(edge);
        self.is_live = false;
        Ok(())
    }

    fn agree_on_stack(&mut self, node: NodeId, id: TargetId) -> Result<()> {
        let here = self.top_trap;
        let there = *self.target(id).stack.get_or_insert(here);
        if here == there {
            return Ok(());
        }
        let label = self.target(id).label;
        let name = |label| format!("`{}`", self.function.label_name(label));
        let [here, there] = [here, there].map(|top| top.map_or("no trap".into(), name));
        let place = label.map_or("a join".into(), name);
        self.fail(
            node,
            format_args!(
                "the trap stacks of {place} differ: here {here} is on top, and elsewhere {there}"
            ),
        )
    }

    fn reach(&mut self, node: NodeId, id: TargetId) -> Result<()> {
        let target = &mut self.state.targets[id.0 as usize];
        let was_reached = std::mem::replace(&mut target.is_reached, true);
        let Some(label) = target.label else { return Ok(()) };
        let group = &mut self.state.groups[self.state.labels[label].group as usize];
        if group.is_over {
            let name = self.function.label_name(label);
            return self.fail(
                node,
                format_args!("the trap of `{name}` is still pushed, outside its `catch`"),
            );
        } else if !was_reached {
            target.next = group.waiting.replace(id);
        }
        Ok(())
    }

    /// Begins the block of a target, if anything leads to it.
    pub(super) fn enter(&mut self, id: TargetId, is_in_order: bool) {
        let Target { block, places, stack, is_reached, .. } = *self.target(id);
        self.is_live = is_reached;
        if !is_reached {
            return;
        }
        if is_in_order {
            self.builder.begin_block(block)
        } else {
            self.builder.begin_any_block(block)
        }
        self.top_trap = stack.flatten();
        for place in places.range() {
            let ty = self.facts.places[place].ty;
            self.state.values[place] = self.parts_by(ty, |builder, ty| builder.param(ty));
        }
    }

    /// Makes the targets of the labels among the children of `node`, and schedules their filling.
    pub(super) fn open_group(&mut self, node: NodeId, destination: Destination) {
        let (op, children) = (self.function.op(node), self.function.children(node));
        let (group, tries) = (self.state.groups.len() as u32, self.state.tries.len() as u32);
        let mut is_tangled =
            matches!(op, Op::Seq) || matches!(op, Op::RecursiveCatch) && children.len() > 2;
        for (position, &child) in (0..).zip(children) {
            let (label, has_address) = match self.function.op(child) {
                Op::Label(label, symbol) => (*label, symbol.is_some()),
                Op::Handler(handler) => (handler.label, false),
                _ => continue,
            };
            let facts = self.facts.labels[label];
            is_tangled |= facts.catches && !matches!(op, Op::Try);
            let target = self.new_target(facts.places);
            let side_door =
                (has_address || facts.catches).then(|| self.new_target(Span::default()));
            side_door
                .into_iter()
                .chain([target])
                .for_each(|id| self.target(id).label = Some(label));
            self.state.labels[label] =
                LabelState { target, side_door, group, position, tries, ..LabelState::default() };
        }
        self.state.groups.push(Group {
            node,
            destination,
            waiting: None,
            is_tangled,
            is_over: false,
        });
        self.state.tasks.push(Task::Fill(group));
    }

    /// Schedules one member of a group that is waiting, and then the same again.
    pub(super) fn fill_group(&mut self, index: u32) -> Result<()> {
        let group = &mut self.state.groups[index as usize];
        let Group { node, destination, is_tangled, .. } = *group;
        let Some(id) = group.waiting else {
            group.is_over = true;
            return Ok(());
        };
        let Target { label, next, .. } = self.state.targets[id.0 as usize];
        group.waiting = next;
        self.state.tasks.push(Task::Fill(index));
        let Some(label) = label else { return Ok(()) };
        self.fill_side_door(label, is_tangled)?;
        let (binder, state) = (self.facts.labels[label].binder, self.state.labels[label]);
        if id == state.target {
            self.enter(id, !is_tangled);
            self.start_variables(self.function.op(binder).variables());
            self.state.tasks.push(match self.function.children(binder) {
                [body] => Task::Deliver(*body, destination),
                _ => Task::Statements(node, state.position + 1, Some(destination)),
            });
        }
        Ok(())
    }

    fn fill_side_door(&mut self, label: Label, is_tangled: bool) -> Result<()> {
        let LabelState { target, side_door, is_side_door_filled, depth, .. } =
            self.state.labels[label];
        let Some(door) =
            side_door.filter(|&door| !is_side_door_filled && self.target(door).is_reached)
        else {
            return Ok(());
        };
        self.state.labels[label].is_side_door_filled = true;
        self.enter(door, !is_tangled);
        let (facts, mut arguments) = (self.facts.labels[label], Values::new());
        if let Op::Label(_, Some(symbol)) = self.function.op(facts.binder) {
            let block = self.builder.current_block();
            self.builder.graph.blocks[block].label = symbol.lowered().into();
        } else {
            let pads = &mut self.builder.graph.landing_pads;
            pads.push(LandingPad { handler: Some(depth), ..LandingPad::default() });
            let landing = Node::new(dag::Op::Landing, dag::Type::NONE, &[])
                .with_detail(pads.len() as u32 - 1);
            let (landing, ty) =
                (self.builder.add(landing), self.facts.places[facts.places.start as usize].ty);
            arguments.push(self.builder.project(landing, 0, ty.lowered()));
            self.push_zeros(Span { start: facts.places.start + 1, ..facts.places }, &mut arguments);
        }
        self.jump(facts.binder, target, &arguments)
    }

    /// The edge by which a computed jump reaches `label`.
    pub(super) fn computed_edge(&mut self, node: NodeId, label: Label) -> Result<Edge> {
        match self.state.labels[label] {
            LabelState { side_door: Some(door), tries, .. }
                if tries as usize == self.state.tries.len() =>
            {
                self.edge(node, door, &[], 0.0)
            }
            _ => self.fail(node, "a `jump` cannot leave a `try`"),
        }
    }

    /// The edge by which a callee raises to the handler on top of the stack.
    pub(super) fn raising_edge(&mut self, node: NodeId, top: Label) -> Result<Edge> {
        let state = self.state.labels[top];
        self.top_trap = self.under(top);
        let edge = self.edge(node, state.side_door.unwrap_or(state.target), &[], 0.0);
        self.top_trap = Some(top);
        edge
    }

    pub(super) fn chain(&self) -> HandlerChain {
        self.builder.module.runtime.handlers.expect("a module with traps has a chain")
    }

    /// The trap that that of `label` is pushed on.
    fn under(&mut self, label: Label) -> Option<Label> {
        self.target(self.state.labels[label].target).stack.flatten()
    }

    pub(super) fn push_trap(&mut self, node: NodeId, label: Label) -> Result<()> {
        self.agree_on_stack(node, self.state.labels[label].target)?;
        let depth = self.top_trap.map_or(0, |top| self.state.labels[top].depth + 1);
        (self.state.labels[label].depth, self.top_trap) = (depth, Some(label));
        self.builder.push_handler(&self.chain(), depth);
        Ok(())
    }

    pub(super) fn pop_trap(&mut self, node: NodeId, label: Label) -> Result<()> {
        if self.top_trap != Some(label) {
            let name = self.function.label_name(label);
            return self.fail(
                node,
                format_args!("the trap of `{name}` is to be popped, but is not on top"),
            );
        }
        self.pop_traps_from(label);
        Ok(())
    }

    fn pop_traps_from(&mut self, label: Label) {
        self.builder.pop_handler(&self.chain(), self.state.labels[label].depth);
        self.top_trap = self.under(label);
    }

    /// Changes the stack for going to `label`, or for returning: by `actions`, and by popping the
    /// traps of the `try`s that are left, as soon as one of those is in the way.
    pub(super) fn leave(
        &mut self,
        node: NodeId,
        actions: &[TrapAction],
        label: Option<Label>,
    ) -> Result<()> {
        let kept = label.map_or(0, |label| self.state.labels[label].tries);
        let mut left = self.state.tries.get(kept as usize).copied();
        for &action in actions {
            if self.top_trap.map(TrapAction::Pop) != Some(action)
                && let Some(outermost) = left.take()
            {
                self.pop_traps_from(outermost);
            }
            match action {
                TrapAction::Push(label) => self.push_trap(node, label)?,
                TrapAction::Pop(label) => self.pop_trap(node, label)?,
            }
        }
        left.into_iter().for_each(|outermost| self.pop_traps_from(outermost));
        if label.is_none() { self.require_no_trap(node) } else { Ok(()) }
    }

    pub(super) fn require_no_trap(&self, node: NodeId) -> Result<()> {
        let Some(top) = self.top_trap else { return Ok(()) };
        let name = self.function.label_name(top);
        self.fail(
            node,
            format_args!("this leaves the function while the trap of `{name}` is pushed"),
        )
    }
}
