//! What training makes least.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{log_sum_exp, sigmoid};

/// What a pool counts for in the listwise loss, so that the same penalties suit both losses.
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
    /// The loss of one pool, and its slope by each candidate's logit.
    pub(super) fn of(self, logits: &[f64], votes: &[u32]) -> (f64, Vec<f64>) {
        let total: f64 = votes.iter().copied().map(f64::from).sum();
        let log_sum = if matches!(self, Self::Listwise) { log_sum_exp(logits) } else { 0.0 };
        let term = |(&logit, &votes): (&f64, &u32)| match self {
            Self::Pointwise => {
                let (sign, weight) = if votes > 0 { (1.0, f64::from(votes)) } else { (-1.0, 1.0) };
                let agreement = sigmoid(sign * logit);
                (-weight * agreement.ln(), -weight * sign * (1.0 - agreement))
            }
            // A pool with nothing right in it says nothing about order.
            Self::Listwise if total == 0.0 => (0.0, 0.0),
            Self::Listwise => {
                let (share, log_prob) = (f64::from(votes) / total, logit - log_sum);
                (-POOL_WEIGHT * share * log_prob, POOL_WEIGHT * (log_prob.exp() - share))
            }
        };
        let (losses, slopes): (Vec<f64>, _) = logits.iter().zip(votes).map(term).unzip();
        (losses.iter().sum(), slopes)
    }
}
