//! Plans for shuffles of 16 bytes, and of 32 whose halves are shuffled alike.
//!
//! Single instructions are tried first; then the cheapest of a few general strategies is taken.

use std::array::from_fn;

use super::plan::*;

type Mask = super::plan::Mask<16>;

impl Planner {
    /// Plans any shuffle of 16 bytes.
    pub fn narrow(&mut self, a: Source, b: Source, mask: &Mask) -> Source {
        let has_zeros = mask.contains(&ZERO);
        match (mask.iter().any(|&byte| is_first(byte)), mask.iter().any(|&byte| is_second(byte))) {
            (false, false) if has_zeros => self.zero(),
            (false, true) => self.narrow(b, a, &commuted(mask)),
            (_, false) if has_zeros => self.with_zeros(a, mask),
            (_, false) => self.permute(a, mask),
            (true, true) if has_zeros => {
                self.cheapest(&[Self::then_clear], Self::merge, (a, b), mask)
            }
            (true, true) => self.combine(a, b, mask),
        }
    }

    /// Shuffles one input, with no zeros.
    fn permute(&mut self, a: Source, mask: &Mask) -> Source {
        if fits(mask, |byte| byte) {
            return a;
        }
        if let Some(size) =
            broadcast_size(mask).filter(|_| self.level >= Level::Avx2 && !self.is_wide)
        {
            return self.unary(Move::Broadcast(size), a);
        }
        if let Some(dwords) = in_lanes::<4>(mask, 4) {
            return self.unary(Move::Dwords(selector(&dwords)), a);
        }
        if let Some(action) = shift(mask).or_else(|| unpack(mask, 0)) {
            return self.unary(action, a);
        }
        let words = in_lanes::<8>(mask, 2);
        let is_one_step = |words: &[i8; 8]| {
            let stays = |half: usize| fits(&words[4 * half..][..4], |word| word + 4 * half as i8);
            stays_in_halves(words) && (stays(0) || stays(1))
        };
        match words {
            Some(words) if self.level < Level::Ssse3 || is_one_step(&words) => {
                self.words(a, &words)
            }
            _ if self.level < Level::Ssse3 => self.bytes_by_words(a, mask),
            _ => self.unary(align(mask, 0).unwrap_or(Move::Bytes(byte_control(mask))), a),
        }
    }

    /// Shuffles one input, clearing some bytes.
    fn with_zeros(&mut self, a: Source, mask: &Mask) -> Source {
        if let Some(action) = shift(mask) {
            return self.unary(action, a);
        }
        if !self.is_wide {
            if fits(mask, |byte| if byte < 8 { byte } else { ZERO }) {
                return self.unary(Move::KeepLowQword, a);
            }
            if let Some(action) = zero_extension(mask).filter(|_| self.level >= Level::Sse41) {
                return self.unary(action, a);
            }
        }
        let by_bytes: Strategy<16> = |planner, a, _, mask| {
            (planner.level >= Level::Ssse3)
                .then(|| planner.unary(Move::Bytes(byte_control(mask)), a))
        };
        let then_clear = |planner: &mut Self, a, _, mask: &Mask| {
            let moved = planner.permute(a, &without_zeros(mask));
            planner.clear(moved, mask)
        };
        self.cheapest(&[Self::interleave_zeros, by_bytes], then_clear, (a, a), mask)
    }

    fn clear(&mut self, a: Source, mask: &Mask) -> Source {
        self.unary(Move::And(ones_where(mask, |source| source != ZERO)), a)
    }

    fn then_clear(&mut self, a: Source, b: Source, mask: &Mask) -> Option<Source> {
        let moved = self.narrow(a, b, &without_zeros(mask));
        Some(self.clear(moved, mask))
    }

    /// Where every other lane is zero, gathers the rest and unpacks them.
    fn interleave_zeros(&mut self, a: Source, _: Source, mask: &Mask) -> Option<Source> {
        let (size, zeros_first) = [8, 4, 2, 1]
            .into_iter()
            .flat_map(|size| [(size, false), (size, true)])
            .find(|&(size, first)| {
                let filler = alternate_lanes(mask, size, !first);
                filler.contains(&ZERO) && filler.iter().all(|&byte| byte < 0)
            })?;
        let (action, [gathered]) =
            before_unpacking([alternate_lanes(mask, size, zeros_first)], size);
        let (gathered, zero) = (self.narrow(a, a, &gathered), self.zero());
        let (even, odd) = if zeros_first { (zero, gathered) } else { (gathered, zero) };
        Some(self.binary(action, even, odd))
    }

    /// Shuffles two inputs, with no zeros.
    fn combine(&mut self, a: Source, b: Source, mask: &Mask) -> Source {
        for (a, b, mask) in [(a, b, mask), (b, a, &commuted(mask))] {
            if let Some(action) = self.one_move(mask) {
                let (a, b) = if matches!(action, Move::Align(_)) { (b, a) } else { (a, b) };
                return self.binary(action, a, b);
            }
        }
        if let Some(dwords) = in_lanes::<4>(mask, 4) {
            return self.combine_dwords(a, b, dwords);
        }
        let strategies = [
            Self::pack,
            Self::unpack_then_permute,
            Self::permute_then_unpack,
            |planner: &mut Self, a, b, mask: &Mask| {
                planner.permute_then_unpack(b, a, &commuted(mask))
            },
            Self::blend_then_permute,
            Self::permute_then_blend,
        ];
        self.cheapest(&strategies, Self::merge, (a, b), mask)
    }

    /// Whether the integer instructions of `level` exist at the width being planned.
    fn has_integer_moves(&self, level: Level) -> bool {
        self.level >= if self.is_wide { Level::Avx2 } else { level }
    }

    fn one_move(&self, mask: &Mask) -> Option<Move> {
        let replaces = |size: i8| {
            self.level < Level::Sse41
                && fits(mask, |byte| if byte < size { SECOND + byte } else { byte })
        };
        let of_both = |dwords: &[i8; 4]| {
            dwords[..2].iter().all(|&lane| lane < 8)
                && dwords[2..].iter().all(|&lane| !(0..8).contains(&lane))
        };
        self.blend_by_immediate(mask)
            .or_else(|| unpack(mask, SECOND))
            .or_else(|| align(mask, SECOND).filter(|_| self.has_integer_moves(Level::Ssse3)))
            .or_else(|| {
                [4, 8]
                    .into_iter()
                    .find(|&size| replaces(size))
                    .map(|size| Move::ReplaceLowest(size as u8))
            })
            .or_else(|| {
                in_lanes(mask, 4)
                    .filter(of_both)
                    .map(|dwords| Move::DwordsOfBoth(selector(&dwords)))
            })
    }

    fn blend_by_immediate(&self, mask: &Mask) -> Option<Move> {
        if self.level < Level::Sse41 || *mask != as_blend(mask) {
            return None;
        }
        match in_lanes::<4>(mask, 4) {
            Some(dwords) => Some(Move::BlendDwords(blend_bits(&dwords, 4) * 0x11)),
            None => in_lanes::<8>(mask, 2).map(|words| Move::BlendWords(blend_bits(&words, 2))),
        }
    }

    /// Any dwords of two inputs, in two or three steps.
    fn combine_dwords(&mut self, a: Source, b: Source, mut dwords: [i8; 4]) -> Source {
        let from =
            |input: i8| dwords.into_iter().filter(move |&lane| lane >= 0 && lane / 8 == input);
        if let (Some(first), Some(second)) = (at_most_two(from(0)), at_most_two(from(1))) {
            let gathered = [first[0], first[1], second[0], second[1]];
            let both = self.binary(Move::DwordsOfBoth(selector(&gathered)), a, b);
            return self.permute(both, &in_bytes(&dwords.map(|lane| position(&gathered, lane))));
        }
        let [low, high] = [0, 2].map(|start| {
            let pair = &mut dwords[start..start + 2];
            let [x, y] = [pair[0], pair[1]].map(|lane| if lane < 8 { a } else { b });
            if x == y {
                return x;
            }
            let both =
                self.binary(Move::DwordsOfBoth(selector(&[pair[0], ANY, pair[1], ANY])), x, y);
            pair.copy_from_slice(&[0, 2]);
            both
        });
        self.binary(Move::DwordsOfBoth(selector(&dwords)), low, high)
    }

    /// The even or the odd bytes or words of both inputs.
    fn pack(&mut self, a: Source, b: Source, mask: &Mask) -> Option<Source> {
        let (size, odd) = [(1, 0), (1, 1), (2, 0), (2, 1)].into_iter().find(|&(size, odd)| {
            fits(mask, |byte| byte / 8 * SECOND + (byte % 8 / size * 2 + odd) * size + byte % size)
        })?;
        let mut isolate = |input| match (size, odd) {
            (1, 0) => self.unary(Move::And(control(&[-1, 0], |byte| byte as u8)), input),
            (1, _) => self.unary(Move::ShiftRight(2, 1), input),
            (_, 0) => {
                let raised = self.unary(Move::ShiftLeft(4, 2), input);
                self.unary(Move::SignedUpperWords, raised)
            }
            _ => self.unary(Move::SignedUpperWords, input),
        };
        let low = isolate(a);
        let high = if a == b { low } else { isolate(b) };
        Some(self.binary(if size == 1 { Move::PackWords } else { Move::PackDwords }, low, high))
    }

    /// Where only the lower or only the upper qwords are used, brings them into one register.
    fn unpack_then_permute(&mut self, a: Source, b: Source, mask: &Mask) -> Option<Source> {
        let half = [0, 8]
            .into_iter()
            .find(|&half| mask.iter().all(|&byte| byte < 0 || byte & 8 == half))?;
        let both =
            self.binary(if half == 0 { Move::UnpackLow(8) } else { Move::UnpackHigh(8) }, a, b);
        Some(self.permute(
            both,
            &mask.map(|byte| if byte < 0 { byte } else { byte % 8 + byte / SECOND * 8 }),
        ))
    }

    /// Where the inputs take turns, puts each in order and unpacks them.
    fn permute_then_unpack(&mut self, a: Source, b: Source, mask: &Mask) -> Option<Source> {
        let (size, even, odd) = [8, 4, 2, 1]
            .into_iter()
            .map(|size| {
                (
                    size,
                    alternate_lanes(mask, size, false),
                    alternate_lanes(&commuted(mask), size, true),
                )
            })
            .find(|(_, even, odd)| !even.iter().chain(odd).any(|&byte| is_second(byte)))?;
        let (action, [even, odd]) = before_unpacking([even, odd], size);
        let (even, odd) = (self.permute(a, &even), self.permute(b, &odd));
        Some(self.binary(action, even, odd))
    }

    fn blend_then_permute(&mut self, a: Source, b: Source, mask: &Mask) -> Option<Source> {
        let [blend, permutation] = blend_first(mask)?;
        let blended = self.blend(a, b, &blend);
        Some(self.permute(blended, &permutation))
    }

    fn permute_then_blend(&mut self, a: Source, b: Source, mask: &Mask) -> Option<Source> {
        let [first, second] = shares(mask, ANY);
        let (a, b) = (self.permute(a, &first), self.permute(b, &second));
        Some(self.blend(a, b, &as_blend(mask)))
    }

    /// Takes each byte from the same place in one input or the other.
    pub(super) fn blend(&mut self, a: Source, b: Source, mask: &Mask) -> Source {
        if let Some(action) = self.blend_by_immediate(mask) {
            return self.binary(action, a, b);
        }
        if self.level >= Level::Avx {
            return self.binary(Move::BlendBytes(ones_where(mask, is_second)), a, b);
        }
        let [first, second] = shares(mask, ZERO);
        let (a, b) = (self.clear(a, &first), self.clear(b, &second));
        self.binary(Move::Or, a, b)
    }

    /// Shuffles each input by itself, with zeros for the other's bytes.
    fn merge(&mut self, a: Source, b: Source, mask: &Mask) -> Source {
        let [first, second] = shares(mask, ZERO);
        let (a, b) = (self.with_zeros(a, &first), self.with_zeros(b, &second));
        self.binary(Move::Or, a, b)
    }

    /// Any bytes of one input, without `pshufb`.
    fn bytes_by_words(&mut self, a: Source, mask: &Mask) -> Source {
        if let Some(packed) = self.pack(a, a, mask) {
            return packed;
        }
        if fits(mask, |byte| byte ^ 1) {
            let up = self.unary(Move::ShiftLeft(2, 1), a);
            let down = self.unary(Move::ShiftRight(2, 1), a);
            return self.binary(Move::Or, up, down);
        }
        if let Some(swapped) =
            in_lanes::<8>(&mask.map(|byte| if byte < 0 { byte } else { byte ^ 1 }), 2)
        {
            let words = self.permute(a, &in_bytes(&swapped));
            return self.permute(words, &from_fn(|byte| byte as i8 ^ 1));
        }
        // Each byte becomes a word: twice itself if the mask wants pairs, and else zero-extended.
        let pairs: [i8; 8] = from_fn(|word| mask[2 * word].max(mask[2 * word + 1]));
        let wants_pairs = fits(mask, |byte| pairs[byte as usize / 2]);
        let filler = if wants_pairs { a } else { self.zero() };
        let low = self.binary(Move::UnpackLow(1), a, filler);
        let high = self.binary(Move::UnpackHigh(1), a, filler);
        let mut gather = |bytes: &[i8]| {
            let words: [i8; 8] = from_fn(|word| bytes[word] + if bytes[word] < 8 { 0 } else { 8 });
            self.narrow(low, high, &in_bytes(&words))
        };
        if wants_pairs {
            return gather(&pairs);
        }
        let (low, high) = (gather(&mask[..8]), gather(&mask[8..]));
        self.binary(Move::PackWords, low, high)
    }
}

fn without_zeros(mask: &Mask) -> Mask {
    mask.map(|source| source.max(ANY))
}

/// The bytes of the even or the odd lanes.
fn alternate_lanes(mask: &Mask, size: usize, odd: bool) -> [i8; 8] {
    from_fn(|byte| mask[(byte / size * 2 + usize::from(odd)) * size + byte % size])
}

/// The unpacking that spreads each of `inputs`, and the shuffles that must come before it.
fn before_unpacking<const N: usize>(inputs: [[i8; 8]; N], size: usize) -> (Move, [Mask; N]) {
    let is_high = inputs.iter().flatten().all(|&byte| !(0..8).contains(&byte));
    let action = if is_high { Move::UnpackHigh(size as u8) } else { Move::UnpackLow(size as u8) };
    (
        action,
        inputs.map(|bytes| {
            from_fn(|byte| if (byte >= 8) == is_high { bytes[byte % 8] } else { ANY })
        }),
    )
}

/// The unpacking of the first input and the one that starts at `other`.
fn unpack(mask: &Mask, other: i8) -> Option<Move> {
    [8, 4, 2, 1].into_iter().find_map(|size: i8| {
        let low = |byte: i8| byte / size % 2 * other + byte / (2 * size) * size + byte % size;
        (fits(mask, low).then_some(Move::UnpackLow(size as u8)))
            .or_else(|| fits(mask, |byte| low(byte) + 8).then_some(Move::UnpackHigh(size as u8)))
    })
}

/// How far up the first byte that matters has come from.
fn distance(mask: &Mask) -> Option<i8> {
    mask.iter()
        .zip(0..)
        .find(|(source, _)| **source >= 0)
        .map(|(source, byte)| source % SECOND - byte)
}

fn shift(mask: &Mask) -> Option<Move> {
    let distance = distance(mask).filter(|&distance| distance != 0)?;
    let size = [2, 4, 8, 16].into_iter().find(|&size| {
        fits(mask, |byte| {
            if (0..size).contains(&(byte % size + distance)) { byte + distance } else { ZERO }
        })
    })?;
    let direction = if distance < 0 { Move::ShiftLeft } else { Move::ShiftRight };
    Some(direction(size as u8, distance.unsigned_abs()))
}

/// The window on the first input followed by the one that starts at `other`.
fn align(mask: &Mask, other: i8) -> Option<Move> {
    let start = distance(mask)?.rem_euclid(16);
    fits(mask, |byte| (byte + start) % 16 + (byte + start) / 16 * other)
        .then_some(Move::Align(start as u8))
}

/// The size of the lowest lane, if `mask` repeats it.
pub(super) fn broadcast_size(mask: &[i8]) -> Option<u8> {
    [8, 4, 2, 1].into_iter().find(|&size| fits(mask, |byte| byte % size as i8))
}

pub(super) fn zero_extension(mask: &[i8]) -> Option<Move> {
    let (from, to) =
        [(1, 2), (2, 4), (4, 8), (1, 4), (2, 8), (1, 8)].into_iter().find(|&(from, to)| {
            fits(mask, |byte| if byte % to < from { byte / to * from + byte % to } else { ZERO })
        })?;
    Some(Move::ZeroExtend(from as u8, to as u8))
}

/// A bit for each lane, of `size` bytes, that comes from the second input.
pub(super) fn blend_bits(lanes: &[i8], size: i8) -> u8 {
    lanes.iter().zip(0..).map(|(&lane, place)| u8::from(lane >= SECOND / size) << place).sum()
}

/// The different values among `lanes`, padded with [`ANY`], unless there are more than two.
pub(super) fn at_most_two(lanes: impl Iterator<Item = i8>) -> Option<[i8; 2]> {
    let mut found = [ANY; 2];
    for lane in lanes.filter(|&lane| lane != ANY) {
        *found.iter_mut().find(|known| [ANY, lane].contains(known))? = lane;
    }
    Some(found)
}

/// Where `lane` is among `lanes`; [`ANY`] if it does not matter.
pub(super) fn position(lanes: &[i8], lane: i8) -> i8 {
    lanes.iter().position(|&known| known == lane && lane != ANY).map_or(ANY, |place| place as i8)
}

pub(super) fn stays_in_halves(words: &[i8; 8]) -> bool {
    words.iter().zip(0..).all(|(&word, place)| word == ANY || word / 4 == place / 4)
}
