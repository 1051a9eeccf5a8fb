//! Measures a job's rates on the start of its first local file.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::annotate::Annotator;
use crate::candidates::Target;
use crate::commands::prepare::{OpenJob, SAMPLE_TEXT};
use crate::config::{Method, ModelUse, ResourcePlan};
use crate::corpus::{BadFiles, first_chunk};
use crate::engine::{Engine, ModelLoader};
use crate::error::Result;
use crate::model::ModelFiles;
use crate::stages::resources::open_resources;
use crate::store::io::is_remote;
use crate::text::Sentence;
use crate::util::progress::Silent;

/// About 12,000 tokens.
const SAMPLE_BYTES: usize = 64 << 10;
/// A method is timed until the batch that ends after this long.
const TIME_PER_METHOD: Duration = Duration::from_millis(1500);
/// A smaller sample says less about the rest of a corpus than the typical figures do.
const MIN_TOKENS: usize = 1000;

// Typical figures for English Wikipedia. The times are those of one core.
const BYTES_PER_TOKEN: f64 = 5.3;
const TARGETS_PER_TOKEN: f64 = 0.3;
/// What looking a target's candidates up in the n-grams and the thesaurus takes.
const LOOKUP_SECONDS: f64 = 3e-4;

/// The seconds of one core that a target takes, for a method that cannot be timed.
pub fn typical_seconds(model_use: ModelUse) -> f64 {
    match model_use {
        ModelUse::None => 6e-4,
        ModelUse::PerSentence => 4e-3,
        ModelUse::PerTarget => 0.4,
    }
}

pub struct TextSample {
    sentences: Vec<Sentence>,
    pub bytes_per_token: f64,
    pub targets_per_token: f64,
    /// The seconds of one core that annotating a token takes.
    pub annotation_seconds: f64,
}

impl TextSample {
    /// An object in a store is not downloaded for this, so the built-in sample may stand in.
    pub fn read(job: &OpenJob) -> Result<Self> {
        let local = job.plan.files.iter().find(|file| !is_remote(&file.path));
        let chunk = match local.map(|file| first_chunk(file, SAMPLE_BYTES)).transpose() {
            Err(_) if job.plan.bad_files == BadFiles::Keep => None,
            chunk => chunk?.flatten(),
        };
        let annotator = Annotator::embedded(&job.lexicon)?;
        let start = Instant::now();
        let mut sentences =
            chunk.as_ref().map_or(Vec::new(), |chunk| annotator.annotate_chunk(chunk).0);
        if sentences.is_empty() {
            sentences
                .extend(annotator.worker().annotate(SAMPLE_TEXT).into_iter().map(|(_, one)| one));
        }
        let tokens: usize = sentences.iter().map(|sentence| sentence.tokens.len()).sum();
        let mut sample = Self {
            annotation_seconds: start.elapsed().as_secs_f64() / tokens as f64,
            bytes_per_token: BYTES_PER_TOKEN,
            targets_per_token: TARGETS_PER_TOKEN,
            sentences,
        };
        if let Some(chunk) = chunk.filter(|_| tokens >= MIN_TOKENS) {
            sample.bytes_per_token = chunk.info.prose_bytes as f64 / tokens as f64;
            sample.targets_per_token = sample.targets(job).len() as f64 / tokens as f64;
        }
        Ok(sample)
    }

    fn targets(&self, job: &OpenJob) -> Vec<Target<'_>> {
        let plan = &job.plan.targets;
        let include = plan.include.as_deref().unwrap_or_default();
        let all = self
            .sentences
            .iter()
            .flat_map(|sentence| Target::all_in(sentence, include, &job.lexicon));
        all.filter(|target| plan.filter.accepts(&target.lemma, target.pos, None)).collect()
    }

    /// The seconds that `method` takes for a target when the job has `workers` threads. `None` if
    /// the sample has no target, or a model would first have to be downloaded.
    pub fn ranking_seconds(
        &self,
        job: &OpenJob,
        method: &Method,
        workers: usize,
    ) -> Result<Option<f64>> {
        let is_at_hand =
            |name: &str| Path::new(name).is_dir() || ModelFiles::cached(name).is_some();
        let targets = self.targets(job);
        if targets.is_empty() || !method.models().all(|(_, name)| is_at_hand(name)) {
            return Ok(None);
        }
        let plan = &job.plan;
        // The resources of the last run stand in for those that this one will build.
        let folder = match &plan.resources {
            ResourcePlan::Reuse(folder) => folder,
            ResourcePlan::Build { .. } => &plan.out,
        };
        let resources = (!is_remote(folder)).then(|| open_resources(folder).ok()).flatten();
        let lookups = if resources.is_some() { 0.0 } else { LOOKUP_SECONDS };
        let resources = resources.unwrap_or_default();
        let mut loader =
            ModelLoader::find([method], &plan.ranking.device, plan.ranking.precision, &Silent)?;
        let (scorers, ranker) = (loader.load(method)?, method.load_ranker()?.0);
        let engine = Engine::new(method, &job.lexicon, &resources, &scorers)?;

        // The first batch pays for filling the caches, so it is timed only if there is no other.
        let mut batches = engine.rank(&ranker, &targets);
        let mut start = Instant::now();
        let mut timed = batches.next().transpose()?.map_or(0, |batch| batch.len());
        if timed < targets.len() {
            (start, timed) = (Instant::now(), 0);
        }
        for batch in batches {
            timed += batch?.len();
            if start.elapsed() > TIME_PER_METHOD {
                break;
            }
        }
        // A model uses all the cores for one batch. Without one, each core ranks its own.
        let side_by_side = if method.needs_model() { 1 } else { workers };
        Ok(Some(
            start.elapsed().as_secs_f64() / (timed * side_by_side) as f64
                + lookups / workers as f64,
        ))
    }
}
