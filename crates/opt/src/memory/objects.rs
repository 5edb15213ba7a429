//! Which object each address lies in, and from when on others may know of it.
//!
//! An address comes from an object through sums, of which it is the first operand, and through
//! parameters and selects whose inputs agree. Any other use lets the object *escape*: from then on
//! a callee, or an address of unknown origin, may reach it.

use cranelift_entity::EntityRef;
use sedge_dag::module::Definition;
use sedge_dag::rebuild::Survey;
use sedge_dag::{Graph, Module, Node, Op, Promises, Role, Slot, Symbol, Type, Value};

use super::behavior;

/// How often origins are worked out with the hope that cycles keep them.
const HOPEFUL_ROUNDS: usize = 3;
const NEVER: Time = Time(u32::MAX);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Unknown,
    Slot(Slot),
    Symbol(Symbol),
    /// What the latest run of an allocating call gave as this result.
    Fresh(Value),
    /// What this argument leads to, and no other address does.
    Unaliased(Value),
    /// What this argument leads to, which was there before the function began.
    Argument(Value),
}

/// A position such that no node runs after one with a later position, unless they share a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Origin {
    object: Object,
    /// Whether anything but constants has been added.
    is_loose: bool,
}

const UNKNOWN: Origin = Origin { object: Object::Unknown, is_loose: false };

impl Origin {
    fn of(object: Object) -> Self {
        Self { object, is_loose: false }
    }

    fn either(self, other: Self) -> Self {
        let is_loose = self.is_loose || other.is_loose;
        if self.object == other.object { Self { is_loose, ..self } } else { UNKNOWN }
    }
}

/// The origins of a graph's addresses. Its memory is reused.
#[derive(Default)]
pub struct Objects {
    origins: Vec<Origin>,
    /// For each parameter, what the edges so far pass for it.
    passed: Vec<Option<Origin>>,
    /// When each object escapes: those that values name, and then the slots.
    escapes: Vec<Time>,
    /// For each block in a cycle, the first node that may follow it.
    cycle_starts: Vec<u32>,
    sums_stay: bool,
}

impl Objects {
    pub fn compute(&mut self, graph: &Graph, survey: &Survey, module: &Module) {
        self.sums_stay = graph.aliases.sums_stay_in_objects;
        self.origins.clear();
        self.origins.resize(graph.value_count(), UNKNOWN);
        self.passed.clear();
        self.passed.resize(graph.value_count(), None);
        if !(0..HOPEFUL_ROUNDS).any(|_| self.trace(graph, survey, module)) {
            self.passed.fill(Some(UNKNOWN));
            self.trace(graph, survey, module);
        }
        self.find_cycles(graph);
        self.find_escapes(graph, survey, module);
    }

    /// The object that `address` lies in.
    #[inline]
    pub fn of(&self, address: Value) -> Object {
        let Origin { object, is_loose } = self.origins[address.index()];
        if is_loose && !self.sums_stay && self.escapes_ever(object) {
            Object::Unknown
        } else {
            object
        }
    }

    /// Whether others may reach `object` at `time`.
    #[inline]
    pub fn is_visible(&self, object: Object, time: Time) -> bool {
        self.position(object).is_none_or(|position| self.escapes[position] <= time)
    }

    #[inline]
    pub fn escapes_ever(&self, object: Object) -> bool {
        self.position(object).is_none_or(|position| self.escapes[position] != NEVER)
    }

    /// Whether addresses into these objects, which are used at these times, may be equal.
    #[inline]
    pub fn may_be_same(&self, (a, a_time): (Object, Time), (b, b_time): (Object, Time)) -> bool {
        match (a, b) {
            (Object::Unknown, _) => self.is_visible(b, a_time),
            (_, Object::Unknown) => self.is_visible(a, b_time),
            (Object::Argument(_), Object::Argument(_) | Object::Symbol(_))
            | (Object::Symbol(_), Object::Argument(_)) => true,
            _ => a == b,
        }
    }

    /// The time of the node `value`. Blocks that leave the function come after all others.
    #[inline]
    pub fn time(graph: &Graph, value: Value) -> Time {
        let is_last = graph.home(value).is_some_and(|home| graph.blocks[home].edges.is_empty());
        Time(value.as_u32() | u32::from(is_last) << 31)
    }

    #[inline]
    fn position(&self, object: Object) -> Option<usize> {
        match object {
            Object::Slot(slot) => Some(self.origins.len() + slot.index()),
            Object::Fresh(value) | Object::Unaliased(value) => Some(value.index()),
            _ => None,
        }
    }

    /// Works out all origins, and says whether the edges that close cycles agree with them.
    fn trace(&mut self, graph: &Graph, survey: &Survey, module: &Module) -> bool {
        let mut is_settled = true;
        for index in 0..graph.value_count() {
            let (value, node) = (Value::new(index), &graph[Value::new(index)]);
            if node.ty == Type::ADDRESS || node.ty == Type::MANAGED {
                self.origins[index] = self.origin(graph, module, value, node);
            }
            let Some(block) = graph.home(value).filter(|_| node.op.is_terminator()) else {
                continue;
            };
            for edge in graph.edges_from(block) {
                for (&argument, param) in
                    graph.arguments(edge).iter().zip(graph.params(edge.target))
                {
                    let (origin, passed) =
                        (self.origins[argument.index()], &mut self.passed[param.index()]);
                    let merged = passed.map_or(origin, |known| known.either(origin));
                    is_settled &=
                        param > value || *passed == Some(merged) || !survey.uses.is_live(param);
                    *passed = Some(merged);
                }
            }
        }
        is_settled
    }

    #[inline]
    fn origin(&self, graph: &Graph, module: &Module, value: Value, node: &Node) -> Origin {
        let operand = |index: usize| self.origins[node.operand(index).index()];
        match node.op {
            Op::Slot => Origin::of(Object::Slot(node.slot())),
            Op::Symbol | Op::ThreadLocal => match module.symbols[node.symbol()].definition {
                Definition::Alias { .. } => UNKNOWN,
                _ => Origin::of(Object::Symbol(node.symbol())),
            },
            Op::Argument => match graph.aliases.arguments.get(node.detail as usize) {
                Some(pointee) if pointee.is_unaliased => Origin::of(Object::Unaliased(value)),
                _ => Origin::of(Object::Argument(value)),
            },
            Op::Param => self.passed[value.index()].unwrap_or(UNKNOWN),
            Op::Project => {
                let call = &graph[node.operand(0)];
                let allocates = matches!(call.op, Op::Call | Op::Invoke)
                    && node.detail == 0
                    && graph.behavior(module, call).has(Promises::ALLOCATES);
                if allocates { Origin::of(Object::Fresh(value)) } else { UNKNOWN }
            }
            Op::Add | Op::Sub => match (operand(0), operand(1).object) {
                (UNKNOWN, _) => UNKNOWN,
                (base, Object::Unknown | Object::Argument(_)) => {
                    let is_loose = base.is_loose || graph[node.operand(1)].op != Op::Const;
                    Origin { is_loose, ..base }
                }
                _ => UNKNOWN,
            },
            Op::Select => operand(1).either(operand(2)),
            Op::Freeze | Op::Reveal | Op::Manage => operand(0),
            _ => UNKNOWN,
        }
    }

    fn find_cycles(&mut self, graph: &Graph) {
        self.cycle_starts.resize(graph.blocks.len(), 0);
        let mut first = u32::MAX;
        for block in graph.blocks.keys().rev() {
            first =
                graph.edges_from(block).iter().fold(first, |it, edge| it.min(edge.target.as_u32()));
            self.cycle_starts[block.index()] = first;
        }
        for (block, data) in &graph.blocks {
            self.cycle_starts[block.index()] = match self.cycle_starts[block.index()] as usize {
                first if first < block.index() => self.cycle_starts[first],
                first if first == block.index() => data.nodes.start,
                _ => u32::MAX,
            };
        }
    }

    fn find_escapes(&mut self, graph: &Graph, survey: &Survey, module: &Module) {
        self.escapes.clear();
        self.escapes.resize(graph.value_count() + graph.slots.len(), NEVER);
        for (block, data) in &graph.blocks {
            let start = self.cycle_starts[block.index()];
            let time = |value: Value| match data.edges.is_empty() {
                true => Self::time(graph, value),
                false => Time(value.as_u32().min(start)),
            };
            let terminator = graph.terminator(block);
            for value in survey.live_nodes(graph, block).chain([terminator]) {
                for (position, &operand) in graph.operands(value).iter().enumerate() {
                    let object = self.origins[operand.index()].object;
                    if self.position(object).is_some()
                        && !self.keeps(graph, module, value, position)
                    {
                        self.escape(object, time(value));
                    }
                }
            }
            for edge in graph.edges_from(block) {
                for (&argument, param) in
                    graph.arguments(edge).iter().zip(graph.params(edge.target))
                {
                    let object = self.origins[argument.index()].object;
                    if survey.uses.is_live(param) && object != self.origins[param.index()].object {
                        self.escape(object, time(terminator));
                    }
                }
            }
        }
    }

    /// Where sums may leave their objects, an address that came from `object` before it escaped may
    /// count as of unknown origin. So the object is then taken to have escaped from the start.
    fn escape(&mut self, object: Object, time: Time) {
        if let Some(position) = self.position(object) {
            let time = if self.sums_stay { time } else { Time(0) };
            self.escapes[position] = self.escapes[position].min(time);
        }
    }

    /// Whether `user` lets no untracked copy of its operand at `position` out.
    fn keeps(&self, graph: &Graph, module: &Module, user: Value, position: usize) -> bool {
        let node = &graph[user];
        let object = |value: Value| self.origins[value.index()].object;
        match node.op {
            Op::Load | Op::Icmp | Op::Prefetch | Op::KeepAlive => true,
            Op::MemCopy | Op::MemMove | Op::MemSet | Op::MemCompare | Op::MemEqual => true,
            Op::Store | Op::AtomicRmw | Op::CompareExchange => position == 0,
            // A distance within one object says nothing of where that is.
            Op::Sub if object(node.operand(0)) == object(node.operand(1)) => true,
            Op::Add | Op::Sub | Op::Select | Op::Freeze | Op::Reveal | Op::Manage => {
                object(user) == object(node.operand(position))
            }
            Op::Call | Op::Invoke | Op::TailCall if position > 0 => {
                let role = graph.calls[node.detail as usize].signature.params[position - 1].role;
                matches!(role, Role::ByValue { .. })
                    || behavior(graph, module, node).uncaptured.contains(position - 1)
            }
            _ => false,
        }
    }
}
