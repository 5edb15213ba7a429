//! Copying a callee's body in place of a call.
//!
//! Under an `Invoke`, the callee's calls unwind to the caller's pad, its own pads also accept what
//! that one does, and where it would resume unwinding it jumps into that pad instead.

use sedge_dag::rebuild::{Copier, CopierState};
use sedge_dag::{Access, Block, Builder, Edge, Node, Op, Role, Slot, Type, Value};
use smallvec::SmallVec;

use crate::program::Template;
use crate::{Context, fold};

pub(super) type Values = SmallVec<[Value; 8]>;

/// Where exceptions go from a body that takes the place of an `Invoke`.
pub(super) struct Unwinding {
    pub pad: Block,
    /// What every edge passes to the pad, and the index of its clauses.
    pub arguments: Values,
    pub clauses: u32,
    /// The rest of the pad, which also takes the exception and the selector.
    pub inside: Option<Block>,
}

/// One body on its way into another.
pub(super) struct Expansion<'e> {
    pub context: Context<'e>,
    pub template: &'e Template,
    pub arguments: Values,
    pub unwinding: Option<Unwinding>,
    /// Whether the body's tail calls may stay what they are.
    pub is_tail: bool,
    /// Set if a call in the body has come to have a constant for its callee or an argument.
    pub has_new_chances: &'e mut bool,
}

impl Expansion<'_> {
    /// Copies the body, leaves `builder` where it returns, and gives its results.
    pub fn run(mut self, builder: &mut Builder<'_>, state: &mut CopierState) -> Values {
        let (body, location) = (&self.template.graph, builder.location);
        let mut slots = self.copy_values(builder);
        self.is_tail &= slots.is_empty();
        let stack = self
            .template
            .profile
            .grows_stack
            .then(|| builder.add(Node::new(Op::StackSave, Type::ADDRESS, &[])));
        let (done, first_pad) = (builder.new_block(), builder.graph.landing_pads.len());
        let mut copier = Copier::nested(body, self.template.survey(), builder, state);
        slots.extend(self.template.unmarked_slots().map(|slot| {
            mark(copier.builder, Op::LifetimeStart, copier.slot(slot));
            copier.slot(slot)
        }));
        if let Some(unwinding) = &self.unwinding {
            let (earlier, own) = copier.builder.graph.landing_pads.split_at_mut(first_pad);
            let outer = &earlier[unwinding.clauses as usize];
            for pad in own {
                pad.clauses.extend_from_slice(&outer.clauses);
                pad.cleanup |= outer.cleanup;
            }
        }
        let (mut return_count, mut results) = (0, Values::new());
        while let Some(block) = copier.next_block() {
            if let Some(returned) = self.block(&mut copier, block) {
                copier.builder.jump(done, &returned);
                (return_count, results) = (return_count + 1, returned);
            }
        }
        builder.location = location;
        if return_count != 1 || !builder.take_back_jump(done) {
            match return_count {
                0 => builder.begin_any_block(done),
                _ => builder.begin_block(done),
            }
            results =
                body.signature.results.iter().map(|result| builder.param(result.ty)).collect();
        }
        slots.into_iter().for_each(|slot| mark(builder, Op::LifetimeEnd, slot));
        if let Some(stack) = stack {
            builder.add(Node::new(Op::StackRestore, Type::NONE, &[stack]));
        }
        results
    }

    /// Gives the body its own copy of each argument that is passed by value.
    fn copy_values(&mut self, builder: &mut Builder<'_>) -> SmallVec<[Slot; 8]> {
        let mut slots = SmallVec::new();
        for (argument, param) in
            self.arguments.iter_mut().zip(&self.template.graph.signature.params)
        {
            let Role::ByValue { size } = param.role else { continue };
            let copy = builder.temporary(size.max(1).into(), param.align.max(8).into());
            let (slot, size) = (builder.graph[copy].slot(), builder.int(Type::I64, size.into()));
            mark(builder, Op::LifetimeStart, slot);
            builder.add(
                Node::new(Op::MemCopy, Type::NONE, &[copy, *argument, size])
                    .with_detail(Access::aligned(1).detail()),
            );
            slots.push(slot);
            *argument = copy;
        }
        slots
    }

    /// Copies `block`; but if it returns, leaves it open and gives its results.
    fn block(&mut self, copier: &mut Copier<'_, '_>, block: Block) -> Option<Values> {
        let body = copier.old;
        for value in copier.live_nodes(block) {
            match body[value].op {
                Op::Argument => copier.define(value, self.arguments[body[value].detail as usize]),
                Op::Call => {
                    if let Some(Unwinding { arguments, inside: Some(inside), .. }) = &self.unwinding
                        && let Some(resumed) = super::resumed(body, value)
                    {
                        let passed: Values = arguments
                            .iter()
                            .copied()
                            .chain(resumed.map(|it| copier.value(it)))
                            .collect();
                        copier.builder.jump(*inside, &passed);
                        return None;
                    }
                    let call = self.call(copier, value);
                    copier.define(value, call);
                }
                _ => fold::node(copier, self.context, value),
            }
        }
        let terminator = body.terminator(block);
        match body[terminator].op {
            Op::Return => {
                return Some(
                    body.operands(terminator).iter().map(|&it| copier.value(it)).collect(),
                );
            }
            Op::TailCall if !self.is_tail => {
                let call = self.call(copier, terminator);
                let results = (0..).zip(&body.signature.results);
                return Some(
                    results
                        .map(|(index, result)| copier.builder.project(call, index, result.ty))
                        .collect(),
                );
            }
            Op::Invoke | Op::TailCall => self.look_for_chances(copier, terminator),
            _ => {}
        }
        fold::terminator(copier, self.context, block);
        None
    }

    /// Copies a `Call` or a `TailCall` as a call that returns here.
    fn call(&mut self, copier: &mut Copier<'_, '_>, value: Value) -> Value {
        self.look_for_chances(copier, value);
        let (mut node, builder) = (copier.node(value), &mut *copier.builder);
        let may_unwind = !builder.graph.calls[node.detail as usize].no_unwind;
        let Some(unwinding) = self.unwinding.as_ref().filter(|_| may_unwind) else {
            node.op = Op::Call;
            return builder.add(node);
        };
        let next = builder.new_block();
        let edges: [Edge; 2] =
            [builder.edge(next, &[], 0.0), builder.edge(unwinding.pad, &unwinding.arguments, 0.0)];
        node.op = Op::Invoke;
        let invoke = builder.terminate(node, &edges);
        builder.begin_block(next);
        invoke
    }

    fn look_for_chances(&mut self, copier: &mut Copier<'_, '_>, call: Value) {
        let body = copier.old;
        for (position, &operand) in
            body.operands(call).iter().enumerate().filter(|it| body.home(*it.1).is_some())
        {
            let new = copier.value(operand);
            *self.has_new_chances |=
                copier.builder.graph[new].op == if position == 0 { Op::Symbol } else { Op::Const };
        }
    }
}

fn mark(builder: &mut Builder<'_>, op: Op, slot: Slot) {
    builder.add(Node::new(op, Type::NONE, &[]).with_detail(slot.as_u32()));
}
