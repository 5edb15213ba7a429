//! What load-and-store machines share: those with a link register, a register that is always zero,
//! and instructions that are words of 16 or 32 bits.
//!
//! Such a target describes its instructions in a [`Table`], and implements [`Isa`] and [`Selects`].
//! From those it gets its encoder, printer, assembler and frames, and selection for all but its own
//! computations. `docs/adding-a-target.md` walks through one.
//!
//! In an operand, [`Reg::NONE`] is the zero register. One integer register, the
//! [scratch](Isa::SCRATCH), is never allocated, so that any instruction may be expanded with it.

mod assembler;
mod calls;
mod encode;
mod frame;
mod moves;
mod select;
mod table;
mod upper;
mod values;
mod writer;

pub use assembler::Parsed;
pub use calls::{builtin_named, call_runtime};
use sedge_asm::parse::Cursor;
use sedge_asm::{Architecture, Branch, Buffer, Demands, Expression, Listing};
use sedge_dag::module::Options;
use sedge_dag::{Convention, IntCondition, Op, Type};
pub use select::{
    ACQUIRE, Operand, RELEASE, Rows, Selects, VOLATILE, is_always_legal, ordering_bits,
};
pub use table::{Common, Field, Form, Row, Table};
pub use upper::{Upper, held_number};
pub use values::Values;
pub use writer::{Sink, Writer, as_move};

use crate::abi::Platform;
use crate::abi::convention::Rules;
use crate::frame::Marks;
use crate::inline_asm::{Dialect, Spelling};
use crate::mir::{Inst, InstInfo, Machine, Reg, RegClass, RegSet, Slot};

/// The codes in `Inst::relocation` that shared code uses. A target's own follow them.
pub mod reach {
    /// The address itself, in whatever way the instruction takes one.
    pub const PLAIN: u8 = 1;
    /// The address, as the global offset table holds it.
    pub const ENTRY: u8 = 2;
}

/// An instruction set, with the features that one function may use.
pub trait Isa: Dialect + Spelling + Sized + 'static {
    type Field: Field;

    const TABLE: &'static Table<Self::Field>;
    const COMMON: Common;
    const PLATFORM: &'static Platform;
    const ARCHITECTURE: &'static Architecture;
    const SCRATCH: Reg;
    /// Whether it is natural to hold a 32-bit integer sign-extended, and not zero-extended.
    const SIGN_EXTENDS_WORDS: bool;
    /// The size of a vector register in bytes.
    const REGISTER_BYTES: u8;
    /// The fewest bytes that a load or store of such a register moves.
    const SMALLEST_FLOAT: u8;
    /// Whether [`Isa::paired`] ever gives anything.
    const HAS_PAIRS: bool = false;

    /// The bits that the `needs` of forms are tested against.
    fn features(&self) -> u32;

    /// The registers that the features keep from the allocator, or that do not exist.
    fn unavailable(&self) -> RegSet;

    /// What `convention` means, if the target has it.
    fn rules(&self, options: &Options, convention: Convention) -> Option<&'static Rules<'static>>;

    fn dwarf_number(reg: Reg) -> u16;

    /// The whole register of which assembly calls some part `name`.
    fn register_named(name: &str) -> Option<Reg>;

    /// What every way to select an `op` of the narrow `ty` leaves above the result, given what lies
    /// above its first two operands, or the two that a select chooses from.
    fn upper(op: Op, ty: Type, operands: [Upper; 2]) -> Upper;

    /// Whether a load or store of `size` bytes can add `offset` to its base.
    fn takes_offset(offset: i64, size: u8) -> bool;

    /// A part of `offset` that such an access can add, and that leaves a round number.
    fn low_offset(offset: i32, size: u8) -> i32;

    /// The part of `bytes` by which the stack pointer can move in one write.
    fn stack_step(bytes: i64) -> i64 {
        bytes
    }

    /// The one instruction that does both accesses, of which `high` lies just above `low`.
    fn paired(_low: &Inst, _high: &Inst) -> Option<Inst> {
        None
    }

    /// `access`, which adds nothing to its base, as one that also moves the base by `bytes`: before
    /// the access if `is_before`, and else after it.
    fn with_writeback(_access: &Inst, _bytes: i64, _is_before: bool) -> Option<Inst> {
        None
    }

    /// The instructions that sign the link register and that check it.
    fn signing() -> Option<[Inst; 2]> {
        None
    }

    /// What marks the targets of indirect branches.
    fn marks() -> Option<Marks> {
        None
    }

    /// Writes a pseudo-instruction, or one that fits no form, as others; and says whether it can.
    fn expand<O: Sink>(out: &mut Writer<'_, Self, O>, inst: &Inst, value: Expression) -> bool;

    /// Writes what a branch on the `condition` of two words needs before it, and gives the branch.
    fn compare<O: Sink>(
        out: &mut Writer<'_, Self, O>,
        condition: IntCondition,
        a: Reg,
        b: Reg,
    ) -> Inst;

    /// Writes a jump that reaches further than `goto`, if the target has one.
    fn far_jump<O: Sink>(out: &mut Writer<'_, Self, O>, to: Expression) {
        out.relocated(Inst::new(Self::COMMON.goto, 0, &[]), reach::PLAIN, to);
    }

    /// Writes the call of a patch point whose target is the number `address`.
    fn far_call<O: Sink>(out: &mut Writer<'_, Self, O>, address: i64);

    /// The conditional branch that is taken exactly when `branch` is not. Unless the target says
    /// otherwise, opposite conditions differ in their lowest bit.
    fn negate(branch: &Inst) -> Inst {
        Inst { condition: branch.condition ^ 1, ..*branch }
    }

    /// The forms of a jump or conditional branch, which is `word` when its distance is zero.
    fn branch(&self, inst: &Inst, word: u32) -> Branch;

    /// The same for a branch in users' assembly, unless that is to stay as it is written.
    fn written_branch(_inst: &Inst, _word: u32) -> Option<Branch> {
        None
    }

    /// Obeys a directive of the target's own, and says whether `name` is one.
    fn directive(name: &str, cursor: &mut Cursor<'_>, out: &mut Buffer) -> sedge_asm::Result<bool>;

    /// Appends the directives that let an assembler take the instructions of this processor.
    fn print_features(&self, out: &mut Listing<'_>);

    /// What code for this processor makes its object ask for.
    fn demands(&self, _options: &Options) -> Demands {
        Demands::default()
    }
}

/// The registers that a list of features sets aside, as `+reserve-x18` does.
pub fn reserved_registers<T: Isa>(features: &str) -> RegSet {
    let names = features.split(',').filter_map(|it| it.trim().strip_prefix("+reserve-"));
    names.filter_map(T::register_named).fold(RegSet::EMPTY, RegSet::with)
}

impl<T: Isa> Machine for T {
    fn inst_infos(&self) -> &'static [InstInfo] {
        T::TABLE.infos
    }

    fn allocatable(&self, class: RegClass) -> RegSet {
        match class {
            RegClass::Int => T::PLATFORM.ints - self.unavailable(),
            RegClass::Vector => T::PLATFORM.vectors - self.unavailable(),
            RegClass::Slot => RegSet::EMPTY,
        }
    }

    fn register_name(&self, reg: Reg) -> &'static str {
        (T::PLATFORM.name)(reg)
    }

    fn loop_align_log2(&self) -> u8 {
        0
    }

    fn fold_slot(&self, _: &Inst, _: u8, _: Slot, _: u8) -> Option<Inst> {
        None
    }
}
