//! A parallel map on a fixed number of threads, which runs tasks and transfers with bounded memory,
//! and helpers for locks and panics.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::Result;

/// The number of threads for work that mostly waits for the network or the disk.
pub const IO_THREADS: usize = 16;

/// Locks a mutex and ignores poisoning. The thread that panicked reports its own panic, and none of
/// our locks guards state that a panic could leave inconsistent.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Maps `items` in parallel, and returns the results in order.
///
/// Unlike a work-stealing pool, this never has more than `threads` items in progress, which bounds
/// the memory in use. After an error or a panic, no further item is started.
pub fn map_on_threads<T, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    try_map_on_threads(threads, items, work)
}

/// [`map_on_threads`] for any type of error.
pub fn try_map_on_threads<T, R: Send, E: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let items = items.into_iter().enumerate().fuse();
    let threads = threads.min(items.size_hint().1.unwrap_or(threads));
    let queue = Mutex::new(Some(items));
    let next = || lock(&queue).as_mut()?.next();
    let worker = || {
        let mut outcomes = Vec::new();
        while let Some((index, item)) = next() {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(item)));
            if !matches!(outcome, Ok(Ok(_))) {
                *lock(&queue) = None;
            }
            outcomes.push((index, outcome.unwrap_or_else(|panic| resume_unwind(panic))));
        }
        outcomes
    };
    let mut outcomes: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(worker)).collect();
        let joined = workers.into_iter().map(|worker| worker.join());
        joined.flat_map(|joined| joined.unwrap_or_else(|panic| resume_unwind(panic))).collect()
    });
    outcomes.sort_by_key(|(index, _)| *index);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

/// The text that was given to `panic!`.
#[cfg(any(test, feature = "cluster"))]
pub fn panic_message(panic: &(dyn std::any::Any + Send)) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn a_panic_stops_the_other_threads_and_keeps_its_message() {
        const ITEMS: usize = 20_000;
        let started = AtomicUsize::new(0);
        let work = |item: usize| {
            started.fetch_add(1, SeqCst);
            if item == 0 {
                // Unlike `panic!`, this prints no backtrace, during which the others would go on.
                resume_unwind(Box::new(format!("item {item} is broken")));
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
            Ok(())
        };
        let panic = catch_unwind(|| map_on_threads(2, 0..ITEMS, work)).unwrap_err();
        assert_eq!(panic_message(&*panic), "item 0 is broken");
        assert!(started.into_inner() < ITEMS);
    }
}
