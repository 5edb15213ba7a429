//! Operators and conversions, each with its corners defined: the graph's own leave some open.

use sedge_dag::Op::*;
use sedge_dag::{self as dag, FloatCondition, IntCondition, Node, Value};

use super::Lowering;
use super::values::{Values, encode_float};
use crate::error::Result;
use crate::function::NodeId;
use crate::{BitField, Conversion, Failure, Op, Operator, Overflow, Rounding, Type};

/// How an operator is lowered.
enum Recipe {
    /// As the first operation on integers and the second on floats.
    Same(dag::Op, dag::Op),
    Shift(dag::Op),
    /// The first, which fails if the second says so.
    Checked(dag::Op, dag::Op),
    Predicate(dag::Op),
    Compare(IntCondition, FloatCondition),
    Division,
    Negation,
    Complement,
}

fn recipe(operator: Operator) -> Recipe {
    use {FloatCondition as F, IntCondition as I, Operator as O, Recipe::*};
    let (only, floats) = (|op| Same(op, op), |condition| Compare(I::Eq, condition));
    match operator {
        O::Add => Same(Add, FAdd),
        O::Sub => Same(Sub, FSub),
        O::Mul => Same(Mul, FMul),
        O::Abs => Same(Abs, FAbs),
        O::Min => Same(SMin, Minimum),
        O::Max => Same(SMax, Maximum),
        O::Neg => Negation,
        O::Not => Complement,
        O::Div
        | O::Rem
        | O::FloorDiv
        | O::FloorRem
        | O::UDiv
        | O::URem
        | O::DivTrap
        | O::FloorDivTrap => Division,
        O::AddTrap => Checked(Add, SAddOverflow),
        O::SubTrap => Checked(Sub, SSubOverflow),
        O::MulTrap => Checked(Mul, SMulOverflow),
        O::UAddTrap => Checked(Add, UAddOverflow),
        O::USubTrap => Checked(Sub, USubOverflow),
        O::UMulTrap => Checked(Mul, UMulOverflow),
        O::AddOverflows => Predicate(SAddOverflow),
        O::SubOverflows => Predicate(SSubOverflow),
        O::MulOverflows => Predicate(SMulOverflow),
        O::UAddOverflows => Predicate(UAddOverflow),
        O::USubOverflows => Predicate(USubOverflow),
        O::UMulOverflows => Predicate(UMulOverflow),
        O::MulHigh => only(SMulHigh),
        O::UMulHigh => only(UMulHigh),
        O::UMin => only(UMin),
        O::UMax => only(UMax),
        O::And => only(And),
        O::Or => only(Or),
        O::Xor => only(Xor),
        O::Shl => Shift(Shl),
        O::Shr => Shift(AShr),
        O::UShr => Shift(LShr),
        O::Rotl => only(Rotl),
        O::Rotr => only(Rotr),
        O::Popcount => only(Ctpop),
        O::LeadingZeros => only(Ctlz),
        O::TrailingZeros => only(Cttz),
        O::ByteSwap => only(Bswap),
        O::Sqrt => only(Sqrt),
        O::Floor => only(Floor),
        O::Ceil => only(Ceil),
        O::RoundToZero => only(FTrunc),
        O::Round => only(Round),
        O::RoundEven => only(RoundEven),
        O::CopySign => only(CopySign),
        O::Fma => only(Fma),
        O::Eq => Compare(I::Eq, F::Oeq),
        O::Ne => Compare(I::Ne, F::Une),
        O::Lt => Compare(I::Slt, F::Olt),
        O::Le => Compare(I::Sle, F::Ole),
        O::Gt => Compare(I::Sgt, F::Ogt),
        O::Ge => Compare(I::Sge, F::Oge),
        O::ULt => Compare(I::Ult, F::False),
        O::ULe => Compare(I::Ule, F::False),
        O::UGt => Compare(I::Ugt, F::False),
        O::UGe => Compare(I::Uge, F::False),
        O::Ordered => floats(F::Ord),
        O::Unordered => floats(F::Uno),
        O::LtOrGt => floats(F::One),
        O::EqOrUnordered => floats(F::Ueq),
        O::NotLt => floats(F::Uge),
        O::NotLe => floats(F::Ugt),
        O::NotGt => floats(F::Ule),
        O::NotGe => floats(F::Ult),
    }
}

impl Lowering<'_> {
    /// The value of `node`, if it computes one from plain numbers.
    pub(super) fn compute(&mut self, node: NodeId) -> Result<Option<Value>> {
        let (op, operands) = (self.function.op(node), self.function.children(node));
        let operand = |index: usize| self.operand(operands[index]);
        Ok(Some(match *op {
            Op::Compute(operator) => self.apply_operator(node, operator)?,
            Op::Convert(conversion, ty) => self.convert(node, conversion, ty)?,
            Op::ToInt(ty, rounding, overflow) => {
                self.to_integer(node, true, ty, rounding, overflow)?
            }
            Op::ToUInt(ty, rounding, overflow) => {
                self.to_integer(node, false, ty, rounding, overflow)?
            }
            Op::Offset => self.builder.binary(Add, operand(0), operand(1)),
            Op::Slice(field) => self.slice(operand(0), field, LShr),
            Op::SignedSlice(field) => self.slice(operand(0), field, AShr),
            Op::Deposit(field) => self.deposit(operand(0), operand(1), field),
            Op::Vector(_) => {
                let lanes: Values = (0..operands.len()).map(operand).collect();
                self.builder.build_vector(&lanes)
            }
            Op::Lane(lane) => self.builder.extract(operand(0), lane),
            Op::WithLane(lane) => self.builder.insert(operand(0), operand(1), lane),
            Op::Shuffle(ref lanes) => {
                let mask: Vec<i32> = lanes.iter().map(|&lane| lane as i32).collect();
                self.builder.shuffle(operand(0), operand(1), &mask)
            }
            Op::Sum => {
                let sum = Node::new(Reduce, self.type_of(node).lowered(), &[operand(0)]);
                self.builder.add(sum.with_detail(Add as u32))
            }
            _ => return Ok(None),
        }))
    }

    fn apply_operator(&mut self, node: NodeId, operator: Operator) -> Result<Value> {
        let (children, mut values) = (self.function.children(node), [Value::NONE; 3]);
        values.iter_mut().zip(children).for_each(|(value, &child)| *value = self.plain(child));
        let (operands, [x, y, _], result) = (&values[..children.len()], values, self.type_of(node));
        let (ty, b) = (self.builder.ty(x), &mut self.builder);
        let is_float = ty.element().is_float();
        Ok(match recipe(operator) {
            Recipe::Same(Bswap, _) if ty.element_bits() == 8 => x,
            Recipe::Same(ints, floats) => {
                b.add(Node::new(if is_float { floats } else { ints }, ty, operands))
            }
            Recipe::Negation if is_float => b.unary(FNeg, x),
            Recipe::Negation => b.negate(x),
            Recipe::Complement => b.not(x),
            Recipe::Shift(op) => {
                let amount = b.binary_const(And, y, i64::from(ty.element_bits()) - 1);
                b.binary(op, x, amount)
            }
            Recipe::Predicate(op) => b.predicate(op, operands),
            Recipe::Checked(op, test) => {
                // The result comes first, so that selection can give both one instruction.
                let (value, fails) = (b.binary(op, x, y), b.predicate(test, operands));
                self.fail_if(node, Failure::Overflow, fails, &[]).map(|()| value)?
            }
            Recipe::Compare(ints, floats) => {
                let holds = if is_float { b.fcmp(floats, x, y) } else { b.icmp(ints, x, y) };
                b.convert(SExt, result.lowered(), holds)
            }
            Recipe::Division if is_float => {
                b.binary(if operator == Operator::Div { FDiv } else { FRem }, x, y)
            }
            Recipe::Division => self.divide(node, operator, x, y)?,
        })
    }

    fn divide(&mut self, node: NodeId, operator: Operator, x: Value, y: Value) -> Result<Value> {
        use Operator as O;
        let is_zero = self.builder.icmp_const(IntCondition::Eq, y, 0);
        self.fail_if(node, Failure::Division, is_zero, &[])?;
        if matches!(operator, O::UDiv | O::URem) {
            return Ok(self.builder.binary(if operator == O::UDiv { UDiv } else { URem }, x, y));
        }
        let ty = self.builder.ty(x);
        let [zero, one] = [0, 1].map(|number| self.builder.int(ty, number));
        let is_minus_one = self.builder.icmp_const(IntCondition::Eq, y, -1);
        if matches!(operator, O::DivTrap | O::FloorDivTrap) {
            let is_least = self.builder.predicate(SSubOverflow, &[zero, x]);
            let fails = self.builder.binary(And, is_least, is_minus_one);
            self.fail_if(node, Failure::Overflow, fails, &[])?;
        }
        // The least number over -1 is beyond the graph, so both sides change their signs.
        let b = &mut self.builder;
        let negated = b.negate(x);
        let (x, y) = (b.select(is_minus_one, negated, x), b.select(is_minus_one, one, y));
        let (quotient, remainder) = (b.binary(SDiv, x, y), b.binary(SRem, x, y));
        if matches!(operator, O::Div | O::DivTrap | O::Rem) {
            return Ok(if operator == O::Rem { remainder } else { quotient });
        }
        let signs = b.binary(Xor, remainder, y);
        let (differ, is_inexact) =
            (b.icmp(IntCondition::Slt, signs, zero), b.icmp(IntCondition::Ne, remainder, zero));
        let was_rounded_up = b.binary(And, differ, is_inexact);
        let mask = b.convert(SExt, ty, was_rounded_up);
        let (value, correction) = if operator == O::FloorRem {
            (remainder, b.binary(And, mask, y))
        } else {
            (quotient, mask)
        };
        Ok(b.binary(Add, value, correction))
    }

    fn convert(&mut self, node: NodeId, conversion: Conversion, to: Type) -> Result<Value> {
        let operand = self.function.children(node)[0];
        if self.type_of(operand) == to {
            return Ok(self.operand(operand));
        }
        let (value, ty) = (self.plain(operand), to.lowered());
        let (from, b) = (self.builder.ty(value), &mut self.builder);
        let op = match conversion {
            Conversion::SignExtend => SExt,
            Conversion::ZeroExtend => ZExt,
            Conversion::Truncate => Trunc,
            Conversion::TruncateTrap | Conversion::UTruncateTrap => {
                let narrow = b.convert(Trunc, ty, value);
                let back = b.convert(
                    if conversion == Conversion::TruncateTrap { SExt } else { ZExt },
                    from,
                    narrow,
                );
                let fails = b.icmp(IntCondition::Ne, back, value);
                return self.fail_if(node, Failure::Conversion, fails, &[]).map(|()| narrow);
            }
            Conversion::Bitcast if to == Type::MANAGED => return Ok(b.manage(value)),
            Conversion::Bitcast => Bitcast,
            Conversion::Float if from.element().is_int() => SToF,
            Conversion::Float if from.bits() < ty.bits() => FExt,
            Conversion::Float => FNarrow,
            Conversion::UFloat => UToF,
            Conversion::Splat => Splat,
        };
        Ok(b.convert(op, ty, value))
    }

    #[expect(clippy::wrong_self_convention, reason = "it is the float that becomes an integer")]
    fn to_integer(
        &mut self,
        node: NodeId,
        is_signed: bool,
        to: Type,
        rounding: Rounding,
        overflow: Overflow,
    ) -> Result<Value> {
        let operand = self.function.children(node)[0];
        let value = match (rounding, self.operand(operand)) {
            (Rounding::Zero, value) => value,
            (Rounding::Down, value) => self.builder.unary(Floor, value),
            (Rounding::Up, value) => self.builder.unary(Ceil, value),
            (Rounding::Nearest, value) => self.builder.unary(RoundEven, value),
            (Rounding::Away, value) => self.builder.unary(Round, value),
        };
        if overflow == Overflow::Saturate {
            return Ok(self.builder.convert(
                if is_signed { FToSSat } else { FToUSat },
                to.lowered(),
                value,
            ));
        } else if overflow == Overflow::Trap {
            let fails = self.is_out_of_range(value, self.type_of(operand), is_signed, to);
            self.fail_if(node, Failure::Conversion, fails, &[])?;
        }
        let integer =
            self.builder.convert(if is_signed { FToS } else { FToU }, to.lowered(), value);
        Ok(if overflow == Overflow::Any { self.builder.unary(Freeze, integer) } else { integer })
    }

    /// Whether `value`, rounded toward zero, is no integer of type `to`.
    fn is_out_of_range(&mut self, value: Value, from: Type, is_signed: bool, to: Type) -> Value {
        let limit = 2f64.powi((to.bits() - u32::from(is_signed)) as i32);
        let least = if is_signed { -limit } else { 0.0 };
        // Where no float is one below the least integer, none is between the two either.
        let precision = if from == Type::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
        let (test, floor) = match !is_signed || to.bits() <= precision {
            true => (FloatCondition::Ule, least - 1.0),
            false => (FloatCondition::Ult, least),
        };
        let b = &mut self.builder;
        let [floor, limit] =
            [floor, limit].map(|bound| b.float(from.lowered(), encode_float(bound, from)));
        let (is_low, is_high) =
            (b.fcmp(test, value, floor), b.fcmp(FloatCondition::Oge, value, limit));
        b.binary(Or, is_low, is_high)
    }

    fn slice(&mut self, value: Value, BitField { low, width }: BitField, shift: dag::Op) -> Value {
        let unused = self.builder.ty(value).element_bits() - width;
        let top = self.builder.binary_const(Shl, value, (unused - low).into());
        self.builder.binary_const(shift, top, unused.into())
    }

    fn deposit(&mut self, value: Value, bits: Value, BitField { low, width }: BitField) -> Value {
        let (b, mask) = (&mut self.builder, u128::MAX >> (128 - width) << low);
        let [inside, outside] = [mask, !mask]
            .map(|mask| b.wide_int(b.ty(value), &[mask as u64, (mask >> 64) as u64], 0));
        let moved = b.binary_const(Shl, bits, low.into());
        let (kept, new) = (b.binary(And, value, outside), b.binary(And, moved, inside));
        b.binary(Or, kept, new)
    }
}
