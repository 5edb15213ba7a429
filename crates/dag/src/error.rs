//! Why a function could not be compiled. The driver adds the names of the function and the pass.

/// A reason to give up on a function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The input is valid, but uses something that Sedge cannot compile.
    #[error("unsupported: {0}")]
    Unsupported(String),
    /// The input breaks a rule of its language, or passes a stated limit.
    #[error("{0}")]
    Invalid(String),
    /// One of Sedge's own checks failed: a bug in Sedge.
    #[error("internal error: {0}")]
    Internal(String),
}

/// The result of a step that can give up on a function.
pub type Result<T> = std::result::Result<T, Error>;
