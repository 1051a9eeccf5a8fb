//! `lexsub probe decode`, `score` and `states`: print the raw outputs of single models, so that
//! tests and benchmarks can compare them with other implementations.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::device::device_and_precision;
use super::stopwatch::Stopwatch;
use crate::cli::options::CommonOptions;
use crate::config::Method;
use crate::decode::{
    BartScore, Bleurt, MaskedLm, OnePass, Paraphraser, ParaphraserBatch, Scorers, SentenceEncoder,
    Slot, in_passes,
};
use crate::engine::ModelLoader;
use crate::error::{Error, IoContext, ParseContext, Result};
use crate::model::MaskedPrediction;
use crate::util::threads::map_on_threads;

/// Roughly the cached token positions that one slot (a target in its text) takes. It is far below
/// any batch's budget.
const ROWS_PER_SLOT: usize = 256;
/// An arbitrary token, whose log-probability tests the lookup of tokens outside the top list.
const SAMPLE_TOKEN: u32 = 9;

#[derive(Deserialize)]
struct ProbeRequest {
    settings: Value,
    slots: Vec<RequestedSlot>,
}

#[derive(Deserialize)]
struct RequestedSlot {
    before: String,
    target: String,
    after: String,
    candidates: Vec<String>,
}

fn read_request(path: &Path) -> Result<ProbeRequest> {
    serde_json::from_slice(&std::fs::read(path).at(path)?).or_invalid(path)
}

fn load_models(method: Value, common: &CommonOptions) -> Result<Scorers> {
    let method: Method =
        serde_json::from_value(method).map_err(|cause| Error::Usage(cause.to_string()))?;
    let (device, precision) = device_and_precision(common);
    ModelLoader::find([&method], &device, precision, &common.progress())?.load(&method)
}

/// Calls `visit` with the requested slots and with the candidates of each.
fn with_slots<T>(requested: &[RequestedSlot], visit: impl FnOnce(&[Slot], &[Vec<&str>]) -> T) -> T {
    let texts: Vec<_> = requested
        .iter()
        .map(|slot| format!("{}{}{}", slot.before, slot.target, slot.after))
        .collect();
    let slots = requested.iter().zip(&texts).map(|(slot, text)| {
        Slot::new(text, slot.before.len()..slot.before.len() + slot.target.len())
    });
    let words = requested.iter().map(|slot| slot.candidates.iter().map(String::as_str).collect());
    visit(&slots.collect::<Vec<_>>(), &words.collect::<Vec<_>>())
}

/// A method, as JSON, that has only these feature groups and `settings`, and so loads only their
/// models. Its ranker is never loaded.
fn method_with(features: &[&str], settings: Value) -> Value {
    let mut method = json!({ "name": "probe", "candidates": { "sources": [] }, "features": features, "ranker": "" });
    settings.as_object().into_iter().flatten().for_each(|(key, value)| method[key] = value.clone());
    method
}

pub fn decode(request: &Path, common: &CommonOptions) -> Result<Value> {
    let ProbeRequest { settings, slots } = read_request(request)?;
    let models =
        load_models(method_with(&["paraphraser"], json!({ "paraphraser": settings })), common)?;
    let decode_batch = |requested: &[RequestedSlot]| {
        with_slots(requested, |slots, words| {
            let mut batch = ParaphraserBatch::start(models.get::<Paraphraser>()?, slots)?;
            Ok(batch.propose()?.into_iter().zip(batch.score(words)?).collect::<Vec<_>>())
        })
    };
    let batches = slots.chunks(models.limits.rows / ROWS_PER_SLOT);
    // On a GPU the first batches pay for their streams and memory, so they run once before the
    // timing.
    if models.limits.bytes > 0 && batches.len() > 1 {
        map_on_threads(
            models.limits.at_once,
            batches.clone().take(models.limits.at_once),
            decode_batch,
        )?;
    }
    let stopwatch = Stopwatch::start();
    let results = map_on_threads(models.limits.at_once, batches, decode_batch)?;
    let mut report = stopwatch.read();
    let per_slot = results.iter().flatten();
    report["slots"] = per_slot
        .map(|(proposals, scores)| json!({ "proposals": proposals, "scores": scores }))
        .collect();
    Ok(report)
}

pub fn states(text: &Path, print: bool, common: &CommonOptions) -> Result<Value> {
    let models = load_models(method_with(&["one-pass"], json!({})), common)?;
    let model = &models.get::<OnePass>()?.model;
    let text = std::fs::read_to_string(text).at(text)?;
    let lines = text.lines().map(|line| model.tokenizer.frame(line, None));
    let lines = lines.collect::<Result<Vec<_>>>()?;
    let encode = || {
        in_passes(
            &lines,
            model.pass_rows,
            |line| &line.sequence,
            |_, sequences| Ok(vec![model.states(sequences)?]),
        )
    };
    // The first passes pay for their buffers, which a long run reuses.
    encode()?;
    let stopwatch = Stopwatch::start();
    let states = encode()?;
    let mut report = stopwatch.read();
    report["states"] = json!(print.then(|| states.concat()));
    Ok(report)
}

pub fn score(request: &Path, common: &CommonOptions) -> Result<Value> {
    let ProbeRequest { settings, slots } = read_request(request)?;
    let named = settings.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    // Each scorer is loaded by naming a group that uses it, and only this one's name differs.
    let groups: Vec<_> =
        named.map(|name| if name == "similarity" { "context-similarity" } else { name }).collect();
    let models = load_models(method_with(&groups, settings.clone()), common)?;
    let mut results = serde_json::Map::new();
    with_slots(&slots, |slots, words| {
        if let Some(model) = models.find::<BartScore>() {
            results.insert("bartscore".into(), json!(model.score(slots, words)?));
        }
        if let Some(model) = models.find::<Bleurt>() {
            results.insert("bleurt".into(), json!(model.score(slots, words)?));
        }
        if let Some(model) = models.find::<SentenceEncoder>() {
            results.insert(
                "similarity".into(),
                json!(model.similarities_in_context(slots, &model.originals(slots)?, words)?),
            );
        }
        if let Some(masked) = models.find::<MaskedLm>() {
            let show = |view: &MaskedPrediction| json!({ "top": view.top, "token_9": masked.model.log_probs(view, &[SAMPLE_TOKEN])[0] });
            let masked_views = masked.read(slots)?;
            let shown = masked_views
                .iter()
                .map(|views| views.iter().flatten().map(show).collect::<Value>());
            results.insert("masked".into(), shown.collect());
        }
        Ok(results.into())
    })
}
