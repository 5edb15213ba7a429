//! Calls that are not needed: those whose results go unused, and those that repeat an earlier one.

use std::hash::BuildHasher;

use hashbrown::HashMap;
use sedge_dag::{Behavior, Op, Promises, Value};
use smallvec::SmallVec;

use super::plan::Fate;
use super::{Walk, library};
use crate::fold;
use crate::memory::{Event, Kind, Step};

type Operands = SmallVec<[Value; 8]>;

/// For the hash of some operands, the event of the latest call that has them and may be repeated.
pub(super) type SeenCalls = HashMap<u64, usize>;

impl Walk<'_> {
    pub(super) fn visit_call(&mut self, index: usize) {
        let Event { node: call, kind: Kind::Call(behavior), .. } = self.state.memory.events[index]
        else {
            return;
        };
        let (graph, context) = (self.graph, self.context);
        let is_used = fold::results_of(graph, call).any(|result| self.survey.uses.is_live(result));
        if behavior.is_removable() && !is_used {
            context.remark(graph, call, || {
                format!("removed {}: its result is not used", self.describe(call))
            });
            return self.cancel(index);
        }
        if behavior.has(Promises::LIBRARY)
            && let Some(folded) = library::fold(
                graph,
                context.module,
                call,
                &self.operands(call, Behavior::UNKNOWN),
                behavior,
            )
        {
            context.remark(graph, call, || {
                format!("replaced {} by what it does", self.describe(call))
            });
            fold::results_of(graph, call)
                .for_each(|result| self.state.plan.set(result, Fate::Dropped));
            return self.state.plan.set(call, Fate::Folded(folded));
        }
        let is_repeatable =
            behavior.has(Promises::NO_WRITE | Promises::ENDS) && !behavior.has(Promises::ALLOCATES);
        if !is_repeatable && !behavior.has(Promises::INITIALIZES_ONCE) {
            return;
        }
        let operands = self.operands(call, behavior);
        let key = self.state.calls.hasher().hash_one(&operands);
        match self.state.calls.get(&key).copied() {
            Some(earlier) if self.repeats(index, earlier, behavior, &operands) => {
                context.remark(graph, call, || {
                    format!("removed {}: it repeats an earlier one", self.describe(call))
                });
                self.cancel(index);
            }
            _ => _ = self.state.calls.insert(key, index),
        }
    }

    /// Passes on that a result is never null.
    pub(super) fn visit_result(&mut self, result: Value) {
        let (graph, call) = (self.graph, &self.graph[self.graph[result].operand(0)]);
        if matches!(call.op, Op::Call | Op::Invoke)
            && graph[result].detail == 0
            && !graph.facts(result).is_never_zero()
            && graph.behavior(self.context.module, call).has(Promises::NEVER_NULL)
            && self.state.plan.fate(result).is_none()
        {
            self.state.plan.set(result, Fate::NeverZero);
            if graph.ty(result).is_word() {
                self.state.conditions.assume_never_zero(result);
            }
        }
    }

    /// The leaders of the callee and the arguments, in a standard order.
    fn operands(&self, call: Value, behavior: Behavior) -> Operands {
        let leaders = &self.state.memory.leaders;
        let mut operands: Operands =
            self.graph.operands(call).iter().map(|&it| leaders.of(it)).collect();
        if let Some(first_two) =
            operands.get_mut(1..3).filter(|_| behavior.has(Promises::COMMUTATIVE))
        {
            first_two.sort_unstable();
        }
        operands
    }

    /// Gives the call at `index` the results of the `earlier` one, if they are sure to be the same.
    fn repeats(
        &mut self,
        index: usize,
        earlier: usize,
        behavior: Behavior,
        operands: &Operands,
    ) -> bool {
        let (graph, survey) = (self.graph, self.survey);
        let [call, first] = [index, earlier].map(|index| self.state.memory.events[index].node);
        let signature = |call: Value| &graph.calls[graph[call].detail as usize].signature;
        let results = |call| fold::results_of(graph, call).filter(|&it| survey.uses.is_live(it));
        let twin =
            |result: Value| results(first).find(|&it| graph[it].detail == graph[result].detail);
        let is_alike = graph
            .home(first)
            .zip(graph.home(call))
            .is_some_and(|(a, b)| survey.cfg().dominates(a, b))
            && self.operands(first, behavior) == *operands
            && signature(first) == signature(call)
            && signature(call).results.len() <= 16
            && results(call).all(|result| twin(result).is_some());
        if !is_alike {
            return false;
        }
        if !behavior.has(Promises::NO_READ) && !behavior.has(Promises::INITIALIZES_ONCE) {
            let memory = &self.state.memory;
            let visit = |event: &Event| match event.node == first {
                true => Step::Found,
                false if memory.may_disturb(graph, event, &memory.events[index]) => Step::Blocked,
                false => Step::Pass,
            };
            if self
                .state
                .search
                .backward(graph, survey.cfg(), memory, index, &[], false, visit)
                .is_err()
            {
                return false;
            }
        }
        for (result, twin) in results(call).filter_map(|result| Some((result, twin(result)?))) {
            self.join(result, twin);
        }
        true
    }
}
