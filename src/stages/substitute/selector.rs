//! Divides a job's targets among its methods, and has each method rank its own.
//!
//! A job has a main method and perhaps a `refine` method, which takes some of the targets. With
//! `--spans`, each also has a variant for targets that come with their own candidates.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::details::{MethodDetails, RankedWith};
use super::local::rank_here;
use super::output::OutputLayout;
use super::plan::{RankingInputs, TargetSubset, TaskPlan};
use super::tasks::{RankingTasks, SubstitutionTask, write_nothing};
use crate::config::{FeatureRows, Limits, Method, MethodVariants, ModelUse, RankingPlan, Share};
use crate::engine::{ModelIdentity, ModelLoader};
use crate::error::Result;
use crate::exec::{Role, Runner};
use crate::features::definitions;
use crate::lexicon::{Lexicon, SimilarWords};
use crate::model::Placement;
use crate::patterns;
use crate::rank::Ranker;
use crate::stages::annotate::AnnotationTask;
use crate::stages::resources::ListedResources;
use crate::stages::targets::{TargetsTask, greatest_id};
use crate::store::io::Fingerprint;
use crate::store::tasks::{EarlyExit, TaskResult};
use crate::util::progress::Progress;

/// One variant of one of the job's methods.
struct SelectedMethod {
    method: Method,
    ranker: Ranker,
    /// The hashes of the shortlist's ranker, if there is one, of the final ranker, and of any adapter.
    rankers: Vec<Fingerprint>,
    is_refine: bool,
    is_given: bool,
}

/// A job's methods, with their rankers read and their models found.
pub struct MethodSelector {
    max_targets: Option<usize>,
    max_refined: Option<usize>,
    refined_share: Share,
    methods: Vec<SelectedMethod>,
    pub layout: OutputLayout,
    loader: ModelLoader,
    /// The devices that other processes of the job may use, whose rankings are accepted too.
    other_placements: Vec<Placement>,
}

impl MethodSelector {
    pub fn new(
        plan: &RankingPlan,
        limits: &Limits,
        role: Role,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut methods = Vec::new();
        for (MethodVariants { generating, given }, is_refine) in
            plan.methods.iter().cloned().zip([false, true])
        {
            // Only a file of spans can give candidates.
            for (method, is_given) in [(generating, false), (given, true)]
                .into_iter()
                .take(1 + usize::from(plan.allows_given))
            {
                let (ranker, content) = method.load_ranker()?;
                let first = method.shortlist.iter().map(|first| Ok(first.load_ranker()?.1));
                let mut rankers: Vec<_> = first.chain([Ok(content)]).collect::<Result<_>>()?;
                rankers.extend(method.adapter_fingerprints()?);
                methods.push(SelectedMethod { method, ranker, rankers, is_refine, is_given });
            }
        }
        let columns: IndexMap<_, _> =
            methods.iter().flat_map(|selected| definitions(&selected.method.features)).collect();
        let layout = OutputLayout {
            substitutes: plan.substitutes,
            features: plan.features,
            // All the candidates are kept in order to rank them again, which must give the same order.
            is_rounded: plan.features == FeatureRows::Top && !plan.exact_features,
            columns: columns.into_iter().collect(),
        };
        let all = methods.iter().map(|selected| &selected.method);
        let possible = Placement::possible(&plan.device, plan.precision);
        let loader = match possible.first() {
            Some(&any) if !role.runs_models() => ModelLoader::for_others(all, any, progress)?,
            _ => ModelLoader::find(all, &plan.device, plan.precision, progress)?,
        };
        if !loader.is_empty() && role.runs_models() {
            limits.require(loader.memory_bytes(), "this method's models")?;
        }
        let other_placements = if role.is_one_of_several() { possible } else { Vec::new() };
        Ok(Self {
            max_targets: plan.max_targets,
            max_refined: plan.max_refined,
            refined_share: plan.refined_share,
            methods,
            layout,
            loader,
            other_placements,
        })
    }

    /// A hash of `resources` and of the methods, rankers and models. It is the same on any device.
    pub fn content(&self, resources: Option<Fingerprint>) -> Result<Fingerprint> {
        let own = |SelectedMethod { method, rankers, .. }: &SelectedMethod| {
            (
                method.clone().without_names(),
                rankers.clone(),
                self.loader.identity(method).map(ModelIdentity::revisions),
            )
        };
        let methods: Vec<_> = self.methods.iter().map(own).collect();
        Fingerprint::of_value(&(methods, resources, embedded_tables()))
    }

    /// For each device whose rankings are accepted, the hash of the method there and the identity
    /// of its models. The device of this process comes first.
    fn method_hashes(
        &self,
        SelectedMethod { method, rankers, .. }: &SelectedMethod,
    ) -> Result<IndexMap<Fingerprint, Option<ModelIdentity>>> {
        let own = self.loader.identity(method);
        let others = own
            .iter()
            .flat_map(|own| self.other_placements.iter().map(|&other| Some(own.on(other))));
        let tables = embedded_tables();
        let method_hash = |models| {
            let settings = (method.clone().without_names(), rankers, &models, &self.layout, tables);
            Ok((Fingerprint::of_value(&settings)?, models))
        };
        [own.clone()].into_iter().chain(others).map(method_hash).collect()
    }

    /// A plan for each method.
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
        let max_ids = [
            greatest_id(runner, targets, self.max_targets, false)?,
            greatest_id(runner, targets, self.max_refined, true)?
                .min((self.refined_share.0 * i64::MAX as f64) as i64),
        ];
        let chunks: Vec<_> = annotations.iter().zip(targets).collect();
        let plan = |selected @ &SelectedMethod { is_refine, is_given, .. }| {
            let method_hashes = self.method_hashes(selected)?;
            let with = |&resources| {
                method_hashes
                    .keys()
                    .map(move |&method_hash| RankingInputs { method_hash, resources })
            };
            let subset = TargetSubset {
                max_ids,
                is_refine,
                is_given,
                needs_model: selected.method.needs_model(),
                shares_passes: selected.method.model_use() == ModelUse::PerSentence,
            };
            TaskPlan::new(runner, &chunks, subset, usable_resources.iter().flat_map(with).collect())
        };
        self.methods.iter().map(plan).collect()
    }

    /// Runs or finds the tasks of all `plans`, and describes each method for the manifest.
    pub fn rank(
        &mut self,
        runner: &Runner,
        plans: &[TaskPlan],
        lexicon: &Lexicon,
        resources: &ListedResources,
    ) -> TaskResult<(Vec<SubstitutionTask>, Vec<MethodDetails>)> {
        let (mut tasks, mut details, mut is_share_done) = (Vec::new(), Vec::new(), false);
        for (at, plan) in plans.iter().enumerate() {
            let Self { methods, layout, loader, .. } = self;
            let SelectedMethod { method, ranker, .. } = &methods[at];
            let work = RankingTasks { runner, layout, method, ranker, plan };
            let ranked = match plan.pending_targets() > 0 && runner.role.runs_models() {
                true => rank_here(&work, loader, lexicon, resources),
                false => work.run(&[]),
            };
            match ranked {
                // A member of a job array still has its share of the next method to do.
                Err(EarlyExit::ShareDone) if matches!(runner.role, Role::Member { .. }) => {
                    is_share_done = true
                }
                ranked => {
                    let (ranked, inputs): (Vec<_>, Vec<_>) = ranked?.into_iter().unzip();
                    details.push(self.describe(&self.methods[at], plan, &ranked, &inputs)?);
                    tasks.extend(ranked);
                }
            }
        }
        if is_share_done {
            return Err(EarlyExit::ShareDone);
        } else if tasks.is_empty() {
            tasks.push(write_nothing(runner, &self.layout)?);
        }
        Ok((tasks, details))
    }

    /// The manifest's description of a method. `inputs` has those of each of the plan's `tasks`.
    fn describe(
        &self,
        selected: &SelectedMethod,
        plan: &TaskPlan,
        tasks: &[SubstitutionTask],
        inputs: &[RankingInputs],
    ) -> Result<MethodDetails> {
        let mut sources: IndexMap<Fingerprint, BTreeMap<String, u64>> = IndexMap::new();
        for (task, inputs) in tasks.iter().zip(inputs) {
            let own = sources.entry(inputs.resources).or_default();
            for (source, targets) in &task.summary.targets {
                *own.entry(source.to_string()).or_default() += targets;
            }
        }
        let is_used = |method_hash| inputs.iter().any(|inputs| inputs.method_hash == method_hash);
        let used = self
            .method_hashes(selected)?
            .into_iter()
            .filter(|&(method_hash, _)| is_used(method_hash));
        let mut models = used.map(|(_, models)| serde_json::json!(models));
        Ok(MethodDetails {
            name: selected.method.name.clone(),
            features: selected.method.feature_names(),
            targets: plan.targets(),
            settings: serde_json::json!(selected.method),
            models: models.next().unwrap_or_default(),
            other_models: models.collect(),
            ranked_with: sources
                .into_iter()
                .map(|(resources, targets)| RankedWith { resources, targets })
                .collect(),
        })
    }
}

/// The hashes of the embedded tables, so that a new table redoes the rankings.
fn embedded_tables() -> [Fingerprint; 2] {
    [SimilarWords::embedded_fingerprint(), patterns::embedded_fingerprint()]
}
