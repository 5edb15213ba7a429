//! The half of the assembler that all targets share: statements, labels, expressions, directives
//! and macros, in the syntax of the GNU assembler for ELF. A target's [`Syntax`] reads instructions.
//!
//! The source is read once. A value that is not known yet may be a symbol less another plus a
//! number, and becomes a fixup; wherever a size or a choice depends on a value, it must be known.

mod budget;
mod cursor;
mod data;
mod expression;
mod frames;
mod macros;
mod sections;
mod source;
mod symbols;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use budget::LARGEST_EXPANSION;
pub use cursor::Cursor;
pub use expression::Value;
use hashbrown::HashMap;

use self::macros::Macro;
use self::sections::Sections;
use self::source::Statement;
use self::symbols::Labels;
use crate::{Buffer, Error, Output, Relocation, Result, Section};

/// How deeply macros, repetitions, included files and parentheses may nest.
const DEEPEST_NESTING: usize = 100;

/// Returns an [`Error`] with a formatted message.
macro_rules! fail {
    ($($message:tt)*) => { return Err($crate::Error(format!($($message)*))) };
}
use fail;

/// A target's half of the assembler.
pub trait Syntax {
    /// The character that starts a comment, if there is one besides `//`, and `#` at a statement's
    /// start.
    fn comment(&self) -> Option<u8>;

    /// Assembles the instruction that the cursor is at, and reads to its end.
    fn instruction(&mut self, cursor: &mut Cursor<'_>, out: &mut Buffer) -> Result<()>;

    /// Obeys a directive of the target's own, and says whether `name` is one.
    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>, out: &mut Buffer) -> Result<bool>;

    /// The directive that `name` stands for here, as `.word` may for `.long` and `.align` for
    /// `.p2align`.
    fn synonym<'a>(&self, name: &'a str) -> &'a str {
        name
    }

    /// The relocation for `name@suffix` in `size` bytes of data.
    fn relocation(&self, suffix: &str, size: u8) -> Option<Relocation>;

    /// Reads a register's name, if there is one, and gives its DWARF number.
    fn dwarf_register(&self, cursor: &mut Cursor<'_>) -> Option<u16>;
}

/// What one piece of assembly leaves for later ones in the same buffer.
#[derive(Debug, Default)]
pub(crate) struct State {
    labels: Labels,
    sections: Sections,
    macros: HashMap<Box<[u8]>, Arc<Macro>>,
    has_imported: bool,
    /// What `\@` stands for next: how many bodies have had their parameters replaced.
    next_serial: u32,
    /// How much of [`LARGEST_EXPANSION`] has been used.
    pub(crate) expansion: usize,
}

impl State {
    /// Fails if something that was referred to has not been defined.
    pub(crate) fn check_complete(&self) -> Result<()> {
        self.labels.check_complete()
    }
}

/// Assembles `source`, and then returns to [`Section::Main`]. An error has the line and its text.
pub fn assemble(source: &[u8], syntax: &mut dyn Syntax, out: &mut Buffer) -> Result<()> {
    let statements = source::split(source, syntax.comment())?;
    let mut parser = Parser::new(syntax, out);
    let result = parser.run(&statements).map_err(|error| parser.locate(error));
    out.switch_to(Section::Main);
    result.map(drop)
}

/// Defines the macros of `source`, and passes over the rest. Only the first call for a function
/// does anything.
pub fn import_macros(source: &[u8], syntax: &mut dyn Syntax, out: &mut Buffer) -> Result<()> {
    if source.is_empty() || std::mem::replace(&mut out.parser_state().has_imported, true) {
        return Ok(());
    }
    if !source.windows(6).any(|word| word.eq_ignore_ascii_case(b".macro")) {
        return Ok(());
    }
    let statements = source::split(source, syntax.comment())?;
    let mut rest = &statements[..];
    let mut parser = Parser::new(syntax, out);
    while let Some(statement) = rest.split_off_first() {
        let mut cursor = Cursor::new(&statement.text);
        if cursor.eat_word(".macro") {
            parser.define_macro(&mut cursor, &mut rest)?;
        } else if cursor.eat_word(".purgem") {
            parser.purge_macro(&mut cursor)?;
        }
    }
    Ok(())
}

struct Parser<'a> {
    syntax: &'a mut dyn Syntax,
    out: &'a mut Buffer,
    depth: usize,
    /// The innermost statement that failed, and the line of the outermost.
    failure: Option<Statement>,
}

/// Whether statements go on being run, or `.exitm` has ended the macro.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Onward,
    ExitMacro,
}

impl<'a> Parser<'a> {
    fn new(syntax: &'a mut dyn Syntax, out: &'a mut Buffer) -> Self {
        Self { syntax, out, depth: 0, failure: None }
    }

    fn run(&mut self, mut rest: &[Statement]) -> Result<Flow> {
        if self.depth == DEEPEST_NESTING {
            fail!("macros, conditions and repetitions nest more than {DEEPEST_NESTING} deep");
        }
        self.depth += 1;
        let mut flow = Flow::Onward;
        while flow == Flow::Onward
            && let Some(statement) = rest.split_off_first()
        {
            flow = self.statement(&statement.text, &mut rest).inspect_err(|_| {
                self.failure.get_or_insert_with(|| statement.clone()).line = statement.line;
            })?;
        }
        self.depth -= 1;
        Ok(flow)
    }

    fn locate(&self, error: Error) -> Error {
        let Some(Statement { line, text }) = &self.failure else { return error };
        Error(format!("line {line}, `{}`: {error}", show(text)))
    }

    /// Runs one statement, which takes from `rest` any body that it has.
    fn statement(&mut self, text: &[u8], rest: &mut &[Statement]) -> Result<Flow> {
        // The least that a statement costs, so that the budget bounds the time too.
        const OVERHEAD: usize = 16;
        if self.depth > 1 {
            self.spend_on_text(text.len() + OVERHEAD)?;
        }
        let mut cursor = Cursor::new(text);
        while let Some(label) = cursor.label() {
            symbols::define_label(&label, self.out)?;
        }
        let start = cursor.clone();
        let mut flow = Flow::Onward;
        match cursor.name() {
            None if cursor.is_at_end() => {}
            Some(name) if cursor.eat(b'=') => self.assign(&name, &mut cursor)?,
            Some(name) if let Some(found) = self.find_macro(&name) => {
                self.expand_macro(&found, &mut cursor)?;
            }
            Some(name) if name.starts_with(b".") => {
                let name = String::from_utf8_lossy(&name).to_ascii_lowercase();
                flow = self.directive(&name, &mut cursor, rest)?;
            }
            _ => {
                cursor = start;
                self.syntax.instruction(&mut cursor, self.out)?;
            }
        }
        cursor.expect_end()?;
        Ok(flow)
    }

    fn directive(
        &mut self,
        name: &str,
        cursor: &mut Cursor,
        rest: &mut &[Statement],
    ) -> Result<Flow> {
        if let Some(flow) = self.control_directive(name, cursor, rest)? {
            return Ok(flow);
        }
        let name = self.syntax.synonym(name);
        let is_known = self.syntax.directive(name, cursor, self.out)?
            || self.data_directive(name, cursor)?
            || self.section_directive(name, cursor)?
            || self.symbol_directive(name, cursor)?
            || self.frame_directive(name, cursor)?;
        match name {
            _ if is_known => {}
            ".error" if !cursor.is_at_end() => fail!("{}", show(&cursor.string()?)),
            ".error" | ".err" | ".abort" => fail!("the assembly asks to fail here"),
            // These only describe the source, or guide optimizations that a linker may omit.
            ".file" | ".loc" | ".ident" | ".line" | ".addrsig" | ".addrsig_sym" | ".cg_profile"
            | ".extern" | ".warning" | ".print" | ".arch" | ".list" | ".nolist" | ".title"
            | ".noaltmacro" => drop(cursor.take_rest()),
            _ => fail!("unknown or unsupported directive `{name}`"),
        }
        Ok(Flow::Onward)
    }

    /// Reads an expression whose value is known and not negative.
    fn count(&mut self, cursor: &mut Cursor) -> Result<usize> {
        let count = cursor.constant(self.out)?;
        usize::try_from(count).or_else(|_| fail!("{count} is negative"))
    }

    /// Reads `, number` if there is a comma and something between it and the next.
    fn further_constant(&mut self, cursor: &mut Cursor) -> Result<Option<i64>> {
        let is_given = cursor.eat(b',') && !matches!(cursor.peek(), None | Some(b','));
        is_given.then(|| cursor.constant(self.out)).transpose()
    }

    /// Reads a file's name, and gives the file's contents.
    fn read_file(&mut self, cursor: &mut Cursor) -> Result<Vec<u8>> {
        use std::io::Read;
        let path = String::from_utf8_lossy(&cursor.string()?).into_owned();
        if self.out.forbids_includes {
            fail!("reading files is forbidden");
        }
        // A pipe or a terminal might never answer.
        if std::fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            fail!("cannot read {path}: it is not a plain file");
        }
        let mut contents = Vec::new();
        let limit = LARGEST_EXPANSION as u64 + 1;
        std::fs::File::open(&path)
            .and_then(|file| file.take(limit).read_to_end(&mut contents))
            .or_else(|error| fail!("cannot read {path}: {error}"))?;
        self.spend(contents.len())?;
        Ok(contents)
    }
}

/// The start of some source, for a message.
fn show(text: &[u8]) -> String {
    const LONGEST: usize = 200;
    let start = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]).replace('\t', " ");
    if text.len() > LONGEST { start + "…" } else { start }
}
