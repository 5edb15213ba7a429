use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Formatter, GasFormatter, Instruction, IntelFormatter,
    MemorySizeOptions,
};

use crate::architecture::relocations::*;
use crate::testing::{assemble, decode, describe};

/// One of each form of instruction that decoding many seeded random bytes turns up.
fn random_instructions() -> Vec<Instruction> {
    const STARTS: &[&[u8]] = &[
        &[],
        &[0x66],
        &[0x48],
        &[0x0f],
        &[0x66, 0x0f],
        &[0xf2, 0x0f],
        &[0xf3, 0x0f],
        &[0x48, 0x0f],
        &[0x66, 0x0f, 0x38],
        &[0x66, 0x0f, 0x3a],
        &[0xc5],
        &[0xc4, 0xe2],
        &[0xc4, 0x43],
        &[0x62, 0xf1],
        &[0x62, 0x72],
        &[0x62, 0xe3],
    ];
    let mut state = 0x9e37_79b9_7f4a_7c15_u128;
    let mut found = std::collections::BTreeMap::new();
    for start in STARTS.iter().cycle().take(400_000) {
        state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
        let bytes = [start, &state.to_be_bytes()[..]].concat();
        let instruction = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
        let has_prefix = instruction.has_rep_prefix()
            || instruction.has_repne_prefix()
            || instruction.has_segment_prefix()
            || bytes[..instruction.len()].contains(&0x67);
        if !instruction.is_invalid() && !has_prefix {
            found
                .entry((instruction.code(), instruction.memory_base().is_gpr()))
                .or_insert(instruction);
        }
    }
    found.into_values().collect()
}

/// Checks that instructions come back from the text that `formatter` gives them.
fn round_trip(header: &str, formatter: &mut dyn Formatter, is_skipped: fn(&str) -> bool) {
    formatter.options_mut().set_rip_relative_addresses(true);
    let mut faults = String::new();
    let instructions = random_instructions();
    assert!(instructions.len() > 3000);
    for instruction in instructions {
        // Each syntax has names of its own for these, which the formatters do not use.
        let name = format!("{:?}", instruction.code());
        let is_odd = ["Reservednop", "Fstpnce", "Fneni", "Fndisi", "Fnsetpm", "Prefetchreserved"]
            .iter()
            .any(|start| name.starts_with(start));
        let is_narrow = instruction.op_code().operand_size() == 16
            && !name.contains("r16")
            && !name.contains("rm16");
        let is_plain = matches!(instruction.flow_control(), FlowControl::Next);
        if is_odd || is_narrow || !is_plain || is_skipped(&name) {
            continue;
        }
        let mut format = |instruction: &Instruction| {
            let mut text = String::new();
            formatter.format(instruction, &mut text);
            text.replace("rne-sae", "rn-sae")
        };
        let text = format(&instruction);
        let found = assemble(format!("{header}\n{text}")).map(|code| decode(&code.chunks[0].bytes));
        match found.as_deref() {
            Ok([found]) if describe(found) == describe(&instruction) || format(found) == text => {}
            _ => faults += &format!("{name} as `{text}` gives {found:?}\n"),
        }
    }
    assert!(faults.is_empty(), "\n{faults}");
}

#[test]
fn all_kinds_of_instructions_assemble_from_att_syntax() {
    let mut formatter = GasFormatter::new();
    formatter.options_mut().set_gas_show_mnemonic_size_suffix(true);
    round_trip("", &mut formatter, |_| false);
}

#[test]
fn all_kinds_of_instructions_assemble_from_intel_syntax() {
    let mut formatter = IntelFormatter::new();
    formatter.options_mut().set_memory_size_options(MemorySizeOptions::Always);
    // The formatter writes these as Intel's own tools do, which the GNU assembler does not read.
    let is_foreign = |name: &str| {
        let is_x87 = name.starts_with('F') && !name.contains("st0");
        is_x87 || name.starts_with("Prefetch_") || name.ends_with("_m384")
    };
    round_trip(".intel_syntax noprefix", &mut formatter, is_foreign);
}

#[track_caller]
fn assert_bytes(source: &str, expected: &str) {
    let bytes = &assemble(source).unwrap().chunks[0].bytes;
    let found: Vec<String> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(found.join(" "), expected, "{source}");
}

#[test]
fn shorthands_of_att_syntax() {
    assert_bytes("lock; incl (%rdi); rep; nop; rep movsq", "f0 ff 07 f3 90 f3 48 a5");
    assert_bytes("shl %eax; shld %eax, %ebx; imul $5, %ecx", "d1 e0 0f a5 c3 6b c9 05");
    assert_bytes("xchg %eax, %eax; int $3; inb (%dx), %al", "87 c0 cc ec");
    assert_bytes("setnae %al; cmovnzl %eax, %ebx; movzb %ah, %ecx", "0f 92 c0 0f 45 d8 0f b6 cc");
    assert_bytes("fsubp; fsubr %st, %st(2); fsub %st(2); fnstsw", "de e1 dc ea d8 e2 df e0");
    assert_bytes("movd %rax, %xmm0; cmpltsd %xmm1, %xmm0", "66 48 0f 6e c0 f2 0f c2 c1 01");
    assert_bytes(
        "MOV %fs:0x28, %RAX; andl $0xfffffff0, %esp",
        "64 48 8b 04 25 28 00 00 00 83 e4 f0",
    );
    assert_bytes(
        "pushf; push $1; call *8(%rax); jmp *%r8; ret $8",
        "9c 6a 01 ff 50 08 41 ff e0 c2 08 00",
    );
}

#[test]
fn addresses_in_intel_syntax() {
    for address in
        ["[rax + 4*rbx - 8]", "[rbx*4 + rax + -8]", "-8[rax][2*2*rbx]", "[rax-(3+5)+rbx*4]"]
    {
        assert_bytes(&format!(".intel_syntax; mov ecx, dword ptr {address}"), "8b 4c 98 f8");
    }
    assert_bytes(
        ".intel_syntax; mov eax, gs:[10h]; .att_syntax; cltq",
        "65 8b 04 25 10 00 00 00 48 98",
    );
}

#[test]
fn branches_are_as_short_as_they_can_be() {
    assert_bytes("1: jnz 1b; jmp 1f; nop; 1: jz .+4", "75 fe eb 01 90 74 02");
    assert_bytes("top: jc top", "72 fe");
    let code = assemble("jmp end; .skip 128; end:").unwrap();
    assert_eq!(code.chunks[0].bytes[..5], [0xe9, 128, 0, 0, 0]);
}

#[test]
fn symbols_get_the_right_relocations() {
    let fixup = |source: &str| {
        let fixup = assemble(source).unwrap().chunks[0].fixups[0];
        (fixup.offset, fixup.relocation, fixup.value.addend)
    };
    assert_eq!(fixup("call f@PLT"), (1, PLT32, -4));
    assert_eq!(fixup("cmpl $1000, x+8(%rip)"), (2, PC32, 0));
    assert_eq!(fixup("movq $x, %rax"), (3, ABS32S, 0));
    assert_eq!(fixup("addl $x, %ecx"), (2, ABS32, 0));
    assert_eq!(fixup("movabs $x+1, %rax"), (2, ABS64, 1));
    assert_eq!(fixup("movl %fs:x@tpoff, %eax"), (4, TPOFF32, 0));
    assert_eq!(fixup("lea _GLOBAL_OFFSET_TABLE_(%rip), %rbx"), (3, GOTPC32, -4));
    assert_eq!(fixup(".intel_syntax; call qword ptr [rip + f@GOTPCREL]"), (2, GOTPCREL, -4));
    assert_eq!(fixup(".intel_syntax; mov eax, offset x"), (1, ABS32, 0));
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let error = |source: &str| assemble(source).unwrap_err();
    assert_eq!(
        error("nop\n\tfrob\t%eax"),
        "in module-level assembly, line 2, `frob %eax`: unknown instruction `frob`"
    );
    assert!(error("inc (%rax)").ends_with("the size of the memory operand is ambiguous"));
    assert!(error("mov %eax, %rbx").ends_with("`mov` does not take such operands"));
    assert!(error("addq $0x80000000, %rbx").ends_with("`addq` does not take such operands"));
    assert!(error("mov %ah, %sil").ends_with("`mov` does not take such operands"));
    assert!(error("mov (%eax,%rbx), %eax").ends_with("`mov` does not take such operands"));
    assert!(error("mov (%ah), %eax").ends_with("`mov` does not take such operands"));
    assert!(error("mov (%rax,%rbx,3), %eax").ends_with("a scale is 1, 2, 4 or 8, and not 3"));
    assert!(error("mov %eex, %eax").ends_with("expected a register at `eex, %eax`"));
}

#[test]
fn jumbled_words_are_assembled_or_refused() {
    let mnemonics = "mov movq movzbl lea add shl call jmp jz fadd fsubrp fldt xlat movs in vpgatherdd \
        vaddps vpermil2ps enter push é l f v .byte .fill .set .irp .section .org .cfi_offset .uleb128";
    let words = "%rax %eax %ah %rsp %rip %fs %xmm1 %zmm20 %st %k1 rax r8d xmm2 rip gs qword ptr \
        , , , , ( ) ( ) [ ] [ ] + - * : $ $ 0 1 4 -1 0x7fffffffffffffff x . 1f @plt @got @tlscall \
        {%k1} {z} {1to4} offset \"x\" '";
    let [mnemonics, words] = [mnemonics, words].map(|all| all.split(' ').collect::<Vec<_>>());
    let mut state = 1_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    let mut accepted = 0;
    for _ in 0..50_000 {
        let mut line = vec![["", ".intel_syntax;"][below(2)], mnemonics[below(mnemonics.len())]];
        line.extend((0..below(8)).map(|_| words[below(words.len())]));
        match assemble(line.join(" ") + "\n1:") {
            Ok(_) => accepted += 1,
            Err(message) => assert!(message.contains("line 1") || message.contains("LEB128")),
        }
    }
    assert!(accepted > 500, "{accepted}");
}
