//! Samples of every form of a table, for checking its encodings against another assembler's.

use sedge_asm::{Buffer, Expression, Listing, Output};

use super::{Field, Form, Isa};
use crate::encode::Encode;
use crate::mir::{Inst, Opcode, Reg};

/// How often an operand is drawn before its form is taken to have no sample.
const ATTEMPTS: usize = 200_000;

/// One instruction, as the table prints it and encodes it.
pub struct Sample {
    pub text: String,
    pub bytes: Vec<u8>,
}

/// So many samples of each form that is no pseudo-instruction. `random` gives any 64 bits.
///
/// # Panics
/// If nothing fits some form, or if the assembler makes other bytes of a sample's text.
pub fn samples<T: Isa>(target: &T, count: usize, mut random: impl FnMut() -> u64) -> Vec<Sample> {
    let mut samples = Vec::new();
    for form in T::TABLE.forms.iter().filter(|form| form.size != 0) {
        for _ in 0..count {
            let (inst, word) = draw::<T>(form, &mut random);
            let mut listing = Listing::new(&[], 0);
            T::TABLE.print(form, &inst, Expression::default(), &mut listing);
            let text = String::from_utf8_lossy(&listing.finish().main).trim().to_owned();
            let mut buffer = Buffer::new(T::ARCHITECTURE);
            buffer.label_here();
            let assembled =
                target.assemble(text.as_bytes(), &mut buffer).map_err(|it| it.to_string());
            let code = assembled.and_then(|()| buffer.finish().map_err(|it| it.0));
            let bytes = code.unwrap_or_else(|error| panic!("{error}")).chunks.swap_remove(0).bytes;
            assert_eq!(bytes, word.to_le_bytes()[..form.size.into()], "the bytes of `{text}`");
            samples.push(Sample { text, bytes });
        }
    }
    samples
}

/// An instruction that fits `form`. Its operands are drawn until each in turn fits.
fn draw<T: Isa>(form: &Form, random: &mut impl FnMut() -> u64) -> (Inst, u32) {
    let fitting = |inst: &Inst| {
        T::TABLE
            .fields_of(form)
            .take_while(|&(field, at)| field.encode(inst.regs[at], inst).is_some())
            .count()
    };
    let mut inst = Inst::new(Opcode(form.opcode), form.width, &[]);
    (0..40).for_each(|_| change(&mut inst, random));
    for _ in 0..ATTEMPTS {
        if let Some(word) = T::TABLE.encode(form, &inst) {
            return (inst, word);
        }
        let mut other = inst;
        change(&mut other, random);
        inst = if fitting(&other) >= fitting(&inst) { other } else { inst };
    }
    panic!("nothing fits a form of `{}`", T::TABLE.text_of(form).0);
}

fn change(inst: &mut Inst, random: &mut impl FnMut() -> u64) {
    let (choice, bits, sizes) = (random(), random(), random());
    let small = (bits as i64 >> (sizes % 64))
        << [0, 0, sizes >> 8 & 15, sizes >> 8 & 63][(sizes >> 16 & 3) as usize];
    match choice % 12 {
        position @ 0..6 => {
            let number = (bits % 65) as u8;
            inst.regs[position as usize] =
                if number == 64 { Reg::NONE } else { Reg::physical(number) };
        }
        6 | 7 => {
            inst.immediate = if bits % 8 == 0 {
                (small as u32 as i64).wrapping_mul(0x1_0000_0001)
            } else {
                small
            }
        }
        8 => inst.displacement = small as i32,
        9 => inst.modifiers = small as u16 & 0x7fff,
        10 => inst.condition = bits as u8 % 16,
        _ => inst.scale = bits as u8 % 5,
    }
}
