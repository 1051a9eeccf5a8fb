//! The executor's side of a run.
//!
//! A thread follows each run through its stages, and holds what the run has loaded: the lexicon, the
//! resources, the models. It ends when the run has been quiet for a while.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Notice, Order, VERSION};
use crate::error::{Blame, Error, Result};
use crate::model::DeviceChoice;
use crate::pipeline::member::contribute;
use crate::pipeline::preparation::Checked;
use crate::pipeline::role::{Batch, Requests, Role};
use crate::pipeline::{Job, Limits};
use crate::progress::Progress;
use crate::store::place;
use crate::threads::{lock, map_on_threads};

const QUIET: Duration = Duration::from_secs(60);

/// What an executor has its own say in.
pub struct Machine {
    pub limits: Limits,
    pub device: Option<DeviceChoice>,
    pub progress: Box<dyn Progress + Send>,
}

pub struct Crew {
    machine: Machine,
    /// By run.
    followers: Mutex<HashMap<String, Sender<Request>>>,
}

struct Request {
    batch: usize,
    piece: usize,
    reply: Sender<Result<()>>,
}

impl Crew {
    pub fn new(machine: Machine) -> Arc<Self> {
        Arc::new(Self { machine, followers: Mutex::default() })
    }

    /// Returns once the piece's tasks are committed.
    pub fn perform(self: &Arc<Self>, order: &Order, piece: usize) -> Result<()> {
        if order.version != VERSION {
            return Err(Error::Usage(format!(
                "an executor has lexsub {VERSION}, and the run {}",
                order.version
            )));
        } else if !place::exists(&order.notice())? {
            return Err(not_posted(order));
        }
        // A request is dropped if it reaches a follower that is just ending.
        for _ in 0..3 {
            let (reply, answer) = mpsc::channel();
            self.send(order, Request { batch: order.batch, piece, reply });
            if let Ok(outcome) = answer.recv() {
                return outcome;
            }
        }
        Err(Error::Cluster("an executor could not follow the run".into()))
    }

    fn send(self: &Arc<Self>, order: &Order, request: Request) {
        let mut followers = lock(&self.followers);
        if let Some(follower) = followers.get(&order.run) {
            _ = follower.send(request);
            return;
        }
        let ((follower, queue), crew, order) = (mpsc::channel(), self.clone(), order.clone());
        followers.insert(order.run.clone(), follower);
        std::thread::spawn(move || {
            let inbox =
                Inbox { queue: Mutex::new((Some(request), queue)), busy: AtomicUsize::new(0) };
            let outcome = without_panic(|| crew.follow(&order, &inbox));
            lock(&crew.followers).remove(&order.run);
            // The others that wait start a new follower, and so learn of the fault in their turn.
            if let (Some(request), Err(error)) = (lock(&inbox.queue).0.take(), outcome) {
                _ = request.reply.send(Err(error));
            }
        });
    }

    fn follow(&self, order: &Order, inbox: &Inbox) -> Result<()> {
        let (path, Machine { limits, device, progress }) = (order.notice(), &self.machine);
        let json = place::read_if_present(&path)?.ok_or_else(|| not_posted(order))?;
        let Notice { job, sources, basis } = serde_json::from_slice(&json).blame(&path)?;
        // It may name its own GPUs, but not overrule a job that asks for a kind of device.
        let device = match (&job.device, device) {
            (DeviceChoice::Auto, Some(own))
            | (DeviceChoice::Cuda(_), Some(own @ DeviceChoice::Cuda(_))) => own.clone(),
            (asked, _) => asked.clone(),
        };
        let job = Job {
            device,
            threads: limits.threads,
            memory_limit: limits.memory,
            temp_dir: limits.temp_dir.clone(),
            ..job
        };
        contribute(
            Checked::with_sources(&job, sources)?,
            Role::Follower(inbox),
            Some(basis),
            &**progress,
        )
        .map(drop)
    }
}

fn not_posted(order: &Order) -> Error {
    Error::Usage(format!(
        "an executor does not find this run in {}; the output must be on S3, or in a folder that all machines see at the same path",
        order.out.display()
    ))
}

fn without_panic(work: impl FnOnce() -> Result<()>) -> Result<()> {
    let failed = |_| {
        Err(Error::Unusable("a task met a fault; `lexsub verify` checks the output folder".into()))
    };
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(failed)
}

struct Inbox {
    /// The request that has been seen but not taken, and the rest.
    queue: Mutex<(Option<Request>, Receiver<Request>)>,
    busy: AtomicUsize,
}

impl Inbox {
    /// `None` once a later batch is asked for, or nothing any more.
    fn next(&self, batch: usize) -> Option<Request> {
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

impl Requests for Inbox {
    fn serve(
        &self,
        batch: Batch,
        threads: usize,
        work: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> Result<()> {
        map_on_threads(threads, std::iter::from_fn(|| self.next(batch.number)), |request| {
            self.busy.fetch_add(1, SeqCst);
            _ = request.reply.send(without_panic(|| work(request.piece)));
            self.busy.fetch_sub(1, SeqCst);
            Ok(())
        })?;
        if lock(&self.queue).0.is_some() { Ok(()) } else { Err(Error::Stopped) }
    }
}
