//! The F scores at ten of the SWORDS benchmark (Lee et al., 2021), as its official scorer computes
//! them.

use indexmap::{IndexMap, IndexSet};

use super::score::ItemScore;
use crate::eval::dataset::{Item, Judgements};
use crate::lexicon::Lexicon;

const DEPTH: usize = 10;

/// Returns the lenient acceptable, lenient conceivable, strict acceptable and strict conceivable F
/// scores of `scored`, which has the best word first. A lenient score skips the guesses that nobody
/// judged.
pub fn f_scores(item: &Item, scored: &[(String, f64)], lexicon: &Lexicon) -> [ItemScore; 4] {
    let lemma = |word: &str| lexicon.morphy(word, item.pos).to_lowercase();
    let target = lemma(item.target());
    let mut labels: IndexMap<_, Judgements> = IndexMap::new();
    for (word, judgements) in &item.judged {
        let sums = labels.entry(lemma(word)).or_default();
        sums.right += judgements.right;
        sums.wrong += judgements.wrong;
    }
    labels.retain(|word, counts| *word != target && counts.right + counts.wrong > 0);
    let guesses: IndexSet<_> =
        scored.iter().map(|(word, _)| lemma(word)).filter(|word| *word != target).collect();
    let f_score = |is_lenient: bool, is_good: fn(&Judgements) -> bool| {
        let judged = guesses.iter().map(|word| labels.get(word));
        let top: Vec<_> =
            judged.filter(|labels| !is_lenient || labels.is_some()).take(DEPTH).collect();
        let hits = top.iter().filter(|labels| labels.is_some_and(is_good)).count();
        let gold = labels.values().filter(|labels| is_good(labels)).count().min(DEPTH);
        // F is the harmonic mean of precision (hits over guesses) and recall (hits over gold).
        ItemScore { numerator: 2.0 * hits as f64, denominator: (top.len() + gold) as f64 }
    };
    // A word is acceptable if most judges found it right, and conceivable if a tenth did.
    let acceptable = |labels: &Judgements| labels.right > labels.wrong;
    let conceivable = |labels: &Judgements| 9 * labels.right >= labels.wrong;
    [
        f_score(true, acceptable),
        f_score(true, conceivable),
        f_score(false, acceptable),
        f_score(false, conceivable),
    ]
}
