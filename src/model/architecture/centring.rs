//! Rewrites a BERT model's biases so that the outputs of its norms have a mean of zero. The model
//! still computes the same function.
//!
//! A few of RoBERTa's hidden dimensions hold a large constant, sixty times the spread of the
//! others. Rounding a row to 8 bits would spend most of its range on those.

use super::checkpoint::{BiasChanges, ModelCheckpoint};
use crate::error::Result;
use crate::util::vector::{add_scaled, dot};

/// `means` has a row of `width` values for the output of each norm but the last, in order.
/// `prefix` starts the names of the encoder's tensors.
pub fn centring_changes(
    weights: &ModelCheckpoint,
    prefix: &str,
    means: &[f32],
    [width, ffn_width]: [usize; 2],
) -> Result<BiasChanges> {
    let mut changes = BiasChanges::default();
    let mut add = |layer: &str, factor: f32, values: &[f32]| {
        let change = changes.entry(format!("{layer}.bias"));
        add_scaled(change.or_insert_with(|| vec![0.0; values.len()]), factor, values);
    };
    let mut norm = format!("{prefix}embeddings.LayerNorm");
    for (at, mean) in means.chunks(width).enumerate() {
        let layer = format!("{prefix}encoder.layer.{}", at / 2);
        let (readers, outputs, sublayer): (&[&str], _, _) = match at % 2 {
            0 => (
                &["attention.self.query", "attention.self.key", "attention.self.value"],
                width,
                "attention.output",
            ),
            _ => (&["intermediate.dense"], ffn_width, "output"),
        };
        add(&norm, -1.0, mean);
        // The layers that read the norm's output make up for what it lost.
        for reader in readers {
            let rows = weights.read(&format!("{layer}.{reader}.weight"), &[outputs, width])?;
            let lost: Vec<_> = rows.chunks(width).map(|row| dot(row, mean)).collect();
            add(&format!("{layer}.{reader}"), 1.0, &lost);
        }
        // The output is also the residual, to which the sublayer adds the mean again.
        add(&format!("{layer}.{sublayer}.dense"), 1.0, mean);
        norm = format!("{layer}.{sublayer}.LayerNorm");
    }
    Ok(changes)
}
