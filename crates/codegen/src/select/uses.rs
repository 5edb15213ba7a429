//! What selection knows of each value, and the backward pass that counts its uses beforehand.

use cranelift_entity::EntityRef;
use sedge_dag::{Flags, Graph, Op, Value};

use crate::mir::Reg;

#[derive(Clone, Copy)]
pub(super) struct ValueState {
    /// The value's register, once a use has asked for it.
    pub reg: Reg,
    /// How many operands of live nodes, and arguments of edges, name the value.
    pub uses: u32,
    /// How many effects the function has from this node on. Terminators count, so two nodes with
    /// the same number are in one block, with no effect from the first up to the second.
    pub later_effects: u32,
    /// A later node whose result this node's instruction is to make too.
    pub twin: Value,
    /// Whether the node is to be selected.
    pub needs_code: bool,
    /// Whether some use is neither the address of an access nor a part of one.
    pub escapes_addresses: bool,
    /// For a parameter, whether every argument leaves zeros above it in its register.
    pub is_extended: bool,
    /// For a load, the width of its widest scalar sign extension, or zero.
    pub signed_width: u8,
}

impl ValueState {
    const UNUSED: Self = Self {
        reg: Reg::NONE,
        uses: 0,
        later_effects: 0,
        twin: Value::NONE,
        needs_code: false,
        escapes_addresses: false,
        is_extended: false,
        signed_width: 0,
    };
}

/// Starts the state of each value of `graph`. Uses by dead nodes do not count.
pub(super) fn count(graph: &Graph, values: &mut Vec<ValueState>) {
    values.clear();
    values.resize(graph.value_count(), ValueState::UNUSED);
    for edge in &graph.edges {
        for argument in graph.arguments(edge) {
            values[argument.index()].uses += 1;
            values[argument.index()].escapes_addresses = true;
        }
    }
    let mut later_effects = 0;
    for value in (0..graph.value_count()).rev().map(Value::new) {
        let (node, state) = (&graph[value], &mut values[value.index()]);
        let is_effect = node.is_effect();
        later_effects += u32::from(is_effect);
        state.later_effects = later_effects;
        state.needs_code = is_effect;
        if !is_effect && state.uses == 0 {
            continue;
        }
        let address_parts = match node.op {
            Op::Load | Op::Store | Op::Prefetch => 1,
            _ if state.escapes_addresses => 0,
            Op::Add | Op::Shl => 2,
            Op::Or if node.flags.contains(Flags::DISJOINT) => 2,
            _ => 0,
        };
        if node.op == Op::SExt && node.ty.is_word() && graph[node.operand(0)].op == Op::Load {
            let width = &mut values[node.operand(0).index()].signed_width;
            *width = (*width).max(node.ty.bits() as u8);
        }
        for (position, operand) in graph.operands_of(node).iter().enumerate() {
            let state = &mut values[operand.index()];
            state.uses += 1;
            state.escapes_addresses |= position >= address_parts;
        }
    }
}
