//! The process that plans a run on a cluster, and publishes it. It reads receipts, never data.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::{Cluster, Notice, Order, VERSION, notice};
use crate::error::{At, Error, Result};
use crate::pipeline::preparation::Checked;
use crate::pipeline::role::{Batch, Delegate, Role};
use crate::pipeline::run::{Summary, run_as};
use crate::pipeline::{Job, Runner};
use crate::progress::Progress;
use crate::store::{Fingerprint, Workspace, place, remove_on_stop};

/// In a row that finish no task.
const MOST_ATTEMPTS: u32 = 4;
/// In one job of the cluster, whose plan must fit in a message.
const MOST_PIECES: usize = 1 << 13;
const LOOK_INTERVAL: Duration = Duration::from_secs(2);
/// Tasks start in order, so for the sake of progress it is enough to look at the first that are left.
const PIECES_LOOKED_AT: usize = 64;

struct Driver<'a> {
    cluster: &'a dyn Cluster,
    job: &'a Job,
    run: String,
    progress: &'a dyn Progress,
}

type Collect<'a> = &'a (dyn Fn(&[usize]) -> Result<Vec<usize>> + Sync);

pub fn run_on(cluster: &dyn Cluster, job: &Job, progress: &dyn Progress) -> Result<Summary> {
    let shared = job.clone().with_absolute_paths()?;
    let driver =
        Driver { cluster, job: &shared, run: format!("{:032x}", fastrand::u128(..)), progress };
    let summary = run_as(&shared, Role::Driver(&driver), progress, &|runner, checked, basis| {
        driver.post(runner, checked, basis)
    });
    // Without it, the executors drop what is left of the run.
    _ = place::remove_if_present(&[notice(&shared.out, &driver.run)]);
    summary.map(|summary| Summary { out: job.out.clone(), ..summary })
}

impl Driver<'_> {
    fn post(&self, runner: &Runner, checked: &Checked, basis: Fingerprint) -> Result<()> {
        let (board, scratch) = (Workspace::notice_board(&self.job.out), runner.workspace.scratch());
        let stale: Vec<_> = place::names_in(&board)?.iter().map(|name| board.join(name)).collect();
        place::remove_if_present(&stale)?;
        if board.starts_with(&scratch) {
            std::fs::create_dir_all(&board).at(&board)?;
        }
        let content = Notice { job: self.job.clone(), sources: checked.sources.clone(), basis };
        let json = serde_json::to_vec(&content).map_err(|cause| {
            Error::Usage(format!("this job cannot be sent to a cluster: {cause}"))
        })?;
        remove_on_stop(notice(&self.job.out, &self.run));
        place::replace(&scratch.join("draft"), &notice(&self.job.out, &self.run), &json)
    }

    /// Returns the pieces that are left, and what the cluster made of the order.
    fn attempt(
        &self,
        order: &Order,
        mut pieces: Vec<usize>,
        collect: Collect,
    ) -> Result<(Vec<usize>, Result<()>)> {
        let (given, (done, ended)) = (pieces.clone(), mpsc::channel::<()>());
        let outcome = std::thread::scope(|scope| {
            let dispatch = scope
                .spawn(move || (self.cluster.dispatch(order, &given, self.progress), drop(done)).0);
            while ended.recv_timeout(LOOK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let mut looked_at = 0;
                // It goes on for as long as it finds tasks done. A fault will show again below.
                while let Some(next) = pieces[looked_at..].chunks(PIECES_LOOKED_AT).next() {
                    let (size, Ok(left)) = (next.len(), collect(next)) else { break };
                    let next = looked_at..looked_at + size;
                    looked_at += left.len();
                    if pieces.splice(next, left.iter().copied()).count() == left.len() {
                        break;
                    }
                }
            }
            dispatch.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        Ok((collect(&pieces)?, outcome))
    }
}

impl Delegate for Driver<'_> {
    fn delegate(&self, batch: Batch, pieces: Vec<usize>, collect: Collect) -> Result<()> {
        let order = Order {
            version: VERSION.into(),
            out: self.job.out.clone(),
            run: self.run.clone(),
            batch: batch.number,
            stage: batch.stage.slug(),
        };
        for mut pieces in pieces.chunks(MOST_PIECES).map(Vec::from) {
            let mut attempts = 0;
            loop {
                let (before, outcome) = (pieces.len(), self.attempt(&order, pieces, collect)?);
                pieces = outcome.0;
                attempts = if pieces.len() < before { 1 } else { attempts + 1 };
                let reason = match outcome.1 {
                    _ if pieces.is_empty() => break,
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
