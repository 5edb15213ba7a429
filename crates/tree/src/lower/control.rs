//! The walk over a function's tree, and the nodes that decide what runs next.
//!
//! A tree is lowered for its values, for a destination that its branches go straight to, or as the
//! test of a branch. What is left to do waits on a stack of tasks, the next on top.

use sedge_dag::{self as dag, Case, Location, Node, Span};
use smallvec::SmallVec;

use super::Lowering;
use super::targets::TargetId;
use super::values::Values;
use crate::error::{Origin, Result};
use crate::function::NodeId;
use crate::{Effect, Op, Operator};

/// The weight of an edge that is rarely taken, beside one of 1.
pub(super) const RARE: f32 = 1.0 / 2000.0;

/// Where the values of a tree go.
#[derive(Clone, Copy)]
pub(super) enum Destination {
    Return,
    Target(TargetId),
}

/// Where to go if a condition holds and if not, and the weights of the two; zeros if unknown.
#[derive(Clone, Copy)]
pub(super) struct Fork([TargetId; 2], [f32; 2]);

#[derive(Clone, Copy)]
pub(super) enum Task {
    /// Puts the values of a tree in its places.
    Value(NodeId),
    /// Does what a node does, once its operands have their values.
    Act(NodeId),
    Deliver(NodeId, Destination),
    /// Takes the values that a tree has to the destination.
    Arrive(NodeId, Destination),
    Test(NodeId, Fork),
    /// Branches on the value that a tree has.
    Branch(NodeId, Fork),
    /// Goes to a target with a constant condition.
    Answer(NodeId, bool, TargetId),
    /// Lowers the children of a sequence, from this one up to a label.
    Statements(NodeId, u32, Option<Destination>),
    /// Branches on the value that the first child of a switch has.
    Dispatch(NodeId, Destination),
    // The rest are done even where nothing leads.
    Enter(TargetId),
    /// Lowers the members of a group that are reached.
    Fill(u32),
    EndTry(NodeId),
    Locate(Location),
}

impl Lowering<'_> {
    pub(super) fn run(mut self) -> Result<()> {
        self.begin_description();
        self.receive_arguments()?;
        self.state.tasks.push(Task::Deliver(self.function.root, Destination::Return));
        let is_traced = self.builder.module.traces(self.symbol.lowered());
        while let Some(task) = self.state.tasks.pop() {
            if is_traced
                && let Task::Value(node)
                | Task::Act(node)
                | Task::Arrive(node, _)
                | Task::Branch(node, _) = task
                && let Origin::Text(offset) = self.function.nodes[node].origin
            {
                self.builder.set_origin(offset + 1);
            }
            match task {
                Task::Enter(target) => self.enter(target, true),
                Task::Fill(group) => self.fill_group(group)?,
                Task::EndTry(node) => {
                    if let Some(handler) = self.state.tries.pop().filter(|_| self.is_live) {
                        self.pop_trap(node, handler)?;
                    }
                }
                Task::Locate(location) => self.builder.location = location,
                _ if !self.is_live => {}
                Task::Value(node) => self.value(node)?,
                Task::Act(node) => self.act(node)?,
                Task::Deliver(node, destination) => self.deliver(node, destination)?,
                Task::Arrive(node, destination) => self.arrive(node, destination)?,
                Task::Test(node, fork) => self.test(node, fork),
                Task::Branch(node, fork) => self.branch(node, fork)?,
                Task::Answer(node, holds, target) => {
                    let answer = self.builder.int(dag::Type::I1, holds.into());
                    self.jump(node, target, &[answer])?;
                }
                Task::Statements(node, next, destination) => {
                    self.statements(node, next, destination)?
                }
                Task::Dispatch(node, destination) => self.dispatch(node, destination)?,
            }
        }
        self.end_description();
        self.builder.finish();
        Ok(())
    }

    /// Has `tasks` done next, in order.
    fn schedule<const N: usize>(&mut self, tasks: [Task; N]) {
        self.state.tasks.extend(tasks.into_iter().rev());
    }

    fn has_labels(&self, node: NodeId) -> bool {
        self.function
            .children(node)
            .iter()
            .any(|&child| matches!(self.function.op(child), Op::Label(..)))
    }

    /// If `node` only leads up to a child, schedules that by `task`.
    fn pass_through(&mut self, node: NodeId, task: impl FnOnce(NodeId) -> Task) -> bool {
        match (self.function.op(node), self.function.children(node)) {
            (Op::Let(_) | Op::Var(_), &[values, body]) => {
                if self.is_described() {
                    self.schedule([Task::Locate(self.builder.location)]);
                }
                self.schedule([Task::Value(values), Task::Act(node), task(body)])
            }
            (Op::At(position), &[child]) => {
                self.locate(position);
                self.schedule([task(child)]);
            }
            (Op::Case(_) | Op::Pin | Op::Note(..) | Op::WithEffects(_), &[child]) => {
                self.schedule([task(child)])
            }
            _ => return false,
        }
        true
    }

    fn value(&mut self, node: NodeId) -> Result<()> {
        let (op, children) = (self.function.op(node), self.function.children(node));
        let places = self.facts.nodes[node].places.unwrap_or_default();
        match op {
            Op::Seq if !self.has_labels(node) => self.schedule([Task::Statements(node, 0, None)]),
            Op::Seq | Op::If | Op::Switch | Op::Loop | Op::Catch | Op::RecursiveCatch | Op::Try => {
                let join = self.new_target(places);
                self.schedule([Task::Deliver(node, Destination::Target(join)), Task::Enter(join)]);
            }
            Op::All | Op::Any => {
                let [join, yes, no] =
                    [places, Span::default(), Span::default()].map(|it| self.new_target(it));
                self.schedule([
                    Task::Enter(no),
                    Task::Answer(node, false, join),
                    Task::Enter(join),
                ]);
                self.schedule([
                    Task::Test(node, Fork([yes, no], [0.0; 2])),
                    Task::Enter(yes),
                    Task::Answer(node, true, join),
                ]);
            }
            Op::Likely | Op::Unlikely => self.schedule([Task::Value(children[0])]),
            _ if children.is_empty() => self.act(node)?,
            Op::Compute(_) | Op::Set(_) if children.iter().all(|&child| self.is_atom(child)) => {
                children.iter().chain([&node]).try_for_each(|&each| self.act(each))?
            }
            _ if self.pass_through(node, Task::Value) => {}
            _ => self.evaluate_operands(node, children),
        }
        Ok(())
    }

    fn is_atom(&self, node: NodeId) -> bool {
        matches!(self.function.op(node), Op::Get(_) | Op::Int(..))
    }

    /// Schedules the operands of `node`, those that can be delayed last, and then the node.
    fn evaluate_operands(&mut self, node: NodeId, operands: &[NodeId]) {
        let (facts, tasks) = (&self.facts.nodes, &mut self.state.tasks);
        tasks.push(Task::Act(node));
        if operands[1..].iter().all(|&operand| facts[operand].effects.effect == Effect::None) {
            return tasks.extend(operands.iter().rev().map(|&operand| Task::Value(operand)));
        }
        for is_delayed in [true, false] {
            let mut later = Effect::None;
            for &operand in operands.iter().rev() {
                let effects = facts[operand].effects;
                if effects.can_be_delayed_past(later) == is_delayed {
                    tasks.push(Task::Value(operand));
                }
                later = later.max(effects.effect);
            }
        }
    }

    fn deliver(&mut self, node: NodeId, destination: Destination) -> Result<()> {
        let children = self.function.children(node);
        match self.function.op(node) {
            Op::Seq => {
                if self.has_labels(node) {
                    self.open_group(node, destination);
                }
                self.schedule([Task::Statements(node, 0, Some(destination))]);
            }
            Op::If => self.conditional(node, destination),
            Op::Switch => {
                self.schedule([Task::Value(children[0]), Task::Dispatch(node, destination)])
            }
            Op::Loop => {
                let head = self.new_target(Span::default());
                self.jump(node, head, &[])?;
                self.schedule([
                    Task::Enter(head),
                    Task::Deliver(children[0], Destination::Target(head)),
                ]);
            }
            Op::Catch | Op::RecursiveCatch => {
                self.open_group(node, destination);
                self.schedule([Task::Deliver(children[0], destination)]);
            }
            Op::Try => {
                let (body, handler) = (children[0], self.function.op(children[1]).labels().0[0]);
                self.open_group(node, destination);
                self.push_trap(node, handler)?;
                self.state.tries.push(handler);
                self.schedule([
                    Task::Value(body),
                    Task::EndTry(node),
                    Task::Arrive(body, destination),
                ]);
            }
            _ if self.pass_through(node, |child| Task::Deliver(child, destination)) => {}
            _ => self.schedule([Task::Value(node), Task::Arrive(node, destination)]),
        }
        Ok(())
    }

    fn arrive(&mut self, node: NodeId, destination: Destination) -> Result<()> {
        let (first, mut values) =
            (self.facts.nodes[node].places.unwrap_or_default().start, Values::new());
        match destination {
            Destination::Target(target) => {
                let types = &self.facts.places[self.target(target).places.range()];
                (first..)
                    .zip(types)
                    .for_each(|(place, wanted)| self.push_parts(place, wanted.ty, &mut values));
                self.jump(node, target, &values)
            }
            Destination::Return => {
                let types = &*self.function.signature.results;
                (first..)
                    .zip(types)
                    .for_each(|(place, &ty)| self.push_parts(place, ty, &mut values));
                self.require_no_trap(node).map(|()| self.ret(&values))
            }
        }
    }

    fn ret(&mut self, values: &[dag::Value]) {
        self.builder.ret(values);
        self.is_live = false;
    }

    fn statements(
        &mut self,
        node: NodeId,
        next: u32,
        destination: Option<Destination>,
    ) -> Result<()> {
        match (&self.function.children(node)[next as usize..], destination) {
            ([], None) => {}
            ([], Some(destination)) => self.arrive(node, destination)?,
            ([first, ..], _) if let Op::Label(label, _) = *self.function.op(*first) => {
                self.jump(*first, self.state.labels[label].target, &[])?;
            }
            (&[last], Some(destination)) => self.schedule([Task::Deliver(last, destination)]),
            (&[first, ..], _) => {
                self.schedule([Task::Value(first), Task::Statements(node, next + 1, destination)])
            }
        }
        Ok(())
    }

    fn conditional(&mut self, node: NodeId, destination: Destination) {
        let (children, yes) = (self.function.children(node), self.new_target(Span::default()));
        let no = match (children.get(2), destination) {
            (None, Destination::Target(join)) => join,
            (otherwise, _) => {
                let no = self.new_target(Span::default());
                let rest = otherwise
                    .map_or(Task::Arrive(node, destination), |&it| Task::Deliver(it, destination));
                self.schedule([Task::Enter(no), rest]);
                no
            }
        };
        let weights = match [1, 2]
            .map(|index| children.get(index).is_some_and(|&it| self.facts.nodes[it].is_cold))
        {
            [true, false] => [RARE, 1.0],
            [false, true] => [1.0, RARE],
            _ => [0.0; 2],
        };
        self.schedule([
            Task::Test(children[0], Fork([yes, no], weights)),
            Task::Enter(yes),
            Task::Deliver(children[1], destination),
        ]);
    }

    fn test(&mut self, node: NodeId, fork: Fork) {
        let Fork([yes, no], [yes_weight, no_weight]) = fork;
        match (self.function.op(node), self.function.children(node)) {
            (Op::Compute(Operator::Not), &[inner]) => {
                self.schedule([Task::Test(inner, Fork([no, yes], [no_weight, yes_weight]))])
            }
            (Op::Likely, &[inner]) => self.schedule([Task::Test(inner, Fork(fork.0, [1.0, RARE]))]),
            (Op::Unlikely, &[inner]) => {
                self.schedule([Task::Test(inner, Fork(fork.0, [RARE, 1.0]))])
            }
            (op @ (Op::All | Op::Any), [earlier @ .., last]) => {
                self.schedule([Task::Test(*last, fork)]);
                // Each but the last tells little of the outcome that it leaves open.
                let (is_all, is_likely) = (matches!(op, Op::All), yes_weight > no_weight);
                let weights = if is_all == is_likely { fork.1 } else { [0.0; 2] };
                for &condition in earlier.iter().rev() {
                    let next = self.new_target(Span::default());
                    let targets = if is_all { [next, no] } else { [yes, next] };
                    self.schedule([
                        Task::Test(condition, Fork(targets, weights)),
                        Task::Enter(next),
                    ]);
                }
            }
            (Op::All | Op::Any, []) => self.schedule([Task::Act(node), Task::Branch(node, fork)]),
            _ if self.pass_through(node, |child| Task::Test(child, fork)) => {}
            _ => self.schedule([Task::Value(node), Task::Branch(node, fork)]),
        }
    }

    fn branch(&mut self, node: NodeId, Fork([yes, no], weights): Fork) -> Result<()> {
        let edges = [self.edge(node, yes, &[], weights[0])?, self.edge(node, no, &[], weights[1])?];
        self.end_with(dag::Op::Branch, &[self.operand(node)], &edges);
        Ok(())
    }

    /// Ends the block with a terminator that has at most three operands.
    pub(super) fn end_with(&mut self, op: dag::Op, operands: &[dag::Value], edges: &[dag::Edge]) {
        self.builder.terminate(Node::new(op, dag::Type::NONE, operands), edges);
        self.is_live = false;
    }

    fn dispatch(&mut self, node: NodeId, destination: Destination) -> Result<()> {
        let children = self.function.children(node);
        let (value, arms) = (self.operand(children[0]), &children[1..]);
        let (mask, has_cold) =
            (self.builder.ty(value).mask(), arms.iter().any(|&arm| self.facts.nodes[arm].is_cold));
        let (mut cases, mut edges) = (Vec::new(), Vec::new());
        // The default, which comes last, is the first edge.
        for &arm in arms.iter().rev() {
            let values = if let Op::Case(values) = self.function.op(arm) { &**values } else { &[] };
            if values.is_empty() && !edges.is_empty() {
                continue;
            }
            let weight = if self.facts.nodes[arm].is_cold { RARE } else { f32::from(has_cold) };
            let edge = edges.len() as u32;
            cases.extend(values.iter().map(|&value| Case {
                value: value as u64 & mask,
                edge,
                weight,
            }));
            let target = self.new_target(Span::default());
            edges.push(self.edge(node, target, &[], weight * values.len().max(1) as f32)?);
            self.schedule([Task::Enter(target), Task::Deliver(arm, destination)]);
        }
        match edges[..] {
            [only] => self.builder.jump_by(only),
            _ => self.builder.dispatch(dag::Op::Switch, value, &cases, &edges),
        }
        self.is_live = false;
        Ok(())
    }

    /// Lowers a node that never returns, and is no call.
    pub(super) fn depart(&mut self, node: NodeId) -> Result<()> {
        let operands = self.function.children(node);
        match self.function.op(node) {
            Op::Exit(label, actions) => {
                let types = &self.facts.places[self.facts.labels[*label].places.range()];
                let arguments = self.pass(operands, types.iter().map(|place| place.ty));
                self.leave(node, actions, Some(*label))?;
                self.jump(node, self.state.labels[*label].target, &arguments)?;
            }
            Op::Return(actions) => {
                let results = self.pass(operands, self.function.signature.results.iter().copied());
                self.leave(node, actions, None)?;
                self.ret(&results);
            }
            Op::Jump(labels) if !labels.is_empty() => {
                let edges: Result<SmallVec<[_; 8]>> =
                    labels.iter().map(|&label| self.computed_edge(node, label)).collect();
                self.end_with(dag::Op::IndirectBranch, &[self.operand(operands[0])], &edges?);
            }
            Op::Raise => self.raise(node)?,
            op => {
                if matches!(op, Op::Trap) {
                    self.builder.add(Node::new(dag::Op::Trap, dag::Type::NONE, &[]));
                }
                self.end_with(dag::Op::Unreachable, &[], &[]);
            }
        }
        Ok(())
    }

    fn raise(&mut self, node: NodeId) -> Result<()> {
        let operands = self.function.children(node);
        let Some(top) = self.top_trap else {
            if operands.len() > 1 {
                return self.fail(node, "only a handler of this function can receive extra values");
            }
            let (chain, exception) = (self.chain(), self.operand(operands[0]));
            let raise = self.builder.raise_node(dag::Op::Call, &chain, exception);
            self.builder.add(raise);
            self.end_with(dag::Op::Unreachable, &[], &[]);
            return Ok(());
        };
        let places = self.facts.labels[top].places;
        let types = self.facts.places[places.range()].iter().map(|place| place.ty);
        let suit = operands
            .iter()
            .zip(types.clone())
            .all(|(&operand, ty)| self.type_of(operand).suits(ty));
        if !suit || operands.len() > 1 && operands.len() != places.len() {
            let (name, types) = (self.function.label_name(top), Vec::from_iter(types));
            return self.fail(node, format_args!("this raises to `{name}`, which takes {types:?}"));
        }
        let mut arguments = self.pass(operands, types);
        self.push_zeros(
            Span { start: places.start + operands.len() as u32, ..places },
            &mut arguments,
        );
        self.pop_trap(node, top)?;
        self.jump(node, self.state.labels[top].target, &arguments)
    }
}
