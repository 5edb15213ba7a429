//! The function that loaded code finds in the descriptor of a thread-local variable.
//!
//! It takes the descriptor in `x0` and returns there the variable's distance from the thread
//! pointer. The ABI lets it change no other register but `x30` and the flags.

/// How many pairs of registers are saved: `x29` and `x30`, `x1` to `x18`, and all vectors.
const PAIRS: usize = 1 + 9 + 16;
const LENGTH: usize = 2 * PAIRS + 6;

const BODY: [u32; 5] = [
    0xf940_0400,                                      // ldr x0, [x0, #8]
    0x5800_0001 | ((LENGTH - PAIRS - 1) as u32) << 5, // ldr x1, the word after the function
    0xd63f_0020,                                      // blr x1
    0xd53b_d041,                                      // mrs x1, tpidr_el0
    0xcb01_0000,                                      // sub x0, x0, x1
];
const RET: u32 = 0xd65f_03c0;

/// The `stp` that pushes a pair, and the `ldp` that pops it.
const fn push_and_pop(pair: usize) -> [u32; 2] {
    const INTS: [u32; 2] = [0xa9bf_03e0, 0xa8c1_03e0];
    const VECTORS: [u32; 2] = [0xadbf_03e0, 0xacc1_03e0];
    let ([push, pop], first) = match pair as u32 {
        0 => (INTS, 29),
        pair @ 1..10 => (INTS, 2 * pair - 1),
        pair => (VECTORS, 2 * (pair - 10)),
    };
    let registers = (first + 1) << 10 | first;
    [push | registers, pop | registers]
}

pub(crate) static RESOLVER: [[u8; 4]; LENGTH] = {
    let (mut code, mut at) = ([[0; 4]; LENGTH], 0);
    while at < LENGTH {
        let word = match at {
            _ if at < PAIRS => push_and_pop(at)[0],
            _ if at < PAIRS + BODY.len() => BODY[at - PAIRS],
            _ if at < LENGTH - 1 => push_and_pop(LENGTH - 2 - at)[1],
            _ => RET,
        };
        code[at] = word.to_le_bytes();
        at += 1;
    }
    code
};
