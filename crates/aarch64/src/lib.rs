//! Sedge's AArch64 target, with NEON.
//!
//! Each instruction is described once, in `table/`. [`sedge_codegen::risc`] makes the encoder, the
//! printer, the assembler and the frames from those rows and from what this file tells it.

pub mod architecture;
mod branch;
mod conventions;
mod descriptor;
mod expand;
mod features;
mod field;
mod intrinsics;
mod layout;
mod legality;
mod number;
mod peephole;
pub mod reg;
mod select;
mod syntax;
mod variadic;
mod vector;

pub use features::Features;
use sedge_asm::parse::Cursor;
use sedge_asm::{Architecture, Branch, Buffer, Expression, Listing};
use sedge_codegen::abi::Platform;
use sedge_codegen::abi::convention::Rules;
use sedge_codegen::frame::Marks;
use sedge_codegen::mir::{Inst, Reg, RegSet};
use sedge_codegen::risc::{self, Common, Isa, Sink, Table, Upper, Writer};
use sedge_dag::module::Options;
use sedge_dag::{Convention, IntCondition, Op, Type};
pub use table::op;

/// The code generated from `table/`.
mod table {
    use sedge_codegen::mir::{InstInfo, RegSet, Role, Traits};
    use sedge_codegen::risc::{Common, Form, Row, Table};

    use crate::architecture::relocations;
    use crate::field::Addressing::*;
    use crate::field::Field::{self, *};
    use crate::{Features, layout, reg};

    include!(concat!(env!("OUT_DIR"), "/table.rs"));
}

/// The target, with the features that a function may use.
#[derive(Clone, Debug)]
pub struct Aarch64 {
    pub features: Features,
    /// The registers that features such as `+reserve-x18` set aside.
    reserved: RegSet,
}

impl Aarch64 {
    /// The target for a processor's name and a list such as `+lse,-neon`. A name that is empty or
    /// unknown stands for Armv8.0.
    pub fn new(cpu: &str, features: &str) -> Self {
        Self {
            features: Features::of_processor(cpu)
                .unwrap_or(Features::BASELINE)
                .changed_by(features),
            reserved: risc::reserved_registers::<Self>(features),
        }
    }

    /// Whether all of `features` may be used.
    #[inline]
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }
}

impl Isa for Aarch64 {
    type Field = field::Field;

    const TABLE: &'static Table<Self::Field> = &table::TABLE;
    const COMMON: Common = table::COMMON;
    const PLATFORM: &'static Platform = &conventions::PLATFORM;
    const ARCHITECTURE: &'static Architecture = &architecture::ARCHITECTURE;
    /// One of the two that a linker's veneers overwrite anyway.
    const SCRATCH: Reg = reg::X16;
    const SIGN_EXTENDS_WORDS: bool = false;
    const REGISTER_BYTES: u8 = 16;
    const SMALLEST_FLOAT: u8 = 2;
    const HAS_PAIRS: bool = true;

    #[inline]
    fn features(&self) -> u32 {
        self.features.bits()
    }

    fn unavailable(&self) -> RegSet {
        if self.has(Features::FP) { self.reserved } else { self.reserved | reg::VECTORS }
    }

    #[inline]
    fn rules(&self, _: &Options, convention: Convention) -> Option<&'static Rules<'static>> {
        conventions::rules(convention)
    }

    fn dwarf_number(reg: Reg) -> u16 {
        u16::from(reg.number()) + if reg::VECTORS.contains(reg) { 32 } else { 0 }
    }

    fn register_named(name: &str) -> Option<Reg> {
        reg::by_name(name)
    }

    #[inline]
    fn upper(op: Op, ty: Type, [a, b]: [Upper; 2]) -> Upper {
        use Op::*;
        match op {
            Add | Sub | Mul | UDiv | SDiv | And | Or | Xor | Shl | LShr | AShr | Rotl | Rotr
            | Ctlz | Cttz | Ctpop | Bswap | BitReverse | Select | FToS | FToU | FToSSat
            | FToUSat | Bitcast
                if ty == Type::I32 =>
            {
                Upper::ZEROS
            }
            Extract | AtomicRmw | CompareExchange => Upper::ZEROS,
            And => (a | b) & Upper::ZEROS,
            Or => a & b & Upper::ZEROS,
            _ => Upper::empty(),
        }
    }

    #[inline]
    fn takes_offset(offset: i64, size: u8) -> bool {
        let size = i64::from(size);
        layout::UNSCALED.fits(offset)
            || offset & (size - 1) == 0 && (0..size << 12).contains(&offset)
    }

    fn low_offset(offset: i32, size: u8) -> i32 {
        offset & if offset % i32::from(size) == 0 { 0xfff } else { 0xff }
    }

    fn stack_step(bytes: i64) -> i64 {
        if (0x1000..1 << 24).contains(&bytes.abs()) { bytes - bytes % 0x1000 } else { bytes }
    }

    fn paired(low: &Inst, high: &Inst) -> Option<Inst> {
        peephole::paired(low, high)
    }

    fn with_writeback(access: &Inst, bytes: i64, is_before: bool) -> Option<Inst> {
        peephole::with_writeback(access, bytes, is_before)
    }

    fn signing() -> Option<[Inst; 2]> {
        Some([op::SIGN, op::CHECK_SIGN].map(|opcode| Inst::new(opcode, 0, &[])))
    }

    fn marks() -> Option<Marks> {
        let [entry, jump] = [op::MARK_CALL, op::MARK_JUMP].map(|opcode| Inst::new(opcode, 0, &[]));
        Some(Marks { entry, jump, in_jump_tables: true })
    }

    fn expand<O: Sink>(out: &mut Writer<'_, Self, O>, inst: &Inst, value: Expression) -> bool {
        expand::expand(out, inst, value)
    }

    fn compare<O: Sink>(
        out: &mut Writer<'_, Self, O>,
        condition: IntCondition,
        a: Reg,
        b: Reg,
    ) -> Inst {
        out.op(op::SUBS, 8, &[Reg::NONE, a, b], 0);
        branch::on(branch::Condition::after_compare(condition))
    }

    fn far_call<O: Sink>(out: &mut Writer<'_, Self, O>, address: i64) {
        expand::far_call(out, address);
    }

    #[inline]
    fn branch(&self, inst: &Inst, word: u32) -> Branch {
        branch::forms(inst, word)
    }

    fn directive(name: &str, cursor: &mut Cursor<'_>, out: &mut Buffer) -> sedge_asm::Result<bool> {
        syntax::directive(name, cursor, out)
    }

    /// It allows all that the table has, since inline assembly may want that too.
    fn print_features(&self, out: &mut Listing<'_>) {
        let scalable = if self.has(Features::SVE) { "+sve2" } else { "" };
        writeln!(out, "\t.arch armv8.5-a+crc+crypto+fp16+dotprod+sha3{scalable}");
    }
}
