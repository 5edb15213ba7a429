//! What a rebuild needs to know of the old graph before it starts.

use cranelift_entity::EntityRef;

use crate::cfg::Cfg;
use crate::flow::Flow;
use crate::{Block, Graph, Uses, Value};

/// The control flow and the uses of a graph, and the order in which a rebuild visits its blocks.
/// Its memory is reused.
#[derive(Debug, Default)]
pub struct Survey {
    /// Loops are there only after [`Flow::find_loops`], and frequencies after [`Flow::weigh`].
    pub flow: Flow,
    pub uses: Uses,
    order: Vec<Block>,
    returns: Vec<Returns>,
    /// For each parameter, whether an edge that closes a cycle passes something else for it.
    is_renewed: Vec<bool>,
    is_reducible: bool,
}

/// Which edges come back to a block after its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Returns {
    None,
    FromBelow,
    /// Some come from blocks that it does not dominate.
    Sideways,
}

impl Survey {
    pub fn compute(&mut self, graph: &Graph) {
        self.flow.cfg.compute_for(graph);
        self.uses.compute(graph);
        let cfg = &self.flow.cfg;
        self.order.clear();
        self.order.resize(cfg.reverse_postorder().len(), Block::ENTRY);
        self.returns.clear();
        self.returns.resize(graph.blocks.len(), Returns::None);
        self.is_renewed.clear();
        self.is_renewed.resize(graph.value_count(), false);
        self.is_reducible = true;
        for &block in cfg.reverse_postorder() {
            let turn = cfg.subtree(block).start;
            self.order[turn as usize] = block;
            for edge in graph.edges_from(block) {
                if cfg.subtree(edge.target).start > turn {
                    continue;
                }
                let is_below = cfg.dominates(edge.target, block);
                let known = &mut self.returns[edge.target.index()];
                *known =
                    (*known).max(if is_below { Returns::FromBelow } else { Returns::Sideways });
                self.is_reducible &= is_below;
                for (&argument, param) in
                    graph.arguments(edge).iter().zip(graph.params(edge.target))
                {
                    self.is_renewed[param.index()] |= argument != param;
                }
            }
        }
    }

    #[inline]
    pub fn cfg(&self) -> &Cfg {
        &self.flow.cfg
    }

    /// The reachable blocks in a preorder of the dominator tree in which, too, each block follows
    /// all predecessors but those that close a cycle.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The nodes of `block` that are needed, but for its parameters and its terminator.
    #[inline]
    pub fn live_nodes<'a>(
        &'a self,
        graph: &'a Graph,
        block: Block,
    ) -> impl DoubleEndedIterator<Item = Value> + use<'a> {
        let data = &graph.blocks[block];
        (data.nodes.start + data.param_count..data.nodes.end - 1)
            .map(Value::from_u32)
            .filter(|&value| self.uses.is_live(value) && graph.home(value).is_some())
    }

    /// The parameters of `block` that are needed.
    #[inline]
    pub fn live_params(
        &self,
        graph: &Graph,
        block: Block,
    ) -> impl Iterator<Item = Value> + use<'_> {
        graph.params(block).filter(|&param| self.uses.is_live(param))
    }

    /// All the values of `graph` that are needed, in order.
    #[inline]
    pub fn live_values(&self, graph: &Graph) -> impl DoubleEndedIterator<Item = Value> + use<'_> {
        graph.values().filter(|&value| self.uses.is_live(value))
    }

    /// The position of the reachable `block` in [`Survey::order`].
    #[inline]
    pub fn turn(&self, block: Block) -> u32 {
        self.flow.cfg.subtree(block).start
    }

    /// Whether some edge to `block` comes from itself or from a block whose turn is later.
    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.returns[block.index()] != Returns::None
    }

    /// Whether some such edge comes from a block that `block` does not dominate.
    #[inline]
    pub fn is_entered_sideways(&self, block: Block) -> bool {
        self.returns[block.index()] == Returns::Sideways
    }

    /// Whether some such edge passes for `param` anything but `param` itself.
    #[inline]
    pub fn is_renewed(&self, param: Value) -> bool {
        self.is_renewed[param.index()]
    }

    /// Whether every cycle is entered only through its header.
    #[inline]
    pub fn is_reducible(&self) -> bool {
        self.is_reducible
    }
}
