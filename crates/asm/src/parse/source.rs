//! Cuts source into statements, and drops its comments.

use super::fail;
use crate::Result;

/// What stands between two newlines or semicolons. It is never blank.
#[derive(Clone, Debug)]
pub(super) struct Statement {
    pub line: u32,
    pub text: Box<[u8]>,
}

/// The statements of `source`, in which `comment` starts a comment.
pub(super) fn split(source: &[u8], comment: Option<u8>) -> Result<Vec<Statement>> {
    let mut rest = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let (mut statements, mut text, mut line) = (Vec::new(), Vec::new(), 1);
    loop {
        let is_comment = rest.first() == comment.as_ref()
            || rest.starts_with(b"//")
            || rest.starts_with(b"#") && text.trim_ascii().is_empty();
        let length = match rest {
            [] | [b'\n' | b';', ..] => {
                if let trimmed @ [_, ..] = text.trim_ascii() {
                    statements.push(Statement { line, text: trimmed.into() });
                }
                text.clear();
                if rest.is_empty() {
                    return Ok(statements);
                }
                1
            }
            _ if is_comment => rest.iter().take_while(|&&byte| byte != b'\n').count(),
            [b'/', b'*', inside @ ..] => match inside.windows(2).position(|pair| pair == b"*/") {
                Some(length) => {
                    text.push(b' ');
                    length + 4
                }
                None => fail!("line {line}: a comment has no end"),
            },
            _ => {
                let Some(length) = token_length(rest) else {
                    fail!("line {line}: a string has no end");
                };
                text.extend_from_slice(&rest[..length]);
                length
            }
        };
        line += rest[..length].iter().filter(|&&byte| byte == b'\n').count() as u32;
        rest = &rest[length..];
    }
}

/// The length of the string, character constant or single byte that `text` starts with.
pub(super) fn token_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'"', ..] => {
            let mut length = 1;
            while *text.get(length)? != b'"' {
                length += if text[length] == b'\\' { 2 } else { 1 };
            }
            Some(length + 1)
        }
        [b'\'', b'\\', _, b'\'', ..] => Some(4),
        [b'\'', _, b'\'', ..] => Some(3),
        _ => Some(1),
    }
}
