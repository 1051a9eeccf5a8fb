//! The main job, from text to tables.

use std::path::PathBuf;
use std::time::Instant;

use serde::Serialize;
use serde_json::json;

use super::annotation::AnnotationFacts;
use super::details::{RANKED_TABLES, RERANKING, SUBSTITUTION};
use super::figures::{Figures, History};
use super::preparation::{Checked, Prepared};
use super::role::Role;
use super::routes::Routes;
use super::substitution::Sample;
use super::{Job, Runner};
use crate::error::Result;
use crate::progress::Progress;
use crate::store::{Fingerprint, Manifest};

const SAMPLES_SHOWN: usize = 10;

#[derive(Serialize)]
pub struct Summary {
    pub out: PathBuf,
    #[serde(flatten)]
    pub figures: Figures,
    pub samples: Vec<Sample>,
}

pub fn run(job: &Job, progress: &dyn Progress) -> Result<Summary> {
    run_as(job, Role::Alone, progress, &|_, _, _| Ok(()))
}

/// Publishes what the members of a job array did.
pub fn finish(job: &Job, progress: &dyn Progress) -> Result<Summary> {
    run_as(job, Role::Finisher, progress, &|_, _, _| Ok(()))
}

/// `opened` is called once the output folder is ours, with [`Routes::content`].
pub(super) fn run_as(
    job: &Job,
    role: Role,
    progress: &dyn Progress,
    opened: &dyn Fn(&Runner, &Checked, Fingerprint) -> Result<()>,
) -> Result<Summary> {
    let (start, mut checked) = (Instant::now(), Checked::new(job)?);
    let mut routes = Routes::new(job, role, progress)?;
    let runner = checked.open(role, progress)?;
    opened(&runner, &checked, routes.content(checked.given_content())?)?;
    let prepared = checked.prepare(&runner)?;
    let plans = routes.plan(&runner, &prepared)?;
    let is_all_new = plans.iter().all(|plan| plan.pending_targets() == plan.targets());
    if prepared.usable_resources.len() > 1 && is_all_new {
        progress.warn("no earlier ranking can be kept: the files or the settings have changed, or `_work` is gone");
    }
    let (ranked, methods) = routes.rank(&runner, &plans, &checked.lexicon, &prepared.resources)?;
    let Prepared { corpus, spans, usable_resources, mut publication, .. } = prepared;

    let annotations = || corpus.iter().chain(spans.iter().flatten());
    for task in annotations() {
        ["sentences", "tokens", "rejects"]
            .into_iter()
            .try_for_each(|table| publication.add_table(table, task))?;
    }
    for task in &ranked {
        RANKED_TABLES.into_iter().try_for_each(|table| publication.add_table(table, task))?;
    }
    let read = AnnotationFacts::total(annotations());
    let figures = Figures {
        files: checked.sources.len() as u64,
        sentences: read.sentences,
        tokens: read.tokens,
        rejected: read.rejected.count,
        targets: methods.iter().map(|method| method.targets).sum(),
        substitutes: ranked.iter().map(|task| task.summary.substitutes).sum(),
        seconds: start.elapsed().as_secs_f64(),
        stages: runner.workspace.statistics(),
    };
    let replaced =
        Manifest::read_if_present(&job.out)?.and_then(|old| History::of(&old).ok()?.figures);
    let details = json!({
        "figures": figures,
        "previous": replaced,
        "sources": checked.sources.iter().map(|source| &source.name).collect::<Vec<_>>(),
        "corpus": read,
        "methods": methods,
        "resources": { "folder": job.resources.as_ref().map(|folder| folder.to_string_lossy()), "content": usable_resources[0] },
        "substitutes": routes.layout.substitutes,
        "features": routes.layout.features,
    });
    publication.describe(SUBSTITUTION, &details)?;
    publication.retract(RERANKING);
    publication.publish(&runner.workspace, job.keep_work, progress)?;

    let samples: Vec<_> = ranked.iter().flat_map(|task| &task.summary.samples).collect();
    let shown = samples.iter().step_by(samples.len().div_ceil(SAMPLES_SHOWN).max(1));
    Ok(Summary {
        out: job.out.clone(),
        figures,
        samples: shown.map(|&sample| sample.clone()).collect(),
    })
}
