//! The limits on threads and memory, and how they are divided among tasks.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::size::ByteSize;
use crate::corpus::RejectBudget;
use crate::error::{Error, IoContext, Result};
use crate::store::index::SortBudget;
use crate::util::cache::keep_caches_small;

/// The memory that any process holds: the lexicon, the annotator, and buffers.
const FIXED_BYTES: u64 = 128 << 20;
/// The least memory for one task: a chunk's annotation, its counts and a Parquet row group.
const LEAST_TASK_BYTES: u64 = 192 << 20;
/// The least limit that has room for the caches of ranking at their usual size.
const LEAST_BYTES_FOR_CACHES: u64 = 1 << 30;
const DEFAULT_TASK_BYTES: u64 = 1 << 30;

#[derive(Clone, Default)]
pub struct Limits {
    pub threads: Option<NonZeroUsize>,
    pub memory: Option<ByteSize>,
    pub temp_dir: Option<PathBuf>,
    pub rejects: RejectBudget,
}

impl Limits {
    pub fn threads(&self) -> usize {
        self.threads
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, NonZeroUsize::get)
    }

    /// Sizes the caches, and the pool that models and features run on. For the pool, only the first
    /// call in a process counts.
    pub fn apply_to_process(&self) {
        let is_tight = self.memory.is_some_and(|limit| limit.0 < LEAST_BYTES_FOR_CACHES);
        keep_caches_small(is_tight);
        if is_tight {
            // The allocator keeps freed pages for a while, which would add a fifth to the peak.
            mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
        }
        _ = rayon::ThreadPoolBuilder::new().num_threads(self.threads()).build_global();
    }

    /// Checks that the memory limit leaves `bytes` for `purpose`. The error names the least limit
    /// that would do.
    pub fn require(&self, bytes: u64, purpose: &str) -> Result<()> {
        let least = ByteSize(FIXED_BYTES + bytes);
        match self.memory {
            Some(limit) if limit.0 < least.0 => Err(Error::Usage(format!(
                "a memory limit of {limit} is too small: {purpose} needs at least {least}"
            ))),
            _ => Ok(()),
        }
    }

    /// How many tasks run at once, and each one's budget for sorting.
    pub fn divide(&self, default_temp_dir: PathBuf) -> Result<(usize, SortBudget)> {
        self.require(LEAST_TASK_BYTES, "one task")?;
        let threads = self.threads() as u64;
        let spare = self.memory.map_or(threads * DEFAULT_TASK_BYTES, |limit| limit.0 - FIXED_BYTES);
        let workers = threads.min(spare / LEAST_TASK_BYTES);
        if let Some(folder) = &self.temp_dir {
            tempfile::tempfile_in(folder).at(folder)?;
        }
        // The other half is for what a task holds beside its sort, and for the allocator's slack.
        let bytes = usize::try_from(spare / workers / 2).unwrap_or(usize::MAX);
        Ok((
            workers as usize,
            SortBudget { bytes, temp_dir: self.temp_dir.clone().unwrap_or(default_temp_dir) },
        ))
    }
}
