//! Calibrates the MaxEnt ranker: turns its logit into the probability that a candidate is right.
//! In training, that means that a person gave it. The weights of the three main built-in rankers
//! are then refitted by `scripts/running_text/calibrate.py`, to whether it fits its sentence.
//!
//! Training counts votes and compares candidates, so the logit is not that probability. Calibration
//! is a logistic regression on the logit and on its log-softmax within the pool, which keeps the
//! pool's order.

use serde::{Deserialize, Serialize};

use super::lbfgs;
use super::math::{log_sum_exp, sigmoid};

/// Only this many top candidates of each pool are fitted, because those are the ones users see.
const TOP_RANKS: usize = 10;
const L2_PENALTY: f64 = 0.1;

/// The regression weights of the logit, of its log-softmax, and of the constant 1.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Calibration([f32; 3]);

fn inputs(logits: &[f64]) -> impl Iterator<Item = [f64; 3]> {
    let log_sum = log_sum_exp(logits);
    logits.iter().map(move |&logit| [logit, logit - log_sum, 1.0])
}

fn predict(weights: &[f64], inputs: &[f64; 3]) -> f64 {
    sigmoid(weights.iter().zip(inputs).map(|(weight, input)| weight * input).sum())
}

impl Calibration {
    /// Fits the regression to pools, each given as its logits, its votes and its weight. A
    /// candidate counts in inverse proportion to the square of its rank. Returns `None` if there
    /// are no candidates.
    pub fn fit<'a>(pools: impl IntoIterator<Item = (Vec<f64>, &'a [u32], f64)>) -> Option<Self> {
        let mut samples = Vec::new();
        for (logits, votes, weight) in pools {
            let mut pool: Vec<_> = inputs(&logits).zip(votes).collect();
            pool.sort_by(|([a, ..], _), ([b, ..], _)| b.total_cmp(a));
            let top = pool.into_iter().take(TOP_RANKS).zip(1u32..);
            samples.extend(top.map(|((inputs, &votes), rank)| {
                (inputs, votes > 0, weight / f64::from(rank * rank))
            }));
        }
        let weights = lbfgs::minimize(3, |weights| {
            let mut loss =
                weights.iter().map(|weight| L2_PENALTY * weight * weight / 2.0).sum::<f64>();
            let mut gradient: Vec<_> = weights.iter().map(|weight| L2_PENALTY * weight).collect();
            for (inputs, is_correct, importance) in &samples {
                let probability = predict(weights, inputs);
                loss -= importance * if *is_correct { probability } else { 1.0 - probability }.ln();
                let derivative = importance * (probability - f64::from(*is_correct));
                gradient.iter_mut().zip(inputs).for_each(|(sum, input)| *sum += derivative * input);
            }
            (loss, gradient)
        });
        (!samples.is_empty()).then(|| Self(std::array::from_fn(|at| weights[at] as f32)))
    }

    pub fn probabilities(self, logits: &[f64]) -> impl Iterator<Item = f32> {
        inputs(logits).map(move |inputs| predict(&self.0.map(f64::from), &inputs) as f32)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_overconfident_ranker_is_brought_down_to_its_record() {
        let votes = |pool: usize| [[1, 0], [1, 0], [1, 0], [0, 1], [0, 0]][pool % 5];
        let votes: Vec<_> = (0..500).map(votes).collect();
        let calibration =
            super::Calibration::fit(votes.iter().map(|votes| (vec![9.0, 5.0], &votes[..], 1.0)));
        let found: Vec<_> = calibration.unwrap().probabilities(&[9.0, 5.0]).collect();
        assert!((found[0] - 0.6).abs() < 0.01 && (found[1] - 0.2).abs() < 0.01, "{found:?}");
    }
}
