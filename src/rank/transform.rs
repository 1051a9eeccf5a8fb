//! Expands each feature into the inputs of the MaxEnt ranker: one input for each [`Transform`],
//! such as the value's rank within its pool. Settings and ranker files call these inputs the
//! feature's `copies`. They are computed when a pool is ranked, and never stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::features::FeatureVector;

use crate::util::vector::vectorised;

/// Turns a feature into an input of the ranker. The input is 0 where the feature is null.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transform {
    /// 1 if there is a value.
    Present,
    /// The value, over its typical size in training.
    Raw,
    /// The value's `asinh`, standardised and held within four deviations. Counts and ratios have
    /// long tails, and a corpus unlike those of training must not let one feature outvote the rest.
    Compressed,
    /// The value's place between the least and the greatest in the pool, from 0 to 1.
    Scaled,
    /// One over the value's rank in the pool.
    Rank,
}

/// Statistics of one feature's values in the training data, with which its values are normalised.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FeatureScale {
    /// The mean of the compressed values.
    mean: f32,
    /// The standard deviation of the compressed values.
    deviation: f32,
    /// The root mean square of the raw values.
    #[serde(rename = "size")]
    rms: f32,
}

impl FeatureScale {
    pub fn of(values: &[f32]) -> Self {
        let mean_of = |term: &dyn Fn(f32) -> f64| {
            values.iter().map(|&value| term(value)).sum::<f64>() / values.len().max(1) as f64
        };
        let root = |square: f64| if square > 1e-12 { square.sqrt() as f32 } else { 1.0 };
        let mean = mean_of(&|value| compress(value).into());
        let deviation = root(mean_of(&|value| (f64::from(compress(value)) - mean).powi(2)));
        Self { mean: mean as f32, deviation, rms: root(mean_of(&|value| f64::from(value).powi(2))) }
    }
}

/// Computes `asinh` by its closed form, which is quicker.
fn compress(value: f32) -> f32 {
    if value == 0.0 {
        0.0
    } else {
        (value.abs() + (value * value + 1.0).sqrt()).ln().copysign(value)
    }
}

/// Returns a function that maps the range of `values` onto 0 to 1.
pub fn min_max_scaler(values: impl Iterator<Item = f32>) -> impl Fn(f32) -> f32 {
    let (min, max) =
        values.fold((f32::MAX, f32::MIN), |(min, max), value| (value.min(min), value.max(max)));
    move |value| if max > min { (value - min) / (max - min) } else { 0.0 }
}

/// Returns the inputs of a pool as a row-major matrix. Each candidate has a row, with the `copies`
/// of the first feature, then those of the next.
pub fn transform_features(
    rows: &[FeatureVector],
    scales: &[FeatureScale],
    copies: &[Transform],
) -> Vec<f32> {
    let width = scales.len() * copies.len();
    let mut inputs = vec![0.0; rows.len() * width];
    let (mut starts, mut values, mut transformed) = (Vec::new(), Vec::new(), Vec::new());
    for (feature, scale) in scales.iter().enumerate() {
        starts.clear();
        values.clear();
        for (at, value) in rows.iter().enumerate().filter_map(|(at, row)| Some((at, row[feature]?)))
        {
            starts.push(at * width + feature * copies.len());
            values.push(value);
        }
        let scaled = min_max_scaler(values.iter().copied());
        for (offset, copy) in copies.iter().enumerate() {
            transformed.clear();
            let each = values.iter().copied();
            match copy {
                Transform::Present => transformed.resize(values.len(), 1.0),
                Transform::Raw => transformed.extend(each.map(|value| value / scale.rms)),
                Transform::Compressed => {
                    transformed.extend(each.map(compress));
                    transformed.iter_mut().for_each(|value| {
                        *value = ((*value - scale.mean) / scale.deviation).clamp(-4.0, 4.0)
                    });
                }
                Transform::Scaled => transformed.extend(each.map(&scaled)),
                Transform::Rank => vectorised(
                    #[inline(always)]
                    || reciprocal_ranks(&values, &mut transformed),
                ),
            }
            starts
                .iter()
                .zip(&transformed)
                .for_each(|(start, &value)| inputs[start + offset] = value);
        }
    }
    inputs
}

/// Appends the reciprocal rank of each value to `ranks`. Equal values all take the last of their
/// ranks, so a tie at zero earns little. The cost is quadratic in the size of the pool, with eight
/// values compared at a time.
#[inline(always)]
fn reciprocal_ranks(values: &[f32], ranks: &mut Vec<f32>) {
    for group in values.chunks(8) {
        let (mut lanes, mut counts) = ([0.0; 8], [0; 8]);
        lanes[..group.len()].copy_from_slice(group);
        for &other in values {
            for lane in 0..8 {
                counts[lane] += i32::from(other >= lanes[lane]);
            }
        }
        ranks.extend(counts[..group.len()].iter().map(|&count| (count.max(1) as f32).recip()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_are_relative_to_the_pool() {
        let rows = [Some(0.0), None, Some(4.0), Some(0.0), Some(1.0)].map(|value| vec![value]);
        let copy = |copy| transform_features(&rows, &[FeatureScale::of(&[2.0, -2.0])], &[copy]);
        assert_eq!(copy(Transform::Present), [1.0, 0.0, 1.0, 1.0, 1.0]);
        assert_eq!(copy(Transform::Raw), [0.0, 0.0, 2.0, 0.0, 0.5]);
        assert!((copy(Transform::Compressed)[2] - 4f32.asinh() / 2f32.asinh()).abs() < 1e-6);
        assert_eq!(copy(Transform::Scaled), [0.0, 0.0, 1.0, 0.0, 0.25]);
        assert_eq!(copy(Transform::Rank), [0.25, 0.0, 1.0, 0.25, 0.5]);
    }
}
