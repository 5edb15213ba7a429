//! Value numbering: finding the loads, tests, calls and parameters whose values are known already.
//!
//! One walk of the dominator tree gives each value a *leader*, an equal value that dominates it, and
//! decides the fate of each node in the light of the leaders so far. If any node is to change, one
//! rebuild carries that out, and the builder's own hashing does the rest for arithmetic.

mod calls;
mod decisions;
mod library;
mod loads;
mod parameters;
mod plan;

use sedge_dag::rebuild::Survey;
use sedge_dag::{Block, Graph, Op, Value};

use crate::conditions::Conditions;
use crate::memory::{self, Memory, Search};
use crate::{Body, Context};
use plan::Plan;

/// The memory that the pass reuses.
#[derive(Default)]
pub struct Numbering {
    memory: Memory,
    search: Search,
    conditions: Conditions,
    calls: calls::SeenCalls,
    parameters: parameters::Parameters,
    plan: Plan,
}

/// The walk over one graph. Its methods are spread over this folder by topic.
struct Walk<'a> {
    context: Context<'a>,
    graph: &'a Graph,
    survey: &'a Survey,
    state: &'a mut Numbering,
    /// Whether remarks say what stays, too.
    is_last: bool,
    /// Whether any value has another for its leader.
    has_joined: bool,
}

impl Numbering {
    /// Only the last run on a function tells of what stays.
    pub fn run(&mut self, body: &mut Body<'_>, is_last: bool) {
        let context = body.context;
        let (graph, survey) = body.survey();
        if memory::returns_twice(graph) {
            return;
        }
        self.memory.compute(graph, survey, context.module);
        self.search.reset(graph);
        self.conditions.reset(graph);
        self.calls.clear();
        self.parameters.reset(graph);
        self.plan.reset(graph);
        let mut walk = Walk { context, graph, survey, state: self, is_last, has_joined: false };
        survey.order().iter().for_each(|&block| walk.visit(block));
        if self.plan.is_empty() {
            return;
        }
        self.plan.finish(survey);
        body.rebuild_with(Some(&self.plan.placement), |copier| self.plan.carry_out(copier));
    }
}

impl Walk<'_> {
    fn visit(&mut self, block: Block) {
        let graph = self.graph;
        self.merge_parameters(block);
        self.state.conditions.enter(graph, self.survey, &self.state.memory.leaders, block);
        let mut events = self.state.memory.span(block);
        for value in self.survey.live_nodes(graph, block) {
            let first = events.start;
            while !events.is_empty() && self.state.memory.events[events.start].node == value {
                if self.has_joined {
                    self.state.memory.refresh(graph, events.start);
                }
                events.start += 1;
            }
            match graph[value].op {
                Op::Load => self.visit_load(events.start - 1),
                Op::Store => self.visit_store(events.start - 1),
                Op::MemCopy | Op::MemMove => self.visit_copy(first),
                Op::Call => self.visit_call(first),
                Op::Project => self.visit_result(value),
                Op::Check => self.visit_check(first),
                _ => self.visit_arithmetic(value),
            }
        }
        self.visit_terminator(block);
    }

    /// Records that `value` is to be replaced by `equal`, which dominates it.
    fn join(&mut self, value: Value, equal: Value) {
        self.state.memory.leaders.join(value, equal);
        self.state.plan.set(value, plan::Fate::Same(equal));
        self.has_joined = true;
    }

    /// Remarks on a node that stays.
    fn excuse(&self, at: Value, text: impl FnOnce() -> String) {
        if self.is_last {
            self.context.remark(self.graph, at, text);
        }
    }

    /// The node `value` in a remark, as in "the call of `f` on line 7".
    fn describe(&self, value: Value) -> String {
        let (graph, node) = (self.graph, &self.graph[value]);
        let what = match node.op {
            Op::Call | Op::Invoke => match &graph[graph.operands(value)[0]] {
                callee if callee.op == Op::Symbol => {
                    format!("the call of `{}`", self.context.name(callee.symbol()))
                }
                _ => "the call".into(),
            },
            op if op.has_access() && node.access().is_volatile() => {
                format!("the volatile {}", op.name())
            }
            op if op.has_access() && !node.access().is_plain() => "the atomic operation".into(),
            Op::MemCopy | Op::MemMove => "the copy".into(),
            Op::MemSet => "the fill".into(),
            Op::Project => "the allocation".into(),
            op => format!("the {}", op.name().replace('_', " ")),
        };
        match graph.place(graph.location(value)).line {
            0 => what,
            line => format!("{what} on line {line}"),
        }
    }
}
