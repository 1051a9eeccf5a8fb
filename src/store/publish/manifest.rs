//! `DIR/manifest.json`: the atomic view of an output folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, ParseContext, Result};
use crate::store::index::IndexFiles;
use crate::store::io::{
    ChecksumPolicy, FileDigest, Fingerprint, StoredFile, check_version, is_remote, storage,
};
use crate::store::tasks::{LOCK, StageStatistics, WORK};

pub const FILE: &str = "manifest.json";
pub const KIND: &str = "lexsub output";
pub const VERSION: u32 = 1;

/// Files by the folder that holds them.
pub type Folders = BTreeMap<String, Vec<ManifestEntry>>;

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    pub format: String,
    pub version: u32,
    pub written_by: String,
    /// What filled the folder: `ngrams`, `thesaurus`, `substitution`.
    pub parts: BTreeMap<String, ManifestPart>,
    /// Of the command that wrote last, by stage.
    #[serde(default)]
    pub statistics: IndexMap<String, StageStatistics>,
    pub tables: Folders,
    pub indexes: Folders,
    #[serde(skip)]
    root: PathBuf,
    #[serde(skip)]
    _hold: Option<fs::File>,
}

#[derive(Serialize, Deserialize)]
pub struct ManifestPart {
    pub details: serde_json::Value,
    /// The folders under `_work/tasks` that the next run may reuse.
    pub tasks: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ManifestEntry {
    pub path: String,
    #[serde(flatten)]
    pub digest: FileDigest,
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
        let Some(bytes) = storage::read_if_present(&path)? else { return Ok(None) };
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
        let manifest: Self = serde_json::from_value(json).or_invalid(&path)?;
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
    pub fn read_with_lock(root: &Path) -> Result<Self> {
        let hold = fs::File::open(root).ok().filter(|folder| folder.lock_shared().is_ok());
        Ok(Self { _hold: hold, ..Self::read(root)? })
    }

    pub fn entries(&self) -> impl Iterator<Item = &ManifestEntry> {
        self.tables.values().chain(self.indexes.values()).flatten()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Objects are not looked at: they are checked when they are downloaded.
    fn checked(
        &self,
        entries: &[ManifestEntry],
        policy: ChecksumPolicy,
    ) -> Result<Vec<StoredFile>> {
        let checked = |&ManifestEntry { ref path, digest }: &ManifestEntry| {
            let location = self.root.join(path);
            if !is_remote(&location) {
                digest.check(&location, policy)?;
            }
            Ok(StoredFile { location, copy: None, digest })
        };
        entries.iter().map(checked).collect()
    }

    /// What the command that wrote `part` said about it.
    pub fn details<T: DeserializeOwned>(&self, part: &str) -> Result<Option<T>> {
        let details = self.parts.get(part).map(|part| T::deserialize(&part.details));
        details.transpose().or_invalid(&self.root.join(FILE))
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
        self.checked(self.tables.get(name).map_or(&[], Vec::as_slice), ChecksumPolicy::None)
    }

    pub fn index(&self, name: &str) -> Result<Option<IndexFiles>> {
        let Some(entries) = self.indexes.get(name) else { return Ok(None) };
        // Unlike Parquet, an index is trusted as it is mapped.
        let policy = ChecksumPolicy::since_writing_of(&self.root.join(FILE));
        IndexFiles::new(self.root.join(name), self.checked(entries, policy)?).map(Some)
    }
}

pub fn stays_inside(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}
