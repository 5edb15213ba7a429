//! The walk over a function's blocks, in the order in which they are laid out.

use sedge_asm::{
    Buffer, Expression, Label, Line, Listing, Output, Section, StackMapSummary, Target, Unwind,
};
use sedge_dag::debug::Outline;
use sedge_dag::module::{CodeModel, FunctionInfo};
use sedge_dag::runtime::SafepointKind;
use sedge_dag::{Error, Location, Result, Symbol};

use super::exceptions::{Distances, ExceptionTable};
use super::unwind::restate;
use super::{Anchors, Context, Encode, Input, TableEntry, block_label, safepoints};
use crate::debug::Outliner;
use crate::mir::{Anchor, Block, Inst, InstInfo, Opcode, Traits, UnwindRule};

/// What takes a target's instructions: bytes or text.
pub(super) trait Sink: Output {
    /// Whether an assembler is to read it.
    const IS_TEXT: bool = false;

    fn inst(
        &mut self,
        target: &(impl Encode + ?Sized),
        inst: &Inst,
        context: &Context<'_>,
    ) -> Result<()>;
}

impl Sink for Buffer {
    #[inline(always)]
    fn inst(
        &mut self,
        target: &(impl Encode + ?Sized),
        inst: &Inst,
        context: &Context<'_>,
    ) -> Result<()> {
        target.encode(inst, context, self)
    }
}

impl Sink for Listing<'_> {
    const IS_TEXT: bool = true;

    fn inst(
        &mut self,
        target: &(impl Encode + ?Sized),
        inst: &Inst,
        context: &Context<'_>,
    ) -> Result<()> {
        if context.module.trace.is_some() {
            writeln!(self, "{}{}", sedge_dag::trace::LOCATION_MARK, inst.location.0);
        }
        target.print(inst, context, self)
    }
}

/// Writes one function to `out`.
pub(super) struct Walk<'a, T: ?Sized, O> {
    context: Context<'a>,
    info: &'a FunctionInfo,
    target: &'a T,
    inst_infos: &'static [InstInfo],
    out: &'a mut O,
    exceptions: &'a mut ExceptionTable,
    /// The personality, if some call unwinds to a landing pad.
    personality: Option<Symbol>,
    /// The unwind rule in force, unless the function has no unwind table.
    rule: Option<UnwindRule>,
    /// The location of the last instruction that had one, and the line that was last noted.
    location: Location,
    line: Line,
    has_line: bool,
    outliner: Outliner,
    /// The index of each safepoint that was written, and the label that its record names.
    safepoints: Vec<(usize, Label)>,
}

impl<'a, T: Encode + ?Sized, O: Sink> Walk<'a, T, O> {
    pub fn new(
        Input { module, function, graph, mir }: Input<'a>,
        target: &'a T,
        anchors: &'a mut Anchors,
        exceptions: &'a mut ExceptionTable,
        out: &'a mut O,
    ) -> Result<Self> {
        let info = module.function(function).ok_or_else(|| Error::Internal("no body".into()))?;
        let personality = info.personality.filter(|_| !graph.landing_pads.is_empty());
        let is_described =
            info.needs_unwind_table || personality.is_some() || info.source.get().is_some();
        let (block, destination) = (Block::ENTRY, block_label(Block::ENTRY));
        Ok(Self {
            context: Context {
                module,
                function,
                graph,
                mir,
                block,
                destination,
                local_labels: Default::default(),
                anchors,
            },
            info,
            target,
            inst_infos: target.inst_infos(),
            out,
            exceptions,
            personality,
            rule: is_described.then_some(mir.unwind.bare),
            location: Location::default(),
            line: Line::default(),
            has_line: false,
            outliner: Outliner::default(),
            safepoints: Vec::new(),
        })
    }

    /// Writes the function, and says what it adds to the module's stack map. If it has a source,
    /// also sets its `outline`.
    pub fn run(mut self, outline: &mut Option<Box<Outline>>) -> Result<Option<StackMapSummary>> {
        let mir = self.context.mir;
        self.name_anchors();
        self.bind_lost_labels();
        let table = self.open();
        for (index, &block) in mir.layout.iter().enumerate() {
            self.block(block, mir.layout.get(index + 1).copied())?;
        }
        if mir.tracking.is_on {
            let (outliner, map) = (std::mem::take(&mut self.outliner), &self.context.graph.source);
            *outline = Some(outliner.finish(&mir.tracking, map, self.out).into());
        }
        if let Some((start, table)) = table {
            let end = self.out.label_here();
            self.close();
            // An assembler that leaves distances in code to the linker takes none as LEB128.
            let is_relocated = O::IS_TEXT && self.target.architecture().differences.is_some();
            let distances = if is_relocated { Distances::Words } else { Distances::Leb128 };
            self.exceptions.write(&self.context, [start, end], table, distances, self.out);
        } else {
            self.close();
        }
        self.jump_tables();
        safepoints::write(&self.context, self.target, &self.safepoints, self.out)?;
        Ok(safepoints::summary(mir, &self.safepoints))
    }

    fn name_anchors(&mut self) {
        let Context { mir, anchors, .. } = &mut self.context;
        for _ in mir.blocks.keys() {
            self.out.new_label();
        }
        for literal in &mir.literals {
            self.out.literal(&mir.literal_bytes[literal.range()]);
        }
        anchors.runtime.clear();
        anchors
            .runtime
            .extend(mir.runtime_names.iter().map(|name| self.out.named(name.as_bytes())));
        anchors.table_labels.clear();
        anchors.tables.clear();
    }

    /// Puts at the entry the labels of blocks that turned out to be unreachable.
    fn bind_lost_labels(&mut self) {
        if self.info.labels.is_empty() {
            return;
        }
        let mir = self.context.mir;
        let mut kept: Vec<Symbol> =
            mir.layout.iter().filter_map(|&block| mir.blocks[block].label.expand()).collect();
        kept.sort_unstable();
        for label in self.info.labels.iter().filter(|label| kept.binary_search(label).is_err()) {
            self.out.bind_symbol(label.as_u32());
        }
    }

    /// Starts the unwind and line tables. If there is to be an exception table, gives the labels of
    /// the function's start and of that table.
    fn open(&mut self) -> Option<(Label, Label)> {
        if let Some(source) = self.info.source.get() {
            self.line = Line { file: source.file, line: source.line, ..Line::default() };
            self.out.line(self.line);
        }
        self.rule?;
        self.out.unwind(Unwind::Start);
        let personality = self.personality?.as_u32();
        self.exceptions.clear();
        let (start, table) = (self.out.label_here(), self.out.new_label());
        let is_far = self.context.module.options.code_model == CodeModel::Large;
        self.out.unwind(Unwind::Handler { personality, table, is_far });
        Some((start, table))
    }

    fn close(&mut self) {
        if self.rule.is_some() {
            self.out.unwind(Unwind::End);
        }
    }

    fn block(&mut self, block: Block, next: Option<Block>) -> Result<()> {
        let mir = self.context.mir;
        let data = &mir.blocks[block];
        self.context.block = block;
        if data.align_log2 != 0 {
            self.out.align(data.align_log2);
        }
        self.out.bind(block_label(block));
        if let Some(label) = data.label.expand() {
            self.out.bind_symbol(label.as_u32());
        }
        self.put_in_force(mir.entry_rule(block));
        let Some((terminator, mut body)) = mir.block_insts(block).split_last() else {
            return Err(Error::Internal(format!("{block} has no terminator")));
        };
        if block == Block::ENTRY && (self.info.patchable_prefix | self.info.patchable_entry) != 0 {
            body = self.patchable_entry(body)?;
        }
        for inst in body {
            match inst.opcode {
                Opcode::UNDEF => {}
                Opcode::UNWIND => self.put_in_force(UnwindRule::from_inst(inst)),
                _ => {
                    if self.personality.is_some() && self.may_unwind(inst) {
                        self.exceptions.note_plain_call();
                    }
                    self.inst(inst)?;
                }
            }
        }
        self.terminator(terminator, next)
    }

    /// Leaves room for a patch at the start of the entry's `body`, and records where all such room
    /// starts. Gives the instructions that are still to be written.
    #[cold]
    fn patchable_entry(&mut self, body: &'a [Inst]) -> Result<&'a [Inst]> {
        // The mark that admits indirect calls must stay first.
        let (mark, rest) = body.split_at(usize::from(self.context.mir.has_entry_mark));
        mark.iter().try_for_each(|inst| self.inst(inst))?;
        let nop_size = self.target.architecture().nop.len();
        let site = match i64::from(self.info.patchable_prefix) * nop_size as i64 {
            0 => Expression::new(Target::Label(self.out.label_here()), 0),
            prefix => {
                let prologue = self.info.prologue.as_ref().map_or(0, |data| data.size as i64);
                Expression::new(Target::Label(block_label(Block::ENTRY)), -prefix - prologue)
            }
        };
        let mut nops = self.target.architecture().nop.repeat(self.info.patchable_entry.into());
        (self.target.architecture().fill_with_nops)(&mut nops);
        self.out.bytes(&nops);
        self.out.switch_to(Section::PatchSites);
        self.out.align(3);
        self.out.value(8, site);
        self.out.switch_to(Section::Main);
        Ok(rest)
    }

    /// A return address, or a label, must not lie past the function's end. A function that is
    /// nothing else runs on into the next, as llc's does.
    fn unreachable(&mut self, is_last: bool) -> Result<()> {
        let (mir, must_trap) = (self.context.mir, self.context.module.options.trap_unreachable);
        if !must_trap && mir.layout.len() == 1 && mir.block_insts(self.context.block).len() == 1 {
            self.out.bytes(self.target.architecture().nop);
        } else if must_trap || is_last {
            self.inst(&self.target.trap())?;
        }
        Ok(())
    }

    fn terminator(&mut self, inst: &Inst, next: Option<Block>) -> Result<()> {
        let traits = self.inst_infos[inst.opcode.index()].traits;
        let onward = match self.context.mir.edges_from(self.context.block) {
            _ if inst.opcode == Opcode::UNREACHABLE => return self.unreachable(next.is_none()),
            [only] if inst.opcode == Opcode::JUMP => only.target,
            [taken, other] if traits.contains(Traits::CONDITIONAL_BRANCH) => {
                let is_other_likelier = other.probability > taken.probability;
                if next == Some(taken.target) || next != Some(other.target) && is_other_likelier {
                    self.branch(&self.target.negate(inst), other.target)?;
                    taken.target
                } else {
                    self.branch(inst, taken.target)?;
                    other.target
                }
            }
            [normal, unwind] if traits.contains(Traits::CALL) && self.personality.is_some() => {
                self.invoke(inst, unwind.target)?;
                normal.target
            }
            [first, ..] if !traits.contains(Traits::INDIRECT_BRANCH) => {
                self.inst(inst)?;
                first.target
            }
            _ => return self.inst(inst),
        };
        if next == Some(onward) {
            return Ok(());
        }
        self.branch(&Inst { location: inst.location, ..Inst::new(Opcode::JUMP, 0, &[]) }, onward)
    }

    fn branch(&mut self, inst: &Inst, destination: Block) -> Result<()> {
        self.context.destination = block_label(destination);
        self.inst(inst)
    }

    fn invoke(&mut self, call: &Inst, landing_pad: Block) -> Result<()> {
        let start = self.out.label_here();
        self.inst(call)?;
        let end = self.out.label_here();
        self.exceptions.note_invoke(self.context.graph, [start, end], landing_pad)
    }

    /// Whether an exception may pass through `inst`, as it may through a call or inline assembly.
    fn may_unwind(&self, inst: &Inst) -> bool {
        inst.extra != 0 || self.inst_infos[inst.opcode.index()].traits.contains(Traits::CALL)
    }

    #[inline(always)]
    fn inst(&mut self, inst: &Inst) -> Result<()> {
        if inst.location != self.location && inst.location != Location::default() {
            return self.located_inst(inst);
        }
        self.bare_inst(inst)
    }

    #[inline(always)]
    fn bare_inst(&mut self, inst: &Inst) -> Result<()> {
        if let Anchor::JumpTable(block) = inst.anchor {
            self.name_table(block);
        }
        if let Some(index) = self.context.mir.safepoint_index(inst) {
            return self.safepoint(inst, index);
        }
        self.out.inst(self.target, inst, &self.context)
    }

    /// A record names the address to which a call returns, or else the start of what may be patched.
    #[inline(never)]
    fn safepoint(&mut self, inst: &Inst, index: usize) -> Result<()> {
        let kind = self.context.mir.runtime.safepoints[index].site.kind;
        let start = matches!(kind, SafepointKind::Patchpoint | SafepointKind::Marker)
            .then(|| self.out.label_here());
        self.out.inst(self.target, inst, &self.context)?;
        self.safepoints.push((index, start.unwrap_or_else(|| self.out.label_here())));
        Ok(())
    }

    #[cold]
    fn name_table(&mut self, block: Block) {
        let anchors = &mut *self.context.anchors;
        if anchors.table_labels[block].is_none() {
            let label = self.out.new_label();
            anchors.table_labels[block] = Some(label);
            anchors.tables.push((block, label));
        }
    }

    #[inline(never)]
    fn located_inst(&mut self, inst: &Inst) -> Result<()> {
        let tracking = &self.context.mir.tracking;
        if !tracking.is_on {
            return self.bare_inst(inst);
        }
        let place = self.outliner.visit(tracking, inst.location, self.out);
        self.location = inst.location;
        if place.line != 0 {
            let ends_prologue = !std::mem::replace(&mut self.has_line, true);
            let (file, column) = (place.file, place.column);
            let line = Line { file, line: place.line, column, ends_prologue: false };
            if std::mem::replace(&mut self.line, line) != line || ends_prologue {
                self.out.line(Line { ends_prologue, ..line });
            }
        }
        self.bare_inst(inst)?;
        self.outliner.leave(tracking, inst.location, self.out);
        Ok(())
    }

    #[inline(always)]
    fn put_in_force(&mut self, rule: UnwindRule) {
        if let Some(current) = &mut self.rule
            && *current != rule
        {
            restate(*current, rule, &self.context.mir.unwind, self.target, self.out);
            *current = rule;
        }
    }

    fn jump_tables(&mut self) {
        let Context { module, graph, mir, anchors, .. } = &self.context;
        for &(block, label) in &anchors.tables {
            let (size, base) = match self.target.jump_table_entry(&module.options) {
                TableEntry::Absolute(size) => (size, Target::None),
                TableEntry::Relative(size) => (size, Target::Label(label)),
            };
            self.out.switch_to(Section::JumpTables);
            self.out.align(size.ilog2() as u8);
            self.out.bind(label);
            let edges = mir.edges_from(block);
            for case in graph.cases(&graph[graph.terminator(block)]) {
                let destination = Target::Label(block_label(edges[case.edge as usize].target));
                self.out.value(size, Expression::difference(destination, base));
            }
        }
    }
}
