//! Temporary folders for the unfinished files of tasks and downloads. A folder is removed when it
//! is dropped or on a signal; after a kill, the next process removes it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::error::{IoContext, Result};
use crate::util::threads::lock;

const PREFIX: &str = "lexsub-scratch-";
const LOCK_FILE: &str = "lexsub.lock";

/// The scratch folders of this process, for [`remove_all`].
static LIVE_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A temporary folder that is removed on drop.
pub struct Scratch {
    path: PathBuf,
    _lock: Option<File>,
}

impl Scratch {
    /// Creates a scratch folder at a path that only this process uses. Anything that a killed
    /// process left there is removed first.
    pub fn at(path: PathBuf) -> Result<Self> {
        match remove(&path) {
            Err(error) if path.exists() => return Err(error),
            moved_away => warn_if_left(moved_away),
        }
        fs::create_dir_all(&path).at(&path)?;
        lock(&LIVE_FOLDERS).push(path.clone());
        Ok(Self { path, _lock: None })
    }

    /// Creates a scratch folder with a unique name inside a folder that other processes use too.
    pub fn inside(folder: &Path) -> Result<Self> {
        Self::at(folder.join(format!("{PREFIX}{}-{:016x}", std::process::id(), fastrand::u64(..))))
    }

    /// Like [`Self::inside`], on this machine's own disk; by default in the system's temporary
    /// folder. Each scratch folder there holds a locked file, so one with a free lock belongs to a
    /// dead process and is removed.
    pub fn on_this_machine(folder: Option<&Path>) -> Result<Self> {
        let folder = folder.map_or_else(std::env::temp_dir, Path::to_owned);
        for entry in fs::read_dir(&folder).at(&folder)?.flatten() {
            let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes());
            if is_ours
                && File::open(entry.path().join(LOCK_FILE))
                    .is_ok_and(|lock_file| lock_file.try_lock().is_ok())
            {
                warn_if_left(delete(&entry.path()));
            }
        }
        let mut scratch = Self::inside(&folder)?;
        // The lock file gets its name only once it is locked, so no other process finds it free.
        let draft = scratch.path.join("draft");
        let lock_file = File::create(&draft).at(&draft)?;
        lock_file
            .lock()
            .and_then(|()| fs::rename(&draft, scratch.path.join(LOCK_FILE)))
            .at(&draft)?;
        scratch._lock = Some(lock_file);
        Ok(scratch)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        lock(&LIVE_FOLDERS).retain(|path| *path != self.path);
        warn_if_left(remove(&self.path));
    }
}

/// Renames the folder before deleting it: a task that is still writing there must fail, rather than
/// commit what is left of its files.
fn remove(folder: &Path) -> Result<()> {
    let discarded = folder.with_extension("discarded");
    delete(&discarded)?;
    if folder.exists() {
        fs::rename(folder, &discarded).at(folder)?;
        delete(&discarded)?;
    }
    Ok(())
}

/// Deletes a folder, with retries: a running task may add a file meanwhile, and another process may
/// delete one.
fn delete(folder: &Path) -> Result<()> {
    let mut outcome = Ok(());
    for _ in 0..10 {
        outcome = fs::remove_dir_all(folder);
        if !folder.exists() {
            return Ok(());
        }
    }
    outcome.at(folder)
}

/// Leftover files take up disk space, but do not make a command's result wrong.
fn warn_if_left(removal: Result<()>) {
    if let Err(error) = removal {
        log::warn!("could not remove temporary files: {error}");
    }
}

/// Removes all scratch folders of this process, and returns whether there were any.
pub fn remove_all() -> bool {
    let folders = std::mem::take(&mut *lock(&LIVE_FOLDERS));
    folders.iter().for_each(|folder| warn_if_left(remove(folder)));
    !folders.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stale_files_that_cannot_be_removed_are_an_error() {
        let root = tempfile::tempdir().unwrap();
        let (folder, obstacle) =
            (root.path().join("scratch"), root.path().join("scratch.discarded"));
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("stale"), "").unwrap();
        // A file cannot be deleted as a folder, even by root.
        fs::write(&obstacle, "").unwrap();
        let error = Scratch::at(folder.clone()).err().unwrap().to_string();
        assert!(error.starts_with(obstacle.to_str().unwrap()), "{error}");

        fs::remove_file(obstacle).unwrap();
        assert!(!Scratch::at(folder).unwrap().path().join("stale").exists());
    }
}
