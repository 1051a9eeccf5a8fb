//! The `[candidates]` table of a method file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filter::FilterRule;
use super::sources::SourceId;

/// Where a method's candidates come from, and which are kept.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CandidateSettings {
    /// The sources of candidates. Their lists are merged by reciprocal rank fusion.
    pub sources: Vec<SourceId>,
    /// How many candidates are kept. By default, all.
    pub pool: Option<std::num::NonZeroUsize>,
    /// The rules by which candidates are dropped.
    #[serde(default = "FilterRule::defaults")]
    pub drop: Vec<FilterRule>,
    #[serde(default)]
    pub forms: Forms,
}

/// How a candidate is written in the target's place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Forms {
    /// Its lemma, inflected and cased like the target.
    #[default]
    Fitted,
    /// As a model proposed it, and otherwise fitted.
    Proposed,
    /// Its lemma.
    Lemmas,
}
