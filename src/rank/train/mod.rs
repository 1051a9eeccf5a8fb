//! Trains the MaxEnt ranker from labelled pools, for `lexsub train ranker` and cross-validated
//! evaluation.
//!
//! [`train`] takes [`Example`]s and [`TrainingSettings`]. It fits the linear weights with L-BFGS,
//! trains the optional neural networks, and then calibrates the probabilities. Every L-BFGS step is
//! a pass over all examples, which are held in memory. The result does not depend on the number of
//! threads.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calibrate::Calibration;
use super::lbfgs;
use super::loss::Loss;
use super::maxent::{FeatureWeights, MaxEnt, MaxEntFile, VERSION};
use super::mlp::{Mlp, TrainingPool};
use super::transform::{FeatureScale, Transform, transform_features};
use crate::features::PoolFeatures;
use crate::text::{Pos, Word, stable_id};
use crate::util::vector::dot;

/// A category needs this many occurrences to get a weight.
const MIN_CATEGORY_COUNT: usize = 20;
/// Gradients are summed in groups of this many examples, so that the order of the sums does not
/// depend on the threads.
const EXAMPLES_PER_GROUP: usize = 256;
/// The lemmas are split into this many folds. Each fold has a network that is trained without it.
const NETWORKS: usize = 3;

/// How `lexsub train ranker` and `lexsub eval --folds` train.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TrainingSettings {
    pub loss: Loss,
    /// The copies of each feature that get a weight.
    pub copies: Vec<Transform>,
    /// The L2 penalty per item on the weights for all words.
    pub penalty: f64,
    /// The L2 penalty per item on the weights for one part of speech, and on categories.
    pub specific_penalty: f64,
    /// If above 0, the linear score is averaged with that of three networks of this hidden size.
    pub hidden_units: u8,
}

impl Default for TrainingSettings {
    fn default() -> Self {
        use Transform::{Compressed, Present, Rank, Scaled};
        let copies = vec![Present, Compressed, Scaled, Rank];
        Self {
            loss: Loss::Pointwise,
            copies,
            penalty: 0.02,
            specific_penalty: 0.3,
            hidden_units: 0,
        }
    }
}

/// One labelled target: the features of its pool, and the annotators' votes.
#[derive(Clone, Copy)]
pub struct Example<'a> {
    pub pos: Pos,
    pub features: &'a PoolFeatures,
    /// For each candidate, how many annotators proposed it.
    pub votes: &'a [u32],
    /// The target's lemma, which decides the example's fold.
    pub lemma: &'a str,
    /// The example's weight in calibration. With 0, calibration leaves it out.
    pub calibration_weight: f64,
}

impl Example<'_> {
    /// The index of the network that is trained without this example.
    fn fold(&self) -> usize {
        stable_id(self.lemma.as_bytes(), [0, 1]) as usize % NETWORKS
    }
}

/// An example in the form that the linear model's gradient needs.
///
/// The optimiser sees one flat vector of weights: those shared by all words, then those of each
/// part of speech, then one for each category, and last the bias. The indices here are into that
/// vector.
struct PreparedExample<'a> {
    /// A row of transformed features for each candidate.
    transformed: Vec<f32>,
    /// Where the weights of the target's part of speech start.
    pos_start: usize,
    /// The indices that apply to every candidate: the target's categories and the bias.
    shared: Vec<usize>,
    /// For each candidate, the indices of its own categories.
    own: Vec<Vec<usize>>,
    votes: &'a [u32],
}

/// Trains a ranker for the feature columns `names`.
pub fn train(names: &[String], examples: &[Example], settings: &TrainingSettings) -> MaxEnt {
    let rows = || examples.iter().flat_map(|example| &example.features.rows);
    let scale_of = |feature: usize| {
        FeatureScale::of(&rows().filter_map(|row| row[feature]).collect::<Vec<_>>())
    };
    let scales: Vec<_> = (0..names.len()).into_par_iter().map(scale_of).collect();
    let categories = frequent_categories(examples);
    let width = names.len() * settings.copies.len();
    let category_start = width * (1 + Pos::ALL.len());
    let bias = category_start + categories.len();
    let indices = |names: &[Word]| -> Vec<usize> {
        let known = names.iter().filter_map(|name| categories.binary_search(&name).ok());
        known.map(|at| category_start + at).collect()
    };
    let prepared =
        examples.par_iter().map(|&Example { pos, features, votes, .. }| PreparedExample {
            transformed: transform_features(&features.rows, &scales, &settings.copies),
            pos_start: width * (1 + pos as usize),
            shared: [indices(&features.categories), vec![bias]].concat(),
            own: (0..votes.len()).map(|at| indices(features.own_categories_of(at))).collect(),
            votes,
        });
    let prepared: Vec<_> = prepared.collect();

    let weights = fit_linear_weights(&prepared, width, bias, settings);

    let rounded = |at: usize| ((weights[at] * 1e5).round() / 1e5) as f32;
    let feature = |(at, (name, &scale)): (usize, (&String, &FeatureScale))| {
        let count = settings.copies.len();
        let copies =
            |block: usize| (block * width + at * count..).take(count).map(rounded).collect();
        let by_pos = std::array::from_fn(|pos| copies(pos + 1));
        FeatureWeights { name: name.clone(), scale, all: copies(0), by_pos }
    };
    // If all examples are in one fold, that fold's network would have nothing to learn from.
    let has_networks = settings.hidden_units > 0
        && width > 0
        && examples.iter().any(|one| one.fold() != examples[0].fold());
    let networks = (0..NETWORKS).into_par_iter().filter(|_| has_networks).map(|fold| {
        let others = examples.iter().zip(&prepared).filter(|(example, _)| example.fold() != fold);
        let pools = others.map(|(one, PreparedExample { transformed, votes, .. })| TrainingPool {
            pos: one.pos,
            rows: transformed,
            votes,
        });
        Mlp::train(pools.collect(), width, settings.hidden_units.into(), fold as u64)
    });
    let mut model = MaxEnt::new(MaxEntFile {
        version: VERSION,
        copies: settings.copies.clone(),
        bias: rounded(bias),
        calibration: None,
        networks: networks.collect(),
        features: names.iter().zip(&scales).enumerate().map(feature).collect(),
        categories: categories.into_iter().cloned().zip((category_start..).map(rounded)).collect(),
    });
    // A network is overconfident on its training data, so each example is scored for calibration by
    // the network that did not see it.
    let scored =
        examples.par_iter().filter(|example| example.calibration_weight > 0.0).map(|one| {
            let held_out = model.stored.networks.get(one.fold()..=one.fold()).unwrap_or_default();
            (model.logits_with(held_out, one.pos, one.features), one.votes, one.calibration_weight)
        });
    let scored: Vec<_> = scored.collect();
    model.stored.calibration = Calibration::fit(scored);
    model
}

/// Minimises the loss plus the L2 penalties. `bias` is the index of the last weight, which has no
/// penalty.
fn fit_linear_weights(
    examples: &[PreparedExample],
    width: usize,
    bias: usize,
    settings: &TrainingSettings,
) -> Vec<f64> {
    lbfgs::minimize(bias + 1, |weights| {
        let parts = examples.par_chunks(EXAMPLES_PER_GROUP).map(|group| {
            let mut gradient = vec![0.0; weights.len()];
            let loss = group
                .iter()
                .map(|one| one.add_gradient(weights, width, settings.loss, &mut gradient));
            (loss.sum::<f64>(), gradient)
        });
        let (mut loss, mut gradient) = (0.0, vec![0.0; weights.len()]);
        for (part_loss, part) in parts.collect::<Vec<_>>() {
            loss += part_loss;
            gradient.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
        }
        for (at, (weight, derivative)) in weights.iter().zip(&mut gradient).take(bias).enumerate() {
            let penalty = if at < width { settings.penalty } else { settings.specific_penalty };
            loss += examples.len() as f64 * penalty * weight * weight / 2.0;
            *derivative += examples.len() as f64 * penalty * weight;
        }
        (loss, gradient)
    })
}

/// Returns the categories that occur often enough to get a weight, sorted.
fn frequent_categories<'a>(examples: &[Example<'a>]) -> Vec<&'a Word> {
    let mut counts: BTreeMap<&Word, usize> = BTreeMap::new();
    for PoolFeatures { categories, own_categories, .. } in examples.iter().map(|one| one.features) {
        let all = categories.iter().chain(own_categories.iter().flatten());
        all.for_each(|name| *counts.entry(name).or_default() += 1);
    }
    counts.into_iter().filter(|&(_, count)| count >= MIN_CATEGORY_COUNT).map(|one| one.0).collect()
}

impl PreparedExample<'_> {
    /// Adds this example's gradient to `gradient`, and returns its loss.
    fn add_gradient(&self, weights: &[f64], width: usize, loss: Loss, gradient: &mut [f64]) -> f64 {
        let both = weights[..width].iter().zip(&weights[self.pos_start..]);
        let summed: Vec<f32> = both.map(|(all, own)| (all + own) as f32).collect();
        let weigh = |indices: &[usize]| indices.iter().map(|&at| weights[at]).sum::<f64>();
        let shared = weigh(&self.shared);
        let rows =
            || (0..self.own.len()).map(|row| &self.transformed[row * width..]).zip(&self.own);
        let logit = |(row, own): (&[f32], &Vec<usize>)| {
            f64::from(dot(&row[..width], &summed)) + shared + weigh(own)
        };
        let (loss, logit_gradient) =
            loss.with_gradient(&rows().map(logit).collect::<Vec<_>>(), self.votes);

        let mut by_column = vec![0.0f32; width];
        for ((row, own), &derivative) in rows().zip(&logit_gradient) {
            by_column
                .iter_mut()
                .zip(row)
                .for_each(|(sum, value)| *sum += derivative as f32 * value);
            own.iter().for_each(|&at| gradient[at] += derivative);
        }
        for start in [0, self.pos_start] {
            gradient[start..]
                .iter_mut()
                .zip(&by_column)
                .for_each(|(sum, &derivative)| *sum += f64::from(derivative));
        }
        let derivative: f64 = logit_gradient.iter().sum();
        self.shared.iter().for_each(|&at| gradient[at] += derivative);
        loss
    }
}
