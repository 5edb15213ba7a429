//! The roots that are live across each safepoint at which objects may move.
//!
//! This rests on exact live ranges: a collector follows whatever it is given, so a place that
//! holds a dead or an unwritten value must never be reported.

use sedge_dag::{Error, Result};

use super::liveness::Liveness;
use super::program::Program;
use crate::mir::{Function, Reg};

/// The most roots that a function's safepoints may have between them.
const MAX_ROOTS: usize = 1 << 24;

#[derive(Default)]
pub(super) struct Roots {
    /// The instructions at which objects may move, in order.
    sites: Vec<u32>,
    /// Each of those with each root that outlives it, in order.
    live: Vec<(u32, Reg)>,
}

/// Whether some root of `function` may have to be reported.
pub(super) fn has_roots(function: &Function) -> bool {
    !function.runtime.safepoints.is_empty() && function.virtual_regs.iter().any(|it| it.is_root)
}

impl Roots {
    pub fn find(
        &mut self,
        program: &Program,
        liveness: &Liveness,
        function: &Function,
    ) -> Result<()> {
        self.live.clear();
        if !has_roots(function) {
            return Ok(());
        }
        let too_large = || Error::Invalid("it has too many live roots at its safepoints".into());
        if !liveness.is_exact {
            return Err(too_large());
        }
        self.sites.clear();
        let insts = (0..).zip(&program.insts);
        self.sites.extend(insts.filter(|(_, inst)| function.collects_at(inst)).map(|it| it.0));
        let last = liveness.last.iter().enumerate();
        let last = last.map(|(index, &segment)| (Reg::new_virtual(index), segment));
        for (reg, segment) in liveness.earlier.iter().copied().chain(last) {
            if function.virtual_regs[reg.virtual_index()].is_root {
                let first = self.sites.partition_point(|&inst| 2 * inst < segment.from);
                let crossed = self.sites[first..].iter().take_while(|&it| 2 * it + 1 < segment.to);
                self.live.extend(crossed.map(|&inst| (inst, reg)));
                if self.live.len() > MAX_ROOTS {
                    return Err(too_large());
                }
            }
        }
        self.live.sort_unstable();
        Ok(())
    }

    /// The roots that outlive the instruction `inst`.
    pub fn across(&self, inst: u32) -> impl Iterator<Item = Reg> {
        let first = self.live.partition_point(|it| it.0 < inst);
        self.live[first..].iter().take_while(move |it| it.0 == inst).map(|it| it.1)
    }
}
