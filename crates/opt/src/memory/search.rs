//! Searches from an event along all paths, backward or forward, within a budget.

use cranelift_entity::EntityRef;
use sedge_dag::cfg::Cfg;
use sedge_dag::{Block, Graph, Value};

use super::{Event, Memory};

/// How many events and edges one search may pass.
const BUDGET: u32 = 160;

/// What a search does at an event.
pub enum Step {
    Pass,
    /// This path has what was sought.
    Found,
    Blocked,
}

/// Why a search failed.
#[derive(Clone, Copy, Debug)]
pub enum Stop {
    /// This node is in the way.
    At(Value),
    /// Some path ends, or gives the address another value, first.
    End,
    Budget,
}

/// The memory of searches.
#[derive(Default)]
pub struct Search {
    /// For each block, the last search that has been there.
    marks: Vec<u32>,
    stamp: u32,
    pending: Vec<Block>,
    budget: u32,
}

impl Search {
    pub fn reset(&mut self, graph: &Graph) {
        self.marks.clear();
        self.marks.resize(graph.blocks.len(), 0);
        self.stamp = 0;
    }

    fn begin(&mut self) {
        self.pending.clear();
        (self.stamp, self.budget) = (self.stamp + 1, BUDGET);
    }

    #[inline]
    fn spend(&mut self, steps: usize) -> Result<(), Stop> {
        self.budget = self.budget.checked_sub(steps as u32).ok_or(Stop::Budget)?;
        Ok(())
    }

    fn queue(&mut self, blocks: &[Block]) -> Result<(), Stop> {
        self.spend(blocks.len())?;
        for &block in blocks {
            if std::mem::replace(&mut self.marks[block.index()], self.stamp) != self.stamp {
                self.pending.push(block);
            }
        }
        Ok(())
    }

    /// Says whether the path ends among `events`.
    #[inline]
    fn scan<'a>(
        &mut self,
        events: impl Iterator<Item = &'a Event>,
        own: Value,
        visit: &mut impl FnMut(&Event) -> Step,
    ) -> Result<bool, Stop> {
        for event in events {
            self.spend(1)?;
            match if event.node == own { Step::Found } else { visit(event) } {
                Step::Pass => {}
                Step::Found => return Ok(true),
                Step::Blocked => return Err(Stop::At(event.node)),
            }
        }
        Ok(false)
    }

    /// Visits the events before the one at `start`, on each path until it finds something or comes
    /// round to `start`. No path goes past the definition of one of `inputs`, or the entry: says
    /// whether any came that far, or fails at once unless it `may_reach_top`.
    #[expect(clippy::too_many_arguments, reason = "a search has this many dimensions")]
    #[inline]
    pub fn backward(
        &mut self,
        graph: &Graph,
        cfg: &Cfg,
        memory: &Memory,
        start: usize,
        inputs: &[Value],
        may_reach_top: bool,
        mut visit: impl FnMut(&Event) -> Step,
    ) -> Result<bool, Stop> {
        self.begin();
        let (own, mut reaches_top) = (memory.events[start].node, false);
        let mut block = graph.home(own).ok_or(Stop::End)?;
        let mut span = memory.span(block).start..start;
        loop {
            let floor = inputs.iter().filter(|&&input| graph.home(input) == Some(block)).max();
            let events =
                memory.events[span].iter().rev().take_while(|event| Some(&event.node) > floor);
            if !self.scan(events, own, &mut visit)? {
                if floor.is_none() && block != Block::ENTRY {
                    self.queue(cfg.predecessors(block))?;
                } else if may_reach_top {
                    reaches_top = true;
                } else {
                    return Err(Stop::End);
                }
            }
            let Some(next) = self.pending.pop() else { return Ok(reaches_top) };
            (block, span) = (next, memory.span(next));
        }
    }

    /// Visits the events after the one at `start` likewise. A path goes on from a block only if
    /// `may_leave` allows it.
    #[inline]
    pub fn forward(
        &mut self,
        graph: &Graph,
        cfg: &Cfg,
        memory: &Memory,
        start: usize,
        may_leave: impl Fn(Block) -> bool,
        mut visit: impl FnMut(&Event) -> Step,
    ) -> Result<(), Stop> {
        self.begin();
        let mut block = graph.home(memory.events[start].node).ok_or(Stop::End)?;
        let mut span = start + 1..memory.span(block).end;
        loop {
            if !self.scan(memory.events[span].iter(), Value::NONE, &mut visit)? {
                if !may_leave(block) {
                    return Err(Stop::End);
                }
                self.queue(cfg.successors(block))?;
            }
            let Some(next) = self.pending.pop() else { return Ok(()) };
            (block, span) = (next, memory.span(next));
        }
    }
}
