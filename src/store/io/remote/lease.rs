//! A lock on object storage, which knows nothing of processes.
//!
//! The holder rewrites an object every few seconds. Whoever finds it held watches it for a while, and
//! takes it over if it stands still. So no clocks are compared, and a killed run blocks nobody for long.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::objects::ObjectStorage;
use crate::error::{Error, Result};
use crate::util::threads::lock;

const RENEWAL: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Lease {
    holder: Arc<Holder>,
    renewer: Option<(Sender<()>, JoinHandle<()>)>,
}

struct Holder {
    remote: &'static dyn ObjectStorage,
    path: PathBuf,
    /// All that we write starts with it.
    name: String,
    renewals: Mutex<u64>,
}

impl Holder {
    /// False if another has taken over. Without `goes_on`, the lock is left free.
    fn renew(&self, goes_on: bool) -> Result<bool> {
        let mut renewals = lock(&self.renewals);
        *renewals += 1;
        let content = if goes_on { format!("{} {renewals}", self.name) } else { String::new() };
        // It is read afresh, since a write whose answer was lost may have succeeded.
        match self.remote.read(&self.path)? {
            Some((held, version)) if held.starts_with(self.name.as_bytes()) => {
                let is_written =
                    self.remote.swap(&self.path, content.into(), Some(&version))?.is_some();
                // Our own write is refused too, when the client repeats it.
                Ok(is_written
                    || self
                        .remote
                        .read(&self.path)?
                        .is_some_and(|(held, _)| held.starts_with(self.name.as_bytes())))
            }
            _ => Ok(false),
        }
    }
}

fn has_changed(
    remote: &dyn ObjectStorage,
    path: &Path,
    found: &Option<(Vec<u8>, String)>,
) -> Result<bool> {
    let start = Instant::now();
    while found.as_ref().is_some_and(|(held, _)| !held.is_empty()) && start.elapsed() < PATIENCE {
        std::thread::sleep(RENEWAL / 3);
        if remote.read(path)? != *found {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Lease {
    /// Whether a live process holds it. It takes a while to tell that a holder is dead.
    pub fn is_held(remote: &dyn ObjectStorage, path: &Path) -> Result<bool> {
        has_changed(remote, path, &remote.read(path)?)
    }

    /// `None` if a live process holds it.
    pub fn take(remote: &'static dyn ObjectStorage, path: &Path) -> Result<Option<Self>> {
        let found = remote.read(path)?;
        if has_changed(remote, path, &found)? {
            return Ok(None);
        }
        let name = format!("{:032x}", fastrand::u128(..));
        let expected = found.as_ref().map(|(_, version)| version.as_str());
        remote.swap(path, name.clone().into(), expected)?;
        let holder = Arc::new(Holder { remote, path: path.into(), name, renewals: Mutex::new(0) });
        if !holder.renew(true)? {
            return Ok(None);
        }
        let ((stop, stopped), renewing) = (mpsc::channel(), holder.clone());
        let renewer = std::thread::spawn(move || {
            while stopped.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                _ = renewing.renew(true);
            }
        });
        Ok(Some(Self { holder, renewer: Some((stop, renewer)) }))
    }

    /// An error if it was lost, as it can be while the network is down.
    pub fn confirm(&self) -> Result<()> {
        match self.holder.renew(true)? {
            true => Ok(()),
            false => {
                Err(Error::invalid(&self.holder.path, "another lexsub has taken this folder over"))
            }
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, renewer)) = self.renewer.take() {
            drop(stop);
            _ = renewer.join();
        }
        _ = self.holder.renew(false);
    }
}
