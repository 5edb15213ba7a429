//! Places: the indices of the memory map. A place is a class, an object, and a position and size.

use cranelift_entity::EntityRef;
use sedge_dag::module::{Definition, Linkage};
use sedge_dag::{Base, Flags, Graph, Module, Op, Type, Value};

use super::objects::{Object, Objects, Time};

/// The size of what may reach to the end of its object.
pub const UNBOUNDED: u64 = 1 << 62;
/// How many nodes an address is taken apart through.
const MAX_STEPS: usize = 8;

/// For each value, one that is equal to it and dominates it; at first itself.
#[derive(Default)]
pub struct Leaders(Vec<Value>);

impl Leaders {
    pub fn reset(&mut self, graph: &Graph) {
        self.0.clear();
        self.0.extend(graph.values());
    }

    #[inline]
    pub fn of(&self, value: Value) -> Value {
        self.0[value.index()]
    }

    pub fn join(&mut self, value: Value, equal: Value) {
        self.0[value.index()] = self.of(equal);
    }
}

/// A multiple of a value, which may first be extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Index {
    value: Value,
    is_signed: bool,
    scale: u64,
}

const NO_INDEX: Index = Index { value: Value::NONE, is_signed: false, scale: 0 };

/// Bytes that are accessed: `size` of them at `root + index + offset`.
///
/// Positions can be compared only between points of the program that no new definition of the root
/// or the index separates.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Nothing if only the object is known.
    pub root: Option<Base>,
    pub index: Index,
    pub offset: i64,
    pub size: u64,
    pub object: Object,
    pub time: Time,
    pub class: u32,
}

impl Place {
    /// Any bytes of `object`.
    pub fn anywhere(object: Object, time: Time) -> Self {
        Self { root: None, index: NO_INDEX, offset: 0, size: UNBOUNDED, object, time, class: 0 }
    }

    /// The `size` bytes at `address`, as the node `user` sees them.
    pub fn new(
        graph: &Graph,
        objects: &Objects,
        leaders: &Leaders,
        user: Value,
        address: Value,
        size: u64,
    ) -> Self {
        let mut place = Self::anywhere(objects.of(address), Objects::time(graph, user));
        let mut root = leaders.of(address);
        for _ in 0..MAX_STEPS {
            let node = &graph[root];
            match node.op {
                Op::Add => match graph.constant(leaders.of(node.operand(1))) {
                    Some(offset) => place.offset = place.offset.wrapping_add(offset as i64),
                    None if place.index == NO_INDEX => {
                        place.set_index(graph, leaders, node.operand(1))
                    }
                    None => break,
                },
                // A managed object is the same one after it has moved.
                Op::Reveal => {}
                _ => break,
            }
            root = leaders.of(node.operand(0));
        }
        if place.object == Object::Unknown && place.index == NO_INDEX {
            place.object = objects.of(root);
        }
        let (base, offset) = match graph[root].op {
            Op::Slot | Op::Symbol => graph.base_and_offset(root),
            _ => (Base::Value(root), 0),
        };
        Self {
            root: Some(base),
            offset: place.offset.wrapping_add(offset),
            size: size.min(UNBOUNDED),
            ..place
        }
    }

    fn set_index(&mut self, graph: &Graph, leaders: &Leaders, term: Value) {
        let mut index = Index { value: leaders.of(term), is_signed: false, scale: 1 };
        for _ in 0..MAX_STEPS {
            let node = &graph[index.value];
            let is_wide = node.ty == Type::ADDRESS;
            let no_wrap = if index.is_signed { Flags::NSW } else { Flags::NUW };
            let constant = || graph.constant(leaders.of(node.operand(1)));
            match node.op {
                Op::Shl if is_wide && let Some(amount @ ..64) = constant() => {
                    index.scale <<= amount
                }
                Op::Mul if is_wide && let Some(factor) = constant() => {
                    index.scale = index.scale.wrapping_mul(factor);
                }
                Op::Add
                    if (is_wide || node.flags.contains(no_wrap))
                        && let Some(step) = constant() =>
                {
                    let step =
                        if index.is_signed { node.ty.sign_extend(step) as u64 } else { step };
                    self.offset = self.offset.wrapping_add(step.wrapping_mul(index.scale) as i64);
                }
                Op::SExt | Op::ZExt if is_wide => {
                    index.is_signed =
                        node.op == Op::SExt || graph.facts(node.operand(0)).is_non_negative();
                }
                _ => break,
            }
            index.value = leaders.of(node.operand(0));
        }
        self.index = index;
    }

    /// The `size` bytes that lie `offset` into this place.
    pub fn part(&self, offset: u64, size: u64) -> Self {
        Self { offset: self.offset.wrapping_add(offset as i64), size, ..*self }
    }

    /// The values that the position depends on.
    #[inline]
    pub fn inputs(&self) -> impl Iterator<Item = Value> + use<> {
        let root = if let Some(Base::Value(root)) = self.root { root } else { Value::NONE };
        [root, self.index.value].into_iter().filter(|value| !value.is_none())
    }

    /// How far into this place `inner` starts, if all of it lies within.
    #[inline]
    pub fn holds(&self, inner: &Self) -> Option<u64> {
        let distance = inner.offset.wrapping_sub(self.offset) as u64;
        let is_comparable =
            self.root == inner.root && self.root.is_some() && self.index == inner.index;
        let fits = || {
            self.size < UNBOUNDED && inner.size <= self.size && distance <= self.size - inner.size
        };
        (is_comparable && fits()).then_some(distance)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.size == other.size && self.holds(other).is_some()
    }

    #[inline]
    pub fn may_overlap(&self, other: &Self, graph: &Graph, objects: &Objects) -> bool {
        if self.root == other.root && self.root.is_some() {
            let distance = other.offset.wrapping_sub(self.offset) as u64;
            if self.index == other.index {
                return distance < self.size || distance.wrapping_neg() < other.size;
            }
            // Whatever the indices, the distance is known modulo the power of two in their scales.
            let scales = self.index.scale | other.index.scale;
            let mask = (scales & scales.wrapping_neg()).wrapping_sub(1);
            if distance & mask >= self.size && distance.wrapping_neg() & mask >= other.size {
                return false;
            }
        }
        objects.may_be_same((self.object, self.time), (other.object, other.time))
            && (self.class == other.class
                || graph.aliases.paths_may_overlap(self.class, other.class))
            && graph.aliases.scopes_may_overlap(self.class, other.class)
    }

    /// Whether the place can be read anywhere in the function.
    pub fn is_always_readable(&self, graph: &Graph, module: &Module) -> bool {
        let size = match self.root {
            Some(Base::Slot(slot)) => graph.slots[slot].size,
            Some(Base::Symbol(symbol)) => match &module.symbols[symbol] {
                data if data.linkage == Linkage::Weak || data.thread_local.is_some() => 0,
                data if let Definition::Variable { contents, .. } = &data.definition => {
                    contents.size
                }
                _ => 0,
            },
            Some(Base::Value(root)) if graph[root].op == Op::Argument => {
                let pointee = graph.aliases.arguments.get(graph[root].detail as usize);
                pointee.map_or(0, |pointee| pointee.readable.into())
            }
            _ => 0,
        };
        self.index == NO_INDEX && self.offset >= 0 && self.offset as u64 + self.size <= size
    }
}
