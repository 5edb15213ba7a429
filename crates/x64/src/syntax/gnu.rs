//! Makes users' assembly, which is written for LLVM's assembler, mean the same to GNU's.

const INTEL: &[u8] = b".intel_syntax";

/// `source` as it is to be passed on. A bare `.intel_syntax` gets its `noprefix`, without which GNU
/// as takes registers for symbols, and that syntax does not outlast the text.
pub(crate) fn adapt(source: &[u8]) -> Vec<u8> {
    let mut adapted = Vec::with_capacity(source.len());
    let (mut in_string, mut is_escaped, mut switches) = (false, false, false);
    for (index, &byte) in source.iter().enumerate() {
        adapted.push(byte);
        in_string = byte != b'\n' && in_string != (byte == b'"' && !is_escaped);
        is_escaped = byte == b'\\' && !is_escaped;
        if !in_string && ends_with_switch(&source[..=index]) {
            let mut rest = source[index + 1..].iter().filter(|next| !b" \t\r".contains(next));
            if rest.next().is_none_or(|next| b"\n;#/".contains(next)) {
                adapted.extend(b" noprefix");
            }
            switches = true;
        }
    }
    if switches {
        adapted.extend(b"\n\t.att_syntax");
    }
    adapted
}

fn ends_with_switch(text: &[u8]) -> bool {
    let starts_word = |before: &[u8]| before.last().is_none_or(|last| b" \t\r\n;:/".contains(last));
    text.strip_suffix(INTEL).is_some_and(starts_word)
}

#[cfg(test)]
mod tests {
    use super::adapt;

    #[test]
    fn only_the_bare_directive_changes() {
        assert_eq!(adapt(b".intel_syntax; nop"), b".intel_syntax noprefix; nop\n\t.att_syntax");
        assert_eq!(adapt(b".intel_syntax noprefix"), b".intel_syntax noprefix\n\t.att_syntax");
        let others = br#".ascii "\" .intel_syntax;"; jmp my.intel_syntax"#;
        assert_eq!(adapt(others), others);
    }
}
