//! The last step: from laid-out machine IR to bytes or to text.
//!
//! One walk serves both. It decides which jumps are needed and writes all that is not an
//! instruction: labels, unwind rules, source lines, and the tables of jumps, exceptions and
//! safepoints. The target writes the instructions.

mod exceptions;
mod safepoints;
mod unwind;
mod walk;

use std::borrow::Cow;
use std::cell::Cell;

use cranelift_entity::{EntityRef, SecondaryMap};
use sedge_asm::{Architecture, Buffer, Code, Demands, Label, Listing, Target, Text};
use sedge_dag::debug::Outline;
use sedge_dag::module::Options;
use sedge_dag::{AsmDialect, Error, Graph, Module, Result, Symbol};

use self::exceptions::ExceptionTable;
use self::walk::Walk;
use crate::mir::{self, Anchor, Block, Inst, Machine, Reg};

/// How a target writes its instructions.
pub trait Encode: Machine {
    fn architecture(&self) -> &'static Architecture;

    /// Appends the bytes of `inst`. A `JUMP` or a conditional branch goes to
    /// [`Context::destination`]. It is never asked for `UNDEF`, `UNREACHABLE` or `UNWIND`.
    fn encode(&self, inst: &Inst, context: &Context<'_>, out: &mut Buffer) -> Result<()>;

    /// [`Encoder::encode`] for this target, so that no instruction costs a dynamic call.
    fn encode_function(&self, encoder: &mut Encoder, input: Input<'_>) -> Result<Code> {
        encoder.encode(input, self)
    }

    /// Appends `inst` as whole lines of assembly.
    fn print(&self, inst: &Inst, context: &Context<'_>, out: &mut Listing<'_>) -> Result<()>;

    /// Whether printing needs [`Context::distance`], as assemblers do not lengthen all branches.
    fn measures_branches(&self) -> bool {
        false
    }

    /// Appends the directives that let an assembler take the instructions of this processor.
    fn print_features(&self, _out: &mut Listing<'_>) {}

    /// What code for this processor makes its object ask for.
    fn demands(&self, _options: &Options) -> Demands {
        Demands::default()
    }

    /// Appends assembly that stands outside any function.
    fn assemble(&self, source: &[u8], out: &mut Buffer) -> Result<()>;

    /// The conditional branch that is taken exactly when `branch` is not.
    fn negate(&self, branch: &Inst) -> Inst;

    /// An instruction that stops the program.
    fn trap(&self) -> Inst;

    /// What selection expects to find in a jump table.
    fn jump_table_entry(&self, options: &Options) -> TableEntry;

    /// DWARF's number for a physical register.
    fn dwarf_register(&self, reg: Reg) -> u16;
}

/// The form of a jump table's entries, each of the given size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableEntry {
    /// The block's address.
    Absolute(u8),
    /// The distance from the start of the table to the block.
    Relative(u8),
}

/// A function that has been laid out.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub module: &'a Module,
    pub function: Symbol,
    /// The legalized graph.
    pub graph: &'a Graph,
    pub mir: &'a mir::Function,
}

/// What an instruction's operands refer to.
pub struct Context<'a> {
    pub module: &'a Module,
    pub function: Symbol,
    pub graph: &'a Graph,
    pub mir: &'a mir::Function,
    /// The block that the instruction stands in.
    pub block: Block,
    /// Where the jump or conditional branch being written goes.
    pub destination: Label,
    /// For the target's use: the latest labels of its jumps within a block.
    pub local_labels: [Cell<Option<Label>>; 2],
    anchors: &'a mut Anchors,
}

/// The output's names for what instructions are anchored to.
#[derive(Default)]
struct Anchors {
    runtime: Vec<Target>,
    table_labels: SecondaryMap<Block, Option<Label>>,
    /// The blocks whose jump tables have been referred to.
    tables: Vec<(Block, Label)>,
    /// For text, where each block would start and end in machine code, if the target asks for that.
    extents: SecondaryMap<Block, [u32; 2]>,
}

impl Context<'_> {
    /// The address that `anchor` stands for, once the frame is laid out.
    #[inline]
    pub fn target(&self, anchor: Anchor) -> Target {
        match anchor {
            Anchor::None | Anchor::Slot(_) | Anchor::IncomingArguments => Target::None,
            Anchor::Symbol(symbol) => Target::Symbol(symbol.as_u32()),
            Anchor::Runtime(index) => self.anchors.runtime[index as usize],
            Anchor::Literal(index) => Target::Literal(index),
            Anchor::Block(block) => Target::Label(block_label(block)),
            Anchor::JumpTable(block) => {
                self.anchors.table_labels[block].map_or(Target::None, Target::Label)
            }
        }
    }

    /// The most bytes that may lie between this block and the one that is the `destination`.
    pub fn distance(&self) -> u32 {
        let there = self.anchors.extents[Block::new(self.destination.index())][0];
        let [start, end] = self.anchors.extents[self.block];
        start.abs_diff(there).max(end.abs_diff(there))
    }

    /// The label of the block to which this block's edge number `edge` leads.
    pub fn successor(&self, edge: usize) -> Label {
        block_label(self.mir.edges_from(self.block)[edge].target)
    }

    /// The name by which assembly knows `symbol`, without quotes.
    pub fn symbol_name(&self, symbol: Symbol) -> Cow<'_, [u8]> {
        self.module.assembly_name(symbol)
    }
}

/// The first labels of a function are those of its blocks.
#[inline]
fn block_label(block: Block) -> Label {
    Label::new(block.index())
}

/// Writes functions, and keeps its memory from one to the next.
#[derive(Default)]
pub struct Encoder {
    buffer: Option<Buffer>,
    anchors: Anchors,
    exceptions: ExceptionTable,
    /// That of the function that was last written, if it has a source.
    pub outline: Option<Box<Outline>>,
}

impl Encoder {
    /// The machine code of a function.
    pub fn encode<T: Encode + ?Sized>(&mut self, input: Input<'_>, target: &T) -> Result<Code> {
        let out = self.buffer.get_or_insert_with(|| Buffer::new(target.architecture()));
        out.clear();
        out.forbids_includes = input.module.options.forbid_includes;
        let stack_map = Walk::new(input, target, &mut self.anchors, &mut self.exceptions, out)?
            .run(&mut self.outline)?;
        let mut code = out.finish().map_err(|error| Error::Invalid(error.0))?;
        code.stack_map = stack_map;
        Ok(code)
    }

    /// The assembly of a function, given the quoted name of each symbol.
    pub fn print<T: Encode + ?Sized>(
        &mut self,
        input: Input<'_>,
        target: &T,
        names: &[Box<[u8]>],
    ) -> Result<Text> {
        self.anchors.extents.clear();
        // Inline assembly that only the system's assembler knows leaves all branches short.
        if target.measures_branches()
            && let Ok(code) = self.encode(input, target)
        {
            let mut end = code.chunks[0].bytes.len() as u32;
            for &block in input.mir.layout.iter().rev() {
                let start = code.labels[block_label(block)].map_or(end, |place| place.offset);
                self.anchors.extents[block] = [start, std::mem::replace(&mut end, start)];
            }
        }
        let mut out = Listing::new(names, input.function.as_u32());
        target.print_features(&mut out);
        out.is_alternate = input.module.options.assembly_dialect == AsmDialect::Alternate;
        let stack_map =
            Walk::new(input, target, &mut self.anchors, &mut self.exceptions, &mut out)?
                .run(&mut self.outline)?;
        Ok(Text { stack_map, ..out.finish() })
    }
}

/// The machine code of the assembly that stands outside the functions of `module`.
pub fn assemble_module(module: &Module, target: &dyn Encode) -> Result<Code> {
    let mut out = Buffer::new(target.architecture());
    out.forbids_includes = module.options.forbid_includes;
    target.assemble(&module.assembly, &mut out)?;
    out.finish().map_err(|error| Error::Invalid(error.0))
}
