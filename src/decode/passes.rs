//! Batching helpers for the scorers: they flatten slots and their words into one list, and split a
//! list into forward passes of bounded size.

use super::slot::Slot;
use crate::error::Result;
use crate::model::Sequence;

/// Calls `run` on consecutive groups of `items`, each of about `pass_rows` tokens, and
/// concatenates the results. `sequence` returns an item's tokens.
pub fn in_passes<I, T>(
    mut items: &[I],
    pass_rows: usize,
    sequence: impl Fn(&I) -> &Sequence,
    mut run: impl FnMut(&[I], &[&Sequence]) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let mut results = Vec::new();
    while !items.is_empty() {
        let (mut rows, mut sequences) = (0, Vec::new());
        for item in items {
            rows += sequence(item).tokens.len();
            sequences.push(sequence(item));
            if rows >= pass_rows {
                break;
            }
        }
        let pass;
        (pass, items) = items.split_at(sequences.len());
        results.extend(run(pass, &sequences)?);
    }
    Ok(results)
}

/// Pairs each slot with each of its words, in one flat list.
pub fn pairs<'a>(slots: &[Slot<'a>], words: &[Vec<&'a str>]) -> Vec<(Slot<'a>, &'a str)> {
    let of_slot = slots.iter().zip(words);
    of_slot.flat_map(|(&slot, words)| words.iter().map(move |&word| (slot, word))).collect()
}

/// Regroups by slot a list that has one result for each of the [`pairs`].
pub fn by_slot<T>(results: Vec<T>, words: &[Vec<&str>]) -> Vec<Vec<T>> {
    let mut results = results.into_iter();
    words.iter().map(|words| results.by_ref().take(words.len()).collect()).collect()
}
