//! Sharing tasks among threads, while their results are still taken in order.
//!
//! Since the results, and so the first error, are taken in the order of the tasks, nothing that a
//! caller sees depends on the number of threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

/// As large as a main thread's usually is.
const STACK_SIZE: usize = 8 << 20;
/// A task that is over this fraction of a thread's share starts early, so as not to end last.
const LARGE_FRACTION: usize = 8;

/// The results that wait for earlier ones, and who takes them.
struct Queue<T, E, F> {
    waiting: Vec<Option<Result<T, E>>>,
    next: usize,
    take: F,
    outcome: Result<(), E>,
}

/// The states that no thread is using, which keep their memory for the next.
#[derive(Default)]
pub(crate) struct Pool<S>(Mutex<Vec<Box<S>>>);

impl<S: Default> Pool<S> {
    fn take(&self) -> Box<S> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default()
    }

    fn give_back(&self, state: Box<S>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(state);
    }
}

/// Does the task of each index of `sizes` on up to `threads` threads, each of which has a state of
/// its own, and hands the results to `take`. A state in which a task failed is dropped.
pub(crate) fn run<S: Default + Send, T: Send, E: Send>(
    states: &Pool<S>,
    sizes: &[usize],
    threads: usize,
    task: impl Fn(&mut S, usize) -> Result<T, E> + Sync,
    mut take: impl FnMut(usize, T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let threads = threads.min(sizes.len());
    if threads <= 1 {
        let mut state = states.take();
        (0..sizes.len()).try_for_each(|index| take(index, task(&mut state, index)?))?;
        states.give_back(state);
        return Ok(());
    }
    let large = sizes.iter().sum::<usize>() / threads / LARGE_FRACTION;
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by_key(|&index| sizes[index] <= large);
    let started = AtomicUsize::new(0);
    let waiting = sizes.iter().map(|_| None).collect();
    let queue = Mutex::new(Queue { waiting, next: 0, take, outcome: Ok(()) });
    let work = || {
        let mut state = states.take();
        while let Some(&index) = order.get(started.fetch_add(1, Ordering::Relaxed)) {
            let result = task(&mut state, index);
            if result.is_err() {
                *state = S::default();
            }
            if !queue.lock().unwrap_or_else(PoisonError::into_inner).deliver(index, result) {
                break;
            }
        }
        states.give_back(state);
    };
    thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let spawn =
            |_| thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).ok();
        (1..threads).map_while(spawn).for_each(drop);
        work();
    });
    queue.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
}

impl<T, E, F: FnMut(usize, T) -> Result<(), E>> Queue<T, E, F> {
    /// Hands on each result whose turn has come, and says whether to carry on.
    fn deliver(&mut self, index: usize, result: Result<T, E>) -> bool {
        self.waiting[index] = Some(result);
        while self.outcome.is_ok()
            && let Some(result) = self.waiting.get_mut(self.next).and_then(Option::take)
        {
            self.outcome = result.and_then(|value| (self.take)(self.next, value));
            self.next += 1;
        }
        self.outcome.is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_and_the_first_error_come_in_order() {
        let sizes: Vec<usize> = (0..200).map(|index| if index == 150 { 1000 } else { 1 }).collect();
        for threads in 1..5 {
            let mut taken = Vec::new();
            let task = |_: &mut (), index| if index >= 120 { Err(index) } else { Ok(index * 2) };
            let outcome = run(&Pool::default(), &sizes, threads, task, |index, value| {
                taken.push((index, value));
                Ok(())
            });
            assert_eq!(outcome, Err(120));
            assert_eq!(taken, (0..120).map(|index| (index, index * 2)).collect::<Vec<_>>());
        }
    }
}
