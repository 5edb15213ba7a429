//! What the shuffle planner reads and writes: masks of bytes, and short programs of moves.

use smallvec::SmallVec;

/// In a mask, a byte that may hold anything.
pub const ANY: i8 = -1;
/// In a mask, a byte that must be zero.
pub const ZERO: i8 = -2;
/// In a mask, the number of the second input's first byte.
pub const SECOND: i8 = 32;

/// For each byte of a result, the byte of the inputs that it takes, or [`ANY`] or [`ZERO`].
pub type Mask<const BYTES: usize> = [i8; BYTES];

/// The bytes of a constant operand.
pub type Control = [u8; 32];

/// The instructions that a plan may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Sse2,
    Ssse3,
    Sse41,
    Avx,
    Avx2,
}

/// One instruction. Sizes are in bytes. Those down to `PackDwords` treat both halves of a wide
/// register alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Zero,
    UnpackLow(u8),
    UnpackHigh(u8),
    /// `pshufd`.
    Dwords(u8),
    LowWords(u8),
    HighWords(u8),
    /// `shufps`.
    DwordsOfBoth(u8),
    /// Within lanes of the first size, by the second.
    ShiftLeft(u8, u8),
    ShiftRight(u8, u8),
    /// The upper word of each dword, sign-extended.
    SignedUpperWords,
    /// `palignr`: the second input is the lower.
    Align(u8),
    BlendWords(u8),
    /// `pshufb`.
    Bytes(Control),
    /// `packuswb`.
    PackWords,
    /// `packssdw`.
    PackDwords,
    BlendDwords(u8),
    BlendBytes(Control),
    And(Control),
    Or,
    /// `movss` or `movsd`.
    ReplaceLowest(u8),
    /// `movq`.
    KeepLowQword,
    Broadcast(u8),
    ZeroExtend(u8, u8),
    /// `vpermq`.
    CrossQwords(u8),
    /// `vpermd`.
    CrossDwords(Control),
    /// `vperm2f128`.
    Halves(u8),
    UpperHalf,
    /// The lower halves of both inputs.
    Concatenate,
}

/// An input of the shuffle, or the result of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source(u8);

impl Source {
    pub const FIRST: Self = Self(0);
    pub const SECOND: Self = Self(1);

    /// The position in a list of the two inputs and then the result of each step.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub action: Move,
    /// Whether it works on 32 bytes. If not, it reads the lower halves of wide inputs.
    pub is_wide: bool,
    /// A move with one input has it twice.
    pub inputs: [Source; 2],
}

impl Step {
    /// The inputs that its instruction has.
    pub fn reads(&self) -> &[Source] {
        use Move::*;
        match self.action {
            Zero => &[],
            UnpackLow(_) | UnpackHigh(_) | DwordsOfBoth(_) | Align(_) | PackWords | PackDwords
            | Or | BlendWords(_) | BlendDwords(_) | BlendBytes(_) | ReplaceLowest(_)
            | Halves(_) | Concatenate => &self.inputs,
            _ => &self.inputs[..1],
        }
    }
}

/// A plan in the making.
pub struct Planner {
    pub steps: SmallVec<[Step; 8]>,
    pub(super) level: Level,
    pub(super) is_wide: bool,
}

/// One way to shuffle two sources, which gives up if the mask does not suit it.
pub(super) type Strategy<const BYTES: usize> =
    fn(&mut Planner, Source, Source, &Mask<BYTES>) -> Option<Source>;

impl Planner {
    pub fn new(level: Level) -> Self {
        Self { steps: SmallVec::new(), level, is_wide: false }
    }

    /// The steps, with gaps for those on which `result` does not depend.
    pub fn needed_for(&self, result: Source) -> SmallVec<[Option<Step>; 8]> {
        let mut needed = SmallVec::from_elem(None, self.steps.len());
        let mut wanted = SmallVec::<[Source; 8]>::from_slice(&[result]);
        while let Some(source) = wanted.pop() {
            if let Some(index) = source.index().checked_sub(2) {
                let slot: &mut Option<Step> = &mut needed[index];
                if slot.replace(self.steps[index]).is_none() {
                    wanted.extend_from_slice(self.steps[index].reads());
                }
            }
        }
        needed
    }

    pub(super) fn binary(&mut self, action: Move, a: Source, b: Source) -> Source {
        self.steps.push(Step { action, is_wide: self.is_wide, inputs: [a, b] });
        Source(self.steps.len() as u8 + 1)
    }

    pub(super) fn unary(&mut self, action: Move, a: Source) -> Source {
        self.binary(action, a, a)
    }

    pub(super) fn zero(&mut self) -> Source {
        self.unary(Move::Zero, Source::FIRST)
    }

    /// Follows the cheapest of `strategies`, or else `fallback`, which suits every mask.
    pub(super) fn cheapest<const BYTES: usize>(
        &mut self,
        strategies: &[Strategy<BYTES>],
        fallback: fn(&mut Self, Source, Source, &Mask<BYTES>) -> Source,
        (a, b): (Source, Source),
        mask: &Mask<BYTES>,
    ) -> Source {
        let start = self.steps.len();
        let mut result = fallback(self, a, b, mask);
        let mut best: SmallVec<[Step; 8]> = self.steps.drain(start..).collect();
        for strategy in strategies {
            let attempt = strategy(self, a, b, mask);
            if let Some(attempt) = attempt.filter(|_| cost(&self.steps[start..]) < cost(&best)) {
                (result, best) = (attempt, self.steps[start..].into());
            }
            self.steps.truncate(start);
        }
        self.steps.extend(best);
        result
    }
}

fn cost(steps: &[Step]) -> u32 {
    let cost_of = |step: &Step| match step.action {
        Move::Zero => 1,
        Move::And(_) | Move::Bytes(_) | Move::CrossQwords(_) | Move::Halves(_) => 3,
        Move::BlendBytes(_) | Move::CrossDwords(_) => 4,
        _ => 2,
    };
    steps.iter().map(cost_of).sum()
}

/// Whether `mask` asks for nothing but what `pattern` gives for each byte.
pub(super) fn fits(mask: &[i8], pattern: impl Fn(i8) -> i8) -> bool {
    mask.iter().zip(0..).all(|(&source, byte)| source == ANY || source == pattern(byte))
}

/// `mask` in lanes of `size` bytes, if it moves only whole ones.
pub(super) fn in_lanes<const LANES: usize>(mask: &[i8], size: i8) -> Option<[i8; LANES]> {
    let mut lanes = [ANY; LANES];
    for (lane, bytes) in lanes.iter_mut().zip(mask.chunks(size as usize)) {
        let Some(&known) = bytes.iter().find(|&&source| source != ANY) else { continue };
        *lane = if known == ZERO { ZERO } else { known / size };
        if !fits(bytes, |byte| if known == ZERO { ZERO } else { *lane * size + byte }) {
            return None;
        }
    }
    Some(lanes)
}

/// The mask of bytes for one of `lanes`.
pub(super) fn in_bytes<const BYTES: usize>(lanes: &[i8]) -> Mask<BYTES> {
    let size = BYTES / lanes.len();
    std::array::from_fn(|byte| match lanes[byte / size] {
        lane @ (ANY | ZERO) => lane,
        lane => lane * size as i8 + (byte % size) as i8,
    })
}

/// The immediate that picks four lanes; those that do not matter stay in place.
pub(super) fn selector(lanes: &[i8]) -> u8 {
    let pick =
        |(&lane, place): (&i8, u8)| (if lane < 0 { place } else { lane as u8 & 3 }) << (2 * place);
    lanes.iter().zip(0..4).map(pick).sum()
}

pub(super) fn is_first(source: i8) -> bool {
    (0..SECOND).contains(&source)
}

pub(super) fn is_second(source: i8) -> bool {
    source >= SECOND
}

/// The same shuffle of the inputs in the other order.
pub(super) fn commuted<const BYTES: usize>(mask: &Mask<BYTES>) -> Mask<BYTES> {
    mask.map(|source| if source < 0 { source } else { source ^ SECOND })
}

/// What each input gives to the result, as a mask of its own with `filler` for the other's bytes.
pub(super) fn shares<const BYTES: usize>(mask: &Mask<BYTES>, filler: i8) -> [Mask<BYTES>; 2] {
    [*mask, commuted(mask)].map(|mask| mask.map(|byte| if is_second(byte) { filler } else { byte }))
}

/// The mask that leaves each byte in place, taking it from the input that `mask` does.
pub(super) fn as_blend<const BYTES: usize>(mask: &Mask<BYTES>) -> Mask<BYTES> {
    std::array::from_fn(
        |byte| if mask[byte] < 0 { mask[byte] } else { mask[byte] & SECOND | byte as i8 },
    )
}

/// A blend and then a shuffle of one input that do the work of `mask`, if no two bytes collide.
pub(super) fn blend_first<const BYTES: usize>(mask: &Mask<BYTES>) -> Option<[Mask<BYTES>; 2]> {
    let mut blend = [ANY; BYTES];
    for &source in mask.iter().filter(|&&source| source >= 0) {
        let place = &mut blend[(source % SECOND) as usize];
        if *place != ANY && *place != source {
            return None;
        }
        *place = source;
    }
    Some([blend, mask.map(|source| source % SECOND)])
}

/// The constant with `byte` of each entry of `mask`, repeated to fill a wide register.
pub(super) fn control(mask: &[i8], byte: impl Fn(i8) -> u8) -> Control {
    std::array::from_fn(|index| byte(mask[index % mask.len()]))
}

/// The constant with ones where `test` holds of the entry of `mask`.
pub(super) fn ones_where(mask: &[i8], test: impl Fn(i8) -> bool) -> Control {
    control(mask, |source| if test(source) { 0xff } else { 0 })
}

/// The operand of `pshufb` for a mask that stays within each half of one input.
pub(super) fn byte_control(mask: &[i8]) -> Control {
    control(mask, |source| if source < 0 { 0x80 } else { source as u8 & 15 })
}
