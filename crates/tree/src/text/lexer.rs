//! Tokens, and the small things that are made of a few: names, numbers, lists and attributes.

use std::borrow::Cow;
use std::fmt::Display;
use std::mem;

use crate::error::{Origin, Result, Source};
use crate::{Error, Op, Type};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'t> {
    /// One of `()[]=`.
    Mark(char),
    /// A keyword, a type or a number.
    Word(&'t str),
    String(Vec<u8>),
    Variable(Name<'t>, Option<Type>),
    Label(Name<'t>),
    Symbol(Cow<'t, str>),
    End,
}

/// How a variable or a label is spelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Name<'t> {
    pub text: Cow<'t, str>,
    /// What tells it from its namesakes.
    pub number: &'t str,
}

/// A cursor that is one token ahead.
pub(super) struct Lexer<'t> {
    source: &'t Source,
    rest: &'t str,
    pub token: Token<'t>,
    /// Where `token` starts.
    pub origin: Origin,
}

/// The attributes in one pair of brackets, which their reader takes one by one.
pub(super) struct Attributes<'t> {
    source: &'t Source,
    entries: Vec<(&'t str, Option<Token<'t>>, Origin)>,
}

/// Whether a name may hold this without quotes.
pub(super) fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric()
        || "_.$'-".contains(letter)
        || !letter.is_ascii() && !letter.is_whitespace()
}

impl<'t> Lexer<'t> {
    pub fn new(source: &'t Source) -> Result<Self> {
        let mut lexer =
            Self { source, rest: &source.text, token: Token::End, origin: Origin::Unknown };
        lexer.advance()?;
        Ok(lexer)
    }

    /// An error at the current token.
    pub fn fail<T>(&self, message: impl Display) -> Result<T> {
        Err(Error::new(message, self.origin, Some(self.source)))
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        match self.token {
            Token::End => self.fail(format_args!("expected {what}, but the text ends")),
            _ => self.fail(format_args!("expected {what}")),
        }
    }

    /// Gives the current token, and moves on.
    pub fn advance(&mut self) -> Result<Token<'t>> {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with(';') {
            self.take_while(|letter| letter != '\n' && letter != '\r');
            self.rest = self.rest.trim_start();
        }
        self.origin = Origin::Text((self.source.text.len() - self.rest.len()) as u32);
        let next = self.read_token()?;
        Ok(mem::replace(&mut self.token, next))
    }

    fn read_token(&mut self) -> Result<Token<'t>> {
        let Some(first) = self.rest.chars().next() else { return Ok(Token::End) };
        if !"()[]=\"%^@".contains(first) {
            let word = self.take_while(|letter| is_name_letter(letter) || ":+".contains(letter));
            return match word {
                "" => self.fail(format_args!("`{}` means nothing here", first.escape_debug())),
                word => Ok(Token::Word(word)),
            };
        }
        self.rest = &self.rest[1..];
        Ok(match first {
            '"' => Token::String(self.read_string()?),
            '@' => Token::Symbol(self.read_spelling()?),
            '^' => Token::Label(self.read_name()?),
            '%' => {
                let name = self.read_name()?;
                let ty = self.skip(':').then(|| self.take_while(is_name_letter));
                Token::Variable(name, ty.map(|word| self.type_named(word)).transpose()?)
            }
            mark => Token::Mark(mark),
        })
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'t str {
        let end = self.rest.find(|letter| !wanted(letter)).unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(end);
        taken
    }

    fn skip(&mut self, letter: char) -> bool {
        self.rest.strip_prefix(letter).map(|rest| self.rest = rest).is_some()
    }

    fn read_name(&mut self) -> Result<Name<'t>> {
        let text = self.read_spelling()?;
        let number =
            if self.skip('#') { self.take_while(|digit| digit.is_ascii_digit()) } else { "" };
        Ok(Name { text, number })
    }

    fn read_spelling(&mut self) -> Result<Cow<'t, str>> {
        if self.skip('"') {
            let bytes = self.read_string()?;
            return String::from_utf8(bytes)
                .map(Cow::Owned)
                .or_else(|_| self.fail("a name must be UTF-8"));
        }
        match self.take_while(is_name_letter) {
            "" => self.fail("a name is missing here"),
            name => Ok(name.into()),
        }
    }

    /// Reads on from an opening quote.
    fn read_string(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            bytes.extend(self.take_while(|letter| !"\"\\\n\r".contains(letter)).bytes());
            if self.skip('"') {
                return Ok(bytes);
            } else if !self.skip('\\') {
                return self.fail("this string does not end on its line");
            }
            let hex = |digit: u8| char::from(digit).to_digit(16);
            let (byte, length) = match *self.rest.as_bytes() {
                [b'n', ..] => (b'\n', 1),
                [b't', ..] => (b'\t', 1),
                [same @ (b'"' | b'\\'), ..] => (same, 1),
                [high, low, ..] if let Some((high, low)) = hex(high).zip(hex(low)) => {
                    ((high << 4 | low) as u8, 2)
                }
                _ => {
                    return self
                        .fail("a `\\` must be followed by n, t, \", \\ or two hexadecimal digits");
                }
            };
            bytes.push(byte);
            self.rest = &self.rest[length..];
        }
    }

    fn type_named(&self, word: &str) -> Result<Type> {
        Type::from_word(word)
            .map_or_else(|| self.fail(format_args!("there is no type `{word}`")), Ok)
    }

    /// Moves on if the current token is `mark`, and says whether it was.
    pub fn accept(&mut self, mark: char) -> Result<bool> {
        let is_there = self.token == Token::Mark(mark);
        if is_there { self.advance().map(|_| true) } else { Ok(false) }
    }

    pub fn expect(&mut self, mark: char) -> Result<()> {
        if self.accept(mark)? { Ok(()) } else { self.expected(&format!("`{mark}`")) }
    }

    /// What `read` makes of the current token, which is passed if that is something.
    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(&Token<'t>) -> Option<T>) -> Result<T> {
        let Some(value) = read(&self.token) else { return self.expected(what) };
        self.advance().map(|_| value)
    }

    pub fn word(&mut self, what: &str) -> Result<&'t str> {
        self.take(what, Token::word)
    }

    /// A word, or a string for a name that is none.
    pub fn text(&mut self, what: &str) -> Result<String> {
        self.take(what, Token::text)
    }

    pub fn ty(&mut self) -> Result<Type> {
        let Token::Word(word) = self.token else { return self.expected("a type") };
        let ty = self.type_named(word)?;
        self.advance().map(|_| ty)
    }

    pub fn integer<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let Some(number) = self.token.integer::<i128>() else { return self.expected("an integer") };
        let Ok(number) = number.try_into() else { return self.fail("this number is out of range") };
        self.advance().map(|_| number)
    }

    /// An `Int` or a `Float`.
    pub fn number(&mut self) -> Result<Op> {
        let Token::Word(word) = self.token else { return self.expected("a number") };
        let (digits, ty) = match word.split_once(':') {
            Some((digits, ty)) => (digits, Some(self.type_named(ty)?)),
            None => (word, None),
        };
        let is_wide = ty == Some(Type::I128);
        let op = match (parse_integer(digits, is_wide), parse_float(digits)) {
            (Some(number), _) => Op::Int(number, ty),
            (None, Some(number)) => Op::Float(number, ty),
            _ if digits
                .trim_start_matches('-')
                .starts_with(|first: char| first.is_ascii_digit()) =>
            {
                return self.fail(format_args!("`{digits}` is no number, or is too large"));
            }
            _ => {
                return self.fail(format_args!("expected a tree; a variable is written `%{word}`"));
            }
        };
        self.advance().map(|_| op)
    }

    /// What `read` gives for each item within parentheses.
    pub fn list<T, L: FromIterator<T>>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<L> {
        self.expect('(')?;
        let mut items = Vec::new();
        while !self.accept(')')? {
            items.push(read(self)?);
        }
        Ok(items.into_iter().collect())
    }

    pub fn attributes(&mut self) -> Result<Attributes<'t>> {
        let mut entries = Vec::new();
        if self.accept('[')? {
            while !self.accept(']')? {
                let (origin, key) = (self.origin, self.word("an attribute or `]`")?);
                let value = if self.accept('=')? { Some(self.advance()?) } else { None };
                entries.push((key, value, origin));
            }
        }
        Ok(Attributes { source: self.source, entries })
    }
}

impl<'t> Token<'t> {
    pub fn word(&self) -> Option<&'t str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    pub fn text(&self) -> Option<String> {
        match self {
            Self::String(bytes) => str::from_utf8(bytes).ok().map(Into::into),
            _ => self.word().map(Into::into),
        }
    }

    pub fn integer<T: TryFrom<i128>>(&self) -> Option<T> {
        parse_integer(self.word()?, false)?.try_into().ok()
    }
}

/// Only a wide number may be 2<sup>127</sup> or more, and then it wraps.
fn parse_integer(text: &str, is_wide: bool) -> Option<i128> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (digits, radix) = unsigned.strip_prefix("0x").map_or((unsigned, 10), |digits| (digits, 16));
    let magnitude =
        u128::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    match text.starts_with('-') {
        true => 0i128.checked_sub_unsigned(magnitude),
        false if is_wide => Some(magnitude as i128),
        false => magnitude.try_into().ok(),
    }
}

fn parse_float(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let is_decimal = unsigned.starts_with(|first: char| first.is_ascii_digit())
        && text.contains(['.', 'e', 'E']);
    match text.strip_prefix("0f") {
        Some(bits) if bits.len() == 16 => u64::from_str_radix(bits, 16).ok().map(f64::from_bits),
        _ if text == "nan" => Some(f64::from_bits(super::printer::PLAIN_NAN)),
        _ => text.parse().ok().filter(|_| is_decimal || unsigned == "inf"),
    }
}

impl<'t> Attributes<'t> {
    /// Whether there is an attribute that is just this word.
    pub fn flag(&mut self, key: &str) -> bool {
        self.entries.extract_if(.., |entry| entry.0 == key && entry.1.is_none()).count() > 0
    }

    /// What `read` makes of each attribute with one of these keys, in order.
    pub fn all<T>(
        &mut self,
        keys: &[&str],
        mut read: impl FnMut(&str, &Token<'t>) -> Option<T>,
    ) -> Result<Vec<T>> {
        let source = self.source;
        let chosen = self.entries.extract_if(.., |entry| keys.contains(&entry.0));
        let convert = |(key, value, origin): (&str, Option<Token<'t>>, _)| {
            let refuse =
                || Error::new(format_args!("`{key}` needs a proper value"), origin, Some(source));
            value.and_then(|value| read(key, &value)).ok_or_else(refuse)
        };
        chosen.map(convert).collect()
    }

    /// The same for an attribute that may be there once.
    pub fn value<T>(
        &mut self,
        key: &str,
        read: impl Fn(&Token<'t>) -> Option<T>,
    ) -> Result<Option<T>> {
        if let Some(second) = self.entries.iter().filter(|entry| entry.0 == key).nth(1) {
            return Err(Error::new(
                format_args!("`{key}` is given twice"),
                second.2,
                Some(self.source),
            ));
        }
        Ok(self.all(&[key], |_, value| read(value))?.pop())
    }

    /// The same for a word that `from_word` knows.
    pub fn choice<T>(&mut self, key: &str, from_word: fn(&str) -> Option<T>) -> Result<Option<T>> {
        self.value(key, |value| from_word(value.word()?))
    }

    /// Fails if any has not been taken by what they belong to.
    pub fn finish(self, owner: &str) -> Result<()> {
        let Some(&(key, ref value, origin)) = self.entries.first() else { return Ok(()) };
        let more = if value.is_some() { "=" } else { "" };
        let message = format_args!("`{owner}` has no attribute `{key}{more}`");
        Err(Error::new(message, origin, Some(self.source)))
    }
}
