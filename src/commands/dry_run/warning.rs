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
    let methods = plan.ranking.methods.iter().map(|variants| variants.generating.clone());
    let slow: Vec<_> = methods.filter(|method| method.model_use() == ModelUse::PerTarget).collect();
    if slow.is_empty() {
        return Ok(None);
    }
    let mut job = OpenJob::new(plan)?;
    let runner = job.runner(Role::Preview, &Silent)?;
    let rough = forecast(&mut job, &runner, Timing::Typical)?;
    let longest = rough.steps.iter().filter(|step| step.seconds > WORTH_TIMING_SECONDS);
    let mut longest = longest.filter_map(|step| {
        Some((step, slow.iter().find(|method| step.name == format!("rank with {}", method.name))?))
    });
    let Some((step, method)) = longest.next() else { return Ok(None) };

    let sample = TextSample::read(&job)?;
    let total = |method| -> Result<(f64, String)> {
        let (each, timing) =
            ranking_seconds(&job, &sample, method, runner.workers, Timing::Measured)?;
        let seconds = step.pending as f64 * each;
        let duration = describe_duration(Duration::from_secs_f64(seconds));
        Ok((
            seconds,
            if timing == Timing::Typical { duration + " on a typical CPU" } else { duration },
        ))
    };
    let (seconds, slow) = total(method)?;
    if seconds <= LONG_SECONDS {
        return Ok(None);
    }
    let (_, quick) =
        total(&MethodVariants::load("one-pass", &MethodOverrides::default())?.generating)?;
    let name = &method.name;
    Ok(Some(format!(
        "ranking with {name} will take about {slow}; --method one-pass would take about {quick}"
    )))
}
