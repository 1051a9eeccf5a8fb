//! Stopping on a signal. A kill at any moment is safe, so all that is left to do is to let a commit
//! that is under way finish, and to remove the scratch files.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

static COMMITS: RwLock<()> = RwLock::new(());
static SCRATCH: Mutex<Option<PathBuf>> = Mutex::new(None);

pub(super) fn set_scratch(folder: Option<PathBuf>) {
    *SCRATCH.lock().unwrap_or_else(PoisonError::into_inner) = folder;
}

/// Puts off a stop while the guard lives. Once a stop has begun, this never returns.
pub fn hold_off_stop() -> RwLockReadGuard<'static, ()> {
    COMMITS.read().unwrap_or_else(PoisonError::into_inner)
}

/// After this nothing is committed, and the process must exit. True if a folder was being written.
pub fn prepare_to_stop() -> bool {
    std::mem::forget(COMMITS.write());
    let scratch = SCRATCH.lock().unwrap_or_else(PoisonError::into_inner).take();
    // Tasks are still running, and can add a file only for as long as they find their folder.
    scratch.inspect(|folder| _ = (0..10).any(|_| std::fs::remove_dir_all(folder).is_ok())).is_some()
}
