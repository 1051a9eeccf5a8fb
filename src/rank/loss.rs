//! Loss functions for training a ranker. Each compares the logits of a pool's candidates with their
//! votes: the numbers of annotators who proposed them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::math::{log_sum_exp, sigmoid};

/// The weight of a pool in the listwise loss, chosen so that the same L2 penalties suit both
/// losses.
const POOL_WEIGHT: f64 = 4.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// Logistic regression in which a right candidate counts once per vote (Szarvas et al., 2013).
    Pointwise,
    /// Cross-entropy between a softmax over the pool and the shares of the votes.
    Listwise,
}

impl Loss {
    /// Returns the loss of one pool, and its gradient with respect to the candidates' logits.
    pub(super) fn with_gradient(self, logits: &[f64], votes: &[u32]) -> (f64, Vec<f64>) {
        let total: f64 = votes.iter().copied().map(f64::from).sum();
        let log_sum = if matches!(self, Self::Listwise) { log_sum_exp(logits) } else { 0.0 };
        let term = |(&logit, &votes): (&f64, &u32)| match self {
            Self::Pointwise => {
                let (sign, weight) = if votes > 0 { (1.0, f64::from(votes)) } else { (-1.0, 1.0) };
                let likelihood = sigmoid(sign * logit);
                (-weight * likelihood.ln(), -weight * sign * (1.0 - likelihood))
            }
            // A pool with no correct candidate says nothing about order.
            Self::Listwise if total == 0.0 => (0.0, 0.0),
            Self::Listwise => {
                let (share, log_prob) = (f64::from(votes) / total, logit - log_sum);
                (-POOL_WEIGHT * share * log_prob, POOL_WEIGHT * (log_prob.exp() - share))
            }
        };
        let (losses, gradient): (Vec<f64>, _) = logits.iter().zip(votes).map(term).unzip();
        (losses.iter().sum(), gradient)
    }
}
