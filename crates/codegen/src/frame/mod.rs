//! Stack frames.

/// What selection found out about the frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {}
