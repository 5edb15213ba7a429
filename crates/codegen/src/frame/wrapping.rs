//! Shrink wrapping: sets the frame up only on the paths that need it.
//!
//! The frame covers each block that lies on a path from one that needs it to another, so no path
//! enters that region twice. The region then grows over the blocks that cannot avoid it, which
//! costs no time and saves copies of the prologue and epilogue. Those go on its borders.

use cranelift_entity::EntityRef;
use sedge_dag::cfg::Cfg;

use super::renaming::Renamer;
use crate::mir::{Block, Function, Span};

/// The most prologues, and the most epilogues on edges, that a function may have.
const MAX_COPIES: usize = 3;
/// Paths that need no frame must make up this share of the runs to be worth more code.
const MIN_SAVING: f32 = 0.05;

/// How a block stands to the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Site {
    Bare,
    /// Opens with the prologue.
    Prologue,
    Inside,
    /// Has the epilogue just before its jump.
    Epilogue,
}

/// Whether a block needs the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    Never,
    /// It may follow a pointer into the frame, if some block before it could make one.
    IfSetUp,
    Always,
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    follows_need: bool,
    precedes_need: bool,
    is_framed: bool,
    /// The block that holds the prologue or epilogue for the edges that cross the border to here.
    gate: Option<Block>,
}

/// The search for the frame's borders. Its memory is reused.
#[derive(Default)]
pub(super) struct Wrapper {
    sites: Vec<Site>,
    states: Vec<BlockState>,
    /// The blocks that need the frame always, and those that do if it is set up.
    needy: Vec<Block>,
    dependent: Vec<Block>,
    worklist: Vec<Block>,
    is_seen: Vec<bool>,
    cfg: Cfg,
}

impl Wrapper {
    #[inline]
    pub(super) fn site(&self, block: Block) -> Site {
        self.sites[block.index()]
    }

    /// Gives every block the frame.
    pub(super) fn span(&mut self, function: &Function) {
        self.sites.clear();
        self.sites.resize(function.blocks.len(), Site::Inside);
        self.sites[0] = Site::Prologue;
    }

    /// The control flow, once a region has been found.
    pub(super) fn cfg(&self) -> &Cfg {
        &self.cfg
    }

    /// The blocks that can run outside the region that was found.
    pub(super) fn bare_blocks(&self) -> impl Iterator<Item = Block> + Clone {
        let blocks = self.cfg.reverse_postorder().iter().copied();
        blocks.filter(|block| !self.states[block.index()].is_framed)
    }

    /// Gives the frame to the region that was found, adding blocks for the prologues and epilogues
    /// that go on edges.
    pub(super) fn wrap(&mut self, function: &mut Function, renamer: &Renamer) {
        self.sites.clear();
        let site = |state: &BlockState| if state.is_framed { Site::Inside } else { Site::Bare };
        self.sites.extend(self.states.iter().map(site));
        for position in 0..self.cfg.reverse_postorder().len() {
            self.add_gate(function, renamer, self.cfg.reverse_postorder()[position]);
        }
        for (from, data) in function.blocks.iter().take(self.states.len()) {
            for edge in &mut function.edges[data.edges.range()] {
                let target = self.states[edge.target.index()];
                if target.is_framed != self.states[from.index()].is_framed {
                    edge.target = target.gate.unwrap_or(edge.target);
                }
            }
        }
    }

    /// Marks the blocks that have the frame, and says whether that beats having it everywhere.
    pub(super) fn find_region(
        &mut self,
        function: &Function,
        need: impl Fn(Block) -> Need,
    ) -> bool {
        if need(Block::ENTRY) == Need::Always || !self.has_bare_path(function, &need) {
            return false;
        }
        self.needy.clear();
        self.dependent.clear();
        for block in function.blocks.keys() {
            match need(block) {
                Need::Never => {}
                Need::IfSetUp => self.dependent.push(block),
                Need::Always => self.needy.push(block),
            }
        }
        if self.needy.is_empty() {
            return false;
        }
        let successors = |block| function.edges_from(block).iter().map(|edge| edge.target);
        self.cfg.compute(function.blocks.len(), successors);
        self.needy.retain(|&block| self.cfg.is_reachable(block));
        self.grow_region();
        if self.is_worthwhile(function) {
            return true;
        }
        // One prologue above all that needs it may still leave an early exit bare.
        let Some(&first) = self.needy.first() else { return false };
        let mut top = first;
        for &block in &self.needy {
            while !self.cfg.dominates(top, block) {
                top = self.cfg.immediate_dominator(top);
            }
        }
        if top == Block::ENTRY {
            return false;
        }
        self.needy.push(top);
        self.grow_region();
        self.is_worthwhile(function)
    }

    /// Whether the function can be left without passing a block that needs the frame. Most cannot,
    /// and this shows it after a few blocks.
    fn has_bare_path(&mut self, function: &Function, need: impl Fn(Block) -> Need) -> bool {
        self.is_seen.clear();
        self.is_seen.resize(function.blocks.len(), false);
        self.worklist.push(Block::ENTRY);
        while let Some(block) = self.worklist.pop() {
            if std::mem::replace(&mut self.is_seen[block.index()], true)
                || need(block) == Need::Always
            {
                continue;
            }
            if function.edges_from(block).is_empty() {
                self.worklist.clear();
                return true;
            }
            self.worklist.extend(function.edges_from(block).iter().map(|edge| edge.target));
        }
        false
    }

    fn grow_region(&mut self) {
        let Self { states, needy, dependent, worklist, cfg, .. } = self;
        states.clear();
        states.resize(cfg.block_count(), BlockState::default());
        worklist.extend_from_slice(needy);
        while let Some(block) = worklist.pop() {
            if !std::mem::replace(&mut states[block.index()].follows_need, true) {
                worklist.extend_from_slice(cfg.successors(block));
            }
        }
        worklist.extend(needy.iter().chain(dependent.iter()));
        while let Some(block) = worklist.pop() {
            let state = &mut states[block.index()];
            if state.follows_need && !std::mem::replace(&mut state.precedes_need, true) {
                state.is_framed = true;
                worklist.extend_from_slice(cfg.predecessors(block));
            }
        }

        let all_framed = |states: &[BlockState], blocks: &[Block]| {
            !blocks.is_empty() && blocks.iter().all(|block| states[block.index()].is_framed)
        };
        for &block in cfg.reverse_postorder().iter().rev() {
            states[block.index()].is_framed |= all_framed(states, cfg.successors(block));
        }
        for &block in cfg.reverse_postorder() {
            states[block.index()].is_framed |= all_framed(states, cfg.predecessors(block));
        }
    }

    fn is_worthwhile(&self, function: &Function) -> bool {
        if self.states[0].is_framed {
            return false;
        }
        let (mut copies, mut prologue_runs) = ([0, 0], 0.0);
        for &block in self.cfg.reverse_postorder() {
            let Some(runs) = self.crossings(function, block) else { continue };
            if function.blocks[block].has_fixed_entry {
                return false;
            }
            let is_prologue = self.states[block.index()].is_framed;
            copies[usize::from(is_prologue)] += 1;
            prologue_runs += if is_prologue { runs } else { 0.0 };
            if copies[0].max(copies[1]) > MAX_COPIES {
                return false;
            }
        }
        prologue_runs < function.blocks[Block::ENTRY].frequency * (1.0 - MIN_SAVING)
    }

    /// How often `block` is entered across the border, if it ever is.
    fn crossings(&self, function: &Function, block: Block) -> Option<f32> {
        let is_framed = self.states[block.index()].is_framed;
        let sources = self.cfg.predecessors(block).chunk_by(|a, b| a == b).map(|run| run[0]);
        sources
            .filter(|&from| self.states[from.index()].is_framed != is_framed)
            .filter(|&from| self.cfg.is_reachable(from))
            .map(|from| {
                let edges = function.edges_from(from).iter().filter(|edge| edge.target == block);
                function.blocks[from].frequency * edges.map(|edge| edge.probability).sum::<f32>()
            })
            .reduce(|sum, runs| sum + runs)
    }

    /// Gives the edges that cross the border to `block` their prologue or epilogue.
    fn add_gate(&mut self, function: &mut Function, renamer: &Renamer, block: Block) {
        let Some(frequency) = self.crossings(function, block) else { return };
        let is_framed = |block: &Block| self.states[block.index()].is_framed;
        let start = function.insts.len() as u32;
        function.insts.extend(renamer.copies(block, is_framed(&block)));
        if is_framed(&block) && !self.cfg.predecessors(block).iter().any(is_framed) {
            self.sites[block.index()] = Site::Prologue;
            if function.insts.len() as u32 > start {
                function.insts.extend_from_within(function.blocks[block].insts.range());
                function.blocks[block].insts = Span { start, end: function.insts.len() as u32 };
            }
            return;
        }
        self.sites.push(if is_framed(&block) { Site::Prologue } else { Site::Epilogue });
        self.states[block.index()].gate = Some(function.new_edge_block(start, block, frequency));
    }
}
