//! A multi-layer perceptron with one hidden ReLU layer, and its training. The MaxEnt ranker may
//! average its linear score with a few of these, which learn what a linear model cannot: that one
//! feature matters only in the presence of another.

use serde::{Deserialize, Serialize};

use super::loss::Loss;
use crate::text::Pos;
use crate::util::vector::{dot, for_each_dot, sum_of};

/// Training takes two epochs, or more until it has seen this many pools.
const MIN_POOLS_SEEN: usize = 10_000;
const POOLS_PER_STEP: usize = 16;
const LEARNING_RATE: f32 = 3e-3;
const WEIGHT_DECAY: f32 = 0.1;
/// The probability with which an input is zeroed for a pool in training.
const DROPOUT: f32 = 0.2;

/// The network as a ranker file stores it. Training uses a second one to accumulate gradients.
#[derive(Serialize, Deserialize)]
pub struct Mlp {
    bias: f32,
    units: Vec<HiddenUnit>,
}

#[derive(Serialize, Deserialize)]
struct HiddenUnit {
    /// The weight of each input, in the order of a row of `transform_features`.
    inputs: Vec<f32>,
    /// One bias for each part of speech.
    bias: [f32; 4],
    /// The unit's weight in the logit.
    output: f32,
}

/// One training example: the candidates of a target with their labels.
#[derive(Clone, Copy)]
pub struct TrainingPool<'a> {
    pub pos: Pos,
    /// A row of transformed features for each candidate.
    pub rows: &'a [f32],
    /// For each candidate, how many annotators proposed it.
    pub votes: &'a [u32],
}

impl HiddenUnit {
    fn activation(&self, pos: Pos, row: &[f32]) -> f32 {
        (dot(&self.inputs, row) + self.bias[pos as usize]).max(0.0)
    }
}

impl Mlp {
    /// Makes a network whose weights come from `draw`, which is given the fan-in of their layer.
    fn from_fn(units: usize, width: usize, mut draw: impl FnMut(usize) -> f32) -> Self {
        let mut unit = |_| HiddenUnit {
            inputs: (0..width).map(|_| draw(width)).collect(),
            bias: [0.0; 4],
            output: draw(units),
        };
        Self { bias: 0.0, units: (0..units).map(&mut unit).collect() }
    }

    fn weights(&mut self) -> impl Iterator<Item = &mut f32> {
        let of_units = self.units.iter_mut().flat_map(|HiddenUnit { inputs, bias, output }| {
            inputs.iter_mut().chain(bias).chain([output])
        });
        of_units.chain([&mut self.bias])
    }

    /// Permutes the inputs, so that input `i` is the former input `order[i]`. Returns false, and
    /// changes nothing, if `order` has the wrong length.
    pub fn permute_inputs(&mut self, order: &[usize]) -> bool {
        let fits = self.units.iter().all(|unit| unit.inputs.len() == order.len());
        for HiddenUnit { inputs, .. } in self.units.iter_mut().filter(|_| fits) {
            *inputs = order.iter().map(|&at| inputs[at]).collect();
        }
        fits
    }

    /// The logit of each of `rows`.
    pub fn logits(&self, pos: Pos, rows: &[&[f32]]) -> Vec<f32> {
        let weights: Vec<_> = self.units.iter().map(|unit| unit.inputs.as_slice()).collect();
        let mut logits = vec![self.bias; rows.len()];
        for_each_dot(rows, &weights, |row, unit, product| {
            let HiddenUnit { bias, output, .. } = &self.units[unit];
            logits[row] += output * (product + bias[pos as usize]).max(0.0);
        });
        logits
    }

    /// Adds to `gradients` the logit's mean gradient along the straight path from `start` to `row`,
    /// times `weight`. These are integrated gradients: multiplied by `row - start`, they sum
    /// exactly to the change in the logit.
    pub fn add_integrated_gradients(
        &self,
        pos: Pos,
        [start, row]: [&[f32]; 2],
        weight: f32,
        gradients: &mut [f32],
    ) {
        for unit in &self.units {
            let [from, to] =
                [start, row].map(|row| dot(&unit.inputs, row) + unit.bias[pos as usize]);
            let active_share =
                if from == to { 0.0 } else { (to.max(0.0) - from.max(0.0)) / (to - from) };
            gradients
                .iter_mut()
                .zip(&unit.inputs)
                .for_each(|(sum, input)| *sum += weight * unit.output * active_share * input);
        }
    }

    /// Trains a network with AdamW, on the sum of the pointwise and the listwise loss. `width` is
    /// the number of inputs.
    pub fn train(mut pools: Vec<TrainingPool>, width: usize, units: usize, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut network = Self::from_fn(units, width, |inputs| {
            (2.0 * random.f32() - 1.0) / (inputs as f32).sqrt()
        });
        // Few candidates are correct, so the output starts with a low bias.
        network.bias = -2.0;
        let candidates: usize = pools.iter().map(|pool| pool.votes.len()).sum();
        let sums = sum_of(pools.iter().flat_map(|pool| pool.rows.chunks(width)), width);
        let means: Vec<_> = sums.iter().map(|sum| sum / candidates.max(1) as f32).collect();

        let epochs = MIN_POOLS_SEEN.div_ceil(pools.len().max(1)).max(2);
        let steps = epochs * pools.len().div_ceil(POOLS_PER_STEP);
        let mut gradient = Self::from_fn(units, width, |_| 0.0);
        let (mut moments, mut step) = (vec![[0.0f32; 2]; network.weights().count()], 0);
        for _ in 0..epochs {
            random.shuffle(&mut pools);
            for batch in pools.chunks(POOLS_PER_STEP) {
                for pool in batch {
                    let rows = &centre_and_drop_out(pool.rows, &means, &mut random);
                    network.add_gradient(TrainingPool { rows, ..*pool }, width, &mut gradient);
                }
                let rate = LEARNING_RATE * (1.0 - step as f32 / steps as f32);
                step += 1;
                // Adam's corrections for the bias of its two moment estimates.
                let [mean_correction, square_correction] =
                    [0.9f32, 0.999].map(|decay| 1.0 - decay.powi(step));
                for ((weight, accumulated), [mean, square]) in
                    network.weights().zip(gradient.weights()).zip(&mut moments)
                {
                    let derivative = std::mem::take(accumulated);
                    *mean += 0.1 * (derivative - *mean);
                    *square += 0.001 * (derivative * derivative - *square);
                    *weight -= rate
                        * (*mean / mean_correction / ((*square / square_correction).sqrt() + 1e-8)
                            + WEIGHT_DECAY * *weight);
                }
            }
        }
        network.weights().for_each(round);
        // The network was trained on centred inputs but will get raw ones, so the means are folded
        // into the biases.
        for HiddenUnit { inputs, bias, .. } in &mut network.units {
            *bias = bias.map(|bias| bias - dot(inputs, &means));
        }
        network
    }

    /// Backpropagates one pool's loss, and adds the result to `gradient`.
    fn add_gradient(
        &self,
        TrainingPool { pos, rows, votes }: TrainingPool,
        width: usize,
        gradient: &mut Self,
    ) {
        let activations = |row| self.units.iter().map(|unit| unit.activation(pos, row)).collect();
        let activations: Vec<Vec<_>> = rows.chunks(width).map(activations).collect();
        let outputs: Vec<_> = self.units.iter().map(|unit| unit.output).collect();
        let logits: Vec<_> =
            activations.iter().map(|row| f64::from(self.bias + dot(row, &outputs))).collect();
        let [pointwise, listwise] =
            [Loss::Pointwise, Loss::Listwise].map(|loss| loss.with_gradient(&logits, votes).1);
        for (at, (row, activations)) in rows.chunks(width).zip(&activations).enumerate() {
            let derivative = (pointwise[at] + listwise[at]) as f32;
            gradient.bias += derivative;
            let units = gradient.units.iter_mut().zip(activations).zip(&outputs);
            for ((sums, activation), output) in
                units.filter(|((_, activation), _)| **activation > 0.0)
            {
                sums.output += derivative * activation;
                sums.bias[pos as usize] += derivative * output;
                sums.inputs
                    .iter_mut()
                    .zip(row)
                    .for_each(|(sum, input)| *sum += derivative * output * input);
            }
        }
    }
}

/// Subtracts `means` from the rows and applies dropout: some columns are zeroed, and the rest are
/// scaled up to compensate.
fn centre_and_drop_out(rows: &[f32], means: &[f32], random: &mut fastrand::Rng) -> Vec<f32> {
    let factor = |_| f32::from(random.f32() >= DROPOUT) / (1.0 - DROPOUT);
    let factors: Vec<_> = means.iter().map(factor).collect();
    let mut rows = rows.to_vec();
    for row in rows.chunks_mut(means.len()) {
        for ((value, mean), factor) in row.iter_mut().zip(means).zip(&factors) {
            *value = (*value - mean) * factor;
        }
    }
    rows
}

/// Rounds to three decimals, which rank as well as full precision and keep the file small.
fn round(weight: &mut f32) {
    *weight = (*weight * 1e3).round() / 1e3;
}
