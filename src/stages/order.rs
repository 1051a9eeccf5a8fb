//! The stages of a run that a job array can be given.

use super::annotate::ANNOTATE;
use super::split::SPLIT;
use super::substitute::SUBSTITUTE;
use super::targets::FIND;
use super::{ngrams, thesaurus};
use crate::store::tasks::Stage;

/// In the order in which they run. Each needs those before it.
pub const STAGES: [Stage; 13] = [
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
