//! A job whose tasks run in other processes. How the orders get there is up to a [`Cluster`].

mod crew;
mod driver;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use crew::{Crew, Machine};
pub use driver::run_on;

use super::Job;
use crate::corpus::Source;
use crate::error::Result;
use crate::progress::Progress;
use crate::store::{Fingerprint, Workspace};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub trait Cluster: Sync {
    /// Has [`Crew::perform`] called somewhere for each of `pieces`, once or more.
    /// [`crate::error::Error::Cluster`] is a failure that another attempt may get past.
    fn dispatch(&self, order: &Order, pieces: &[usize], progress: &dyn Progress) -> Result<()>;
}

/// A batch of one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    version: String,
    out: PathBuf,
    /// Tells this run from others into the same folder.
    run: String,
    batch: usize,
    pub stage: String,
}

impl Order {
    fn notice(&self) -> PathBuf {
        notice(&self.out, &self.run)
    }
}

/// What all processes of a run start from. It is posted in the output folder while the run lasts.
#[derive(Serialize, Deserialize)]
struct Notice {
    job: Job,
    /// As the driver found them, so that a file that arrives later confuses nobody.
    sources: Vec<Source>,
    /// A hash of the methods, models and given resources, which every machine reads for itself.
    basis: Fingerprint,
}

fn notice(out: &Path, run: &str) -> PathBuf {
    Workspace::notice_board(out).join(format!("{run}.json"))
}
