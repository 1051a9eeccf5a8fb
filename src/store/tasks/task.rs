//! A committed task, and the receipt that vouches for its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::Serialize;

use super::receipt::location_of;
use crate::error::{Error, IoContext, Result};
use crate::store::index::{Shard, fetch_sections};
use crate::store::io::{FileDigest, Fingerprint, StoredFile, is_remote, remote};
use crate::util::threads::{IO_THREADS, lock, map_on_threads};

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Stage {
    pub name: &'static str,
    /// Raised whenever the stage would write something else for the same inputs.
    pub version: u32,
}

impl Stage {
    /// As it is spelled in flags and in the names of folders.
    pub fn slug(&self) -> String {
        self.name.replace(' ', "-")
    }
}

/// It serialises as its id, so it can stand among another task's inputs.
pub struct Task<S> {
    pub id: Fingerprint,
    pub summary: S,
    /// Whether an earlier run did the work.
    pub reused: bool,
    /// Where it was committed.
    pub location: PathBuf,
    /// Where its files can be opened. It differs from `location` on object storage.
    pub folder: PathBuf,
    pub files: BTreeMap<String, FileDigest>,
}

impl<S> Task<S> {
    /// For messages.
    pub fn location(&self) -> &Path {
        &self.location
    }

    pub fn file(&self, name: &str) -> Result<StoredFile> {
        let missing = || Error::invalid(&self.location.join(name), "missing");
        let digest = *self.files.get(name).ok_or_else(missing)?;
        let copy = is_remote(&self.location).then(|| self.folder.join(name));
        Ok(StoredFile { location: location_of(&self.location, name, digest), copy, digest })
    }

    /// A local folder with all its files.
    pub fn fetch(&self) -> Result<&Path> {
        self.fetch_only(&self.files.keys().map(String::as_str).collect::<Vec<_>>())
    }

    /// A local folder with at least the files `names`.
    pub fn fetch_only(&self, names: &[&str]) -> Result<&Path> {
        // So that threads that need the same task do not all download it.
        static TURNS: [Mutex<()>; 256] = [const { Mutex::new(()) }; 256];
        if is_remote(&self.location) {
            let _turn = lock(&TURNS[usize::from(self.id.byte())]);
            names.iter().try_for_each(|name| self.file(name)?.fetch().map(drop))?;
        }
        Ok(&self.folder)
    }

    /// A local folder in which the tallies `names` have at least the buckets of `shard`. If they are
    /// not at hand, only those are downloaded, to a folder under `scratch`.
    pub fn fetch_shard(&self, names: &[&str], shard: Shard, scratch: &Path) -> Result<PathBuf> {
        let is_local = names.iter().all(|name| self.folder.join(name).exists());
        let Some(remote) = remote::of(&self.location)?.filter(|_| !is_local) else {
            return Ok(self.folder.clone());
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

/// Fetches several tasks side by side.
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
