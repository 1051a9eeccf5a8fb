//! Cuts a list of targets into the batches that the engine processes at once.

use crate::candidates::Target;
use crate::config::ModelUse;

/// Without a model, a batch only sets how many targets' n-gram lookups are sorted together.
const TARGETS_WITHOUT_MODEL: usize = 64;
/// The rows of cached keys and values that a target's tree of candidates is assumed to take.
const ROWS_PER_TARGET: usize = 200;
/// The same for a word of a sentence: about one and a half tokens in both the source and the
/// output.
const ROWS_PER_WORD: usize = 3;
/// The same for a target that shares its sentence's pass, besides that sentence's rows.
const ROWS_PER_SHARING_TARGET: usize = 1;
/// Such a batch has over a thousand targets, whose features already take 50 MB on the host.
const MOST_SHARED_ROWS: usize = 1 << 14;

/// `row_budget` is the rows that a batch of a method with a model may take.
pub fn batches<'s, 't>(
    mut targets: &'s [Target<'t>],
    model_use: ModelUse,
    row_budget: usize,
) -> impl Iterator<Item = &'s [Target<'t>]> {
    std::iter::from_fn(move || {
        let size = match model_use {
            ModelUse::None => TARGETS_WITHOUT_MODEL,
            ModelUse::PerSentence => {
                targets_within(targets, row_budget.min(MOST_SHARED_ROWS), ROWS_PER_SHARING_TARGET)
            }
            ModelUse::PerTarget => targets_within(targets, row_budget, ROWS_PER_TARGET),
        };
        targets.split_off(..size.min(targets.len())).filter(|batch| !batch.is_empty())
    })
}

/// How many of `targets` fit in `rows`. A sentence that is split between two batches is encoded
/// twice, so a sentence is split only if it alone exceeds the budget.
fn targets_within(targets: &[Target], mut rows: usize, rows_per_target: usize) -> usize {
    let (most, mut count) = ((rows / rows_per_target).max(1), 0);
    for own in targets.chunk_by(|a, b| std::ptr::eq(a.sentence, b.sentence)) {
        let cost = own.len() * rows_per_target + own[0].sentence.tokens.len() * ROWS_PER_WORD;
        match rows.checked_sub(cost) {
            Some(left) => (rows, count) = (left, count + own.len()),
            None if count == 0 => return own.len().min(most),
            None => break,
        }
    }
    count
}
