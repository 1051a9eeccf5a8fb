//! The driver's side of a run on a cluster. It sends each batch to the executors, watches the
//! output folder for finished tasks, and retries the rest. It reads receipts, never data.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::request::{BatchRequest, Cluster, RunSpec, VERSION, spec_path};
use crate::config::JobConfig;
use crate::corpus::InputFile;
use crate::error::{Error, IoContext, Result};
use crate::exec::batch::{Dispatcher, StageBatch};
use crate::exec::runner::Runner;
use crate::store::io::{Fingerprint, remove_on_shutdown, storage};
use crate::store::tasks::Workspace;
use crate::util::progress::Progress;
use crate::util::timeout::network_timeout;

/// The driver gives up after this many attempts in a row that finish no task.
const MAX_ATTEMPTS: u32 = 4;
/// The most partitions in one job of the cluster, whose plan must fit in a gRPC message.
const MAX_PARTITIONS: usize = 1 << 13;
const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// Tasks start in order, so to show progress it is enough to poll the first that are unfinished.
const POLLED_PARTITIONS: usize = 64;

pub struct Driver<'a> {
    cluster: &'a dyn Cluster,
    job: &'a JobConfig,
    run: String,
    progress: &'a dyn Progress,
}

type Collect<'a> = &'a (dyn Fn(&[usize]) -> Result<Vec<usize>> + Sync);

impl<'a> Driver<'a> {
    /// The paths in `job` must be absolute, since executors have other working directories.
    pub fn new(cluster: &'a dyn Cluster, job: &'a JobConfig, progress: &'a dyn Progress) -> Self {
        Self { cluster, job, run: format!("{:032x}", fastrand::u128(..)), progress }
    }

    /// Writes the run's specification into the output folder, where executors read it.
    pub fn post(
        &self,
        runner: &Runner,
        files: &[InputFile],
        content_hash: Fingerprint,
    ) -> Result<()> {
        let (board, scratch) =
            (Workspace::run_spec_folder(&self.job.out), runner.workspace.scratch());
        let stale: Vec<_> =
            storage::names_in(&board)?.iter().map(|name| board.join(name)).collect();
        storage::remove_if_present(&stale)?;
        if board.starts_with(&scratch) {
            std::fs::create_dir_all(&board).at(&board)?;
        }
        let content = RunSpec { job: self.job.clone(), sources: files.to_vec(), content_hash };
        let json = serde_json::to_vec(&content).map_err(|cause| {
            Error::Usage(format!("this job cannot be sent to a cluster: {cause}"))
        })?;
        remove_on_shutdown(spec_path(&self.job.out, &self.run));
        storage::replace(&scratch.join("draft"), &spec_path(&self.job.out, &self.run), &json)
    }

    /// Returns the partitions that are left, and what the cluster made of the order. The attempt ends
    /// when no task has finished for the time of `patience`, whatever the scheduler says or fails to say.
    fn attempt(
        &self,
        batch_request: &BatchRequest,
        mut partitions: Vec<usize>,
        patience: Duration,
        collect: Collect,
    ) -> Result<(Vec<usize>, Result<()>)> {
        let (given, (done, ended)) = (partitions.clone(), mpsc::channel::<()>());
        let (is_abandoned, mut last_progress) = (&AtomicBool::new(false), Instant::now());
        let outcome = std::thread::scope(|scope| {
            let dispatch = scope.spawn(move || {
                (
                    self.cluster.dispatch(batch_request, &given, is_abandoned, self.progress),
                    drop(done),
                )
                    .0
            });
            while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let (mut polled, before) = (0, partitions.len());
                // Keep polling while tasks are found done. An error here will recur in the last
                // poll below.
                while let Some(next) = partitions[polled..].chunks(POLLED_PARTITIONS).next() {
                    let (size, Ok(left)) = (next.len(), collect(next)) else { break };
                    let next = polled..polled + size;
                    polled += left.len();
                    if partitions.splice(next, left.iter().copied()).count() == left.len() {
                        break;
                    }
                }
                if partitions.len() < before {
                    last_progress = Instant::now();
                }
                if partitions.is_empty() || last_progress.elapsed() > patience {
                    is_abandoned.store(true, Relaxed);
                }
            }
            dispatch.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        Ok((collect(&partitions)?, outcome))
    }
}

impl Dispatcher for Driver<'_> {
    fn run_partitions(
        &self,
        batch: StageBatch,
        partitions: Vec<usize>,
        collect: Collect,
    ) -> Result<()> {
        let batch_request = BatchRequest {
            version: VERSION.into(),
            out: self.job.out.clone(),
            run: self.run.clone(),
            batch: batch.number,
            stage: batch.stage.slug(),
        };
        for mut partitions in partitions.chunks(MAX_PARTITIONS).map(Vec::from) {
            let mut attempts = 0;
            loop {
                // One task may take longer than the timeout, so each attempt waits twice as long.
                let (before, patience) = (partitions.len(), network_timeout()? * (2 << attempts));
                let outcome = self.attempt(&batch_request, partitions, patience, collect)?;
                partitions = outcome.0;
                attempts = if partitions.len() < before { 1 } else { attempts + 1 };
                let reason = match outcome.1 {
                    _ if partitions.is_empty() => break,
                    Err(Error::Cluster(reason)) => reason,
                    Err(error) => return Err(error),
                    Ok(()) => "the executors' results are not to be seen; all need the same files and models as this machine, and the same output folder".into(),
                };
                if attempts == MAX_ATTEMPTS {
                    return Err(Error::Cluster(format!(
                        "{}: {reason}. The same command goes on from the last finished task",
                        batch_request.stage
                    )));
                }
                self.progress.note(&format!("{}: {reason}. Trying again.", batch_request.stage));
                std::thread::sleep(Duration::from_secs(1 << (attempts - 1)));
            }
        }
        Ok(())
    }
}

impl Drop for Driver<'_> {
    /// Once the specification is gone, executors refuse the requests that are left of the run.
    fn drop(&mut self) {
        _ = storage::remove_if_present(&[spec_path(&self.job.out, &self.run)]);
    }
}
