//! Trains the ranker: logistic regression in which a right candidate counts once per vote
//! (Szarvas et al., 2013).

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::derive::{COPIES, compress, derive};
use super::{FeatureWeights, Ranker, VERSION, dot, lbfgs, sigmoid};
use crate::features::Features;
use crate::text::{Pos, Word};

/// L2 penalties per example, on the weights for all words and on the rest. Cross-validated P@1 is
/// flat around these values.
const PENALTY: f64 = 0.02;
const SPECIFIC_PENALTY: f64 = 0.3;
/// A category needs this many examples to get a weight.
const MIN_CATEGORY_COUNT: usize = 20;
/// Gradients are summed in groups of fixed size, so the result does not depend on the threads.
const GROUP: usize = 256;

pub struct Example {
    pub pos: Pos,
    pub features: Features,
    /// By candidate, how many people proposed it.
    pub votes: Vec<u32>,
}

struct Prepared<'a> {
    derived: Vec<f32>,
    /// Places among the weights.
    pos_start: usize,
    categories: Vec<usize>,
    votes: &'a [u32],
}

pub fn train(names: &[String], examples: &[&Example]) -> Ranker {
    let scales: Vec<_> = (0..names.len()).map(|feature| scale_of(feature, examples)).collect();
    let mut counts: BTreeMap<&Word, usize> = BTreeMap::new();
    examples
        .iter()
        .flat_map(|example| &example.features.categories)
        .for_each(|name| *counts.entry(name).or_default() += 1);
    let categories: Vec<&Word> = counts
        .into_iter()
        .filter(|&(_, count)| count >= MIN_CATEGORY_COUNT)
        .map(|(name, _)| name)
        .collect();

    // The weights: for all words, for each part of speech, for each category, and the bias.
    let width = names.len() * COPIES;
    let category_start = width * (1 + Pos::ALL.len());
    let bias = category_start + categories.len();
    let prepare = |example: &&'_ Example| {
        let known = example
            .features
            .categories
            .iter()
            .filter_map(|name| categories.binary_search(&name).ok());
        (
            derive(&example.features.rows, &scales),
            known.map(|at| category_start + at).chain([bias]).collect(),
        )
    };
    let prepared = examples.par_iter().map(|example| {
        let (derived, categories) = prepare(example);
        Prepared {
            derived,
            pos_start: width * (1 + example.pos as usize),
            categories,
            votes: &example.votes,
        }
    });
    let prepared: Vec<_> = prepared.collect();

    let weights = lbfgs::minimize(bias + 1, |weights| {
        let parts = prepared.par_chunks(GROUP).map(|group| {
            let mut gradient = vec![0.0; weights.len()];
            let loss =
                group.iter().map(|example| example.add_gradient(weights, width, &mut gradient));
            (loss.sum::<f64>(), gradient)
        });
        let (mut loss, mut gradient) = (0.0, vec![0.0; weights.len()]);
        for (part_loss, part) in parts.collect::<Vec<_>>() {
            loss += part_loss;
            gradient.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
        }
        for (at, (weight, slope)) in weights.iter().zip(&mut gradient).take(bias).enumerate() {
            let penalty =
                examples.len() as f64 * if at < width { PENALTY } else { SPECIFIC_PENALTY };
            loss += penalty * weight * weight / 2.0;
            *slope += penalty * weight;
        }
        (loss, gradient)
    });

    let rounded = |at: usize| ((weights[at] * 1e5).round() / 1e5) as f32;
    let feature = |(at, (name, &scale)): (usize, (&String, &[f32; 2]))| {
        let copies =
            |block: usize| std::array::from_fn(|copy| rounded(block * width + at * COPIES + copy));
        FeatureWeights {
            name: name.clone(),
            scale,
            all: copies(0),
            by_pos: std::array::from_fn(|pos| copies(pos + 1)),
        }
    };
    Ranker {
        version: VERSION,
        bias: rounded(bias),
        features: names.iter().zip(&scales).enumerate().map(feature).collect(),
        categories: categories.into_iter().cloned().zip((category_start..).map(rounded)).collect(),
    }
}

fn scale_of(feature: usize, examples: &[&Example]) -> [f32; 2] {
    let rows = examples.iter().flat_map(|example| &example.features.rows);
    let values: Vec<f64> =
        rows.filter_map(|row| row[feature]).map(|value| compress(value).into()).collect();
    let count = values.len().max(1) as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
    [mean as f32, if variance > 0.0 { variance.sqrt() as f32 } else { 1.0 }]
}

impl Prepared<'_> {
    /// Returns this example's loss.
    fn add_gradient(&self, weights: &[f64], width: usize, gradient: &mut [f64]) -> f64 {
        let summed: Vec<f32> = weights[..width]
            .iter()
            .zip(&weights[self.pos_start..])
            .map(|(all, own)| (all + own) as f32)
            .collect();
        let offset: f64 = self.categories.iter().map(|&at| weights[at]).sum();
        let rows = || (0..self.votes.len()).map(|row| &self.derived[row * width..][..width]);
        let scores: Vec<f64> = rows().map(|row| f64::from(dot(row, &summed)) + offset).collect();

        let (mut loss, mut slope_sum, mut slopes) = (0.0, 0.0, vec![0.0f32; width]);
        for ((row, &score), &votes) in rows().zip(&scores).zip(self.votes) {
            let (sign, weight) = if votes > 0 { (1.0, f64::from(votes)) } else { (-1.0, 1.0) };
            let agreement = sigmoid(sign * score);
            loss -= weight * agreement.ln();
            let slope = -weight * sign * (1.0 - agreement);
            slope_sum += slope;
            slopes.iter_mut().zip(row).for_each(|(sum, value)| *sum += slope as f32 * value);
        }
        for start in [0, self.pos_start] {
            gradient[start..]
                .iter_mut()
                .zip(&slopes)
                .for_each(|(sum, &slope)| *sum += f64::from(slope));
        }
        self.categories.iter().for_each(|&at| gradient[at] += slope_sum);
        loss
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example(pos: Pos, values: &[f32], votes: &[u32]) -> Example {
        let rows = values.iter().map(|&value| vec![Some(value)]).collect();
        Example { pos, features: Features { rows, categories: Vec::new() }, votes: votes.to_vec() }
    }

    #[test]
    fn with_nothing_to_go_on_the_score_is_the_share_of_votes() {
        let example = example(Pos::Noun, &[1.0; 3], &[6, 0, 0]);
        let ranker = train(&["x".into()], &[&example]);
        assert!((ranker.scores(Pos::Noun, &example.features)[0] - 6.0 / 8.0).abs() < 1e-2);
    }

    #[test]
    fn a_feature_can_point_opposite_ways_for_two_parts_of_speech() {
        let examples =
            [example(Pos::Noun, &[1.0, 2.0], &[0, 1]), example(Pos::Verb, &[1.0, 2.0], &[1, 0])];
        let ranker = train(&["x".into()], &[&examples[0], &examples[1]]);
        assert_eq!(
            examples.map(|example| ranker.rank(example.pos, &example.features)[0].0),
            [1, 0]
        );
    }
}
