//! From the frame's absolute unwind rules to the changes that DWARF records.

use sedge_asm::{Output, Unwind};

use super::Encode;
use crate::mir::{Reg, UnwindRule};

/// Notes whatever differs between the rules `old` and `new`, given where registers are saved.
pub(super) fn restate(
    old: UnwindRule,
    new: UnwindRule,
    homes: &[(Reg, i32)],
    target: &(impl Encode + ?Sized),
    out: &mut impl Output,
) {
    match (old.base == new.base, old.offset == new.offset) {
        (true, true) => {}
        (true, false) => out.unwind(Unwind::CfaOffset(new.offset)),
        (false, true) => out.unwind(Unwind::CfaRegister(target.dwarf_register(new.base))),
        (false, false) => out.unwind(Unwind::Cfa(target.dwarf_register(new.base), new.offset)),
    }
    if old.saved == new.saved {
        return;
    }
    for &(reg, home) in homes {
        match (old.saved.contains(reg), new.saved.contains(reg)) {
            (false, true) => out.unwind(Unwind::Saved(target.dwarf_register(reg), home)),
            (true, false) => out.unwind(Unwind::Restored(target.dwarf_register(reg))),
            _ => {}
        }
    }
}
