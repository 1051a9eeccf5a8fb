//! What models say about a word in its sentence: a file for each kind of question.
//!
//! Every answer depends on its own slot and word alone, never on the batch, so it can be remembered
//! and reused by any method that asks the same of the same model.

mod bartscore;
mod batch;
mod bleurt;
mod consultation;
mod forest;
mod masked;
mod paraphraser;
mod similarity;
mod slot;
mod spelling;
mod window;

use std::ops::Deref;

pub use bartscore::{BartScore, BartScoreSettings};
pub use batch::{Proposal, Score};
pub use bleurt::{Bleurt, BleurtSettings};
pub use consultation::{Consultation, Models};
pub use masked::{Masked, MaskedSettings, Reading};
pub use paraphraser::{DecodeSettings, Paraphraser};
pub use similarity::{Similarity, SimilaritySettings};
pub use slot::Slot;

use crate::error::Result;
use crate::model::Sequence;
use crate::store::{Key, Memo};

/// Rows in one pass: enough for efficient products, few enough to bound the memory.
const PASS_ROWS: usize = 2048;

/// A model, and where its answers are remembered.
pub struct Loaded<M> {
    pub model: M,
    /// Covers the weights, the device and the precision.
    pub key: Key,
    pub memo: Memo,
}

impl<M> Deref for Loaded<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.model
    }
}

/// Hands `run` the items in order, as many at a time as fill one pass of an encoder.
fn in_passes<I, T>(
    mut items: &[I],
    sequence: impl Fn(&I) -> &Sequence,
    mut run: impl FnMut(&[I], &[&Sequence]) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let mut results = Vec::new();
    while !items.is_empty() {
        let (mut rows, mut sequences) = (0, Vec::new());
        for item in items {
            rows += sequence(item).tokens.len();
            sequences.push(sequence(item));
            if rows >= PASS_ROWS {
                break;
            }
        }
        let pass;
        (pass, items) = items.split_at(sequences.len());
        results.extend(run(pass, &sequences)?);
    }
    Ok(results)
}

/// Each slot with each of its words, as one list.
fn pairs<'a>(slots: &[Slot<'a>], words: &[Vec<&'a str>]) -> Vec<(Slot<'a>, &'a str)> {
    let of_slot = slots.iter().zip(words);
    of_slot.flat_map(|(&slot, words)| words.iter().map(move |&word| (slot, word))).collect()
}

/// Undoes [`pairs`] for a list of answers.
fn by_slot<T>(answers: Vec<T>, words: &[Vec<&str>]) -> Vec<Vec<T>> {
    let mut answers = answers.into_iter();
    words.iter().map(|words| answers.by_ref().take(words.len()).collect()).collect()
}
