//! The registers. They are numbered in the order in which they are best allocated, which puts first
//! those that compressed instructions can name.

use sedge_codegen::mir::{Reg, RegSet};
use sedge_codegen::registers;

registers!(0: A0 A1 A2 A3 A4 A5 A6 A7 T0 T2 T3 T4 T5 T6 S0 S1 S2 S3 S4 S5 S6 S7 S8 S9 S10 S11);
registers!(26: T1 RA SP GP TP ZERO);
registers!(32: FA0 FA1 FA2 FA3 FA4 FA5 FA6 FA7);

/// The integer registers that are allocated, and those of them that callees preserve.
pub const INTS: RegSet = RegSet((1 << 26) - 1);
pub const SAVED_INTS: RegSet = RegSet(0xfff << 14);
pub const FLOATS: RegSet = RegSet(0xffff_ffff << 32);
pub const SAVED_FLOATS: RegSet = RegSet(0xfff << 52);

#[rustfmt::skip]
const NAMES: [&str; 65] = [
    "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "t0", "t2", "t3", "t4", "t5", "t6", "s0", "s1",
    "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t1", "ra", "sp", "gp", "tp", "zero",
    "fa0", "fa1", "fa2", "fa3", "fa4", "fa5", "fa6", "fa7", "ft0", "ft1", "ft2", "ft3", "ft4", "ft5",
    "ft6", "ft7", "ft8", "ft9", "ft10", "ft11", "fs0", "fs1", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7",
    "fs8", "fs9", "fs10", "fs11", "zero",
];

#[rustfmt::skip]
const NUMBERS: [u8; 65] = [
    10, 11, 12, 13, 14, 15, 16, 17, 5, 7, 28, 29, 30, 31, 8, 9,
    18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 6, 1, 2, 3, 4, 0,
    10, 11, 12, 13, 14, 15, 16, 17, 0, 1, 2, 3, 4, 5,
    6, 7, 28, 29, 30, 31, 8, 9, 18, 19, 20, 21, 22, 23,
    24, 25, 26, 27, 0,
];

/// The ABI's name for a physical register, or for [`Reg::NONE`].
pub fn name(reg: Reg) -> &'static str {
    NAMES[reg.index()]
}

/// Its number in encodings.
#[inline]
pub fn number(reg: Reg) -> u8 {
    NUMBERS[reg.index()]
}

/// The register with this name, which may be the ABI's or one like `x10`.
pub fn by_name(name: &str) -> Option<Reg> {
    let name = if name == "fp" { "s0" } else { name };
    let (prefix, digits) = name.split_at_checked(1)?;
    (0..64).map(Reg::physical).find(|&reg| {
        let own_prefix = if FLOATS.contains(reg) { "f" } else { "x" };
        self::name(reg) == name || prefix == own_prefix && digits.parse() == Ok(number(reg))
    })
}
