//! Runs a method's candidates and features over labelled items, through the same code as `run`.

use std::collections::{BTreeMap, BTreeSet};

use super::answers::{Answers, Ranking};
use super::dataset::{Dataset, Item};
use super::metrics::is_multiword;
use crate::annotate::Annotator;
use crate::candidates::Target;
use crate::config::Method;
use crate::engine::{Engine, FeaturizedPool, ModelLoader};
use crate::error::Result;
use crate::features::CorpusResources;
use crate::lexicon::Lexicon;
use crate::rank::{Example, Ranker, Scored};
use crate::text::{Word, lookup_form, stable_id};
use crate::util::progress::{Progress, Unit};

/// What every experiment needs.
pub struct EvalContext<'a> {
    pub lexicon: &'a Lexicon,
    pub annotator: &'a Annotator<'a>,
    pub loader: ModelLoader,
    pub progress: &'a dyn Progress,
    /// Whether given pools, and GAP, keep their multiword and hyphenated entries.
    pub keep_multiwords: bool,
}

/// Where an item's candidates come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Pools {
    Generated,
    Given,
}

/// An item's candidates, with their features and their votes.
#[derive(Clone)]
pub struct Case<'a> {
    pub dataset: &'a Dataset,
    pub item: &'a Item,
    pub pools: Pools,
    pub featurized: FeaturizedPool,
    pub votes: Vec<u32>,
}

impl Case<'_> {
    pub fn example(&self, typicality: f64) -> Example<'_> {
        let Item { pos, lemma, .. } = self.item;
        Example {
            pos: *pos,
            lemma,
            features: &self.featurized.features,
            votes: &self.votes,
            calibration_weight: typicality,
        }
    }

    pub fn order(&self, ranker: &Ranker) -> Vec<Scored> {
        self.featurized.order(self.item.pos, ranker)
    }
}

impl EvalContext<'_> {
    /// For each of `resources`, a case for each item. Passes of a model are dear, so a method that
    /// has one draws its pools once, with the last resources.
    pub fn cases<'d>(
        &mut self,
        method: &Method,
        dataset: &'d Dataset,
        pools: Pools,
        resources: &[&CorpusResources],
    ) -> Result<Vec<Vec<Case<'d>>>> {
        let (items, mut worker) = (&dataset.items, self.annotator.worker());
        let sentences =
            items.iter().map(|item| item.annotate(&mut worker)).collect::<Result<Vec<_>>>()?;
        let bare: Vec<_> =
            items.iter().filter(|item| pools == Pools::Given && item.pool.is_empty()).collect();
        if let Some(Item { name, .. }) = bare.first() {
            self.progress.warn(&format!(
                "no pool is given for {} items, such as {name}; they score 0",
                bare.len()
            ));
        }
        let is_kept = |word: &&String| self.keep_multiwords || !is_multiword(word);
        let given: Vec<Vec<_>> =
            items.iter().map(|item| item.pool.iter().filter(is_kept).cloned().collect()).collect();
        let targets =
            items.iter().zip(&sentences).zip(&given).map(|((item, (sentence, index)), given)| {
                Target {
                    given: (pools == Pools::Given).then_some(given),
                    ..Target::new(sentence, *index, &item.lemma, item.pos, self.lexicon)
                }
            });
        let (targets, models): (Vec<_>, _) = (targets.collect(), self.loader.load(method)?);
        let name = if pools == Pools::Given { "rank given pools" } else { "generate" };
        let meter =
            self.progress.stage(name, (items.len() * resources.len()) as u64, Unit::Items("items"));
        let mut all: Vec<Vec<Case>> = Vec::new();
        for resources in resources.iter().rev() {
            let engine = Engine::new(method, self.lexicon, resources, &models)?;
            let mut cases = Vec::new();
            for batch in engine.batches(&targets) {
                let featurized = match all.first().filter(|_| method.needs_model()) {
                    Some(drawn) => {
                        let drawn = drawn[cases.len()..][..batch.len()].iter();
                        let pools: Vec<_> =
                            drawn.map(|case| case.featurized.pool.clone()).collect();
                        engine.featurize_pools(batch, &pools)?
                    }
                    None => engine.featurize(batch)?,
                };
                for (item, featurized) in items[cases.len()..].iter().zip(featurized) {
                    let votes =
                        featurized.pool.iter().map(|one| item.votes_for(&one.lemma)).collect();
                    cases.push(Case { dataset, item, pools, featurized, votes });
                }
                meter.advance(batch.len() as u64);
            }
            all.push(cases);
        }
        all.reverse();
        Ok(all)
    }
}

/// Deals the lemmas into `count` folds of equal size, in an order that looks random.
pub fn folds<'a>(items: impl Iterator<Item = &'a Item>, count: u8) -> BTreeMap<&'a Word, u8> {
    let shuffled: BTreeSet<_> =
        items.map(|item| (stable_id(item.lemma.as_bytes(), [0, 0]), &item.lemma)).collect();
    shuffled.into_iter().map(|(_, lemma)| lemma).zip((0..count).cycle()).collect()
}

impl Answers {
    /// Adds the answers that follow from ranking the `cases` of a whole dataset in these `orders`.
    pub(super) fn add(&mut self, dataset: &Dataset, cases: &[Case], orders: &[Vec<Scored>]) {
        let ranking = |(case, order): (&Case, &Vec<Scored>)| -> Ranking {
            let lemmas =
                order.iter().map(|one| (&case.featurized.pool[one.at].lemma, f64::from(one.score)));
            match case.pools {
                Pools::Generated => {
                    lemmas.map(|(lemma, score)| (lemma.to_string(), score)).collect()
                }
                // The scorer wants each word back as it was written.
                Pools::Given => {
                    let written: Vec<_> = case
                        .item
                        .pool
                        .iter()
                        .map(|word| (lookup_form(word.trim()), word))
                        .collect();
                    let spellings = lemmas.flat_map(|(lemma, score)| {
                        written
                            .iter()
                            .filter(move |one| one.0 == lemma)
                            .map(move |one| (one.1.clone(), score))
                    });
                    spellings.collect()
                }
            }
        };
        let rankings: Vec<_> = cases.iter().zip(orders).map(ranking).collect();
        if cases.iter().all(|case| case.pools == Pools::Given) {
            self.ranked = Some(rankings);
            return;
        }
        let top = |most: usize| {
            let words =
                |ranking: &Ranking| ranking.iter().take(most).map(|one| one.0.clone()).collect();
            Some(rankings.iter().map(words).collect())
        };
        self.pools = top(usize::MAX);
        if dataset.is_swords {
            self.scored = Some(rankings);
        } else {
            (self.best, self.oot) = (top(1), top(10));
            self.probabilities = orders.iter().map(|order| order.first()?.probability).collect();
        }
    }
}
