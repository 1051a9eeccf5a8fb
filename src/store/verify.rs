//! Reads every file of an output folder, and holds it against its checksum.

use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use super::files::{FileFacts, Scrutiny};
use super::manifest::FILE;
use super::remote::is_remote;
use super::task::{RECEIPT, Receipt, home_of};
use super::workspace::tasks_of;
use super::{Manifest, Scratch, StoredFile, place, sealed};
use crate::error::{Error, Result};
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
    if !sealed::is_intact(&place::read_if_present(&path)?.unwrap_or_default()) {
        faults.push(Error::invalid(&path, "damaged or edited: it does not match its checksum"));
    }
    let mut files: Vec<_> =
        manifest.entries().map(|entry| (root.join(&entry.path), entry.facts)).collect();
    let tasks = tasks_of(root);
    for task in place::names_in(&tasks)?.iter().map(|name| tasks.join(name)) {
        match Receipt::<serde_json::Value>::read(&task) {
            Ok(Some(receipt)) => files.extend(
                receipt.files.iter().map(|(name, &facts)| (home_of(&task, name, facts), facts)),
            ),
            Ok(None) if task.is_dir() => {
                faults.push(Error::invalid(&task.join(RECEIPT), "missing"))
            }
            // An upload that was cut short.
            Ok(None) => {}
            Err(fault) => faults.push(fault),
        }
    }
    let bytes = files.iter().fold(0u64, |sum, (_, facts)| sum.saturating_add(facts.bytes));
    let meter = progress.stage("verify", bytes, Unit::Bytes);
    faults.par_extend(files.par_iter().filter_map(|(path, facts)| {
        let fault = check(path, *facts).err();
        meter.advance(facts.bytes);
        fault
    }));
    Ok(Verified {
        files: files.len(),
        bytes,
        faults: faults.iter().map(Error::to_string).collect(),
    })
}

fn check(path: &Path, facts: FileFacts) -> Result<()> {
    if !is_remote(path) {
        return facts.check(path, Scrutiny::All);
    }
    let scratch = Scratch::on_this_machine(None)?;
    StoredFile { home: path.into(), copy: None, facts }.copy_to(&scratch.path().join("copy"))
}
