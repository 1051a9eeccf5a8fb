//! The logistic function and log-sum-exp in `f64`, which the rankers, their losses and their
//! calibration share.

pub fn sigmoid(score: f64) -> f64 {
    (1.0 + (-score).exp()).recip()
}

/// Computes `ln(sum(exp(score)))` without overflow.
pub fn log_sum_exp(scores: &[f64]) -> f64 {
    let max = scores.iter().copied().fold(f64::MIN, f64::max);
    max + scores.iter().map(|score| (score - max).exp()).sum::<f64>().ln()
}
