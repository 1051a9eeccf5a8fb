//! The last stage, which ranks the targets of one method.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Method;
use super::annotation::{Annotation, AnnotationTask};
use super::output::{Layout, Output};
use super::runner::{Runner, map_on_threads};
use super::selection::{Found, TargetsTask, read_targets};
use super::substituter::{Ranked, Substituter};
use crate::candidates::Target;
use crate::error::{Error, Result};
use crate::progress::{Meter, Unit};
use crate::rank::Ranker;
use crate::store::{Fingerprint, Stage, Task};

const SUBSTITUTE: Stage = Stage { name: "substitute", version: 3 };
/// Targets per task: with a model a few minutes of work on a CPU, which is what a kill can lose.
const TASK_TARGETS_WITH_MODEL: usize = 512;
const TASK_TARGETS: usize = 1 << 15;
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

/// One method's tasks, worked out without loading a model.
pub struct Plan<'a> {
    pub runner: &'a Runner<'a>,
    pub layout: &'a Layout,
    pub method: &'a Method,
    pub ranker: &'a Ranker,
    pub chunks: &'a [(&'a AnnotationTask, &'a TargetsTask)],
    /// Whether a target is this method's.
    pub takes: &'a (dyn Fn(&Found) -> bool + Sync),
    /// Covers the method, its rankers and models, the resources and the layout.
    pub recipe: Fingerprint,
}

/// One task's targets and inputs.
type Part = (Vec<Found>, [Fingerprint; 3]);

#[derive(Default)]
pub struct Workload {
    pub targets: u64,
    /// Those that no earlier run has ranked.
    pub pending: u64,
    pending_tasks: usize,
}

impl Plan<'_> {
    fn parts(&self, (annotation, targets): (&AnnotationTask, &TargetsTask)) -> Result<Vec<Part>> {
        let size = if self.method.needs_model() { TASK_TARGETS_WITH_MODEL } else { TASK_TARGETS };
        let mut found = read_targets(targets.folder())?;
        found.retain(self.takes);
        // A model gains from taking a sentence's targets together, and counts from taking a word's.
        if !self.method.needs_model() {
            found.sort_by_key(|found| found.word);
        }
        let part = |found: &[Found]| {
            let places =
                Fingerprint::of_bytes(&postcard::to_stdvec(found).map_err(Error::internal)?);
            Ok((found.to_vec(), [annotation.id, places, self.recipe]))
        };
        found.chunks(size).map(part).collect()
    }

    pub fn workload(&self) -> Result<Workload> {
        let mut workload = Workload::default();
        for &chunk in self.chunks {
            for (found, inputs) in self.parts(chunk)? {
                workload.targets += found.len() as u64;
                if !self.runner.workspace.is_done(SUBSTITUTE, &inputs)? {
                    workload.pending += found.len() as u64;
                    workload.pending_tasks += 1;
                }
            }
        }
        Ok(workload)
    }

    /// Times a few targets, and scales that up. There is a substituter for each of the `workers`.
    pub fn estimate(&self, workload: &Workload, workers: &[&Substituter]) -> Result<Duration> {
        // Without a model, most of the time of the first targets goes into filling caches.
        let (substituter, batches) = (workers[0], if self.method.needs_model() { 1 } else { 32 });
        for &chunk in self.chunks {
            let Some((found, _)) = self.parts(chunk)?.into_iter().next() else { continue };
            let annotation = Annotation::stored(chunk.0);
            let (targets, start) = (targets_at(&found, &annotation, substituter)?, Instant::now());
            let ranked = substituter.batches(&targets).take(batches);
            let timed: usize = ranked
                .map(|batch| Ok(substituter.rank(self.ranker, batch)?.len()))
                .sum::<Result<_>>()?;
            let at_once = workers.len().min(workload.pending_tasks).max(1);
            return Ok(start.elapsed().mul_f64(workload.pending as f64 / (timed * at_once) as f64));
        }
        Ok(Duration::ZERO)
    }

    /// A task takes whichever of the `workers` is idle. None is needed if nothing is pending.
    pub fn run(
        &self,
        workload: &Workload,
        workers: &[&Substituter],
    ) -> Result<Vec<SubstitutionTask>> {
        let meter =
            self.runner.progress.stage(SUBSTITUTE.name, workload.targets, Unit::Items("targets"));
        meter.skip(workload.targets - workload.pending);
        let idle = Mutex::new(workers.to_vec());
        let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        // A chunk is read when its turn comes, and dropped with the last of its tasks.
        let parts = self.chunks.iter().flat_map(|&chunk| {
            let annotation = Arc::new(Annotation::stored(chunk.0));
            match self.parts(chunk) {
                Ok(parts) => parts.into_iter().map(|part| Ok((annotation.clone(), part))).collect(),
                Err(cause) => vec![Err(cause)],
            }
        });
        map_on_threads(workers.len().max(1), parts, |part| {
            let (annotation, (found, inputs)) = part?;
            self.runner.workspace.run(SUBSTITUTE, &inputs, |out| {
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
