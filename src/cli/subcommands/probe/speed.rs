//! `lexsub probe speed` and `lexsub probe lookups`: time a whole method, or its n-gram lookups, for
//! the benchmarks. The loading of models is not timed.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use super::stopwatch::Stopwatch;
use crate::annotate::Annotator;
use crate::cli::options::{CommonOptions, MethodOptions, resources_for};
use crate::config::{MethodOverrides, MethodVariants};
use crate::corpus::read_to_string;
use crate::engine::{Engine, MarkedText, SuggestOptions, TextSuggester};
use crate::error::Result;
use crate::ngrams::NgramIndex;
use crate::stages::resources::open_resources;
use crate::util::threads::map_on_threads;

#[derive(Args)]
pub struct SpeedCommand {
    text: PathBuf,
    #[command(flatten)]
    method: MethodOptions,
    /// Stop at the method's first ranking, which for ParaLS is generation
    #[arg(long)]
    first: bool,
    #[arg(long)]
    resources: Option<PathBuf>,
}

impl SpeedCommand {
    pub fn measure(&self, common: &CommonOptions) -> Result<Value> {
        let (mut variants, lexicon) = (self.method.load()?, common.lexicon()?);
        if self.first {
            variants.generating = variants.generating.first_ranking()?;
            variants.given = variants.generating.clone();
        }
        let (method, annotator) = (&variants.generating, Annotator::embedded(&lexicon)?);
        let (text, mut worker) = (read_to_string(&self.text)?, annotator.worker());
        let lines = text
            .lines()
            .map(|line| MarkedText::read(line, &mut worker))
            .collect::<Result<Vec<_>>>()?;
        let mut targets = Vec::new();
        for line in &lines {
            targets.extend(line.targets(&lexicon)?);
        }
        let resources = resources_for(&[&variants], self.resources.as_deref(), &common.progress())?;
        let (models, ranker) =
            (common.loader(&[&variants])?.load(method)?, method.load_ranker()?.0);
        let engine = Engine::new(method, &lexicon, &resources, &models)?;
        // One target is ranked before the timing, to warm up.
        engine.rank(&ranker, &targets[..targets.len().min(1)]).next().transpose()?;

        let stopwatch = Stopwatch::start();
        let best_first =
            map_on_threads(models.limits.at_once, engine.batches(&targets), |batch| {
                let ranked =
                    engine.rank(&ranker, batch).collect::<Result<Vec<_>>>()?.into_iter().flatten();
                let forms = ranked
                    .map(|(_, one)| one.best_first().map(|(word, _)| word.form.clone()).collect());
                Ok(forms.collect::<Vec<Vec<_>>>())
            })?;
        let mut report = stopwatch.read();
        let slots = targets.iter().map(|target| target.slot()).zip(best_first.concat()).map(|(slot, words)| {
            json!({ "before": slot.before(), "target": slot.target(), "after": slot.after(), "candidates": words })
        });
        report["slots"] = slots.collect();
        Ok(report)
    }
}

pub fn lookups(resources: &Path, text: &Path, common: &CommonOptions) -> Result<Value> {
    let variants = MethodVariants::load("fast", &MethodOverrides::default())?;
    let method = &variants.generating;
    let (text, resources) =
        (read_to_string(text)?.replace(['[', ']'], ""), open_resources(resources)?);
    let lookup_cost = || resources.ngrams.as_ref().map(NgramIndex::lookup_cost).unwrap_or_default();
    let options = SuggestOptions { given: None, most: 0, explain: false };
    // Each run has fresh caches, so that the second makes the same lookups as the first, in a warm
    // index.
    let run = || {
        TextSuggester::new(
            method,
            common.lexicon()?,
            resources.clone(),
            &mut common.loader(&[&variants])?,
        )?
        .suggest(&text, options)
    };
    run()?;
    let (cold_lookups, cold_time) = lookup_cost();
    let targets = run()?.len();
    let (lookups, time) = lookup_cost();
    let seconds = (time - cold_time).as_secs_f64();
    Ok(json!({ "targets": targets, "lookups": lookups - cold_lookups, "seconds": seconds }))
}
