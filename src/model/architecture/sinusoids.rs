//! The fixed position embeddings of Vaswani et al. (2017), which Marian, FSMT, Pegasus and XLNet
//! use in place of learned ones.

const LONGEST_WAVE: f64 = 10_000.0;

/// A row of `width` values for each of `positions`: first the sines, then the cosines. The
/// frequency of the first is 1, and falls by a factor of 10,000 over `steps` columns.
pub fn sinusoids(positions: impl Iterator<Item = isize>, width: usize, steps: f64) -> Vec<f32> {
    let sines = width.div_ceil(2);
    let frequency = |column: usize| LONGEST_WAVE.powf(-(column as f64) / steps);
    let frequencies: Vec<_> = (0..sines).map(frequency).collect();
    let mut table = Vec::new();
    for position in positions {
        let angles = frequencies.iter().map(|frequency| position as f64 * frequency);
        let row = angles.clone().map(f64::sin).chain(angles.map(f64::cos));
        table.extend(row.take(width).map(|value| value as f32));
    }
    table
}
