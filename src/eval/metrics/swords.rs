//! The F scores at ten of SWORDS (Lee et al., 2021).

use indexmap::{IndexMap, IndexSet};

use super::Tally;
use crate::eval::dataset::Item;
use crate::lexicon::Lexicon;

const DEPTH: usize = 10;

/// Lenient and then strict, each for acceptable and then conceivable words. `scored` is the best first.
pub fn f_scores(item: &Item, scored: &[(String, f64)], lexicon: &Lexicon) -> [Tally; 4] {
    let lemma = |word: &str| lexicon.morphy(word, item.pos).to_lowercase();
    let own = lemma(item.target());
    let mut labels: IndexMap<_, [u32; 2]> = IndexMap::new();
    for (word, [right, wrong]) in &item.judged {
        let sums = labels.entry(lemma(word)).or_default();
        *sums = [sums[0] + right, sums[1] + wrong];
    }
    labels.retain(|word, counts| *word != own && *counts != [0, 0]);
    let guesses: IndexSet<_> =
        scored.iter().map(|(word, _)| lemma(word)).filter(|word| *word != own).collect();
    let f_score = |is_lenient: bool, is_good: fn(&[u32; 2]) -> bool| {
        let judged = guesses.iter().map(|word| labels.get(word));
        let top: Vec<_> =
            judged.filter(|labels| !is_lenient || labels.is_some()).take(DEPTH).collect();
        let hits = top.iter().filter(|labels| labels.is_some_and(is_good)).count();
        let gold = labels.values().filter(|labels| is_good(labels)).count().min(DEPTH);
        // The harmonic mean of hits over guesses and hits over gold.
        [2.0 * hits as f64, (top.len() + gold) as f64]
    };
    let acceptable: fn(&_) -> _ = |&[right, wrong]: &[u32; 2]| right > wrong;
    let conceivable: fn(&_) -> _ = |&[right, wrong]: &[u32; 2]| 9 * right >= wrong;
    [
        f_score(true, acceptable),
        f_score(true, conceivable),
        f_score(false, acceptable),
        f_score(false, conceivable),
    ]
}
