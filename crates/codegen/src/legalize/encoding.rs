//! The fields of the floating-point formats.

use sedge_dag::FloatFormat;

/// The position of the exponent's lowest bit.
pub(super) fn exponent_position(format: FloatFormat) -> u32 {
    format.precision() - u32::from(format != FloatFormat::Extended)
}

/// What is added to an exponent to encode it, which is also the largest finite one.
pub(super) fn bias(format: FloatFormat) -> i32 {
    (1 << (format.bits() - exponent_position(format) - 2)) - 1
}

/// The leading bit of a normal number's significand, if the format stores it; or else zero.
pub(super) fn stored_leading_bit(format: FloatFormat) -> u64 {
    u64::from(format == FloatFormat::Extended) << 63
}

/// The encoding of two to the normal `exponent`, or of infinity if that is too large.
pub(super) fn power_of_two(format: FloatFormat, exponent: i32) -> u128 {
    let biased = exponent.min(bias(format) + 1) + bias(format);
    (biased as u128) << exponent_position(format) | u128::from(stored_leading_bit(format))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_of_two() {
        assert_eq!(power_of_two(FloatFormat::Single, -1), u128::from(0.5f32.to_bits()));
        assert_eq!(power_of_two(FloatFormat::Double, 10), u128::from(1024f64.to_bits()));
        assert_eq!(power_of_two(FloatFormat::Half, 64), 0x7c00);
        assert_eq!(power_of_two(FloatFormat::Extended, 0), 0x3fff_8000_0000_0000_0000);
    }
}
