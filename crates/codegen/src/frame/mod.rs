//! The stack frame: saved registers, slots at their offsets, and prologues and epilogues.
//!
//! This runs after allocation. From the frame address down, a frame holds what the target saves,
//! the slots, and the arguments of the calls that the function makes. The stack pointer stays put
//! between prologue and epilogue unless [`Needs::is_dynamic`]. Afterwards no instruction names a
//! slot, and every block knows the unwind rule that it starts under.

mod lifetimes;
mod slots;
mod wrapping;

use cranelift_entity::EntityRef;
use sedge_dag::module::{FunctionInfo, OptLevel};
use sedge_dag::{Error, Graph, Location, Module, Result, Symbol};

use crate::mir::{
    Anchor, Block, Function, Inst, Machine, Opcode, Reg, RegSet, Slot, Traits, Unwind, UnwindRule,
};
use slots::{Extent, SlotLayout};
use wrapping::{Need, Site, Wrapper};

/// The largest frame. It leaves displacements of 32 bits room for what lies around the frame.
pub const MAX_FRAME_BYTES: u64 = (1 << 31) - (1 << 16);

/// What selection found out about the frame. Registers named here are reserved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// The alignment of the stack at calls.
    pub stack_align: u32,
    /// The size and alignment of the largest argument area of any call.
    pub outgoing_bytes: u32,
    pub outgoing_align: u32,
    /// How far tail calls move the return address down, to pass more arguments than came in.
    pub tail_growth: u32,
    /// The register that stays at a fixed distance from the frame address.
    pub frame_pointer: Option<Reg>,
    /// The register that reaches the slots of a frame that is both realigned and dynamic.
    pub base_pointer: Option<Reg>,
    /// A register that holds no argument. It is not reserved.
    pub scratch: Reg,
    /// The slot that every exit has compared with the guard value, leaving the result in the flags.
    pub canary: Option<Slot>,
    /// Whether the stack pointer moves within the body.
    pub is_dynamic: bool,
    /// Whether something besides a call needs an aligned stack with nothing live below it.
    pub acts_as_caller: bool,
    /// Whether the frame must be there from the first instruction to each exit.
    pub spans_function: bool,
}

/// The facts about a target's stack that shape every frame.
#[derive(Clone, Copy, Debug)]
pub struct StackRules {
    pub stack_pointer: Reg,
    /// How far the stack pointer lies below the frame address on entry.
    pub entry_bytes: u32,
    /// How far below the stack pointer a function that makes no call may keep data.
    pub red_zone: u32,
}

/// The top of a frame, where the target saves registers.
#[derive(Clone, Copy, Debug, Default)]
pub struct SaveArea {
    /// From the frame address to the area's end.
    pub bytes: u32,
    /// How much of that the stack pointer must cover even in a function that makes no call.
    pub pushed_bytes: u32,
    /// From the frame address down to where the frame pointer points.
    pub frame_pointer_depth: u32,
}

/// One function's frame, as prologues and epilogues need it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    pub needs: Needs,
    /// The registers to save, apart from the frame pointer.
    pub saved: RegSet,
    pub save_area: SaveArea,
    /// From the frame address down to the stack pointer, before any realignment.
    pub size: u32,
    /// The alignment to which the prologue rounds the stack pointer down.
    pub realign: Option<u32>,
    /// If set, growing the stack touches memory at least once in this many bytes.
    pub probe_interval: Option<u32>,
    /// The register through which slots are reached, and the frame's bottom counted from it.
    slot_base: Reg,
    bottom: i64,
}

/// What a target's hooks may consult.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub module: &'a Module,
    pub info: &'a FunctionInfo,
    pub graph: &'a Graph,
}

/// A target that can build frames.
pub trait Frames: Machine {
    fn stack_rules(&self) -> StackRules;

    /// Lays out the save area for `frame.saved`, and records each register's home and the rule of
    /// blocks that have the frame, all but its base and offset.
    fn place_saves(&self, subject: Subject<'_>, frame: &Frame, unwind: &mut Unwind) -> SaveArea;

    /// Appends the code that sets the frame up, with the unwind rules that it passes through.
    fn prologue(&self, subject: Subject<'_>, frame: &Frame, function: &mut Function);

    /// Appends the code that takes the frame down, and then `exit` if the function is left here.
    fn epilogue(
        &self,
        subject: Subject<'_>,
        frame: &Frame,
        exit: Option<Inst>,
        function: &mut Function,
    );

    /// Appends what a [`Traits::DEFERRED`] instruction stands for. That may name slots.
    fn expand(&self, frame: &Frame, inst: Inst, insts: &mut Vec<Inst>);

    /// Adds whatever else the target wants at entries, calls and exits.
    fn finish(&self, subject: Subject<'_>, function: &mut Function);
}

/// What the instructions of one block touch.
#[derive(Clone, Copy, Default)]
struct Summary {
    registers: RegSet,
    traits: Traits,
    names_slot: bool,
    names_argument: bool,
    /// Whether some address has a register in it.
    has_pointer: bool,
}

impl Summary {
    /// How much the block needs a frame that takes `registers` from the caller.
    fn need(&self, registers: RegSet, slots_escape: bool) -> Need {
        let uses_frame = self.names_slot || !(self.registers & registers).is_empty();
        if uses_frame || self.traits.contains(Traits::CALL) {
            Need::Always
        } else if slots_escape && (self.has_pointer || self.traits.contains(Traits::SIDE_EFFECT)) {
            Need::IfSetUp
        } else {
            Need::Never
        }
    }
}

/// The memory that the frame pass reuses from one function to the next.
#[derive(Default)]
pub struct Framer {
    summaries: Vec<Summary>,
    slots: SlotLayout,
    wrapper: Wrapper,
}

impl Framer {
    /// Gives `function`, the allocated code of `symbol`, its frame.
    pub fn run(
        &mut self,
        module: &Module,
        symbol: Symbol,
        graph: &Graph,
        target: &dyn Frames,
        function: &mut Function,
    ) -> Result<()> {
        let Some(info) = module.function(symbol) else {
            return Err(Error::Internal("a frame for something that is no function".to_owned()));
        };
        let (subject, rules) = (Subject { module, info, graph }, target.stack_rules());
        let whole = self.survey(target, function);
        if info.is_naked && whole.names_slot {
            return Err(Error::Unsupported("stack memory in a naked function".to_owned()));
        }
        let optimizes = module.options.opt_level != OptLevel::None;
        if optimizes && !function.returns_twice {
            self.slots.share(graph, function);
        }
        let frame = self.plan(subject, target, whole, function)?;

        let is_empty = frame.size == rules.entry_bytes && frame.save_area.bytes == frame.size;
        let must_span = frame.needs.spans_function || frame.probe_interval.is_some();
        if optimizes && !(is_empty || must_span || info.minimize_size) {
            let pointers = [frame.needs.frame_pointer, frame.needs.base_pointer].into_iter();
            let registers =
                pointers.flatten().fold(frame.saved.with(rules.stack_pointer), RegSet::with);
            let slots_escape = !graph.slots.is_empty();
            self.wrapper.wrap(function, |block| {
                self.summaries[block.index()].need(registers, slots_escape)
            });
        } else {
            self.wrapper.span(function);
        }

        self.summaries.resize(function.blocks.len(), Summary::default());
        for block in function.blocks.keys() {
            self.complete(subject, target, &frame, block, function)?;
        }
        target.finish(subject, function);
        Ok(())
    }

    /// Summarizes each block and the whole function, and counts the mentions of each slot.
    fn survey(&mut self, target: &dyn Frames, function: &mut Function) -> Summary {
        let infos = target.inst_infos();
        let mut whole = Summary::default();
        self.summaries.clear();
        self.slots.reset(function.slots.len());
        for data in function.blocks.values() {
            let mut summary = Summary::default();
            for inst in &function.insts[data.insts.range()] {
                let info = &infos[usize::from(inst.opcode.0)];
                summary.traits |= info.traits;
                summary.registers |= inst.registers() | info.uses | info.defs;
                self.slots.note(inst.anchor, &mut summary);
                if inst.opcode == Opcode::COPY_SLOT {
                    self.slots.note(Anchor::Slot(Slot::new(inst.immediate as usize)), &mut summary);
                }
                summary.has_pointer |= inst.regs[Inst::BASE..] != [Reg::NONE; 2];
                let Some(extra) = function.extra(inst) else { continue };
                summary.registers |= extra.uses | extra.defs | extra.early_defs;
                for operand in &function.extra_operands[extra.operands.range()] {
                    if operand.reg.is_physical() {
                        summary.registers = summary.registers.with(operand.reg);
                    }
                }
                for operand in &function.asm_operands[extra.asm_operands.range()] {
                    self.slots.note(operand.place.anchor, &mut summary);
                    summary.registers |= operand.place.registers();
                }
            }
            whole.registers |= summary.registers;
            whole.traits |= summary.traits;
            whole.names_slot |= summary.names_slot;
            self.summaries.push(summary);
        }
        whole
    }

    /// Decides what is saved, where each slot lies, and how large the frame is.
    fn plan(
        &mut self,
        subject: Subject<'_>,
        target: &dyn Frames,
        whole: Summary,
        function: &mut Function,
    ) -> Result<Frame> {
        let (info, needs, rules) = (subject.info, function.frame, target.stack_rules());
        let makes_calls =
            (whole.traits.contains(Traits::CALL) || needs.acts_as_caller) && !info.is_naked;
        let mut outgoing = Extent { size: needs.outgoing_bytes.into(), align: 1 };
        if makes_calls || needs.is_dynamic {
            outgoing.align = needs.outgoing_align.max(needs.stack_align).into();
        }
        let locals = self.slots.place(function, outgoing, needs.frame_pointer.is_some());
        if locals.size.saturating_add(locals.align) > MAX_FRAME_BYTES {
            return Err(Error::Unsupported("a stack frame of 2 GiB or more".to_owned()));
        }
        let align = locals.align.max(info.realign_stack.unwrap_or(1).into()) as u32;
        let realigns =
            !info.is_naked && (align > needs.stack_align || info.realign_stack.is_some());
        if realigns && needs.frame_pointer.is_none() {
            return Err(Error::Internal(
                "an over-aligned slot was made after selection".to_owned(),
            ));
        }

        let mut frame = Frame { needs, realign: realigns.then_some(align), ..Frame::default() };
        frame.needs.base_pointer = needs.base_pointer.filter(|_| realigns);
        let growth = locals.size + if realigns { align.into() } else { 0 };
        frame.probe_interval = info.probe_interval;
        let mut written = frame.needs.base_pointer.into_iter().fold(whole.registers, RegSet::with);
        match info.probe_interval {
            // The save area and padding are far smaller than any interval that is worth having.
            Some(interval) if 2 * growth >= interval.into() => {
                written = written.with(needs.scratch)
            }
            _ if needs.is_dynamic => {}
            _ => frame.probe_interval = None,
        }
        if !info.is_naked {
            let saved = written & function.callee_saved;
            frame.saved = needs.frame_pointer.into_iter().fold(saved, RegSet::without);
        }
        frame.save_area = target.place_saves(subject, &frame, &mut function.unwind);

        let depth = (frame.save_area.bytes + locals.size as u32)
            .next_multiple_of(align.min(needs.stack_align));
        let has_red_zone = !(makes_calls || needs.is_dynamic || realigns || info.no_red_zone);
        let red_zone = if has_red_zone { rules.red_zone } else { 0 };
        frame.size = depth.saturating_sub(red_zone).max(frame.save_area.pushed_bytes);

        let (base, offset) = match needs.frame_pointer {
            Some(pointer) => (pointer, frame.save_area.frame_pointer_depth),
            None => (rules.stack_pointer, frame.size),
        };
        (frame.slot_base, frame.bottom) = match frame.realign {
            Some(_) => (frame.needs.base_pointer.unwrap_or(rules.stack_pointer), 0),
            None => (base, i64::from(offset) - i64::from(depth)),
        };
        let unwind = &mut function.unwind;
        (unwind.framed.base, unwind.framed.offset) = (base, offset as i32);
        unwind.bare = UnwindRule {
            base: rules.stack_pointer,
            offset: rules.entry_bytes as i32,
            saved: RegSet::EMPTY,
        };
        Ok(frame)
    }

    /// Adds the block's prologue and epilogue, expands what was deferred, and resolves its slots.
    fn complete(
        &mut self,
        subject: Subject<'_>,
        target: &dyn Frames,
        frame: &Frame,
        block: Block,
        function: &mut Function,
    ) -> Result<()> {
        let (summary, site) = (self.summaries[block.index()], self.wrapper.site(block));
        let is_framed = site != Site::Bare;
        function.blocks[block].has_frame = matches!(site, Site::Inside | Site::Epilogue);
        let leaves = is_framed && summary.traits.contains(Traits::EXIT);
        let is_deferred = summary.traits.contains(Traits::DEFERRED);
        if leaves || is_deferred || matches!(site, Site::Prologue | Site::Epilogue) {
            let infos = target.inst_infos();
            let mut is_first = true;
            function.rewrite_block(block, |function, inst| {
                let start = function.insts.len();
                match site {
                    Site::Prologue if is_first => target.prologue(subject, frame, function),
                    Site::Epilogue if is_first => target.epilogue(subject, frame, None, function),
                    _ => {}
                }
                locate(&mut function.insts[start..], Location::default());
                is_first = false;
                let (start, traits) =
                    (function.insts.len(), infos[usize::from(inst.opcode.0)].traits);
                if leaves && traits.contains(Traits::EXIT) {
                    target.epilogue(subject, frame, Some(inst), function);
                } else if traits.contains(Traits::DEFERRED) {
                    target.expand(frame, inst, &mut function.insts);
                } else {
                    function.insts.push(inst);
                }
                locate(&mut function.insts[start..], inst.location);
            });
        }
        let has_asm = !function.asm_operands.is_empty();
        if summary.names_slot || summary.names_argument || has_asm {
            let rule = if is_framed { function.unwind.framed } else { function.unwind.bare };
            for index in function.blocks[block].insts.range() {
                self.resolve(frame, rule, &mut function.insts[index])?;
                let Some(extra) = function.extra(&function.insts[index]) else { continue };
                for index in extra.asm_operands.range() {
                    function.settle_asm_registers(index);
                    self.resolve(frame, rule, &mut function.asm_operands[index].place)?;
                }
            }
        }
        Ok(())
    }

    /// Turns an anchor in the frame into a base register and a displacement.
    #[inline]
    fn resolve(&self, frame: &Frame, rule: UnwindRule, inst: &mut Inst) -> Result<()> {
        let (base, offset) = match inst.anchor {
            Anchor::Slot(slot) => (frame.slot_base, frame.bottom + self.slots.offset(slot) as i64),
            Anchor::IncomingArguments => (rule.base, rule.offset.into()),
            _ => return Ok(()),
        };
        if inst.regs[Inst::BASE] != Reg::NONE {
            if inst.regs[Inst::INDEX] != Reg::NONE {
                return Err(Error::Internal(
                    "an address in the frame has two registers".to_owned(),
                ));
            }
            (inst.regs[Inst::INDEX], inst.scale) = (inst.regs[Inst::BASE], 0);
        }
        let Ok(displacement) = i32::try_from(offset + i64::from(inst.displacement)) else {
            return Err(Error::Unsupported("an offset of 2 GiB or more in the stack".to_owned()));
        };
        (inst.anchor, inst.regs[Inst::BASE], inst.displacement) =
            (Anchor::None, base, displacement);
        Ok(())
    }
}

impl SlotLayout {
    /// Notes in `summary` whether `anchor` lies in the frame, and counts it if it is a slot.
    #[inline]
    fn note(&mut self, anchor: Anchor, summary: &mut Summary) {
        match anchor {
            Anchor::Slot(slot) => {
                self.mention(slot);
                summary.names_slot = true;
            }
            Anchor::IncomingArguments => summary.names_argument = true,
            _ => {}
        }
    }
}

fn locate(insts: &mut [Inst], location: Location) {
    insts.iter_mut().for_each(|inst| inst.location = location);
}
