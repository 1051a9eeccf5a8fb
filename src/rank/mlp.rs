//! A network with one hidden layer, which finds what a linear ranker cannot: that one piece of
//! evidence matters only when another is there.

use serde::{Deserialize, Serialize};

use super::loss::Loss;
use crate::text::Pos;
use crate::util::vector::{dot, four_dots, sum_of, vectorised};

/// Training takes two passes over the pools, or more until it has seen this many.
const LEAST_POOLS_SEEN: usize = 10_000;
const POOLS_PER_STEP: usize = 16;
const LEARNING_RATE: f32 = 3e-3;
const WEIGHT_DECAY: f32 = 0.1;
/// The share of the inputs that is hidden from each pool in training.
const DROPOUT: f32 = 0.2;

#[derive(Serialize, Deserialize)]
pub struct Network {
    bias: f32,
    units: Vec<Unit>,
}

#[derive(Serialize, Deserialize)]
struct Unit {
    /// In the order of a derived row.
    inputs: Vec<f32>,
    /// By part of speech.
    bias: [f32; 4],
    output: f32,
}

/// A pool's derived rows and their votes.
#[derive(Clone, Copy)]
pub struct Lesson<'a> {
    pub pos: Pos,
    pub derived: &'a [f32],
    pub votes: &'a [u32],
}

impl Unit {
    fn activity(&self, pos: Pos, row: &[f32]) -> f32 {
        (dot(&self.inputs, row) + self.bias[pos as usize]).max(0.0)
    }
}

impl Network {
    fn filled(units: usize, width: usize, mut draw: impl FnMut(usize) -> f32) -> Self {
        let mut unit = |_| Unit {
            inputs: (0..width).map(|_| draw(width)).collect(),
            bias: [0.0; 4],
            output: draw(units),
        };
        Self { bias: 0.0, units: (0..units).map(&mut unit).collect() }
    }

    fn weights(&mut self) -> impl Iterator<Item = &mut f32> {
        let of_units = self.units.iter_mut().flat_map(|Unit { inputs, bias, output }| {
            inputs.iter_mut().chain(bias).chain([output])
        });
        of_units.chain([&mut self.bias])
    }

    /// Puts the inputs in a new order: each is the one that was at its entry of `places`. False if
    /// there are not as many.
    pub fn rearrange(&mut self, places: &[usize]) -> bool {
        let fits = self.units.iter().all(|unit| unit.inputs.len() == places.len());
        for Unit { inputs, .. } in self.units.iter_mut().filter(|_| fits) {
            *inputs = places.iter().map(|&at| inputs[at]).collect();
        }
        fits
    }

    pub fn logit(&self, pos: Pos, row: &[f32]) -> f32 {
        let (groups, rest) = self.units.as_chunks::<4>();
        let mut sum = self.bias;
        for group in groups {
            let inputs = group.each_ref().map(|unit| unit.inputs.as_slice());
            for (unit, product) in group.iter().zip(vectorised(
                #[inline(always)]
                || four_dots(row, inputs),
            )) {
                sum += unit.output * (product + unit.bias[pos as usize]).max(0.0);
            }
        }
        rest.iter().fold(sum, |sum, unit| sum + unit.output * unit.activity(pos, row))
    }

    /// Adds to `slopes`, for each input, `weight` times what the logit gains for a unit of it on the way
    /// from `start` to `row`. Each unit's gain is shared out in proportion, so the shares are exact in sum.
    pub fn add_slopes(&self, pos: Pos, [start, row]: [&[f32]; 2], weight: f32, slopes: &mut [f32]) {
        for unit in &self.units {
            let [from, to] =
                [start, row].map(|row| dot(&unit.inputs, row) + unit.bias[pos as usize]);
            let passed = if from == to { 0.0 } else { (to.max(0.0) - from.max(0.0)) / (to - from) };
            slopes
                .iter_mut()
                .zip(&unit.inputs)
                .for_each(|(slope, input)| *slope += weight * unit.output * passed * input);
        }
    }

    /// By AdamW, on the sum of the pointwise and the listwise loss.
    pub fn train(mut lessons: Vec<Lesson>, width: usize, units: usize, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut network = Self::filled(units, width, |inputs| {
            (2.0 * random.f32() - 1.0) / (inputs as f32).sqrt()
        });
        // Few candidates are right.
        network.bias = -2.0;
        let rows: usize = lessons.iter().map(|lesson| lesson.votes.len()).sum();
        let sums = sum_of(lessons.iter().flat_map(|lesson| lesson.derived.chunks(width)), width);
        let means: Vec<_> = sums.iter().map(|sum| sum / rows.max(1) as f32).collect();

        let passes = LEAST_POOLS_SEEN.div_ceil(lessons.len().max(1)).max(2);
        let steps = passes * lessons.len().div_ceil(POOLS_PER_STEP);
        let mut gradient = Self::filled(units, width, |_| 0.0);
        let (mut moments, mut step) = (vec![[0.0f32; 2]; network.weights().count()], 0);
        for _ in 0..passes {
            random.shuffle(&mut lessons);
            for batch in lessons.chunks(POOLS_PER_STEP) {
                for lesson in batch {
                    let derived = &thinned(lesson.derived, &means, &mut random);
                    network.add_gradient(Lesson { derived, ..*lesson }, width, &mut gradient);
                }
                let rate = LEARNING_RATE * (1.0 - step as f32 / steps as f32);
                step += 1;
                let [warm, warm_square] = [0.9f32, 0.999].map(|decay| 1.0 - decay.powi(step));
                for ((weight, slope), [mean, square]) in
                    network.weights().zip(gradient.weights()).zip(&mut moments)
                {
                    let slope = std::mem::take(slope);
                    *mean += 0.1 * (slope - *mean);
                    *square += 0.001 * (slope * slope - *square);
                    *weight -= rate
                        * (*mean / warm / ((*square / warm_square).sqrt() + 1e-8)
                            + WEIGHT_DECAY * *weight);
                }
            }
        }
        network.weights().for_each(round);
        // It learned on centred inputs, and will get plain ones.
        for Unit { inputs, bias, .. } in &mut network.units {
            *bias = bias.map(|bias| bias - dot(inputs, &means));
        }
        network
    }

    fn add_gradient(
        &self,
        Lesson { pos, derived, votes }: Lesson,
        width: usize,
        gradient: &mut Self,
    ) {
        let activities = |row| self.units.iter().map(|unit| unit.activity(pos, row)).collect();
        let activities: Vec<Vec<_>> = derived.chunks(width).map(activities).collect();
        let outputs: Vec<_> = self.units.iter().map(|unit| unit.output).collect();
        let logits: Vec<_> =
            activities.iter().map(|row| f64::from(self.bias + dot(row, &outputs))).collect();
        let [pointwise, listwise] =
            [Loss::Pointwise, Loss::Listwise].map(|loss| loss.of(&logits, votes).1);
        for (at, (row, activities)) in derived.chunks(width).zip(&activities).enumerate() {
            let slope = (pointwise[at] + listwise[at]) as f32;
            gradient.bias += slope;
            let units = gradient.units.iter_mut().zip(activities).zip(&outputs);
            for ((sums, activity), output) in units.filter(|((_, activity), _)| **activity > 0.0) {
                sums.output += slope * activity;
                sums.bias[pos as usize] += slope * output;
                sums.inputs
                    .iter_mut()
                    .zip(row)
                    .for_each(|(sum, input)| *sum += slope * output * input);
            }
        }
    }
}

/// The rows less their `means`, with some columns zeroed and the rest scaled to make up for it.
fn thinned(derived: &[f32], means: &[f32], random: &mut fastrand::Rng) -> Vec<f32> {
    let factor = |_| f32::from(random.f32() >= DROPOUT) / (1.0 - DROPOUT);
    let (factors, mut rows): (Vec<_>, _) = (means.iter().map(factor).collect(), derived.to_vec());
    for row in rows.chunks_mut(means.len()) {
        for ((value, mean), factor) in row.iter_mut().zip(means).zip(&factors) {
            *value = (*value - mean) * factor;
        }
    }
    rows
}

/// Three decimals rank as well as all, and keep the file small.
fn round(weight: &mut f32) {
    *weight = (*weight * 1e3).round() / 1e3;
}
