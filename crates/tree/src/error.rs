//! What is wrong with a tree or its text, and where.

use std::fmt;
use std::panic::Location;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::Position;

/// How many bytes of a line are kept after a fault.
const CONTEXT: usize = 200;

/// What is wrong with a tree or its text.
///
/// It displays with the line of text at fault or, for a tree that was built, with the place in the
/// Rust source that built the node; and with the [position](crate::Op::At) that the client gave.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Default)]
struct Details {
    message: String,
    function: Option<String>,
    position: Option<Position>,
    built_at: Option<&'static Location<'static>>,
    excerpt: Option<Excerpt>,
}

#[derive(Clone, Debug)]
struct Excerpt {
    position: Position,
    text: String,
    /// Where in `text` the fault is.
    offset: usize,
}

/// Where a node came from.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Origin {
    #[default]
    Unknown,
    /// An offset in the text.
    Text(u32),
    Rust(&'static Location<'static>),
}

/// The text that trees were parsed from.
#[derive(Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Origin {
    #[track_caller]
    pub fn caller() -> Self {
        Self::Rust(Location::caller())
    }
}

impl Error {
    #[cold]
    pub(crate) fn new(message: impl fmt::Display, origin: Origin, source: Option<&Source>) -> Self {
        let mut details = Details { message: message.to_string(), ..Details::default() };
        match (origin, source) {
            (Origin::Rust(location), _) => details.built_at = Some(location),
            (Origin::Text(offset), Some(source)) => details.excerpt = Some(source.excerpt(offset)),
            _ => {}
        }
        Self(Box::new(details))
    }

    pub(crate) fn in_function(mut self, name: &str) -> Self {
        self.0.function = Some(name.into());
        self
    }

    pub(crate) fn at(mut self, position: Option<&Position>) -> Self {
        self.0.position = position.cloned();
        self
    }

    /// What is wrong, without where.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The place in the client's source if the tree gives one, or else that in the text.
    pub fn position(&self) -> Option<&Position> {
        self.0.position.as_ref().or(self.0.excerpt.as_ref().map(|excerpt| &excerpt.position))
    }
}

impl Source {
    fn excerpt(&self, offset: u32) -> Excerpt {
        let text = self.text.trim_end();
        let (before, after) = text.split_at(text.floor_char_boundary(offset as usize));
        let line = before.matches('\n').count() + 1;
        let before = before.rsplit('\n').next().unwrap_or_default();
        let after = after.split(['\n', '\r']).next().unwrap_or_default();
        let position = Position::new(&*self.name, line as u32, before.chars().count() as u32 + 1);
        let text = [before, &after[..after.floor_char_boundary(CONTEXT)]].concat();
        Excerpt { position, text, offset: before.len() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, function, position, built_at, excerpt } = &*self.0;
        let mut title = position.as_ref().map_or_else(String::new, |at| format!("{at}: "));
        if let Some(function) = function {
            title += &format!("in function `{function}`: ");
        }
        title += message;
        match (excerpt, built_at) {
            (Some(Excerpt { position, text, offset }), _) => {
                let rest = &text[*offset..];
                let start = usize::from(rest.starts_with(['(', ')', '[', ']']));
                let end = rest[start..].find([' ', '\t', '(', ')', '[', ']']);
                let span = *offset..end.map_or(text.len(), |end| offset + start + end);
                let snippet = Snippet::source(text).path(&*position.file);
                let snippet = snippet.line_start(position.line as usize);
                let snippet = snippet.annotation(AnnotationKind::Primary.span(span));
                let report = [Level::ERROR.no_name().primary_title(title).element(snippet)];
                f.write_str(&Renderer::plain().render(&report))
            }
            (None, Some(location)) => write!(f, "{title} (built at {location})"),
            (None, None) => f.write_str(&title),
        }
    }
}

impl std::error::Error for Error {}
