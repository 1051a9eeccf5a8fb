//! Makes an index available for memory-mapping, by copying it to this machine if it is stored
//! elsewhere.
//!
//! The copies are cached across processes. The cache holds one version of each index, which a newer
//! version replaces, and which is deleted after a week without use.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use crate::error::Result;
use crate::store::io::{Fingerprint, StoredFile, cache_home, is_remote};
use crate::util::threads::{IO_THREADS, lock, map_on_threads};

const MAX_UNUSED_AGE: Duration = Duration::from_secs(7 * 24 * 3600);

/// The folder that `copy_all_indexes_to` set.
static COPY_ALL_TO: OnceLock<PathBuf> = OnceLock::new();

/// Makes this process copy every index to `folder` before mapping it, even an index in the file
/// system. Cluster executors call this.
#[cfg(feature = "cluster")]
pub fn copy_all_indexes_to(folder: PathBuf) {
    _ = COPY_ALL_TO.set(folder);
}

/// The files of an index.
#[derive(Clone)]
pub struct IndexFiles {
    /// The folder in which the index is, or will be, published.
    pub folder: PathBuf,
    pub files: Vec<StoredFile>,
    /// A hash of the content of all the files.
    pub content: Fingerprint,
}

impl IndexFiles {
    pub fn new(folder: PathBuf, files: Vec<StoredFile>) -> Result<Self> {
        let checksums: Vec<_> = files.iter().map(|file| file.digest.checksum).collect();
        Ok(Self { folder, content: Fingerprint::of_value(&checksums)?, files })
    }

    #[cfg(feature = "sql")]
    pub fn count(&self) -> usize {
        self.files.len()
    }

    /// Whether [`Self::fetch`] has nothing to copy.
    pub fn is_local(&self) -> bool {
        !is_remote(&self.folder) && COPY_ALL_TO.get().is_none()
    }

    /// Returns local paths that can be mapped, in the order in which the files were published.
    pub fn fetch(&self) -> Result<Vec<PathBuf>> {
        static COPYING: Mutex<()> = Mutex::new(());
        if self.is_local() {
            return self.files.iter().map(|file| file.fetch().map(Path::to_owned)).collect();
        }
        let _guard = lock(&COPYING);
        let default_root =
            || cache_home().unwrap_or_else(std::env::temp_dir).join("lexsub/indexes");
        let cache_root = COPY_ALL_TO.get().cloned().unwrap_or_else(default_root);
        let index_folder = cache_root
            .join(Fingerprint::of_bytes(self.folder.as_os_str().as_encoded_bytes()).to_string());
        let paths = map_on_threads(IO_THREADS, &self.files, |file| {
            // A file that this process wrote or downloaded for a task needs no second copy.
            if let Some(task_copy) = file.copy.as_ref().filter(|copy| copy.exists()) {
                return Ok(task_copy.clone());
            }
            let path = index_folder.join(file.digest.checksum.to_string());
            file.copy_to(&path).map(|()| path)
        })?;
        // The folder's modification time records its last use.
        _ = fs::File::open(&index_folder).and_then(|folder| folder.set_modified(SystemTime::now()));
        remove_stale_copies(&cache_root, &index_folder, &paths);
        Ok(paths)
    }
}

/// Deletes the files of this index that are not `wanted`, and other indexes that have long been
/// unused.
fn remove_stale_copies(cache_root: &Path, index_folder: &Path, wanted: &[PathBuf]) {
    let cached_entries = |folder: &Path| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter(|entry| Fingerprint::is_hex_name(&entry.file_name().to_string_lossy()))
    };
    // Errors are ignored, because another process may be removing the same files.
    cached_entries(index_folder)
        .filter(|file| !wanted.contains(&file.path()))
        .for_each(|file| _ = fs::remove_file(file.path()));
    for folder in cached_entries(cache_root) {
        let age = folder.metadata().and_then(|folder| folder.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > MAX_UNUSED_AGE) {
            _ = fs::remove_dir_all(folder.path());
        }
    }
}
