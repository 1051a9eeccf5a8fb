//! The executor's side of a run on a cluster.
//!
//! Each run gets a thread that goes through the job's stages in step with the driver, and serves
//! the requests for each batch. The thread holds what the run has loaded: the lexicon, the
//! resources and the models. It ends when no request has come for a minute.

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

const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// The settings of an executor, which replace the job's.
pub struct MachineSettings {
    pub limits: Limits,
    pub device: Option<DeviceChoice>,
    pub progress: Box<dyn Progress + Send>,
}

/// Takes part in a run as an executor: goes through its stages, serving the requests of the queue.
pub type JoinRun = fn(RunSpec, &dyn RequestQueue, &dyn Progress) -> Result<()>;

/// The threads of an executor, one for each run that it takes part in.
pub struct Workers {
    machine: MachineSettings,
    join_run: JoinRun,
    /// The queue of each run's thread, by the run's id.
    runs: Mutex<HashMap<String, Sender<PartitionRequest>>>,
}

struct PartitionRequest {
    batch: usize,
    partition: usize,
    reply: Sender<Result<()>>,
}

impl Workers {
    pub fn new(machine: MachineSettings, join_run: JoinRun) -> Arc<Self> {
        Arc::new(Self { machine, join_run, runs: Mutex::default() })
    }

    /// Returns once the partition's tasks are committed.
    pub fn perform(self: &Arc<Self>, batch_request: &BatchRequest, partition: usize) -> Result<()> {
        if batch_request.version != VERSION {
            return Err(Error::Usage(format!(
                "an executor has lexsub {VERSION}, and the run {}",
                batch_request.version
            )));
        } else if !storage::exists(&batch_request.spec_path())? {
            return Err(not_posted(batch_request));
        }
        // A request is lost if it reaches a run's thread just as that ends, so it is sent again.
        for _ in 0..3 {
            let (reply, answer) = mpsc::channel();
            self.send(
                batch_request,
                PartitionRequest { batch: batch_request.batch, partition, reply },
            );
            if let Ok(outcome) = answer.recv() {
                return outcome;
            }
        }
        Err(Error::Cluster("an executor could not follow the run".into()))
    }

    fn send(self: &Arc<Self>, batch_request: &BatchRequest, request: PartitionRequest) {
        let mut runs = lock(&self.runs);
        if let Some(run_queue) = runs.get(&batch_request.run) {
            _ = run_queue.send(request);
            return;
        }
        let ((run_queue, queue), workers, batch_request) =
            (mpsc::channel(), self.clone(), batch_request.clone());
        runs.insert(batch_request.run.clone(), run_queue);
        std::thread::spawn(move || {
            let inbox =
                Inbox { queue: Mutex::new((Some(request), queue)), busy: AtomicUsize::new(0) };
            let outcome = without_panic(|| workers.serve_run(&batch_request, &inbox));
            lock(&workers.runs).remove(&batch_request.run);
            // Only this request gets the error. The others start a new thread, and meet it in turn.
            if let (Some(request), Err(error)) = (lock(&inbox.queue).0.take(), outcome) {
                _ = request.reply.send(Err(error));
            }
        });
    }

    fn serve_run(&self, batch_request: &BatchRequest, inbox: &Inbox) -> Result<()> {
        let (path, MachineSettings { limits, device, progress }) =
            (batch_request.spec_path(), &self.machine);
        let json = storage::read_if_present(&path)?.ok_or_else(|| not_posted(batch_request))?;
        let RunSpec { job, sources, content_hash } =
            serde_json::from_slice(&json).or_invalid(&path)?;
        // An executor may choose its own GPUs, but not overrule a job that asks for a kind of
        // device.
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
        (self.join_run)(RunSpec { job, sources, content_hash }, inbox, &**progress)
    }
}

fn not_posted(batch_request: &BatchRequest) -> Error {
    Error::Usage(format!(
        "an executor does not find this run in {}; the output must be on S3, or in a folder that all machines see at the same path",
        batch_request.out.display()
    ))
}

/// Turns a panic into an error that reaches the driver, so that the executor goes on serving.
fn without_panic(work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        Err(Error::Failed(format!(
            "a task met a fault: {}; `lexsub verify` checks the output folder",
            panic_message(&*panic)
        )))
    })
}

/// The requests of one run, in the order of their arrival.
struct Inbox {
    /// A request for a later batch that is being held back, and the requests behind it.
    queue: Mutex<(Option<PartitionRequest>, Receiver<PartitionRequest>)>,
    busy: AtomicUsize,
}

impl Inbox {
    /// The next request for `batch`. `None` if a later batch is asked for, or no request comes.
    fn next(&self, batch: usize) -> Option<PartitionRequest> {
        let (held, queue) = &mut *lock(&self.queue);
        loop {
            let request = match held.take().map_or_else(|| queue.recv_timeout(IDLE_TIMEOUT), Ok) {
                Err(RecvTimeoutError::Timeout) if self.busy.load(SeqCst) > 0 => continue,
                received => received.ok()?,
            };
            match request.batch.cmp(&batch) {
                // This thread has already collected that batch, so the task is done.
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
