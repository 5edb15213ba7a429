//! Where the bits of immediates lie in instructions, from the unprivileged specification.

use sedge_asm::Bits;

pub const I_TYPE: Bits = Bits::signed(&[(11, 0, 20)]);
pub const S_TYPE: Bits = Bits::signed(&[(11, 5, 25), (4, 0, 7)]);
pub const B_TYPE: Bits = Bits::signed(&[(12, 12, 31), (10, 5, 25), (4, 1, 8), (11, 11, 7)]);
pub const U_TYPE: Bits = Bits::unsigned(&[(19, 0, 12)]);
pub const J_TYPE: Bits = Bits::signed(&[(20, 20, 31), (10, 1, 21), (11, 11, 20), (19, 12, 12)]);
pub const SHIFT: Bits = Bits::unsigned(&[(5, 0, 20)]);
pub const SHIFT_OF_WORD: Bits = Bits::unsigned(&[(4, 0, 20)]);
pub const CONTROL_BITS: Bits = Bits::unsigned(&[(4, 0, 15)]);
pub const NO_OFFSET: Bits = Bits::unsigned(&[]);

pub const C_IMMEDIATE: Bits = Bits::signed(&[(5, 5, 12), (4, 0, 2)]);
pub const C_SHIFT: Bits = Bits::unsigned(&[(5, 5, 12), (4, 0, 2)]);
pub const C_STACK_STEP: Bits =
    Bits::signed(&[(9, 9, 12), (4, 4, 6), (6, 6, 5), (8, 7, 3), (5, 5, 2)]);
pub const C_STACK_PLACE: Bits = Bits::unsigned(&[(5, 4, 11), (9, 6, 7), (2, 2, 6), (3, 3, 5)]);
pub const C_WORD: Bits = Bits::unsigned(&[(5, 3, 10), (2, 2, 6), (6, 6, 5)]);
pub const C_DOUBLE: Bits = Bits::unsigned(&[(5, 3, 10), (7, 6, 5)]);
pub const C_LOAD_WORD: Bits = Bits::unsigned(&[(5, 5, 12), (4, 2, 4), (7, 6, 2)]);
pub const C_LOAD_DOUBLE: Bits = Bits::unsigned(&[(5, 5, 12), (4, 3, 5), (8, 6, 2)]);
pub const C_SAVE_WORD: Bits = Bits::unsigned(&[(5, 2, 9), (7, 6, 7)]);
pub const C_SAVE_DOUBLE: Bits = Bits::unsigned(&[(5, 3, 10), (8, 6, 7)]);
pub const C_BRANCH: Bits = Bits::signed(&[(8, 8, 12), (4, 3, 10), (7, 6, 5), (2, 1, 3), (5, 5, 2)]);
#[rustfmt::skip]
pub const C_JUMP: Bits = Bits::signed(&[
    (11, 11, 12), (4, 4, 11), (9, 8, 9), (10, 10, 8), (6, 6, 7), (7, 7, 6), (3, 1, 3), (5, 5, 2),
]);
