//! Averaged perceptrons over hashed features, for the tagger and the parser.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A class is a byte, so every class indexes this array without a bounds check.
pub type Scores = [i32; 256];

/// The features of one decision. The order of the `add` calls is part of a model's format.
#[derive(Default)]
pub struct Features(Vec<u32>);

impl Features {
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

    /// Hides a tenth of the features, so that training does not lean on any single one.
    pub fn drop_some(&mut self, rng: &mut fastrand::Rng) {
        self.0.retain(|_| rng.u8(..) >= 26);
    }
}

/// The class with the highest score; the first among equals.
pub fn best(scores: &Scores, classes: impl Iterator<Item = u8>) -> Option<u8> {
    classes.min_by_key(|&class| -scores[usize::from(class)])
}

#[derive(Default)]
pub struct Learner {
    rows: FxHashMap<u32, Vec<Cell>>,
    decisions: i64,
}

struct Cell {
    class: u8,
    weight: i32,
    /// Each change times the moment it was made, from which the average follows.
    timed_changes: i64,
}

impl Learner {
    pub fn score(&mut self, features: &Features) -> Scores {
        self.decisions += 1;
        let mut scores = [0; 256];
        for cell in features.0.iter().filter_map(|feature| self.rows.get(feature)).flatten() {
            scores[usize::from(cell.class)] += cell.weight;
        }
        scores
    }

    pub fn update(&mut self, features: &Features, right: u8, wrong: u8) {
        if right == wrong {
            return;
        }
        for &feature in &features.0 {
            let row = self.rows.entry(feature).or_default();
            for (class, change) in [(right, 1), (wrong, -1)] {
                let at = row.iter().position(|cell| cell.class == class).unwrap_or(row.len());
                if at == row.len() {
                    row.push(Cell { class, weight: 0, timed_changes: 0 });
                }
                row[at].weight += change;
                row[at].timed_changes += i64::from(change) * self.decisions;
            }
        }
    }

    /// The averaged weights of the `most` strongest features, rounded to bytes.
    pub fn finish(self, most: usize) -> Weights {
        const STEPS_PER_UNIT: f64 = 2.0;
        let rounded = |cell: &Cell| {
            let average =
                f64::from(cell.weight) - cell.timed_changes as f64 / self.decisions as f64;
            (cell.class, (average * STEPS_PER_UNIT).round() as i8)
        };
        let row = |cells: &[Cell]| {
            let mut row: Vec<_> = cells.iter().map(rounded).filter(|cell| cell.1 != 0).collect();
            row.sort_unstable();
            row
        };
        let mut rows: Vec<_> = self.rows.iter().map(|(&key, cells)| (key, row(cells))).collect();
        rows.retain(|(_, row)| !row.is_empty());
        rows.sort_by_cached_key(|(key, row)| {
            (-row.iter().map(|cell| i32::from(cell.1).pow(2)).sum::<i32>(), *key)
        });
        rows.truncate(most);
        rows.sort_unstable();
        let mut stored = Stored::default();
        let mut previous = 0;
        for (key, row) in rows {
            stored.key_gaps.push(key - std::mem::replace(&mut previous, key));
            stored.lengths.push(row.len() as u8);
            stored.classes.extend(row.iter().map(|cell| cell.0));
            stored.weights.extend(row.iter().map(|cell| cell.1));
        }
        stored.into()
    }
}

/// Weights in columns, which compress well.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Stored {
    key_gaps: Vec<u32>,
    lengths: Vec<u8>,
    classes: Vec<u8>,
    weights: Vec<i8>,
}

/// Cells that fit beside their key, so that most features cost one cache line. Scoring waits on
/// memory, so this beats dense rows, which would need no branches but a second line.
const INLINE: usize = 5;

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Slot {
    key: u32,
    /// One more than the index of this feature's dense row; 0 if its cells are inline.
    dense: u16,
    cells: [(u8, i8); INLINE],
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Weights {
    stored: Stored,
    /// Open addressing, at most half full. Key 0 marks a free slot, whose cells add nothing.
    slots: Vec<Slot>,
    dense: Vec<i8>,
    classes: usize,
}

impl From<Stored> for Weights {
    fn from(stored: Stored) -> Self {
        let classes = stored.classes.iter().max().map_or(0, |&class| usize::from(class) + 1);
        let classes = classes.next_multiple_of(16).max(16);
        let mut slots = vec![Slot::default(); (stored.lengths.len() * 2 + 1).next_power_of_two()];
        let mut dense = Vec::new();
        let mut cells = stored.classes.iter().copied().zip(stored.weights.iter().copied());
        let mut key = 0;
        for (gap, &length) in stored.key_gaps.iter().zip(&stored.lengths) {
            key += gap;
            let mut slot = Slot { key, ..Slot::default() };
            let row = cells.by_ref().take(length.into());
            let start = dense.len();
            if usize::from(length) > INLINE
                && let Ok(number) = u16::try_from(start / classes + 1)
            {
                slot.dense = number;
                dense.resize(start + classes, 0);
                row.for_each(|(class, weight)| dense[start + usize::from(class)] = weight);
            } else {
                row.enumerate()
                    .filter(|(at, _)| *at < INLINE)
                    .for_each(|(at, cell)| slot.cells[at] = cell);
            }
            let at = find(&slots, key);
            slots[at] = slot;
        }
        Self { stored, slots, dense, classes }
    }
}

impl From<Weights> for Stored {
    fn from(weights: Weights) -> Self {
        weights.stored
    }
}

/// By the top bits, so that the sorted keys of a stored model fill the table from one end to the other.
#[inline(always)]
fn home(slots: &[Slot], key: u32) -> usize {
    ((u64::from(key) * slots.len() as u64) >> 32) as usize
}

/// The slot that holds `key`, or the free one where it would go.
#[inline(always)]
fn find(slots: &[Slot], key: u32) -> usize {
    let mask = slots.len() - 1;
    let mut at = home(slots, key);
    while slots[at].key != key && slots[at].key != 0 {
        at = (at + 1) & mask;
    }
    at
}

impl Weights {
    pub fn score(&self, features: &Features) -> Scores {
        // Touching every home slot first lets the cache misses overlap.
        let touched =
            features.0.iter().fold(0, |all, &key| all | self.slots[home(&self.slots, key)].key);
        std::hint::black_box(touched);

        let mut scores = [0; 256];
        let mut dense_sums = [0i16; 256];
        for &key in &features.0 {
            let slot = &self.slots[find(&self.slots, key)];
            if slot.dense > 0 {
                let row =
                    &self.dense[(usize::from(slot.dense) - 1) * self.classes..][..self.classes];
                dense_sums.iter_mut().zip(row).for_each(|(sum, &weight)| *sum += i16::from(weight));
            } else if slot.key != 0 {
                for &(class, weight) in slot.cells.iter().take_while(|cell| cell.1 != 0) {
                    scores[usize::from(class)] += i32::from(weight);
                }
            }
        }
        let sums = scores.iter_mut().zip(&dense_sums[..self.classes]);
        sums.for_each(|(score, &sum)| *score += i32::from(sum));
        scores
    }
}
