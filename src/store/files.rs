//! Writing files so that they survive a crash, and checking them later.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Fingerprint, remote};
use crate::error::{At, Error, Result};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FileFacts {
    pub bytes: u64,
    /// XXH3-128.
    pub checksum: Fingerprint,
}

/// Which files are read through when they are checked. The others only have their size checked.
#[derive(Clone, Copy)]
pub enum Scrutiny {
    All,
    /// Those that were written to after this time, which keeps opening quick.
    Since(SystemTime),
    None,
}

impl Scrutiny {
    /// For the files that the file at `list` lists.
    pub fn since_writing_of(list: &Path) -> Self {
        fs::metadata(list).and_then(|file| file.modified()).map_or(Self::All, Self::Since)
    }
}

impl FileFacts {
    /// Flushes the file to the disk first.
    pub fn of(path: &Path) -> Result<Self> {
        let file = File::options().write(true).open(path).at(path)?;
        file.sync_all().at(path)?;
        Ok(Self { bytes: file.metadata().at(path)?.len(), checksum: Fingerprint::of_file(path)? })
    }

    pub fn check(&self, path: &Path, scrutiny: Scrutiny) -> Result<()> {
        let file = fs::metadata(path).at(path)?;
        let is_read = match scrutiny {
            Scrutiny::All => true,
            Scrutiny::Since(time) => !file.modified().is_ok_and(|modified| modified <= time),
            Scrutiny::None => false,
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
    pub home: PathBuf,
    /// Where the local copy of an object is, or will be.
    pub(super) copy: Option<PathBuf>,
    pub facts: FileFacts,
}

impl StoredFile {
    /// A path that can be opened.
    pub fn fetch(&self) -> Result<&Path> {
        self.copy.as_deref().map_or(Ok(&self.home), |copy| self.copy_to(copy).map(|()| copy))
    }

    /// Copies it unless `path` is there already, and checks the copy.
    pub(super) fn copy_to(&self, path: &Path) -> Result<()> {
        let folder = path.parent().unwrap_or(path);
        if self.facts.check(path, Scrutiny::None).is_ok() {
            return Ok(());
        }
        let draft = fs::create_dir_all(folder)
            .and_then(|()| tempfile::NamedTempFile::new_in(folder))
            .at(folder)?;
        match remote::of(&self.home)? {
            Some(remote) => remote.download(&self.home, draft.path())?,
            None => _ = fs::copy(&self.home, draft.path()).at(&self.home)?,
        }
        self.facts.check(draft.path(), Scrutiny::All).map_err(|fault| match fault {
            Error::Invalid { reason, .. } => Error::invalid(&self.home, reason),
            fault => fault,
        })?;
        draft.as_file().sync_all().at(path)?;
        draft.persist(path).map(drop).map_err(|refused| refused.error).at(path)
    }
}

pub(super) fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = File::create(path).at(path)?;
    file.write_all(bytes).and_then(|()| file.sync_all()).at(path)
}

pub(super) fn sync_folder(folder: &Path) -> Result<()> {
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

pub(super) fn replace_through(draft: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
    let replaced = write_durably(draft, bytes).and_then(|()| fs::rename(draft, path).at(path));
    replaced.inspect_err(|_| _ = fs::remove_file(draft))
}
