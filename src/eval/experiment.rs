//! A method's answers on a dataset: from its own ranker, or cross-validated.

use super::answers::Answers;
use super::cases::{Case, EvalContext, Pools};
use super::dataset::Dataset;
use super::training::cross_validate;
use crate::config::{Method, MethodVariants};
use crate::error::Result;
use crate::features::{CorpusResources, GroupId};
use crate::rank::Scored;

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    Generate,
    /// Rank the given pools.
    Rank,
    Both,
}

impl Task {
    pub(super) fn parts(self, method: &MethodVariants) -> impl Iterator<Item = (&Method, Pools)> {
        let generating = (self != Self::Rank).then_some((&method.generating, Pools::Generated));
        generating
            .into_iter()
            .chain((self != Self::Generate).then_some((&method.given, Pools::Given)))
    }
}

pub struct Experiment<'a> {
    pub dataset: &'a Dataset,
    pub resources: &'a CorpusResources,
    pub task: Task,
    /// With folds, a method whose ranker is a trained one gets a new one for each fold.
    pub folds: Option<u8>,
}

impl Experiment<'_> {
    /// The answers, and with `ablate` those without each feature group in turn.
    pub fn run(
        &self,
        lab: &mut EvalContext,
        method: &MethodVariants,
        ablate: bool,
    ) -> Result<(Answers, Vec<(GroupId, Answers)>)> {
        let groups = method.generating.features.iter().filter(|_| ablate);
        let mut ablated: Vec<_> = groups.map(|&group| (group, Answers::default())).collect();
        let mut answers = Answers::default();
        for (method, pools) in self.task.parts(method) {
            // A ranker that cannot be read is refused before the long work.
            let folds = self.folds.filter(|_| method.is_trained());
            let ranker = folds.is_none().then(|| method.load_ranker()).transpose()?;
            let cases = lab.cases(method, self.dataset, pools, &[self.resources])?.concat();
            let orders = |cases: &[Case]| -> Result<Vec<Vec<Scored>>> {
                match &ranker {
                    Some((ranker, _)) => Ok(cases.iter().map(|case| case.order(ranker)).collect()),
                    None => cross_validate(
                        method,
                        &cases.iter().collect::<Vec<_>>(),
                        folds.unwrap_or(2),
                        lab.progress,
                    ),
                }
            };
            answers.add(self.dataset, &cases, &orders(&cases)?);
            for (group, answers) in &mut ablated {
                let mut cases = cases.clone();
                for case in cases.iter_mut().filter(|_| method.features.contains(group)) {
                    case.featurized.features =
                        case.featurized.features.without(&method.features, *group);
                }
                answers.add(self.dataset, &cases, &orders(&cases)?);
            }
        }
        Ok((answers, ablated))
    }
}
