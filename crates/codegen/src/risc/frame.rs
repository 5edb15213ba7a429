//! Prologues and epilogues.
//!
//! From the frame address down lie the room for tail calls or unnamed arguments, the return address,
//! the caller's frame pointer, and the other saved registers. A small frame is made in one step. A
//! large one takes two, so that the registers are saved within reach of the stack pointer.

use sedge_dag::Convention;
use sedge_dag::module::{ClearedRegisters, Signing};
use smallvec::SmallVec;

use super::Isa;
use super::writer::touch_stack;
use crate::abi::{STACK_ALIGN, set_of};
use crate::frame::{Frame, Frames, SaveArea, StackRules, Subject};
use crate::mir::{Function, Inst, Opcode, Reg, RegSet, ReturnAddress, Unwind, UnwindRule};
use crate::select::Address;

/// The largest frame that is made in one step.
const SMALL_FRAME: u32 = 496;
/// The most pages that a prologue probes without a loop.
const UNROLLED_PROBES: u32 = 4;
/// How far below its last probe a function may leave the stack pointer for its callees.
const UNPROBED: u32 = 1024;

impl<T: Isa> Frames for T {
    fn stack_rules(&self) -> StackRules {
        let stack_pointer = T::PLATFORM.stack_pointer;
        StackRules {
            stack_pointer,
            entry_bytes: 0,
            red_zone: 0,
            least_align: STACK_ALIGN,
            reaches_down: false,
        }
    }

    fn place_saves(&self, subject: Subject<'_>, frame: &Frame, unwind: &mut Unwind) -> SaveArea {
        let (platform, pointer) = (T::PLATFORM, frame.needs.frame_pointer);
        let saves_link =
            frame.makes_calls || pointer.is_some() || frame.saved.contains(platform.link);
        let record = saves_link.then_some(platform.link).into_iter().chain(pointer);
        let ints = record.chain((frame.saved & platform.ints).iter_down()).map(|reg| (reg, 8));
        let width = saved_width::<T>(subject).into();
        let vectors = (frame.saved & platform.vectors).iter_down().map(|reg| (reg, width));
        let mut depth = frame.needs.tail_growth;
        unwind.homes.clear();
        let classes: [&mut dyn Iterator<Item = (Reg, u32)>; 2] = [&mut { ints }, &mut { vectors }];
        for class in classes {
            for (reg, size) in class {
                depth += size;
                unwind.homes.push((reg, -(depth as i32)));
            }
            // An odd one out lies at an aligned place, so that its store can also lower the stack.
            if let Some(last) = unwind.homes.last_mut().filter(|_| T::HAS_PAIRS) {
                depth = depth.next_multiple_of(STACK_ALIGN);
                last.1 = -(depth as i32);
            }
        }
        let is_signed = T::signing().is_some()
            && !subject.info.is_naked
            && (subject.info.signing == Signing::Always
                || subject.info.signing == Signing::IfSaved && saves_link);
        unwind.framed.return_address =
            if is_signed { ReturnAddress::Signed } else { ReturnAddress::Unmoved };
        unwind.framed.saved = unwind.homes.iter().fold(RegSet::EMPTY, |all, home| all.with(home.0));
        let frame_pointer_depth =
            (frame.needs.tail_growth + 16).wrapping_add_signed(platform.frame_record[0]);
        SaveArea { bytes: depth, pushed_bytes: depth, frame_pointer_depth }
    }

    fn prologue(&self, subject: Subject<'_>, frame: &Frame, function: &mut Function) {
        let (stack, first) = (T::PLATFORM.stack_pointer, first_step(frame));
        let (mut saves, framed) =
            (accesses::<T>(subject, function, first, true), function.unwind.framed);
        let mut code = Code::<T>::new(function.unwind.bare, function);
        if let (ReturnAddress::Signed, Some([sign, _])) = (framed.return_address, T::signing()) {
            code.insts.push(sign);
            code.set_rule(UnwindRule { return_address: ReturnAddress::Signed, ..code.rule });
        }
        match saves.first().and_then(|lowest| T::with_writeback(lowest, -i64::from(first), true)) {
            Some(store) => {
                saves.remove(0);
                code.lower(store, first as i32);
            }
            None => code.grow(first, frame.probe_interval),
        }
        code.insts.extend(saves);
        if let Some(pointer) = frame.needs.frame_pointer {
            code.set_rule(UnwindRule { saved: framed.saved, ..code.rule });
            code.add(pointer, stack, (first - frame.save_area.frame_pointer_depth).into());
            code.set_rule(framed);
        } else {
            code.set_rule(UnwindRule { saved: framed.saved, ..code.rule });
        }
        code.allocate(frame, frame.size - first);
        if let Some(base) = frame.needs.base_pointer {
            code.add(base, stack, 0);
        }
    }

    fn epilogue(
        &self,
        subject: Subject<'_>,
        frame: &Frame,
        exit: Option<Inst>,
        function: &mut Function,
    ) {
        let (stack, first) = (T::PLATFORM.stack_pointer, first_step(frame));
        let (mut loads, bare) =
            (accesses::<T>(subject, function, first, false), function.unwind.bare);
        let mut code = Code::<T>::new(function.unwind.framed, function);
        match frame.needs.frame_pointer {
            Some(pointer) if frame.needs.is_dynamic || frame.realign.is_some() => {
                code.add(
                    stack,
                    pointer,
                    i64::from(frame.save_area.frame_pointer_depth) - i64::from(first),
                );
            }
            _ => code.move_stack((frame.size - first).into()),
        }
        code.set_rule(UnwindRule { base: stack, offset: first as i32, ..code.rule });
        let rest = i64::from(first) + exit.map_or(0, |exit| exit.immediate);
        let last = loads.first().and_then(|lowest| T::with_writeback(lowest, rest, false));
        code.insts.extend(loads.drain(usize::from(last.is_some())..).rev());
        match last {
            Some(load) => code.insts.push(load),
            None => code.move_stack(rest),
        }
        let return_address = code.rule.return_address;
        code.set_rule(UnwindRule { return_address, ..bare });
        if let (ReturnAddress::Signed, Some([_, check])) = (return_address, T::signing()) {
            code.insts.push(check);
            code.set_rule(bare);
        }
        code.insts.extend(exit);
    }

    /// New memory takes the place of the area for arguments, which moves below it.
    fn expand(&self, frame: &Frame, inst: Inst, function: &mut Function) {
        if inst.opcode != T::COMMON.stack_allocate {
            return;
        }
        let ([address, size, ..], stack) = (inst.regs, T::PLATFORM.stack_pointer);
        let outgoing = i64::from(frame.needs.outgoing_bytes);
        let mut code = Code::<T>::new(function.unwind.framed, function);
        code.add(address, stack, outgoing);
        code.insts.push(Inst::new(T::COMMON.sub, 8, &[address, address, size]));
        code.align_down(address, address, (inst.immediate as u32).max(frame.needs.outgoing_align));
        match frame.probe_interval {
            Some(interval) => {
                code.add(address, address, -outgoing);
                code.insts.push(
                    Inst::new(T::COMMON.probe, 8, &[address]).with_immediate(interval.into()),
                );
                code.add(address, address, outgoing);
            }
            None => code.add(stack, address, -outgoing),
        }
    }

    fn enter_handler(&self, frame: &Frame, height: u32, kept_at: u32, function: &mut Function) {
        let stack = T::PLATFORM.stack_pointer;
        let mut code = Code::<T>::new(function.unwind.framed, function);
        if code.rule.base == stack {
            code.set_rule(UnwindRule { offset: code.rule.offset - height as i32, ..code.rule });
        }
        code.move_stack(-i64::from(height));
        if let Some(pointer) = frame.needs.frame_pointer {
            let load = Inst::new(T::COMMON.load, 8, &[pointer]);
            code.insts.push(Address::at(stack).offset(kept_at as i32).apply(load));
        }
        frame.needs.base_pointer.into_iter().for_each(|base| code.add(base, stack, 0));
    }

    fn finish(&self, subject: Subject<'_>, function: &mut Function) {
        if subject.info.cleared_registers != ClearedRegisters::None {
            clear_registers(self, subject, function);
        }
        let is_protected =
            subject.module.options.protect_branches || subject.info.marks_branch_targets;
        if let Some(marks) = T::marks().filter(|_| is_protected) {
            marks.place(subject, T::TABLE.infos, function);
        }
    }
}

/// How far the stack pointer lies below the frame address while registers are saved.
fn first_step(frame: &Frame) -> u32 {
    if frame.size <= SMALL_FRAME {
        frame.size
    } else {
        frame.save_area.bytes.next_multiple_of(STACK_ALIGN)
    }
}

/// How many bytes the function preserves of each callee-saved vector register.
fn saved_width<T: Isa>(subject: Subject<'_>) -> u8 {
    let saves_all = subject.info.preserves_registers
        || subject.graph.signature.convention == Convention::PreserveAll;
    if saves_all { T::REGISTER_BYTES } else { 8 }
}

/// The stores or loads of the saved registers, lowest first, given the depth of the stack pointer.
fn accesses<T: Isa>(
    subject: Subject<'_>,
    function: &Function,
    depth: u32,
    stores: bool,
) -> SmallVec<[Inst; 8]> {
    let mut accesses = SmallVec::<[Inst; 8]>::new();
    for &(reg, home) in &function.unwind.homes {
        let ([load, store], width) = match T::PLATFORM.vectors.contains(reg) {
            true => ([T::COMMON.load_float, T::COMMON.store_float], saved_width::<T>(subject)),
            false => ([T::COMMON.load, T::COMMON.store], 8),
        };
        let place = Address::at(T::PLATFORM.stack_pointer).offset(home + depth as i32);
        let access = place.apply(Inst::new(if stores { store } else { load }, width, &[reg]));
        let pair = accesses.last().and_then(|high| T::paired(&access, high));
        accesses.truncate(accesses.len() - usize::from(pair.is_some()));
        accesses.push(pair.unwrap_or(access));
    }
    accesses.reverse();
    accesses
}

/// Zeroes, before each return, the registers that neither hold a result nor are preserved.
fn clear_registers<T: Isa>(target: &T, subject: Subject<'_>, function: &mut Function) {
    let platform = T::PLATFORM;
    let mut cleared = platform.ints.with(T::SCRATCH);
    if subject.info.cleared_registers == ClearedRegisters::All {
        cleared |= platform.vectors;
    }
    cleared = cleared
        - function.callee_saved
        - set_of(&subject.module.runtime.pinned)
        - target.unavailable();
    for block in function.blocks.keys() {
        function.rewrite_block(block, |function, inst| {
            if inst.opcode == T::COMMON.ret {
                let results = function.extra(&inst).map_or(RegSet::EMPTY, |extra| extra.uses);
                function.insts.extend((cleared - results).iter().map(|reg| {
                    let is_vector = platform.vectors.contains(reg);
                    Inst::new(
                        if is_vector { T::COMMON.to_float } else { T::COMMON.number },
                        8,
                        &[reg],
                    )
                }));
            }
            function.insts.push(inst);
        });
    }
}

/// Instructions being appended, and the unwind rule that holds after them.
struct Code<'a, T> {
    insts: &'a mut Vec<Inst>,
    rule: UnwindRule,
    target: std::marker::PhantomData<T>,
}

impl<'a, T: Isa> Code<'a, T> {
    const STACK: Reg = T::PLATFORM.stack_pointer;

    fn new(rule: UnwindRule, function: &'a mut Function) -> Self {
        Self { insts: &mut function.insts, rule, target: std::marker::PhantomData }
    }

    fn set_rule(&mut self, rule: UnwindRule) {
        if std::mem::replace(&mut self.rule, rule) != rule {
            self.insts.push(rule.to_inst());
        }
    }

    fn add(&mut self, to: Reg, from: Reg, bytes: i64) {
        if (to, bytes) != (from, 0) {
            self.insts.push(sum(T::COMMON.add_imm, to, from, bytes));
        }
    }

    fn align_down(&mut self, to: Reg, from: Reg, align: u32) {
        self.insts.push(sum(T::COMMON.align_down, to, from, align.ilog2().into()));
    }

    /// Appends `inst`, which lowers the stack pointer by `bytes`.
    fn lower(&mut self, inst: Inst, bytes: i32) {
        self.insts.push(inst);
        if self.rule.base == Self::STACK {
            self.set_rule(UnwindRule { offset: self.rule.offset + bytes, ..self.rule });
        }
    }

    /// Adds `bytes` to the stack pointer.
    fn move_stack(&mut self, mut bytes: i64) {
        while bytes != 0 {
            let step = T::stack_step(bytes);
            self.lower(sum(T::COMMON.add_imm, Self::STACK, Self::STACK, step), -step as i32);
            bytes -= step;
        }
    }

    /// Grows the stack, touching it after each whole `interval`.
    fn grow(&mut self, mut bytes: u32, interval: Option<u32>) {
        while let Some(interval) = interval.filter(|&interval| bytes >= interval.min(UNPROBED)) {
            self.move_stack(-i64::from(bytes.min(interval)));
            self.insts.push(touch_stack::<T>());
            bytes -= bytes.min(interval);
        }
        self.move_stack(-i64::from(bytes));
    }

    /// Moves the stack pointer `bytes` further down, to the bottom of the frame.
    fn allocate(&mut self, frame: &Frame, bytes: u32) {
        let needs_loop = |&interval: &u32| match frame.realign {
            Some(align) => u64::from(bytes) + u64::from(align) >= interval.into(),
            None => bytes / interval > UNROLLED_PROBES,
        };
        let Some(interval) = frame.probe_interval.filter(needs_loop) else {
            let Some(align) = frame.realign else { return self.grow(bytes, frame.probe_interval) };
            self.add(T::SCRATCH, Self::STACK, -i64::from(bytes));
            return self.align_down(Self::STACK, T::SCRATCH, align);
        };
        let (bottom, follows_stack) = (frame.needs.scratch, self.rule.base == Self::STACK);
        self.add(bottom, Self::STACK, -i64::from(bytes));
        frame.realign.into_iter().for_each(|align| self.align_down(bottom, bottom, align));
        if follows_stack {
            self.set_rule(UnwindRule { base: bottom, offset: frame.size as i32, ..self.rule });
        }
        self.insts.push(Inst::new(T::COMMON.probe, 8, &[bottom]).with_immediate(interval.into()));
        if follows_stack {
            self.set_rule(UnwindRule { base: Self::STACK, ..self.rule });
        }
    }
}

fn sum(opcode: Opcode, to: Reg, from: Reg, immediate: i64) -> Inst {
    Inst::new(opcode, 8, &[to, from]).with_immediate(immediate)
}
