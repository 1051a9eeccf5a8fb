//! A task's receipt, `task.json`: the sizes and checksums of its files, and its summary.
//! A task counts as done only if its receipt and all the files that it lists are intact.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, ParseContext, Result};
use crate::store::io::{
    ChecksumPolicy, FileDigest, checksummed_json, is_remote, remote, storage, sync_folder,
    write_durably,
};

pub const RECEIPT: &str = "task.json";

/// The path of one of a task's files.
///
/// On object storage the name includes the checksum. If a task runs twice and writes different
/// bytes, as it can on two kinds of processor, each receipt then still refers to its own files.
pub fn location_of(task: &Path, name: &str, digest: FileDigest) -> PathBuf {
    task.join(if is_remote(task) { format!("{name}.{}", digest.checksum) } else { name.into() })
}

/// The content of `task.json`. It needs no format version, because the stage's version is hashed
/// into the name of the task's folder.
#[derive(Serialize, Deserialize)]
pub struct Receipt<S> {
    pub files: BTreeMap<String, FileDigest>,
    /// The value that the task returned.
    pub summary: S,
    /// How long the task ran.
    #[serde(default)]
    pub seconds: f64,
}

impl<S: Serialize + DeserializeOwned> Receipt<S> {
    /// Syncs and checksums every file in `folder`, and then writes the receipt there.
    pub fn write(folder: &Path, summary: S, seconds: f64) -> Result<Self> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(folder).at(folder)? {
            let entry = entry.at(folder)?;
            files.insert(
                entry.file_name().to_string_lossy().into_owned(),
                FileDigest::of(&entry.path())?,
            );
        }
        let receipt = Self { files, summary, seconds };
        write_durably(&folder.join(RECEIPT), &checksummed_json::to_bytes(&receipt)?)?;
        sync_folder(folder).map(|()| receipt)
    }

    /// Reads the receipt in the folder `task`, if there is one, without checking the files that it
    /// lists.
    pub fn read(task: &Path) -> Result<Option<Self>> {
        let path = task.join(RECEIPT);
        let parse = |bytes: Vec<u8>| match checksummed_json::is_intact(&bytes) {
            true => serde_json::from_slice(&bytes).or_invalid(&path),
            false => Err(Error::invalid(&path, "damaged: it does not match its checksum")),
        };
        storage::read_if_present(&path)?.map(parse).transpose()
    }

    /// Reads the receipt, and checks the files that it lists. A missing or damaged task gives
    /// `None`, so that it is run again.
    pub fn read_if_intact(task: &Path) -> Result<Option<Self>> {
        let receipt = match Self::read(task) {
            Err(Error::Invalid { .. }) => None,
            read => read?,
        };
        // Only the sizes of objects are checked here. Their content is checked on download.
        if let Some(remote) = remote::storage_for(task)? {
            let has_files = receipt.as_ref().is_some_and(|receipt| !receipt.files.is_empty());
            let objects = if has_files { remote.list(task)? } else { Vec::new() };
            let is_present = |(name, &digest): (&String, &FileDigest)| {
                objects.iter().any(|object| {
                    object.path == location_of(task, name, digest) && object.bytes == digest.bytes
                })
            };
            return Ok(receipt.filter(|receipt| receipt.files.iter().all(is_present)));
        }
        // A published file is a hard link to the task's file, so a user may have modified it.
        let policy = ChecksumPolicy::since_writing_of(&task.join(RECEIPT));
        let is_intact =
            |(name, digest): (&String, &FileDigest)| digest.check(&task.join(name), policy).is_ok();
        Ok(receipt.filter(|receipt| receipt.files.iter().all(is_intact)))
    }
}
