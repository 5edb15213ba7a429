//! Integers of at most 64 bits: changing widths, and doing an operation in a wider type.

use sedge_dag::{Flags, IntCondition, Op, Type, Value};

use super::{Operation, Parts, Rebuild, Term};

impl Rebuild<'_> {
    /// The parts of the integer `a`, with the unused bits of the last filled by `extension`.
    pub fn extended_parts(&mut self, extension: Op, a: Term) -> Parts {
        let mut parts = self.parts(a);
        let last = parts.len() - 1;
        parts[last] = self.extend_in_place(extension, parts[last], a.ty.bits() - 64 * last as u32);
        parts
    }

    /// The lowest `bits` bits of `value`, extended to its own type.
    fn extend_in_place(&mut self, extension: Op, value: Value, bits: u32) -> Value {
        let (ty, narrow) = (self.builder.ty(value), Type::int(bits));
        if ty == narrow || extension == Op::AnyExt {
            value
        } else if extension == Op::ZExt {
            self.builder.binary_const(Op::And, value, narrow.mask() as i64)
        } else if bits > 1 && self.is_legal_type(narrow) {
            let low = self.builder.convert(Op::Trunc, narrow, value);
            self.builder.convert(Op::SExt, ty, low)
        } else {
            let wide = self.type_with(Op::AShr, ty);
            let unused = i64::from(wide.bits() - bits);
            let value = self.builder.convert(Op::AnyExt, wide, value);
            let raised = self.builder.binary_const(Op::Shl, value, unused);
            let lowered = self.builder.binary_const(Op::AShr, raised, unused);
            self.builder.convert(Op::Trunc, ty, lowered)
        }
    }

    pub(super) fn extend(&mut self, extension: Op, ty: Type, a: Term) -> Term {
        let layout = self.layout(ty);
        let mut parts = self.extended_parts(extension, a);
        parts[0] = self.builder.convert(extension, layout.part, parts[0]);
        if parts.len() < layout.count as usize {
            let fill = match extension {
                Op::SExt => self.builder.binary_const(Op::AShr, parts[parts.len() - 1], 63),
                _ => self.builder.zero(Type::I64),
            };
            parts.resize(layout.count as usize, fill);
        }
        self.assemble(ty, &parts)
    }

    pub(super) fn truncate(&mut self, ty: Type, flags: Flags, a: Term) -> Term {
        let lowest = self.part(a, 0);
        if ty == Type::I1 {
            let is_bit = a.is_legal() && flags.contains(Flags::NUW);
            let wide = self.type_with(Op::Icmp, self.builder.ty(lowest));
            let extension = if is_bit { Op::ZExt } else { Op::AnyExt };
            let lowest = self.builder.convert(extension, wide, lowest);
            let bit = if is_bit { lowest } else { self.builder.binary_const(Op::And, lowest, 1) };
            return Term::legal(ty, self.builder.icmp_const(IntCondition::Ne, bit, 0));
        }
        let layout = self.layout(ty);
        let mut parts = self.parts(a);
        parts.truncate(layout.count as usize);
        parts[0] = self.builder.convert(Op::Trunc, layout.part, lowest);
        self.assemble(ty, &parts)
    }

    /// Does an illegal integer `operation` whose operands have at most 64 bits.
    pub(super) fn expand_word(&mut self, operation: &Operation<'_>) -> Option<Term> {
        let (op, ty) = (operation.op, operation.operand_type());
        match (op, operation.operands) {
            (Op::Add | Op::Sub, &[a, b]) if ty == Type::I1 => Some(self.binary(Op::Xor, a, b)),
            (Op::Icmp, &[a, b]) if ty == Type::I1 && operation.int_condition().is_equality() => {
                let differ = self.binary(Op::Xor, a, b);
                let wants_equal = operation.int_condition() == IntCondition::Eq;
                Some(if wants_equal { self.not(differ) } else { differ })
            }
            (Op::Bswap, &[a]) if ty == Type::I16 && self.has(Op::Rotl, ty) => {
                Some(self.shift(Op::Rotl, a, 8))
            }
            _ => self
                .promotion_type(op, ty)
                .and_then(|wide| self.promote(operation, wide))
                .or_else(|| self.expand_lanewise(operation)),
        }
    }

    /// The narrowest type that has `op` and holds the legal `ty`.
    fn type_with(&self, op: Op, ty: Type) -> Type {
        if self.has(op, ty) { ty } else { self.promotion_type(op, ty).unwrap_or(ty) }
    }

    /// The wider type in which to do `op` on `ty`: the one that holds it, or one that has `op`.
    fn promotion_type(&self, op: Op, ty: Type) -> Option<Type> {
        if ty == Type::I1 || !self.is_legal_type(ty) {
            return Some(self.int_of_at_least(ty.bits().max(2)));
        }
        [Type::I32, Type::I64]
            .into_iter()
            .find(|&wide| wide.bits() > ty.bits() && self.has(op, wide))
    }

    /// Does `operation` on elements of the wider integer `wide`, if its low bits can be had so.
    pub fn promote(&mut self, operation: &Operation<'_>, wide: Type) -> Option<Term> {
        let (op, narrow) = (operation.op, operation.operand_type());
        let (wide, bits) = (narrow.with_element(wide), narrow.element_bits());
        let gap = wide.element_bits() - bits;
        let extension = operand_extension(operation)?;
        let mut operands = [self.convert(extension, wide, operation.operands[0]); 2];
        if let Some(&second) = operation.operands.get(1) {
            let is_amount = matches!(op, Op::Shl | Op::AShr);
            operands[1] = self.convert(if is_amount { Op::ZExt } else { extension }, wide, second);
        }
        let mut flags = operation.flags & (Flags::EXACT | Flags::NON_ZERO);
        if op == Op::Cttz && !flags.contains(Flags::NON_ZERO) {
            let stop = self.single_bit(wide, bits);
            operands[0] = self.binary(Op::Or, operands[0], stop);
            flags |= Flags::NON_ZERO;
        }
        let ty = if op == Op::Icmp { operation.ty } else { wide };
        let operands = &operands[..operation.operands.len()];
        let result = self.perform(&operation.on(ty, operands).with_flags(flags));
        let result = match op {
            Op::Ctlz => self.binary_const(Op::Sub, result, gap.into()),
            Op::Bswap | Op::BitReverse => self.shift(Op::LShr, result, gap),
            _ => result,
        };
        Some(self.convert(Op::Trunc, operation.ty, result))
    }
}

/// How the first operand must be widened for `operation` to be done in a wider type.
fn operand_extension(operation: &Operation<'_>) -> Option<Op> {
    Some(match operation.op {
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl => Op::AnyExt,
        Op::Cttz | Op::Bswap | Op::BitReverse => Op::AnyExt,
        Op::AShr | Op::SDiv | Op::SRem | Op::SMin | Op::SMax | Op::Abs => Op::SExt,
        Op::Icmp if operation.int_condition().is_signed() => Op::SExt,
        Op::LShr | Op::UDiv | Op::URem | Op::UMin | Op::UMax | Op::USubSat => Op::ZExt,
        Op::Icmp | Op::Ctpop | Op::Ctlz => Op::ZExt,
        _ => return None,
    })
}
