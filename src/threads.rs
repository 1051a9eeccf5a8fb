//! Work on a fixed number of threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::Result;

/// For work that mostly waits for the network or the disk.
pub const WAITING_THREADS: usize = 16;

/// A panic elsewhere is reported there, and none of our locks guards a state that it could break.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Maps in order, and starts nothing new after an error. Unlike a work-stealing pool, it never has
/// more than `threads` items under way, which is what bounds the memory.
pub fn map_on_threads<T, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let items = items.into_iter().enumerate().fuse();
    let threads = threads.min(items.size_hint().1.unwrap_or(threads));
    let queue = Mutex::new(Some(items));
    let queue = || lock(&queue);
    let worker = || {
        let items = std::iter::from_fn(|| queue().as_mut()?.next());
        items
            .map(|(at, item)| (at, work(item).inspect_err(|_| *queue() = None)))
            .collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .flat_map(|worker| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
