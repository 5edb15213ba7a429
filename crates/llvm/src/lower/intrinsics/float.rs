//! Intrinsics on floats that are more than one node, most of them calls to the C library.

use sedge_dag::{Access, Flags, FloatFormat, IntCondition, Op, Result, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Use;
use crate::lower::aggregates::Parts;
use crate::lower::function::Lowering;
use crate::lower::invalid;

/// The names of a routine for `float`, `double`, `long double` and `_Float128`.
type Routine = &'static [&'static str; 4];

/// These are named for formats, so the third is for `x86_fp80` whatever `long double` is.
const POWER: Routine = &["__powisf2", "__powidf2", "__powixf2", "__powitf2"];

#[derive(Clone, Copy, Debug)]
pub(super) enum FloatKind {
    /// A routine from floats to a float.
    Call(Routine),
    /// Two such routines.
    Both(Routine, Routine),
    /// A routine that gives a 64-bit integer.
    ToInteger(Routine),
    /// The same, rounding as `rint` does.
    ToNearestInteger(Routine),
    /// A routine that takes an `int` too.
    Scale(Routine),
    /// A routine that gives one result and stores another.
    Split(Routine),
    /// A routine that stores both its results.
    SineAndCosine(Routine),
    IntegerPower,
    Classify,
    Canonicalize,
    /// Keeps reassociation from reaching across it.
    Fence,
    ToHalfBits,
    FromHalfBits,
}

/// The type in which the library works on a `ty`, and the position of its routines' names.
fn working_type(ty: Type, long_double: Type) -> (Type, usize) {
    match ty.float_format() {
        Some(FloatFormat::Double) => (ty, 1),
        _ if ty == long_double || ty == Type::F80 => (ty, 2),
        Some(FloatFormat::Quad) => (ty, 3),
        _ => (Type::F32, 0),
    }
}

impl Lowering<'_> {
    pub(super) fn float_intrinsic(&mut self, kind: FloatKind, call: &Use<'_>) -> Result<Parts> {
        let &Use { operands, ty, flags, .. } = call;
        let (value, from) = (operands[0], self.builder.ty(operands[0]));
        let is_strict = flags.contains(Flags::STRICT);
        Ok(smallvec![match kind {
            FloatKind::Classify => self.classify(value, self.immediate(call, 1)? as u16),
            FloatKind::Canonicalize => {
                let one = self.float_one(ty);
                self.apply(Op::FMul, &[value, one], Flags::STRICT)
            }
            FloatKind::Fence => self.apply(Op::Freeze, &[value], Flags::STRICT),
            FloatKind::ToHalfBits | FloatKind::FromHalfBits => self.convert_half_bits(value, ty)?,
            FloatKind::ToNearestInteger(_)
                if !is_strict && self.builder.target.is_legal(Op::Rint, from, from) =>
            {
                let rounded = self.apply(Op::Rint, &[value], flags);
                self.builder.convert(Op::FToS, ty, rounded)
            }
            FloatKind::IntegerPower
                if !is_strict && let Some(exponent) = self.builder.graph.constant(operands[1]) =>
            {
                self.constant_power(
                    value,
                    self.builder.ty(operands[1]).sign_extend(exponent),
                    flags,
                )
            }
            _ => return self.call_for_each_lane(kind, call),
        }])
    }

    pub(super) fn float_one(&mut self, ty: Type) -> Value {
        let Some(format) = ty.float_format() else { return self.builder.int(ty, 1) };
        let Encoding { infinity, least_normal, .. } = Encoding::of(format);
        // The exponent of one is all ones but the top bit.
        self.builder.float(ty, infinity & !(1 << (format.bits() - 2)) | least_normal)
    }

    fn convert_half_bits(&mut self, value: Value, to: Type) -> Result<Value> {
        let from = self.builder.ty(value);
        let is_wide = |ty: Type| ty.is_float() && ty.bits() > 16;
        let (first, second) = match (from, to) {
            (Type::I16, _) if is_wide(to) => (Op::Bitcast, Op::FExt),
            (_, Type::I16) if is_wide(from) => (Op::FNarrow, Op::Bitcast),
            _ => {
                return Err(invalid(
                    "the bits of a half are converted to and from wider floats only",
                ));
            }
        };
        let half = self.builder.convert(first, Type::F16, value);
        Ok(self.builder.convert(second, to, half))
    }

    /// Multiplies as the runtime's routine would, by squaring.
    fn constant_power(&mut self, base: Value, exponent: i64, flags: Flags) -> Value {
        let one = self.float_one(self.builder.ty(base));
        let (mut power, mut square, mut rest) = (None, base, exponent.unsigned_abs());
        while rest != 0 {
            if rest & 1 != 0 {
                power = Some(
                    power.map_or(square, |power| self.apply(Op::FMul, &[power, square], flags)),
                );
            }
            square = self.apply(Op::FMul, &[square, square], flags);
            rest >>= 1;
        }
        let power = power.unwrap_or(one);
        if exponent < 0 { self.apply(Op::FDiv, &[one, power], flags) } else { power }
    }

    fn call_for_each_lane(&mut self, kind: FloatKind, call: &Use<'_>) -> Result<Parts> {
        let types = self.result_types(call.site.inst)?;
        if !call.ty.is_vector() {
            return Ok(self.call_library(kind, call.operands, &types));
        }
        let mut lanes: SmallVec<[Vec<Value>; 2]> = smallvec![Vec::new(); types.len()];
        let elements: SmallVec<[Type; 2]> = types.iter().map(|ty| ty.element()).collect();
        for lane in 0..call.ty.lanes() {
            let of_lane = |&operand: &Value| {
                if self.builder.ty(operand).is_vector() {
                    self.builder.extract(operand, lane)
                } else {
                    operand
                }
            };
            let operands: Parts = call.operands.iter().map(of_lane).collect();
            let results = self.call_library(kind, &operands, &elements);
            lanes.iter_mut().zip(results).for_each(|(list, result)| list.push(result));
        }
        Ok(lanes.iter().map(|list| self.builder.build_vector(list)).collect())
    }

    /// Calls the routine for scalar `operands`, and converts its results to `types`.
    fn call_library(&mut self, kind: FloatKind, operands: &[Value], types: &[Type]) -> Parts {
        let long_double = match kind {
            FloatKind::IntegerPower => Type::F80,
            _ => self.builder.target.long_double(),
        };
        let (working, name) = working_type(self.builder.ty(operands[0]), long_double);
        let mut arguments: Parts =
            operands.iter().map(|&operand| self.library_argument(operand, working)).collect();
        let builder = &mut self.builder;
        let stored = if types.last().is_some_and(|ty| ty.is_int()) { Type::I32 } else { working };
        let mut add_output = || {
            arguments.push(builder.temporary(16, 16));
        };
        let (routine, returned) = match kind {
            FloatKind::Call(routine) | FloatKind::Both(routine, _) | FloatKind::Scale(routine) => {
                (routine, working)
            }
            FloatKind::ToInteger(routine) | FloatKind::ToNearestInteger(routine) => {
                (routine, Type::I64)
            }
            FloatKind::Split(routine) => {
                add_output();
                (routine, working)
            }
            FloatKind::SineAndCosine(routine) => {
                add_output();
                add_output();
                (routine, Type::NONE)
            }
            _ => (POWER, working),
        };
        let first = builder.call_runtime(routine[name], returned, &arguments);
        let mut results: Parts = (returned != Type::NONE).then_some(first).into_iter().collect();
        if let FloatKind::Both(_, second) = kind {
            results.push(builder.call_runtime(second[name], working, &arguments));
        }
        for &output in &arguments[operands.len()..] {
            results.push(builder.load(stored, output, Access::aligned(16)));
        }
        let convert = |(result, &ty): (Value, &Type)| match ty.is_int() {
            true => builder.resize(Op::SExt, ty, result),
            false => builder.convert(Op::FNarrow, ty, result),
        };
        results.into_iter().zip(types).map(convert).collect()
    }

    /// A float as a `working`, or an exponent as the nearest `int`.
    fn library_argument(&mut self, mut operand: Value, working: Type) -> Value {
        let ty = self.builder.ty(operand);
        if ty.is_float() {
            return self.builder.convert(Op::FExt, working, operand);
        }
        if ty.bits() > 32 {
            operand = self.builder.binary_const(Op::SMin, operand, i32::MAX.into());
            operand = self.builder.binary_const(Op::SMax, operand, i32::MIN.into());
        }
        self.builder.resize(Op::SExt, Type::I32, operand)
    }

    /// Whether `value` is in one of the `classes` of `llvm.is.fpclass`. In the order of their
    /// encodings the classes are ranges, so each run of them takes one comparison.
    fn classify(&mut self, value: Value, classes: u16) -> Value {
        /// The bit of each class with either sign, from zero up to the quiet NaNs.
        const POSITIVE: [u16; 6] = [1 << 6, 1 << 7, 1 << 8, 1 << 9, 1, 1 << 1];
        const NEGATIVE: [u16; 6] = [1 << 5, 1 << 4, 1 << 3, 1 << 2, 1, 1 << 1];
        let ty = self.builder.ty(value);
        let Encoding { sign, infinity, least_normal, quiet } =
            Encoding::of(ty.float_format().unwrap_or(FloatFormat::Single));
        let starts = [0, 1, least_normal, infinity, infinity + 1, infinity | quiet, sign];
        let bits = self.builder.convert(Op::Bitcast, ty.as_int(), value);
        let unsigned = self.wide_constant(bits, sign - 1);
        let magnitude = self.builder.binary(Op::And, bits, unsigned);
        let mut result = self.builder.zero(ty.with_element(Type::I1));
        for (wanted, tested, base) in
            [([true, true], magnitude, 0), ([true, false], bits, 0), ([false, true], bits, sign)]
        {
            let is_wanted = |&class: &usize| {
                [POSITIVE[class], NEGATIVE[class]].map(|bit| classes & bit != 0) == wanted
            };
            let chosen: SmallVec<[usize; 6]> = (0..6).filter(is_wanted).collect();
            for run in chosen.chunk_by(|a, b| a + 1 == *b) {
                let (start, end) = (starts[run[0]], starts[run[run.len() - 1] + 1]);
                let (first, length) =
                    (self.wide_constant(bits, base + start), self.wide_constant(bits, end - start));
                let offset = self.builder.binary(Op::Sub, tested, first);
                let inside = self.builder.icmp(IntCondition::Ult, offset, length);
                result = self.builder.binary(Op::Or, result, inside);
            }
        }
        result
    }

    /// `number` in the type of `like`.
    fn wide_constant(&mut self, like: Value, number: u128) -> Value {
        self.builder.wide_int(self.builder.ty(like), &[number as u64, (number >> 64) as u64], 0)
    }
}

/// Landmarks among the encodings of a format.
struct Encoding {
    sign: u128,
    infinity: u128,
    /// The least encoding whose exponent is not zero.
    least_normal: u128,
    /// The bit that makes a NaN quiet.
    quiet: u128,
}

impl Encoding {
    fn of(format: FloatFormat) -> Self {
        let (sign, integer_bit) = (1 << (format.bits() - 1), 1 << (format.precision() - 1));
        // The x87 format stores the integer bit, just below the exponent.
        let least_normal =
            if format == FloatFormat::Extended { integer_bit << 1 } else { integer_bit };
        Self { sign, infinity: sign - integer_bit, least_normal, quiet: integer_bit >> 1 }
    }
}
