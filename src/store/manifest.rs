//! `DIR/manifest.json`: the atomic view of an output folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files::{FileFacts, Scrutiny};
use super::workspace::{LOCK, WORK};
use super::{Fingerprint, StageFacts, check_version};
use crate::error::{At, Blame, Error, Result};

pub(super) const FILE: &str = "manifest.json";
pub(super) const KIND: &str = "lexsub output";
pub(super) const VERSION: u32 = 1;

/// Files by the folder that holds them.
pub(super) type Folders = BTreeMap<String, Vec<Entry>>;

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    pub(super) format: String,
    pub(super) version: u32,
    pub(super) written_by: String,
    /// What filled the folder: `ngrams`, `thesaurus`, `substitution`.
    pub(super) parts: BTreeMap<String, Part>,
    /// Of the command that wrote last, by stage.
    #[serde(default)]
    pub(super) statistics: IndexMap<String, StageFacts>,
    pub(super) tables: Folders,
    pub(super) indexes: Folders,
    #[serde(skip)]
    root: PathBuf,
    #[serde(skip)]
    _hold: Option<fs::File>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Part {
    pub details: serde_json::Value,
    /// The folders under `_work/tasks` that the next run may reuse.
    pub tasks: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub path: String,
    #[serde(flatten)]
    pub facts: FileFacts,
}

/// Marks a folder that an export filled.
pub const EXPORT_MARKER: &str = ".lexsub-export";

/// Whether lexsub made this file or folder, so that it is no part of a corpus around it.
pub fn is_own_output(path: &Path) -> bool {
    let is_output = |root: Option<&Path>| {
        root.is_some_and(|root| root.join(WORK).join(LOCK).exists() || Manifest::read(root).is_ok())
    };
    path.join(EXPORT_MARKER).exists()
        || path.ends_with(FILE) && is_output(path.parent())
        || path.ancestors().any(|folder| folder.ends_with(WORK) && is_output(folder.parent()))
        || has_published_name(path) && is_output(path.ancestors().nth(2))
}

fn has_published_name(path: &Path) -> bool {
    path.file_stem().and_then(|stem| stem.to_str()).is_some_and(Fingerprint::is_spelled_by)
}

impl Manifest {
    pub fn read(root: &Path) -> Result<Self> {
        fs::metadata(root).at(root)?;
        Self::read_if_present(root)?.ok_or_else(|| {
            Error::invalid(root, "no manifest.json: no lexsub command has finished here")
        })
    }

    pub fn read_if_present(root: &Path) -> Result<Option<Self>> {
        let path = root.join(FILE);
        if !path.exists() {
            return Ok(None);
        }
        let json: serde_json::Value =
            serde_json::from_slice(&fs::read(&path).at(&path)?).map_err(|cause| {
                Error::invalid(
                    &path,
                    format!("{cause}; if it is lexsub's, delete it and run the job again"),
                )
            })?;
        let Some(version) = json["version"].as_u64().filter(|_| json["format"] == KIND) else {
            return Err(Error::invalid(&path, "not written by lexsub; choose another folder"));
        };
        check_version(&path, "manifest", version.try_into().unwrap_or(u32::MAX), VERSION)?;
        let manifest: Self = serde_json::from_value(json).blame(&path)?;
        for (folder, entries) in manifest.tables.iter().chain(&manifest.indexes) {
            if !stays_inside(folder) || !entries.iter().all(|entry| stays_inside(&entry.path)) {
                return Err(Error::invalid(
                    &path,
                    format!("{folder:?} lists a file outside the folder"),
                ));
            }
        }
        Ok(Some(Self { root: root.to_owned(), ..manifest }))
    }

    /// Like [`Self::read`], for a reader that opens its files as it goes. A run waits for it to be
    /// dropped before it removes any of them.
    pub fn read_and_hold(root: &Path) -> Result<Self> {
        let hold = fs::File::open(root).ok().filter(|folder| folder.lock_shared().is_ok());
        Ok(Self { _hold: hold, ..Self::read(root)? })
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.tables.values().chain(self.indexes.values()).flatten()
    }

    fn checked_paths(&self, entries: &[Entry], scrutiny: Scrutiny) -> Result<Vec<PathBuf>> {
        let checked = |entry: &Entry| {
            let path = self.root.join(&entry.path);
            entry.facts.check(&path, scrutiny).map(|()| path)
        };
        entries.iter().map(checked).collect()
    }

    /// What the command that wrote `part` said about it.
    pub fn details<T: DeserializeOwned>(&self, part: &str) -> Result<Option<T>> {
        let details = self.parts.get(part).map(|part| T::deserialize(&part.details));
        details.transpose().blame(&self.root.join(FILE))
    }

    #[cfg(feature = "sql")]
    pub fn tables(&self) -> Result<Vec<(&str, Vec<PathBuf>)>> {
        let tables = self.tables.iter();
        tables
            .map(|(name, entries)| {
                Ok((name.as_str(), self.checked_paths(entries, Scrutiny::None)?))
            })
            .collect()
    }

    /// A table's files in the order in which they were published, each with its checksum.
    pub fn table(&self, name: &str) -> Vec<(PathBuf, Fingerprint)> {
        let entries = self.tables.get(name).into_iter().flatten();
        entries.map(|entry| (self.root.join(&entry.path), entry.facts.checksum)).collect()
    }

    /// An index's files in the order in which they were published, and a hash of their content.
    pub fn index(&self, name: &str) -> Result<Option<(Vec<PathBuf>, Fingerprint)>> {
        let Some(entries) = self.indexes.get(name) else { return Ok(None) };
        // Unlike Parquet, an index is trusted as it is mapped.
        let scrutiny = Scrutiny::since_writing_of(&self.root.join(FILE));
        Ok(Some((self.checked_paths(entries, scrutiny)?, content_hash(entries)?)))
    }
}

pub(super) fn content_hash(entries: &[Entry]) -> Result<Fingerprint> {
    Fingerprint::of_value(&entries.iter().map(|entry| entry.facts.checksum).collect::<Vec<_>>())
}

pub(super) fn stays_inside(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}
