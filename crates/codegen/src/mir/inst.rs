//! One machine instruction, in a form that fits every target, and the description of its opcode.

use sedge_dag::{Location, Slot, Span, Symbol};

use super::{Reg, RegSet};

/// An index of the target's [`InstInfo`]s. The first few mean the same on every target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    /// Copies the low `width` bytes of operand 1 to operand 0, of the same class; the rest of it
    /// may hold anything. After allocation, one of the two may be [`Reg::MEMORY`]: a spill or a
    /// reload of the slot that is the anchor.
    pub const COPY: Self = Self(0);
    /// Copies `width` bytes to the slot that is the anchor, from the slot numbered `immediate`,
    /// for the class [`RegClass::Slot`](super::RegClass::Slot).
    pub const COPY_SLOT: Self = Self(1);
    /// Gives operand 0 any value, with no code.
    pub const UNDEF: Self = Self(2);
    /// Takes the block's only edge.
    pub const JUMP: Self = Self(3);
    /// Ends a block that is never left, with no code.
    pub const UNREACHABLE: Self = Self(4);
    /// Puts an [`UnwindRule`](super::UnwindRule) in force, with no code.
    pub const UNWIND: Self = Self(5);
    /// Reads operand 0 wherever it is, with no code. The allocator removes it.
    pub const KEEP: Self = Self(6);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an address is counted from, besides its registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Anchor {
    #[default]
    None,
    /// A stack slot. Laying out the frame turns it into a base register and a displacement.
    Slot(Slot),
    /// The start of the stack arguments that this function received; resolved like a slot.
    IncomingArguments,
    Symbol(Symbol),
    /// An index of [`Function::runtime_names`](super::Function::runtime_names).
    Runtime(u32),
    /// An index of [`Function::literals`](super::Function::literals).
    Literal(u32),
    /// The jump table of the graph's `JumpTable` that ends this block.
    JumpTable(sedge_dag::Block),
    /// The start of a block that has a fixed entry.
    Block(sedge_dag::Block),
}

/// A machine instruction. It has at most one address: `anchor + base + index * scale +
/// displacement`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inst {
    pub opcode: Opcode,
    /// The size of the operation in bytes.
    pub width: u8,
    /// The target's code for a condition, if the instruction tests one.
    pub condition: u8,
    /// Up to four operands, results first, and then the address's base and index.
    pub regs: [Reg; 6],
    /// The base-two logarithm of the index's scale.
    pub scale: u8,
    /// The target's code for how the anchor is reached: directly, through a table, and so on.
    pub relocation: u8,
    /// The target's own bits, such as prefixes.
    pub modifiers: u16,
    pub displacement: i32,
    pub anchor: Anchor,
    pub immediate: i64,
    /// One more than an index of [`Function::extras`](super::Function::extras), or zero.
    pub extra: u32,
    pub location: Location,
}

impl Inst {
    /// The positions of the address's registers in `regs`.
    pub const BASE: usize = 4;
    pub const INDEX: usize = 5;

    #[inline]
    pub fn new(opcode: Opcode, width: u8, operands: &[Reg]) -> Self {
        let mut inst = Self { opcode, width, ..Self::default() };
        inst.regs[..operands.len()].copy_from_slice(operands);
        inst
    }

    #[inline]
    pub fn copy(width: u8, to: Reg, from: Reg) -> Self {
        Self::new(Opcode::COPY, width, &[to, from])
    }

    /// The registers among the operands and in the address, none of which may be virtual.
    #[inline]
    pub fn registers(&self) -> RegSet {
        self.regs.iter().fold(RegSet::EMPTY, |set, &reg| set | RegSet::if_present(reg))
    }

    #[inline]
    pub fn with_immediate(self, immediate: i64) -> Self {
        Self { immediate, ..self }
    }

    #[inline]
    pub fn with_anchor(self, anchor: Anchor) -> Self {
        Self { anchor, ..self }
    }
}

/// What an instruction does with an operand. Operands are read before any is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Use,
    Def,
    /// Written before the others are read, so it shares a register with none of them.
    EarlyDef,
    /// Written, and must be in the register of the next operand, a `Use`. The allocator sees to
    /// that; selection names two registers.
    TiedDef,
}

/// An operand beyond those in [`Inst::regs`].
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub reg: Reg,
    pub role: Role,
}

/// What a call, a return or inline assembly touches beyond its row in the table.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extra {
    pub uses: RegSet,
    /// Registers written, with a result or with garbage, after the operands are read. No virtual
    /// result is put in one.
    pub defs: RegSet,
    /// Registers written before the operands are read. No virtual operand is put in one.
    pub early_defs: RegSet,
    /// In [`Function::extra_operands`](super::Function::extra_operands).
    pub operands: Span,
    /// In [`Function::asm_operands`](super::Function::asm_operands).
    pub asm_operands: Span,
    /// The `detail` of the graph's node: an index of its calls or of its inline assembly.
    pub detail: u32,
    /// One more than an index of [`RuntimeData::safepoints`](super::RuntimeData), or zero.
    pub safepoint: u32,
}

bitflags::bitflags! {
    /// What shared passes may assume of an opcode.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// Operands 1 and 2 may change places.
        const COMMUTATIVE = 1;
        /// The code is better if operand 0 has the register of operand 1 (or 2, if commutative).
        const PREFERS_TIED = 1 << 1;
        const READS_FLAGS = 1 << 2;
        /// Changes some flag, or may.
        const WRITES_FLAGS = 1 << 3;
        const CALL = 1 << 4;
        /// A two-way terminator that tests `condition`, which the target can negate.
        const CONDITIONAL_BRANCH = 1 << 5;
        /// A terminator that jumps to a computed address.
        const INDIRECT_BRANCH = 1 << 6;
        /// Leaves the function, by a return or a tail call, so the epilogue comes before it.
        const EXIT = 1 << 7;
        /// Must appear once only, as it defines labels or is named by tables.
        const UNIQUE = 1 << 8;
        /// Has an effect beyond its register results and the flags; a memory operand that is
        /// written is always such an effect.
        const SIDE_EFFECT = 1 << 9;
        /// Stands for instructions that the frame pass makes.
        const DEFERRED = 1 << 15;
    }
}

/// The target-neutral columns of a row in the instruction table.
#[derive(Clone, Copy, Debug)]
pub struct InstInfo {
    pub name: &'static str,
    /// The role of each of [`Inst::regs`]; the address's registers are uses.
    pub roles: [Role; 6],
    pub traits: Traits,
    /// Physical registers that are always read.
    pub uses: RegSet,
    /// Physical registers that are always written, as [`Extra::defs`].
    pub defs: RegSet,
    /// The positions of the operands that are written, as a mask.
    pub results: u8,
    /// The position of the first [`Role::TiedDef`].
    pub tie: Option<u8>,
    /// Whether the instruction leaves the allocator a free hand: it is no call, has no fixed
    /// register, and has at most one result, a [`Role::Def`] that comes first and prefers nothing.
    pub is_unconstrained: bool,
}

impl InstInfo {
    /// The rows of the opcodes that all targets share, with which every table starts.
    pub const SHARED: [Self; 7] = [
        Self::shared("copy", Role::Def, Traits::empty()),
        Self::shared("copy_slot", Role::Use, Traits::SIDE_EFFECT.union(Traits::DEFERRED)),
        Self::shared("undef", Role::Def, Traits::empty()),
        Self::shared("jump", Role::Use, Traits::empty()),
        Self::shared("unreachable", Role::Use, Traits::empty()),
        Self::shared("unwind", Role::Use, Traits::SIDE_EFFECT),
        Self::shared("keep", Role::Use, Traits::SIDE_EFFECT),
    ];

    /// A row with these columns, and what follows from them.
    pub const fn new(
        name: &'static str,
        roles: [Role; 6],
        traits: Traits,
        uses: RegSet,
        defs: RegSet,
    ) -> Self {
        let (mut results, mut tie, mut position) = (0, None, roles.len());
        while position > 0 {
            position -= 1;
            results |= (!matches!(roles[position], Role::Use) as u8) << position;
            if matches!(roles[position], Role::TiedDef) {
                tie = Some(position as u8);
            }
        }
        let is_unconstrained = results <= 1
            && matches!(roles[0], Role::Use | Role::Def)
            && uses.union(defs).is_empty()
            && !traits.intersects(Traits::PREFERS_TIED.union(Traits::CALL));
        Self { name, roles, traits, uses, defs, results, tie, is_unconstrained }
    }

    const fn shared(name: &'static str, first: Role, traits: Traits) -> Self {
        let mut roles = [Role::Use; 6];
        roles[0] = first;
        Self::new(name, roles, traits, RegSet::EMPTY, RegSet::EMPTY)
    }
}
