//! The main job, from text to tables.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::json;

use super::annotation::annotate_all;
use super::chunks::split_all;
use super::resources::{open_listed, open_resources};
use super::selection::{Selection, find_targets};
use super::substitution::{Plan, Sample, Workload};
use super::{Job, Library, Method, Runner, Substituter, ngrams, thesaurus};
use crate::corpus::Source;
use crate::error::{At, Result};
use crate::lexicon::Lexicon;
use crate::progress::{Progress, describe_duration};
use crate::store::{Fingerprint, Publication};

const SAMPLE_TEXT: &str = include_str!("../../pipelines/sample.txt");
const SAMPLES_SHOWN: usize = 10;

#[derive(Serialize)]
pub struct Summary {
    pub out: PathBuf,
    pub sentences: u64,
    pub tokens: u64,
    pub rejected: u64,
    pub targets: u64,
    pub substitutes: u64,
    pub seconds: f64,
    pub samples: Vec<Sample>,
}

pub fn run(job: &Job, progress: &dyn Progress) -> Result<Summary> {
    // Whatever can be refused is refused before the long work starts.
    let (start, limits) = (Instant::now(), job.limits());
    limits.start_threads();
    job.ngrams.validate()?;
    job.thesaurus.validate()?;
    let method = super::Variants::load(&job.method, &Default::default())?.generating;
    let (ranker, ranker_content) = method.load_ranker()?;
    let mut sources = Source::discover(&job.input)?;
    let given_resources = job.resources.as_deref().map(open_resources).transpose()?;
    let lexicon = Lexicon::load(job.wordnet.as_deref())?;
    let mut model = Library::find([&method], job.device, job.precision, progress)?;
    if !model.is_empty() {
        limits.require(model.memory_bytes(), "this model")?;
    }
    let runner = Runner::open(&job.out, &limits, progress)?;
    if sources.is_empty() {
        progress.note("No --input was given, so the built-in sample is read.");
        let path = runner.workspace.scratch().join("sample.txt");
        std::fs::write(&path, SAMPLE_TEXT).at(&path)?;
        sources = Source::discover(&[path])?;
    }

    let chunks = split_all(&runner, &sources)?;
    let (annotations, derived, corpus) = annotate_all(&runner, &chunks, &lexicon, |annotation| {
        let pairs = given_resources
            .is_none()
            .then(|| thesaurus::count_pairs(&runner, annotation))
            .transpose()?;
        Ok((pairs, find_targets(&runner, annotation, &lexicon)?))
    })?;
    let (pairs, targets): (Vec<_>, Vec<_>) = derived.into_iter().unzip();
    let mut publication = Publication::default();
    let (resources, resources_content) = match given_resources {
        Some(given) => given,
        None => {
            ngrams::from_chunks(&runner, &chunks, &job.ngrams, false, &mut publication)?;
            let pairs: Vec<_> = pairs.into_iter().flatten().collect();
            thesaurus::from_counts(&runner, &chunks, &pairs, &job.thesaurus, &mut publication)?;
            open_listed(|name| publication.index(name))?
        }
    };

    let model_identity = model.identity(&method);
    let plan = Plan {
        runner: &runner,
        job,
        method: &method,
        chunks: annotations.iter().zip(&targets).collect(),
        selection: Selection::smallest(&targets, job.max_targets)?,
        recipe: Fingerprint::of_value(&(
            &method,
            ranker_content,
            &model_identity,
            resources_content,
        ))?,
    };
    let workload = plan.workload()?;
    let models = model.load(&method)?;
    let substituter = &Substituter::new(&method, &lexicon, &resources, &models)?;
    if workload.pending > 0 {
        progress.note(&forecast(
            &workload,
            plan.estimate(&workload, substituter, &ranker)?,
            &method,
        ));
    }
    let ranked = plan.run(&workload, substituter, &ranker)?;

    for task in &annotations {
        ["sentences", "tokens", "rejects"]
            .into_iter()
            .try_for_each(|table| publication.add_table(table, task))?;
    }
    for task in &ranked {
        ["targets", "substitutes", "features"]
            .into_iter()
            .try_for_each(|table| publication.add_table(table, task))?;
    }
    let details = json!({
        "sources": sources.iter().map(|source| &source.name).collect::<Vec<_>>(),
        "corpus": corpus,
        "method": method,
        "model": model_identity,
        "resources": { "folder": job.resources.as_ref().map(|folder| folder.to_string_lossy()), "content": resources_content },
        "targets_found": targets.iter().map(|task| task.summary).sum::<u64>(),
        "targets_ranked": workload.targets,
        "features": job.features,
    });
    publication.describe("substitution", &details)?;
    publication.publish(&runner.workspace, job.keep_work)?;

    let samples: Vec<_> = ranked.iter().flat_map(|task| &task.summary.samples).collect();
    Ok(Summary {
        out: job.out.clone(),
        sentences: corpus.sentences,
        tokens: corpus.tokens,
        rejected: corpus.rejected.count,
        targets: workload.targets,
        substitutes: ranked.iter().map(|task| task.summary.substitutes).sum(),
        seconds: start.elapsed().as_secs_f64(),
        samples: samples
            .iter()
            .step_by(samples.len().div_ceil(SAMPLES_SHOWN).max(1))
            .map(|&sample| sample.clone())
            .collect(),
    })
}

fn forecast(workload: &Workload, time: Duration, method: &Method) -> String {
    let done = match workload.targets - workload.pending {
        0 => String::new(),
        done => format!(" ({done} more were done by an earlier run)"),
    };
    let without_model =
        if method.needs_model() { ", and --method fast needs no model" } else { "" };
    format!(
        "Ranking {} targets{done} with {} will take about {}. To shorten that, --max-targets N ranks an even sample{without_model}.",
        workload.pending,
        method.name,
        describe_duration(time),
    )
}
