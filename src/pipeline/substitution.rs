//! The last stage, which ranks the targets of one method.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Method;
use super::annotation::Annotation;
use super::output::{Layout, Output};
use super::plan::{Plan, SUBSTITUTE};
use super::runner::{Runner, map_on_threads};
use super::selection::Found;
use super::substituter::{Ranked, Substituter};
use crate::candidates::Target;
use crate::error::{Error, Result};
use crate::progress::{Meter, Unit};
use crate::rank::Ranker;
use crate::store::Task;

const SAMPLES_PER_TASK: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct SubstitutionFacts {
    pub targets: u64,
    pub substitutes: u64,
    pub samples: Vec<Sample>,
}

pub type SubstitutionTask = Task<SubstitutionFacts>;

/// A result to show.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sample {
    pub before: String,
    pub form: String,
    pub after: String,
    pub substitutes: Vec<String>,
}

/// What ranks the tasks of a plan.
pub struct Work<'a> {
    pub runner: &'a Runner<'a>,
    pub layout: &'a Layout,
    pub method: &'a Method,
    pub ranker: &'a Ranker,
    pub plan: &'a Plan<'a>,
}

impl Work<'_> {
    /// Times a few targets, and scales that up. There is a substituter for each of the `workers`.
    pub fn estimate(&self, workers: &[&Substituter]) -> Result<Duration> {
        let Some(part) = self.plan.pending().next() else { return Ok(Duration::ZERO) };
        // Without a model, most of the time of the first targets goes into filling caches.
        let (substituter, batches) = (workers[0], if self.method.needs_model() { 1 } else { 8 });
        let (annotation, found) =
            (Annotation::stored(part.annotation), self.plan.targets_of(part)?);
        let (targets, start) = (targets_at(&found, &annotation, substituter)?, Instant::now());
        let ranked = substituter.batches(&targets).take(batches);
        let timed: usize = ranked
            .map(|batch| Ok(substituter.rank(self.ranker, batch)?.len()))
            .sum::<Result<_>>()?;
        let at_once = self.plan.pending().take(workers.len()).count();
        Ok(start.elapsed().mul_f64(self.plan.pending_targets() as f64 / (timed * at_once) as f64))
    }

    /// A task takes whichever of the `workers` is idle. None is needed if nothing is pending.
    pub fn run(&self, workers: &[&Substituter]) -> Result<Vec<SubstitutionTask>> {
        let meter = self.runner.progress.stage(
            SUBSTITUTE.name,
            self.plan.targets(),
            Unit::Items("targets"),
        );
        meter.skip(self.plan.targets() - self.plan.pending_targets());
        let idle = Mutex::new(workers.to_vec());
        let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        // A chunk is read when its turn comes, and dropped with the last of its tasks.
        let chunks = self.plan.parts.chunk_by(|a, b| a.annotation.id == b.annotation.id);
        let parts = chunks.flat_map(|parts| {
            std::iter::repeat(Arc::new(Annotation::stored(parts[0].annotation))).zip(parts)
        });
        map_on_threads(workers.len().max(1), parts, |(annotation, part)| {
            self.runner.workspace.run(SUBSTITUTE, &part.inputs, |out| {
                let found = self.plan.targets_of(part)?;
                let substituter = idle()
                    .pop()
                    .ok_or_else(|| Error::internal("a finished task vanished during the run"))?;
                let facts = targets_at(&found, &annotation, substituter)
                    .and_then(|targets| self.substitute(&targets, substituter, &*meter, out));
                idle().push(substituter);
                facts
            })
        })
    }

    fn substitute(
        &self,
        targets: &[Target],
        substituter: &Substituter,
        meter: &dyn Meter,
        out: &Path,
    ) -> Result<SubstitutionFacts> {
        let mut output =
            Output::create(out, self.layout, &self.method.name, &self.method.feature_names())?;
        let mut facts = SubstitutionFacts {
            targets: targets.len() as u64,
            substitutes: 0,
            samples: Vec::new(),
        };
        let mut is_sampled = (0..).map(|at| at % targets.len().div_ceil(SAMPLES_PER_TASK) == 0);
        for batch in substituter.batches(targets) {
            for (target, ranked) in batch.iter().zip(substituter.rank(self.ranker, batch)?) {
                output.push(target, &ranked)?;
                facts.substitutes += ranked.order.len().min(self.layout.substitutes) as u64;
                if is_sampled.next() == Some(true) && !ranked.order.is_empty() {
                    facts.samples.push(sample(target, &ranked));
                }
            }
            meter.advance(batch.len() as u64);
        }
        output.finish().map(|()| facts)
    }
}

/// Even with no targets at all, each table needs a file that shows its columns.
pub fn write_nothing(runner: &Runner, layout: &Layout) -> Result<SubstitutionTask> {
    runner.workspace.run(SUBSTITUTE, layout, |out| {
        Output::create(out, layout, "", &[])?.finish()?;
        Ok(SubstitutionFacts { targets: 0, substitutes: 0, samples: Vec::new() })
    })
}

fn targets_at<'a>(
    found: &'a [Found],
    annotation: &'a Annotation,
    substituter: &Substituter,
) -> Result<Vec<Target<'a>>> {
    let sentences = annotation.sentences()?;
    let targets = found.iter().map(|found| found.target(sentences, substituter.lexicon));
    targets.collect::<Option<_>>().ok_or_else(|| {
        Error::invalid(
            annotation.task.folder(),
            "does not hold a listed target; delete it and run again",
        )
    })
}

fn sample(target: &Target, ranked: &Ranked) -> Sample {
    let slot = target.slot().narrowed(4);
    let substitutes = ranked.best_first().take(4).map(|(candidate, _)| candidate.form.to_string());
    let [before, form, after] = [slot.before(), slot.target(), slot.after()].map(String::from);
    Sample { before, form, after, substitutes: substitutes.collect() }
}
