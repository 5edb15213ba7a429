//! The registers: the integer ones are numbered 0 to 15 as in encodings, and `xmm0` to `xmm15` follow.

use sedge_codegen::mir::{Reg, RegSet};
use sedge_codegen::registers;

registers!(0: RAX RCX RDX RBX RSP RBP RSI RDI R8 R9 R10 R11 R12 R13 R14 R15);
registers!(16: XMM0 XMM1 XMM2 XMM3 XMM4 XMM5 XMM6 XMM7);
registers!(24: XMM8 XMM9 XMM10 XMM11 XMM12 XMM13 XMM14 XMM15);

/// All integer registers, `rsp` among them.
pub const INTS: RegSet = RegSet(0xffff);
pub const VECTORS: RegSet = RegSet(0xffff << 16);

/// The vector register with this number, from 0 to 15.
#[inline]
pub const fn xmm(number: u8) -> Reg {
    Reg::physical(16 + number)
}

#[rustfmt::skip]
const NAMES: [[&str; 16]; 6] = [
    ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil",
     "r8b", "r9b", "r10b", "r11b", "r12b", "r13b", "r14b", "r15b"],
    ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di",
     "r8w", "r9w", "r10w", "r11w", "r12w", "r13w", "r14w", "r15w"],
    ["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi",
     "r8d", "r9d", "r10d", "r11d", "r12d", "r13d", "r14d", "r15d"],
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
     "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"],
    ["xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
     "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"],
    ["ymm0", "ymm1", "ymm2", "ymm3", "ymm4", "ymm5", "ymm6", "ymm7",
     "ymm8", "ymm9", "ymm10", "ymm11", "ymm12", "ymm13", "ymm14", "ymm15"],
];

/// The name of the smallest part of a physical register that holds `size` bytes.
pub fn name(reg: Reg, size: u8) -> &'static str {
    let size = if VECTORS.contains(reg) { size.clamp(16, 32) } else { size.clamp(1, 8) };
    NAMES[size.next_power_of_two().ilog2() as usize][usize::from(reg.number() & 15)]
}

/// The register of which `name` is a part, and that part's size in bytes.
pub fn by_name(name: &str) -> Option<(Reg, u8)> {
    NAMES.iter().zip(0..).find_map(|(names, log2)| {
        let number = names.iter().position(|known| known.eq_ignore_ascii_case(name))? as u8;
        Some((if log2 < 4 { Reg::physical(number) } else { xmm(number) }, 1 << log2))
    })
}

/// The register's number in DWARF, from the System V ABI.
pub fn dwarf_number(reg: Reg) -> u16 {
    match reg.number() {
        number @ 0..8 => [0, 2, 1, 3, 7, 6, 4, 5][usize::from(number)],
        number @ 8..16 => number.into(),
        number => u16::from(number) + 1,
    }
}
