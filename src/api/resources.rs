//! The library's access to the n-grams and the thesaurus of an output folder.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;

use super::error::{Error, usage};
use crate::error::Result;
use crate::features;
use crate::stages::resources::open_resources;
use crate::text::{Pos, lookup_form};

/// The n-grams and the thesaurus of an output folder. They are mapped, so opening and cloning cost little.
///
/// The default holds neither, with which `fast` and `fused` still work.
#[derive(Clone, Default)]
pub struct Resources(pub(super) Arc<features::CorpusResources>);

impl Resources {
    /// Opens the output of a run, which may be `s3://BUCKET/PATH`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        open_resources(folder.as_ref()).map(Self).map_err(Error)
    }

    /// How often the corpus has these tokens, which are parted by spaces.
    pub fn ngram_count(&self, ngram: &str) -> Result<u64, Error> {
        let index = self
            .0
            .ngrams
            .as_ref()
            .ok_or_else(|| usage("these resources hold no n-grams".into()))?;
        index.count_of(ngram).map_err(Error)
    }

    /// The words most like `lemma`, the likest first. `pos` is `n`, `v`, `a` or `r`.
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

/// A word of the thesaurus that is like another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Neighbour {
    /// Its dictionary form, in lowercase.
    pub lemma: String,
    /// As in the table `neighbours`.
    pub score: f32,
}
