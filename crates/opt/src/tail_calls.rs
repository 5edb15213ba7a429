//! Calls after which a function only returns: those of the function itself become a loop, and the
//! others become jumps. Neither is done if a callee might be given the address of a slot.

use cranelift_entity::EntityRef;
use sedge_dag::rebuild::{Copier, Survey};
use sedge_dag::{Block, Call, Convention, Extension, Graph, Op, Role, Type, Value};
use smallvec::SmallVec;

use crate::program::direct_callee;
use crate::{Body, Context, fold};

/// How many jumps after a call are followed to the return.
const MAX_JUMPS: usize = 4;

/// Finds tail calls. Its memory is reused.
#[derive(Default)]
pub struct TailCalls {
    /// For each block, its call that is to be changed.
    calls: Vec<Option<Value>>,
    is_address: Vec<bool>,
}

impl TailCalls {
    /// Turns the function's tail calls of itself into a loop.
    pub fn make_loops(&mut self, body: &mut Body<'_>) {
        let context = body.context;
        let (data, signature) =
            (&context.module.symbols[context.function], &body.graph().signature);
        let is_plain =
            signature.params.iter().all(|it| matches!(it.role, Role::Plain | Role::ResultAddress));
        if !context.program.may_recurse(context.function)
            || !data.is_faithful()
            || !is_plain
            || signature.named_params.is_some()
        {
            return;
        }
        let (graph, survey) = body.survey();
        let is_wanted = |call: Value| {
            let site = &graph.calls[graph[call].detail as usize];
            direct_callee(graph, &graph[call]) == Some(context.function)
                && site.signature == graph.signature
                && site.safepoint.is_none()
        };
        if self.find(context, graph, survey, is_wanted) {
            for &call in self.calls.iter().flatten() {
                context.remark(graph, call, || "made a loop of a recursive call".to_owned());
            }
            body.rebuild(|copier| self.close_loop(copier));
        }
    }

    fn close_loop(&self, copier: &mut Copier<'_, '_>) {
        let old = copier.old;
        copier.reshape();
        copier.builder.graph.aliases.forget_scopes();
        let types = || old.signature.params.iter().map(|param| param.ty);
        let header = copier.builder.new_block();
        let received: Vec<Value> =
            (0..).zip(types()).map(|(index, ty)| copier.builder.argument(index, ty)).collect();
        copier.builder.jump(header, &received);
        copier.builder.begin_any_block(header);
        let params: Vec<Value> = types().map(|ty| copier.builder.param(ty)).collect();
        while let Some(block) = copier.next_block() {
            let call = self.calls[block.index()];
            for value in copier.live_nodes(block).filter(|&it| call.is_none_or(|call| it < call)) {
                match old[value].op {
                    Op::Argument => copier.define(value, params[old[value].detail as usize]),
                    _ => _ = copier.copy(value),
                }
            }
            let Some(call) = call else {
                copier.copy_terminator(block);
                continue;
            };
            let arguments: Vec<Value> =
                old.operands(call)[1..].iter().map(|&it| copier.value(it)).collect();
            copier.builder.jump(header, &arguments);
            // What only this block led to is still copied, and then dropped.
            for result in fold::results_of(old, call).filter(|_| old[call].op == Op::Call) {
                let undefined = copier.builder.undef(old.ty(result));
                copier.define(result, undefined);
            }
        }
    }

    /// Turns tail calls into jumps. Also drops the selectors that only the inliner needed to see
    /// passed to the routine that resumes unwinding.
    pub fn make_jumps(&mut self, body: &mut Body<'_>) {
        if body.graph().calls.is_empty() {
            return;
        }
        self.jump_where_possible(body);
        if !body.graph().landing_pads.is_empty() {
            body.edit(|graph| {
                for value in graph.values() {
                    if crate::inline::resumed(graph, value).is_some() {
                        graph.drop_last_argument(value);
                    }
                }
            });
        }
    }

    fn jump_where_possible(&mut self, body: &mut Body<'_>) {
        let (context, (graph, survey)) = (body.context, body.survey());
        let is_wanted = |call: Value| {
            graph[call].op == Op::Call && may_jump(&graph.calls[graph[call].detail as usize])
        };
        if !self.find(context, graph, survey, is_wanted) {
            return;
        }
        body.rebuild(|copier| {
            while let Some(block) = copier.next_block() {
                let (old, call) = (copier.old, self.calls[block.index()]);
                for value in
                    copier.live_nodes(block).filter(|&it| call.is_none_or(|call| it < call))
                {
                    copier.copy(value);
                }
                let Some(call) = call else {
                    copier.copy_terminator(block);
                    continue;
                };
                let mut node = copier.node(call);
                node.op = Op::TailCall;
                if old.signature.results.is_empty() {
                    copier.builder.graph.calls[node.detail as usize].signature.results.clear();
                }
                copier.builder.terminate(node, &[]);
            }
        });
    }

    /// Finds the tail calls that are wanted, and says whether there are any that may be changed.
    fn find(
        &mut self,
        context: Context<'_>,
        graph: &Graph,
        survey: &Survey,
        is_wanted: impl Fn(Value) -> bool,
    ) -> bool {
        self.calls.clear();
        self.calls.extend(
            graph
                .blocks
                .keys()
                .map(|block| tail_call(graph, survey, block).filter(|&it| is_wanted(it))),
        );
        self.calls.iter().any(Option::is_some)
            && !context.info.no_tail_calls
            && !context.info.is_naked
            && !self.frame_is_shown(graph, survey)
    }

    /// Whether a callee might find some part of this function's frame.
    fn frame_is_shown(&mut self, graph: &Graph, survey: &Survey) -> bool {
        let is_address = &mut self.is_address;
        is_address.clear();
        is_address.resize(graph.value_count(), false);
        for value in survey.live_values(graph) {
            let (node, operands) = (&graph[value], graph.operands(value));
            let shows = |operands: &[Value]| operands.iter().any(|it| is_address[it.index()]);
            is_address[value.index()] = match node.op {
                Op::Slot => true,
                Op::Argument => matches!(
                    graph.signature.params[node.detail as usize].role,
                    Role::ByValue { .. }
                ),
                Op::Add => shows(operands),
                Op::Load
                | Op::Icmp
                | Op::MemCopy
                | Op::MemMove
                | Op::MemSet
                | Op::MemCompare
                | Op::MemEqual => false,
                Op::Store if !shows(&operands[1..]) => false,
                Op::DynamicAlloca | Op::VaStart | Op::HandlerRecord => return true,
                Op::FrameAddress | Op::ReturnAddress | Op::ReturnAddressSlot | Op::StackSave => {
                    return true;
                }
                Op::Call | Op::Invoke if graph.calls[node.detail as usize].returns_twice => {
                    return true;
                }
                _ if shows(operands) => return true,
                _ => false,
            };
        }
        graph.edges.iter().flat_map(|edge| graph.arguments(edge)).any(|it| is_address[it.index()])
    }
}

fn may_jump(call: &Call) -> bool {
    let is_plain =
        call.signature.params.iter().all(|it| matches!(it.role, Role::Plain | Role::ResultAddress));
    is_plain
        && matches!(call.signature.convention, Convention::C | Convention::Fast)
        && call.safepoint.is_none()
}

/// The call with which `block` ends, if the function then returns just what that gives.
fn tail_call(graph: &Graph, survey: &Survey, block: Block) -> Option<Value> {
    let terminator = graph.terminator(block);
    match graph[terminator].op {
        Op::TailCall => return Some(terminator),
        Op::Return | Op::Jump => {}
        _ => return None,
    }
    let is_action = |&value: &Value| !matches!(graph[value].op, Op::Project | Op::LifetimeEnd);
    let call =
        survey.live_nodes(graph, block).rfind(is_action).filter(|&it| graph[it].op == Op::Call)?;
    let site = &graph.calls[graph[call].detail as usize];
    if site.no_tail || site.no_return || site.is_raise {
        return None;
    }
    let mut edges = SmallVec::<[_; MAX_JUMPS]>::new();
    let mut last = block;
    while let (Op::Jump, [edge]) = (graph[graph.terminator(last)].op, graph.edges_from(last)) {
        last = edge.target;
        if edges.len() == MAX_JUMPS
            || survey.live_nodes(graph, last).any(|it| graph[it].op != Op::LifetimeEnd)
        {
            return None;
        }
        edges.push(edge);
    }
    let returned = Some(graph.terminator(last)).filter(|&it| graph[it].op == Op::Return)?;
    let source = |value: Value| {
        edges.iter().rev().fold(value, |value, edge| match graph[value].op {
            Op::Param if graph.home(value) == Some(edge.target) => {
                graph.arguments(edge)[graph[value].detail as usize]
            }
            _ => value,
        })
    };
    let (given, promised) = (&site.signature.results[..], &graph.signature.results[..]);
    // A result that is left in a register does no harm.
    let is_ignored = promised.is_empty()
        && matches!(given, [only] if only.ty.is_word() || matches!(only.ty, Type::F32 | Type::F64));
    let is_passed_on = given.len() == promised.len()
        && given.iter().zip(promised).zip(graph.operands(returned)).zip(0..).all(
            |(((given, promised), &value), index)| {
                let node = &graph[source(value)];
                (node.op == Op::Project && node.operand(0) == call && node.detail == index)
                    && given.role == promised.role
                    && [Extension::None, given.extension].contains(&promised.extension)
            },
        );
    (is_ignored || is_passed_on).then_some(call)
}
