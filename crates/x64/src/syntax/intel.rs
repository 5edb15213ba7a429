//! Prints instructions in Intel syntax.
//!
//! Rows know only their AT&T spelling. So each instruction is encoded, and the decoder says what
//! Intel calls it and its operands.

use iced_x86::{Decoder, DecoderOptions, OpKind, Register};
use sedge_asm::{Buffer, Listing, Target};
use sedge_codegen::inline_asm::Text;
use sedge_codegen::mir::{Inst, Reg};

use super::print::{Addresses, index_size, prefixes, segment};
use crate::architecture::ARCHITECTURE;
use crate::encode::{Sink, is_rip_relative};
use crate::{Relocation, reg};

pub(crate) const DIRECTIVE: &str = "\t.intel_syntax noprefix";

/// The words, besides registers, that GNU as never takes for symbols in this syntax.
const KEYWORDS: &str = "and or xor not mod shl shr eq ne lt le gt ge offset short flat near far ptr \
    byte word dword fword qword mmword tbyte oword xmmword ymmword zmmword";

/// Whether a symbol with this name would be misread.
pub fn is_intel_keyword(name: &[u8]) -> bool {
    let is_numbered = |stem: &str| {
        let (start, number) = name.split_at(stem.len().min(name.len()));
        let digits = number.strip_suffix(b"l").unwrap_or(number);
        start.eq_ignore_ascii_case(stem.as_bytes())
            && !digits.is_empty()
            && digits.iter().all(u8::is_ascii_digit)
    };
    KEYWORDS.split(' ').chain(["eiz", "riz", "eip", "axl", "bxl", "cxl", "dxl"]).any(|word| name.eq_ignore_ascii_case(word.as_bytes()))
        || super::assembler::is_register(name)
        || ["r", "k", "cr", "dr", "db", "tr", "bnd", "tmm", "xmm", "ymm", "zmm"].into_iter().any(is_numbered)
        // Nor does it read quoted names in operands.
        || !name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte))
        || name.starts_with(b"$")
}

/// Appends the address of `inst`, whose anchor is `anchor`.
pub(super) fn address(inst: &Inst, anchor: Target, out: &mut impl Text) {
    if let Some(segment) = segment(inst) {
        write!(out, "{segment}:");
    }
    let (base, index) = (inst.regs[Inst::BASE], inst.regs[Inst::INDEX]);
    let mut terms = Vec::new();
    terms.extend((anchor != Target::None && is_rip_relative(inst)).then(|| "rip".to_owned()));
    terms.extend((base != Reg::NONE).then(|| reg::name(base, 8).to_owned()));
    terms.extend((index != Reg::NONE).then(|| match inst.scale {
        0 => reg::name(index, index_size(inst)).to_owned(),
        scale => format!("{}*{}", 1 << scale, reg::name(index, index_size(inst))),
    }));
    write!(out, "[{}", terms.join(" + "));
    match (anchor, inst.displacement) {
        (Target::None, 0) if !terms.is_empty() => {}
        (Target::None, ..0) if !terms.is_empty() => {
            write!(out, " - {}", inst.displacement.unsigned_abs())
        }
        _ => {
            out.push(if terms.is_empty() { b"" } else { b" + " });
            out.push_symbolic(
                anchor,
                Relocation::from_code(inst.relocation),
                inst.displacement.into(),
            );
        }
    }
    out.push(b"]");
}

/// Appends one instruction.
pub(super) fn row(inst: &Inst, anchor: Target, out: &mut Listing<'_>) {
    let mut encoded = Buffer::new(&ARCHITECTURE);
    encoded.row(&Inst { relocation: 0, ..*inst }, Target::None);
    let code = encoded.finish().expect("an instruction without an anchor needs no fixing up");
    let decoded = Decoder::new(64, &code.chunks[0].bytes, DecoderOptions::NONE).decode();
    prefixes(inst, out);
    // The operands of a string instruction go without saying.
    let is_on_strings =
        decoded.op_kinds().any(|kind| matches!(kind, OpKind::MemoryESRDI | OpKind::MemorySegRSI));
    let repeats = if is_on_strings && decoded.has_rep_prefix() { "rep " } else { "" };
    write!(out, "{repeats}{}", format!("{:?}", decoded.mnemonic()).to_lowercase());
    let is_named = |&at: &u32| !is_on_strings && decoded.op_kind(at) != OpKind::MemorySegRDI;
    for (count, position) in (0..decoded.op_count()).filter(is_named).enumerate() {
        out.text(if count == 0 { "\t" } else { ", " });
        match decoded.op_kind(position) {
            OpKind::Register => match decoded.op_register(position) {
                stacked if (Register::ST0..=Register::ST7).contains(&stacked) => {
                    write!(out, "st({})", stacked as u32 - Register::ST0 as u32);
                }
                low if (Register::R8L..=Register::R15L).contains(&low) => {
                    write!(out, "r{}b", 8 + low as u32 - Register::R8L as u32);
                }
                register => out.text(format!("{register:?}").to_lowercase()),
            },
            OpKind::Memory => {
                out.text(size_word(decoded.memory_size().size()));
                address(inst, anchor, out);
            }
            _ => write!(out, "{}", decoded.immediate(position) as i64),
        }
    }
    out.text("\n");
}

fn size_word(bytes: usize) -> &'static str {
    match bytes {
        1 => "byte ptr ",
        2 => "word ptr ",
        4 => "dword ptr ",
        8 => "qword ptr ",
        10 => "tbyte ptr ",
        16 => "xmmword ptr ",
        32 => "ymmword ptr ",
        _ => "",
    }
}
