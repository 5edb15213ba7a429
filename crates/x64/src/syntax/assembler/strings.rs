//! String instructions, whose operands are implicit: any that are written only give the size, the
//! source's segment and the size of addresses.

use iced_x86::Register;
use sedge_asm::{Buffer, Result};

use super::fail;
use super::operands::{Operand, Operands, general_size};

/// The opcodes of the forms for bytes.
#[rustfmt::skip]
const OPCODES: &[(&str, u8)] = &[
    ("movs", 0xa4), ("cmps", 0xa6), ("stos", 0xaa), ("lods", 0xac), ("scas", 0xae),
    ("ins", 0x6c), ("outs", 0x6e),
];

/// Writes the instruction if it is a string instruction, and says whether it is.
pub(super) fn assemble(mnemonic: &str, operands: &Operands, out: &mut Buffer) -> Result<bool> {
    let split = |&(stem, opcode): &(&str, u8)| Some((mnemonic.strip_prefix(stem)?, opcode));
    let Some((suffix, opcode)) = OPCODES.iter().find_map(split) else { return Ok(false) };
    let mut size = match suffix {
        "" => None,
        "b" => Some(1),
        "w" => Some(2),
        "l" | "d" => Some(4),
        "q" => Some(8),
        _ => return Ok(false),
    };
    // `movsd`, `cmpsd` and `movsb` with registers are other instructions.
    let is_copy_or_compare = opcode & !2 == 0xa4;
    if is_copy_or_compare && !operands.list.iter().all(|it| matches!(it, Operand::Memory(_))) {
        return Ok(false);
    }
    let (mut segment, mut has_short_addresses) = (None, false);
    for operand in &operands.list {
        let stated = match *operand {
            Operand::Register(Register::DX) => None,
            Operand::Register(
                register @ (Register::AL | Register::AX | Register::EAX | Register::RAX),
            ) => general_size(register),
            Operand::Memory(memory) if memory.base == Register::DX => None,
            Operand::Memory(memory) => {
                match (memory.base, memory.segment) {
                    (Register::RDI | Register::EDI, Register::None | Register::ES) => {}
                    (Register::RSI | Register::ESI, Register::FS) => segment = Some(0x64),
                    (Register::RSI | Register::ESI, Register::GS) => segment = Some(0x65),
                    (Register::RSI | Register::ESI, _) => {}
                    _ => fail!("`{mnemonic}` addresses memory only by `rsi` and `es:rdi`"),
                }
                has_short_addresses |= memory.base.is_gpr32();
                memory.size
            }
            _ => fail!("`{mnemonic}` does not take such operands"),
        };
        if stated.is_some_and(|stated| *size.get_or_insert(stated) != stated) {
            fail!("the sizes of the operands differ");
        }
    }
    let Some(size) = size else { fail!("the size of `{mnemonic}` is ambiguous") };
    let size_prefix = [(2, 0x66), (8, 0x48)].into_iter().find(|&(known, _)| known == size);
    let prefixes =
        [segment, has_short_addresses.then_some(0x67), size_prefix.map(|(_, byte)| byte)];
    prefixes.into_iter().flatten().for_each(|byte| out.byte(byte));
    out.byte(opcode + u8::from(size > 1));
    Ok(true)
}
