//! Writes files so that they survive a crash, and checks them later against their size and
//! checksum. Committing a task and publishing both rely on it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use super::remote;
use crate::error::{Error, IoContext, Result};

/// A file's size and checksum.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FileDigest {
    pub bytes: u64,
    /// The XXH3-128 hash of the content.
    pub checksum: Fingerprint,
}

/// Which files a check reads in full to verify their checksum. For the others it compares only the
/// size.
#[derive(Clone, Copy)]
pub enum ChecksumPolicy {
    All,
    /// Only the files modified after this time, which keeps opening a folder quick.
    Since(SystemTime),
    None,
}

impl ChecksumPolicy {
    /// Checksums the files that were modified after `list`, the manifest or receipt that lists
    /// them.
    pub fn since_writing_of(list: &Path) -> Self {
        fs::metadata(list).and_then(|file| file.modified()).map_or(Self::All, Self::Since)
    }
}

impl FileDigest {
    /// Syncs the file to disk, and computes its digest.
    pub fn of(path: &Path) -> Result<Self> {
        let file = File::options().write(true).open(path).at(path)?;
        file.sync_all().at(path)?;
        Ok(Self { bytes: file.metadata().at(path)?.len(), checksum: Fingerprint::of_file(path)? })
    }

    /// Fails if the file at `path` is missing or does not match this digest.
    pub fn check(&self, path: &Path, policy: ChecksumPolicy) -> Result<()> {
        let file = fs::metadata(path).at(path)?;
        let must_checksum = match policy {
            ChecksumPolicy::All => true,
            ChecksumPolicy::Since(time) => !file.modified().is_ok_and(|modified| modified <= time),
            ChecksumPolicy::None => false,
        };
        if file.len() != self.bytes {
            Err(Error::invalid(
                path,
                format!("damaged: it has {} bytes, and had {}", file.len(), self.bytes),
            ))
        } else if must_checksum && Fingerprint::of_file(path)? != self.checksum {
            Err(Error::invalid(path, "damaged: it does not match its checksum"))
        } else {
            Ok(())
        }
    }
}

/// A file of a task or of an output folder, which may be on object storage.
#[derive(Clone, Debug)]
pub struct StoredFile {
    pub location: PathBuf,
    /// Where the local copy of an object is, or will be.
    pub copy: Option<PathBuf>,
    pub digest: FileDigest,
    /// Whether the local file is known to match `digest`. Clones share it, so a file is hashed
    /// once.
    is_verified: Arc<AtomicBool>,
    /// Whether it is a task's file, which a run can make again.
    pub is_remakeable: bool,
}

impl StoredFile {
    pub fn new(location: PathBuf, copy: Option<PathBuf>, digest: FileDigest) -> Self {
        Self { location, copy, digest, is_verified: Arc::default(), is_remakeable: false }
    }

    /// Makes [`Self::fetch`] skip the checksum of a local file.
    pub fn trust(&self) {
        self.is_verified.store(true, Relaxed);
    }

    /// Returns a local path to the file, downloading it if necessary. The file is first verified
    /// against its checksum, since readers use its ids and offsets without checking each.
    pub fn fetch(&self) -> Result<&Path> {
        if let Some(copy) = &self.copy {
            return self
                .copy_to(copy)
                .map(|()| copy.as_path())
                .map_err(|error| self.discard_if_damaged(error));
        }
        if !self.is_verified.load(Relaxed) {
            self.digest.check(&self.location, ChecksumPolicy::All).map_err(
                |error| match error {
                    Error::Invalid { path, reason, .. } if !self.is_remakeable => {
                        Error::invalid(&path, format!("{reason}; delete it and run the job again"))
                    }
                    error => self.discard_if_damaged(error),
                },
            )?;
            self.trust();
        }
        Ok(&self.location)
    }

    /// Removes a task's file that failed its check, so that the task counts as not done.
    fn discard_if_damaged(&self, error: Error) -> Error {
        let remove = || match remote::storage_for(&self.location)? {
            Some(remote) => remote.remove(std::slice::from_ref(&self.location)),
            None => fs::remove_file(&self.location).at(&self.location),
        };
        match error {
            Error::Invalid { .. } if self.is_remakeable && remove().is_ok() => {
                Error::DamagedTask(self.location.clone())
            }
            error => error,
        }
    }

    /// Copies the file to `path` and verifies the copy, unless a file of the right size is already
    /// there.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let folder = path.parent().unwrap_or(path);
        if self.digest.check(path, ChecksumPolicy::None).is_ok() {
            return Ok(());
        }
        let draft = fs::create_dir_all(folder)
            .and_then(|()| tempfile::NamedTempFile::new_in(folder))
            .at(folder)?;
        match remote::storage_for(&self.location)? {
            Some(remote) => remote.download(&self.location, draft.path())?,
            None => _ = fs::copy(&self.location, draft.path()).at(&self.location)?,
        }
        self.digest.check(draft.path(), ChecksumPolicy::All).map_err(|error| match error {
            Error::Invalid { reason, .. } => Error::invalid(&self.location, reason),
            error => error,
        })?;
        draft.as_file().sync_all().at(path)?;
        draft.persist(path).map(drop).map_err(|failure| failure.error).at(path)
    }
}

/// Writes a file and syncs it to disk.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = File::create(path).at(path)?;
    file.write_all(bytes).and_then(|()| file.sync_all()).at(path)
}

/// Syncs a folder's entries to disk, so that new and renamed files survive a crash.
pub fn sync_folder(folder: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(folder).and_then(|folder| folder.sync_all()).at(folder)
    } else {
        Ok(())
    }
}

/// Replaces `path` so that a reader sees all of the old content or all of the new.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut draft = path.as_os_str().to_owned();
    draft.push(".lexsub-draft");
    replace_via_draft(Path::new(&draft), path, bytes)
}

/// Writes `draft` and renames it to `path`. Both must be in the same file system.
pub fn replace_via_draft(draft: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
    let replaced = write_durably(draft, bytes).and_then(|()| fs::rename(draft, path).at(path));
    replaced.inspect_err(|_| _ = fs::remove_file(draft))
}
