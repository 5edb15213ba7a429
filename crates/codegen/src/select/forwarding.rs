//! Dropping the copies that revealing and managing pointers, and pinned registers, are selected as.
//!
//! Such a copy matters only if its source can change while its result is live: at a safepoint, or
//! where a pinned register is written. So the function is cut into *epochs* at those barriers, with
//! a new one wherever two meet, and a register that is mentioned in only one crosses no barrier.

use cranelift_entity::EntityRef;
use sedge_dag::Span;

use crate::mir::{Function, Inst, InstInfo, Opcode, Reg, RegSet, Role, Traits, Whereabouts};

/// The epoch of a register or a block that has not been seen, and of one that has been in several.
const UNSEEN: u32 = 0;
const SEVERAL: u32 = u32::MAX;

/// The search for needless copies. Its memory is reused.
#[derive(Default)]
pub(super) struct Forwarding {
    /// For each virtual register, the epoch of all its mentions.
    epochs: Vec<u32>,
    /// For each block, the epoch in which it is entered.
    entries: Vec<u32>,
    /// What takes the place of each virtual register.
    replacements: Vec<Reg>,
}

impl Forwarding {
    /// Joins managed pointers with their bits, unless both must outlive a safepoint. Afterwards
    /// only registers that may outlive one are roots.
    pub(super) fn join_roots(&mut self, function: &mut Function) {
        self.find_epochs(function, Function::collects_at);
        let is_root =
            |function: &Function, reg: Reg| function.virtual_regs[reg.virtual_index()].is_root;
        for block in function.blocks.keys() {
            for index in function.blocks[block].insts.range() {
                let Inst { opcode, regs: [to, from, ..], .. } = function.insts[index];
                if opcode == Opcode::COPY
                    && function.is_variable(to)
                    && function.is_variable(from)
                    && is_root(function, to) != is_root(function, from)
                {
                    self.replacements[to.virtual_index()] = from;
                }
            }
        }
        // Only now may a source's kind change. Blocks follow their dominators, so it is settled.
        for block in function.blocks.keys() {
            for index in function.blocks[block].insts.range() {
                let Inst { opcode, regs: [to, from, ..], .. } = function.insts[index];
                if opcode == Opcode::COPY && from.is_virtual() && self.replacement(to) == from {
                    self.join(function, to, self.replacement(from));
                }
            }
        }
        for (data, &epoch) in function.virtual_regs.iter_mut().zip(&self.epochs) {
            data.is_root &= epoch == SEVERAL;
        }
        self.replace(function);
    }

    fn join(&mut self, function: &mut Function, to: Reg, from: Reg) {
        let (result, source) = (to.virtual_index(), from.virtual_index());
        let is_root = function.virtual_regs[result].is_root;
        let data = &mut function.virtual_regs[source];
        self.replacements[result] = from;
        if self.epochs[result] == SEVERAL {
            if self.epochs[source] == SEVERAL && data.is_root != is_root {
                self.replacements[result] = to;
                return;
            }
            (self.epochs[source], data.is_root) = (SEVERAL, is_root);
        }
        data.size = 8;
    }

    /// Lets instructions compute into the `pinned` register, and read it, in place of copies.
    pub(super) fn use_pinned(&mut self, function: &mut Function, infos: &[InstInfo], pinned: Reg) {
        let info = |inst: &Inst| &infos[inst.opcode.index()];
        for data in function.blocks.values() {
            let insts = &mut function.insts[data.insts.range()];
            for index in 1..insts.len() {
                let (maker, copy) = (insts[index - 1], insts[index]);
                let [to, from, ..] = copy.regs;
                if copy.opcode == Opcode::COPY
                    && to == pinned
                    && from.is_virtual()
                    && maker.regs[0] == from
                    && maker.width == copy.width
                    && info(&maker).roles[0] == Role::Def
                    && info(&maker).results == 1
                    && !maker.regs[1..].contains(&from)
                {
                    insts[index - 1].regs[0] = pinned;
                    insts[index].regs.swap(0, 1);
                }
            }
        }
        self.find_epochs(function, |_, inst| {
            let is_written = inst.regs[0] == pinned && info(inst).roles[0] != Role::Use;
            is_written || inst.extra != 0 || info(inst).traits.contains(Traits::CALL)
        });
        // Edges and further operands take only virtual registers.
        let further = function.extra_operands.iter().map(|operand| operand.reg);
        for reg in function.reg_pool.iter().copied().chain(further) {
            self.mention(reg, SEVERAL);
        }
        let mut writes = vec![0u8; function.virtual_regs.len()];
        for inst in function.blocks.keys().flat_map(|block| function.block_insts(block)) {
            let results = inst.regs.iter().zip(info(inst).roles).filter(|it| it.1 != Role::Use);
            for (reg, _) in results.filter(|it| it.0.is_virtual()) {
                let index = reg.virtual_index();
                writes[index] = writes[index].saturating_add(1);
                let is_read = inst.opcode == Opcode::COPY && inst.regs[1] == pinned;
                let serves = is_read && writes[index] == 1 && self.epochs[index] != SEVERAL;
                self.replacements[index] = if serves { pinned } else { *reg };
            }
        }
        self.replace(function);
    }

    fn replacement(&self, reg: Reg) -> Reg {
        if reg.is_virtual() { self.replacements[reg.virtual_index()] } else { reg }
    }

    fn mention(&mut self, reg: Reg, epoch: u32) {
        if reg.is_virtual() {
            meet(&mut self.epochs[reg.virtual_index()], epoch);
        }
    }

    /// Finds the epoch of each register, and starts with none replaced.
    fn find_epochs(&mut self, function: &Function, is_barrier: impl Fn(&Function, &Inst) -> bool) {
        self.replacements.clear();
        self.replacements.extend((0..function.virtual_regs.len()).map(Reg::new_virtual));
        self.epochs.clear();
        self.epochs.resize(function.virtual_regs.len(), UNSEEN);
        self.entries.clear();
        self.entries.resize(function.blocks.len(), UNSEEN);
        if !function.insts.iter().any(|inst| is_barrier(function, inst)) {
            return;
        }
        for block in function.blocks.keys() {
            for edge in function.edges_from(block).iter().filter(|edge| edge.target <= block) {
                self.entries[edge.target.index()] = SEVERAL;
            }
        }
        let mut latest = UNSEEN;
        for (block, data) in &function.blocks {
            let mut epoch = self.entries[block.index()];
            if matches!(epoch, UNSEEN | SEVERAL) {
                latest += 1;
                epoch = latest;
            }
            // The parameters of a landing pad are filled before the calls that lead to it.
            for &param in &function.reg_pool[data.params.range()] {
                self.mention(param, if data.has_fixed_entry { SEVERAL } else { epoch });
            }
            for inst in function.block_insts(block) {
                let further = function.extra(inst).map_or(0..0, |extra| extra.operands.range());
                let further = function.extra_operands[further].iter().map(|operand| operand.reg);
                inst.regs.into_iter().chain(further).for_each(|reg| self.mention(reg, epoch));
                if is_barrier(function, inst) {
                    latest += 1;
                    epoch = latest;
                }
            }
            for edge in function.edges_from(block) {
                meet(&mut self.entries[edge.target.index()], epoch);
                for &argument in &function.reg_pool[edge.arguments.range()] {
                    self.mention(argument, epoch);
                }
            }
        }
    }

    /// Replaces registers, and drops the copies that this leaves with nothing to do.
    fn replace(&self, function: &mut Function) {
        let further = function.extra_operands.iter_mut().map(|operand| &mut operand.reg);
        let reported = function.runtime.reported.iter_mut().filter_map(|it| match &mut it.at {
            Whereabouts::Register(reg) => Some(reg),
            _ => None,
        });
        for reg in function.reg_pool.iter_mut().chain(further).chain(reported) {
            *reg = self.replacement(*reg);
        }
        for data in function.blocks.values_mut() {
            let mut end = data.insts.start;
            for index in data.insts.range() {
                let inst = function.insts[index];
                let regs = inst.regs.map(|reg| self.replacement(reg));
                if inst.opcode != Opcode::COPY || regs[0] != regs[1] {
                    function.insts[end as usize] = Inst { regs, ..inst };
                    end += 1;
                }
            }
            data.insts = Span { end, ..data.insts };
        }
    }
}

fn meet(known: &mut u32, epoch: u32) {
    *known = if *known == UNSEEN || *known == epoch { epoch } else { SEVERAL };
}

/// The members of `pinned` that `function` mentions.
pub(super) fn mentioned(function: &Function, pinned: RegSet) -> RegSet {
    let copies = function.insts.iter().filter(|inst| inst.opcode == Opcode::COPY);
    let ends = copies.flat_map(|copy| &copy.regs[..2]);
    ends.fold(RegSet::EMPTY, |all, &reg| all | RegSet::if_physical(reg)) & pinned
}
