//! The types and constants of generated programs.

use std::fmt;

use fastrand::Rng;

use crate::target::Target;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Scalar {
    Int(u32),
    /// A float of this many bits.
    Float(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Ty {
    pub scalar: Scalar,
    pub lanes: Option<u32>,
}

pub(super) fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl Ty {
    pub const I1: Self = Self::int(1);
    pub const I64: Self = Self::int(64);

    pub const fn int(bits: u32) -> Self {
        Self { scalar: Scalar::Int(bits), lanes: None }
    }

    pub fn with(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    pub fn by(self, lanes: Option<u32>) -> Self {
        Self { lanes, ..self }
    }

    /// The width of one lane.
    pub fn bits(self) -> u32 {
        let (Scalar::Int(bits) | Scalar::Float(bits)) = self.scalar;
        bits
    }

    pub fn total_bits(self) -> u32 {
        self.bits() * self.lanes.unwrap_or(1)
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::Float(_))
    }

    /// The conditions that comparing two values of this type gives.
    pub fn conditions(self) -> Self {
        self.with(Scalar::Int(1))
    }

    /// The type as the name of an intrinsic spells it.
    pub fn suffix(self) -> String {
        let lanes = self.lanes.map_or(String::new(), |lanes| format!("v{lanes}"));
        format!("{lanes}{}{}", if self.is_float() { 'f' } else { 'i' }, self.bits())
    }

    pub fn random_int(rng: &mut Rng) -> Self {
        Self::int(match rng.u8(..20) {
            0..12 => pick(rng, &[8, 16, 32, 32, 32, 64, 64, 64]),
            12 => 1,
            13 | 14 => 128,
            15..18 => rng.u32(2..64),
            18 => rng.u32(65..128),
            _ => pick(rng, &[129, 192, 200, 256]),
        })
    }

    pub fn random_float(target: &Target, rng: &mut Rng) -> Self {
        Self {
            scalar: Scalar::Float(pick(
                rng,
                &[32, 32, 32, 64, 64, 64, 16, target.long_double_bits, 128],
            )),
            lanes: None,
        }
    }

    pub fn random_vector(rng: &mut Rng) -> Self {
        let element = match rng.u8(..20) {
            0..13 => Self::int(pick(rng, &[8, 16, 32, 32, 64])),
            13..18 => {
                Self { scalar: Scalar::Float(pick(rng, &[32, 32, 32, 64, 64, 16])), lanes: None }
            }
            _ => Self::int(pick(rng, &[1, 1, 3, 12, 24, 40, 128])),
        };
        let lanes = match rng.u8(..3) {
            0 => pick(rng, &[1, 2, 2, 3, 4, 4, 5, 6, 7, 8, 12]),
            _ => (pick(rng, &[64, 128, 128, 128, 256, 256, 512]) / element.bits()).clamp(2, 32),
        };
        element.by(Some(lanes))
    }

    /// `number`, wrapped, in every lane.
    pub fn splat(self, number: i128) -> String {
        let lane = self.wrap(number);
        if self.lanes.is_some() { format!("splat ({} {lane})", self.by(None)) } else { lane }
    }

    fn wrap(self, number: i128) -> String {
        let unused = 128u32.saturating_sub(self.bits());
        (number << unused >> unused).to_string()
    }

    /// A constant each of whose lanes is what `lane` gives; often the same in all.
    pub fn constant_of(self, rng: &mut Rng, mut lane: impl FnMut(&mut Rng) -> String) -> String {
        let element = self.by(None);
        match self.lanes {
            None => lane(rng),
            Some(_) if rng.bool() => format!("splat ({element} {})", lane(rng)),
            Some(lanes) => {
                let lanes: Vec<_> =
                    (0..lanes).map(|_| format!("{element} {}", lane(rng))).collect();
                format!("<{}>", lanes.join(", "))
            }
        }
    }

    pub fn random_constant(self, rng: &mut Rng) -> String {
        self.constant_of(rng, |rng| match self.scalar {
            Scalar::Int(bits) => self.wrap(interesting_int(rng, bits)),
            Scalar::Float(bits) => interesting_float(rng, bits),
        })
    }
}

/// A number near where instructions and rules change their behaviour, or else any.
pub(super) fn interesting_int(rng: &mut Rng, bits: u32) -> i128 {
    let power = |rng: &mut Rng| 1i128 << rng.u32(..bits.min(127));
    let edge = 1i128 << pick(rng, &[7, 8, 15, 16, 31, 32, 63, bits.min(127) - 1]);
    match rng.u8(..12) {
        0..3 => rng.i128(-2..=2),
        3 | 4 => rng.i128(-16..=70),
        5 => power(rng),
        6 => power(rng) - 1,
        7 => -power(rng) - i128::from(rng.bool()),
        8 => pick(rng, &[edge, -edge]) + rng.i128(-1..=1),
        9 => (power(rng) - 1) << rng.u32(..bits.min(127)),
        _ => rng.i128(..),
    }
}

fn interesting_float(rng: &mut Rng, bits: u32) -> String {
    let special = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let value = match rng.u8(..4) {
        0 => pick(rng, &special),
        1 if bits > 16 => f64::from(rng.i32(..) as f32 * 2f32.powi(rng.i32(-40..40))),
        _ => f64::from(rng.i16(-1000..1000)) / 4.0,
    };
    let double = value.to_bits();
    let (sign, exponent, fraction) = (double >> 63, double >> 52 & 0x7ff, double << 12);
    let wide_exponent = match exponent {
        0 => 0,
        0x7ff => 0x7fff,
        _ => exponent + 0x3c00,
    };
    let top = sign << 15 | wide_exponent;
    match bits {
        80 => format!("0xK{top:04X}{:016X}", u64::from(exponent != 0) << 63 | fraction >> 1),
        128 => format!("0xL{:016X}{:016X}", fraction << 48, top << 48 | fraction >> 16),
        _ => format!("0x{double:016X}"),
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lanes, self.scalar) {
            (Some(lanes), _) => write!(f, "<{lanes} x {}>", self.by(None)),
            (_, Scalar::Int(bits)) => write!(f, "i{bits}"),
            (_, Scalar::Float(16)) => f.write_str("half"),
            (_, Scalar::Float(32)) => f.write_str("float"),
            (_, Scalar::Float(64)) => f.write_str("double"),
            (_, Scalar::Float(80)) => f.write_str("x86_fp80"),
            (_, Scalar::Float(_)) => f.write_str("fp128"),
        }
    }
}
