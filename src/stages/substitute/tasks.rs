//! Runs the ranking tasks of one method. A task passes its targets through an engine, and writes
//! the results into the four tables.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::explanations::{ExplanationWriter, last_explained};
use super::output::{OutputLayout, RankingWriter};
use super::plan::{RankingInputs, SUBSTITUTE, TaskPlan};
use crate::candidates::Target;
use crate::config::Method;
use crate::engine::{Engine, RankedPool};
use crate::error::{Error, Result};
use crate::exec::Runner;
use crate::rank::Ranker;
use crate::stages::annotate::Annotation;
use crate::stages::targets::ListedTarget;
use crate::store::tables::{self, TableWriter};
use crate::store::tasks::{Task, TaskMode, TaskResult};
use crate::text::Word;
use crate::util::progress::{Meter, Unit};
use crate::util::threads::lock;

const SAMPLES_PER_TASK: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct SubstitutionSummary {
    /// The number of targets in each input file.
    pub targets: BTreeMap<Word, u64>,
    pub substitutes: u64,
    pub samples: Vec<SampleResult>,
}

pub type SubstitutionTask = Task<SubstitutionSummary>;

/// A target with its best substitutes, for the summary that `run` prints.
#[derive(Clone, Serialize, Deserialize)]
pub struct SampleResult {
    pub before: String,
    pub form: String,
    pub after: String,
    pub substitutes: Vec<String>,
}

/// The tasks of a plan, with all that they need except the engines.
pub struct RankingTasks<'a> {
    pub runner: &'a Runner<'a>,
    pub layout: &'a OutputLayout,
    pub method: &'a Method,
    pub ranker: &'a Ranker,
    pub plan: &'a TaskPlan<'a>,
}

impl RankingTasks<'_> {
    /// Times a few targets, and scales that up. There is a engine for each of the `workers`.
    pub fn estimate(&self, workers: &[&Engine]) -> Result<Duration> {
        let Some(planned) = self.plan.pending().next() else { return Ok(Duration::ZERO) };
        // Without a model, the first targets mostly fill caches, so more of them are timed.
        let (engine, batches) = (workers[0], if self.method.needs_model() { 1 } else { 8 });
        let (annotation, listed) =
            (Annotation::stored(planned.annotation), self.plan.targets_of(planned)?);
        let (targets, start) = (targets_at(&listed, &annotation, engine)?, Instant::now());
        let ranked = engine.rank(self.ranker, &targets).take(batches);
        let timed: usize = ranked.map(|batch| Ok(batch?.len())).sum::<Result<_>>()?;
        let at_once = self.plan.pending().take(workers.len()).count();
        Ok(start.elapsed().mul_f64(self.plan.pending_targets() as f64 / (timed * at_once) as f64))
    }

    /// Runs or finds every task. Each takes an idle engine from `workers`, which may be empty if no
    /// task runs in this process.
    pub fn run(&self, workers: &[&Engine]) -> TaskResult<Vec<(SubstitutionTask, RankingInputs)>> {
        let Self { runner, plan, .. } = self;
        let meter = runner.progress.stage(SUBSTITUTE.name, plan.targets(), Unit::Items("targets"));
        // A chunk's tasks are consecutive, so they share one copy of its sentences.
        let (idle, latest) = (Mutex::new(workers.to_vec()), Mutex::new(None::<Arc<Annotation>>));
        runner.each_on(workers.len().max(1), SUBSTITUTE, &plan.planned_tasks, |planned, tasks| {
            let inputs = plan.inputs_of(planned, tasks)?;
            let task = tasks.run(SUBSTITUTE, &planned.key(inputs), |out| {
                let annotation = {
                    let mut latest = lock(&latest);
                    latest.take_if(|read| read.task.id != planned.annotation.id);
                    latest
                        .get_or_insert_with(|| Arc::new(Annotation::stored(planned.annotation)))
                        .clone()
                };
                let listed = plan.targets_of(planned)?;
                let vanished =
                    || Error::Failed("a finished task vanished during the run; run again".into());
                let engine = lock(&idle).pop().ok_or_else(vanished)?;
                let facts = targets_at(&listed, &annotation, engine)
                    .and_then(|targets| self.substitute(&targets, engine, &*meter, out));
                lock(&idle).push(engine);
                facts
            })?;
            if task.reused || tasks.mode != TaskMode::Run {
                runner.record(&*meter, task.reused, tasks, planned.targets);
            }
            Ok((task, inputs))
        })
    }

    fn substitute(
        &self,
        targets: &[Target],
        engine: &Engine,
        meter: &dyn Meter,
        out: &Path,
    ) -> Result<SubstitutionSummary> {
        let names = self.method.feature_names();
        let mut output = RankingWriter::create(out, self.layout, &self.method.name, &names)?;
        let mut explanations = ExplanationWriter::create(out, self.ranker, &names)?;
        let last = last_explained(targets.iter().map(|target| target.sentence.id));
        let mut facts =
            SubstitutionSummary { targets: BTreeMap::new(), substitutes: 0, samples: Vec::new() };
        let mut is_sampled = (0..).map(|at| at % targets.len().div_ceil(SAMPLES_PER_TASK) == 0);
        for batch in engine.rank(self.ranker, targets) {
            let batch = batch?;
            for (target, ranked) in &batch {
                output.push(target, ranked)?;
                let best = &ranked.order[..ranked.order.len().min(self.layout.substitutes)];
                if target.sentence.id <= last {
                    explanations.push(
                        [target.id(), target.sentence.id],
                        target.pos,
                        &ranked.featurized.features,
                        best,
                    )?;
                }
                *facts.targets.entry(target.sentence.source.clone()).or_default() += 1;
                facts.substitutes += best.len() as u64;
                if is_sampled.next() == Some(true) && !ranked.order.is_empty() {
                    facts.samples.push(sample(target, ranked));
                }
            }
            meter.advance(batch.len() as u64);
        }
        explanations.finish()?;
        output.finish().map(|()| facts)
    }
}

/// Even with no targets at all, each table needs a file that shows its columns.
pub fn write_nothing(runner: &Runner, layout: &OutputLayout) -> TaskResult<SubstitutionTask> {
    runner.local_tasks().run(SUBSTITUTE, layout, |out| {
        RankingWriter::create(out, layout, "", &[])?.finish()?;
        TableWriter::create(out, &tables::explanations())?.finish()?;
        Ok(SubstitutionSummary { targets: BTreeMap::new(), substitutes: 0, samples: Vec::new() })
    })
}

fn targets_at<'a>(
    listed: &'a [ListedTarget],
    annotation: &'a Annotation,
    engine: &Engine,
) -> Result<Vec<Target<'a>>> {
    let (sentences, dialects) = (annotation.sentences()?, annotation.dialects()?);
    let targets = listed.iter().map(|listed| {
        let target = listed.target(sentences, engine.lexicon)?;
        Some(Target { dialect: dialects.get(&target.sentence.document_id).copied(), ..target })
    });
    targets.collect::<Option<_>>().ok_or_else(|| {
        Error::invalid(
            annotation.task.location(),
            "does not hold a listed target; delete it and run again",
        )
    })
}

fn sample(target: &Target, ranked: &RankedPool) -> SampleResult {
    let slot = target.slot().narrowed(4);
    let substitutes = ranked.best_first().take(4).map(|(candidate, _)| candidate.form.to_string());
    let [before, form, after] = [slot.before(), slot.target(), slot.after()].map(String::from);
    SampleResult { before, form, after, substitutes: substitutes.collect() }
}
