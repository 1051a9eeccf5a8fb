//! The copies of each feature that the ranker weighs. They are derived, never stored.

use crate::features::Row;

/// Whether there is a value; the value, standardised; its place between the pool's least and
/// greatest; and one over its rank in the pool. All four are 0 where there is no value.
pub const COPIES: usize = 4;

/// Counts and ratios have long tails, which this pulls in without moving small values.
pub fn compress(value: f32) -> f32 {
    value.asinh()
}

/// A row of `COPIES` values per feature for each candidate. `scales` holds each feature's mean and
/// standard deviation after [`compress`].
pub fn derive(rows: &[Row], scales: &[[f32; 2]]) -> Vec<f32> {
    let width = scales.len() * COPIES;
    let mut derived = vec![0.0; rows.len() * width];
    let mut present = Vec::new();
    for (feature, [mean, deviation]) in scales.iter().enumerate() {
        present.clear();
        present.extend(rows.iter().filter_map(|row| row[feature]));
        let (least, most) = present.iter().fold((f32::MAX, f32::MIN), |(least, most), &value| {
            (value.min(least), value.max(most))
        });
        for (row, copies) in rows.iter().zip(derived.chunks_exact_mut(width)) {
            let Some(value) = row[feature] else { continue };
            // Equal values all take the last of their ranks, so a tie at zero earns little.
            let rank = present.iter().filter(|&&other| other >= value).count();
            copies[feature * COPIES..][..COPIES].copy_from_slice(&[
                1.0,
                // A corpus unlike those of training must not let one feature outvote the rest.
                ((compress(value) - mean) / deviation).clamp(-4.0, 4.0),
                if most > least { (value - least) / (most - least) } else { 0.0 },
                (rank as f32).recip(),
            ]);
        }
    }
    derived
}

#[cfg(test)]
mod tests {
    #[test]
    fn copies_are_relative_to_the_pool() {
        let rows = [Some(0.0), None, Some(4.0), Some(0.0), Some(1.0)].map(|value| vec![value]);
        let derived = super::derive(&rows, &[[0.0, 1.0]]);
        let copy = |at: usize| derived.iter().skip(at).step_by(4).copied().collect::<Vec<_>>();
        assert_eq!(copy(0), [1.0, 0.0, 1.0, 1.0, 1.0]);
        assert_eq!(copy(2), [0.0, 0.0, 1.0, 0.0, 0.25]);
        assert_eq!(copy(3), [0.25, 0.0, 1.0, 0.25, 0.5]);
    }
}
