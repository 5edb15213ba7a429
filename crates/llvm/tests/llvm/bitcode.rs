use crate::{assert_fails, lower};

const GLOBALS: &[u8] = include_bytes!("fixtures/globals.bc");
const INSTRUCTIONS: &[u8] = include_bytes!("fixtures/instructions.bc");

fn describe(bytes: &[u8]) -> Vec<String> {
    let (mut module, graphs) = lower(bytes).unwrap();
    // Entries are numbered as their nodes are, which differs between the two forms.
    let files = module.debug.take().map(|debug| debug.files);
    let mut text = format!("{module:#?}\n{files:#?}\n");
    for graph in graphs {
        text += &format!("{}\n{:?}\n", graph.display(&module), graph.source_locations);
    }
    text.lines().map(str::to_owned).collect()
}

#[track_caller]
fn assert_alike(first: &[u8], second: &[u8]) {
    let (first, second) = (describe(first), describe(second));
    for (line, pair) in first.iter().zip(&second).enumerate() {
        assert_eq!(pair.0, pair.1, "after {:#?}", &first[line.saturating_sub(12)..line]);
    }
    assert_eq!(first.len(), second.len());
}

#[test]
fn bitcode_means_what_its_text_does() {
    assert_alike(GLOBALS, include_bytes!("fixtures/globals.ll"));
    assert_alike(INSTRUCTIONS, include_bytes!("fixtures/instructions.ll"));
}

#[test]
fn a_wrapper_changes_nothing() {
    let header = [0x0b17_c0de, 0, 20, GLOBALS.len() as u32, 0].map(u32::to_le_bytes);
    assert_alike(&[header.as_flattened(), GLOBALS, &[0; 12]].concat(), GLOBALS);
}

#[test]
fn truncation_is_named_wherever_it_happens() {
    for length in 4..GLOBALS.len() {
        assert_fails(&GLOBALS[..length], "truncated");
    }
}

#[test]
fn a_newer_llvm_is_named() {
    // The producer is in six-bit characters, in which digits count up from 52.
    let bit = |bytes: &[u8], at: usize| bytes[at / 8] >> (at % 8) & 1;
    let character = |at: usize| (0..6).map(|index| bit(GLOBALS, at + index) << index).sum::<u8>();
    let version =
        (0..256).find(|&at| [at, at + 6, at + 12].map(character) == [54, 54, 62]).unwrap();
    let mut newer = GLOBALS.to_vec();
    newer[(version + 6) / 8] |= 1 << ((version + 6) % 8);
    assert_fails(&newer, "bitcode from LLVM 23");
}

#[test]
fn other_files_are_named() {
    assert_fails(b"\x7fELF\x02\x01\x01\0", "object file");
    assert_fails(b"int main(void) { return 0; }\n", "input:1:1");
}

/// Whatever a damaged file comes to mean, it is an error or a valid graph.
#[test]
fn a_flipped_bit_is_never_a_bug() {
    for original in [GLOBALS, INSTRUCTIONS] {
        for bit in (32..original.len() * 8).step_by(23) {
            let mut damaged = original.to_vec();
            damaged[bit / 8] ^= 1 << (bit % 8);
            if let Err(error) = lower(&damaged) {
                assert!(!error.to_string().contains("internal error"), "bit {bit}: {error}");
            }
        }
    }
}
