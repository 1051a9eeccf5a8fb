//! The settings that restrict a job to some targets: by part of speech, lemma or frequency.

use std::path::PathBuf;

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::corpus::for_each_line;
use crate::error::{Error, Result};
use crate::ngrams::NgramIndex;
use crate::store::io::Fingerprint;
use crate::text::{Pos, Word, lookup_form};

/// A filter on targets. A target must pass every test that is set.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Choice", default, deny_unknown_fields)]
pub struct TargetFilterSettings {
    /// Parts of speech: n, v, a or r.
    pub pos: Option<Vec<String>>,
    pub lemmas: Option<Vec<String>>,
    /// A file of further lemmas, one on each line.
    pub lemma_file: Option<PathBuf>,
    /// Bounds on how often the n-grams have the lemma, per million tokens.
    pub min_per_million: Option<f64>,
    pub max_per_million: Option<f64>,
}

/// A [`TargetFilterSettings`], ready to be applied.
pub struct TargetFilter {
    pos: Option<Vec<Pos>>,
    lemmas: Option<FxHashSet<Word>>,
    per_million: Option<[f64; 2]>,
    /// A hash of the settings, with the lemmas of `lemma_file`.
    pub content: Fingerprint,
}

impl TargetFilterSettings {
    pub fn validate(&self) -> Result<TargetFilter> {
        let pos = self
            .pos
            .as_ref()
            .map(|all| all.iter().map(|name| Pos::parse(name)).collect::<Result<Vec<_>>>());
        let mut lemmas = self.lemmas.clone();
        if let Some(path) = &self.lemma_file {
            let lemmas = lemmas.get_or_insert_default();
            for_each_line(path, |line| {
                lemmas.push(line.into());
                Ok(())
            })?;
        }
        let bounds = [self.min_per_million, self.max_per_million];
        if matches!(bounds, [Some(least), Some(most)] if least > most) {
            return Err(Error::Usage("min_per_million is above max_per_million".into()));
        }
        Ok(TargetFilter {
            pos: pos.transpose()?,
            content: Fingerprint::of_value(&(&self.pos, &lemmas, bounds))?,
            lemmas: lemmas.map(|all| all.iter().map(|lemma| lookup_form(lemma.trim())).collect()),
            per_million: (bounds != [None; 2])
                .then(|| [bounds[0].unwrap_or(0.0), bounds[1].unwrap_or(1e6)]),
        })
    }
}

impl TargetFilter {
    pub fn needs_ngrams(&self) -> bool {
        self.per_million.is_some()
    }

    pub fn accepts(&self, lemma: &str, pos: Pos, ngrams: Option<&NgramIndex>) -> bool {
        let is_within = |([least, most], index): ([f64; 2], &NgramIndex)| {
            let count = index.count_of(lemma).unwrap_or(0) as f64;
            (least..=most).contains(&(count * 1e6 / index.totals().tokens.max(1) as f64))
        };
        self.pos.as_ref().is_none_or(|all| all.contains(&pos))
            && self.lemmas.as_ref().is_none_or(|all| all.contains(lemma))
            && self.per_million.zip(ngrams).is_none_or(is_within)
    }
}
