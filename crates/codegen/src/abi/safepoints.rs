//! Calls at which a runtime looks at the frame, and those that it may patch.
//!
//! A recorded operand is used by no instruction but a `keep` after the call. So it outlives the
//! call wherever the allocator likes, and the allocator then says where that is.

use sedge_dag::module::CodeModel;
use sedge_dag::runtime::{Safepoint, SafepointKind};
use sedge_dag::{AbiValue, Convention, Error, Op, Result, Role, Type, Value};

use super::calls::Calls;
use super::{Abi, Contract, Platform};
use crate::mir::{
    self, Anchor, Extra, Inst, Opcode, Operand, Reg, RegSet, Reported, Slot, Span, Whereabouts,
};
use crate::select::{Address, moved_bytes};

/// The most code that one safepoint may leave to be patched.
const MAX_PATCH_BYTES: u32 = 1 << 16;

fn is_recorded(param: &AbiValue) -> bool {
    matches!(param.role, Role::Recorded | Role::Relocated)
}

impl<'a, S: Abi<'a>> Safepoints<'a> for S {}

/// Selecting what safepoints record, and patch points.
pub(super) trait Safepoints<'a>: Abi<'a> {
    /// The recorded operands of the call `value`.
    fn recorded(
        &self,
        value: Value,
    ) -> impl Iterator<Item = (&'a AbiValue, Value)> + use<'a, Self> {
        let arguments = self.graph.operands(value)[1..].iter().copied();
        self.call_at(value).signature.params.iter().zip(arguments).filter(|it| is_recorded(it.0))
    }

    /// Where `value` is, if no register need hold it.
    fn literal_whereabouts(&self, value: Value) -> Option<Whereabouts> {
        let node = &self.graph[value];
        match node.op {
            Op::Const => {
                node.ty.sign_extend(node.bits()).try_into().ok().map(Whereabouts::Constant)
            }
            Op::Undef => Some(Whereabouts::Constant(0)),
            Op::Slot => Some(Whereabouts::SlotAddress(node.slot(), node.bits() as i32)),
            Op::Manage => self.literal_whereabouts(node.operand(0)),
            _ => None,
        }
    }

    /// Whether `value` is no constant, not even one that is managed.
    fn is_computed(&self, value: Value) -> bool {
        self.graph.home(value).is_some() && !self.is_managed_constant(value)
    }

    /// The register of `value`, unless that is made anew wherever it is wanted.
    fn lasting_reg(&mut self, value: Value) -> Option<Reg> {
        let reg = self.is_computed(value).then(|| self.reg(value))?;
        self.mir.is_variable(reg).then_some(reg)
    }

    /// The register that holds the recorded operand `value` of `call`; and whether it is a copy,
    /// which the call's code must fill.
    fn recorded_reg(&mut self, call: Value, value: Value) -> (Reg, bool) {
        if let Some(&copy) = self.abi.recorded_copies.get(&(call, value)) {
            return (copy, true);
        }
        if let Some(reg) = self.lasting_reg(value) {
            return (reg, false);
        }
        let copy = self.temporary(self.graph.ty(value));
        self.abi.recorded_copies.insert((call, value), copy);
        (copy, true)
    }

    /// Whether the recorded operand `value` of `call` is copied to the frame. A statepoint may be
    /// read from far up the stack, where no register is at hand; roots are in the frame anyway.
    fn is_stored(&self, call: Value, value: Value) -> bool {
        let is_root = self.graph.managed.binary_search(&value).is_ok() && self.is_computed(value);
        let kind = self.call_at(call).safepoint.map(|site| site.kind);
        kind == Some(SafepointKind::Statepoint) && !is_root
    }

    /// A slot for such a copy, given how many words the same call has `used`.
    fn recording_slot(&mut self, used: &mut usize, ty: Type) -> Slot {
        if ty.bytes() > 8 {
            return self.new_slot(moved_bytes(ty).into(), 8);
        }
        if *used == self.abi.recording_slots.len() {
            let slot = self.new_slot(8, 8);
            self.abi.recording_slots.push(slot);
        }
        *used += 1;
        self.abi.recording_slots[*used - 1]
    }

    /// Lists the recorded operands of the call `value`, before its arguments take their registers.
    /// Gives all that is reported from the index `first` on.
    fn list_recorded(&mut self, value: Value, first: usize) -> Span {
        let mut stored = 0;
        for (param, operand) in self.recorded(value) {
            let at = self.literal_whereabouts(operand).unwrap_or_else(|| {
                if self.is_stored(value, operand) {
                    let slot = self.recording_slot(&mut stored, param.ty);
                    self.store_value(Address::anchored(Anchor::Slot(slot)), operand);
                    return Whereabouts::Slot(slot);
                }
                let (reg, is_copy) = self.recorded_reg(value, operand);
                if is_copy {
                    self.move_to(reg, operand);
                }
                Whereabouts::Register(reg)
            });
            let is_held = matches!(at, Whereabouts::Register(_) | Whereabouts::Slot(_));
            let size = if is_held { param.ty.bytes() as u8 } else { 8 };
            let is_paired = param.role == Role::Relocated;
            self.mir.runtime.reported.push(Reported { at, size, is_paired });
        }
        Span { start: first as u32, end: self.mir.runtime.reported.len() as u32 }
    }

    /// Keeps the recorded operands of the call `value` alive, after it and its results.
    fn keep_recorded(&mut self, value: Value) {
        let mut kept = Vec::new();
        for (_, operand) in self.recorded(value) {
            if self.literal_whereabouts(operand).is_none() && !self.is_stored(value, operand) {
                kept.push(self.recorded_reg(value, operand).0);
            }
        }
        kept.sort_unstable();
        kept.dedup();
        kept.into_iter().for_each(|reg| self.emit_plain(Opcode::KEEP, &[reg]));
    }

    fn select_keep_alive(&mut self, value: Value) {
        if let Some(reg) = self.lasting_reg(value) {
            self.emit_plain(Opcode::KEEP, &[reg]);
        }
    }

    /// Notes the safepoint of a call, and gives its number. A collector looks in no register unless
    /// the convention says so, and then roots must stay out of what is left of `preserved`.
    fn new_safepoint(
        &mut self,
        site: Safepoint,
        contract: &Contract,
        recorded: Span,
        preserved: &mut RegSet,
    ) -> u32 {
        let (keeps_roots, popped_bytes) = (contract.keeps_roots, contract.popped_bytes as u32);
        let safepoint =
            mir::Safepoint { site, keeps_roots, popped_bytes, recorded, ..Default::default() };
        if safepoint.collects() && !keeps_roots {
            let Platform { ints, callee_saved, .. } = *Self::PLATFORM;
            *preserved = *preserved - (ints - callee_saved);
            self.mir.runtime.shunned_by_roots |= *preserved & ints;
        }
        self.mir.new_safepoint(safepoint)
    }

    /// The instruction for the bytes that the runtime may patch, if they replace a plain call.
    fn patch(&self, site: Safepoint, callee: Value) -> Result<Option<Inst>> {
        let (bytes, node) = (site.patch_bytes, &self.graph[callee]);
        if bytes > MAX_PATCH_BYTES {
            return Err(Error::Unsupported("more than 64 KiB of code to patch".into()));
        }
        let patch = Inst::new(Self::PLATFORM.opcodes.patch, 0, &[]);
        let [near_call, far_call] = Self::PLATFORM.patch_call_bytes;
        let is_near = self.module.options.code_model != CodeModel::Large;
        let (patch, call_bytes) = match (site.kind, node.op) {
            (SafepointKind::Roots, _) => return Ok(None),
            (SafepointKind::Statepoint, _) if bytes == 0 => return Ok(None),
            (SafepointKind::Statepoint | SafepointKind::Marker, _) => (patch, 0),
            (_, Op::Const) if node.bits() == 0 => (patch, 0),
            (_, Op::Const) => (patch.with_immediate(node.bits() as i64), far_call),
            (_, Op::Symbol) if node.bits() == 0 && is_near => {
                (patch.with_anchor(Anchor::Symbol(node.symbol())), near_call)
            }
            _ => {
                let what = "a patch point whose target is neither a number nor a near function";
                return Err(Error::Unsupported(what.into()));
            }
        };
        let unit = Self::PLATFORM.instruction_align;
        match bytes.checked_sub(call_bytes) {
            _ if bytes % unit != 0 => {
                Err(Error::Invalid(format!("the size of a patch must be a multiple of {unit}")))
            }
            Some(padding) => Ok(Some(Inst { displacement: padding as i32, ..patch })),
            None => Err(Error::Invalid(format!("a patch point's call takes {call_bytes} bytes"))),
        }
    }

    /// Whether the call `value` takes its operands where they are, and preserves all registers.
    fn leaves_registers(&self, value: Value) -> bool {
        let call = self.call_at(value);
        call.signature.convention == Convention::AnyRegister
            || call.safepoint.is_some_and(|site| site.kind == SafepointKind::Marker)
    }

    /// Selects such a call. Its record starts with the registers of its result and its arguments.
    fn select_in_place(&mut self, value: Value) -> Result<()> {
        let (call, operands) = (self.call_at(value), self.graph.operands(value));
        let passed = call.signature.params.iter().filter(|param| !is_recorded(param));
        let fits = |value: &AbiValue| value.ty == value.whole && value.ty != Type::F80;
        let is_simple = self.graph[value].op == Op::Call
            && call.signature.results.iter().chain(passed.clone()).all(fits);
        let (Some(site), true) = (call.safepoint, is_simple) else {
            let what =
                "`anyregcc`, except in a call of a patch point with values that fit registers";
            return Err(Error::Unsupported(what.into()));
        };
        let Some(patch) = self.patch(site, operands[0])? else {
            return Err(Error::Unsupported("`anyregcc` at a statepoint".into()));
        };
        let mut listed = Vec::new();
        for result in &call.signature.results {
            let wanted = self.projections(value).find_map(|result| self.assigned(result));
            let reg = wanted.unwrap_or_else(|| self.temporary(result.ty));
            listed.push((Operand { reg, role: mir::Role::Def }, result.ty));
        }
        for (param, &argument) in passed.zip(&operands[1..]) {
            listed.push((Operand { reg: self.reg(argument), role: mir::Role::Use }, param.ty));
        }
        let mir = &mut *self.mir;
        let first = mir.runtime.reported.len();
        let operands = Span::push(&mut mir.extra_operands, listed.iter().map(|it| it.0));
        mir.runtime.reported.extend((operands.start..).zip(&listed).map(|(index, (_, ty))| {
            Reported { at: Whereabouts::Operand(index), size: ty.bytes() as u8, is_paired: false }
        }));
        let recorded = self.list_recorded(value, first);
        let (detail, mir) = (self.graph[value].detail, &mut *self.mir);
        let safepoint = mir.new_safepoint(mir::Safepoint { site, recorded, ..Default::default() });
        // Whatever is patched in needs one register of its own to reach a far address.
        let is_patchpoint = site.kind == SafepointKind::Patchpoint;
        let early_defs = match is_patchpoint {
            true => RegSet::if_physical(Self::PLATFORM.link).with(Self::PLATFORM.patch_scratch),
            false => RegSet::EMPTY,
        };
        let extra = Extra { early_defs, operands, safepoint, detail, ..Extra::default() };
        let extra = mir.new_extra(extra);
        self.emit(Inst { extra, ..patch });
        self.keep_recorded(value);
        Ok(())
    }
}
