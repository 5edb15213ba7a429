//! Splitting within a block: consecutive mentions share a register for as long as one stays free.
//! A mention that ends up alone uses the slot in place if its instruction can.

use sedge_dag::{Result, Slot};

use super::assign::{Assigner, Piece};
use super::program::{Mention, Segment, Usage};
use super::webs::WebId;
use crate::mir::{Block, Opcode, Reg, RegSet, Role, Traits};

/// How a split web meets the ends of one block.
#[derive(Clone, Copy)]
pub(super) struct Borders {
    /// The register at each end, which is free up to the nearest mention; or `Reg::NONE`.
    pub entry: Reg,
    pub exit: Reg,
    pub is_live_out: bool,
}

impl Assigner<'_> {
    /// Keeps `web` in its slot between blocks; and between mentions too, unless `may_cluster`.
    pub fn split_within_blocks(&mut self, web: WebId, may_cluster: bool) -> Result<()> {
        let homes = &self.program.homes;
        let borders = Borders { entry: Reg::NONE, exit: Reg::NONE, is_live_out: true };
        let together = |a: &Mention, b: &Mention| {
            may_cluster && homes[a.inst as usize] == homes[b.inst as usize]
        };
        for mentions in self.webs.mentions(web).chunk_by(together) {
            let block = homes[mentions[0].inst as usize];
            let is_param = mentions[0].usage.contains(Usage::ON_EDGE);
            self.split_block(web, block, &mentions[usize::from(is_param)..], borders)?;
        }
        Ok(())
    }

    /// Makes the pieces of `web` for the `mentions` of instructions in `block`. Gives the register
    /// in which it leaves, which is none if the one asked for cannot be reached.
    pub fn split_block(
        &mut self,
        web: WebId,
        block: Block,
        mentions: &[Mention],
        borders: Borders,
    ) -> Result<Reg> {
        let points = self.program.block(block).points();
        let allowed = self.state.allowed_for(self.webs.get(web));
        let (mut entry, mut exit) = (borders.entry, Reg::NONE);
        let mut rest = mentions;
        while let [first, ..] = rest {
            let is_entering = entry != Reg::NONE;
            let mut segment = first.extent();
            let mut free = if is_entering {
                segment.from = points.from;
                RegSet::EMPTY.with(std::mem::take(&mut entry))
            } else {
                self.state.occupancy.free(segment, allowed)
            };
            let mut count = 1;
            // A mention that only writes starts a new value, which needs no register of the old.
            while let Some(next) = rest.get(count).filter(|next| next.usage.contains(Usage::READ)) {
                let to = next.extent().to;
                let still_free = self.state.occupancy.free(Segment { from: segment.to, to }, free);
                let must_leave = count + 1 == rest.len() && borders.exit != Reg::NONE;
                if still_free.is_empty() || must_leave && !still_free.contains(borders.exit) {
                    break;
                }
                (free, segment.to, count) = (still_free, to, count + 1);
            }
            let cluster;
            (cluster, rest) = rest.split_at(count);
            let is_leaving = rest.is_empty() && free.contains(borders.exit);
            if is_leaving {
                (exit, free, segment.to) =
                    (borders.exit, RegSet::EMPTY.with(borders.exit), points.to);
            } else if count == 1 && !is_entering && self.use_slot_in_place(web, first) {
                continue;
            }
            let reg = match self.choose(free, cluster) {
                Some(reg) => reg,
                None => self.evict_at(first.inst, allowed)?,
            };
            let lives_on =
                rest.first().map_or(borders.is_live_out, |next| next.usage.contains(Usage::READ));
            let last_write = cluster.iter().rfind(|m| m.usage.contains(Usage::WRITE));
            self.add_piece(
                web,
                Piece {
                    segment,
                    reg,
                    loads: !is_entering && first.usage.contains(Usage::READ),
                    ends_unsaved: lives_on && !is_leaving && (is_entering || last_write.is_some()),
                    last_write: last_write.filter(|_| lives_on).map(|mention| mention.inst),
                },
            );
        }
        Ok(exit)
    }

    pub fn add_piece(&mut self, web: WebId, piece: Piece) {
        self.occupy(web, piece.segment, piece.reg);
        self.state.pieces.push(piece);
    }

    /// Lets the instruction of `mention` take `web` straight from its slot, if it can.
    fn use_slot_in_place(&mut self, web: WebId, mention: &Mention) -> bool {
        let (inst, data) = (&self.program.insts[mention.inst as usize], self.webs.get(web));
        let operands = (inst.regs.iter().enumerate()).fold(0u8, |all, (position, &reg)| {
            all | u8::from(self.webs.holds(web, reg)) << position
        });
        if data.is_constant || operands >> 4 != 0 || operands == 0 {
            return false;
        }
        let info = self.program.info(inst);
        let is_tied = info.roles[0] == Role::TiedDef;
        let user = &mut self.state.memory_users[mention.inst as usize];
        let fits = match (inst.opcode, operands) {
            (Opcode::UNDEF | Opcode::KEEP, _) | (Opcode::COPY, 0b11) => return true,
            (Opcode::COPY, _) => *user == 0,
            // The copy that a tie needs is then the reload.
            (_, 0b10) if is_tied && !info.traits.contains(Traits::COMMUTATIVE) => return true,
            _ => {
                let breaks_tie = is_tied && operands & 0b11 == 0b01;
                let slot = Slot::from_u32(0);
                *user == 0
                    && !breaks_tie
                    && self.machine.fold_slot(inst, operands, slot, data.size).is_some()
            }
        };
        if fits {
            *user = web + 1;
        }
        fits
    }
}
