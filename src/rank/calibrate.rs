//! From a ranker's output to the probability that someone gives the candidate as a substitute.
//!
//! Training counts votes and compares candidates, so its output is no such probability. This is a
//! logistic regression on that output and on its share of the pool, which keeps the pool's order.

use serde::{Deserialize, Serialize};

use super::{lbfgs, log_sum_exp, sigmoid};

/// Users see the head of a ranking, so that is where it has to be right.
const RANKS: usize = 10;
const PENALTY: f64 = 0.1;

/// The weights of the logit, of the log of its share, and of 1.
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
    /// From each pool's logits, votes and weight. `None` if there are no candidates.
    pub fn fit<'a>(pools: impl IntoIterator<Item = (Vec<f64>, &'a [u32], f64)>) -> Option<Self> {
        let mut cases = Vec::new();
        for (logits, votes, weight) in pools {
            let mut pool: Vec<_> = inputs(&logits).zip(votes).collect();
            pool.sort_by(|a, b| b.0[0].total_cmp(&a.0[0]));
            let head = pool.into_iter().take(RANKS).zip(1u32..);
            cases.extend(head.map(|((inputs, &votes), rank)| {
                (inputs, votes > 0, weight / f64::from(rank * rank))
            }));
        }
        let weights = lbfgs::minimize(3, |weights| {
            let mut loss =
                weights.iter().map(|weight| PENALTY * weight * weight / 2.0).sum::<f64>();
            let mut gradient: Vec<_> = weights.iter().map(|weight| PENALTY * weight).collect();
            for (inputs, is_right, importance) in &cases {
                let probability = predict(weights, inputs);
                loss -= importance * if *is_right { probability } else { 1.0 - probability }.ln();
                let slope = importance * (probability - f64::from(*is_right));
                gradient.iter_mut().zip(inputs).for_each(|(sum, input)| *sum += slope * input);
            }
            (loss, gradient)
        });
        (!cases.is_empty()).then(|| Self(std::array::from_fn(|at| weights[at] as f32)))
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
