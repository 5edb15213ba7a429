//! What goes wrong in reading a module, and how it is shown.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// Why a module or a function could not be read.
///
/// It displays as a message without the word "error". For text, the lines after the first name the
/// file, line and column and show the line itself.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Error(Box<Details>);

/// Whether the input is at fault or Sedge is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ErrorKind {
    /// The input is not valid LLVM IR, or is past one of the [`limits`](crate::limits).
    Invalid,
    /// The input may be valid, but uses something that Sedge cannot compile.
    Unsupported,
}

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: String,
    function: Option<String>,
    /// The position of the fault in text, until `excerpt` is made from it.
    offset: Option<usize>,
    excerpt: Option<Excerpt>,
}

/// The line of text at which an error lies.
#[derive(Clone, Debug)]
struct Excerpt {
    line: usize,
    text: String,
    /// The position of the fault in `text`.
    offset: usize,
}

pub(crate) type Fallible<T> = Result<T, Error>;

/// Returns an [`ErrorKind::Invalid`] error with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::error::Error::invalid(format_args!($($message)*)))
    };
}
pub(crate) use bail;

impl Error {
    fn new(kind: ErrorKind, message: String) -> Self {
        let file = String::new();
        Self(Box::new(Details { kind, message, file, function: None, offset: None, excerpt: None }))
    }

    #[cold]
    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message.to_string())
    }

    /// An error for a `construct` that Sedge cannot compile.
    #[cold]
    pub(crate) fn unsupported(construct: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, format!("unsupported: {construct}"))
    }

    /// Places the error at `offset` in the text, unless it has a place already.
    #[cold]
    pub(crate) fn at(mut self, offset: usize) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    pub(crate) fn in_function(mut self, name: impl Into<String>) -> Self {
        self.0.function.get_or_insert(name.into());
        self
    }

    /// Names the file, and copies the line at fault out of its `text`.
    pub(crate) fn in_file(mut self, name: &str, text: &[u8]) -> Self {
        name.clone_into(&mut self.0.file);
        if let Some(offset) = self.0.offset.take() {
            let (before, after) = text.split_at(offset.min(text.trim_ascii_end().len()));
            let start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
            let end = memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len());
            let mut text = String::from_utf8_lossy(&before[start..]).into_owned();
            let offset = text.len();
            text += &String::from_utf8_lossy(&after[..end]);
            let line = memchr::memchr_iter(b'\n', before).count() + 1;
            self.0.excerpt = Some(Excerpt { line, text, offset });
        }
        self
    }

    /// Whether the input is at fault or Sedge is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong, without where.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line and column of the fault in text, both counted from 1.
    pub fn position(&self) -> Option<(usize, usize)> {
        let excerpt = self.0.excerpt.as_ref()?;
        Some((excerpt.line, excerpt.text[..excerpt.offset].chars().count() + 1))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, file, function, excerpt, .. } = &*self.0;
        let title = match function {
            Some(function) => format!("in function `{function}`: {message}"),
            None => message.clone(),
        };
        let Some(Excerpt { line, text, offset }) = excerpt else {
            return write!(formatter, "{file}: {title}");
        };
        let is_word = |letter: char| letter.is_alphanumeric() || "%@!#$._-".contains(letter);
        let word = text[*offset..].split(|letter| !is_word(letter)).next().unwrap_or_default();
        let marker = AnnotationKind::Primary.span(*offset..offset + word.len());
        let snippet = Snippet::source(text).path(file).line_start(*line).annotation(marker);
        let report = [Level::ERROR.no_name().primary_title(title).element(snippet)];
        formatter.write_str(&Renderer::plain().render(&report))
    }
}
