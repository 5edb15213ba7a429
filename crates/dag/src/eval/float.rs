//! Float operations and conversions, in software, so that the host makes no difference.

use num_bigint::BigUint;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::Failure;
use crate::{Flags, FloatFormat, Node, Op, Type};

/// Calls a function that is generic over the float type with the type for a format.
macro_rules! in_format {
    ($format:expr, $function:ident $arguments:tt) => {
        match $format {
            FloatFormat::Half => $function::<Half> $arguments,
            FloatFormat::Brain => $function::<BFloat> $arguments,
            FloatFormat::Single => $function::<Single> $arguments,
            FloatFormat::Double => $function::<Double> $arguments,
            FloatFormat::Extended => $function::<X87DoubleExtended> $arguments,
            FloatFormat::Quad => $function::<Quad> $arguments,
        }
    };
}

impl FloatFormat {
    /// The encoding of the float that is nearest to `number`.
    #[inline]
    pub fn encode(self, number: f64) -> u128 {
        match self {
            Self::Double => number.to_bits().into(),
            Self::Single => (number as f32).to_bits().into(),
            _ => in_format!(self, narrow(widen::<Double>(number.to_bits().into()))),
        }
    }
}

/// One lane of a `node` whose operands or result are floats. Missing operands are zero.
pub(super) fn evaluate(
    node: &Node,
    operand_type: Type,
    operands: &[BigUint; 3],
) -> Result<u128, Failure> {
    if operand_type.element_bits().max(node.ty.element_bits()) > 128 {
        return Err(Failure::Unknown);
    }
    let operands = operands.each_ref().map(|operand| u128::try_from(operand).unwrap_or(0));
    let keeps_promises = |format: Option<FloatFormat>, bits: u128| {
        format.is_none_or(|format| in_format!(format, is_as_promised(node.flags, bits)))
    };
    let (from, to) = (operand_type.float_format(), node.ty.float_format());
    let result = match (from, to) {
        (Some(from), Some(to)) if from == to => in_format!(to, arithmetic(node.op, operands))?,
        (Some(from), Some(to)) => {
            let exact = in_format!(from, widen(operands[0]));
            in_format!(to, narrow(exact))
        }
        (Some(from), None) => in_format!(from, to_int(node, operands))?,
        (None, Some(to)) => in_format!(to, from_int(node, operand_type, operands[0]))?,
        (None, None) => return Err(Failure::Unknown),
    };
    let is_kept = keeps_promises(to, result) && operands.iter().all(|&x| keeps_promises(from, x));
    if is_kept { Ok(result) } else { Err(Failure::Poison) }
}

fn is_as_promised<F: Float>(flags: Flags, bits: u128) -> bool {
    let value = F::from_bits(bits);
    !(flags.contains(Flags::NO_NANS) && value.is_nan()
        || flags.contains(Flags::NO_INFINITIES) && value.is_infinite())
}

/// Quad precision holds every value of every other format.
fn widen<F: FloatConvert<Quad>>(bits: u128) -> Quad {
    F::from_bits(bits).convert(&mut false).value
}

fn narrow<F: Float>(exact: Quad) -> u128
where
    Quad: FloatConvert<F>,
{
    exact.convert(&mut false).value.to_bits()
}

fn arithmetic<F: Float>(op: Op, bits: [u128; 3]) -> Result<u128, Failure> {
    let [a, b, c] = bits.map(F::from_bits);
    let sign = 1 << (F::BITS - 1);
    let integral = |round| a.round_to_integral(round).value;
    let prefers_numbers = !matches!(op, Op::Minimum | Op::Maximum);
    let result = match op {
        Op::FNeg => return Ok(bits[0] ^ sign),
        Op::FAbs => return Ok(bits[0] & !sign),
        Op::CopySign => return Ok(bits[0] & !sign | bits[1] & sign),
        Op::FAdd => (a + b).value,
        Op::FSub => (a - b).value,
        Op::FMul => (a * b).value,
        Op::FDiv => (a / b).value,
        Op::FRem => a.c_fmod(b).value,
        Op::Fma | Op::MulAdd => a.mul_add(b, c).value,
        Op::Sqrt => square_root(a),
        Op::MinNum | Op::MaxNum | Op::Minimum | Op::Maximum | Op::MinimumNum | Op::MaximumNum => {
            match (a.is_nan(), b.is_nan()) {
                (false, false) if matches!(op, Op::MinNum | Op::Minimum | Op::MinimumNum) => {
                    a.minimum(b)
                }
                (false, false) => a.maximum(b),
                (true, false) if prefers_numbers => b,
                (false, true) if prefers_numbers => a,
                _ => (a + b).value,
            }
        }
        Op::Floor => integral(Round::TowardNegative),
        Op::Ceil => integral(Round::TowardPositive),
        Op::FTrunc => integral(Round::TowardZero),
        Op::Round => integral(Round::NearestTiesToAway),
        Op::RoundEven | Op::Rint | Op::NearbyInt => integral(Round::NearestTiesToEven),
        _ => return Err(Failure::Unknown),
    };
    Ok(result.to_bits())
}

/// Takes the integer root of the significand, with two more bits than the format has and a last
/// one that says whether anything was left over, and rounds that once.
fn square_root<F: Float>(value: F) -> F {
    if value.is_nan() || value.is_zero() || value.is_pos_infinity() {
        return (value + value).value;
    }
    if value.is_negative() {
        return F::NAN;
    }
    let precision = F::PRECISION as i32;
    let exponent = value.ilogb() - (precision - 1);
    let significand = value.scalbn(-exponent).to_u128(128).value;
    let padding = precision + 4 + (exponent - precision).rem_euclid(2);
    let square = BigUint::from(significand) << padding;
    let root = square.sqrt();
    let is_inexact = &root * &root != square;
    let root = u128::try_from(root).unwrap_or(0) | u128::from(is_inexact);
    F::from_u128(root).value.scalbn((exponent - padding) / 2)
}

fn to_int<F: Float>(node: &Node, bits: [u128; 3]) -> Result<u128, Failure> {
    let [a, b, _] = bits.map(F::from_bits);
    let width = node.ty.element_bits();
    let mask = u128::MAX >> (128 - width);
    let converted = match node.op {
        Op::Fcmp if node.float_condition().holds_for(a.partial_cmp(&b)) => return Ok(mask),
        Op::Fcmp => return Ok(0),
        Op::FToS | Op::FToSSat => {
            let (whole, max) = (a.to_i128(128), (mask >> 1) as i128);
            let clamped = whole.value.clamp(!max, max);
            let status = if clamped == whole.value { whole.status } else { Status::INVALID_OP };
            status.and(clamped as u128 & mask)
        }
        Op::FToU | Op::FToUSat => a.to_u128(width as usize),
        _ => return Err(Failure::Unknown),
    };
    if converted.status.contains(Status::INVALID_OP) && matches!(node.op, Op::FToS | Op::FToU) {
        return Err(Failure::Poison);
    }
    Ok(converted.value)
}

fn from_int<F: Float>(node: &Node, from: Type, bits: u128) -> Result<u128, Failure> {
    let unused = 128 - from.element_bits();
    let signed = (bits << unused) as i128 >> unused;
    match node.op {
        Op::SToF => Ok(F::from_i128(signed).value.to_bits()),
        Op::UToF if signed < 0 && node.flags.contains(Flags::NON_NEGATIVE) => Err(Failure::Poison),
        Op::UToF => Ok(F::from_u128(bits).value.to_bits()),
        _ => Err(Failure::Unknown),
    }
}
