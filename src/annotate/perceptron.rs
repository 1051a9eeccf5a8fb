//! Averaged perceptrons over hashed features: the classifier behind the tagger and the parser.
//!
//! A [`PerceptronTrainer`] is updated during training, and ends as [`PerceptronWeights`], which
//! only score. Both take the [`HashedFeatures`] of one decision and give [`ClassScores`] for up to
//! 256 classes. Scoring costs about one cache miss for each feature.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The score of each class. A class is a byte, so indexing needs no bounds check.
pub type ClassScores = [i32; 256];

/// The features of one decision. The order of the `add` calls is part of a model's format.
#[derive(Default)]
pub struct HashedFeatures(Vec<u32>);

impl HashedFeatures {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds the conjunction of `values`, under a template numbered by its position.
    #[inline(always)]
    pub fn add<const N: usize>(&mut self, values: [u32; N]) {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let start = (self.0.len() as u64 + 1).wrapping_mul(ODD);
        let mix = |state: u64, value| (state.rotate_left(26) ^ u64::from(value)).wrapping_mul(ODD);
        self.0.push((values.into_iter().fold(start, mix) >> 32) as u32);
    }

    /// Feature dropout: removes a random tenth of the features, so that training does not lean on
    /// any single one.
    pub fn apply_dropout(&mut self, rng: &mut fastrand::Rng) {
        self.0.retain(|_| rng.u8(..) >= 26);
    }
}

/// The class with the highest score; the first among equals.
pub fn best(scores: &ClassScores, classes: impl Iterator<Item = u8>) -> Option<u8> {
    classes.min_by_key(|&class| -scores[usize::from(class)])
}

/// A perceptron in training.
#[derive(Default)]
pub struct PerceptronTrainer {
    /// For each feature, the weights of the classes that it has been updated for.
    rows: FxHashMap<u32, Vec<TrainingWeight>>,
    /// The number of decisions scored so far, over which the weights are averaged.
    decisions: i64,
}

struct TrainingWeight {
    class: u8,
    weight: i32,
    /// The sum of each change times the number of the decision that made it. The average weight
    /// follows from this sum.
    timed_changes: i64,
}

impl PerceptronTrainer {
    pub fn score(&mut self, features: &HashedFeatures) -> ClassScores {
        self.decisions += 1;
        let mut scores = [0; 256];
        for cell in features.0.iter().filter_map(|feature| self.rows.get(feature)).flatten() {
            scores[usize::from(cell.class)] += cell.weight;
        }
        scores
    }

    /// Moves the weights of `features` towards the `correct` class and away from the `wrong` one.
    pub fn update(&mut self, features: &HashedFeatures, correct: u8, wrong: u8) {
        if correct == wrong {
            return;
        }
        for &feature in &features.0 {
            let row = self.rows.entry(feature).or_default();
            for (class, change) in [(correct, 1), (wrong, -1)] {
                let at = row.iter().position(|cell| cell.class == class).unwrap_or(row.len());
                if at == row.len() {
                    row.push(TrainingWeight { class, weight: 0, timed_changes: 0 });
                }
                row[at].weight += change;
                row[at].timed_changes += i64::from(change) * self.decisions;
            }
        }
    }

    /// Averages the weights and rounds them to bytes, keeping the features with the largest norms.
    pub fn finish(self, max_features: usize) -> PerceptronWeights {
        const STEPS_PER_UNIT: f64 = 2.0;
        let rounded = |cell: &TrainingWeight| {
            let average =
                f64::from(cell.weight) - cell.timed_changes as f64 / self.decisions as f64;
            (cell.class, (average * STEPS_PER_UNIT).round() as i8)
        };
        let row = |cells: &[TrainingWeight]| {
            let mut row: Vec<_> =
                cells.iter().map(rounded).filter(|&(_, weight)| weight != 0).collect();
            row.sort_unstable();
            row
        };
        let mut rows: Vec<_> = self.rows.iter().map(|(&key, cells)| (key, row(cells))).collect();
        rows.retain(|(_, row)| !row.is_empty());
        rows.sort_by_cached_key(|(key, row)| {
            (-row.iter().map(|&(_, weight)| i32::from(weight).pow(2)).sum::<i32>(), *key)
        });
        rows.truncate(max_features);
        rows.sort_unstable();
        let mut packed = StoredWeights::default();
        let mut previous = 0;
        for (key, row) in rows {
            packed.key_gaps.push(key - std::mem::replace(&mut previous, key));
            packed.lengths.push(row.len() as u8);
            packed.classes.extend(row.iter().map(|&(class, _)| class));
            packed.weights.extend(row.iter().map(|&(_, weight)| weight));
        }
        packed.into()
    }
}

/// The weights as the model file has them: in columns, which compress well.
#[derive(Clone, Default, Serialize, Deserialize)]
struct StoredWeights {
    /// The differences between successive feature hashes, which are sorted.
    key_gaps: Vec<u32>,
    /// For each feature, how many of `classes` and `weights` belong to it.
    lengths: Vec<u8>,
    classes: Vec<u8>,
    weights: Vec<i8>,
}

/// The number of weights that fit in a slot beside their key, so that most features cost one cache
/// line. Scoring is bound by memory, so this beats dense rows, which would need no branches but a
/// second cache line.
const INLINE_WEIGHTS: usize = 5;

/// One feature in the hash table of [`PerceptronWeights`].
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct FeatureSlot {
    key: u32,
    /// One more than the index of this feature's dense row; 0 if its weights are in `cells`.
    dense: u16,
    /// Classes with their weights, up to the first weight of 0.
    cells: [(u8, i8); INLINE_WEIGHTS],
}

/// A trained perceptron, laid out for fast scoring.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "StoredWeights", into = "StoredWeights")]
pub struct PerceptronWeights {
    packed: StoredWeights,
    /// A hash table with linear probing, at most half full. Key 0 marks a free slot.
    slots: Vec<FeatureSlot>,
    /// Rows with a weight for every class, for the features that do not fit in a slot.
    dense: Vec<i8>,
    /// The length of a dense row: the number of classes, rounded up for SIMD.
    classes: usize,
}

impl From<StoredWeights> for PerceptronWeights {
    fn from(packed: StoredWeights) -> Self {
        let classes = packed.classes.iter().max().map_or(0, |&class| usize::from(class) + 1);
        let classes = classes.next_multiple_of(16).max(16);
        let mut slots =
            vec![FeatureSlot::default(); (packed.lengths.len() * 2 + 1).next_power_of_two()];
        let mut dense = Vec::new();
        let mut cells = packed.classes.iter().copied().zip(packed.weights.iter().copied());
        let mut key = 0;
        for (gap, &length) in packed.key_gaps.iter().zip(&packed.lengths) {
            key += gap;
            let mut slot = FeatureSlot { key, ..FeatureSlot::default() };
            let row = cells.by_ref().take(length.into());
            let start = dense.len();
            if usize::from(length) > INLINE_WEIGHTS
                && let Ok(number) = u16::try_from(start / classes + 1)
            {
                slot.dense = number;
                dense.resize(start + classes, 0);
                row.for_each(|(class, weight)| dense[start + usize::from(class)] = weight);
            } else {
                row.enumerate()
                    .filter(|(at, _)| *at < INLINE_WEIGHTS)
                    .for_each(|(at, cell)| slot.cells[at] = cell);
            }
            let at = find_slot(&slots, key);
            slots[at] = slot;
        }
        Self { packed, slots, dense, classes }
    }
}

impl From<PerceptronWeights> for StoredWeights {
    fn from(weights: PerceptronWeights) -> Self {
        weights.packed
    }
}

/// The slot at which probing for `key` starts. It goes by the top bits, so that loading the sorted
/// keys of a model fills the table from one end to the other.
#[inline(always)]
fn home_slot(slots: &[FeatureSlot], key: u32) -> usize {
    ((u64::from(key) * slots.len() as u64) >> 32) as usize
}

/// The slot that holds `key`, or the free one where it would go.
#[inline(always)]
fn find_slot(slots: &[FeatureSlot], key: u32) -> usize {
    let mask = slots.len() - 1;
    let mut at = home_slot(slots, key);
    while slots[at].key != key && slots[at].key != 0 {
        at = (at + 1) & mask;
    }
    at
}

impl PerceptronWeights {
    pub fn score(&self, features: &HashedFeatures) -> ClassScores {
        // Touching every home slot first lets the cache misses overlap.
        let touched = features
            .0
            .iter()
            .fold(0, |all, &key| all | self.slots[home_slot(&self.slots, key)].key);
        std::hint::black_box(touched);

        let mut scores = [0; 256];
        let mut dense_sums = [0i16; 256];
        for &key in &features.0 {
            let slot = &self.slots[find_slot(&self.slots, key)];
            if slot.dense > 0 {
                let row =
                    &self.dense[(usize::from(slot.dense) - 1) * self.classes..][..self.classes];
                dense_sums.iter_mut().zip(row).for_each(|(sum, &weight)| *sum += i16::from(weight));
            } else if slot.key != 0 {
                for &(class, weight) in slot.cells.iter().take_while(|&&(_, weight)| weight != 0) {
                    scores[usize::from(class)] += i32::from(weight);
                }
            }
        }
        let sums = scores.iter_mut().zip(&dense_sums[..self.classes]);
        sums.for_each(|(score, &sum)| *score += i32::from(sum));
        scores
    }
}
