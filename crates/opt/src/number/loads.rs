//! The value that a place has, found by a search back through the writes before it. The search
//! passes a write only if that provably lies elsewhere, and must succeed on every path.

use sedge_dag::rebuild::Copier;
use sedge_dag::{Base, Block, Facts, Graph, Op, Promises, Type, Value};
use smallvec::SmallVec;

use super::Walk;
use super::plan::Fate;
use crate::memory::{Event, Kind, Object, Place, Step, Stop};

/// The most sources whose values meet in one load, and how far up their common dominator may be.
const MAX_SOURCES: usize = 6;
const MAX_CLIMB: usize = 64;
/// How many copies in a row a load looks through.
const MAX_COPIES: usize = 3;

/// A node after which a place has a known value: a load, store, fill or copy of bytes among which
/// the place lies at `offset`; the result of a zeroing allocation; or else the start of a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Source {
    pub node: Value,
    offset: u64,
}

type Sources = SmallVec<[Source; MAX_SOURCES]>;

/// Whether a `part` can be taken out of a `whole` value, `offset` bytes in.
fn can_extract(whole: Type, part: Type, offset: u64) -> bool {
    let is_simple = |ty: Type| {
        matches!(ty, Type::F32 | Type::F64)
            || ty.is_int() && ty.bits() <= 128 && ty.bits().is_multiple_of(8)
    };
    let is_lane =
        whole.is_vector() && whole.element() == part && offset.is_multiple_of(part.bytes().into());
    whole == part || is_simple(part) && (is_simple(whole) || is_lane)
}

/// Whether `node`, whose bytes include those of `load` at `offset`, says what that gives.
fn is_source(graph: &Graph, node: Value, load: Value, offset: u64) -> bool {
    let (source, ty) = (&graph[node], wanted_type(graph, load));
    match source.op {
        Op::Store => can_extract(graph.ty(source.operand(1)), ty, offset),
        // A load that breaks its own promises gives poison, which the later one need not.
        Op::Load => {
            let facts = graph.facts(node);
            can_extract(source.ty, ty, offset)
                && (facts.is_well_defined()
                    || facts == Facts::unknown(source.ty)
                    || facts == graph.facts(load))
        }
        Op::MemSet => match graph.constant(source.operand(1)) {
            Some(0) => true,
            byte => byte.is_some() && ty != Type::MANAGED && ty.element_bits().is_multiple_of(8),
        },
        op => op == Op::MemCopy,
    }
}

fn wanted_type(graph: &Graph, access: Value) -> Type {
    graph.ty(if graph[access].op == Op::Store { graph[access].operand(1) } else { access })
}

impl Source {
    /// The value of type `ty` at the source, which has been copied.
    pub fn read(self, copier: &mut Copier<'_, '_>, ty: Type) -> Value {
        let node = &copier.old[self.node];
        let whole = match node.op {
            Op::Load => copier.value(self.node),
            Op::Store | Op::MemSet | Op::MemCopy => copier.value(node.operand(1)),
            Op::Project => return copier.builder.zero(ty),
            _ => return copier.builder.undef(ty),
        };
        let builder = &mut *copier.builder;
        let from = builder.ty(whole);
        match node.op {
            Op::MemCopy => {
                let address = builder.binary_const(Op::Add, whole, self.offset as i64);
                builder.load(
                    ty,
                    address,
                    node.access().at_offset(self.offset).with_call_forbidden(false),
                )
            }
            Op::MemSet => match builder.graph.constant(whole).unwrap_or(0) * (u64::MAX / 0xff) {
                0 => builder.zero(ty),
                word => {
                    let bits = builder.wide_int(ty.as_int(), &[], word);
                    builder.convert(Op::Bitcast, ty, bits)
                }
            },
            _ if from == ty => whole,
            _ if from.is_vector() => builder.extract(whole, self.offset as u32 / ty.bytes()),
            _ => {
                let bits = builder.convert(Op::Bitcast, from.as_int(), whole);
                let bits = builder.binary_const(Op::LShr, bits, 8 * self.offset as i64);
                let bits = builder.convert(Op::Trunc, ty.as_int(), bits);
                builder.convert(Op::Bitcast, ty, bits)
            }
        }
    }

    /// The value that the source loads or stores, if it has the type `ty`.
    fn whole(self, graph: &Graph, ty: Type) -> Option<Value> {
        let value = match graph[self.node].op {
            Op::Load => self.node,
            Op::Store => graph[self.node].operand(1),
            _ => return None,
        };
        (graph.ty(value) == ty).then_some(value)
    }

    fn is_defined(self, graph: &Graph) -> bool {
        graph[self.node].op.has_access() || graph[self.node].op == Op::Project
    }

    fn is_zero(self, graph: &Graph) -> bool {
        let node = &graph[self.node];
        node.op == Op::Project
            || node.op == Op::MemSet && graph.constant(node.operand(1)) == Some(0)
    }
}

impl Walk<'_> {
    pub(super) fn visit_load(&mut self, index: usize) {
        let (graph, Event { node: load, place, is_plain, .. }) =
            (self.graph, self.state.memory.events[index]);
        if !is_plain {
            return self.excuse(load, || "kept a load: it is volatile or atomic".into());
        }
        let mut sources = match self.sources(index, &place, load) {
            Ok(sources) => sources,
            Err(Stop::At(write)) => {
                return self.excuse(load, || {
                    format!("kept a load: {} may change it", self.describe(write))
                });
            }
            Err(Stop::Budget) => {
                return self
                    .excuse(load, || "kept a load: the search for its value grew too long".into());
            }
            Err(Stop::End) => {
                return self.excuse(load, || "kept a load: on some path it is the first".into());
            }
        };
        if let [source] = &mut sources[..] {
            *source = self.look_through_copies(*source, &place, load);
        }
        let is_copy = |source: &Source| graph[source.node].op == Op::MemCopy;
        match sources[..] {
            [source] if let Some(value) = source.whole(graph, graph.ty(load)) => {
                self.join(load, value)
            }
            [source] if !is_copy(&source) => {
                self.state.plan.set(load, Fate::Forwarded(source));
                if source.is_zero(graph) && graph.ty(load).is_word() {
                    self.state.conditions.assume_number(load, 0);
                }
            }
            [source]
                if self.pays_to_load_before(source.node, load, &place)
                    && self.merge(load, &sources) => {}
            [_, _, ..] if !sources.iter().any(is_copy) && self.merge(load, &sources) => {}
            _ => {
                return self
                    .excuse(load, || "kept a load: it costs less than keeping its value".into());
            }
        }
        self.context.remark(graph, load, || match sources[..] {
            [only] if !only.is_defined(graph) => {
                "removed a load: nothing has been stored there".into()
            }
            [only] => {
                format!("removed a load: its value is known from {}", self.describe(only.node))
            }
            _ => "removed a load: its value is known on every path".into(),
        });
    }

    /// Drops a store of what is there already.
    pub(super) fn visit_store(&mut self, index: usize) {
        let (graph, Event { node: store, place, is_plain, .. }) =
            (self.graph, self.state.memory.events[index]);
        let value = self.state.memory.leaders.of(graph[store].operand(1));
        let is_zero = graph.constant(value) == Some(0);
        let is_reloaded = graph[value].op == Op::Load && {
            let load = &self.state.memory.events[self.state.memory.first_event(value)];
            load.place.is_same(&place) && (load.place.class == place.class || load.place.class == 0)
        };
        if is_plain
            && (is_reloaded || is_zero && self.zeroed(&place).is_some())
            && let Ok([source]) = self.sources(index, &place, store).as_deref()
            && (source.whole(graph, graph.ty(value)) == Some(value) && is_reloaded
                || is_zero && source.is_zero(graph))
        {
            self.context
                .remark(graph, store, || "removed a store: the value is there already".into());
            self.state.plan.set(store, Fate::Dropped);
        }
    }

    /// Lets a copy of a slot that is itself a copy read from the original, so that the slot may go.
    pub(super) fn visit_copy(&mut self, index: usize) {
        let (graph, cfg, state) = (self.graph, self.survey.cfg(), &mut *self.state);
        let (memory, Event { node: copy, place, is_plain, .. }) =
            (&state.memory, state.memory.events[index]);
        if !is_plain || !matches!(place.object, Object::Slot(_)) {
            return;
        }
        let (inputs, mut found) = (SmallVec::<[Value; 2]>::from_iter(place.inputs()), None);
        let outcome = state.search.backward(graph, cfg, memory, index, &inputs, false, |event| {
            let is_copy =
                event.kind == Kind::Write && event.is_plain && graph[event.node].op == Op::MemCopy;
            match event.place.holds(&place) {
                Some(offset) if is_copy && found.replace((event.node, offset)).is_none() => {
                    Step::Found
                }
                _ if memory.may_write(graph, event, &place) => Step::Blocked,
                _ => Step::Pass,
            }
        });
        let (Ok(_), Some((earlier, offset))) = (outcome, found) else { return };
        if state.plan.fate(earlier).is_some() {
            return;
        }
        let read = &memory.events[memory.first_event(earlier)];
        let original = Place { class: 0, ..read.place.part(offset, place.size) };
        let outcome = state.search.backward(graph, cfg, memory, index, &[], false, |event| {
            match event.node {
                node if node == earlier => Step::Found,
                _ if memory.may_write(graph, event, &original) => Step::Blocked,
                _ => Step::Pass,
            }
        });
        let may_overlap = graph[copy].op == Op::MemMove
            || memory.may_write(graph, &memory.events[index + 1], &original);
        // In a cycle, a copy that overlaps the original would change it for the next round.
        let is_straight = graph.home(earlier) == graph.home(copy);
        if outcome.is_ok() && (!may_overlap || is_straight) && !self.has_moving_objects() {
            self.state.plan.set(copy, Fate::Recopied { earlier, offset, may_overlap });
        }
    }

    /// Whether an address may go stale by being kept.
    fn has_moving_objects(&self) -> bool {
        self.context.module.runtime.has_managed_pointers
    }

    /// The result of the allocation that made `place`, if that filled it with zeros.
    fn zeroed(&self, place: &Place) -> Option<Value> {
        let Object::Fresh(result) = place.object else { return None };
        let call = &self.graph[self.graph[result].operand(0)];
        self.graph.behavior(self.context.module, call).has(Promises::ZEROED).then_some(result)
    }

    /// The sources of what `place` holds, for `access`, just before the event at `index`.
    fn sources(&mut self, index: usize, place: &Place, access: Value) -> Result<Sources, Stop> {
        let (graph, zeroed) = (self.graph, self.zeroed(place));
        let inputs = SmallVec::<[Value; 2]>::from_iter(place.inputs());
        let top = match place.root {
            _ if inputs.len() == 1 && zeroed == Some(inputs[0]) => zeroed,
            Some(Base::Slot(_)) if inputs.is_empty() => Some(graph.terminator(Block::ENTRY)),
            _ => None,
        };
        match (self.search(index, place, access, &inputs, top), zeroed) {
            (Err(Stop::End), Some(result)) => {
                let anywhere =
                    Place { class: place.class, ..Place::anywhere(place.object, place.time) };
                self.search(index, &anywhere, access, &[result], zeroed)
            }
            (outcome, _) => outcome,
        }
    }

    /// The same for paths that end at `inputs`, where `top` is the source, if there is one.
    fn search(
        &mut self,
        index: usize,
        place: &Place,
        access: Value,
        inputs: &[Value],
        top: Option<Value>,
    ) -> Result<Sources, Stop> {
        let (graph, state) = (self.graph, &mut *self.state);
        let (memory, own) = (&state.memory, &state.memory.events[index]);
        let (mut sources, mut has_passed_write, mut are_fixed) = (Sources::new(), None, true);
        let visit = |event: &Event| {
            let offset = match event.kind {
                Kind::Read if graph[event.node].op != Op::Load => return Step::Pass,
                Kind::Read | Kind::Write if event.is_plain => event
                    .place
                    .holds(place)
                    .filter(|&offset| is_source(graph, event.node, access, offset)),
                Kind::Lifetime if event.place.object != place.object => return Step::Pass,
                Kind::Lifetime => Some(0),
                _ => None,
            };
            match offset {
                Some(_) if sources.len() == MAX_SOURCES => Step::Blocked,
                Some(offset) => {
                    sources.push(Source { node: event.node, offset });
                    are_fixed &= event.is_fixed;
                    Step::Found
                }
                None if !memory.may_write(graph, event, place) => Step::Pass,
                None if own.is_fixed => {
                    has_passed_write = Some(event.node);
                    Step::Pass
                }
                None => Step::Blocked,
            }
        };
        let reaches_top = state.search.backward(
            graph,
            self.survey.cfg(),
            memory,
            index,
            inputs,
            top.is_some(),
            visit,
        )?;
        sources.extend(top.filter(|_| reaches_top).map(|node| Source { node, offset: 0 }));
        // What never changes was still written once, so only a read of it counts beyond a write.
        match has_passed_write {
            Some(write) if !are_fixed || reaches_top => Err(Stop::At(write)),
            _ => Ok(sources),
        }
    }

    /// The source of the original, where `first` is a copy and that has just one.
    fn look_through_copies(&mut self, first: Source, place: &Place, load: Value) -> Source {
        let mut source = first;
        for _ in 0..MAX_COPIES {
            if self.graph[source.node].op != Op::MemCopy {
                break;
            }
            let read = self.state.memory.first_event(source.node);
            let original = self.state.memory.events[read].place.part(source.offset, place.size);
            match self.sources(read, &original, load).as_deref() {
                Ok(&[earlier]) => source = earlier,
                _ => break,
            }
        }
        if self.graph[source.node].op == Op::MemCopy { first } else { source }
    }

    /// Whether `load` had better read the original when `copy` does: then it may fold, or the copy
    /// may be left with no reader.
    fn pays_to_load_before(&self, copy: Value, load: Value, place: &Place) -> bool {
        let read = &self.state.memory.events[self.state.memory.first_event(copy)];
        let is_constant = read.is_fixed && matches!(read.place.root, Some(Base::Symbol(_)));
        let is_near = self.graph.home(copy) == self.graph.home(load)
            && !self.state.memory.objects.escapes_ever(place.object);
        (is_constant || is_near) && self.state.plan.fate(copy).is_none()
    }

    /// Makes `load` read a variable that each of `sources` writes, unless they lie too far apart.
    fn merge(&mut self, load: Value, sources: &[Source]) -> bool {
        let (graph, survey, plan) = (self.graph, self.survey, &mut self.state.plan);
        let home = |value| graph.home(value).unwrap_or(Block::ENTRY);
        let dominators = std::iter::successors(Some(home(load)), |&it| {
            Some(survey.cfg().immediate_dominator(it))
        });
        let covers =
            |&block: &Block| sources.iter().all(|it| survey.cfg().dominates(block, home(it.node)));
        let Some(scope) = dominators.take(MAX_CLIMB).find(covers) else { return false };
        let variable = plan.placement.declare(graph.ty(load));
        // What is undefined needs no write. One that is only noted keeps parameters within `scope`.
        let is_defined = |source: &&Source| source.is_defined(graph);
        let mut accesses: SmallVec<[Value; 8]> =
            sources.iter().filter(is_defined).map(|it| it.node).collect();
        accesses.push(load);
        accesses.sort_unstable_by_key(|&node| (survey.turn(home(node)), node));
        plan.placement.note_write(survey, variable, scope);
        for node in accesses {
            match node == load {
                true => plan.placement.note_read(survey, variable, home(node)),
                false => plan.placement.note_write(survey, variable, home(node)),
            }
        }
        plan.writes.extend(sources.iter().filter(is_defined).map(|&source| (source, variable)));
        plan.set(load, Fate::Merged(variable));
        true
    }
}
