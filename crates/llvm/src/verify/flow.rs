//! Where an instruction may stand: phis and their edges, landing pads, and dominance.

use cranelift_entity::EntityRef;

use super::{Checker, ensure};
use crate::error::Fallible;
use crate::ir::{BlockId, Body, Constant, Incoming, InstId, Op, Value};

/// What the checks know of the control flow of a body.
#[derive(Debug, Default)]
pub(super) struct Flow {
    /// The block of each instruction.
    homes: Vec<BlockId>,
    blocks: Vec<BlockFacts>,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockFacts {
    is_landing_pad: bool,
    /// Whether the block ends in an `invoke` whose normal edge is the only way into its target,
    /// other than from blocks that the target dominates.
    has_dominating_edge: bool,
    /// While a phi is checked, how many edges from this block it has yet to list.
    unlisted_edges: u32,
    /// The last phi that listed this block, and with which value.
    listed: Option<(InstId, Value)>,
}

impl Flow {
    /// Fills in these tables and the body's control-flow graph.
    pub fn analyse(&mut self, body: &mut Body) {
        self.homes.clear();
        self.blocks.clear();
        let mut has_invokes = false;
        for block in body.blocks() {
            has_invokes |= matches!(body[body.terminator(block)].op, Op::Invoke { .. });
            self.homes.resize(body.terminator(block).index() + 1, block);
            let first = body
                .block_insts(block)
                .map(|inst| &body[inst].op)
                .find(|op| !matches!(op, Op::Phi(_)));
            self.blocks.push(BlockFacts {
                is_landing_pad: matches!(first, Some(Op::LandingPad { .. })),
                ..BlockFacts::default()
            });
        }
        let mut cfg = std::mem::take(&mut body.cfg);
        cfg.compute_with(self.blocks.len(), |block, successors| {
            body.for_each_successor(&body[body.terminator(block)].op, |to| successors.push(to))
        });
        body.cfg = cfg;
        if !has_invokes {
            return;
        }

        let cfg = &body.cfg;
        for &block in cfg.reverse_postorder() {
            if let Op::Invoke { normal, .. } = body[body.terminator(block)].op {
                let is_no_other_way = |&from: &BlockId| {
                    from == block || !cfg.is_reachable(from) || cfg.dominates(normal, from)
                };
                self.blocks[block.index()].has_dominating_edge = !cfg.dominates(normal, block)
                    && cfg.predecessors(normal).iter().all(is_no_other_way);
            }
        }
    }
}

impl Checker<'_> {
    /// Checks that `inst` may stand where it does in `block`, and that the operands that
    /// were noted reach it.
    #[inline(always)]
    pub(super) fn check_place(&mut self, block: BlockId, inst: InstId) -> Fallible<()> {
        let (body, op) = (self.body, &self.body[inst].op);
        let follows_only_phis = || {
            let previous = inst.index().checked_sub(1).map(|index| &body[InstId::new(index)].op);
            previous.is_none_or(|op| op.is_terminator() || matches!(op, Op::Phi(_)))
        };
        match *op {
            Op::Phi(incoming) => {
                ensure!(
                    follows_only_phis(),
                    "a phi must come before the other instructions of its block"
                );
                return self.check_phi(block, inst, &body[incoming]);
            }
            Op::LandingPad { .. } => {
                ensure!(
                    follows_only_phis() && block != BlockId::ENTRY,
                    "a `landingpad` must open a block that an `invoke` unwinds to"
                );
                ensure!(self.has_personality, "a function with a `landingpad` needs a personality");
            }
            _ if op.is_terminator() => self.check_edges(block, op)?,
            _ => {}
        }
        ensure!(
            std::mem::replace(&mut self.all_reach, true) || !body.cfg.is_reachable(block),
            "an operand is not defined on every path to this instruction"
        );
        Ok(())
    }

    /// Notes whether these operands of the current instruction are defined on every path to it.
    #[inline(always)]
    pub(super) fn note_uses(&mut self, operands: &[Value]) {
        for operand in operands {
            if let Some(definition) = operand.as_inst()
                && !self.earlier.contains(&definition)
            {
                self.note_distant_use(definition);
            }
        }
    }

    fn note_distant_use(&mut self, definition: InstId) {
        let homes = &self.scratch.flow.homes;
        let block = homes[self.earlier.end.index()];
        self.all_reach &=
            homes[definition.index()] != block && self.reaches_start(definition, block);
    }

    /// Whether the result of `definition` exists whenever `block`, which is not its own, is entered.
    #[inline(always)]
    fn reaches_start(&self, definition: InstId, block: BlockId) -> bool {
        let (flow, cfg) = (&self.scratch.flow, &self.body.cfg);
        let home = flow.homes[definition.index()];
        match self.body[definition].op {
            Op::Invoke { normal, .. } => {
                flow.blocks[home.index()].has_dominating_edge && cfg.dominates(normal, block)
            }
            _ => cfg.dominates(home, block),
        }
    }

    fn check_edges(&self, block: BlockId, terminator: &Op) -> Fallible<()> {
        for (position, &target) in self.body.cfg.successors(block).iter().enumerate() {
            ensure!(target != BlockId::ENTRY, "nothing may branch to the entry block");
            let unwinds = position == 1 && matches!(terminator, Op::Invoke { .. });
            let is_pad = self.scratch.flow.blocks[target.index()].is_landing_pad;
            ensure!(
                is_pad || !unwinds,
                "an `invoke` must unwind to a block that starts with a `landingpad`"
            );
            ensure!(unwinds || !is_pad, "only unwinding may enter a block that has a `landingpad`");
        }
        Ok(())
    }

    fn check_phi(&mut self, block: BlockId, phi: InstId, incoming: &[Incoming]) -> Fallible<()> {
        let (body, predecessors) = (self.body, self.body.cfg.predecessors(block));
        ensure!(block != BlockId::ENTRY, "the entry block cannot have a phi");
        ensure!(
            incoming.len() == predecessors.len(),
            "the phi has {} entries, but {} edges enter its block",
            incoming.len(),
            predecessors.len()
        );
        predecessors
            .iter()
            .for_each(|from| self.scratch.flow.blocks[from.index()].unlisted_edges += 1);
        for &Incoming { value, block: from } in incoming {
            let facts = &mut self.scratch.flow.blocks[from.index()];
            ensure!(
                facts.unlisted_edges > 0,
                "the phi has an entry for an edge that does not exist"
            );
            facts.unlisted_edges -= 1;
            if let Some((lister, earlier)) = facts.listed.replace((phi, value)) {
                ensure!(
                    lister != phi || self.may_be_equal(earlier, value),
                    "the phi has different values for one block"
                );
            }
            let Some(definition) = value.as_inst() else { continue };
            let reaches = match body[definition].op {
                _ if self.scratch.flow.homes[definition.index()] != from => {
                    self.reaches_start(definition, from)
                }
                Op::Invoke { normal, .. } => normal == block,
                _ => true,
            };
            ensure!(
                reaches || !body.cfg.is_reachable(from),
                "a value of the phi is not defined on every path to its edge"
            );
        }
        Ok(())
    }

    /// Text makes a new constant at each mention, and only the simple ones are worth comparing.
    fn may_be_equal(&self, a: Value, b: Value) -> bool {
        match [a, b].map(|value| self.body.constant(self.module, value)) {
            [Some(a @ (Constant::Int(_) | Constant::Float(_))), Some(b)] => a == b,
            [Some(_), Some(_)] => true,
            _ => a == b,
        }
    }
}
