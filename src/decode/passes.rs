//! Helpers that flatten a batch of slots and their words, and cut it into forward passes.

use super::slot::Slot;
use crate::error::Result;
use crate::model::Sequence;

/// Rows in one pass: enough for efficient products, few enough to bound the memory.
pub const PASS_ROWS: usize = 2048;

/// Hands `run` the items in order, as many at a time as fill one pass of an encoder.
pub fn in_passes<I, T>(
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
pub fn pairs<'a>(slots: &[Slot<'a>], words: &[Vec<&'a str>]) -> Vec<(Slot<'a>, &'a str)> {
    let of_slot = slots.iter().zip(words);
    of_slot.flat_map(|(&slot, words)| words.iter().map(move |&word| (slot, word))).collect()
}

/// Undoes [`pairs`] for a list of answers.
pub fn by_slot<T>(answers: Vec<T>, words: &[Vec<&str>]) -> Vec<Vec<T>> {
    let mut answers = answers.into_iter();
    words.iter().map(|words| answers.by_ref().take(words.len()).collect()).collect()
}
