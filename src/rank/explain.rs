//! Explains a ranking, for `--explain`: how much each feature adds to a candidate's score, relative
//! to the average candidate of its pool.

use super::ranker::Ranker;
use crate::features::PoolFeatures;
use crate::text::Pos;

/// The names of the effects after those of the numeric features. All categorical features are
/// reported together.
const OTHER_EFFECTS: [&str; 2] = ["categories", "penalty"];

/// One feature's contribution to one candidate's score.
pub struct Effect<'a> {
    pub feature: &'a str,
    pub value: Option<f32>,
    /// The contribution: in log-odds for a MaxEnt ranker, and otherwise in the units of the score.
    pub effect: f32,
}

/// The effects of all features on all candidates of one pool.
pub struct Explanation<'a> {
    names: &'a [String],
    features: &'a PoolFeatures,
    /// A row for each candidate, with the effect of each feature and, for a MaxEnt ranker, then
    /// those of the categories and the penalty.
    effects: Vec<Vec<f32>>,
}

impl Ranker {
    /// Computes the effects for a pool. A ranker other than MaxEnt ranks the pool again for each
    /// feature.
    pub fn explain<'a>(
        &self,
        pos: Pos,
        features: &'a PoolFeatures,
        names: &'a [String],
    ) -> Explanation<'a> {
        let mut effects = match self {
            Self::MaxEnt(model) => model.effects(pos, features),
            _ => self.ablation_effects(pos, features, names.len()),
        };
        let means = column_means(&effects);
        effects
            .iter_mut()
            .for_each(|row| row.iter_mut().zip(&means).for_each(|(effect, mean)| *effect -= mean));
        Explanation { names, features, effects }
    }

    /// Measures a feature's effect as the score that each candidate loses when the feature is
    /// replaced by its mean over the pool.
    fn ablation_effects(&self, pos: Pos, features: &PoolFeatures, width: usize) -> Vec<Vec<f32>> {
        let scores = |features: &PoolFeatures| {
            let mut ranked = self.rank(pos, features);
            ranked.sort_by_key(|scored| scored.at);
            ranked.into_iter().map(|scored| scored.score).collect::<Vec<_>>()
        };
        let (original, mut effects) =
            (scores(features), vec![vec![0.0; width]; features.rows.len()]);
        for column in 0..width {
            let values: Vec<_> = features.rows.iter().filter_map(|row| row[column]).collect();
            let mean =
                (!values.is_empty()).then(|| values.iter().sum::<f32>() / values.len() as f32);
            let mut ablated = features.clone();
            ablated.rows.iter_mut().for_each(|row| row[column] = mean);
            for ((row, original), without) in
                effects.iter_mut().zip(&original).zip(scores(&ablated))
            {
                row[column] = original - without;
            }
        }
        effects
    }
}

fn column_means(rows: &[Vec<f32>]) -> Vec<f32> {
    let sums = crate::util::vector::sum_of(
        rows.iter().map(Vec::as_slice),
        rows.first().map_or(0, Vec::len),
    );
    sums.into_iter().map(|sum| sum / rows.len() as f32).collect()
}

impl<'a> Explanation<'a> {
    /// Returns up to `limit` effects on the candidate at index `at`, largest in magnitude first.
    pub fn strongest(&self, at: usize, limit: usize) -> Vec<Effect<'a>> {
        let effect = |(column, &effect): (usize, &f32)| Effect {
            feature: self
                .names
                .get(column)
                .map_or_else(|| OTHER_EFFECTS[column - self.names.len()], String::as_str),
            value: self.features.rows[at].get(column).copied().flatten(),
            effect,
        };
        let mut all: Vec<_> = self.effects[at]
            .iter()
            .enumerate()
            .map(effect)
            .filter(|one| one.effect.abs() > 1e-6)
            .collect();
        all.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
        all.truncate(limit);
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rank::Formula;

    #[test]
    fn the_effects_of_a_sum_are_its_terms_less_their_means() {
        let names = ["a", "b"].map(String::from);
        let features = PoolFeatures {
            rows: vec![vec![Some(1.0), Some(5.0)], vec![Some(3.0), Some(4.0)]],
            ..PoolFeatures::default()
        };
        let formula: Formula = toml::from_str("sum = { a = 2, b = -1 }").unwrap();
        let explanation =
            Ranker::of_formula(&formula, &names).unwrap().explain(Pos::Noun, &features, &names);
        let found: Vec<_> = explanation
            .strongest(1, 9)
            .iter()
            .map(|one| (one.feature, one.value, one.effect))
            .collect();
        assert_eq!(found, [("a", Some(3.0), 2.0), ("b", Some(4.0), 0.5)]);
    }

    #[test]
    fn the_effects_of_a_trained_ranker_sum_to_the_gaps_between_its_scores() {
        let json = include_str!("../../assets/fast.json");
        let stored: serde_json::Value = serde_json::from_str(json).unwrap();
        assert!(stored["networks"].is_array());
        let names: Vec<String> = stored["features"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| one["name"].as_str().unwrap().into())
            .collect();
        let (ranker, mut random) = (
            Ranker::parse(json.as_bytes(), "fast".as_ref(), &names).unwrap(),
            fastrand::Rng::with_seed(7),
        );
        let rows = (0..6)
            .map(|_| names.iter().map(|_| random.bool().then(|| random.f32() / 4.0)).collect());
        let features = PoolFeatures { rows: rows.collect(), ..PoolFeatures::default() };
        let Ranker::MaxEnt(model) = &ranker else { unreachable!() };
        let (logits, explanation) =
            (model.logits(Pos::Verb, &features), ranker.explain(Pos::Verb, &features, &names));
        let mean = logits.iter().sum::<f64>() / 6.0;
        for (at, logit) in logits.iter().enumerate() {
            let sum: f32 = explanation.strongest(at, usize::MAX).iter().map(|one| one.effect).sum();
            assert!(
                (f64::from(sum) - (logit - mean)).abs() < 1e-3,
                "{sum} is not {}",
                logit - mean
            );
        }
    }
}
