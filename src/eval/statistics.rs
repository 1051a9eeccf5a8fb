//! Confidence intervals, paired significance tests and calibration scores, for the evaluation
//! report. Items are taken as independent, as in the papers, and every random draw is seeded.

use serde::Serialize;

use super::metrics::{ItemScore, percent};

const RESAMPLES: usize = 1000;
const PERMUTATIONS: usize = 9999;
const BINS: usize = 10;

/// The 95% percentile interval of `statistic`, over bootstrap resamples of `count` items.
fn bootstrap(count: usize, statistic: impl Fn(&[usize]) -> Option<f64>) -> [f64; 2] {
    let mut random = fastrand::Rng::with_seed(2007);
    let resample = |_| statistic(&(0..count).map(|_| random.usize(..count)).collect::<Vec<_>>());
    let mut values: Vec<_> = (0..RESAMPLES).filter_map(resample).collect();
    values.sort_by(f64::total_cmp);
    [0.025, 0.975]
        .map(|share| values.get((share * values.len() as f64) as usize).copied().unwrap_or(0.0))
}

/// The 95% bootstrap interval of a measure, in percent.
pub fn interval(scores: &[ItemScore]) -> [f64; 2] {
    bootstrap(scores.len(), |items| percent(items.iter().map(|&at| &scores[at])))
}

/// One system's value of a measure minus another's, on the same items.
#[derive(Serialize)]
pub struct Difference {
    pub difference: f64,
    pub interval: [f64; 2],
    /// The two-sided p-value of a permutation test, which swaps the two systems' answers on each
    /// item with probability one half.
    pub p: f64,
}

pub fn compare(ours: &[ItemScore], theirs: &[ItemScore]) -> Option<Difference> {
    let difference = percent(ours)? - percent(theirs)?;
    let on = |scores: &[ItemScore], items: &[usize]| percent(items.iter().map(|&at| &scores[at]));
    let interval = bootstrap(ours.len(), |items| Some(on(ours, items)? - on(theirs, items)?));
    let mut random = fastrand::Rng::with_seed(2013);
    let is_as_large = |_: &usize| {
        let (mut first, mut second) = (ItemScore::ZERO, ItemScore::ZERO);
        for (&ours, &theirs) in ours.iter().zip(theirs) {
            let (to_first, to_second) = if random.bool() { (theirs, ours) } else { (ours, theirs) };
            first += to_first;
            second += to_second;
        }
        let [a, b] = [first, second].map(|sum| percent([&sum]).unwrap_or(0.0));
        (a - b).abs() >= difference.abs() - 1e-9
    };
    let as_large = (0..PERMUTATIONS).filter(is_as_large).count();
    Some(Difference { difference, interval, p: (as_large + 1) as f64 / (PERMUTATIONS + 1) as f64 })
}

/// How well probabilities predicted which guesses were right.
#[derive(Serialize)]
pub struct CalibrationScores {
    /// The expected calibration error: the mean gap between probability and accuracy, over ten bins
    /// of equal width.
    pub error: f64,
    pub brier: f64,
    /// The Brier score of always predicting the overall accuracy.
    pub constant_brier: f64,
}

pub fn calibration(predictions: &[(f32, bool)]) -> Option<CalibrationScores> {
    let count = Some(predictions.len() as f64).filter(|&count| count > 0.0)?;
    let (mut gaps, mut brier, mut right) = ([0.0; BINS], 0.0, 0.0);
    for &(probability, is_right) in predictions {
        let error = f64::from(probability) - f64::from(is_right);
        gaps[((probability * BINS as f32) as usize).min(BINS - 1)] += error / count;
        brier += error * error / count;
        right += f64::from(is_right) / count;
    }
    Some(CalibrationScores {
        error: gaps.iter().map(|gap| gap.abs()).sum(),
        brier,
        constant_brier: right * (1.0 - right),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn right_on(items: std::ops::Range<usize>) -> Vec<ItemScore> {
        (0..400).map(|item| ItemScore::hit(items.contains(&item))).collect()
    }

    #[test]
    fn the_interval_of_a_share_is_the_binomial_one() {
        let [low, high] = interval(&right_on(0..200));
        assert!((low - 45.1).abs() < 0.6 && (high - 54.9).abs() < 0.6, "{low} {high}");
    }

    /// With 8 items for one side and 2 for the other, the exact sign test gives 112 / 1024.
    #[test]
    fn the_paired_test_is_the_sign_test_for_right_and_wrong() {
        let found = compare(&right_on(0..208), &right_on(8..210)).unwrap();
        assert!((found.difference - 1.5).abs() < 1e-9 && (found.p - 112.0 / 1024.0).abs() < 0.01);
        assert_eq!(compare(&right_on(0..9), &right_on(0..9)).unwrap().p, 1.0);
    }

    #[test]
    fn calibration_of_a_worked_example() {
        let found =
            calibration(&[(0.75, true), (0.75, true), (0.25, true), (0.25, false)]).unwrap();
        assert_eq!([found.error, found.brier, found.constant_brier], [0.25, 0.1875, 0.1875]);
    }
}
