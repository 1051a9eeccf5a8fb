//! A committed task, through which later stages read its summary and fetch its files, and the stage
//! that it belongs to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::Serialize;

use super::receipt::{Receipt, location_of};
use crate::error::{Error, IoContext, Result};
use crate::store::index::{Shard, fetch_sections};
use crate::store::io::{Fingerprint, StoredFile, is_remote, remote};
use crate::util::threads::{IO_THREADS, lock, map_on_threads};

/// A kind of task. Both fields are hashed into the id of each of its tasks.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Stage {
    pub name: &'static str,
    /// Must be incremented whenever the stage's output changes for the same inputs.
    pub version: u32,
}

impl Stage {
    /// The name as it is spelled in flags and folder names.
    pub fn slug(&self) -> String {
        self.name.replace(' ', "-")
    }
}

/// A committed task with a summary of type `S`. It serialises as its id, so it can be one of
/// another task's inputs.
pub struct Task<S> {
    /// The hash of the task's stage and inputs.
    pub id: Fingerprint,
    pub summary: S,
    /// Whether an earlier run did the work.
    pub reused: bool,
    /// The folder or object prefix where the task was committed.
    location: PathBuf,
    /// The local folder in which the task's files can be opened. It differs from `location` only on
    /// object storage.
    folder: PathBuf,
    files: BTreeMap<String, StoredFile>,
}

impl<S> Task<S> {
    pub fn new(
        id: Fingerprint,
        receipt: Receipt<S>,
        reused: bool,
        location: PathBuf,
        folder: PathBuf,
    ) -> Self {
        let files = receipt.files.into_iter().map(|(name, digest)| {
            let copy = is_remote(&location).then(|| folder.join(&name));
            let mut file = StoredFile::new(location_of(&location, &name, digest), copy, digest);
            file.is_remakeable = true;
            // This run has just hashed the files that it wrote.
            if !reused {
                file.trust();
            }
            (name, file)
        });
        let files = files.collect();
        Self { id, summary: receipt.summary, reused, location, folder, files }
    }

    /// Where the task was committed, for use in messages.
    pub fn location(&self) -> &Path {
        &self.location
    }

    /// Looks up one of the task's files, without downloading it.
    pub fn file(&self, name: &str) -> Result<StoredFile> {
        let missing = || Error::invalid(&self.location.join(name), "missing");
        self.files.get(name).cloned().ok_or_else(missing)
    }

    /// Returns a local folder with all the task's files, downloaded or verified as needed.
    pub fn fetch(&self) -> Result<&Path> {
        self.fetch_only(&self.files.keys().map(String::as_str).collect::<Vec<_>>())
    }

    /// Like [`Self::fetch`], but for only the files `names`.
    pub fn fetch_only(&self, names: &[&str]) -> Result<&Path> {
        // Locks picked by task id keep threads that need the same task from all fetching it.
        static FETCH_LOCKS: [Mutex<()>; 256] = [const { Mutex::new(()) }; 256];
        let _guard = lock(&FETCH_LOCKS[usize::from(self.id.byte())]);
        for name in names {
            self.file(name)?.fetch()?;
        }
        Ok(&self.folder)
    }

    /// Returns a local folder in which the chunk count files `names` have at least the buckets of
    /// `shard`. If the files are not local, only those buckets are downloaded, to a new folder
    /// under `scratch`.
    pub fn fetch_shard(&self, names: &[&str], shard: Shard, scratch: &Path) -> Result<PathBuf> {
        let is_local = names.iter().all(|name| self.folder.join(name).exists());
        let Some(remote) = remote::storage_for(&self.location)?.filter(|_| !is_local) else {
            return self.fetch_only(names).map(Path::to_owned);
        };
        let folder = tempfile::tempdir_in(scratch).at(scratch)?.keep();
        for name in names {
            fetch_sections(
                remote,
                &self.file(name)?,
                &Vec::from_iter(shard.buckets()),
                &folder.join(name),
            )?;
        }
        Ok(folder)
    }
}

/// Calls `fetch` on each task: in parallel on object storage, and in sequence otherwise.
pub fn fetch_each<'a, S: Sync, P: Send>(
    tasks: &'a [Task<S>],
    fetch: impl Fn(&'a Task<S>) -> Result<P> + Sync,
) -> Result<Vec<P>> {
    match tasks.first().is_some_and(|task| is_remote(&task.location)) {
        true => map_on_threads(IO_THREADS, tasks, fetch),
        false => tasks.iter().map(fetch).collect(),
    }
}

impl<S> Serialize for Task<S> {
    fn serialize<Z: serde::Serializer>(&self, serializer: Z) -> Result<Z::Ok, Z::Error> {
        self.id.serialize(serializer)
    }
}
