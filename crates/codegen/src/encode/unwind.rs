//! From the frame's absolute unwind rules to the changes that DWARF records.

use sedge_asm::{Output, Unwind};

use super::Encode;
use crate::mir::{self, ReturnAddress, UnwindRule};

/// Notes whatever differs between the rules `old` and `new`, given where registers are saved.
pub(super) fn restate(
    old: UnwindRule,
    new: UnwindRule,
    frame: &mir::Unwind,
    target: &(impl Encode + ?Sized),
    out: &mut impl Output,
) {
    match (old.base == new.base, old.offset == new.offset) {
        (true, true) => {}
        (true, false) => out.unwind(Unwind::CfaOffset(new.offset)),
        (false, true) => out.unwind(Unwind::CfaRegister(target.dwarf_register(new.base))),
        (false, false) => out.unwind(Unwind::Cfa(target.dwarf_register(new.base), new.offset)),
    }
    if old.return_address != new.return_address {
        let rules = &target.architecture().frames;
        let column = rules.return_address;
        out.unwind(match new.return_address {
            _ if old.return_address == ReturnAddress::Signed => Unwind::ToggleSigned,
            ReturnAddress::Signed => Unwind::ToggleSigned,
            ReturnAddress::Moved => Unwind::Saved(column, frame.moved_return_address),
            ReturnAddress::In(reg) => Unwind::InRegister(column, target.dwarf_register(reg)),
            // GCC's unwinder takes a restored column to be unchanged, whatever it was at first.
            ReturnAddress::Unmoved => (rules.initial.iter().copied())
                .find(|rule| matches!(*rule, Unwind::Saved(saved, _) if saved == column))
                .unwrap_or(Unwind::Restored(column)),
        });
    }
    if old.saved == new.saved {
        return;
    }
    for &(reg, home) in &frame.homes {
        match (old.saved.contains(reg), new.saved.contains(reg)) {
            (false, true) => out.unwind(Unwind::Saved(target.dwarf_register(reg), home)),
            (true, false) => out.unwind(Unwind::Restored(target.dwarf_register(reg))),
            _ => {}
        }
    }
}
