//! The numbers that instructions can hold, and their encodings.

/// The `bits` lowest bits of `pattern`, repeated to fill a word.
pub(crate) fn repeated(pattern: u64, bits: u32) -> u64 {
    let mask = u64::MAX >> (64 - bits);
    (pattern & mask) * (u64::MAX / mask)
}

/// The bits of a logical instruction for `number`: a run of ones, rotated and repeated.
#[inline]
pub(crate) fn logical(number: u64) -> Option<u32> {
    // Rotated so that a run starts at the lowest bit, the number shows its period at once.
    let rotation = (number & number.wrapping_add(1)).trailing_zeros() % 64;
    let normal = number.rotate_right(rotation);
    let (ones, period) = (normal.trailing_ones(), normal.trailing_ones() + normal.leading_zeros());
    if number == 0 || number == u64::MAX || number.rotate_right(period) != number {
        return None;
    }
    let length = (period << 1).wrapping_neg() | (ones - 1);
    Some((period >> 6) << 22 | (rotation.wrapping_neg() & (period - 1)) << 16 | (length & 63) << 10)
}

/// The same for an instruction of `bits` bits, which takes its number signed or unsigned.
#[inline]
pub(crate) fn logical_of_width(number: i64, bits: u32) -> Option<u32> {
    let fits = bits == 64 || matches!(number >> 31, -1..=1);
    logical(repeated(number as u64, bits)).filter(|_| fits)
}

/// The 16 bits that are all of `number`, and how far they are shifted.
#[inline]
pub(crate) fn piece(number: u64) -> Option<(u32, u32)> {
    let shift = number.trailing_zeros() & 48;
    (number >> shift <= 0xffff).then_some(((number >> shift) as u32, shift))
}

/// The byte that stands for the double with this encoding.
pub(crate) fn float_byte(bits: u64) -> Option<i64> {
    let fits = bits << 16 == 0 && matches!(bits >> 54 & 0x1ff, 0x100 | 0xff);
    fits.then_some((bits >> 56 & 0x80 | bits >> 48 & 0x7f) as i64)
}

/// The byte that, shifted by whole bytes, is each lane of `pattern`; and that shift.
pub(crate) fn lane_byte(pattern: u64, bits: u32) -> Option<(i64, u32)> {
    let lane = pattern & u64::MAX >> (64 - bits);
    let shift = lane.trailing_zeros() & 24;
    (repeated(lane, bits) == pattern && lane >> shift <= 0xff)
        .then_some(((lane >> shift) as i64, shift))
}

/// The byte that has a bit for each byte of `pattern`, all of which must be all ones or all zeros.
pub(crate) fn byte_mask(pattern: u64) -> Option<i64> {
    let bytes = pattern.to_be_bytes();
    bytes.iter().try_fold(0, |mask, byte| {
        matches!(byte, 0 | 0xff).then_some(mask << 1 | i64::from(byte & 1))
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_repeated_run_has_a_code_of_its_own() {
        let mut codes = BTreeSet::new();
        for bits in [2, 4, 8, 16, 32, 64] {
            for (ones, rotation) in (1..bits).flat_map(|ones| (0..bits).map(move |by| (ones, by))) {
                let code = logical(repeated((1 << ones) - 1, bits).rotate_right(rotation)).unwrap();
                assert_eq!(code >> 16 & 63, rotation);
                codes.insert(code);
            }
        }
        assert_eq!(codes.len(), 5334);
        assert_eq!(
            [0, u64::MAX, 5, 0x0101_0101_0101_0103, 0x0103_0103_0103_0103].map(logical),
            [None; 5]
        );
    }
}
