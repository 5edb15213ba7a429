//! Where variables need block parameters: at the iterated dominance frontier of their writes
//! (Cytron and others, "Efficiently Computing Static Single Assignment Form").
//!
//! Frontiers are not stored, since together they may be quadratic. Edges to joins are sorted by the
//! turn of their source, so those from below a block form a range, and a tree of minima finds in it
//! one edge for each block of the frontier. A variable that one block writes before all other
//! accesses gets parameters only below that block. Others that prove dead go in the next rebuild.

use cranelift_entity::{EntityRef, PrimaryMap};

use super::Survey;
use crate::{Block, Span, Type, Variable};

const NONE: u32 = u32::MAX;

/// The variables of one rebuild, and the blocks at which their values meet. Its memory is reused.
#[derive(Debug, Default)]
pub struct Placement {
    variables: PrimaryMap<Variable, Accesses>,
    /// Linked lists of the blocks that write each variable.
    writes: Vec<(Block, u32)>,
    /// Each parameter, in order of block.
    params: Vec<(Block, Variable)>,
    spans: Vec<Span>,
    frontiers: Frontiers,
    /// For each block, the last variable that it was queued for, and given a parameter for.
    marks: Vec<[u32; 2]>,
    worklist: Vec<Block>,
}

#[derive(Clone, Copy, Debug)]
struct Accesses {
    ty: Type,
    last_write: u32,
    /// The block of the first access, as long as that is a write which dominates all the others.
    scope: Option<Block>,
    is_accessed: bool,
    /// Whether some block reads it without having written it.
    crosses_blocks: bool,
}

impl Placement {
    pub fn clear(&mut self) {
        self.variables.clear();
        self.writes.clear();
        self.params.clear();
        self.spans.clear();
    }

    pub fn declare(&mut self, ty: Type) -> Variable {
        self.variables.push(Accesses {
            ty,
            last_write: NONE,
            scope: None,
            is_accessed: false,
            crosses_blocks: false,
        })
    }

    pub fn variable_count(&self) -> usize {
        self.variables.len()
    }

    #[inline]
    pub fn ty(&self, variable: Variable) -> Type {
        self.variables[variable].ty
    }

    /// Records a read. Accesses are recorded as they come in [`Survey::order`].
    #[inline]
    pub fn note_read(&mut self, survey: &Survey, variable: Variable, block: Block) {
        let is_written_here = self.is_written_in(variable, block);
        let accesses = &mut self.variables[variable];
        accesses.crosses_blocks |= !is_written_here;
        accesses.scope = accesses.scope.filter(|&scope| survey.cfg().dominates(scope, block));
        accesses.is_accessed = true;
    }

    /// Records a write, likewise.
    #[inline]
    pub fn note_write(&mut self, survey: &Survey, variable: Variable, block: Block) {
        if self.is_written_in(variable, block) {
            return;
        }
        let accesses = &mut self.variables[variable];
        accesses.scope = match std::mem::replace(&mut accesses.is_accessed, true) {
            true => accesses.scope.filter(|&scope| survey.cfg().dominates(scope, block)),
            false => Some(block),
        };
        self.writes.push((block, accesses.last_write));
        accesses.last_write = self.writes.len() as u32 - 1;
    }

    #[inline]
    fn is_written_in(&self, variable: Variable, block: Block) -> bool {
        let last = self.writes.get(self.variables[variable].last_write as usize);
        last.is_some_and(|write| write.0 == block)
    }

    /// Decides where parameters go, once all accesses are recorded.
    pub fn place(&mut self, survey: &Survey) {
        let mut is_prepared = false;
        for variable in self.variables.keys() {
            let Accesses { mut last_write, scope, crosses_blocks, .. } = self.variables[variable];
            while let Some(&(block, earlier)) =
                self.writes.get(last_write as usize).filter(|_| crosses_blocks)
            {
                if Some(block) != scope {
                    self.worklist.push(block);
                }
                last_write = earlier;
            }
            if self.worklist.is_empty() {
                continue;
            }
            if !std::mem::replace(&mut is_prepared, true) {
                self.frontiers.prepare(survey);
                self.marks.clear();
                self.marks.resize(survey.cfg().block_count(), [NONE; 2]);
            }
            self.spread(survey, variable, scope.unwrap_or(Block::ENTRY));
        }
        if self.params.is_empty() {
            return;
        }
        self.params.sort_unstable();
        self.spans.resize(survey.cfg().block_count(), Span::default());
        let mut start = 0;
        for run in self.params.chunk_by(|a, b| a.0 == b.0) {
            let end = start + run.len() as u32;
            self.spans[run[0].0.index()] = Span { start, end };
            start = end;
        }
    }

    /// Gives `variable` a parameter at the iterated frontier of the worklist, below `scope`.
    fn spread(&mut self, survey: &Survey, variable: Variable, scope: Block) {
        let Self { params, frontiers, marks, worklist, .. } = self;
        let stamp = variable.as_u32();
        worklist.iter().for_each(|block| marks[block.index()][0] = stamp);
        while let Some(block) = worklist.pop() {
            frontiers.for_each(survey.cfg().subtree(block), stamp, |join| {
                let [queued, placed] = &mut marks[join.index()];
                if *placed != stamp && join != scope && survey.cfg().dominates(scope, join) {
                    *placed = stamp;
                    params.push((join, variable));
                    if std::mem::replace(queued, stamp) != stamp {
                        worklist.push(join);
                    }
                }
            });
        }
    }

    /// The variables for which `block` takes a parameter.
    #[inline]
    pub fn params(&self, block: Block) -> impl ExactSizeIterator<Item = Variable> {
        let span = self.spans.get(block.index()).copied().unwrap_or_default();
        self.params[span.range()].iter().map(|param| param.1)
    }
}

/// The edges to joins, by the turn of their source.
#[derive(Debug, Default)]
struct Frontiers {
    targets: Vec<Block>,
    /// For each turn, where its edges start.
    starts: Vec<u32>,
    /// A tree of minima whose leaves are the edges' keys. A key is the turn of the edge before that
    /// has the same target, or else of the target's dominator. So it is below the turn of a block
    /// above the source just for the first edge from there to a block of its frontier.
    keys: Vec<u32>,
    /// For each node of the tree, the stamp and the bound with which it was last searched.
    searched: Vec<(u32, u32)>,
    latest: Vec<u32>,
    pending: Vec<usize>,
}

impl Frontiers {
    fn prepare(&mut self, survey: &Survey) {
        let cfg = survey.cfg();
        self.targets.clear();
        self.starts.clear();
        self.keys.clear();
        self.latest.clear();
        self.latest.resize(cfg.block_count(), NONE);
        for (turn, &block) in survey.order().iter().enumerate() {
            self.starts.push(self.targets.len() as u32);
            for &join in cfg.successors(block).iter().filter(|&&to| cfg.predecessors(to).len() > 1)
            {
                self.targets.push(join);
                self.keys.push(
                    match std::mem::replace(&mut self.latest[join.index()], turn as u32) {
                        NONE => survey.turn(cfg.immediate_dominator(join)),
                        earlier => earlier,
                    },
                );
            }
        }
        let count = self.targets.len();
        self.starts.push(count as u32);
        self.keys.extend_from_within(..);
        for node in (1..count).rev() {
            self.keys[node] = self.keys[2 * node].min(self.keys[2 * node + 1]);
        }
        self.searched.clear();
        self.searched.resize(2 * count, (NONE, 0));
    }

    /// Visits the frontier of the block whose subtree has these turns, but may leave out what an
    /// earlier search with the same `stamp` has visited.
    fn for_each(&mut self, turns: Span, stamp: u32, mut visit: impl FnMut(Block)) {
        let count = self.targets.len();
        let [mut low, mut high] =
            [turns.start, turns.end].map(|turn| count + self.starts[turn as usize] as usize);
        while low < high {
            self.pending.extend((low % 2 == 1).then_some(low));
            self.pending.extend((high % 2 == 1).then_some(high - 1));
            (low, high) = (low.div_ceil(2), high / 2);
        }
        while let Some(node) = self.pending.pop() {
            let (last_stamp, last_bound) = self.searched[node];
            if self.keys[node] >= turns.start || last_stamp == stamp && last_bound >= turns.start {
                continue;
            }
            self.searched[node] = (stamp, turns.start);
            match node.checked_sub(count) {
                Some(edge) => visit(self.targets[edge]),
                None => self.pending.extend([2 * node, 2 * node + 1]),
            }
        }
    }
}
