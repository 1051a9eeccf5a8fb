//! The executor's side of a run.
//!
//! A thread follows each run through its stages, and holds what the run has loaded: the lexicon, the
//! resources, the models. It ends when the run has been quiet for a while.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::request::{BatchRequest, RunSpec, VERSION};
use crate::config::{JobConfig, Limits};
use crate::error::{Error, ParseContext, Result};
use crate::exec::batch::{RequestQueue, StageBatch};
use crate::model::DeviceChoice;
use crate::store::io::storage;
use crate::store::tasks::{EarlyExit, TaskResult};
use crate::util::progress::Progress;
use crate::util::threads::{lock, map_on_threads, panic_message};

const QUIET: Duration = Duration::from_secs(60);

/// What an executor has its own say in.
pub struct MachineSettings {
    pub limits: Limits,
    pub device: Option<DeviceChoice>,
    pub progress: Box<dyn Progress + Send>,
}

/// Takes part in a run as an executor: goes through its stages, serving the requests of the queue.
pub type JoinRun = fn(RunSpec, &dyn RequestQueue, &dyn Progress) -> Result<()>;

pub struct Workers {
    machine: MachineSettings,
    join_run: JoinRun,
    /// By run.
    followers: Mutex<HashMap<String, Sender<PartitionRequest>>>,
}

struct PartitionRequest {
    batch: usize,
    partition: usize,
    reply: Sender<Result<()>>,
}

impl Workers {
    pub fn new(machine: MachineSettings, join_run: JoinRun) -> Arc<Self> {
        Arc::new(Self { machine, join_run, followers: Mutex::default() })
    }

    /// Returns once the partition's tasks are committed.
    pub fn perform(self: &Arc<Self>, order: &BatchRequest, partition: usize) -> Result<()> {
        if order.version != VERSION {
            return Err(Error::Usage(format!(
                "an executor has lexsub {VERSION}, and the run {}",
                order.version
            )));
        } else if !storage::exists(&order.notice())? {
            return Err(not_posted(order));
        }
        // A request is dropped if it reaches a follower that is just ending.
        for _ in 0..3 {
            let (reply, answer) = mpsc::channel();
            self.send(order, PartitionRequest { batch: order.batch, partition, reply });
            if let Ok(outcome) = answer.recv() {
                return outcome;
            }
        }
        Err(Error::Cluster("an executor could not follow the run".into()))
    }

    fn send(self: &Arc<Self>, order: &BatchRequest, request: PartitionRequest) {
        let mut followers = lock(&self.followers);
        if let Some(follower) = followers.get(&order.run) {
            _ = follower.send(request);
            return;
        }
        let ((follower, queue), workers, order) = (mpsc::channel(), self.clone(), order.clone());
        followers.insert(order.run.clone(), follower);
        std::thread::spawn(move || {
            let inbox =
                Inbox { queue: Mutex::new((Some(request), queue)), busy: AtomicUsize::new(0) };
            let outcome = without_panic(|| workers.follow(&order, &inbox));
            lock(&workers.followers).remove(&order.run);
            // The others that wait start a new follower, and so learn of the fault in their turn.
            if let (Some(request), Err(error)) = (lock(&inbox.queue).0.take(), outcome) {
                _ = request.reply.send(Err(error));
            }
        });
    }

    fn follow(&self, order: &BatchRequest, inbox: &Inbox) -> Result<()> {
        let (path, MachineSettings { limits, device, progress }) = (order.notice(), &self.machine);
        let json = storage::read_if_present(&path)?.ok_or_else(|| not_posted(order))?;
        let RunSpec { job, sources, basis } = serde_json::from_slice(&json).or_invalid(&path)?;
        // It may name its own GPUs, but not overrule a job that asks for a kind of device.
        let device = match (&job.device, device) {
            (DeviceChoice::Auto, Some(own))
            | (DeviceChoice::Cuda(_), Some(own @ DeviceChoice::Cuda(_))) => own.clone(),
            (asked, _) => asked.clone(),
        };
        let job = JobConfig {
            device,
            threads: limits.threads,
            memory_limit: limits.memory,
            temp_dir: limits.temp_dir.clone(),
            ..job
        };
        (self.join_run)(RunSpec { job, sources, basis }, inbox, &**progress)
    }
}

fn not_posted(order: &BatchRequest) -> Error {
    Error::Usage(format!(
        "an executor does not find this run in {}; the output must be on S3, or in a folder that all machines see at the same path",
        order.out.display()
    ))
}

/// Turns a panic into an error that reaches the driver, so that the executor goes on serving.
fn without_panic(work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        Err(Error::Unusable(format!(
            "a task met a fault: {}; `lexsub verify` checks the output folder",
            panic_message(&*panic)
        )))
    })
}

struct Inbox {
    /// The request that has been seen but not taken, and the rest.
    queue: Mutex<(Option<PartitionRequest>, Receiver<PartitionRequest>)>,
    busy: AtomicUsize,
}

impl Inbox {
    /// `None` once a later batch is asked for, or nothing any more.
    fn next(&self, batch: usize) -> Option<PartitionRequest> {
        let (held, queue) = &mut *lock(&self.queue);
        loop {
            let request = match held.take().map_or_else(|| queue.recv_timeout(QUIET), Ok) {
                Err(RecvTimeoutError::Timeout) if self.busy.load(SeqCst) > 0 => continue,
                received => received.ok()?,
            };
            match request.batch.cmp(&batch) {
                // The run has gone past it, so it is done.
                Ordering::Less => _ = request.reply.send(Ok(())),
                Ordering::Equal => return Some(request),
                Ordering::Greater => return held.replace(request),
            }
        }
    }
}

impl RequestQueue for Inbox {
    fn serve(
        &self,
        batch: StageBatch,
        threads: usize,
        work: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> TaskResult<()> {
        map_on_threads(threads, std::iter::from_fn(|| self.next(batch.number)), |request| {
            self.busy.fetch_add(1, SeqCst);
            _ = request.reply.send(without_panic(|| work(request.partition)));
            self.busy.fetch_sub(1, SeqCst);
            Ok(())
        })?;
        if lock(&self.queue).0.is_some() { Ok(()) } else { Err(EarlyExit::ShareDone) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_in_a_task_keeps_its_message() {
        let error = super::without_panic(|| panic!("row {} is out of range", 7)).unwrap_err();
        assert!(error.to_string().contains("row 7 is out of range"), "{error}");
    }
}
