//! Helpers for tests: the assembler's output, and what the `iced-x86` decoder makes of bytes.

use std::collections::BTreeMap;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};
use sedge_asm::{Buffer, Code};

use crate::architecture::ARCHITECTURE;

pub fn assemble(source: impl AsRef<[u8]>) -> Result<Code, String> {
    let mut out = Buffer::new(&ARCHITECTURE);
    crate::syntax::assemble_module(source.as_ref(), &mut out).map_err(|error| error.to_string())?;
    out.finish().map_err(|error| error.0)
}

/// The instructions that `bytes` hold.
pub fn decode(bytes: &[u8]) -> Vec<Instruction> {
    Decoder::new(64, bytes, DecoderOptions::NONE).into_iter().collect()
}

/// What an instruction does, in words that are the same for all its encodings.
pub fn describe(instruction: &Instruction) -> Vec<String> {
    let mut operands: Vec<String> =
        (0..instruction.op_count()).map(|position| operand(instruction, position)).collect();
    let mnemonic = match instruction.mnemonic() {
        Mnemonic::Sal => Mnemonic::Shl,
        other => other,
    };
    if matches!(mnemonic, Mnemonic::Xchg | Mnemonic::Test) {
        operands.sort();
    }
    let prefixes = (instruction.has_lock_prefix(), instruction.has_rep_prefix());
    let masking = (instruction.op_mask(), instruction.zeroing_masking());
    let rounding = (instruction.rounding_control(), instruction.suppress_all_exceptions());
    let stack = instruction.stack_pointer_increment();
    operands.insert(0, format!("{mnemonic:?} {prefixes:?} {masking:?} {rounding:?} {stack}"));
    operands
}

fn operand(instruction: &Instruction, position: u32) -> String {
    match instruction.op_kind(position) {
        OpKind::Register => format!("{:?}", instruction.op_register(position)),
        OpKind::Memory => {
            let mut factors = BTreeMap::from([(instruction.memory_base(), 1)]);
            *factors.entry(instruction.memory_index()).or_default() +=
                instruction.memory_index_scale();
            factors.remove(&Register::None);
            let end =
                if instruction.is_ip_rel_memory_operand() { instruction.next_ip() } else { 0 };
            let offset = instruction.memory_displacement64().wrapping_sub(end) as i64;
            let segment = Some(instruction.memory_segment()).filter(|&s| s >= Register::FS);
            let size = instruction.memory_size().size();
            format!("{size} at {segment:?} {factors:?} {offset}")
        }
        OpKind::Immediate8to16 | OpKind::Immediate16 => {
            (instruction.immediate(position) as i16).to_string()
        }
        OpKind::Immediate8to32 | OpKind::Immediate32 => {
            (instruction.immediate(position) as i32).to_string()
        }
        kind => match instruction.try_immediate(position) {
            Ok(immediate) => (immediate as i64).to_string(),
            Err(_) => format!("{kind:?}"),
        },
    }
}
