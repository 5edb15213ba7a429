//! Dropping copies, spills and reloads, after allocation, whose destination holds the value already.
//!
//! Each block is walked forwards, with the last few copies whose two ends are still equal.

use crate::mir::{Function, Inst, InstInfo, Opcode, Reg, RegSet, Traits};

const CAPACITY: usize = 8;
/// The most bytes that one instruction writes.
const MAX_WRITE: u32 = 32;

/// One end of a copy. Memory is always a spill slot, which only its frame's register reaches.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Place {
    /// The register, or the base of the slot's address.
    reg: Reg,
    displacement: Option<i32>,
}

impl Place {
    #[inline]
    fn of(inst: &Inst, position: usize) -> Self {
        match inst.regs[position] {
            Reg::MEMORY => {
                Self { reg: inst.regs[Inst::BASE], displacement: Some(inst.displacement) }
            }
            reg => Self { reg, displacement: None },
        }
    }

    #[inline]
    fn is_near(self, slot: Self) -> bool {
        self.reg == slot.reg
            && self
                .displacement
                .zip(slot.displacement)
                .is_some_and(|(a, b)| a.abs_diff(b) < MAX_WRITE)
    }
}

/// Two places whose low `width` bytes are equal.
#[derive(Clone, Copy, Default)]
struct Equality {
    ends: [Place; 2],
    width: u8,
}

/// The equalities that hold at some point of a block, oldest first.
#[derive(Default)]
struct Known {
    equalities: [Equality; CAPACITY],
    count: usize,
    /// At least the registers that they name.
    regs: RegSet,
}

impl Known {
    #[inline]
    fn clear(&mut self) {
        (self.count, self.regs) = (0, RegSet::EMPTY);
    }

    /// Adds `equality` if there is room.
    #[inline]
    fn add(&mut self, equality: Equality) {
        if let Some(free) = self.equalities.get_mut(self.count) {
            *free = equality;
            self.count += 1;
            self.regs |= RegSet::if_present(equality.ends[0].reg);
            self.regs |= RegSet::if_present(equality.ends[1].reg);
        }
    }

    #[inline]
    fn forget(&mut self, is_broken: impl Fn(&Equality) -> bool) {
        let count = self.count;
        self.clear();
        for index in 0..count {
            if !is_broken(&self.equalities[index]) {
                self.add(self.equalities[index]);
            }
        }
    }
}

impl Equality {
    /// The end that equals `place` in at least `width` bytes.
    #[inline]
    fn other_end(&self, place: Place, width: u8) -> Option<Place> {
        let position = self.ends.iter().position(|&end| end == place)?;
        (self.width >= width).then_some(self.ends[1 - position])
    }
}

/// Replaces the needless copies of each block with instructions that have no code, and then lets
/// the target `improve` the block. `ints` are the integer registers, among which is any that reaches
/// a slot.
#[inline]
pub fn remove_needless(
    function: &mut Function,
    infos: &[InstInfo],
    ints: RegSet,
    mut improve: impl FnMut(&mut [Inst]),
) {
    let mut known = Known::default();
    for &block in &function.layout {
        let insts = &mut function.insts[function.blocks[block].insts.range()];
        remove_from_block(insts, infos, ints, &mut known);
        improve(insts);
    }
}

#[inline]
fn remove_from_block(insts: &mut [Inst], infos: &[InstInfo], ints: RegSet, known: &mut Known) {
    known.clear();
    for inst in insts {
        let is_copy = inst.opcode == Opcode::COPY;
        if is_copy && is_needless(inst, ints, known) {
            *inst = Inst::new(Opcode::UNDEF, 0, &[]);
            continue;
        }
        if known.count != 0 {
            forget_overwritten(inst, &infos[usize::from(inst.opcode.0)], known);
        }
        if is_copy {
            known.add(Equality {
                ends: [Place::of(inst, 0), Place::of(inst, 1)],
                width: inst.width,
            });
        }
    }
}

/// Whether `copy` changes nothing. A reload of what some register holds becomes a copy of that.
#[inline]
fn is_needless(copy: &mut Inst, ints: RegSet, known: &Known) -> bool {
    let (to, from) = (Place::of(copy, 0), Place::of(copy, 1));
    if !known.regs.contains(from.reg) {
        return to == from;
    }
    let known = &known.equalities[..known.count];
    let is_int = |place: Place| ints.contains(place.reg);
    let mut stand_in = None;
    for twin in known.iter().filter_map(|equality| equality.other_end(from, copy.width)) {
        if twin == to {
            return true;
        }
        if from.displacement.is_some() && is_int(twin) == is_int(to) {
            stand_in = Some(twin.reg);
        }
    }
    if let Some(reg) = stand_in {
        *copy = Inst { location: copy.location, ..Inst::copy(copy.width, to.reg, reg) };
    }
    to == from
}

#[inline]
fn forget_overwritten(inst: &Inst, row: &InstInfo, known: &mut Known) {
    if inst.extra != 0 || row.traits.contains(Traits::SIDE_EFFECT) {
        return known.clear();
    }
    let (mut written, mut results) = (row.defs, row.results);
    while results != 0 {
        let position = results.trailing_zeros() as usize;
        results &= results - 1;
        written |= RegSet::if_present(inst.regs[position]);
        if inst.regs[position] == Reg::MEMORY {
            let slot = Place::of(inst, position);
            known.forget(|equality| equality.ends.iter().any(|end| end.is_near(slot)));
        }
    }
    if !(written & known.regs).is_empty() {
        known.forget(|equality| equality.ends.iter().any(|end| written.contains(end.reg)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::select::Address;

    const A: Reg = Reg::physical(0);
    const B: Reg = Reg::physical(1);
    const C: Reg = Reg::physical(2);
    const STACK: Reg = Reg::physical(3);

    fn improved<const N: usize>(mut insts: [Inst; N]) -> Inst {
        remove_from_block(&mut insts, &InstInfo::SHARED, RegSet(0xf), &mut Known::default());
        insts[N - 1]
    }

    #[test]
    fn a_copy_back_is_dropped_unless_it_is_wider_or_an_end_has_changed() {
        let (there, back) = (Inst::copy(4, B, A), Inst::copy(4, A, B));
        assert_eq!(improved([there, back]).opcode, Opcode::UNDEF);
        assert_eq!(improved([there, Inst::copy(8, A, B)]).opcode, Opcode::COPY);
        assert_eq!(improved([there, Inst::new(Opcode::UNDEF, 8, &[A]), back]), back);
    }

    #[test]
    fn a_reload_takes_the_register_unless_the_slot_has_changed() {
        let slot = Address::at(STACK).offset(8);
        let spill = slot.apply(Inst::copy(8, Reg::MEMORY, A));
        let reload = slot.apply(Inst::copy(8, C, Reg::MEMORY));
        let change = slot.apply(Inst::new(Opcode::UNDEF, 8, &[Reg::MEMORY]));
        assert_eq!(improved([spill, reload]), Inst::copy(8, C, A));
        assert_eq!(improved([spill, change, reload]), reload);
    }
}
