//! Moving a computation or a load into the colder block that alone needs it.
//!
//! One backward sweep finds, for each value, the nearest block that dominates its uses, counting
//! each user where it will end up; so whole expressions move together. Nothing enters a loop.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use sedge_dag::flow::Flow;
use sedge_dag::{Block, Graph, Op, Uses, Value};

use super::Status;

/// How many levels of the dominator tree a search may climb.
const MAX_CLIMB: u32 = 24;
/// A node moves only to a block that runs at most this share of the times that its own does.
const MAX_FREQUENCY_RATIO: f32 = 0.9;

/// Which nodes move to each block. Its memory is reused.
#[derive(Default)]
pub(super) struct Sinking {
    /// For each value, a block that dominates its uses so far.
    needed_in: Vec<PackedOption<Block>>,
    /// For each block, the last of its entries in `moves`, which holds its first node.
    first_move: Vec<u32>,
    /// A node that moves, and the next move to the same block.
    moves: Vec<(Value, u32)>,
    has_effects: Vec<bool>,
}

/// The end of a list of moves.
const NO_MOVE: u32 = u32::MAX;

impl Sinking {
    /// Forgets all moves, for a graph of `block_count` blocks.
    pub(super) fn reset(&mut self, block_count: usize) {
        self.moves.clear();
        self.first_move.clear();
        self.first_move.resize(block_count, NO_MOVE);
    }

    /// Chooses the nodes of `graph` that move, and marks them as deferred.
    pub(super) fn plan(
        &mut self,
        graph: &Graph,
        flow: &Flow,
        uses: &Uses,
        statuses: &mut [Status],
    ) {
        self.needed_in.clear();
        self.needed_in.resize(graph.value_count(), None.into());
        self.has_effects.resize(graph.blocks.len(), false);
        for (block, data) in graph.blocks.iter().rev() {
            for edge in &graph.edges[data.edges.range()] {
                for &argument in graph.arguments(edge) {
                    self.note_use(graph, flow, argument, block);
                }
            }
            let mut has_effects = false;
            for value in
                (data.nodes.start + data.param_count..data.nodes.end).rev().map(Value::from_u32)
            {
                if !uses.is_live(value) {
                    continue;
                }
                let (node, needed, mut place) =
                    (&graph[value], self.needed_in[value.index()], block);
                if node.is_effect() {
                    has_effects |= !matches!(node.op, Op::Jump | Op::Branch | Op::Switch);
                } else if needed != block.into()
                    && graph.home(value).is_some()
                    && (node.is_shareable() || node.op == Op::Load)
                    && let Some(needed) = needed.expand()
                    && let is_load = moves_as_load(graph, uses, value)
                    && !(is_load && has_effects)
                    && let Some(colder) = self.destination(flow, block, needed, is_load)
                {
                    let first = &mut self.first_move[colder.index()];
                    self.moves.push((value, std::mem::replace(first, self.moves.len() as u32)));
                    (statuses[value.index()], place) = (Status::Deferred, colder);
                }
                for &operand in graph.operands_of(node) {
                    if place == block && operand.as_u32() >= data.nodes.start {
                        self.needed_in[operand.index()] = block.into();
                    } else {
                        self.note_use(graph, flow, operand, place);
                    }
                }
            }
            self.has_effects[block.index()] = has_effects;
        }
    }

    #[inline]
    pub(super) fn has_next(&self, block: Block) -> bool {
        self.first_move[block.index()] != NO_MOVE
    }

    /// Takes the first of the nodes that move to `block` and are not yet taken.
    #[inline]
    pub(super) fn take_next(&mut self, block: Block) -> Option<Value> {
        let first = &mut self.first_move[block.index()];
        let &(value, next) = self.moves.get(*first as usize)?;
        *first = next;
        Some(value)
    }

    #[inline]
    fn note_use(&mut self, graph: &Graph, flow: &Flow, value: Value, user: Block) {
        let needed = &mut self.needed_in[value.index()];
        let op = graph[value].op;
        if op.is_placeless() || op.is_pinned() && op != Op::Load {
            return;
        }
        let Some(home) = graph.home(value) else { return };
        let mut block = user;
        if let Some(earlier) = needed.expand() {
            // A dominator has the lower number, so the later of the two cannot be the answer.
            let (mut other, mut steps) = (earlier, 0);
            while block != other && block.min(other) != home && steps < MAX_CLIMB {
                (block, other) = (block.min(other), flow.cfg.immediate_dominator(block.max(other)));
                steps += 1;
            }
            block = if block == other { block } else { home };
        }
        *needed = block.into();
    }

    /// The lowest block, from `needed` up to but without `home`, to which a node had better move.
    /// A load moves only along edges that are the sole way on, past no effect.
    fn destination(&self, flow: &Flow, home: Block, needed: Block, is_load: bool) -> Option<Block> {
        let limit = flow.frequency(home) * MAX_FREQUENCY_RATIO;
        let (mut block, mut best) = (needed, None);
        for _ in 0..MAX_CLIMB {
            if block == home {
                return best;
            }
            if is_load && self.has_effects[block.index()] {
                best = None;
            }
            let stays_outside = flow.loop_of(block).is_none_or(|inner| flow.contains(inner, home));
            if best.is_none() && stays_outside && flow.frequency(block) <= limit {
                best = Some(block);
            }
            if !is_load && best.is_some() {
                return best;
            }
            if flow.cfg.predecessors(block).len() > 1 {
                best = None;
            }
            block = flow.cfg.immediate_dominator(block);
        }
        None
    }
}

/// Whether `value` is a load, or the one use of a load in its block. Parting those two would keep
/// the loaded value in a register, where it could have been an instruction's memory operand.
fn moves_as_load(graph: &Graph, uses: &Uses, value: Value) -> bool {
    let is_own_load = |&operand: &Value| {
        graph[operand].op == Op::Load
            && uses.count(operand) == 1
            && graph.home(operand) == graph.home(value)
    };
    graph[value].op == Op::Load || graph.operands(value).iter().any(is_own_load)
}
