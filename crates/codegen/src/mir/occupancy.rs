//! Which registers and spill slots hold values where, in code that has been allocated. It is for
//! people to look at: the allocator has its own idea of liveness.

use std::collections::{BTreeMap, BTreeSet};

use sedge_dag::Location;

use super::{Anchor, Function, Inst, Machine, Reg, RegSet, Role, Slot};

/// What can hold a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Register(Reg),
    Spill(Slot),
}

/// A stretch of one block through which a holder is in use.
#[derive(Clone, Copy, Debug)]
pub struct Occupancy {
    pub holder: Holder,
    /// Positions in the order of the blocks, in which each block's start and each instruction has one.
    pub from: u32,
    pub to: u32,
    /// That of the instruction that wrote the value, if it is in the same block.
    pub location: Location,
}

impl Function {
    /// The slots from `first_spill` on are the allocator's.
    pub fn occupancy(&self, machine: &dyn Machine, first_spill: usize) -> Vec<Occupancy> {
        let mut live_in = vec![BTreeSet::new(); self.blocks.len()];
        loop {
            let (mut all, mut has_changed) = (Vec::new(), false);
            let mut end: u32 =
                self.blocks.keys().map(|it| 1 + self.block_insts(it).len() as u32).sum();
            for block in self.blocks.keys().rev() {
                let successors = self.edges_from(block).iter().map(|edge| edge.target.as_u32());
                let live_out = successors.flat_map(|target| &live_in[target as usize]);
                let mut open: BTreeMap<Holder, u32> =
                    live_out.map(|&holder| (holder, end - 1)).collect();
                for inst in self.block_insts(block).iter().rev() {
                    end -= 1;
                    let [read, written] = self.holders(inst, machine, first_spill);
                    all.extend(written.into_iter().filter_map(|holder| {
                        let to = open.remove(&holder)?;
                        Some(Occupancy { holder, from: end, to, location: inst.location })
                    }));
                    for holder in read {
                        open.entry(holder).or_insert(end);
                    }
                }
                end -= 1;
                let location = Location::default();
                all.extend(open.iter().map(|(&holder, &to)| Occupancy {
                    holder,
                    from: end,
                    to,
                    location,
                }));
                let known = &mut live_in[block.as_u32() as usize];
                has_changed |= known.len() != open.len();
                *known = open.into_keys().collect();
            }
            if !has_changed {
                return all;
            }
        }
    }

    /// What `inst` reads, and what it writes.
    fn holders(&self, inst: &Inst, machine: &dyn Machine, first_spill: usize) -> [Vec<Holder>; 2] {
        let info = &machine.inst_infos()[inst.opcode.index()];
        let extra = self.extra(inst).copied().unwrap_or_default();
        let further =
            self.extra_operands[extra.operands.range()].iter().map(|it| (it.reg, it.role));
        let operands: Vec<(Reg, Role)> =
            inst.regs.iter().copied().zip(info.roles).chain(further).collect();
        let uses = operands.iter().filter(|(_, role)| *role == Role::Use);
        let read =
            uses.fold(info.uses | extra.uses, |all, &(reg, _)| all | RegSet::if_physical(reg));
        let mut both = [read, self.written_by(inst, info)].map(|set| {
            set.iter()
                .filter(|&reg| !self.reserved.contains(reg))
                .map(Holder::Register)
                .collect::<Vec<_>>()
        });
        if let Anchor::Slot(slot) = inst.anchor
            && slot.as_u32() as usize >= first_spill
        {
            let is_written = inst.regs[0] == Reg::MEMORY && info.roles[0] == Role::Def;
            both[usize::from(is_written)].push(Holder::Spill(slot));
        }
        both
    }
}
