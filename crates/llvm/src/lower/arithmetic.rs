//! Instructions that only compute: operators, conversions, comparisons, lanes and addresses.

use sedge_dag::{Flags, FloatCondition, IntCondition, Node, Op, Result, Type, Value};
use smallvec::SmallVec;

use super::function::Lowering;
use super::invalid;
use crate::ir::{self, BinaryOp, CastOp, FloatPredicate, InstId, IntPredicate, Step, TypeId};

/// A select is predictable if one arm is this many times likelier than the other.
const PREDICTABLE_ODDS: u64 = 99;

const FLAG_PAIRS: [(ir::Flags, Flags); 12] = [
    (ir::Flags::NO_SIGNED_WRAP, Flags::NSW),
    (ir::Flags::NO_UNSIGNED_WRAP, Flags::NUW),
    (ir::Flags::EXACT, Flags::EXACT),
    (ir::Flags::DISJOINT, Flags::DISJOINT),
    (ir::Flags::NON_NEGATIVE, Flags::NON_NEGATIVE),
    (ir::Flags::NO_NANS, Flags::NO_NANS),
    (ir::Flags::NO_INFINITIES, Flags::NO_INFINITIES),
    (ir::Flags::NO_SIGNED_ZEROS, Flags::NO_SIGNED_ZEROS),
    (ir::Flags::ALLOW_RECIPROCAL, Flags::RECIPROCAL),
    (ir::Flags::ALLOW_CONTRACT, Flags::CONTRACT),
    (ir::Flags::ALLOW_REASSOCIATION, Flags::REASSOCIATE),
    (ir::Flags::UNPREDICTABLE, Flags::UNPREDICTABLE),
];

/// The flags of the node for an instruction with these.
#[inline]
pub(super) fn node_flags(flags: ir::Flags) -> Flags {
    /// The answers for the flags of integer instructions, which are the lowest bits.
    const COMMON: [Flags; 128] = {
        let (mut table, mut bits) = ([Flags::empty(); 128], 0);
        while bits < table.len() {
            table[bits] = translate(ir::Flags::from_bits_retain(bits as u32));
            bits += 1;
        }
        table
    };
    COMMON.get(flags.bits() as usize).copied().unwrap_or_else(|| translate(flags))
}

const fn translate(flags: ir::Flags) -> Flags {
    let (mut result, mut index) = (Flags::empty(), 0);
    while index < FLAG_PAIRS.len() {
        if flags.contains(FLAG_PAIRS[index].0) {
            result = result.union(FLAG_PAIRS[index].1);
        }
        index += 1;
    }
    result
}

pub(super) fn int_condition(predicate: IntPredicate) -> IntCondition {
    match predicate {
        IntPredicate::Eq => IntCondition::Eq,
        IntPredicate::Ne => IntCondition::Ne,
        IntPredicate::Ugt => IntCondition::Ugt,
        IntPredicate::Uge => IntCondition::Uge,
        IntPredicate::Ult => IntCondition::Ult,
        IntPredicate::Ule => IntCondition::Ule,
        IntPredicate::Sgt => IntCondition::Sgt,
        IntPredicate::Sge => IntCondition::Sge,
        IntPredicate::Slt => IntCondition::Slt,
        IntPredicate::Sle => IntCondition::Sle,
    }
}

fn binary_op(op: BinaryOp) -> Op {
    match op {
        BinaryOp::Add => Op::Add,
        BinaryOp::Sub => Op::Sub,
        BinaryOp::Mul => Op::Mul,
        BinaryOp::UDiv => Op::UDiv,
        BinaryOp::SDiv => Op::SDiv,
        BinaryOp::URem => Op::URem,
        BinaryOp::SRem => Op::SRem,
        BinaryOp::Shl => Op::Shl,
        BinaryOp::LShr => Op::LShr,
        BinaryOp::AShr => Op::AShr,
        BinaryOp::And => Op::And,
        BinaryOp::Or => Op::Or,
        BinaryOp::Xor => Op::Xor,
        BinaryOp::FAdd => Op::FAdd,
        BinaryOp::FSub => Op::FSub,
        BinaryOp::FMul => Op::FMul,
        BinaryOp::FDiv => Op::FDiv,
        BinaryOp::FRem => Op::FRem,
    }
}

impl Lowering<'_> {
    /// `op` on up to three `operands`, giving the type of the first.
    #[inline(always)]
    pub fn apply(&mut self, op: Op, operands: &[Value], flags: Flags) -> Value {
        self.builder.add(Node::new(op, self.builder.ty(operands[0]), operands).with_flags(flags))
    }

    #[inline(always)]
    pub fn binary(
        &mut self,
        op: BinaryOp,
        lhs: ir::Value,
        rhs: ir::Value,
        flags: Flags,
    ) -> Result<Value> {
        let operands = [self.value(lhs)?, self.value(rhs)?];
        Ok(self.apply(binary_op(op), &operands, flags))
    }

    #[inline]
    pub fn cast(
        &mut self,
        op: CastOp,
        operand: ir::Value,
        to: TypeId,
        flags: Flags,
    ) -> Result<Value> {
        let (value, ty) = (self.value(operand)?, self.ty(to)?);
        let op = match op {
            CastOp::Trunc => Op::Trunc,
            CastOp::ZExt => Op::ZExt,
            CastOp::SExt => Op::SExt,
            CastOp::FpToUi => Op::FToU,
            CastOp::FpToSi => Op::FToS,
            CastOp::UiToFp => Op::UToF,
            CastOp::SiToFp => Op::SToF,
            CastOp::FpTrunc => Op::FNarrow,
            CastOp::FpExt => Op::FExt,
            CastOp::Bitcast => return Ok(self.builder.convert(Op::Bitcast, ty, value)),
            CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr => {
                // Sums of integers may lead from any object to any other.
                self.builder.graph.aliases.sums_stay_in_objects &=
                    op != CastOp::IntToPtr || self.builder.graph.is_literal(value);
                return Ok(self.builder.resize(Op::ZExt, ty, value));
            }
            CastOp::AddrSpaceCast => {
                return Ok(self.resize_pointer(value, self.type_of(operand), ty));
            }
        };
        Ok(self.builder.add(Node::new(op, ty, &[value]).with_flags(flags)))
    }

    #[inline]
    pub fn compare_ints(
        &mut self,
        predicate: IntPredicate,
        lhs: ir::Value,
        rhs: ir::Value,
    ) -> Result<Value> {
        let (lhs, rhs) = (self.value(lhs)?, self.value(rhs)?);
        Ok(self.builder.icmp(int_condition(predicate), lhs, rhs))
    }

    pub fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        lhs: ir::Value,
        rhs: ir::Value,
        flags: Flags,
    ) -> Result<Value> {
        let operands = [self.value(lhs)?, self.value(rhs)?];
        Ok(self.float_test(predicate, operands, flags))
    }

    pub fn float_test(
        &mut self,
        predicate: FloatPredicate,
        operands: [Value; 2],
        flags: Flags,
    ) -> Value {
        let condition = FloatCondition::from_code(predicate as u32);
        let ty = self.builder.ty(operands[0]).with_element(Type::I1);
        self.builder
            .add(Node::new(Op::Fcmp, ty, &operands).with_detail(condition as u32).with_flags(flags))
    }

    pub fn select(
        &mut self,
        inst: InstId,
        condition: ir::Value,
        if_true: ir::Value,
        if_false: ir::Value,
    ) -> Result<()> {
        let mut flags = node_flags(self.body[inst].flags);
        if let &[first, second] = self.weights(inst) {
            flags.set(
                Flags::PREDICTABLE,
                u64::from(first.max(second)) > PREDICTABLE_ODDS * u64::from(first.min(second)),
            );
        }
        let (condition, mut parts, others) =
            (self.value(condition)?, self.parts(if_true)?, self.parts(if_false)?);
        for (part, other) in parts.iter_mut().zip(others) {
            let node = Node::new(Op::Select, self.builder.ty(other), &[condition, *part, other]);
            *part = self.builder.add(node.with_flags(flags));
        }
        self.define(inst.into(), &parts);
        Ok(())
    }

    pub fn freeze(&mut self, inst: InstId, value: ir::Value) -> Result<()> {
        let mut parts = self.parts(value)?;
        parts.iter_mut().for_each(|part| *part = self.builder.unary(Op::Freeze, *part));
        self.define(inst.into(), &parts);
        Ok(())
    }

    /// An operand that counts something, as 64 bits.
    pub fn unsigned_word(&mut self, operand: ir::Value) -> Result<Value> {
        let value = self.value(operand)?;
        Ok(self.builder.resize(Op::ZExt, Type::I64, value))
    }

    pub fn extract_element(&mut self, vector: ir::Value, index: ir::Value) -> Result<Value> {
        let operands = [self.value(vector)?, self.unsigned_word(index)?];
        Ok(self.builder.add(Node::new(
            Op::Extract,
            self.builder.ty(operands[0]).element(),
            &operands,
        )))
    }

    pub fn insert_element(
        &mut self,
        vector: ir::Value,
        element: ir::Value,
        index: ir::Value,
    ) -> Result<Value> {
        let operands = [self.value(vector)?, self.value(element)?, self.unsigned_word(index)?];
        Ok(self.apply(Op::Insert, &operands, Flags::empty()))
    }

    pub fn shuffle(&mut self, first: ir::Value, second: ir::Value, mask: &[u32]) -> Result<Value> {
        let (first, second) = (self.value(first)?, self.value(second)?);
        if mask.len() > Type::MAX_LANES as usize {
            return Err(super::unsupported(format_args!("a vector of {} lanes", mask.len())));
        }
        let sources = 2 * self.builder.ty(first).lanes();
        let mask: SmallVec<[i32; 32]> =
            mask.iter().map(|&lane| if lane < sources { lane as i32 } else { -1 }).collect();
        Ok(self.builder.shuffle(first, second, &mask))
    }

    /// A `getelementptr`. The constant part of the offset is added last, where an address mode can
    /// take it; that keeps `nuw`, but not the signed promises about the partial sums.
    pub fn element_address(
        &mut self,
        source: TypeId,
        base: ir::Value,
        indices: &[ir::Value],
        flags: ir::Flags,
        result: TypeId,
    ) -> Result<Value> {
        let (module, body) = (self.source, self.body);
        let (ty, scale_flags) = (self.ty(result)?, node_flags(flags));
        let sum_flags = scale_flags & Flags::NUW;
        let mut address = self.value(base)?;
        address = self.broadcast(address, ty);
        let (mut offset, mut walk) = (0u64, module.types.walk(source));
        for &index in indices {
            match walk
                .step(|| body.splat_int(module, index))
                .ok_or_else(|| invalid("an index leads nowhere"))?
            {
                Step::Field { offset: field } => offset = offset.wrapping_add(field),
                Step::Element { stride: 0 } => {}
                Step::Element { stride } => {
                    if let Some(bits) = body.int(module, index) {
                        let count = self.ty(self.type_of(index))?.sign_extend(bits);
                        offset = offset.wrapping_add(stride.wrapping_mul(count as u64));
                        continue;
                    }
                    let index = self.value(index)?;
                    let index = self.builder.resize(
                        Op::SExt,
                        self.builder.ty(index).with_element(ty),
                        index,
                    );
                    let scaled = self.scale(index, stride, scale_flags);
                    let scaled = self.broadcast(scaled, ty);
                    address = self.apply(Op::Add, &[address, scaled], sum_flags);
                }
            }
        }
        if offset == 0 {
            return Ok(address);
        }
        let offset = self.builder.signed_int(ty, offset as i64);
        Ok(self.apply(Op::Add, &[address, offset], sum_flags))
    }

    /// `index * stride`.
    pub fn scale(&mut self, index: Value, stride: u64, flags: Flags) -> Value {
        let ty = self.builder.ty(index);
        let is_shift = stride.is_power_of_two() && stride.ilog2() + 1 < ty.element_bits();
        let (op, factor) = match stride {
            1 => return index,
            _ if is_shift => (Op::Shl, stride.ilog2().into()),
            _ => (Op::Mul, stride),
        };
        let factor = self.builder.int(ty, factor);
        self.apply(op, &[index, factor], flags)
    }

    /// `value` as a `ty`: itself, or a scalar repeated in every lane.
    #[inline(always)]
    pub fn broadcast(&mut self, value: Value, ty: Type) -> Value {
        if self.builder.ty(value) == ty { value } else { self.builder.splat(ty, value) }
    }
}
