//! Loops and frequencies: where a function spends its time.
//!
//! Frequencies follow Wu and Larus, "Static Branch Frequency and Program Profile Analysis", with
//! each loop solved once, innermost first, and then standing as one node in the loop around it.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use crate::cfg::Cfg;
use crate::{Block, Graph, Span};

/// The most iterations that a loop is believed to make, and the highest frequency of any block.
const MAX_ITERATIONS: f32 = 4096.0;
const MAX_FREQUENCY: f32 = 1e18;
const MIN_FREQUENCY: f32 = 1e-12;
/// Further ways out of one loop are taken never to be used, which keeps deep nests linear.
const MAX_EXITS: usize = 1024;

/// A header, and the later blocks that lead back to it. In an irreducible graph, a loop may be
/// entered at other blocks too. Inner loops have lower numbers than those around them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Copy, Debug)]
pub struct LoopData {
    pub header: Block,
    pub parent: PackedOption<Loop>,
    /// How often the header runs each time that the loop is entered.
    pub iterations: f32,
    /// While loops are being found, some loop around this one, or else itself.
    outer: Loop,
    /// This loop and those in it, as numbered by a preorder walk of the loop tree.
    first_nested: u32,
    nested_count: u32,
    /// In [`Flow::exits`].
    exits: Span,
    /// The first member after the header; see [`Flow::next_members`].
    first_member: PackedOption<Block>,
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
    /// Links, in order, the blocks that are solved with the same loop or with the function.
    next_members: Vec<PackedOption<Block>>,
    /// Where loops are left, with the share of their entries that leave that way.
    exits: Vec<(Block, f32)>,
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

    /// The loops around `block`, innermost first.
    #[inline]
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.loop_of(block), |&inner| self.loops[inner].parent.expand())
    }

    /// Those of them that do not hold `other`: the ones that an edge to there leaves.
    #[inline]
    pub fn loops_left(&self, block: Block, other: Block) -> impl Iterator<Item = Loop> {
        self.loops_around(block).take_while(move |&around| !self.contains(around, other))
    }

    /// The loop whose header is `block`.
    #[inline]
    pub fn loop_headed_by(&self, block: Block) -> Option<Loop> {
        self.loop_of(block).filter(|&inner| self.loops[inner].header == block)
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

    /// Finds the loops of `self.cfg`, whose blocks are numbered as a graph's are.
    pub fn find_loops(&mut self) {
        self.find_loops_in_order((0..self.cfg.block_count()).map(Block::new), |b| Some(b.as_u32()));
    }

    /// The same for blocks of any numbers, given the reachable ones in reverse postorder, and the
    /// position of each in that order.
    pub fn find_loops_in_order(
        &mut self,
        order: impl DoubleEndedIterator<Item = Block>,
        position: impl Fn(Block) -> Option<u32>,
    ) {
        self.loops.clear();
        self.innermost.clear();
        self.innermost.resize(self.cfg.block_count(), None.into());
        for header in order.rev() {
            let follows = |block: Block| position(block) >= position(header);
            self.worklist.extend(self.cfg.predecessors(header).iter().filter(|&&it| follows(it)));
            if !self.worklist.is_empty() {
                self.collect_loop(header, follows);
            }
        }
        self.number_loop_tree();
    }

    /// Walks back from the latches on the worklist, stepping over inner loops whole.
    fn collect_loop(&mut self, header: Block, follows_header: impl Fn(Block) -> bool) {
        let new = self.loops.next_key();
        self.loops.push(LoopData {
            header,
            parent: None.into(),
            iterations: 1.0,
            outer: new,
            first_nested: 0,
            nested_count: 1,
            exits: Span::default(),
            first_member: None.into(),
        });
        self.innermost[header.index()] = new.into();
        while let Some(block) = self.worklist.pop() {
            let entry = match self.loop_of(block).map(|inner| self.outermost(inner)) {
                Some(inner) if inner == new => continue,
                None if !follows_header(block) => continue,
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
            let next = match self.loops[index].parent.expand() {
                Some(parent) => &mut self.loops[parent].outer.0,
                None => &mut next_root,
            };
            let first = std::mem::replace(next, *next + count);
            let data = &mut self.loops[index];
            (data.first_nested, data.outer) = (first, Loop(first + 1));
        }
    }

    /// Finds probabilities and frequencies from the weights of the edges, once loops are found.
    pub fn weigh(&mut self, graph: &Graph) {
        self.probabilities.clear();
        self.probabilities.resize(graph.edges.len(), 0.0);
        for data in graph.blocks.values() {
            let edges = &graph.edges[data.edges.range()];
            match (edges, &mut self.probabilities[data.edges.range()]) {
                ([_], [share]) => *share = 1.0,
                ([yes, no], [yes_share, no_share]) if yes.weight + no.weight > 0.0 => {
                    let total = yes.weight + no.weight;
                    (*yes_share, *no_share) = (yes.weight / total, no.weight / total);
                }
                (_, shares) => {
                    let total: f32 = edges.iter().map(|edge| edge.weight).sum();
                    for (share, edge) in shares.iter_mut().zip(edges) {
                        *share = if total > 0.0 {
                            edge.weight / total
                        } else {
                            1.0 / edges.len() as f32
                        };
                    }
                }
            }
        }
        self.frequencies.clear();
        self.frequencies.resize(graph.blocks.len(), 0.0);
        let outside_loops = self.link_members(graph);
        self.exits.clear();
        for region in self.loops.keys() {
            let LoopData { header, first_member, .. } = self.loops[region];
            self.solve_region(graph, Some(region), header, first_member);
        }
        self.solve_region(graph, None, Block::ENTRY, outside_loops);
        self.scale_by_loops(graph);
    }

    /// Lists each header under the loop around its own, and each other block but the entry under its
    /// innermost loop. Gives the first of those that are left for the function.
    fn link_members(&mut self, graph: &Graph) -> PackedOption<Block> {
        let mut outside_loops = None.into();
        self.loops.values_mut().for_each(|data| data.first_member = None.into());
        self.next_members.resize(graph.blocks.len(), None.into());
        for block in (1..graph.blocks.len()).rev().map(Block::new) {
            let region = match self.loop_of(block) {
                Some(inner) if self.loops[inner].header == block => {
                    self.loops[inner].parent.expand()
                }
                region => region,
            };
            let first =
                region.map_or(&mut outside_loops, |region| &mut self.loops[region].first_member);
            self.next_members[block.index()] = std::mem::replace(first, block.into());
        }
        outside_loops
    }

    /// Sends one run through a loop, or the function, with its inner loops already solved. Leaves
    /// each member's share of that run, and where the run ends up if it leaves the loop.
    #[inline(always)]
    fn solve_region(
        &mut self,
        graph: &Graph,
        region: Option<Loop>,
        top: Block,
        mut rest: PackedOption<Block>,
    ) {
        let (first_exit, mut repeats) = (self.exits.len(), 0.0);
        self.frequencies[top.index()] = 1.0;
        let mut block = top;
        loop {
            let share = self.frequencies[block.index()];
            let inner = self.loop_of(block).filter(|&inner| Some(inner) != region);
            let ways = inner.map_or(graph.blocks[block].edges, |inner| self.loops[inner].exits);
            for way in ways.range() {
                let (target, part) = match inner {
                    Some(_) => self.exits[way],
                    None => (graph.edges[way].target, self.probabilities[way]),
                };
                if target == top {
                    repeats += share * part;
                } else if region.is_some_and(|region| !self.contains(region, target)) {
                    self.exits.push((target, share * part));
                } else if let Some(member) = self.member_at(region, target).filter(|&it| it > block)
                {
                    self.frequencies[member.index()] += share * part;
                }
            }
            let Some(next) = rest.expand() else { break };
            (block, rest) = (next, self.next_members[next.index()]);
        }
        let Some(region) = region else { return };
        // The header's entry now counts the runs that enter the loop.
        self.frequencies[top.index()] = 0.0;
        self.exits.truncate(first_exit + MAX_EXITS);
        let exits = &mut self.exits[first_exit..];
        let leaving = exits.iter().map(|exit| exit.1).sum::<f32>().max(MIN_FREQUENCY);
        exits.iter_mut().for_each(|exit| exit.1 /= leaving);
        let data = &mut self.loops[region];
        data.iterations = 1.0 / (1.0 - repeats).max(1.0 / MAX_ITERATIONS);
        data.exits = Span { start: first_exit as u32, end: self.exits.len() as u32 };
    }

    /// The member of `region` that stands for `block`: an inner loop is entered as if at its header.
    #[inline]
    fn member_at(&self, region: Option<Loop>, block: Block) -> Option<Block> {
        let (mut member, mut inner) = (block, self.loop_of(block));
        while inner != region {
            (member, inner) = (self.loops[inner?].header, self.loops[inner?].parent.expand());
        }
        Some(member)
    }

    /// Turns shares of a run through a loop into runs for each run of the function.
    fn scale_by_loops(&mut self, graph: &Graph) {
        for block in graph.blocks.keys() {
            let (mut frequency, mut around) =
                (self.frequencies[block.index()], self.loop_of(block));
            if let Some(headed) = self.loop_headed_by(block) {
                let data = &self.loops[headed];
                (frequency, around) = (frequency * data.iterations, data.parent.expand());
            }
            frequency *= around.map_or(1.0, |outer| self.frequency(self.loops[outer].header));
            self.frequencies[block.index()] = frequency.clamp(MIN_FREQUENCY, MAX_FREQUENCY);
        }
    }
}
