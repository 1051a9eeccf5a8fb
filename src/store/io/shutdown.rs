//! Stopping on a signal. A kill at any moment is safe, so all that is left to do is to let a commit
//! that is under way finish, and to remove the scratch files.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard, mpsc};
use std::time::Duration;

use crate::util::threads::lock;

static COMMITS: RwLock<()> = RwLock::new(());
static UNWANTED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// With a server that does not answer.
const PATIENCE: Duration = Duration::from_secs(2);

/// For what lies outside the scratch folders, as on object storage.
#[cfg(feature = "cluster")]
pub fn remove_on_shutdown(path: PathBuf) {
    lock(&UNWANTED).push(path);
}

/// Puts off a stop while the guard lives. Once a stop has begun, this never returns.
pub fn defer_shutdown() -> RwLockReadGuard<'static, ()> {
    COMMITS.read().unwrap_or_else(PoisonError::into_inner)
}

/// After this nothing is committed, and the process must exit. True if a folder was being written.
pub fn begin_shutdown() -> bool {
    std::mem::forget(COMMITS.write());
    let (done, ended) = mpsc::channel();
    std::thread::spawn(move || {
        done.send(crate::store::io::storage::remove_if_present(&lock(&UNWANTED))).is_ok()
    });
    _ = ended.recv_timeout(PATIENCE);
    crate::store::io::scratch::remove_all()
}
