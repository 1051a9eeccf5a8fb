//! Which of a job's methods ranks which target.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::annotation::AnnotationTask;
use super::output::Layout;
use super::plan::{Plan, Share};
use super::selection::{TargetsTask, greatest_id};
use super::substitution::{SubstitutionTask, Work, write_nothing};
use super::{Changes, Job, Library, Method, Runner, Substituter, Variants};
use crate::error::{Error, Result};
use crate::features::{Resources, definitions};
use crate::lexicon::Lexicon;
use crate::progress::{Progress, describe_duration};
use crate::rank::Ranker;
use crate::store::Fingerprint;

struct Route {
    method: Method,
    ranker: Ranker,
    /// Of its ranker, and of the one for its shortlist.
    rankers: Vec<Fingerprint>,
    is_second: bool,
    is_given: bool,
}

/// A job's methods, with all that could be refused about them settled.
pub struct Routes<'a> {
    job: &'a Job,
    routes: Vec<Route>,
    pub layout: Layout,
    library: Library,
}

/// What the manifest says about a method that ranked some targets.
#[derive(Serialize, Deserialize)]
pub struct MethodDetails {
    pub name: String,
    /// Its columns of `features`.
    pub features: Vec<String>,
    pub targets: u64,
    settings: serde_json::Value,
    models: serde_json::Value,
    #[serde(default)]
    pub ranked_with: Vec<RankedWith>,
}

/// What some resources ranked.
#[derive(Serialize, Deserialize)]
pub struct RankedWith {
    /// A hash of their content.
    pub resources: Fingerprint,
    /// By source.
    targets: BTreeMap<String, u64>,
}

/// The job's method, and its second one if it has one.
pub fn methods_of(job: &Job) -> Result<Vec<Variants>> {
    let changes = |ranker: &Option<String>, settings: &[String]| Changes {
        model: job.model.clone(),
        ranker: ranker.clone(),
        settings: settings.into(),
    };
    let mut methods = vec![Variants::load(&job.method, &changes(&job.ranker, &job.set))?];
    if let Some(refine) = &job.refine {
        methods.push(Variants::load(&refine.method, &changes(&refine.ranker, &refine.set))?);
        if methods[0].generating.name == methods[1].generating.name {
            return Err(Error::Usage("`method` and `refine.method` need different names".into()));
        }
    }
    Ok(methods)
}

impl<'a> Routes<'a> {
    pub fn new(job: &'a Job, progress: &dyn Progress) -> Result<Self> {
        let methods = methods_of(job)?;
        let mut routes = Vec::new();
        for (Variants { generating, given }, is_second) in methods.into_iter().zip([false, true]) {
            // Only a file of spans can give candidates.
            for (method, is_given) in [(generating, false), (given, true)]
                .into_iter()
                .take(1 + usize::from(job.spans.is_some()))
            {
                let (ranker, content) = method.load_ranker()?;
                let first = method.shortlist.iter().map(|first| Ok(first.load_ranker()?.1));
                let rankers = first.chain([Ok(content)]).collect::<Result<_>>()?;
                routes.push(Route { method, ranker, rankers, is_second, is_given });
            }
        }
        let columns: IndexMap<_, _> =
            routes.iter().flat_map(|route| definitions(&route.method.features)).collect();
        let layout = Layout {
            substitutes: job.substitutes.get(),
            features: job.features,
            columns: columns.into_iter().collect(),
        };
        let library = Library::find(
            routes.iter().map(|route| &route.method),
            &job.device,
            job.precision,
            progress,
        )?;
        if !library.is_empty() {
            job.limits().require(library.memory_bytes(), "this method's models")?;
        }
        Ok(Self { job, routes, layout, library })
    }

    /// A plan for each route. `resources` are as for [`Plan::new`].
    pub fn plan<'t>(
        &self,
        runner: &Runner,
        annotations: &'t [AnnotationTask],
        targets: &'t [TargetsTask],
        resources: &[Fingerprint],
    ) -> Result<Vec<Plan<'t>>> {
        let budget = self.job.refine.as_ref().and_then(|refine| refine.max_targets);
        let last = [
            greatest_id(runner, targets, self.job.max_targets, false)?,
            greatest_id(runner, targets, budget, true)?,
        ];
        let chunks: Vec<_> = annotations.iter().zip(targets).collect();
        let plan = |&Route { ref method, ref rankers, is_second, is_given, .. }| {
            let recipe = Fingerprint::of_value(&(
                method,
                rankers,
                self.library.identity(method),
                &self.layout,
            ))?;
            let share = Share { last, is_second, is_given, needs_model: method.needs_model() };
            Plan::new(runner, &chunks, share, recipe, resources)
        };
        self.routes.iter().map(plan).collect()
    }

    pub fn methods(&self) -> impl Iterator<Item = &Method> {
        self.routes.iter().map(|route| &route.method)
    }

    pub fn rank(
        &mut self,
        runner: &Runner,
        plans: &[Plan],
        lexicon: &Lexicon,
        resources: &Resources,
    ) -> Result<(Vec<SubstitutionTask>, Vec<MethodDetails>)> {
        let Self { routes, layout, library, .. } = self;
        let (mut tasks, mut details) = (Vec::new(), Vec::new());
        for (Route { method, ranker, .. }, plan) in routes.iter().zip(plans) {
            let work = Work { runner, layout, method, ranker, plan };
            if plan.pending_targets() > 0 {
                let devices = library.load_everywhere(method)?;
                let substituters = devices
                    .iter()
                    .map(|models| Substituter::new(method, lexicon, resources, models));
                let substituters = substituters.collect::<Result<Vec<_>>>()?;
                let each = if method.needs_model() {
                    devices[0].batches_at_once()
                } else {
                    runner.workers
                };
                // The limits on threads and memory hold here too, but no GPU is left idle.
                let at_once = (each * devices.len()).min(runner.workers).max(devices.len());
                let side_by_side = if method.needs_model() { devices.len() } else { at_once };
                let workers: Vec<_> = substituters.iter().cycle().take(at_once).collect();
                runner.progress.note(&forecast(
                    plan,
                    work.estimate(&workers[..side_by_side])?,
                    method,
                ));
                tasks.extend(work.run(&workers)?);
            } else {
                tasks.extend(work.run(&[])?);
            }
            details.push(MethodDetails {
                name: method.name.clone(),
                features: method.feature_names(),
                targets: plan.targets(),
                settings: serde_json::json!(method),
                models: serde_json::json!(library.identity(method)),
                ranked_with: provenance(plan),
            });
        }
        if tasks.is_empty() {
            tasks.push(write_nothing(runner, layout)?);
        }
        Ok((tasks, details))
    }
}

fn provenance(plan: &Plan) -> Vec<RankedWith> {
    let mut all: IndexMap<Fingerprint, BTreeMap<String, u64>> = IndexMap::new();
    for part in &plan.parts {
        let sources = all.entry(part.inputs.resources).or_default();
        *sources.entry(part.annotation.summary.source.clone()).or_default() += part.targets;
    }
    all.into_iter().map(|(resources, targets)| RankedWith { resources, targets }).collect()
}

fn forecast(plan: &Plan, time: std::time::Duration, method: &Method) -> String {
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
