//! Reads an output folder's `manifest.json`, which lists the files of every table and index.
//!
//! The manifest is replaced atomically, so queries, reports and later runs that open files through
//! it see one complete run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, ParseContext, Result};
use crate::store::index::IndexFiles;
use crate::store::io::{ChecksumPolicy, FileDigest, StoredFile, check_version, is_remote, storage};
use crate::store::tasks::StageStatistics;

pub const MANIFEST_FILE: &str = "manifest.json";
/// The value of [`Manifest::format`], which tells our manifest from another program's.
pub const FORMAT_NAME: &str = "lexsub output";
pub const VERSION: u32 = 1;

/// The files of each table or index, by the name of its folder.
pub type FilesByFolder = BTreeMap<String, Vec<ManifestEntry>>;

/// The content of `manifest.json`.
#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    pub format: String,
    pub version: u32,
    pub written_by: String,
    /// The results that the folder holds, by name: `ngrams`, `thesaurus`, `substitution`.
    pub parts: BTreeMap<String, ManifestPart>,
    /// The task totals of the last command that published, by stage.
    #[serde(default)]
    pub statistics: IndexMap<String, StageStatistics>,
    pub tables: FilesByFolder,
    pub indexes: FilesByFolder,
    #[serde(skip)]
    root: PathBuf,
    /// A shared lock on the folder; see [`Self::read_with_lock`].
    #[serde(skip)]
    _reader_lock: Option<fs::File>,
}

/// One result in an output folder, and the tasks that produced it.
#[derive(Serialize, Deserialize)]
pub struct ManifestPart {
    /// The settings and figures that the publishing command recorded.
    pub details: serde_json::Value,
    /// The folders under `_work/tasks` that the next run may reuse.
    pub tasks: BTreeSet<String>,
}

/// A published file.
#[derive(Clone, Serialize, Deserialize)]
pub struct ManifestEntry {
    /// The path relative to the output folder.
    pub path: String,
    #[serde(flatten)]
    pub digest: FileDigest,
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
        let path = root.join(MANIFEST_FILE);
        let Some(bytes) = storage::read_if_present(&path)? else { return Ok(None) };
        let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(|cause| {
            Error::invalid(
                &path,
                format!("{cause}; if it is lexsub's, delete it and run the job again"),
            )
        })?;
        let Some(version) = json["version"].as_u64().filter(|_| json["format"] == FORMAT_NAME)
        else {
            return Err(Error::invalid(&path, "not written by lexsub; choose another folder"));
        };
        check_version(&path, "manifest", version.try_into().unwrap_or(u32::MAX), VERSION)?;
        let manifest: Self = serde_json::from_value(json).or_invalid(&path)?;
        for (folder, entries) in manifest.tables.iter().chain(&manifest.indexes) {
            if !is_inside_folder(folder)
                || !entries.iter().all(|entry| is_inside_folder(&entry.path))
            {
                return Err(Error::invalid(
                    &path,
                    format!("{folder:?} lists a file outside the folder"),
                ));
            }
        }
        Ok(Some(Self { root: root.to_owned(), ..manifest }))
    }

    /// Like [`Self::read`], for a reader that opens files lazily. A run that publishes waits for
    /// the returned manifest to be dropped before it removes any of them.
    pub fn read_with_lock(root: &Path) -> Result<Self> {
        // S3 and some file systems have no such lock, and the folder is then read without one.
        let reader_lock = fs::File::open(root).ok().filter(|folder| folder.lock_shared().is_ok());
        Ok(Self { _reader_lock: reader_lock, ..Self::read(root)? })
    }

    pub fn entries(&self) -> impl Iterator<Item = &ManifestEntry> {
        self.tables.values().chain(self.indexes.values()).flatten()
    }

    /// Makes the new local folder `out` an output folder with the same files, but no tasks. They are
    /// hard links where that is possible.
    pub fn copy_to(&self, out: &Path) -> Result<()> {
        storage::require_local(out)?;
        if !storage::names_in(out)?.is_empty() {
            return Err(Error::Usage(format!("{} is not empty; name a new folder", out.display())));
        }
        for name in self.entries().map(|entry| entry.path.as_str()) {
            let (from, to) = (self.root.join(name), out.join(name));
            fs::create_dir_all(to.with_file_name("")).at(out)?;
            fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop)).at(&from)?;
        }
        fs::copy(self.root.join(MANIFEST_FILE), out.join(MANIFEST_FILE)).at(out).map(drop)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Checks the size of each local file, and its checksum if `policy` asks for that. Objects are
    /// checked later, on download.
    fn checked_files(
        &self,
        entries: &[ManifestEntry],
        policy: ChecksumPolicy,
    ) -> Result<Vec<StoredFile>> {
        let check = |&ManifestEntry { ref path, digest }: &ManifestEntry| {
            let location = self.root.join(path);
            if !is_remote(&location) {
                digest.check(&location, policy)?;
            }
            Ok(StoredFile::new(location, None, digest))
        };
        entries.iter().map(check).collect()
    }

    /// The details that were recorded for `part`, if the folder has that part.
    pub fn details<T: DeserializeOwned>(&self, part: &str) -> Result<Option<T>> {
        let details = self.parts.get(part).map(|part| T::deserialize(&part.details));
        details.transpose().or_invalid(&self.root.join(MANIFEST_FILE))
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
        self.checked_files(self.tables.get(name).map_or(&[], Vec::as_slice), ChecksumPolicy::None)
    }

    /// The files of an index, if the folder has it.
    pub fn index(&self, name: &str) -> Result<Option<IndexFiles>> {
        let Some(entries) = self.indexes.get(name) else { return Ok(None) };
        // One lookup must not read gigabytes, so only files modified after the manifest are hashed.
        let policy = ChecksumPolicy::since_writing_of(&self.root.join(MANIFEST_FILE));
        let files = self.checked_files(entries, policy)?;
        files.iter().for_each(StoredFile::trust);
        IndexFiles::new(self.root.join(name), files).map(Some)
    }
}

/// Whether `path` is relative and has no `..`, so that it cannot escape the output folder.
pub fn is_inside_folder(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}
