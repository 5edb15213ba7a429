//! Predecessors, reverse postorder and dominators of any control-flow graph.
//!
//! Dominators come from Semi-NCA (Georgiadis, "Linear-Time Algorithms for Dominators and Related
//! Problems"). Nothing recurses, and irreducible graphs are fine. Where the blocks are in order
//! already, as in most graphs, one sweep is enough (Cooper, Harvey and Kennedy, "A Simple, Fast
//! Dominance Algorithm").

use cranelift_entity::EntityRef;

use crate::{Block, Graph, Span};

const UNREACHED: u32 = u32::MAX;
/// How far the one sweep may climb the dominator tree, on average for each edge.
const CLIMBS_PER_EDGE: usize = 16;

/// The shape of a function's control flow. Its memory is reused by each [`Cfg::compute`].
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    blocks: Vec<BlockFacts>,
    successors: Vec<Block>,
    predecessors: Vec<Block>,
    reverse_postorder: Vec<Block>,
    /// The reached blocks, in the order in which the search found them.
    vertices: Vec<Vertex>,
    /// The vertices that the search is within, each with its unvisited successors.
    open: Vec<(u32, Span)>,
    path: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
struct BlockFacts {
    successors: Span,
    predecessors: Span,
    /// The index in `vertices`, if there was a search.
    preorder: u32,
    dominator: Block,
    /// The numbers of the block and its descendants in a preorder walk of the dominator tree.
    subtree: Span,
}

impl BlockFacts {
    #[inline]
    fn new(successors: Span) -> Self {
        let empty = Span::default();
        Self {
            successors,
            predecessors: empty,
            preorder: UNREACHED,
            dominator: Block::ENTRY,
            subtree: empty,
        }
    }
}

/// Semi-NCA's record of a block. All fields but the first are indices of other vertices.
#[derive(Clone, Copy, Debug)]
struct Vertex {
    block: Block,
    /// The parent in the search tree, until it becomes the immediate dominator.
    dominator: u32,
    /// A higher ancestor in the search tree, as paths are compressed.
    ancestor: u32,
    semidominator: u32,
    /// The least semidominator on the path up to `ancestor`.
    least: u32,
}

impl Cfg {
    /// Analyses the blocks of `graph`.
    pub fn compute_for(&mut self, graph: &Graph) {
        self.successors.clear();
        self.successors.extend(graph.edges.iter().map(|edge| edge.target));
        self.blocks.clear();
        self.blocks.extend(graph.blocks.values().map(|block| BlockFacts::new(block.edges)));
        self.find_predecessors();
        if self.sweep_in_order().is_none() {
            self.blocks.iter_mut().for_each(|block| {
                *block = BlockFacts {
                    predecessors: block.predecessors,
                    ..BlockFacts::new(block.successors)
                }
            });
            self.find_order_and_dominators();
        }
    }

    /// Analyses `block_count` blocks, at least one, of which the first is the entry.
    pub fn compute<I: IntoIterator<Item = Block>>(
        &mut self,
        block_count: usize,
        mut successors: impl FnMut(Block) -> I,
    ) {
        self.compute_with(block_count, |block, list| list.extend(successors(block)));
    }

    /// As [`Cfg::compute`], given a way to add the successors of a block to a list.
    pub fn compute_with(
        &mut self,
        block_count: usize,
        mut push_successors: impl FnMut(Block, &mut Vec<Block>),
    ) {
        self.blocks.clear();
        self.successors.clear();
        for index in 0..block_count {
            let start = self.successors.len() as u32;
            push_successors(Block::new(index), &mut self.successors);
            self.blocks.push(BlockFacts::new(Span { start, end: self.successors.len() as u32 }));
        }
        self.find_predecessors();
        self.find_order_and_dominators();
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The target of each edge from `block`.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[self.blocks[block.index()].successors.range()]
    }

    /// The source of each edge to `block`, reachable or not, in order of number.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[self.blocks[block.index()].predecessors.range()]
    }

    /// The reachable blocks, each after its predecessors but those that close a cycle. Of two
    /// successors, the first tends to come first; the blocks of a graph may keep their own order.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.blocks[block.index()].preorder != UNREACHED
    }

    /// The nearest other block on every path to the reachable `block`; the entry is its own.
    #[inline]
    pub fn immediate_dominator(&self, block: Block) -> Block {
        self.blocks[block.index()].dominator
    }

    /// Whether every path to the reachable `block` passes through `dominator`, which may be itself.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let subtree = self.blocks[dominator.index()].subtree;
        (subtree.start..subtree.end).contains(&self.blocks[block.index()].subtree.start)
    }

    /// The numbers of the reachable `block` and of all that it dominates, in a preorder walk of the
    /// dominator tree that takes siblings in reverse postorder.
    #[inline]
    pub fn subtree(&self, block: Block) -> Span {
        self.blocks[block.index()].subtree
    }

    fn find_predecessors(&mut self) {
        self.predecessors.resize(self.successors.len(), Block::ENTRY);
        let (blocks, successors) = (&mut self.blocks[..], &self.successors[..]);
        let predecessors = &mut self.predecessors[..];
        for target in successors {
            blocks[target.index()].predecessors.end += 1;
        }
        let mut start = 0;
        for block in blocks.iter_mut() {
            let count = block.predecessors.end;
            block.predecessors = Span { start, end: start };
            start += count;
        }
        for source in 0..blocks.len() {
            for target in &successors[blocks[source].successors.range()] {
                let filled = &mut blocks[target.index()].predecessors.end;
                predecessors[*filled as usize] = Block::new(source);
                *filled += 1;
            }
        }
    }

    /// Finds the dominators if each block has a predecessor before it, dominates all those that are
    /// not before it, and is not too costly.
    fn sweep_in_order(&mut self) -> Option<()> {
        let (blocks, predecessors) = (&mut self.blocks[..], &self.predecessors[..]);
        let mut budget = CLIMBS_PER_EDGE * predecessors.len();
        // The blocks that have a later predecessor.
        self.path.clear();
        blocks[0].preorder = 0;
        for index in 1..blocks.len() {
            let (&(mut dominator), others) = predecessors[blocks[index].predecessors.range()]
                .split_first()
                .filter(|(first, _)| first.index() < index)?;
            for &(mut other) in others {
                if other.index() >= index {
                    self.path.push(index as u32);
                    break;
                }
                while other != dominator {
                    budget = budget.checked_sub(1)?;
                    (dominator, other) =
                        (dominator.min(other), blocks[dominator.max(other).index()].dominator);
                }
            }
            (blocks[index].dominator, blocks[index].preorder) = (dominator, 0);
        }
        self.reverse_postorder.clear();
        self.reverse_postorder.extend((0..blocks.len()).map(Block::new));
        self.number_dominator_tree();
        let heads_its_cycles = |header| {
            self.predecessors(header)
                .iter()
                .all(|&from| from < header || self.dominates(header, from))
        };
        self.path.iter().copied().map(Block::from_u32).all(heads_its_cycles).then_some(())
    }

    fn find_order_and_dominators(&mut self) {
        self.search();
        self.find_dominators();
        self.number_dominator_tree();
    }

    /// The depth-first search.
    fn search(&mut self) {
        self.vertices.clear();
        self.reverse_postorder.clear();
        let (mut vertex, mut unvisited) = self.discover(Block::ENTRY, 0);
        loop {
            if unvisited.is_empty() {
                self.reverse_postorder.push(self.vertices[vertex as usize].block);
                let Some(parent) = self.open.pop() else { break };
                (vertex, unvisited) = parent;
                continue;
            }
            unvisited.end -= 1;
            let successor = self.successors[unvisited.end as usize];
            if !self.is_reachable(successor) {
                self.open.push((vertex, unvisited));
                (vertex, unvisited) = self.discover(successor, vertex);
            }
        }
        self.reverse_postorder.reverse();
    }

    /// Gives `block` a vertex, and returns that with the block's successors.
    #[inline(always)]
    fn discover(&mut self, block: Block, parent: u32) -> (u32, Span) {
        let vertex = self.vertices.len() as u32;
        self.vertices.push(Vertex {
            block,
            dominator: parent,
            ancestor: parent,
            semidominator: vertex,
            least: vertex,
        });
        let facts = &mut self.blocks[block.index()];
        facts.preorder = vertex;
        (vertex, facts.successors)
    }

    fn find_dominators(&mut self) {
        self.path.clear();
        for vertex in (1..self.vertices.len()).rev() {
            let Vertex { block, dominator: mut semidominator, .. } = self.vertices[vertex];
            let sources = self.blocks[block.index()].predecessors;
            // A lone predecessor is the parent.
            for index in sources.range().filter(|_| sources.len() > 1) {
                let source = self.blocks[self.predecessors[index].index()].preorder;
                if source != UNREACHED {
                    semidominator = semidominator.min(self.least_above(source, vertex as u32));
                }
            }
            self.vertices[vertex].semidominator = semidominator;
            self.vertices[vertex].least = semidominator;
        }
        for vertex in 1..self.vertices.len() {
            let Vertex { block, mut dominator, semidominator, .. } = self.vertices[vertex];
            while dominator > semidominator {
                dominator = self.vertices[dominator as usize].dominator;
            }
            self.vertices[vertex].dominator = dominator;
            self.blocks[block.index()].dominator = self.vertices[dominator as usize].block;
        }
    }

    /// The least semidominator among `vertex` and those of its ancestors that come after `limit`;
    /// or `vertex` itself if it does not.
    fn least_above(&mut self, vertex: u32, limit: u32) -> u32 {
        if vertex <= limit {
            return vertex;
        }
        let mut top = vertex;
        while self.vertices[top as usize].ancestor > limit {
            self.path.push(top);
            top = self.vertices[top as usize].ancestor;
        }
        let Vertex { ancestor, mut least, .. } = self.vertices[top as usize];
        while let Some(below) = self.path.pop() {
            let below = &mut self.vertices[below as usize];
            least = least.min(below.least);
            (below.ancestor, below.least) = (ancestor, least);
        }
        least
    }

    fn number_dominator_tree(&mut self) {
        // A dominator comes before the blocks below it, so those are counted in one backward sweep.
        // The end of a subtree holds that count, and then the next number to hand out.
        let (blocks, order) = (&mut self.blocks[..], &self.reverse_postorder[1..]);
        for block in order.iter().rev() {
            let BlockFacts { dominator, subtree, .. } = blocks[block.index()];
            blocks[dominator.index()].subtree.end += subtree.end + 1;
        }
        blocks[0].subtree.end = 1;
        for block in order {
            let BlockFacts { dominator, subtree, .. } = blocks[block.index()];
            let next = &mut blocks[dominator.index()].subtree.end;
            let start = std::mem::replace(next, *next + subtree.end + 1);
            blocks[block.index()].subtree = Span { start, end: start + 1 };
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn reaches_avoiding(edges: &[Vec<usize>], goal: usize, avoided: usize) -> bool {
        let (mut seen, mut stack) = (vec![false; edges.len()], vec![0]);
        while let Some(block) = stack.pop() {
            if block != avoided && !std::mem::replace(&mut seen[block], true) {
                stack.extend(&edges[block]);
            }
        }
        seen[goal]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_dominator_lies_on_every_path(
            edges in prop::collection::vec(prop::collection::vec(1..12usize, 0..4), 12)
        ) {
            let mut cfg = Cfg::default();
            cfg.compute(edges.len(), |block| edges[block.index()].iter().map(|&b| Block::new(b)));
            for &block in cfg.reverse_postorder() {
                for other in 0..edges.len() {
                    let avoidable = reaches_avoiding(&edges, block.index(), other);
                    prop_assert_eq!(cfg.dominates(Block::new(other), block), !avoidable);
                }
            }
        }

        #[test]
        fn the_sweep_agrees_with_the_search(
            parents in prop::collection::vec(any::<prop::sample::Index>(), 11),
            extras in prop::collection::vec((0..12usize, 1..12usize), 0..6),
        ) {
            let tree = parents.iter().zip(1..).map(|(parent, child)| (parent.index(child), child));
            let pairs: Vec<_> = tree.chain(extras).collect();
            let mut graph = Graph::default();
            for block in 0..12 {
                let edges = pairs.iter().filter(|pair| pair.0 == block).map(|pair| crate::Edge {
                    target: Block::new(pair.1),
                    arguments: Span::default(),
                    weight: 0.0,
                });
                let edges = Span::push(&mut graph.edges, edges);
                graph.blocks.push(crate::BlockData { edges, ..Default::default() });
            }
            let (mut swept, mut searched) = (Cfg::default(), Cfg::default());
            swept.compute_for(&graph);
            searched.compute(12, |block| graph.edges_from(block).iter().map(|edge| edge.target));
            for (a, b) in graph.blocks.keys().flat_map(|a| graph.blocks.keys().map(move |b| (a, b))) {
                prop_assert_eq!(swept.dominates(a, b), searched.dominates(a, b));
            }
        }
    }
}
