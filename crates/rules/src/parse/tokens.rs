//! Splitting rule files into tokens.

use crate::ast::Place;
use crate::{Error, Result, Source};

/// Longer marks come before their prefixes.
const MARKS: &[&str] = &[
    "=>", "->", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "(", ")", "[", "]", "{", "}", "<",
    ">", "=", "!", "~", "+", "-", "*", "/", "%", "&", "|", "^", ".", ",", ":", "#", "@",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Lexeme {
    Word(String),
    Number(i128),
    Float(f64),
    Mark(&'static str),
    End,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub lexeme: Lexeme,
    pub line: u32,
    /// Whether no space lies between this token and the one before.
    pub is_attached: bool,
}

/// The tokens of `source`, last first, down to an `End`.
pub(super) fn split(source: &Source) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut line = 0;
    for text in source.text.trim_start_matches('\u{feff}').lines() {
        line += 1;
        let mut rest = text.split("//").next().unwrap_or_default();
        let mut is_first = true;
        while !rest.trim_start().is_empty() {
            let is_attached = !is_first && !rest.starts_with(char::is_whitespace);
            rest = rest.trim_start();
            let Some((lexeme, length)) = first_lexeme(rest) else {
                let place = Place { file: source.name.clone(), line };
                return Err(Error::Rule(place, format!("cannot read `{rest}`")));
            };
            tokens.push(Token { lexeme, line, is_attached });
            (rest, is_first) = (&rest[length..], false);
        }
    }
    tokens.push(Token { lexeme: Lexeme::End, line, is_attached: false });
    tokens.reverse();
    Ok(tokens)
}

fn first_lexeme(text: &str) -> Option<(Lexeme, usize)> {
    if let Some(mark) = MARKS.iter().find(|mark| text.starts_with(**mark)) {
        return Some((Lexeme::Mark(mark), mark.len()));
    }
    let is_number = text.starts_with(|c: char| c.is_ascii_digit());
    let continues = |c: char| c.is_ascii_alphanumeric() || c == '_' || is_number && c == '.';
    let word = &text[..text.find(|c| !continues(c)).unwrap_or(text.len())];
    let digits = word.replace('_', "");
    let lexeme = match digits.strip_prefix("0x") {
        _ if word.is_empty() => return None,
        _ if !is_number => Lexeme::Word(word.into()),
        Some(digits) => Lexeme::Number(i128::from_str_radix(digits, 16).ok()?),
        None if word.contains('.') => Lexeme::Float(digits.parse().ok()?),
        None => Lexeme::Number(digits.parse().ok()?),
    };
    Some((lexeme, word.len()))
}
