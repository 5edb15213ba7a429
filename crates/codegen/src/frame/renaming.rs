//! Frees the blocks outside the frame from callee-saved registers.
//!
//! A value that outlives some call sits in a callee-saved register from its birth, and that alone
//! would need the frame. Outside the frame's region it can as well sit in a scratch register that
//! is free there, often the one that it arrived in, and be copied where it crosses the border.

use cranelift_entity::EntityRef;
use sedge_dag::cfg::Cfg;

use crate::mir::{Block, Function, Inst, InstInfo, Opcode, Reg, RegSet, Role};

/// Each sweep settles one more level of loops; renaming is given up after this many.
const MAX_SWEEPS: usize = 12;
const WORD: u8 = 8;

/// The registers that an instruction or a block reads and writes.
#[derive(Clone, Copy, Default)]
struct Touch {
    reads: RegSet,
    writes: RegSet,
    /// Those of `writes` that are written before the reads are done.
    early: RegSet,
}

impl Touch {
    #[inline]
    fn of(inst: &Inst, function: &Function, infos: &[InstInfo]) -> Self {
        let info = &infos[inst.opcode.index()];
        let mut touch = Self { reads: info.uses, writes: info.defs, early: RegSet::EMPTY };
        for (&reg, &role) in inst.regs.iter().zip(&info.roles) {
            touch.add(reg, role);
        }
        if let Some(extra) = function.extra(inst) {
            touch.reads |= extra.uses;
            touch.writes |= extra.defs | extra.early_defs;
            touch.early |= extra.early_defs;
            for operand in &function.extra_operands[extra.operands.range()] {
                touch.add(operand.reg, operand.role);
            }
        }
        touch
    }

    #[inline]
    fn add(&mut self, reg: Reg, role: Role) {
        let reg = RegSet::if_physical(reg);
        match role {
            Role::Use => self.reads |= reg,
            Role::Def | Role::TiedDef => self.writes |= reg,
            Role::EarlyDef => (self.writes, self.early) = (self.writes | reg, self.early | reg),
        }
    }

    /// What is live before, given what is live after.
    #[inline]
    fn live_before(self, after: RegSet) -> RegSet {
        (after - self.writes) | self.reads
    }
}

/// A callee-saved register, and what is known of the one that is to stand in for it.
#[derive(Clone, Copy)]
struct Substitute {
    saved: Reg,
    scratch: Reg,
    /// The registers that are in use at the same time as `saved`, and those copied to or from it.
    conflicts: RegSet,
    hints: RegSet,
}

/// The search for substitutes. Its memory is reused.
#[derive(Default)]
pub(super) struct Renamer {
    touches: Vec<Touch>,
    live_in: Vec<RegSet>,
    substitutes: Vec<Substitute>,
}

impl Renamer {
    pub(super) fn clear(&mut self) {
        self.substitutes.clear();
    }

    /// Renames each of `saved` to one of `scratch` in the `bare` blocks, all or none, and says which.
    pub(super) fn rename(
        &mut self,
        function: &mut Function,
        infos: &[InstInfo],
        cfg: &Cfg,
        bare: impl Iterator<Item = Block> + Clone,
        saved: RegSet,
        mut scratch: RegSet,
    ) -> bool {
        if !self.find_liveness(function, infos, cfg) || !(self.live_in[0] & saved).is_empty() {
            return false;
        }
        let blank = |saved| Substitute {
            saved,
            scratch: Reg::NONE,
            conflicts: RegSet::EMPTY,
            hints: RegSet::EMPTY,
        };
        self.substitutes.extend(saved.iter().map(blank));
        for block in bare.clone() {
            self.find_conflicts(function, infos, cfg, block);
        }
        // Those that have a hint choose first.
        self.substitutes.sort_by_key(|substitute| {
            ((substitute.hints & scratch) - substitute.conflicts).is_empty()
        });
        let mut names: [Reg; Reg::PHYSICAL_COUNT] =
            std::array::from_fn(|number| Reg::physical(number as u8));
        for substitute in &mut self.substitutes {
            let free = scratch - substitute.conflicts;
            let Some(reg) = (free & substitute.hints).first().or(free.first()) else {
                self.substitutes.clear();
                return false;
            };
            (substitute.scratch, scratch) = (reg, scratch.without(reg));
            names[usize::from(substitute.saved.number())] = reg;
        }
        for block in bare {
            for inst in &mut function.insts[function.blocks[block].insts.range()] {
                for reg in inst.regs.iter_mut().filter(|reg| saved.contains(**reg)) {
                    *reg = names[usize::from(reg.number())];
                }
                function.tracking.rename(inst, |reg| names[usize::from(reg.number())]);
                if inst.opcode == Opcode::COPY && inst.regs[0] == inst.regs[1] {
                    inst.opcode = Opcode::UNDEF;
                }
            }
        }
        true
    }

    /// The copies for the way into `block`: into the frame's region if `enters`, or else out of it.
    pub(super) fn copies(&self, block: Block, enters: bool) -> impl Iterator<Item = Inst> {
        let is_live =
            move |substitute: &&Substitute| self.live_in[block.index()].contains(substitute.saved);
        self.substitutes.iter().filter(is_live).map(
            move |&Substitute { saved, scratch, .. }| {
                if enters {
                    Inst::copy(WORD, saved, scratch)
                } else {
                    Inst::copy(WORD, scratch, saved)
                }
            },
        )
    }

    fn live_out(&self, cfg: &Cfg, block: Block) -> RegSet {
        cfg.successors(block)
            .iter()
            .fold(RegSet::EMPTY, |live, next| live | self.live_in[next.index()])
    }

    fn find_liveness(&mut self, function: &Function, infos: &[InstInfo], cfg: &Cfg) -> bool {
        self.touches.clear();
        self.touches.extend(function.blocks.keys().map(|block| {
            function.block_insts(block).iter().rev().fold(Touch::default(), |rest, inst| {
                let touch = Touch::of(inst, function, infos);
                Touch {
                    reads: touch.live_before(rest.reads),
                    writes: rest.writes | touch.writes,
                    ..rest
                }
            })
        }));
        self.live_in.clear();
        self.live_in.resize(function.blocks.len(), RegSet::EMPTY);
        (0..MAX_SWEEPS).any(|_| {
            let mut is_settled = true;
            for &block in cfg.reverse_postorder().iter().rev() {
                let live = self.touches[block.index()].live_before(self.live_out(cfg, block));
                is_settled &= std::mem::replace(&mut self.live_in[block.index()], live) == live;
            }
            is_settled
        })
    }

    fn find_conflicts(&mut self, function: &Function, infos: &[InstInfo], cfg: &Cfg, block: Block) {
        let mut live = self.live_out(cfg, block);
        for inst in function.block_insts(block).iter().rev() {
            let touch = Touch::of(inst, function, infos);
            let mut neighbours = live | touch.writes;
            if inst.opcode == Opcode::COPY {
                neighbours = neighbours - touch.reads;
                self.relate(touch.writes, touch.reads, |substitute| &mut substitute.hints);
            }
            self.relate(touch.writes, neighbours, |substitute| &mut substitute.conflicts);
            if !touch.early.is_empty() {
                self.relate(touch.early, touch.reads, |substitute| &mut substitute.conflicts);
            }
            live = touch.live_before(live);
        }
        // Values that come from the frame's region were not seen being written.
        self.relate(live, live, |substitute| &mut substitute.conflicts);
    }

    /// Records that each register of `some` stands in a symmetric `relation` to each of `others`.
    #[inline]
    fn relate(
        &mut self,
        some: RegSet,
        others: RegSet,
        relation: impl Fn(&mut Substitute) -> &mut RegSet,
    ) {
        for substitute in &mut self.substitutes {
            if some.contains(substitute.saved) {
                *relation(substitute) |= others;
            }
            if others.contains(substitute.saved) {
                *relation(substitute) |= some;
            }
        }
    }
}
