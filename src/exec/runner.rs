//! The interface through which stages run their tasks: in parallel, within the limits on threads
//! and memory, and in whichever process the role decides.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::batch::StageBatch;
use super::role::Role;
use crate::config::Limits;
use crate::corpus::RejectBudget;
use crate::error::{IoContext, Result};
use crate::store::index::{Shard, SortBudget};
use crate::store::publish::open_workspace;
use crate::store::tasks::{
    EarlyExit, Stage, Task, TaskMode, TaskResult, TaskStore, Workspace, fetch_each,
};
use crate::util::progress::{Meter, Progress, Unit};

/// The unit that a stage has one task for, such as a file, a chunk or a shard, with its size for
/// the progress bar.
pub trait Partition: Sync {
    const UNIT: Unit;
    fn size(&self) -> u64;
}

impl Partition for Shard {
    const UNIT: Unit = Unit::Items("shards");

    fn size(&self) -> u64 {
        1
    }
}

/// An open output folder, with this process's role and limits.
pub struct Runner<'a> {
    pub workspace: Workspace,
    pub budget: SortBudget,
    pub progress: &'a dyn Progress,
    /// How many tasks run at once.
    pub workers: usize,
    pub reject_budget: RejectBudget,
    pub role: Role<'a>,
    batches: AtomicUsize,
}

impl<'a> Runner<'a> {
    pub fn open(out: &Path, limits: &Limits, progress: &'a dyn Progress) -> Result<Self> {
        Self::with_role(Role::Alone, out, limits, progress)
    }

    pub fn with_role(
        role: Role<'a>,
        out: &Path,
        limits: &Limits,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let (workers, mut budget) = limits.divide(PathBuf::new())?;
        let workspace = open_workspace(out, role.access_mode(), limits.temp_dir.as_deref())?;
        if limits.temp_dir.is_none() {
            budget.temp_dir = workspace.scratch();
        }
        let (reject_budget, batches) = (limits.rejects, AtomicUsize::new(0));
        Ok(Self { workspace, budget, progress, workers, reject_budget, role, batches })
    }

    /// The task store for tasks that always run in this process.
    pub fn local_tasks(&self) -> TaskStore<'_> {
        let mode =
            if matches!(self.role, Role::Preview) { TaskMode::Preview } else { TaskMode::Run };
        TaskStore { workspace: &self.workspace, mode }
    }

    pub fn meter<P: Partition>(&self, name: &str, partitions: &[P]) -> Box<dyn Meter> {
        self.progress.stage(name, partitions.iter().map(P::size).sum(), P::UNIT)
    }

    /// Runs one batch, and returns the results of `work` for all `partitions`, wherever their tasks
    /// ran.
    ///
    /// Every process calls `work` to find the tasks, so all slow work must be inside them. Which
    /// batches a job has must depend on the job alone.
    pub fn each<P: Sync, R: Send>(
        &self,
        stage: Stage,
        partitions: &[P],
        work: impl Fn(&P, TaskStore) -> TaskResult<R> + Sync,
    ) -> TaskResult<Vec<R>> {
        self.each_on(self.workers, stage, partitions, work)
    }

    pub fn each_on<P: Sync, R: Send>(
        &self,
        threads: usize,
        stage: Stage,
        partitions: &[P],
        work: impl Fn(&P, TaskStore) -> TaskResult<R> + Sync,
    ) -> TaskResult<Vec<R>> {
        let batch = StageBatch { number: self.batches.fetch_add(1, Relaxed), stage };
        self.role.perform(&self.workspace, batch, threads, partitions, work)
    }

    /// A batch with one task for each partition. `inputs` gives what a partition's result depends
    /// on.
    pub fn tasks<P: Partition, I: Serialize, S: Serialize + DeserializeOwned + Send>(
        &self,
        stage: Stage,
        partitions: &[P],
        inputs: impl Fn(&P) -> I + Sync,
        body: impl Fn(&P, &Path) -> Result<S> + Sync,
    ) -> TaskResult<Vec<Task<S>>> {
        let meter = self.meter(stage.name, partitions);
        self.each(stage, partitions, |partition, tasks| {
            let task = tasks.run(stage, &inputs(partition), |out| body(partition, out))?;
            self.record(&*meter, task.reused, tasks, partition.size());
            Ok(task)
        })
    }

    /// A batch of one task.
    pub fn task<S: Serialize + DeserializeOwned + Send>(
        &self,
        stage: Stage,
        inputs: &(impl Serialize + Sync),
        body: impl Fn(&Path) -> Result<S> + Sync,
    ) -> TaskResult<Task<S>> {
        let mut only = self.each(stage, &[()], |(), tasks| tasks.run(stage, inputs, &body))?;
        only.pop().ok_or(EarlyExit::Pending(stage.name))
    }

    /// Advances the progress bar. Only work that this process waited for counts towards the rate.
    pub fn record(&self, meter: &dyn Meter, reused: bool, tasks: TaskStore, size: u64) {
        let is_awaited = tasks.mode == TaskMode::Run || matches!(self.role, Role::Driver(_));
        if is_awaited && !reused { meter.advance(size) } else { meter.skip(size) }
    }

    /// Calls `read` with a local folder for each of `tasks`, in which the count files `names` have
    /// at least the buckets of `shard`. From S3, only those buckets are downloaded.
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
