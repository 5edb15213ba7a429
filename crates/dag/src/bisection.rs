//! Finding the optimization at fault, by allowing only so many.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

/// Counts the optional steps of compiling a module, and forbids those past a limit. The count is
/// repeatable only if one thread compiles.
#[derive(Debug)]
pub struct Bisection {
    limit: u64,
    steps: AtomicU64,
    last_allowed: Mutex<Option<String>>,
}

impl Bisection {
    pub fn new(limit: u64) -> Self {
        Self { limit, steps: AtomicU64::new(0), last_allowed: Mutex::new(None) }
    }

    /// Counts a step, and says whether it may be taken.
    #[cold]
    pub fn allows(&self, describe: impl FnOnce() -> String) -> bool {
        let step = self.steps.fetch_add(1, Ordering::Relaxed) + 1;
        if step == self.limit {
            *self.last_allowed.lock().unwrap_or_else(PoisonError::into_inner) = Some(describe());
        }
        step <= self.limit
    }

    /// How many steps have been asked for.
    pub fn steps(&self) -> u64 {
        self.steps.load(Ordering::Relaxed)
    }

    /// What the last step allowed was, the first time that this is called after it.
    pub fn take_last_allowed(&self) -> Option<String> {
        self.last_allowed.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}
