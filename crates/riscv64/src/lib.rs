//! Sedge's RISC-V target: RV64GC, with Zba, Zbb, Zbs and Zicond where they are asked for.
//!
//! Each instruction is described once, in `table/`. [`sedge_codegen::risc`] makes the encoder, the
//! printer, the assembler and the frames from those rows and from what this file tells it.

pub mod architecture;
mod branch;
mod conventions;
mod expand;
mod features;
mod field;
mod layout;
mod legality;
mod number;
pub mod reg;
mod select;
mod syntax;

pub use features::Features;
use sedge_asm::parse::Cursor;
use sedge_asm::{Architecture, Branch, Buffer, Demands, Expression, Listing};
use sedge_codegen::abi::Platform;
use sedge_codegen::abi::convention::Rules;
use sedge_codegen::mir::{Inst, Reg, RegSet};
use sedge_codegen::risc::{self, Common, Isa, Sink, Table, Upper, Writer};
use sedge_dag::module::Options;
use sedge_dag::{Convention, IntCondition, Op, Type};
pub use table::op;

/// The code generated from `table/`.
mod table {
    use sedge_codegen::mir::{InstInfo, RegSet, Role, Traits};
    use sedge_codegen::risc::{Common, Form, Row, Table};

    use crate::field::Field::{self, *};
    use crate::{Features, layout};

    include!(concat!(env!("OUT_DIR"), "/table.rs"));
}

/// The target, with the features that a function may use.
#[derive(Clone, Debug)]
pub struct Riscv64 {
    pub features: Features,
    /// The registers that features such as `+reserve-x5` set aside.
    reserved: RegSet,
}

impl Riscv64 {
    /// The target for a processor's name and a list such as `+zba,-c`. A name that is empty or
    /// unknown stands for RV64GC.
    pub fn new(cpu: &str, features: &str) -> Self {
        Self {
            features: Features::of_processor(cpu).unwrap_or(Features::GC).changed_by(features),
            reserved: risc::reserved_registers::<Self>(features),
        }
    }

    /// Whether all of `features` may be used.
    #[inline]
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }
}

impl Isa for Riscv64 {
    type Field = field::Field;

    const TABLE: &'static Table<Self::Field> = &table::TABLE;
    const COMMON: Common = table::COMMON;
    const PLATFORM: &'static Platform = &conventions::PLATFORM;
    const ARCHITECTURE: &'static Architecture = &architecture::ARCHITECTURE;
    /// The one that `tail` overwrites anyway.
    const SCRATCH: Reg = reg::T1;
    const SIGN_EXTENDS_WORDS: bool = true;
    const REGISTER_BYTES: u8 = 8;
    const SMALLEST_FLOAT: u8 = 4;

    #[inline]
    fn features(&self) -> u32 {
        self.features.bits()
    }

    fn unavailable(&self) -> RegSet {
        if self.has(Features::F | Features::D) {
            self.reserved
        } else {
            self.reserved | reg::FLOATS
        }
    }

    #[inline]
    fn rules(&self, options: &Options, convention: Convention) -> Option<&'static Rules<'static>> {
        conventions::rules(self.float_abi(options), convention)
    }

    fn dwarf_number(reg: Reg) -> u16 {
        u16::from(reg::number(reg)) + if reg::FLOATS.contains(reg) { 32 } else { 0 }
    }

    fn register_named(name: &str) -> Option<Reg> {
        reg::by_name(name)
    }

    #[inline]
    fn upper(op: Op, ty: Type, [a, b]: [Upper; 2]) -> Upper {
        use Op::*;
        match op {
            And => a & b | (a | b) & Upper::ZEROS,
            Or | Xor | Select => a & b,
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | Rotl | Rotr
            | Ctlz | Cttz | Ctpop | FToS | FToU | Bitcast | AtomicRmw | CompareExchange
                if ty == Type::I32 =>
            {
                Upper::SIGNS
            }
            _ => Upper::empty(),
        }
    }

    #[inline]
    fn takes_offset(offset: i64, _: u8) -> bool {
        layout::I_TYPE.fits(offset)
    }

    fn low_offset(offset: i32, _: u8) -> i32 {
        number::low_part(offset.into()) as i32
    }

    fn expand<O: Sink>(out: &mut Writer<'_, Self, O>, inst: &Inst, value: Expression) -> bool {
        expand::expand(out, inst, value)
    }

    fn compare<O: Sink>(
        _: &mut Writer<'_, Self, O>,
        condition: IntCondition,
        a: Reg,
        b: Reg,
    ) -> Inst {
        branch::on(condition, a, b)
    }

    fn far_jump<O: Sink>(out: &mut Writer<'_, Self, O>, to: Expression) {
        out.relocated(Inst::new(op::TAIL, 8, &[]), risc::reach::PLAIN, to);
    }

    fn far_call<O: Sink>(out: &mut Writer<'_, Self, O>, address: i64) {
        expand::far_call(out, address);
    }

    #[inline]
    fn branch(&self, inst: &Inst, word: u32) -> Branch {
        branch::forms(inst, word, self.has(Features::C))
    }

    fn written_branch(_: &Inst, word: u32) -> Option<Branch> {
        branch::written(word)
    }

    fn directive(name: &str, cursor: &mut Cursor<'_>, _: &mut Buffer) -> sedge_asm::Result<bool> {
        // These choose extensions, short forms and relaxation, none of which changes what is meant.
        let is_known = matches!(name, ".option" | ".attribute" | ".variant_cc");
        if is_known {
            cursor.take_rest();
        }
        Ok(is_known)
    }

    fn print_features(&self, out: &mut Listing<'_>) {
        writeln!(out, "\t.option {}", if self.has(Features::C) { "rvc" } else { "norvc" });
        for name in self.features.names_beyond_baseline() {
            writeln!(out, "\t.option arch, +{name}");
        }
    }

    fn demands(&self, options: &Options) -> Demands {
        let elf_flags = u32::from(self.has(Features::C)) | (self.float_abi(options) as u32) << 1;
        Demands { elf_flags, features: self.features.bits() }
    }
}
