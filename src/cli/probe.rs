//! `lexsub probe`: raw numbers for the tests, the GPU check and the benchmarks. It is hidden, and
//! is no part of the stable command line.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Subcommand;
use serde::Deserialize;
use serde_json::json;

use super::options::{Common, print_json};
use crate::corpus::read_to_string;
use crate::decode::{DecodeSettings, Paraphraser, Slot};
use crate::error::{At, Blame, Error, Result};
use crate::model::{Device, Model, ModelFiles, cases};
use crate::ngrams::NgramIndex;
use crate::pipeline::{Method, Substituter, open_resources, suggest};

#[derive(Subcommand)]
pub enum Probe {
    /// Run every backend operation on seeded inputs, and print the inputs and outputs
    Operations {
        #[arg(long)]
        full_size: bool,
    },
    /// Print the paraphraser's proposals and scores for the slots of a JSON file
    Decode { request: PathBuf },
    /// Time the n-gram lookups that `fast` makes for the words of a text, once the index is warm
    Lookups { resources: PathBuf, text: PathBuf },
}

#[derive(Deserialize)]
struct Request {
    settings: DecodeSettings,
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
        let device = || Device::open(common.device.unwrap_or_default(), &common.progress());
        match self {
            Self::Operations { full_size } => {
                let device = device()?;
                let results = cases::all(full_size)
                    .into_iter()
                    .map(|case| Ok(json!({ "output": case.run(&device)?, "case": case })));
                print_json(&results.collect::<Result<Vec<_>, Error>>()?)
            }
            Self::Decode { request } => decode(&request, device()?, common),
            Self::Lookups { resources, text } => lookups(&resources, &text, common),
        }
    }
}

fn lookups(resources: &Path, text: &Path, common: &Common) -> Result<()> {
    let (method, lexicon, (resources, _)) =
        (Method::load("fast", None)?, common.lexicon()?, open_resources(resources)?);
    let (ranker, text) = (method.load_ranker()?.0, read_to_string(text)?.replace(['[', ']'], ""));
    let substituter = Substituter {
        method: &method,
        lexicon: &lexicon,
        resources: &resources,
        paraphraser: None,
    };
    let effort = || resources.ngrams.as_ref().map(NgramIndex::effort).unwrap_or_default();
    suggest(&text, substituter, &ranker, 0)?;
    let (cold, targets, both) =
        (effort(), suggest(&text, substituter, &ranker, 0)?.len(), effort());
    print_json(
        &json!({ "targets": targets, "lookups": both.0 - cold.0, "seconds": (both.1 - cold.1).as_secs_f64() }),
    )
}

fn decode(path: &Path, device: Device, common: &Common) -> Result<()> {
    let Request { settings, slots: asked } =
        serde_json::from_slice(&std::fs::read(path).at(path)?).blame(path)?;
    let paraphraser = Paraphraser::new(
        Model::load(&ModelFiles::resolve(&settings.model, &common.progress())?, device)?,
        settings,
    );
    let (mut results, mut batches) = (Vec::new(), Vec::new());
    for asked in asked.chunks(paraphraser.batch_size()) {
        let texts: Vec<_> = asked
            .iter()
            .map(|slot| format!("{}{}{}", slot.before, slot.target, slot.after))
            .collect();
        let slots = asked.iter().zip(&texts).map(|(slot, text)| Slot {
            text,
            span: slot.before.len()..slot.before.len() + slot.target.len(),
        });
        let words: Vec<_> =
            asked.iter().map(|slot| slot.candidates.iter().map(String::as_str).collect()).collect();
        let start = Instant::now();
        let mut batch = paraphraser.start(&slots.collect::<Vec<_>>())?;
        let (proposals, scores) = (batch.propose()?, batch.score(&words)?);
        batches.push(json!({ "slots": asked.len(), "rows": batch.rows(), "seconds": start.elapsed().as_secs_f64() }));
        results.extend(
            proposals
                .iter()
                .zip(&scores)
                .map(|(proposals, scores)| json!({ "proposals": proposals, "scores": scores })),
        );
    }
    print_json(&json!({ "slots": results, "batches": batches }))
}
