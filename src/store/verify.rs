//! Reads every file of an output folder, and holds it against its checksum.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use super::files::Scrutiny;
use super::manifest::FILE;
use super::task::Receipt;
use super::workspace::{TASKS, WORK};
use super::{Manifest, sealed};
use crate::error::{At, Error, Result};
use crate::progress::{Progress, Unit};

#[derive(Serialize)]
pub struct Verified {
    pub files: usize,
    pub bytes: u64,
    /// Each names a file, and what is wrong with it.
    pub faults: Vec<String>,
}

/// The manifest, what it lists, and the finished tasks that are kept for the next run.
pub fn verify(root: &Path, progress: &dyn Progress) -> Result<Verified> {
    let (manifest, path, mut faults) =
        (Manifest::read_and_hold(root)?, root.join(FILE), Vec::new());
    if !sealed::is_intact(&fs::read(&path).at(&path)?) {
        faults.push(Error::invalid(&path, "damaged or edited: it does not match its checksum"));
    }
    let mut files: Vec<_> =
        manifest.entries().map(|entry| (root.join(&entry.path), entry.facts)).collect();
    let tasks = fs::read_dir(root.join(WORK).join(TASKS)).into_iter().flatten().flatten();
    for folder in tasks.map(|task| task.path()).filter(|path| path.is_dir()) {
        match Receipt::<serde_json::Value>::read(&folder) {
            Ok(receipt) => {
                files.extend(receipt.files.iter().map(|(name, &facts)| (folder.join(name), facts)))
            }
            Err(fault) => faults.push(fault),
        }
    }
    let bytes = files.iter().fold(0u64, |sum, (_, facts)| sum.saturating_add(facts.bytes));
    let meter = progress.stage("verify", bytes, Unit::Bytes);
    faults.par_extend(files.par_iter().filter_map(|(path, facts)| {
        let fault = facts.check(path, Scrutiny::All).err();
        meter.advance(facts.bytes);
        fault
    }));
    Ok(Verified {
        files: files.len(),
        bytes,
        faults: faults.iter().map(Error::to_string).collect(),
    })
}
