//! What a client may ask for on x86-64: its own conventions, pinned registers and handlers.

use sedge_codegen::convention::Rules;
use sedge_codegen::mir::{Reg, RegSet};
use sedge_dag::runtime::{ChainHead, ClientConvention, Register, Runtime};
use sedge_dag::{Error, Result};
use smallvec::SmallVec;

use super::conventions::{CLIENT, SYSTEM_V};
use crate::reg::{self, INTS, RBP, RSP, VECTORS};

/// The most bytes that a handler's record may have.
const MAX_RECORD_SIZE: u32 = 4096;

pub(crate) fn physical(register: Register) -> Reg {
    Reg::physical(register.0)
}

pub(crate) fn set_of(registers: &[Register]) -> RegSet {
    registers.iter().fold(RegSet::EMPTY, |set, &register| set.with(physical(register)))
}

/// Gives `place` the rules that `convention` stands for.
pub(super) fn with_rules<T>(convention: &ClientConvention, place: impl FnOnce(&Rules) -> T) -> T {
    let among = |registers: &[Register], kind: RegSet| -> SmallVec<[Reg; 16]> {
        registers.iter().copied().map(physical).filter(|&reg| kind.contains(reg)).collect()
    };
    place(&Rules {
        int_arguments: &among(&convention.arguments, INTS),
        vector_arguments: &among(&convention.arguments, VECTORS),
        int_results: &among(&convention.results, INTS),
        vector_results: &among(&convention.results, VECTORS),
        callee_saved: set_of(&convention.preserved),
        callee_pops: convention.callee_pops,
        ..CLIENT
    })
}

fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(message.into()))
}

/// The set of `registers`, which must all differ and be none of `barred`.
fn distinct(registers: &[Register], barred: RegSet, what: &str) -> Result<RegSet> {
    let mut seen = RegSet::EMPTY;
    for reg in registers.iter().copied().map(physical) {
        let name = reg::name(reg, 8);
        if barred.contains(reg) {
            return refuse(format!("`{name}` cannot be {what}"));
        } else if seen.contains(reg) {
            return refuse(format!("`{name}` is listed twice as {what}"));
        }
        seen = seen.with(reg);
    }
    Ok(seen)
}

pub(crate) fn check(runtime: &Runtime) -> Result<()> {
    // Instructions demand the others by name, and the C library's routines do not keep them.
    let scratch = (INTS | VECTORS) - SYSTEM_V.callee_saved;
    let pinned = distinct(&runtime.pinned, scratch, "pinned (only rbx, rbp and r12 to r15 can)")?;
    for convention in &runtime.conventions {
        check_convention(convention, pinned)?;
    }
    let Some(chain) = runtime.handlers else { return Ok(()) };
    let barred = pinned.with(RSP).with(RBP) | VECTORS;
    distinct(&[chain.exception], barred, "the register of an exception")?;
    if let ChainHead::In(register) | ChainHead::At(register, _) = chain.head
        && !pinned.contains(physical(register))
    {
        return refuse("the register that leads to the innermost handler must be pinned");
    }
    let fields = [chain.link_offset, chain.code_offset];
    if chain.record_size > MAX_RECORD_SIZE
        || !chain.record_size.is_multiple_of(8)
        || fields.iter().any(|&at| !at.is_multiple_of(8) || at >= chain.record_size)
        || fields[0] == fields[1]
    {
        return refuse(format!(
            "a handler's record must be whole words, at most {MAX_RECORD_SIZE} bytes, with its \
             link in one word and its code in another"
        ));
    }
    Ok(())
}

fn check_convention(convention: &ClientConvention, pinned: RegSet) -> Result<()> {
    let barred = pinned.with(RSP);
    distinct(&convention.arguments, barred, "an argument register")?;
    distinct(&convention.results, barred, "a result register")?;
    let preserved = distinct(&convention.preserved, RegSet::EMPTY.with(RSP), "preserved")?;
    if convention.stack_align.is_some_and(|align| !matches!(align, 8 | 16 | 32 | 64)) {
        return refuse("a convention aligns the stack to 8, 16, 32 or 64 bytes");
    }
    let is_unusual = convention.callee_pops || convention.stack_align.is_some_and(|it| it != 16);
    if is_unusual && !(preserved - pinned).contains(RBP) {
        return refuse(
            "a convention whose callee pops, or whose stack is not aligned to 16 bytes, must \
             preserve `rbp` for a frame pointer",
        );
    }
    Ok(())
}
