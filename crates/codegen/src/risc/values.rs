//! The registers of values: constants, and the conversions that share their operand's register.
//!
//! Every constant is one instruction, if only a pseudo-instruction, which the allocator places.

use sedge_dag::module::{CodeModel, Definition, Linkage};
use sedge_dag::{Flags, IntCondition, Node, Op, Type, Value};

use super::{Isa, Selects, Upper, held_number, reach};
use crate::mir::{Anchor, Inst, Opcode, Reg, RegClass};
use crate::select::{Address, Moves, Selector, anchor_of};

impl<'a, S: Selects<'a>> Values<'a> for S {}

/// Finding the registers of values.
pub trait Values<'a>: Selects<'a> {
    /// The register of `value`, which has none yet.
    fn first_reg(&mut self, value: Value) -> Reg {
        let mut source = value;
        while self.is_free_conversion(source) {
            source = self.graph[source].operand(0);
        }
        let reg = match self.assigned(source) {
            Some(reg) => reg,
            None if self.graph.home(source).is_none() => self.constant(source),
            None => self.result(source),
        };
        if source != value && self.assigned(source).is_some() {
            self.alias(value, reg);
        }
        reg
    }

    /// The register of `value`, or the zero register if that holds it.
    #[inline]
    fn reg_or_zero(&mut self, value: Value) -> Reg {
        if self.graph.constant(value) == Some(0) { Reg::NONE } else { self.reg(value) }
    }

    /// Whether the register of the operand of `value` serves for `value` too.
    #[inline]
    fn is_free_conversion(&self, value: Value) -> bool {
        let (graph, node) = (self.graph, &self.graph[value]);
        match node.op {
            // A strict node gets code whether or not anything asks for it.
            _ if node.flags.contains(Flags::STRICT) => false,
            Op::Trunc | Op::AnyExt => node.ty.is_int(),
            Op::ZExt if node.flags.contains(Flags::NON_NEGATIVE) => {
                node.ty.is_int() && !self.upper(node.operand(0)).is_empty()
            }
            Op::ZExt => node.ty.is_int() && self.upper(node.operand(0)).contains(Upper::ZEROS),
            Op::SExt => node.ty.is_int() && self.upper(node.operand(0)).contains(Upper::SIGNS),
            Op::Icmp => {
                node.int_condition() == IntCondition::Ne
                    && graph.constant(node.operand(1)) == Some(0)
                    && graph.facts(node.operand(0)).fits_unsigned(1)
                    && self.upper(node.operand(0)).contains(Upper::ZEROS)
            }
            Op::Freeze => graph[node.operand(0)].op != Op::Undef,
            Op::Manage => self.is_managed_constant(value),
            Op::Bitcast => node.ty.is_vector() && graph.ty(node.operand(0)).is_vector(),
            Op::Extract => node.ty.is_float() && graph.constant(node.operand(1)) == Some(0),
            _ => false,
        }
    }

    /// The register of the placeless `value`.
    fn constant(&mut self, value: Value) -> Reg {
        let node = self.graph[value];
        let reg = match (anchor_of(&node), self.maker(value)) {
            (Some(anchor), _) if node.bits() == 0 && node.op != Op::Slot => self.anchor_reg(anchor),
            (_, Some(maker)) => {
                let (class, size) = Self::home_of(node.ty);
                self.mir.new_constant(class, size, maker)
            }
            (anchor, None) => {
                let base = self.anchor_reg(anchor.expect("only a far address has no maker"));
                let (offset, sum) =
                    (self.number(node.bits() as i64), self.temporary(Type::ADDRESS));
                self.emit_plain(Self::Isa::COMMON.add, &[sum, base, offset]);
                return sum;
            }
        };
        self.alias(value, reg);
        reg
    }

    /// A constant register that holds `number`.
    fn number(&mut self, number: i64) -> Reg {
        let maker = Inst::new(Self::Isa::COMMON.number, 8, &[]).with_immediate(number);
        self.mir.new_constant(RegClass::Int, 8, maker)
    }

    /// The one instruction that makes `value` in operand 0, if it is placeless and there is one.
    #[inline]
    fn maker(&mut self, value: Value) -> Option<Inst> {
        let (node, number) = (self.graph[value], Inst::new(Self::Isa::COMMON.number, 8, &[]));
        Some(match node.op {
            _ if self.graph.home(value).is_some() => return None,
            Op::Const => number.with_immediate(held_number::<Self::Isa>(node.ty, node.bits())),
            Op::Undef if node.ty == Type::I1 => number,
            Op::Undef => Inst::new(Opcode::UNDEF, Self::home_of(node.ty).1, &[]),
            Op::Slot | Op::Symbol | Op::Runtime => self
                .address_taker(Reg::NONE, self.anchored(anchor_of(&node)?, small_offset(&node)?)),
            _ => self.float_maker(value),
        })
    }

    /// The load of a literal with these `bytes` into a vector register.
    fn literal_load(&mut self, bytes: &[u8]) -> Inst {
        let literal = self.mir.new_literal(bytes);
        Inst::new(Self::Isa::COMMON.load_float, bytes.len() as u8, &[]).with_anchor(literal)
    }

    /// Whether code reaches `anchor` by its distance, and not through the offset table.
    #[inline]
    fn is_near(&self, anchor: Anchor) -> bool {
        let is_near = self.module.options.code_model != CodeModel::Large;
        match anchor {
            Anchor::Symbol(symbol) => {
                let data = &self.module.symbols[symbol];
                // A weak symbol may turn out to be null, which is not near.
                let is_settled = match data.definition {
                    Definition::Elsewhere => data.linkage != Linkage::Weak,
                    Definition::Indirect { .. } => false,
                    _ => true,
                };
                is_near && is_settled && data.is_local && !data.is_far
            }
            Anchor::Runtime(_) => is_near && !self.module.options.position_independent,
            _ => true,
        }
    }

    /// The address `offset` bytes past `anchor`, for an `address` instruction to take.
    #[inline]
    fn anchored(&self, anchor: Anchor, offset: i32) -> Address {
        let relocation = if self.is_near(anchor) { 0 } else { reach::ENTRY };
        Address { relocation, ..Address::anchored(anchor).offset(offset) }
    }

    /// A register that holds the address of `anchor`.
    fn anchor_reg(&mut self, anchor: Anchor) -> Reg {
        let maker = self.address_taker(Reg::NONE, self.anchored(anchor, 0));
        self.anchor_constant(anchor, maker)
    }
}

/// The offset of a slot's or a symbol's node, if a displacement can hold it with room to spare.
#[inline]
pub(super) fn small_offset(node: &Node) -> Option<i32> {
    i32::try_from(node.bits() as i64).ok().filter(|offset| offset.unsigned_abs() < 1 << 30)
}
