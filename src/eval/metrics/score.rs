//! What one item contributes to a measure. Every measure is a ratio of two sums over the items, so
//! one bootstrap and one paired test serve them all.

use std::ops::AddAssign;

/// What an item adds to a measure's numerator and to its denominator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ItemScore {
    pub numerator: f64,
    pub denominator: f64,
}

impl ItemScore {
    /// The score of an item that does not count towards the measure.
    pub const ZERO: Self = Self { numerator: 0.0, denominator: 0.0 };

    /// The score of an item under a measure that is a mean over the items.
    pub fn new(value: f64) -> Self {
        Self { numerator: value, denominator: 1.0 }
    }

    /// The score of an item under a measure that is the share of hits.
    pub fn hit(is_hit: bool) -> Self {
        Self::new(is_hit.into())
    }
}

impl AddAssign for ItemScore {
    fn add_assign(&mut self, other: Self) {
        self.numerator += other.numerator;
        self.denominator += other.denominator;
    }
}

/// The measure over these items, in percent, or `None` if none of them counts.
pub fn percent<'a>(scores: impl IntoIterator<Item = &'a ItemScore>) -> Option<f64> {
    let mut sum = ItemScore::ZERO;
    scores.into_iter().for_each(|&score| sum += score);
    (sum.denominator > 0.0).then(|| 100.0 * sum.numerator / sum.denominator)
}
