//! Runs tasks under `DIR/_work/`, each at most once.
//!
//! A task is a pure function of its stage and inputs, and its folder is named after their hash. It
//! writes in a scratch folder, which one rename commits. So a task's folder is either whole or
//! absent, and resuming a killed run is just running it again.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::interrupt::{hold_off_stop, set_scratch};
use super::publication::settle;
use super::task::Receipt;
use super::{Fingerprint, Manifest, Stage, Task};
use crate::error::{At, Error, Result};

pub(super) const WORK: &str = "_work";
pub(super) const LOCK: &str = "lexsub.lock";
pub(super) const TASKS: &str = "tasks";

/// What one command did in one stage.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct StageFacts {
    pub tasks: u64,
    /// Those of them that an earlier run had done.
    pub reused: u64,
    /// Summed over the threads.
    pub seconds: f64,
    /// Of the files of all its tasks.
    pub bytes: u64,
}

/// The tasks that this process has asked for so far.
#[derive(Default)]
struct Ledger {
    used: BTreeSet<String>,
    stages: IndexMap<String, StageFacts>,
}

pub struct Workspace {
    root: PathBuf,
    ledger: Mutex<Ledger>,
    /// `None` if it is only looked at.
    lock: Option<File>,
}

impl Workspace {
    /// Takes `root` for this process alone, and clears what a killed one left half-done.
    pub fn open(root: &Path) -> Result<Self> {
        let mut workspace = Self::look_at(root)?;
        let (work, scratch) = (root.join(WORK), workspace.scratch());
        fs::create_dir_all(&work).at(root)?;
        let lock_path = work.join(LOCK);
        let lock = File::create(&lock_path).at(&lock_path)?;
        match lock.try_lock() {
            Ok(()) => workspace.lock = Some(lock),
            Err(TryLockError::WouldBlock) => {
                return Err(Error::invalid(root, "another lexsub is writing to this folder"));
            }
            Err(TryLockError::Error(cause)) => return Err(cause).at(&lock_path),
        }
        if scratch.exists() {
            fs::remove_dir_all(&scratch).at(&scratch)?;
        }
        set_scratch(Some(scratch.clone()));
        [workspace.tasks(), scratch]
            .iter()
            .try_for_each(|folder| fs::create_dir_all(folder).at(folder))?;
        settle(root).map(|()| workspace)
    }

    /// A workspace that changes nothing: a task that is not done yet ends in [`Error::Pending`].
    pub fn look_at(root: &Path) -> Result<Self> {
        // What is someone else's is refused before any work is spent.
        Manifest::read_if_present(root)?;
        let work = root.join(WORK);
        if fs::read_dir(&work).is_ok_and(|mut files| files.next().is_some())
            && !work.join(LOCK).exists()
        {
            return Err(Error::invalid(&work, "not made by lexsub; choose another folder"));
        }
        Ok(Self { root: root.to_owned(), ledger: Mutex::default(), lock: None })
    }

    pub fn is_read_only(&self) -> bool {
        self.lock.is_none()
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
        self.root.join(WORK).join(TASKS)
    }

    fn place(&self, stage: Stage, inputs: &impl Serialize) -> Result<(Fingerprint, String)> {
        let id = Fingerprint::of_value(&(stage, inputs))?;
        Ok((id, format!("{}-{id}", stage.name.replace(' ', "-"))))
    }

    /// The task, if it was committed.
    pub fn find<S: Serialize + DeserializeOwned>(
        &self,
        stage: Stage,
        inputs: &impl Serialize,
    ) -> Result<Option<Task<S>>> {
        let (id, name) = self.place(stage, inputs)?;
        let folder = self.tasks().join(name);
        let receipt = Receipt::read_if_whole(&folder);
        Ok(receipt.map(|Receipt { files, summary }| Task {
            id,
            summary,
            reused: true,
            folder,
            files,
        }))
    }

    pub fn is_done(&self, stage: Stage, inputs: &impl Serialize) -> Result<bool> {
        Ok(self.find::<serde_json::Value>(stage, inputs)?.is_some())
    }

    /// Returns the task, first running `body` in an empty folder if it was never committed.
    /// `inputs` must cover everything that the files and the summary depend on.
    pub fn run<S: Serialize + DeserializeOwned>(
        &self,
        stage: Stage,
        inputs: &impl Serialize,
        body: impl FnOnce(&Path) -> Result<S>,
    ) -> Result<Task<S>> {
        let (start, (id, name)) = (Instant::now(), self.place(stage, inputs)?);
        let task = match self.find(stage, inputs)? {
            Some(task) => task,
            None if self.is_read_only() => return Err(Error::Pending(stage.name)),
            None => {
                let folder = self.tasks().join(&name);
                let Receipt { files, summary } = self.commit(&folder, body)?;
                Task { id, summary, reused: false, folder, files }
            }
        };
        let Ledger { used, stages } = &mut *self.ledger();
        if used.insert(name) {
            let facts = stages.entry(stage.name.into()).or_default();
            facts.tasks += 1;
            facts.reused += u64::from(task.reused);
            facts.seconds += start.elapsed().as_secs_f64();
            facts.bytes += task.files.values().map(|file| file.bytes).sum::<u64>();
        }
        Ok(task)
    }

    /// A task with no files. It is quick enough to be worked out even if nothing may be written.
    pub fn remember<S: Serialize + DeserializeOwned>(
        &self,
        stage: Stage,
        inputs: &impl Serialize,
        work_out: impl Fn() -> Result<S>,
    ) -> Result<S> {
        match self.run(stage, inputs, |_| work_out()) {
            Err(Error::Pending(_)) => work_out(),
            task => Ok(task?.summary),
        }
    }

    fn commit<S: Serialize + DeserializeOwned>(
        &self,
        folder: &Path,
        body: impl FnOnce(&Path) -> Result<S>,
    ) -> Result<Receipt<S>> {
        if folder.exists() {
            self.discard(folder)?;
        }
        let scratch = tempfile::tempdir_in(self.scratch()).at(&self.scratch())?;
        // A temporary folder is private to its owner; the one that we commit must not be.
        let draft = scratch.path().join("task");
        fs::create_dir(&draft).at(&draft)?;
        let receipt = Receipt::write(&draft, body(&draft)?)?;
        let _stop = hold_off_stop();
        // Losing a race to an identical task is as good as winning it.
        fs::rename(&draft, folder)
            .or_else(|cause| if folder.exists() { Ok(()) } else { Err(cause) })
            .at(folder)?;
        Ok(receipt)
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn used(&self) -> BTreeSet<String> {
        self.ledger().used.clone()
    }

    /// By stage, in the order in which they came.
    pub fn statistics(&self) -> IndexMap<String, StageFacts> {
        self.ledger().stages.clone()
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

impl Drop for Workspace {
    fn drop(&mut self) {
        if !self.is_read_only() {
            set_scratch(None);
            _ = fs::remove_dir_all(self.scratch());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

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
