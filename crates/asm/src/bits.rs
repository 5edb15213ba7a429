//! Numbers whose bits are scattered over an instruction word.

/// Where the bits of a number lie in a word. Those below the lowest that is kept must be zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    runs: &'static [Run],
    /// The bits of the number that the word holds.
    kept: u64,
    is_signed: bool,
}

/// `(high, low, at)`: the number's bits from `high` down to `low`, the last at bit `at` of the word.
type Run = (u8, u8, u8);

const fn ones(high: u8, low: u8) -> u64 {
    (u64::MAX >> (63 - high)) & (u64::MAX << low)
}

impl Bits {
    pub const fn unsigned(runs: &'static [Run]) -> Self {
        let (mut kept, mut rest) = (0, runs);
        while let [(high, low, _), others @ ..] = rest {
            (kept, rest) = (kept | ones(*high, *low), others);
        }
        Self { runs, kept, is_signed: false }
    }

    pub const fn signed(runs: &'static [Run]) -> Self {
        Self { is_signed: true, ..Self::unsigned(runs) }
    }

    /// Whether the word can hold all of `number`.
    #[inline]
    pub const fn fits(&self, number: i64) -> bool {
        let bias = (self.is_signed as u64) << (self.kept | 1).ilog2();
        (number as u64).wrapping_add(bias) & !self.kept == 0
    }

    /// The word's bits for `number`, if it fits.
    #[inline]
    pub fn pack(&self, number: i64) -> Option<u32> {
        self.fits(number).then(|| self.truncate(number))
    }

    /// The word's bits for as much of `number` as it holds.
    #[inline]
    pub fn truncate(&self, number: i64) -> u32 {
        let place =
            |&(high, low, at): &Run| ((number as u64 & ones(high, low)) >> low << at) as u32;
        self.runs.iter().map(place).fold(0, |word, run| word | run)
    }

    /// Replaces these bits of the little-endian word that `bytes` start with, which may be short.
    pub fn replace(&self, number: i64, bytes: &mut [u8]) {
        let [mask, new] = [-1, number].map(|number| self.truncate(number).to_le_bytes());
        for (byte, (mask, new)) in bytes.iter_mut().zip(mask.into_iter().zip(new)) {
            *byte = *byte & !mask | new;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPLIT: Bits = Bits::signed(&[(4, 1, 8), (6, 5, 0)]);

    #[test]
    fn a_number_fits_if_it_is_in_range_and_aligned() {
        assert_eq!(
            [-66, -64, 3, 62, 64].map(|it| SPLIT.fits(it)),
            [false, true, false, true, false]
        );
        assert_eq!(
            [-1, 0, 7, 8].map(|it| Bits::unsigned(&[(2, 0, 5)]).pack(it)),
            [None, Some(0), Some(0xe0), None]
        );
    }

    #[test]
    fn other_bits_of_the_word_stay() {
        let mut bytes = [0xff, 0xf0];
        SPLIT.replace(0b010_0110, &mut bytes);
        assert_eq!(bytes, [0xfd, 0xf3]);
    }
}
