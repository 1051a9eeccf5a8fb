//! `lexsub run --stage`: one member of a job array does its share of a stage, and publishes
//! nothing.

use super::prepare::OpenJob;
use crate::config::{JobConfig, JobPlan};
use crate::error::{Error, Result};
use crate::exec::{ArrayShare, Role, Runner};
use crate::stages::annotate::ANNOTATE;
use crate::stages::order::STAGES;
use crate::stages::split::SPLIT;
use crate::stages::substitute::SUBSTITUTE;
use crate::stages::targets::FIND;
use crate::store::io::Fingerprint;
use crate::store::tasks::{EarlyExit, Stage, StageStatistics, TaskResult};
use crate::util::progress::Progress;

/// The stages that `job` has, in their order.
pub fn stages_of(job: &JobConfig) -> Vec<Stage> {
    let reads = job.spans.is_none() || !job.input.is_empty();
    let is_needed = |stage: &Stage| match *stage {
        FIND | SUBSTITUTE => true,
        SPLIT | ANNOTATE => reads,
        _ => reads && job.resources.is_none(),
    };
    STAGES.into_iter().filter(is_needed).collect()
}

/// Runs one share of the stage whose slug is `name`.
pub fn run_stage(
    job: &JobConfig,
    name: &str,
    share: ArrayShare,
    progress: &dyn Progress,
) -> Result<StageStatistics> {
    let stages = stages_of(job);
    let Some(&stage) = stages.iter().find(|known| known.slug() == name) else {
        let names: Vec<_> = stages.iter().map(|stage| stage.slug()).collect();
        return Err(Error::Usage(format!(
            "this job has no stage {name:?}; it has {}",
            names.join(", ")
        )));
    };
    let job = OpenJob::new(JobPlan::new(job)?)?;
    let runner = job.runner(Role::Member { stage, share, order: &STAGES }, progress)?;
    match contribute(job, &runner, None) {
        Ok(()) | Err(EarlyExit::ShareDone) => {
            Ok(runner.workspace.statistics().get(stage.name).copied().unwrap_or_default())
        }
        Err(exit) => Err(exit.into_error()),
    }
}

/// Goes through the job's stages until the runner's role has no more to do.
///
/// Models are looked for only when ranking starts, since the earlier stages may run on machines
/// that have neither the models nor a GPU. `expected` is the driver's [`MethodSelector::content`].
pub fn contribute(
    mut job: OpenJob,
    runner: &Runner,
    expected: Option<Fingerprint>,
) -> TaskResult<()> {
    let reused = job.reused_content();
    let prepared = job.prepare(runner)?;
    let mut methods = job.methods(runner.role, runner.progress)?;
    if expected.is_some() && expected != Some(methods.content(reused)?) {
        let reason = "an executor has other models, rankers or resources than the run; \
                      a model's revision can be named as ID@COMMIT";
        return Err(Error::Usage(reason.into()).into());
    }
    let plans = prepared.plan(runner, &methods)?;
    methods.rank(runner, &plans, &job.lexicon, &prepared.resources)?;
    prepared.check_records(runner).map(drop)
}
