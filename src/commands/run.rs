//! `lexsub run`, the main job: validates the settings, runs the stages, and publishes their tables
//! and the manifest.

use std::path::PathBuf;
use std::time::Instant;

use serde::Serialize;
use serde_json::json;

use super::dry_run::warn_if_slow;
use super::prepare::{CheckedRecords, OpenJob, PreparedCorpus};
use super::statistics::{RunHistory, RunStatistics};
use crate::config::{JobConfig, JobPlan, ResourcePlan};
use crate::corpus::InputFile;
use crate::error::{Error, Result};
use crate::exec::{Role, Runner};
use crate::stages::annotate::AnnotationSummary;
use crate::stages::order::STAGES;
use crate::stages::records::SharedIds;
use crate::stages::split::InputChanges;
use crate::stages::substitute::{
    MethodSelector, RANKED_TABLES, RERANKING, SUBSTITUTION, SampleResult,
};
use crate::store::io::Fingerprint;
use crate::store::publish::Manifest;
use crate::store::tables::SENSE_TABLES;
use crate::store::tasks::{EarlyExit, TaskResult};
use crate::util::progress::Progress;

const SAMPLES_SHOWN: usize = 10;
/// A disk that damages more files than this in one run is not to be relied on.
const MAX_REPAIRS: usize = 10;

/// What the command prints when the job is done.
#[derive(Serialize)]
pub struct RunSummary {
    pub out: PathBuf,
    #[serde(flatten)]
    pub figures: RunStatistics,
    pub changes: InputChanges,
    pub samples: Vec<SampleResult>,
}

pub fn run(job: &JobConfig, progress: &dyn Progress) -> Result<RunSummary> {
    warn_if_slow(job, progress);
    let attempt = || run_as(job, Role::Alone, progress, &|_, _, _| Ok(()));
    // A pipe cannot be read a second time.
    let can_repeat =
        job.input.iter().chain(&job.spans).all(|path| {
            path.as_os_str() != "-" && (!path.exists() || path.is_file() || path.is_dir())
        });
    for _ in 0..MAX_REPAIRS {
        match attempt() {
            Err(Error::DamagedTask(path)) if can_repeat => {
                progress.warn(&format!("{} was damaged, so it is made again", path.display()))
            }
            outcome => return outcome,
        }
    }
    attempt()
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
    let CheckedRecords { tasks: records, shared_ids, collisions } =
        prepared.check_records(runner)?;
    if let Some(SharedIds { count, example }) = &shared_ids {
        runner.progress.warn(&format!(
            "{count} records have the id of another: {example}. All are kept, and `record_id` tells them apart"
        ));
    }
    for id in &collisions {
        runner.progress.warn(&format!(
            "two sentences or two targets have the id {id} by chance, so a join on it mixes their rows; renaming the file of either gives it other ids"
        ));
    }
    let job = job.plan;
    let PreparedCorpus {
        corpus,
        spans,
        usable_resources,
        mut publication,
        origin,
        read: history,
        changes,
        ..
    } = prepared;
    records.iter().try_for_each(|task| publication.add_table("records", task))?;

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
        ResourcePlan::Reuse(folder) => Some(folder),
        ResourcePlan::Build { .. } => None,
    };
    let resources = json!({
        "folder": reused_folder.map(|folder| folder.to_string_lossy()),
        // For queries from another directory. An address on S3 has no such form, and needs none.
        "location": reused_folder.and_then(|folder| Some(folder.canonicalize().ok()?.to_string_lossy().into_owned())),
        "content": usable_resources[0],
    });
    let details = json!({
        "figures": figures,
        "previous": replaced,
        "sources": job.files.iter().map(|source| &source.name).collect::<Vec<_>>(),
        "input": job.input.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "read": history,
        "changes": changes,
        "shared_ids": shared_ids,
        "colliding_ids": collisions,
        "resources_from": origin,
        "skipped": job.skipped.names,
        "corpus": read,
        "methods": methods,
        "resources": resources,
        "substitutes": selector.layout.substitutes,
        "features": selector.layout.features,
        "is_rounded": selector.layout.is_rounded,
    });
    publication.describe(SUBSTITUTION, &details)?;
    publication.retract(RERANKING);
    SENSE_TABLES.into_iter().for_each(|table| publication.retract(table));
    publication.publish(&runner.workspace, job.keep_work, runner.progress)?;

    let samples: Vec<_> = ranked.iter().flat_map(|task| &task.summary.samples).collect();
    let shown = samples.iter().step_by(samples.len().div_ceil(SAMPLES_SHOWN).max(1));
    Ok(RunSummary {
        out: job.out.clone(),
        figures,
        changes,
        samples: shown.map(|&sample| sample.clone()).collect(),
    })
}
