//! Writing files so that they survive a crash, and checking them later.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Fingerprint;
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
    #[cfg(feature = "sql")]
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
            #[cfg(feature = "sql")]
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
