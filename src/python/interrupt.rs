//! Runs work on a thread of its own while Python's thread waits without the GIL and watches for
//! Ctrl-C. Errors and warnings become Python's.
//!
//! An interrupted job stops at its next report of progress, by unwinding. That releases its lock and
//! removes its scratch files as an error would, and no stage needs a check of its own.

use std::panic::resume_unwind;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::prelude::*;

use crate::error::{Error, Result};
use crate::store::io::redact_secrets;
use crate::util::progress::{Meter, Progress, Unit};
use crate::util::threads::lock;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long interrupted work gets to stop. After that it is left to stop in the background.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
struct Watched {
    is_interrupted: Arc<AtomicBool>,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl Meter for Watched {
    fn advance(&self, _: u64) {
        if self.is_interrupted.load(Relaxed) {
            resume_unwind(Box::new("interrupted"));
        }
    }

    fn skip(&self, units: u64) {
        self.advance(units);
    }
}

impl Progress for Watched {
    fn note(&self, _: &str) {}

    fn warn(&self, message: &str) {
        lock(&self.warnings).push(redact_secrets(message));
    }

    fn stage(&self, _: &str, _: u64, _: Unit) -> Box<dyn Meter> {
        self.advance(0);
        Box::new(self.clone())
    }
}

pub fn without_gil<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&dyn Progress) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let (watched, (sender, receiver)) = (Watched::default(), mpsc::channel());
    let (progress, receiver) = (watched.clone(), Mutex::new(receiver));
    std::thread::spawn(move || sender.send(work(&progress)).is_ok());
    let wait = |time| py.detach(|| lock(&receiver).recv_timeout(time));
    let errors = py.import("lexsub.errors")?;
    let outcome = loop {
        let outcome = wait(POLL_INTERVAL);
        let warnings = std::mem::take(&mut *lock(&watched.warnings));
        let warned =
            warnings.iter().try_for_each(|one| errors.call_method1("warn", (one,)).map(drop));
        if let Err(interruption) = warned.and_then(|()| py.check_signals()) {
            watched.is_interrupted.store(true, Relaxed);
            _ = wait(GRACE);
            return Err(interruption);
        }
        match outcome {
            Ok(outcome) => break outcome,
            Err(RecvTimeoutError::Disconnected) => break Err(Error::internal("a thread panicked")),
            Err(RecvTimeoutError::Timeout) => {}
        }
    };
    outcome.or_else(|error| {
        let class = if matches!(error, Error::Usage(_)) { "UsageError" } else { "LexsubError" };
        Err(PyErr::from_value(errors.call_method1(class, (redact_secrets(&error.to_string()),))?))
    })
}
