//! Folders for unfinished files. They go when they are dropped, on a signal, or else at the next start.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::error::{IoContext, Result};
use crate::util::threads::lock;

const PREFIX: &str = "lexsub-scratch-";
const MARK: &str = "lexsub.lock";

static ALL: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct Scratch {
    path: PathBuf,
    _lock: Option<File>,
}

impl Scratch {
    /// At a place that is ours alone. What a killed process left there goes.
    pub fn at(path: PathBuf) -> Result<Self> {
        match remove(&path) {
            Err(error) if path.exists() => return Err(error),
            moved_away => warn_if_left(moved_away),
        }
        fs::create_dir_all(&path).at(&path)?;
        lock(&ALL).push(path.clone());
        Ok(Self { path, _lock: None })
    }

    /// Inside a folder that others use too.
    pub fn inside(folder: &Path) -> Result<Self> {
        Self::at(folder.join(format!("{PREFIX}{}-{:016x}", std::process::id(), fastrand::u64(..))))
    }

    /// Like [`Self::inside`], on this machine's own disk, where a lock tells those of dead processes.
    pub fn on_this_machine(folder: Option<&Path>) -> Result<Self> {
        let folder = folder.map_or_else(std::env::temp_dir, Path::to_owned);
        for entry in fs::read_dir(&folder).at(&folder)?.flatten() {
            let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes());
            if is_ours
                && File::open(entry.path().join(MARK)).is_ok_and(|mark| mark.try_lock().is_ok())
            {
                warn_if_left(delete(&entry.path()));
            }
        }
        let mut scratch = Self::inside(&folder)?;
        // The mark gets its name only once it is locked.
        let draft = scratch.path.join("draft");
        let mark = File::create(&draft).at(&draft)?;
        mark.lock().and_then(|()| fs::rename(&draft, scratch.path.join(MARK))).at(&draft)?;
        scratch._lock = Some(mark);
        Ok(scratch)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        lock(&ALL).retain(|path| *path != self.path);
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

/// Tries several times, since a running task may add a file, and another process delete one, meanwhile.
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

/// True if there was any.
pub fn remove_all() -> bool {
    let all = std::mem::take(&mut *lock(&ALL));
    all.iter().for_each(|folder| warn_if_left(remove(folder)));
    !all.is_empty()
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
