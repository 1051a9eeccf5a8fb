//! Runs the tasks of a stage side by side, within the limits on threads and memory.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ByteSize;
use super::role::{Batch, Role};
use crate::corpus::RejectBudget;
use crate::error::{At, Error, Result};
use crate::progress::{Meter, Progress, Unit};
use crate::store::{Access, Budget, Shard, Stage, Task, Tasks, Workspace, fetch_each};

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
    pub(super) role: Role<'a>,
    batches: AtomicUsize,
}

impl<'a> Runner<'a> {
    pub fn open(out: &Path, limits: &Limits, progress: &'a dyn Progress) -> Result<Self> {
        Self::with_role(Role::Alone, out, limits, progress)
    }

    pub(super) fn with_role(
        role: Role<'a>,
        out: &Path,
        limits: &Limits,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let (workers, mut budget) = limits.divide(PathBuf::new())?;
        let workspace = Workspace::open(out, role.tenure(), limits.temp_dir.as_deref())?;
        if limits.temp_dir.is_none() {
            budget.temp_dir = workspace.scratch();
        }
        let (reject_budget, batches) = (limits.rejects, AtomicUsize::new(0));
        Ok(Self { workspace, budget, progress, workers, reject_budget, role, batches })
    }

    /// For tasks that are never handed to another process.
    pub fn here(&self) -> Tasks<'_> {
        let access = if matches!(self.role, Role::Preview) { Access::Preview } else { Access::Run };
        Tasks { workspace: &self.workspace, access }
    }

    pub fn meter<P: Piece>(&self, name: &str, pieces: &[P]) -> Box<dyn Meter> {
        self.progress.stage(name, pieces.iter().map(P::size).sum(), P::UNIT)
    }

    /// A batch: the results of `work` for all `pieces`, wherever it ran. All that is slow must be within
    /// the tasks, since every process calls `work` to find them. Which batches there are must depend
    /// on the job alone.
    pub fn each<P: Sync, R: Send>(
        &self,
        stage: Stage,
        pieces: &[P],
        work: impl Fn(&P, Tasks) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.each_on(self.workers, stage, pieces, work)
    }

    pub fn each_on<P: Sync, R: Send>(
        &self,
        threads: usize,
        stage: Stage,
        pieces: &[P],
        work: impl Fn(&P, Tasks) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let batch = Batch { number: self.batches.fetch_add(1, Relaxed), stage };
        self.role.perform(&self.workspace, (batch, threads), pieces, work)
    }

    /// A batch with one task for each piece. `inputs` gives what a piece's result depends on.
    pub fn tasks<P: Piece, I: Serialize, S: Serialize + DeserializeOwned + Send>(
        &self,
        stage: Stage,
        pieces: &[P],
        inputs: impl Fn(&P) -> I + Sync,
        body: impl Fn(&P, &Path) -> Result<S> + Sync,
    ) -> Result<Vec<Task<S>>> {
        let meter = self.meter(stage.name, pieces);
        self.each(stage, pieces, |piece, tasks| {
            let task = tasks.run(stage, &inputs(piece), |out| body(piece, out))?;
            self.record(&*meter, task.reused, tasks, piece.size());
            Ok(task)
        })
    }

    /// A batch of one task.
    pub fn task<S: Serialize + DeserializeOwned + Send>(
        &self,
        stage: Stage,
        inputs: &(impl Serialize + Sync),
        body: impl Fn(&Path) -> Result<S> + Sync,
    ) -> Result<Task<S>> {
        let mut only = self.each(stage, &[()], |(), tasks| tasks.run(stage, inputs, &body))?;
        only.pop().ok_or(Error::Pending(stage.name))
    }

    /// The rate that is shown is that of the work which this process has been waiting for.
    pub fn record(&self, meter: &dyn Meter, reused: bool, tasks: Tasks, size: u64) {
        let is_awaited = tasks.access == Access::Run || matches!(self.role, Role::Driver(_));
        if is_awaited && !reused { meter.advance(size) } else { meter.skip(size) }
    }

    /// Calls `read` with a folder for each of `tasks`, in which the tallies `names` have the buckets of `shard`.
    pub fn with_shard_of<S: Sync, T>(
        &self,
        tasks: &[Task<S>],
        (names, shard): (&[&str], Shard),
        read: impl FnOnce(&[&Path]) -> Result<T>,
    ) -> Result<T> {
        let scratch =
            tempfile::tempdir_in(self.workspace.scratch()).at(&self.workspace.scratch())?;
        let folders = fetch_each(tasks, |task| task.fetch_shard(names, shard, scratch.path()))?;
        read(&folders.iter().map(PathBuf::as_path).collect::<Vec<_>>())
    }
}

/// A local folder for each of `tasks`, with all its files.
pub fn folders<S: Sync>(tasks: &[Task<S>]) -> Result<Vec<&Path>> {
    fetch_each(tasks, Task::fetch)
}
