//! Runs plans on a model of the instructions, written from the manual and not from the planner.

use std::array::from_fn;

use super::plan::*;

type Register = [u8; 32];

/// What stands in the bytes that an instruction leaves undefined.
const JUNK: u8 = 0xee;

fn field(immediate: u8, index: usize) -> usize {
    usize::from(immediate >> (2 * (index % 4)) & 3)
}

/// Byte `at` of the result of a move that treats each half alike; `a` and `b` are those halves.
fn in_half(action: Move, a: &[u8], b: &[u8], at: usize) -> u8 {
    let unpack = |size: u8, start: usize| {
        let (size, lane) = (usize::from(size), at / usize::from(size));
        [a, b][lane % 2][start + lane / 2 * size + at % size]
    };
    let packed = [a, b][at / 8];
    match action {
        Move::UnpackLow(size) => unpack(size, 0),
        Move::UnpackHigh(size) => unpack(size, 8),
        Move::Dwords(order) => a[4 * field(order, at / 4) + at % 4],
        Move::LowWords(order) if at < 8 => a[2 * field(order, at / 2) + at % 2],
        Move::HighWords(order) if at >= 8 => a[8 + 2 * field(order, at / 2) + at % 2],
        Move::LowWords(_) | Move::HighWords(_) => a[at],
        Move::DwordsOfBoth(order) => packed[4 * field(order, at / 4) + at % 4],
        Move::ShiftLeft(size, by) if at as u8 % size >= by => a[at - usize::from(by)],
        Move::ShiftRight(size, by) if at as u8 % size + by < size => a[at + usize::from(by)],
        Move::Zero | Move::ShiftLeft(..) | Move::ShiftRight(..) => 0,
        Move::SignedUpperWords if at % 4 < 2 => a[at + 2],
        Move::SignedUpperWords => (a[at | 3] as i8 >> 7) as u8,
        Move::Align(by) => [b, a].concat()[at + usize::from(by)],
        Move::BlendWords(bits) => [a, b][usize::from(bits >> (at / 2) & 1)][at],
        Move::PackWords => {
            i16::from_le_bytes(from_fn(|i| packed[at % 8 * 2 + i])).clamp(0, 255) as u8
        }
        Move::PackDwords => {
            let dword = i32::from_le_bytes(from_fn(|i| packed[at % 8 / 2 * 4 + i]));
            dword.clamp(-0x8000, 0x7fff).to_le_bytes()[at % 2]
        }
        _ => unreachable!("{action:?} may differ between halves"),
    }
}

fn byte_of(action: Move, a: &Register, b: &Register, at: usize) -> u8 {
    let half = at & 16;
    match action {
        Move::Bytes(control) if control[at] >= 0x80 => 0,
        Move::Bytes(control) => a[half + usize::from(control[at] & 15)],
        Move::BlendDwords(bits) => [a, b][usize::from(bits >> (at / 4) & 1)][at],
        Move::BlendBytes(control) => [a, b][usize::from(control[at] >> 7)][at],
        Move::And(control) => a[at] & control[at],
        Move::Or => a[at] | b[at],
        Move::ReplaceLowest(size) => [a, b][usize::from(at < size.into())][at],
        Move::KeepLowQword => a[at] * u8::from(at < 8),
        Move::Broadcast(size) => a[at % usize::from(size)],
        Move::ZeroExtend(from, to) if at as u8 % to < from => {
            a[usize::from(at as u8 / to * from + at as u8 % to)]
        }
        Move::ZeroExtend(..) => 0,
        Move::CrossQwords(order) => a[8 * field(order, at / 8) + at % 8],
        Move::CrossDwords(control) => a[4 * usize::from(control[at & !3] & 7) + at % 4],
        Move::Halves(order) => match usize::from(order >> (half / 4) & 15) {
            8.. => 0,
            source => [a, b][source / 2][source % 2 * 16 + at % 16],
        },
        Move::UpperHalf => a[16 + at],
        Move::Concatenate => [a, b][at / 16][at % 16],
        _ => in_half(action, &a[half..][..16], &b[half..][..16], at % 16),
    }
}

/// The least level that has the step's instruction.
fn level_of(step: &Step) -> Option<Level> {
    use Move::*;
    Some(match (step.action, step.is_wide) {
        (ReplaceLowest(_) | KeepLowQword | UpperHalf, true) => return None,
        (CrossQwords(_) | CrossDwords(_) | Halves(_) | Concatenate, false) => return None,
        (Zero | UnpackLow(4 | 8) | UnpackHigh(4 | 8) | Dwords(_) | DwordsOfBoth(_), true) => {
            Level::Avx
        }
        (BlendDwords(_) | And(_) | Or | Halves(_) | Concatenate, true) => Level::Avx,
        (_, true) | (Broadcast(_), _) => Level::Avx2,
        (UpperHalf | BlendBytes(_), _) => Level::Avx,
        (BlendDwords(_) | BlendWords(_) | ZeroExtend(..), _) => Level::Sse41,
        (Align(_) | Bytes(_), _) => Level::Ssse3,
        _ => Level::Sse2,
    })
}

/// Plans `mask`, checks the plan, and gives the number of its steps.
fn check(level: Level, mask: &[i8]) -> usize {
    let mut planner = Planner::new(level);
    let result = match mask.try_into() {
        Ok(mask) => planner.narrow(Source::FIRST, Source::SECOND, mask),
        Err(_) => planner.wide(Source::FIRST, Source::SECOND, mask.try_into().unwrap()),
    };
    let input = |byte: usize| (byte as u8 + 1).wrapping_mul(37);
    let mut registers: Vec<Register> = vec![from_fn(input), from_fn(|byte| input(byte + 32))];
    for step in &planner.steps {
        assert!(
            level_of(step).is_some_and(|needed| needed <= level),
            "{step:?} at {level:?} for {mask:?}"
        );
        let [a, b] = step.inputs.map(|input| registers[input.index()]);
        registers.push(from_fn(|at| {
            if at < 16 || step.is_wide { byte_of(step.action, &a, &b, at) } else { JUNK }
        }));
    }
    for (&source, actual) in
        mask.iter().zip(registers[result.index()]).filter(|(source, _)| **source != ANY)
    {
        let expected = if source == ZERO { 0 } else { input(source as usize) };
        assert_eq!(actual, expected, "{mask:?} at {level:?}: {:?}", planner.steps);
    }
    planner.steps.len()
}

/// A mask of bytes from one of lanes, which numbers the second input's after the first's.
fn spread(bytes: usize, lanes: &[i8]) -> Vec<i8> {
    let (size, count) = ((bytes / lanes.len()) as i8, lanes.len() as i8);
    let byte = |lane: i8, at| {
        if lane < 0 { lane } else { lane / count * SECOND + lane % count * size + at }
    };
    lanes.iter().flat_map(|&lane| (0..size).map(move |at| byte(lane, at))).collect()
}

const SHAPES: [(Level, usize); 7] = [
    (Level::Sse2, 16),
    (Level::Ssse3, 16),
    (Level::Sse41, 16),
    (Level::Avx, 16),
    (Level::Avx2, 16),
    (Level::Avx, 32),
    (Level::Avx2, 32),
];

#[test]
fn every_shuffle_of_four_lanes_is_right() {
    for (level, bytes) in SHAPES {
        for code in 0..10_000 {
            let lanes = [1, 10, 100, 1000].map(|digit| (code / digit % 10) as i8 - 2);
            check(level, &spread(bytes, &lanes));
        }
    }
}

#[test]
fn random_shuffles_are_right() {
    let mut state = 0x5eed_u64;
    let mut below = |limit: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    for round in 0..30_000 {
        let (level, bytes) = SHAPES[round % SHAPES.len()];
        let count = bytes >> below(3);
        let (range, unused, zeros) = (count << below(3) >> 1, below(8), below(2) * below(6));
        // Strided masks, with a few lanes unused, reach the special cases that random ones miss.
        let (is_strided, start, stride, group) =
            (below(2) == 0, below(range), below(5), 1 << below(3));
        let jump = [0, 1, count / 2, count][below(4)];
        let lanes: Vec<i8> = (0..count)
            .map(|lane| match below(10) {
                roll if roll < unused => ANY,
                roll if roll < unused + zeros => ZERO,
                _ if is_strided => {
                    ((start + lane / group * stride + lane % group * jump) % range) as i8
                }
                _ => below(range) as i8,
            })
            .collect();
        check(level, &spread(bytes, &lanes));
    }
}

#[test]
fn common_shuffles_are_short() {
    let steps = |level, bytes, lanes: &[i8]| check(level, &spread(bytes, lanes));
    assert_eq!(steps(Level::Sse2, 16, &[0, 8, 1, 9, 2, 10, 3, 11]), 1);
    assert_eq!(steps(Level::Sse2, 16, &[0, 2, 4, 6]), 1);
    assert_eq!(steps(Level::Sse2, 16, &[3; 8]), 2);
    assert_eq!(steps(Level::Sse2, 16, &[7, 6, 5, 4, 3, 2, 1, 0]), 3);
    assert_eq!(steps(Level::Sse2, 16, &from_fn::<_, 16, _>(|lane| 2 * lane as i8 + 1)), 3);
    assert_eq!(steps(Level::Sse2, 16, &from_fn::<_, 16, _>(|lane| lane as i8 + 5)), 3);
    assert_eq!(steps(Level::Ssse3, 16, &from_fn::<_, 16, _>(|lane| lane as i8 + 5)), 1);
    assert_eq!(steps(Level::Avx2, 32, &[0, 8, 1, 9, 4, 12, 5, 13]), 1);
    assert_eq!(steps(Level::Avx2, 32, &[0, 2, 4, 6, 8, 10, 12, 14]), 2);
}
