//! Trains a method's ranker on labelled items, and measures it on lemmas that it never saw.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::dataset::{Item, read_gold_lemmas, read_items};
use super::detokenize::detokenize;
use crate::annotate::Annotator;
use crate::candidates::{Pool, Source, Target};
use crate::error::{Error, Result};
use crate::features::Resources;
use crate::lexicon::Lexicon;
use crate::model::{DeviceChoice, Precision};
use crate::pipeline::{Method, ModelPlan, Substituter, open_resources};
use crate::progress::{Progress, Unit};
use crate::rank::{self, Example, Ranker};
use crate::store::{Fingerprint, Stage, Workspace};
use crate::text::{Sentence, stable_id};

const POOLS: Stage = Stage { name: "collect candidates", version: 1 };
const ITEMS_PER_TASK: usize = 64;
/// One lemma in this many is held out.
const HELD_OUT: i64 = 5;

pub struct Recipe {
    pub method: Method,
    /// Each a file of contexts and its gold file.
    pub datasets: Vec<[PathBuf; 2]>,
    /// Gold files whose target words must not be trained on.
    pub exclude: Vec<PathBuf>,
    /// For each dataset.
    pub max_items: Option<usize>,
    /// Every item is seen with no resources and with each of these, so that the ranker suits all.
    pub resources: Vec<PathBuf>,
    pub folds: Option<u8>,
    pub device: DeviceChoice,
    pub precision: Precision,
    /// Keeps the model's work, so that an interrupted or repeated training does not redo it.
    pub cache: PathBuf,
}

/// Percentages of one dataset's items, under one choice of resources.
#[derive(Serialize)]
pub struct Figures {
    pub split: &'static str,
    pub gold: String,
    pub resources: String,
    pub items: usize,
    pub p_at_1: f64,
    /// The items with some gold substitute in the pool, which no ranker can exceed.
    pub ceiling: f64,
}

impl std::fmt::Display for Figures {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { split, gold, resources, items, p_at_1, ceiling } = self;
        write!(
            f,
            "{split} {gold}, resources {resources}: P@1 {p_at_1:.1} on {items} items; a perfect ranking would get {ceiling:.1}"
        )
    }
}

/// An example, and which item and resources it came from.
struct Case<'a> {
    example: Example,
    item: &'a Item,
    dataset: usize,
    resources: usize,
}

impl Case<'_> {
    fn lemma_hash(&self) -> i64 {
        stable_id(self.item.lemma.as_bytes(), [0, 0])
    }
}

pub fn train_ranker(
    recipe: &Recipe,
    lexicon: &Lexicon,
    progress: &dyn Progress,
) -> Result<(Ranker, Vec<Figures>)> {
    let items = choose_items(recipe)?;
    let cases = make_cases(recipe, &items, lexicon, progress)?;
    let (held_out, training): (Vec<_>, Vec<_>) =
        cases.iter().partition(|case| case.lemma_hash() % HELD_OUT == 0);
    if training.iter().all(|case| case.example.votes.iter().all(|&votes| votes == 0)) {
        return Err(Error::Unusable(
            "no training item has a gold substitute among its candidates".into(),
        ));
    }
    let names = recipe.method.feature_names();
    let folds = i64::from(recipe.folds.unwrap_or(0));
    let meter = progress.stage("train ranker", folds as u64 + 1, Unit::Items("rankers"));
    let train = |cases: &[&Case]| {
        let ranker =
            rank::train(&names, &cases.iter().map(|case| &case.example).collect::<Vec<_>>());
        meter.advance(1);
        ranker
    };
    let mut validated = Vec::new();
    for fold in 0..folds {
        let (inside, outside): (Vec<_>, Vec<_>) =
            training.iter().partition(|case| case.lemma_hash() / HELD_OUT % folds == fold);
        validated.extend(judge(&train(&outside), &inside));
    }
    let ranker = train(&training);
    let mut figures = summarize("cross-validated", &validated, recipe);
    figures.extend(summarize("held-out", &judge(&ranker, &held_out), recipe));
    Ok((ranker, figures))
}

/// Each item with the number of its dataset.
fn choose_items(recipe: &Recipe) -> Result<Vec<(usize, Item)>> {
    let mut excluded = BTreeSet::new();
    for gold in &recipe.exclude {
        excluded.extend(read_gold_lemmas(gold)?);
    }
    let mut chosen = Vec::new();
    for (dataset, [contexts, gold]) in recipe.datasets.iter().enumerate() {
        let mut items = read_items(contexts, gold)?;
        items.retain(|item| !excluded.contains(&item.lemma));
        // An even sample that keeps the file's order, in which neighbours share their sentence.
        let hash = |item: &Item| stable_id(item.id.as_bytes(), [0, 0]);
        let hashes: BTreeSet<_> = items.iter().map(hash).collect();
        let limit = recipe.max_items.and_then(|most| hashes.into_iter().nth(most));
        chosen.extend(
            items
                .into_iter()
                .filter(|item| limit.is_none_or(|limit| hash(item) < limit))
                .map(|item| (dataset, item)),
        );
    }
    Ok(chosen)
}

fn make_cases<'a>(
    recipe: &Recipe,
    items: &'a [(usize, Item)],
    lexicon: &Lexicon,
    progress: &dyn Progress,
) -> Result<Vec<Case<'a>>> {
    let method = &recipe.method;
    let mut all_resources = vec![(Resources::default(), None)];
    for folder in &recipe.resources {
        all_resources
            .push(open_resources(folder).map(|(resources, content)| (resources, Some(content)))?);
    }
    let annotator = Annotator::embedded(lexicon)?;
    let mut worker = annotator.worker();
    let annotate = |(_, item): &(usize, Item)| {
        let (text, spans) = detokenize(&item.tokens);
        worker.annotate_tokens(&text, &spans)
    };
    let sentences: Vec<Sentence> = items.iter().map(annotate).collect();
    let targets: Vec<_> = items
        .iter()
        .zip(&sentences)
        .map(|((_, item), sentence)| {
            Target::new(sentence, item.index, &item.lemma, item.pos, lexicon)
        })
        .collect();

    let model = ModelPlan::new(method, recipe.device, recipe.precision, progress)?;
    let models = (
        model.as_ref().map(ModelPlan::identity),
        Annotator::embedded_fingerprint(),
        lexicon.fingerprint(),
    );
    let paraphraser = model.map(|model| model.load(method)).transpose()?;
    let cache = Workspace::open(&recipe.cache)?;
    let mut cases = Vec::new();
    for (number, (resources, content)) in all_resources.iter().enumerate() {
        let substituter =
            Substituter { method, lexicon, resources, paraphraser: paraphraser.as_ref() };
        let drawn_from: Option<Fingerprint> =
            content.filter(|_| method.sources.contains(&Source::Thesaurus));
        let meter = progress.stage(POOLS.name, items.len() as u64, Unit::Items("items"));
        for (targets, items) in targets.chunks(ITEMS_PER_TASK).zip(items.chunks(ITEMS_PER_TASK)) {
            let places: Vec<_> = items
                .iter()
                .map(|(_, item)| (&item.tokens, item.index, &item.lemma, item.pos))
                .collect();
            let inputs =
                (places, &method.sources, method.pool, &method.paraphraser, &models, drawn_from);
            let collect = || {
                let batches =
                    targets.chunks(substituter.batch_size()).map(|batch| substituter.pools(batch));
                Ok(batches.collect::<Result<Vec<Vec<Pool>>>>()?.concat())
            };
            let pools = if method.needs_model() {
                cache.run(POOLS, &inputs, |_| collect())?.summary
            } else {
                collect()?
            };
            for (((dataset, item), pool), features) in
                items.iter().zip(&pools).zip(substituter.features(targets, &pools))
            {
                let votes_for = |lemma: &str| {
                    item.gold.iter().filter(|(word, _)| word == lemma).map(|(_, votes)| votes).sum()
                };
                let votes =
                    pool.candidates.iter().map(|candidate| votes_for(&candidate.lemma)).collect();
                cases.push(Case {
                    example: Example { pos: item.pos, features, votes },
                    item,
                    dataset: *dataset,
                    resources: number,
                });
            }
            meter.advance(items.len() as u64);
        }
    }
    Ok(cases)
}

/// Each case, and whether its first substitute is in the gold.
fn judge<'a>(ranker: &Ranker, cases: &[&'a Case<'a>]) -> Vec<(&'a Case<'a>, bool)> {
    let is_right = |Example { pos, features, votes }: &Example| {
        ranker.rank(*pos, features).first().is_some_and(|&(at, _)| votes[at] > 0)
    };
    cases.iter().map(|&case| (case, is_right(&case.example))).collect()
}

fn summarize(split: &'static str, judged: &[(&Case, bool)], recipe: &Recipe) -> Vec<Figures> {
    let name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let groups: BTreeSet<_> =
        judged.iter().map(|(case, _)| (case.dataset, case.resources)).collect();
    let figures = |(dataset, resources): (usize, usize)| {
        let group: Vec<_> = judged
            .iter()
            .filter(|(case, _)| (case.dataset, case.resources) == (dataset, resources))
            .collect();
        let percent = |count: usize| 100.0 * count as f64 / group.len() as f64;
        Figures {
            split,
            gold: name(&recipe.datasets[dataset][1]),
            resources: resources
                .checked_sub(1)
                .map_or("none".into(), |at| name(&recipe.resources[at])),
            items: group.len(),
            p_at_1: percent(group.iter().filter(|(_, right)| *right).count()),
            ceiling: percent(
                group
                    .iter()
                    .filter(|(case, _)| case.example.votes.iter().any(|&votes| votes > 0))
                    .count(),
            ),
        }
    };
    groups.into_iter().map(figures).collect()
}
