//! The text form of trees. Text of each version must open in every later release.

mod heads;
mod items;
mod lexer;
mod printer;
mod trees;

use std::sync::Arc;

use self::lexer::Lexer;
use crate::error::{Origin, Source};
use crate::{Error, Module};

/// The version that is printed, and the latest that is read.
const VERSION: u32 = 1;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Whether `input` is meant to be the text of trees, and not LLVM IR.
pub fn is_text(input: &[u8]) -> bool {
    let input = input.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(input);
    let mut lines = input.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii_start);
    let first = lines.find(|line| !line.is_empty() && line[0] != b';');
    first.is_some_and(|line| line.starts_with(b"sedge") || line[0] == b'(')
}

/// Reads the text of one module. Its methods are spread over this folder.
struct Parser<'t> {
    lexer: Lexer<'t>,
    source: &'t Arc<Source>,
    module: Module,
}

impl Module {
    /// Reads the text of a module, which messages call `name`. It does not check types.
    pub fn parse(text: impl AsRef<[u8]>, name: &str) -> Result<Self, Error> {
        let bytes = text.as_ref();
        let bytes = bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(bytes);
        if u32::try_from(bytes.len()).is_err() {
            let message = format!("{name}: the text of a module must be smaller than 4 GiB");
            return Err(Error::new(message, Origin::Unknown, None));
        }
        let text = String::from_utf8_lossy(bytes).into_owned();
        let source = Arc::new(Source { name: name.into(), text });
        if let Err(error) = str::from_utf8(bytes) {
            let origin = Origin::Text(error.valid_up_to() as u32);
            return Err(Error::new("this is not UTF-8", origin, Some(&source)));
        }
        let mut module = Self::new(name);
        module.source = Some(Arc::clone(&source));
        Parser { lexer: Lexer::new(&source)?, source: &source, module }.module()
    }
}
