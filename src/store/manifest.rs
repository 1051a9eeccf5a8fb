//! `DIR/manifest.json`: the atomic view of an output folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files::{FileFacts, Scrutiny, StoredFile};
use super::remote::is_remote;
use super::workspace::{LOCK, WORK};
use super::{Fingerprint, IndexFiles, StageFacts, check_version, place};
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
    pub written_by: String,
    /// What filled the folder: `ngrams`, `thesaurus`, `substitution`.
    pub(super) parts: BTreeMap<String, Part>,
    /// Of the command that wrote last, by stage.
    #[serde(default)]
    pub statistics: IndexMap<String, StageFacts>,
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

/// Where a report goes by default.
pub const REPORT: &str = "report.html";
/// Marks a folder that an export filled.
pub const EXPORT_MARKER: &str = ".lexsub-export";

/// Whether lexsub made this file or folder, so that it is no part of a corpus around it.
pub fn is_own_output(path: &Path) -> bool {
    let is_output =
        |root: &Path| root.join(WORK).join(LOCK).exists() || Manifest::read(root).is_ok();
    path.join(EXPORT_MARKER).exists() || belongs_to_output(path, is_output)
}

/// Like [`is_own_output`], for one of the objects `all`.
pub fn is_among_own_output(path: &Path, all: &BTreeSet<&Path>) -> bool {
    belongs_to_output(path, |root| all.contains(root.join(WORK).join(LOCK).as_path()))
}

fn belongs_to_output(path: &Path, is_output: impl Fn(&Path) -> bool) -> bool {
    let is_output = |root: Option<&Path>| root.is_some_and(&is_output);
    (path.ends_with(FILE) || path.ends_with(REPORT)) && is_output(path.parent())
        || path.ancestors().any(|folder| folder.ends_with(WORK) && is_output(folder.parent()))
        || has_published_name(path) && is_output(path.ancestors().nth(2))
}

fn has_published_name(path: &Path) -> bool {
    path.file_stem().and_then(|stem| stem.to_str()).is_some_and(Fingerprint::is_spelled_by)
}

impl Manifest {
    pub fn read(root: &Path) -> Result<Self> {
        if !is_remote(root) {
            fs::metadata(root).at(root)?;
        }
        Self::read_if_present(root)?.ok_or_else(|| {
            Error::invalid(root, "no manifest.json: no lexsub command has finished here")
        })
    }

    pub fn read_if_present(root: &Path) -> Result<Option<Self>> {
        let path = root.join(FILE);
        let Some(bytes) = place::read_if_present(&path)? else { return Ok(None) };
        let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(|cause| {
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

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Objects are not looked at: they are checked when they are downloaded.
    fn checked(&self, entries: &[Entry], scrutiny: Scrutiny) -> Result<Vec<StoredFile>> {
        let checked = |&Entry { ref path, facts }: &Entry| {
            let home = self.root.join(path);
            if !is_remote(&home) {
                facts.check(&home, scrutiny)?;
            }
            Ok(StoredFile { home, copy: None, facts })
        };
        entries.iter().map(checked).collect()
    }

    /// What the command that wrote `part` said about it.
    pub fn details<T: DeserializeOwned>(&self, part: &str) -> Result<Option<T>> {
        let details = self.parts.get(part).map(|part| T::deserialize(&part.details));
        details.transpose().blame(&self.root.join(FILE))
    }

    #[cfg(feature = "sql")]
    pub fn table_names(&self) -> impl Iterator<Item = &str> {
        self.tables.keys().map(String::as_str)
    }

    #[cfg(feature = "sql")]
    pub fn has_index(&self, name: &str) -> bool {
        self.indexes.contains_key(name)
    }

    /// A table's files in the order in which they were published.
    pub fn table(&self, name: &str) -> Result<Vec<StoredFile>> {
        self.checked(self.tables.get(name).map_or(&[], Vec::as_slice), Scrutiny::None)
    }

    pub fn index(&self, name: &str) -> Result<Option<IndexFiles>> {
        let Some(entries) = self.indexes.get(name) else { return Ok(None) };
        // Unlike Parquet, an index is trusted as it is mapped.
        let scrutiny = Scrutiny::since_writing_of(&self.root.join(FILE));
        IndexFiles::new(self.root.join(name), self.checked(entries, scrutiny)?).map(Some)
    }
}

pub(super) fn stays_inside(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}
