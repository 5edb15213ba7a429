//! Improvements that depend on which registers were chosen: pairs of accesses, accesses that step
//! their base, and comparisons that have been made already.
//!
//! Each looks a few instructions ahead in one block. What is merged away becomes an `UNDEF`.

use sedge_codegen::copies;
use sedge_codegen::mir::{Anchor, Function, Inst, Opcode, Reg, RegSet, Traits};
use sedge_codegen::risc::{self, VOLATILE};

use crate::branch::Condition;
use crate::field::mode;
use crate::table::TABLE;
use crate::{Aarch64, op, reg};

/// How many instructions ahead a partner is looked for.
const REACH: usize = 10;

pub(crate) fn run(function: &mut Function) {
    // A debugger's record of which register holds what knows nothing of accesses that move.
    let reach = if function.tracking.is_on { 1 } else { REACH };
    copies::remove_needless(function, TABLE.infos, reg::INTS.with(reg::SP), |insts| {
        for inst in insts.iter_mut().filter(|inst| inst.opcode == Opcode::COPY) {
            *inst = risc::as_move::<Aarch64>(inst);
        }
        for first in 0..insts.len() {
            let end = insts.len().min(first + 1 + reach);
            improve_first(&mut insts[first..end]);
        }
    });
}

/// Merges the instruction that opens `window` with a later one, if it can.
#[inline]
fn improve_first(window: &mut [Inst]) {
    let opcode = window[0].opcode;
    match opcode {
        op::ADD_IMM if step_before(window) => {}
        op::ADD | op::ADD_IMM | op::SUB | op::AND | op::AND_IMM => reuse_result(window),
        op::SUBS | op::SUBS_IMM | op::ANDS_IMM | op::FCMP => drop_repeats(window),
        _ if is_plain_access(&window[0]) => {
            pair(window);
            step_after(window);
        }
        _ => {}
    }
}

fn is_store(inst: &Inst) -> bool {
    matches!(inst.opcode, op::STORE | op::STORE_FLOAT | op::STORE_PAIR | op::STORE_FLOAT_PAIR)
}

fn is_pair(inst: &Inst) -> bool {
    matches!(
        inst.opcode,
        op::LOAD_PAIR
            | op::LOAD_SIGNED_PAIR
            | op::LOAD_FLOAT_PAIR
            | op::STORE_PAIR
            | op::STORE_FLOAT_PAIR
    )
}

/// Whether `inst` is a load or a store at a base and a displacement, and no more.
#[inline]
fn is_plain_access(inst: &Inst) -> bool {
    (matches!(
        inst.opcode,
        op::LOAD | op::LOAD_SIGNED | op::LOAD_FLOAT | op::STORE | op::STORE_FLOAT
    ) || is_pair(inst))
        && inst.modifiers == 0
        && inst.anchor == Anchor::None
        && inst.regs[Inst::INDEX] == Reg::NONE
}

/// Whether nothing may be moved past `inst`.
fn is_barrier(inst: &Inst) -> bool {
    let info = TABLE.info(inst.opcode);
    inst.extra != 0
        || !info.defs.is_empty()
        || inst.modifiers & VOLATILE != 0
        || info.traits.contains(Traits::SIDE_EFFECT) && !is_store(inst)
}

/// The registers that `inst`, which is no barrier, writes.
fn written(inst: &Inst) -> RegSet {
    let results = TABLE.info(inst.opcode).results;
    let steps =
        inst.regs[Inst::BASE] != Reg::NONE && matches!(inst.modifiers, mode::BEFORE | mode::AFTER);
    let positions = (0..2).filter(|at| results >> at & 1 != 0).chain(steps.then_some(Inst::BASE));
    positions.fold(RegSet::EMPTY, |all, at| all | RegSet::if_present(inst.regs[at]))
}

/// Whether the plain access `a` and any instruction `b` may touch the same memory, one writing it.
fn conflicts(a: &Inst, b: &Inst) -> bool {
    let end = |inst: &Inst| {
        i64::from(inst.displacement) + (i64::from(inst.width) << u8::from(is_pair(inst)))
    };
    let is_apart = is_plain_access(b)
        && a.regs[Inst::BASE] == b.regs[Inst::BASE]
        && (end(a) <= b.displacement.into() || end(b) <= a.displacement.into());
    let reads_memory =
        b.regs[Inst::BASE] != Reg::NONE && b.opcode != op::ADDRESS || b.anchor != Anchor::None;
    !is_apart && (is_store(b) || is_store(a) && reads_memory)
}

/// Whether the plain `access` means the same on the other side of all that is `between`.
fn can_pass(access: &Inst, between: &[Inst]) -> bool {
    let (named, results) = (access.registers(), written(access));
    between.iter().all(|other| {
        (written(other) & named).is_empty()
            && (other.registers() & results).is_empty()
            && !conflicts(access, other)
    })
}

pub(crate) fn paired(low: &Inst, high: &Inst) -> Option<Inst> {
    let opcode = match low.opcode {
        op::LOAD => op::LOAD_PAIR,
        op::LOAD_SIGNED => op::LOAD_SIGNED_PAIR,
        op::LOAD_FLOAT => op::LOAD_FLOAT_PAIR,
        op::STORE => op::STORE_PAIR,
        op::STORE_FLOAT => op::STORE_FLOAT_PAIR,
        _ => return None,
    };
    let mut pair = Inst { opcode, ..*low };
    pair.regs[1] = high.regs[0];
    let is_alike = (high.opcode, high.width, high.regs[Inst::BASE])
        == (low.opcode, low.width, low.regs[Inst::BASE]);
    let is_next = i64::from(high.displacement) - i64::from(low.displacement) == low.width.into();
    (is_alike && is_next && (is_store(low) || low.regs[0] != high.regs[0]) && TABLE.fits(&pair))
        .then_some(pair)
}

pub(crate) fn with_writeback(access: &Inst, bytes: i64, is_before: bool) -> Option<Inst> {
    let modifiers = if is_before { mode::BEFORE } else { mode::AFTER };
    let stepping = Inst { modifiers, displacement: bytes.try_into().ok()?, ..*access };
    let is_apt = access.displacement == 0 && !access.regs[..2].contains(&access.regs[Inst::BASE]);
    (is_apt && TABLE.fits(&stepping)).then_some(stepping)
}

/// Puts `merged` at one end of `window`, and takes away the other end.
fn merge(window: &mut [Inst], merged: Inst, is_first: bool) {
    let (kept, dropped) = if is_first { (0, window.len() - 1) } else { (window.len() - 1, 0) };
    window[kept] = Inst { location: window[kept].location, ..merged };
    window[dropped] = Inst::new(Opcode::UNDEF, 0, &[]);
}

/// Joins the access that opens `window` with one to the memory beside it.
fn pair(window: &mut [Inst]) {
    let (first, base) = (window[0], window[0].regs[Inst::BASE]);
    if first.width < 4 || is_pair(&first) {
        return;
    }
    for at in 1..window.len() {
        let (second, between) = (&window[at], &window[1..at]);
        if written(&window[at - 1]).contains(base) || is_barrier(second) {
            return;
        }
        if second.opcode == first.opcode
            && is_plain_access(second)
            && let Some(pair) = paired(&first, second).or_else(|| paired(second, &first))
            && let moves_up = can_pass(second, between)
            && (moves_up || can_pass(&first, between))
        {
            return merge(&mut window[..=at], pair, moves_up);
        }
    }
}

/// The position of the next instruction in `window` that names `reg`, unless a barrier comes first.
fn next_mention(window: &[Inst], reg: Reg) -> Option<usize> {
    let at =
        (1..window.len()).find(|&at| window[at].regs.contains(&reg) || is_barrier(&window[at]))?;
    (reg != reg::SP && !is_barrier(&window[at])).then_some(at)
}

/// How much `inst` adds to `base` itself, if that is what it does.
fn step_of(inst: &Inst, base: Reg) -> Option<i64> {
    let is_step = inst.opcode == op::ADD_IMM
        && inst.width == 8
        && inst.regs[..2] == [base; 2]
        && inst.relocation == 0;
    is_step.then_some(inst.immediate)
}

/// Lets the access that opens `window` do a later step of its base.
fn step_after(window: &mut [Inst]) {
    let (access, base) = (window[0], window[0].regs[Inst::BASE]);
    if is_plain_access(&access)
        && let Some(at) = next_mention(window, base)
        && let Some(bytes) = step_of(&window[at], base)
        && (access.displacement == 0 || i64::from(access.displacement) == bytes)
        && let Some(merged) =
            with_writeback(&Inst { displacement: 0, ..access }, bytes, access.displacement != 0)
    {
        merge(&mut window[..=at], merged, true);
    }
}

/// Leaves the step that opens `window` to a later access, and says whether it could.
fn step_before(window: &mut [Inst]) -> bool {
    let base = window[0].regs[0];
    if let Some(bytes) = step_of(&window[0], base)
        && let Some(at) = next_mention(window, base)
        && is_plain_access(&window[at])
        && window[at].regs[Inst::BASE] == base
        && let Some(merged) = with_writeback(&window[at], bytes, true)
    {
        merge(&mut window[..=at], merged, false);
        return true;
    }
    false
}

/// Drops later copies of the comparison that opens `window`, while its flags and operands stay.
fn drop_repeats(window: &mut [Inst]) {
    let [test, rest @ ..] = window else { return };
    let operands = test.registers();
    for inst in rest.iter_mut().take_while(|_| written(test).is_empty()) {
        if *inst == (Inst { location: inst.location, ..*test }) {
            *inst = Inst::new(Opcode::UNDEF, 0, &[]);
        } else if is_barrier(inst)
            || has(inst, Traits::WRITES_FLAGS)
            || !(written(inst) & operands).is_empty()
        {
            return;
        }
    }
}

fn has(inst: &Inst, traits: Traits) -> bool {
    TABLE.info(inst.opcode).traits.intersects(traits)
}

/// Lets the operation that opens `window` set the flags, if its result is next compared with zero
/// for one test of whether they are equal.
fn reuse_result(window: &mut [Inst]) {
    let [operation, test, user, rest @ ..] = window else { return };
    let opcode = match operation.opcode {
        op::ADD => op::ADDS,
        op::ADD_IMM => op::ADDS_IMM,
        op::SUB => op::SUBS,
        op::AND => op::ANDS,
        _ => op::ANDS_IMM,
    };
    let with_zero = Inst::new(op::SUBS_IMM, operation.width, &[Reg::NONE, operation.regs[0]]);
    let setting = Inst { opcode, ..*operation };
    // Selection makes the comparison anew for each user, so only what follows it at once reads it.
    let is_equality = has(user, Traits::READS_FLAGS)
        && user.condition & !1 == Condition::EQUAL.0
        && !matches!(user.opcode, op::ADC | op::ADCS | op::SBC | op::SBCS);
    let is_last = rest
        .first()
        .is_none_or(|next| !has(next, Traits::READS_FLAGS) || has(user, Traits::WRITES_FLAGS));
    if *test == (Inst { location: test.location, ..with_zero })
        && is_equality
        && is_last
        && operation.anchor == Anchor::None
        && TABLE.fits(&setting)
    {
        (*operation, *test) = (setting, Inst::new(Opcode::UNDEF, 0, &[]));
    }
}
