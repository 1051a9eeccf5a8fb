//! The interface to object storage, and the test for a remote address. Callers use this trait, so
//! they compile with or without the `s3` feature.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::error::Result;

pub const SCHEME: &str = "s3://";

/// The metadata of one object.
pub struct ObjectInfo {
    pub path: PathBuf,
    pub bytes: u64,
    /// A tag that changes whenever the content does.
    pub version: String,
}

/// A store of objects. Every write is atomic, and nothing can be renamed.
pub trait ObjectStorage: Sync {
    fn head(&self, path: &Path) -> Result<Option<ObjectInfo>>;
    /// All objects below `folder`, at any depth.
    fn list(&self, folder: &Path) -> Result<Vec<ObjectInfo>> {
        self.list_all(folder).map(|(objects, _)| objects)
    }
    /// Like [`Self::list`], but also the addresses of objects that cannot be read, because their
    /// keys hold `//` or the like.
    fn list_all(&self, folder: &Path) -> Result<(Vec<ObjectInfo>, Vec<PathBuf>)>;
    /// The content and the version of a small object.
    fn read(&self, path: &Path) -> Result<Option<(Vec<u8>, String)>>;
    fn read_ranges(&self, path: &Path, ranges: Vec<Range<u64>>) -> Result<Vec<Vec<u8>>>;
    fn write(&self, path: &Path, bytes: Vec<u8>) -> Result<()>;
    /// Compare-and-swap: writes only if the object has the version `expected`, or is absent when
    /// that is `None`. Returns the new version if it wrote.
    fn swap(&self, path: &Path, bytes: Vec<u8>, expected: Option<&str>) -> Result<Option<String>>;
    fn download(&self, path: &Path, local: &Path) -> Result<()>;
    fn upload(&self, local: &Path, path: &Path) -> Result<()>;
    fn copy(&self, from: &Path, to: &Path) -> Result<()>;
    /// Deletes objects. An absent object is not an error.
    fn remove(&self, paths: &[PathBuf]) -> Result<()>;
}

/// Whether `path` starts with a URL scheme. Any scheme counts, so that an unsupported one is
/// refused rather than taken for a local folder.
pub fn is_remote(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    let scheme = bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    scheme > 1 && bytes[scheme..].starts_with(b"://")
}
