//! Stopping on a signal. A kill at any moment is safe, so all that is left to do is to let a commit
//! that is under way finish, and to remove the scratch files.

use std::sync::{PoisonError, RwLock, RwLockReadGuard};

static COMMITS: RwLock<()> = RwLock::new(());

/// Puts off a stop while the guard lives. Once a stop has begun, this never returns.
pub fn hold_off_stop() -> RwLockReadGuard<'static, ()> {
    COMMITS.read().unwrap_or_else(PoisonError::into_inner)
}

/// After this nothing is committed, and the process must exit. True if a folder was being written.
pub fn prepare_to_stop() -> bool {
    std::mem::forget(COMMITS.write());
    super::scratch::remove_all()
}
