//! Times whole methods, without the loading of their models.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use super::Stopwatch;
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
pub struct Speed {
    text: PathBuf,
    #[command(flatten)]
    method: MethodOptions,
    /// Stop at the method's first ranking, which for ParaLS is generation
    #[arg(long)]
    first: bool,
    #[arg(long)]
    resources: Option<PathBuf>,
}

impl Speed {
    pub fn measure(&self, common: &CommonOptions) -> Result<Value> {
        let (mut variants, lexicon) = (self.method.load()?, common.lexicon()?);
        if self.first {
            variants.generating = variants.generating.first_ranking()?;
            variants.given = variants.generating.clone();
        }
        let (method, annotator) = (&variants.generating, Annotator::embedded(&lexicon)?);
        let (text, mut worker) = (read_to_string(&self.text)?, annotator.worker());
        let passages = text
            .lines()
            .map(|line| MarkedText::read(line, &mut worker))
            .collect::<Result<Vec<_>>>()?;
        let mut targets = Vec::new();
        for passage in &passages {
            targets.extend(passage.targets(&lexicon)?);
        }
        let resources = resources_for(&[&variants], self.resources.as_deref(), &common.progress())?;
        let (models, ranker) =
            (common.loader(&[&variants])?.load(method)?, method.load_ranker()?.0);
        let engine = Engine::new(method, &lexicon, &resources, &models)?;
        engine.rank(&ranker, &targets[..targets.len().min(1)]).next().transpose()?;

        let stopwatch = Stopwatch::start();
        let best_first =
            map_on_threads(models.batches_at_once(), engine.batches(&targets), |batch| {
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
    let effort = || resources.ngrams.as_ref().map(NgramIndex::lookup_cost).unwrap_or_default();
    let question = SuggestOptions { given: None, most: 0, explain: false };
    // Each has fresh caches, so that the second makes the same lookups in a warm index.
    let run = || {
        TextSuggester::new(
            method,
            common.lexicon()?,
            resources.clone(),
            &mut common.loader(&[&variants])?,
        )?
        .suggest(&text, question)
    };
    run()?;
    let (cold, targets, both) = (effort(), run()?.len(), effort());
    Ok(
        json!({ "targets": targets, "lookups": both.0 - cold.0, "seconds": (both.1 - cold.1).as_secs_f64() }),
    )
}
