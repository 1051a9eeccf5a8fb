//! Which of a job's methods ranks which target.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::details::{MethodDetails, RankedWith};
use super::local::rank_here;
use super::output::OutputLayout;
use super::plan::{RankingInputs, TargetSubset, TaskPlan};
use super::tasks::{RankingTasks, SubstitutionTask, write_nothing};
use crate::config::{Limits, Method, MethodVariants, RankingPlan};
use crate::engine::{ModelIdentity, ModelLoader};
use crate::error::Result;
use crate::exec::{Role, Runner};
use crate::features::definitions;
use crate::lexicon::{Lexicon, SimilarWords};
use crate::model::Placement;
use crate::rank::Ranker;
use crate::stages::annotate::AnnotationTask;
use crate::stages::resources::ListedResources;
use crate::stages::targets::{TargetsTask, greatest_id};
use crate::store::io::Fingerprint;
use crate::store::tasks::{EarlyExit, TaskResult};
use crate::util::progress::Progress;

struct SelectedMethod {
    method: Method,
    ranker: Ranker,
    /// Of its ranker, and of the one for its shortlist.
    rankers: Vec<Fingerprint>,
    is_second: bool,
    is_given: bool,
}

/// A job's methods, with their rankers read and their models found.
pub struct MethodSelector {
    max_targets: Option<usize>,
    max_refined: Option<usize>,
    routes: Vec<SelectedMethod>,
    pub layout: OutputLayout,
    loader: ModelLoader,
    /// Those of other machines, whose rankings will do as well.
    other_placements: Vec<Placement>,
}

impl MethodSelector {
    pub fn new(
        plan: &RankingPlan,
        limits: &Limits,
        role: Role,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let methods = plan.methods.clone();
        let mut routes = Vec::new();
        for (MethodVariants { generating, given }, is_second) in
            methods.into_iter().zip([false, true])
        {
            // Only a file of spans can give candidates.
            for (method, is_given) in [(generating, false), (given, true)]
                .into_iter()
                .take(1 + usize::from(plan.allows_given))
            {
                let (ranker, content) = method.load_ranker()?;
                let first = method.shortlist.iter().map(|first| Ok(first.load_ranker()?.1));
                let rankers = first.chain([Ok(content)]).collect::<Result<_>>()?;
                routes.push(SelectedMethod { method, ranker, rankers, is_second, is_given });
            }
        }
        let columns: IndexMap<_, _> =
            routes.iter().flat_map(|route| definitions(&route.method.features)).collect();
        let layout = OutputLayout {
            substitutes: plan.substitutes,
            features: plan.features,
            columns: columns.into_iter().collect(),
        };
        let methods = routes.iter().map(|route| &route.method);
        let possible = Placement::possible(&plan.device, plan.precision);
        let loader = match possible.first() {
            Some(&any) if !role.runs_models() => ModelLoader::for_others(methods, any, progress)?,
            _ => ModelLoader::find(methods, &plan.device, plan.precision, progress)?,
        };
        if !loader.is_empty() && role.runs_models() {
            limits.require(loader.memory_bytes(), "this method's models")?;
        }
        let other_placements = if role.is_one_of_several() { possible } else { Vec::new() };
        Ok(Self {
            max_targets: plan.max_targets,
            max_refined: plan.max_refined,
            routes,
            layout,
            loader,
            other_placements,
        })
    }

    /// A hash of `resources` and of all that the routes have read, which is the same on any device.
    pub fn content(&self, resources: Option<Fingerprint>) -> Result<Fingerprint> {
        let own = |SelectedMethod { method, rankers, .. }: &SelectedMethod| {
            (
                method.clone().without_names(),
                rankers.clone(),
                self.loader.identity(method).map(ModelIdentity::revisions),
            )
        };
        let content =
            Fingerprint::of_value(&(self.routes.iter().map(own).collect::<Vec<_>>(), resources))?;
        Ok(with_similar_words(content, SimilarWords::embedded_fingerprint()))
    }

    /// By their recipes, the models whose rankings will do. Those of this process come first.
    fn recipes(
        &self,
        SelectedMethod { method, rankers, .. }: &SelectedMethod,
    ) -> Result<IndexMap<Fingerprint, Option<ModelIdentity>>> {
        let own = self.loader.identity(method);
        let others = own
            .iter()
            .flat_map(|own| self.other_placements.iter().map(|&other| Some(own.on(other))));
        let similar_words = SimilarWords::embedded_fingerprint();
        let recipe = |models| {
            let settings = (method.clone().without_names(), rankers, &models, &self.layout);
            Ok((with_similar_words(Fingerprint::of_value(&settings)?, similar_words), models))
        };
        [own.clone()].into_iter().chain(others).map(recipe).collect()
    }

    /// A plan for each route.
    ///
    /// `usable_resources` has the hash of the job's resources, and then of any earlier ones whose
    /// rankings may stay.
    pub fn plan<'t>(
        &self,
        runner: &Runner,
        annotations: &'t [AnnotationTask],
        targets: &'t [TargetsTask],
        usable_resources: &[Fingerprint],
    ) -> TaskResult<Vec<TaskPlan<'t>>> {
        let last = [
            greatest_id(runner, targets, self.max_targets, false)?,
            greatest_id(runner, targets, self.max_refined, true)?,
        ];
        let chunks: Vec<_> = annotations.iter().zip(targets).collect();
        let plan = |route @ &SelectedMethod { is_second, is_given, .. }| {
            let recipes = self.recipes(route)?;
            let with =
                |&resources| recipes.keys().map(move |&recipe| RankingInputs { recipe, resources });
            let share =
                TargetSubset { last, is_second, is_given, needs_model: route.method.needs_model() };
            TaskPlan::new(runner, &chunks, share, usable_resources.iter().flat_map(with).collect())
        };
        self.routes.iter().map(plan).collect()
    }

    pub fn rank(
        &mut self,
        runner: &Runner,
        plans: &[TaskPlan],
        lexicon: &Lexicon,
        resources: &ListedResources,
    ) -> TaskResult<(Vec<SubstitutionTask>, Vec<MethodDetails>)> {
        let (mut tasks, mut details, mut has_stopped) = (Vec::new(), Vec::new(), false);
        for (at, plan) in plans.iter().enumerate() {
            let Self { routes, layout, loader, .. } = self;
            let SelectedMethod { method, ranker, .. } = &routes[at];
            let work = RankingTasks { runner, layout, method, ranker, plan };
            let ranked = match plan.pending_targets() > 0 && runner.role.runs_models() {
                true => rank_here(&work, loader, lexicon, resources),
                false => work.run(&[]),
            };
            match ranked {
                // Its share of the next route is still to come.
                Err(EarlyExit::ShareDone) if matches!(runner.role, Role::Member { .. }) => {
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
            return Err(EarlyExit::ShareDone);
        } else if tasks.is_empty() {
            tasks.push(write_nothing(runner, &self.layout)?);
        }
        Ok((tasks, details))
    }

    /// `bases` has that of each part of the plan.
    fn describe(
        &self,
        route: &SelectedMethod,
        plan: &TaskPlan,
        bases: &[RankingInputs],
    ) -> Result<MethodDetails> {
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

/// The hash of the table of similar words that version 1 of the formats was released with.
const FIRST_SIMILAR_WORDS: &str = "d4b12dea4cd32214f42aa2317f12a33a";

/// Makes a hash depend on the embedded table of similar words, so that a new table redoes the rankings.
/// The first table leaves the hash as it is, since stored tasks were named without it.
fn with_similar_words(hash: Fingerprint, table: Fingerprint) -> Fingerprint {
    match table.to_string() == FIRST_SIMILAR_WORDS {
        true => hash,
        false => Fingerprint::of_bytes(format!("{hash}{table}").as_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_table_of_similar_words_changes_the_ids_of_tasks() {
        let [recipe, second, third] = [b"a", b"b", b"c"].map(|bytes| Fingerprint::of_bytes(bytes));
        let first = FIRST_SIMILAR_WORDS.to_owned().try_into().unwrap();
        let ids = [first, second, third].map(|table| with_similar_words(recipe, table));
        assert!(ids[0] == recipe && ids[1] != recipe && ids[2] != recipe && ids[1] != ids[2]);
    }
}
