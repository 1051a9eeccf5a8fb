//! The counts and times of a run. The manifest keeps them for the last two runs, so that `lexsub
//! report` can show what changed.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::stages::substitute::SUBSTITUTION;
use crate::store::publish::Manifest;
use crate::store::tasks::StageStatistics;

#[derive(Clone, Serialize, Deserialize)]
pub struct RunStatistics {
    pub files: u64,
    /// The files and folders within the inputs that were left out.
    #[serde(default)]
    pub skipped: u64,
    pub sentences: u64,
    pub tokens: u64,
    pub rejected: u64,
    pub targets: u64,
    pub substitutes: u64,
    pub seconds: f64,
    pub stages: IndexMap<String, StageStatistics>,
}

/// The statistics in a manifest.
#[derive(Default, Deserialize)]
pub struct RunHistory {
    pub figures: Option<RunStatistics>,
    /// The statistics of the run that this one replaced.
    pub previous: Option<RunStatistics>,
}

impl RunHistory {
    pub fn of(manifest: &Manifest) -> Result<Self> {
        Ok(manifest.details(SUBSTITUTION)?.unwrap_or_default())
    }
}
