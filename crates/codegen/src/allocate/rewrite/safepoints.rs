//! Saying where each value is while the call of a safepoint runs.

use std::collections::BTreeSet;

use sedge_dag::runtime::SafepointKind;
use sedge_dag::{Error, Result};

use super::Writer;
use crate::allocate::checker::Step;
use crate::allocate::moves::Place;
use crate::mir::{Reg, RegClass, Reported, Span, Whereabouts};

impl Writer<'_> {
    /// Lists the roots of the instruction `inst`, which is the safepoint `index` and comes next.
    ///
    /// A root that is in a register may be wanted from its slot later, or its slot may hold an old
    /// value of the web. Storing it here makes the slot right to report either way.
    pub(super) fn report_roots(&mut self, inst: u32, index: usize) -> Result<()> {
        let start = self.function.runtime.reported.len() as u32;
        for root in self.roots.across(inst) {
            let web = self.webs.of(root);
            let reg = self.assignment.reg_at(web, 2 * inst + 1);
            let has_slot = self.assignment.homes[web as usize].is_spilled;
            if reg != Reg::NONE {
                if !self.function.runtime.safepoints[index].keeps_roots {
                    return Err(Error::Internal("a root is in a register across a call".into()));
                }
                self.report_root(Place::Reg(reg))?;
                if has_slot {
                    self.write_move(self.web_move(web, Reg::NONE, reg));
                }
            }
            if has_slot {
                self.report_root(self.place(web, Reg::NONE))?;
            }
        }
        let end = self.function.runtime.reported.len() as u32;
        self.function.runtime.safepoints[index].roots = Span { start, end };
        Ok(())
    }

    fn report_root(&mut self, place: Place) -> Result<()> {
        let root = Reported { at: whereabouts(place)?, size: 8, is_paired: false };
        self.function.runtime.reported.push(root);
        Ok(())
    }

    /// Settles the recorded operands of the safepoint `index`, which was just written for `inst`.
    pub(super) fn report_recorded(&mut self, inst: u32, index: usize) -> Result<()> {
        let safepoint = self.function.runtime.safepoints[index];
        for position in safepoint.recorded.range() {
            self.function.runtime.reported[position].at =
                match self.function.runtime.reported[position].at {
                    Whereabouts::Register(reg) => {
                        let place = self.place_at(reg, 2 * inst + 1);
                        self.note(|| Step::Holds { reg, place });
                        whereabouts(place)?
                    }
                    Whereabouts::Operand(at) => {
                        Whereabouts::Register(self.function.extra_operands[at as usize].reg)
                    }
                    other => other,
                };
        }
        let extra = self.function.extra(&self.program.insts[inst as usize]).copied();
        let lost = extra.map(|extra| extra.defs | extra.early_defs).unwrap_or_default();
        let [ints, vectors] =
            [RegClass::Int, RegClass::Vector].map(|c| self.machine.allocatable(c));
        let taken = self.assignment.occupancy.at(2 * inst + 1) & (ints | vectors);
        self.function.runtime.safepoints[index].live_registers = taken - lost;
        if safepoint.site.kind == SafepointKind::Statepoint {
            let reported = &self.function.runtime.reported;
            let recorded: BTreeSet<_> =
                reported[safepoint.recorded.range()].iter().map(|it| it.at).collect();
            if !reported[safepoint.roots.range()].iter().all(|root| recorded.contains(&root.at)) {
                return Err(Error::Internal("a root outlives a statepoint that omits it".into()));
            }
        }
        if safepoint.collects() {
            self.note(|| Step::Collect { safepoint: index });
        }
        Ok(())
    }
}

fn whereabouts(place: Place) -> Result<Whereabouts> {
    match place {
        Place::Reg(reg) => Ok(Whereabouts::Register(reg)),
        Place::Slot(slot) => Ok(Whereabouts::Slot(slot)),
        Place::Constant(_) => Err(Error::Internal("a constant is reported as a value".into())),
    }
}
