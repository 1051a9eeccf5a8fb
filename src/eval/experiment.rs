//! Produces a method's answers on a dataset for `lexsub eval`: with the method's own ranker or by
//! cross-validation, and optionally without each feature group in turn.

use super::answers::Answers;
use super::dataset::{Dataset, Item};
use super::featurize::{EvalContext, FeaturizedItem, PoolKind};
use super::fold_adapters::{featurize_held_out, in_order};
use super::training::{Fold, cross_validate, train_folds};
use crate::config::{Method, MethodVariants, RankerChoice};
use crate::error::{IoContext, Result};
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
#[derive(Clone, Copy)]
pub struct Experiment<'a> {
    pub dataset: &'a Dataset,
    pub resources: &'a CorpusResources,
    pub task: EvalTask,
    /// If set, the method is cross-validated: each of its trained rankers, the shortlist's too, is
    /// trained anew for each fold.
    pub folds: Option<u8>,
    /// Adapters that each left some lemmas out. If there are any, they replace the method's.
    pub fold_adapters: &'a [String],
}

impl<'a> Experiment<'a> {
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
            let items = self.featurize_all(context, method, pools)?;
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

    /// Featurises every item. With folds, an item's shortlist is drawn up by a ranker that was not
    /// trained on its lemma.
    fn featurize_all(
        &self,
        context: &mut EvalContext,
        method: &Method,
        pools: PoolKind,
    ) -> Result<Vec<FeaturizedItem<'a>>> {
        let items = Vec::from_iter(&self.dataset.items);
        let first = method.first_ranking().ok().filter(Method::is_trained);
        let Some((first, count)) = first.zip(self.folds) else {
            return self.featurize(context, method, &items, pools);
        };
        let wide = self.featurize(context, &first, &items, pools)?;
        let folds = train_folds(&first, &Vec::from_iter(&wide), count, context.progress)?;
        drop(wide);
        // A method names its rankers by their files.
        let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
        let (file, mut method) = (folder.path().join("shortlist.json"), method.clone());
        if let Some(shortlist) = &mut method.shortlist {
            shortlist.ranker = RankerChoice::Trained(file.to_string_lossy().into_owned());
        }
        let mut featurized = Vec::new();
        for Fold { ranker, held_out } in folds {
            std::fs::write(&file, ranker.to_json()?).at(&file)?;
            let own: Vec<_> = held_out.iter().map(|&at| items[at]).collect();
            featurized
                .extend(held_out.into_iter().zip(self.featurize(context, &method, &own, pools)?));
        }
        Ok(in_order(featurized))
    }

    fn featurize(
        &self,
        context: &mut EvalContext,
        method: &Method,
        items: &[&'a Item],
        pools: PoolKind,
    ) -> Result<Vec<FeaturizedItem<'a>>> {
        let Self { dataset, resources, fold_adapters, .. } = *self;
        let by_resources = featurize_held_out(
            context,
            fold_adapters,
            method,
            dataset,
            items,
            pools,
            &[resources],
        )?;
        Ok(by_resources.into_iter().flatten().collect())
    }
}
