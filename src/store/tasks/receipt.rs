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

/// An object's name holds its checksum. If a task runs twice and its bytes differ, as they can on two
/// kinds of processor, either receipt then still names its own files.
pub fn location_of(task: &Path, name: &str, digest: FileDigest) -> PathBuf {
    task.join(if is_remote(task) { format!("{name}.{}", digest.checksum) } else { name.into() })
}

/// Needs no version of its own: the stage's version is part of the folder's name.
#[derive(Serialize, Deserialize)]
pub struct Receipt<S> {
    pub files: BTreeMap<String, FileDigest>,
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
                FileDigest::of(&entry.path())?,
            );
        }
        let receipt = Self { files, summary, seconds };
        write_durably(&folder.join(RECEIPT), &checksummed_json::to_bytes(&receipt)?)?;
        sync_folder(folder).map(|()| receipt)
    }

    pub fn read(task: &Path) -> Result<Option<Self>> {
        let path = task.join(RECEIPT);
        let parse = |bytes: Vec<u8>| match checksummed_json::is_intact(&bytes) {
            true => serde_json::from_slice(&bytes).or_invalid(&path),
            false => Err(Error::invalid(&path, "damaged: it does not match its checksum")),
        };
        storage::read_if_present(&path)?.map(parse).transpose()
    }

    /// If the task's files are as it left them. A damaged task is simply done again.
    pub fn read_if_intact(task: &Path) -> Result<Option<Self>> {
        let receipt = match Self::read(task) {
            Err(Error::Invalid { .. }) => None,
            read => read?,
        };
        // An object's content is checked as it is downloaded.
        if let Some(remote) = remote::of(task)? {
            let has_files = receipt.as_ref().is_some_and(|receipt| !receipt.files.is_empty());
            let objects = if has_files { remote.list(task)? } else { Vec::new() };
            let is_there = |(name, &digest): (&String, &FileDigest)| {
                objects.iter().any(|object| {
                    object.path == location_of(task, name, digest) && object.bytes == digest.bytes
                })
            };
            return Ok(receipt.filter(|receipt| receipt.files.iter().all(is_there)));
        }
        // A published file is a link to the task's, so anyone may have written to it.
        let policy = ChecksumPolicy::since_writing_of(&task.join(RECEIPT));
        let is_whole =
            |(name, digest): (&String, &FileDigest)| digest.check(&task.join(name), policy).is_ok();
        Ok(receipt.filter(|receipt| receipt.files.iter().all(is_whole)))
    }
}
