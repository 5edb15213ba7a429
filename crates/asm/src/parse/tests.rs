use super::*;
use crate::toy::TOY;
use crate::{Binding, Code, NameValue, Target, Unwind};

/// A machine whose only instruction, `put`, is the byte that its operand gives.
struct Toy;

impl Syntax for Toy {
    fn comment(&self) -> Option<u8> {
        Some(b'#')
    }

    fn instruction(&mut self, cursor: &mut Cursor<'_>, out: &mut Buffer) -> Result<()> {
        if !cursor.eat_word("put") {
            return Err(cursor.expected("`put`"));
        }
        cursor.constant(out).map(|byte| out.byte(byte as u8))
    }

    fn directive(&mut self, _: &str, _: &mut Cursor<'_>, _: &mut Buffer) -> Result<bool> {
        Ok(false)
    }

    fn relocation(&self, _: &str, _: u8) -> Option<Relocation> {
        None
    }

    fn dwarf_register(&self, cursor: &mut Cursor<'_>) -> Option<u16> {
        cursor.eat_word("sp").then_some(7)
    }
}

fn code(source: &str) -> Result<Code> {
    let mut out = Buffer::new(&TOY);
    assemble(source.as_bytes(), &mut Toy, &mut out)?;
    out.finish()
}

fn bytes(source: &str) -> Vec<u8> {
    code(source).unwrap().chunks.remove(0).bytes
}

fn error(source: &str) -> String {
    code(source).unwrap_err().0
}

#[test]
fn comments_and_line_ends() {
    let source =
        "\u{feff}put 1 # put 2; put 3\r\n/* a\nb */ put '#'; put ';' // put 4\n.ascii \"#;\"";
    assert_eq!(bytes(source), b"\x01#;#;");
}

#[test]
fn operators_bind_as_in_the_gnu_assembler() {
    assert_eq!(bytes(".byte 1 + 2 | 4 * 2, 1 << 2 + 1, -(3) % 2, ~0 & 7"), [11, 5, 255, 7]);
    assert_eq!(bytes(".byte 2 > 1, 2 && 3, !5, 010, 0b11, 0x1F, 0fh"), [255, 1, 0, 8, 3, 31, 15]);
    assert_eq!(bytes("n = 2; .set n, n * 3; a: put n; b: put (b - a) * 9; put . - a"), [6, 9, 2]);
}

#[test]
fn data_and_padding() {
    assert_eq!(bytes(r#".asciz "a\n\101\x42\\", "é""#), b"a\nAB\\\0\xc3\xa9\0");
    assert_eq!(bytes(".short -2; .fill 2, 2, 0x0102; .skip 1, 9"), [254, 255, 2, 1, 2, 1, 9]);
    assert_eq!(bytes(".uleb128 300; .sleb128 -65; .float 1.0"), [172, 2, 191, 127, 0, 0, 128, 63]);
    assert_eq!(
        bytes("put 1; .p2align 2; put 2; .balign 8,,2; .align 2, 7"),
        [1, 238, 238, 238, 2, 7]
    );
    assert_eq!(bytes("a: .uleb128 b - a; put 5; b: put 6; .org b + 3"), [2, 5, 6, 0, 0]);
}

#[test]
fn unknown_values_become_fixups() {
    let code = code("1: .long 1f - 1b; 1: .quad größe + 4").unwrap();
    let [distance, address] = code.chunks[0].fixups[..] else { panic!() };
    let (Target::Label(to), Target::Name(name)) = (distance.value.target, address.value.target)
    else {
        panic!()
    };
    assert_eq!(code.labels[to].unwrap().offset, 4);
    assert_eq!((&*code.names[name].text, address.value.addend), ("größe".as_bytes(), 4));
}

#[test]
fn macros_conditions_and_repetitions() {
    let count = ".macro count n:req, step=1\n.if \\n > 0\ncount \\n-\\step, step=\\step\nput \\n\n.endif\n.endm\n";
    assert_eq!(bytes(&format!("{count} count 3; COUNT 4 2")), [1, 2, 3, 2, 4]);
    assert_eq!(bytes(".macro all x:vararg; .byte \\x; .exitm; put 9; .endm; all 1, 2"), [1, 2]);
    assert_eq!(bytes(".rept 2; .irp x, 1, 2; put \\x\\()0; .endr; .endr"), [10, 20, 10, 20]);
    assert_eq!(bytes(".irpc digit, 47; put \\digit; .endr"), [4, 7]);
    let choice =
        ".ifdef x; frob; .elseif 1; .ifc a,b; put 1; .else; put 2; .endif; .else; put 3; .endif";
    assert_eq!(bytes(choice), [2]);
}

#[test]
fn sections_are_found_again() {
    let source = ".section a.b-c, \"aw\", @progbits; put 1; .pushsection .rodata; put 2; .popsection
                  put 3; .previous; put 4; .section a.b-c; put 5; .text 1; put 6; .subsection 0; put 7";
    let chunks = code(source).unwrap().chunks;
    let contents: Vec<_> = chunks.iter().map(|chunk| &chunk.bytes[..]).collect();
    assert_eq!(contents, [&[4, 7][..], &[1, 3, 5], &[2], &[6]]);
    let Section::Named(named) = &chunks[1].section else { panic!() };
    assert_eq!((&*named.name, named.elf_flags, named.elf_type), (&b"a.b-c"[..], Some(3), Some(1)));
}

#[test]
fn names_and_frames_are_described() {
    let source = ".weak f; .globl f; f: .cfi_startproc; put 1; .cfi_def_cfa sp, 16; .cfi_endproc
                  .size f, . - f; .symver f, f@@V1; .lcomm \"a b\", 24";
    let code = code(source).unwrap();
    let [function, version, common] = code.names.values().as_slice() else { panic!() };
    assert_eq!((function.binding, function.size.unwrap().addend), (Some(Binding::Weak), 1));
    assert_eq!(&*version.text, b"f@@V1");
    assert_eq!(common.value, Some(NameValue::Common { size: 24, align: 16 }));
    assert_eq!((code.unwind[1].0.offset, code.unwind[1].1), (1, Unwind::Cfa(7, 16)));
}

#[test]
fn errors_name_the_line_and_its_text() {
    assert_eq!(error("\n.macro m; put 1 / 0; .endm\nm"), "line 3, `put 1 / 0`: division by zero");
    assert_eq!(error("a:\na: put 1"), "line 2, `a: put 1`: `a` is already defined");
    assert_eq!(error(".byte 256"), "line 1, `.byte 256`: 256 does not fit 8 bits");
    assert_eq!(error(".long 7f"), "the assembly refers to `7f`, but no `7:` follows");
    assert_eq!(error(".if 1"), "line 1, `.if 1`: no `.endif` follows");
    assert_eq!(error("put 1\n.ascii \"a"), "line 2: a string has no end");
}

#[test]
fn runaway_input_is_refused() {
    assert!(error(".macro m; m; .endm; m").ends_with("nest more than 100 deep"));
    assert!(error(&format!("put {}1", "(".repeat(9999))).ends_with("nests more than 100 deep"));
    assert!(error(".skip 1 << 40").ends_with("more than 128 MiB of data"));
    assert!(error(".rept 1 << 40; .skip 1 << 20; .endr").ends_with("more than 128 MiB of data"));
}
