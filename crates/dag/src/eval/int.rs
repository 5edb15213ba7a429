//! Integer operations, as exact arithmetic whose result then wraps to the width.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Rem, Shl, Shr, Sub};

use num_bigint::BigInt;

use super::Failure;
use crate::{Flags, Node, Op, Type};

/// Signed numbers with twice the bits of the operands, at least.
pub(super) trait Number:
    Clone
    + Ord
    + From<u32>
    + TryInto<u32>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// The product, whose bits are right even if it is too large to keep its sign.
    fn times(self, other: Self) -> Self;
    fn bit(&self, index: u32) -> bool;
}

impl Number for i128 {
    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }

    fn bit(&self, index: u32) -> bool {
        self >> index & 1 != 0
    }
}

impl Number for BigInt {
    fn times(self, other: Self) -> Self {
        self * other
    }

    fn bit(&self, index: u32) -> bool {
        BigInt::bit(self, index.into())
    }
}

/// The integers of some number of bits.
#[derive(Clone, Copy)]
struct Width(u32);

impl Width {
    fn mask<N: Number>(self) -> N {
        (N::from(1) << self.0) - N::from(1)
    }

    fn unsigned<N: Number>(self, number: &N) -> N {
        number.clone() & self.mask()
    }

    fn signed<N: Number>(self, number: &N) -> N {
        let sign = N::from(1) << (self.0 - 1);
        (self.unsigned(number) ^ sign.clone()) - sign
    }
}

/// One lane of `node`. Operands and result are unsigned; missing operands are zero.
pub(super) fn evaluate<N: Number>(
    node: &Node,
    operand_type: Type,
    operands: [N; 3],
) -> Result<N, Failure> {
    let width = Width(operand_type.element_bits());
    let result = exact(node, width, operands)?;
    Ok(Width(node.ty.element_bits()).unsigned(&result))
}

fn exact<N: Number>(node: &Node, width: Width, [a, b, c]: [N; 3]) -> Result<N, Failure> {
    let (signed_a, signed_b) = (width.signed(&a), width.signed(&b));
    let zero = || N::from(0);
    // All ones, so that a comparison whose lanes are wider than one bit gives a mask.
    let truth = |holds: bool| zero() - N::from(holds.into());
    let promise = |flag: Flags, is_kept: bool| {
        if is_kept || !node.flags.contains(flag) { Ok(()) } else { Err(Failure::Poison) }
    };
    let result_width = Width(node.ty.element_bits());
    let wrapping = |unsigned: N, signed: N| {
        promise(Flags::NUW, result_width.unsigned(&unsigned) == unsigned)?;
        promise(Flags::NSW, result_width.signed(&signed) == signed)?;
        Ok(unsigned)
    };
    let wraps_unsigned = |number: N| truth(width.unsigned(&number) != number);
    let wraps_signed = |number: N| truth(width.signed(&number) != number);
    let saturate_signed = |number: N| {
        let max: N = width.mask::<N>() >> 1;
        number.clamp(zero() - max.clone() - N::from(1), max)
    };
    Ok(match node.op {
        Op::Add => wrapping(a + b, signed_a + signed_b)?,
        Op::Sub => wrapping(a - b, signed_a - signed_b)?,
        Op::Mul => wrapping(a.times(b), signed_a.times(signed_b))?,
        Op::UMulHigh => a.times(b) >> width.0,
        Op::UAverage => (a + b + N::from(1)) >> 1,
        Op::SMulHigh => signed_a.times(signed_b) >> width.0,
        Op::UDiv | Op::URem | Op::SDiv | Op::SRem => {
            let is_signed = matches!(node.op, Op::SDiv | Op::SRem);
            let (a, b) = if is_signed { (signed_a, signed_b) } else { (a, b) };
            if b == zero() {
                return Err(Failure::Undefined);
            }
            let (quotient, remainder) = (a.clone() / b.clone(), a % b);
            if is_signed && width.signed(&quotient) != quotient {
                return Err(Failure::Undefined);
            }
            if matches!(node.op, Op::URem | Op::SRem) {
                return Ok(remainder);
            }
            promise(Flags::EXACT, remainder == zero())?;
            quotient
        }
        Op::And => a & b,
        Op::Or => {
            promise(Flags::DISJOINT, a.clone() & b.clone() == zero())?;
            a | b
        }
        Op::Xor => a ^ b,
        Op::Shl | Op::LShr | Op::AShr => {
            let amount = b.try_into().ok().filter(|&bits| bits < width.0).ok_or(Failure::Poison)?;
            if node.op == Op::Shl {
                return wrapping(a << amount, signed_a << amount);
            }
            promise(Flags::EXACT, Width(amount).unsigned(&a) == zero())?;
            (if node.op == Op::LShr { a } else { signed_a }) >> amount
        }
        Op::Rotl | Op::Rotr => funnel(node.op == Op::Rotl, width, a.clone(), a, b),
        Op::FunnelLeft | Op::FunnelRight => funnel(node.op == Op::FunnelLeft, width, a, b, c),
        Op::SMin => signed_a.min(signed_b),
        Op::SMax => signed_a.max(signed_b),
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::Abs => {
            let magnitude = signed_a.clone().max(zero() - signed_a);
            promise(Flags::NSW, width.signed(&magnitude) == magnitude)?;
            magnitude
        }
        Op::Ctpop | Op::Bswap | Op::BitReverse => bit_by_bit(node.op, width, &a),
        Op::Ctlz | Op::Cttz => {
            promise(Flags::NON_ZERO, a != zero())?;
            bit_by_bit(node.op, width, &a)
        }
        Op::UAddSat => (a + b).min(width.mask()),
        Op::USubSat => (a - b).max(zero()),
        Op::SAddSat => saturate_signed(signed_a + signed_b),
        Op::SSubSat => saturate_signed(signed_a - signed_b),
        Op::UAddOverflow | Op::CarryOut => wraps_unsigned(a + b + c),
        Op::USubOverflow | Op::BorrowOut => wraps_unsigned(a - b - c),
        Op::UMulOverflow => wraps_unsigned(a.times(b)),
        Op::SAddOverflow => wraps_signed(signed_a + signed_b),
        Op::SSubOverflow => wraps_signed(signed_a - signed_b),
        Op::SMulOverflow => wraps_signed(signed_a.times(signed_b)),
        Op::AddCarry => a + b + c,
        Op::SubBorrow => a - b - c,
        Op::Icmp => {
            let condition = node.int_condition();
            let order = if condition.is_signed() { signed_a.cmp(&signed_b) } else { a.cmp(&b) };
            truth(condition.holds_for(order))
        }
        Op::ZExt => {
            promise(Flags::NON_NEGATIVE, signed_a >= zero())?;
            a
        }
        Op::SExt => signed_a,
        Op::AnyExt => a,
        Op::Trunc => wrapping(a, signed_a)?,
        _ => return Err(Failure::Unknown),
    })
}

fn funnel<N: Number>(is_left: bool, width: Width, high: N, low: N, amount: N) -> N {
    let amount: u32 = (amount % N::from(width.0)).try_into().unwrap_or(0);
    (high << width.0 | low) >> if is_left { width.0 - amount } else { amount }
}

/// The operations that count or permute bits.
fn bit_by_bit<N: Number>(op: Op, Width(width): Width, number: &N) -> N {
    let bits = (0..width).map(|index| number.bit(index));
    let count = match op {
        Op::Ctpop => bits.filter(|&bit| bit).count(),
        Op::Ctlz => bits.rev().take_while(|&bit| !bit).count(),
        Op::Cttz => bits.take_while(|&bit| !bit).count(),
        _ => {
            let unit = if op == Op::Bswap { 8 } else { 1 };
            return (0..width).step_by(unit as usize).fold(N::from(0), |reversed, start| {
                reversed << unit | Width(unit).unsigned(&(number.clone() >> start))
            });
        }
    };
    N::from(count as u32)
}
