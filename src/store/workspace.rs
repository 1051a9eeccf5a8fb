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

use super::interrupt::hold_off_stop;
use super::publication::settle;
use super::remote::{self, Lease, Remote, is_remote};
use super::task::{RECEIPT, Receipt, home_of};
use super::tasks::Ledger;
use super::{Fingerprint, Manifest, Scratch, StageFacts, place};
use crate::error::{At, Error, Result};
use crate::threads::lock;

pub(super) const WORK: &str = "_work";
pub(super) const LOCK: &str = "lexsub.lock";

/// What a process is to an output folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Tenure {
    /// It alone may publish. It clears what a killed process left half-done.
    Owner,
    /// One of a job array. It gives way to an owner, and in a file system also keeps one out.
    Member,
    /// It adds tasks for the owner.
    Executor,
    /// It changes nothing.
    Onlooker,
}

pub struct Workspace {
    root: PathBuf,
    pub(super) remote: Option<&'static dyn Remote>,
    pub(super) ledger: Mutex<Ledger>,
    /// It must go before the lock does.
    scratch: Option<Scratch>,
    pub(super) lease: Option<Lease>,
    _lock: Option<File>,
}

/// Objects have other names than files, so a copy of them in a file system must not pass for tasks.
pub(super) fn tasks_of(root: &Path) -> PathBuf {
    root.join(WORK).join(if is_remote(root) { "objects" } else { "tasks" })
}

fn shared_scratch(root: &Path) -> PathBuf {
    root.join(WORK).join("scratch")
}

impl Workspace {
    /// On object storage, files are written and read in a folder under `temp_dir`.
    pub fn open(root: &Path, tenure: Tenure, temp_dir: Option<&Path>) -> Result<Self> {
        // What is someone else's is refused before any work is spent.
        Manifest::read_if_present(root)?;
        let (work, remote) = (root.join(WORK), remote::of(root)?);
        let lock_path = work.join(LOCK);
        // A member that starts at the same moment makes the lock first.
        let is_ours = || place::exists(&lock_path);
        if !is_ours()? && !place::names_in(&work)?.is_empty() && !is_ours()? {
            return Err(Error::invalid(&work, "not made by lexsub; choose another folder"));
        }
        let busy = || Error::invalid(root, "another lexsub is writing to this folder");
        let (mut lease, mut lock) = (None, None);
        match (tenure, remote) {
            (Tenure::Owner, Some(remote)) => {
                lease = Some(Lease::take(remote, &lock_path)?.ok_or_else(busy)?)
            }
            (Tenure::Member, Some(remote)) if !is_ours()? => {
                _ = remote.swap(&lock_path, Vec::new(), None)?
            }
            (Tenure::Member, Some(remote)) if Lease::is_held(remote, &lock_path)? => {
                return Err(busy());
            }
            (Tenure::Owner | Tenure::Member, None) => {
                fs::create_dir_all(&work).at(root)?;
                let file = File::options()
                    .read(true)
                    .append(true)
                    .create(true)
                    .open(&lock_path)
                    .at(&lock_path)?;
                match if tenure == Tenure::Owner { file.try_lock() } else { file.try_lock_shared() }
                {
                    Ok(()) => lock = Some(file),
                    Err(TryLockError::WouldBlock) => return Err(busy()),
                    Err(TryLockError::Error(cause)) => return Err(cause).at(&lock_path),
                }
                fs::create_dir_all(tasks_of(root)).at(&work)?;
            }
            _ => {}
        }
        let scratch = match tenure {
            Tenure::Onlooker if remote.is_none() => None,
            _ if remote.is_some() => Some(Scratch::on_this_machine(temp_dir)?),
            Tenure::Owner => Some(Scratch::at(shared_scratch(root))?),
            _ => Some(Scratch::inside(&shared_scratch(root))?),
        };
        if tenure == Tenure::Owner {
            settle(root)?;
        }
        Ok(Self {
            root: root.into(),
            remote,
            ledger: Mutex::default(),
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

    pub(super) fn home_of(&self, task: &str) -> PathBuf {
        tasks_of(&self.root).join(task)
    }

    pub(super) fn folder_of(&self, task: &str) -> PathBuf {
        if self.remote.is_some() { self.scratch().join(task) } else { self.home_of(task) }
    }

    pub(super) fn commit<S: Serialize + DeserializeOwned>(
        &self,
        task: &str,
        body: impl FnOnce(&Path) -> Result<S>,
    ) -> Result<Receipt<S>> {
        let (start, home, folder) = (Instant::now(), self.home_of(task), self.folder_of(task));
        // The name shows an onlooker what is under way.
        let scratch = tempfile::TempDir::with_prefix_in(format!("{task}-"), self.scratch())
            .at(&self.scratch())?;
        // A temporary folder is private to its owner; the one that we commit must not be.
        let draft = scratch.path().join("task");
        fs::create_dir(&draft).at(&draft)?;
        let receipt = Receipt::write(&draft, body(&draft)?, start.elapsed().as_secs_f64())?;
        // Losing a race to the same task is as good as winning it.
        let winner = || Receipt::read_if_whole(&home);
        if let Some(remote) = self.remote {
            for (name, &facts) in &receipt.files {
                remote.upload(&draft.join(name), &home_of(&home, name, facts))?;
            }
            if let Some(receipt) = winner()? {
                return Ok(receipt);
            }
            remote.upload(&draft.join(RECEIPT), &home.join(RECEIPT))?;
        }
        let _stop = hold_off_stop();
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

    pub(super) fn used(&self) -> BTreeSet<String> {
        lock(&self.ledger).used.clone()
    }

    /// By stage, in the order in which they came.
    pub fn statistics(&self) -> IndexMap<String, StageFacts> {
        lock(&self.ledger).stages.clone()
    }

    pub(super) fn remove_tasks_except(&self, keep: impl Fn(&str) -> bool) -> Result<()> {
        let tasks = tasks_of(&self.root);
        let goes = |name: &str| {
            name.rsplit('-').next().is_some_and(Fingerprint::is_spelled_by) && !keep(name)
        };
        let Some(remote) = self.remote else {
            let names = place::names_in(&tasks)?;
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
        let open = |tenure| Workspace::open(root.path(), tenure, None);
        for (first, second) in [
            (Tenure::Owner, Tenure::Owner),
            (Tenure::Owner, Tenure::Member),
            (Tenure::Member, Tenure::Owner),
        ] {
            let _first = open(first).unwrap();
            let error = open(second).err().unwrap();
            assert!(error.to_string().ends_with("another lexsub is writing to this folder"));
        }
        assert!([open(Tenure::Member), open(Tenure::Member)].iter().all(Result::is_ok));
    }
}
