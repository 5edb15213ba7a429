//! Reads the tokens of one statement. Every method skips the white space before its token.

use std::borrow::Cow;

use super::source::token_length;
use super::{fail, show};
use crate::{Error, Result};

/// The unread part of a statement.
#[derive(Clone, Debug)]
pub struct Cursor<'a> {
    rest: &'a [u8],
}

/// Whether a byte may be part of a name without quotes.
pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..)
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    /// What is still to be read.
    pub fn rest(&self) -> &'a [u8] {
        self.rest.trim_ascii_start()
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    pub fn is_at_end(&self) -> bool {
        self.rest().is_empty()
    }

    /// Reads `length` bytes.
    pub fn take(&mut self, length: usize) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest().split_at(length);
        taken
    }

    pub fn take_rest(&mut self) -> &'a [u8] {
        self.take(self.rest().len())
    }

    pub fn take_while(&mut self, mut belongs: impl FnMut(u8) -> bool) -> &'a [u8] {
        self.take(self.rest().iter().take_while(|&&byte| belongs(byte)).count())
    }

    /// Reads whatever `read` does if it gives something, and otherwise nothing.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = self.clone();
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Reads `byte` if it is next.
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.take(usize::from(is_next));
        is_next
    }

    /// Reads `word`, in either case, if it is next.
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.attempt(|ahead| ahead.word().filter(|next| next.eq_ignore_ascii_case(word))).is_some()
    }

    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(&format!("`{}`", char::from(byte)))) }
    }

    pub fn expect_end(&self) -> Result<()> {
        if self.is_at_end() { Ok(()) } else { fail!("unexpected `{}`", show(self.rest())) }
    }

    /// The error for finding something else here than `what`.
    pub fn expected(&self, what: &str) -> Error {
        match self.rest() {
            [] => Error(format!("expected {what} at the end")),
            rest => Error(format!("expected {what} at `{}`", show(rest))),
        }
    }

    /// Reads a keyword, a mnemonic or a register's name.
    pub fn word(&mut self) -> Option<&'a str> {
        self.attempt(|ahead| {
            let word = str::from_utf8(ahead.take_while(is_name_byte)).ok()?;
            word.starts_with(|first: char| !first.is_ascii_digit()).then_some(word)
        })
    }

    /// Reads a symbol's name, which may be in quotes.
    pub fn name(&mut self) -> Option<Cow<'a, [u8]>> {
        match self.peek()? {
            b'"' => self.attempt(|ahead| ahead.string().ok()).map(Cow::Owned),
            first if is_name_byte(first) && !first.is_ascii_digit() => {
                Some(self.take_while(is_name_byte).into())
            }
            _ => None,
        }
    }

    pub(super) fn expect_name(&mut self) -> Result<Cow<'a, [u8]>> {
        self.name().ok_or_else(|| self.expected("a name"))
    }

    /// Reads a name or a number, and the colon that makes it a label.
    pub(super) fn label(&mut self) -> Option<Cow<'a, [u8]>> {
        self.attempt(|ahead| {
            let label =
                ahead.name().unwrap_or_else(|| ahead.take_while(|b| b.is_ascii_digit()).into());
            (!label.is_empty() && ahead.eat(b':')).then_some(label)
        })
    }

    /// Reads a string in quotes, and gives the bytes that it stands for.
    pub(super) fn string(&mut self) -> Result<Vec<u8>> {
        let length = token_length(self.rest()).filter(|_| self.peek() == Some(b'"'));
        let length = length.ok_or_else(|| self.expected("a string"))?;
        Ok(unescape(&self.take(length)[1..length - 1]))
    }

    /// Reads a character in single quotes, of which the second may be missing.
    pub(super) fn character(&mut self) -> Result<u8> {
        let length = if self.rest().get(1) == Some(&b'\\') { 3 } else { 2 };
        if self.rest().len() < length {
            return Err(self.expected("a character"));
        }
        let character = unescape(&self.take(length)[1..])[0];
        self.rest = self.rest.strip_prefix(b"'").unwrap_or(self.rest);
        Ok(character)
    }

    /// Reads an integer: decimal, `0x` or `…h` hexadecimal, `0b` binary or `0` octal.
    pub(super) fn integer(&mut self) -> Result<u128> {
        let token = self.take_while(|byte| byte.is_ascii_alphanumeric());
        let text = String::from_utf8_lossy(token).to_ascii_lowercase();
        // C's suffixes come with constants from headers.
        let text = text.trim_end_matches(['u', 'l']);
        let (digits, radix) = match text.as_bytes() {
            [b'0', b'x', ..] => (&text[2..], 16),
            [.., b'h'] => (&text[..text.len() - 1], 16),
            [b'0', b'b', ..] => (&text[2..], 2),
            [b'0', ..] => (text, 8),
            _ => (text, 10),
        };
        u128::from_str_radix(digits, radix).or_else(|_| fail!("`{}` is no number", show(token)))
    }

    /// Calls `item` for each member of a list with commas, which may be empty.
    pub(super) fn each(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut has_more = !self.is_at_end();
        while has_more {
            item(self)?;
            has_more = self.eat(b',');
        }
        Ok(())
    }
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let number = |text: &[u8], radix: u32, longest: usize| {
        let digits = text.iter().take(longest).map_while(|&byte| char::from(byte).to_digit(radix));
        digits.fold((0u8, 0), |(value, length), digit| {
            (value.wrapping_mul(radix as u8).wrapping_add(digit as u8), length + 1)
        })
    };
    while let [first, after @ ..] = text {
        let (byte, length) = match (first, after) {
            (b'\\', [b'0'..=b'7', ..]) => number(after, 8, 3),
            (b'\\', [b'x' | b'X', digits @ ..]) => {
                let (value, length) = number(digits, 16, usize::MAX);
                (value, length + 1)
            }
            (b'\\', [letter, ..]) => {
                let control = b"abtnvfr".iter().position(|known| known == letter);
                (control.map_or(*letter, |index| 7 + index as u8), 1)
            }
            _ => (*first, 0),
        };
        bytes.push(byte);
        text = &after[length..];
    }
    bytes
}
