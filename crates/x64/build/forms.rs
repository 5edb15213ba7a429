//! Writes what the assembler needs to know of each instruction form of `iced-x86`. That library
//! would work it out on first use, which takes longer than compiling a small module.

use std::fmt::Write;

use iced_x86::{Code, DecoderOptions, OpCodeInfo};

/// The constant `MNEMONICS` and the static `FORMS`, which is sorted by mnemonic.
pub fn table() -> String {
    let mut codes: Vec<(String, Code)> = Code::values()
        .map(|code| (format!("{:?}", code.mnemonic()).to_ascii_lowercase(), code))
        .collect();
    codes.sort();
    let (mut mnemonics, mut rows) = (String::new(), String::new());
    for group in codes.chunk_by(|a, b| a.0 == b.0) {
        let start = mnemonics.len();
        mnemonics.push_str(&group[0].0);
        for (_, code) in group {
            let _ = writeln!(rows, "{},", form(code.op_code(), [start, mnemonics.len()]));
        }
    }
    let count = codes.len();
    format!("const MNEMONICS: &str = {mnemonics:?};\nstatic FORMS: [Form; {count}] = [\n{rows}];\n")
}

fn form(info: &OpCodeInfo, mnemonic: [usize; 2]) -> String {
    // The other options are for processors, such as Knights Corner, that reuse mnemonics.
    let is_usable = info.is_instruction()
        && info.mode64()
        && matches!(info.decoder_option(), DecoderOptions::NONE | DecoderOptions::MPX)
        && info.address_size() != 32;
    let kinds: String = (0..5).map(|at| format!("Kind::{:?}, ", info.op_kind(at))).collect();
    format!(
        "Form {{ mnemonic: {mnemonic:?}, code: Code::{:?}, is_usable: {is_usable}, \
         encoding: EncodingKind::{:?}, operand_size: {}, memory_size: MemorySize::{:?}, \
         broadcast_size: MemorySize::{:?}, kinds: [{kinds}], operand_count: {} }}",
        info.code(),
        info.encoding(),
        info.operand_size(),
        info.memory_size(),
        info.broadcast_memory_size(),
        info.op_count(),
    )
}
