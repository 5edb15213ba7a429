//! The relocations and other object-file facts of RISC-V, from its ELF psABI.
//!
//! Nothing is marked for a linker to relax, so distances within a section are final.

use sedge_asm::{Architecture, Attributes, Formula, FrameRules, Relocation, Unwind};

use crate::number::high_part;
use crate::{Features, layout};

/// Each is named as in the ABI, less `R_RISCV_`.
pub mod relocations {
    use sedge_asm::Formula::*;
    use sedge_asm::Relocation;

    pub const BRANCH: Relocation = Relocation::new(16, 4, Relative);
    pub const JAL: Relocation = Relocation::new(17, 4, Relative);
    pub const CALL_PLT: Relocation = Relocation::new(19, 8, RelativeToStub);
    pub const GOT_HI20: Relocation = Relocation::new(20, 4, RelativeToEntry);
    pub const TLS_GOT_HI20: Relocation = Relocation::new(21, 4, ThreadLocal);
    pub const TLS_GD_HI20: Relocation = Relocation::new(22, 4, RelativeToThreadLocalPair);
    pub const PCREL_HI20: Relocation = Relocation::new(23, 4, FirstHalf);
    pub const PCREL_LO12_I: Relocation = Relocation::new(24, 4, SecondHalf);
    pub const PCREL_LO12_S: Relocation = Relocation::new(25, 4, SecondHalf);
    pub const HI20: Relocation = Relocation::new(26, 4, SignedAbsolute);
    pub const LO12_I: Relocation = Relocation::new(27, 4, SignedAbsolute);
    pub const LO12_S: Relocation = Relocation::new(28, 4, SignedAbsolute);
    pub const TPREL_HI20: Relocation = Relocation::new(29, 4, ThreadLocal);
    pub const TPREL_LO12_I: Relocation = Relocation::new(30, 4, ThreadLocal);
    pub const TPREL_LO12_S: Relocation = Relocation::new(31, 4, ThreadLocal);
}
use relocations::*;

/// A way in which an instruction takes a part of a symbol, such as `%lo(symbol)`.
pub(crate) struct Operator {
    /// For `Inst::relocation`.
    pub code: u8,
    pub name: &'static str,
    /// The relocation for the upper 20 bits; or those for the lower 12, in a load and in a store.
    pub upper: Option<Relocation>,
    pub lower: Option<[Relocation; 2]>,
}

impl Operator {
    const fn upper(code: u8, name: &'static str, relocation: Relocation) -> Self {
        Self { code, name, upper: Some(relocation), lower: None }
    }

    const fn lower(code: u8, name: &'static str, relocations: [Relocation; 2]) -> Self {
        Self { code, name, upper: None, lower: Some(relocations) }
    }
}

pub(crate) const PCREL_HI: Operator = Operator::upper(3, "pcrel_hi", PCREL_HI20);
pub(crate) const PCREL_LO: Operator = Operator::lower(4, "pcrel_lo", [PCREL_LO12_I, PCREL_LO12_S]);
pub(crate) const GOT_HI: Operator = Operator::upper(5, "got_pcrel_hi", GOT_HI20);
pub(crate) const TPREL_HI: Operator = Operator::upper(6, "tprel_hi", TPREL_HI20);
pub(crate) const TPREL_LO: Operator = Operator::lower(7, "tprel_lo", [TPREL_LO12_I, TPREL_LO12_S]);
pub(crate) const TLS_IE_HI: Operator = Operator::upper(8, "tls_ie_pcrel_hi", TLS_GOT_HI20);
pub(crate) const TLS_GD_HI: Operator = Operator::upper(9, "tls_gd_pcrel_hi", TLS_GD_HI20);

pub(crate) static OPERATORS: [Operator; 9] = [
    PCREL_HI,
    PCREL_LO,
    GOT_HI,
    TPREL_HI,
    TPREL_LO,
    TLS_IE_HI,
    TLS_GD_HI,
    Operator::upper(10, "hi", HI20),
    Operator::lower(11, "lo", [LO12_I, LO12_S]),
];

/// `addi zero, zero, 0`.
const NOP: [u8; 4] = [0x13, 0, 0, 0];

/// What objects, unwind tables and the loader need to know of RISC-V.
pub static ARCHITECTURE: Architecture = {
    use Formula::{Absolute, Added, Relative, RelativeToStub, Subtracted};
    const fn pair(log2: u8) -> [Relocation; 2] {
        [
            Relocation::new(33 + log2 as u16, 1 << log2, Added),
            Relocation::new(37 + log2 as u16, 1 << log2, Subtracted),
        ]
    }
    Architecture {
        elf_machine: 243,
        absolute: [
            Relocation::new(54, 1, Absolute),
            Relocation::new(55, 2, Absolute),
            Relocation::new(1, 4, Absolute),
            Relocation::new(2, 8, Absolute),
        ],
        relative: [
            Relocation::missing(1, Relative),
            Relocation::missing(2, Relative),
            Relocation::new(57, 4, Relative),
            Relocation::missing(8, Relative),
        ],
        differences: Some([pair(0), pair(1), pair(2), pair(3)]),
        store,
        relative_to_stub: Relocation::new(59, 4, RelativeToStub),
        stub_suffix: "@plt",
        thread_local_offset: None,
        adapt_assembly: <[u8]>::to_vec,
        preamble: "\t.option norelax\n",
        code_mark: None,
        alternate_syntax: "",
        fill_with_nops,
        nop: &NOP,
        function_align: 4,
        least_function_align: 4,
        frames: FrameRules {
            code_alignment: 1,
            data_alignment: -4,
            return_address: 1,
            initial: &[Unwind::Cfa(2, 0)],
            section_type: 1,
        },
        far_section_flag: 0,
        protection_property: 0,
        attributes: Some(Attributes {
            section: ".riscv.attributes",
            section_type: 0x7000_0003,
            contents: attributes,
        }),
        // auipc t1, 0; ld t1, 16(t1); jr t1; nop
        stub: &[0x17, 3, 0, 0, 3, 0x33, 3, 1, 0x67, 0, 3, 0, 0x13, 0, 0, 0],
        // addi sp, sp, -16; sd ra, 8(sp); jalr a3; ld ra, 8(sp); addi sp, sp, 16; ret
        caller: &[
            0x13, 1, 1, 0xff, 0x23, 0x34, 0x11, 0, 0xe7, 0x80, 6, 0, 0x83, 0x30, 0x81, 0, 0x13, 1,
            1, 1, 0x67, 0x80, 0, 0,
        ],
        descriptor_resolver: &[],
        cache_routine: Some("__riscv_flush_icache"),
    }
};

pub(crate) fn store(relocation: Relocation, value: i64, bytes: &mut [u8]) -> bool {
    let (bits, part, fits) = match relocation {
        BRANCH => (layout::B_TYPE, value, layout::B_TYPE.fits(value)),
        JAL => (layout::J_TYPE, value, layout::J_TYPE.fits(value)),
        PCREL_LO12_I | LO12_I => (layout::I_TYPE, value, true),
        PCREL_LO12_S | LO12_S => (layout::S_TYPE, value, true),
        CALL_PLT | GOT_HI20 | TLS_GD_HI20 | PCREL_HI20 | HI20 => {
            (layout::U_TYPE, high_part(value), i32::try_from(value.saturating_add(0x800)).is_ok())
        }
        _ => return relocation.store(value, bytes),
    };
    bits.replace(part, bytes);
    if relocation == CALL_PLT {
        layout::I_TYPE.replace(value, &mut bytes[4..]);
    }
    fits
}

/// Room that is no multiple of four starts with a zero byte or a compressed no-op, or both.
fn fill_with_nops(bytes: &mut [u8]) {
    let (odd, words) = bytes.split_at_mut(bytes.len() % 4);
    odd.copy_from_slice([&[][..], &[0], &[1, 0], &[0, 1, 0]][odd.len()]);
    words.chunks_mut(4).for_each(|word| word.copy_from_slice(&NOP));
}

/// The contents of `.riscv.attributes`, by which disassemblers know what to decode.
fn attributes(features: u32) -> Vec<u8> {
    const FILE: u8 = 1;
    const STACK_ALIGN: u8 = 4;
    const ARCH: u8 = 5;
    let name = Features::from_bits_truncate(features).architecture_name();
    let values = [&[STACK_ALIGN, 16, ARCH], name.as_bytes(), &[0]].concat();
    // Each length counts itself; that of the file's part counts its tag too.
    let of_file = [&[FILE][..], &(values.len() as u32 + 5).to_le_bytes(), &values].concat();
    let of_vendor = [b"riscv\0", &of_file[..]].concat();
    [b"A", &(of_vendor.len() as u32 + 4).to_le_bytes()[..], &of_vendor].concat()
}
