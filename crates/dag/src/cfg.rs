//! Predecessors, reverse postorder and dominators of any control-flow graph.
//!
//! Dominators come from Semi-NCA (Georgiadis, "Linear-Time Algorithms for Dominators and Related
//! Problems"). Nothing recurses, and irreducible graphs are fine.

use cranelift_entity::EntityRef;

use crate::{Block, Graph, Span};

const UNREACHED: u32 = u32::MAX;

/// The shape of a function's control flow. Its memory is reused by each [`Cfg::compute`].
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    blocks: Vec<BlockFacts>,
    successors: Vec<Block>,
    predecessors: Vec<Block>,
    reverse_postorder: Vec<Block>,
    /// The reached blocks, in the order in which the search found them.
    vertices: Vec<Vertex>,
    stack: Vec<(u32, u32)>,
}

#[derive(Clone, Copy, Debug)]
struct BlockFacts {
    successors: Span,
    predecessors: Span,
    /// The index in `vertices`.
    preorder: u32,
    dominator: Block,
    /// The numbers of the block and its descendants in a preorder walk of the dominator tree.
    subtree: Span,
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
        self.compute(graph.blocks.len(), |block| graph.edges_from(block).iter().map(|e| e.target));
    }

    /// Analyses `block_count` blocks, at least one, of which the first is the entry.
    pub fn compute<I: IntoIterator<Item = Block>>(
        &mut self,
        block_count: usize,
        mut successors: impl FnMut(Block) -> I,
    ) {
        self.blocks.clear();
        self.successors.clear();
        for index in 0..block_count {
            self.blocks.push(BlockFacts {
                successors: Span::push(&mut self.successors, successors(Block::new(index))),
                predecessors: Span::default(),
                preorder: UNREACHED,
                dominator: Block::ENTRY,
                subtree: Span::default(),
            });
        }
        self.find_predecessors();
        self.search();
        self.find_dominators();
        self.number_dominator_tree();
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

    /// The reachable blocks. Of two successors, the first tends to come first.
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

    fn find_predecessors(&mut self) {
        for target in &self.successors {
            self.blocks[target.index()].predecessors.end += 1;
        }
        let mut start = 0;
        for block in &mut self.blocks {
            let count = block.predecessors.end;
            block.predecessors = Span { start, end: start };
            start += count;
        }
        self.predecessors.resize(self.successors.len(), Block::ENTRY);
        for source in 0..self.blocks.len() {
            for target in &self.successors[self.blocks[source].successors.range()] {
                let filled = &mut self.blocks[target.index()].predecessors.end;
                self.predecessors[*filled as usize] = Block::new(source);
                *filled += 1;
            }
        }
    }

    /// The depth-first search. The stack holds a vertex and the end of its unvisited successors.
    fn search(&mut self) {
        self.vertices.clear();
        self.reverse_postorder.clear();
        self.discover(Block::ENTRY, 0);
        while let Some((vertex, unvisited)) = self.stack.last_mut() {
            let (vertex, block) = (*vertex, self.vertices[*vertex as usize].block);
            if *unvisited == self.blocks[block.index()].successors.start {
                self.stack.pop();
                self.reverse_postorder.push(block);
                continue;
            }
            *unvisited -= 1;
            let successor = self.successors[*unvisited as usize];
            if !self.is_reachable(successor) {
                self.discover(successor, vertex);
            }
        }
        self.reverse_postorder.reverse();
    }

    fn discover(&mut self, block: Block, parent: u32) {
        let vertex = self.vertices.len() as u32;
        self.blocks[block.index()].preorder = vertex;
        self.vertices.push(Vertex {
            block,
            dominator: parent,
            ancestor: parent,
            semidominator: vertex,
            least: vertex,
        });
        self.stack.push((vertex, self.blocks[block.index()].successors.end));
    }

    fn find_dominators(&mut self) {
        for vertex in (1..self.vertices.len()).rev() {
            let Vertex { block, dominator: mut semidominator, .. } = self.vertices[vertex];
            for index in self.blocks[block.index()].predecessors.range() {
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
            self.stack.push((top, 0));
            top = self.vertices[top as usize].ancestor;
        }
        let Vertex { ancestor, mut least, .. } = self.vertices[top as usize];
        while let Some((below, _)) = self.stack.pop() {
            let below = &mut self.vertices[below as usize];
            least = least.min(below.least);
            (below.ancestor, below.least) = (ancestor, least);
        }
        least
    }

    fn number_dominator_tree(&mut self) {
        // A dominator is found before the blocks below it, so sizes add up in one backward sweep.
        // `least` is free to hold each size, and then the next number to hand out.
        self.vertices.iter_mut().for_each(|vertex| vertex.least = 1);
        for vertex in (1..self.vertices.len()).rev() {
            let Vertex { dominator, least: size, .. } = self.vertices[vertex];
            self.vertices[dominator as usize].least += size;
        }
        for vertex in 0..self.vertices.len() {
            let Vertex { block, dominator, least: size, .. } = self.vertices[vertex];
            let start = if vertex == 0 { 0 } else { self.vertices[dominator as usize].least };
            self.vertices[dominator as usize].least = start + size;
            self.vertices[vertex].least = start + 1;
            self.blocks[block.index()].subtree = Span { start, end: start + size };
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
    }
}
