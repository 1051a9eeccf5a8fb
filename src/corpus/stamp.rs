//! Tells from its metadata whether an input file has changed, so that a later run need not read an
//! unchanged file again.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::store::io::{ObjectInfo, remote};

/// The metadata that changes whenever a file's content does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileStamp {
    pub bytes: u64,
    /// The time of the last write, or an object's version.
    written: String,
    /// The Unix ctime, in seconds and nanoseconds. Unlike the time of the last write, no program
    /// can set it back.
    changed: Option<[i64; 2]>,
}

impl FileStamp {
    /// The stamp of a file or an object; `None` for anything else, such as a folder or a pipe.
    pub(super) fn of(path: &Path) -> Result<Option<Self>> {
        if let Some(remote) = remote::storage_for(path)? {
            return Ok(remote.head(path)?.as_ref().map(Self::of_object));
        }
        Ok(fs::metadata(path).ok().and_then(|file| Self::of_file(&file)))
    }

    pub(super) fn of_file(file: &fs::Metadata) -> Option<Self> {
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            Some([file.ctime(), file.ctime_nsec()])
        };
        #[cfg(not(unix))]
        let changed = None;
        let written =
            file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        file.is_file().then(|| Self {
            bytes: file.len(),
            written: written.unwrap_or_default().as_nanos().to_string(),
            changed,
        })
    }

    pub(super) fn of_object(object: &ObjectInfo) -> Self {
        Self { bytes: object.bytes, written: object.version.clone(), changed: None }
    }

    /// Whether the size and the last write are the same. A change of permissions does not count.
    pub(super) fn is_same_version(&self, other: &Self) -> bool {
        self.bytes == other.bytes && self.written == other.written
    }
}
