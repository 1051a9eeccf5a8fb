//! `lexsub probe`: raw numbers for the tests, the GPU check and the benchmarks. It is hidden, and
//! is no part of the stable command line.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Subcommand;
use serde::Deserialize;
use serde_json::{Value, json};

use super::options::{Common, print_json};
use crate::corpus::read_to_string;
use crate::decode::{Models, Slot};
use crate::error::{At, Blame, Error, Result};
use crate::model::{DeviceChoice, Expectation, Placement, Precision, cases};
use crate::ngrams::NgramIndex;
use crate::pipeline::{Changes, Library, Method, Substituter, Variants, open_resources, suggest};

#[derive(Subcommand)]
pub enum Probe {
    /// Run every backend operation on seeded inputs, and print the inputs and outputs
    Operations {
        #[arg(long)]
        full_size: bool,
    },
    /// Print the paraphraser's proposals and scores for the slots of a JSON file
    Decode { request: PathBuf },
    /// Print what the other models that a JSON file names say about its slots
    Score { request: PathBuf },
    /// Time the n-gram lookups that `fast` makes for the words of a text, once the index is warm
    Lookups { resources: PathBuf, text: PathBuf },
}

#[derive(Deserialize)]
struct Request {
    settings: Value,
    slots: Vec<Asked>,
}

#[derive(Deserialize)]
struct Asked {
    before: String,
    target: String,
    after: String,
    candidates: Vec<String>,
}

impl Probe {
    pub fn execute(self, common: &Common) -> Result<()> {
        match self {
            Self::Operations { full_size } => {
                let (device, precision) = placement(common);
                let device = Placement::choose(device, precision, &common.progress())?.open()?;
                let results = cases::all(full_size)
                    .into_iter()
                    .map(|case| Ok(json!({ "output": case.run(&device)?, "case": case })));
                print_json(&results.collect::<Result<Vec<_>, Error>>()?)
            }
            Self::Decode { request } => decode(read_request(&request)?, common),
            Self::Score { request } => score(read_request(&request)?, common),
            Self::Lookups { resources, text } => lookups(&resources, &text, common),
        }
    }
}

/// References are in `f32`, so here that is the default.
fn placement(common: &Common) -> (DeviceChoice, Precision) {
    (common.device.unwrap_or_default(), common.precision.unwrap_or(Precision::F32))
}

fn lookups(resources: &Path, text: &Path, common: &Common) -> Result<()> {
    let (method, lexicon) =
        (Variants::load("fast", &Changes::default())?.generating, common.lexicon()?);
    let (ranker, text) = (method.load_ranker()?.0, read_to_string(text)?.replace(['[', ']'], ""));
    let (resources, models) = (open_resources(resources)?.0, Models::default());
    let substituter = Substituter::new(&method, &lexicon, &resources, &models)?;
    let effort = || resources.ngrams.as_ref().map(NgramIndex::effort).unwrap_or_default();
    let run = || suggest(&text, None, &substituter, &ranker, 0);
    run()?;
    let (cold, targets, both) = (effort(), run()?.len(), effort());
    print_json(
        &json!({ "targets": targets, "lookups": both.0 - cold.0, "seconds": (both.1 - cold.1).as_secs_f64() }),
    )
}

fn read_request(path: &Path) -> Result<Request> {
    serde_json::from_slice(&std::fs::read(path).at(path)?).blame(path)
}

fn load_models(method: Value, common: &Common) -> Result<Models> {
    let method: Method =
        serde_json::from_value(method).map_err(|cause| Error::Usage(cause.to_string()))?;
    let (device, precision) = placement(common);
    Library::find([&method], device, precision, &common.progress())?.load(&method)
}

/// Gives `ask` each batch of slots with their candidates.
fn in_batches(
    asked: &[Asked],
    size: usize,
    mut ask: impl FnMut(&[Slot], &[Vec<&str>]) -> Result<()>,
) -> Result<()> {
    asked.chunks(size).try_for_each(|asked| {
        let texts: Vec<_> = asked
            .iter()
            .map(|slot| format!("{}{}{}", slot.before, slot.target, slot.after))
            .collect();
        let slots = asked.iter().zip(&texts).map(|(slot, text)| {
            Slot::new(text, slot.before.len()..slot.before.len() + slot.target.len())
        });
        let words = asked.iter().map(|slot| slot.candidates.iter().map(String::as_str).collect());
        ask(&slots.collect::<Vec<_>>(), &words.collect::<Vec<_>>())
    })
}

fn method_with(features: &[&str], settings: Value) -> Value {
    let mut method = json!({ "name": "probe", "candidates": { "sources": [] }, "features": features, "ranker": "" });
    settings.as_object().into_iter().flatten().for_each(|(key, value)| method[key] = value.clone());
    method
}

fn decode(Request { settings, slots }: Request, common: &Common) -> Result<()> {
    let models =
        load_models(method_with(&["paraphraser"], json!({ "paraphraser": settings })), common)?;
    let (mut results, mut batches) = (Vec::new(), Vec::new());
    in_batches(&slots, models.batch_size(), |slots, words| {
        let start = Instant::now();
        let mut batch = models.paraphraser()?.start(slots)?;
        let (proposals, scores) = (batch.propose()?, batch.score(words)?);
        batches.push(json!({ "slots": slots.len(), "rows": batch.rows(), "seconds": start.elapsed().as_secs_f64() }));
        let both = proposals.iter().zip(&scores);
        results.extend(
            both.map(|(proposals, scores)| json!({ "proposals": proposals, "scores": scores })),
        );
        Ok(())
    })?;
    print_json(&json!({ "slots": results, "batches": batches }))
}

fn score(Request { settings, slots }: Request, common: &Common) -> Result<()> {
    let named = settings.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let groups: Vec<_> =
        named.map(|name| if name == "similarity" { "context-similarity" } else { name }).collect();
    let models = load_models(method_with(&groups, settings.clone()), common)?;
    let mut results = serde_json::Map::new();
    in_batches(&slots, slots.len().max(1), |slots, words| {
        if let Some(model) = &models.bartscore {
            results.insert("bartscore".into(), json!(model.score(slots, words)?));
        }
        if let Some(model) = &models.bleurt {
            results.insert("bleurt".into(), json!(model.score(slots, words)?));
        }
        if let Some(model) = &models.similarity {
            results.insert(
                "similarity".into(),
                json!(model.in_place(slots, &model.originals(slots)?, words)?),
            );
        }
        if let Some(masked) = &models.masked {
            let show = |view: &Expectation| json!({ "top": view.top, "token_9": masked.model.log_probs(view)(9) });
            let readings = masked.read(slots)?;
            let shown =
                readings.iter().map(|views| views.iter().flatten().map(show).collect::<Value>());
            results.insert("masked".into(), shown.collect());
        }
        Ok(())
    })?;
    print_json(&results)
}
