//! The architecture that this crate's tests assemble for. Its no-op is the byte `0xee`.

use crate::{Architecture, Formula, FrameRules, Relocation};

const fn sized(formula: Formula) -> [Relocation; 4] {
    let one = Relocation::new(0, 1, formula);
    [
        one,
        Relocation { size: 2, ..one },
        Relocation { size: 4, ..one },
        Relocation { size: 8, ..one },
    ]
}

pub(crate) static TOY: Architecture = Architecture {
    elf_machine: 0,
    absolute: sized(Formula::Absolute),
    relative: sized(Formula::Relative),
    differences: None,
    store: Relocation::store,
    relative_to_stub: Relocation::new(0, 4, Formula::RelativeToStub),
    stub_suffix: "",
    adapt_assembly: <[u8]>::to_vec,
    thread_local_offset: Some((Relocation::new(0, 8, Formula::Absolute), "")),
    preamble: "",
    code_mark: None,
    least_function_align: 1,
    alternate_syntax: "",
    fill_with_nops: |bytes| bytes.fill(0xee),
    nop: &[0xee],
    function_align: 1,
    frames: FrameRules {
        code_alignment: 1,
        data_alignment: -8,
        return_address: 0,
        initial: &[],
        section_type: 1,
    },
    far_section_flag: 0,
    protection_property: 0,
    attributes: None,
    stub: &[],
    caller: &[],
    descriptor_resolver: &[],
    cache_routine: None,
};
