//! Instruction selection: the walk that turns a legalized graph into machine IR.
//!
//! The walk runs backwards over the whole function, so every use of a value is seen before its
//! node. A node is selected only if it is an effect or some use has asked for its register; one
//! that all its users folded costs nothing. Machine blocks are the graph's blocks, one to one.

mod address;
mod context;
mod extension;
mod forwarding;
mod moves;
mod uses;

use std::ops::DerefMut;

pub use address::{Address, anchor_of, incoming, is_sum};
pub use context::Context;
use cranelift_entity::EntityRef;
pub use moves::{Moves, moved_bytes};
use sedge_dag::flow::Flow;
use sedge_dag::{Block, Graph, Module, Op, Result, Span, Symbol, Type, Value};

use crate::abi::set_of;
use crate::mir::{self, Reg};
use uses::ValueState;

/// A target that can select instructions.
pub trait Select: mir::Machine {
    /// Makes the target's [`Selector`] for one function, and hands it to [`walk`].
    fn select<'a>(&'a self, context: Context<'a>) -> Result<()>;

    /// Improves neighbouring instructions, once registers and layout are settled.
    fn peephole(&self, function: &mut mir::Function);
}

/// A target's selection of one function. Each method emits its instructions in forward order.
/// It is a [`Context`] with more to it, so shared code can be written as methods of further traits.
pub trait Selector<'a>: DerefMut<Target = Context<'a>> + Sized {
    /// The register that holds `value`, which obliges its node to write it.
    fn reg(&mut self, value: Value) -> Reg;

    /// The register that `value`'s own node, or the edges to its block, must write.
    fn result(&mut self, value: Value) -> Reg;

    /// Emits the instructions of a node that is no parameter, argument or projection.
    fn select_node(&mut self, value: Value) -> Result<()>;

    /// Emits what opens `block`: the copies of the function's arguments, or of the results of the
    /// terminator that leads here.
    fn open_block(&mut self, block: Block) -> Result<()>;
}

/// Makes a target's selector, which has its [`Context`] in the field `cx`, stand for that.
#[macro_export]
macro_rules! derefs_to_context {
    ($selector:ident) => {
        impl<'a> std::ops::Deref for $selector<'a> {
            type Target = $crate::select::Context<'a>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                &self.cx
            }
        }

        impl std::ops::DerefMut for $selector<'_> {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.cx
            }
        }
    };
}

/// The memory that selection reuses from one function to the next.
#[derive(Default)]
pub struct Selection {
    values: Vec<ValueState>,
    uppers: Vec<crate::risc::Upper>,
    forwarding: forwarding::Forwarding,
}

impl Selection {
    /// Fills `mir` with the instructions of `graph`, the legalized body of `function`.
    pub fn run(
        &mut self,
        module: &Module,
        function: Symbol,
        graph: &Graph,
        flow: &Flow,
        target: &dyn Select,
        mir: &mut mir::Function,
    ) -> Result<()> {
        uses::count(graph, &mut self.values);
        copy_outline(graph, flow, mir);
        mir.tracking.is_on = !graph.source.scopes.is_empty();
        target.select(Context::new(
            module,
            function,
            graph,
            flow,
            mir,
            (&mut self.values, &mut self.uppers),
        ))?;
        if mir.tracking.is_on {
            mir.adopt_notes(graph, |value| self.values[value.index()].reg);
        }
        if !graph.managed.is_empty() {
            self.mark_roots(graph, mir);
            self.forwarding.join_roots(mir);
        }
        if !module.runtime.pinned.is_empty() {
            for pinned in forwarding::mentioned(mir, set_of(&module.runtime.pinned)).iter() {
                self.forwarding.use_pinned(mir, target.inst_infos(), pinned);
            }
        }
        Ok(())
    }

    /// Marks the registers of managed pointers, but for constant ones, which never move.
    fn mark_roots(&self, graph: &Graph, mir: &mut mir::Function) {
        for &value in &graph.managed {
            let (node, reg) = (&graph[value], self.values[value.index()].reg);
            let source = if node.op == Op::Manage { node.operand(0) } else { value };
            if reg.is_virtual() && graph.home(source).is_some() {
                mir.virtual_regs[reg.virtual_index()].is_root = true;
            }
        }
    }
}

/// Gives `mir` the graph's slots, blocks and edges, with no instructions or registers yet.
fn copy_outline(graph: &Graph, flow: &Flow, mir: &mut mir::Function) {
    mir.clear();
    mir.runtime_names.extend_from_slice(&graph.runtime_names);
    for &slot in graph.slots.values() {
        mir.slots.push(slot);
    }
    for (block, data) in &graph.blocks {
        mir.blocks.push(mir::BlockData {
            edges: data.edges,
            frequency: flow.frequency(block),
            label: data.label,
            ..mir::BlockData::default()
        });
    }
    mir.edges.extend(graph.edges.iter().enumerate().map(|(index, edge)| mir::Edge {
        target: edge.target,
        arguments: Span::default(),
        probability: flow.probability(index),
    }));
    for block in graph.blocks.keys() {
        let fixed_edges = match graph[graph.terminator(block)].op {
            Op::IndirectBranch => graph.edges_from(block),
            Op::Invoke => &graph.edges_from(block)[1..],
            _ => &[],
        };
        for edge in fixed_edges {
            mir.blocks[edge.target].has_fixed_entry = true;
        }
    }
}

/// Selects every block of the function, last first.
pub fn walk<'a>(selector: &mut impl Selector<'a>) -> Result<()> {
    let graph = selector.graph;
    for block in graph.blocks.keys().rev() {
        select_block(selector, graph, block)?;
    }
    selector.widen_arguments();
    Ok(())
}

/// Each node's instructions are reversed as they are made, and then the whole block's.
fn select_block<'a>(selector: &mut impl Selector<'a>, graph: &Graph, block: Block) -> Result<()> {
    let block_start = selector.mir.insts.len();
    let nodes = graph.blocks[block].nodes;

    let terminator = graph.terminator(block);
    selector.begin(block, terminator);
    pass_arguments(selector, graph, block);
    selector.select_node(terminator)?;
    selector.mir.insts[block_start..].reverse();

    for value in (nodes.start as usize..terminator.index()).rev().map(Value::new) {
        if selector.needs_code(value) {
            let start = selector.begin(block, value);
            selector.select_node(value)?;
            selector.mir.insts[start..].reverse();
        }
    }

    let start = selector.begin(block, Value::from_u32(nodes.start));
    selector.open_block(block)?;
    let first_param = selector.mir.reg_pool.len() as u32;
    for param in graph.params(block) {
        let reg = selector.result(param);
        selector.mir.reg_pool.push(reg);
    }

    let mir = &mut *selector.mir;
    mir.insts[start..].reverse();
    mir.insts[block_start..].reverse();
    mir.blocks[block].insts = Span { start: block_start as u32, end: mir.insts.len() as u32 };
    mir.blocks[block].params = Span { start: first_param, end: mir.reg_pool.len() as u32 };
    Ok(())
}

fn pass_arguments<'a>(selector: &mut impl Selector<'a>, graph: &Graph, block: Block) {
    for index in graph.blocks[block].edges.range() {
        let start = selector.mir.reg_pool.len() as u32;
        for &argument in graph.arguments(&graph.edges[index]) {
            // Even an undefined truth value must be zero or one.
            let is_any = graph[argument].op == Op::Undef && graph.ty(argument) != Type::I1;
            let reg = if is_any { Reg::NONE } else { selector.reg(argument) };
            selector.mir.reg_pool.push(reg);
        }
        let mir = &mut *selector.mir;
        mir.edges[index].arguments = Span { start, end: mir.reg_pool.len() as u32 };
    }
}
