//! Folders for unfinished files. They go when they are dropped, on a signal, or else at the next start.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::error::{At, Result};
use crate::threads::lock;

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
        remove(&path).and_then(|()| fs::create_dir_all(&path)).at(&path)?;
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
                _ = fs::remove_dir_all(entry.path());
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
        _ = remove(&self.path);
    }
}

/// It is moved first: a task that is still running must fail, not commit what is left of its files.
fn remove(folder: &Path) -> std::io::Result<()> {
    let bin = folder.with_extension("discarded");
    let empty = || (0..10).map(|_| fs::remove_dir_all(&bin)).any(|_| !bin.exists());
    if empty() && folder.exists() {
        fs::rename(folder, &bin)?;
        empty();
    }
    Ok(())
}

/// True if there was any.
pub(super) fn remove_all() -> bool {
    let all = std::mem::take(&mut *lock(&ALL));
    all.iter().for_each(|folder| _ = remove(folder));
    !all.is_empty()
}
