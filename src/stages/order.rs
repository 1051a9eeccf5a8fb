//! The list of the stages that a job array runs, as `--list-stages` prints them.

use super::annotate::ANNOTATE;
use super::split::SPLIT;
use super::substitute::SUBSTITUTE;
use super::targets::FIND;
use super::{ngrams, thesaurus};
use crate::store::tasks::Stage;

/// The stages in the order in which they run. Each needs the ones before it.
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
