//! The roles that a process can have in a job, and what each does with a batch of tasks.
//!
//! Every process of a job runs the same stage code, and so meets the same batches in the same
//! order. They tell each other only a batch's number and a partition's index. The results pass
//! through the output folder.

use super::array_share::ArrayShare;
use super::batch::{Dispatcher, RequestQueue, StageBatch};
use crate::error::Error;
use crate::store::tasks::{
    AccessMode, EarlyExit, Stage, TaskMode, TaskResult, TaskStore, Workspace,
};
use crate::util::threads::{IO_THREADS, lock, map_on_threads, try_map_on_threads};

/// What this process does about each batch of a job.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// Runs every task, and publishes.
    Alone,
    /// A dry run, which leaves at the first task that is not done.
    Preview,
    /// A member of a job array, which runs its share of one stage and leaves.
    Member { stage: Stage, share: ArrayShare, order: StageOrder },
    /// Publishes what the members of a job array did.
    Finisher { order: StageOrder },
    /// Has a cluster run the tasks, and publishes them.
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    Driver(&'a dyn Dispatcher),
    /// Runs the tasks that a driver asks for.
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    Executor(&'a dyn RequestQueue),
}

/// The stages that a job array runs, in their order.
pub type StageOrder = &'static [Stage];

impl Role<'_> {
    pub fn access_mode(self) -> AccessMode {
        match self {
            Self::Alone | Self::Finisher { .. } | Self::Driver(_) => AccessMode::Owner,
            Self::Preview => AccessMode::ReadOnly,
            Self::Member { .. } => AccessMode::Member,
            Self::Executor(_) => AccessMode::Executor,
        }
    }

    pub fn is_one_of_several(self) -> bool {
        !matches!(self, Self::Alone | Self::Preview)
    }

    pub fn runs_models(self) -> bool {
        !matches!(self, Self::Finisher { .. } | Self::Driver(_))
    }

    /// The results of `work` for all `partitions`, whichever process ran their tasks.
    pub fn perform<P: Sync, R: Send>(
        self,
        workspace: &Workspace,
        batch: StageBatch,
        threads: usize,
        partitions: &[P],
        work: impl Fn(&P, TaskStore) -> TaskResult<R> + Sync,
    ) -> TaskResult<Vec<R>> {
        let with = |mode, partition: &P| work(partition, TaskStore { workspace, mode });
        let run = |partitions: &[P]| {
            try_map_on_threads(threads, partitions, |one| with(TaskMode::Run, one))
        };
        let collect =
            || try_map_on_threads(IO_THREADS, partitions, |one| with(TaskMode::Collect, one));
        let position = |order: StageOrder, stage| order.iter().position(|&other| other == stage);
        match self {
            Self::Alone => run(partitions),
            Self::Preview => {
                try_map_on_threads(threads, partitions, |one| with(TaskMode::Preview, one))
            }
            Self::Member { stage, share, .. } if batch.stage == stage => {
                run(&partitions[share.of(partitions.len())])?;
                Err(EarlyExit::ShareDone)
            }
            Self::Member { stage, order, .. }
                if position(order, batch.stage) > position(order, stage) =>
            {
                Err(EarlyExit::ShareDone)
            }
            Self::Member { order, .. } | Self::Finisher { order }
                if order.contains(&batch.stage) =>
            {
                collect().map_err(|exit| must_be_finished(batch.stage, exit))
            }
            // The small stages get no job array of their own. Each member starts with its own
            // share of one, and then finds most of the rest done.
            Self::Member { share, .. } => {
                run(&partitions[share.of(partitions.len())])?;
                run(partitions)
            }
            Self::Finisher { .. } => run(partitions),
            Self::Driver(cluster) => drive(cluster, batch, partitions, with),
            Self::Executor(requests) => {
                let unknown =
                    || Error::Failed("the executor sees other files than the run does".into());
                requests.serve(batch, threads, &|at| {
                    let partition = partitions.get(at).ok_or_else(unknown)?;
                    with(TaskMode::Run, partition).map(drop).map_err(EarlyExit::into_error)
                })?;
                collect()
            }
        }
    }
}

/// In a job array, a missing task of an earlier stage means that one of its shards was not run.
fn must_be_finished(stage: Stage, exit: EarlyExit) -> EarlyExit {
    let EarlyExit::Pending(_) = exit else { return exit };
    EarlyExit::Failed(Error::Failed(format!(
        "the stage {} is not finished; run all its shards first, with the same settings and input",
        stage.slug()
    )))
}

/// Sends the partitions that no earlier run has done to the cluster, and gathers all results.
fn drive<P: Sync, R: Send>(
    cluster: &dyn Dispatcher,
    batch: StageBatch,
    partitions: &[P],
    with: impl Fn(TaskMode, &P) -> TaskResult<R> + Sync,
) -> TaskResult<Vec<R>> {
    let results = std::sync::Mutex::new(partitions.iter().map(|_| None).collect::<Vec<_>>());
    let missing = |mode, places: &[usize]| {
        let look = |&at: &usize| match with(mode, &partitions[at]) {
            Err(EarlyExit::Pending(_)) => Ok(Some(at)),
            Err(other) => Err(other.into_error()),
            Ok(result) => {
                lock(&results)[at] = Some(result);
                Ok(None)
            }
        };
        Ok(map_on_threads(IO_THREADS, places, look)?.into_iter().flatten().collect::<Vec<_>>())
    };
    let pending = missing(TaskMode::Reuse, &Vec::from_iter(0..partitions.len()))?;
    cluster.run_partitions(batch, pending, &|places| missing(TaskMode::Collect, places))?;
    let results = std::mem::take(&mut *lock(&results));
    results.into_iter().map(|result| result.ok_or(EarlyExit::Pending(batch.stage.name))).collect()
}
