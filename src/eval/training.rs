//! Trains a method's ranker on labelled items, and measures it on lemmas that it never saw.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::answers::Answers;
use super::cases::{Case, EvalContext, Pools, folds};
use super::dataset::{Dataset, DatasetFiles, Item};
use super::report::Report;
use crate::config::{Method, MethodVariants};
use crate::error::{Error, Result};
use crate::features::CorpusResources;
use crate::rank::{self, MaxEnt, Ranker, Scored};
use crate::stages::resources::open_resources;
use crate::util::progress::{Progress, Unit};

/// The letters that one sentence must have for its presence in another to be no accident.
const LEAST_OVERLAP: usize = 20;

pub struct Recipe {
    pub method: MethodVariants,
    pub datasets: Vec<(DatasetFiles, Pools)>,
    /// Datasets whose target words must not be trained on.
    pub exclude_lemmas: Vec<DatasetFiles>,
    /// Datasets whose sentences must not be trained on.
    pub exclude_sentences: Vec<DatasetFiles>,
    /// For each dataset.
    pub max_items: Option<usize>,
    /// Every item is seen with no resources and with each of these, so that the ranker suits all.
    pub resources: Vec<PathBuf>,
    pub folds: Option<u8>,
}

/// The cross-validated figures of one dataset, under one choice of resources.
#[derive(Serialize)]
pub struct Figures {
    pub dataset: String,
    pub resources: String,
    pub items: usize,
    #[serde(flatten)]
    pub measures: IndexMap<&'static str, f64>,
}

impl std::fmt::Display for Figures {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({} items), resources {}:", self.dataset, self.items, self.resources)?;
        self.measures.iter().try_for_each(|(name, value)| write!(f, " {name} {value:.1}"))
    }
}

fn train<'a>(method: &Method, cases: impl Iterator<Item = &'a Case<'a>>) -> Result<MaxEnt> {
    let cases: Vec<_> = cases.collect();
    let is_for_given = cases.iter().any(|case| case.pools == Pools::Given);
    let largest = cases.iter().map(|case| case.dataset.items.len()).max().unwrap_or(0);
    // Datasets differ in how many substitutes people gave, so each has the same say in probabilities.
    let typicality = |case: &Case| match case.pools {
        Pools::Generated if is_for_given => 0.0,
        _ => largest as f64 / case.dataset.items.len() as f64,
    };
    let examples: Vec<_> = cases.iter().map(|case| case.example(typicality(case))).collect();
    if examples.iter().all(|example| example.votes.iter().all(|&votes| votes == 0)) {
        return Err(Error::Unusable(
            "no training item has a gold substitute among its candidates".into(),
        ));
    }
    Ok(rank::train(&method.feature_names(), &examples, &method.training))
}

/// Each case's order under a ranker that saw no item with its lemma.
pub(super) fn cross_validate(
    method: &Method,
    cases: &[&Case],
    count: u8,
    progress: &dyn Progress,
) -> Result<Vec<Vec<Scored>>> {
    let folds = folds(cases.iter().map(|case| case.item), count);
    if folds.len() < count.into() {
        return Err(Error::Usage(format!(
            "{count} folds need as many lemmas, and there are {}",
            folds.len()
        )));
    }
    let meter = progress.stage("cross-validate", count.into(), Unit::Items("folds"));
    let mut orders = vec![Vec::new(); cases.len()];
    for fold in 0..count {
        let is_held_out = |case: &Case| folds[&case.item.lemma] == fold;
        let ranker =
            Ranker::MaxEnt(train(method, cases.iter().copied().filter(|case| !is_held_out(case)))?);
        for (case, order) in cases.iter().zip(&mut orders).filter(|(case, _)| is_held_out(case)) {
            *order = case.order(&ranker);
        }
        meter.advance(1);
    }
    Ok(orders)
}

pub fn train_ranker(recipe: &Recipe, lab: &mut EvalContext) -> Result<(MaxEnt, Vec<Figures>)> {
    let MethodVariants { generating, given } = &recipe.method;
    if generating.features != given.features {
        return Err(Error::Usage(
            "one ranker cannot serve a method whose `given` changes its features".into(),
        ));
    }
    let (datasets, mut resources) =
        (choose_items(recipe, lab)?, vec![Arc::<CorpusResources>::default()]);
    for folder in &recipe.resources {
        resources.push(open_resources(folder)?);
    }
    let names = recipe.resources.iter().map(|folder| folder.display().to_string());
    let names: Vec<_> = ["none".into()].into_iter().chain(names).collect();
    let mut groups = Vec::new();
    for (dataset, pools) in &datasets {
        let method = if *pools == Pools::Given { given } else { generating };
        let cases = lab.cases(
            method,
            dataset,
            *pools,
            &resources.iter().map(Arc::as_ref).collect::<Vec<_>>(),
        )?;
        groups.extend(cases.into_iter().zip(&names).map(|(cases, name)| (dataset, name, cases)));
    }
    let cases: Vec<_> = groups.iter().flat_map(|group| &group.2).collect();
    let mut figures = Vec::new();
    if let Some(count) = recipe.folds {
        let orders = cross_validate(generating, &cases, count, lab.progress)?;
        let mut rest = &orders[..];
        for (dataset, resources, cases) in &groups {
            let mut answers = Answers::default();
            answers.add(dataset, cases, rest.split_off(..cases.len()).unwrap_or_default());
            figures.push(Figures {
                dataset: dataset.name.clone(),
                resources: resources.to_string(),
                items: cases.len(),
                measures: Report::new(dataset, &answers, lab).headline(),
            });
        }
    }
    Ok((train(generating, cases.into_iter())?, figures))
}

fn choose_items(recipe: &Recipe, lab: &EvalContext) -> Result<Vec<(Dataset, Pools)>> {
    let read = |files| Dataset::read(files, lab.lexicon, &mut lab.annotator.worker());
    let mut worker = lab.annotator.worker();
    // Two datasets' copies of a sentence differ in case, spacing and quotes.
    let mut letters = |item: &Item| {
        let text = item.annotate(&mut worker)?.0.text.to_lowercase();
        Ok::<_, Error>(text.replace(|c: char| !c.is_alphanumeric(), ""))
    };
    let (mut lemmas, mut sentences) = (BTreeSet::new(), Vec::new());
    for files in &recipe.exclude_lemmas {
        lemmas.extend(read(files)?.items.into_iter().map(|item| item.lemma));
    }
    for files in &recipe.exclude_sentences {
        sentences.extend(read(files)?.items.iter().map(&mut letters).collect::<Result<Vec<_>>>()?);
    }
    let mut chosen = Vec::new();
    for (files, pools) in &recipe.datasets {
        let mut dataset = read(files)?;
        dataset.items.retain(|item| !lemmas.contains(&item.lemma));
        if !sentences.is_empty() {
            // They may also be cut at other places.
            let overlaps = |own: String| {
                let holds = |long: &str, short: &str| {
                    long == short || short.len() >= LEAST_OVERLAP && long.contains(short)
                };
                sentences.iter().any(|other| holds(other, &own) || holds(&own, other))
            };
            dataset.items.retain(|item| !letters(item).is_ok_and(overlaps));
        }
        dataset.sample(recipe.max_items);
        chosen.push((dataset, *pools));
    }
    Ok(chosen)
}
