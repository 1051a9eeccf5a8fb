//! Publishing: the last step of a command, which turns the files of its tasks into the tables and
//! indexes of the output folder.
//!
//! Publishing writes a journal of all files that may be added or removed, links the new files
//! beside the old ones, and replaces the manifest. It then removes the journal's files that the
//! manifest does not list. That last step also undoes a publication that failed or was killed, and
//! never touches a file that lexsub did not write.
//!
//! A reader of the manifest never sees a mixture of two runs, though a glob briefly can. On object
//! storage, server-side copies take the place of links.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::manifest::{
    FORMAT_NAME, FilesByFolder, MANIFEST_FILE, Manifest, ManifestEntry, ManifestPart, VERSION,
    is_inside_folder,
};
use super::strays::stray_files;
use crate::error::{Error, IoContext, Result};
use crate::store::index::IndexFiles;
use crate::store::io::{
    Lease, ObjectStorage, StoredFile, checksummed_json, defer_shutdown, storage, sync_folder,
};
use crate::store::tasks::{AccessMode, Task, WORK, Workspace};
use crate::util::progress::Progress;
use crate::util::threads::{IO_THREADS, map_on_threads};

const JOURNAL: &str = "publishing";
/// S3's limit for a server-side copy. A larger file is uploaded again.
const MAX_COPY_BYTES: u64 = 5_000_000_000;
/// How long to wait for readers. A query left open must not block an unattended run for ever.
const READER_TIMEOUT: Duration = Duration::from_secs(600);

/// The parts, tables and indexes that a command adds to an output folder. Any that it does not name
/// stay as they are.
#[derive(Default)]
pub struct Publication {
    parts: BTreeMap<String, serde_json::Value>,
    retracted: Vec<&'static str>,
    carried: Vec<&'static str>,
    tables: FilesByFolder,
    indexes: FilesByFolder,
    /// The task's file for each published path.
    sources: BTreeMap<String, StoredFile>,
}

impl Publication {
    /// Records `details` for `part` in the manifest.
    pub fn describe(&mut self, part: &str, details: &impl Serialize) -> Result<()> {
        self.parts.insert(part.into(), serde_json::to_value(details).map_err(Error::internal)?);
        Ok(())
    }

    /// Removes from the manifest a part or a table that this publication makes obsolete.
    pub fn retract(&mut self, part: &'static str) {
        self.retracted.push(part);
    }

    /// Takes on a part that stays as it is: its tasks are kept or deleted with this command's own.
    pub fn carry(&mut self, part: &'static str) {
        self.carried.push(part);
    }

    /// Adds the file `<table>.parquet` of a task to that table.
    pub fn add_table<S>(&mut self, table: &str, task: &Task<S>) -> Result<()> {
        let entry = self.add_file(
            format!("{table}/{}.parquet", task.id),
            task,
            &format!("{table}.parquet"),
        )?;
        self.tables.entry(table.into()).or_default().push(entry);
        Ok(())
    }

    /// Adds a task's file to an index.
    pub fn add_index<S>(&mut self, index: &str, task: &Task<S>, file: &str) -> Result<()> {
        let entry = self.add_file(format!("{index}/{}.{file}", task.id), task, file)?;
        self.indexes.entry(index.into()).or_default().push(entry);
        Ok(())
    }

    /// Like [`Manifest::index`], for an index that is not published in `root` yet.
    pub fn index(&self, root: &Path, name: &str) -> Result<Option<IndexFiles>> {
        let Some(entries) = self.indexes.get(name) else { return Ok(None) };
        let files = entries.iter().map(|entry| self.sources[&entry.path].clone()).collect();
        IndexFiles::new(root.join(name), files).map(Some)
    }

    fn add_file<S>(&mut self, path: String, task: &Task<S>, file: &str) -> Result<ManifestEntry> {
        let source = task.file(file)?;
        let digest = source.digest;
        self.sources.insert(path.clone(), source);
        Ok(ManifestEntry { path, digest })
    }

    /// Makes the files visible, and deletes the tasks that no part of the manifest uses. Without
    /// `keep_tasks`, this command's tasks are deleted too, so the next run starts afresh.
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
        let already_published: BTreeSet<_> = manifest
            .entries()
            .map(|entry| (entry.path.clone(), entry.digest.checksum.to_string()))
            .collect();
        manifest.format = FORMAT_NAME.into();
        manifest.version = VERSION;
        manifest.written_by = concat!("lexsub ", env!("CARGO_PKG_VERSION")).into();
        manifest.statistics = workspace.statistics();
        manifest.tables.retain(|name, _| !self.retracted.contains(&name.as_str()));
        manifest.tables.extend(self.tables);
        manifest.indexes.extend(self.indexes);
        let tasks = if keep_tasks { workspace.used() } else { BTreeSet::new() };
        manifest.parts.retain(|name, _| !self.retracted.contains(&name.as_str()));
        for (_, part) in
            manifest.parts.iter_mut().filter(|(name, _)| self.carried.contains(&name.as_str()))
        {
            part.tasks.retain(|task| keep_tasks && !workspace.is_incomplete(task));
        }
        for (name, details) in self.parts {
            manifest.parts.insert(name, ManifestPart { details, tasks: tasks.clone() });
        }

        // A shutdown is safe at any moment. It is deferred only in a file system, because copying
        // objects takes too long.
        let guards = workspace
            .remote
            .is_none()
            .then(|| (wait_for_readers(root, progress), defer_shutdown()));
        let draft = workspace.scratch().join("draft");
        let confirm_lease = || workspace.lease.iter().try_for_each(Lease::confirm);
        confirm_lease()?;
        storage::replace(&draft, &root.join(WORK).join(JOURNAL), journal.as_bytes())?;
        let placed = match workspace.remote {
            Some(remote) => copy_all(remote, &self.sources, &already_published, root),
            None => link_all(&self.sources, workspace),
        };
        confirm_lease()?;
        let published = placed
            .and_then(|()| {
                storage::replace(
                    &draft,
                    &root.join(MANIFEST_FILE),
                    &checksummed_json::to_bytes(&manifest)?,
                )
            })
            .and_then(|()| if workspace.remote.is_some() { Ok(()) } else { sync_folder(root) });
        published.and(recover(root))?;
        // These are left where the journal or an earlier manifest was lost.
        let (ours, others): (Vec<_>, Vec<_>) =
            stray_files(root, &manifest)?.into_iter().partition(|stray| stray.is_ours);
        storage::remove_if_present(&Vec::from_iter(ours.into_iter().map(|stray| stray.path)))?;
        for stray in others {
            progress.warn(&format!(
                "{} is no part of its table, but a glob reads it; move it elsewhere",
                stray.path.display()
            ));
        }
        drop(guards);
        workspace.remove_tasks_except(|task| {
            manifest.parts.values().any(|part| part.tasks.contains(task))
        })
    }
}

/// Waits for current readers, and returns the lock that blocks new ones. Publishing goes ahead
/// unlocked if the system has no such locks, or after [`READER_TIMEOUT`].
fn wait_for_readers(root: &Path, progress: &dyn Progress) -> Option<File> {
    let (folder, start) = (File::open(root).ok()?, Instant::now());
    let has_readers = || matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
    if has_readers() {
        progress.note("Waiting for a query of the previous tables to finish.");
        while has_readers() && start.elapsed() < READER_TIMEOUT {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    Some(folder)
}

/// Copies objects to their published paths. `already_published` holds the path and checksum of each
/// object in the previous manifest, which need not be copied again.
fn copy_all(
    remote: &dyn ObjectStorage,
    sources: &BTreeMap<String, StoredFile>,
    already_published: &BTreeSet<(String, String)>,
    root: &Path,
) -> Result<()> {
    let copy = |(path, source): (&String, &StoredFile)| {
        let destination = root.join(path);
        let is_listed =
            already_published.contains(&(path.clone(), source.digest.checksum.to_string()));
        if is_listed
            && remote.head(&destination)?.is_some_and(|found| found.bytes == source.digest.bytes)
        {
            Ok(())
        } else if source.digest.bytes > MAX_COPY_BYTES {
            remote.upload(source.fetch()?, &destination)
        } else {
            remote.copy(&source.location, &destination)
        }
    };
    map_on_threads(IO_THREADS, sources, copy).map(drop)
}

fn link_all(sources: &BTreeMap<String, StoredFile>, workspace: &Workspace) -> Result<()> {
    let destinations: Vec<_> = sources.keys().map(|path| workspace.root().join(path)).collect();
    let folders: BTreeSet<_> = destinations.iter().filter_map(|path| path.parent()).collect();
    folders.iter().try_for_each(|folder| fs::create_dir_all(folder).at(folder))?;
    sources
        .values()
        .zip(&destinations)
        .try_for_each(|(source, destination)| link(&source.location, destination, workspace))?;
    folders.into_iter().try_for_each(sync_folder)
}

/// Gives a task's file its published name: as a hard link, or as a copy where links are not
/// possible.
fn link(source: &Path, destination: &Path, workspace: &Workspace) -> Result<()> {
    if is_same_file(source, destination) {
        return Ok(());
    }
    let draft = workspace.scratch().join("publishing");
    if fs::hard_link(source, &draft).is_err() {
        fs::copy(source, &draft).at(&draft)?;
        fs::File::options().write(true).open(&draft).and_then(|file| file.sync_all()).at(&draft)?;
    }
    fs::rename(&draft, destination).at(destination)?;
    // Renaming onto another link to the same file does nothing, and leaves the draft.
    if draft.exists() { fs::remove_file(&draft).at(&draft) } else { Ok(()) }
}

#[cfg(unix)]
fn is_same_file(a: &Path, b: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let [a, b] = [a, b].map(|path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino())));
    a.is_some() && a == b
}

#[cfg(not(unix))]
fn is_same_file(_: &Path, _: &Path) -> bool {
    false
}

/// Finishes or undoes the last publication, so that the folders hold what the manifest lists.
fn recover(root: &Path) -> Result<()> {
    let path = root.join(WORK).join(JOURNAL);
    let Some(journal) = storage::read_if_present(&path)? else { return Ok(()) };
    let (journal, manifest) =
        (String::from_utf8_lossy(&journal), Manifest::read_if_present(root)?.unwrap_or_default());
    let listed: BTreeSet<_> = manifest.entries().map(|entry| entry.path.as_str()).collect();
    let unlisted = journal.lines().filter(|name| is_inside_folder(name) && !listed.contains(name));
    storage::remove_if_present(&unlisted.map(|name| root.join(name)).collect::<Vec<_>>())?;
    storage::remove_if_present(&[path])
}

/// Opens the workspace of an output folder. An owner first repairs an interrupted publication.
pub fn open_workspace(root: &Path, mode: AccessMode, temp_dir: Option<&Path>) -> Result<Workspace> {
    // Another program's manifest.json is refused before anything is written beside it.
    let is_published = Manifest::read_if_present(root)?.is_some();
    let workspace = Workspace::open(root, is_published, mode, temp_dir)?;
    if mode == AccessMode::Owner {
        recover(root)?;
    }
    Ok(workspace)
}
