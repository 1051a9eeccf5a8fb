//! The process that plans a run on a cluster, and publishes it. It reads receipts, never data.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::request::{BatchRequest, Cluster, RunSpec, VERSION, notice};
use crate::config::JobConfig;
use crate::corpus::InputFile;
use crate::error::{Error, IoContext, Result};
use crate::exec::batch::{Dispatcher, StageBatch};
use crate::exec::runner::Runner;
use crate::store::io::{Fingerprint, remove_on_shutdown, storage};
use crate::store::tasks::Workspace;
use crate::util::progress::Progress;

/// In a row that finish no task.
const MOST_ATTEMPTS: u32 = 4;
/// In one job of the cluster, whose plan must fit in a message.
const MOST_PIECES: usize = 1 << 13;
const LOOK_INTERVAL: Duration = Duration::from_secs(2);
/// Tasks start in order, so for the sake of progress it is enough to look at the first that are left.
const PIECES_LOOKED_AT: usize = 64;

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
    pub fn post(&self, runner: &Runner, files: &[InputFile], basis: Fingerprint) -> Result<()> {
        let (board, scratch) = (Workspace::notice_board(&self.job.out), runner.workspace.scratch());
        let stale: Vec<_> =
            storage::names_in(&board)?.iter().map(|name| board.join(name)).collect();
        storage::remove_if_present(&stale)?;
        if board.starts_with(&scratch) {
            std::fs::create_dir_all(&board).at(&board)?;
        }
        let content = RunSpec { job: self.job.clone(), sources: files.to_vec(), basis };
        let json = serde_json::to_vec(&content).map_err(|cause| {
            Error::Usage(format!("this job cannot be sent to a cluster: {cause}"))
        })?;
        remove_on_shutdown(notice(&self.job.out, &self.run));
        storage::replace(&scratch.join("draft"), &notice(&self.job.out, &self.run), &json)
    }

    /// Returns the partitions that are left, and what the cluster made of the order.
    fn attempt(
        &self,
        order: &BatchRequest,
        mut partitions: Vec<usize>,
        collect: Collect,
    ) -> Result<(Vec<usize>, Result<()>)> {
        let (given, (done, ended)) = (partitions.clone(), mpsc::channel::<()>());
        let outcome = std::thread::scope(|scope| {
            let dispatch = scope
                .spawn(move || (self.cluster.dispatch(order, &given, self.progress), drop(done)).0);
            while ended.recv_timeout(LOOK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let mut looked_at = 0;
                // It goes on for as long as it finds tasks done. A fault will show again below.
                while let Some(next) = partitions[looked_at..].chunks(PIECES_LOOKED_AT).next() {
                    let (size, Ok(left)) = (next.len(), collect(next)) else { break };
                    let next = looked_at..looked_at + size;
                    looked_at += left.len();
                    if partitions.splice(next, left.iter().copied()).count() == left.len() {
                        break;
                    }
                }
            }
            dispatch.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        Ok((collect(&partitions)?, outcome))
    }
}

impl Dispatcher for Driver<'_> {
    fn delegate(&self, batch: StageBatch, partitions: Vec<usize>, collect: Collect) -> Result<()> {
        let order = BatchRequest {
            version: VERSION.into(),
            out: self.job.out.clone(),
            run: self.run.clone(),
            batch: batch.number,
            stage: batch.stage.slug(),
        };
        for mut partitions in partitions.chunks(MOST_PIECES).map(Vec::from) {
            let mut attempts = 0;
            loop {
                let (before, outcome) =
                    (partitions.len(), self.attempt(&order, partitions, collect)?);
                partitions = outcome.0;
                attempts = if partitions.len() < before { 1 } else { attempts + 1 };
                let reason = match outcome.1 {
                    _ if partitions.is_empty() => break,
                    Err(Error::Cluster(reason)) => reason,
                    Err(error) => return Err(error),
                    Ok(()) => "the executors' results are not to be seen; all need the same files and models as this machine, and the same output folder".into(),
                };
                if attempts == MOST_ATTEMPTS {
                    return Err(Error::Cluster(format!(
                        "{}: {reason}. The same command goes on from the last finished task",
                        order.stage
                    )));
                }
                self.progress.note(&format!("{}: {reason}. Trying again.", order.stage));
                std::thread::sleep(Duration::from_secs(1 << (attempts - 1)));
            }
        }
        Ok(())
    }
}

impl Drop for Driver<'_> {
    /// Once the specification is gone, executors refuse the requests that are left of the run.
    fn drop(&mut self) {
        _ = storage::remove_if_present(&[notice(&self.job.out, &self.run)]);
    }
}
