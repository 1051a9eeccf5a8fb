//! Tells the user, before any work is done, that a method which runs a model for each target will
//! take long, and what `one-pass` would take instead.

use std::time::Duration;

use super::forecast::{Timing, forecast, ranking_seconds};
use super::sample::TextSample;
use crate::commands::prepare::OpenJob;
use crate::config::{JobConfig, JobPlan, MethodOverrides, MethodVariants, ModelUse};
use crate::error::Result;
use crate::exec::Role;
use crate::util::progress::{Progress, Silent, describe_duration};

const LONG_SECONDS: f64 = 3600.0;
/// Timing a sample loads the models, so it is done only if the typical rates give this much.
const WORTH_TIMING_SECONDS: f64 = LONG_SECONDS / 4.0;

pub fn warn_if_slow(job: &JobConfig, progress: &dyn Progress) {
    // Some inputs allow no forecast, and the run itself reports anything that is wrong with a job.
    if let Ok(Some(message)) = message_for(job) {
        progress.warn(&message);
    }
}

fn message_for(config: &JobConfig) -> Result<Option<String>> {
    let plan = JobPlan::new(config)?;
    let method = plan.ranking.methods[0].generating.clone();
    if method.model_use() != ModelUse::PerTarget {
        return Ok(None);
    }
    let mut job = OpenJob::new(plan)?;
    let runner = job.runner(Role::Preview, &Silent)?;
    let rough = forecast(&mut job, &runner, Timing::Typical)?;
    let name = format!("rank with {}", method.name);
    let step = rough.steps.iter().find(|step| step.name == name);
    let Some(step) = step.filter(|step| step.seconds > WORTH_TIMING_SECONDS) else {
        return Ok(None);
    };

    let sample = TextSample::read(&job)?;
    let total = |method| -> Result<f64> {
        Ok(step.pending as f64
            * ranking_seconds(&job, &sample, method, runner.workers, Timing::Measured)?.0)
    };
    let seconds = total(&method)?;
    if seconds <= LONG_SECONDS {
        return Ok(None);
    }
    let quicker = MethodVariants::load("one-pass", &MethodOverrides::default())?.generating;
    let [slow, quick] = [seconds, total(&quicker)?]
        .map(|seconds| describe_duration(Duration::from_secs_f64(seconds)));
    Ok(Some(format!(
        "ranking these targets with {} will take about {slow}; --method one-pass would take about {quick}",
        method.name
    )))
}
