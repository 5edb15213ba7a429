//! Tokens. They are spans of the input, so making one allocates nothing.

use std::borrow::Cow;

use crate::error::{Error, Fallible};
use crate::ir::Bytes;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Kind {
    /// A keyword or a number.
    Word,
    String,
    /// A word or a string with a colon after it.
    Label,
    /// A name after one of `% @ $ ! # ^`.
    Named(u8),
    Punctuation(u8),
    /// A string or a comment that runs to the end of the input.
    Unclosed,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    /// Without any sigil, quotes or colon.
    pub text: &'a [u8],
    pub is_quoted: bool,
    pub start: usize,
}

/// The name of a value, a block, a type or a node.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(super) enum Name<'a> {
    Number(u32),
    Text(Bytes<'a>),
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => String::from_utf8_lossy(text).fmt(formatter),
        }
    }
}

impl<'a> Token<'a> {
    #[inline]
    pub fn name(&self) -> Name<'a> {
        match decimal(self.text).and_then(|number| u32::try_from(number).ok()) {
            Some(number) if !self.is_quoted => Name::Number(number),
            _ => Name::Text(self.unescaped()),
        }
    }

    /// The text, with `\\` and `\` before two hexadecimal digits replaced.
    pub fn unescaped(&self) -> Bytes<'a> {
        let mut rest = self.text;
        if !rest.contains(&b'\\') {
            return Cow::Borrowed(rest);
        }
        let mut bytes = Vec::with_capacity(rest.len());
        let digit = |byte: u8| char::from(byte).to_digit(16);
        while let [first, after @ ..] = rest {
            let (byte, length) = match (first, after) {
                (b'\\', [b'\\', ..]) => (b'\\', 2),
                (b'\\', &[high, low, ..]) => match digit(high).zip(digit(low)) {
                    Some((high, low)) => ((high << 4 | low) as u8, 3),
                    None => (b'\\', 1),
                },
                _ => (*first, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        Cow::Owned(bytes)
    }
}

/// The value of nothing but decimal digits, if it fits.
#[inline]
pub(super) fn decimal(text: &[u8]) -> Option<u64> {
    text.first()?;
    text.iter().try_fold(0u64, |number, byte| {
        let digit = byte.is_ascii_digit().then(|| u64::from(byte - b'0'))?;
        number.checked_mul(10)?.checked_add(digit)
    })
}

/// The bytes of words and of names without quotes. Those of any script count as letters.
const IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric()
            || matches!(byte, b'-' | b'+' | b'$' | b'.' | b'_' | b'\\');
        byte += 1;
    }
    table
};

/// The position of the first of `bytes` that is one of `wanted`.
#[inline]
fn find_any(bytes: &[u8], wanted: [u8; 5]) -> Option<usize> {
    // Without early exits, the tests of a whole chunk become a few vector instructions.
    let is_wanted = |byte: u8| wanted.iter().fold(false, |found, &one| found | (byte == one));
    let has_none =
        |chunk: &&[u8; 16]| !chunk.iter().fold(false, |found, &byte| found | is_wanted(byte));
    let skipped = 16 * bytes.as_chunks().0.iter().take_while(has_none).count();
    Some(skipped + bytes[skipped..].iter().position(|&byte| is_wanted(byte))?)
}

/// A position in the input, and the token that starts there.
#[derive(Clone)]
pub(super) struct Lexer<'a> {
    input: &'a [u8],
    /// Where `token` ends.
    end: usize,
    pub token: Token<'a>,
}

impl<'a> Lexer<'a> {
    pub fn new(input: &'a [u8], start: usize) -> Self {
        let token = Token { kind: Kind::End, text: &[], is_quoted: false, start };
        let mut lexer = Self { input, end: start, token };
        lexer.advance();
        lexer
    }

    /// Another lexer over the same input.
    pub fn at(&self, start: usize) -> Self {
        Self::new(self.input, start)
    }

    /// The token after the current one.
    pub fn following(&self) -> Token<'a> {
        self.at(self.end).token
    }

    /// Moves on, and gives the token that was current.
    #[inline(always)]
    pub fn advance(&mut self) -> Token<'a> {
        let token = self.token;
        self.scan();
        token
    }

    /// Makes the next token current. Nearly all are bare words, local names or commas.
    #[inline(never)]
    fn scan(&mut self) {
        let (input, mut start) = (self.input, self.end);
        while let Some(b' ' | b'\n') = input.get(start) {
            start += 1;
        }
        let (kind, from) = match input.get(start) {
            Some(&first @ (b',' | b'=' | b'(' | b')' | b'[' | b']')) => {
                self.end = start + 1;
                self.token =
                    Token { kind: Kind::Punctuation(first), text: &[], is_quoted: false, start };
                return;
            }
            Some(&sigil @ (b'%' | b'!')) => (Kind::Named(sigil), start + 1),
            Some(b'$') | None => return self.scan_any(),
            Some(_) => (Kind::Word, start),
        };
        let mut end = from;
        while let Some(&byte) = input.get(end) {
            if IN_WORD[byte as usize] {
                end += 1;
            } else if end == from || byte == b':' {
                break;
            } else {
                self.end = end;
                self.token = Token { kind, text: &input[from..end], is_quoted: false, start };
                return;
            }
        }
        self.scan_any();
    }

    #[inline(never)]
    fn scan_any(&mut self) {
        self.token = self.next_token();
    }

    fn next_token(&mut self) -> Token<'a> {
        let mut start = self.end;
        let single = |kind, start| Token { kind, text: &[], is_quoted: false, start };
        loop {
            start = match self.input.get(start) {
                Some(b' ' | b'\t' | b'\r' | b'\n' | b'\x0c') => start + 1,
                Some(b';') => self.end_of_line(start),
                Some(b'/') if self.input.get(start + 1) == Some(&b'*') => {
                    let Some(end) = self.end_of_comment(start) else {
                        return single(Kind::Unclosed, start);
                    };
                    end
                }
                _ => break,
            };
        }
        let Some(&first) = self.input.get(start) else { return single(Kind::End, start) };
        let has_sigil = matches!(first, b'%' | b'@' | b'$' | b'!' | b'#' | b'^');
        let from = start + usize::from(has_sigil);
        let is_quoted = first != b'!' && self.input.get(from) == Some(&b'"');
        let text = if is_quoted {
            let Some(end) = self.end_of_string(from) else { return single(Kind::Unclosed, start) };
            self.end = end;
            &self.input[from + 1..end - 1]
        } else {
            let rest = &self.input[from..];
            let length = rest.iter().take_while(|&&byte| IN_WORD[byte as usize]).count();
            if length == 0 {
                self.end = start + 1;
                return single(Kind::Punctuation(first), start);
            }
            self.end = from + length;
            &rest[..length]
        };
        if (!has_sigil || first == b'$') && self.input.get(self.end) == Some(&b':') {
            let text = if is_quoted { text } else { &self.input[start..self.end] };
            self.end += 1;
            return Token { kind: Kind::Label, text, is_quoted, start };
        }
        let plain = if is_quoted { Kind::String } else { Kind::Word };
        Token { kind: if has_sigil { Kind::Named(first) } else { plain }, text, is_quoted, start }
    }

    fn end_of_line(&self, from: usize) -> usize {
        memchr::memchr2(b'\n', b'\r', &self.input[from..]).map_or(self.input.len(), |at| from + at)
    }

    fn end_of_comment(&self, start: usize) -> Option<usize> {
        Some(start + 4 + memchr::memmem::find(&self.input[start + 2..], b"*/")?)
    }

    fn end_of_string(&self, quote: usize) -> Option<usize> {
        Some(quote + 2 + memchr::memchr(b'"', &self.input[quote + 1..])?)
    }

    /// Moves past the current opening bracket and all up to its partner, without making tokens.
    pub fn skip_group(&mut self) -> Fallible<()> {
        let (open, close) = match self.token.kind {
            Kind::Punctuation(b'(') => (b'(', b')'),
            Kind::Punctuation(b'[') => (b'[', b']'),
            Kind::Punctuation(b'{') => (b'{', b'}'),
            _ => return Err(self.expected("`(`")),
        };
        let unclosed =
            |what: char, at| Error::invalid(format!("this `{what}` is never closed")).at(at);
        let (mut at, mut depth) = (self.end, 1usize);
        while depth > 0 {
            let distance = find_any(&self.input[at..], [open, close, b'"', b';', b'/']);
            at += distance.ok_or_else(|| unclosed(open.into(), self.token.start))?;
            at = match self.input[at..] {
                [b'"', ..] => self.end_of_string(at).ok_or_else(|| unclosed('"', at))?,
                [b';', ..] => self.end_of_line(at),
                [b'/', b'*', ..] => self.end_of_comment(at).unwrap_or(self.input.len()),
                _ => {
                    depth = depth + usize::from(self.input[at] == open)
                        - usize::from(self.input[at] == close);
                    at + 1
                }
            };
        }
        self.end = at;
        self.advance();
        Ok(())
    }

    /// An error at the current token.
    #[cold]
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::invalid(message).at(self.token.start)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        match self.token.kind {
            Kind::End => self.error(format!("expected {what}, but the file ends")),
            Kind::Unclosed => self.error("this string or comment is never closed"),
            _ => {
                let found = &self.input[self.token.start..self.end.min(self.token.start + 40)];
                let found = String::from_utf8_lossy(found);
                self.error(format!("expected {what}, found `{}`", found.escape_debug()))
            }
        }
    }

    /// The current token's text if it is a word, and else nothing.
    #[inline(always)]
    pub fn word(&self) -> &'a [u8] {
        if self.token.kind == Kind::Word { self.token.text } else { &[] }
    }

    #[inline]
    pub fn is(&self, punctuation: u8) -> bool {
        self.token.kind == Kind::Punctuation(punctuation)
    }

    #[inline(always)]
    fn advance_if(&mut self, condition: bool) -> bool {
        if condition {
            self.advance();
        }
        condition
    }

    #[inline(always)]
    pub fn eat(&mut self, punctuation: u8) -> bool {
        self.advance_if(self.is(punctuation))
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.advance_if(self.word() == word.as_bytes())
    }

    /// Takes the current word if `meaning` knows it.
    #[inline]
    pub fn eat_known<T>(&mut self, meaning: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        meaning(self.word()).inspect(|_| _ = self.advance())
    }

    #[inline]
    pub fn expect(&mut self, punctuation: u8) -> Fallible<()> {
        if self.eat(punctuation) {
            return Ok(());
        }
        Err(self.expected(&format!("`{}`", char::from(punctuation))))
    }

    pub fn expect_word(&mut self, word: &str) -> Fallible<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    #[inline]
    pub fn expect_known<T>(
        &mut self,
        what: &str,
        meaning: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Fallible<T> {
        self.eat_known(meaning).ok_or_else(|| self.expected(what))
    }

    #[inline]
    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Fallible<Token<'a>> {
        if self.token.kind == kind { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    pub fn string(&mut self) -> Fallible<Bytes<'a>> {
        Ok(self.expect_kind(Kind::String, "a string")?.unescaped())
    }

    /// An unsigned number that fits a `T`.
    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Fallible<T> {
        self.expect_known("a number in range", |word| T::try_from(decimal(word)?).ok())
    }

    /// A number between parentheses.
    pub fn enclosed_number<T: TryFrom<u64>>(&mut self) -> Fallible<T> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')')?;
        Ok(number)
    }

    /// Says whether a list has another item, and takes the comma before it or the `close` after
    /// the last. `is_first` starts true.
    #[inline]
    pub fn has_item(&mut self, is_first: &mut bool, close: u8) -> Fallible<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if std::mem::take(is_first) || self.eat(b',') {
            return Ok(true);
        }
        Err(self.expected(&format!("`,` or `{}`", char::from(close))))
    }
}
