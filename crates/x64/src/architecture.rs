//! The relocations and other object-file facts of x86-64, from its System V ABI.

use sedge_asm::{Architecture, FrameRules, Unwind};

/// Each is named as in the ABI, less `R_X86_64_`.
pub mod relocations {
    use sedge_asm::{Formula, Relocation};

    pub const ABS8: Relocation = Relocation::new(14, 1, Formula::Absolute);
    pub const ABS16: Relocation = Relocation::new(12, 2, Formula::Absolute);
    pub const ABS32: Relocation = Relocation::new(10, 4, Formula::Absolute);
    pub const ABS32S: Relocation = Relocation::new(11, 4, Formula::SignedAbsolute);
    pub const ABS64: Relocation = Relocation::new(1, 8, Formula::Absolute);
    pub const PC8: Relocation = Relocation::new(15, 1, Formula::Relative);
    pub const PC16: Relocation = Relocation::new(13, 2, Formula::Relative);
    pub const PC32: Relocation = Relocation::new(2, 4, Formula::Relative);
    pub const PC64: Relocation = Relocation::new(24, 8, Formula::Relative);
    pub const PLT32: Relocation = Relocation::new(4, 4, Formula::RelativeToStub);
    pub const GOTPCREL: Relocation = Relocation::new(9, 4, Formula::RelativeToEntry);
    /// As `GOTPCREL`, in an instruction that the linker may rewrite, without a REX prefix.
    pub const GOTPCRELX: Relocation = Relocation::new(41, 4, Formula::RelativeToEntry);
    pub const REX_GOTPCRELX: Relocation = Relocation::new(42, 4, Formula::RelativeToEntry);
    pub const GOTPC32: Relocation = Relocation::new(26, 4, Formula::RelativeToTable);
    pub const GOTPC64: Relocation = Relocation::new(29, 8, Formula::RelativeToTable);
    pub const GOTOFF64: Relocation = Relocation::new(25, 8, Formula::OffsetFromTable);
    pub const PLTOFF64: Relocation = Relocation::new(31, 8, Formula::StubFromTable);
    pub const GOT64: Relocation = Relocation::new(27, 8, Formula::EntryFromTable);
    pub const TLSGD: Relocation = Relocation::new(19, 4, Formula::RelativeToThreadLocalPair);
    pub const TLSLD: Relocation = Relocation::new(20, 4, Formula::RelativeToThreadLocalBlock);
    pub const DTPOFF32: Relocation = Relocation::new(21, 4, Formula::OffsetInThreadLocalBlock);
    pub const DTPOFF64: Relocation = Relocation::new(17, 8, Formula::OffsetInThreadLocalBlock);
    pub const GOTTPOFF: Relocation = Relocation::new(22, 4, Formula::ThreadLocal);
    pub const TPOFF32: Relocation = Relocation::new(23, 4, Formula::ThreadLocal);
    pub const TPOFF64: Relocation = Relocation::new(18, 8, Formula::ThreadLocal);

    /// Those that assembly asks for by an `@` and a word after a name.
    const SUFFIXES: &[(&str, Relocation)] = &[
        ("PLT", PLT32),
        ("GOTPCREL", GOTPCREL),
        ("TPOFF", TPOFF32),
        ("TPOFF", TPOFF64),
        ("GOTTPOFF", GOTTPOFF),
        ("DTPOFF", DTPOFF32),
        ("DTPOFF", DTPOFF64),
        ("TLSGD", TLSGD),
        ("TLSLD", TLSLD),
        ("GOTOFF", GOTOFF64),
        ("PLTOFF", PLTOFF64),
        ("GOT", GOT64),
        ("GOT", Relocation::new(3, 4, Formula::EntryFromTable)),
        ("GOTPCREL", Relocation::new(28, 8, Formula::RelativeToEntry)),
        ("TLSDESC", Relocation::new(34, 4, Formula::ThreadLocal)),
        ("TLSCALL", Relocation::new(35, 0, Formula::ThreadLocal)),
        ("SIZE", Relocation::new(32, 4, Formula::Opaque)),
        ("SIZE", Relocation::new(33, 8, Formula::Opaque)),
    ];

    /// The relocation with this suffix, in either case, for a field of `size` bytes.
    pub fn by_suffix(suffix: &str, size: u8) -> Option<Relocation> {
        let mut sized = SUFFIXES.iter().filter(|(_, relocation)| relocation.size == size);
        sized.find(|(known, _)| known.eq_ignore_ascii_case(suffix)).map(|&(_, found)| found)
    }
}

const DWARF_RSP: u16 = 7;
const DWARF_RIP: u16 = 16;

/// What objects, unwind tables and the loader need to know of x86-64.
pub static ARCHITECTURE: Architecture = {
    use relocations::*;
    Architecture {
        elf_machine: 62,
        absolute: [ABS8, ABS16, ABS32, ABS64],
        relative: [PC8, PC16, PC32, PC64],
        differences: None,
        store: sedge_asm::Relocation::store,
        relative_to_stub: PLT32,
        stub_suffix: "@PLT",
        thread_local_offset: Some((DTPOFF64, "@DTPOFF")),
        adapt_assembly: crate::syntax::gnu::adapt,
        preamble: "",
        code_mark: None,
        alternate_syntax: crate::syntax::intel::DIRECTIVE,
        fill_with_nops,
        nop: &[0x90],
        function_align: 16,
        least_function_align: 1,
        frames: FrameRules {
            code_alignment: 1,
            data_alignment: -8,
            return_address: DWARF_RIP,
            initial: &[Unwind::Cfa(DWARF_RSP, 8), Unwind::Saved(DWARF_RIP, -8)],
            section_type: 0x7000_0001,
        },
        far_section_flag: 0x1000_0000,
        protection_property: 0xc000_0002,
        attributes: None,
        // jmp *2(%rip); ud2
        stub: &[0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b],
        // push %rax; call *%rcx; pop %rcx; ret
        caller: &[0x50, 0xff, 0xd1, 0x59, 0xc3],
        descriptor_resolver: &[],
        cache_routine: None,
    }
};

/// The no-op of each length that Intel and AMD both recommend.
const NOPS: [&[u8]; 10] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

fn fill_with_nops(bytes: &mut [u8]) {
    for nop in bytes.chunks_mut(NOPS.len()) {
        nop.copy_from_slice(NOPS[nop.len() - 1]);
    }
}
