//! One process's part in a job that another will publish.

use indexmap::IndexMap;

use super::Job;
use super::preparation::Checked;
use super::role::{Portion, Role};
use super::routes::{Routes, methods_of};
use super::stages::stages_of;
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::store::{Fingerprint, StageFacts};

/// Does a share of one stage, as a member of a job array.
pub fn run_stage(
    job: &Job,
    stage: &str,
    portion: Portion,
    progress: &dyn Progress,
) -> Result<StageFacts> {
    let stages = stages_of(job);
    let Some(&stage) = stages.iter().find(|known| known.slug() == stage) else {
        let names: Vec<_> = stages.iter().map(|stage| stage.slug()).collect();
        return Err(Error::Usage(format!(
            "this job has no stage {stage:?}; it has {}",
            names.join(", ")
        )));
    };
    methods_of(job)?;
    let facts = contribute(Checked::new(job)?, Role::Member(stage, portion), None, progress)?;
    Ok(facts.get(stage.name).copied().unwrap_or_default())
}

/// Goes through the job until `role` stops it. Models are looked for only when their turn has come,
/// since the earlier stages may run on machines that have neither them nor a GPU.
pub(super) fn contribute(
    mut checked: Checked,
    role: Role,
    expected: Option<Fingerprint>,
    progress: &dyn Progress,
) -> Result<IndexMap<String, StageFacts>> {
    let runner = checked.open(role, progress)?;
    let given = checked.given_content();
    let outcome = checked.prepare(&runner).and_then(|prepared| {
        let mut routes = Routes::new(checked.job, role, progress)?;
        if expected.is_some() && expected != Some(routes.content(given)?) {
            let reason = "an executor has other models, rankers or resources than the run; a model's revision can be named as ID@COMMIT";
            return Err(Error::Usage(reason.into()));
        }
        let plans = routes.plan(&runner, &prepared)?;
        routes.rank(&runner, &plans, &checked.lexicon, &prepared.resources)
    });
    match outcome {
        Ok(_) | Err(Error::Stopped) => Ok(runner.workspace.statistics()),
        Err(error) => Err(error),
    }
}
