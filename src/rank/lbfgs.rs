//! The L-BFGS optimiser with a backtracking line search, for smooth convex losses. It fits the
//! linear weights of the MaxEnt ranker and its calibration.

use std::collections::VecDeque;

/// The number of recent steps from which the curvature is estimated.
const MEMORY: usize = 12;
const MAX_STEPS: usize = 400;
/// The search stops when a step reduces the loss by less than this fraction.
const TOLERANCE: f64 = 2e-6;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Returns `a + factor * b`.
fn add(a: &[f64], factor: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + factor * b).collect()
}

/// Returns the point of least loss, searching from the origin. `evaluate` returns the loss at a
/// point and its gradient.
pub fn minimize(dimensions: usize, evaluate: impl Fn(&[f64]) -> (f64, Vec<f64>)) -> Vec<f64> {
    let mut point = vec![0.0; dimensions];
    let (mut loss, mut gradient) = evaluate(&point);
    // The history holds recent steps, each with the change in the gradient that it brought.
    let mut history: VecDeque<(Vec<f64>, Vec<f64>)> = VecDeque::new();
    for _ in 0..MAX_STEPS {
        let uphill = scale_by_curvature(&gradient, &history);
        let directional_derivative = dot(&gradient, &uphill);
        // Halve the step until the loss falls enough (the Armijo condition).
        let accepted = (0..30).find_map(|halvings| {
            let length = 0.5f64.powi(halvings);
            let next = add(&point, -length, &uphill);
            let (next_loss, next_gradient) = evaluate(&next);
            let is_enough = next_loss < loss - 1e-4 * length * directional_derivative;
            is_enough.then_some((next, next_loss, next_gradient))
        });
        let Some((next, next_loss, next_gradient)) = accepted else { break };
        let (step, change) = (add(&next, -1.0, &point), add(&next_gradient, -1.0, &gradient));
        if dot(&step, &change) > 0.0 {
            history.truncate(MEMORY - 1);
            history.push_front((step, change));
        }
        let gain = loss - next_loss;
        (point, loss, gradient) = (next, next_loss, next_gradient);
        if gain < TOLERANCE * loss.abs() {
            break;
        }
    }
    point
}

/// Multiplies `gradient` by the estimated inverse Hessian, with the two-loop recursion. `history`
/// has the newest step first.
fn scale_by_curvature(gradient: &[f64], history: &VecDeque<(Vec<f64>, Vec<f64>)>) -> Vec<f64> {
    let mut direction = gradient.to_vec();
    let mut weights = Vec::new();
    for (step, change) in history {
        let weight = dot(step, &direction) / dot(step, change);
        direction = add(&direction, -weight, change);
        weights.push(weight);
    }
    let scale = match history.front() {
        Some((step, change)) => dot(step, change) / dot(change, change),
        None => dot(gradient, gradient).sqrt().max(1.0).recip(),
    };
    direction.iter_mut().for_each(|value| *value *= scale);
    for ((step, change), weight) in history.iter().zip(weights).rev() {
        direction = add(&direction, weight - dot(change, &direction) / dot(step, change), step);
    }
    direction
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_bottom_of_a_narrow_bowl() {
        let bowl = |p: &[f64]| {
            let (x, y) = (p[0] - 3.0, p[0] + p[1]);
            (x * x + 500.0 * y * y, vec![2.0 * x + 1000.0 * y, 1000.0 * y])
        };
        let found = super::minimize(2, bowl);
        assert!((found[0] - 3.0).abs() < 1e-4 && (found[1] + 3.0).abs() < 1e-4, "{found:?}");
    }
}
