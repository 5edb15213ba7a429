//! Where the bits of immediates lie in instructions, from the Arm Architecture Reference Manual.

use sedge_asm::Bits;

/// The distances of `b`, of `b.cond` and `cbz`, of `tbz`, of `adr` and of `adrp`.
pub const FAR: Bits = Bits::signed(&[(27, 2, 0)]);
pub const NEAR: Bits = Bits::signed(&[(20, 2, 5)]);
pub const CLOSE: Bits = Bits::signed(&[(15, 2, 5)]);
pub const ADR: Bits = Bits::signed(&[(20, 2, 5), (1, 0, 29)]);
pub const PAGES: Bits = Bits::signed(&[(32, 14, 5), (13, 12, 29)]);

/// Offsets in addresses. The arrays go by the logarithm of the size of the access.
pub const UNSCALED: Bits = Bits::signed(&[(8, 0, 12)]);
pub const SCALED: [Bits; 5] = [
    Bits::unsigned(&[(11, 0, 10)]),
    Bits::unsigned(&[(12, 1, 10)]),
    Bits::unsigned(&[(13, 2, 10)]),
    Bits::unsigned(&[(14, 3, 10)]),
    Bits::unsigned(&[(15, 4, 10)]),
];
pub const PAIRED: [Bits; 5] = [
    Bits::signed(&[(6, 0, 15)]),
    Bits::signed(&[(7, 1, 15)]),
    Bits::signed(&[(8, 2, 15)]),
    Bits::signed(&[(9, 3, 15)]),
    Bits::signed(&[(10, 4, 15)]),
];

pub const LOW_BIT: Bits = Bits::unsigned(&[(4, 0, 19)]);
pub const ANY_BIT: Bits = Bits::unsigned(&[(4, 0, 19), (5, 5, 31)]);
pub const SHORT_SHIFT: Bits = Bits::unsigned(&[(4, 0, 10)]);
pub const LONG_SHIFT: Bits = Bits::unsigned(&[(5, 0, 10)]);
pub const SHORT_ROTATION: Bits = Bits::unsigned(&[(4, 0, 16)]);
pub const LONG_ROTATION: Bits = Bits::unsigned(&[(5, 0, 16)]);
pub const SMALL: Bits = Bits::unsigned(&[(4, 0, 16)]);
pub const CODE: Bits = Bits::unsigned(&[(15, 0, 5)]);
pub const UNDEFINED: Bits = Bits::unsigned(&[(15, 0, 0)]);
pub const HINT: Bits = Bits::unsigned(&[(6, 0, 5)]);
pub const NIBBLE: Bits = Bits::unsigned(&[(3, 0, 8)]);
pub const SYSTEM: Bits = Bits::unsigned(&[(14, 0, 5)]);
pub const SCALAR_FLOAT: Bits = Bits::unsigned(&[(7, 0, 13)]);
pub const VECTOR_BYTE: Bits = Bits::unsigned(&[(7, 5, 16), (4, 0, 5)]);
pub const EXTRACTION: Bits = Bits::unsigned(&[(3, 0, 11)]);
pub const SHORT_EXTRACTION: Bits = Bits::unsigned(&[(2, 0, 11)]);
/// Where a lane starts, in bytes, in a load or store of one lane.
pub const LANE_OFFSET: Bits = Bits::unsigned(&[(3, 3, 30), (2, 0, 10)]);
