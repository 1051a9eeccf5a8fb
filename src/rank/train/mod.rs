//! Trains the MaxEnt ranker.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calibrate::Calibration;
use super::derive::{Scale, Transform, derive};
use super::lbfgs;
use super::loss::Loss;
use super::maxent::{FeatureWeights, MaxEnt, Stored, VERSION};
use super::network::{Lesson, Network};
use crate::features::PoolFeatures;
use crate::text::{Pos, Word, stable_id};
use crate::util::vector::dot;

/// A category needs this many occurrences to get a weight.
const MIN_CATEGORY_COUNT: usize = 20;
/// Gradients are summed in groups of fixed size, so the result does not depend on the threads.
const GROUP: usize = 256;
/// Each network is kept from the lemmas of one of so many folds.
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
    /// The same on the weights for one part of speech, and on categories.
    pub specific_penalty: f64,
    /// With more than 0, the linear score is averaged with that of three networks of so many hidden units.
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

#[derive(Clone, Copy)]
pub struct Example<'a> {
    pub pos: Pos,
    pub features: &'a PoolFeatures,
    /// By candidate, how many people proposed it.
    pub votes: &'a [u32],
    /// The target's.
    pub lemma: &'a str,
    /// What it counts for when probabilities are fitted.
    pub typicality: f64,
}

impl Example<'_> {
    /// The network that does not see it.
    fn fold(&self) -> usize {
        stable_id(self.lemma.as_bytes(), [0, 1]) as usize % NETWORKS
    }
}

/// The weights are one list: for all words, for each part of speech, for each category, and the bias.
struct Prepared<'a> {
    derived: Vec<f32>,
    /// Places among the weights.
    pos_start: usize,
    shared: Vec<usize>,
    own: Vec<Vec<usize>>,
    votes: &'a [u32],
}

pub fn train(names: &[String], examples: &[Example], settings: &TrainingSettings) -> MaxEnt {
    let rows = || examples.iter().flat_map(|example| &example.features.rows);
    let scale_of =
        |feature: usize| Scale::of(&rows().filter_map(|row| row[feature]).collect::<Vec<_>>());
    let scales: Vec<_> = (0..names.len()).into_par_iter().map(scale_of).collect();
    let categories = frequent_categories(examples);
    let width = names.len() * settings.copies.len();
    let category_start = width * (1 + Pos::ALL.len());
    let bias = category_start + categories.len();
    let places = |names: &[Word]| -> Vec<usize> {
        let known = names.iter().filter_map(|name| categories.binary_search(&name).ok());
        known.map(|at| category_start + at).collect()
    };
    let prepared = examples.par_iter().map(|&Example { pos, features, votes, .. }| Prepared {
        derived: derive(&features.rows, &scales, &settings.copies),
        pos_start: width * (1 + pos as usize),
        shared: [places(&features.categories), vec![bias]].concat(),
        own: (0..votes.len()).map(|at| places(features.own_categories_of(at))).collect(),
        votes,
    });
    let prepared: Vec<_> = prepared.collect();

    let weights = lbfgs::minimize(bias + 1, |weights| {
        let parts = prepared.par_chunks(GROUP).map(|group| {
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
        for (at, (weight, slope)) in weights.iter().zip(&mut gradient).take(bias).enumerate() {
            let penalty = if at < width { settings.penalty } else { settings.specific_penalty };
            loss += examples.len() as f64 * penalty * weight * weight / 2.0;
            *slope += examples.len() as f64 * penalty * weight;
        }
        (loss, gradient)
    });

    let rounded = |at: usize| ((weights[at] * 1e5).round() / 1e5) as f32;
    let feature = |(at, (name, &scale)): (usize, (&String, &Scale))| {
        let count = settings.copies.len();
        let copies =
            |block: usize| (block * width + at * count..).take(count).map(rounded).collect();
        let by_pos = std::array::from_fn(|pos| copies(pos + 1));
        FeatureWeights { name: name.clone(), scale, all: copies(0), by_pos }
    };
    // With the labels of one fold alone, its network would have nothing to learn from.
    let has_networks = settings.hidden_units > 0
        && width > 0
        && examples.iter().any(|one| one.fold() != examples[0].fold());
    let networks = (0..NETWORKS).into_par_iter().filter(|_| has_networks).map(|fold| {
        let others = examples.iter().zip(&prepared).filter(|(example, _)| example.fold() != fold);
        let lessons = others.map(|(one, Prepared { derived, votes, .. })| Lesson {
            pos: one.pos,
            derived,
            votes,
        });
        Network::train(lessons.collect(), width, settings.hidden_units.into(), fold as u64)
    });
    let mut model = MaxEnt::new(Stored {
        version: VERSION,
        copies: settings.copies.clone(),
        bias: rounded(bias),
        calibration: None,
        networks: networks.collect(),
        features: names.iter().zip(&scales).enumerate().map(feature).collect(),
        categories: categories.into_iter().cloned().zip((category_start..).map(rounded)).collect(),
    });
    // A network is too sure of what it has seen.
    let judged = examples.par_iter().filter(|example| example.typicality > 0.0).map(|one| {
        let unseeing = model.stored.networks.get(one.fold()..=one.fold()).unwrap_or_default();
        (model.logits_with(unseeing, one.pos, one.features), one.votes, one.typicality)
    });
    let judged: Vec<_> = judged.collect();
    model.stored.calibration = Calibration::fit(judged);
    model
}

/// In order.
fn frequent_categories<'a>(examples: &[Example<'a>]) -> Vec<&'a Word> {
    let mut counts: BTreeMap<&Word, usize> = BTreeMap::new();
    for PoolFeatures { categories, own_categories, .. } in examples.iter().map(|one| one.features) {
        let all = categories.iter().chain(own_categories.iter().flatten());
        all.for_each(|name| *counts.entry(name).or_default() += 1);
    }
    counts.into_iter().filter(|&(_, count)| count >= MIN_CATEGORY_COUNT).map(|one| one.0).collect()
}

impl Prepared<'_> {
    /// Returns this example's loss.
    fn add_gradient(&self, weights: &[f64], width: usize, loss: Loss, gradient: &mut [f64]) -> f64 {
        let both = weights[..width].iter().zip(&weights[self.pos_start..]);
        let summed: Vec<f32> = both.map(|(all, own)| (all + own) as f32).collect();
        let weigh = |places: &[usize]| places.iter().map(|&at| weights[at]).sum::<f64>();
        let shared = weigh(&self.shared);
        let rows = || (0..self.own.len()).map(|row| &self.derived[row * width..]).zip(&self.own);
        let logit = |(row, own): (&[f32], &Vec<usize>)| {
            f64::from(dot(&row[..width], &summed)) + shared + weigh(own)
        };
        let (loss, slopes) = loss.of(&rows().map(logit).collect::<Vec<_>>(), self.votes);

        let mut by_column = vec![0.0f32; width];
        for ((row, own), &slope) in rows().zip(&slopes) {
            by_column.iter_mut().zip(row).for_each(|(sum, value)| *sum += slope as f32 * value);
            own.iter().for_each(|&at| gradient[at] += slope);
        }
        for start in [0, self.pos_start] {
            gradient[start..]
                .iter_mut()
                .zip(&by_column)
                .for_each(|(sum, &slope)| *sum += f64::from(slope));
        }
        let slope: f64 = slopes.iter().sum();
        self.shared.iter().for_each(|&at| gradient[at] += slope);
        loss
    }
}
