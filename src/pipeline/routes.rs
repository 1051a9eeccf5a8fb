//! Which of a job's methods ranks which target.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::annotation::AnnotationTask;
use super::output::Layout;
use super::selection::{Found, TargetsTask, greatest_id};
use super::substitution::{Plan, SubstitutionTask, Workload, write_nothing};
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
}

impl<'a> Routes<'a> {
    pub fn new(job: &'a Job, progress: &dyn Progress) -> Result<Self> {
        let changes = |ranker: &Option<String>, settings: &[String]| Changes {
            model: job.model.clone(),
            ranker: ranker.clone(),
            settings: settings.into(),
        };
        let mut methods = vec![Variants::load(&job.method, &changes(&job.ranker, &job.set))?];
        if let Some(refine) = &job.refine {
            methods.push(Variants::load(&refine.method, &changes(&refine.ranker, &refine.set))?);
            if methods[0].generating.name == methods[1].generating.name {
                return Err(Error::Usage(
                    "`method` and `refine.method` need different names".into(),
                ));
            }
        }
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

    /// `resources` come with a hash of their content.
    pub fn rank(
        &mut self,
        runner: &Runner,
        annotations: &[AnnotationTask],
        targets: &[TargetsTask],
        lexicon: &Lexicon,
        (resources, resources_content): (&Resources, Fingerprint),
    ) -> Result<(Vec<SubstitutionTask>, Vec<MethodDetails>)> {
        let Self { job, routes, layout, library } = self;
        let last = greatest_id(targets, job.max_targets, |_| true)?;
        let budget = job.refine.as_ref().and_then(|refine| refine.max_targets);
        let last_second = greatest_id(targets, budget, |found| found.is_wanted)?;
        let chunks: Vec<_> = annotations.iter().zip(targets).collect();
        let (mut tasks, mut details) = (Vec::new(), Vec::new());
        for Route { method, ranker, rankers, is_second, is_given } in &*routes {
            let takes = |found: &Found| {
                found.id <= last
                    && (found.is_wanted && found.id <= last_second) == *is_second
                    && found.given.is_some() == *is_given
            };
            let models = library.identity(method);
            let recipe =
                Fingerprint::of_value(&(method, rankers, &models, resources_content, &*layout))?;
            let plan =
                Plan { runner, layout, method, ranker, chunks: &chunks, takes: &takes, recipe };
            let workload = plan.workload()?;
            if workload.pending > 0 {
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
                let workers: Vec<_> =
                    substituters.iter().cycle().take(each * devices.len()).collect();
                runner.progress.note(&forecast(
                    &workload,
                    plan.estimate(&workload, &workers)?,
                    method,
                ));
                tasks.extend(plan.run(&workload, &workers)?);
            } else if workload.targets > 0 {
                tasks.extend(plan.run(&workload, &[])?);
            }
            details.push(MethodDetails {
                name: method.name.clone(),
                features: method.feature_names(),
                targets: workload.targets,
                settings: serde_json::json!(method),
                models: serde_json::json!(models),
            });
        }
        if tasks.is_empty() {
            tasks.push(write_nothing(runner, layout)?);
        }
        Ok((tasks, details))
    }
}

fn forecast(workload: &Workload, time: std::time::Duration, method: &Method) -> String {
    let done = match workload.targets - workload.pending {
        0 => String::new(),
        done => format!(" ({done} more were done by an earlier run)"),
    };
    let without_model =
        if method.needs_model() { ", and --method fast needs no model" } else { "" };
    format!(
        "Ranking {} targets{done} with {} will take about {}. To shorten that, --max-targets N ranks an even sample{without_model}.",
        workload.pending,
        method.name,
        describe_duration(time),
    )
}
