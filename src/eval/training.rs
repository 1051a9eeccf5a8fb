//! Trains a method's ranker on labelled items, for `lexsub train ranker`, and cross-validates it on
//! lemmas that it never saw, for that command and for `lexsub eval --folds`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::answers::Answers;
use super::dataset::{Dataset, DatasetFiles, Item};
use super::featurize::{EvalContext, FeaturizedItem, PoolKind};
use super::report::EvalReport;
use crate::config::{Method, MethodVariants};
use crate::error::{Error, Result};
use crate::features::CorpusResources;
use crate::rank::{self, MaxEnt, Ranker, Scored};
use crate::stages::resources::open_resources;
use crate::text::{Word, stable_id};
use crate::util::progress::{Progress, Unit};

/// The fewest letters that a sentence must have to count as a duplicate when another contains it.
const MIN_OVERLAP: usize = 20;

/// The method to train a ranker for, and the data to train it on.
pub struct TrainingSpec {
    pub method: MethodVariants,
    pub datasets: Vec<(DatasetFiles, PoolKind)>,
    /// Datasets whose target words must not be trained on.
    pub exclude_lemmas: Vec<DatasetFiles>,
    /// Datasets whose sentences must not be trained on.
    pub exclude_sentences: Vec<DatasetFiles>,
    /// The most items to take from each dataset.
    pub max_items: Option<usize>,
    /// Output folders with n-grams and a thesaurus. Every item is featurised with no resources and
    /// with each of these, so that the ranker suits a corpus of any size.
    pub resources: Vec<PathBuf>,
    /// If set, the ranker is also cross-validated with this many folds.
    pub folds: Option<u8>,
}

/// The cross-validated measures of one dataset, under one choice of resources.
#[derive(Serialize)]
pub struct CrossValidationScores {
    pub dataset: String,
    pub resources: String,
    pub items: usize,
    #[serde(flatten)]
    pub measures: IndexMap<&'static str, f64>,
}

impl std::fmt::Display for CrossValidationScores {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({} items), resources {}:", self.dataset, self.items, self.resources)?;
        self.measures.iter().try_for_each(|(name, value)| write!(f, " {name} {value:.1}"))
    }
}

fn train<'a>(
    method: &Method,
    items: impl Iterator<Item = &'a FeaturizedItem<'a>>,
) -> Result<MaxEnt> {
    let items: Vec<_> = items.collect();
    let has_given_pools = items.iter().any(|labelled| labelled.pools == PoolKind::Given);
    let largest = items.iter().map(|labelled| labelled.dataset.items.len()).max().unwrap_or(0);
    // Datasets differ in how many substitutes their annotators gave, so each dataset gets the same
    // total weight when probabilities are fitted. If there are given pools, only they are used for
    // that.
    let calibration_weight = |labelled: &FeaturizedItem| match labelled.pools {
        PoolKind::Generated if has_given_pools => 0.0,
        _ => largest as f64 / labelled.dataset.items.len() as f64,
    };
    let examples: Vec<_> =
        items.iter().map(|labelled| labelled.example(calibration_weight(labelled))).collect();
    if examples.iter().all(|example| example.votes.iter().all(|&votes| votes == 0)) {
        return Err(Error::Unusable(
            "no training item has a gold substitute among its candidates".into(),
        ));
    }
    Ok(rank::train(&method.feature_names(), &examples, &method.training))
}

/// Assigns the lemmas to `count` folds of equal size, in the order of their hashes.
fn assign_folds<'a>(items: impl Iterator<Item = &'a Item>, count: u8) -> BTreeMap<&'a Word, u8> {
    let shuffled: BTreeSet<_> =
        items.map(|item| (stable_id(item.lemma.as_bytes(), [0, 0]), &item.lemma)).collect();
    shuffled.into_iter().map(|(_, lemma)| lemma).zip((0..count).cycle()).collect()
}

/// Ranks each item's candidates with a ranker that was trained on no item with its lemma.
pub(super) fn cross_validate(
    method: &Method,
    items: &[&FeaturizedItem],
    count: u8,
    progress: &dyn Progress,
) -> Result<Vec<Vec<Scored>>> {
    let folds = assign_folds(items.iter().map(|labelled| labelled.item), count);
    if folds.len() < count.into() {
        return Err(Error::Usage(format!(
            "{count} folds need as many lemmas, and there are {}",
            folds.len()
        )));
    }
    let meter = progress.stage("cross-validate", count.into(), Unit::Items("folds"));
    let mut orders = vec![Vec::new(); items.len()];
    for fold in 0..count {
        let is_held_out = |labelled: &FeaturizedItem| folds[&labelled.item.lemma] == fold;
        let ranker = Ranker::MaxEnt(train(
            method,
            items.iter().copied().filter(|labelled| !is_held_out(labelled)),
        )?);
        for (labelled, order) in
            items.iter().zip(&mut orders).filter(|(labelled, _)| is_held_out(labelled))
        {
            *order = labelled.order(&ranker);
        }
        meter.advance(1);
    }
    Ok(orders)
}

/// Returns the ranker trained on all items, and the cross-validated scores if `spec` has folds.
pub fn train_ranker(
    spec: &TrainingSpec,
    context: &mut EvalContext,
) -> Result<(MaxEnt, Vec<CrossValidationScores>)> {
    let MethodVariants { generating, given } = &spec.method;
    if generating.features != given.features {
        return Err(Error::Usage(
            "one ranker cannot serve a method whose `given` changes its features".into(),
        ));
    }
    let datasets = choose_items(spec, context)?;
    let mut resources = vec![Arc::<CorpusResources>::default()];
    for folder in &spec.resources {
        resources.push(open_resources(folder)?);
    }
    let names = spec.resources.iter().map(|folder| folder.display().to_string());
    let names: Vec<_> = ["none".into()].into_iter().chain(names).collect();
    let mut groups = Vec::new();
    for (dataset, pools) in &datasets {
        let method = if *pools == PoolKind::Given { given } else { generating };
        let items = context.featurize(
            method,
            dataset,
            *pools,
            &resources.iter().map(Arc::as_ref).collect::<Vec<_>>(),
        )?;
        groups.extend(items.into_iter().zip(&names).map(|(items, name)| (dataset, name, items)));
    }
    let items: Vec<_> = groups.iter().flat_map(|(_, _, items)| items).collect();
    let mut scores = Vec::new();
    if let Some(count) = spec.folds {
        let orders = cross_validate(generating, &items, count, context.progress)?;
        let mut rest = &orders[..];
        for (dataset, resources, items) in &groups {
            let mut answers = Answers::default();
            answers.add_rankings(dataset, items, rest.split_off(..items.len()).unwrap_or_default());
            scores.push(CrossValidationScores {
                dataset: dataset.name.clone(),
                resources: resources.to_string(),
                items: items.len(),
                measures: EvalReport::new(dataset, &answers, context).headline(),
            });
        }
    }
    Ok((train(generating, items.into_iter())?, scores))
}

/// Reads the datasets, removes the excluded lemmas and sentences, and samples the rest.
fn choose_items(spec: &TrainingSpec, context: &EvalContext) -> Result<Vec<(Dataset, PoolKind)>> {
    let read = |files| Dataset::read(files, context.lexicon, &mut context.annotator.worker());
    let mut worker = context.annotator.worker();
    // Sentences are compared by their lowercased letters and digits, since two datasets' copies of
    // a sentence differ in case, spacing and quotes.
    let mut letters = |item: &Item| {
        let text = item.annotate(&mut worker)?.0.text.to_lowercase();
        Ok::<_, Error>(text.replace(|c: char| !c.is_alphanumeric(), ""))
    };
    let (mut lemmas, mut sentences) = (BTreeSet::new(), Vec::new());
    for files in &spec.exclude_lemmas {
        lemmas.extend(read(files)?.items.into_iter().map(|item| item.lemma));
    }
    for files in &spec.exclude_sentences {
        sentences.extend(read(files)?.items.iter().map(&mut letters).collect::<Result<Vec<_>>>()?);
    }
    let mut chosen = Vec::new();
    for (files, pools) in &spec.datasets {
        let mut dataset = read(files)?;
        dataset.items.retain(|item| !lemmas.contains(&item.lemma));
        if !sentences.is_empty() {
            // Two datasets may also split a text at different places, so one sentence can contain
            // the other.
            let overlaps = |own: String| {
                let contains = |long: &str, short: &str| {
                    long == short || short.len() >= MIN_OVERLAP && long.contains(short)
                };
                sentences.iter().any(|other| contains(other, &own) || contains(&own, other))
            };
            dataset.items.retain(|item| !letters(item).is_ok_and(overlaps));
        }
        dataset.sample(spec.max_items);
        chosen.push((dataset, *pools));
    }
    Ok(chosen)
}
