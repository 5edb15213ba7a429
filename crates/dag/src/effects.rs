//! What a node does besides computing its value, and the one test of whether two nodes may pass
//! each other.

use crate::module::{Definition, Linkage};
use crate::{Access, Graph, Module, Node, Op, Ordering, Slot, Symbol, Value};

/// Beyond the size of any object, and small enough that offsets do not wrap.
const UNBOUNDED: u64 = 1 << 62;

/// What an address is a constant distance from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Slot(Slot),
    Symbol(Symbol),
    Value(Value),
}

impl Graph {
    /// `address` as a base and a constant offset from it.
    #[inline]
    pub fn base_and_offset(&self, address: Value) -> (Base, i64) {
        let node = &self[address];
        match node.op {
            Op::Slot => (Base::Slot(node.slot()), node.bits() as i64),
            Op::Symbol => (Base::Symbol(node.symbol()), node.bits() as i64),
            Op::Add if let Some(offset) = self.constant(node.operand(1)) => {
                let base = &self[node.operand(0)];
                match base.op {
                    Op::Symbol => {
                        (Base::Symbol(base.symbol()), base.bits().wrapping_add(offset) as i64)
                    }
                    _ => (Base::Value(node.operand(0)), offset as i64),
                }
            }
            _ => (Base::Value(address), 0),
        }
    }
}

/// Bytes that a node may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// Nothing if the bytes may lie anywhere.
    base: Option<Base>,
    offset: i64,
    size: u64,
}

impl Region {
    const EVERYTHING: Self = Self { base: None, offset: 0, size: UNBOUNDED };

    fn new(graph: &Graph, module: &Module, address: Value, size: u64, access: Access) -> Self {
        let (base, offset) = graph.base_and_offset(address);
        let is_another_name = matches!(base, Base::Symbol(symbol)
            if matches!(module.symbols[symbol].definition, Definition::Alias { .. }));
        let base = (access.space() == 0 && !is_another_name).then_some(base);
        Self { base, offset, size: size.min(UNBOUNDED) }
    }

    #[inline]
    fn may_overlap(&self, other: &Self) -> bool {
        let (Some(base), Some(other_base)) = (self.base, other.base) else { return true };
        if base == other_base {
            let distance = other.offset.wrapping_sub(self.offset) as u64;
            return distance < self.size || distance.wrapping_neg() < other.size;
        }
        matches!(base, Base::Value(_)) || matches!(other_base, Base::Value(_))
    }

    /// Whether the region lies in an object that is there for as long as the function runs.
    fn is_always_mapped(&self, graph: &Graph, module: &Module) -> bool {
        let object_size = match self.base {
            Some(Base::Slot(slot)) => graph.slots[slot].size,
            Some(Base::Symbol(symbol)) => match &module.symbols[symbol] {
                data if data.linkage == Linkage::Weak => 0,
                data if let Definition::Variable { contents, .. } = &data.definition => {
                    contents.size
                }
                _ => 0,
            },
            _ => 0,
        };
        self.offset >= 0 && self.offset as u64 + self.size <= object_size
    }

    fn is_constant(&self, module: &Module) -> bool {
        matches!(self.base, Some(Base::Symbol(symbol)) if matches!(
            module.symbols[symbol].definition,
            Definition::Variable { is_constant: true, .. }
        ))
    }
}

/// What a node does besides computing its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// The changeable memory that it reads.
    pub reads: Option<Region>,
    pub writes: Option<Region>,
    /// Whether it may fault if it runs where the program would not have run it.
    pub may_trap: bool,
    /// Whether its turn can be observed: it is volatile or atomic, may not return, or changes what
    /// memory exists.
    pub is_ordered: bool,
}

impl Effects {
    /// The effects of pure arithmetic.
    pub const NONE: Self = Self { reads: None, writes: None, may_trap: false, is_ordered: false };
    /// The effects of an unknown call.
    pub const ALL: Self = Self {
        reads: Some(Region::EVERYTHING),
        writes: Some(Region::EVERYTHING),
        may_trap: true,
        is_ordered: true,
    };
    const ORDERED: Self = Self { is_ordered: true, ..Self::NONE };

    /// The effects of `value`'s node.
    #[inline]
    pub fn of(graph: &Graph, module: &Module, value: Value) -> Self {
        let node = &graph[value];
        if node.is_shareable() {
            let may_trap = node.op.is_division();
            return Self { may_trap, ..Self::NONE };
        }
        Self::of_pinned(graph, module, node)
    }

    fn of_pinned(graph: &Graph, module: &Module, node: &Node) -> Self {
        match node.op {
            Op::Load
            | Op::Store
            | Op::MemCopy
            | Op::MemMove
            | Op::MemSet
            | Op::AtomicRmw
            | Op::CompareExchange => Self::of_access(graph, module, node),
            // What a collector does counts as a write to all memory.
            Op::MemCompare | Op::MemEqual | Op::Reveal | Op::Manage => {
                Self { reads: Some(Region::EVERYTHING), may_trap: true, ..Self::NONE }
            }
            // Slots whose lifetimes are apart may share memory, so a marker counts as a write.
            Op::LifetimeStart | Op::LifetimeEnd => {
                let base = Some(Base::Slot(node.slot()));
                Self { writes: Some(Region { base, ..Region::EVERYTHING }), ..Self::ORDERED }
            }
            Op::Call | Op::Invoke if graph.calls[node.detail as usize].safepoint.is_some() => {
                Self::ALL
            }
            Op::Call | Op::Invoke | Op::TailCall if graph.calls[node.detail as usize].no_write => {
                Self { writes: None, ..Self::ALL }
            }
            // Whatever handles a failure may look at memory.
            Op::Check => Self { writes: None, ..Self::ALL },
            Op::Argument
            | Op::Param
            | Op::Project
            | Op::Prefetch
            | Op::HandlerRecord
            | Op::FrameAddress
            | Op::ReturnAddress
            | Op::ReturnAddressSlot
            | Op::Jump
            | Op::Branch
            | Op::Switch
            | Op::JumpTable
            | Op::IndirectBranch => Self::NONE,
            Op::StackSave | Op::DynamicAlloca => Self::ORDERED,
            Op::KeepAlive | Op::ReadPinned | Op::WritePinned => Self::ORDERED,
            Op::Intrinsic | Op::Target => Self::ALL,
            // Constrained floating point: only its exceptions and rounding mode need an order.
            op if !op.is_pinned() => Self::ORDERED,
            _ => Self::ALL,
        }
    }

    fn of_access(graph: &Graph, module: &Module, node: &Node) -> Self {
        let access = node.access();
        if access.ordering() > Ordering::Relaxed {
            return Self::ALL;
        }
        let size = match node.op {
            Op::Store => graph.ty(node.operand(1)).bytes().into(),
            Op::MemCopy | Op::MemMove | Op::MemSet => {
                graph.constant(node.operand(2)).unwrap_or(UNBOUNDED)
            }
            _ => node.ty.bytes().into(),
        };
        let region = |index| Region::new(graph, module, node.operand(index), size, access);
        let first = region(0);
        let is_ordered = !access.is_plain();
        let (reads, writes, may_trap) = match node.op {
            Op::Load => {
                let may_trap = !first.is_always_mapped(graph, module);
                let is_fixed = access.is_invariant() && may_trap || first.is_constant(module);
                ((!is_fixed).then_some(first), None, may_trap)
            }
            Op::Store | Op::MemSet => (None, Some(first), true),
            Op::MemCopy | Op::MemMove => (Some(region(1)), Some(first), true),
            _ => (Some(first), Some(first), true),
        };
        Self { reads, writes, may_trap, is_ordered }
    }

    /// Whether the two nodes must keep their order. An address that both use must have one value
    /// at both, as it has unless the way between them passes its definition.
    #[inline]
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let overlap = |a: &Option<Region>, b: &Option<Region>| match (a, b) {
            (Some(a), Some(b)) => a.may_overlap(b),
            _ => false,
        };
        self.is_ordered && (other.is_ordered || other.may_trap)
            || other.is_ordered && self.may_trap
            || overlap(&self.writes, &other.reads)
            || overlap(&self.reads, &other.writes)
            || overlap(&self.writes, &other.writes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::build;
    use crate::{Builder, Type};

    const PLAIN: Access = Access::aligned(1);

    fn store(b: &mut Builder, base: Value, offset: i64, access: Access) -> Value {
        let (address, zero) = (b.binary_const(Op::Add, base, offset), b.zero(Type::I32));
        b.add(Node::new(Op::Store, Type::NONE, &[address, zero]).with_detail(access.detail()))
    }

    /// Whether a load of eight bytes at `place` conflicts with what `make` makes. Places 0 and 1
    /// are arguments, and 2 and 3 are slots.
    fn conflicts(place: usize, make: impl FnOnce(&mut Builder, [Value; 4]) -> Value) -> bool {
        let module = Module::default();
        let (graph, nodes) = build(&module, &[Type::ADDRESS; 2], |b, a| {
            let places = [a[0], a[1], b.temporary(16, 8), b.temporary(16, 8)];
            [b.load(Type::I64, places[place], PLAIN), make(b, places)]
        });
        let [load, other] = nodes.map(|value| Effects::of(&graph, &module, value));
        assert_eq!(load.conflicts_with(&other), other.conflicts_with(&load));
        load.conflicts_with(&other)
    }

    #[test]
    fn offsets_from_one_base_conflict_only_where_they_overlap() {
        for (place, offset) in [0, 2].into_iter().flat_map(|p| (-6..10).map(move |o| (p, o))) {
            let found = conflicts(place, |b, places| store(b, places[place], offset, PLAIN));
            assert_eq!(found, (-3..8).contains(&offset));
        }
    }

    #[test]
    fn distinct_slots_are_apart_but_a_pointer_may_lead_anywhere() {
        assert!(!conflicts(2, |b, places| store(b, places[3], 0, PLAIN)));
        assert!(conflicts(2, |b, places| store(b, places[0], 64, PLAIN)));
        assert!(conflicts(0, |b, places| store(b, places[1], 64, PLAIN)));
        assert!(conflicts(2, |b, places| store(b, places[3], 0, PLAIN.with_space(1))));
    }

    #[test]
    fn barriers() {
        let release = PLAIN.with_ordering(Ordering::Release);
        let end = |slot| Node::new(Op::LifetimeEnd, Type::NONE, &[]).with_detail(slot);
        assert!(conflicts(2, |b, places| store(b, places[3], 0, release)));
        assert!(conflicts(2, |b, _| b.call_runtime("f", Type::NONE, &[])));
        assert!(conflicts(2, |b, _| b.add(end(0))));
        assert!(!conflicts(2, |b, _| b.add(end(1))));
        assert!(!conflicts(0, |b, places| b.load(Type::I8, places[0], PLAIN)));
    }
}
