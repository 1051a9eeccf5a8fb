//! The columns that an outside ranker sees. `lexsub export` writes them as training data, and a
//! LightGBM model is scored on the same columns.

use super::transform::min_max_scaler;
use crate::features::FeatureVector;
use crate::text::Pos;

/// Names the columns: the part of speech, each feature, and then each feature min-max scaled within
/// its pool.
pub fn column_names(features: &[String]) -> Vec<String> {
    let scaled = features.iter().map(|name| format!("{name}_scaled"));
    ["pos_code".into()].into_iter().chain(features.iter().cloned()).chain(scaled).collect()
}

/// Returns each candidate's values in the order of [`column_names`]. A null stays null.
pub fn columns(pos: Pos, rows: &[FeatureVector]) -> Vec<FeatureVector> {
    let scalers = (0..rows.first().map_or(0, Vec::len))
        .map(|feature| min_max_scaler(rows.iter().filter_map(move |row| row[feature])));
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
    fn a_row_has_the_part_of_speech_the_value_and_its_scaled_copy() {
        let rows = [Some(0.0), None, Some(4.0), Some(0.0), Some(1.0)].map(|value| vec![value]);
        let columns = columns(Pos::Verb, &rows);
        assert_eq!(columns[1], [Some(1.0), None, None]);
        assert_eq!(columns[4], [Some(1.0), Some(1.0), Some(0.25)]);
    }
}
