//! Implements `lexsub verify`: reads every file of an output folder and compares it with its
//! recorded checksum.

use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use super::manifest::{MANIFEST_FILE, Manifest};
use super::strays::stray_files;
use crate::error::{Error, Result};
use crate::store::io::{
    ChecksumPolicy, FileDigest, Scratch, StoredFile, checksummed_json, is_remote, storage,
};
use crate::store::tasks::{RECEIPT, Receipt, location_of, tasks_folder};
use crate::util::progress::{Progress, Unit};

/// The number and total size of the files that were checked, and the damage that was found.
#[derive(Serialize)]
pub struct Verified {
    pub files: usize,
    pub bytes: u64,
    /// A message for each damaged, missing or stray file.
    pub faults: Vec<String>,
}

/// Checks the manifest, the files that it lists, and the tasks that are kept for the next run.
pub fn verify(root: &Path, progress: &dyn Progress) -> Result<Verified> {
    let manifest = Manifest::read_with_lock(root)?;
    let path = root.join(MANIFEST_FILE);
    let mut faults = Vec::new();
    if !checksummed_json::is_intact(&storage::read_if_present(&path)?.unwrap_or_default()) {
        faults.push(Error::invalid(&path, "damaged or edited: it does not match its checksum"));
    }
    faults.extend(stray_files(root, &manifest)?.iter().map(|stray| {
        Error::invalid(&stray.path, "not in the manifest, but a glob over its folder would read it")
    }));
    let mut files: Vec<_> =
        manifest.entries().map(|entry| (root.join(&entry.path), entry.digest)).collect();
    let tasks = tasks_folder(root);
    for task in storage::names_in(&tasks)?.iter().map(|name| tasks.join(name)) {
        match Receipt::<serde_json::Value>::read(&task) {
            Ok(Some(receipt)) => files.extend(
                receipt
                    .files
                    .iter()
                    .map(|(name, &digest)| (location_of(&task, name, digest), digest)),
            ),
            Ok(None) if task.is_dir() => {
                faults.push(Error::invalid(&task.join(RECEIPT), "missing"))
            }
            // On object storage, files without a receipt are an interrupted upload, not damage.
            Ok(None) => {}
            Err(fault) => faults.push(fault),
        }
    }
    let bytes = files.iter().fold(0u64, |sum, (_, digest)| sum.saturating_add(digest.bytes));
    let meter = progress.stage("verify", bytes, Unit::Bytes);
    faults.par_extend(files.par_iter().filter_map(|(path, digest)| {
        let fault = check(path, *digest).err();
        meter.advance(digest.bytes);
        fault
    }));
    Ok(Verified {
        files: files.len(),
        bytes,
        faults: faults.iter().map(Error::to_string).collect(),
    })
}

/// Checksums one file. An object is downloaded to a scratch folder for that.
fn check(path: &Path, digest: FileDigest) -> Result<()> {
    if !is_remote(path) {
        return digest.check(path, ChecksumPolicy::All);
    }
    let scratch = Scratch::on_this_machine(None)?;
    StoredFile::new(path.into(), None, digest).copy_to(&scratch.path().join("copy"))
}
