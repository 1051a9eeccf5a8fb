//! What the driver of a run tells its executors.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::JobConfig;
use crate::corpus::InputFile;
use crate::error::Result;
use crate::store::io::Fingerprint;
use crate::store::tasks::Workspace;
use crate::util::progress::Progress;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub trait Cluster: Sync {
    /// Has [`Workers::perform`] called somewhere for each of `partitions`, once or more.
    /// [`crate::error::Error::Cluster`] is a failure that another attempt may get past.
    fn dispatch(
        &self,
        order: &BatchRequest,
        partitions: &[usize],
        progress: &dyn Progress,
    ) -> Result<()>;
}

/// A batch of one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BatchRequest {
    pub version: String,
    pub out: PathBuf,
    /// Tells this run from others into the same folder.
    pub run: String,
    pub batch: usize,
    pub stage: String,
}

impl BatchRequest {
    pub fn notice(&self) -> PathBuf {
        notice(&self.out, &self.run)
    }
}

/// What all processes of a run start from. It is posted in the output folder while the run lasts.
#[derive(Serialize, Deserialize)]
pub struct RunSpec {
    pub job: JobConfig,
    /// As the driver found them, so that a file that arrives later confuses nobody.
    pub sources: Vec<InputFile>,
    /// A hash of the methods, models and given resources, which every machine reads for itself.
    pub basis: Fingerprint,
}

pub fn notice(out: &Path, run: &str) -> PathBuf {
    Workspace::notice_board(out).join(format!("{run}.json"))
}
