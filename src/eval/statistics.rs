//! How sure a figure is. Items are taken as independent, as the papers take them, and every draw is
//! seeded.

use serde::Serialize;

use super::metrics::{Tally, percent};

const RESAMPLES: usize = 1000;
const PERMUTATIONS: usize = 9999;
const BINS: usize = 10;

/// The middle 95% of `figure` over resamples of `count` items.
fn bootstrap(count: usize, figure: impl Fn(&[usize]) -> Option<f64>) -> [f64; 2] {
    let mut random = fastrand::Rng::with_seed(2007);
    let resample = |_| figure(&(0..count).map(|_| random.usize(..count)).collect::<Vec<_>>());
    let mut figures: Vec<_> = (0..RESAMPLES).filter_map(resample).collect();
    figures.sort_by(f64::total_cmp);
    [0.025, 0.975]
        .map(|share| figures.get((share * figures.len() as f64) as usize).copied().unwrap_or(0.0))
}

pub fn interval(tallies: &[Tally]) -> [f64; 2] {
    bootstrap(tallies.len(), |items| percent(items.iter().map(|&at| &tallies[at])))
}

/// One system's figure less another's, on the same items.
#[derive(Serialize)]
pub struct Difference {
    pub difference: f64,
    pub interval: [f64; 2],
    /// Two-sided, from swapping the two systems' answers on random halves of the items.
    pub p: f64,
}

pub fn compare(ours: &[Tally], theirs: &[Tally]) -> Option<Difference> {
    let difference = percent(ours)? - percent(theirs)?;
    let on = |tallies: &[Tally], items: &[usize]| percent(items.iter().map(|&at| &tallies[at]));
    let interval = bootstrap(ours.len(), |items| Some(on(ours, items)? - on(theirs, items)?));
    let mut random = fastrand::Rng::with_seed(2013);
    let is_as_large = |_: &usize| {
        let mut sums = [[0.0; 2]; 2];
        for (ours, theirs) in ours.iter().zip(theirs) {
            let side = usize::from(random.bool());
            for (side, tally) in [(side, ours), (1 - side, theirs)] {
                sums[side] = [sums[side][0] + tally[0], sums[side][1] + tally[1]];
            }
        }
        let [a, b] = sums.map(|sum| percent([&sum]).unwrap_or(0.0));
        (a - b).abs() >= difference.abs() - 1e-9
    };
    let as_large = (0..PERMUTATIONS).filter(is_as_large).count();
    Some(Difference { difference, interval, p: (as_large + 1) as f64 / (PERMUTATIONS + 1) as f64 })
}

/// How well probabilities foretold what was right.
#[derive(Serialize)]
pub struct Calibration {
    /// The mean gap between probability and share right, over ten bins of equal width.
    pub error: f64,
    pub brier: f64,
    /// The Brier score of always saying the share that was right.
    pub constant_brier: f64,
}

pub fn calibration(forecasts: &[(f32, bool)]) -> Option<Calibration> {
    let count = Some(forecasts.len() as f64).filter(|&count| count > 0.0)?;
    let (mut gaps, mut brier, mut right) = ([0.0; BINS], 0.0, 0.0);
    for &(probability, is_right) in forecasts {
        let miss = f64::from(probability) - f64::from(is_right);
        gaps[((probability * BINS as f32) as usize).min(BINS - 1)] += miss / count;
        brier += miss * miss / count;
        right += f64::from(is_right) / count;
    }
    Some(Calibration {
        error: gaps.iter().map(|gap| gap.abs()).sum(),
        brier,
        constant_brier: right * (1.0 - right),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn right_on(items: std::ops::Range<usize>) -> Vec<Tally> {
        (0..400).map(|item| [items.contains(&item).into(), 1.0]).collect()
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
