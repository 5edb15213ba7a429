//! All that code generation asks of a target.

use crate::encode::Encode;
use crate::frame::Frames;
use crate::legalize::Lowering;
use crate::select::Select;

/// A target, with the features that one function may use.
pub trait Target: Lowering + Select + Frames + Encode + Send + Sync {}

impl<T: Lowering + Select + Frames + Encode + Send + Sync> Target for T {}
