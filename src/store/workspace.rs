//! Runs tasks under `DIR/_work/`, each at most once.
//!
//! A task is a pure function of its stage and inputs, and its folder is named after their hash. It
//! writes in a scratch folder, which one rename commits. So a task's folder is either whole or
//! absent, and resuming a killed run is just running it again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::{Fingerprint, Manifest};
use crate::error::{At, Error, Result};

pub(super) const WORK: &str = "_work";
pub(super) const LOCK: &str = "lexsub.lock";
const RECEIPT: &str = "task.json";

#[derive(Clone, Copy, Serialize)]
pub struct Stage {
    pub name: &'static str,
    /// Raised whenever the stage would write something else for the same inputs.
    pub version: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FileFacts {
    pub bytes: u64,
    /// XXH3-128.
    pub checksum: Fingerprint,
}

/// A committed task. It serialises as its id, so it can stand among another task's inputs.
pub struct Task<S> {
    pub id: Fingerprint,
    pub summary: S,
    /// Whether an earlier run did the work.
    pub reused: bool,
    folder: PathBuf,
    files: BTreeMap<String, FileFacts>,
}

impl<S> Task<S> {
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    pub fn facts(&self, file: &str) -> Result<FileFacts> {
        self.files.get(file).copied().ok_or_else(|| Error::invalid(&self.path(file), "missing"))
    }
}

impl<S> Serialize for Task<S> {
    fn serialize<Z: serde::Serializer>(&self, serializer: Z) -> Result<Z::Ok, Z::Error> {
        self.id.serialize(serializer)
    }
}

/// Needs no version of its own: the stage's version is part of the folder's name.
#[derive(Serialize, Deserialize)]
struct Receipt<S> {
    files: BTreeMap<String, FileFacts>,
    summary: S,
}

pub struct Workspace {
    root: PathBuf,
    used: Mutex<BTreeSet<String>>,
    _lock: File,
}

impl Workspace {
    /// Takes `root` for this process alone, and clears what a killed one left half-written.
    pub fn open(root: &Path) -> Result<Self> {
        // Refuse someone else's manifest before any work is spent.
        Manifest::read_if_present(root)?;
        let work = root.join(WORK);
        fs::create_dir_all(work.join("tasks")).at(root)?;
        let lock_path = work.join(LOCK);
        let lock = File::create(&lock_path).at(&lock_path)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return Err(Error::invalid(root, "another lexsub is writing to this folder"));
            }
            Err(TryLockError::Error(cause)) => return Err(cause).at(&lock_path),
        }
        let workspace = Self { root: root.to_owned(), used: Mutex::default(), _lock: lock };
        let scratch = workspace.scratch();
        if scratch.exists() {
            fs::remove_dir_all(&scratch).at(&scratch)?;
        }
        fs::create_dir(&scratch).at(&scratch)?;
        Ok(workspace)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn scratch(&self) -> PathBuf {
        Self::scratch_of(&self.root)
    }

    pub fn scratch_of(root: &Path) -> PathBuf {
        root.join(WORK).join("scratch")
    }

    fn tasks(&self) -> PathBuf {
        self.root.join(WORK).join("tasks")
    }

    fn place(&self, stage: Stage, inputs: &impl Serialize) -> Result<(Fingerprint, String)> {
        let id = Fingerprint::of_value(&(stage, inputs))?;
        Ok((id, format!("{}-{id}", stage.name.replace(' ', "-"))))
    }

    pub fn is_done(&self, stage: Stage, inputs: &impl Serialize) -> Result<bool> {
        Ok(read_receipt::<IgnoredAny>(&self.tasks().join(self.place(stage, inputs)?.1)).is_some())
    }

    /// Returns the task, first running `body` in an empty folder if it was never committed.
    /// `inputs` must cover everything that the files and the summary depend on.
    pub fn run<S: Serialize + DeserializeOwned>(
        &self,
        stage: Stage,
        inputs: &impl Serialize,
        body: impl FnOnce(&Path) -> Result<S>,
    ) -> Result<Task<S>> {
        let (id, name) = self.place(stage, inputs)?;
        let folder = self.tasks().join(&name);
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(name);
        if let Some(Receipt { files, summary }) = read_receipt(&folder) {
            return Ok(Task { id, summary, reused: true, folder, files });
        }
        if folder.exists() {
            self.discard(&folder)?;
        }
        let scratch = tempfile::tempdir_in(self.scratch()).at(&self.scratch())?;
        // A temporary folder is private to its owner; the one that we commit must not be.
        let draft = scratch.path().join("task");
        fs::create_dir(&draft).at(&draft)?;
        let summary = body(&draft)?;
        let receipt = Receipt { files: seal(&draft)?, summary };
        let json = serde_json::to_vec(&receipt).map_err(Error::internal)?;
        write_durably(&draft.join(RECEIPT), &json)?;
        sync_folder(&draft)?;
        // Losing a race to an identical task is as good as winning it.
        fs::rename(&draft, &folder)
            .or_else(|cause| if folder.exists() { Ok(()) } else { Err(cause) })
            .at(&folder)?;
        Ok(Task { id, summary: receipt.summary, reused: false, folder, files: receipt.files })
    }

    /// The tasks that this process has asked for so far.
    pub(super) fn used(&self) -> BTreeSet<String> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn remove_tasks_except(&self, keep: impl Fn(&str) -> bool) -> Result<()> {
        let tasks = self.tasks();
        for entry in fs::read_dir(&tasks).at(&tasks)? {
            let entry = entry.at(&tasks)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.rsplit('-').next().is_some_and(Fingerprint::is_spelled_by) && !keep(&name) {
                self.discard(&entry.path())?;
            }
        }
        Ok(())
    }

    /// Moves a task away before deleting it, so that it is never seen in part.
    fn discard(&self, folder: &Path) -> Result<()> {
        let bin = tempfile::tempdir_in(self.scratch()).at(&self.scratch())?;
        fs::rename(folder, bin.path().join("task")).at(folder)
    }
}

/// The receipt of a task whose files are as it left them. A damaged task is simply done again.
fn read_receipt<S: DeserializeOwned>(folder: &Path) -> Option<Receipt<S>> {
    let receipt: Receipt<S> = serde_json::from_slice(&fs::read(folder.join(RECEIPT)).ok()?).ok()?;
    let committed = fs::metadata(folder.join(RECEIPT)).and_then(|file| file.modified()).ok()?;
    let intact = |(name, facts): (&String, &FileFacts)| {
        let path = folder.join(name);
        // A published file is a link to this one, so anyone may have written to it. Hashing only
        // those that were touched keeps a rerun quick.
        let is_untouched =
            |file: &fs::Metadata| file.modified().is_ok_and(|time| time <= committed);
        let is_unchanged = || Fingerprint::of_file(&path).is_ok_and(|hash| hash == facts.checksum);
        fs::metadata(&path)
            .is_ok_and(|file| file.len() == facts.bytes && (is_untouched(&file) || is_unchanged()))
    };
    receipt.files.iter().all(intact).then_some(receipt)
}

/// Flushes a folder's files to the disk, and takes their checksums.
fn seal(folder: &Path) -> Result<BTreeMap<String, FileFacts>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).at(folder)? {
        let entry = entry.at(folder)?;
        let path = entry.path();
        let file = File::options().write(true).open(&path).at(&path)?;
        file.sync_all().at(&path)?;
        let facts = FileFacts {
            bytes: file.metadata().at(&path)?.len(),
            checksum: Fingerprint::of_file(&path)?,
        };
        files.insert(entry.file_name().to_string_lossy().into_owned(), facts);
    }
    Ok(files)
}

fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = File::create(path).at(path)?;
    file.write_all(bytes).and_then(|()| file.sync_all()).at(path)
}

pub(super) fn sync_folder(folder: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(folder).and_then(|folder| folder.sync_all()).at(folder)
    } else {
        Ok(())
    }
}

/// Replaces `path` so that a reader sees all of the old content or all of the new.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut draft = path.as_os_str().to_owned();
    draft.push(".lexsub-draft");
    write_durably(Path::new(&draft), bytes)?;
    fs::rename(&draft, path).at(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STAGE: Stage = Stage { name: "test", version: 1 };

    #[test]
    fn a_task_runs_until_it_has_committed_and_is_intact() {
        let root = tempfile::tempdir().unwrap();
        let workspace = Workspace::open(root.path()).unwrap();
        let run = |input: u8, outcome: Result<u8>| {
            workspace.run(STAGE, &input, |folder| {
                fs::write(folder.join("a"), "x").at(folder).and(outcome)
            })
        };
        assert!(run(1, Err(Error::internal("failed midway"))).is_err());
        assert_eq!(run(1, Ok(10)).unwrap().summary, 10);
        assert_eq!(run(2, Ok(20)).unwrap().summary, 20);
        let again = run(1, Ok(30)).unwrap();
        assert_eq!((again.summary, again.reused), (10, true));
        fs::remove_file(again.path("a")).unwrap();
        assert_eq!(run(1, Ok(40)).unwrap().summary, 40);

        let mut edited = File::options().write(true).open(again.path("a")).unwrap();
        edited.write_all(b"y").unwrap();
        edited
            .set_modified(std::time::SystemTime::now() + std::time::Duration::from_secs(1))
            .unwrap();
        assert!(!workspace.is_done(STAGE, &1).unwrap());
        assert_eq!(run(1, Ok(50)).unwrap().summary, 50);
    }

    #[test]
    fn a_second_writer_is_refused() {
        let root = tempfile::tempdir().unwrap();
        let _first = Workspace::open(root.path()).unwrap();
        let error = Workspace::open(root.path()).err().unwrap();
        assert!(error.to_string().ends_with("another lexsub is writing to this folder"));
    }
}
