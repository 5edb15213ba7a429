//! The types of values: integers of any width, floats, and fixed vectors of either.
//!
//! Addresses are plain 64-bit integers, unless a collector manages them. Aggregates never reach the
//! graph: readers flatten them or keep them in memory.

use std::fmt;

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatFormat {
    /// IEEE binary16.
    Half,
    /// The upper half of a binary32.
    Brain,
    /// IEEE binary32.
    Single,
    /// IEEE binary64.
    Double,
    /// The 80-bit format with an explicit integer bit.
    Extended,
    /// IEEE binary128.
    Quad,
}

impl FloatFormat {
    const ALL: [Self; 6] =
        [Self::Half, Self::Brain, Self::Single, Self::Double, Self::Extended, Self::Quad];

    /// The width of the encoding.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::Brain => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::Extended => 80,
            Self::Quad => 128,
        }
    }

    /// The number of significant bits, the leading one included.
    pub const fn precision(self) -> u32 {
        match self {
            Self::Half => 11,
            Self::Brain => 8,
            Self::Single => 24,
            Self::Double => 53,
            Self::Extended => 64,
            Self::Quad => 113,
        }
    }
}

/// The type of a value.
///
/// The low half is the element: an integer width, or a code above all widths. The high half is the
/// number of lanes, zero for a scalar. The top bit is left for scalable vectors.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Type(u32);

const FIRST_FLOAT: u32 = 0xfff0;
const LANE_SHIFT: u32 = 16;

impl Type {
    /// The widest integer.
    pub const MAX_INT_BITS: u32 = FIRST_FLOAT - 16;
    /// The longest vector.
    pub const MAX_LANES: u32 = 0x7fff;

    /// The type of a node that has no result, or whose results are taken by projections.
    pub const NONE: Self = Self(0);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    /// The integer that holds an address.
    pub const ADDRESS: Self = Self::I64;
    /// A pointer that a collector may change, which is neither an integer nor ever a lane; see
    /// [`runtime`](crate::runtime).
    pub const MANAGED: Self = Self(FIRST_FLOAT + FloatFormat::ALL.len() as u32);
    pub const F16: Self = Self::float(FloatFormat::Half);
    pub const BF16: Self = Self::float(FloatFormat::Brain);
    pub const F32: Self = Self::float(FloatFormat::Single);
    pub const F64: Self = Self::float(FloatFormat::Double);
    pub const F80: Self = Self::float(FloatFormat::Extended);
    pub const F128: Self = Self::float(FloatFormat::Quad);

    /// The integer of `bits` bits, from 1 to [`Type::MAX_INT_BITS`].
    #[inline]
    pub const fn int(bits: u32) -> Self {
        debug_assert!(bits >= 1 && bits < FIRST_FLOAT);
        Self(bits)
    }

    #[inline]
    pub const fn float(format: FloatFormat) -> Self {
        Self(FIRST_FLOAT + format as u32)
    }

    /// The vector of `lanes` of this type's elements, from 1 to [`Type::MAX_LANES`].
    #[inline]
    pub const fn by(self, lanes: u32) -> Self {
        debug_assert!(lanes >= 1 && lanes <= Self::MAX_LANES);
        Self(self.element().0 | lanes << LANE_SHIFT)
    }

    /// The type of one lane; a scalar is its own element.
    #[inline]
    pub const fn element(self) -> Self {
        Self(self.0 & 0xffff)
    }

    /// This shape with another element.
    #[inline]
    pub const fn with_element(self, element: Self) -> Self {
        Self(self.0 & !0xffff | element.element().0)
    }

    /// The integers of the same shape and width.
    #[inline]
    pub const fn as_int(self) -> Self {
        self.with_element(Self(self.element_bits()))
    }

    /// The number of lanes; a scalar has one.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { self.0 >> LANE_SHIFT } else { 1 }
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 >> LANE_SHIFT != 0
    }

    /// Whether this is a scalar integer.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.0.wrapping_sub(1) < FIRST_FLOAT - 1
    }

    /// Whether this is a scalar integer of at most 64 bits.
    #[inline]
    pub const fn is_word(self) -> bool {
        self.0.wrapping_sub(1) < 64
    }

    /// Whether this is a scalar float.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.0.wrapping_sub(FIRST_FLOAT) < FloatFormat::ALL.len() as u32
    }

    /// The format of the elements, if they are floats.
    #[inline]
    pub const fn float_format(self) -> Option<FloatFormat> {
        if self.element().is_float() {
            Some(FloatFormat::ALL[(self.element().0 - FIRST_FLOAT) as usize])
        } else {
            None
        }
    }

    #[inline]
    pub const fn element_bits(self) -> u32 {
        match self.float_format() {
            _ if self.element().0 < FIRST_FLOAT => self.element().0,
            Some(format) => format.bits(),
            None => Self::ADDRESS.0,
        }
    }

    /// The width of the whole value; lanes are packed.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.element_bits() * self.lanes()
    }

    /// The number of bytes that a load or store touches.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Ones in each bit of an element, or in all 64 if it is wider.
    #[inline]
    pub const fn mask(self) -> u64 {
        let bits = self.element_bits();
        if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
    }

    /// The signed value of an element of at most 64 bits.
    #[inline]
    pub const fn sign_extend(self, value: u64) -> i64 {
        let unused = 64u32.saturating_sub(self.element_bits());
        (value << unused) as i64 >> unused
    }

    /// A number that is different for each type.
    #[inline]
    pub const fn code(self) -> u32 {
        self.0
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.float_format() {
            _ if *self == Self::NONE => return f.write_str("none"),
            _ if *self == Self::MANAGED => return f.write_str("managed"),
            Some(FloatFormat::Brain) => f.write_str("bf16")?,
            Some(format) => write!(f, "f{}", format.bits())?,
            None => write!(f, "i{}", self.element_bits())?,
        }
        if self.is_vector() { write!(f, "x{}", self.lanes()) } else { Ok(()) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_are_packed() {
        assert_eq!(Type::I1.by(12).bytes(), 2);
        assert_eq!(Type::F32.by(3).bits(), 96);
        assert_eq!(Type::F80.bytes(), 10);
    }

    #[test]
    fn a_vector_of_one_is_not_a_scalar() {
        let single = Type::I64.by(1);
        assert!(single.is_vector() && !single.is_int() && !single.is_word());
        assert_eq!(single.element(), Type::I64);
    }

    #[test]
    fn names() {
        assert_eq!(Type::BF16.by(8).to_string(), "bf16x8");
        assert_eq!(Type::F64.by(2).as_int().to_string(), "i64x2");
    }
}
