//! Where the time goes.

use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The time that all threads have spent in each step, in the order in which the steps first ended.
pub(crate) struct Timings(Option<Mutex<Vec<(&'static str, Duration)>>>);

impl Timings {
    pub fn new(is_wanted: bool) -> Self {
        Self(is_wanted.then(Mutex::default))
    }

    /// Does `work`, and counts its time towards `step`.
    #[inline]
    pub fn time<T>(&self, step: &'static str, work: impl FnOnce() -> T) -> T {
        let start = self.0.as_ref().map(|steps| (steps, Instant::now()));
        let result = work();
        if let Some((steps, start)) = start {
            let elapsed = start.elapsed();
            let mut steps = steps.lock().unwrap_or_else(PoisonError::into_inner);
            match steps.iter_mut().find(|known| known.0 == step) {
                Some(known) => known.1 += elapsed,
                None => steps.push((step, elapsed)),
            }
        }
        result
    }
}

/// A table; or nothing, if times were not wanted.
impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(steps) = &self.0 else { return Ok(()) };
        let steps = steps.lock().unwrap_or_else(PoisonError::into_inner);
        let total: Duration = steps.iter().map(|step| step.1).sum();
        writeln!(f, "{:<14}{:>10}{:>8}", "pass", "ms", "share")?;
        for (step, time) in steps.iter().chain([&("total", total)]) {
            let (milliseconds, share) = (time.as_secs_f64() * 1e3, time.div_duration_f64(total));
            writeln!(f, "{step:<14}{milliseconds:>10.2}{:>7.1}%", share * 100.0)?;
        }
        Ok(())
    }
}
