//! Copying with the simplifications that need more than the builder has: the contents of the
//! module's constants, what is known of callees, and the freedom to drop or change an effect.

mod constants;

use cranelift_entity::EntityRef;
use sedge_dag::module::Definition;
use sedge_dag::rebuild::Copier;
use sedge_dag::{Access, Base, Block, Builder, Graph, Module, Node, Op, Type, Value};

use crate::Context;

/// How far back a load is looked for that shows an address to be readable.
const MAX_LOOKBACK: usize = 24;

/// Whether [`node`] or [`terminator`] would do more than copy `value`.
pub(crate) fn applies(context: Context<'_>, graph: &Graph, value: Value) -> bool {
    let node = &graph[value];
    match node.op {
        Op::Load if is_ordinary(node.access()) => {
            constants::find(context.module, graph, node.operand(0), node.ty).is_some()
                || choice_of_slot(graph, node.operand(0), node.ty, value.index()).is_some()
        }
        Op::Store | Op::MemCopy | Op::MemMove | Op::MemSet | Op::Check => {
            is_idle(graph, node) || scalar_of(context.module, graph, node).is_some()
        }
        Op::Icmp | Op::Sub => address_distance(context.module, graph, node).is_some(),
        Op::Invoke => never_lands(context, graph, value, node, graph),
        _ => false,
    }
}

/// Copies the old `value`, or what is better. Its block is copied only once.
#[inline]
pub(crate) fn node(copier: &mut Copier<'_, '_>, context: Context<'_>, value: Value) {
    match copier.old[value].op {
        Op::Load | Op::Store | Op::MemCopy | Op::MemMove | Op::MemSet | Op::Check => {
            access(copier, value)
        }
        Op::Icmp | Op::Sub => comparison(copier, value),
        Op::Project => projection(copier, context, value),
        _ => _ = copier.copy(value),
    }
}

fn access(copier: &mut Copier<'_, '_>, value: Value) {
    let node = copier.node(value);
    let builder = &mut *copier.builder;
    if node.op == Op::Load {
        if let Some(folded) = folded_load(builder, node.ty, node.operand(0), node.access()) {
            return copier.define(value, folded);
        }
    } else if is_idle(builder.graph, &node) {
        return;
    } else if let Some(ty) = scalar_of(builder.module, builder.graph, &node) {
        let stored = match builder.graph.constant(node.operand(1)) {
            Some(byte) if node.op == Op::MemSet => builder.int(ty, byte * (u64::MAX / 0xff)),
            _ => load(builder, ty, node.operand(1), node.access()),
        };
        return builder.store(node.operand(0), stored, node.access());
    }
    copier.add_for(value, node);
}

/// Adds a load, or what it is known to find.
pub(crate) fn load(builder: &mut Builder<'_>, ty: Type, address: Value, access: Access) -> Value {
    folded_load(builder, ty, address, access).unwrap_or_else(|| builder.load(ty, address, access))
}

fn folded_load(
    builder: &mut Builder<'_>,
    ty: Type,
    address: Value,
    access: Access,
) -> Option<Value> {
    if !is_ordinary(access) {
        return None;
    }
    if let Some(contents) = constants::find(builder.module, builder.graph, address, ty) {
        return Some(contents.make(builder, ty));
    }
    let (select, offset) = choice_of_slot(builder.graph, address, ty, builder.graph.value_count())?;
    // What was promised of the access holds only for the side that is chosen.
    let [if_true, if_false] = [1, 2].map(|side| {
        let address = builder.binary_const(Op::Add, select.operand(side), offset);
        builder.load(ty, address, Access::aligned(1))
    });
    Some(builder.select(select.operand(0), if_true, if_false))
}

/// Whether the access is neither volatile nor atomic, and is to ordinary memory.
#[inline]
pub(crate) fn is_ordinary(access: Access) -> bool {
    access.is_plain() && access.space() == 0
}

/// If `address` is an offset from a `Select` of a slot and another place that can be read just
/// before the node numbered `position`: those two. Loading from both lets the slot be promoted.
fn choice_of_slot(graph: &Graph, address: Value, ty: Type, position: usize) -> Option<(Node, i64)> {
    let (Base::Value(base), offset) = graph.base_and_offset(address) else { return None };
    let select = graph[base];
    if select.op != Op::Select || ty == Type::MANAGED {
        return None;
    }
    let is_readable = |side: Value| {
        let (base, start) = graph.base_and_offset(side);
        let start = start.wrapping_add(offset);
        if let Base::Slot(slot) = base {
            return u64::try_from(start)
                .is_ok_and(|at| at + u64::from(ty.bytes()) <= graph.slots[slot].size);
        }
        let earlier = (0..position).rev().take(MAX_LOOKBACK).map(|index| &graph[Value::new(index)]);
        earlier.take_while(|node| !node.is_effect() || node.op == Op::Store).any(|node| {
            node.op == Op::Load
                && is_ordinary(node.access())
                && node.ty.bytes() >= ty.bytes()
                && graph.base_and_offset(node.operand(0)) == (base, start)
        })
    };
    let sides = [select.operand(1), select.operand(2)];
    let has_slot = sides.iter().any(|&side| graph[side].op == Op::Slot);
    (has_slot && sides.into_iter().all(is_readable)).then_some((select, offset))
}

/// Whether a store, a copy, a fill or a check need do nothing.
fn is_idle(graph: &Graph, node: &Node) -> bool {
    match node.op {
        Op::Check => graph.constant(graph.operands_of(node)[0]) == Some(0),
        _ if !node.access().is_plain() => false,
        // A collector may look at what a managed store leaves.
        Op::Store => {
            graph[node.operand(1)].op == Op::Undef && graph.ty(node.operand(1)) != Type::MANAGED
        }
        _ => graph.constant(node.operand(2)) == Some(0),
    }
}

/// The integer whose load and store do what a copy or a fill does.
fn scalar_of(module: &Module, graph: &Graph, node: &Node) -> Option<Type> {
    let is_known = match node.op {
        Op::MemCopy | Op::MemMove => !module.runtime.has_managed_pointers,
        Op::MemSet => graph.constant(node.operand(1)).is_some(),
        _ => false,
    };
    if !is_known || !is_ordinary(node.access()) {
        return None;
    }
    let size = graph.constant(node.operand(2)).filter(|size| matches!(size, 1 | 2 | 4 | 8))?;
    Some(Type::int(size as u32 * 8))
}

fn comparison(copier: &mut Copier<'_, '_>, value: Value) {
    if copier.old.ty(copier.old[value].operand(0)) == Type::ADDRESS {
        let node = copier.node(value);
        if let Some(result) = address_distance(copier.builder.module, copier.builder.graph, &node) {
            let result = copier.builder.int(node.ty, result);
            return copier.define(value, result);
        }
    }
    copier.copy(value);
}

/// The value of an `Icmp` or a `Sub` of two constant addresses, if it is known.
fn address_distance(module: &Module, graph: &Graph, node: &Node) -> Option<u64> {
    let place = |index| {
        let (base, offset) = graph.base_and_offset(node.operand(index));
        (!matches!(base, Base::Value(_))).then_some((base, offset))
    };
    let ((a, a_offset), (b, b_offset)) = (place(0)?, place(1)?);
    if node.op == Op::Sub {
        return (a == b).then_some(a_offset.wrapping_sub(b_offset) as u64);
    }
    // The size of an object that has an address of its own. Slots that take turns may share one.
    let size = |base| match base {
        Base::Slot(slot) => graph.slots[slot].size,
        Base::Symbol(symbol) => match &module.symbols[symbol] {
            data if !data.is_exact() || data.is_mergeable => 0,
            data if let Definition::Variable { contents, .. } = &data.definition => contents.size,
            data => u64::from(matches!(data.definition, Definition::Function(_))),
        },
        Base::Value(_) => 0,
    };
    let condition = node.int_condition();
    let is_comparable = match (a, b) {
        _ if a == b => {
            let is_within = a_offset as u64 <= size(a) && b_offset as u64 <= size(a);
            let is_known = condition.is_equality() || is_within && !condition.is_signed();
            return is_known.then(|| condition.holds_for(a_offset.cmp(&b_offset)).into());
        }
        (Base::Slot(_), Base::Slot(_)) => false,
        _ => (a_offset as u64) < size(a) && (b_offset as u64) < size(b),
    };
    (is_comparable && condition.is_equality())
        .then(|| condition.holds_for(std::cmp::Ordering::Less).into())
}

/// Copies a result, unless it was defined together with its call.
fn projection(copier: &mut Copier<'_, '_>, context: Context<'_>, value: Value) {
    if copier.is_defined(value) {
        return;
    }
    let new = copier.copy(value);
    let graph = &*copier.builder.graph;
    let call = &graph[graph[new].operand(0)];
    if matches!(call.op, Op::Call | Op::Invoke)
        && let Some(inferred) = context.program.inferred(graph, call)
        && let Some(&facts) = inferred.results.get(graph[new].detail as usize)
    {
        copier.builder.assume(new, facts);
        // This marks it as changed, so that its users are simplified again.
        copier.define(value, new);
    }
}

/// Whether the old `invoke` cannot reach its landing pad, given its `node` in `graph`.
fn never_lands(
    context: Context<'_>,
    old: &Graph,
    invoke: Value,
    node: &Node,
    graph: &Graph,
) -> bool {
    context.program.inferred(graph, node).is_some_and(|inferred| inferred.no_unwind)
        && old.landing_pads[old[landing_of(old, invoke)].detail as usize].handler.is_none()
}

/// The `Landing` that `invoke` unwinds to.
pub(crate) fn landing_of(graph: &Graph, invoke: Value) -> Value {
    let pad = graph.edges_from(graph.home(invoke).unwrap_or_default())[1].target;
    let landing = graph.block_values(pad).nth(graph.params(pad).len());
    landing.expect("a landing pad opens with its landing")
}

/// The projections of the `Call`, `Invoke` or `Landing` `whole`.
pub(crate) fn results_of(graph: &Graph, whole: Value) -> impl Iterator<Item = Value> {
    let first = match graph.home(whole) {
        Some(block) if graph[whole].op == Op::Invoke => {
            let data = &graph.blocks[graph.edges_from(block)[0].target];
            data.nodes.start + data.param_count
        }
        _ => whole.as_u32() + 1,
    };
    let placed = (first..graph.value_count() as u32)
        .map(Value::from_u32)
        .filter(|&value| graph.home(value).is_some());
    placed.take_while(|&value| graph[value].op == Op::Project)
}

/// Copies the terminator of the old `block`, or what is better.
pub(crate) fn terminator(copier: &mut Copier<'_, '_>, context: Context<'_>, block: Block) {
    let (old, terminator) = (copier.old, copier.old.terminator(block));
    if old[terminator].op != Op::Invoke {
        return copier.copy_terminator(block);
    }
    let mut node = copier.node(terminator);
    let new = &mut *copier.builder.graph;
    if !never_lands(context, old, terminator, &node, new) {
        // The copy describes the call anew.
        new.calls.pop();
        return copier.copy_terminator(block);
    }
    (node.op, new.calls[node.detail as usize].no_unwind) = (Op::Call, true);
    copier.add_for(terminator, node);
    results_of(old, terminator).for_each(|result| projection(copier, context, result));
    copier.mark_exit(block);
    copier.jump(&old.edges_from(block)[0]);
}
