//! The input of a feature group: a batch of targets with their candidates, and the resources to
//! look them up in. Groups work on whole batches so that index lookups can be sorted and shared.

use std::cell::OnceCell;
use std::rc::Rc;

use super::smoothing::PoolSimilarity;
use super::thesaurus_lists::ThesaurusComparer;
use crate::candidates::{CachedWordnet, Candidate, Pool, Target};
use crate::error::Result;
use crate::lexicon::SimilarWords;
use crate::ngrams::NgramIndex;

pub struct FeatureBatch<'a, 'w> {
    pub targets: &'a [Target<'a>],
    /// The candidates of each target.
    pub pools: &'a [Pool],
    pub wordnet: &'a CachedWordnet<'w>,
    /// `None` if the job has no n-gram index. A group then returns [`Self::nulls`].
    pub ngrams: Option<&'a NgramIndex>,
    /// `None` if the job has no thesaurus.
    pub thesaurus: Option<&'a ThesaurusComparer<'a>>,
    /// For each target, whether it has the same word and candidates as the target before it.
    repeats: Vec<bool>,
    similarities: OnceCell<Vec<Rc<PoolSimilarity>>>,
}

impl<'a, 'w> FeatureBatch<'a, 'w> {
    pub fn new(
        targets: &'a [Target<'a>],
        pools: &'a [Pool],
        wordnet: &'a CachedWordnet<'w>,
        ngrams: Option<&'a NgramIndex>,
        thesaurus: Option<&'a ThesaurusComparer<'a>>,
    ) -> Self {
        let repeats =
            (0..targets.len()).map(|at| at > 0 && is_repeat(targets, pools, at)).collect();
        Self { targets, pools, wordnet, ngrams, thesaurus, repeats, similarities: OnceCell::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'a Target<'a>, &'a Pool)> + use<'a> {
        self.targets.iter().zip(self.pools)
    }

    /// Computes each candidate's row by itself, for a group that has no work to share.
    pub fn map_candidates<R>(&self, row: impl Fn(&Target, &Candidate) -> R) -> Vec<Vec<R>> {
        let rows = self
            .iter()
            .map(|(target, pool)| pool.iter().map(|candidate| row(target, candidate)).collect());
        rows.collect()
    }

    /// A row of nulls for every candidate.
    pub fn nulls<R: Default>(&self) -> Vec<Vec<R>> {
        self.map_candidates(|_, _| R::default())
    }

    /// For each target, a value that depends on its word and its pool but not on its sentence.
    /// A run without models sorts its targets by word, so most reuse the value of the one before.
    pub fn per_word<T>(
        &self,
        mut compute: impl FnMut(&'a Target<'a>, &'a Pool) -> T,
    ) -> Vec<Rc<T>> {
        let mut values: Vec<Rc<T>> = Vec::with_capacity(self.targets.len());
        for ((target, pool), &is_repeat) in self.iter().zip(&self.repeats) {
            let previous = values.last().filter(|_| is_repeat).cloned();
            values.push(previous.unwrap_or_else(|| Rc::new(compute(target, pool))));
        }
        values
    }

    /// For each target, how similar its candidates are to each other.
    pub fn similarities(&self) -> Result<&[Rc<PoolSimilarity>]> {
        let tables = SimilarWords::embedded()?;
        Ok(self.similarities.get_or_init(|| {
            self.per_word(|target, pool| PoolSimilarity::new(&tables[target.pos as usize], pool))
        }))
    }

    /// For each target, its candidates as they would be written in the sentence.
    pub fn candidate_forms(&self) -> Vec<Vec<&'a str>> {
        let forms = |pool: &'a Pool| pool.iter().map(|candidate| candidate.form.as_str()).collect();
        self.pools.iter().map(forms).collect()
    }
}

fn is_repeat(targets: &[Target], pools: &[Pool], at: usize) -> bool {
    let (this, last) = (&targets[at], &targets[at - 1]);
    let is_same = |(a, b): (&Candidate, &Candidate)| a.lemma == b.lemma && a.form == b.form;
    (this.pos, &this.lemma, &this.token().form) == (last.pos, &last.lemma, &last.token().form)
        && pools[at].len() == pools[at - 1].len()
        && pools[at].iter().zip(&pools[at - 1]).all(is_same)
}
