//! Which of a job's methods ranks which target.

use std::collections::BTreeMap;
use std::time::Duration;

use indexmap::IndexMap;

use super::details::{MethodDetails, RankedWith};
use super::library::ModelIdentity;
use super::output::Layout;
use super::plan::{Basis, Plan, Share};
use super::preparation::Prepared;
use super::resources::ListedResources;
use super::role::Role;
use super::sample::greatest_id;
use super::substitution::{SubstitutionTask, Work, write_nothing};
use super::{Changes, Job, Library, Method, Runner, Substituter, Variants};
use crate::error::{Error, Result};
use crate::features::definitions;
use crate::lexicon::Lexicon;
use crate::model::Placement;
use crate::progress::{Progress, describe_duration};
use crate::rank::Ranker;
use crate::store::Fingerprint;

const WORTH_A_FORECAST: Duration = Duration::from_secs(5);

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
    /// Those of other machines, whose rankings will do as well.
    other_placements: Vec<Placement>,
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
    pub fn new(job: &'a Job, role: Role, progress: &dyn Progress) -> Result<Self> {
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
        let methods = routes.iter().map(|route| &route.method);
        let possible = Placement::possible(&job.device, job.precision);
        let library = match possible.first() {
            Some(&any) if !role.ranks() => Library::for_others(methods, any, progress)?,
            _ => Library::find(methods, &job.device, job.precision, progress)?,
        };
        if !library.is_empty() && role.ranks() {
            job.limits().require(library.memory_bytes(), "this method's models")?;
        }
        let other_placements = if role.is_one_of_several() { possible } else { Vec::new() };
        Ok(Self { job, routes, layout, library, other_placements })
    }

    /// A hash of `resources` and of all that the routes have read, which is the same on any device.
    pub fn content(&self, resources: Option<Fingerprint>) -> Result<Fingerprint> {
        let own = |Route { method, rankers, .. }: &Route| {
            (
                method.clone().without_names(),
                rankers.clone(),
                self.library.identity(method).map(ModelIdentity::revisions),
            )
        };
        Fingerprint::of_value(&(self.routes.iter().map(own).collect::<Vec<_>>(), resources))
    }

    /// By their recipes, the models whose rankings will do. Those of this process come first.
    fn recipes(
        &self,
        Route { method, rankers, .. }: &Route,
    ) -> Result<IndexMap<Fingerprint, Option<ModelIdentity>>> {
        let own = self.library.identity(method);
        let others = own
            .iter()
            .flat_map(|own| self.other_placements.iter().map(|&other| Some(own.on(other))));
        let recipe = |models| {
            Ok((
                Fingerprint::of_value(&(
                    method.clone().without_names(),
                    rankers,
                    &models,
                    &self.layout,
                ))?,
                models,
            ))
        };
        [own.clone()].into_iter().chain(others).map(recipe).collect()
    }

    /// A plan for each route.
    pub fn plan<'t>(&self, runner: &Runner, prepared: &'t Prepared) -> Result<Vec<Plan<'t>>> {
        let targets = &prepared.targets;
        let budget = self.job.refine.as_ref().and_then(|refine| refine.max_targets);
        let last = [
            greatest_id(runner, targets, self.job.max_targets, false)?,
            greatest_id(runner, targets, budget, true)?,
        ];
        let chunks: Vec<_> = prepared.text().iter().zip(targets).collect();
        let plan = |route @ &Route { is_second, is_given, .. }| {
            let recipes = self.recipes(route)?;
            let with = |&resources| recipes.keys().map(move |&recipe| Basis { recipe, resources });
            let share =
                Share { last, is_second, is_given, needs_model: route.method.needs_model() };
            Plan::new(
                runner,
                &chunks,
                share,
                prepared.usable_resources.iter().flat_map(with).collect(),
            )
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
        resources: &ListedResources,
    ) -> Result<(Vec<SubstitutionTask>, Vec<MethodDetails>)> {
        let (mut tasks, mut details, mut has_stopped) = (Vec::new(), Vec::new(), false);
        for (at, plan) in plans.iter().enumerate() {
            let Self { routes, layout, library, .. } = self;
            let Route { method, ranker, .. } = &routes[at];
            let work = Work { runner, layout, method, ranker, plan };
            let ranked = match plan.pending_targets() > 0 && runner.role.ranks() {
                true => rank_here(&work, library, lexicon, resources),
                false => work.run(&[]),
            };
            match ranked {
                // Its share of the next route is still to come.
                Err(Error::Stopped) if matches!(runner.role, Role::Member(..)) => {
                    has_stopped = true
                }
                ranked => {
                    let (ranked, bases): (Vec<_>, Vec<_>) = ranked?.into_iter().unzip();
                    details.push(self.describe(&self.routes[at], plan, &bases)?);
                    tasks.extend(ranked);
                }
            }
        }
        if has_stopped {
            return Err(Error::Stopped);
        } else if tasks.is_empty() {
            tasks.push(write_nothing(runner, &self.layout)?);
        }
        Ok((tasks, details))
    }

    /// `bases` has that of each part of the plan.
    fn describe(&self, route: &Route, plan: &Plan, bases: &[Basis]) -> Result<MethodDetails> {
        let mut sources: IndexMap<Fingerprint, BTreeMap<String, u64>> = IndexMap::new();
        for (part, basis) in plan.parts.iter().zip(bases) {
            let own = sources.entry(basis.resources).or_default();
            *own.entry(part.annotation.summary.source.clone()).or_default() += part.targets;
        }
        let is_used = |recipe| bases.iter().any(|basis| basis.recipe == recipe);
        let used = self.recipes(route)?.into_iter().filter(|&(recipe, _)| is_used(recipe));
        let mut models = used.map(|(_, models)| serde_json::json!(models));
        Ok(MethodDetails {
            name: route.method.name.clone(),
            features: route.method.feature_names(),
            targets: plan.targets(),
            settings: serde_json::json!(route.method),
            models: models.next().unwrap_or_default(),
            other_models: models.collect(),
            ranked_with: sources
                .into_iter()
                .map(|(resources, targets)| RankedWith { resources, targets })
                .collect(),
        })
    }
}

fn rank_here(
    work: &Work,
    library: &mut Library,
    lexicon: &Lexicon,
    resources: &ListedResources,
) -> Result<Vec<(SubstitutionTask, Basis)>> {
    let &Work { runner, method, plan, .. } = work;
    let (devices, resources) = (library.load_everywhere(method)?, resources.open()?);
    let substituters =
        devices.iter().map(|models| Substituter::new(method, lexicon, &resources, models));
    let substituters = substituters.collect::<Result<Vec<_>>>()?;
    let each = if method.needs_model() { devices[0].batches_at_once() } else { runner.workers };
    // The limits on threads and memory hold here too, but no GPU is left idle.
    let at_once = (each * devices.len()).min(runner.workers).max(devices.len());
    let side_by_side = if method.needs_model() { devices.len() } else { at_once };
    let workers: Vec<_> = substituters.iter().cycle().take(at_once).collect();
    if !runner.role.is_one_of_several() {
        let time = work.estimate(&workers[..side_by_side])?;
        if method.needs_model() || time >= WORTH_A_FORECAST {
            runner.progress.note(&forecast(plan, time, method));
        }
    }
    work.run(&workers)
}

fn forecast(plan: &Plan, time: Duration, method: &Method) -> String {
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
