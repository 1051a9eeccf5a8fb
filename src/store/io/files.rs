//! Writing files so that they survive a crash, and checking them later.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use super::remote;
use crate::error::{Error, IoContext, Result};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FileDigest {
    pub bytes: u64,
    /// XXH3-128.
    pub checksum: Fingerprint,
}

/// Which files are read through when they are checked. The others only have their size checked.
#[derive(Clone, Copy)]
pub enum ChecksumPolicy {
    All,
    /// Those that were written to after this time, which keeps opening quick.
    Since(SystemTime),
    None,
}

impl ChecksumPolicy {
    /// For the files that the file at `list` lists.
    pub fn since_writing_of(list: &Path) -> Self {
        fs::metadata(list).and_then(|file| file.modified()).map_or(Self::All, Self::Since)
    }
}

impl FileDigest {
    /// Flushes the file to the disk first.
    pub fn of(path: &Path) -> Result<Self> {
        let file = File::options().write(true).open(path).at(path)?;
        file.sync_all().at(path)?;
        Ok(Self { bytes: file.metadata().at(path)?.len(), checksum: Fingerprint::of_file(path)? })
    }

    pub fn check(&self, path: &Path, policy: ChecksumPolicy) -> Result<()> {
        let file = fs::metadata(path).at(path)?;
        let is_read = match policy {
            ChecksumPolicy::All => true,
            ChecksumPolicy::Since(time) => !file.modified().is_ok_and(|modified| modified <= time),
            ChecksumPolicy::None => false,
        };
        if file.len() != self.bytes {
            Err(Error::invalid(
                path,
                format!("damaged: it has {} bytes, and had {}", file.len(), self.bytes),
            ))
        } else if is_read && Fingerprint::of_file(path)? != self.checksum {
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
}

impl StoredFile {
    /// A path that can be opened.
    pub fn fetch(&self) -> Result<&Path> {
        self.copy.as_deref().map_or(Ok(&self.location), |copy| self.copy_to(copy).map(|()| copy))
    }

    /// Copies it unless `path` is there already, and checks the copy.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let folder = path.parent().unwrap_or(path);
        if self.digest.check(path, ChecksumPolicy::None).is_ok() {
            return Ok(());
        }
        let draft = fs::create_dir_all(folder)
            .and_then(|()| tempfile::NamedTempFile::new_in(folder))
            .at(folder)?;
        match remote::of(&self.location)? {
            Some(remote) => remote.download(&self.location, draft.path())?,
            None => _ = fs::copy(&self.location, draft.path()).at(&self.location)?,
        }
        self.digest.check(draft.path(), ChecksumPolicy::All).map_err(|fault| match fault {
            Error::Invalid { reason, .. } => Error::invalid(&self.location, reason),
            fault => fault,
        })?;
        draft.as_file().sync_all().at(path)?;
        draft.persist(path).map(drop).map_err(|refused| refused.error).at(path)
    }
}

pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = File::create(path).at(path)?;
    file.write_all(bytes).and_then(|()| file.sync_all()).at(path)
}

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
    replace_through(Path::new(&draft), path, bytes)
}

pub fn replace_through(draft: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
    let replaced = write_durably(draft, bytes).and_then(|()| fs::rename(draft, path).at(path));
    replaced.inspect_err(|_| _ = fs::remove_file(draft))
}
