//! The registers of values, and the conversions that share their operand's register.

use sedge_codegen::mir::{Reg, RegClass};
use sedge_codegen::select::Moves;
use sedge_dag::{Flags, Graph, IntCondition, Op, Type, Value};

use super::{Selector, natural_width};

/// The class and the size of a register for values of type `ty`.
#[inline]
pub(super) fn home_of(ty: Type) -> (RegClass, u8) {
    match ty {
        _ if ty.is_int() => (RegClass::Int, natural_width(ty)),
        Type::F80 => (RegClass::Slot, 16),
        _ => (RegClass::Vector, natural_width(ty)),
    }
}

/// Whether every way to select `value` leaves only zeros above it in its register.
fn leaves_zeros_above(graph: &Graph, value: Value) -> bool {
    use Op::*;
    let node = &graph[value];
    match node.op {
        Const | Load => true,
        ZExt => node.ty != Type::I8,
        // The sign extension of a load shares its register, which may be extended further.
        SExt if graph[node.operand(0)].op == Load => false,
        And if graph.constant(node.operand(1)).is_some() => true,
        Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr | Rotl
        | Rotr | FunnelLeft | FunnelRight | Abs | Bswap | Ctpop | Ctlz | Cttz | SExt | Select
        | FToS => node.ty == Type::I32,
        _ => false,
    }
}

impl Selector<'_> {
    /// The register that holds `value`, for an instruction to read. The flags are left alone.
    #[inline]
    pub fn reg(&mut self, value: Value) -> Reg {
        self.cx.assigned(value).unwrap_or_else(|| self.first_reg(value))
    }

    /// The register that the node of `value` writes.
    #[inline(always)]
    pub fn result(&mut self, value: Value) -> Reg {
        self.cx.assigned(value).unwrap_or_else(|| self.new_result(value))
    }

    #[inline(never)]
    fn new_result(&mut self, value: Value) -> Reg {
        let reg = self.temporary(self.graph.ty(value));
        self.cx.assign(value, reg);
        reg
    }

    /// Whether the register of the integer `value` holds only zeros above it. Those above the low
    /// 32 bits last only if the register is widened.
    #[inline]
    pub(super) fn is_zero_extended(&mut self, value: Value) -> bool {
        let node = &self.graph[value];
        let is_frozen_load = node.op == Op::Freeze && self.graph[node.operand(0)].op == Op::Load;
        let source = if is_frozen_load { node.operand(0) } else { value };
        self.cx.is_zero_extended(source, leaves_zeros_above)
    }

    /// Whether `value` is surely dead after the node being selected.
    #[inline]
    pub(super) fn dies_here(&self, value: Value) -> bool {
        self.cx.assigned(value).is_none() && self.graph.home(value) == Some(self.cx.block())
    }

    fn first_reg(&mut self, value: Value) -> Reg {
        let (mut source, mut size) = (value, 0);
        while self.is_free_conversion(source) {
            if matches!(self.graph[source].op, Op::ZExt | Op::SExt) {
                size = size.max(natural_width(self.graph.ty(source)));
            }
            source = self.graph[source].operand(0);
        }
        let reg = match self.cx.assigned(source) {
            Some(reg) => reg,
            None if self.graph.home(source).is_none() => self.constant(source),
            None => self.result(source),
        };
        if source != value {
            self.cx.widen(reg, size);
            if self.cx.assigned(source).is_some() {
                self.cx.alias(value, reg);
            }
        }
        reg
    }

    /// Whether the register of the operand of `value` serves for `value` too.
    #[inline]
    fn is_free_conversion(&mut self, value: Value) -> bool {
        let node = &self.graph[value];
        match node.op {
            // A strict node gets code whether or not anything asks for it.
            _ if node.flags.contains(Flags::STRICT) => false,
            Op::Trunc | Op::AnyExt => node.ty.is_int(),
            Op::ZExt if node.ty == Type::I8 => true,
            Op::ZExt => node.ty.is_int() && self.is_zero_extended(node.operand(0)),
            Op::SExt => self.cx.signed_width(node.operand(0)) != 0,
            Op::Icmp => {
                node.int_condition() == IntCondition::Ne
                    && self.graph.constant(node.operand(1)) == Some(0)
                    && self.graph.facts(node.operand(0)).fits_unsigned(1)
            }
            Op::Freeze => self.graph[node.operand(0)].op != Op::Undef && node.ty != Type::F80,
            Op::Shuffle | Op::Extract => crate::vector::is_lowest_part(self.graph, node),
            Op::Manage => self.is_managed_constant(value),
            Op::Bitcast => home_of(node.ty) == home_of(self.graph.ty(node.operand(0))),
            _ => false,
        }
    }
}
