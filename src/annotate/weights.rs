//! A trained perceptron, laid out for scoring.
//!
//! Whether a feature is known cannot be predicted, so the lookup avoids branching on it: it finds a
//! dense row, which for an unknown feature is all zeros. The cache misses then overlap.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::perceptron::{Features, Scores};
use super::table::Table;

/// Sparse rows in columns, which compress well.
#[derive(Default, Serialize, Deserialize)]
pub struct Stored {
    pub key_gaps: Vec<u32>,
    pub lengths: Vec<u8>,
    pub classes: Vec<u8>,
    pub weights: Vec<i8>,
}

const WAYS: usize = 8;

/// One cache line of the hash table. Row 0 marks a free place.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Bucket {
    keys: [u32; WAYS],
    rows: [u32; WAYS],
}

/// Classes are summed `LANES` at a time.
#[derive(Deserialize)]
#[serde(from = "Stored")]
pub struct Weights<const LANES: usize> {
    stored: Stored,
    buckets: Table<Bucket>,
    rows: Table<i8>,
    /// How many groups of lanes make a row.
    groups: usize,
}

impl<const LANES: usize> From<Stored> for Weights<LANES> {
    fn from(stored: Stored) -> Self {
        let groups = usize::from(stored.classes.iter().copied().max().unwrap_or(0)) / LANES + 1;
        let features = stored.lengths.len();
        let mut buckets = Table::<Bucket>::zeroed(features / 3 + 1);
        let mut rows = Table::zeroed((features + 1) * groups * LANES);
        let mut cells = stored.classes.iter().zip(&stored.weights);
        let mut key = 0;
        for (row, (gap, &length)) in (1..).zip(stored.key_gaps.iter().zip(&stored.lengths)) {
            key += gap;
            for (&class, &weight) in cells.by_ref().take(length.into()) {
                rows[row as usize * groups * LANES + usize::from(class)] = weight;
            }
            let mut at = home(key, buckets.len());
            while buckets[at].rows[WAYS - 1] != 0 {
                at = (at + 1) % buckets.len();
            }
            let way = buckets[at].rows.iter().filter(|&&row| row != 0).count();
            (buckets[at].keys[way], buckets[at].rows[way]) = (key, row);
        }
        Self { stored, buckets, rows, groups }
    }
}

impl<const LANES: usize> Serialize for Weights<LANES> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored.serialize(serializer)
    }
}

#[inline(always)]
fn home(key: u32, buckets: usize) -> usize {
    ((u64::from(key) * buckets as u64) >> 32) as usize
}

impl<const LANES: usize> Weights<LANES> {
    #[inline(always)]
    fn row_of(&self, key: u32) -> u32 {
        let mut at = home(key, self.buckets.len());
        loop {
            let Bucket { keys, rows } = &self.buckets[at];
            let row = (0..WAYS).fold(0, |found, way| {
                found | rows[way] & u32::from(keys[way] == key).wrapping_neg()
            });
            // Few buckets are full, so this nearly always holds.
            if rows[WAYS - 1] == 0 || row != 0 {
                return row;
            }
            at = (at + 1) % self.buckets.len();
        }
    }

    /// Takes at most 128 features, whose bytes cannot overflow the sums.
    pub fn score(&self, features: &Features) -> Scores {
        let table = self.rows.as_chunks::<LANES>().0;
        // These loads are only there to start all the misses at once.
        let homes =
            features.keys().iter().map(|&key| self.buckets[home(key, self.buckets.len())].keys[0]);
        std::hint::black_box(homes.fold(0, |all, key| all | key));
        let mut rows = [0; 128];
        let rows = &mut rows[..features.keys().len()];
        rows.iter_mut().zip(features.keys()).for_each(|(row, &key)| *row = self.row_of(key));
        std::hint::black_box(
            rows.iter().fold(0, |all, &row| all | table[row as usize * self.groups][0]),
        );
        let mut scores = [0; 256];
        for (group, scores) in
            scores.as_chunks_mut::<LANES>().0.iter_mut().take(self.groups).enumerate()
        {
            let mut sums = [0i16; LANES];
            for &row in &*rows {
                let weights = table[row as usize * self.groups + group];
                sums = std::array::from_fn(|lane| sums[lane] + i16::from(weights[lane]));
            }
            *scores = sums.map(i32::from);
        }
        scores
    }
}
