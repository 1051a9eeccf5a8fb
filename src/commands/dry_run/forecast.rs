//! `lexsub run --dry-run`: finds which tasks of a job are done, and estimates the time and disk
//! space that the rest will take. It runs no task and writes nothing.

use serde::Serialize;

use super::sample::{TextSample, typical_seconds};
use crate::commands::night::LastRun;
use crate::commands::prepare::OpenJob;
use crate::config::{FeatureRows, JobConfig, JobPlan, Method, RankingPlan, ResourcePlan};
use crate::corpus::{BadFiles, InputFile, InputFormat, check_start};
use crate::error::{Error, Result};
use crate::exec::{Role, Runner};
use crate::lexicon::Lexicon;
use crate::stages::annotate::is_annotated;
use crate::stages::split::{ChunkFile, FileGroup, find_chunks};
use crate::stages::substitute::TaskPlan;
use crate::stages::targets::FIND;
use crate::store::io::is_remote;
use crate::store::tasks::{EarlyExit, TaskResult};
use crate::util::progress::Progress;

// What a sample cannot show, for English Wikipedia. A token takes about this many times as long to
// count, and its counts to merge, as it takes to annotate.
const COUNTING_FACTOR: f64 = 0.08;
const MERGING_FACTOR: f64 = 0.11;
const COMPRESSION_RATIO: f64 = 3.0;
const CONLLU_RATIO: f64 = 8.0;
const ANNOTATION_BYTES_PER_TOKEN: f64 = 27.0;
const RESOURCE_BYTES_PER_TOKEN: f64 = 29.0;
const BYTES_PER_TARGET: f64 = 200.0;
/// For an exact value and for a rounded one.
const BYTES_PER_FEATURE: [f64; 2] = [1.3, 0.5];

/// The time and the disk space that one token or one target takes.
struct Cost {
    seconds: f64,
    bytes: f64,
    timing: Timing,
}

/// Where a time comes from.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Timing {
    /// From a sample of the job's text, on this machine.
    Measured,
    /// From a typical rate on a CPU.
    Typical,
}

#[derive(Serialize)]
pub struct Forecast {
    pub files: usize,
    /// The files that are new, changed, or only partly annotated.
    pub files_to_read: usize,
    pub steps: Vec<ForecastStep>,
}

/// One line of the forecast. Its numbers are estimates.
#[derive(Serialize)]
pub struct ForecastStep {
    pub name: String,
    /// `tokens` or `targets`.
    pub unit: &'static str,
    pub total: u64,
    pub pending: u64,
    pub seconds: f64,
    pub bytes: u64,
    pub timing: Timing,
}

/// An amount of tokens or targets, and how much of it is still to be processed.
#[derive(Clone, Copy, Default)]
struct Amount {
    total: f64,
    pending: f64,
}

pub fn dry_run(job: &JobConfig, progress: &dyn Progress) -> Result<Forecast> {
    let mut job = OpenJob::new(JobPlan::new(job)?)?;
    let runner = job.runner(Role::Preview, progress)?;
    forecast(&mut job, &runner, Timing::Measured)
}

/// With [`Timing::Typical`], no method is timed, and so no model is loaded.
pub fn forecast(job: &mut OpenJob, runner: &Runner, timing: Timing) -> Result<Forecast> {
    let files = &job.plan.files;
    if job.plan.spans.is_some() || files.is_empty() || files.iter().any(InputFile::is_stream) {
        let reason =
            "--dry-run needs a job whose input is files: not the sample, standard input or --spans";
        return Err(Error::Usage(reason.into()));
    }
    let sample = TextSample::read(job)?;
    let (mut tokens, mut files_to_read) = (Amount::default(), 0);
    let (last, mut chunks) = (LastRun::in_folder(&job.plan.out)?, Vec::new());
    for group in FileGroup::all_of(files, &last.read) {
        let found = find_chunks(runner, &group, &last.read, job.plan.bad_files)?;
        let own = match &found {
            Some(chunks) => tokens_in_chunks(runner, chunks, &job.lexicon, sample.bytes_per_token)?,
            None => tokens_in_files(&group, job.plan.bad_files, sample.bytes_per_token)?,
        };
        chunks.extend(found.into_iter().flatten());
        files_to_read += if own.pending > 0.0 { group.0.len() } else { 0 };
        tokens.total += own.total;
        tokens.pending += own.pending;
    }

    let builds_resources = match (&job.plan.resources, &last.resources_from) {
        (ResourcePlan::Reuse(_), _) => false,
        (ResourcePlan::Build { refresh_after, .. }, Some(origin)) => {
            let unread = tokens.total * sample.bytes_per_token
                - chunks.iter().map(|chunk| chunk.facts.prose_bytes as f64).sum::<f64>();
            origin.change_to(&chunks, unread as u64) >= refresh_after.0
        }
        (ResourcePlan::Build { .. }, None) => true,
    };
    let expected = tokens.total * sample.targets_per_token;
    let (is_merged, targets) = if files_to_read > 0 {
        let keeps_old = job.plan.ranking.keep_rankings || !builds_resources;
        let share = if keeps_old { tokens.pending / tokens.total } else { 1.0 };
        (false, estimate_targets(&job.plan.ranking, expected, share))
    } else {
        match count_targets(job, runner) {
            Ok(targets) => (true, targets),
            Err(EarlyExit::Pending(stage)) => {
                (stage == FIND.name, estimate_targets(&job.plan.ranking, expected, 1.0))
            }
            Err(exit) => return Err(exit.into_error()),
        }
    };

    let step = |name: String, unit, amount: Amount, cost: Cost| ForecastStep {
        name,
        unit,
        total: amount.total.ceil() as u64,
        pending: amount.pending.ceil() as u64,
        seconds: amount.pending * cost.seconds,
        bytes: (amount.pending * cost.bytes) as u64,
        timing: cost.timing,
    };
    let per_token = |factor: f64, bytes| Cost {
        seconds: factor * sample.annotation_seconds / runner.workers as f64,
        bytes,
        timing: Timing::Measured,
    };
    let reading = per_token(
        if builds_resources { 1.0 + COUNTING_FACTOR } else { 1.0 },
        ANNOTATION_BYTES_PER_TOKEN,
    );
    let mut steps = vec![step("annotate and count".into(), "tokens", tokens, reading)];
    if builds_resources {
        let merged = Amount { pending: if is_merged { 0.0 } else { tokens.total }, ..tokens };
        steps.push(step(
            "merge the resources".into(),
            "tokens",
            merged,
            per_token(MERGING_FACTOR, RESOURCE_BYTES_PER_TOKEN),
        ));
    }
    let ranking = &job.plan.ranking;
    for (variants, targets) in ranking.methods.iter().zip(targets) {
        let method = &variants.generating;
        let timing = if targets.pending > 0.0 { timing } else { Timing::Typical };
        let (seconds, timing) = ranking_seconds(job, &sample, method, runner.workers, timing)?;
        let cost = Cost { seconds, timing, bytes: bytes_per_target(ranking, method) };
        steps.push(step(format!("rank with {}", method.name), "targets", targets, cost));
    }
    Ok(Forecast { files: job.plan.files.len(), files_to_read, steps })
}

/// The exact targets of each method, if all the stages before ranking are done.
fn count_targets(job: &mut OpenJob, runner: &Runner) -> TaskResult<Vec<Amount>> {
    let prepared = job.prepare(runner)?;
    let plans = prepared.plan(runner, &job.methods(Role::Preview, runner.progress)?)?;
    let amount = |plan: &TaskPlan| Amount {
        total: plan.targets() as f64,
        pending: plan.pending_targets() as f64,
    };
    Ok(plans.iter().map(amount).collect())
}

/// The expected targets of the job's method and of its `refine` method.
fn estimate_targets(plan: &RankingPlan, expected: f64, pending_share: f64) -> Vec<Amount> {
    let limit = |most: Option<usize>, all: f64| most.map_or(all, |most| all.min(most as f64));
    let all = limit(plan.max_targets, expected);
    let refined = if plan.methods.len() > 1 {
        limit(plan.max_refined, all * plan.refined_share.0)
    } else {
        0.0
    };
    [all - refined, refined].map(|total| Amount { total, pending: total * pending_share }).into()
}

/// Estimates the tokens of files that have not been split yet.
fn tokens_in_files(group: &FileGroup, bad_files: BadFiles, bytes_per_token: f64) -> Result<Amount> {
    let mut tokens = 0.0;
    for file in &group.0 {
        if !is_remote(&file.path) && bad_files == BadFiles::Fail {
            check_start(file)?;
        }
        let mut bytes = file.stamp.as_ref().map_or(0, |stamp| stamp.bytes).max(1) as f64;
        bytes *= if file.is_compressed() { COMPRESSION_RATIO } else { 1.0 };
        bytes /= if file.reading.format == Some(InputFormat::Conllu) { CONLLU_RATIO } else { 1.0 };
        tokens += bytes / bytes_per_token;
    }
    Ok(Amount { total: tokens, pending: tokens })
}

/// Estimates the tokens of `chunks`, and how many of them are still to be annotated.
fn tokens_in_chunks(
    runner: &Runner,
    chunks: &[ChunkFile],
    lexicon: &Lexicon,
    bytes_per_token: f64,
) -> Result<Amount> {
    let mut amount = Amount::default();
    for chunk in chunks {
        let tokens = chunk.facts.prose_bytes.max(1) as f64 / bytes_per_token;
        amount.total += tokens;
        if !is_annotated(runner, chunk, lexicon)? {
            amount.pending += tokens;
        }
    }
    Ok(amount)
}

/// The seconds that a target takes with `method`, and whether that could be measured as asked.
pub fn ranking_seconds(
    job: &OpenJob,
    sample: &TextSample,
    method: &Method,
    workers: usize,
    asked: Timing,
) -> Result<(f64, Timing)> {
    let measured = match asked {
        Timing::Measured => sample.ranking_seconds(job, method, workers)?,
        Timing::Typical => None,
    };
    let typical = typical_seconds(method.model_use()) / workers as f64;
    Ok(measured.map_or((typical, Timing::Typical), |seconds| (seconds, Timing::Measured)))
}

fn bytes_per_target(plan: &RankingPlan, method: &Method) -> f64 {
    let pool = method.shortlist.as_ref().map(|first| first.size).or(method.candidates.pool);
    let rows = match plan.features {
        FeatureRows::Top => plan.substitutes,
        FeatureRows::All => pool.map_or(40, Into::into),
        FeatureRows::None => 0,
    };
    let is_rounded = plan.features == FeatureRows::Top && !plan.exact_features;
    BYTES_PER_TARGET
        + (rows * method.feature_names().len()) as f64 * BYTES_PER_FEATURE[usize::from(is_rounded)]
}
