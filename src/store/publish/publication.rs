//! Publishing: how the files of tasks become the tables and indexes of a folder.
//!
//! It writes a journal of all files that may come or go, links the new ones beside the old, replaces
//! the manifest, and then removes those in the journal that the manifest does not list. That last step
//! also undoes a publication that failed or was killed, and never touches a file that is not ours.
//! A reader of the manifest never sees a mixture; a glob can, briefly. On object storage the server
//! copies the files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::manifest::{
    FILE, Folders, KIND, Manifest, ManifestEntry, ManifestPart, VERSION, stays_inside,
};
use crate::error::{Error, IoContext, Result};
use crate::store::index::IndexFiles;
use crate::store::io::{
    Lease, ObjectStorage, StoredFile, checksummed_json, defer_shutdown, storage, sync_folder,
};
use crate::store::tasks::{AccessMode, Task, WORK, Workspace};
use crate::util::progress::Progress;
use crate::util::threads::{IO_THREADS, map_on_threads};

const JOURNAL: &str = "publishing";
/// S3 copies no larger object by itself.
const MOST_COPIED_BYTES: u64 = 5_000_000_000;
/// A query that someone left open must not hold up the night's run for ever.
const PATIENCE: Duration = Duration::from_secs(600);

/// What a command adds to a folder. Tables, indexes and parts that it does not name stay.
#[derive(Default)]
pub struct Publication {
    parts: BTreeMap<String, serde_json::Value>,
    retracted: Vec<&'static str>,
    tables: Folders,
    indexes: Folders,
    /// The task's file for each published path.
    sources: BTreeMap<String, StoredFile>,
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

    /// Like [`Manifest::index`], for an index that is not published in `root` yet.
    pub fn index(&self, root: &Path, name: &str) -> Result<Option<IndexFiles>> {
        let Some(entries) = self.indexes.get(name) else { return Ok(None) };
        let files = entries.iter().map(|entry| self.sources[&entry.path].clone()).collect();
        IndexFiles::new(root.join(name), files).map(Some)
    }

    fn stage<S>(&mut self, path: String, task: &Task<S>, file: &str) -> Result<ManifestEntry> {
        let source = task.file(file)?;
        let digest = source.digest;
        self.sources.insert(path.clone(), source);
        Ok(ManifestEntry { path, digest })
    }

    /// Without `keep_tasks`, the intermediate files go too, and the next run starts afresh.
    pub fn publish(
        self,
        workspace: &Workspace,
        keep_tasks: bool,
        progress: &dyn Progress,
    ) -> Result<()> {
        let root = workspace.root();
        let mut manifest = Manifest::read_if_present(root)?.unwrap_or_default();
        let touched = manifest.entries().map(|entry| &entry.path).chain(self.sources.keys());
        let journal: String = touched.flat_map(|path| [path, "\n"]).collect();
        let earlier: BTreeSet<_> = manifest
            .entries()
            .map(|entry| (entry.path.clone(), entry.digest.checksum.to_string()))
            .collect();
        manifest.format = KIND.into();
        manifest.version = VERSION;
        manifest.written_by = concat!("lexsub ", env!("CARGO_PKG_VERSION")).into();
        manifest.statistics = workspace.statistics();
        manifest.tables.extend(self.tables);
        manifest.indexes.extend(self.indexes);
        let tasks = if keep_tasks { workspace.used() } else { BTreeSet::new() };
        manifest.parts.retain(|name, _| !self.retracted.contains(&name.as_str()));
        for (name, details) in self.parts {
            manifest.parts.insert(name, ManifestPart { details, tasks: tasks.clone() });
        }

        // Copying objects takes too long to put off a stop, which is safe at any moment.
        let exclusive = workspace
            .remote
            .is_none()
            .then(|| (wait_for_readers(root, progress), defer_shutdown()));
        let draft = workspace.scratch().join("draft");
        let is_still_ours = || workspace.lease.iter().try_for_each(Lease::confirm);
        is_still_ours()?;
        storage::replace(&draft, &root.join(WORK).join(JOURNAL), journal.as_bytes())?;
        let placed = match workspace.remote {
            Some(remote) => copy_all(remote, &self.sources, &earlier, root),
            None => link_all(&self.sources, workspace),
        };
        is_still_ours()?;
        let published = placed
            .and_then(|()| {
                storage::replace(&draft, &root.join(FILE), &checksummed_json::to_bytes(&manifest)?)
            })
            .and_then(|()| if workspace.remote.is_some() { Ok(()) } else { sync_folder(root) });
        published.and(recover(root))?;
        drop(exclusive);
        workspace.remove_tasks_except(|task| {
            manifest.parts.values().any(|part| part.tasks.contains(task))
        })
    }
}

/// The lock that keeps new readers waiting, if the system has such locks and the old ones finish.
fn wait_for_readers(root: &Path, progress: &dyn Progress) -> Option<File> {
    let (folder, start) = (File::open(root).ok()?, Instant::now());
    let is_read = || matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
    if is_read() {
        progress.note("Waiting for a query of the previous tables to finish.");
        while is_read() && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    Some(folder)
}

/// `earlier` has the path and the checksum of each object that is published already.
fn copy_all(
    remote: &dyn ObjectStorage,
    sources: &BTreeMap<String, StoredFile>,
    earlier: &BTreeSet<(String, String)>,
    root: &Path,
) -> Result<()> {
    let copy = |(path, source): (&String, &StoredFile)| {
        let public = root.join(path);
        let is_listed = earlier.contains(&(path.clone(), source.digest.checksum.to_string()));
        if is_listed
            && remote.head(&public)?.is_some_and(|found| found.bytes == source.digest.bytes)
        {
            Ok(())
        } else if source.digest.bytes > MOST_COPIED_BYTES {
            remote.upload(source.fetch()?, &public)
        } else {
            remote.copy(&source.location, &public)
        }
    };
    map_on_threads(IO_THREADS, sources, copy).map(drop)
}

fn link_all(sources: &BTreeMap<String, StoredFile>, workspace: &Workspace) -> Result<()> {
    let public: Vec<_> = sources.keys().map(|path| workspace.root().join(path)).collect();
    let folders: BTreeSet<_> = public.iter().filter_map(|path| path.parent()).collect();
    folders.iter().try_for_each(|folder| fs::create_dir_all(folder).at(folder))?;
    sources
        .values()
        .zip(&public)
        .try_for_each(|(source, public)| link(&source.location, public, workspace))?;
    folders.into_iter().try_for_each(sync_folder)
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

/// Finishes or undoes the last publication, so that the folders hold what the manifest lists.
fn recover(root: &Path) -> Result<()> {
    let path = root.join(WORK).join(JOURNAL);
    let Some(journal) = storage::read_if_present(&path)? else { return Ok(()) };
    let (journal, manifest) =
        (String::from_utf8_lossy(&journal), Manifest::read_if_present(root)?.unwrap_or_default());
    let listed: BTreeSet<_> = manifest.entries().map(|entry| entry.path.as_str()).collect();
    let unlisted = journal.lines().filter(|name| stays_inside(name) && !listed.contains(name));
    storage::remove_if_present(&unlisted.map(|name| root.join(name)).collect::<Vec<_>>())?;
    storage::remove_if_present(&[path])
}

/// Opens the workspace of an output folder. An owner first repairs an interrupted publication.
pub fn open_workspace(root: &Path, mode: AccessMode, temp_dir: Option<&Path>) -> Result<Workspace> {
    // Another program's manifest.json is refused before anything is written beside it.
    Manifest::read_if_present(root)?;
    let workspace = Workspace::open(root, mode, temp_dir)?;
    if mode == AccessMode::Owner {
        recover(root)?;
    }
    Ok(workspace)
}
