//! The relocations and other object-file facts of AArch64, from "ELF for the Arm 64-bit Architecture".

use sedge_asm::{Architecture, Formula, FrameRules, Relocation, Unwind};
use sedge_codegen::risc::reach;

use crate::layout;

/// Each is named as in the ABI, less `R_AARCH64_`.
pub mod relocations {
    use sedge_asm::Formula::{self, *};
    use sedge_asm::Relocation;

    const fn of_word(elf_type: u16, formula: Formula) -> Relocation {
        Relocation::new(elf_type, 4, formula)
    }

    pub const LD_PREL_LO19: Relocation = of_word(273, Relative);
    pub const ADR_PREL_LO21: Relocation = of_word(274, Relative);
    pub const ADR_PREL_PG_HI21: Relocation = of_word(275, Page);
    pub const ADD_ABS_LO12_NC: Relocation = of_word(277, Absolute);
    /// By the logarithm of the size of the access.
    pub const LDST_ABS_LO12_NC: [Relocation; 5] = [
        of_word(278, Absolute),
        of_word(284, Absolute),
        of_word(285, Absolute),
        of_word(286, Absolute),
        of_word(299, Absolute),
    ];
    pub const TSTBR14: Relocation = of_word(279, Relative);
    pub const CONDBR19: Relocation = of_word(280, Relative);
    pub const JUMP26: Relocation = of_word(282, RelativeToStub);
    pub const CALL26: Relocation = of_word(283, RelativeToStub);
    pub const ADR_GOT_PAGE: Relocation = of_word(311, PageOfEntry);
    pub const LD64_GOT_LO12_NC: Relocation = of_word(312, Entry);
    pub const PLT32: Relocation = of_word(314, RelativeToStub);
    pub const TLSIE_ADR_GOTTPREL_PAGE21: Relocation = of_word(541, ThreadLocal);
    pub const TLSIE_LD64_GOTTPREL_LO12_NC: Relocation = of_word(542, ThreadLocal);
    pub const TLSLE_ADD_TPREL_HI12: Relocation = of_word(549, ThreadLocal);
    pub const TLSLE_ADD_TPREL_LO12_NC: Relocation = of_word(551, ThreadLocal);
    pub const TLSDESC_ADR_PAGE21: Relocation = of_word(562, PageOfDescriptor);
    pub const TLSDESC_LD64_LO12: Relocation = of_word(563, Descriptor);
    pub const TLSDESC_ADD_LO12: Relocation = of_word(564, Descriptor);
    pub const TLSDESC_CALL: Relocation = Relocation::new(569, 0, ThreadLocal);
}
use relocations::*;

/// A way in which an instruction takes a part of a symbol, such as `:lo12:symbol`.
pub(crate) struct Operator {
    /// For `Inst::relocation`.
    pub code: u8,
    pub name: &'static str,
    /// The relocations for `adrp`, for `add`, and for accesses of each size.
    pub page: Option<Relocation>,
    pub sum: Option<Relocation>,
    pub access: [Option<Relocation>; 5],
}

impl Operator {
    #[inline]
    pub fn of(code: u8) -> Option<&'static Self> {
        OPERATORS.get(usize::from(code).wrapping_sub(1))
    }

    const fn page(code: u8, name: &'static str, relocation: Relocation) -> Self {
        Self { code, name, page: Some(relocation), sum: None, access: [None; 5] }
    }

    const fn low(
        code: u8,
        name: &'static str,
        sum: Option<Relocation>,
        word: Option<Relocation>,
    ) -> Self {
        Self { code, name, page: None, sum, access: [None, None, None, word, None] }
    }
}

pub(crate) const LOW: Operator = {
    let [a, b, c, d, e] = LDST_ABS_LO12_NC;
    Operator {
        access: [Some(a), Some(b), Some(c), Some(d), Some(e)],
        ..Operator::low(3, "lo12", Some(ADD_ABS_LO12_NC), None)
    }
};
pub(crate) const ENTRY_LOW: Operator = Operator::low(4, "got_lo12", None, Some(LD64_GOT_LO12_NC));
pub(crate) const TPREL_HI: Operator =
    Operator::low(5, "tprel_hi12", Some(TLSLE_ADD_TPREL_HI12), None);
pub(crate) const TPREL_LOW: Operator =
    Operator::low(6, "tprel_lo12_nc", Some(TLSLE_ADD_TPREL_LO12_NC), None);
pub(crate) const OFFSET_PAGE: Operator = Operator::page(7, "gottprel", TLSIE_ADR_GOTTPREL_PAGE21);
pub(crate) const OFFSET_LOW: Operator =
    Operator::low(8, "gottprel_lo12", None, Some(TLSIE_LD64_GOTTPREL_LO12_NC));
pub(crate) const DESCRIPTOR_PAGE: Operator = Operator::page(9, "tlsdesc", TLSDESC_ADR_PAGE21);
pub(crate) const DESCRIPTOR_LOW: Operator =
    Operator::low(10, "tlsdesc_lo12", Some(TLSDESC_ADD_LO12), Some(TLSDESC_LD64_LO12));

/// In the order of their codes.
pub(crate) static OPERATORS: [Operator; 10] = [
    Operator::page(reach::PLAIN, "", ADR_PREL_PG_HI21),
    Operator::page(reach::ENTRY, "got", ADR_GOT_PAGE),
    LOW,
    ENTRY_LOW,
    TPREL_HI,
    TPREL_LOW,
    OFFSET_PAGE,
    OFFSET_LOW,
    DESCRIPTOR_PAGE,
    DESCRIPTOR_LOW,
];

const NOP: [u8; 4] = [0x1f, 0x20, 3, 0xd5];

/// What objects, unwind tables and the loader need to know of AArch64.
pub static ARCHITECTURE: Architecture = {
    const fn of_sizes(first: u16, formula: Formula) -> [Relocation; 4] {
        [
            Relocation::missing(1, formula),
            Relocation::new(first + 2, 2, formula),
            Relocation::new(first + 1, 4, formula),
            Relocation::new(first, 8, formula),
        ]
    }
    Architecture {
        elf_machine: 183,
        absolute: of_sizes(257, Formula::Absolute),
        relative: of_sizes(260, Formula::Relative),
        differences: None,
        store,
        relative_to_stub: PLT32,
        stub_suffix: "@PLT",
        thread_local_offset: None,
        adapt_assembly: <[u8]>::to_vec,
        preamble: "",
        code_mark: Some("$x"),
        alternate_syntax: "",
        fill_with_nops,
        nop: &NOP,
        function_align: 4,
        least_function_align: 4,
        frames: FrameRules {
            code_alignment: 1,
            data_alignment: -4,
            return_address: 30,
            initial: &[Unwind::Cfa(31, 0)],
            section_type: 1,
        },
        far_section_flag: 0,
        protection_property: 0xc000_0000,
        attributes: None,
        // ldr x16, .+8; br x16
        stub: &[0x50, 0, 0, 0x58, 0, 2, 0x1f, 0xd6],
        // stp x29, x30, [sp, #-16]!; mov x29, sp; blr x3; ldp x29, x30, [sp], #16; ret
        caller: &[
            0xfd, 0x7b, 0xbf, 0xa9, 0xfd, 3, 0, 0x91, 0x60, 0, 0x3f, 0xd6, 0xfd, 0x7b, 0xc1, 0xa8,
            0xc0, 3, 0x5f, 0xd6,
        ],
        descriptor_resolver: crate::descriptor::RESOLVER.as_flattened(),
        cache_routine: Some("__clear_cache"),
    }
};

fn store(relocation: Relocation, value: i64, bytes: &mut [u8]) -> bool {
    let (bits, part) = match relocation {
        JUMP26 | CALL26 => (layout::FAR, value),
        CONDBR19 | LD_PREL_LO19 => (layout::NEAR, value),
        TSTBR14 => (layout::CLOSE, value),
        ADR_PREL_LO21 => (layout::ADR, value),
        ADR_PREL_PG_HI21 | ADR_GOT_PAGE | TLSDESC_ADR_PAGE21 => (layout::PAGES, value),
        ADD_ABS_LO12_NC | TLSDESC_ADD_LO12 => (layout::SCALED[0], value & 0xfff),
        LD64_GOT_LO12_NC | TLSDESC_LD64_LO12 => (layout::SCALED[3], value & 0xfff),
        _ => match LDST_ABS_LO12_NC.iter().position(|&known| known == relocation) {
            Some(log2) => (layout::SCALED[log2], value & 0xfff),
            None => return relocation.store(value, bytes),
        },
    };
    bits.replace(part, bytes);
    bits.fits(part)
}

/// Room that is no multiple of four starts with zeros.
fn fill_with_nops(bytes: &mut [u8]) {
    let (odd, words) = bytes.split_at_mut(bytes.len() % 4);
    odd.fill(0);
    words.chunks_mut(4).for_each(|word| word.copy_from_slice(&NOP));
}
