//! Cleans up when a signal stops the process; the command line's signal handler calls
//! [`begin_shutdown`].
//!
//! A kill at any moment is safe, so a shutdown only lets commits in progress finish, and removes
//! temporary files.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard, mpsc};
use std::time::Duration;

use super::{scratch, storage};
use crate::util::threads::lock;

/// Each commit in progress holds a read lock. A shutdown takes the write lock, and keeps it.
static COMMITS: RwLock<()> = RwLock::new(());
static PATHS_TO_REMOVE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// How long a shutdown waits for a storage server that does not answer.
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(2);

/// Registers a file or object outside the scratch folders for removal on shutdown.
#[cfg(feature = "cluster")]
pub fn remove_on_shutdown(path: PathBuf) {
    lock(&PATHS_TO_REMOVE).push(path);
}

/// Delays a shutdown while the guard lives. Once a shutdown has begun, this call never returns.
pub fn defer_shutdown() -> RwLockReadGuard<'static, ()> {
    COMMITS.read().unwrap_or_else(PoisonError::into_inner)
}

/// Blocks all further commits and removes temporary files, after which the process must exit.
/// Returns whether it had a scratch folder, and so was writing output.
pub fn begin_shutdown() -> bool {
    std::mem::forget(COMMITS.write());
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        sender.send(storage::remove_if_present(&lock(&PATHS_TO_REMOVE))).is_ok()
    });
    _ = receiver.recv_timeout(REMOVAL_TIMEOUT);
    scratch::remove_all()
}
