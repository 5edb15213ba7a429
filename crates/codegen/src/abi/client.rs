//! What a client may ask for: its own conventions, pinned registers and handlers.

use sedge_dag::runtime::{ChainHead, ClientConvention, Register, Runtime};
use sedge_dag::{Error, Result};
use smallvec::SmallVec;

use super::Platform;
use super::convention::Rules;
use crate::mir::{Reg, RegSet};

/// The most bytes that a handler's record may have.
const MAX_RECORD_SIZE: u32 = 4096;

pub(super) fn physical(register: Register) -> Reg {
    Reg::physical(register.0)
}

/// A client's list of registers, as a set.
pub fn set_of(registers: &[Register]) -> RegSet {
    registers.iter().fold(RegSet::EMPTY, |set, &register| set.with(physical(register)))
}

/// Gives `place` the rules that `convention` stands for.
pub(super) fn with_rules<T>(
    platform: &Platform,
    convention: &ClientConvention,
    place: impl FnOnce(&Rules) -> T,
) -> T {
    let among = |registers: &[Register], kind: RegSet| -> SmallVec<[Reg; 16]> {
        registers.iter().copied().map(physical).filter(|&reg| kind.contains(reg)).collect()
    };
    place(&Rules {
        int_arguments: &among(&convention.arguments, platform.ints),
        vector_arguments: &among(&convention.arguments, platform.vectors),
        int_results: &among(&convention.results, platform.ints),
        vector_results: &among(&convention.results, platform.vectors),
        callee_saved: set_of(&convention.preserved),
        callee_pops: convention.callee_pops,
        ..Rules::BARE
    })
}

fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(message.into()))
}

impl Platform {
    /// The set of `registers`, which must all differ and be among the `allowed`.
    fn distinct(&self, registers: &[Register], allowed: RegSet, what: &str) -> Result<RegSet> {
        let mut seen = RegSet::EMPTY;
        for reg in registers.iter().copied().map(physical) {
            let name = (self.name)(reg);
            if !allowed.contains(reg) {
                return refuse(format!("`{name}` cannot be {what}"));
            } else if seen.contains(reg) {
                return refuse(format!("`{name}` is listed twice as {what}"));
            }
            seen = seen.with(reg);
        }
        Ok(seen)
    }

    /// Fails, with a message for the client, unless the target can do all that `runtime` says.
    pub fn check_runtime(&self, runtime: &Runtime) -> Result<()> {
        // Instructions demand the others by name, and the C library's routines do not keep them.
        let kept = self.callee_saved & self.ints;
        let what = "pinned (only the integer registers that C functions preserve can)";
        let pinned = self.distinct(&runtime.pinned, kept, what)?;
        for convention in &runtime.conventions {
            self.check_convention(convention, pinned)?;
        }
        let Some(chain) = runtime.handlers else { return Ok(()) };
        let free = self.ints.without(self.frame_pointer) - pinned;
        self.distinct(&[chain.exception], free, "the register of an exception")?;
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

    fn check_convention(&self, convention: &ClientConvention, pinned: RegSet) -> Result<()> {
        let all = self.ints | self.vectors;
        let passing = all - pinned - self.lost_to_stubs;
        self.distinct(&convention.arguments, passing, "an argument register")?;
        self.distinct(&convention.results, all - pinned, "a result register")?;
        let preserved =
            self.distinct(&convention.preserved, all - self.lost_to_stubs, "preserved")?;
        if convention.stack_align == Some(8) && self.link.is_physical() {
            return refuse("this target keeps the stack aligned to at least 16 bytes");
        }
        if convention.stack_align.is_some_and(|align| !matches!(align, 8 | 16 | 32 | 64)) {
            return refuse("a convention aligns the stack to 8, 16, 32 or 64 bytes");
        }
        let is_unusual =
            convention.callee_pops || convention.stack_align.is_some_and(|it| it != 16);
        if is_unusual && !(preserved - pinned).contains(self.frame_pointer) {
            return refuse(format!(
                "a convention whose callee pops, or whose stack is not aligned to 16 bytes, must \
                 preserve `{}` for a frame pointer",
                (self.name)(self.frame_pointer)
            ));
        }
        Ok(())
    }
}
