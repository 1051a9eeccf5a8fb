//! A committed task, and the receipt that vouches for its files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files::{FileFacts, Scrutiny, sync_folder, write_durably};
use super::{Fingerprint, sealed};
use crate::error::{At, Blame, Error, Result};

pub(super) const RECEIPT: &str = "task.json";

#[derive(Clone, Copy, Serialize)]
pub struct Stage {
    pub name: &'static str,
    /// Raised whenever the stage would write something else for the same inputs.
    pub version: u32,
}

/// It serialises as its id, so it can stand among another task's inputs.
pub struct Task<S> {
    pub id: Fingerprint,
    pub summary: S,
    /// Whether an earlier run did the work.
    pub reused: bool,
    pub(super) folder: PathBuf,
    pub(super) files: BTreeMap<String, FileFacts>,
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
pub(super) struct Receipt<S> {
    pub files: BTreeMap<String, FileFacts>,
    pub summary: S,
}

impl<S: Serialize + DeserializeOwned> Receipt<S> {
    /// Flushes all that `folder` holds to the disk, and adds the receipt.
    pub fn write(folder: &Path, summary: S) -> Result<Self> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(folder).at(folder)? {
            let entry = entry.at(folder)?;
            files.insert(
                entry.file_name().to_string_lossy().into_owned(),
                FileFacts::of(&entry.path())?,
            );
        }
        let receipt = Self { files, summary };
        write_durably(&folder.join(RECEIPT), &sealed::seal(&receipt)?)?;
        sync_folder(folder).map(|()| receipt)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(RECEIPT);
        match fs::read(&path).at(&path)? {
            bytes if sealed::is_intact(&bytes) => serde_json::from_slice(&bytes).blame(&path),
            _ => Err(Error::invalid(&path, "damaged: it does not match its checksum")),
        }
    }

    /// If the task's files are as it left them. A damaged task is simply done again.
    pub fn read_if_whole(folder: &Path) -> Option<Self> {
        // A published file is a link to the task's, so anyone may have written to it.
        let scrutiny = Scrutiny::since_writing_of(&folder.join(RECEIPT));
        let is_whole = |receipt: &Self| {
            receipt
                .files
                .iter()
                .all(|(name, facts)| facts.check(&folder.join(name), scrutiny).is_ok())
        };
        Self::read(folder).ok().filter(is_whole)
    }
}
