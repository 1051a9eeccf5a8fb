//! `DIR/_work/`: who may write there, and how a task is committed.
//!
//! A task writes in a scratch folder. In a file system one rename commits it. On object storage its
//! files are uploaded and then its receipt, which commits it.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use indexmap::IndexMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::receipt::{RECEIPT, Receipt, location_of};
use super::statistics::{StageStatistics, UsedTasks};
use crate::error::{Error, IoContext, Result};
use crate::store::io::{
    Fingerprint, Lease, ObjectStorage, Scratch, defer_shutdown, is_remote, remote, storage,
};
use crate::util::threads::lock;

pub const WORK: &str = "_work";
pub const LOCK: &str = "lexsub.lock";

/// What a process is to an output folder.
#[derive(Clone, Copy, PartialEq)]
pub enum AccessMode {
    /// It alone may publish. It clears what a killed process left half-done.
    Owner,
    /// One of a job array. It gives way to an owner, and in a file system also keeps one out.
    Member,
    /// It adds tasks for the owner.
    Executor,
    /// It changes nothing.
    ReadOnly,
}

pub struct Workspace {
    root: PathBuf,
    pub remote: Option<&'static dyn ObjectStorage>,
    pub used_tasks: Mutex<UsedTasks>,
    /// It must go before the lock does.
    scratch: Option<Scratch>,
    pub lease: Option<Lease>,
    _lock: Option<File>,
}

/// Objects have other names than files, so a copy of them in a file system must not pass for tasks.
pub fn tasks_of(root: &Path) -> PathBuf {
    root.join(WORK).join(if is_remote(root) { "objects" } else { "tasks" })
}

fn shared_scratch(root: &Path) -> PathBuf {
    root.join(WORK).join("scratch")
}

impl Workspace {
    /// Takes the lock that `mode` needs. Commands call `publish::open_workspace`, which also checks
    /// the manifest. On object storage, files are written and read in a folder under `temp_dir`.
    pub fn open(root: &Path, mode: AccessMode, temp_dir: Option<&Path>) -> Result<Self> {
        let (work, remote) = (root.join(WORK), remote::of(root)?);
        let lock_path = work.join(LOCK);
        // A member that starts at the same moment makes the lock first.
        let is_ours = || storage::exists(&lock_path);
        if !is_ours()? && !storage::names_in(&work)?.is_empty() && !is_ours()? {
            return Err(Error::invalid(&work, "not made by lexsub; choose another folder"));
        }
        let busy = || Error::invalid(root, "another lexsub is writing to this folder");
        let (mut lease, mut lock) = (None, None);
        match (mode, remote) {
            (AccessMode::Owner, Some(remote)) => {
                lease = Some(Lease::take(remote, &lock_path)?.ok_or_else(busy)?)
            }
            (AccessMode::Member, Some(remote)) if !is_ours()? => {
                _ = remote.swap(&lock_path, Vec::new(), None)?
            }
            (AccessMode::Member, Some(remote)) if Lease::is_held(remote, &lock_path)? => {
                return Err(busy());
            }
            (AccessMode::Owner | AccessMode::Member, None) => {
                fs::create_dir_all(&work).at(root)?;
                let file = File::options()
                    .read(true)
                    .append(true)
                    .create(true)
                    .open(&lock_path)
                    .at(&lock_path)?;
                match if mode == AccessMode::Owner {
                    file.try_lock()
                } else {
                    file.try_lock_shared()
                } {
                    Ok(()) => lock = Some(file),
                    Err(TryLockError::WouldBlock) => return Err(busy()),
                    Err(TryLockError::Error(cause)) => return Err(cause).at(&lock_path),
                }
                fs::create_dir_all(tasks_of(root)).at(&work)?;
            }
            _ => {}
        }
        let scratch = match mode {
            AccessMode::ReadOnly if remote.is_none() => None,
            _ if remote.is_some() => Some(Scratch::on_this_machine(temp_dir)?),
            AccessMode::Owner => Some(Scratch::at(shared_scratch(root))?),
            _ => Some(Scratch::inside(&shared_scratch(root))?),
        };

        Ok(Self {
            root: root.into(),
            remote,
            used_tasks: Mutex::default(),
            scratch,
            lease,
            _lock: lock,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A local folder for unfinished files.
    pub fn scratch(&self) -> PathBuf {
        self.scratch.as_ref().map_or_else(std::env::temp_dir, |scratch| scratch.path().into())
    }

    /// Where an owner leaves word for its executors.
    #[cfg(feature = "cluster")]
    pub fn notice_board(root: &Path) -> PathBuf {
        shared_scratch(root).join("notices")
    }

    pub fn location_of(&self, task: &str) -> PathBuf {
        tasks_of(&self.root).join(task)
    }

    pub fn folder_of(&self, task: &str) -> PathBuf {
        if self.remote.is_some() { self.scratch().join(task) } else { self.location_of(task) }
    }

    pub fn commit<S: Serialize + DeserializeOwned>(
        &self,
        task: &str,
        body: impl FnOnce(&Path) -> Result<S>,
    ) -> Result<Receipt<S>> {
        let (start, location, folder) =
            (Instant::now(), self.location_of(task), self.folder_of(task));
        // The name shows an onlooker what is under way.
        let scratch = tempfile::TempDir::with_prefix_in(format!("{task}-"), self.scratch())
            .at(&self.scratch())?;
        // A temporary folder is private to its owner; the one that we commit must not be.
        let draft = scratch.path().join("task");
        fs::create_dir(&draft).at(&draft)?;
        let receipt = Receipt::write(&draft, body(&draft)?, start.elapsed().as_secs_f64())?;
        // Losing a race to the same task is as good as winning it.
        let winner = || Receipt::read_if_intact(&location);
        if let Some(remote) = self.remote {
            for (name, &digest) in &receipt.files {
                remote.upload(&draft.join(name), &location_of(&location, name, digest))?;
            }
            if let Some(receipt) = winner()? {
                return Ok(receipt);
            }
            remote.upload(&draft.join(RECEIPT), &location.join(RECEIPT))?;
        }
        let _stop = defer_shutdown();
        if folder.exists() {
            if let Some(receipt) = winner()? {
                return Ok(receipt);
            }
            self.discard(&folder)?;
        }
        match fs::rename(&draft, &folder).at(&folder) {
            Ok(()) => Ok(receipt),
            Err(cause) => winner()?.ok_or(cause),
        }
    }

    pub fn used(&self) -> BTreeSet<String> {
        lock(&self.used_tasks).used.clone()
    }

    /// By stage, in the order in which they came.
    pub fn statistics(&self) -> IndexMap<String, StageStatistics> {
        lock(&self.used_tasks).stages.clone()
    }

    pub fn remove_tasks_except(&self, keep: impl Fn(&str) -> bool) -> Result<()> {
        let tasks = tasks_of(&self.root);
        let goes = |name: &str| {
            name.rsplit('-').next().is_some_and(Fingerprint::is_spelled_by) && !keep(name)
        };
        let Some(remote) = self.remote else {
            let names = storage::names_in(&tasks)?;
            return names
                .iter()
                .filter(|name| goes(name))
                .try_for_each(|name| self.discard(&tasks.join(name)));
        };
        let is_unwanted = |path: &PathBuf| {
            path.parent()
                .and_then(|task| task.strip_prefix(&tasks).ok()?.to_str())
                .is_some_and(goes)
        };
        let unwanted =
            remote.list(&tasks)?.into_iter().map(|object| object.path).filter(is_unwanted);
        // Without its receipt a task is absent, so none is ever seen in part.
        let (receipts, files): (Vec<_>, Vec<_>) =
            unwanted.partition(|path| path.ends_with(RECEIPT));
        remote.remove(&receipts).and_then(|()| remote.remove(&files))
    }

    /// Moves a task away before deleting it, so that it is never seen in part.
    fn discard(&self, folder: &Path) -> Result<()> {
        let bin = tempfile::tempdir_in(self.scratch()).at(&self.scratch())?;
        fs::rename(folder, bin.path().join("task")).at(folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_owner_is_alone_and_members_share() {
        let root = tempfile::tempdir().unwrap();
        let open = |mode| Workspace::open(root.path(), mode, None);
        for (first, second) in [
            (AccessMode::Owner, AccessMode::Owner),
            (AccessMode::Owner, AccessMode::Member),
            (AccessMode::Member, AccessMode::Owner),
        ] {
            let _first = open(first).unwrap();
            let error = open(second).err().unwrap();
            assert!(error.to_string().ends_with("another lexsub is writing to this folder"));
        }
        assert!([open(AccessMode::Member), open(AccessMode::Member)].iter().all(Result::is_ok));
    }
}
