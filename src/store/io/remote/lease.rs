//! A lock for an output folder on object storage, where nothing releases a lock when its process
//! dies.
//!
//! The holder rewrites a lock object every few seconds. A process that finds the lock held watches
//! the object for a while, and takes over if it does not change. So no clocks are compared, and a
//! killed run blocks nobody for long.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::objects::ObjectStorage;
use crate::error::{Error, Result};
use crate::util::threads::{IO_THREADS, lock, map_on_threads};

const RENEWAL_INTERVAL: Duration = Duration::from_secs(3);
/// How long a lock object must stay unchanged for its holder to count as dead.
const EXPIRY: Duration = Duration::from_secs(20);

/// A held lock, which a background thread renews until it is dropped.
pub struct Lease {
    holder: Arc<LeaseHolder>,
    /// The renewing thread, and the channel whose closing stops it.
    renewer: Option<(Sender<()>, JoinHandle<()>)>,
}

struct LeaseHolder {
    remote: &'static dyn ObjectStorage,
    path: PathBuf,
    /// A random string with which this holder starts the lock object's content.
    token: String,
    renewals: Mutex<u64>,
}

impl LeaseHolder {
    /// Rewrites the lock object, or releases the lock by emptying it if `keep` is false. Returns
    /// false if another process has taken over.
    fn renew(&self, keep: bool) -> Result<bool> {
        let mut renewals = lock(&self.renewals);
        *renewals += 1;
        let content = if keep { format!("{} {renewals}", self.token) } else { String::new() };
        // The object's version is read again each time, because a write whose response was lost may
        // have succeeded.
        match self.remote.read(&self.path)? {
            Some((held, version)) if held.starts_with(self.token.as_bytes()) => {
                let is_written =
                    self.remote.swap(&self.path, content.into(), Some(&version))?.is_some();
                // If the client retries a write that had succeeded, the retry is refused although
                // the lock is still ours.
                Ok(is_written
                    || self
                        .remote
                        .read(&self.path)?
                        .is_some_and(|(held, _)| held.starts_with(self.token.as_bytes())))
            }
            _ => Ok(false),
        }
    }
}

/// The content and the version of a lock object, if there is one.
type LockState = Option<(Vec<u8>, String)>;

/// Watches lock objects for up to [`EXPIRY`], and returns whether any changes from how it was
/// found. An absent or empty object is a free lock, and needs no wait.
fn is_any_renewed(remote: &dyn ObjectStorage, found: &[(&Path, &LockState)]) -> Result<bool> {
    let is_taken =
        |(_, state): &&(_, &LockState)| state.as_ref().is_some_and(|(held, _)| !held.is_empty());
    let (taken, start) = (Vec::from_iter(found.iter().filter(is_taken)), Instant::now());
    while !taken.is_empty() && start.elapsed() < EXPIRY {
        std::thread::sleep(RENEWAL_INTERVAL / 3);
        for &&(path, state) in &taken {
            if remote.read(path)? != *state {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

impl Lease {
    /// Whether a live process holds any of the locks. Finding that the holders are dead takes
    /// [`EXPIRY`].
    pub fn is_any_held(remote: &dyn ObjectStorage, paths: &[PathBuf]) -> Result<bool> {
        let states = map_on_threads(IO_THREADS, paths, |path| remote.read(path))?;
        is_any_renewed(remote, &Vec::from_iter(paths.iter().map(PathBuf::as_path).zip(&states)))
    }

    /// Takes the lock, or returns `None` if a live process holds it.
    pub fn take(remote: &'static dyn ObjectStorage, path: &Path) -> Result<Option<Self>> {
        let found = remote.read(path)?;
        if is_any_renewed(remote, &[(path, &found)])? {
            return Ok(None);
        }
        let token = format!("{:032x}", fastrand::u128(..));
        let expected = found.as_ref().map(|(_, version)| version.as_str());
        remote.swap(path, token.clone().into(), expected)?;
        let holder =
            Arc::new(LeaseHolder { remote, path: path.into(), token, renewals: Mutex::new(0) });
        if !holder.renew(true)? {
            return Ok(None);
        }
        let (stop, stopped) = mpsc::channel();
        let renewing = holder.clone();
        let renewer = std::thread::spawn(move || {
            while stopped.recv_timeout(RENEWAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                _ = renewing.renew(true);
            }
        });
        Ok(Some(Self { holder, renewer: Some((stop, renewer)) }))
    }

    /// Fails if the lease has been lost, as it can be while the network is down.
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
