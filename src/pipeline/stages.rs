//! The stages of a run that a job array can be given.

use super::Job;
use super::annotation::ANNOTATE;
use super::chunks::SPLIT;
use super::plan::SUBSTITUTE;
use super::targets::FIND;
use super::{ngrams, thesaurus};
use crate::store::Stage;

/// In the order in which they run. Each needs those before it.
pub(super) const STAGES: [Stage; 13] = [
    SPLIT,
    ANNOTATE,
    ngrams::COUNT,
    ngrams::VOCABULARY,
    ngrams::BUILD,
    thesaurus::VOCABULARY,
    thesaurus::MERGE,
    thesaurus::SELECT,
    thesaurus::INVERT,
    thesaurus::JOIN,
    thesaurus::TABLES,
    FIND,
    SUBSTITUTE,
];

/// Those that `job` has.
pub fn stages_of(job: &Job) -> Vec<Stage> {
    let reads = job.spans.is_none() || !job.input.is_empty();
    let is_needed = |stage: &Stage| match *stage {
        FIND | SUBSTITUTE => true,
        SPLIT | ANNOTATE => reads,
        _ => reads && job.resources.is_none(),
    };
    STAGES.into_iter().filter(is_needed).collect()
}
