//! Lets a Rust program query the n-gram index and the thesaurus of an output folder, and pass them
//! to a `Suggester`.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;

use super::error::{Error, usage};
use crate::error::Result;
use crate::features;
use crate::stages::resources::open_resources;
use crate::text::{Pos, lookup_form};

/// The n-gram index and the thesaurus of an output folder. Both are memory-mapped, so opening and
/// cloning are cheap.
///
/// The default value holds neither. The methods `fast` and `fused` work without them.
#[derive(Clone, Default)]
pub struct Resources(pub(super) Arc<features::CorpusResources>);

impl Resources {
    /// Opens the output folder of a run, which may be `s3://BUCKET/PATH`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        open_resources(folder.as_ref()).map(Self).map_err(Error)
    }

    /// How often an n-gram occurs in the corpus. Its tokens are separated by spaces.
    pub fn ngram_count(&self, ngram: &str) -> Result<u64, Error> {
        let index = self
            .0
            .ngrams
            .as_ref()
            .ok_or_else(|| usage("these resources hold no n-grams".into()))?;
        index.count_of(ngram).map_err(Error)
    }

    /// The words most similar to `lemma`, the most similar first. `pos` is `n`, `v`, `a` or `r`.
    pub fn neighbours(&self, lemma: &str, pos: &str) -> Result<Vec<Neighbour>, Error> {
        let thesaurus = self
            .0
            .thesaurus
            .as_ref()
            .ok_or_else(|| usage("these resources hold no thesaurus".into()))?;
        Ok(thesaurus
            .similar(&lookup_form(lemma), Pos::parse(pos).map_err(Error)?)
            .map(|(lemma, score)| Neighbour { lemma: lemma.into(), score })
            .collect())
    }
}

/// A similar word from the thesaurus.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Neighbour {
    /// The word's dictionary form, in lowercase.
    pub lemma: String,
    /// The similarity, as in the `score` column of the `neighbours` table.
    pub score: f32,
}
