//! Prologues and epilogues.
//!
//! Below the return address lie the room that tail calls need for more arguments, the caller's
//! `rbp` if there is a frame pointer, the pushed registers, and the saved vector registers. Every
//! instruction that changes how the caller is found is followed at once by the new unwind rule.

mod deferred;
mod finish;

use sedge_codegen::abi::RUNTIME_CALL;
use sedge_codegen::frame::{Frame, Frames, Marks, SaveArea, StackRules, Subject};
use sedge_codegen::mir::{
    Extra, Function, Inst, Opcode, Reg, RegSet, ReturnAddress, Unwind, UnwindRule,
};
use sedge_codegen::select::Address;
use sedge_dag::Convention;
use sedge_dag::module::{ClearedRegisters, CodeModel};

use crate::abi::RETURN_ADDRESS_BYTES;
use crate::reg::{INTS, RAX, RCX, RSP, VECTORS};
use crate::{Condition, Features, Relocation, X64, op, table};

const RED_ZONE: u32 = 128;
/// The most pages that a prologue probes without a loop.
const UNROLLED_PROBES: u32 = 4;

impl Frames for X64 {
    fn stack_rules(&self) -> StackRules {
        let entry_bytes = RETURN_ADDRESS_BYTES as u32;
        StackRules {
            stack_pointer: RSP,
            entry_bytes,
            red_zone: RED_ZONE,
            least_align: 1,
            reaches_down: true,
        }
    }

    fn place_saves(&self, subject: Subject<'_>, frame: &Frame, unwind: &mut Unwind) -> SaveArea {
        let mut depth = RETURN_ADDRESS_BYTES as u32 + frame.needs.tail_growth;
        let frame_pointer_depth = depth + 8;
        unwind.moved_return_address = -(depth as i32);
        unwind.homes.clear();
        unwind.framed.saved = RegSet::EMPTY;
        for reg in frame.needs.frame_pointer.into_iter().chain((frame.saved & INTS).iter()) {
            depth += 8;
            unwind.homes.push((reg, -(depth as i32)));
            unwind.framed.saved = unwind.framed.saved.with(reg);
        }
        let vectors = (frame.saved & VECTORS).len() as u32;
        let bytes = match vectors {
            0 => depth,
            _ => depth.next_multiple_of(16) + vectors * u32::from(self.saved_width(subject)),
        };
        SaveArea { bytes, pushed_bytes: depth, frame_pointer_depth }
    }

    fn prologue(&self, subject: Subject<'_>, frame: &Frame, function: &mut Function) {
        let mut code = Code { rule: function.unwind.bare, insts: &mut function.insts };
        code.grow_probed(frame.needs.tail_growth, frame.probe_interval);
        if let Some(pointer) = frame.needs.frame_pointer {
            code.push(pointer);
            code.insts.push(Inst::copy(8, pointer, RSP));
            code.set_rule(UnwindRule { base: pointer, ..code.rule });
        }
        (frame.saved & INTS).iter().for_each(|reg| code.push(reg));
        code.allocate(frame);
        if let Some(base) = frame.needs.base_pointer {
            code.insts.push(Inst::copy(8, base, RSP));
        }
        let width = self.saved_width(subject);
        for (reg, home) in vector_homes(frame, width) {
            let store = Inst::new(self.pick(op::MOVUPS_STORE), width, &[Reg::MEMORY, reg]);
            code.insts.push(based(store, code.rule.base, code.rule.offset + home));
        }
        if subject.graph.signature.convention == Convention::Interrupt {
            code.insts.push(Inst::new(op::CLD, 0, &[]));
        }
    }

    fn epilogue(
        &self,
        subject: Subject<'_>,
        frame: &Frame,
        exit: Option<Inst>,
        function: &mut Function,
    ) {
        if frame.needs.canary.is_some() {
            fail_unless_equal(subject, function);
        }
        let uses = exit.map_or(INTS, |exit| {
            let extra = function.extra(&exit).map_or(RegSet::EMPTY, |extra| extra.uses);
            extra | exit.registers() | table::info(exit.opcode).uses
        });
        let rcx_is_dead = !(uses | function.callee_saved).contains(RCX);
        let returns = exit.is_some_and(|exit| matches!(exit.opcode, op::RET | op::RET_IMM));
        // This says how far up a tail call has moved the return address, or what lies below the
        // address that an interrupt handler returns to.
        let has_shift =
            |exit: &Inst| matches!(exit.opcode, op::TAIL_JUMP | op::TAIL_INDIRECT | op::IRET);
        let shift = exit.filter(has_shift).map_or(0, |exit| exit.immediate);
        let mut code = Code { rule: function.unwind.framed, insts: &mut function.insts };
        if shift < 0 {
            code.rule.return_address = ReturnAddress::Moved;
        }
        let width = self.saved_width(subject);
        for (reg, home) in vector_homes(frame, width) {
            let load = Inst::new(self.pick(op::MOVUPS), width, &[reg, Reg::MEMORY]);
            code.insts.push(based(load, code.rule.base, code.rule.offset + home));
        }
        code.free(frame, rcx_is_dead);
        for reg in (frame.saved & INTS).iter_down() {
            // A register that is saved only for an unwinder's sake may hold a result.
            if returns && uses.contains(reg) {
                code.lower(adjust(op::ADD_IMM, RSP, 8), -8);
            } else {
                code.pop(reg);
            }
        }
        if let Some(pointer) = frame.needs.frame_pointer {
            code.rule.base = RSP;
            code.pop(pointer);
        }

        let rest = i64::from(frame.needs.tail_growth) + shift;
        if rest != 0 {
            code.insts.push(adjust(op::ADD_IMM, RSP, rest));
        }
        if rest != 0 || frame.needs.tail_growth != 0 {
            code.set_rule(function.unwind.bare);
        }
        match exit {
            Some(exit) if exit.opcode == op::UNWIND_RETURN => {
                code.set_rule(function.unwind.bare);
                code.insts.extend([Inst::copy(8, RSP, RCX), Inst::new(op::RET, 0, &[])]);
            }
            _ => code.insts.extend(exit),
        }
    }

    fn expand(&self, frame: &Frame, inst: Inst, function: &mut Function) {
        self.expand_deferred(frame, inst, function);
    }

    fn enter_handler(&self, frame: &Frame, height: u32, kept_at: u32, function: &mut Function) {
        let mut code = Code { rule: function.unwind.framed, insts: &mut function.insts };
        if code.rule.base == RSP {
            code.set_rule(UnwindRule { offset: code.rule.offset - height as i32, ..code.rule });
        }
        code.lower(adjust(op::SUB_IMM, RSP, height.into()), height as i32);
        if let Some(pointer) = frame.needs.frame_pointer {
            let load = Inst::new(op::LOAD, 8, &[pointer, Reg::MEMORY]);
            code.insts.push(based(load, RSP, kept_at as i32));
        }
        code.insts.extend(frame.needs.base_pointer.map(|base| Inst::copy(8, base, RSP)));
    }

    fn finish(&self, subject: Subject<'_>, function: &mut Function) {
        if self.has(Features::AVX) && self.saved_width(subject) == 16 {
            finish::clear_upper_halves(subject, function);
        }
        if subject.info.cleared_registers != ClearedRegisters::None {
            finish::clear_registers(self, subject, function);
        }
        if subject.info.returns_by_thunk {
            finish::return_by_thunk(function);
        }
        if subject.info.traces_entry {
            finish::trace_entry(function);
        }
        if subject.info.is_redirectable {
            finish::open_with_wide_nop(function);
        }
        if subject.module.options.protect_branches {
            let mark = Inst::new(op::ENDBR64, 0, &[]);
            let marks = Marks { entry: mark, jump: mark, in_jump_tables: false };
            marks.place(subject, &table::INFOS, function);
        }
    }
}

impl X64 {
    /// How many bytes the function preserves of each callee-saved vector register.
    fn saved_width(&self, subject: Subject<'_>) -> u8 {
        let saves_all = subject.info.preserves_registers
            || matches!(
                subject.graph.signature.convention,
                Convention::PreserveAll | Convention::Interrupt
            );
        if saves_all && self.has(Features::AVX) { 32 } else { 16 }
    }
}

/// Each saved vector register, and where it is kept from the frame address.
fn vector_homes(frame: &Frame, width: u8) -> impl Iterator<Item = (Reg, i32)> {
    (frame.saved & VECTORS).iter().zip((-(frame.save_area.bytes as i32)..).step_by(width.into()))
}

/// Stops the program if the comparison of the canary, just before, found it changed.
fn fail_unless_equal(subject: Subject<'_>, function: &mut Function) {
    let anchor = function.runtime("__stack_chk_fail");
    let extra = function.new_extra(Extra { detail: RUNTIME_CALL, ..Extra::default() });
    let options = &subject.module.options;
    let insts = &mut function.insts;
    let through = |opcode, relocation: Relocation, operands: &[Reg]| Inst {
        anchor,
        relocation: relocation as u8,
        ..Inst::new(opcode, 8, operands)
    };
    insts.push(conditional(op::SKIP, Condition::Equal));
    let call = if options.code_model == CodeModel::Large && options.position_independent {
        insts.push(Inst::new(op::GOT_BASE, 8, &[RCX, RAX]));
        insts.push(through(op::MOV_ADDRESS, Relocation::PltOff, &[RAX]));
        insts.push(Inst::new(op::ADD, 8, &[RAX, RAX, RCX]));
        Inst::new(op::CALL_INDIRECT, 8, &[RAX])
    } else if options.code_model == CodeModel::Large {
        insts.push(through(op::MOV_ADDRESS, Relocation::Direct, &[RAX]));
        Inst::new(op::CALL_INDIRECT, 8, &[RAX])
    } else if options.bind_runtime_eagerly {
        through(op::CALL_INDIRECT, Relocation::GotPcRel, &[Reg::MEMORY])
    } else {
        through(op::CALL, Relocation::Plt, &[])
    };
    insts.extend([Inst { extra, ..call }, Inst::new(op::SKIP_END, 0, &[])]);
}

/// Instructions being appended, and the unwind rule that holds after them.
struct Code<'a> {
    insts: &'a mut Vec<Inst>,
    rule: UnwindRule,
}

impl Code<'_> {
    fn set_rule(&mut self, rule: UnwindRule) {
        self.rule = rule;
        self.insts.push(rule.to_inst());
    }

    /// Appends `inst`, which lowers the stack pointer by `bytes`.
    fn lower(&mut self, inst: Inst, bytes: i32) {
        self.insts.push(inst);
        if self.rule.base == RSP {
            self.set_rule(UnwindRule { offset: self.rule.offset + bytes, ..self.rule });
        }
    }

    fn push(&mut self, reg: Reg) {
        self.rule.saved = self.rule.saved.with(reg);
        self.lower(Inst::new(op::PUSH, 8, &[reg]), 8);
        if self.rule.base != RSP {
            self.set_rule(self.rule);
        }
    }

    /// The popped value stays in the red zone, so the rule may go on finding it there.
    fn pop(&mut self, reg: Reg) {
        self.lower(Inst::new(op::POP, 8, &[reg]), -8);
    }

    fn grow(&mut self, bytes: u32) {
        match bytes {
            0 => {}
            8 => self.lower(Inst::new(op::PUSH, 8, &[RAX]), 8),
            _ => self.lower(adjust(op::SUB_IMM, RSP, bytes.into()), bytes as i32),
        }
    }

    /// Grows the stack, touching it after each whole `interval`.
    fn grow_probed(&mut self, mut bytes: u32, interval: Option<u32>) {
        while let Some(interval) = interval.filter(|&interval| bytes >= interval) {
            self.grow(interval);
            self.insts.push(touch_stack());
            bytes -= interval;
        }
        self.grow(bytes);
    }

    /// Moves the stack pointer from the last pushed register to the bottom of the frame.
    fn allocate(&mut self, frame: &Frame) {
        let bytes = frame.size - frame.save_area.pushed_bytes;
        let round_down =
            |reg| frame.realign.map(|align| adjust(op::AND_IMM, reg, -i64::from(align)));
        let needs_loop = |&interval: &u32| match frame.realign {
            Some(align) => u64::from(bytes) + u64::from(align) >= interval.into(),
            None => bytes / interval > UNROLLED_PROBES,
        };
        let Some(interval) = frame.probe_interval.filter(needs_loop) else {
            self.grow_probed(bytes, frame.probe_interval);
            return self.insts.extend(round_down(RSP));
        };
        let bottom = frame.needs.scratch;
        self.insts.push(based(Inst::new(op::LEA, 8, &[bottom, Reg::MEMORY]), RSP, -(bytes as i32)));
        self.insts.extend(round_down(bottom));
        let follows_stack = self.rule.base == RSP;
        if follows_stack {
            self.set_rule(UnwindRule { base: bottom, offset: frame.size as i32, ..self.rule });
        }
        probe_down_to(bottom, interval, self.insts);
        if follows_stack {
            self.set_rule(UnwindRule { base: RSP, ..self.rule });
        }
    }

    /// Moves the stack pointer back up to the last pushed register.
    fn free(&mut self, frame: &Frame, rcx_is_dead: bool) {
        let bytes = (frame.size - frame.save_area.pushed_bytes) as i32;
        if frame.needs.is_dynamic || frame.realign.is_some() {
            let offset = self.rule.offset - frame.save_area.pushed_bytes as i32;
            self.insts.push(match offset {
                0 => Inst::copy(8, RSP, self.rule.base),
                _ => based(Inst::new(op::LEA, 8, &[RSP, Reg::MEMORY]), self.rule.base, offset),
            });
        } else if bytes == 8 && rcx_is_dead {
            self.pop(RCX);
        } else if bytes != 0 {
            self.lower(adjust(op::ADD_IMM, RSP, bytes.into()), -bytes);
        }
    }
}

/// Lowers the stack pointer to `bottom`, touching the stack every `interval` bytes and at the end.
fn probe_down_to(bottom: Reg, interval: u32, insts: &mut Vec<Inst>) {
    insts.extend([
        Inst::new(op::LOOP_START, 0, &[]),
        touch_stack(),
        adjust(op::SUB_IMM, RSP, interval.into()),
        Inst::new(op::CMP, 8, &[RSP, bottom]),
        conditional(op::REPEAT, Condition::Above),
        Inst::copy(8, RSP, bottom),
        touch_stack(),
    ]);
}

/// Writes the word at the stack pointer, without changing it.
fn touch_stack() -> Inst {
    based(Inst::new(op::OR_IMM, 8, &[Reg::MEMORY, Reg::MEMORY]), RSP, 0)
}

/// An operation on all of `reg` and an immediate.
pub(crate) fn adjust(opcode: Opcode, reg: Reg, immediate: i64) -> Inst {
    Inst::new(opcode, 8, &[reg, reg]).with_immediate(immediate)
}

fn conditional(opcode: Opcode, condition: Condition) -> Inst {
    Inst { condition: condition as u8, ..Inst::new(opcode, 0, &[]) }
}

/// `inst` with the address `base + displacement`.
fn based(inst: Inst, base: Reg, displacement: i32) -> Inst {
    Address::at(base).offset(displacement).apply(inst)
}
