//! The stack frame: saved registers, slots at their offsets, and prologues and epilogues.
//!
//! This runs after allocation. From the frame address down, a frame holds what the target saves,
//! the slots, and the arguments of the calls that the function makes. The stack pointer stays put
//! between prologue and epilogue unless [`Needs::is_dynamic`]. Afterwards no instruction names a
//! slot, and every block knows the unwind rule that it starts under.

mod lifetimes;
mod marks;
mod renaming;
mod runtime;
mod slots;
mod survey;
mod wrapping;

use cranelift_entity::EntityRef;
use sedge_dag::module::FunctionInfo;
use sedge_dag::{Error, Graph, Location, Module, Result, Symbol};

use crate::mir::{
    Anchor, Block, Function, Inst, Machine, Reg, RegClass, RegSet, Slot, Span, Traits, Unwind,
    UnwindRule, Whereabouts,
};
pub use lifetimes::LifetimeMarker;
pub use marks::Marks;
use renaming::Renamer;
use slots::{Extent, SlotLayout};
use survey::Summary;
use wrapping::{Need, Site, Wrapper};

/// The largest frame. It leaves displacements of 32 bits room for what lies around the frame.
pub const MAX_FRAME_BYTES: u64 = (1 << 31) - (1 << 16);

/// The most stack that is skipped between two probes, whatever a function allows.
const MAX_PROBE_INTERVAL: u32 = 1 << 24;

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
    /// The slot that every exit has compared with the guard value.
    pub canary: Option<Slot>,
    /// Whether the stack pointer moves within the body.
    pub is_dynamic: bool,
    /// Whether it does so by amounts that are not known here.
    pub grows: bool,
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
    /// What the stack pointer is a multiple of even in a function that makes no call.
    pub least_align: u32,
    /// Whether instructions reach as far below a base register as above it. If not, slots are
    /// counted from the stack pointer wherever that stays put.
    pub reaches_down: bool,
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
    pub makes_calls: bool,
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
    fn expand(&self, frame: &Frame, inst: Inst, function: &mut Function);

    /// Appends what a handler opens with, given how far the stack pointer then lies above the
    /// bottom of the frame, and how far above that bottom any frame pointer is kept.
    fn enter_handler(&self, frame: &Frame, height: u32, kept_at: u32, function: &mut Function);

    /// Adds whatever else the target wants at entries, calls and exits.
    fn finish(&self, subject: Subject<'_>, function: &mut Function);
}

/// The memory that the frame pass reuses from one function to the next.
#[derive(Default)]
pub struct Framer {
    summaries: Vec<Summary>,
    slots: SlotLayout,
    wrapper: Wrapper,
    renamer: Renamer,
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
        let optimizes = module.optimizes("sharing slots and shrink wrapping");
        if optimizes && !function.returns_twice && function.lifetime_markers.len() > 2 {
            self.slots.share(graph, function);
        }
        let frame = self.plan(subject, target, whole, function)?;

        let is_empty = frame.size == rules.entry_bytes && frame.save_area.bytes == frame.size;
        let must_span = frame.needs.spans_function || frame.probe_interval.is_some();
        let may_wrap = optimizes && !(is_empty || must_span || info.minimize_size);
        if may_wrap && self.find_region(graph, target, &frame, function) {
            self.wrapper.wrap(function, &self.renamer);
        } else {
            self.wrapper.span(function);
        }

        self.summaries.resize(function.blocks.len(), Summary::default());
        for block in function.blocks.keys() {
            self.complete(subject, target, &frame, block, function)?;
        }
        self.open_handlers(target, &frame, function);
        self.resolve_reported(target, &frame, function)?;
        target.finish(subject, function);
        if function.tracking.is_on {
            let offset = |slot| (frame.bottom + self.slots.offset(slot) as i64) as i32;
            let offsets =
                function.slots.keys().map(|it| self.slots.is_placed(it).then(|| offset(it)));
            function.tracking.slot_offsets.extend(offsets);
            function.tracking.slot_base = frame.slot_base;
        }
        Ok(())
    }

    /// Summarizes each block and the whole function, and counts the mentions of each slot.
    fn survey(&mut self, target: &dyn Frames, function: &Function) -> Summary {
        let (infos, mut whole) = (target.inst_infos(), Summary::default());
        self.summaries.clear();
        self.slots.reset(function.slots.len());
        for block in function.blocks.keys() {
            let summary =
                Summary::of(function.block_insts(block), function, infos, &mut self.slots);
            whole.include(&summary);
            self.summaries.push(summary);
        }
        for reported in &function.runtime.reported {
            if let Whereabouts::Slot(slot) | Whereabouts::SlotAddress(slot, _) = reported.at {
                self.slots.mention(slot);
            }
        }
        function.runtime.handler_records.into_iter().for_each(|slot| self.slots.mention(slot));
        whole
    }

    /// Finds a part of the function to which the frame can be confined, and says whether there is
    /// one. The smallest takes renaming; failing that, every mention of a saved register counts.
    fn find_region(
        &mut self,
        graph: &Graph,
        target: &dyn Frames,
        frame: &Frame,
        function: &mut Function,
    ) -> bool {
        let Self { summaries, wrapper, renamer, .. } = self;
        let pointers = [frame.needs.frame_pointer, frame.needs.base_pointer].into_iter().flatten();
        let registers =
            pointers.fold(frame.saved.with(target.stack_rules().stack_pointer), RegSet::with);
        let need = |renamable, block: Block| {
            summaries[block.index()].need(registers, renamable, !graph.slots.is_empty())
        };
        let ints = target.allocatable(RegClass::Int) - function.reserved;
        let renamable = frame.saved & ints;
        renamer.clear();
        if !wrapper.find_region(function, |block| need(renamable, block)) {
            // Without calls or slots, saved registers are all that a frame is for.
            let is_idle =
                function.blocks.keys().all(|block| need(renamable, block) != Need::Always);
            return is_idle && wrapper.find_region(function, |block| need(RegSet::EMPTY, block));
        }
        let chosen = wrapper.bare_blocks().map(|block| summaries[block.index()].chosen);
        let mentioned = chosen.fold(RegSet::EMPTY, RegSet::union) & renamable;
        let (infos, scratch) = (target.inst_infos(), ints - function.callee_saved);
        mentioned.is_empty()
            || renamer.rename(
                function,
                infos,
                wrapper.cfg(),
                wrapper.bare_blocks(),
                mentioned,
                scratch,
            )
            || wrapper.find_region(function, |block| need(RegSet::EMPTY, block))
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
        let from_top = needs.frame_pointer.is_some() && (rules.reaches_down || needs.is_dynamic);
        let locals = self.slots.place(function, outgoing, from_top);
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

        let mut frame =
            Frame { needs, makes_calls, realign: realigns.then_some(align), ..Frame::default() };
        frame.needs.base_pointer = needs.base_pointer.filter(|_| realigns);
        let growth = locals.size + if realigns { align.into() } else { 0 };
        let whole_steps = |bytes: u32| (bytes.min(MAX_PROBE_INTERVAL) / 16).max(1) * 16;
        frame.probe_interval = info.probe_interval.map(whole_steps);
        let mut written =
            frame.needs.base_pointer.into_iter().fold(whole.chosen | whole.fixed, RegSet::with);
        match frame.probe_interval {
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
            .next_multiple_of(align.min(needs.stack_align).max(rules.least_align));
        let has_red_zone = !(makes_calls || needs.is_dynamic || realigns || info.no_red_zone);
        let red_zone = if has_red_zone { rules.red_zone } else { 0 };
        frame.size = depth.saturating_sub(red_zone).max(frame.save_area.pushed_bytes);

        let (base, offset) = match needs.frame_pointer {
            Some(pointer) => (pointer, frame.save_area.frame_pointer_depth),
            None => (rules.stack_pointer, frame.size),
        };
        (frame.slot_base, frame.bottom) = match frame.realign {
            Some(_) => (frame.needs.base_pointer.unwrap_or(rules.stack_pointer), 0),
            None if from_top => (base, i64::from(offset) - i64::from(depth)),
            None => (rules.stack_pointer, i64::from(frame.size) - i64::from(depth)),
        };
        let unwind = &mut function.unwind;
        (unwind.framed.base, unwind.framed.offset) = (base, offset as i32);
        unwind.bare = UnwindRule {
            base: rules.stack_pointer,
            offset: rules.entry_bytes as i32,
            ..UnwindRule::default()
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
        if summary.traits.contains(Traits::DEFERRED) {
            let infos = target.inst_infos();
            function.rewrite_block(block, |function, inst| {
                let start = function.insts.len();
                if infos[inst.opcode.index()].traits.contains(Traits::DEFERRED) {
                    target.expand(frame, inst, function);
                    locate(&mut function.insts[start..], inst.location);
                } else {
                    function.insts.push(inst);
                }
            });
        }
        if leaves || matches!(site, Site::Prologue | Site::Epilogue) {
            enclose(subject, target, frame, (block, site), leaves, function);
        }

        let rule = if is_framed { function.unwind.framed } else { function.unwind.bare };
        let insts = function.blocks[block].insts.range();
        if summary.names_slot || summary.names_argument {
            for inst in &mut function.insts[insts.clone()] {
                self.resolve(frame, rule, inst)?;
            }
        }
        if !function.asm_operands.is_empty() {
            for index in insts {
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

/// Adds the prologue or epilogue that the block's site calls for, and an epilogue if it `leaves`.
fn enclose(
    subject: Subject<'_>,
    target: &dyn Frames,
    frame: &Frame,
    (block, site): (Block, Site),
    leaves: bool,
    function: &mut Function,
) {
    let (old, start) = (function.blocks[block].insts.range(), function.insts.len() as u32);
    if site == Site::Prologue {
        target.prologue(subject, frame, function);
    }
    let mut rest = old.clone();
    if leaves || site == Site::Epilogue {
        let infos = target.inst_infos();
        let is_exit = |&index: &usize| {
            infos[function.insts[index].opcode.index()].traits.contains(Traits::EXIT)
        };
        let last = old.clone().find(is_exit).unwrap_or(old.end - 1);
        function.insts.extend_from_within(old.start..last);
        let (inst, first) = (function.insts[last], function.insts.len());
        target.epilogue(subject, frame, leaves.then_some(inst), function);
        locate(&mut function.insts[first..], inst.location);
        rest.start = last + usize::from(leaves);
    }
    function.insts.extend_from_within(rest);
    function.blocks[block].insts = Span { start, end: function.insts.len() as u32 };
}

fn locate(insts: &mut [Inst], location: Location) {
    insts.iter_mut().for_each(|inst| inst.location = location);
}
