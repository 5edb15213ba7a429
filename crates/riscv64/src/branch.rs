//! Branches, from two bytes that reach 256 to twelve that reach 2 GiB.

use sedge_asm::{Branch, BranchForm, Relocation};
use sedge_codegen::mir::{Inst, Reg};
use sedge_dag::IntCondition;

use crate::architecture::relocations::{BRANCH, CALL_PLT, JAL};
use crate::architecture::store;
use crate::expand::TAIL;
use crate::{layout, op};

/// The bit that negates the condition of a branch.
const NEGATION: u32 = 1 << 12;

/// The branch that is taken if `condition` holds of `a` and `b`.
#[inline]
pub(crate) fn on(condition: IntCondition, a: Reg, b: Reg) -> Inst {
    use IntCondition::*;
    let code = match condition {
        Eq => 0,
        Ne => 1,
        Slt => 4,
        Sge => 5,
        Ult => 6,
        Uge => 7,
        Sgt | Sle | Ugt | Ule => return on(condition.swapped(), b, a),
    };
    // Only the first register can be compared with zero in two bytes.
    let regs = if a == Reg::NONE && code < 2 { [b, a] } else { [a, b] };
    Inst { condition: code, ..Inst::new(op::BRANCH, 8, &regs) }
}

/// The forms of the jump or branch `inst`, which is `word`.
#[inline]
pub(crate) fn forms(inst: &Inst, word: u32, may_compress: bool) -> Branch {
    let is_jump = inst.opcode == op::GOTO;
    // It is `beqz` or `bnez`, of a register from 8 to 15.
    let has_short_form = is_jump || word & 0x1fc_6000 == 0x4_0000;
    let forms: &[BranchForm] = if is_jump { &JUMP } else { &CONDITIONAL };
    Branch { forms: &forms[usize::from(!(has_short_form && may_compress))..], code: word }
}

/// Those of a branch in users' assembly, which has no register to spare.
pub(crate) fn written(word: u32) -> Option<Branch> {
    (word & 0x7f == 0x63).then_some(Branch { forms: &CONDITIONAL[1..3], code: word })
}

static JUMP: [BranchForm; 3] = [
    form(2, 0, 12, JAL, |_, distance, bytes| {
        short(0xa001 | layout::C_JUMP.truncate(distance.into()), bytes)
    }),
    form(4, 0, 21, JAL, |_, distance, bytes| jump(distance, bytes)),
    form(8, 0, 32, CALL_PLT, |_, distance, bytes| jump(distance, bytes)),
];

static CONDITIONAL: [BranchForm; 4] = [
    form(2, 0, 9, BRANCH, |word, distance, bytes| {
        let (negation, register) = ((word & NEGATION) << 1, (word >> 15 & 7) << 7);
        short(0xc001 | negation | register | layout::C_BRANCH.truncate(distance.into()), bytes);
    }),
    form(4, 0, 13, BRANCH, conditional),
    form(8, 4, 21, JAL, around_jump),
    form(12, 4, 32, CALL_PLT, around_jump),
];

const fn form(
    size: u8,
    origin: u8,
    reach: u8,
    relocation: Relocation,
    write: fn(u32, i32, &mut [u8]),
) -> BranchForm {
    BranchForm { size, origin, reach, field: origin, relocation, write }
}

fn short(word: u32, bytes: &mut [u8]) {
    bytes.copy_from_slice(&(word as u16).to_le_bytes());
}

fn conditional(word: u32, distance: i32, bytes: &mut [u8]) {
    bytes[..4].copy_from_slice(&(word | layout::B_TYPE.truncate(distance.into())).to_le_bytes());
}

fn around_jump(word: u32, distance: i32, bytes: &mut [u8]) {
    conditional(word ^ NEGATION, bytes.len() as i32, bytes);
    jump(distance, &mut bytes[4..]);
}

/// Fills four bytes with `j`, or eight with `tail`.
fn jump(distance: i32, bytes: &mut [u8]) {
    let (code, relocation): (&[u8], _) =
        if bytes.len() == 4 { (&[0x6f, 0, 0, 0], JAL) } else { (&TAIL, CALL_PLT) };
    bytes.copy_from_slice(code);
    store(relocation, distance.into(), bytes);
}
