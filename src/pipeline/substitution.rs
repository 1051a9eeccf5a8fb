//! The last stage, which fills `targets`, `substitutes` and `features`.

use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::annotation::{Annotation, AnnotationTask};
use super::runner::{Runner, map_on_threads};
use super::selection::{Found, Selection, TargetsTask};
use super::substituter::{Ranked, Substituter};
use super::{FeatureRows, Job, Method};
use crate::candidates::Target;
use crate::error::{Error, Result};
use crate::features;
use crate::progress::{Meter, Unit};
use crate::rank::Ranker;
use crate::store::tables::{self, Cell, TableWriter};
use crate::store::{Fingerprint, Stage, Task};

const SUBSTITUTE: Stage = Stage { name: "substitute", version: 1 };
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

/// A result to show.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sample {
    pub before: String,
    pub form: String,
    pub after: String,
    pub substitutes: Vec<String>,
}

/// The stage's tasks, worked out without loading a model.
pub struct Plan<'a> {
    pub runner: &'a Runner<'a>,
    pub job: &'a Job,
    pub method: &'a Method,
    pub chunks: Vec<(&'a AnnotationTask, &'a TargetsTask)>,
    pub selection: Selection,
    /// Covers the method, the ranker, the model and the resources.
    pub recipe: Fingerprint,
}

/// One task's targets and inputs.
type Part = (Vec<Found>, (Fingerprint, Fingerprint, Fingerprint, usize, FeatureRows));

pub struct Workload {
    pub targets: u64,
    /// Those that no earlier run has ranked.
    pub pending: u64,
    pending_chunks: usize,
}

impl Plan<'_> {
    fn parts(&self, chunk: usize) -> Result<Vec<Part>> {
        let task = self.chunks[chunk].1;
        let size = if self.method.needs_model() { TASK_TARGETS_WITH_MODEL } else { TASK_TARGETS };
        let part = |found: &[Found]| {
            let places = Fingerprint::of_bytes(bytemuck::cast_slice(found));
            (
                found.to_vec(),
                (task.id, places, self.recipe, self.job.substitutes.get(), self.job.features),
            )
        };
        let mut parts: Vec<_> = self.selection.of_chunk(task)?.chunks(size).map(part).collect();
        // Even with no targets at all, each table needs a file that shows its columns.
        if chunk == 0 && parts.is_empty() {
            parts.push(part(&[]));
        }
        Ok(parts)
    }

    pub fn workload(&self) -> Result<Workload> {
        let mut workload = Workload { targets: 0, pending: 0, pending_chunks: 0 };
        for chunk in 0..self.chunks.len() {
            let before = workload.pending;
            for (found, inputs) in self.parts(chunk)? {
                workload.targets += found.len() as u64;
                workload.pending += if self.runner.workspace.is_done(SUBSTITUTE, &inputs)? {
                    0
                } else {
                    found.len() as u64
                };
            }
            workload.pending_chunks += usize::from(workload.pending > before);
        }
        Ok(workload)
    }

    /// A model keeps every thread busy by itself.
    fn workers(&self) -> usize {
        if self.method.needs_model() { 1 } else { self.runner.workers }
    }

    /// Times one batch, and scales it up.
    pub fn estimate(
        &self,
        workload: &Workload,
        substituter: &Substituter,
        ranker: &Ranker,
    ) -> Result<Duration> {
        for (annotation, task) in &self.chunks {
            let mut found = self.selection.of_chunk(task)?;
            found.truncate(substituter.batch_size());
            if !found.is_empty() {
                let annotation = Annotation::stored(annotation);
                let targets = targets_at(&found, &annotation, substituter)?;
                let start = Instant::now();
                substituter.rank(ranker, &targets)?;
                let workers = self.workers().min(workload.pending_chunks).max(1);
                return Ok(start
                    .elapsed()
                    .mul_f64(workload.pending as f64 / (found.len() * workers) as f64));
            }
        }
        Ok(Duration::ZERO)
    }

    pub fn run(
        &self,
        workload: &Workload,
        substituter: &Substituter,
        ranker: &Ranker,
    ) -> Result<Vec<Task<SubstitutionFacts>>> {
        let meter =
            self.runner.progress.stage(SUBSTITUTE.name, workload.targets, Unit::Items("targets"));
        meter.skip(workload.targets - workload.pending);
        let by_chunk = map_on_threads(
            self.workers(),
            &(0..self.chunks.len()).collect::<Vec<_>>(),
            |&chunk| {
                let annotation = Annotation::stored(self.chunks[chunk].0);
                let run = |(found, inputs): Part| {
                    self.runner.workspace.run(SUBSTITUTE, &inputs, |out| {
                        self.substitute(
                            &targets_at(&found, &annotation, substituter)?,
                            substituter,
                            ranker,
                            &*meter,
                            out,
                        )
                    })
                };
                self.parts(chunk)?.into_iter().map(run).collect::<Result<Vec<_>>>()
            },
        )?;
        Ok(by_chunk.into_iter().flatten().collect())
    }

    fn substitute(
        &self,
        targets: &[Target],
        substituter: &Substituter,
        ranker: &Ranker,
        meter: &dyn Meter,
        out: &Path,
    ) -> Result<SubstitutionFacts> {
        if self.method.needs_model() && false && !targets.is_empty() {
            return Err(Error::internal("a finished task vanished during the run"));
        }
        let mut output = Output::create(out, self.job, self.method)?;
        let mut facts = SubstitutionFacts {
            targets: targets.len() as u64,
            substitutes: 0,
            samples: Vec::new(),
        };
        let mut is_sampled = (0..).map(|at| at % targets.len().div_ceil(SAMPLES_PER_TASK) == 0);
        for batch in targets.chunks(substituter.batch_size()) {
            for (target, ranked) in batch.iter().zip(substituter.rank(ranker, batch)?) {
                output.push(target, &ranked)?;
                facts.substitutes += ranked.order.len().min(self.job.substitutes.get()) as u64;
                if is_sampled.next() == Some(true) && !ranked.order.is_empty() {
                    facts.samples.push(sample(target, &ranked));
                }
            }
            meter.advance(batch.len() as u64);
        }
        output.finish().map(|()| facts)
    }
}

fn targets_at<'a>(
    found: &[Found],
    annotation: &'a Annotation,
    substituter: &Substituter,
) -> Result<Vec<Target<'a>>> {
    let target = |found: &Found| {
        let sentence = annotation.sentences()?.get(found.sentence as usize);
        let target = sentence
            .and_then(|sentence| Target::at(sentence, found.token as usize, substituter.lexicon));
        target.ok_or_else(|| {
            Error::invalid(
                annotation.task.folder(),
                "does not hold a listed target; delete it and run again",
            )
        })
    };
    found.iter().map(target).collect()
}

fn sample(target: &Target, ranked: &Ranked) -> Sample {
    const WORDS: usize = 4;
    let (text, token) = (&target.sentence.text, target.token());
    let start = text[..token.span.start].rmatch_indices(' ').nth(WORDS).map_or(0, |(at, _)| at + 1);
    let after = &text[token.span.end..];
    Sample {
        before: text[start..token.span.start].into(),
        form: token.form.to_string(),
        after: after[..after.match_indices(' ').nth(WORDS).map_or(after.len(), |(at, _)| at)]
            .into(),
        substitutes: ranked
            .best_first()
            .take(4)
            .map(|(candidate, _)| candidate.form.to_string())
            .collect(),
    }
}

/// One task's files of the three tables.
struct Output<'a> {
    targets: TableWriter,
    substitutes: TableWriter,
    features: TableWriter,
    job: &'a Job,
    method: &'a str,
}

impl<'a> Output<'a> {
    fn create(folder: &Path, job: &'a Job, method: &'a Method) -> Result<Self> {
        Ok(Self {
            targets: TableWriter::create(folder, &tables::targets())?,
            substitutes: TableWriter::create(folder, &tables::substitutes())?,
            features: TableWriter::create(
                folder,
                &tables::features(features::definitions(&method.features)),
            )?,
            job,
            method: &method.name,
        })
    }

    fn push(&mut self, target: &Target, ranked: &Ranked) -> Result<()> {
        use Cell::{Float, Int, List, Text};
        let (id, sentence, token) = (Int(target.id()), target.sentence, target.token());
        let char_start = sentence.text[..token.span.start].chars().count();
        let place = [
            target.index + 1,
            token.span.start,
            token.span.end,
            char_start,
            char_start + token.form.chars().count(),
        ];
        let word =
            [Text(&token.form), Text(&target.lemma), Text(target.pos.letter()), Text(self.method)];
        self.targets
            .push([id, Int(sentence.id)].into_iter().chain(place.map(Cell::index)).chain(word))?;

        let kept = self.job.substitutes.get();
        for (rank, (candidate, score)) in (1..).zip(ranked.best_first().take(kept)) {
            let sources: Vec<_> = candidate.sources.names();
            self.substitutes.push([
                id,
                Int(rank),
                Text(&candidate.lemma),
                Text(&candidate.form),
                Float(Some(score.score)),
                List(&sources),
            ])?;
        }
        let described = match self.job.features {
            FeatureRows::Top => kept,
            FeatureRows::All => usize::MAX,
            FeatureRows::None => 0,
        };
        let categories: Vec<_> =
            ranked.described.features.categories.iter().map(|name| name.as_str()).collect();
        for &crate::rank::Scored { at, .. } in ranked.order.iter().take(described) {
            let values = ranked.described.features.rows[at].iter().map(|&value| Float(value));
            self.features.push(
                [id, Text(&ranked.described.pool[at].lemma), List(&categories)]
                    .into_iter()
                    .chain(values),
            )?;
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        [self.targets, self.substitutes, self.features]
            .into_iter()
            .try_for_each(TableWriter::finish)
    }
}
