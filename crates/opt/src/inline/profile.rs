//! What the inliner needs to know of a body: its cost, and what stands in the way of copying it.

use sedge_dag::rebuild::Survey;
use sedge_dag::{Convention, Graph, Intrinsic, Op, Role, Type, Value};

use crate::Context;
use crate::program::direct_callee;

/// What a call costs, besides one for each argument.
pub(super) const CALL_COST: u32 = 5;

/// A summary of one function's graph.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Profile {
    /// About how many instructions it becomes.
    pub cost: u32,
    pub frame_size: u64,
    /// Why it is never inlined.
    pub obstacle: Option<&'static str>,
    /// Why it is inlined only if it must be.
    pub drawback: Option<&'static str>,
    pub has_calls: bool,
    pub has_pads: bool,
    pub resumes: bool,
    pub grows_stack: bool,
    /// Whether a check of it calls a routine, which no landing pad could be given.
    pub has_calling_checks: bool,
    pub has_guarded_slots: bool,
    /// Whether it passes vectors, which is done differently with other features.
    pub passes_vectors: bool,
}

impl Profile {
    pub fn new(context: Context<'_>, graph: &Graph, survey: &Survey) -> Self {
        let mut profile = Self { obstacle: obstacle(context, graph), ..Self::default() };
        for slot in graph.slots.values() {
            profile.frame_size = profile.frame_size.saturating_add(slot.size);
            profile.has_guarded_slots |= slot.is_guarded;
        }
        for value in survey.live_values(graph) {
            if graph.home(value).is_some() {
                profile.cost = profile.cost.saturating_add(cost_of(graph, value));
                profile.note(context, graph, value);
            }
        }
        profile
    }

    #[inline]
    fn note(&mut self, context: Context<'_>, graph: &Graph, value: Value) {
        let node = &graph[value];
        match node.op {
            Op::Call | Op::Invoke | Op::TailCall => self.note_call(context, graph, value),
            Op::Landing if graph.landing_pads[node.detail as usize].handler.is_none() => {
                self.has_pads = true;
            }
            Op::Landing | Op::HandlerRecord => self.forbid("it has handlers"),
            Op::Check => self.has_calling_checks |= graph.operands(value).len() > 1,
            Op::Intrinsic if Intrinsic::returns_twice(node) => {
                self.forbid("it has a place that returns twice");
            }
            Op::IndirectBranch => self.forbid("it has a computed jump"),
            Op::DynamicAlloca => {
                self.grows_stack = true;
                self.drawback = Some("it allocates on the stack as it runs");
            }
            Op::FrameAddress | Op::ReturnAddress | Op::ReturnAddressSlot => {
                self.drawback = Some("it looks at its own frame");
            }
            _ => {}
        }
    }

    fn note_call(&mut self, context: Context<'_>, graph: &Graph, value: Value) {
        let node = &graph[value];
        let call = &graph.calls[node.detail as usize];
        let signature = &call.signature;
        self.has_calls = true;
        self.resumes |= super::resumed(graph, value).is_some();
        self.passes_vectors |=
            signature.params.iter().chain(&signature.results).any(|it| it.ty.is_vector());
        if call.returns_twice {
            self.forbid("it calls a function that returns twice");
        } else if call.no_duplicate {
            self.forbid("it has a call that must not be copied");
        } else if node.op == Op::TailCall && is_jump_promised(graph, value) {
            self.forbid("it has a required tail call");
        } else if direct_callee(graph, node) == Some(context.function) {
            self.forbid("it is recursive");
        }
    }

    /// The first obstacle is the one that is told.
    fn forbid(&mut self, reason: &'static str) {
        self.obstacle.get_or_insert(reason);
    }
}

/// Whether the program may rely on the `TailCall` `call` to take no stack.
pub(super) fn is_jump_promised(graph: &Graph, call: Value) -> bool {
    use Convention::{Client, Ghc, SwiftTail, Tail};
    let call = &graph.calls[graph[call].detail as usize];
    call.must_tail || matches!(call.signature.convention, Tail | SwiftTail | Ghc | Client(_))
}

fn obstacle(context: Context<'_>, graph: &Graph) -> Option<&'static str> {
    let (info, signature) = (context.info, &graph.signature);
    let is_plain = |role| matches!(role, Role::Plain | Role::ByValue { .. } | Role::ResultAddress);
    let has_own_prologue = info.is_naked
        || info.prefix.is_some()
        || info.prologue.is_some()
        || info.realign_stack.is_some();
    if info.is_unoptimized {
        Some("it is not to be optimized")
    } else if !context.module.symbols[context.function].is_faithful() {
        Some("another definition may take its place")
    } else if !info.labels.is_empty() {
        Some("the address of one of its blocks is taken")
    } else if has_own_prologue {
        Some("it has a prologue of its own")
    } else if signature.named_params.is_some() {
        Some("it is variadic")
    } else if !signature.params.iter().all(|param| is_plain(param.role)) {
        Some("it takes a special register")
    } else {
        None
    }
}

/// About how many instructions the placed node `value` becomes.
#[inline]
pub(super) fn cost_of(graph: &Graph, value: Value) -> u32 {
    let node = &graph[value];
    match node.op {
        Op::Argument | Op::Param | Op::Project | Op::Jump | Op::Return | Op::Unreachable => 0,
        Op::LifetimeStart | Op::LifetimeEnd | Op::Freeze | Op::Trunc | Op::ZExt | Op::Bitcast => 0,
        Op::Reveal | Op::Manage | Op::KeepAlive => 0,
        // Most such sums become part of an address.
        Op::Add if node.ty == Type::ADDRESS && graph.constant(node.operand(1)).is_some() => 0,
        Op::Call | Op::Invoke | Op::TailCall => CALL_COST + graph.operands(value).len() as u32 - 1,
        Op::MemCopy | Op::MemMove | Op::MemSet
            if graph.constant(node.operand(2)).is_some_and(|size| size <= 64) =>
        {
            3
        }
        Op::MemCopy | Op::MemMove | Op::MemSet | Op::MemCompare | Op::MemEqual => CALL_COST + 2,
        Op::Switch => 2 + graph.cases(node).len() as u32,
        _ => 1,
    }
}
