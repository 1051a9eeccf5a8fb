//! Runs the tasks of a stage side by side, within the limits on threads and memory.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ByteSize;
use crate::corpus::RejectBudget;
use crate::error::{At, Error, Result};
use crate::progress::{Meter, Progress, Unit};
use crate::store::{Budget, Shard, Stage, Task, Workspace};

/// What the process holds whatever it does: the lexicon, the annotator, and buffers.
const FIXED_BYTES: u64 = 128 << 20;
/// What one task needs: a chunk's annotation, its counts and a row group.
const LEAST_TASK_BYTES: u64 = 192 << 20;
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

    /// Sizes the pool that models and features run on. Only the first call in a process counts.
    pub fn start_threads(&self) {
        _ = rayon::ThreadPoolBuilder::new().num_threads(self.threads()).build_global();
    }

    /// Refuses a limit below `bytes` beyond the fixed share, naming the least that would do.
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
    pub fn divide(&self, default_temp_dir: PathBuf) -> Result<(usize, Budget)> {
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
            Budget { bytes, temp_dir: self.temp_dir.clone().unwrap_or(default_temp_dir) },
        ))
    }
}

/// What a stage has one task for, and how it counts towards progress.
pub trait Piece: Sync {
    const UNIT: Unit;
    fn size(&self) -> u64;
}

impl Piece for Shard {
    const UNIT: Unit = Unit::Items("shards");

    fn size(&self) -> u64 {
        1
    }
}

pub struct Runner<'a> {
    pub workspace: Workspace,
    pub budget: Budget,
    pub progress: &'a dyn Progress,
    pub workers: usize,
    pub reject_budget: RejectBudget,
}

impl<'a> Runner<'a> {
    pub fn open(out: &Path, limits: &Limits, progress: &'a dyn Progress) -> Result<Self> {
        Self::with(Workspace::open, out, limits, progress)
    }

    /// For a dry run: it stops at the first task that is not done.
    pub fn look_at(out: &Path, limits: &Limits, progress: &'a dyn Progress) -> Result<Self> {
        Self::with(Workspace::look_at, out, limits, progress)
    }

    fn with(
        workspace: fn(&Path) -> Result<Workspace>,
        out: &Path,
        limits: &Limits,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let (workers, budget) = limits.divide(Workspace::scratch_of(out))?;
        Ok(Self {
            workspace: workspace(out)?,
            budget,
            progress,
            workers,
            reject_budget: limits.rejects,
        })
    }

    pub fn meter<P: Piece>(&self, name: &str, pieces: &[P]) -> Box<dyn Meter> {
        self.progress.stage(name, pieces.iter().map(P::size).sum(), P::UNIT)
    }

    /// One task for each piece. `inputs` gives what a piece's result depends on.
    pub fn tasks<P: Piece, I: Serialize, S: Serialize + DeserializeOwned + Send>(
        &self,
        stage: Stage,
        pieces: &[P],
        inputs: impl Fn(&P) -> I + Sync,
        body: impl Fn(&P, &Path) -> Result<S> + Sync,
    ) -> Result<Vec<Task<S>>> {
        let meter = self.meter(stage.name, pieces);
        map_on_threads(self.workers, pieces, |piece| {
            let task = self.workspace.run(stage, &inputs(piece), |out| body(piece, out))?;
            record(&*meter, task.reused, piece.size());
            Ok(task)
        })
    }
}

pub fn record(meter: &dyn Meter, reused: bool, size: u64) {
    if reused { meter.skip(size) } else { meter.advance(size) }
}

pub fn folders<S>(tasks: &[Task<S>]) -> Vec<&Path> {
    tasks.iter().map(Task::folder).collect()
}

/// Maps in order, and starts nothing new after an error. Unlike a work-stealing pool, it never has
/// more than `threads` items under way, which is what bounds the memory.
pub fn map_on_threads<T, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let items = items.into_iter().enumerate().fuse();
    let threads = threads.min(items.size_hint().1.unwrap_or(threads));
    let queue = Mutex::new(Some(items));
    let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let worker = || {
        let items = std::iter::from_fn(|| queue().as_mut()?.next());
        items
            .map(|(at, item)| (at, work(item).inspect_err(|_| *queue() = None)))
            .collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .flat_map(|worker| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
