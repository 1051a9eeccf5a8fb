//! What the driver of a run tells its executors.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use crate::config::JobConfig;
use crate::corpus::InputFile;
use crate::error::Result;
use crate::store::io::Fingerprint;
use crate::store::tasks::Workspace;
use crate::util::progress::Progress;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The transport that carries requests from the driver to the executors.
pub trait Cluster: Sync {
    /// Has some executor call `Workers::perform` for each of `partitions`, at least once.
    /// `Error::Cluster` means that another attempt may succeed. It stops waiting once `is_abandoned`
    /// says so.
    fn dispatch(
        &self,
        batch_request: &BatchRequest,
        partitions: &[usize],
        is_abandoned: &AtomicBool,
        progress: &dyn Progress,
    ) -> Result<()>;
}

/// Names one batch of one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BatchRequest {
    pub version: String,
    pub out: PathBuf,
    /// A random id, which tells this run from others into the same folder.
    pub run: String,
    pub batch: usize,
    pub stage: String,
}

impl BatchRequest {
    pub fn spec_path(&self) -> PathBuf {
        spec_path(&self.out, &self.run)
    }
}

/// The specification of a run, from which every executor starts. It is kept in the output folder
/// while the run lasts.
#[derive(Serialize, Deserialize)]
pub struct RunSpec {
    pub job: JobConfig,
    /// The input files as the driver listed them, so that one which arrives later changes nothing.
    pub sources: Vec<InputFile>,
    /// A hash of the methods, models and reused resources. Each executor reads its own copies of
    /// those, and checks them against it.
    pub content_hash: Fingerprint,
}

pub fn spec_path(out: &Path, run: &str) -> PathBuf {
    Workspace::run_spec_folder(out).join(format!("{run}.json"))
}
