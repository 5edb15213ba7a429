//! Machine IR: a function as the target's instructions, on virtual and then physical registers.
//!
//! Blocks keep the graph's numbers, parameters and edges, and each ends in one terminator whose
//! targets are its edges: a conditional branch takes edge 0, and edge 1 otherwise. Which jumps
//! are needed is decided only by layout.
//!
//! Before allocation:
//! - A virtual register is a block parameter, a [constant](Function::new_constant), or written by
//!   instructions of one block, the first of which dominates its uses. Terminators write none.
//! - Physical registers appear where an instruction or a convention demands them, joined to
//!   virtual ones by copies. They live within one block; one that is read before it is written
//!   is live from the block's start (arguments, an invoke's results, a landing pad's values).
//! - Processor flags live within one block, and the allocator adds nothing that changes them.
//!
//! After allocation there are no virtual registers, parameters or edge arguments.

mod asm;
mod display;
mod inst;
mod occupancy;
mod registers;
mod safepoint;
mod unwind;

pub use asm::{AsmOperand, AsmOperandKind};
use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;
pub use inst::{Anchor, Extra, Inst, InstInfo, Opcode, Operand, Role, Traits};
pub use occupancy::{Holder, Occupancy};
pub use registers::{Reg, RegClass, RegSet};
pub use safepoint::{Reported, RuntimeData, Safepoint, Whereabouts};
use sedge_dag::Symbol;
pub use sedge_dag::{Block, Slot, SlotData, Span};
pub use unwind::{ReturnAddress, Unwind, UnwindRule};

/// A function's machine code. What it does not repeat (calls, landing pads, inline assembly, the
/// cases of jump tables, source locations) stays in the legalized graph.
#[derive(Debug, Default)]
pub struct Function {
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The instructions of all blocks, the blocks in any order.
    pub insts: Vec<Inst>,
    pub edges: Vec<Edge>,
    /// The parameters of blocks and the arguments of edges.
    pub reg_pool: Vec<Reg>,
    /// Indexed by [`Reg::virtual_index`].
    pub virtual_regs: Vec<VirtualReg>,
    /// See [`VirtualReg::constant`].
    pub constants: Vec<Inst>,
    /// See [`Inst::extra`].
    pub extras: Vec<Extra>,
    pub extra_operands: Vec<Operand>,
    /// The graph's slots, under the same numbers, and then those of selection and allocation.
    pub slots: PrimaryMap<Slot, SlotData>,
    /// The read-only data that [`Anchor::Literal`] names, in `literal_bytes`. Each is aligned to
    /// its size, a power of two.
    pub literals: Vec<Span>,
    pub literal_bytes: Vec<u8>,
    /// What [`Anchor::Runtime`] names: the graph's, under the same numbers, and then others.
    pub runtime_names: Vec<&'static str>,
    /// Registers that this function keeps from the allocator, such as a frame pointer.
    pub reserved: RegSet,
    /// Registers that the function must give back as it found them.
    pub callee_saved: RegSet,
    /// Vector registers of which callees preserve only a word, so that no wider value gets one.
    pub partly_preserved: RegSet,
    /// Whether some call may return twice, so that no two things may share a slot.
    pub returns_twice: bool,
    /// See [`Extra::asm_operands`].
    pub asm_operands: Vec<AsmOperand>,
    /// What selection found out about the frame.
    pub frame: crate::frame::Needs,
    /// The graph's lifetime markers, last first.
    pub lifetime_markers: Vec<crate::frame::LifetimeMarker>,
    pub runtime: RuntimeData,
    pub tracking: crate::debug::Tracking,
    /// Set by the frame pass.
    pub unwind: Unwind,
    /// Whether the first instruction is the mark that admits indirect calls; set by the frame pass.
    pub has_entry_mark: bool,
    /// The blocks in the order in which they are emitted; set by layout.
    pub layout: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    /// In [`Function::insts`]; the last is the terminator.
    pub insts: Span,
    /// In [`Function::reg_pool`].
    pub params: Span,
    /// In [`Function::edges`].
    pub edges: Span,
    /// How often the block runs for each run of the function.
    pub frequency: f32,
    /// Whether control arrives by unwinding or by a computed address, so that no code can be put
    /// on the edges that lead here.
    pub has_fixed_entry: bool,
    /// Whether the frame is set up where the block starts; set by the frame pass.
    pub has_frame: bool,
    /// The symbol that names the block's address.
    pub label: PackedOption<Symbol>,
    /// The block starts at a multiple of two to this power; set by layout.
    pub align_log2: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: Block,
    /// In [`Function::reg_pool`]: for each parameter a virtual register, or [`Reg::NONE`] if any
    /// value will do.
    pub arguments: Span,
    /// The share of its block's runs that leave by this edge.
    pub probability: f32,
}

impl Edge {
    /// The only edge of a block, after allocation.
    pub fn only(target: Block) -> Self {
        Self { target, arguments: Span::default(), probability: 1.0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct VirtualReg {
    pub class: RegClass,
    /// How many low bytes matter, a power of two: those that copies and spills must keep.
    pub size: u8,
    /// Whether it holds a pointer that safepoints must report, and may change.
    pub is_root: bool,
    /// For a constant, the index in [`Function::constants`] of the instruction that makes it.
    pub constant: Option<u32>,
}

impl Function {
    /// Empties the function, and keeps its memory.
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.insts.clear();
        self.edges.clear();
        self.reg_pool.clear();
        self.virtual_regs.clear();
        self.constants.clear();
        self.extras.clear();
        self.extra_operands.clear();
        self.slots.clear();
        self.literals.clear();
        self.literal_bytes.clear();
        self.runtime_names.clear();
        self.reserved = RegSet::EMPTY;
        self.callee_saved = RegSet::EMPTY;
        self.partly_preserved = RegSet::EMPTY;
        self.returns_twice = false;
        self.asm_operands.clear();
        self.lifetime_markers.clear();
        self.frame = Default::default();
        self.has_entry_mark = false;
        self.layout.clear();
        self.runtime.clear();
        self.tracking.clear();
    }

    #[inline]
    pub fn new_reg(&mut self, class: RegClass, size: u8) -> Reg {
        self.virtual_regs.push(VirtualReg { class, size, is_root: false, constant: None });
        Reg::new_virtual(self.virtual_regs.len() - 1)
    }

    /// A register that any instruction or edge may read, and none writes. The allocator puts
    /// `maker` wherever it needs the value, so that must write operand 0 and nothing else, leave
    /// the flags alone, and depend on no allocatable register and no memory that changes.
    #[inline]
    pub fn new_constant(&mut self, class: RegClass, size: u8, maker: Inst) -> Reg {
        let constant = Some(self.constants.len() as u32);
        self.constants.push(maker);
        self.virtual_regs.push(VirtualReg { class, size, is_root: false, constant });
        Reg::new_virtual(self.virtual_regs.len() - 1)
    }

    /// Whether `reg` is virtual, and no constant.
    #[inline]
    pub fn is_variable(&self, reg: Reg) -> bool {
        reg.is_virtual() && self.virtual_regs[reg.virtual_index()].constant.is_none()
    }

    /// Records further operands, and gives the number for [`Inst::extra`].
    pub fn new_extra(&mut self, extra: Extra) -> u32 {
        self.extras.push(extra);
        self.extras.len() as u32
    }

    #[inline]
    pub fn extra(&self, inst: &Inst) -> Option<&Extra> {
        self.extras.get((inst.extra as usize).wrapping_sub(1))
    }

    /// The physical registers that `inst`, whose row is `info`, writes.
    pub fn written_by(&self, inst: &Inst, info: &InstInfo) -> RegSet {
        let extra = self.extra(inst).copied().unwrap_or_default();
        let own = inst.regs.iter().copied().zip(info.roles);
        let further =
            self.extra_operands[extra.operands.range()].iter().map(|it| (it.reg, it.role));
        let results = own.chain(further).filter(|&(_, role)| role != Role::Use);
        results.fold(info.defs | extra.defs | extra.early_defs, |all, (reg, _)| {
            all | RegSet::if_physical(reg)
        })
    }

    /// Read-only data whose size is a power of two. The object writer merges equal ones.
    pub fn new_literal(&mut self, bytes: &[u8]) -> Anchor {
        self.literals.push(Span::push(&mut self.literal_bytes, bytes.iter().copied()));
        Anchor::Literal(self.literals.len() as u32 - 1)
    }

    /// Something in the C library or the compiler's runtime.
    pub fn runtime(&mut self, name: &'static str) -> Anchor {
        let names = &mut self.runtime_names;
        let index = names.iter().position(|known| *known == name).unwrap_or_else(|| {
            names.push(name);
            names.len() - 1
        });
        Anchor::Runtime(index as u32)
    }

    /// Replaces each instruction of `block` with those that `rewrite` appends to `insts` for it.
    pub fn rewrite_block(&mut self, block: Block, mut rewrite: impl FnMut(&mut Self, Inst)) {
        let start = self.insts.len() as u32;
        for index in self.blocks[block].insts.range() {
            let inst = self.insts[index];
            rewrite(self, inst);
        }
        self.blocks[block].insts = Span { start, end: self.insts.len() as u32 };
    }

    /// Makes a block of the instructions from `start` on, and a jump to `target`.
    pub fn new_edge_block(&mut self, start: u32, target: Block, frequency: f32) -> Block {
        self.insts.push(Inst::new(Opcode::JUMP, 0, &[]));
        self.blocks.push(BlockData {
            insts: Span { start, end: self.insts.len() as u32 },
            edges: Span::push(&mut self.edges, [Edge::only(target)]),
            frequency,
            ..BlockData::default()
        })
    }

    /// Whether control reaches `block` otherwise than by edges that may be sent elsewhere.
    #[inline]
    pub fn is_entered_from_outside(&self, block: Block) -> bool {
        let data = &self.blocks[block];
        block == Block::ENTRY || data.has_fixed_entry || data.label.is_some()
    }

    #[inline]
    pub fn block_insts(&self, block: Block) -> &[Inst] {
        &self.insts[self.blocks[block].insts.range()]
    }

    #[inline]
    pub fn edges_from(&self, block: Block) -> &[Edge] {
        &self.edges[self.blocks[block].edges.range()]
    }
}

/// What shared code needs to know of a target's instructions and registers.
pub trait Machine {
    /// The description of each opcode, starting with [`InstInfo::SHARED`].
    fn inst_infos(&self) -> &'static [InstInfo];

    /// The registers of a class that may be allocated, unless a function reserves them. Other
    /// things being equal, lower numbers are used first.
    fn allocatable(&self, class: RegClass) -> RegSet;

    fn register_name(&self, reg: Reg) -> &'static str;

    /// Hot loops start at a multiple of two to this power.
    fn loop_align_log2(&self) -> u8;

    /// `inst`, using the `size` bytes of `slot` in place of each operand whose bit is set in
    /// `operands`, if the target has such a form. It must read no more than the slot, and write all
    /// of it or none. Those operands become [`Reg::MEMORY`], and the others stay where they are
    /// or, if commutative, change places. For the class [`RegClass::Slot`] there must be a form.
    fn fold_slot(&self, inst: &Inst, operands: u8, slot: Slot, size: u8) -> Option<Inst>;
}
