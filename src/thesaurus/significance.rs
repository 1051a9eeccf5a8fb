//! Association measures, which score how much more often a word and a context occur together than
//! chance would have it. The thesaurus keeps the contexts that score highest.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Measure", rename_all = "kebab-case")]
pub enum SignificanceMeasure {
    /// Dunning's G², with natural logarithms.
    LogLikelihood,
    /// Lexicographer's mutual information: the pair's count times its PMI in bits.
    Lmi,
}

impl SignificanceMeasure {
    /// Scores a pair from its contingency table: `n` pairs in all, `a` with the word, `b` with the
    /// context and `ab` with both. `None` unless the two meet more often than by chance.
    #[inline]
    pub fn score(self, n: u64, a: u64, b: u64, ab: u64) -> Option<f32> {
        // n · observed − row · column has the same size in all four cells, and is exact in
        // integers.
        let excess = (u128::from(n) * u128::from(ab)).checked_sub(u128::from(a) * u128::from(b))?;
        let excess = u64::try_from(excess).map_or_else(|_| excess as f64, |small| small as f64);
        let (n, a, b, ab) = (n as f64, a as f64, b as f64, ab as f64);
        let cell = |observed: f64, excess: f64, row: f64, column: f64| {
            if observed > 0.0 { observed * (excess / (row * column)).ln_1p() } else { 0.0 }
        };
        let together = cell(ab, excess, a, b);
        let score = match self {
            Self::Lmi => together / std::f64::consts::LN_2,
            Self::LogLikelihood => {
                let apart = cell(a - ab, -excess, a, n - b) + cell(b - ab, -excess, n - a, b);
                2.0 * (together + apart + cell(n - a - b + ab, excess, n - a, n - b))
            }
        };
        Some(score as f32).filter(|&score| score > 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worked_examples() {
        let score = |measure: SignificanceMeasure, ab| measure.score(1_000_000, 1000, 500, ab);
        assert!((score(SignificanceMeasure::LogLikelihood, 50).unwrap() - 369.088).abs() < 1e-3);
        assert!((score(SignificanceMeasure::Lmi, 50).unwrap() - 50.0 * 100f32.log2()).abs() < 1e-3);
        assert_eq!(SignificanceMeasure::LogLikelihood.score(1000, 100, 100, 10), None);
        assert_eq!(SignificanceMeasure::LogLikelihood.score(1000, 100, 100, 9), None);
    }
}
