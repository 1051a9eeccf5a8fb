//! `lexsub run`, the main job: validates the settings, runs the stages, and publishes their tables
//! and the manifest.

use std::path::PathBuf;
use std::time::Instant;

use serde::Serialize;
use serde_json::json;

use super::dry_run::warn_if_slow;
use super::prepare::{OpenJob, PreparedCorpus};
use super::statistics::{RunHistory, RunStatistics};
use crate::config::{JobConfig, JobPlan, ResourcePlan};
use crate::corpus::InputFile;
use crate::error::Result;
use crate::exec::{Role, Runner};
use crate::stages::annotate::AnnotationSummary;
use crate::stages::order::STAGES;
use crate::stages::substitute::{
    MethodSelector, RANKED_TABLES, RERANKING, SUBSTITUTION, SampleResult,
};
use crate::store::io::Fingerprint;
use crate::store::publish::Manifest;
use crate::store::tasks::{EarlyExit, TaskResult};
use crate::util::progress::Progress;

const SAMPLES_SHOWN: usize = 10;

/// What the command prints when the job is done.
#[derive(Serialize)]
pub struct RunSummary {
    pub out: PathBuf,
    #[serde(flatten)]
    pub figures: RunStatistics,
    pub samples: Vec<SampleResult>,
}

pub fn run(job: &JobConfig, progress: &dyn Progress) -> Result<RunSummary> {
    warn_if_slow(job, progress);
    run_as(job, Role::Alone, progress, &|_, _, _| Ok(()))
}

/// Publishes what the members of a job array did.
pub fn finish(job: &JobConfig, progress: &dyn Progress) -> Result<RunSummary> {
    run_as(job, Role::Finisher { order: &STAGES }, progress, &|_, _, _| Ok(()))
}

/// Receives the input files and [`MethodSelector::content`], once the output folder is locked.
type OnOpen<'a> = &'a dyn Fn(&Runner, &[InputFile], Fingerprint) -> Result<()>;

/// Runs `job` to its end in one of the roles that publish.
pub fn run_as(
    job: &JobConfig,
    role: Role,
    progress: &dyn Progress,
    on_open: OnOpen,
) -> Result<RunSummary> {
    let start = Instant::now();
    let job = OpenJob::new(JobPlan::new(job)?)?;
    let methods = job.methods(role, progress)?;
    let runner = job.runner(role, progress)?;
    on_open(&runner, &job.plan.files, methods.content(job.reused_content())?)?;
    run_and_publish(job, methods, &runner, start).map_err(EarlyExit::into_error)
}

fn run_and_publish(
    mut job: OpenJob,
    mut selector: MethodSelector,
    runner: &Runner,
    start: Instant,
) -> TaskResult<RunSummary> {
    let prepared = job.prepare(runner)?;
    let plans = prepared.plan(runner, &selector)?;
    let is_all_new = plans.iter().all(|plan| plan.pending_targets() == plan.targets());
    if prepared.usable_resources.len() > 1 && is_all_new {
        runner.progress.warn(
"no earlier ranking can be kept: the files or the settings have changed, or `_work` is gone",
);
    }
    let (ranked, methods) = selector.rank(runner, &plans, &job.lexicon, &prepared.resources)?;
    let job = job.plan;
    let PreparedCorpus { corpus, spans, usable_resources, mut publication, .. } = prepared;

    let annotations = || corpus.iter().chain(spans.iter().flatten());
    for task in annotations() {
        ["sentences", "tokens", "rejects"]
            .into_iter()
            .try_for_each(|table| publication.add_table(table, task))?;
    }
    for task in &ranked {
        RANKED_TABLES.into_iter().try_for_each(|table| publication.add_table(table, task))?;
    }
    let read = AnnotationSummary::total(annotations());
    let figures = RunStatistics {
        files: job.files.len() as u64,
        skipped: job.skipped.count,
        sentences: read.sentences,
        tokens: read.tokens,
        rejected: read.rejected.count,
        targets: methods.iter().map(|method| method.targets).sum(),
        substitutes: ranked.iter().map(|task| task.summary.substitutes).sum(),
        seconds: start.elapsed().as_secs_f64(),
        stages: runner.workspace.statistics(),
    };
    let replaced =
        Manifest::read_if_present(&job.out)?.and_then(|old| RunHistory::of(&old).ok()?.figures);
    let reused_folder = match &job.resources {
        ResourcePlan::Reuse(folder) => Some(folder.to_string_lossy()),
        ResourcePlan::Build { .. } => None,
    };
    let details = json!({
        "figures": figures,
        "previous": replaced,
        "sources": job.files.iter().map(|source| &source.name).collect::<Vec<_>>(),
        "skipped": job.skipped.names,
        "corpus": read,
        "methods": methods,
        "resources": { "folder": reused_folder, "content": usable_resources[0] },
        "substitutes": selector.layout.substitutes,
        "features": selector.layout.features,
    });
    publication.describe(SUBSTITUTION, &details)?;
    publication.retract(RERANKING);
    publication.publish(&runner.workspace, job.keep_work, runner.progress)?;

    let samples: Vec<_> = ranked.iter().flat_map(|task| &task.summary.samples).collect();
    let shown = samples.iter().step_by(samples.len().div_ceil(SAMPLES_SHOWN).max(1));
    Ok(RunSummary {
        out: job.out.clone(),
        figures,
        samples: shown.map(|&sample| sample.clone()).collect(),
    })
}
