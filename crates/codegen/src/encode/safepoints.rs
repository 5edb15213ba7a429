//! The tables that tell a runtime of a function's safepoints: Sedge's own, which
//! `docs/runtime-support.md` describes, and the records of LLVM's stack maps, version 3.

use sedge_asm::{Expression, Label, Output, Section, StackMapSummary, Target};
use sedge_dag::runtime::SafepointKind;
use sedge_dag::{Error, Result};

use super::{Context, Encode, block_label};
use crate::mir::{Block, Function, Reg, RegClass, Reported, Safepoint, Whereabouts};

/// The kinds of LLVM's locations. Sedge's own table has the first and the third.
const IN_REGISTER: u8 = 1;
const ADDRESS: u8 = 2;
const IN_MEMORY: u8 = 3;
const CONSTANT: u8 = 4;

/// What LLVM's stack map needs to know of `function`, if any of its safepoints belong there.
pub(super) fn summary(function: &Function, sites: &[(usize, Label)]) -> Option<StackMapSummary> {
    let kinds = sites.iter().map(|&(index, _)| function.runtime.safepoints[index].site.kind);
    let records = kinds.filter(|&kind| kind != SafepointKind::Roots).count() as u64;
    // It leaves out what the call itself pushes.
    let entry_bytes = function.unwind.bare.offset as u64;
    let frame_size = function.runtime.frame_size.map_or(u64::MAX, |it| u64::from(it) - entry_bytes);
    (records != 0).then_some(StackMapSummary { frame_size, records })
}

/// Writes the record of each safepoint that was written, given its index and its label.
pub(super) fn write(
    context: &Context<'_>,
    target: &(impl Encode + ?Sized),
    sites: &[(usize, Label)],
    out: &mut impl Output,
) -> Result<()> {
    let mut writer = Writer { context, target, out };
    for &(index, label) in sites {
        let safepoint = &context.mir.runtime.safepoints[index];
        match safepoint.site.kind {
            SafepointKind::Roots => writer.own_record(safepoint, label)?,
            _ => writer.stack_map_record(safepoint, label)?,
        }
    }
    Ok(())
}

struct Writer<'a, T: ?Sized, O> {
    context: &'a Context<'a>,
    target: &'a T,
    out: &'a mut O,
}

impl<T: Encode + ?Sized, O: Output> Writer<'_, T, O> {
    fn number(&mut self, size: u8, value: u64) {
        self.out.bytes(&value.to_le_bytes()[..size.into()]);
    }

    fn count(&mut self, count: usize) -> Result<()> {
        let refusal = |_| Error::Invalid("a safepoint reports more than 65,535 values".into());
        self.number(2, u16::try_from(count).map_err(refusal)?.into());
        Ok(())
    }

    /// The kind, the register's DWARF number and the offset of a location.
    fn location(&self, at: Whereabouts) -> Result<(u8, u16, i32)> {
        let number = |reg: Reg| self.target.dwarf_register(reg);
        match at {
            Whereabouts::Register(reg) => Ok((IN_REGISTER, number(reg), 0)),
            Whereabouts::Address(reg, offset) => Ok((ADDRESS, number(reg), offset)),
            Whereabouts::Memory(reg, offset) => Ok((IN_MEMORY, number(reg), offset)),
            Whereabouts::Constant(value) => Ok((CONSTANT, 0, value)),
            _ => Err(Error::Internal("a safepoint reports what has no place yet".into())),
        }
    }

    fn own_record(&mut self, safepoint: &Safepoint, return_address: Label) -> Result<()> {
        let runtime = &self.context.mir.runtime;
        self.out.switch_to(Section::Safepoints);
        self.out.align(3);
        let here = Target::Label(self.out.label_here());
        self.out.value(8, Expression::difference(Target::Label(return_address), here));
        self.number(8, safepoint.site.tag);
        let frame_size = runtime.frame_size.map_or(u32::MAX, |it| it - safepoint.popped_bytes);
        self.number(4, frame_size.into());
        let Ok(popped_bytes) = u16::try_from(runtime.popped_bytes) else {
            let what = "a safepoint in a function that pops 64 KiB or more of arguments";
            return Err(Error::Unsupported(what.into()));
        };
        self.number(2, popped_bytes.into());
        self.count(safepoint.roots.len())?;
        for root in &runtime.reported[safepoint.roots.range()] {
            let (kind, register, offset) = self.location(root.at)?;
            self.number(8, u64::from(kind) | u64::from(register) << 16 | (offset as u64) << 32);
        }
        Ok(())
    }

    fn stack_map_record(&mut self, safepoint: &Safepoint, label: Label) -> Result<()> {
        let Context { module, function, mir, .. } = self.context;
        let locations = without_repeated_pairs(&mir.runtime.reported[safepoint.recorded.range()]);
        self.out.switch_to(Section::StackMaps);
        self.number(8, safepoint.site.tag);
        let prologue = module.function(*function).and_then(|info| info.prologue.as_ref());
        let start = Target::Label(block_label(Block::ENTRY));
        let offset = Expression::difference(Target::Label(label), start);
        self.out.value(4, Expression { addend: prologue.map_or(0, |it| it.size as i64), ..offset });
        self.number(2, 0);
        self.count(locations.len())?;
        for reported in &locations {
            let (kind, register, offset) = self.location(reported.at)?;
            let size = u64::from(reported.size);
            self.number(8, u64::from(kind) | size << 16 | u64::from(register) << 32);
            self.number(4, offset as u64);
        }
        self.number(if locations.len() % 2 == 1 { 6 } else { 2 }, 0);

        let is_patchpoint = safepoint.site.kind == SafepointKind::Patchpoint;
        let live = if is_patchpoint { safepoint.live_registers } else { Default::default() };
        let vector_size = mir.virtual_regs.iter().map(|it| it.size).fold(16, u8::max);
        let ints = self.target.allocatable(RegClass::Int);
        let describe = |reg| {
            (self.target.dwarf_register(reg), if ints.contains(reg) { 8 } else { vector_size })
        };
        let mut live: Vec<(u16, u8)> = live.iter().map(describe).collect();
        live.sort_unstable();
        self.count(live.len())?;
        for &(register, size) in &live {
            self.number(4, u64::from(register) | u64::from(size) << 24);
        }
        if live.len().is_multiple_of(2) {
            self.number(4, 0);
        }
        Ok(())
    }
}

/// `recorded`, with each derived pointer's place listed once, as a collector adjusts it each time.
fn without_repeated_pairs(mut recorded: &[Reported]) -> Vec<Reported> {
    let (mut kept, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
    while let [first, rest @ ..] = recorded {
        recorded = rest;
        if let (true, [derived, rest @ ..]) = (first.is_paired, rest) {
            recorded = rest;
            if seen.insert(derived.at) {
                kept.extend([*first, *derived]);
            }
        } else {
            kept.push(*first);
        }
    }
    kept
}
