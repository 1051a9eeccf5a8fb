//! Gathers everything that the report shows from an output folder, and from the earlier run that it
//! is compared with. It reads a few columns of the tables, and keeps only samples in memory.

use std::path::Path;

use super::rejects::RejectSummary;
use super::senses::{ShownWord, read_senses};
use super::sentences::ExplainedSentences;
use super::target_sample::{Agreement, TargetSample};
use crate::commands::statistics::{RunHistory, RunStatistics};
use crate::error::{Error, Result};
use crate::store::io::require_local;
use crate::store::publish::Manifest;

pub struct RunReport {
    pub name: String,
    pub written_by: String,
    pub statistics: RunStatistics,
    pub previous: Option<PreviousRun>,
    pub sample: TargetSample,
    pub rejects: RejectSummary,
    /// The sample of sentences whose substitutes are shown with the features behind their scores.
    pub explained: ExplainedSentences,
    pub senses: Option<Vec<ShownWord>>,
}

/// The run that a report compares its own with.
pub struct PreviousRun {
    pub name: String,
    pub statistics: RunStatistics,
    /// How far the two runs' substitutes match. `None` for a run that was replaced,
    /// whose tables are gone.
    pub agreement: Option<Agreement>,
}

/// The output folder of a finished run.
struct RunFolder {
    manifest: Manifest,
    statistics: RunStatistics,
    /// The statistics of the run that this one replaced, if any.
    replaced: Option<RunStatistics>,
}

impl RunFolder {
    fn open(folder: &Path) -> Result<Self> {
        require_local(folder)?;
        let manifest = Manifest::read_with_lock(folder)?;
        let RunHistory { figures: statistics, previous: replaced } = RunHistory::of(&manifest)?;
        let statistics = statistics.ok_or_else(|| {
            Error::invalid(folder, "holds no substitutes; `lexsub run` writes them")
        })?;
        Ok(Self { manifest, statistics, replaced })
    }
}

impl RunReport {
    /// Reads the run in `folder`, and compares it with the one in `previous`, or else with the run
    /// that it replaced.
    pub fn read(folder: &Path, previous: Option<&Path>) -> Result<Self> {
        let RunFolder { manifest, statistics, replaced } = RunFolder::open(folder)?;
        let sample = TargetSample::read(&manifest)?;
        let previous = match previous {
            Some(folder) => {
                let other = RunFolder::open(folder)?;
                Some(PreviousRun {
                    name: folder.display().to_string(),
                    statistics: other.statistics,
                    agreement: Some(sample.agreement_with(&other.manifest)?),
                })
            }
            None => replaced.map(|statistics| PreviousRun {
                name: "the run before".into(),
                statistics,
                agreement: None,
            }),
        };
        Ok(Self {
            name: folder.display().to_string(),
            written_by: manifest.written_by.clone(),
            statistics,
            previous,
            sample,
            rejects: RejectSummary::read(&manifest)?,
            senses: read_senses(&manifest)?,
            explained: ExplainedSentences::read(&manifest)?,
        })
    }
}
