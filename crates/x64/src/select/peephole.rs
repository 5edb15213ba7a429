//! Improvements that depend on which flags are live and which registers were chosen.
//!
//! Each block is walked backwards, with the set of flags that later instructions read. A test is
//! dropped if the instruction before has set those flags already, and shorter encodings are chosen
//! where the flags that they change are dead.

use sedge_codegen::copies;
use sedge_codegen::mir::{Anchor, Function, Inst, Opcode, Reg, Role, Traits};

use crate::table::{self, info};
use crate::{Condition, Relocation, op, reg};

/// How far back to look for the instruction that set the flags.
const MAX_DISTANCE: usize = 8;

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Live: u8 {
        const ZERO_OR_SIGN = 1;
        const CARRY = 1 << 1;
        const OTHERS = 1 << 2;
    }
}

pub(super) fn run(function: &mut Function) {
    copies::remove_needless(function, &table::INFOS, reg::INTS, improve);
}

fn improve(insts: &mut [Inst]) {
    let mut live = Live::empty();
    for index in (0..insts.len()).rev() {
        let opcode = insts[index].opcode;
        match opcode {
            op::TEST | op::CMP | op::CMP_IMM | op::TEST_IMM | op::UCOMIS | op::VUCOMIS
                if reuse_flags(&mut insts[..=index], live) =>
            {
                insts[index] = Inst::new(Opcode::UNDEF, 0, &[]);
            }
            op::MOV_IMM if is_clearing(&insts[index]) && !live.is_empty() => {
                // Before the comparison, where the walk meets it again, the flags are dead.
                if index > 0 && can_pass_comparison(&insts[index], &insts[index - 1]) {
                    insts.swap(index - 1, index);
                }
            }
            _ => shorten(&mut insts[index], live),
        }
        let traits = info(insts[index].opcode).traits;
        if traits.contains(Traits::WRITES_FLAGS) {
            live = Live::empty();
        }
        if traits.contains(Traits::READS_FLAGS) {
            live |= flags_read(&insts[index]);
        }
    }
}

fn flags_read(inst: &Inst) -> Live {
    use Condition::*;
    if !matches!(inst.opcode, op::JCC | op::CMOV | op::SET | op::SET_LOW) {
        return Live::all();
    }
    match Condition::from_code(inst.condition) {
        Equal | NotEqual | Sign | NoSign => Live::ZERO_OR_SIGN,
        Below | AboveOrEqual | BelowOrEqual | Above => Live::ZERO_OR_SIGN | Live::CARRY,
        _ => Live::ZERO_OR_SIGN | Live::OTHERS,
    }
}

fn is_clearing(inst: &Inst) -> bool {
    inst.immediate == 0 && inst.width >= 4 && inst.regs[0].is_physical()
}

fn is_only_base(inst: &Inst) -> bool {
    inst.regs[Inst::BASE].is_physical()
        && inst.regs[Inst::INDEX] == Reg::NONE
        && inst.displacement == 0
        && inst.anchor == Anchor::None
}

fn can_pass_comparison(clearing: &Inst, before: &Inst) -> bool {
    matches!(before.opcode, op::TEST | op::TEST_IMM | op::CMP | op::CMP_IMM)
        && !before.regs.contains(&clearing.regs[0])
}

/// Gives `inst` a shorter encoding that sets the `live` flags alike.
#[inline]
fn shorten(inst: &mut Inst, live: Live) {
    match inst.opcode {
        op::MOV_IMM if is_clearing(inst) => (inst.opcode, inst.width) = (op::ZERO, 4),
        op::ADD_IMM | op::ADD_OR_LEA_IMM
            if inst.regs[0] == inst.regs[1] && !live.contains(Live::CARRY) =>
        {
            (inst.opcode, inst.immediate) = match inst.immediate {
                1 => (op::INC, 0),
                -1 => (op::DEC, 0),
                128 if inst.width > 1 => (op::SUB_IMM, -128),
                _ => return,
            };
        }
        op::SUB_IMM if inst.immediate.abs() == 1 && !live.contains(Live::CARRY) => {
            inst.opcode = if inst.immediate == 1 { op::DEC } else { op::INC };
        }
        op::LEA if is_only_base(inst) && inst.width == 8 => {
            let copy = Inst::copy(8, inst.regs[0], inst.regs[Inst::BASE]);
            *inst = Inst { location: inst.location, ..copy };
        }
        op::MOVSX32 if inst.regs[..2] == [reg::RAX; 2] => {
            *inst = Inst { location: inst.location, ..Inst::new(op::CDQE, 8, &[]) };
        }
        _ => {}
    }
}

/// Whether the `live` flags are already what the last of `insts`, a comparison, would make them.
/// May settle the form of an earlier sum to make it so.
fn reuse_flags(insts: &mut [Inst], live: Live) -> bool {
    let [before @ .., test] = insts else { return false };
    if test.regs.contains(&Reg::MEMORY) {
        return false;
    }
    for earlier in before.iter_mut().rev().take(MAX_DISTANCE) {
        let row = info(earlier.opcode);
        if row.traits.contains(Traits::WRITES_FLAGS) {
            let is_repeated = *earlier == Inst { location: earlier.location, ..*test };
            return is_repeated || tests_result(test, earlier, live);
        }
        let tested = test.registers();
        let is_overwritten = row.roles[0] != Role::Use && tested.contains(earlier.regs[0])
            || row.roles[1] != Role::Use
            || !row.defs.is_empty()
            || earlier.extra != 0;
        if is_overwritten || row.traits.contains(Traits::SIDE_EFFECT) {
            return false;
        }
    }
    false
}

/// Whether `test` compares the result of `earlier` with zero, as `earlier` itself does.
fn tests_result(test: &Inst, earlier: &mut Inst, live: Live) -> bool {
    let [result, a, b, ..] = earlier.regs;
    if test.opcode != op::TEST || test.regs[..2] != [result; 2] {
        return false;
    }
    if earlier.relocation == Relocation::GotTpOff as u8 {
        // A linker may turn this `add` into a `lea`, which sets no flags.
        return false;
    }
    if test.width != earlier.width {
        // Only a mask that leaves no sign bit at either width gives the same flags at both.
        let positive = 0..1 << (8 * test.width.min(earlier.width) - 1);
        return earlier.opcode == op::AND_IMM
            && earlier.width >= 4
            && positive.contains(&earlier.immediate);
    }
    match earlier.opcode {
        op::AND | op::AND_IMM | op::OR | op::OR_IMM | op::XOR | op::XOR_IMM => return true,
        _ if live != Live::ZERO_OR_SIGN => return false,
        op::ADD | op::ADD_IMM | op::SUB | op::SUB_IMM | op::NEG | op::ANDN | op::BLSR => {}
        op::SHL_IMM | op::SHR_IMM | op::SAR_IMM if earlier.immediate & 31 != 0 => {}
        op::ADD_OR_LEA_IMM if result == a => earlier.opcode = op::ADD_IMM,
        op::ADD_OR_LEA if result == a => earlier.opcode = op::ADD,
        op::ADD_OR_LEA if result == b => {
            earlier.opcode = op::ADD;
            earlier.regs.swap(1, 2);
        }
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reg::{RAX, RCX};

    fn improved(mut insts: Vec<Inst>, condition: Condition) -> Vec<Opcode> {
        insts.push(Inst { condition: condition as u8, ..Inst::new(op::JCC, 0, &[]) });
        improve(&mut insts);
        insts.iter().map(|inst| inst.opcode).filter(|&opcode| opcode != Opcode::UNDEF).collect()
    }

    #[test]
    fn a_sum_answers_for_zero_but_not_for_order() {
        let sum = Inst::new(op::ADD_OR_LEA_IMM, 4, &[RAX, RAX]).with_immediate(-1);
        let insts = vec![sum, Inst::new(op::TEST, 4, &[RAX, RAX])];
        assert_eq!(improved(insts.clone(), Condition::NotEqual), [op::DEC, op::JCC]);
        assert_eq!(improved(insts, Condition::Greater), [op::DEC, op::TEST, op::JCC]);
    }

    #[test]
    fn clearing_spares_live_flags() {
        let clear = Inst::new(op::MOV_IMM, 4, &[RCX]);
        let test = |reg| Inst::new(op::TEST, 4, &[reg, reg]);
        let after = |reg| improved(vec![test(reg), clear], Condition::Equal);
        assert_eq!(after(RAX), [op::ZERO, op::TEST, op::JCC]);
        assert_eq!(after(RCX), [op::TEST, op::MOV_IMM, op::JCC]);
    }

    #[test]
    fn a_comparison_is_repeated_once_an_operand_changes() {
        let compare = Inst::new(op::CMP, 8, &[RAX, RCX]);
        let between = |to| vec![compare, Inst::copy(8, to, reg::RDX), compare];
        assert_eq!(improved(between(reg::RSI), Condition::Less).len(), 3);
        assert_eq!(improved(between(RCX), Condition::Less).len(), 4);
    }
}
