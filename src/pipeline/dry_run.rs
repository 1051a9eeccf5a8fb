//! What a run would do, without doing or writing any of it.

use serde::Serialize;

use super::annotation::is_annotated;
use super::chunks::find_chunks;
use super::preparation::Checked;
use super::role::Role;
use super::routes::{Routes, methods_of};
use super::targets::FIND;
use super::{FeatureRows, Job, Method, Runner};
use crate::corpus::{InputFormat, Source, split_in_groups};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::store::remote::is_remote;

// Rough rates for English Wikipedia on one CPU core. They can be off by a factor of two.
const BYTES_PER_TOKEN: f64 = 5.3;
const TARGETS_PER_TOKEN: f64 = 0.3;
const COMPRESSION_RATIO: f64 = 3.0;
const CONLLU_RATIO: f64 = 8.0;
/// The seconds of one core and the bytes of disk, for a token or a target.
const READING: [f64; 2] = [10e-6, 27.0];
const MERGING: [f64; 2] = [6e-6, 29.0];
const RANKING: [f64; 2] = [6e-4, 200.0];
const SECONDS_WITH_MODEL: f64 = 0.7;
const BYTES_PER_FEATURE: f64 = 2.0;

#[derive(Serialize)]
pub struct Forecast {
    pub files: usize,
    /// Those that are new, changed, or not annotated to their end.
    pub files_to_read: usize,
    pub steps: Vec<Step>,
}

/// All but the name are estimates.
#[derive(Serialize)]
pub struct Step {
    pub name: String,
    /// `tokens` or `targets`.
    pub unit: &'static str,
    pub total: u64,
    pub pending: u64,
    pub seconds: f64,
    pub bytes: u64,
}

pub fn dry_run(job: &Job, progress: &dyn Progress) -> Result<Forecast> {
    let (mut checked, methods) = (Checked::new(job)?, methods_of(job)?);
    let runner = Runner::with_role(Role::Preview, &job.out, &job.limits(), progress)?;
    if job.spans.is_some()
        || checked.sources.is_empty()
        || checked.sources.iter().any(Source::is_stream)
    {
        return Err(Error::Usage(
            "--dry-run needs a job whose input is files: not the sample, standard input or --spans"
                .into(),
        ));
    }
    let (mut tokens, mut files_to_read) = ([0.0; 2], 0);
    for source in &checked.sources {
        let own = tokens_of(&runner, source, &checked)?;
        files_to_read += usize::from(own[1] > 0.0);
        tokens = [tokens[0] + own[0], tokens[1] + own[1]];
    }
    let step = |name: String, unit, [total, pending]: [f64; 2], [seconds, bytes]: [f64; 2]| Step {
        name,
        unit,
        total: total.ceil() as u64,
        pending: pending.ceil() as u64,
        seconds: pending * seconds / runner.workers as f64,
        bytes: (pending * bytes) as u64,
    };
    let ranking = |method: &Method, targets| {
        step(format!("rank with {}", method.name), "targets", targets, ranking_rates(job, method))
    };

    let prepared =
        if files_to_read == 0 { checked.prepare(&runner) } else { Err(Error::Pending("split")) };
    let (is_merged, rankings): (_, Vec<_>) = match prepared {
        Ok(prepared) => {
            let routes = Routes::new(job, Role::Preview, progress)?;
            let plans = routes.plan(&runner, &prepared)?;
            let counts = plans
                .iter()
                .map(|plan| [plan.targets(), plan.pending_targets()].map(|count| count as f64));
            (
                true,
                routes
                    .methods()
                    .zip(counts)
                    .map(|(method, targets)| ranking(method, targets))
                    .collect(),
            )
        }
        Err(Error::Pending(stage)) => {
            let keeps_old = stage == "split"
                && files_to_read > 0
                && (job.keep_rankings || job.resources.is_some());
            let share = if keeps_old { tokens[1] / tokens[0] } else { 1.0 };
            let limit =
                |most: Option<usize>, all: f64| most.map_or(all, |most| all.min(most as f64));
            let all = limit(job.max_targets, tokens[0] * TARGETS_PER_TOKEN);
            let second = job.refine.as_ref().map_or(0.0, |refine| limit(refine.max_targets, all));
            let counts = [all - second, second].map(|count| [count, count * share]);
            (
                stage == FIND.name,
                methods
                    .iter()
                    .zip(counts)
                    .map(|(one, targets)| ranking(&one.generating, targets))
                    .collect(),
            )
        }
        Err(other) => return Err(other),
    };
    let mut steps = vec![step("annotate and count".into(), "tokens", tokens, READING)];
    if job.resources.is_none() {
        let pending = if is_merged { 0.0 } else { tokens[0] };
        steps.push(step("merge the resources".into(), "tokens", [tokens[0], pending], MERGING));
    }
    steps.extend(rankings);
    Ok(Forecast { files: checked.sources.len(), files_to_read, steps })
}

/// All, and those that are still to be annotated.
fn tokens_of(runner: &Runner, source: &Source, checked: &Checked) -> Result<[f64; 2]> {
    let Some(chunks) = find_chunks(runner, source)? else {
        // A wrong field or format shows in the first chunk.
        let local = [source].into_iter().filter(|source| !is_remote(&source.path));
        match split_in_groups(&Vec::from_iter(local.cloned()), 1, |_| Err(Error::Pending("split")))
        {
            Err(Error::Pending(_)) => {}
            other => other?,
        }
        let mut bytes = source.stamp.as_ref().map_or(0, |stamp| stamp.bytes).max(1) as f64;
        bytes *= if source.is_compressed() { COMPRESSION_RATIO } else { 1.0 };
        bytes /=
            if source.reading.format == Some(InputFormat::Conllu) { CONLLU_RATIO } else { 1.0 };
        return Ok([bytes / BYTES_PER_TOKEN; 2]);
    };
    chunks.iter().try_fold([0.0; 2], |[all, pending], chunk| {
        let tokens = chunk.facts.prose_bytes.max(1) as f64 / BYTES_PER_TOKEN;
        Ok([
            all + tokens,
            if is_annotated(runner, chunk, &checked.lexicon)? { pending } else { pending + tokens },
        ])
    })
}

fn ranking_rates(job: &Job, method: &Method) -> [f64; 2] {
    let pool = method.shortlist.as_ref().map(|first| first.size).or(method.candidates.pool);
    let rows = match job.features {
        FeatureRows::Top => job.substitutes.get(),
        FeatureRows::All => pool.map_or(40, Into::into),
        FeatureRows::None => 0,
    };
    let features = (rows * method.feature_names().len()) as f64 * BYTES_PER_FEATURE;
    [if method.needs_model() { SECONDS_WITH_MODEL } else { RANKING[0] }, RANKING[1] + features]
}
