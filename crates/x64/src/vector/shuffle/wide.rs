//! Plans for shuffles of 32 bytes. Few instructions cross between the halves of a register, so
//! most plans are a move of whole halves or lanes, before or after a shuffle within halves.

use std::array::from_fn;

use super::narrow::{at_most_two, blend_bits, broadcast_size, position, zero_extension};
use super::plan::*;

type Mask = super::plan::Mask<32>;

impl Planner {
    /// Plans any shuffle of 32 bytes.
    pub fn wide(&mut self, a: Source, b: Source, mask: &Mask) -> Source {
        self.is_wide = true;
        match (mask.iter().any(|&byte| is_first(byte)), mask.iter().any(|&byte| is_second(byte))) {
            (false, false) if mask.contains(&ZERO) => return self.zero(),
            (false, true) => return self.wide(b, a, &commuted(mask)),
            _ => {}
        }
        if fits(mask, |byte| byte) {
            return a;
        }
        if mask[16..] == [ANY; 16] {
            return self.cheapest(&[Self::in_one_move], Self::half_by_half, (a, b), mask);
        }
        if let Some(result) =
            self.in_one_move(a, b, mask).or_else(|| self.within_wide_halves(a, b, mask))
        {
            return result;
        }
        let strategies =
            [Self::halves_first, Self::qwords_last, Self::blend_then_cross, Self::cross_then_blend];
        self.cheapest(&strategies, Self::half_by_half, (a, b), mask)
    }

    fn in_one_move(&mut self, a: Source, b: Source, mask: &Mask) -> Option<Source> {
        let uses_both = mask.iter().any(|&byte| is_second(byte));
        let action = self.one_wide_move(mask, uses_both)?;
        Some(self.binary(action, a, if uses_both { b } else { a }))
    }

    fn one_wide_move(&self, mask: &Mask, uses_both: bool) -> Option<Move> {
        let dwords = in_lanes::<8>(mask, 4).filter(|dwords| !dwords.contains(&ZERO));
        if let Some(dwords) = dwords.filter(|_| *mask == as_blend(mask)) {
            return Some(Move::BlendDwords(blend_bits(&dwords, 4)));
        }
        if self.level >= Level::Avx2 && !uses_both {
            if let Some(action) =
                broadcast_size(mask).map(Move::Broadcast).or_else(|| zero_extension(mask))
            {
                return Some(action);
            }
            if let Some(dwords) = dwords.filter(|_| repeated(mask).is_none()) {
                let indices =
                    from_fn(|byte| if byte % 4 == 0 { dwords[byte / 4].max(0) as u8 } else { 0 });
                let qwords =
                    in_lanes::<4>(mask, 8).map(|qwords| Move::CrossQwords(selector(&qwords)));
                return Some(qwords.unwrap_or(Move::CrossDwords(indices)));
            }
        }
        in_lanes::<2>(mask, 16).map(halves_move)
    }

    /// A shuffle in which no byte changes halves.
    fn within_wide_halves(&mut self, a: Source, b: Source, mask: &Mask) -> Option<Source> {
        if !stays_in_halves(mask) {
            return None;
        }
        // AVX alone has only the moves of floats.
        let is_possible = |half: &[i8; 16]| {
            self.level >= Level::Avx2 || !half.contains(&ZERO) && in_lanes::<4>(half, 4).is_some()
        };
        if let Some(half) = repeated(mask).filter(is_possible) {
            return Some(self.narrow(a, b, &half));
        }
        if self.level < Level::Avx2 {
            return None;
        }
        let is_blend = *mask == as_blend(mask);
        if is_blend && !mask.contains(&ZERO) {
            return Some(self.binary(Move::BlendBytes(ones_where(mask, is_second)), a, b));
        }
        let [first, second] = shares(mask, ZERO);
        let mut place = |input, share: Mask| {
            let action = if is_blend {
                Move::And(ones_where(&share, is_first))
            } else {
                Move::Bytes(byte_control(&share))
            };
            share.iter().any(|&byte| byte >= 0).then(|| self.unary(action, input))
        };
        match (place(a, first), place(b, second)) {
            (Some(a), Some(b)) => Some(self.binary(Move::Or, a, b)),
            (a, b) => a.or(b),
        }
    }

    /// Where each half of the result draws on two halves at most, brings those into place.
    fn halves_first(&mut self, a: Source, b: Source, mask: &Mask) -> Option<Source> {
        let drawn_on = |half: usize| {
            let sources = mask[16 * half..][..16].iter().filter(|&&byte| byte >= 0);
            at_most_two(sources.map(|byte| byte / 16))
        };
        let halves = [drawn_on(0)?, drawn_on(1)?];
        let [first, second] = [0, 1].map(|input| match [halves[0][input], halves[1][input]] {
            [ANY | 0, ANY | 1] => a,
            [ANY | 2, ANY | 3] => b,
            pair => self.binary(halves_move(pair), a, b),
        });
        let rest = from_fn(|byte| match mask[byte] {
            source @ (ANY | ZERO) => source,
            source => {
                position(&halves[byte / 16], source / 16) * SECOND + (byte as i8 & 16) + source % 16
            }
        });
        self.within_wide_halves(first, second, &rest)
    }

    /// Where each qword of the result draws on one side, makes it there and then moves it.
    fn qwords_last(&mut self, a: Source, b: Source, mask: &Mask) -> Option<Source> {
        if self.level < Level::Avx2 {
            return None;
        }
        let (mut first, mut qwords, mut used) = ([ANY; 32], [ANY; 4], [0; 2]);
        for (qword, bytes) in qwords.iter_mut().zip(mask.chunks(8)) {
            let Some(&source) = bytes.iter().max().filter(|_| bytes != [ANY; 8]) else { continue };
            let side = usize::from(source & 16 != 0);
            *qword = 2 * side as i8 + Some(used[side]).filter(|&used| used < 2)?;
            used[side] += 1;
            first[8 * *qword as usize..][..8].copy_from_slice(bytes);
        }
        let made = self.within_wide_halves(a, b, &first)?;
        Some(self.unary(Move::CrossQwords(selector(&qwords)), made))
    }

    fn blend_then_cross(&mut self, a: Source, b: Source, mask: &Mask) -> Option<Source> {
        let [blend, permutation] = blend_first(mask).filter(|_| self.can_separate(mask))?;
        let blended = self.wide(a, b, &blend);
        Some(self.wide(blended, blended, &permutation))
    }

    fn cross_then_blend(&mut self, a: Source, b: Source, mask: &Mask) -> Option<Source> {
        let [first, second] = self.can_separate(mask).then(|| shares(mask, ANY))?;
        let (a, b) = (self.wide(a, a, &first), self.wide(b, b, &second));
        Some(self.wide(a, b, &as_blend(mask)))
    }

    /// Whether blending the inputs and moving lanes as separate steps makes the problem smaller.
    fn can_separate(&self, mask: &Mask) -> bool {
        self.level >= Level::Avx2
            && mask.iter().any(|&byte| is_second(byte))
            && !mask.contains(&ZERO)
    }

    /// Makes each half of the result from the four halves of the inputs.
    fn half_by_half(&mut self, a: Source, b: Source, mask: &Mask) -> Source {
        self.is_wide = false;
        let mut halves = [a, a, b, b];
        for half in [1, 3] {
            if mask.iter().any(|&byte| byte / 16 == half as i8) {
                halves[half] = self.unary(Move::UpperHalf, halves[half]);
            }
        }
        let [low, high] =
            [0, 16].map(|start| self.of_four(halves, &from_fn(|byte| mask[start + byte])));
        self.is_wide = true;
        if mask[16..] == [ANY; 16] { low } else { self.binary(Move::Concatenate, low, high) }
    }

    fn of_four(&mut self, halves: [Source; 4], mask: &[i8; 16]) -> Source {
        let mut of_two = |pair: [i8; 2], mask: &[i8; 16]| {
            let [a, b] = pair.map(|half| halves[half.max(0) as usize]);
            let renumber = |byte| {
                if byte < 0 { byte } else { position(&pair, byte / 16) * SECOND + byte % 16 }
            };
            self.narrow(a, b, &mask.map(renumber))
        };
        if let Some(pair) =
            at_most_two(mask.iter().filter(|&&byte| byte >= 0).map(|byte| byte / 16))
        {
            return of_two(pair, mask);
        }
        let first = of_two([0, 1], &mask.map(|byte| if is_first(byte) { byte } else { ANY }));
        let second = of_two([2, 3], &mask.map(|byte| if is_second(byte) { byte } else { ANY }));
        self.narrow(first, second, &as_blend(mask))
    }
}

fn halves_move(halves: [i8; 2]) -> Move {
    let code = |half: i8| if half < 0 { 8 } else { half as u8 };
    match halves {
        [0, 2] => Move::Concatenate,
        [low, high] => Move::Halves(code(low) | code(high) << 4),
    }
}

fn stays_in_halves(mask: &Mask) -> bool {
    mask.iter().zip(0..).all(|(&source, byte)| source < 0 || (source ^ byte) & 16 == 0)
}

/// The shuffle of 16 bytes that `mask` applies to both halves.
fn repeated(mask: &Mask) -> Option<[i8; 16]> {
    let local = mask.map(|source| if source < 0 { source } else { source & !16 });
    let half = from_fn(|byte| if local[byte] == ANY { local[byte + 16] } else { local[byte] });
    (stays_in_halves(mask) && fits(&local, |byte| half[byte as usize % 16])).then_some(half)
}
