//! Delexicalized features: numbers that mean the same whatever the words, so that one ranker serves
//! all of them. Each group has a file that names and computes its own, and `registry` lists them.
//!
//! `None` means that there is no evidence, as when a ratio's denominator is zero.

mod delex;
mod masked;
mod ngram_counts;
mod ngrams;
mod paraphraser;
mod pos;
mod registry;
mod sentence_scores;
mod similar;
mod similarity;
mod support;
mod thesaurus;
mod thesaurus_fit;
mod thesaurus_lists;
mod wordnet;

use std::cell::OnceCell;
use std::rc::Rc;

pub use registry::{Definition, Group, definitions};

use crate::candidates::{Candidate, Pool, Target, Wordnet};
use crate::decode::Consultation;
use crate::error::Result;
use crate::lexicon::SimilarWords;
use crate::ngrams::NgramIndex;
use crate::text::Word;
use crate::thesaurus::Thesaurus;
use support::Likeness;
use thesaurus_lists::Comparer;

/// What was built from a corpus. The features of a missing part are all null.
#[derive(Default)]
pub struct Resources {
    pub ngrams: Option<NgramIndex>,
    pub thesaurus: Option<Thesaurus>,
}

/// One candidate's numeric features.
pub type Row = Vec<Option<f32>>;

#[derive(Clone, Default)]
pub struct Features {
    /// In the order of the pool, and within a row in that of [`definitions`].
    pub rows: Vec<Row>,
    /// Those that describe the target's place, which all candidates share.
    pub categories: Vec<Word>,
    /// Those of each candidate; empty if no group has any.
    pub own_categories: Vec<Vec<Word>>,
}

impl Features {
    pub fn own_categories_of(&self, candidate: usize) -> &[Word] {
        self.own_categories.get(candidate).map_or(&[], Vec::as_slice)
    }

    /// As if the group `removed`, one of `groups`, had found no evidence.
    pub fn without(&self, groups: &[Group], removed: Group) -> Self {
        let before = groups.iter().take_while(|&&group| group != removed);
        let start: usize = before.map(|group| group.width()).sum();
        let mut rest = self.clone();
        rest.rows.iter_mut().for_each(|row| row[start..][..removed.width()].fill(None));
        match removed {
            Group::Pos => rest.categories.clear(),
            Group::DelexWordnet => rest.own_categories.clear(),
            _ => {}
        }
        rest
    }
}

/// Many targets with their candidates, so that lookups and passes of a model are shared.
#[derive(Clone, Copy)]
struct Batch<'a> {
    targets: &'a [Target<'a>],
    pools: &'a [Pool],
    /// For each target, whether it has the word and the candidates of the one before it.
    repeats: &'a [bool],
    likeness: &'a OnceCell<Vec<Rc<Likeness>>>,
}

impl<'a> Batch<'a> {
    fn each(
        self,
        features: &'a mut [Features],
    ) -> impl Iterator<Item = (&'a Target<'a>, &'a Pool, &'a mut Features)> {
        let all = self.targets.iter().zip(self.pools).zip(features);
        all.map(|((target, pool), features)| (target, pool, features))
    }

    /// For each target, what holds of its word and its pool in any sentence. A model-free run takes
    /// targets word by word, so most need nothing new.
    fn standing<T>(self, mut make: impl FnMut(&'a Target<'a>, &'a Pool) -> T) -> Vec<Rc<T>> {
        let mut all: Vec<Rc<T>> = Vec::with_capacity(self.targets.len());
        for ((target, pool), &repeats) in self.targets.iter().zip(self.pools).zip(self.repeats) {
            let last = all.last().filter(|_| repeats).cloned();
            all.push(last.unwrap_or_else(|| Rc::new(make(target, pool))));
        }
        all
    }

    fn likeness(self) -> Result<&'a [Rc<Likeness>]> {
        let table = SimilarWords::embedded()?;
        Ok(self.likeness.get_or_init(|| {
            self.standing(|target, pool| Likeness::new(&table[target.pos as usize], pool))
        }))
    }

    /// For each target its candidates' forms, after its own if `with_target`.
    fn forms(self, with_target: bool) -> Vec<Vec<&'a str>> {
        let of_target = |(target, pool): (&'a Target, &'a Pool)| {
            let own = with_target.then_some(target.token().form.as_str());
            own.into_iter().chain(pool.iter().map(|candidate| candidate.form.as_str())).collect()
        };
        self.targets.iter().zip(self.pools).map(of_target).collect()
    }
}

pub struct Extractor<'a> {
    ngrams: Option<&'a NgramIndex>,
    thesaurus: Option<Comparer<'a>>,
}

impl<'a> Extractor<'a> {
    pub fn new(resources: &'a Resources) -> Self {
        let thesaurus = resources.thesaurus.as_ref().map(Comparer::new);
        Self { ngrams: resources.ngrams.as_ref(), thesaurus }
    }

    /// `consultation` is about the same `targets`.
    pub fn extract(
        &self,
        groups: &[Group],
        targets: &[Target],
        pools: &[Pool],
        wordnet: &Wordnet,
        consultation: &mut Consultation,
    ) -> Result<Vec<Features>> {
        let width = groups.iter().map(|group| group.width()).sum();
        let empty = |pool: &Pool| Features {
            rows: pool.iter().map(|_| Row::with_capacity(width)).collect(),
            ..Features::default()
        };
        let (mut features, mut filled): (Vec<_>, _) = (pools.iter().map(empty).collect(), 0);
        let repeats = &(0..targets.len())
            .map(|at| at > 0 && is_repeat(targets, pools, at))
            .collect::<Vec<_>>();
        let batch = Batch { targets, pools, repeats, likeness: &OnceCell::new() };
        for group in groups {
            let all = features.as_mut_slice();
            match (group, self.ngrams, &self.thesaurus) {
                (Group::Wordnet, ..) => wordnet::extract(wordnet, batch, all),
                (Group::SimilarWords, ..) => similar::extract(batch, all)?,
                (Group::Pos, ..) => pos::extract(batch, all),
                (Group::Ngrams, Some(index), _) => ngrams::extract(index, batch, all),
                (Group::Thesaurus, _, Some(lists)) => thesaurus::extract(lists, batch, all),
                (Group::DelexWordnet, ..) => delex::wordnet::extract(wordnet.lexicon, batch, all),
                (Group::DelexNgrams, Some(index), _) => delex::ngrams::extract(index, batch, all),
                (Group::NgramSums, Some(index), _) => {
                    delex::ngrams::extract_sums(index, batch, all)
                }
                (Group::DelexThesaurus, _, Some(lists)) => {
                    delex::thesaurus::extract(lists, batch, all)
                }
                (Group::Ngrams | Group::DelexNgrams | Group::NgramSums, None, _) => {}
                (Group::Thesaurus | Group::DelexThesaurus, _, None) => {}
                (Group::Proposals, ..) => {
                    paraphraser::extract_proposals(consultation, wordnet.lexicon, batch, all)?
                }
                (Group::Paraphraser, ..) => paraphraser::extract(consultation, batch, all)?,
                (Group::Masked, ..) => masked::extract(consultation, batch, all)?,
                (Group::WordSimilarity, ..) => similarity::extract_alone(consultation, batch, all)?,
                (Group::ContextSimilarity, ..) => {
                    similarity::extract_in_place(consultation, batch, all)?
                }
                (Group::Bartscore, ..) => {
                    sentence_scores::extract_bartscore(consultation, batch, all)?
                }
                (Group::Bleurt, ..) => sentence_scores::extract_bleurt(consultation, batch, all)?,
            }
            // What a group leaves out is null.
            let supported = group.supported_columns();
            let own_end = filled + group.width() - supported.len();
            for row in features.iter_mut().flat_map(|features| &mut features.rows) {
                debug_assert!(row.len() == filled || row.len() == own_end);
                row.resize(own_end, None);
            }
            for column in supported {
                for (features, likeness) in features.iter_mut().zip(batch.likeness()?) {
                    likeness.add_support(&mut features.rows, filled + column);
                }
            }
            filled += group.width();
        }
        Ok(features)
    }
}

fn is_repeat(targets: &[Target], pools: &[Pool], at: usize) -> bool {
    let (this, last) = (&targets[at], &targets[at - 1]);
    let is_same = |(a, b): (&Candidate, &Candidate)| a.lemma == b.lemma && a.form == b.form;
    (this.pos, &this.lemma, &this.token().form) == (last.pos, &last.lemma, &last.token().form)
        && pools[at].len() == pools[at - 1].len()
        && pools[at].iter().zip(&pools[at - 1]).all(is_same)
}

fn ratio(numerator: f32, denominator: f32) -> Option<f32> {
    (denominator > 0.0).then(|| numerator / denominator)
}

/// The features of `group` for some candidates of one token, by name.
#[cfg(test)]
fn for_tests(
    group: Group,
    resources: &Resources,
    target: Target,
    candidates: &[&str],
) -> Vec<std::collections::BTreeMap<String, Option<f32>>> {
    let candidate =
        |&word: &&str| Candidate { lemma: word.into(), form: word.into(), sources: <_>::default() };
    let (pools, models) = ([candidates.iter().map(candidate).collect()], Default::default());
    let wordnet = Wordnet::new(crate::lexicon::for_tests());
    let mut consultation = Consultation::new(&models, Vec::new());
    let features =
        Extractor::new(resources).extract(&[group], &[target], &pools, &wordnet, &mut consultation);
    let named = |row: Row| definitions(&[group]).into_iter().map(|one| one.0).zip(row).collect();
    features.unwrap().remove(0).rows.into_iter().map(named).collect()
}
