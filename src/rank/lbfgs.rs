//! Limited-memory BFGS with backtracking, for smooth convex losses.

use std::collections::VecDeque;

const MEMORY: usize = 12;
const MAX_STEPS: usize = 400;
/// It stops when a step gains less than this share of the loss.
const TOLERANCE: f64 = 2e-6;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `a + factor * b`
fn add(a: &[f64], factor: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + factor * b).collect()
}

/// Starts from zero. `evaluate` returns the loss and its gradient.
pub fn minimize(dimensions: usize, evaluate: impl Fn(&[f64]) -> (f64, Vec<f64>)) -> Vec<f64> {
    let mut point = vec![0.0; dimensions];
    let (mut loss, mut gradient) = evaluate(&point);
    // Recent steps, each with the change in the gradient that it brought.
    let mut history: VecDeque<(Vec<f64>, Vec<f64>)> = VecDeque::new();
    for _ in 0..MAX_STEPS {
        let uphill = scale_by_curvature(&gradient, &history);
        let mut trials = (0..30).map(|halvings| {
            let length = 0.5f64.powi(halvings);
            let next = add(&point, -length, &uphill);
            (length, evaluate(&next), next)
        });
        let slope = dot(&gradient, &uphill);
        let Some((_, (next_loss, next_gradient), next)) =
            trials.find(|(length, (next, _), _)| *next < loss - 1e-4 * length * slope)
        else {
            break;
        };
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

/// The two-loop recursion; `history` has the newest first.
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
