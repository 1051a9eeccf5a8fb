//! Manages `_work` in an output folder: locks it, commits tasks to it, and removes unused ones.
//! Every command that runs tasks holds one [`Workspace`].
//!
//! A task writes into a scratch folder. In a file system, one rename commits it. On object storage,
//! its files are uploaded first, and the upload of its receipt commits it.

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
/// On object storage, the folder with a lock for each member of a job array.
const MEMBERS: &str = "members";

/// What a process may do in an output folder.
#[derive(Clone, Copy, PartialEq)]
pub enum AccessMode {
    /// The only process that may publish. It also cleans up after a killed process.
    Owner,
    /// A member of a job array. It cannot start while there is an owner, and it locks an owner out.
    Member,
    /// A cluster executor, which commits tasks for the owner and takes no lock.
    Executor,
    /// A dry run, which changes nothing.
    ReadOnly,
}

/// An open output folder, with the lock and the scratch folder of this process.
pub struct Workspace {
    root: PathBuf,
    /// The object storage that holds the folder, or `None` in a file system.
    pub remote: Option<&'static dyn ObjectStorage>,
    pub used_tasks: Mutex<UsedTasks>,
    /// Declared before the locks, so that it is removed before they are released.
    scratch: Option<Scratch>,
    /// This process's lock on object storage.
    pub lease: Option<Lease>,
    _lock: Option<File>,
}

/// The folder of committed tasks. It has another name on object storage, where files are named
/// differently, so that a bucket copied to a disk is not mistaken for local tasks.
pub fn tasks_folder(root: &Path) -> PathBuf {
    root.join(WORK).join(if is_remote(root) { "objects" } else { "tasks" })
}

fn is_task_name(name: &str) -> bool {
    name.rsplit('-').next().is_some_and(Fingerprint::is_hex_name)
}

fn shared_scratch(root: &Path) -> PathBuf {
    root.join(WORK).join("scratch")
}

impl Workspace {
    /// Takes the lock that `mode` needs. Commands call `publish::open_workspace`, which also checks
    /// the manifest, and says whether there is one. On object storage, files are written and read in a folder under `temp_dir`.
    pub fn open(
        root: &Path,
        is_published: bool,
        mode: AccessMode,
        temp_dir: Option<&Path>,
    ) -> Result<Self> {
        let (work, remote) = (root.join(WORK), remote::storage_for(root)?);
        let lock_path = work.join(LOCK);
        // The lock file is checked twice, because a member that starts at the same moment may
        // create it, and then other files, between the first check and the listing.
        let has_lock_file = || storage::exists(&lock_path);
        let has_tasks =
            || Ok(storage::names_in(&tasks_folder(root))?.iter().any(|name| is_task_name(name)));
        if !has_lock_file()?
            && !storage::names_in(&work)?.is_empty()
            && !has_lock_file()?
            && !is_published
            && !has_tasks()?
        {
            return Err(Error::invalid(&work, "not made by lexsub; choose another folder"));
        }
        let busy = || Error::invalid(root, "another lexsub is writing to this folder");
        let (mut lease, mut lock) = (None, None);
        match (mode, remote) {
            (AccessMode::Owner, Some(remote)) => {
                lease = Some(Lease::take(remote, &lock_path)?.ok_or_else(busy)?);
                // Each side takes its own lock before it looks at the other's, so two that start
                // together cannot both go on.
                let members = Vec::from_iter(
                    remote.list(&work.join(MEMBERS))?.into_iter().map(|one| one.path),
                );
                if Lease::is_any_held(remote, &members)? {
                    return Err(busy());
                }
                remote.remove(&members)?;
            }
            (AccessMode::Member, Some(remote)) => {
                if !has_lock_file()? {
                    remote.swap(&lock_path, Vec::new(), None)?;
                }
                let own = work.join(MEMBERS).join(format!("{:032x}", fastrand::u128(..)));
                lease = Some(Lease::take(remote, &own)?.ok_or_else(busy)?);
                if Lease::is_any_held(remote, std::slice::from_ref(&lock_path))? {
                    return Err(busy());
                }
            }
            (AccessMode::Owner | AccessMode::Member, None) => {
                fs::create_dir_all(&work).at(root)?;
                let file = File::options()
                    .read(true)
                    .append(true)
                    .create(true)
                    .open(&lock_path)
                    .at(&lock_path)?;
                let attempt = if mode == AccessMode::Owner {
                    file.try_lock()
                } else {
                    file.try_lock_shared()
                };
                match attempt {
                    Ok(()) => lock = Some(file),
                    Err(TryLockError::WouldBlock) => return Err(busy()),
                    Err(TryLockError::Error(cause)) => return Err(cause).at(&lock_path),
                }
                fs::create_dir_all(tasks_folder(root)).at(&work)?;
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

    /// The folder in which an owner leaves files for its executors to read.
    #[cfg(feature = "cluster")]
    pub fn run_spec_folder(root: &Path) -> PathBuf {
        shared_scratch(root).join("notices")
    }

    /// Where the task of this name is committed.
    pub fn location_of(&self, task: &str) -> PathBuf {
        tasks_folder(&self.root).join(task)
    }

    /// The local folder in which the files of the task of this name can be opened.
    pub fn folder_of(&self, task: &str) -> PathBuf {
        if self.remote.is_some() { self.scratch().join(task) } else { self.location_of(task) }
    }

    /// Runs `body` in an empty folder, and commits the result as `task`. If another process commits
    /// the same task first, returns that receipt instead.
    pub fn commit<S: Serialize + DeserializeOwned>(
        &self,
        task: &str,
        body: impl FnOnce(&Path) -> Result<S>,
    ) -> Result<Receipt<S>> {
        let start = Instant::now();
        let (location, folder) = (self.location_of(task), self.folder_of(task));
        // The prefix lets a user who lists the scratch folder see which tasks are running.
        let scratch = tempfile::TempDir::with_prefix_in(format!("{task}-"), self.scratch())
            .at(&self.scratch())?;
        // Only its owner can read a temporary folder, so a subfolder with ordinary permissions is
        // what gets committed.
        let draft = scratch.path().join("task");
        fs::create_dir(&draft).at(&draft)?;
        let receipt = Receipt::write(&draft, body(&draft)?, start.elapsed().as_secs_f64())?;
        // Tasks are pure, so another process's result is as good as ours.
        let committed_by_other = || Receipt::read_if_intact(&location);
        if let Some(remote) = self.remote {
            for (name, &digest) in &receipt.files {
                remote.upload(&draft.join(name), &location_of(&location, name, digest))?;
            }
            if let Some(receipt) = committed_by_other()? {
                return Ok(receipt);
            }
            remote.upload(&draft.join(RECEIPT), &location.join(RECEIPT))?;
        }
        let _shutdown_guard = defer_shutdown();
        if folder.exists() {
            if let Some(receipt) = committed_by_other()? {
                return Ok(receipt);
            }
            self.discard(&folder)?;
        }
        match fs::rename(&draft, &folder).at(&folder) {
            Ok(()) => Ok(receipt),
            Err(cause) => committed_by_other()?.ok_or(cause),
        }
    }

    /// The names of the tasks that this process has run or reused.
    pub fn used(&self) -> BTreeSet<String> {
        lock(&self.used_tasks).names.clone()
    }

    /// The totals of the used tasks by stage, in order of first use.
    pub fn statistics(&self) -> IndexMap<String, StageStatistics> {
        lock(&self.used_tasks).stages.clone()
    }

    /// Whether the task `name` lacks its receipt or a file. On object storage, that would take too
    /// many requests to find out.
    pub fn is_incomplete(&self, name: &str) -> bool {
        let folder = tasks_folder(&self.root).join(name);
        self.remote.is_none()
            && !Receipt::<serde_json::Value>::read(&folder).is_ok_and(|receipt| {
                receipt.is_some_and(|receipt| {
                    receipt.files.keys().all(|file| folder.join(file).exists())
                })
            })
    }

    /// Deletes every task whose name `keep` rejects. Entries that are not named like a task stay.
    pub fn remove_tasks_except(&self, keep: impl Fn(&str) -> bool) -> Result<()> {
        let tasks = tasks_folder(&self.root);
        let is_unwanted_task = |name: &str| is_task_name(name) && !keep(name);
        let Some(remote) = self.remote else {
            let names = storage::names_in(&tasks)?;
            return names
                .iter()
                .filter(|name| is_unwanted_task(name))
                .try_for_each(|name| self.discard(&tasks.join(name)));
        };
        let is_unwanted = |path: &PathBuf| {
            path.parent()
                .and_then(|task| task.strip_prefix(&tasks).ok()?.to_str())
                .is_some_and(is_unwanted_task)
        };
        let unwanted =
            remote.list(&tasks)?.into_iter().map(|object| object.path).filter(is_unwanted);
        // Receipts are removed first: a task without one is absent, so no reader sees a partial
        // task.
        let (receipts, files): (Vec<_>, Vec<_>) =
            unwanted.partition(|path| path.ends_with(RECEIPT));
        remote.remove(&receipts).and_then(|()| remote.remove(&files))
    }

    /// Moves a task away before deleting it, so that no reader sees a partial task.
    fn discard(&self, folder: &Path) -> Result<()> {
        let trash = tempfile::tempdir_in(self.scratch()).at(&self.scratch())?;
        fs::rename(folder, trash.path().join("task")).at(folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_owner_is_alone_and_members_share() {
        let root = tempfile::tempdir().unwrap();
        let open = |mode| Workspace::open(root.path(), false, mode, None);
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
