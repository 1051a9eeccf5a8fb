//! A committed task, and the receipt that vouches for its files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::container::fetch_sections;
use super::files::{FileFacts, Scrutiny, StoredFile, sync_folder, write_durably};
use super::remote::{self, is_remote};
use super::{Fingerprint, Shard, place, sealed};
use crate::error::{At, Blame, Error, Result};
use crate::threads::{WAITING_THREADS, lock, map_on_threads};

pub(super) const RECEIPT: &str = "task.json";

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
    pub(super) home: PathBuf,
    /// Where its files can be opened. It differs from `home` on object storage.
    pub(super) folder: PathBuf,
    pub(super) files: BTreeMap<String, FileFacts>,
}

impl<S> Task<S> {
    /// For messages.
    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn file(&self, name: &str) -> Result<StoredFile> {
        let missing = || Error::invalid(&self.home.join(name), "missing");
        let facts = *self.files.get(name).ok_or_else(missing)?;
        let copy = is_remote(&self.home).then(|| self.folder.join(name));
        Ok(StoredFile { home: home_of(&self.home, name, facts), copy, facts })
    }

    /// A local folder with all its files.
    pub fn fetch(&self) -> Result<&Path> {
        self.fetch_only(&self.files.keys().map(String::as_str).collect::<Vec<_>>())
    }

    /// A local folder with at least the files `names`.
    pub fn fetch_only(&self, names: &[&str]) -> Result<&Path> {
        // So that threads that need the same task do not all download it.
        static TURNS: [Mutex<()>; 256] = [const { Mutex::new(()) }; 256];
        if is_remote(&self.home) {
            let _turn = lock(&TURNS[usize::from(self.id.byte())]);
            names.iter().try_for_each(|name| self.file(name)?.fetch().map(drop))?;
        }
        Ok(&self.folder)
    }

    /// A local folder in which the tallies `names` have at least the buckets of `shard`. If they are
    /// not at hand, only those are downloaded, to a folder under `scratch`.
    pub fn fetch_shard(&self, names: &[&str], shard: Shard, scratch: &Path) -> Result<PathBuf> {
        let is_at_hand = names.iter().all(|name| self.folder.join(name).exists());
        let Some(remote) = remote::of(&self.home)?.filter(|_| !is_at_hand) else {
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
    match tasks.first().is_some_and(|task| is_remote(&task.home)) {
        true => map_on_threads(WAITING_THREADS, tasks, fetch),
        false => tasks.iter().map(fetch).collect(),
    }
}

/// An object's name holds its checksum. If a task runs twice and its bytes differ, as they can on two
/// kinds of processor, either receipt then still names its own files.
pub(super) fn home_of(task: &Path, name: &str, facts: FileFacts) -> PathBuf {
    task.join(if is_remote(task) { format!("{name}.{}", facts.checksum) } else { name.into() })
}

impl<S> Serialize for Task<S> {
    fn serialize<Z: serde::Serializer>(&self, serializer: Z) -> Result<Z::Ok, Z::Error> {
        self.id.serialize(serializer)
    }
}

/// Needs no version of its own: the stage's version is part of the folder's name.
#[derive(Serialize, Deserialize)]
pub(super) struct Receipt<S> {
    pub files: BTreeMap<String, FileFacts>,
    pub summary: S,
    /// What the task took.
    #[serde(default)]
    pub seconds: f64,
}

impl<S: Serialize + DeserializeOwned> Receipt<S> {
    /// Flushes all that `folder` holds to the disk, and adds the receipt.
    pub fn write(folder: &Path, summary: S, seconds: f64) -> Result<Self> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(folder).at(folder)? {
            let entry = entry.at(folder)?;
            files.insert(
                entry.file_name().to_string_lossy().into_owned(),
                FileFacts::of(&entry.path())?,
            );
        }
        let receipt = Self { files, summary, seconds };
        write_durably(&folder.join(RECEIPT), &sealed::seal(&receipt)?)?;
        sync_folder(folder).map(|()| receipt)
    }

    pub fn read(task: &Path) -> Result<Option<Self>> {
        let path = task.join(RECEIPT);
        let parse = |bytes: Vec<u8>| match sealed::is_intact(&bytes) {
            true => serde_json::from_slice(&bytes).blame(&path),
            false => Err(Error::invalid(&path, "damaged: it does not match its checksum")),
        };
        place::read_if_present(&path)?.map(parse).transpose()
    }

    /// If the task's files are as it left them. A damaged task is simply done again.
    pub fn read_if_whole(task: &Path) -> Result<Option<Self>> {
        let receipt = match Self::read(task) {
            Err(Error::Invalid { .. }) => None,
            read => read?,
        };
        // An object's content is checked as it is downloaded.
        if let Some(remote) = remote::of(task)? {
            let has_files = receipt.as_ref().is_some_and(|receipt| !receipt.files.is_empty());
            let objects = if has_files { remote.list(task)? } else { Vec::new() };
            let is_there = |(name, &facts): (&String, &FileFacts)| {
                objects.iter().any(|object| {
                    object.path == home_of(task, name, facts) && object.bytes == facts.bytes
                })
            };
            return Ok(receipt.filter(|receipt| receipt.files.iter().all(is_there)));
        }
        // A published file is a link to the task's, so anyone may have written to it.
        let scrutiny = Scrutiny::since_writing_of(&task.join(RECEIPT));
        let is_whole =
            |(name, facts): (&String, &FileFacts)| facts.check(&task.join(name), scrutiny).is_ok();
        Ok(receipt.filter(|receipt| receipt.files.iter().all(is_whole)))
    }
}
