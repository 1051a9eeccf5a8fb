//! The `[candidates]` table of a method file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filter::FilterRule;
use super::sources::SourceId;
use crate::corpus::for_each_line;
use crate::error::Result;
use crate::lang::en::Dialect;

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
    /// Rules that are turned off, though `drop` has them.
    #[serde(default)]
    pub allow: Vec<FilterRule>,
    /// Words and phrases that are never offered, as a lemma, as a form or within a phrase.
    #[serde(default)]
    pub block: Vec<String>,
    /// A file of further words to block, one on each line.
    pub block_file: Option<String>,
    #[serde(default)]
    pub forms: Forms,
    /// How fitted forms are spelled. By default, as the sentence or else its document is.
    pub spelling: Option<Dialect>,
    /// Whether the caller changes the preposition after a substitute, as `lexsub rewrite` does. The
    /// rule `frame` then keeps a candidate that needs another.
    #[serde(skip)]
    pub mends_prepositions: bool,
}

impl CandidateSettings {
    /// The rules that are in force.
    pub fn rules(&self) -> Vec<FilterRule> {
        self.drop.iter().copied().filter(|rule| !self.allow.contains(rule)).collect()
    }

    /// Moves the words of `block_file` into `block`, so that the ids of tasks follow its content.
    pub fn read_block_file(&mut self) -> Result<()> {
        let Some(path) = self.block_file.take() else { return Ok(()) };
        for_each_line(path.as_ref(), |line| {
            self.block.push(line.into());
            Ok(())
        })
    }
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
