//! Smooths a feature over the candidates of a pool that are similar to each other.
//!
//! Counts are sparse, and the candidates for one sense of the target resemble each other. If the
//! corpus has "clever boy", that is evidence for "brainy" too, and not for "shiny".

use super::pool_features::FeatureVector;
use super::row::{FeatureDefinition, ratio};
use crate::candidates::Pool;
use crate::lexicon::{SimilarWords, WordVector};
use crate::util::vector::{for_each_dot, vectorised};

/// Another candidate's weight is exp(cosine / COSINE_STEP).
const COSINE_STEP: f32 = 1.0 / 7.0;

pub fn smoothed_definition(feature: &str) -> FeatureDefinition {
    let description = format!(
        "The mean of {feature} over the other candidates, weighted by how like this one they are"
    );
    (format!("{feature}_alike"), description)
}

/// The pairwise similarities of a pool's words, by the embedded table of word vectors.
pub struct PoolSimilarity {
    pub vectors: Vec<Option<WordVector>>,
    /// For each candidate, the weight of each other candidate.
    weights: Vec<Vec<f32>>,
}

impl PoolSimilarity {
    pub fn new(table: &SimilarWords, pool: &Pool) -> Self {
        let vectors: Vec<_> = pool.iter().map(|candidate| table.vector(&candidate.lemma)).collect();
        let known: Vec<_> =
            vectors.iter().enumerate().filter_map(|(at, one)| Some((at, one.as_ref()?))).collect();
        let mut weights = vec![vec![0.0; pool.len()]; pool.len()];
        vectorised(
            #[inline(always)]
            || {
                for (earlier, &(at, own)) in known.iter().enumerate() {
                    for &(other, vector) in &known[..earlier] {
                        let weight = (own.cosine(vector) / COSINE_STEP).exp();
                        (weights[at][other], weights[other][at]) = (weight, weight);
                    }
                }
            },
        );
        Self { vectors, weights }
    }

    /// The log of the sum of a candidate's weights, which is high if the pool has many of its
    /// synonyms.
    pub fn crowding(&self, candidate: usize) -> Option<f32> {
        Some(self.weights[candidate].iter().sum::<f32>()).filter(|&sum| sum > 0.0).map(f32::ln)
    }

    /// Appends to each row the weighted mean of the other rows' values in `column`.
    pub fn append_smoothed(&self, rows: &mut [FeatureVector], column: usize) {
        if rows.iter().all(|row| row[column].is_none()) {
            return rows.iter_mut().for_each(|row| row.push(None));
        }
        let (values, present): (Vec<_>, Vec<_>) = rows
            .iter()
            .map(|row| (row[column].unwrap_or(0.0), f32::from(row[column].is_some())))
            .unzip();
        let mut sums = vec![[0.0; 2]; rows.len()];
        for_each_dot(&[values, present], &self.weights, |part, row, sum| sums[row][part] = sum);
        rows.iter_mut().zip(sums).for_each(|(row, [sum, weight])| row.push(ratio(sum, weight)));
    }
}

#[cfg(test)]
mod tests {
    use crate::features::groups::GroupId;
    use crate::features::testing::ngram_features;
    use crate::features::testing::words_of;

    #[test]
    fn an_unseen_candidate_gains_from_its_synonym() {
        let corpus = ["we saw movie", "carrot", "cinema", "potato"].map(words_of);
        let rows = ngram_features(
            GroupId::Ngrams,
            &corpus,
            &words_of("saw thing"),
            1,
            &["movie", "carrot", "cinema", "potato"],
        );
        assert_eq!(rows[2]["ng_left_surplus"], rows[3]["ng_left_surplus"]);
        assert!(
            rows[2]["ng_left_surplus_alike"].unwrap()
                > rows[3]["ng_left_surplus_alike"].unwrap() + 0.3
        );
    }
}
