//! Loops and frequencies: where a function spends its time.
//!
//! Blocks must be numbered as in a [`Graph`], so that an edge closes a cycle exactly when it leads
//! to the same or an earlier block. Frequencies follow Wu and Larus, "Static Branch Frequency and
//! Program Profile Analysis", with each loop solved once, innermost first.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use crate::cfg::Cfg;
use crate::{Block, Graph};

/// The most iterations that a loop is believed to make, and the highest frequency of any block.
const MAX_ITERATIONS: f32 = 4096.0;
const MAX_FREQUENCY: f32 = 1e18;
const MIN_FREQUENCY: f32 = 1e-12;

/// A natural loop. Inner loops have lower numbers than those around them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Copy, Debug)]
pub struct LoopData {
    pub header: Block,
    pub parent: PackedOption<Loop>,
    /// One for an outermost loop.
    pub depth: u32,
    /// How often the header runs each time that the loop is entered.
    pub iterations: f32,
    /// While loops are being found, some loop around this one, or else itself.
    outer: Loop,
    /// This loop and those in it, as numbered by a preorder walk of the loop tree.
    first_nested: u32,
    nested_count: u32,
}

/// The control flow of a function, with its loops and frequencies. Its memory is reused.
#[derive(Debug, Default)]
pub struct Flow {
    pub cfg: Cfg,
    pub loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<PackedOption<Loop>>,
    frequencies: Vec<f32>,
    /// For each of the graph's edges, the share of its block's runs that take it.
    probabilities: Vec<f32>,
    worklist: Vec<Block>,
}

impl Flow {
    /// Analyses `graph`. Edges whose weights are unknown are taken to be equally likely.
    pub fn compute(&mut self, graph: &Graph) {
        self.cfg.compute_for(graph);
        self.find_loops();
        self.weigh(graph);
    }

    /// The innermost loop that holds `block`.
    #[inline]
    pub fn loop_of(&self, block: Block) -> Option<Loop> {
        self.innermost[block.index()].expand()
    }

    #[inline]
    pub fn loop_depth(&self, block: Block) -> u32 {
        self.loop_of(block).map_or(0, |inner| self.loops[inner].depth)
    }

    /// Whether `block` lies in `outer`, at any depth.
    #[inline]
    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        let outer = &self.loops[outer];
        self.loop_of(block).is_some_and(|inner| {
            self.loops[inner].first_nested.wrapping_sub(outer.first_nested) < outer.nested_count
        })
    }

    /// How often `block` runs for each run of the function.
    #[inline]
    pub fn frequency(&self, block: Block) -> f32 {
        self.frequencies[block.index()]
    }

    /// The share of its block's runs that take the edge `graph.edges[index]`.
    #[inline]
    pub fn probability(&self, index: usize) -> f32 {
        self.probabilities[index]
    }

    /// Finds the loops of `self.cfg`. A cycle with several entries is no loop.
    pub fn find_loops(&mut self) {
        self.loops.clear();
        self.innermost.clear();
        self.innermost.resize(self.cfg.block_count(), None.into());
        for header in (0..self.cfg.block_count()).rev().map(Block::new) {
            let sources = self.cfg.predecessors(header).iter().copied();
            self.worklist
                .extend(sources.filter(|&from| from >= header && self.cfg.dominates(header, from)));
            if !self.worklist.is_empty() {
                self.collect_loop(header);
            }
        }
        self.number_loop_tree();
    }

    /// Walks back from the latches on the worklist, stepping over inner loops whole.
    fn collect_loop(&mut self, header: Block) {
        let new = self.loops.next_key();
        self.loops.push(LoopData {
            header,
            parent: None.into(),
            depth: 1,
            iterations: 1.0,
            outer: new,
            first_nested: 0,
            nested_count: 1,
        });
        self.innermost[header.index()] = new.into();
        while let Some(block) = self.worklist.pop() {
            let entry = match self.loop_of(block).map(|inner| self.outermost(inner)) {
                Some(inner) if inner == new => continue,
                Some(inner) => {
                    (self.loops[inner].parent, self.loops[inner].outer) = (new.into(), new);
                    self.loops[new].nested_count += self.loops[inner].nested_count;
                    self.loops[inner].header
                }
                None => {
                    self.innermost[block.index()] = new.into();
                    block
                }
            };
            self.worklist.extend_from_slice(self.cfg.predecessors(entry));
        }
    }

    fn outermost(&mut self, mut inner: Loop) -> Loop {
        while self.loops[inner].outer != inner {
            let outer = self.loops[self.loops[inner].outer].outer;
            self.loops[inner].outer = outer;
            inner = outer;
        }
        inner
    }

    fn number_loop_tree(&mut self) {
        // Outer loops come first here, and `outer` is free to count each one's numbers in use.
        let mut next_root = 0;
        for index in self.loops.keys().rev() {
            let count = self.loops[index].nested_count;
            let (next, depth) = match self.loops[index].parent.expand() {
                Some(parent) => {
                    let parent = &mut self.loops[parent];
                    (&mut parent.outer.0, parent.depth + 1)
                }
                None => (&mut next_root, 1),
            };
            let first = std::mem::replace(next, *next + count);
            let data = &mut self.loops[index];
            (data.first_nested, data.depth, data.outer) = (first, depth, Loop(first + 1));
        }
    }

    /// Finds probabilities and frequencies from the weights of the edges, once loops are found.
    pub fn weigh(&mut self, graph: &Graph) {
        self.probabilities.clear();
        self.probabilities.resize(graph.edges.len(), 0.0);
        for data in graph.blocks.values() {
            let edges = &graph.edges[data.edges.range()];
            let total: f32 = edges.iter().map(|edge| edge.weight).sum();
            for (share, edge) in self.probabilities[data.edges.range()].iter_mut().zip(edges) {
                *share = if total > 0.0 { edge.weight / total } else { 1.0 / edges.len() as f32 };
            }
        }
        // Iteration counts found in one sweep scale the next, which settles one more level of
        // nesting. Levels beyond these keep estimates from loops that had not yet settled.
        let levels = self.loops.values().map(|data| data.depth).max().unwrap_or(0).min(6);
        for _ in 0..levels {
            self.propagate(graph);
            self.count_iterations(graph);
        }
        self.propagate(graph);
    }

    /// Pushes frequencies along all edges but those that close cycles.
    fn propagate(&mut self, graph: &Graph) {
        self.frequencies.clear();
        self.frequencies.resize(graph.blocks.len(), 0.0);
        self.frequencies[0] = 1.0;
        for (block, data) in &graph.blocks {
            let mut frequency = self.frequencies[block.index()];
            if let Some(inner) = self.loop_of(block).filter(|&l| self.loops[l].header == block) {
                frequency *= self.loops[inner].iterations;
            }
            frequency = frequency.clamp(MIN_FREQUENCY, MAX_FREQUENCY);
            self.frequencies[block.index()] = frequency;
            for index in data.edges.range() {
                let target = graph.edges[index].target;
                if target > block {
                    self.frequencies[target.index()] += frequency * self.probabilities[index];
                }
            }
        }
    }

    fn count_iterations(&mut self, graph: &Graph) {
        for index in self.loops.keys() {
            let header = self.loops[index].header;
            let mut repeats = 0.0;
            for latches in self.cfg.predecessors(header).chunk_by(|a, b| a == b) {
                if self.contains(index, latches[0]) {
                    let edges = graph.blocks[latches[0]].edges.range();
                    let back = edges.filter(|&edge| graph.edges[edge].target == header);
                    repeats += self.frequency(latches[0])
                        * back.map(|edge| self.probabilities[edge]).sum::<f32>();
                }
            }
            let leaving = 1.0 - repeats / self.frequency(header);
            self.loops[index].iterations = 1.0 / leaving.max(1.0 / MAX_ITERATIONS);
        }
    }
}
