//! Checks the encoder and the printer against `iced-x86`, which shares no table with them.

use iced_x86::{CpuidFeature, Instruction, OpKind};
use sedge_asm::{Buffer, Listing, Output, Target};
use sedge_codegen::mir::{Anchor, Inst, Machine, Opcode, Reg, Role, Slot, Traits};

use super::Sink;
use crate::architecture::{ARCHITECTURE, relocations};
use crate::reg::*;
use crate::table::{self, Form, Kind, ROWS, Row};
use crate::testing::{assemble, decode, describe};
use crate::{Features, Relocation, X64, modifier, op, reg};

const NONE: Reg = Reg::NONE;
const MEMORY: Reg = Reg::MEMORY;

/// A base, an index, a scale and a displacement: each special case of ModRM and SIB.
const ADDRESSES: &[(Reg, Reg, u8, i32)] = &[
    (RAX, NONE, 0, 0),
    (RSP, NONE, 0, 0),
    (RBP, NONE, 0, 0),
    (R12, NONE, 0, 127),
    (R13, NONE, 0, 0),
    (RDI, NONE, 0, 128),
    (R8, NONE, 0, -128),
    (RBP, RCX, 0, 0),
    (R13, RBP, 0, 0),
    (RBX, RSP, 0, -129),
    (RSP, R12, 3, 8),
    (R15, R9, 2, i32::MIN),
    (NONE, RDX, 0, 0),
    (NONE, R13, 1, 0),
    (NONE, R10, 3, 16),
    (NONE, NONE, 0, 40),
];
const IMMEDIATES: &[i64] = &[0, 1, -1, 127, 128, -128, -129, 255, 0x7fff, 0x1234_5678, -1 << 31];

/// A row at one width, with a mixture of operands that `seed` picks. Memory is at `in_memory`.
fn sample(opcode: Opcode, width: u8, in_memory: Option<u8>, seed: usize) -> Inst {
    let (row, roles) = (Row::of(opcode), table::info(opcode).roles);
    let mut inst = Inst::new(opcode, width, &[]);
    inst.condition = (seed * 7 % 16) as u8;
    inst.immediate = IMMEDIATES[seed % IMMEDIATES.len()];
    let (base, index, scale, displacement) = ADDRESSES[seed % ADDRESSES.len()];
    let number = |position: usize| ((seed + position * (2 * (seed / 4) + 1)) % 16) as u8;
    (inst.regs[Inst::BASE], inst.regs[Inst::INDEX]) = (base, index);
    (inst.scale, inst.displacement) = (scale, displacement);
    for operand in row.operands {
        let position = usize::from(operand.position);
        let register = match operand.kind {
            Kind::Gather(_) => {
                inst.regs[Inst::INDEX] = xmm(number(5));
                continue;
            }
            Kind::Immediate(_) | Kind::Text(_) => continue,
            Kind::Memory => MEMORY,
            _ if in_memory == Some(operand.position) => MEMORY,
            Kind::Int(_) => Reg::physical(number(position)),
            Kind::Vector(_) => xmm(number(position)),
        };
        let count = if roles[position] == Role::TiedDef { 2 } else { 1 };
        inst.regs[position..][..count].fill(register);
    }
    if inst.regs.contains(&MEMORY) && seed.is_multiple_of(5) {
        inst.modifiers = [modifier::FS, modifier::GS][seed % 2];
    }
    inst
}

/// Every real row, at every width and with each operand in memory in turn.
fn samples() -> Vec<Inst> {
    let mut samples = Vec::new();
    for (row, number) in ROWS.iter().zip(0..).filter(|(row, _)| !row.form.contains(Form::PSEUDO)) {
        let widths = [0, 1, 2, 4, 8, 16, 32].into_iter();
        for width in widths.filter(|&width| row.widths & width != 0 || row.widths == width) {
            let flexible =
                row.operands.iter().filter(|o| o.memory.is_some() && o.kind != Kind::Memory);
            for in_memory in flexible.map(|operand| Some(operand.position)).chain([None]) {
                samples.extend((0..16).map(|seed| sample(Opcode(number), width, in_memory, seed)));
            }
        }
    }
    samples
}

fn bytes_of(write: impl FnOnce(&mut Buffer)) -> Vec<u8> {
    let mut out = Buffer::new(&ARCHITECTURE);
    write(&mut out);
    out.finish().unwrap().chunks.remove(0).bytes
}

fn text_of(write: impl FnOnce(&mut Listing)) -> String {
    let mut out = Listing::new(&[], 0);
    write(&mut out);
    String::from_utf8(out.finish().main).unwrap().trim().replace("\n\t", "; ").replace('\t', " ")
}

/// What is wrong with the encoding of `inst`, if anything.
fn fault(inst: &Inst) -> Option<String> {
    let bytes = bytes_of(|out| out.row(inst, Target::None));
    let expected = match assemble(text_of(|out| out.row(inst, Target::None))) {
        Ok(mut code) => code.chunks.remove(0).bytes,
        Err(error) => return Some(error),
    };
    let ([found], [wanted]) = (&decode(&bytes)[..], &decode(&expected)[..]) else {
        return Some(format!("{bytes:02x?} is not one instruction"));
    };
    let (mut description, mut wanted) = (describe(found), describe(wanted));
    if table::info(inst.opcode).traits.contains(Traits::COMMUTATIVE) && description.len() == 4 {
        description[2..].sort();
        wanted[2..].sort();
    }
    let row = Row::of(inst.opcode);
    let in_memory = inst.regs.iter().position(|&reg| reg == MEMORY);
    let size = in_memory.and_then(|position| row.memory_size(position, inst.width));
    let touched = found.memory_size().size();
    // These rows ask for one form, where an assembler is free to pick another.
    let is_particular = row.mnemonic.contains("mov") || inst.opcode == op::VCMPPS_TRUE;
    if found.is_invalid() || description != wanted {
        Some(format!("{bytes:02x?} is {description:?}, but {expected:02x?} is {wanted:?}"))
    } else if bytes.len() > expected.len() && !is_particular {
        Some(format!("{bytes:02x?} is longer than {expected:02x?}"))
    } else if size.is_some_and(|size| (1..=32).contains(&touched) && touched != size.into()) {
        Some(format!("its memory is {:?}", found.memory_size()))
    } else {
        missing_feature(inst, found).map(|feature| format!("it needs {feature:?}"))
    }
}

/// A feature that the processor needs for the instruction, but that its row does not ask for.
fn missing_feature(inst: &Inst, decoded: &Instruction) -> Option<Features> {
    let row = Row::of(inst.opcode);
    let wide = if inst.width == 32 { row.wide_needs } else { Features::empty() };
    let names = (row.needs | wide).iter_names().map(|(name, _)| name.to_string());
    let target = X64::new("x86-64", &names.collect::<Vec<_>>().join(","));
    let needed = decoded.cpuid_features().iter().filter_map(|feature| match feature {
        CpuidFeature::BMI1 => Some(Features::BMI).filter(|_| inst.opcode != op::REP_BSF),
        CpuidFeature::SSE4_2 if row.needs.contains(Features::CRC32) => None,
        CpuidFeature::PCLMULQDQ => Some(Features::PCLMUL),
        other => Features::from_name(&format!("{other:?}")),
    });
    needed.into_iter().find(|&feature| !target.has(feature))
}

#[test]
fn every_row_is_encoded_as_it_is_printed() {
    let samples = samples();
    assert!(samples.len() > 10_000);
    let mut faults: Vec<_> = samples.iter().filter_map(|inst| Some((inst, fault(inst)?))).collect();
    faults.dedup_by_key(|(inst, _)| inst.opcode);
    let describe = |(inst, fault): &(&Inst, String)| {
        let text = text_of(|out| out.row(inst, Target::None));
        format!("{} as `{text}`: {fault}\n", table::info(inst.opcode).name)
    };
    assert!(faults.is_empty(), "\n{}", faults.iter().map(describe).collect::<String>());
}

#[test]
fn every_row_means_the_same_in_intel_syntax() {
    let meaning = |text: &str| {
        let code = assemble(text).unwrap_or_else(|error| panic!("`{text}`: {error}"));
        let mut description = describe(&decode(&code.chunks[0].bytes)[0]);
        // An assembler may swap the operands of what commutes.
        description.sort();
        description
    };
    for inst in samples().iter().step_by(3) {
        let intel = text_of(|out| {
            out.is_alternate = true;
            out.row(inst, Target::None);
        });
        let usual = text_of(|out| out.row(inst, Target::None));
        assert_eq!(
            meaning(&format!(".intel_syntax noprefix; {intel}")),
            meaning(&usual),
            "{intel}"
        );
    }
}

#[test]
fn every_row_states_the_registers_and_flags_that_it_touches() {
    use iced_x86::{InstructionInfoFactory, OpAccess};
    let mut factory = InstructionInfoFactory::new();
    let mut faults = Vec::new();
    for inst in samples().iter().skip(3).step_by(16) {
        let info = table::info(inst.opcode);
        let decoded = decode(&bytes_of(|out| out.row(inst, Target::None)))[0];
        let used = factory.info(&decoded);
        let mut check = |holds: bool, what: &str| {
            faults.extend((!holds).then(|| format!("{}: {what}", info.name)));
        };
        // The decoder counts the x87 condition codes among the flags.
        let [reads, writes] = [decoded.rflags_read(), decoded.rflags_modified()].map(|f| f & 0x3f);
        check(reads == 0 || info.traits.contains(Traits::READS_FLAGS), "reads flags");
        check(writes == 0 || info.traits.contains(Traits::WRITES_FLAGS), "writes flags");
        for register in used.used_registers() {
            let name = format!("{:?}", register.register().full_register()).replace('Z', "X");
            let Some((reg, _)) = reg::by_name(&name).filter(|&(reg, _)| reg != RSP) else {
                continue;
            };
            let is_result = |(&operand, role)| operand == reg && role != Role::Use;
            let is_written =
                inst.regs.iter().zip(info.roles).any(is_result) || info.defs.contains(reg);
            let is_named = inst.regs.contains(&reg) || info.uses.contains(reg);
            match register.access() {
                _ if matches!(inst.opcode, op::VZEROUPPER | op::VZEROALL) => {}
                OpAccess::Read | OpAccess::CondRead => check(is_named, &format!("reads {name}")),
                _ => check(is_written, &format!("writes {name}")),
            }
        }
        let is_memory = |&position: &u32| decoded.op_kind(position) == OpKind::Memory;
        if let Some(position) = (0..decoded.op_count()).find(is_memory)
            && !matches!(
                used.op_access(position),
                OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess
            )
        {
            let is_result = inst.regs[0] == MEMORY && info.roles[0] != Role::Use;
            check(is_result || info.traits.contains(Traits::SIDE_EFFECT), "writes memory");
        }
    }
    faults.dedup();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[track_caller]
fn assert_expands(cpu: &str, inst: Inst, expected: &str) {
    let target = X64::new(cpu, "");
    assert_eq!(text_of(|out| assert!(target.expand_data(&inst, Target::None, out))), expected);
}

fn on_stack(width: u8, to: Reg, from: Reg) -> Inst {
    Inst::new(Opcode::COPY, width, &[to, from, NONE, NONE, RSP])
}

#[test]
fn copies_never_merge() {
    assert_expands("x86-64", Inst::copy(1, RSI, R8), "movl %r8d, %esi");
    assert_expands("x86-64", on_stack(1, RSI, MEMORY), "movzbl (%rsp), %esi");
    assert_expands("x86-64", on_stack(2, MEMORY, RSI), "movw %si, (%rsp)");
    assert_expands("x86-64", Inst::copy(4, XMM1, XMM9), "movaps %xmm9, %xmm1");
    assert_expands("x86-64", on_stack(8, XMM1, MEMORY), "movsd (%rsp), %xmm1");
    assert_expands("haswell", on_stack(32, MEMORY, XMM1), "vmovups %ymm1, (%rsp)");
    assert_expands("haswell", Inst::copy(8, RAX, RAX), "");
}

#[test]
fn pseudo_rows_take_their_shortest_forms() {
    let constant = |value| Inst::new(op::MOV_IMM, 8, &[RCX]).with_immediate(value);
    assert_expands("x86-64", constant(0xffff_ffff), "movl $-1, %ecx");
    assert_expands("x86-64", constant(-1), "movq $-1, %rcx");
    assert_expands("x86-64", constant(1 << 32), "movabsq $4294967296, %rcx");
    assert_expands("x86-64", Inst::new(op::ADD_OR_LEA, 4, &[RAX, RDI, RAX]), "addl %edi, %eax");
    assert_expands(
        "x86-64",
        Inst::new(op::ADD_OR_LEA, 8, &[RAX, RDI, RSI]),
        "leaq (%rdi,%rsi,1), %rax",
    );
    let sum = |result| Inst::new(op::ADD_OR_LEA_IMM, 8, &[result, RDI]).with_immediate(128);
    assert_expands("x86-64", sum(RDI), "subq $-128, %rdi");
    assert_expands("x86-64", sum(RAX), "leaq 128(%rdi), %rax");
}

#[test]
fn false_dependencies_are_broken() {
    let convert = Inst::new(op::CVTSI2SD, 8, &[XMM2, RAX]);
    assert_expands("x86-64", convert, "xorps %xmm2, %xmm2; cvtsi2sdq %rax, %xmm2");
    assert_expands("x86-64", Inst::new(op::SQRTS, 4, &[XMM2, XMM2]), "sqrtss %xmm2, %xmm2");
    assert_expands(
        "haswell",
        Inst::new(op::VSQRTS, 8, &[XMM2, XMM3]),
        "vsqrtsd %xmm3, %xmm3, %xmm2",
    );
}

#[test]
fn anchors_get_the_right_relocations() {
    let fixup = |inst: Inst, relocation: Relocation| {
        let mut out = Buffer::new(&ARCHITECTURE);
        let anchor = out.named(b"x");
        out.row(&Inst { relocation: relocation as u8, ..inst }, anchor);
        let fixup = out.finish().unwrap().chunks[0].fixups[0];
        (fixup.offset, fixup.relocation, fixup.value.addend)
    };
    let load = Inst::new(op::LOAD, 8, &[RAX, MEMORY]);
    let compare = Inst { displacement: 8, ..Inst::new(op::CMP_IMM, 4, &[MEMORY]) };
    let indexed = Inst::new(op::LOAD, 4, &[RAX, MEMORY, NONE, NONE, RCX]);
    let local = Inst { modifiers: modifier::FS, ..load };
    assert_eq!(fixup(compare, Relocation::Direct), (2, relocations::PC32, 3));
    assert_eq!(fixup(indexed, Relocation::Direct), (2, relocations::ABS32S, 0));
    assert_eq!(fixup(load, Relocation::GotPcRel), (3, relocations::REX_GOTPCRELX, -4));
    assert_eq!(fixup(load, Relocation::GotTpOff), (3, relocations::GOTTPOFF, -4));
    assert_eq!(fixup(local, Relocation::TpOff), (5, relocations::TPOFF32, 0));
}

#[test]
fn slots_are_folded_only_where_they_fit() {
    let (a, b, slot) = (Reg::new_virtual(0), Reg::new_virtual(1), Slot::from_u32(0));
    let fold = |opcode, width, regs: &[Reg], operands, size| {
        let folded =
            X64::new("", "").fold_slot(&Inst::new(opcode, width, regs), operands, slot, size)?;
        assert_eq!(folded.anchor, Anchor::Slot(slot));
        Some((folded.opcode, folded.regs[..regs.len()].to_vec()))
    };
    assert_eq!(fold(op::SUB, 4, &[a, a, b], 0b100, 8), Some((op::SUB, vec![a, a, MEMORY])));
    assert_eq!(fold(op::SUB, 8, &[a, a, b], 0b100, 4), None);
    assert_eq!(fold(op::SUB, 4, &[a, a, b], 0b011, 4), Some((op::SUB, vec![MEMORY, MEMORY, b])));
    assert_eq!(fold(op::SUB, 4, &[a, a, b], 0b011, 8), None);
    assert_eq!(fold(op::SUB, 4, &[a, b, a], 0b010, 4), None);
    assert_eq!(fold(op::ADD_OR_LEA, 8, &[a, b, a], 0b010, 8), Some((op::ADD, vec![a, a, MEMORY])));
    assert_eq!(fold(op::TEST, 4, &[a, a], 0b11, 4), Some((op::CMP_IMM, vec![MEMORY, NONE])));
    assert_eq!(fold(op::XORPS, 16, &[a, a, b], 0b100, 8), None);
    assert_eq!(fold(op::STORE, 4, &[MEMORY, a], 0b10, 4), None);
}
