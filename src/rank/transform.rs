//! The copies of each feature that a ranker weighs. They are derived, never stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::features::FeatureVector;
use crate::text::Pos;
use crate::util::vector::vectorised;

/// A way to read a feature. Each is 0 where the feature is null.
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

/// What a feature's values were like in training.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Scale {
    /// The mean and the standard deviation after compression.
    mean: f32,
    deviation: f32,
    /// The root mean square as they are.
    size: f32,
}

impl Scale {
    pub fn of(values: &[f32]) -> Self {
        let mean_of = |term: &dyn Fn(f32) -> f64| {
            values.iter().map(|&value| term(value)).sum::<f64>() / values.len().max(1) as f64
        };
        let root = |square: f64| if square > 1e-12 { square.sqrt() as f32 } else { 1.0 };
        let mean = mean_of(&|value| compress(value).into());
        let deviation = root(mean_of(&|value| (f64::from(compress(value)) - mean).powi(2)));
        Self {
            mean: mean as f32,
            deviation,
            size: root(mean_of(&|value| f64::from(value).powi(2))),
        }
    }
}

/// `asinh`, in the form that is quickest.
fn compress(value: f32) -> f32 {
    if value == 0.0 {
        0.0
    } else {
        (value.abs() + (value * value + 1.0).sqrt()).ln().copysign(value)
    }
}

/// Gives a value its place between the least and the greatest of `values`.
fn scaler(values: impl Iterator<Item = f32>) -> impl Fn(f32) -> f32 {
    let (least, most) = values
        .fold((f32::MAX, f32::MIN), |(least, most), value| (value.min(least), value.max(most)));
    move |value| if most > least { (value - least) / (most - least) } else { 0.0 }
}

/// For each candidate, a row with the `copies` of the first feature, then of the next.
pub fn derive(rows: &[FeatureVector], scales: &[Scale], copies: &[Transform]) -> Vec<f32> {
    let width = scales.len() * copies.len();
    let mut derived = vec![0.0; rows.len() * width];
    let (mut places, mut values, mut made) = (Vec::new(), Vec::new(), Vec::new());
    for (feature, scale) in scales.iter().enumerate() {
        places.clear();
        values.clear();
        for (at, value) in rows.iter().enumerate().filter_map(|(at, row)| Some((at, row[feature]?)))
        {
            places.push(at * width + feature * copies.len());
            values.push(value);
        }
        let scaled = scaler(values.iter().copied());
        for (offset, copy) in copies.iter().enumerate() {
            made.clear();
            let each = values.iter().copied();
            match copy {
                Transform::Present => made.resize(values.len(), 1.0),
                Transform::Raw => made.extend(each.map(|value| value / scale.size)),
                Transform::Compressed => {
                    made.extend(each.map(compress));
                    made.iter_mut().for_each(|value| {
                        *value = ((*value - scale.mean) / scale.deviation).clamp(-4.0, 4.0)
                    });
                }
                Transform::Scaled => made.extend(each.map(&scaled)),
                Transform::Rank => vectorised(
                    #[inline(always)]
                    || reciprocal_ranks(&values, &mut made),
                ),
            }
            places.iter().zip(&made).for_each(|(place, &value)| derived[place + offset] = value);
        }
    }
    derived
}

/// Equal values all take the last of their ranks, so a tie at zero earns little.
#[inline(always)]
fn reciprocal_ranks(values: &[f32], ranks: &mut Vec<f32>) {
    for group in values.chunks(8) {
        let (mut own, mut counts) = ([0.0; 8], [0; 8]);
        own[..group.len()].copy_from_slice(group);
        for &other in values {
            for lane in 0..8 {
                counts[lane] += i32::from(other >= own[lane]);
            }
        }
        ranks.extend(counts[..group.len()].iter().map(|&count| (count.max(1) as f32).recip()));
    }
}

/// The columns that other rankers get: the part of speech, each feature, and its scaled copy.
pub fn column_names(features: &[String]) -> Vec<String> {
    let scaled = features.iter().map(|name| format!("{name}_scaled"));
    ["pos_code".into()].into_iter().chain(features.iter().cloned()).chain(scaled).collect()
}

/// In the order of [`column_names`]. A null stays null.
pub fn columns(pos: Pos, rows: &[FeatureVector]) -> Vec<FeatureVector> {
    let scalers = (0..rows.first().map_or(0, Vec::len))
        .map(|feature| scaler(rows.iter().filter_map(move |row| row[feature])));
    let scalers: Vec<_> = scalers.collect();
    let widen = |row: &FeatureVector| {
        let scaled = row.iter().zip(&scalers).map(|(value, scaler)| value.map(scaler));
        [Some(f32::from(pos as u8))].into_iter().chain(row.iter().copied()).chain(scaled).collect()
    };
    rows.iter().map(widen).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_are_relative_to_the_pool() {
        let rows = [Some(0.0), None, Some(4.0), Some(0.0), Some(1.0)].map(|value| vec![value]);
        let copy = |copy| derive(&rows, &[Scale::of(&[2.0, -2.0])], &[copy]);
        assert_eq!(copy(Transform::Present), [1.0, 0.0, 1.0, 1.0, 1.0]);
        assert_eq!(copy(Transform::Raw), [0.0, 0.0, 2.0, 0.0, 0.5]);
        assert!((copy(Transform::Compressed)[2] - 4f32.asinh() / 2f32.asinh()).abs() < 1e-6);
        assert_eq!(copy(Transform::Scaled), [0.0, 0.0, 1.0, 0.0, 0.25]);
        assert_eq!(copy(Transform::Rank), [0.25, 0.0, 1.0, 0.25, 0.5]);
        let columns = columns(Pos::Verb, &rows);
        assert_eq!(columns[1], [Some(1.0), None, None]);
        assert_eq!(columns[4], [Some(1.0), Some(1.0), Some(0.25)]);
    }
}
