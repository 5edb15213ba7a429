//! The registers: `x0` to `x30` are numbered as in encodings, and `sp` and `v0` to `v31` follow.

use sedge_codegen::mir::{Reg, RegSet};
use sedge_codegen::registers;

registers!(0: X0 X1 X2 X3 X4 X5 X6 X7 X8 X9 X10 X11 X12 X13 X14 X15 X16 X17 X18);
registers!(19: X19 X20 X21 X22 X23 X24 X25 X26 X27 X28 FP LR SP);
registers!(32: V0 V1 V2 V3 V4 V5 V6 V7);

/// The integer registers that are allocated, and those of them that callees preserve.
pub const INTS: RegSet = RegSet((1 << 30) - 1).without(X16);
pub const SAVED_INTS: RegSet = RegSet(0x7ff << 19);
pub const VECTORS: RegSet = RegSet(0xffff_ffff << 32);
/// Callees preserve the low halves of these.
pub const SAVED_VECTORS: RegSet = RegSet(0xff << 40);

#[rustfmt::skip]
const NAMES: [&str; 64] = [
    "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
    "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",
    "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15",
    "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31",
];

/// The name of a whole physical register.
pub fn name(reg: Reg) -> &'static str {
    NAMES[reg.index()]
}

/// The name of the part of `reg` that `letter` stands for, as `w` and `q` do.
pub fn part_name(reg: Reg, letter: u8) -> String {
    match (reg, char::from(letter)) {
        (Reg::NONE, letter) => format!("{letter}zr"),
        (SP, letter) => format!("{}sp", if letter == 'w' { "w" } else { "" }),
        (_, letter) => format!("{letter}{}", number(reg)),
    }
}

/// Its number in encodings, where that of `sp` is also that of the zero register, [`Reg::NONE`].
#[inline]
pub fn number(reg: Reg) -> u32 {
    (reg.index() as u32).min(63) & 31
}

/// The register of which `name`, in lower case, is a part; and the letter of that part.
pub fn part_by_name(name: &str) -> Option<(Reg, u8)> {
    let (letter, digits) = (*name.as_bytes().first()?, name.get(1..)?);
    Some(match name {
        "sp" | "wsp" => (SP, if letter == b'w' { b'w' } else { b'x' }),
        "xzr" | "wzr" => (Reg::NONE, letter),
        "fp" => (FP, b'x'),
        "lr" => (LR, b'x'),
        _ => match (letter, digits.parse().ok()?) {
            (b'w' | b'x', number @ 0..31) => (Reg::physical(number), letter),
            (b'b' | b'h' | b's' | b'd' | b'q' | b'v', number @ 0..32) => {
                (Reg::physical(32 + number), letter)
            }
            _ => return None,
        },
    })
}

/// The physical register of which `name` is a part.
pub fn by_name(name: &str) -> Option<Reg> {
    part_by_name(name).map(|(reg, _)| reg).filter(|reg| reg.is_physical())
}
