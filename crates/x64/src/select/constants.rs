//! Numbers and the addresses of symbols and slots, which have no place in the graph.
//!
//! What one instruction can make becomes a constant register, which the allocator places. Anything
//! else is made anew before each use. Neither changes the flags.

use sedge_codegen::mir::{Anchor, Inst, Opcode, Reg, RegClass};
use sedge_codegen::select::{Moves, anchor_of};
use sedge_dag::module::CodeModel;
use sedge_dag::{Node, Op, Type, Value};

use super::values::home_of;
use super::{Address, Operand, Selector, natural_width};
use crate::{Relocation, op};

/// The System V ABI keeps this much room beyond the symbols of the small code model, so that such
/// an offset from one still fits 32 bits.
const MAX_SYMBOL_OFFSET: i64 = 1 << 24;

/// How code finds the address of a symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// It lies within 2 GiB of the code.
    Near,
    /// It is in an entry of the offset table, which lies within 2 GiB of the code.
    Table,
    /// It is a 64-bit constant.
    Absolute,
    /// It lies at a 64-bit distance from the offset table.
    FarFromTable,
    /// It is in an entry at a 64-bit distance from the start of the offset table.
    FarTable,
}

impl Selector<'_> {
    /// `value` as an immediate, if it is an integer that fits 32 bits.
    #[inline]
    pub fn immediate(&self, value: Value) -> Option<i64> {
        let (bits, ty) = (self.graph.constant(value)?, self.graph.ty(value));
        let number = if ty == Type::I1 { bits as i64 } else { ty.sign_extend(bits) };
        i32::try_from(number).is_ok().then_some(number)
    }

    /// The address of read-only `bytes`, whose length is a power of two.
    pub fn literal(&mut self, bytes: &[u8]) -> Address {
        Address::anchored(self.cx.mir.new_literal(bytes))
    }

    /// The address of a literal that holds the `FloatConst` `node`.
    pub(super) fn float_literal(&mut self, node: &Node) -> Address {
        self.literal(&node.float_bits().to_le_bytes()[..natural_width(node.ty).into()])
    }

    /// A constant register that holds `number`.
    pub(super) fn number(&mut self, width: u8, number: i64) -> Reg {
        let maker = Inst::new(op::MOV_IMM, width, &[Reg::NONE]).with_immediate(number);
        self.cx.mir.new_constant(RegClass::Int, width, maker)
    }

    /// A constant register that holds the float whose encoding is `bits`, of the type of `like`.
    pub(super) fn float_with_bits(&mut self, like: Value, bits: i128) -> Reg {
        let ty = self.graph.ty(like);
        let maker = self.float_maker(&Node::float(ty, bits as u128));
        self.cx.mir.new_constant(RegClass::Vector, natural_width(ty), maker)
    }

    fn float_maker(&mut self, node: &Node) -> Inst {
        if node.float_bits() == 0 {
            return Inst::new(op::ZERO_VECTOR, 16, &[Reg::NONE]);
        }
        let width = natural_width(node.ty);
        let load = if width == 16 { op::MOVAPS } else { op::MOVS_LOAD };
        self.float_literal(node).apply(from_memory(self.target.pick(load), width))
    }

    /// The register of the placeless `value`, which has none yet.
    pub(super) fn constant(&mut self, value: Value) -> Reg {
        let node = &self.graph[value];
        let (class, size) = home_of(node.ty);
        let reg = if let Some(anchor) = anchor_of(node)
            && node.bits() == 0
            && node.op != Op::Slot
        {
            self.anchor_reg(anchor)
        } else if let Some(maker) = self.maker(node) {
            self.cx.mir.new_constant(class, size, maker)
        } else if let Some(anchor) = anchor_of(node) {
            self.offset_address(anchor, node.bits() as i64)
        } else if node.ty == Type::F80 {
            self.x87_constant(value)
        } else {
            crate::vector::constant(self, value)
        };
        if self.cx.mir.virtual_regs[reg.virtual_index()].constant.is_some() {
            self.cx.alias(value, reg);
        }
        reg
    }

    /// The one instruction that makes `node` in operand 0, if it is placeless and there is one.
    #[inline]
    pub(super) fn maker(&mut self, node: &Node) -> Option<Inst> {
        if !node.op.is_placeless() || node.ty == Type::F80 {
            return None;
        }
        let width = natural_width(node.ty);
        let plain = |opcode, width| Inst::new(opcode, width, &[Reg::NONE]);
        Some(match node.op {
            Op::Const => plain(op::MOV_IMM, width).with_immediate(node.bits() as i64),
            Op::Undef if node.ty == Type::I1 => plain(op::MOV_IMM, width),
            Op::Undef => plain(Opcode::UNDEF, width),
            Op::FloatConst => self.float_maker(node),
            _ => return self.address_maker(anchor_of(node)?, node.bits() as i64),
        })
    }

    #[inline]
    pub(super) fn reach(&self, anchor: Anchor) -> Reach {
        let options = &self.cx.module.options;
        let (is_local, is_far) = match anchor {
            Anchor::Symbol(symbol) => {
                let data = &self.cx.module.symbols[symbol];
                (data.is_local, data.is_far)
            }
            Anchor::Runtime(_) => (!options.position_independent, false),
            _ => return Reach::Near,
        };
        let is_large = options.code_model == CodeModel::Large;
        match (is_local, is_far || is_large, options.position_independent) {
            (true, false, _) => Reach::Near,
            (_, true, false) => Reach::Absolute,
            (true, true, true) => Reach::FarFromTable,
            (false, ..) if is_large => Reach::FarTable,
            (false, ..) => Reach::Table,
        }
    }

    /// Whether the addresses of near things fit a sign-extended 32-bit displacement.
    #[inline]
    pub(super) fn has_absolute_addresses(&self) -> bool {
        let options = &self.cx.module.options;
        !options.position_independent && options.code_model != CodeModel::Large
    }

    /// The address `offset` bytes past `anchor`, if it needs no register.
    #[inline]
    pub(super) fn near_address(&self, anchor: Anchor, offset: i64) -> Option<Address> {
        let limit = match anchor {
            Anchor::Slot(_) => i64::from(i32::MAX / 2),
            _ => MAX_SYMBOL_OFFSET,
        };
        let is_top = self.cx.module.options.code_model == CodeModel::Kernel;
        let lowest = if is_top { 0 } else { -limit };
        ((lowest..limit).contains(&offset) && self.reach(anchor) == Reach::Near)
            .then(|| Address::anchored(anchor).offset(offset as i32))
    }

    fn address_maker(&self, anchor: Anchor, offset: i64) -> Option<Inst> {
        let as_immediate = |width| Inst::new(op::MOV_ADDRESS, width, &[Reg::NONE]);
        if let Some(address) = self.near_address(anchor, offset) {
            let is_low = self.has_absolute_addresses()
                && self.cx.module.options.code_model != CodeModel::Kernel
                && !matches!(anchor, Anchor::Slot(_))
                && offset >= 0;
            return Some(address.apply(if is_low {
                as_immediate(4)
            } else {
                from_memory(op::LEA, 8)
            }));
        }
        match self.reach(anchor) {
            _ if offset != 0 => None,
            Reach::Table => Some(Inst {
                relocation: Relocation::GotPcRel as u8,
                ..from_memory(op::LOAD, 8).with_anchor(anchor)
            }),
            Reach::Absolute => Some(as_immediate(8).with_anchor(anchor)),
            _ => None,
        }
    }

    /// A register that holds the address of `anchor`.
    pub fn anchor_reg(&mut self, anchor: Anchor) -> Reg {
        match self.address_maker(anchor, 0) {
            Some(maker) => self.cx.anchor_constant(anchor, maker),
            None => self.far_address(anchor),
        }
    }

    fn offset_address(&mut self, anchor: Anchor, offset: i64) -> Reg {
        let base = Address::at(self.anchor_reg(anchor));
        let address = match i32::try_from(offset) {
            Ok(offset) => base.offset(offset),
            Err(_) => base.indexed(self.number(8, offset), 1),
        };
        self.emit_nested(op::LEA, 8, &[Operand::Memory(address)])
    }

    fn far_address(&mut self, anchor: Anchor) -> Reg {
        let (relocation, opcode) = match self.reach(anchor) {
            Reach::FarTable => (Relocation::Got, op::LOAD),
            _ => (Relocation::GotOff, op::LEA),
        };
        let distance = self.temporary(Type::ADDRESS);
        let inst = Inst::new(op::MOV_ADDRESS, 8, &[distance]).with_anchor(anchor);
        self.emit(Inst { relocation: relocation as u8, ..inst });
        let address = Address::at(self.offset_table()).indexed(distance, 1);
        self.emit_nested(opcode, 8, &[Operand::Memory(address)])
    }

    /// The register that holds the address of the global offset table.
    pub fn offset_table(&mut self) -> Reg {
        *self.offset_table.get_or_insert_with(|| self.cx.mir.new_reg(RegClass::Int, 8))
    }

    /// Writes that register, if anything asked for it. The entry block is the last to be selected.
    pub(super) fn define_offset_table(&mut self) {
        if let Some(table) = self.offset_table {
            let scratch = self.temporary(Type::ADDRESS);
            self.emit(Inst::new(op::GOT_BASE, 8, &[table, scratch]));
        }
    }
}

/// An instruction whose result and address are yet to be filled in.
fn from_memory(opcode: Opcode, width: u8) -> Inst {
    Inst::new(opcode, width, &[Reg::NONE, Reg::MEMORY])
}
