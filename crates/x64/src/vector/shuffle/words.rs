//! Any shuffle of the eight words of one register, from what SSE2 has: `pshufd`, which moves
//! dwords anywhere, and `pshuflw` and `pshufhw`, which move words within a qword.

use std::array::from_fn;

use super::narrow::{at_most_two, position, stays_in_halves};
use super::plan::*;

type Words = [i8; 8];

const IN_PLACE: Words = [0, 1, 2, 3, 4, 5, 6, 7];

impl Planner {
    pub(super) fn words(&mut self, a: Source, words: &Words) -> Source {
        if stays_in_halves(words) {
            return self.within_halves(a, words);
        }
        let strategies: [Strategy<8>; 3] = [
            |planner, a, _, words| planner.arrange_first(a, &IN_PLACE, words),
            |planner, a, _, words| planner.arrange_first(a, &as_finished_pairs(words)?, words),
            |planner, a, _, words| planner.arrange_first(a, &by_destination(words)?, words),
        ];
        self.cheapest(&strategies, Self::with_exchanged_copy, (a, a), words)
    }

    fn arrange_first(&mut self, a: Source, arrangement: &Words, words: &Words) -> Option<Source> {
        let (dwords, last) = after_arranging(arrangement, words)?;
        let arranged = self.within_halves(a, arrangement);
        let moved = self.unary(Move::Dwords(selector(&dwords)), arranged);
        Some(self.within_halves(moved, &last))
    }

    /// Takes the words that change halves from a copy whose halves are exchanged.
    fn with_exchanged_copy(&mut self, a: Source, _: Source, words: &Words) -> Source {
        let crosses = |place: usize| words[place] != ANY && words[place] / 4 != place as i8 / 4;
        let exchanged = self.unary(Move::Dwords(selector(&[2, 3, 0, 1])), a);
        let near = self
            .within_halves(a, &from_fn(|place| if crosses(place) { ANY } else { words[place] }));
        let far = self.within_halves(
            exchanged,
            &from_fn(|place| if crosses(place) { words[place] ^ 4 } else { ANY }),
        );
        let blend: Words =
            from_fn(|place| place as i8 + if crosses(place) { SECOND / 2 } else { 0 });
        self.blend(near, far, &in_bytes(&blend))
    }

    fn within_halves(&mut self, mut a: Source, words: &Words) -> Source {
        if !fits(&words[..4], |word| word) {
            a = self.unary(Move::LowWords(selector(&words[..4])), a);
        }
        if !fits(&words[4..], |word| word + 4) {
            a = self.unary(Move::HighWords(selector(&words[4..])), a);
        }
        a
    }
}

/// The move of dwords and then that within halves which make `words` from `arrangement`.
fn after_arranging(arrangement: &Words, words: &Words) -> Option<([i8; 4], Words)> {
    let (mut dwords, mut last) = ([ANY; 4], [ANY; 8]);
    let pair = |dword: i8| &arrangement[2 * dword as usize..][..2];
    for half in 0..2 {
        let wanted = &words[4 * half..][..4];
        let holding =
            |dwords: [i8; 2]| -> [i8; 4] { from_fn(|word| pair(dwords[word / 2])[word % 2]) };
        let choices = || (0..16).map(|choice| [choice / 4, choice % 4]);
        let is_exact = |&choice: &[i8; 2]| fits(wanted, |word| holding(choice)[word as usize]);
        let suffices = |&choice: &[i8; 2]| {
            wanted.iter().all(|word| *word == ANY || holding(choice).contains(word))
        };
        let exact = choices().find(is_exact);
        let choice = exact.or_else(|| choices().find(suffices))?;
        dwords[2 * half..][..2].copy_from_slice(&choice);
        if exact.is_none() {
            for (place, &word) in last[4 * half..].iter_mut().zip(wanted) {
                *place = position(&holding(choice), word);
            }
        }
    }
    Some((dwords, last))
}

/// The arrangement within halves that holds each dword of the result, finished.
fn as_finished_pairs(words: &Words) -> Option<Words> {
    let mut arrangement = [ANY; 8];
    for pair in words.chunks(2).filter(|pair| *pair != [ANY; 2]) {
        let half = pair[0].max(pair[1]) / 4;
        if pair.iter().any(|&word| word != ANY && word / 4 != half) {
            return None;
        }
        let mut places = arrangement[4 * half as usize..][..4].chunks_mut(2);
        places.find(|place| *place == pair || *place == [ANY; 2])?.copy_from_slice(pair);
    }
    Some(arrangement)
}

/// The arrangement in which each half has a dword for each half of the result.
fn by_destination(words: &Words) -> Option<Words> {
    let mut arrangement = [ANY; 8];
    for (dword, place) in arrangement.chunks_mut(2).enumerate() {
        let wanted = words[4 * (dword % 2)..][..4].iter().copied();
        place.copy_from_slice(&at_most_two(wanted.filter(|word| word / 4 == dword as i8 / 2))?);
    }
    Some(arrangement)
}
