//! Produces a method's answers on a dataset for `lexsub eval`: with the method's own ranker or by
//! cross-validation, and optionally without each feature group in turn.

use super::answers::Answers;
use super::dataset::Dataset;
use super::featurize::{EvalContext, FeaturizedItem, PoolKind};
use super::training::cross_validate;
use crate::config::{Method, MethodVariants};
use crate::error::Result;
use crate::features::{CorpusResources, GroupId};
use crate::rank::Scored;

/// What `lexsub eval --task` asks a method to do.
#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EvalTask {
    /// Generate candidates and rank them.
    Generate,
    /// Rank the given pools.
    Rank,
    Both,
}

impl EvalTask {
    /// The variants of `method` that this task runs, each with the pools that it ranks.
    fn variants(self, method: &MethodVariants) -> impl Iterator<Item = (&Method, PoolKind)> {
        let generating = (self != Self::Rank).then_some((&method.generating, PoolKind::Generated));
        generating
            .into_iter()
            .chain((self != Self::Generate).then_some((&method.given, PoolKind::Given)))
    }
}

/// The conditions under which every method of one evaluation runs.
pub struct Experiment<'a> {
    pub dataset: &'a Dataset,
    pub resources: &'a CorpusResources,
    pub task: EvalTask,
    /// If set, a method with a trained ranker is cross-validated: it gets a new ranker for each
    /// fold.
    pub folds: Option<u8>,
}

impl Experiment<'_> {
    /// Returns the method's answers and, with `ablate`, its answers without each feature group in
    /// turn.
    pub fn run(
        &self,
        context: &mut EvalContext,
        method: &MethodVariants,
        ablate: bool,
    ) -> Result<(Answers, Vec<(GroupId, Answers)>)> {
        let groups = method.generating.features.iter().filter(|_| ablate);
        let mut ablated: Vec<_> = groups.map(|&group| (group, Answers::default())).collect();
        let mut answers = Answers::default();
        for (method, pools) in self.task.variants(method) {
            // The ranker is loaded first, so that a bad file is refused before the slow
            // featurisation.
            let folds = self.folds.filter(|_| method.is_trained());
            let ranker = folds.is_none().then(|| method.load_ranker()).transpose()?;
            let items = context.featurize(method, self.dataset, pools, &[self.resources])?.concat();
            let orders = |items: &[FeaturizedItem]| -> Result<Vec<Vec<Scored>>> {
                match &ranker {
                    Some((ranker, _)) => Ok(items.iter().map(|item| item.order(ranker)).collect()),
                    None => cross_validate(
                        method,
                        &items.iter().collect::<Vec<_>>(),
                        folds.unwrap_or(2),
                        context.progress,
                    ),
                }
            };
            answers.add_rankings(self.dataset, &items, &orders(&items)?);
            for (group, answers) in &mut ablated {
                let mut items = items.clone();
                for item in items.iter_mut().filter(|_| method.features.contains(group)) {
                    item.featurized.features =
                        item.featurized.features.without(&method.features, *group);
                }
                answers.add_rankings(self.dataset, &items, &orders(&items)?);
            }
        }
        Ok((answers, ablated))
    }
}
