//! Why a module could not be compiled, in words that say where.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

/// Why a module could not be compiled or loaded. It displays without the word "error".
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input or an option is not valid, or is past a stated limit.
    Invalid,
    /// The input is valid, but uses something that Sedge cannot compile.
    Unsupported,
    /// Sedge has a bug.
    Internal,
}

/// What a pass gives up with.
pub(crate) enum Failure {
    /// The reader's own message says where.
    Read(sedge_llvm::Error),
    Trees(sedge_tree::Error),
    Compile(sedge_dag::Error),
}

impl From<sedge_tree::Error> for Failure {
    fn from(error: sedge_tree::Error) -> Self {
        Self::Trees(error)
    }
}

impl From<sedge_tree::Error> for Error {
    fn from(error: sedge_tree::Error) -> Self {
        Self::new(ErrorKind::Invalid, error.to_string())
    }
}

impl From<sedge_llvm::Error> for Failure {
    fn from(error: sedge_llvm::Error) -> Self {
        Self::Read(error)
    }
}

impl From<sedge_dag::Error> for Failure {
    fn from(error: sedge_dag::Error) -> Self {
        Self::Compile(error)
    }
}

/// Where in the work something went wrong.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub file: &'a str,
    pub function: Option<&'a [u8]>,
    pub pass: &'static str,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, message }
    }

    /// What is at fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl Site<'_> {
    /// Does `work`, and reports its failure or its panic as one at this site.
    #[inline]
    pub fn attempt<T, E: Into<Failure>>(
        self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, Error> {
        // What a panic leaves half done is dropped unread, as the whole compilation ends.
        match panic::catch_unwind(AssertUnwindSafe(work)) {
            Ok(result) => result.map_err(|failure| self.report(failure.into())),
            Err(payload) => Err(self.report(sedge_dag::Error::Internal(text_of(&*payload)).into())),
        }
    }

    #[cold]
    fn report(self, failure: Failure) -> Error {
        let error = match failure {
            Failure::Compile(error) => error,
            Failure::Trees(error) => return error.into(),
            Failure::Read(error) if error.kind() == sedge_llvm::ErrorKind::Unsupported => {
                return Error::new(ErrorKind::Unsupported, error.to_string());
            }
            Failure::Read(error) => return Error::new(ErrorKind::Invalid, error.to_string()),
        };
        let function = self.function.map(String::from_utf8_lossy);
        let mut message = match &function {
            Some(function) => format!("{}: in function `{function}`: {error}", self.file),
            None => format!("{}: {error}", self.file),
        };
        let kind = match error {
            sedge_dag::Error::Invalid(_) => ErrorKind::Invalid,
            sedge_dag::Error::Unsupported(_) => ErrorKind::Unsupported,
            sedge_dag::Error::Internal(_) => ErrorKind::Internal,
        };
        if kind == ErrorKind::Internal {
            let Self { file, pass, .. } = self;
            message += &format!(
                "\nThis is a bug in Sedge, met in the pass `{pass}`.\n\
                 To shrink {file} (as text: `llvm-dis` turns bitcode into that), run in Sedge's source:\n  \
                 cargo run --release -p sedge-stress -- reduce FILE.ll -- COMMAND\n\
                 `--verify` may find an earlier fault, and `--bisect-limit N` the rewrite behind it.\n\
                 Please report it to Sedge's issue tracker, with the smaller input, the command and \
                 the output of `sedge --version`."
            );
        }
        Error::new(kind, message)
    }
}

fn text_of(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("a panic").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_that_names_the_function_and_the_pass() {
        let site = Site { file: "in.ll", function: Some(b"main"), pass: "select" };
        let error =
            site.attempt(|| -> Result<(), Failure> { panic!("no {}", "rule") }).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Internal);
        let message = error.to_string();
        assert!(message.starts_with("in.ll: in function `main`: internal error: no rule\n"));
        for advice in ["the pass `select`", "reduce FILE.ll", "--bisect-limit N", "report it"] {
            assert!(message.contains(advice), "{message}");
        }
    }
}
