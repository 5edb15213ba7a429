//! Random instructions that fit a form.

use fastrand::Rng;
use sedge_asm::{Expression, Listing};
use sedge_codegen::mir::{Inst, Opcode, Reg};
use sedge_codegen::risc::{Field, Form, Isa};

pub const SAMPLES_OF_A_FORM: usize = 24;
/// How many changes lie between two samples, and how many may pass before a form has none.
const CHANGES_BETWEEN: usize = 24;
const MAX_CHANGES: usize = 1_000_000;

/// One instruction, as the table prints it and encodes it.
pub struct Sample {
    pub inst: Inst,
    pub text: String,
    pub bytes: Vec<u8>,
}

/// Samples of `form`, met on a random walk that never lets fewer of its leading fields fit.
pub fn samples<T: Isa>(form: &Form, random: &mut Rng) -> Vec<Sample> {
    let fitting = |inst: &Inst| {
        let fits = |&(field, at): &(T::Field, usize)| field.encode(inst.regs[at], inst).is_some();
        T::TABLE.fields_of(form).take_while(fits).count()
    };
    let mut samples = Vec::new();
    let mut inst = Inst::new(Opcode(form.opcode), form.width, &[]);
    let mut best = fitting(&inst);
    for _ in 0..MAX_CHANGES / CHANGES_BETWEEN {
        for _ in 0..CHANGES_BETWEEN {
            let other = changed(inst, random);
            let count = fitting(&other);
            if count >= best {
                (inst, best) = (other, count);
            }
        }
        let Some(word) = T::TABLE.encode(form, &inst) else { continue };
        let mut listing = Listing::new(&[], 0);
        T::TABLE.print(form, &inst, Expression::default(), &mut listing);
        let text = String::from_utf8_lossy(&listing.finish().main).trim().to_owned();
        samples.push(Sample { inst, text, bytes: word.to_le_bytes()[..form.size.into()].into() });
        if samples.len() == SAMPLES_OF_A_FORM {
            return samples;
        }
    }
    panic!("nothing fits {:?}", T::TABLE.text_of(form));
}

/// `inst` with something else in one of its parts.
fn changed(mut inst: Inst, random: &mut Rng) -> Inst {
    match random.usize(0..16) {
        position @ 0..6 => {
            let (old, number) = (inst.regs[position], random.u8(0..68));
            let new = if number < 64 { Reg::physical(number) } else { Reg::NONE };
            inst.regs[position] = new;
            // Some forms want one register twice.
            if random.bool() {
                inst.regs.iter_mut().filter(|reg| **reg == old).take(1).for_each(|reg| *reg = new);
            }
        }
        6..8 => inst.immediate = number(random),
        8..10 => inst.immediate = pattern(random),
        10..12 => inst.displacement = number(random) as i32,
        12..14 => inst.modifiers = number(random) as u16 & 0x7fff,
        14 => inst.condition = random.u8(0..16),
        _ => inst.scale = random.u8(0..5),
    }
    inst
}

/// A number of few bits or of many, which may be negative, and may end in zeros.
fn number(random: &mut Rng) -> i64 {
    let bits = [8, 8, 16, 32, 64][random.usize(0..5)];
    let shift = [0, 0, random.u32(0..5), random.u32(0..17)][random.usize(0..4)];
    random.i64(..) >> (64 - random.u32(1..=bits)) << shift
}

/// An immediate that is more a picture than a number.
fn pattern(random: &mut Rng) -> i64 {
    let period = 2 << random.u32(0..6);
    let mask = u64::MAX >> (64 - period);
    let repeated = |unit: u64| (unit & mask) * (u64::MAX / mask);
    let bits = match random.u32(0..5) {
        0 => repeated(mask >> random.u32(0..period)).rotate_left(random.u32(0..64)),
        1 => repeated(random.u64(0..256) << (8 * random.u32(0..period.div_ceil(8)))),
        2 => random.u64(0..1 << 16) << (16 * random.u32(0..4)),
        3 => (random.u64(..) & 0x0101_0101_0101_0101) * 0xff,
        _ => {
            (f64::from(random.u8(16..32)) / f64::from(1 << random.u32(0..8))).to_bits()
                | random.u64(0..2) << 63
        }
    };
    let bits = if random.bool() { bits } else { !bits };
    (if random.u32(0..4) == 0 { bits & 0xffff_ffff } else { bits }) as i64
}
