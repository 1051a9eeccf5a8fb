//! `DIR/manifest.json`: the atomic view of an output folder.
//!
//! Publishing links the new files beside the old, replaces the manifest, and only then removes
//! what it no longer lists. A reader of the manifest never sees a mixture; a glob can, briefly.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::workspace::{FileFacts, LOCK, WORK, sync_folder};
use super::{Fingerprint, Task, Workspace, check_version, write_atomically};
use crate::error::{At, Blame, Error, Result};

const FILE: &str = "manifest.json";
const KIND: &str = "lexsub output";
const VERSION: u32 = 1;

/// Files by the folder that holds them.
type Folders = BTreeMap<String, Vec<Entry>>;

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    format: String,
    version: u32,
    written_by: String,
    /// What filled the folder: `ngrams`, `thesaurus`, `substitution`.
    parts: BTreeMap<String, Part>,
    tables: Folders,
    indexes: Folders,
    #[serde(skip)]
    root: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Part {
    details: serde_json::Value,
    /// The folders under `_work/tasks` that the next run may reuse.
    tasks: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    path: String,
    #[serde(flatten)]
    facts: FileFacts,
}

/// Marks a folder that an export filled.
pub const EXPORT_MARKER: &str = ".lexsub-export";

/// Whether lexsub made this file or folder, so that it is no part of a corpus around it.
pub fn is_own_output(path: &Path) -> bool {
    let is_output = |root: Option<&Path>| {
        root.is_some_and(|root| root.join(WORK).join(LOCK).exists() || Manifest::read(root).is_ok())
    };
    path.join(EXPORT_MARKER).exists()
        || (path.ends_with(WORK) || path.ends_with(FILE)) && is_output(path.parent())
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

    pub(super) fn read_if_present(root: &Path) -> Result<Option<Self>> {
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
        let stays_inside = |name: &str| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
        };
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

    fn paths(&self, entries: &[Entry]) -> Vec<PathBuf> {
        entries.iter().map(|entry| self.root.join(&entry.path)).collect()
    }

    /// What the command that wrote `part` said about it.
    pub fn details<T: DeserializeOwned>(&self, part: &str) -> Result<Option<T>> {
        let details = self.parts.get(part).map(|part| T::deserialize(&part.details));
        details.transpose().blame(&self.root.join(FILE))
    }

    #[cfg(feature = "sql")]
    pub fn tables(&self) -> impl Iterator<Item = (&str, Vec<PathBuf>)> {
        self.tables.iter().map(|(name, entries)| (name.as_str(), self.paths(entries)))
    }

    /// A table's files in the order in which they were published, each with its checksum.
    pub fn table(&self, name: &str) -> Vec<(PathBuf, Fingerprint)> {
        let entries = self.tables.get(name).into_iter().flatten();
        entries.map(|entry| (self.root.join(&entry.path), entry.facts.checksum)).collect()
    }

    /// An index's files in the order in which they were published, and a hash of their content.
    pub fn index(&self, name: &str) -> Result<Option<(Vec<PathBuf>, Fingerprint)>> {
        let Some(entries) = self.indexes.get(name) else { return Ok(None) };
        Ok(Some((self.paths(entries), content_hash(entries)?)))
    }
}

/// What a command adds to a folder. Tables, indexes and parts that it does not name stay.
#[derive(Default)]
pub struct Publication {
    parts: BTreeMap<String, serde_json::Value>,
    retracted: Vec<&'static str>,
    tables: Folders,
    indexes: Folders,
    /// The task's file for each published path.
    sources: BTreeMap<String, PathBuf>,
}

impl Publication {
    pub fn describe(&mut self, part: &str, details: &impl Serialize) -> Result<()> {
        self.parts.insert(part.into(), serde_json::to_value(details).map_err(Error::internal)?);
        Ok(())
    }

    /// Removes a part that this publication makes untrue.
    pub fn retract(&mut self, part: &'static str) {
        self.retracted.push(part);
    }

    /// Adds the file `<table>.parquet` of a task to that table.
    pub fn add_table<S>(&mut self, table: &str, task: &Task<S>) -> Result<()> {
        let entry =
            self.stage(format!("{table}/{}.parquet", task.id), task, &format!("{table}.parquet"))?;
        self.tables.entry(table.into()).or_default().push(entry);
        Ok(())
    }

    pub fn add_index<S>(&mut self, index: &str, task: &Task<S>, file: &str) -> Result<()> {
        let entry = self.stage(format!("{index}/{}.{file}", task.id), task, file)?;
        self.indexes.entry(index.into()).or_default().push(entry);
        Ok(())
    }

    /// Like [`Manifest::index`], for an index that is not published yet.
    pub fn index(&self, name: &str) -> Result<Option<(Vec<PathBuf>, Fingerprint)>> {
        let Some(entries) = self.indexes.get(name) else { return Ok(None) };
        let paths = entries.iter().map(|entry| self.sources[&entry.path].clone()).collect();
        Ok(Some((paths, content_hash(entries)?)))
    }

    fn stage<S>(&mut self, path: String, task: &Task<S>, file: &str) -> Result<Entry> {
        self.sources.insert(path.clone(), task.path(file));
        Ok(Entry { path, facts: task.facts(file)? })
    }

    /// Without `keep_tasks`, the intermediate files go too, and the next run starts afresh.
    pub fn publish(self, workspace: &Workspace, keep_tasks: bool) -> Result<()> {
        let root = workspace.root();
        for (folder, entries) in self.tables.iter().chain(&self.indexes) {
            let folder = root.join(folder);
            fs::create_dir_all(&folder).at(&folder)?;
            for entry in entries {
                link(&self.sources[&entry.path], &root.join(&entry.path), workspace)?;
            }
            sync_folder(&folder)?;
        }
        let mut manifest = Manifest::read_if_present(root)?.unwrap_or_default();
        manifest.format = KIND.into();
        manifest.version = VERSION;
        manifest.written_by = concat!("lexsub ", env!("CARGO_PKG_VERSION")).into();
        manifest.tables.extend(self.tables);
        manifest.indexes.extend(self.indexes);
        let tasks = if keep_tasks { workspace.used() } else { BTreeSet::new() };
        manifest.parts.retain(|name, _| !self.retracted.contains(&name.as_str()));
        for (name, details) in self.parts {
            manifest.parts.insert(name, Part { details, tasks: tasks.clone() });
        }
        let json = serde_json::to_vec_pretty(&manifest).map_err(Error::internal)?;
        write_atomically(&root.join(FILE), &json)?;
        sync_folder(root)?;

        for (folder, entries) in manifest.tables.iter().chain(&manifest.indexes) {
            remove_unlisted(root, folder, entries)?;
        }
        workspace.remove_tasks_except(|task| {
            manifest.parts.values().any(|part| part.tasks.contains(task))
        })
    }
}

fn content_hash(entries: &[Entry]) -> Result<Fingerprint> {
    Fingerprint::of_value(&entries.iter().map(|entry| entry.facts.checksum).collect::<Vec<_>>())
}

/// Gives a task's file its public name: as a hard link, or as a copy where links are not possible.
fn link(source: &Path, public: &Path, workspace: &Workspace) -> Result<()> {
    let draft = workspace.scratch().join("publishing");
    if fs::hard_link(source, &draft).is_err() {
        fs::copy(source, &draft).at(&draft)?;
        fs::File::options().write(true).open(&draft).and_then(|file| file.sync_all()).at(&draft)?;
    }
    fs::rename(&draft, public).at(public)?;
    // Renaming onto another link to the same file does nothing, and leaves the draft.
    if draft.exists() { fs::remove_file(&draft).at(&draft) } else { Ok(()) }
}

/// Removes files that are named like ours and are not listed. Any other file is the user's.
fn remove_unlisted(root: &Path, folder: &str, entries: &[Entry]) -> Result<()> {
    let listed: BTreeSet<_> = entries.iter().map(|entry| root.join(&entry.path)).collect();
    let folder = root.join(folder);
    for file in fs::read_dir(&folder).into_iter().flatten() {
        let path = file.at(&folder)?.path();

        if has_published_name(&path) && !listed.contains(&path) {
            fs::remove_file(&path).at(&path)?;
        }
    }
    Ok(())
}
