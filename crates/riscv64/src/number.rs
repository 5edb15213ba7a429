//! The instructions that make a number in a register.

use sedge_codegen::mir::Opcode;
use smallvec::{SmallVec, smallvec};

use crate::{Features, layout, op};

/// An opcode, a width and an immediate. Each step but the first reads what the one before made.
pub(crate) type Step = (Opcode, u8, i64);
pub(crate) type Steps = SmallVec<[Step; 8]>;

/// The lowest 12 bits of `number`, as an instruction extends them.
pub(crate) fn low_part(number: i64) -> i64 {
    number << 52 >> 52
}

/// The immediate of the `lui` or `auipc` to which the low part is added.
pub(crate) fn high_part(number: i64) -> i64 {
    number.wrapping_add(0x800) >> 12 & 0xf_ffff
}

/// The shortest of several ways to make `number`.
pub(crate) fn steps(number: i64, features: Features) -> Steps {
    let mut best = from_the_top(number);
    let mut consider = |start: i64, last: Step| {
        if best.len() > 1
            && let steps = from_the_top(start)
            && steps.len() + 1 < best.len()
        {
            best = steps.into_iter().chain([last]).collect();
        }
    };
    let (leading, trailing) = (number.leading_zeros() % 64, number.trailing_zeros() % 64);
    consider(number >> trailing, (op::SLL_IMM, 8, trailing.into()));
    for fill in [0, (1u64 << leading) - 1] {
        consider(number << leading | fill as i64, (op::SRL_IMM, 8, leading.into()));
    }
    if features.contains(Features::ZBA) && leading == 32 {
        consider((number as i32).into(), (op::ZEXT_W, 8, 0));
    }
    best
}

/// Makes the upper bits first, and then shifts in up to twelve more at a time.
fn from_the_top(number: i64) -> Steps {
    let low = low_part(number);
    let (mut steps, width) = if layout::I_TYPE.fits(number) {
        return smallvec![(op::NUMBER, 8, number)];
    } else if i32::try_from(number).is_ok() {
        (smallvec![(op::LUI, 8, high_part(number))], 4)
    } else {
        let rest = number.wrapping_sub(low);
        let mut shift = rest.trailing_zeros();
        // A `lui` brings twelve zeros of its own.
        if !layout::I_TYPE.fits(rest >> shift)
            && i32::try_from(rest >> (shift - 12)).is_ok()
            && shift > 12
        {
            shift -= 12;
        }
        let mut steps = from_the_top(rest >> shift);
        steps.push((op::SLL_IMM, 8, shift.into()));
        (steps, 8)
    };
    steps.extend((low != 0).then_some((op::ADD_IMM, width, low)));
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(steps: &[Step]) -> i64 {
        steps.iter().fold(0, |value: i64, &(opcode, width, immediate)| match opcode {
            op::NUMBER => immediate,
            op::LUI => ((immediate << 12) as i32).into(),
            op::SLL_IMM => value << immediate,
            op::SRL_IMM => (value as u64 >> immediate) as i64,
            op::ZEXT_W => value & 0xffff_ffff,
            _ if width == 4 => (value.wrapping_add(immediate) as i32).into(),
            _ => value.wrapping_add(immediate),
        })
    }

    #[test]
    fn the_steps_make_the_number() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = [0, i64::MIN, i64::MAX, 0x7fff_ffff, 0x7fff_f800, 0x8000_0000, -0x8000_0001];
        let drawn = (0..100_000)
            .map(|_| (random.i64(..) >> random.u32(..64) << random.u32(..64)) ^ -random.i64(0..2));
        for number in drawn.chain(edges) {
            let steps = steps(number, Features::all());
            assert_eq!(run(&steps), number);
            assert!(steps.len() <= 8);
        }
    }

    #[test]
    fn a_mask_takes_two_steps() {
        assert_eq!(
            [0xffff_ffff, i64::MAX, i64::MIN].map(|it| steps(it, Features::GC).len()),
            [2; 3]
        );
    }
}
