//! Ranks a method's pending targets in this process: loads the models, starts an engine on each
//! device, and tells the user how long it will take.

use std::time::Duration;

use super::plan::{RankingInputs, TaskPlan};
use super::tasks::{RankingTasks, SubstitutionTask};
use crate::config::{Method, ModelUse};
use crate::engine::{Engine, ModelLoader};
use crate::error::Result;
use crate::lexicon::Lexicon;
use crate::stages::resources::ListedResources;
use crate::store::tasks::TaskResult;
use crate::util::progress::describe_duration;

const WORTH_A_FORECAST: Duration = Duration::from_secs(5);

pub fn rank_here(
    work: &RankingTasks,
    loader: &mut ModelLoader,
    lexicon: &Lexicon,
    resources: &ListedResources,
) -> TaskResult<Vec<(SubstitutionTask, RankingInputs)>> {
    let &RankingTasks { runner, method, plan, .. } = work;
    let (devices, resources) = (loader.load_everywhere(method)?, resources.open()?);
    let engines = devices.iter().map(|models| Engine::new(method, lexicon, &resources, models));
    let engines = engines.collect::<Result<Vec<_>>>()?;
    // Without a pass for each target, much of the work is on one thread, so each core gets a task.
    let each = match method.model_use() {
        ModelUse::PerTarget => devices[0].limits.at_once,
        ModelUse::PerSentence | ModelUse::None => runner.workers,
    };
    // The limits on threads and memory apply, except that every GPU gets at least one task.
    let at_once = (each * devices.len()).min(runner.workers).max(devices.len());
    let side_by_side = if method.needs_model() { devices.len() } else { at_once };
    let workers: Vec<_> = engines.iter().cycle().take(at_once).collect();
    if !runner.role.is_one_of_several() {
        let time = work.estimate(&workers[..side_by_side])?;
        if method.needs_model() || time >= WORTH_A_FORECAST {
            runner.progress.note(&forecast(plan, time, method));
        }
    }
    work.run(&workers)
}

/// The message that tells the user how long the ranking will take.
fn forecast(plan: &TaskPlan, time: Duration, method: &Method) -> String {
    let done = match plan.targets() - plan.pending_targets() {
        0 => String::new(),
        done => format!(" ({done} more were done by an earlier run)"),
    };
    let without_model =
        if method.needs_model() { ", and --method fast needs no model" } else { "" };
    format!(
        "Ranking {} targets{done} with {} will take about {}. To shorten that, --max-targets N ranks an even sample{without_model}.",
        plan.pending_targets(),
        method.name,
        describe_duration(time),
    )
}
