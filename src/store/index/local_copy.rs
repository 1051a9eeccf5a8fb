//! Indexes are mapped, so one that lies on another machine is first copied to this one.
//!
//! The copies outlast the process. There is one of each index, which a newer one replaces, and
//! which goes after a week without use.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use crate::error::Result;
use crate::store::io::{Fingerprint, StoredFile, cache_home, is_remote};
use crate::util::threads::{IO_THREADS, lock, map_on_threads};

const UNUSED: Duration = Duration::from_secs(7 * 24 * 3600);

static OF_ALL_INDEXES: OnceLock<PathBuf> = OnceLock::new();

/// From now on, indexes in the file system are copied too, and all go to `folder`.
#[cfg(feature = "cluster")]
pub fn copy_all_indexes_to(folder: PathBuf) {
    _ = OF_ALL_INDEXES.set(folder);
}

/// The files of an index.
#[derive(Clone)]
pub struct IndexFiles {
    /// The folder in which it is published, or will be.
    pub folder: PathBuf,
    pub files: Vec<StoredFile>,
    /// A hash of all their content.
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
        !is_remote(&self.folder) && OF_ALL_INDEXES.get().is_none()
    }

    /// Paths that can be mapped, in the order in which the files were published.
    pub fn fetch(&self) -> Result<Vec<PathBuf>> {
        static COPYING: Mutex<()> = Mutex::new(());
        if self.is_local() {
            return Ok(self.files.iter().map(|file| file.location.clone()).collect());
        }
        let _alone = lock(&COPYING);
        let in_cache = || cache_home().unwrap_or_else(std::env::temp_dir).join("lexsub/indexes");
        let all = OF_ALL_INDEXES.get().cloned().unwrap_or_else(in_cache);
        let own =
            all.join(Fingerprint::of_bytes(self.folder.as_os_str().as_encoded_bytes()).to_string());
        let paths = map_on_threads(IO_THREADS, &self.files, |file| {
            if let Some(made_here) = file.copy.as_ref().filter(|copy| copy.exists()) {
                return Ok(made_here.clone());
            }
            let path = own.join(file.digest.checksum.to_string());
            file.copy_to(&path).map(|()| path)
        })?;
        _ = fs::File::open(&own).and_then(|folder| folder.set_modified(SystemTime::now()));
        tidy(&all, &own, &paths);
        Ok(paths)
    }
}

fn tidy(all: &Path, own: &Path, wanted: &[PathBuf]) {
    let ours = |folder: &Path| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter(|entry| Fingerprint::is_spelled_by(&entry.file_name().to_string_lossy()))
    };
    // Another process may be tidying too.
    ours(own)
        .filter(|file| !wanted.contains(&file.path()))
        .for_each(|file| _ = fs::remove_file(file.path()));
    for folder in ours(all) {
        let age = folder.metadata().and_then(|folder| folder.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > UNUSED) {
            _ = fs::remove_dir_all(folder.path());
        }
    }
}
