//! What a function does to memory, as a list of events for each block.
//!
//! Memory is a map from [`Place`]s to values, and each event that writes makes a new map from the
//! one before. The passes search these lists, backward for the value that a place has and forward
//! for whether it is wanted, and ask of each event that they pass whether it may write or read it.

mod objects;
mod place;
mod search;

use std::ops::Range;

use cranelift_entity::EntityRef;
pub use objects::Object;
use objects::Objects;
use place::UNBOUNDED;
pub use place::{Leaders, Place};
pub use search::{Search, Step, Stop};
use sedge_dag::module::Definition;
use sedge_dag::rebuild::Survey;
use sedge_dag::{
    Behavior, Block, Effects, Graph, Intrinsic, Module, Node, Op, Ordering, Promises, Role, Span,
    Value, library,
};

use crate::fold::is_ordinary;

/// The size of `errno`.
const ERRNO_BYTES: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    /// A slot begins or ends, and holds nothing.
    Lifetime,
    Call(Behavior),
    /// May leave the function, and whoever takes over may look at all that is visible.
    Check,
    /// May read and write all that is visible, and need not return.
    Barrier,
}

/// Something that a node does to memory. A copy reads and then writes, and so has two events.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub node: Value,
    pub kind: Kind,
    /// For the first three kinds, the bytes; for the others, only the time counts.
    pub place: Place,
    /// Whether the access may be dropped, moved or seen through.
    pub is_plain: bool,
    /// Whether nothing writes the bytes that are read, once they can be read.
    pub is_fixed: bool,
}

impl Event {
    #[inline]
    pub fn may_write_anything(&self) -> bool {
        match self.kind {
            Kind::Read | Kind::Check => false,
            Kind::Call(behavior) => !behavior.has(Promises::NO_WRITE),
            _ => true,
        }
    }

    /// Whether what comes next may not run.
    #[inline]
    pub fn may_leave(&self) -> bool {
        match self.kind {
            Kind::Call(behavior) => !behavior.always_returns(),
            Kind::Check | Kind::Barrier => true,
            _ => !self.is_plain,
        }
    }
}

/// The events of a graph. Its memory is reused.
#[derive(Default)]
pub struct Memory {
    pub objects: Objects,
    pub leaders: Leaders,
    pub events: Vec<Event>,
    spans: Vec<Span>,
}

/// What is known of the call `node`, as far as the middle end may use it.
pub fn behavior(graph: &Graph, module: &Module, node: &Node) -> Behavior {
    let (call, callee) = (&graph.calls[node.detail as usize], &graph[graph.operands_of(node)[0]]);
    if call.safepoint.is_some() || call.is_raise || call.returns_twice {
        return Behavior::UNKNOWN;
    }
    let mut behavior = graph.behavior(module, node);
    if callee.op == Op::Runtime && call.no_write {
        let name = graph.runtime_names[callee.detail as usize].as_bytes();
        behavior =
            library::describe(name, &call.signature).map_or(behavior, |it| it.both(behavior));
    }
    if call.no_return {
        behavior.promises.remove(Promises::ENDS);
    }
    // The caller reads what it passes by value.
    for (position, param) in call.signature.params.iter().enumerate() {
        if matches!(param.role, Role::ByValue { .. }) {
            behavior.promises.remove(Promises::NO_READ_ARGUMENTS);
            behavior.unread.0 &= !(1 << position.min(15));
        }
    }
    behavior
}

/// Whether a collector may run during `call`.
pub fn is_safepoint(graph: &Graph, call: Value) -> bool {
    graph.calls[graph[call].detail as usize].safepoint.is_some()
}

/// Whether control may come back to a node by an edge that `graph` does not have.
pub fn returns_twice(graph: &Graph) -> bool {
    graph.calls.iter().any(|call| call.returns_twice) || keeps_variables(graph)
}

/// Whether its variables must then have their latest values, which C's `setjmp` does not promise.
pub fn keeps_variables(graph: &Graph) -> bool {
    graph.values().any(|value| Intrinsic::returns_twice(&graph[value]))
}

impl Memory {
    pub fn compute(&mut self, graph: &Graph, survey: &Survey, module: &Module) {
        self.objects.compute(graph, survey, module);
        self.leaders.reset(graph);
        self.events.clear();
        self.spans.clear();
        for block in graph.blocks.keys() {
            let start = self.events.len() as u32;
            for value in survey.live_nodes(graph, block).chain([graph.terminator(block)]) {
                if !graph[value].is_shareable() {
                    self.add_events(graph, module, value);
                }
            }
            self.spans.push(Span { start, end: self.events.len() as u32 });
        }
    }

    /// The indices of the events of `block`.
    #[inline]
    pub fn span(&self, block: Block) -> Range<usize> {
        self.spans[block.index()].range()
    }

    /// The index of the first event of `node`.
    pub fn first_event(&self, node: Value) -> usize {
        self.events.partition_point(|event| event.node < node)
    }

    fn add_events(&mut self, graph: &Graph, module: &Module, value: Value) {
        let node = &graph[value];
        let mut add = |kind, object| {
            let place = Place::anywhere(object, Objects::time(graph, value));
            self.events.push(Event { node: value, kind, place, is_plain: true, is_fixed: false });
        };
        let accesses: &[Kind] = match node.op {
            Op::Load => &[Kind::Read],
            Op::Store | Op::MemSet => &[Kind::Write],
            Op::MemCopy | Op::MemMove | Op::AtomicRmw | Op::CompareExchange => {
                &[Kind::Read, Kind::Write]
            }
            Op::MemCompare | Op::MemEqual => &[Kind::Read, Kind::Read],
            Op::LifetimeStart | Op::LifetimeEnd => {
                return add(Kind::Lifetime, Object::Slot(node.slot()));
            }
            Op::Call | Op::Invoke | Op::TailCall => {
                return add(Kind::Call(behavior(graph, module, node)), Object::Unknown);
            }
            Op::Check => return add(Kind::Check, Object::Unknown),
            Op::Project | Op::Return | Op::Unreachable | Op::Branch | Op::Jump => return,
            _ if Effects::of(graph, module, value).writes.is_none() => return,
            _ => return add(Kind::Barrier, Object::Unknown),
        };
        let access = node.access();
        if access.ordering() > Ordering::Relaxed {
            add(Kind::Barrier, Object::Unknown);
        }
        for (position, &kind) in accesses.iter().enumerate() {
            let place = self.place(graph, value, position);
            let is_fixed = kind == Kind::Read && is_fixed(graph, module, node, place.object);
            let is_plain = is_ordinary(access);
            self.events.push(Event { node: value, kind, place, is_plain, is_fixed });
        }
    }

    /// The place of the event at `position` among the reads and writes of the node `value`.
    fn place(&self, graph: &Graph, value: Value, position: usize) -> Place {
        let (node, operands) = (&graph[value], graph.operands(value));
        let (address, size) = match node.op {
            Op::Store => (operands[0], graph.ty(operands[1]).bytes().into()),
            Op::Load | Op::AtomicRmw | Op::CompareExchange => (operands[0], node.ty.bytes().into()),
            op => {
                let length = graph.constant(self.leaders.of(operands[2]));
                (
                    operands[if op == Op::MemSet { 0 } else { 1 - position }],
                    length.unwrap_or(UNBOUNDED),
                )
            }
        };
        let place = Place::new(graph, &self.objects, &self.leaders, value, address, size);
        match node.access().space() {
            0 => Place { class: node.access().alias_class(), ..place },
            // The same number means another place there.
            _ if self.objects.escapes_ever(place.object) => {
                Place::anywhere(Object::Unknown, place.time)
            }
            _ => Place::anywhere(place.object, place.time),
        }
    }

    /// Works out the place of an event again, once more values are known to be equal.
    pub fn refresh(&mut self, graph: &Graph, index: usize) {
        let Event { node, kind, is_plain, .. } = self.events[index];
        if is_plain && matches!(kind, Kind::Read | Kind::Write) {
            let position = usize::from(index > 0 && self.events[index - 1].node == node);
            self.events[index].place = self.place(graph, node, position);
        }
    }

    /// Whether `event` may change what `place` holds.
    #[inline]
    pub fn may_write(&self, graph: &Graph, event: &Event, place: &Place) -> bool {
        match event.kind {
            Kind::Read | Kind::Check => false,
            Kind::Write | Kind::Lifetime => event.place.may_overlap(place, graph, &self.objects),
            Kind::Barrier => self.objects.is_visible(place.object, event.place.time),
            Kind::Call(behavior) => {
                let may_be_errno = (place.size <= ERRNO_BYTES || place.size == UNBOUNDED)
                    && matches!(
                        place.object,
                        Object::Unknown | Object::Argument(_) | Object::Symbol(_)
                    );
                !behavior.has(Promises::NO_WRITE_OTHER)
                    && self.objects.is_visible(place.object, event.place.time)
                    || !behavior.has(Promises::NO_WRITE_ERRNO) && may_be_errno
                    || !behavior.has(Promises::NO_WRITE_ARGUMENTS)
                        && self.is_passed(graph, event, place, |it| behavior.unwritten.contains(it))
            }
        }
    }

    /// Whether `event` may look at what `place` holds.
    #[inline]
    pub fn may_read(&self, graph: &Graph, event: &Event, place: &Place) -> bool {
        match event.kind {
            Kind::Write | Kind::Lifetime => false,
            Kind::Read => event.place.may_overlap(place, graph, &self.objects),
            Kind::Check | Kind::Barrier => self.objects.is_visible(place.object, event.place.time),
            // A collector looks into objects that the program has shown to no one.
            Kind::Call(_)
                if matches!(place.object, Object::Fresh(_)) && is_safepoint(graph, event.node) =>
            {
                true
            }
            Kind::Call(behavior) => {
                !behavior.has(Promises::NO_READ_OTHER)
                    && self.objects.is_visible(place.object, event.place.time)
                    || !behavior.has(Promises::NO_READ_ARGUMENTS)
                        && self.is_passed(graph, event, place, |it| behavior.unread.contains(it))
            }
        }
    }

    /// Whether `event` may read `place`, or may leave the function while `place` lives on.
    #[inline]
    pub fn may_observe(&self, graph: &Graph, event: &Event, place: &Place) -> bool {
        self.may_read(graph, event, place)
            || event.may_leave() && !self.dies_with_frame(place.object)
    }

    /// Whether nothing can read `object` once the function has ended.
    pub fn dies_with_frame(&self, object: Object) -> bool {
        match object {
            Object::Slot(_) => true,
            Object::Fresh(_) => !self.objects.escapes_ever(object),
            _ => false,
        }
    }

    /// Whether `event` may change the outcome of `call`, which writes nothing.
    pub fn may_disturb(&self, graph: &Graph, event: &Event, call: &Event) -> bool {
        match event.kind {
            Kind::Write | Kind::Lifetime => {
                !event.is_plain || self.may_read(graph, call, &event.place)
            }
            _ => event.may_write_anything(),
        }
    }

    /// Whether the call `event` has an argument that may lead to `place`, and is not exempt.
    fn is_passed(
        &self,
        graph: &Graph,
        event: &Event,
        place: &Place,
        is_exempt: impl Fn(usize) -> bool,
    ) -> bool {
        let arguments = &graph.operands(event.node)[1..];
        arguments.len() > 64
            || arguments.iter().enumerate().any(|(position, &argument)| {
                let passed = (self.objects.of(argument), event.place.time);
                !is_exempt(position) && self.objects.may_be_same(passed, (place.object, place.time))
            })
    }
}

/// Whether the bytes of `object` that `node` reads never change.
fn is_fixed(graph: &Graph, module: &Module, node: &Node, object: Object) -> bool {
    match object {
        Object::Slot(_) => false,
        Object::Symbol(symbol) => {
            matches!(
                module.symbols[symbol].definition,
                Definition::Variable { is_constant: true, .. }
            )
        }
        Object::Unaliased(argument)
            if graph.aliases.arguments[graph[argument].detail as usize].is_read_only =>
        {
            true
        }
        _ => node.access().is_invariant(),
    }
}
